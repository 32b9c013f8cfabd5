"""What every level computes on: tapes, each held as two stacks.

Cut a tape just before the head's cell. The left stack holds what lies before the cut, nearest cell
first, and the right stack the rest. Endless blanks lie below both. Stacks are numbered so that tape t
has 2t on the left and 2t + 1 on the right, and each is a string with its top first.

A *step* is one move of the machine as its author wrote it, and a *tick* is one update of a net. *Advice* is a
read-only tape that is the same for every input (see `advice`). *Guesses* pick among the rules of a
nondeterministic machine (see `runs`).
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, NamedTuple, SupportsIndex, TypeVar

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, listed, quoted, shorten

T = TypeVar("T")
Stacks = tuple[str, ...]
Verdict = Literal["accept", "reject", "halt"]
SIDES = ("left", "right")
# How many cells to the right each move takes a head.
OFFSETS = {"L": -1, "S": 0, "R": 1}
# The key under which a model's file says that its machine takes no blank in an input, and why.
NO_BLANK = "no_blank_in_input"
# The key that says that its machine is a pushdown automaton, for which never to accept is to reject.
CYCLES_REJECT = "cycles_reject"

# Told the steps and the ticks so far, now and then during a long run. Either may be unknown.
Progress = Callable[[int | None, int | None], None]


def is_left(stack: int) -> bool:
    return stack % 2 == 0


def partner(stack: int) -> int:
    """The other half of the same tape."""
    return stack ^ 1


def stack_names(tapes: int) -> tuple[str, ...]:
    numbers = [""] if tapes == 1 else range(1, tapes + 1)
    return tuple(f"{side}{number}" for number in numbers for side in SIDES)


def halves(stacks: Sequence[T]) -> Iterator[tuple[T, T]]:
    """Left and right, for each tape."""
    return zip(stacks[::2], stacks[1::2], strict=True)


def tapes_of(stacks: Stacks, blank: str) -> tuple[str, ...]:
    """Each tape from left to right, without the blanks at its ends."""
    return tuple((left[::-1] + right).strip(blank) for left, right in halves(stacks))


class Halt(NamedTuple):
    """A net's run has ended, in this state and with this verdict, once this neuron is 1."""

    neuron: int
    state: str | None
    verdict: Verdict


class Stop(StrEnum):
    """Every way for a run to end. Users see it as a result's `verdict`, which equals the plain word."""

    # The machine halted. One that has no accept states only halts.
    ACCEPT, REJECT, HALT = "accept", "reject", "halt"
    # The steps, or a transformer's context, ran out.
    LIMIT = "limit"
    # The tape needs more cells than the model has.
    MEMORY = "memory"
    # The digits of advice, or the guesses that were given, ran out.
    ADVICE, GUESSES = "advice", "guesses"
    # Floating point might round from here on.
    PRECISION = "precision"
    # The activations stand for no configuration, as can happen after an edit.
    UNDECODABLE = "undecodable"

    @property
    def is_halt(self) -> bool:
        return self in (Stop.ACCEPT, Stop.REJECT, Stop.HALT)

    def __repr__(self) -> str:
        return repr(self.value)


class UndecodableError(TmnnError):
    """Activations that stand for no configuration. Only an edited model has them."""

    def __str__(self) -> str:
        return self.summary

    def at(self, tick: int | None) -> "UndecodableError":
        return self if tick is None else UndecodableError(f"at tick {tick:,}, {self}")


class Configuration(NamedTuple):
    state: str | None
    stacks: Stacks

    def trimmed(self, blank: str) -> "Configuration":
        """Without blanks at the bottom of the stacks, so that equal tapes compare equal."""
        return Configuration(self.state, tuple([stack.rstrip(blank) for stack in self.stacks]))


