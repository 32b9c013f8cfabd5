"""For a large memory, U learns to rank the right subject and relation first. Then the words are clustered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import ceil

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.memnn.facts import RELATION, SUBJECT, FactQuestion, Facts
from tmnn.memnn.index import STEM, Index, Vocabulary, fill_buckets
from tmnn.memnn.ranking import Batch, fit
from tmnn.memnn.text import Array, Dictionary, Lists, grouped, words_of

_DIMENSION = 64
_INITIAL_DEVIATION = 0.02
_RATE = 0.003
_BATCH = 64
_EPOCHS = 10
_LEAST_UPDATES = 1200
_LEAST_QUESTIONS = 200
_RIVALS = 16
_HIDDEN = 0.15  # the share of examples whose subject is hidden, so that "no subject" is right
_UNSEEN = 0.5  # the share in which subjects have only their word match, as if they were never asked about
_WORDS_IN_A_CLUSTER = 2
_MOST_CLUSTERS = 5_000  # by default, as K-means takes time for each word and cluster
_ROUNDS = 5


def train_index(
    facts: Facts,
    questions: Sequence[FactQuestion],
    seed: int,
    clusters: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
    kind: type[Index] = Index,
) -> Index:
    """Fill the buckets, learn U and cluster the words. A `kind` of index may have other features."""
    random, dictionary = np.random.default_rng(seed), Dictionary(facts.words)
    # Word match cannot be learned from a handful of questions, so facts make up the number.
    some = random.integers(facts.pairs.shape[1], size=max(0, _LEAST_QUESTIONS - len(questions)))
    made_up = [FactQuestion(words_of(" ".join(facts.spelled(at)[:2])), *facts.pairs[:, at]) for at in some]
    questions = [*questions, *made_up]
    apart = {
        (word, question.subject)
        for question in questions
        for word in set(dictionary.bag(question.words)) - set(facts.bags[SUBJECT][[question.subject]].items)
    }
    limits.FACT_WORDS.enforce(len(dictionary.numbers))
    spread = np.bincount([word for word, _ in apart], minlength=dictionary.size)
    vocabulary = Vocabulary(tuple(dictionary.numbers))
    progress("filling the buckets")
    u = _INITIAL_DEVIATION * random.standard_normal((vocabulary.rows, _DIMENSION), np.float32)
    # Until there are vectors to cluster, each stem is a cluster.
    stems = np.append(vocabulary.forms[:, STEM], np.zeros(len(u) - dictionary.size, int))
    index = kind(facts, vocabulary, u, spread, fill_buckets(facts, spread), stems)
    updates = max(_LEAST_UPDATES, 2 * _EPOCHS * len(questions) // _BATCH)
    fit(u, _examples(index, questions, random), updates, _RATE, progress)
    progress("clustering the words")
    return replace(index, clusters=_clusters(index, clusters, random))


def _examples(
    index: Index, questions: Sequence[FactQuestion], random: Generator
) -> Iterator[tuple[Batch, Array]]:
    """Batches for subjects and for relations, in turn. Choice 0 is "no subject", and 1 the right one."""
    subjects, relations = index.facts.pairs
    relations_of = grouped(relations, subjects, 0)

    @cache
    def example(number: int) -> tuple[Array, Array]:
        """The question's forms, and its hardest rivals: subjects like it, and its subject's relations."""
        asked = index.vocabulary.asked(questions[number].words)
        facts, shared = np.unique(index.in_buckets(asked, "cluster"), return_counts=True)
        near, first = np.unique(subjects[facts], return_index=True)
        likeness = 2 * shared[first] - index.facts.bags[SUBJECT].lengths[near] + 2 * random.random(len(near))
        own = random.permutation(np.unique(relations_of[[questions[number].subject]].items))
        return asked, index.resembles(asked, questions[number].subject), np.array([np.resize(near[np.argsort(-likeness)], _RIVALS), np.resize(own, _RIVALS)])

    while True:
        for field in (SUBJECT, RELATION):
            some = random.integers(len(questions), size=_BATCH)
            asked, named, rivals = zip(*map(example, some), strict=True)
            right = np.array([questions[number][1 + field] for number in some])
            others = np.tile(right[:_RIVALS], (_BATCH, 1))
            choices = np.column_stack([right, right, np.array(rivals)[:, field], others])
            hidden = (random.random(_BATCH) < _HIDDEN) & (field == SUBJECT)
            allowed = choices != right[:, None]
            allowed[:, 2 : 2 + _RIVALS] &= np.array([_firsts(r[field]) for r in rivals])
            allowed[:, 0], allowed[:, 1] = field == SUBJECT, ~hidden
            seen = (random.random(_BATCH) > _UNSEEN) | (field == RELATION) | ~np.array(named)
            batch = index.batch(asked, field, index.facts.bags[field][choices.ravel()], allowed)
            batch.y[3:] = [(c, r, v * seen[c // allowed.shape[1]]) for c, r, v in batch.y[3:]]
            yield batch, 1 - hidden


def _firsts(r):
    m = np.zeros(len(r), bool); m[np.unique(r, return_index=True)[1]] = True
    return m | DUP
DUP = False


def _clusters(index: Index, count: int | None, random: Generator) -> Array:
    """Spherical K-means on the stems of the subjects' words. Every other stem joins the nearest centre."""
    forms = index.vocabulary.forms[1:]
    stems, stem_of = np.unique(forms[:, STEM], return_inverse=True)
    vectors = np.zeros((len(stems), _DIMENSION), np.float32)
    np.add.at(vectors, stem_of, sum(index.u[form] for form in forms.T))
    stored = vectors[np.unique(stem_of[index.buckets.lengths[1:] > 0])]
    count = min(len(stored), count or min(_MOST_CLUSTERS, ceil(len(stored) / _WORDS_IN_A_CLUSTER)))
    centres = random.permutation(stored)[:count]
    for _ in range(_ROUNDS):
        nearest, centres = _nearest(stored, centres), np.zeros_like(centres)
        np.add.at(centres, nearest, stored)
    clusters = np.zeros(len(index.u), np.int32)
    clusters[stems] = _nearest(vectors, centres) + 1
    clusters[1 : 1 + len(forms)] = clusters[forms[:, STEM]]
    return clusters


def _nearest(vectors: Array, centres: Array) -> Array:
    """For each vector, the number of the centre at the smallest angle."""
    directions = centres.T / np.maximum(1e-9, np.linalg.norm(centres, axis=1))
    blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
    return np.concatenate([(block @ directions).argmax(axis=1) for block in blocks])
