"""Facts, each a subject, a relation and an object, and questions about them. Tabs go between fields.

A *bag* is the sorted numbers of a phrase's distinct words. Subjects are numbered by their bags, and so are
relations. `Lists` (see `text`) holds many lists of numbers in one flat array.
"""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.memnn.text import Array, Dictionary, Lists, Words, read_lines, sentence

SUBJECT, RELATION = range(2)
_FIELDS = ("subject", "relation", "object")
_QUESTION_FIELDS = ("question", "subject", "relation")
_PHRASES_REMEMBERED = 2**16


class Facts(NamedTuple):
    """Subjects that have the same bag of words are one, and so are relations."""

    words: Words
    text: Lists  # of each fact as it was written, in UTF-8 with tabs
    bags: list[Lists]  # the word numbers of each subject, and of each relation
    pairs: Array  # a row for the facts' subjects, and a row for their relations

    def spelled(self, fact: int) -> list[str]:
        """The subject, the relation and the object of a fact, as they were written."""
        return self.text[[fact]].items.tobytes().decode(errors="replace").split("\t")


class FactQuestion(NamedTuple):
    """It asks for the objects of the facts that have this subject and this relation."""

    words: Words
    subject: int
    relation: int


class FactReader:
    """Collects facts in flat buffers, since an object for each of millions would fill the memory."""

    def __init__(self, words: Words = ()) -> None:
        """Start with no facts, and with these words already numbered."""
        self._dictionary = Dictionary(words)
        # For each fact in turn: its bytes, how many those are, and its subject's and relation's numbers.
        self._text, self._lengths, self._pairs = bytearray(), array("i"), array("i")
        # For subjects, and then for relations, this maps a sorted bag of word numbers to its own number.
        self._bags: list[dict[tuple[int, ...], int]] = [{}, {}]
        self._number = lru_cache(_PHRASES_REMEMBERED)(self._bag_number)

    def add(self, fields: Sequence[str]) -> None:
        """Append a fact, given as its subject, its relation and its object."""
        self._pairs.extend((self._number(SUBJECT, fields[SUBJECT]), self._number(RELATION, fields[RELATION])))
        self._text += (text := "\t".join(map(str.strip, fields)).encode())
        self._lengths.append(len(text))

    def _bag_number(self, field: int, phrase: str) -> int:
        """The number of a subject or a relation. A bag of words that is new gets the next number."""
        # `sentence` splits the phrase into words, and names the field in any error. `bag` numbers the words.
        bag = tuple(sorted(self._dictionary.bag(sentence(phrase, _FIELDS[field]))))
        limits.FACT_WORDS.enforce(len(self._dictionary.numbers))
        return self._bags[field].setdefault(bag, len(self._bags[field]))

    def facts(self) -> Facts:
        """The facts so far, as arrays."""
        # `Lists` takes all the items and each list's length, and `Lists.of` takes the lists themselves.
        text = Lists(np.frombuffer(self._text, np.uint8), np.asarray(self._lengths))
        pairs = np.asarray(self._pairs).reshape(-1, 2).T.copy()
        return Facts(tuple(self._dictionary.numbers), text, list(map(Lists.of, self._bags)), pairs)

    def read(
        self, facts_file: tuple[Iterable[str], str], questions_file: tuple[Iterable[str], str]
    ) -> tuple[Facts, list[FactQuestion]]:
        """Read the facts, and the questions to learn from. Each file is a pair of its lines and its name."""

        def read_question(line: str) -> None:
            """Add a line's question to `questions`. Some fact must have its subject and its relation."""
            question, *about = _fields(line, _QUESTION_FIELDS)
            subject, relation = map(self._number, (SUBJECT, RELATION), about)
            # The pair is packed into one number, to be found by bisection in `codes`, the facts' sorted
            # pairs.
            code = subject << 32 | relation
            # This looks at the greatest code that is at most this one. If there is none, index -1 gives a
            # larger.
            if codes[codes.searchsorted(code, "right") - 1] != code:
                raise TmnnError("no fact has this subject and this relation", "spell them as the facts do")
            questions.append(FactQuestion(sentence(question, "question"), subject, relation))

        # The questions are fetched first, so that a mistyped name does not wait for millions of facts.
        asked, label = list(questions_file[0]), questions_file[1]
        # `read_lines` calls the function on each line that is not blank, and adds the line's place to errors.
        read_lines(*facts_file, lambda line: self.add(_fields(line, _FIELDS)))
        if not self._lengths:
            raise TmnnError(f"{facts_file[1]} has no facts", _form(_FIELDS))
        facts = self.facts()
        codes = np.sort(facts.pairs[SUBJECT].astype(np.int64) << 32 | facts.pairs[RELATION])
        questions: list[FactQuestion] = []
        read_lines(asked, label, read_question)
        if not questions:
            raise TmnnError(f"{label} has no questions", _form(_QUESTION_FIELDS))
        self._bags.clear()  # The cache keeps this reader alive, and these may hold gigabytes.
        return facts, questions


def _fields(line: str, names: tuple[str, ...]) -> list[str]:
    """A line's fields, of which there must be one for each of the `names`."""
    fields = line.split("\t")
    if len(fields) != len(names):
        raise TmnnError(f"expected {len(names)} fields, not {len(fields)}", _form(names))
    return fields


def _form(names: tuple[str, ...]) -> str:
    """The hint for a file whose lines should have these fields."""
    return f"a line has {', '.join(names)}, with tabs between"
