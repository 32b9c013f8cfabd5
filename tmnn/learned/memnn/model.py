"""A Memory Network answers questions about a story. It has four parts, which the paper names by letters.

I  turns the input into bags of words, and cuts a stream of words into statements
G  stores each statement in the next slot of the memory
O  picks the supporting memories, each the best for the question and those picked before
R  picks the best answer for the question and its supports
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tmnn.learned.memnn.memory import NO_MORE_FACTS, StoryMemory
from tmnn.learned.memnn.scoring import Scorer
from tmnn.learned.memnn.segmenter import Segmenter
from tmnn.learned.memnn.stories import Story, StoryStatement, questions_of, vocabulary_of
from tmnn.learned.memnn.words import Array, Dictionary, Words, answer_key, words_of

_BATCH = 64


class Reply(NamedTuple):
    """`supports` are in the order picked. They count the statements from 0, as `input` has cut them."""

    answer: str
    supports: tuple[int, ...]


@dataclass(frozen=True)
class MemoryNetwork:
    words: Words
    answers: tuple[str, ...]
    adaptive: bool  # whether O may stop before its last hop
    time: bool  # whether O is told the order in which the memories were written
    segmenter: Segmenter
    u_o: Scorer
    u_r: Scorer

    def reply(self, stories: Sequence[Story]) -> Iterator[Reply]:
        """Reply to each question, in order."""
        memory = generalise([self.input(story) for story in stories], Dictionary(self.words))
        for start in range(0, len(memory), _BATCH):
            batch = memory[start : start + _BATCH]
            picks = self.output(batch)
            for answer, row in zip(self.respond(batch, picks), picks.tolist(), strict=True):
                supports = dict.fromkeys(pick - 1 for pick in row if pick != NO_MORE_FACTS)
                yield Reply(self.answers[answer], tuple(supports))

    def input(self, story: Story) -> Story:
        """I: the story with its streams cut by the segmenter, which is not told where their lines end."""
        statements: list[StoryStatement] = []
        # Cutting changes how many statements come before a question. This maps the old count to the new.
        heard = dict.fromkeys((question.heard for question in story.questions), 0)
        run: list[Words] = []
        for count, statement in enumerate(story.statements, 1):
            run.append(statement.words)
            if statement.runs_on and count not in heard:
                continue
            words = tuple(word for line in run for word in line)
            cuts = self.cuts(words) if statement.runs_on or len(run) > 1 else [(0, len(words))]
            statements += [StoryStatement(words[start:end]) for start, end in cuts]
            heard[count], run = len(statements), []
        return Story(statements, [each._replace(heard=heard[each.heard]) for each in story.questions])

    def output(self, memory: StoryMemory) -> Array:
        """O: a row of picks for each question."""
        picks = np.full((len(memory), self.u_o.hops), NO_MORE_FACTS)
        going = np.arange(len(memory))
        for hop in range(self.u_o.hops):
            batch, so_far = memory[going], picks[going]
            facts = batch.facts(so_far, time=self.time, may_stop=self.adaptive)
            picks[going, hop] = self.u_o.best(batch.context(so_far), facts)
            going = going[picks[going, hop] != NO_MORE_FACTS]
            if not going.size:
                break
        return picks

    def respond(self, memory: StoryMemory, picks: Array) -> Array:
        """R: the number of each question's answer."""
        return self.u_r.best(memory.context(picks), memory.answers(self.answer_words))

    def cuts(self, stream: Words) -> Iterator[tuple[int, int]]:
        return self.segmenter.cuts([self._numbers.get(word, 0) for word in stream])

    def unseen_words(self, stories: Sequence[Story]) -> list[str]:
        return [word for word in vocabulary_of(stories) if word not in self._numbers]

    def unseen_answers(self, stories: Sequence[Story]) -> list[str]:
        """The stories' answers that it cannot give."""
        known = set(map(answer_key, self.answers))
        given = dict.fromkeys(question.answer for question in questions_of(stories))
        return [answer for answer in given if answer_key(answer) not in known]

    def correct(self, stories: Sequence[Story]) -> int:
        """How many of the questions it answers as the stories do."""
        replies = zip(self.reply(stories), questions_of(stories), strict=True)
        return sum(answer_key(reply.answer) == answer_key(question.answer) for reply, question in replies)

    @cached_property
    def answer_words(self) -> Array:
        return Dictionary(self.words).rows([answer_bag(answer) for answer in self.answers])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return Dictionary(self.words).numbers


def generalise(stories: Sequence[Story], dictionary: Dictionary) -> StoryMemory:
    """G: each statement goes into the next slot, and no older slot changes."""
    slots: list[Words] = [()]
    questions, start, heard = [], [], []
    for story in stories:
        for question in story.questions:
            questions.append(question.words)
            start.append(len(slots) - 1)
            heard.append(question.heard)
        slots += [statement.words for statement in story.statements]
    stored, asked = dictionary.rows(slots), dictionary.rows(questions)
    return StoryMemory(stored, dictionary.size, asked, np.array(start), np.array(heard))


def answer_bag(answer: str) -> Words:
    """An answer's words, and the whole as one more word, so that `n,e` differs from `e,n`."""
    return (*words_of(answer), answer_key(answer))
