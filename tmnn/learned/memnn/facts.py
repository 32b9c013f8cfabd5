"""A large memory of facts, and questions about them, in files with tabs between the fields."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.learned.memnn.lines import read_lines, sentence
from tmnn.learned.memnn.words import Array, Words, words_of

SUBJECT, RELATION, OBJECT = range(3)
_FIELDS = ("subject", "relation", "object")


@dataclass(frozen=True)
class Facts:
    """Each fact is a row of three numbers of `phrases`, so that a phrase is stored and scored once."""

    phrases: tuple[str, ...]
    triples: Array

    def spelled(self, fact: int) -> list[str]:
        return [self.phrases[phrase] for phrase in self.triples[fact]]


class FactQuestion(NamedTuple):
    """It asks for the objects of the facts that have this subject and this relation."""

    words: Words
    subject: int
    relation: int


def parse_facts(text: str, path: str) -> Facts:
    numbers: dict[Words, int] = {}
    phrases: list[str] = []
    flat: list[int] = []

    @cache
    def number(phrase: str) -> int:
        found = numbers.setdefault(sentence(phrase, "field"), len(phrases))
        if found == len(phrases):
            phrases.append(phrase.strip())
        return found

    read_lines(text, path, lambda line: flat.extend(map(number, _fields(line, _FIELDS))))
    if not flat:
        raise TmnnError(f"{path} has no facts")
    return Facts(tuple(phrases), np.array(flat, np.int32).reshape(-1, 3))


def parse_questions(text: str, path: str, facts: Facts) -> list[FactQuestion]:
    numbers = {words_of(phrase): number for number, phrase in enumerate(facts.phrases)}
    pairs = set(zip(facts.triples[:, SUBJECT].tolist(), facts.triples[:, RELATION].tolist(), strict=True))
    questions = []

    def read(line: str) -> None:
        question, *about = _fields(line, ("question", *_FIELDS[:OBJECT]))
        subject, relation = (numbers.get(words_of(phrase), -1) for phrase in about)
        if (subject, relation) not in pairs:
            raise TmnnError("no fact has this subject and this relation")
        questions.append(FactQuestion(sentence(question, "question"), subject, relation))

    read_lines(text, path, read)
    if not questions:
        raise TmnnError(f"{path} has no questions")
    return questions


def _fields(line: str, names: tuple[str, ...]) -> list[str]:
    fields = line.split("\t")
    if len(fields) != len(names):
        raise TmnnError(
            f"expected {len(names)} fields, not {len(fields)}", f"{', '.join(names)}, with tabs between"
        )
    return fields
