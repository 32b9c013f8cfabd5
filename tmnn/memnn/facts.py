"""A large memory of facts, each a subject, a relation and an object. Its files have tabs between fields.

Here O (see `model`) takes one hop, to the fact y with the best Φ(x)ᵀUᵀUΦ(y). Φ is a bag of words, x the
question, and y a fact's subject and relation. The fact's object is the answer, so R has nothing to learn.

Hashing saves time: only the facts that share a bucket with the question are scored. There is a bucket for
each word, or for each cluster of words, and a sentence is in the buckets of all its words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.memnn.model import distinct_texts
from tmnn.memnn.text import Array, Dictionary, Words, read_lines, sentence, words_of
from tmnn.model.archives import open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, write_file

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
        """A fact's subject, relation and object, as they were written."""
        return [self.phrases[phrase] for phrase in self.triples[fact]]

    @cached_property
    def keys(self) -> Keys:
        """Number the bags of words that are a subject or a relation, and give each fact's two."""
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
    """Read a fact from each line. A phrase that comes up many times is stored once."""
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
    """Questions to learn from. Each names the subject and relation of a fact in `facts`."""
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
    """A phrase's distinct words, sorted, so that their order does not matter."""
    return tuple(sorted(set(words_of(phrase))))


def _fields(line: str, names: tuple[str, ...]) -> list[str]:
    """A line's fields, of which there must be one for each of the `names`."""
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


_MODEL, _FORMAT = "memnn-facts", 1


@dataclass(frozen=True)
class FactModel:
    """The facts, and the word vectors with which a question finds them."""

    facts: Facts
    words: Words
    u: Array  # a row for each word, after a row of zeros
    clusters: Array  # of each word, from 1

    def numbers(self, words: Words) -> list[int]:
        """The numbers of those words that the model knows."""
        return [self._numbers[word] for word in dict.fromkeys(words) if word in self._numbers]

    def unseen(self, words: Words) -> list[str]:
        return [word for word in dict.fromkeys(words) if word not in self._numbers]

    def best(self, question: Sequence[int], candidates: Array | None = None) -> Array:
        """The best of the candidates, or of all facts, and any others with the same subject and relation."""
        pairs = self.facts.keys.pairs
        if candidates is not None:
            pairs = pairs.take(candidates, axis=1)
        if not pairs.size or not question:
            return np.zeros(0, int)
        x, y = self.u[question].sum(axis=0), self._embedded_bags
        # Picking rows out of `y` costs about as much as scoring ten times as many in place.
        subject_scores, relation_scores = y[pairs] @ x if 10 * pairs.size < len(y) else (y @ x)[pairs]
        top = (subject_scores + relation_scores).argmax()
        (found,) = np.nonzero((pairs == pairs[:, top, None]).all(axis=0))
        return found if candidates is None else candidates[found]

    @cached_property
    def bag_words(self) -> Array:
        """A row of word numbers for each bag of the facts' keys."""
        return Dictionary(self.words).rows(list(self.facts.keys.bags))

    @cached_property
    def _embedded_bags(self) -> Array:
        return embed(self.u, self.bag_words)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return Dictionary(self.words).numbers


def embed(u: Array, rows: Array) -> Array:
    """UΦ of each row of word numbers."""
    return np.asarray(sum(u[column] for column in rows.T))


def save_fact_model(model: FactModel, path: StrPath) -> None:
    meta = {"words": model.words, "phrases": model.facts.phrases}
    arrays = {"u": model.u, "clusters": model.clusters, "facts": model.facts.triples}
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays))


def load_fact_model(path: StrPath) -> FactModel:
    """Read a checkpoint, and check that its numbers point at phrases and words that it has."""
    with open_checkpoint(path, _MODEL, _FORMAT) as file:
        words, phrases = distinct_texts(file.meta["words"]), distinct_texts(file.meta["phrases"])
        limits.FACT_WORDS.enforce(len(words))
        size = len(words) + 1
        facts = Facts(phrases, _numbers_below(len(phrases), file.array("facts", None, 3), "facts"))
        clusters = _numbers_below(size, file.array("clusters", size), "clusters")
        model = FactModel(facts, words, file.array("u", size, None).astype(np.float32), clusters)
        if model.bag_words.max() >= size:
            raise TmnnError("`meta.phrases` has words that `meta.words` lacks")
        return model


def _numbers_below(end: int, array: Array, name: str) -> Array:
    if array.dtype.kind != "i" or not array.size or array.min() < 0 or array.max() >= end:
        raise TmnnError(f"`{name}` must hold whole numbers from 0 to {end - 1:,}")
    return array


HASHES = ("none", "word", "cluster")


class Found(NamedTuple):
    """The numbers of the facts that answer a question, and how many were scored to find them."""

    facts: list[int]
    candidates: int


class Index:
    """Looks up facts. The facts of bucket b are `_contents[_starts[b] : _starts[b + 1]]`."""

    def __init__(self, model: FactModel, hashing: str) -> None:
        self.model, self._is_hashed = model, hashing != "none"
        self.bucket_of = np.arange(len(model.u)) if hashing == "word" else model.clusters
        if self._is_hashed:
            self._contents, self._starts = _fill_buckets(model, self.bucket_of)

    def look_up(self, question: Words) -> Found:
        """The facts that best answer the question, among those that share a bucket with it."""
        words = self.model.numbers(question)
        candidates = self.candidates(words) if self._is_hashed else None
        scored = len(self.model.facts.triples if candidates is None else candidates)
        return Found(self.model.best(words, candidates).tolist(), scored)

    def candidates(self, words: list[int]) -> Array:
        """The facts that share a bucket with any of these words, each once and in order."""
        buckets = {0, *self.bucket_of[words].tolist()}  # Bucket 0 is always empty.
        facts = np.sort(
            np.concatenate([self._contents[self._starts[b] : self._starts[b + 1]] for b in buckets])
        )
        return np.asarray(facts[np.diff(facts, prepend=-1) > 0])


def _fill_buckets(model: FactModel, bucket_of: Array) -> tuple[Array, Array]:
    """Each fact once for every word of its subject and relation, by bucket; and where each starts."""
    facts, buckets = [], []
    for bags in model.facts.keys.pairs:
        for words in model.bag_words.T:
            (present,) = np.nonzero(words[bags])
            facts.append(present)
            buckets.append(bucket_of[words[bags[present]]])
    places = np.concatenate(buckets)
    contents = np.concatenate(facts).astype(np.int32)[places.argsort(kind="stable")]
    return contents, np.append(0, np.bincount(places, minlength=len(bucket_of)).cumsum())
