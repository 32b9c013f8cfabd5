"""The score Φ(x)ᵀUᵀUΦ(y) of a choice y in a context x, and the margin ranking loss with its gradient.

U is kept transposed, with a row for each feature: first those of x, then those of y.

    Φ(x)  a bag of words for each source: the question, the last support, the earlier supports
          the words that the question shares with the last support, and how many
          the number of supports so far, one-hot
    Φ(y)  a bag of words
          for each source, the words that y shares with it, and how many
          y's flags, such as whether it was written after the last support
          whether y was written after its rival y′

Φ(x)ᵀUᵀU gives each feature of y a weight, so a choice is scored by summing those that it has.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tmnn.learned.memnn.words import Array

SOURCES = 3
FLAGS = 3


class Context(NamedTuple):
    """For each question of a batch. A bag may go on past the dictionary, with words that were never seen."""

    bags: Array  # question, source, word
    hop: Array  # question


class Choices(NamedTuple):
    words: Array  # question, choice, place in the sentence
    flags: Array  # question, choice, flag
    allowed: Array  # question, choice
    times: Array  # question, choice: when it was written, from 1, or 0 if it has no time


def feature_count(size: int, hops: int) -> int:
    return _context_features(size, hops) + (1 + SOURCES) * size + SOURCES + FLAGS + 1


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
        u_x, u_y = self._halves()
        scores, recency = self._scores(self._phi(context) @ u_x @ u_y.T, context, choices)
        scores = np.where(choices.allowed, scores, -np.inf)
        if not choices.times.any():
            return np.asarray(scores.argmax(axis=1))
        each, winner = np.arange(len(scores)), np.zeros(len(scores), int)
        for rival in range(1, scores.shape[1]):
            newer = _newer(choices.times[:, rival], choices.times[each, winner])
            winner[scores[:, rival] + recency * newer > scores[each, winner]] = rival
        return winner

    def loss(self, context: Context, choices: Choices, right: Array, margin: float) -> tuple[float, Array]:
        """How far the right choices are from beating their best rivals by the margin, and its gradient."""
        u_x, u_y = self._halves()
        phi = self._phi(context)
        embedded = phi @ u_x
        scores, recency = self._scores(embedded @ u_y.T, context, choices)
        each = np.arange(len(right))
        newer = _newer(choices.times, choices.times[each, right, None])
        shortfall = margin + scores + recency[:, None] * newer - scores[each, right, None]
        shortfall = np.where(choices.allowed, shortfall, 0)
        shortfall[each, right] = 0
        rival = shortfall.argmax(axis=1)
        # The loss is linear in Φ(y′) − Φ(y) + Φt, wherever it is not 0.
        difference = self._phi_of(context, choices, rival) - self._phi_of(context, choices, right)
        difference[:, -1] = newer[each, rival]
        difference *= shortfall[each, rival, None] > 0
        gradient = np.concatenate([phi.T @ (difference @ u_y), difference.T @ embedded])
        return float(shortfall[each, rival].sum()), gradient

    def _halves(self) -> list[Array]:
        return np.split(self.u, [_context_features(self.size, self.hops)])

    def _phi(self, context: Context) -> Array:
        shared = context.bags[:, 0] & context.bags[:, 1]
        parts = [
            context.bags[:, :, : self.size].reshape(len(shared), -1),
            shared[:, : self.size],
            shared.sum(axis=1, keepdims=True),
            context.hop[:, None] == np.arange(self.hops + 1),
        ]
        return np.concatenate(parts, axis=1, dtype=self.u.dtype)

    def _phi_of(self, context: Context, choices: Choices, chosen: Array) -> Array:
        each = np.arange(len(chosen))
        bag = bags_of(choices.words[each, chosen], context.bags.shape[2])
        shared = context.bags & bag[:, None]
        parts = [
            bag[:, : self.size],
            shared[:, :, : self.size].reshape(len(bag), -1),
            shared.sum(axis=2),
            choices.flags[each, chosen],
            np.zeros((len(bag), 1)),
        ]
        return np.concatenate(parts, axis=1, dtype=self.u.dtype)

    def _scores(self, weights: Array, context: Context, choices: Choices) -> tuple[Array, Array]:
        """Each choice's score, and what a choice gains by being newer than its rival."""
        ends = np.cumsum([self.size, SOURCES * self.size, SOURCES, FLAGS])
        plain, matched, counted, flagged, recency = np.split(weights, ends, axis=1)
        by_word = (context.bags * counted[:, :, None]).sum(axis=1)
        known = context.bags[:, :, : self.size]
        by_word[:, : self.size] += plain + (known * matched.reshape(known.shape)).sum(axis=1)
        by_word[:, 0] = 0
        scores = by_word[np.arange(len(weights))[:, None, None], choices.words].sum(axis=2)
        return scores + (choices.flags @ flagged[:, :, None])[:, :, 0], recency[:, 0]


def bags_of(rows: Array, size: int) -> Array:
    """Which words each row of word numbers has."""
    bags = np.zeros((len(rows), size), bool)
    bags[np.arange(len(rows))[:, None], rows.reshape(len(rows), -1)] = True
    bags[:, 0] = False
    return bags


def _newer(times: Array, others: Array) -> Array:
    """Coded as ±1, so that swapping the two turns the score round."""
    return np.asarray(np.sign(times - others) * (times > 0) * (others > 0))
