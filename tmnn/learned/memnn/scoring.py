"""A choice y in a context x scores Φ(x)ᵀUᵀUΦ(y), where Φ lists features and the matrix U is learned.

U is kept transposed, with a row for each feature: first those of x, then those of y.

    Φ(x)  a bag of words for each source: the question, the last support, the earlier supports
          the words that the question shares with the last support, and how many
          the number of supports so far, one-hot
    Φ(y)  a bag of words
          for each source, the words that y shares with it, and how many
          flags: y was written after the last support, was picked already, or is "no more facts"
          whether y was written after its rival y′

Few features are not 0, so only their rows of U are read, and only those have a gradient.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tmnn.learned.memnn.words import Array

SOURCES = 3


class Flag(IntEnum):
    AFTER_THE_LAST_SUPPORT, PICKED_ALREADY, IS_THE_STOP = range(3)


class Context(NamedTuple):
    """The x of each question in a batch. A bag may go on past the dictionary, with words never seen."""

    bags: Array  # question, source, word
    hop: Array  # question


class Choices(NamedTuple):
    words: Array  # question, choice, place in the sentence
    flags: Array  # question, choice, flag
    allowed: Array  # question, choice
    times: Array  # question, choice: when it was written, from 1, or 0 if it has no time


class Loss(NamedTuple):
    value: float
    rows: Array  # of U
    gradient: Array  # in those rows


def feature_count(size: int, hops: int) -> int:
    return _context_features(size, hops) + (1 + SOURCES) * size + SOURCES + len(Flag) + 1


def _context_features(size: int, hops: int) -> int:
    return (SOURCES + 1) * size + 1 + hops + 1


@dataclass(frozen=True)
class Scorer:
    """One U, for a dictionary of `size` and at most `hops` supports."""

    u: Array
    size: int
    hops: int

    def best(self, context: Context, choices: Choices) -> Array:
        """Scan each question's choices, keeping the winner of each pair."""
        rows, phi = self._sparse(self._phi_x(context), 0)
        scores, recency = self._scores(phi @ self.u[rows], context, choices)
        scores = np.where(choices.allowed, scores, -np.inf)
        if not choices.times.any():
            return np.asarray(scores.argmax(axis=1))
        each, winner = np.arange(len(scores)), np.zeros(len(scores), int)
        for rival in range(1, scores.shape[1]):
            newer = _newer(choices.times[:, rival], choices.times[each, winner])
            winner[scores[:, rival] + recency * newer > scores[each, winner]] = rival
        return winner

    def loss(self, context: Context, choices: Choices, right: Array, margin: float) -> Loss:
        """How far the right choices are from beating their best rivals by the margin, and its gradient."""
        x_rows, phi = self._sparse(self._phi_x(context), 0)
        embedded = phi @ self.u[x_rows]
        scores, recency = self._scores(embedded, context, choices)
        each = np.arange(len(right))
        newer = _newer(choices.times, choices.times[each, right, None])
        shortfall = margin + scores + recency[:, None] * newer - scores[each, right, None]
        shortfall = np.where(choices.allowed, shortfall, 0)
        shortfall[each, right] = 0
        rival = shortfall.argmax(axis=1)
        # The loss is linear in Φ(y′) − Φ(y) + Φt, wherever it is not 0.
        pairs = zip(self._phi_y(context, choices, rival), self._phi_y(context, choices, right), strict=True)
        parts = [*(of_rival - of_right for of_rival, of_right in pairs), newer[each, rival, None]]
        y_rows, difference = self._sparse(parts, _context_features(self.size, self.hops))
        difference *= shortfall[each, rival, None] > 0
        gradient = np.concatenate([phi.T @ (difference @ self.u[y_rows]), difference.T @ embedded])
        return Loss(float(shortfall[each, rival].sum()), np.append(x_rows, y_rows), gradient)

    def _phi_x(self, context: Context) -> list[Array]:
        shared = context.bags[:, 0] & context.bags[:, 1]
        return [
            context.bags[:, :, : self.size].reshape(len(shared), -1),
            shared[:, : self.size],
            shared.sum(axis=1, keepdims=True),
            context.hop[:, None] == np.arange(self.hops + 1),
        ]

    def _phi_y(self, context: Context, choices: Choices, chosen: Array) -> list[Array]:
        """All but the last feature, which depends on the rival."""
        each = np.arange(len(chosen))
        bag = bags_of(choices.words[each, chosen], context.bags.shape[2])
        shared = context.bags & bag[:, None]
        return [
            bag[:, : self.size].view(np.int8),  # numpy does not subtract bools
            shared[:, :, : self.size].reshape(len(bag), -1).view(np.int8),
            shared.sum(axis=2, dtype=np.int16),
            choices.flags[each, chosen],
        ]

    def _sparse(self, parts: list[Array], start: int) -> tuple[Array, Array]:
        """Of features that begin at this row of U, the rows of those in use, and their values."""
        rows, values = [], []
        for part in parts:
            (used,) = np.nonzero(part.any(axis=0))
            rows.append(start + used)
            values.append(part[:, used])
            start += part.shape[1]
        return np.concatenate(rows), np.concatenate(values, axis=1, dtype=self.u.dtype)

    def _scores(self, embedded: Array, context: Context, choices: Choices) -> tuple[Array, Array]:
        """Each choice's score, and what it gains by being newer than its rival. `embedded` is UΦ(x)."""
        # With e = UΦ(x), the score e·UΦ(y) is a sum over y's features, so Φ(y) need never be built.
        # A word w of y turns on its own feature, and for each source s that has it a match and a count:
        #     worth[w] = e·u_word[w] + Σ_s e·(u_match[s, w] + u_count[s])
        #     score(y) = Σ_w worth[w] + Σ_f flag[f] · e·u_flag[f]
        # A word that was never seen has no rows of its own, and is worth only its counts.
        sizes = _context_features(self.size, self.hops), self.size, SOURCES * self.size, SOURCES, len(Flag)
        _, u_word, u_match, u_count, u_flag, (u_newer,) = np.split(self.u, np.cumsum(sizes))
        worth = np.zeros_like(context.bags[:, 0], self.u.dtype)
        worth[:, 1 : self.size] = embedded @ u_word[1:].T
        question, source, word = np.unravel_index(np.flatnonzero(context.bags), context.bags.shape)
        match, known = u_count[source], word < self.size
        match[known] += u_match[(source * self.size + word)[known]]
        np.add.at(worth, (question, word), (embedded[question] * match).sum(axis=1))
        starts = np.arange(len(worth))[:, None] * worth.shape[1]  # of each question's row, for `take`
        scores = sum(worth.take(starts + words) for words in np.moveaxis(choices.words, 2, 0))
        return scores + (choices.flags @ (embedded @ u_flag.T)[:, :, None])[:, :, 0], embedded @ u_newer


def bags_of(rows: Array, size: int) -> Array:
    """Which words each row of word numbers has."""
    bags = np.zeros((len(rows), size), bool)
    bags[np.arange(len(rows))[:, None], rows.reshape(len(rows), -1)] = True
    bags[:, 0] = False
    return bags


def _newer(times: Array, others: Array) -> Array:
    """+1 for newer and -1 for older, so that swapping the two negates the score. 0 if either has no time."""
    return np.asarray(np.sign(times - others) * (times > 0) * (others > 0))
