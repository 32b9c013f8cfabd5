"""In a large memory O (see `model`) takes one hop, and the fact's object is the answer, so R learns nothing.

A fact's score is its subject's plus its relation's. Each of those is a choice y (see `ranking`), and the
question is x. A word's forms are itself and its first 3, 4 and 5 letters, so `Russian` is much like `Russia`.

    Φ(x)  the forms of the question's words, how many words there are of each kind, and a constant
    Φ(y)  for each word: its forms, and how many of them the question has, alone and with the word's kind

The second half of Φ(y) is word match. It finds subjects that no training question named. A word's kind says
how likely it is to be a name. It depends on the word's spread: the number of different subjects that training
questions asked about with this word, although it is not in them. One more choice, "no subject", wins
if the memory lacks the one asked about.

Hashing saves time. Each word has a bucket with the facts whose subject has it, and a question is scored only
against the buckets of its own words, or of all the words in their clusters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.memnn.facts import RELATION, SUBJECT, FactReader, Facts
from tmnn.memnn.model import distinct_texts
from tmnn.memnn.ranking import ChoiceBatch, Features, Scores, from_linear
from tmnn.memnn.text import Array, Dictionary, Lists, Words, grouped
from tmnn.model.archives import ModelFile, open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, write_file

HASHES = ("none", "word", "cluster")
WORD, STEM = 0, 2  # among a word's forms; its stem is its first 4 letters
_FORMS = 4
COMMON = 20  # the spread from which a word, such as `what`, is taken to say nothing of the subject
_SELDOM = 4  # the spread below which a word is enough to name a subject
# The bounds between kinds. A word with a spread of 2 or more goes by that, and any other by the size of its
# bucket over the median's.
_SPREADS, _BUCKET_SIZES = (2, 4, 10, 30), (0.001, 0.5, 1.5, 4, 10)
_KINDS = 1 + len(_BUCKET_SIZES) + len(_SPREADS)
_BENEFIT = 1.5  # of the doubt: by how much "no subject" must win
# The last rows of U, counted from its end.
_NO_SUBJECT, _CONSTANT, _KIND = -1, -2, -2 - _KINDS
_MATCH = _KIND - 2 * (_FORMS + 1) * (_KINDS + 1)


class WordForms:
    """Numbers the words from 1, and then their other forms. `forms` has a row for each word."""

    def __init__(self, words: Words) -> None:
        """Row 0 of `forms` is for unseen words. After the rows for all forms, U has -`_MATCH` more."""
        self.words, self._dictionary = words, Dictionary(words)
        self.forms = np.array([[0] * _FORMS, *(self._dictionary.bag(_forms(word)) for word in words)])
        self.rows = self._dictionary.size - _MATCH  # of U

    def asked(self, question: Words) -> Array:
        """A row of forms for each distinct word, with 0 for those never seen."""
        numbers = self._dictionary.numbers
        return np.array([[numbers.get(form, 0) for form in _forms(word)] for word in dict.fromkeys(question)])

    def unseen(self, question: Words) -> list[str]:
        return [word for word in dict.fromkeys(question) if word not in self._dictionary.numbers]


def _forms(word: str) -> list[str]:
    """Numbers and codes that begin alike have nothing in common, so those are not cut short."""
    return [word, *(f"{word if any(map(str.isdigit, word)) else word[:end]}-{end}" for end in (3, 4, 5))]


class Found(NamedTuple):
    """The facts that answer a question, and how many were scored to find them."""

    facts: list[int]
    candidates: int


@dataclass(frozen=True)
class Index:
    facts: Facts
    vocabulary: WordForms
    u: Array
    spread: Array  # of each word
    buckets: Lists  # of facts, for each word
    clusters: Array  # of each row of U, from 1, or 0 for none
    abstains: bool = True  # whether it has learned "no subject"

    def look_up(self, question: Words, hashing: str) -> Found:
        """The best fact, with all others of its subject and relation. No facts if "no subject" wins.

        Unless `hashing` is "none", only the facts in the question's buckets are scored.
        """
        asked, pairs = self.vocabulary.asked(question), self.facts.pairs
        if hashing != "none":
            candidates = np.sort(self.in_buckets(asked, hashing))
            # This drops the repeats of a fact that is in several buckets.
            candidates = candidates[np.diff(candidates, prepend=-1) > 0]
            pairs = pairs[:, candidates]
        # There is no answer if there is no candidate, or if the index knows none of the question's words.
        if not pairs.size or not asked[:, STEM if self.abstains else WORD].any():
            return Found([], pairs.shape[1])
        subjects, relations = (self._scores(asked, field, pairs[field]) for field in (SUBJECT, RELATION))
        top = (subjects + relations).argmax()
        if self.abstains and not self._is_about(asked, pairs[SUBJECT, top], subjects[top]):
            return Found([], pairs.shape[1])
        (found,) = np.nonzero(np.logical_and(*(pairs == pairs[:, top, None])))
        return Found((found if hashing == "none" else candidates[found]).tolist(), pairs.shape[1])

    def in_buckets(self, asked: Array, hashing: str) -> Array:
        """The facts in the question's buckets, once for each bucket.

        A word's bucket has the facts whose subject has that word. `asked` has a row for each word of the
        question, with the numbers of its forms: the word itself, and its prefixes.
        """
        words = asked[:, WORD]
        if hashing == "cluster":
            # Each word that is not common brings in all the words in the clusters of its forms.
            clusters = self.clusters[asked[self.spread[words] < COMMON]]
            words = np.union1d(words, self._members[np.unique(clusters[clusters > 0])].items)
        return self.buckets[words].items

    def _scores(self, asked: Array, field: int, wanted: Array) -> Array:
        """By how much these subjects, or relations, beat "no subject". A bag's score is its words' sum."""
        size, bags = len(self.spread), self.facts.bags[field]
        # Every word is scored once, as a choice of its own. Choice 0 is "no subject".
        each_word = Lists(np.arange(size), np.ones(size, int))
        batch = self.batch([asked], field, each_word, np.ones((1, size), bool), np.ones(1, bool))
        (scores,) = Scores(self.u, batch).table.astype(np.float32)
        if len(wanted) < len(bags.lengths):  # It is then cheaper to add up these bags than all.
            bags, wanted = bags[wanted], np.arange(len(wanted))
        return np.asarray((np.add.reduceat(scores.take(bags.items), bags.starts) - scores[0]).take(wanted))

    def matched(self, asked: Array, subject: int) -> Array:
        """Which of the question's words share a stem with the subject."""
        stems = self.vocabulary.forms[self.facts.bags[SUBJECT][[subject]].items, STEM]
        return np.asarray((asked[:, STEM, None] == stems).any(axis=1))

    def _is_about(self, asked: Array, subject: int, score: float) -> bool:
        """Whether the question is about this subject, which beats "no subject" by `score`.

        A word's spread counts the subjects that training questions asked about with it, although it is not in
        them. A word with a spread of 0 is taken for a name. `asked` has a row for each word of the question.
        """
        matched, spread = self.matched(asked, subject), self.spread[asked[:, WORD]]
        words, other_names = self.facts.bags[SUBJECT][[subject]].items, (spread == 0) & ~matched
        # Another name may stand for a missing word, as in `Kirk Hammett` for `Kirk Douglas`. It would be
        # beside a word that matches, or anywhere if none does.
        beside = np.convolve(matched, [1, 0, 1])[1:-1] if matched.any() else True
        if matched.sum() < len(words) and (other_names * beside).any():
            return False
        # A part of the subject will do, as `Napoleon` for `Napoleon I of France`, if nothing else is named.
        is_named = np.isin(asked[spread < _SELDOM, WORD], words).any() and not other_names.any()
        return bool(is_named or score > -_BENEFIT)

    def batch(
        self, questions: Sequence[Array], field: int, choices: Lists, allowed: Array, seen: Array
    ) -> ChoiceBatch:
        """The features of subjects, or of relations. Each question's choice 0 stands for "no subject".

        For a question that is not `seen`, the choices have only their word match.

        Each question is as `WordForms.asked` gives it. `choices` has a bag of words for each cell of
        `allowed`, which is (questions, choices), row by row. A block of features is a triple: whose they
        are, their rows of U, and their values.
        """
        asked, each = np.concatenate(questions), np.arange(len(questions))
        # `asker` has the question of each row of `asked`, and `has` says which forms each question has.
        asker = each.repeat([len(question) for question in questions])
        has = np.zeros((len(questions), len(self.u)), bool)
        has[asker[:, None], asked] = True
        # `choice`, `word` and `chooser` have an entry for each word of each choice but "no subject".
        is_a_bag = choices.owners % allowed.shape[1] > 0
        choice, word = choices.owners[is_a_bag], choices.items[is_a_bag]
        forms, chooser = self.vocabulary.forms[word], choice // allowed.shape[1]
        matches = has[chooser[:, None], forms].sum(axis=1)
        # For each field and number of matching forms, U has a row for each kind, and then one for any
        # kind.
        match = _MATCH + (field * (_FORMS + 1) + matches) * (_KINDS + 1)
        # A word that was only ever a name says nothing of the relation.
        heeded = (field == SUBJECT) | (self.spread[asked[:, WORD]] > 0) | (asked[:, WORD] == 0)
        x: Features = [(asker, form, heeded & (form > 0)) for form in asked.T]
        x += [(asker, _KIND + self._kinds[asked[:, WORD]], 1), (each, _CONSTANT, 1)]
        y: Features = [(choice, match + self._kinds[word], 1), (choice, match + _KINDS, 1)]
        y += [(each * allowed.shape[1], _NO_SUBJECT, 1), *((choice, form, seen[chooser]) for form in forms.T)]
        return ChoiceBatch(x, y, allowed)

    @cached_property
    def _kinds(self) -> Array:
        """The kind of each word: by its spread if that is 2 or more, and else by its bucket's size."""
        sizes = self.buckets.lengths
        by_size = np.digitize(sizes / np.median(sizes[sizes > 0]), _BUCKET_SIZES)
        by_spread = np.digitize(self.spread, _SPREADS)
        return np.where(by_spread, len(_BUCKET_SIZES) + by_spread, by_size)

    @cached_property
    def _members(self) -> Lists:
        """The words of each cluster."""
        words = np.arange(len(self.spread))
        return grouped(words, self.clusters[words], len(self.clusters))


