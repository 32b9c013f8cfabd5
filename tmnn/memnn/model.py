"""A Memory Network answers questions about a story. It has four parts, which the paper names by letters.

I  turns the input into bags of words, and cuts a stream of words into statements
G  stores each statement in the next slot of the memory
O  picks the supporting memories, each the best for the question and those picked before
R  picks the best answer for the question and its supports, or none

A *support* is a statement that is needed for the answer, and picking one is a *hop*. Both O and R score their
choices with a learned matrix U (see `scoring`), and choice 0, `NOTHING`, means no further support or no
answer. A *stream* is words with no marks between their statements, and the *segmenter* (see `text`) cuts it.
A word's *zone* is the quarter of its sentence in which it stands. `ask` puts a question about a story in
plain text. A model is saved as a checkpoint (see docs/files.md).
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.memnn.ranking import from_linear
from tmnn.memnn.scoring import NOTHING, ZONES, Scorer, StoryMemory, block_starts, zoned
from tmnn.memnn.stories import Question, Story, StoryStatement, is_question, questions_of, vocabulary_of
from tmnn.memnn.text import (
    ROLES,
    Array,
    Dictionary,
    Lists,
    Words,
    answer_key,
    sentence,
    statement_cuts,
    word_spans,
    words_of,
)
from tmnn.model.archives import open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, split_lines, write_file
from tmnn.model.json_values import Meta

_BATCH = 32


class Reply(NamedTuple):
    """An answer and its `supports`, in the order picked.

    The supports count the story's statements from 0, as `input` has cut them.
    """

    answer: str | None  # None if the story does not hold it
    supports: tuple[int, ...]


@dataclass(frozen=True)
class MemoryNetwork:
    """A trained model. `answers` are all that it can give, as its training file spelled them."""

    dictionary: Dictionary
    answers: tuple[str, ...]
    adaptive: bool  # whether the number of hops varies with the question
    time: bool  # whether O is told the order in which the memories were written
    segmenter: Array  # the weights that find where statements end
    u_o: Scorer  # scores supports, for O
    u_r: Scorer  # scores answers, for R
    abstains: bool = True  # whether it has learned to find no support, and to give no answer

    def reply(self, stories: Sequence[Story]) -> Iterator[Reply]:
        """Reply to each question, in order.

        The questions go through O and R in batches. Both count their choices from 1, as 0 is NOTHING.
        `len(memory)` counts its questions, and indexing it picks some of them, with all the statements.
        """
        # Unseen words get numbers too, so that they can match. A copy keeps those out of the model.
        dictionary = Dictionary(self.dictionary.numbers)
        memory = generalise([self.input(story) for story in stories], dictionary)
        answers, spellings = answer_bags(self.answers, dictionary), (None, *self.answers)
        for start in range(0, len(memory), _BATCH):
            batch = memory[np.arange(start, min(start + _BATCH, len(memory)))]
            picks = self.output(batch)
            for answer, row in zip(self.respond(batch, picks, answers), picks.tolist(), strict=True):
                # With a fixed number of hops a statement may be picked twice, and is then listed once.
                supports = dict.fromkeys(pick - 1 for pick in row if pick != NOTHING)
                yield Reply(spellings[answer], tuple(supports))

    def input(self, story: Story) -> Story:
        """I: the story with its streams cut by the segmenter, which is not told where their lines end.

        A statement that `runs_on` into the next is part of a stream. A question's `heard` is the number of
        statements before it.
        """
        statements: list[StoryStatement] = []
        # Cutting changes how many statements come before a question. This maps the old count to the new.
        heard = dict.fromkeys((question.heard for question in story.questions), 0)
        # The lines that run on collect here, until a line ends the stream or a question follows.
        stream: list[Words] = []
        for count, statement in enumerate(story.statements, 1):
            stream.append(statement.words)
            if statement.runs_on and count not in heard:
                continue
            words = tuple(word for line in stream for word in line)
            cuts = self.cuts(words) if statement.runs_on or len(stream) > 1 else [(0, len(words))]
            statements += [StoryStatement(words[start:end]) for start, end in cuts]
            heard[count], stream = len(statements), []
        return Story(statements, [each._replace(heard=heard[each.heard]) for each in story.questions])

    def output(self, memory: StoryMemory) -> Array:
        """O: the supports of each question in `memory`, as (questions, hops), counting statements from 1.

        A question is finished once it picks NOTHING, which also fills up the rest of its row.
        """
        # `len` and indexing of a `StoryMemory` are by question, not by slot.
        picks = np.full((len(memory), self.u_o.hops), NOTHING)
        unfinished = np.arange(len(memory))
        for hop in range(self.u_o.hops):
            batch, so_far = memory[unfinished], picks[unfinished]
            # `facts` are the statements that each question may pick, and `context` is the question with its
            # supports so far. `may_stop` adds NOTHING to the choices. A model that never abstains has that
            # choice only if it is adaptive, and then only after the first hop.
            facts = batch.facts(so_far, time=self.time, may_stop=self.abstains or (self.adaptive and hop > 0))
            picks[unfinished, hop] = self.u_o.best(batch.context(so_far), facts)
            unfinished = unfinished[picks[unfinished, hop] != NOTHING]
            if not unfinished.size:
                break
        return picks

    def respond(self, memory: StoryMemory, picks: Array, answers: Lists) -> Array:
        """R: the number of each question's answer."""
        return self.u_r.best(memory.context(picks), memory.answers(answers, may_abstain=self.abstains))

    def cuts(self, stream: Words) -> Iterator[tuple[int, int]]:
        """Where each statement of a stream of words starts and ends."""
        return statement_cuts(self.segmenter, self.dictionary.find(stream))

    def unseen_answers(self, stories: Sequence[Story]) -> list[str]:
        """The stories' answers that it cannot give."""
        known = set(map(answer_key, self.answers))
        given = dict.fromkeys(question.answer for question in questions_of(stories))
        return [answer for answer in given if answer_key(answer) not in known]

    def correct(self, stories: Sequence[Story]) -> int:
        """How many of the questions it answers as the stories do."""
        replies = zip(self.reply(stories), questions_of(stories), strict=True)
        return sum(answer_key(reply.answer or "") == answer_key(asked.answer) for reply, asked in replies)


