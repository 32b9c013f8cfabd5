"""`tmnn.task` draws words as the benchmark does, and reads its batches."""

from collections import Counter

import numpy as np
import pytest

import tmnn
from tests.machine.chomsky_tasks import TASKS

# A word and its answer in the benchmark's ids, each with the width of its one-hot form.
BATCHES = {
    "even-pairs": ("011", [0, 1, 1], 2, 1, 2),
    "parity-check": ("011", [0, 1, 1], 2, 0, 2),
    "cycle-navigation": ("1-0--", [2, 0, 1, 0, 0], 3, 3, 5),
    "modular-arithmetic": ("1+2*3-4", [1, 5, 2, 7, 3, 6, 4], 9, 3, 5),
    "stack-manipulation": ("01423", [0, 1, 4, 2, 3], 5, [0, 1, 0, 2, 0, 0], 3),
    "reverse-string": ("011", [0, 1, 1], 2, [1, 1, 0], 2),
    "modular-arithmetic-brackets": ("((1+2)*-1)", [8, 8, 1, 5, 2, 9, 7, 6, 1, 9], 11, 2, 5),
    "solve-equation": ("(-x+1)=4", [7, 6, 9, 5, 1, 8, 10, 4], 11, 2, 5),
    "duplicate-string": ("01", [0, 1], 2, [0, 1, 0, 1], 2),
    "missing-duplicate-string": ("10123", [1, 0, 1, 2, 3], 4, 0, 2),
    "odds-first": ("100", [1, 0, 0], 2, [0, 1, 0], 2),
    "binary-addition": ("11+1", [1, 1, 2, 1], 3, [0, 0, 1, 2, 0], 3),
    "binary-multiplication": ("11*10", [1, 1, 2, 1, 0], 3, [1, 1, 2, 0, 0], 3),
    "compute-sqrt": ("00100", [0, 0, 1, 0, 0], 2, [0, 1, 0], 2),
    "bucket-sort": ("4202", [4, 2, 0, 2], 5, [0, 2, 2, 4], 5),
}


@pytest.mark.parametrize("name", TASKS)
def test_samples_have_the_right_answers_and_batches_the_right_text(name):
    task = tmnn.task(name)
    for length in (1, 2, 3, 4, 9, 40):
        words, answers = task.sample(length, 12, seed=length)
        assert (len(words), answers) == (12, list(map(TASKS[name].answer, words)))
    assert task.sample(30, 2) == task.sample(30, 2, seed=0) != task.sample(30, 2, seed=1)

    word, inputs, input_width, outputs, output_width = BATCHES[name]
    assert task.words([inputs] * 2) == task.words(np.eye(input_width)[[inputs] * 2]) == [word] * 2
    logits = 3 * np.eye(output_width)[[outputs] * 2] - 7
    assert task.answers([outputs] * 2) == task.answers(logits) == [TASKS[name].answer(word)] * 2


@pytest.mark.parametrize(
    ("name", "length", "pairs"),
    [
        ("binary-addition", 1, {"0": "0"}),
        ("binary-addition", 2, {"00": "0", "10": "1", "01": "01"}),
        ("binary-addition", 3, {"1+1": "01"}),
        ("binary-multiplication", 1, {"0": ""}),
        ("binary-multiplication", 2, {"00": "0", "10": "0", "01": "0"}),
        ("solve-equation", 1, {"0": "0"}),
        ("solve-equation", 2, {"00": "0"}),
        ("missing-duplicate-string", 1, {"1": "1"}),
        ("compute-sqrt", 2, {"01": "1", "10": "1", "11": "1"}),
    ],
)
def test_the_shortest_inputs_are_the_benchmarks(name, length, pairs):
    assert dict(zip(*tmnn.task(name).sample(length, 30), strict=True)) == pairs


def test_the_unknown_is_the_first_digit_from_a_random_place_on():
    """In `(a+b)`, three of the five places lead to `a`."""
    places = Counter(word.index("x") for word in tmnn.task("solve-equation").sample(7, 600)[0])
    assert 330 < places[1] == 600 - places[3] < 390


def test_a_task_has_three_spellings_and_a_wrong_one_gets_a_hint():
    assert {tmnn.task(name).name for name in ("odds-first", "odds_first", "chomsky/odds-first")} == {
        "odds-first"
    }
    with pytest.raises(tmnn.TmnnError, match="did you mean `odds-first`"):
        tmnn.task("odd-first")


@pytest.mark.parametrize(
    "batch", [[0, 1], [[0, 2]], [[-1]], [[0.5]], ["01"], np.ones((1, 4, 3)), [[[np.nan, 0]]]]
)
def test_what_is_no_batch_of_ids_is_refused(batch):
    with pytest.raises(tmnn.TmnnError, match="not a batch"):
        tmnn.task("parity-check").words(batch)


@pytest.mark.parametrize(("length", "count"), [(0, 1), (1, -1), (10**6, 10**6)])
def test_a_sample_of_an_impossible_size_is_refused(length, count):
    with pytest.raises(tmnn.TmnnError):
        tmnn.task("parity-check").sample(length, count)
