"""Looking up the answer to a question in a large memory of facts, each a subject, a relation and an object.

The model picks the best subject and relation, and the objects of the facts that have them are the answer. A
choice y in a context x scores relu(UΦ(x))·UΦ(y), where Φ lists features and the learned matrix U has a row
for each (see `ranking`). `fact_training` learns U, and groups like words into *clusters*.

A fact's subject and its relation are scored apart. Each of those *fields* is a choice y, and the question is
x. A word's forms are itself and its first 3, 4 and 5 letters, so `Russian` is much like `Russia`. The form
with 4 letters is its *stem*.

    Φ(x)  the forms of the question's words, how many words there are of each kind, and a constant
    Φ(y)  for each word: its forms, and how many of them the question has, alone and with the word's kind

The second half of Φ(y) is word match. It finds subjects that no training question named. A word's kind says
how likely it is to be a name. It depends on the word's spread: the number of different subjects that training
questions asked about with this word, although it is not in them. One more choice, "no subject", learns
to win if the memory lacks the one asked about. An answer's confidence starts from its margin over that.

Hashing saves time. Each word has a bucket with the facts whose subject has it, and a question is scored only
against the buckets of its own words, or of all the words in their clusters.

`Lists` (see `text`) lays many lists of numbers end to end in `items`, with their `starts` and `lengths`, and
has in `owners` the list of each item. Indexing it with an array picks those lists.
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
from tmnn.memnn.text import Array, Dictionary, Lists, Words, grouped, words_of
from tmnn.model.archives import ModelFile, open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, write_file

HASHES = ("none", "word", "cluster")
WORD, STEM = 0, 2  # among a word's forms; its stem is its first 4 letters
_FORMS = 4  # how many a word has
COMMON = 20  # the spread from which a word, such as `what`, is taken to say nothing of the subject
# The bounds between kinds. A word with a spread of 2 or more goes by that, and any other by the size of its
# bucket over the median's.
_SPREADS, _BUCKET_SIZES = (2, 4, 10, 30), (0.001, 0.5, 1.5, 4, 10)
_KINDS = 1 + len(_BUCKET_SIZES) + len(_SPREADS)
_SHORTLIST = 3  # how many of the best subjects have their relations scored
# Cross-validation on real questions chose these, to weigh missed answers against wrong ones.
_RELATION_WEIGHT, _LEAST_CONFIDENCE = 0.7, -8
_DOUBTS = 4, 4, 8  # no word matches; another name is left over; it stands for a word of the subject
# The last rows of U, counted from its end.
_NO_SUBJECT, _CONSTANT, _KIND = -1, -2, -2 - _KINDS
_MATCH = _KIND - 2 * (_FORMS + 1) * (_KINDS + 1)


class WordForms:
    """Numbers the words from 1, and then their other forms. `forms` has a row for each word."""

    def __init__(self, words: Words) -> None:
        """Number the words and their forms. Row 0 of `forms` is for unseen words.

        `dictionary.bag` gives the forms' numbers in order, and numbers any new ones. U has a row for each
        number, and then -`_MATCH` more rows, which the negative constants above index from its end.
        """
        self.words, self.dictionary = words, Dictionary(words)
        self.forms = np.array([[0] * _FORMS, *(self.dictionary.bag(_forms(word)) for word in words)])
        self.rows = self.dictionary.size - _MATCH  # of U

    def asked(self, question: Words) -> Array:
        """The numbers of the forms of each distinct word, as (words, forms), with 0 for a form never seen."""
        return np.array([self.dictionary.find(_forms(word)) for word in dict.fromkeys(question)])


def _forms(word: str) -> list[str]:
    """A word, and its first 3, 4 and 5 letters.

    The prefixes are marked, as in `rus-3`, so that none is taken for a whole word. Numbers and codes that
    begin alike have nothing in common, so those are not cut short.
    """
    return [word, *(f"{word if any(map(str.isdigit, word)) else word[:end]}-{end}" for end in (3, 4, 5))]


class Found(NamedTuple):
    """The facts that answer a question, and how many were scored to find them."""

    facts: list[int]
    candidates: int


@dataclass(frozen=True)
class Index:
    """The facts, with all that was learned or prepared to search them.

    `facts.pairs` has a column for each fact, with the numbers of its subject and its relation.
    `facts.bags[field]` has the word numbers of each subject, or of each relation. An argument `asked` is a
    question as `WordForms.asked` gives it, with a row of forms for each word.
    """

    facts: Facts
    vocabulary: WordForms
    u: Array
    spread: Array  # of each word
    buckets: Lists  # of facts, for each word
    clusters: Array  # of each row of U, from 1, or 0 for none
    abstains: bool = True  # whether it has learned "no subject"

    def look_up(self, question: Words, hashing: str) -> Found:
        """The facts that have the best subject and relation, or none if the model doubts them too much.

        Unless `hashing` is "none", only the facts in the question's buckets are scored.
        """
        asked, pairs = self.vocabulary.asked(question), self.facts.pairs
        subjects = np.arange(len(self.facts.bags[SUBJECT].lengths))
        if hashing != "none":
            candidates = np.unique(self.in_buckets(asked, hashing))
            pairs = pairs[:, candidates]
            subjects = np.unique(pairs[SUBJECT])
        # There is no answer if there is no candidate, or if the index knows none of the question's words. A
        # known stem is enough, except in an index of format 1, which never `abstains` and knows only whole
        # words.
        if not pairs.size or not asked[:, STEM if self.abstains else WORD].any():
            return Found([], pairs.shape[1])
        best = self._best(asked, subjects, pairs) if self.abstains else self._nearest(asked, pairs)
        confidence, subject, relation = best
        if confidence < _LEAST_CONFIDENCE:
            return Found([], pairs.shape[1])
        (found,) = np.nonzero((pairs[SUBJECT] == subject) & (pairs[RELATION] == relation))
        return Found((found if hashing == "none" else candidates[found]).tolist(), pairs.shape[1])

    def _best(self, asked: Array, subjects: Array, pairs: Array) -> tuple[float, int, int]:
        """The greatest confidence among the best few subjects, with that subject and its best relation.

        `subjects` are the candidates, and `pairs` the columns of their facts. A subject is less likely to be
        meant if none of its relations suits the question.
        """
        scores, answers = self._scores(asked, SUBJECT, subjects), []
        every_relation = np.arange(len(self.facts.bags[RELATION].lengths))
        for at in np.argpartition(-scores, min(_SHORTLIST, len(scores) - 1))[:_SHORTLIST]:
            subject = subjects[at]
            # The subject's name says nothing of the relation, so it is left out of the question.
            by_relation = self._scores(asked[~self.matched(asked, subject)], RELATION, every_relation)
            own = pairs[RELATION, pairs[SUBJECT] == subject]
            relation = own[by_relation[own].argmax()]
            # This is the log of the relation's softmax among all relations, not only the subject's own.
            log_chance = by_relation[relation] - np.logaddexp.reduce(by_relation)
            confidence = scores[at] + _RELATION_WEIGHT * log_chance - self._doubt(asked, subject)
            answers.append((confidence, subject, relation))
        return max(answers)

    def _doubt(self, asked: Array, subject: int) -> float:
        """What to take off a subject's confidence, for the signs that the question means another subject.

        `_DOUBTS` has the weight of each sign. A word with a spread of 0 may be a name.
        """
        matched = self.matched(asked, subject)
        other_names = (self.spread[asked[:, WORD]] == 0) & ~matched
        # Another name may stand for a missing word, as in `Kirk Hammett` for `Kirk Douglas`. It would be
        # beside a word that matches, or anywhere if none does.
        beside = np.convolve(matched, [1, 0, 1])[1:-1] if matched.any() else True
        replaced = matched.sum() < self.facts.bags[SUBJECT].lengths[subject] and (other_names * beside).any()
        return float(np.dot(_DOUBTS, [not matched.any(), other_names.any(), replaced]))

    def _nearest(self, asked: Array, pairs: Array) -> tuple[float, int, int]:
        """As `_best`, for an index from a checkpoint of format 1.

        That scores a fact as the sum of its subject and its relation, and never doubts the best.
        """
        subjects, relations = (self._scores(asked, field, pairs[field]) for field in (SUBJECT, RELATION))
        subject, relation = pairs[:, (subjects + relations).argmax()]
        return np.inf, subject, relation

    def unmatched(self, question: Words, fact: int) -> list[str]:
        """The words that suggest that this fact's subject is not the one asked about, for a warning.

        They are the subject's words that the question lacks, and the question's that may be names but are in
        neither the subject nor the relation.
        """
        subject, relation, _ = map(words_of, self.facts.spelled(fact))
        spreads = self.spread[self.vocabulary.asked(question)[:, WORD]]
        names = [word for word, spread in zip(dict.fromkeys(question), spreads, strict=True) if not spread]
        missing = [word for word in dict.fromkeys(subject) if word not in question]
        return missing + [word for word in names if word not in subject + relation]

    def in_buckets(self, asked: Array, hashing: str) -> Array:
        """The facts in the question's buckets, once for each bucket.

        A word's bucket has the facts whose subject has that word. `asked` has a row for each word of the
        question, with the numbers of its forms: the word itself, and its prefixes.
        """
        words = asked[:, WORD]
        if hashing == "cluster":
            # Each word that is not common brings in all the words in the clusters of its forms.
            clusters = self.clusters[asked[self.spread[words] < COMMON]]
            # The first rows of U, one for each entry of `spread`, are those of whole words.
            members = np.isin(self.clusters[: len(self.spread)], clusters[clusters > 0])
            words = np.union1d(words, np.flatnonzero(members))
        return self.buckets[words].items

    def _scores(self, asked: Array, field: int, wanted: Array) -> Array:
        """The scores of the `wanted` subjects, or relations, less that of "no subject".

        `field` says which of the two they are. Each is a bag of words, whose score is the sum of its words'.
        """
        size, bags = len(self.spread), self.facts.bags[field]
        # Every word of the dictionary is scored once, as a choice of its own. Choice 0 is "no subject". The
        # two arrays of ones say that every choice is allowed, and that the question counts as `seen`.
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

    def batch(
        self, questions: Sequence[Array], field: int, choices: Lists, allowed: Array, seen: Array
    ) -> ChoiceBatch:
        """The features of subjects, or of relations. Each question's choice 0 stands for "no subject".

        `seen` has a flag for each question. Where it is False, the choices lose the features of their own
        forms, and have only their word match. Training uses that to imitate a subject that it has never met.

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
        # For each field and number of matching forms, U has a row for each kind, and one for any kind.
        match = _MATCH + (field * (_FORMS + 1) + matches) * (_KINDS + 1)
        x: Features = [(asker, form, form > 0) for form in asked.T]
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


