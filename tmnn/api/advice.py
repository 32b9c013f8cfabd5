"""Advice may come as a stream, which is read no further than a run needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from tmnn import limits
from tmnn.levels.advice import digits_in, first_stranger, require_digits
from tmnn.levels.tapes import Result

_FIRST_TRY = 256


class AdviceStream:
    """A run depends only on the digits that it reaches. So try a few, and run again with more if they end."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._digits = ""

    def feed(self, attempt: Callable[[str], Result], alphabet: Sequence[str]) -> Result:
        digits = self._more_than(0, alphabet)
        while (result := attempt(digits)).verdict == "advice":
            more = self._more_than(len(digits), alphabet)
            if more == digits:
                break
            digits = more
        return result

    def _more_than(self, length: int, alphabet: Sequence[str]) -> str:
        """Wait for a chunk only if nothing is at hand, and refuse a bad digit only once it is needed."""
        skipped = 0
        while len(self._digits) <= length and (chunk := next(self._chunks, None)) is not None:
            self._digits += digits_in(chunk)
            limits.INPUT_SYMBOLS.enforce(length + (skipped := skipped + len(chunk)), "the advice")
        digits = self._digits[: max(_FIRST_TRY, 4 * length)]
        require_digits(digits[: length + 1], alphabet)
        return digits[: first_stranger(digits, alphabet)]


def in_growing_chunks(pieces: Iterable[str]) -> Iterator[str]:
    """So that a generator of single digits does not cost a run for each."""
    pieces = iter(pieces)
    size = 1
    while chunk := list(islice(pieces, size)):
        yield "".join(chunk)
        size *= 2
