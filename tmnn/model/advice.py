"""Advice is a string of digits that a machine reads once, in order, from a tape of its own.

It is the same for every input. A *digit* may be any symbol but the blank, which is the alphabet's first.
Tapes count from 1 here, and each is two stacks: strings with their tops first, of which the right one begins
at the head (see `tapes`).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, listed, quoted
from tmnn.model.tapes import Result, Stacks, Stop, nfc

_DIGITS_AT_FIRST = 256


class Advice(NamedTuple):
    """A machine's advice tape, counting from 1, and the digits on it unless others are given."""

    tape: int
    digits: str = ""


def advice_stack(tape: int) -> int:
    """The number of the right stack of this tape. Tapes count from 1, and stacks from 0."""
    return 2 * tape - 1


def with_digits(stacks: Stacks, tape: int, digits: str) -> Stacks:
    """The stacks with these digits on the advice tape, the first of them under its head."""
    stack = advice_stack(tape)
    return (*stacks[:stack], digits, *stacks[stack + 1 :])


def digits_in(text: str) -> str:
    """The text in normal form, without its white space."""
    return "".join(nfc(text).split())


def _first_stranger(digits: str, alphabet: Sequence[str]) -> int | None:
    """Where the first digit stands that is not a symbol, or is the blank, which would end the advice."""
    return min(map(digits.index, set(digits).difference(alphabet[1:])), default=None)


def require_digits(digits: str, alphabet: Sequence[str]) -> None:
    if (at := _first_stranger(digits, alphabet)) is not None:
        message = f"{quoted(digits[at])}, digit {at + 1:,} of the advice, cannot be advice"
        raise TmnnError(message, f"the digits may be {listed(alphabet[1:])}")


def with_advice_counted(result: Result, stacks: Stacks, tape: int, digits: str) -> Result:
    """The result, with how many digits of advice mattered, and with only those on the advice tape.

    The run began with these `digits` on that `tape`, and ended with these `stacks`. The head only moves on,
    so the digits that mattered are those up to where it stands. If it has passed them all, the verdict is
    `advice`.
    """
    unread = len(stacks[advice_stack(tape)].rstrip(result.blank))
    # The head has passed the last digit, so the result may depend on digits that were not given.
    if not unread:
        error = f"the advice ran out after {counted(len(digits), 'digit')}"
        return replace(result, verdict=Stop.ADVICE, tapes=(), error=error, advice_digits=len(digits))
    # The digit under the head is among the `unread`, but it may have mattered.
    used = max(0, len(digits) - unread + 1)
    tapes = (*result.tapes[: tape - 1], digits[:used], *result.tapes[tape:])
    return replace(result, tapes=tapes, advice_digits=used)


class AdviceStream:
    """Advice that is read no further than a run needs, so that it may be endless.

    A run depends only on the digits that it reaches. So it is tried with a few, and again with more if it
    reaches their end.
    """

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._digits = ""

    def feed(self, attempt: Callable[[str], Result], alphabet: Sequence[str]) -> tuple[str, Result]:
        """Call `attempt` with ever more digits until they suffice or end. Give those and its last result.

        `attempt` makes a whole run on the digits that it is given. Its verdict is `advice` if they ran out.
        """
        digits = self._more_than(0, alphabet)
        while (result := attempt(digits)).verdict is Stop.ADVICE:
            more = self._more_than(len(digits), alphabet)
            if more == digits:
                break
            digits = more
        return digits, result

    def _more_than(self, length: int, alphabet: Sequence[str]) -> str:
        """A prefix of the advice that is longer than `length` digits, unless the advice ends there.

        It waits for a chunk only if nothing new is at hand. The prefix stops before a bad digit, which is
        refused only when it is the very next one.
        """
        received = 0
        while len(self._digits) <= length and (chunk := next(self._chunks, None)) is not None:
            self._digits += digits_in(chunk)
            # White space counts too, so that an endless stream of it is refused.
            limits.INPUT_SYMBOLS.enforce(length + (received := received + len(chunk)), "the advice")
        # The prefix grows up to fourfold, so that a long run is repeated only a few times.
        digits = self._digits[: max(_DIGITS_AT_FIRST, 4 * length)]
        require_digits(digits[: length + 1], alphabet)
        return digits[: _first_stranger(digits, alphabet)]


def in_growing_chunks(pieces: Iterable[str]) -> Iterator[str]:
    """Join 1, 2, 4 ... pieces at a time, so that a generator of single digits does not cost a run each."""
    pieces, size = iter(pieces), 1
    while chunk := list(islice(pieces, size)):
        yield "".join(chunk)
        size *= 2