def fill_buckets(facts: Facts, spread: Array, fields: Sequence[int] = (SUBJECT,)) -> Lists:
    """For each word, the facts that have it in one of these fields.

    A word such as `the`, whose spread is `COMMON` or more, would bring in far too many facts. So its bucket
    has only those whose field has no other kind of word, and which could not be found otherwise.
    """
    owners, words = [], []
    for field in fields:
        bags = facts.bags[field][facts.pairs[field]]
        uncommon = spread[bags.items] < COMMON
        kept = uncommon | ~np.logical_or.reduceat(uncommon, bags.starts).repeat(bags.lengths)
        owners.append(bags.owners[kept])
        words.append(bags.items[kept])
    # This makes a list for each word, and puts each fact in `owners` into the list of its word.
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
        # Words are numbered from 1, and 0 is any unseen word, so an array by word has `size` entries.
        vocabulary, size = WordForms(words), len(words) + 1
        # Format 1 stored the facts as phrases, from which the arrays are built again.
        if file.meta["format"].integer() == 1:
            return _load_format_1(file, vocabulary, size)
        text = _lists(file, "text", 256)  # Its numbers are bytes.
        bags = [_lists(file, name, size) for name in ("subjects", "relations")]
        # The first row of `pairs` must be below the number of subjects, and the second that of relations.
        ends = np.array([[len(each.lengths)] for each in bags])
        # `text` has a list for each fact, so `len(text.lengths)` is the number of facts.
        pairs = _numbers(file, "pairs", ends, 2, len(text.lengths))
        u = file.array("u", vocabulary.rows, None).astype(np.float32)
        spread, clusters = file.array("spread", size), _numbers(file, "clusters", len(u), len(u))
        buckets = _lists(file, "buckets", len(text.lengths), size)
        return Index(Facts(words, text, bags, pairs), vocabulary, u, spread, buckets, clusters)