def generalise(
    stories: Sequence[Story], dictionary: Dictionary, random: Generator | None = None
) -> StoryMemory:
    """G: each statement goes into the next slot, and no older slot changes.

    Slot 0 is empty. For each question, `start` is the slot just before its story, and `heard` is how many
    statements come before it. Training gives `random`, to vary the words' zones. New words are added to the
    `dictionary`.
    """
    slots: list[Words] = [()]
    questions, start, heard = [], [], []
    for story in stories:
        for question in story.questions:
            questions.append(question.words)
            start.append(len(slots) - 1)
            heard.append(question.heard)
        slots += [statement.words for statement in story.statements]
    stored, asked = zoned(slots, dictionary, random), zoned(questions, dictionary)
    return StoryMemory(stored, dictionary.size, asked, np.array(start), np.array(heard))


def answer_bags(answers: Iterable[str], dictionary: Dictionary) -> Lists:
    """The words of each of R's choices, with their zones. The first is NOTHING, and has none.

    The whole answer counts as one more word, so that `n,e` differs from `e,n`.
    """
    return zoned([(), *((*words_of(answer), answer_key(answer)) for answer in answers)], dictionary)


_NUMBERED = re.compile(r"(?P<number>\d+)[.)]?\s+(?P<text>.*)")
_QUESTION = re.compile(r"(?<![^.!。?？\n])[^.!。?？\n]*[?？]")  # from the start of its sentence or its line


class Answer(NamedTuple):
    """`supports` has the text of each statement picked, by its number in the story, from 1."""

    answer: str | None  # None if the story does not hold it
    supports: dict[int, str]
    unseen: list[str]  # the words of the story and the question that the model does not know


def ask(model: MemoryNetwork, text: str, question: str) -> Answer:
    """Answer one question about a story, given as plain text or in bAbI's format."""
    # `sentence` splits the text into words. Its second argument only names the text in an error.
    asked, told = sentence(question, "question"), []
    for statement in _statements(model, text):
        told.append(statement)
        limits.STORY_STATEMENTS.enforce(len(told))
    if not told:
        raise TmnnError("the story has no statements")
    # The question comes after all `len(told)` statements.
    story = Story([StoryStatement(words_of(each)) for each in told], [Question(asked, len(told))])
    (reply,) = model.reply([story])
    supports = {slot + 1: told[slot] for slot in reply.supports}
    return Answer(reply.answer, supports, model.dictionary.unseen(vocabulary_of([story])))


