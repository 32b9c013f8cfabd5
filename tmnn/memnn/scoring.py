"""The features with which a Memory Network (see `model`) scores a choice y in a context x.

Its part O picks the statements that *support* an answer, one in each *hop*, and its part R picks the answer.
The score is relu(UΦ(x))·UΦ(y), where Φ lists features and the learned matrix U has a row for each (see
`ranking`). Words come in `Lists` (see `text`), which lays many lists end to end in `items`, and has in
`owners` the list that each item belongs to.

A context has three sources: the question, the last support, and the earlier supports. A sentence is a bag of
words, but each word also has a zone, the quarter of the sentence in which it first stands.

    Φ(x)  the words of each source, alone and with their zones
          the words that the question shares with the last support, and how many
          for each word that two sources share, its zones in both
          the number of supports so far, one-hot
    Φ(y)  its words, alone and with their zones
          for each source, the words that y shares with it, how many, and their zones in both
          flags: y was written after the last support, was picked already, or is "nothing"
          whether y was written after its rival y′

Pairs of zones tell who did what to whom, and hold for any word, even one that was never seen.

`StoryMemory` holds all the stories as arrays, and gives the contexts and choices for a batch of questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn.memnn.ranking import ChoiceBatch, Features, Scores
from tmnn.memnn.text import Array, Dictionary, Lists, Words

SOURCES, ZONES = 3, 4
_PADDING = (0, 0, 0, 0, 0, 0, 1, 2)
# Choice 0 means "no more facts" to O, and "no answer" to R. Statements and answers count from 1.
NOTHING = 0


class Flag(IntEnum):
    """The features of a choice that do not depend on its words."""

    AFTER_THE_LAST_SUPPORT, PICKED_ALREADY, IS_NOTHING, NEWER_THAN_THE_RIVAL = range(4)


class Context(NamedTuple):
    """The x of each question in a batch. The words may go on past the dictionary, with some never seen."""

    zones: Array  # question, source, word: from 1, or 0 if the source lacks the word
    hop: Array  # question


class Choices(NamedTuple):
    """The y of each question in a batch: what O or R may pick."""

    words: Lists  # for each question and choice, row by row
    flags: Array  # question, choice, flag
    allowed: Array  # question, choice
    times: Array  # question, choice: when it was written, from 1, or 0 if it has no time


def zoned(sentences: Sequence[Words], dictionary: Dictionary, random: Generator | None = None) -> Lists:
    """Each sentence's distinct words, as their number times `ZONES` plus their zone.

    The zones go by a word's place among the distinct words. New words are added to the dictionary. Training
    gives `random`. Some sentences then get the zones that they would have with a word or two more at either
    end, so that the model is not thrown by an `and then`.
    """
    shape, lists = (len(sentences), 2), []
    padding = random.choice(_PADDING, shape) if random else np.zeros(shape, int)
    for bag, (before, after) in zip(map(dictionary.bag, sentences), padding.tolist(), strict=True):
        length = before + len(bag) + after
        lists.append([word * ZONES + at * ZONES // length for at, word in enumerate(bag, before)])
    return Lists.of(lists)


def block_starts(size: int, hops: int) -> dict[str, int]:
    """The row of U at which each block of features starts, and under "end" the number of rows.

    `size` is the dictionary's, and the opening of this file lists the features. The blocks with zones come
    last, since checkpoints of format 1 lack them.
    """
    sizes = {
        "x word": SOURCES * size,
        "x shared": size,
        "x shared count": 1,
        "x hop": hops + 1,
        "y word": size,
        "y match": SOURCES * size,
        "y match count": SOURCES,
        "y flag": len(Flag),
        "x word zone": SOURCES * size * ZONES,
        "x shared zones": SOURCES * ZONES**2,
        "y word zone": size * ZONES,
        "y match zones": SOURCES * ZONES**2,
    }
    return dict(zip([*sizes, "end"], accumulate(sizes.values(), initial=0), strict=True))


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
        # `scores.table` is (questions, choices), and `scores.embedded` is relu(UΦ(x)) for each question.
        scores = Scores(self.u, self.batch(context, choices))
        if not choices.times.any():
            return np.asarray(scores.table.argmax(axis=1))
        # `recency` is, for each question, what a choice gains by being the newer of a pair.
        flag_row = block_starts(self.size, self.hops)["y flag"] + Flag.NEWER_THAN_THE_RIVAL
        recency = scores.embedded @ self.u[flag_row]
        each, winner = np.arange(len(recency)), np.zeros(len(recency), int)
        for rival in range(1, choices.times.shape[1]):
            gain = recency * newer(choices.times[:, rival], choices.times[each, winner])
            winner[scores.table[:, rival] + gain > scores.table[each, winner]] = rival
        return winner

    def batch(self, context: Context, choices: Choices, unseen: Array | None = None) -> ChoiceBatch:
        """The features Φ(x) of each question and Φ(y) of each choice, as the opening of this file lists them.

        A block of features is a triple: the question or choice that has them, their rows of U, and their
        values. A value of False leaves the feature out. In training, `unseen` has for each question the
        number of a word to treat as if it were not in the dictionary, or 0.
        """
        start = block_starts(self.size, self.hops)
        zones, each = context.zones, np.arange(len(context.hop))
        # Only a known word has rows of its own. Any other still counts where it matches. Words are numbered
        # from 1, so hiding word 0 hides nothing.
        known = np.tile(np.arange(zones.shape[2]) < self.size, (len(each), 1))
        known[each, 0 if unseen is None else unseen] = False

        # These have an entry for each word of each source of each question. A zone of -1 means absent.
        asker, source, word = np.nonzero(zones)
        zone, seen = zones[asker, source, word] - 1, known[asker, word]
        # Each source is compared with the next, and the last with the first, which makes all three pairs.
        next_zone = zones[asker, (source + 1) % SOURCES, word] - 1
        # These are the words that the question, source 0, shares with the last support, source 1.
        asked_and_told = (source == 0) & (next_zone >= 0)
        x: Features = [
            (asker, start["x word"] + source * self.size + word, seen),
            (asker, start["x word zone"] + (source * self.size + word) * ZONES + zone, seen),
            (asker, start["x shared"] + word, asked_and_told & seen),
            (asker, start["x shared count"], asked_and_told),
            (asker, start["x shared zones"] + (source * ZONES + zone) * ZONES + next_zone, next_zone >= 0),
            (each, start["x hop"] + context.hop, 1),
        ]

        # From here on, the arrays have an entry for each word of each choice.
        choice, (word, zone) = choices.words.owners, np.divmod(choices.words.items, ZONES)
        asker = choice // choices.allowed.shape[1]
        seen, flags = known[asker, word], choices.flags.reshape(-1, len(Flag))
        at, source = np.nonzero(zones[asker, :, word])  # the words of y that a source has too
        zone_there = zones[asker[at], source, word[at]] - 1
        y: Features = [
            (choice, start["y word"] + word, seen),
            (choice, start["y word zone"] + word * ZONES + zone, seen),
            (choice[at], start["y match"] + source * self.size + word[at], seen[at]),
            (choice[at], start["y match count"] + source, 1),
            (choice[at], start["y match zones"] + (source * ZONES + zone_there) * ZONES + zone[at], 1),
            *((np.arange(len(flags)), start["y flag"] + kind, flags[:, kind]) for kind in Flag),
        ]
        return ChoiceBatch(x, y, choices.allowed)


def newer(times: Array, others: Array) -> Array:
    """+1 where `times` is the newer, -1 where it is the older, and 0 if they tie or either has no time.

    So swapping the two negates the feature.
    """
    return np.asarray(np.sign(times - others) * (times > 0) * (others > 0))


@dataclass(frozen=True)
class StoryMemory:
    """The statements of all stories, a slot for each, and a batch of questions.

    Slot 0 is empty. A question's story begins after slot `start`, and it comes after `heard` statements.
    """

    slots: Lists
    size: int  # of the dictionary, with any words that were never seen
    questions: Lists
    start: Array
    heard: Array

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, some: Array) -> "StoryMemory":
        """The same statements, with only these questions."""
        return replace(self, questions=self.questions[some], start=self.start[some], heard=self.heard[some])

    def context(self, picks: Array) -> Context:
        """The context of each question: its words, and those of its supports so far.

        `picks` is (questions, hops). It counts a story's statements from 1, and NOTHING fills up a row.
        """
        hop, last = _last(picks)
        # `earlier` is the picks with the last support replaced by NOTHING.
        earlier = picks * (np.arange(picks.shape[1]) < hop[:, None] - 1)
        zones = np.zeros((len(self), SOURCES, self.size), np.int8)
        for source, words in enumerate((self.questions, self._words(last), self._words(earlier))):
            # Every question has the same number of lists in `words`, one after another.
            asker = words.owners // (len(words.lengths) // len(self))
            zones[asker, source, words.items // ZONES] = words.items % ZONES + 1
        return Context(zones, hop)

    def facts(self, picks: Array, *, time: bool, may_stop: Array | bool) -> Choices:
        """What O can pick next: NOTHING, and then each statement before the question.

        Choice n is the story's n-th statement. NOTHING is allowed if `may_stop`, or if there is no
        statement. Without `time`, the choices carry nothing about the order in which they were written.
        """
        _, last = _last(picks)
        places = np.arange(self.heard.max() + 1)
        allowed = places <= self.heard[:, None]
        places = places * allowed  # a place past what the question has heard points at the empty slot
        allowed[:, NOTHING] = may_stop | (self.heard == 0)
        flags = np.zeros((*places.shape, len(Flag)), np.int8)
        # This flag is +1 after the last support, -1 before it, and 0 while there is no support.
        flags[:, :, Flag.AFTER_THE_LAST_SUPPORT] = time * np.sign(places - last) * (last > 0) * allowed
        flags[np.arange(len(self))[:, None], picks, Flag.PICKED_ALREADY] = 1
        # NOTHING has only its own flag. This also undoes the marks left by the NOTHINGs that pad `picks`.
        flags[:, NOTHING] = np.arange(len(Flag)) == Flag.IS_NOTHING
        return Choices(self._words(places), flags, allowed, places * time)

    def answers(self, words: Lists, *, may_abstain: bool) -> Choices:
        """What R can pick: NOTHING, whose list of `words` is empty, and then each answer."""
        numbers = np.tile(np.arange(len(words.lengths)), (len(self), 1))
        flags = (numbers[:, :, None] == NOTHING) & (np.arange(len(Flag)) == Flag.IS_NOTHING)
        allowed, no_times = may_abstain | (numbers > 0), np.zeros_like(numbers)
        return Choices(words[numbers.ravel()], flags.astype(np.int8), allowed, no_times)

    def _words(self, places: Array) -> Lists:
        """The words of the statements at these places of each question's story."""
        return self.slots[((self.start[:, None] + places) * (places > 0)).ravel()]


def _last(picks: Array) -> tuple[Array, Array]:
    """How many supports each question has so far, and the last of them, or else NOTHING, as a column."""
    hop = np.count_nonzero(picks, axis=1)
    # With no support the index is -1, the row's last entry, which is NOTHING like all the others.
    return hop, np.take_along_axis(picks, hop[:, None] - 1, axis=1)
