"""For a large memory, U learns to rank the right fact first. Its rows are then clustered for hashing."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from tmnn import limits
from tmnn.memnn.facts import FactModel, FactQuestion, Facts, embed
from tmnn.memnn.text import Array, Dictionary

_DIMENSION = 100
_MARGIN = 0.8
_RATE = 0.3
_BATCH = 256
_EPOCHS = 5
_LEAST_STEPS = 200
_WORDS_IN_A_CLUSTER = 5
_MOST_CLUSTERS = 5_000  # by default, as K-means takes time for each word and cluster
_ROUNDS = 5


def train_facts(
    facts: Facts, questions: Sequence[FactQuestion], seed: int, clusters: int | None = None
) -> FactModel:
    """Learn the word vectors by AdaGrad, keeping each within length 1, and then cluster them."""
    random, dictionary = np.random.default_rng(seed), Dictionary()
    bags = dictionary.rows(list(facts.keys.bags))
    stored = dictionary.size  # the words after these occur only in questions
    asked = dictionary.rows([question.words for question in questions])
    limits.FACT_WORDS.enforce(len(dictionary.numbers))
    about = np.array([(question.subject, question.relation) for question in questions])
    u = random.standard_normal((dictionary.size, _DIMENSION), np.float32) / _DIMENSION**0.5
    u[0], u[stored:] = 0, 0
    squares = np.full(len(u), 1e-6, np.float32)
    for _ in range(max(_LEAST_STEPS, _EPOCHS * len(asked) // _BATCH)):
        some = random.integers(len(asked), size=_BATCH)
        _, words, gradient = ranking_loss(u, asked[some], bags, about[some])
        squares[words] += (gradient**2).sum(axis=1)  # AdaGrad, with one rate for each word
        moved = u[words] - _RATE * gradient / np.sqrt(squares[words, None])
        u[words] = moved / np.maximum(1, np.linalg.norm(moved, axis=1, keepdims=True))
    count = min(stored - 1, clusters or min(_MOST_CLUSTERS, ceil(stored / _WORDS_IN_A_CLUSTER)))
    centres = k_means(u[1:stored], count, random)
    return FactModel(facts, tuple(dictionary.numbers), u, np.append(0, _nearest(u[1:], centres) + 1))


def ranking_loss(u: Array, asked: Array, bags: Array, about: Array) -> tuple[float, Array, Array]:
    """The margin ranking loss, the words that it depends on, and its gradient in their rows of U.

    A rival is the right fact with its subject, or its relation, swapped for the best other one in the batch.
    """
    x, each = embed(u, asked), np.arange(len(asked))
    loss, by_x, terms = 0.0, np.zeros_like(x), []
    for right in about.T:  # the subjects, then the relations
        y = embed(u, bags[right])
        scores = x @ y.T
        violation = (_MARGIN + scores - scores.diagonal()[:, None]) * (right[:, None] != right)
        rival = violation.argmax(axis=1)
        violated = violation[each, rival, None] > 0
        loss += violation[each, rival].sum()
        by_x += violated * (y[rival] - y)
        terms += [(bags[right[rival]], violated * x), (bags[right], violated * -x)]
    return float(loss), *_by_word([*terms, (asked, by_x)])


def _by_word(terms: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Add up the gradients of sentences by word. Each term has rows of word numbers, and their gradients."""
    numbers = np.concatenate([rows[rows > 0] for rows, _ in terms])
    gradients = np.concatenate([gradient[np.nonzero(rows)[0]] for rows, gradient in terms])
    order = numbers.argsort()
    words, starts = np.unique(numbers[order], return_index=True)
    return words, np.add.reduceat(gradients[order], starts)


def k_means(vectors: Array, count: int, random: np.random.Generator) -> Array:
    """Spherical K-means: the centres have length 1, since the score is a dot product."""
    centres = vectors[random.choice(len(vectors), count, replace=False)]
    for _ in range(_ROUNDS):
        nearest, centres = _nearest(vectors, centres), np.zeros_like(centres)
        np.add.at(centres, nearest, vectors)
        centres /= np.maximum(1e-9, np.linalg.norm(centres, axis=1, keepdims=True))
    return centres


def _nearest(vectors: Array, centres: Array) -> Array:
    """For each vector, the number of the centre with the greatest dot product."""
    blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
    return np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