def _statements(model: MemoryNetwork, text: str) -> Iterator[str]:
    """Cut a story's text into statements, at full stops and wherever the segmenter finds an end."""
    for piece in re.split(r"(?<=[.!。])\s+", _without_questions(text)):
        # Each span is where a word starts and ends in the piece, in characters.
        spans = word_spans(piece)
        for start, end in model.cuts(words_of(piece)):
            # `start` and `end` count words. The last statement keeps the punctuation after its last word.
            stop = spans[end - 1][1] if end < len(spans) else len(piece)
            yield " ".join(piece[spans[start][0] : stop].split())


def _without_questions(text: str) -> str:
    """A story's text without its questions.

    If every line starts with a number, it is taken to be in bAbI's format, and the numbers go too. There the
    number 1 starts a story, and only one story is allowed.
    """
    lines = [line.strip() for line in split_lines(text)]
    numbered = {at: match for at, line in enumerate(lines, 1) if (match := _NUMBERED.fullmatch(line))}
    if len(numbered) < sum(map(bool, lines)):
        return _QUESTION.sub(" ", "\n".join(lines))
    starts = [at for at, line in numbered.items() if line["number"] == "1"]
    if len(starts) > 1:
        raise TmnnError(f"a second story starts on line {starts[1]:,}", "give one story; `eval` takes many")
    return "\n".join(line["text"] for line in numbered.values() if not is_question(line["text"]))


_MODEL, _FORMAT = "memnn", 2


def save_model(model: MemoryNetwork, path: StrPath) -> None:
    """Write a checkpoint, whose layout is in docs/files.md."""
    meta = {
        "words": list(model.dictionary.numbers),
        "answers": model.answers,
        "hops": model.u_o.hops,
        "stop": "learned" if model.adaptive else "fixed",
        "time": "relative" if model.time else "none",
    }
    arrays = {"u_o": model.u_o.u, "u_r": model.u_r.u, "segmenter": model.segmenter}
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays))


def load_model(path: StrPath) -> MemoryNetwork:
    """Read a checkpoint, and check that its matrices fit its words and its number of hops."""
    with open_checkpoint(path, _MODEL, _FORMAT) as file:
        words, answers = distinct_texts(file.meta["words"]), distinct_texts(file.meta["answers"])
        limits.STORY_WORDS.enforce(max(len(words), len(answers)))
        dictionary = Dictionary(words)
        # `integer` takes the least value allowed, and the first that is too large.
        size, hops = dictionary.size, file.meta["hops"].integer(1, limits.HOPS.most + 1)
        # A word that the dictionary lacks would get a number from `size` up. An item is that number times
        # `ZONES`, plus the zone.
        if answer_bags(answers, dictionary).items.max() >= size * ZONES:
            raise TmnnError("`meta.answers` has words that `meta.words` lacks")
        # U has a row for each feature, and `start` has the first row of each block of features. The older
        # format 1 ends before the blocks for zones, and scores without a relu, so `from_linear` converts it.
        start, is_old = block_starts(size, hops), file.meta["format"].integer() == 1
        rows = start["x word zone" if is_old else "end"]
        # `file.array` checks an array's shape, in which None allows any size.
        stored = (file.array(name, rows, None) for name in ("u_o", "u_r"))
        matrices = (from_linear(u, start["end"]) if is_old else u.astype(np.float32) for u in stored)
        u_o, u_r = (Scorer(u, size, hops) for u in matrices)
        adaptive = file.meta["stop"].choice("learned", "fixed") == "learned"
        time = file.meta["time"].choice("relative", "none") == "relative"
        # The segmenter has a weight for each word in each role: so far in a statement, its last, or the next.
        segmenter = file.array("segmenter", ROLES, size)
        return MemoryNetwork(dictionary, answers, adaptive, time, segmenter, u_o, u_r, abstains=not is_old)


def distinct_texts(meta: Meta) -> Words:
    """A list of strings from a checkpoint, which must not be empty or hold any twice."""
    texts = tuple(item.text() for item in meta.items())
    if not texts or len(set(texts)) < len(texts):
        raise TmnnError(f"`{meta.place}` is empty or has something twice")
    return texts