def fill_buckets(facts: Facts, spread: Array, fields: Sequence[int] = (SUBJECT,)) -> Lists:
    """For each word, the facts that have it in one of these fields.

    A common word's bucket has only the facts whose field has nothing but common words.
    """
    owners, words = [], []
    for field in fields:
        bags = facts.bags[field][facts.pairs[field]]
        uncommon = spread[bags.items] < COMMON
        kept = uncommon | ~np.logical_or.reduceat(uncommon, bags.starts).repeat(bags.lengths)
        owners.append(bags.owners[kept])
        words.append(bags.items[kept])
    return grouped(np.concatenate(owners), np.concatenate(words), len(spread))


_MODEL, _FORMAT = "memnn-facts", 2


def save_index(index: Index, path: StrPath) -> None:
    """Write a checkpoint, whose layout is in docs/files.md."""
    facts = index.facts
    arrays = {"u": index.u, "spread": index.spread, "clusters": index.clusters, "pairs": facts.pairs}
    names = "text", "subjects", "relations", "buckets"
    for name, lists in zip(names, (facts.text, *facts.bags, index.buckets), strict=True):
        arrays |= {name: lists.items, f"{name}.lengths": lists.lengths}
    limits.INDEX_BYTES.enforce(sum(array.nbytes for array in arrays.values()))
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, {"words": index.vocabulary.words}, arrays))


