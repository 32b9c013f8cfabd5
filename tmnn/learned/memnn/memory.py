"""The memory holds all the stories as arrays. For a batch of questions, it lists what O and R can pick."""

from dataclasses import dataclass, replace

import numpy as np

from tmnn.learned.memnn.scoring import Choices, Context, Flag, bags_of
from tmnn.learned.memnn.words import Array

# A pick is a memory's place in its story, from 1, or this.
NO_MORE_FACTS = 0


@dataclass(frozen=True)
class StoryMemory:
    """Slot 0 is empty. A question sees the `heard` slots after its `start`."""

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
        """`picks` has a row for each question, filled up with NO_MORE_FACTS."""
        hop, last = _last(picks)
        earlier = picks * (np.arange(picks.shape[1]) < hop[:, None] - 1)
        sources = self.questions, self._words(last), self._words(earlier)
        return Context(np.stack([bags_of(words, self.size) for words in sources], axis=1), hop)

    def facts(self, picks: Array, *, time: bool, may_stop: bool) -> Choices:
        """What O can pick next."""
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
        """What R can pick."""
        shape = len(self), len(words)
        for_each_question = np.broadcast_to(words, (len(self), *words.shape))
        no_flags, no_times = np.zeros((*shape, len(Flag)), np.float32), np.zeros(shape, int)
        return Choices(for_each_question, no_flags, np.ones(shape, bool), no_times)

    def _words(self, places: Array) -> Array:
        return np.asarray(self.slots[(self.start[:, None] + places) * (places > 0)])


def _last(picks: Array) -> tuple[Array, Array]:
    """How many supports each question has so far, and the last of them as a column."""
    hop = np.count_nonzero(picks, axis=1)
    return hop, np.take_along_axis(picks, hop[:, None] - 1, axis=1)
