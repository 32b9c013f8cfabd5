"""What a run starts from: a word, the head's cell, further tapes, guesses and advice, as one value.

The command line and the public functions each make an `Input`, and hand it down unchanged until it is turned
into the stacks that a machine or a model starts from.

The *subject* is that machine or model. *Guesses* are symbols on its last tape, each of which picks one of the
rules that apply (see `runs`). *Advice* is a read-only tape that is the same for every input (see `advice`).
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from tmnn.diagnostics import TmnnError
from tmnn.model.advice import AdviceStream, in_growing_chunks
from tmnn.model.runs import GuessTape
from tmnn.model.tapes import Stacks, load_stacks, nfc, whole

# Python gives a byte that is not UTF-8 as one of these lone surrogates.
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UTF8 = "this line is not UTF-8 text", "save the file as UTF-8"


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
    """`word` is the first tape, and `tapes` has the others by number, where the first is tape 1.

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
        """The input for a user's arguments, which are checked and put in Unicode's normal form.

        If `word` is already an `Input`, it is returned, and the rest are ignored. The first tape may be given
        as `word` or as `tapes[1]`, but not as both.
        """
        if isinstance(word, Input):
            return word
        # `whole` makes an int, or raises a TypeError that names the argument.
        further = {whole(number, "tapes"): nfc(content) for number, content in (tapes or {}).items()}
        if word is not None and 1 in further:
            raise TmnnError("the first tape is given twice", "the input is what lies on tape 1")
        return cls(
            further.pop(1, None) if word is None else nfc(word),
            None if head is None else whole(head, "head"),
            further,
            guesses,
            # The advice may be endless, so it is read lazily: 1, 2, 4 and more pieces at a time.
            None if advice is None else AdviceStream(in_growing_chunks(advice)),
        )

    def with_word(self, word: str) -> "Input":
        """This input with another word, as in a batch. A line of a file that was not UTF-8 is refused."""
        if UNDECODED.search(word := nfc(word)):
            raise TmnnError(*NOT_UTF8)
        return Input(word, self.head, self.tapes, self.guesses, self.advice)

    def word_for(self, subject: Loadable) -> str:
        return subject.default_input if self.word is None else self.word

    def stacks_for(self, subject: Loadable) -> Stacks:
        """The stacks that start a run. They hold any guesses that are given, but no advice yet."""
        # `self.tapes` maps numbers to words. `subject.tapes` is a count, and so the last tape's number.
        # `subject.guesses` is None, or describes the tape of guesses and can load them onto it.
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
