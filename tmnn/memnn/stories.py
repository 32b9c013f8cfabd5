"""A story is statements with questions among them. Its file has bAbI's format, with numbered lines.

The number 1 starts a new story. A question's line has the question, a tab, the answer, a tab, and the line
numbers of its *supports*, which are the statements that the answer rests on.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted
from tmnn.memnn.text import Words, read_lines, sentence

RUNS_ON = "..."
_NUMBERED = re.compile(r"(\d{1,9})\s+(.*)", re.DOTALL)
_QUESTION_FORM = "after a question come a tab, the answer, a tab, and the numbers of its supporting lines"


class StoryStatement(NamedTuple):
    """One that `runs_on` is part of a word stream: the model must find its end for itself."""

    words: Words
    runs_on: bool = False


class Question(NamedTuple):
    """`heard` is how many of its story's statements come before it. `supports` index those, from 0."""

    words: Words
    heard: int
    answer: str = ""
    supports: tuple[int, ...] = ()


class Story(NamedTuple):
    statements: list[StoryStatement]
    questions: list[Question]


def questions_of(stories: Sequence[Story]) -> list[Question]:
    return [question for story in stories for question in story.questions]


def vocabulary_of(stories: Sequence[Story]) -> Words:
    """Each word once, in the order of the stories."""
    sentences = (each.words for story in stories for each in story.statements + story.questions)
    return tuple(dict.fromkeys(word for words in sentences for word in words))


def is_question(line: str) -> bool:
    """Whether a line of a bAbI file, without its number, is a question."""
    return "?" in line or "\t" in line


def parse_stories(lines: Iterable[str], path: str) -> list[Story]:
    """Read the lines of a bAbI file, and keep the stories that have questions. `path` is for errors."""
    reader = _StoryReader()
    # This calls `read` on each line that is not blank, and raises its errors with their line numbers.
    read_lines(lines, path, reader.read)
    stories = [story for story in reader.stories if story.questions]
    if not stories:
        raise TmnnError(f"{path} has no questions", _QUESTION_FORM)
    limits.STORY_WORDS.enforce(len(vocabulary_of(stories)), path)
    return stories


class _StoryReader:
    """Collects stories line by line. `slots` maps a line's number to its statement in the present story."""

    def __init__(self) -> None:
        self.stories = [Story([], [])]
        self.last_number = 0
        self.slots: dict[int, int] = {}

    def read(self, line: str) -> None:
        """Add a numbered line to the present story, or for the number 1 to a new story."""
        numbered = _NUMBERED.fullmatch(line)
        if not numbered:
            raise TmnnError("expected a number and a sentence", "such as `1 Mary went to the garden.`")
        number, text = int(numbered[1]), numbered[2]
        previous, self.last_number = self.last_number, number
        if number == 1:
            self.stories.append(Story([], []))
            self.slots = {}
        elif number <= previous:
            raise TmnnError(f"the number {number} follows {previous}", "numbers rise; 1 starts a new story")
        story = self.stories[-1]
        if is_question(text):
            story.questions.append(self._question(text, len(story.statements)))
        else:
            limits.STORY_STATEMENTS.enforce(len(story.statements) + 1)
            self.slots[number] = len(story.statements)
            runs_on = text.endswith((RUNS_ON, "…"))
            story.statements.append(StoryStatement(sentence(text, "statement"), runs_on))

    def _question(self, text: str, heard: int) -> Question:
        """Parse a question, its answer and its supports. It comes after `heard` statements."""
        asked, _, rest = text.partition("?" if "?" in text else "\t")
        # An editor may have turned the tabs into spaces. The answer is then one word.
        fields = rest.lstrip("? ").strip().split("\t" if "\t" in text else None, 1)
        # The pattern finds an empty answer between two tabs, where a support would pass for the answer.
        if not fields or not fields[0] or re.fullmatch(r"\s*\t\t[\d ]+", rest):
            raise TmnnError("this question has no answer", _QUESTION_FORM)
        sentence(fields[0], "answer")  # only to refuse one with no words, or too many
        numbers = "".join(fields[1:]).replace(",", " ").split()
        limits.HOPS.enforce(len(numbers))  # The model looks up one support in each hop.
        supports = tuple(map(self._slot, numbers))
        return Question(sentence(asked, "question"), heard, fields[0].strip(), supports)

    def _slot(self, number: str) -> int:
        """Which of the story's statements, counted from 0, has this line number."""
        if not re.fullmatch(r"\d{1,9}", number):
            raise TmnnError(f"{quoted(number)} is not the number of a line", _QUESTION_FORM)
        if int(number) not in self.slots:
            hint = "a support is the number at the start of a statement's line"
            raise TmnnError(f"the support {number} is not an earlier statement of this story", hint)
        return self.slots[int(number)]
