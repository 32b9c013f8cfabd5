import numpy as np
import pytest

from tmnn.memnn.model import answer_bags, generalise
from tmnn.memnn.ranking import Scores
from tmnn.memnn.scoring import Scorer, block_starts
from tmnn.memnn.stories import parse_stories
from tmnn.memnn.text import Dictionary
from tmnn.memnn.world import World


def numerical(loss, u, rows, step=1e-6):
    gradient = np.zeros_like(u)
    for row in rows:
        for column in range(u.shape[1]):
            nudge = np.zeros_like(u)
            nudge[row, column] = step
            gradient[row, column] = (loss(u + nudge) - loss(u - nudge)) / (2 * step)
    return gradient[rows]


@pytest.mark.parametrize("part", ["O", "O without time", "R"])
def test_the_gradient_of_the_ranking_loss(part):
    random, dictionary = np.random.default_rng(0), Dictionary()
    memory = generalise(parse_stories(World().lines(12, 0), "world"), dictionary)
    picks = np.array([[0, 0], [2, 0], [3, 1]] * 4)
    if part == "R":
        choices = memory.answers(answer_bags(["joe", "the", "to"], dictionary), may_abstain=True)
    else:
        choices = memory.facts(picks, time=part == "O", may_stop=True)
    right = np.array([2, 0, 3, 1, 1, 2] * 2)
    size = memory.size - 2  # as if two words were never seen
    u = random.normal(0, 0.3, (block_starts(size, 2)["end"], 2))
    batch = Scorer(u, size, 2).batch(memory.context(picks), choices)

    def loss(u):
        table = Scores(u, batch).table
        return (np.log(np.exp(table).sum(axis=1)) - table[np.arange(12), right]).sum()

    scores = Scores(u, batch)
    assert np.count_nonzero(scores.gradient(right)) > 50
    np.testing.assert_allclose(scores.gradient(right), numerical(loss, u, scores.rows), atol=1e-6)
    others = np.isin(np.arange(len(u)), scores.rows, invert=True)
    assert loss(u + others[:, None]) == loss(u)


def test_words_that_a_batch_lacks_add_no_rows_to_its_gradient():
    def rows(other_words):
        dictionary = Dictionary(map(str, range(other_words)))
        memory = generalise(parse_stories(World().lines(4, 0), "world"), dictionary)
        picks, u = np.zeros((4, 1), int), np.zeros((block_starts(memory.size, 1)["end"], 2))
        choices = memory.facts(picks, time=True, may_stop=True)
        return Scores(u, Scorer(u, memory.size, 1).batch(memory.context(picks), choices)).rows

    assert len(rows(4_000)) == len(rows(0))
