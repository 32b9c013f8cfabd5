"""A linear classifier finds where statements end in a stream of words. It learns from where lines end."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tmnn import limits
from tmnn.learned.memnn.words import Array

# The rows of the weights: a word can be one of those so far, the last of them, or the one to come.
_SO_FAR, _LAST, _NEXT = range(3)
ROLES = 3
_MOST_EXAMPLES = 20_000
_EPOCHS = 10
_RATE = 0.1


@dataclass(frozen=True)
class Segmenter:
    """Words are dictionary numbers. One that was never seen is 0, whose weights stay 0."""

    weights: Array

    def cuts(self, stream: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Where each statement starts and ends. It does not cut off only unseen words, or one last word."""
        start = 0
        last_start = max((at for at, word in enumerate(stream) if word), default=0)
        last_start = min(last_start, len(stream) - 2)
        for end in range(1, len(stream)):
            too_long = end - start == limits.SENTENCE_WORDS.most
            words = stream[start : end + 1]
            may_cut = end <= last_start and any(words[:-1])
            if too_long or (may_cut and self.weights[_features(words)].sum() > 0):
                yield start, end
                start = end
        if stream:
            yield start, len(stream)


def train_segmenter(
    statements: Iterable[tuple[int, ...]], size: int, random: np.random.Generator
) -> Segmenter:
    """Hinge loss: a whole statement should score 1 or more, and each of its beginnings -1 or less."""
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
    return Segmenter(weights)


def _features(words: Sequence[int]) -> tuple[list[int], list[int]]:
    """The weights that count for a cut before the last of these words."""
    so_far = sorted(set(words[:-1]))
    return [_SO_FAR] * len(so_far) + [_LAST, _NEXT], [*so_far, words[-2], words[-1]]
