import numpy as np
import pytest

from tmnn.memnn.fact_training import ranking_loss
from tmnn.memnn.model import generalise
from tmnn.memnn.scoring import Scorer, feature_count
from tmnn.memnn.stories import parse_stories
from tmnn.memnn.text import Dictionary
from tmnn.memnn.world import World


def numerical(loss, u, step=1e-6):
    gradient = np.zeros_like(u)
    for at in np.ndindex(u.shape):
        nudge = np.zeros_like(u)
        nudge[at] = step
        gradient[at] = (loss(u + nudge) - loss(u - nudge)) / (2 * step)
    return gradient


@pytest.mark.parametrize("part", ["O", "O without time", "R"])
def test_the_gradient_of_the_ranking_loss(part):
    random = np.random.default_rng(0)
    memory = generalise(parse_stories("\n".join(World().lines(12, 0)), "world"), Dictionary())
    picks = np.array([[0, 0], [2, 0], [3, 1]] * 4)
    if part == "R":
        choices = memory.answers(np.array([[1, 2], [3, 0], [4, 0], [5, 6]]))
    else:
        choices = memory.facts(picks, time=part == "O", may_stop=True)
    right = np.array([2, 0, 3, 1, 1, 2] * 2)
    size = memory.size - 2  # as if two words were never seen

    def loss(u):
        return Scorer(u, size, 2).loss(memory.context(picks), choices, right, 1.0)

    u = random.normal(0, 0.3, (feature_count(size, 2), 2))
    gradient = np.zeros_like(u)
    gradient[loss(u).rows] = loss(u).gradient
    assert np.count_nonzero(gradient) > 50
    np.testing.assert_allclose(gradient, numerical(lambda u: loss(u).value, u), atol=1e-6)


def test_words_that_a_batch_lacks_add_no_rows_to_its_gradient():
    def rows(other_words):
        dictionary = Dictionary(map(str, range(other_words)))
        memory = generalise(parse_stories("\n".join(World().lines(4, 0)), "world"), dictionary)
        picks, u = np.zeros((4, 1), int), np.zeros((feature_count(memory.size, 1), 2))
        choices = memory.facts(picks, time=True, may_stop=True)
        return Scorer(u, memory.size, 1).loss(memory.context(picks), choices, np.full(4, 2), 1.0).rows

    assert len(rows(4_000)) == len(rows(0))


def test_the_gradient_for_a_large_memory():
    u = np.random.default_rng(0).normal(0, 0.5, (9, 3))
    u[0] = 0
    asked = np.array([[1, 4, 8], [2, 7, 0], [3, 5, 8], [6, 4, 0]])
    bags = np.array([[1, 0], [2, 3], [3, 0], [4, 0], [5, 1]])
    about = np.array([[0, 3], [1, 4], [2, 4], [0, 3]])
    _, words, gradient = ranking_loss(u, asked, bags, about)
    assert words.tolist() == list(range(1, 9))
    assert gradient.any(axis=1).all()
    expected = numerical(lambda u: ranking_loss(u, asked, bags, about)[0], u)
    np.testing.assert_allclose(gradient, expected[1:], atol=1e-6)
