"""A story in plain text is cut into statements, so that a trained model can answer a question about it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.formats.files import split_lines
from tmnn.learned.memnn.lines import sentence
from tmnn.learned.memnn.model import MemoryNetwork
from tmnn.learned.memnn.stories import Question, Story, StoryStatement, is_question
from tmnn.learned.memnn.words import word_spans, words_of

_NUMBERED = re.compile(r"\d+[.)]?\s+(.*)")
_QUESTION = re.compile(r"(?<![^.!。?？\n])[^.!。?？\n]*[?？]")  # from the start of its sentence or its line


class Answer(NamedTuple):
    """`supports` has the text of each statement picked, by its number in the story, from 1."""

    answer: str
    supports: dict[int, str]
    unseen: list[str]


def ask(model: MemoryNetwork, text: str, question: str) -> Answer:
    asked, told = sentence(question, "question"), []
    for statement in _statements(model, text):
        told.append(statement)
        limits.STORY_STATEMENTS.enforce(len(told))
    if not told:
        raise TmnnError("the story has no statements")
    story = Story([StoryStatement(words_of(each)) for each in told], [Question(asked, len(told))])
    (reply,) = model.reply([story])
    supports = {slot + 1: told[slot] for slot in reply.supports}
    return Answer(reply.answer, supports, model.unseen_words([story]))


def _statements(model: MemoryNetwork, text: str) -> Iterator[str]:
    """A full stop ends a statement, and the segmenter finds the ends that have none."""
    for piece in re.split(r"(?<=[.!。])\s+", _without_questions(text)):
        spans = word_spans(piece)
        for start, end in model.cuts(words_of(piece)):
            stop = spans[end - 1][1] if end < len(spans) else len(piece)
            yield " ".join(piece[spans[start][0] : stop].split())


def _without_questions(text: str) -> str:
    """Only the statements, and without their numbers if the story is in bAbI's format."""
    lines = [line.strip() for line in split_lines(text)]
    numbered = [_NUMBERED.fullmatch(line) for line in lines if line]
    if not all(numbered):
        return _QUESTION.sub(" ", "\n".join(lines))
    firsts = [at for at, line in enumerate(lines, 1) if re.match(r"1\s", line)]
    if len(firsts) > 1:
        raise TmnnError(f"a second story starts on line {firsts[1]:,}", "give one story; `eval` takes many")
    return "\n".join(line[1] for line in numbered if line and not is_question(line[1]))