def _load_format_1(file: ModelFile, vocabulary: WordForms, size: int) -> Index:
    """Read a checkpoint of the older format 1, whose facts are triples of numbers into `meta.phrases`.

    It has weights only for whole words, no spreads, and no "no subject". Its buckets were not stored, and go
    by the words of relations too. `size` is the number of words plus 1.
    """
    phrases, reader = distinct_texts(file.meta["phrases"]), FactReader(vocabulary.words)
    for subject, relation, thing in _numbers(file, "facts", len(phrases), None, 3):
        reader.add((phrases[subject], phrases[relation], phrases[thing]))
    # With a spread of 1, no word counts as common, and none as a possible name.
    facts, spread = reader.facts(), np.ones(size, int)
    if facts.words != vocabulary.words:
        raise TmnnError("`meta.phrases` has words that `meta.words` lacks")
    # Format 1 scored without the relu. `from_linear` gives a U that scores the same with it.
    u = from_linear(file.array("u", size, None), vocabulary.rows)
    clusters = np.pad(_numbers(file, "clusters", size, size), (0, len(u) - size))
    buckets = fill_buckets(facts, spread, (SUBJECT, RELATION))
    return Index(facts, vocabulary, u, spread, buckets, clusters, abstains=False)


def _lists(file: ModelFile, name: str, end: int, count: int | None = None) -> Lists:
    """Read `Lists` of numbers below `end`, from the arrays `name` and `name.lengths`.

    There must be `count` lists. If that is None there may be any number, but no list may be empty.
    """
    lengths = _numbers(file, f"{name}.lengths", 2**31, count)
    if not (count or lengths.all()):
        raise TmnnError(f"`{name}` has an empty list")
    return Lists(_numbers(file, name, end, int(lengths.sum())), lengths)


def _numbers(file: ModelFile, name: str, end: int | Array, *shape: int | None) -> Array:
    """Read an array of whole numbers from 0 to below `end`, and refuse any other, or an empty one.

    A None in the `shape` allows any size.
    """
    array = file.array(name, *shape)
    if array.dtype.kind == "f" or not array.size or array.min() < 0 or (array >= end).any():
        raise TmnnError(f"`{name}` must hold whole numbers from 0 to {np.max(end) - 1:,}")
    return array
