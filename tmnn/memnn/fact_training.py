"""Training the index of a large memory of facts, each a subject, a relation and an object (see `index`).

The matrix U has a row for each feature, and learns to rank a question's right subject and relation above
*rivals*. Those are the two *fields* of a fact: `facts.pairs` has a row for each and a column for each fact,
and `facts.bags[field]` has the word numbers of each subject or relation. Then the words are clustered, so
that a search can take in like words.

A word's *forms* are itself and its first 3, 4 and 5 letters, and its *stem* is the form with 4. Its *bucket*
has the facts whose subject has that word. *Word match* is the features that count the forms which a choice
shares with the question.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle
from math import ceil

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.memnn.facts import RELATION, SUBJECT, FactQuestion, Facts
from tmnn.memnn.index import STEM, Index, WordForms, fill_buckets
from tmnn.memnn.ranking import ChoiceBatch, fit
from tmnn.memnn.text import Array, Dictionary, grouped, words_of

_DIMENSION = 64
_INITIAL_DEVIATION = 0.02
_RATE = 0.003
_BATCH = 64
_EPOCHS = 10
_LEAST_UPDATES = 1200
_LEAST_QUESTIONS = 200
_RIVALS = 16
_OTHERS = 16, 48  # how many other questions' subjects, and relations, are rivals too
_HIDDEN = 0.15  # the share of examples whose subject is hidden, so that "no subject" is right
_UNSEEN = 0.5  # the share in which subjects have only their word match, as if they were never asked about
_STEMS_IN_A_CLUSTER = 1.5
_MOST_CLUSTERS = 5_000  # by default, as K-means takes time for each word and cluster
_ROUNDS = 5


def train_index(
    facts: Facts,
    questions: Sequence[FactQuestion],
    seed: int,
    clusters: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Index:
    """Build the index that searches these facts, from questions whose subject and relation are known.

    It fills the buckets, learns U, and clusters the words by their rows of U. `clusters` is how many to make,
    or None to go by the number of stems.
    """
    random, dictionary = np.random.default_rng(seed), Dictionary(facts.words)
    # Word match cannot be learned from a handful of questions, so facts make up the number.
    # A made-up question is the words of a random fact's subject and relation, the first two of `spelled`.
    drawn = random.integers(facts.pairs.shape[1], size=max(0, _LEAST_QUESTIONS - len(questions)))
    made_up = [FactQuestion(words_of(" ".join(facts.spelled(at)[:2])), *facts.pairs[:, at]) for at in drawn]
    questions = [*questions, *made_up]
    # Each word that a question has outside its subject, with that subject.
    outside_subject = {
        (word, question.subject)
        for question in questions
        for word in set(dictionary.bag(question.words)) - set(facts.bags[SUBJECT][[question.subject]].items)
    }
    limits.FACT_WORDS.enforce(len(dictionary.numbers))
    # A word's spread is the number of subjects that it was asked with, without being part of them. A word
    # with a large spread, such as `what`, says nothing of the subject, so its bucket is left almost empty.
    spread = np.bincount([word for word, _ in outside_subject], minlength=dictionary.size)
    vocabulary = WordForms(tuple(dictionary.numbers))
    progress("filling the buckets")
    u = _INITIAL_DEVIATION * random.standard_normal((vocabulary.rows, _DIMENSION), np.float32)
    # This gives each row of U a cluster, or 0 for none. Until U is learned, a word's cluster is its stem.
    stems = np.append(vocabulary.forms[:, STEM], np.zeros(len(u) - dictionary.size, int))
    index = Index(facts, vocabulary, u, spread, fill_buckets(facts, spread), stems)
    # An epoch takes two passes, since a batch trains only one of the two fields.
    updates = max(_LEAST_UPDATES, 2 * _EPOCHS * len(questions) // _BATCH)
    fit(u, _examples(index, questions, random), updates, _RATE, progress)
    return replace(index, clusters=_clusters(index, clusters, random, progress))


def _examples(
    index: Index, questions: Sequence[FactQuestion], random: Generator
) -> Iterator[tuple[ChoiceBatch, Array]]:
    """Endless random batches, for subjects and for relations in turn, each with its right choices.

    Choice 0 is "no subject", choice 1 is the question's own subject or relation, and the rest are rivals. The
    right choice is 1, or 0 where the subject is hidden.
    """
    subjects, relations = index.facts.pairs
    # This has a list of relations for each subject. The 0 is the least number of lists.
    relations_of = grouped(relations, subjects, 0)

    @cache
    def example(number: int) -> tuple[tuple[Array, Array], bool, Array]:
        """The question's forms for each field, whether they match its subject, and each field's choices.

        The hardest rivals are the subjects most like the question, and its own subject's other relations.
        """
        words, subject, relation = questions[number]
        asked = index.vocabulary.asked(words)
        # `asked` has a row of forms for each word. These facts are in the buckets of its words, or of the
        # words in their clusters, and `shared` counts those buckets for each fact.
        facts, shared = np.unique(index.in_buckets(asked, "cluster"), return_counts=True)
        near, first = np.unique(subjects[facts], return_index=True)
        # A subject is like the question if they share many buckets and it is short. Chance breaks ties.
        likeness = shared[first] - index.facts.bags[SUBJECT].lengths[near] / 2 + random.random(len(near))
        # `choices` has a row for each field. A place that no rival fills repeats the right choice.
        choices = np.tile([[subject], [relation]], 2 + _RIVALS)
        rivals = near[np.argsort(-likeness)], random.permutation(np.unique(relations_of[[subject]].items))
        for row, some in zip(choices, rivals, strict=True):
            row[2 : 2 + len(some)] = some[:_RIVALS]
        matched = index.matched(asked, subject)
        # `matched` marks the words that share a stem with the subject. A relation is picked without them.
        return (asked, asked[~matched]), any(matched), choices

    for field in cycle((SUBJECT, RELATION)):
        asked, matched, both = zip(*map(example, random.integers(len(questions), size=_BATCH)), strict=True)
        # `both` has each question's choices for both fields, and `own` those for this field.
        own = np.array(both)[:, field]
        # The right choices of the batch's first few questions are further rivals for all.
        choices = np.hstack([own, np.tile(own[: _OTHERS[field], 1], (_BATCH, 1))])
        # Both masks are all False for relations. A `hidden` question may not pick its right subject.
        hidden, unseen = random.random((2, _BATCH)) < np.multiply([[_HIDDEN], [_UNSEEN]], field == SUBJECT)
        # A rival that equals the right choice is ruled out.
        allowed = choices != choices[:, 1:2]
        allowed[:, 0], allowed[:, 1] = field == SUBJECT, ~hidden
        # A question can pass for `unseen`, and rely on word match alone, only if it does match its subject.
        contexts, bags = [each[field] for each in asked], index.facts.bags[field][choices.ravel()]
        # `index.batch` gives the features. Where its last argument is False, choices have only word match.
        yield index.batch(contexts, field, bags, allowed, ~(unseen & matched)), 1 - hidden


def _clusters(index: Index, count: int | None, random: Generator, progress: Callable[[str], None]) -> Array:
    """Spherical K-means on the stems of the subjects' words. Every other stem joins the nearest centre.

    `count` is the number of clusters, or None for the default. A word is in its stem's cluster. The result
    has a cluster, from 1, for the row of U of each word and stem, and 0 for other rows.
    """
    # Word numbers start at 1. Row 0 of `forms`, like bucket 0, stands for words that were never seen.
    forms = index.vocabulary.forms[1:]
    stems, stem_of = np.unique(forms[:, STEM], return_inverse=True)
    # A stem's vector is the sum of the rows of U for all the forms of the words that have it.
    vectors = np.zeros((len(stems), _DIMENSION), np.float32)
    np.add.at(vectors, stem_of, sum(index.u[form] for form in forms.T))
    # Only the stems of words with facts in their buckets move the centres.
    stored = vectors[np.unique(stem_of[index.buckets.lengths[1:] > 0])]
    count = min(len(stored), count or min(_MOST_CLUSTERS, ceil(len(stored) / _STEMS_IN_A_CLUSTER)))
    centres = random.permutation(stored)[:count]
    for _ in range(_ROUNDS):
        progress("clustering the words")
        nearest, centres = _nearest(stored, centres), np.zeros_like(centres)
        np.add.at(centres, nearest, stored)
    clusters = np.zeros(len(index.u), np.int32)
    clusters[stems] = _nearest(vectors, centres) + 1
    clusters[1 : 1 + len(forms)] = clusters[forms[:, STEM]]
    return clusters


def _nearest(vectors: Array, centres: Array) -> Array:
    """For each vector, the number of the centre at the smallest angle."""
    directions = centres.T / np.maximum(1e-9, np.linalg.norm(centres, axis=1))
    # The vectors go in blocks, so that the table of products stays small.
    blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
    return np.concatenate([(block @ directions).argmax(axis=1) for block in blocks])