def load_index(path: StrPath) -> Index:
    """Read a checkpoint, and check that its numbers point at facts and words that it has."""
    with open_checkpoint(path, _MODEL, _FORMAT, limits.INDEX_BYTES) as file:
        words = distinct_texts(file.meta["words"])
        limits.FACT_WORDS.enforce(len(words))
        vocabulary, size = WordForms(words), len(words) + 1
        # Format 1 stored the facts as phrases, from which the arrays are built again.
        if file.meta["format"].integer() == 1:
            return _load_format_1(file, vocabulary, size)
        text = _lists(file, "text", 256)  # Its numbers are bytes.
        bags = [_lists(file, name, size) for name in ("subjects", "relations")]
        # The first row of `pairs` must be below the number of subjects, and the second that of relations.
        ends = np.array([[len(each.lengths)] for each in bags])
        pairs = _numbers(file, "pairs", ends, 2, len(text.lengths))
        u = file.array("u", vocabulary.rows, None).astype(np.float32)
        spread, clusters = file.array("spread", size), _numbers(file, "clusters", len(u), len(u))
        buckets = _lists(file, "buckets", len(text.lengths), size)
        return Index(Facts(words, text, bags, pairs), vocabulary, u, spread, buckets, clusters)


def _load_format_1(file: ModelFile, vocabulary: WordForms, size: int) -> Index:
    """It has weights only for whole words, and its buckets, which go by relations too, were not stored."""
    phrases, reader = distinct_texts(file.meta["phrases"]), FactReader(vocabulary.words)
    for subject, relation, thing in _numbers(file, "facts", len(phrases), None, 3):
        reader.add((phrases[subject], phrases[relation], phrases[thing]))
    facts, spread = reader.facts(), np.ones(size, int)
    if facts.words != vocabulary.words:
        raise TmnnError("`meta.phrases` has words that `meta.words` lacks")
    u = from_linear(file.array("u", size, None), vocabulary.rows)
    clusters = np.pad(_numbers(file, "clusters", size, size), (0, len(u) - size))
    buckets = fill_buckets(facts, spread, (SUBJECT, RELATION))
    return Index(facts, vocabulary, u, spread, buckets, clusters, abstains=False)


def _lists(file: ModelFile, name: str, end: int, count: int | None = None) -> Lists:
    """So many lists of numbers below `end`. Unless the count is given, none may be empty."""
    lengths = _numbers(file, f"{name}.lengths", 2**31, count)
    if not (count or lengths.all()):
        raise TmnnError(f"`{name}` has an empty list")
    return Lists(_numbers(file, name, end, int(lengths.sum())), lengths)


def _numbers(file: ModelFile, name: str, end: int | Array, *shape: int | None) -> Array:
    """An array of this shape, which must not be empty, of whole numbers from 0 to below `end`."""
    array = file.array(name, *shape)
    if array.dtype.kind == "f" or not array.size or array.min() < 0 or (array >= end).any():
        raise TmnnError(f"`{name}` must hold whole numbers from 0 to {np.max(end) - 1:,}")
    return array