@dataclass(frozen=True)
class Result:
    """How a run ended. `steps`, `state` and `ticks` are None where they cannot be told.

    With the verdicts `undecodable`, `advice` and `precision` there are no tapes, and `error` says why.
    `advice_digits` is how many mattered, for a machine with an advice tape. `cycles` says that a run which
    reached its limit was shown never to halt.

    A nondeterministic machine's result is that of the path with these `guesses`, or has the verdict `guesses`
    if they give out. `configurations` is how many a search met. One that finds no path gives no tapes.

    `inexact` says why a result that was read to the nearest symbol may be wrong. `==` ignores it, so that
    comparing with the right answers counts those that agree.
    """

    verdict: Stop
    state: str | None
    steps: int | None
    ticks: int | None
    tapes: tuple[str, ...]
    blank: str
    error: str | None = None
    advice_digits: int | None = None
    guesses: str | None = None
    configurations: int | None = None
    cycles: bool = field(default=False, compare=False)
    inexact: str | None = field(default=None, compare=False)

    @classmethod
    def reached(
        cls,
        verdict: Verdict | Stop,
        configuration: Configuration,
        steps: int | None,
        ticks: int | None,
        blank: str,
    ) -> "Result":
        """The result of a run that ended in this configuration."""
        state, stacks = configuration
        return cls(Stop(verdict), state, steps, ticks, tapes_of(stacks, blank), blank)

    @classmethod
    def undecodable(cls, error: Exception, tick: int | None, blank: str) -> "Result":
        return cls(Stop.UNDECODABLE, None, None, tick, (), blank, str(error))

    def decided(self, cycles_reject: bool) -> "Result":
        """The result with a cycle turned into a rejection, if `cycles_reject` is set.

        It is set for a deterministic pushdown automaton, which rejects a word by never accepting it.
        """
        return replace(self, verdict=Stop.REJECT) if self.cycles and cycles_reject else self

    @property
    def output(self) -> str | None:
        """The first tape, without the blanks at its ends."""
        return self.tapes[0] if self.tapes else None

    @property
    def score(self) -> int | None:
        """How many of the first tape's cells are not blank."""
        return len(self.tapes[0]) - self.tapes[0].count(self.blank) if self.tapes else None

    @property
    def exact(self) -> bool:
        """Whether this is certain to be what exact arithmetic gives."""
        return self.doubt is None

    @property
    def doubt(self) -> str | None:
        """Why it is not exact, if it is not."""
        rounded = self.error or "the run may have been rounded" if self.verdict is Stop.PRECISION else None
        return self.inexact or rounded

    def doubted(self, reason: str | None) -> "Result":
        """The same result, marked as inexact if there is a reason. It then no longer claims to cycle."""
        return replace(self, inexact=reason, cycles=False) if reason else self


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names in order, with `~2`, `~3` ... added to repeats."""
    names = list(names)
    # `repeats` has the last suffix tried for each name so far. A suffix is skipped if the result is taken.
    taken, repeats = set(names), dict[str, int]()
    for position, name in enumerate(names):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}~{repeats[name]}"
            taken.add(names[position])
        else:
            repeats[name] = 1
    return tuple(names)


def is_symbol(text: str) -> bool:
    """Whether it is one code point that can stand in a line of text."""
    return len(text) == 1 and text not in "\r\n" and not "\ud800" <= text <= "\udfff"


def text(value: object) -> str:
    """The value, which must be a string. A caller in Python may pass a list of symbols or a number."""
    if not isinstance(value, str):
        raise TypeError(f"expected a string with a character for each symbol, not {shorten(repr(value))}")
    return value


def whole(value: object, name: str) -> int:
    """The value as an int. A caller in Python may pass one of numpy's integers, or write 1e7."""
    if isinstance(value, SupportsIndex) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise TypeError(f"expected a whole number for `{name}`, not {shorten(repr(value))}")


def nfc(word: str) -> str:
    return unicodedata.normalize("NFC", text(word))


def require_bits(stacks: Stacks) -> None:
    """Refuse stacks that hold anything but 0 and 1, apart from `_` at their bottoms.

    On a stack of bits, `_` is what the empty stack shows, so no bit can lie under it.
    """
    if strangers := set().union(*stacks).difference("_01"):
        raise TmnnError(f"{quoted(min(strangers))} is not a bit", "these stacks hold only 0 and 1")
    if any("_" in stack.rstrip("_") for stack in stacks):
        hint = "`_` is what an empty stack shows; give only 0 and 1, and keep the head within them"
        raise TmnnError("these stacks hold bits, so a blank cannot lie on one", hint)


def load_stacks(
    words: Mapping[int, str], head: int, tapes: int, alphabet: Sequence[str], *, bits: bool = False
) -> Stacks:
    """The stacks that start a run. `words` maps a tape's number, from 1, to what is written on it.

    `tapes` is how many tapes there are. The first tape's head starts on the cell `head`, counted from 0, and
    every other head on its word's first cell. The alphabet's first symbol is the blank. With `bits`, the
    stacks may hold only 0 and 1.
    """
    if bits:
        require_bits(tuple(words.values()))
    stacks = [""] * (2 * tapes)
    for number, word in words.items():
        if not 1 <= number <= tapes:
            raise TmnnError(f"there is no tape {number}", f"this machine has {counted(tapes, 'tape')}")
        limits.INPUT_SYMBOLS.enforce(len(word))
        require_alphabet(word, alphabet, "the input" if number == 1 else f"tape {number}")
        stacks[2 * number - 1] = word
    if head < 0:
        raise TmnnError(f"the head cannot start on cell {head}", "cells count from 0")
    limits.INPUT_SYMBOLS.enforce(head)
    # The first tape is cut at the head, and what lies before the head goes on the left stack, reversed.
    word = stacks[1].ljust(head, alphabet[0])
    stacks[:2] = word[:head][::-1], word[head:]
    if bits:  # A head beyond the word leaves blanks on top of the left stack.
        require_bits((stacks[0],))
    return tuple(stacks)


def require_unreserved(word: str, reserved: Mapping[str, str], alphabet: Sequence[str]) -> None:
    """Refuse a character that means something else in an input where the machine was written.

    `reserved` maps each such character to a hint. One that is a real symbol of the alphabet, other than the
    blank, is let through.
    """
    for symbol, hint in reserved.items():
        if symbol in word and symbol not in alphabet[1:]:
            raise TmnnError(f"{quoted(symbol)} in an input is not a symbol in this machine's format", hint)


def require_alphabet(word: str, alphabet: Sequence[str], where: str) -> None:
    """Refuse a word with a symbol outside the alphabet, naming the first. `where` names the word."""
    if strangers := set(word).difference(alphabet):
        cell = next(cell for cell, symbol in enumerate(word) if symbol in strangers)
        symbol = word[cell]
        code_point = "" if symbol.isascii() and symbol.isalnum() else f" (U+{ord(symbol):04X})"
        raise TmnnError(
            f"{quoted(symbol)}{code_point}, at position {cell + 1} of {where}, is not in the alphabet",
            f"the symbols are {listed(alphabet)}; to add more, run or compile the machine with --symbols",
        )
