"""What a run starts from: a word, the head's cell, further tapes, guesses and advice, as one value.

The command line and the public functions each make an `Input`, and hand it down unchanged until it is turned
into the stacks that a machine or a model starts from.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.model.advice import digits_in, first_stranger, require_digits
from tmnn.model.guesses import GuessTape
from tmnn.model.tapes import Result, Stacks, Stop, load_stacks, nfc, whole

_DIGITS_AT_FIRST = 256


class AdviceStream:
    """Advice that is read no further than a run needs, so that it may be endless.

    A run depends only on the digits that it reaches. So it is tried with a few, and again with more if it
    reaches their end.
    """

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._digits = ""

    def feed(self, attempt: Callable[[str], Result], alphabet: Sequence[str]) -> tuple[str, Result]:
        """Call `attempt` with ever more digits until they suffice or end. Give those and its last result."""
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
        digits = self._digits[: max(_DIGITS_AT_FIRST, 4 * length)]
        require_digits(digits[: length + 1], alphabet)
        return digits[: first_stranger(digits, alphabet)]


def _in_growing_chunks(pieces: Iterable[str]) -> Iterator[str]:
    """Join 1, 2, 4 ... pieces at a time, so that a generator of single digits does not cost a run each."""
    pieces, size = iter(pieces), 1
    while chunk := list(islice(pieces, size)):
        yield "".join(chunk)
        size *= 2


class Loadable(Protocol):
    """What an input must know of the machine or the model that it is for."""

    @property
    def alphabet(self) -> tuple[str, ...]: ...
    @property
    def tapes(self) -> int: ...
    @property
    def advice_tape(self) -> int | None: ...
    @property
    def guesses(self) -> GuessTape | None: ...
    @property
    def bits(self) -> bool: ...
    @property
    def default_input(self) -> str: ...
    @property
    def default_head(self) -> int: ...


@dataclass(frozen=True)
class Input:
    """`word` is the first tape, and `tapes` has the others by number.

    With no word, the subject's default input applies, and with it the default head. With no guesses, a
    nondeterministic subject is searched. `advice` replaces the subject's own.
    """

    word: str | None = None
    head: int | None = None
    tapes: Mapping[int, str] = field(default_factory=dict)
    guesses: str | None = None
    advice: AdviceStream | None = None

    @classmethod
    def of(
        cls,
        word: "str | Input | None",
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
        guesses: str | None = None,
        advice: Iterable[str] | None = None,
    ) -> "Input":
        """From a user's arguments, which are checked and normalised. An `Input` stands for all of them."""
        if isinstance(word, Input):
            return word
        further = {whole(number, "tapes"): nfc(content) for number, content in (tapes or {}).items()}
        if word is not None and 1 in further:
            raise TmnnError("the first tape is given twice", "the input is what lies on tape 1")
        return cls(
            further.pop(1, None) if word is None else nfc(word),
            None if head is None else whole(head, "head"),
            further,
            guesses,
            None if advice is None else AdviceStream(_in_growing_chunks(advice)),
        )

    def with_word(self, word: str) -> "Input":
        return Input(nfc(word), self.head, self.tapes, self.guesses, self.advice)

    def word_for(self, subject: Loadable) -> str:
        return subject.default_input if self.word is None else self.word

    def stacks_for(self, subject: Loadable) -> Stacks:
        """The stacks that start a run. They hold any guesses that are given, but no advice yet."""
        if subject.advice_tape in self.tapes:
            raise TmnnError(f"tape {subject.advice_tape} holds the advice", "give it with --advice")
        if subject.guesses and subject.tapes in self.tapes:
            raise TmnnError(f"tape {subject.tapes} holds the guesses", "give them with --guesses")
        head = subject.default_head if self.word is None and self.head is None else self.head or 0
        words = {1: self.word_for(subject), **self.tapes}
        stacks = load_stacks(words, head, subject.tapes, subject.alphabet, bits=subject.bits)
        if self.guesses is None:
            return stacks
        if not subject.guesses:
            raise TmnnError("this runs deterministically, so it takes no guesses", "leave out --guesses")
        return subject.guesses.loaded(stacks, self.guesses)
