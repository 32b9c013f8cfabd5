"""Text is cut into lines, words and statements, and a `Dictionary` gives the words numbers.

A word has no case or punctuation. A file is read a line at a time, so that one bad line does not hide the
others. In a stream of words, a linear classifier finds where statements end; it learns from where lines end.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.diagnostics import MOST_SHOWN, Diagnostic, Span, TmnnError

Words = tuple[str, ...]
Array = NDArray[Any]


class _Spacing(dict[int, str]):
    """For `str.translate`: all but letters, digits and marks become spaces. `\\w` would split at a mark."""

    def __missing__(self, code: int) -> str:
        """Work out and remember what a code point becomes. L, N and M are the Unicode categories kept."""
        self[code] = chr(code) if unicodedata.category(chr(code))[0] in "LNM" else " "
        return self[code]


_SPACING = _Spacing()


def words_of(text: str) -> Words:
    """The words of a text, in lower case and without punctuation."""
    return _folded(text.translate(_SPACING))


def answer_key(answer: str) -> str:
    """What two spellings of one answer share. Signs stay, as `-1` is not `1`."""
    return " ".join(_folded(answer.replace(",", " "))).strip('"').rstrip(".! ")


def _folded(text: str) -> Words:
    """Split at spaces, with one spelling for each letter whatever its case or its encoding of accents."""
    return tuple(unicodedata.normalize("NFC", text.casefold()).split())


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words_of(text)` starts and ends."""
    return [word.span() for word in re.finditer(r"\S+", text.translate(_SPACING))]


@dataclass(frozen=True)
class Lists:
    """Lists of numbers, laid end to end in `items`."""

    items: Array
    lengths: Array

    @staticmethod
    def of(lists: Collection[Sequence[int]]) -> "Lists":
        items = np.fromiter(chain.from_iterable(lists), np.int32)
        return Lists(items, np.fromiter(map(len, lists), np.int32))

    def __getitem__(self, some: Array | list[int]) -> "Lists":
        """The lists with these numbers, in this order."""
        lengths = self.lengths[some]
        # A list's shift is where it starts in `items`, less where it starts in the result.
        shifts = self.starts[some] - lengths.cumsum() + lengths
        return Lists(self.items[np.arange(lengths.sum()) + shifts.repeat(lengths)], lengths)

    @cached_property
    def starts(self) -> Array:
        """Where in `items` each list begins."""
        return np.asarray(self.lengths.cumsum() - self.lengths)

    @property
    def owners(self) -> Array:
        """For each item, the number of its list."""
        return np.arange(len(self.lengths), dtype=np.int32).repeat(self.lengths)


def grouped(items: Array, groups: Array, count: int) -> Lists:
    """Sort items into lists: `items[i]` goes to list `groups[i]`. There are at least `count` lists."""
    return Lists(items[groups.argsort(kind="stable")], np.bincount(groups, minlength=count))


class Dictionary:
    """Numbers words from 1, in the order in which they come. 0 pads a short row."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.numbers = {word: number for number, word in enumerate(dict.fromkeys(words), 1)}

    @property
    def size(self) -> int:
        """One more than the highest number."""
        return len(self.numbers) + 1

    def find(self, words: Iterable[str]) -> list[int]:
        """The words' numbers, with 0 for each that it lacks."""
        return [self.numbers.get(word, 0) for word in words]

    def unseen(self, words: Iterable[str]) -> list[str]:
        """The distinct words that it lacks."""
        return [word for word in dict.fromkeys(words) if word not in self.numbers]

    def bag(self, words: Iterable[str]) -> list[int]:
        """The numbers of the distinct words, in order. A new word gets the next number."""
        return [self.numbers.setdefault(word, self.size) for word in dict.fromkeys(words)]


# `csv` would also drop the quotes of a field like `"Heroes" album`.
_QUOTED_FIELD = re.compile(r'(?<![^\t])"((?:[^"\t]|"")++)"(?![^\t])')


def _unquoted(field: re.Match[str]) -> str:
    return field[1].replace('""', '"')


def read_lines(lines: Iterable[str], path: str, read: Callable[[str], None]) -> None:
    """Pass each line that is not blank to `read`, and report what it raises with the line's number.

    The line comes without the spaces at its ends, and without a spreadsheet's quotes around its fields.
    """
    faults = []
    for number, line in enumerate(lines, 1):
        try:
            if text := line.strip():
                read(_QUOTED_FIELD.sub(_unquoted, text) if '"' in text else text)
        except TmnnError as error:
            (fault,) = error.diagnostics
            faults.append(Diagnostic(fault.message, Span(path, number, 1, len(line), line), fault.hint))
            if len(faults) == MOST_SHOWN:
                break
    if faults:
        raise TmnnError(faults)


def sentence(text: str, what: str) -> Words:
    """The words of a text, which is refused if it has none or too many. `what` names it in an error."""
    words = words_of(text)
    if not words:
        raise TmnnError(f"the {what} has no words")
    limits.SENTENCE_WORDS.enforce(len(words))
    return words


# The rows of the weights: a word can be one of those so far, the last of them, or the one to come.
_SO_FAR, _LAST, _NEXT = range(3)
ROLES = 3
_MOST_EXAMPLES = 20_000
_EPOCHS = 10
_RATE = 0.1


def statement_cuts(weights: Array, stream: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Where each statement of a stream of words starts and ends, by the weights of `train_segmenter`.

    A word is its dictionary number, or 0 if it was never seen. `weights` is [ROLES, dictionary size], and the
    score of a cut is the sum of the entries that `_features` picks.

    It cuts where the classifier's score is positive, but never so that a statement has only unseen words,
    or so that a single word is left at the end.
    """
    start = 0
    # No statement may start after the last known word, or at the very last word.
    last_start = max((at for at, word in enumerate(stream) if word), default=0)
    last_start = min(last_start, len(stream) - 2)
    for end in range(1, len(stream)):
        too_long = end - start == limits.SENTENCE_WORDS.most
        # `words` is the statement so far, and then the word that would begin the next.
        words = stream[start : end + 1]
        may_cut = end <= last_start and any(words[:-1])
        if too_long or (may_cut and weights[_features(words)].sum() > 0):
            yield start, end
            start = end
    if stream:
        yield start, len(stream)


def train_segmenter(statements: Iterable[tuple[int, ...]], size: int, random: np.random.Generator) -> Array:
    """The weights of a classifier that finds where statements end, for a dictionary of this size.

    Each of the `statements` is its words' numbers, in the order of the text. The loss is the hinge: a whole
    statement should score 1 or more, and each of its beginnings -1 or less.
    """
    # This is an ordered set of examples. Each is some words, with +1 if a cut belongs before the last of
    # them, or else -1.
    examples: dict[tuple[tuple[int, ...], int], None] = {}
    for words, following in pairwise(statements):
        examples |= {(words[:end], -1): None for end in range(2, len(words) + 1)}
        examples[(*words, following[0]), 1] = None
        if len(examples) >= _MOST_EXAMPLES:
            break
    cases = [(_features(words), sign) for words, sign in examples]
    weights = np.zeros((ROLES, size), np.float32)
    for _ in range(_EPOCHS):
        for at in random.permutation(len(cases)):
            features, sign = cases[at]
            if sign * weights[features].sum() < 1:
                weights[features] += _RATE * sign
    return weights


def _features(words: Sequence[int]) -> tuple[list[int], list[int]]:
    """The rows and columns of the weights that score a cut before the last of these words."""
    so_far = sorted(set(words[:-1]))
    return [_SO_FAR] * len(so_far) + [_LAST, _NEXT], [*so_far, words[-2], words[-1]]
