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

`StoryMemory` holds all the stories as arrays, and gives the contexts and choices for a batch of questions.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tmnn.memnn.text import Array

SOURCES = 3


class Flag(IntEnum):
    AFTER_THE_LAST_SUPPORT, PICKED_ALREADY, IS_THE_STOP = range(3)


class Context(NamedTuple):
    """The x of each question in a batch. A bag may go on past the dictionary, with words never seen."""

    bags: Array  # question, source, word
    hop: Array  # question


class Choices(NamedTuple):
    """The y of each question in a batch: what O or R may pick."""

    words: Array  # question, choice, place in the sentence
    flags: Array  # question, choice, flag
    allowed: Array  # question, choice
    times: Array  # question, choice: when it was written, from 1, or 0 if it has no time


class Loss(NamedTuple):
    value: float
    rows: Array  # of U
    gradient: Array  # in those rows


def feature_count(size: int, hops: int) -> int:
    """The rows of U, for a dictionary of `size` and at most `hops` supports."""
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
        """The number of each question's best choice.

        Being newer than the rival is a feature, so choices that have times are compared in pairs, and the
        winner meets the next one.
        """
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
        violation = margin + scores + recency[:, None] * newer - scores[each, right, None]
        violation = np.where(choices.allowed, violation, 0)
        violation[each, right] = 0
        rival = violation.argmax(axis=1)
        # The loss is linear in Φ(y′) − Φ(y) + Φt, wherever it is not 0.
        pairs = zip(self._phi_y(context, choices, rival), self._phi_y(context, choices, right), strict=True)
        parts = [*(of_rival - of_right for of_rival, of_right in pairs), newer[each, rival, None]]
        y_rows, difference = self._sparse(parts, _context_features(self.size, self.hops))
        difference *= violation[each, rival, None] > 0
        gradient = np.concatenate([phi.T @ (difference @ self.u[y_rows]), difference.T @ embedded])
        return Loss(float(violation[each, rival].sum()), np.append(x_rows, y_rows), gradient)

    def _phi_x(self, context: Context) -> list[Array]:
        """The features of the contexts, in blocks, in the order of U's rows."""
        shared = context.bags[:, 0] & context.bags[:, 1]
        return [
            context.bags[:, :, : self.size].reshape(len(shared), -1),
            shared[:, : self.size],
            shared.sum(axis=1, keepdims=True),
            context.hop[:, None] == np.arange(self.hops + 1),
        ]

    def _phi_y(self, context: Context, choices: Choices, chosen: Array) -> list[Array]:
        """The features of each question's `chosen` choice, but for the last, which depends on the rival."""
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
        """Drop the features that are 0 throughout the batch.

        `parts` are blocks of features whose rows of U begin at `start`. The result is the rows of the
        features that remain, and their values.
        """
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
        #     word_scores[w] = e·u_word[w] + Σ_s e·(u_match[s, w] + u_count[s])
        #     score(y) = Σ_w word_scores[w] + Σ_f flag[f] · e·u_flag[f]
        # A word that was never seen has no rows of its own, and is word_scores only its counts.
        sizes = _context_features(self.size, self.hops), self.size, SOURCES * self.size, SOURCES, len(Flag)
        _, u_word, u_match, u_count, u_flag, (u_newer,) = np.split(self.u, np.cumsum(sizes))
        word_scores = np.zeros_like(context.bags[:, 0], self.u.dtype)
        word_scores[:, 1 : self.size] = embedded @ u_word[1:].T
        question, source, word = np.unravel_index(np.flatnonzero(context.bags), context.bags.shape)
        match, known = u_count[source], word < self.size
        match[known] += u_match[(source * self.size + word)[known]]
        np.add.at(word_scores, (question, word), (embedded[question] * match).sum(axis=1))
        # `take` indexes the flattened array, in which each question's row begins here.
        starts = np.arange(len(word_scores))[:, None] * word_scores.shape[1]
        scores = sum(word_scores.take(starts + words) for words in np.moveaxis(choices.words, 2, 0))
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


# A pick is a memory's place in its story, from 1, or this.
NO_MORE_FACTS = 0


@dataclass(frozen=True)
class StoryMemory:
    """The statements of all stories, a slot for each, and a batch of questions.

    Slot 0 is empty. A question's story begins after slot `start`, and it comes after `heard` statements.
    """

    slots: Array  # slot, place in the sentence
    size: int  # of the dictionary, with any words that were never seen
    questions: Array  # question, place in the sentence
    start: Array
    heard: Array

    def __len__(self) -> int:
        return len(self.questions)

    def __getitem__(self, some: Array | slice) -> "StoryMemory":
        return replace(self, questions=self.questions[some], start=self.start[some], heard=self.heard[some])

    def context(self, picks: Array) -> Context:
        """Each question with its supports so far. A row of `picks` is filled up with NO_MORE_FACTS."""
        hop, last = _last(picks)
        earlier = picks * (np.arange(picks.shape[1]) < hop[:, None] - 1)
        sources = self.questions, self._words(last), self._words(earlier)
        return Context(np.stack([bags_of(words, self.size) for words in sources], axis=1), hop)

    def facts(self, picks: Array, *, time: bool, may_stop: bool) -> Choices:
        """What O can pick next: NO_MORE_FACTS as choice 0, and then each statement before the question."""
        hop, last = _last(picks)
        places = np.arange(self.heard.max() + 1)
        allowed = places <= self.heard[:, None]
        places = places * allowed  # a place past what the question has heard points at the empty slot
        allowed[:, NO_MORE_FACTS] = (may_stop & (hop > 0)) | (self.heard == 0)
        flags = np.zeros((*places.shape, len(Flag)), np.float32)
        flags[:, :, Flag.AFTER_THE_LAST_SUPPORT] = time * np.sign(places - last) * (last > 0)
        flags[np.arange(len(self))[:, None], picks, Flag.PICKED_ALREADY] = 1
        flags[:, NO_MORE_FACTS] = np.arange(len(Flag)) == Flag.IS_THE_STOP
        return Choices(self._words(places), flags, allowed, places * time)

    def answers(self, words: Array) -> Choices:
        """What R can pick: any of the answers, whose word numbers are the rows of `words`."""
        shape = len(self), len(words)
        for_each_question = np.broadcast_to(words, (len(self), *words.shape))
        no_flags, no_times = np.zeros((*shape, len(Flag)), np.float32), np.zeros(shape, int)
        return Choices(for_each_question, no_flags, np.ones(shape, bool), no_times)

    def _words(self, places: Array) -> Array:
        """The word numbers of the statements at these places of each question's story."""
        return np.asarray(self.slots[(self.start[:, None] + places) * (places > 0)])


def _last(picks: Array) -> tuple[Array, Array]:
    """How many supports each question has so far, and the last of them as a column."""
    hop = np.count_nonzero(picks, axis=1)
    return hop, np.take_along_axis(picks, hop[:, None] - 1, axis=1)
