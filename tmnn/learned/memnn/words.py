"""Text is cut into words, without case or punctuation, and a `Dictionary` gives the words numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = tuple[str, ...]
Array = NDArray[Any]


class _Spacing(dict[int, str]):
    """For `str.translate`: all but letters, digits and marks become spaces. `\\w` would split at a mark."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code) if unicodedata.category(chr(code))[0] in "LNM" else " "
        return self[code]


_SPACING = _Spacing()


def words_of(text: str) -> Words:
    return _folded(text.translate(_SPACING))


def answer_key(answer: str) -> str:
    """What two spellings of one answer share. Signs stay, as `-1` is not `1`."""
    return " ".join(_folded(answer.replace(",", " "))).strip('"').rstrip(".! ")


def _folded(text: str) -> Words:
    return tuple(unicodedata.normalize("NFC", text.casefold()).split())


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words_of(text)` starts and ends."""
    return [word.span() for word in re.finditer(r"\S+", text.translate(_SPACING))]


class Dictionary:
    """Numbers words from 1, in the order in which they come. 0 pads a short row."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.numbers = {word: number for number, word in enumerate(dict.fromkeys(words), 1)}

    @property
    def size(self) -> int:
        return len(self.numbers) + 1

    def rows(self, sentences: Sequence[Words]) -> Array:
        """Each sentence's distinct words as a row of numbers. A new word gets the next number."""
        bags = [dict.fromkeys(sentence) for sentence in sentences]
        rows = np.zeros((len(bags), max([1, *map(len, bags)])), np.int32)
        for row, bag in zip(rows, bags, strict=True):
            row[: len(bag)] = [self.numbers.setdefault(word, self.size) for word in bag]
        return rows
