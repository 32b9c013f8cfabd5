"""A fact is a subject, a relation and an object. Files of facts or questions have tabs between fields."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.learned.memnn.lines import read_lines, sentence
from tmnn.learned.memnn.words import Array, Words, words_of

SUBJECT, RELATION, OBJECT = range(3)
_FIELDS = ("subject", "relation", "object")
_QUESTION_FIELDS = ("question", "subject", "relation")


class Keys(NamedTuple):
    """What facts are found by. Subjects and relations that have the same bag of words are one."""

    bags: dict[Words, int]  # each with its number
    pairs: Array  # the bags' numbers: a row for the facts' subjects, and a row for their relations


@dataclass(frozen=True)
class Facts:
    """Each fact is a row of three numbers of `phrases`, which are kept as they were written."""

    phrases: tuple[str, ...]
    triples: Array

    def spelled(self, fact: int) -> list[str]:
        return [self.phrases[phrase] for phrase in self.triples[fact]]

    @cached_property
    def keys(self) -> Keys:
        pairs = self.triples[:, :OBJECT].T
        bags: dict[Words, int] = {}
        numbers = np.zeros(len(self.phrases), np.intp)
        for phrase in np.flatnonzero(np.bincount(pairs.ravel())):
            numbers[phrase] = bags.setdefault(_bag(self.phrases[phrase]), len(bags))
        return Keys(bags, np.ascontiguousarray(numbers[pairs]))


class FactQuestion(NamedTuple):
    """It asks for the objects of the facts whose subject and relation have these bags."""

    words: Words
    subject: int
    relation: int


def parse_facts(text: str, path: str) -> Facts:
    numbers: dict[str, int] = {}
    flat: list[int] = []
    require_words = cache(sentence)

    def read(line: str) -> None:
        fields = _fields(line, _FIELDS)
        require_words(fields[SUBJECT], "subject")
        require_words(fields[RELATION], "relation")
        flat.extend([numbers.setdefault(field.strip(), len(numbers)) for field in fields])

    read_lines(text, path, read)
    if not flat:
        raise TmnnError(f"{path} has no facts", _form(_FIELDS))
    return Facts(tuple(numbers), np.array(flat, np.int32).reshape(-1, 3))


def parse_questions(text: str, path: str, facts: Facts) -> list[FactQuestion]:
    pairs = set(zip(*facts.keys.pairs.tolist(), strict=True))
    questions = []

    def read(line: str) -> None:
        question, *about = _fields(line, _QUESTION_FIELDS)
        subject, relation = (facts.keys.bags.get(_bag(phrase), -1) for phrase in about)
        if (subject, relation) not in pairs:
            raise TmnnError("no fact has this subject and this relation", "spell them as the facts do")
        questions.append(FactQuestion(sentence(question, "question"), subject, relation))

    read_lines(text, path, read)
    if not questions:
        raise TmnnError(f"{path} has no questions", _form(_QUESTION_FIELDS))
    return questions


def _bag(phrase: str) -> Words:
    return tuple(sorted(set(words_of(phrase))))


def _fields(line: str, names: tuple[str, ...]) -> list[str]:
    fields = line.split("\t")
    if len(fields) != len(names):
        raise TmnnError(f"expected {len(names)} fields, not {len(fields)}", _form(names))
    return list(map(_unquoted, fields)) if '"' in line else fields


def _unquoted(field: str) -> str:
    """Undoes a spreadsheet's quotes. `csv` would also drop those of a field like `"Heroes" album`."""
    quoted = re.fullmatch(r'"((?:[^"]|"")++)"', field)
    return quoted[1].replace('""', '"') if quoted else field


def _form(names: tuple[str, ...]) -> str:
    return f"a line has {', '.join(names)}, with tabs between"
