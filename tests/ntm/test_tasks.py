"""Each target is worked out again from the inputs alone."""

import re
from collections import Counter
from dataclasses import replace
from math import lgamma, log

import numpy as np
import pytest

from tmnn.machine.sources import find_source
from tmnn.ntm.machine_task import ExampleSearch, MachineTask, with_goal
from tmnn.ntm.model import score
from tmnn.ntm.runs import recipe_for
from tmnn.ntm.tasks import TASKS, UNSCORED, Minibatch, Size


def sequences(name, *size):
    """Inputs as +1, 0 and -1, and the scored targets, for each of a few sequences."""
    task = TASKS[name]
    inputs, targets, scored = task.sample(np.random.default_rng(0), 8, Size(*size))
    assert len(inputs) == task.steps(Size(*size))
    assert name == "ngrams" or not inputs[scored > 0].any()
    return [(inputs[:, lane], targets[scored[:, lane] > 0, lane]) for lane in range(8)]


def bits(inputs):
    return (inputs > 0).astype(int).tolist()


def test_copy():
    for inputs, answer in sequences("copy", 3):
        assert inputs[:, 8].tolist() == [-1, -1, -1, 1, 0, 0, 0]
        assert answer.tolist() == bits(inputs[:3, :8])


def test_repeat_copy():
    for inputs, answer in sequences("repeat-copy", 2, 3):
        assert inputs[2, 8:] == pytest.approx([1, (3 - 5.5) / 8.25**0.5])
        assert answer.tolist() == [[*vector, 0] for vector in bits(inputs[:2, :8])] * 3 + [
            [UNSCORED] * 8 + [1]
        ]


def test_in_training_the_copies_go_on_and_the_marker_comes_when_it_is_asked_for():
    rng, timings = np.random.default_rng(0), set()
    for inputs, targets, scored in (TASKS["repeat-copy"].training_batch(rng, 4) for _ in range(30)):
        length = inputs[:, 0, 8].argmax()
        for lane in range(4):
            answer, asked = (
                targets[scored[:, lane] > 0, lane],
                round(inputs[length, lane, 9] * 8.25**0.5 + 5.5),
            )
            assert len(answer) <= 10 * length + 1
            assert answer[:, :8].tolist() == (bits(inputs[:length, lane, :8]) * 11)[: len(answer)]
            assert answer[:, 8].tolist() == [at == asked * length for at in range(len(answer))]
            timings.add(np.sign(asked * length + 1 - len(answer)))
    assert timings == {-1, 0, 1}


def test_the_marker_is_scored_apart_and_the_bits_beside_it_not_at_all():
    batch = (task := TASKS["repeat-copy"]).sample(np.random.default_rng(0), 2, Size(2, 3))
    logits = np.where(batch.targets == 0, -99.0, 99.0)
    right = {"wrong_bits": 0, "cost_bits": 0, "perfect": 1, "wrong_marker_bits": 0}
    assert score(task, [batch], lambda _: logits) == pytest.approx(right)
    logits[-2:, 0, 8] *= -1
    logits[-2, 0, 0] *= -1
    scores = score(task, [batch], lambda _: logits)
    assert (scores["wrong_bits"], scores["perfect"], scores["wrong_marker_bits"]) == (0.5, 0.5, 1)


def test_close_priorities_in_training_keep_their_order():
    rng, spreads = np.random.default_rng(0), []
    for inputs, targets, scored in (TASKS["priority-sort"].training_batch(rng, 8) for _ in range(5)):
        length = inputs[:, 0, 9].argmax()
        for lane in range(8):
            answer, priorities = targets[scored[:, lane] > 0, lane], inputs[:length, lane, 8]
            assert answer.tolist() == bits(inputs[np.argsort(-priorities)[: len(answer)], lane, :8])
            assert abs(priorities).max() <= 1
            spreads.append(np.ptp(priorities))
    assert min(spreads) < 0.05 < 1.5 < max(spreads)


def test_associative_recall():
    for inputs, answer in sequences("associative-recall", 5):
        items = [bits(inputs[at + 1 : at + 4, :6]) for at in np.flatnonzero(inputs[:, 6])]
        opening, closing = np.flatnonzero(inputs[:, 7])
        assert len(items) == 5
        assert answer.tolist() == items[items.index(bits(inputs[opening + 1 : closing, :6])) + 1]


def test_priority_sort():
    for inputs, answer in sequences("priority-sort", 20):
        ranked = sorted(zip(inputs[:20, 8], bits(inputs[:20, :8]), strict=True), reverse=True)
        assert answer.tolist() == [vector for _, vector in ranked[:16]]


def test_ngrams_ask_for_the_next_bit():
    for inputs, answer in sequences("ngrams", 30):
        assert answer[:-1].tolist() == bits(inputs[5:])


def test_the_optimum_costs_the_marginal_likelihood_under_the_beta_prior():
    task = TASKS["ngrams"]
    batch = task.sample(np.random.default_rng(1), 1, Size(200))
    text = "".join(
        str(int(bit))
        for bit in [batch.inputs[0, 0, 0] > 0, *(batch.inputs[1:, 0, 0] > 0), batch.targets[-1, 0, 0]]
    )
    counts = Counter(text[at : at + 6] for at in range(195))
    nats = 0
    for context in {gram[:5] for gram in counts}:
        zeros, ones = counts[context + "0"], counts[context + "1"]
        nats -= lgamma(zeros + 0.5) + lgamma(ones + 0.5) - lgamma(zeros + ones + 1) - 2 * lgamma(0.5)
    assert score(task, [batch], task.optimal_logits)["cost_bits"] == pytest.approx(nats / log(2), rel=1e-5)
    assert nats / log(2) < 185  # Guessing costs 195.


def test_scores():
    batch = Minibatch(None, np.ones((2, 2, 1)), np.array([[0, 0], [1, 1]]))
    logits = np.array([[-9, -9], [log(3), -log(3)]])[..., None]
    assert score(TASKS["copy"], [batch], lambda _: logits) == pytest.approx(
        {"wrong_bits": 0.5, "cost_bits": (np.log2(4 / 3) + 2) / 2, "perfect": 0.5}
    )


@pytest.mark.parametrize(
    ("name", "length", "belongs"),
    [
        ("palindrome", 30, lambda word: word == word[::-1]),
        ("anbncn", 15, lambda word: word == "aaaaabbbbbccccc"),
    ],
)
def test_rare_verdicts_are_found_among_long_words(name, length, belongs):
    found = ExampleSearch(task_of(name, 3), 0).grow([24] * length)[length]
    assert {belongs(example.word) for example in found["accept"]} == {True}
    assert {belongs(example.word) for example in found["reject"]} == {False}


def task_of(name, length, think=0):
    return with_goal(MachineTask(length, find_source(name).data.decode(), name, None, think), None)


def test_a_batch_of_palindromes_is_half_rejects():
    inputs, targets, scored = task_of("palindrome", 4).sample(np.random.default_rng(0), 20, Size(12))
    words = inputs[:12, :, :2].argmax(axis=-1)
    assert scored.sum() == scored[-1].sum() == 20
    assert targets[-1, :, 0].tolist() == (words != words[::-1]).any(axis=0).tolist()
    assert targets.sum() == 10


def test_training_batches_are_balanced_rightly_labelled_and_go_beyond_the_pool():
    task, rng, seen = task_of("palindrome", 10), np.random.default_rng(0), set()
    for _ in range(60):
        inputs, targets, _ = task.training_batch(rng, 8)
        words = ["".join("ab"[at] for at in lane) for lane in inputs[:-2, :, :2].argmax(axis=-1).T]
        assert targets[-1, :, 0].tolist() == [word != word[::-1] for word in words]
        assert targets.sum() == (4 if len(words[0]) > 1 else 0)
        seen.update(words)
    pool = {
        example.word
        for found in task.training_examples.values()
        for alike in found.values()
        for example in alike
    }
    assert seen - pool


RULES_OF_THUMB = {
    "anbncn": [
        lambda word: re.fullmatch("a+b+c+", word),
        lambda word: word.count("a") == word.count("b") == word.count("c"),
    ],
    "brackets": [lambda word: word.count("(") == word.count(")") and word.count("[") == word.count("]")],
}


@pytest.mark.parametrize("name", RULES_OF_THUMB)
def test_a_rule_of_thumb_does_not_pass_for_the_language(name):
    examples = task_of(name, 3).examples(np.random.default_rng(0), 400, 24)
    for thumb in RULES_OF_THUMB[name]:
        assert sum(bool(thumb(each.word)) == (each.verdict == "accept") for each in examples) < 0.93 * 400


@pytest.mark.parametrize(
    ("task", "lengths"),
    [
        (MachineTask(60, "", "m.tm", None), [30, 60, 120]),
        (replace(TASKS["copy"], length=1000), [500, 1000, 2000]),
    ],
)
def test_default_lengths_keep_within_the_limits(task, lengths):
    assert [size.length for size in task.sizes((), None, [0.5, 2, 4])] == lengths


def test_validation_takes_in_every_length_since_at_one_the_verdict_may_not_vary():
    even = MachineTask(6, "accept: even\neven 1 -> 1 R odd\nodd 1 -> 1 R even", "even.tm", None)
    for longest, verdicts in [(6, [1, 0, 1, 0, 1, 0]), (9, [1, 0, 1])]:
        batches = even.validation_batches(np.random.default_rng(0), 12, Size(longest))
        assert [batch.targets[-1].mean() for batch in batches] == verdicts


def test_words_that_halt_are_found_where_most_do_not():
    text = "accept: p\np a -> a R p\np b -> b R q\nq b -> b R q\nq a -> a S q"
    assert list(MachineTask(12, text, "some.tm", None).training_examples) == list(range(1, 13))


def test_time_to_think_is_silence_before_the_answer_and_gets_rows_of_memory():
    task = task_of("palindrome", 6, think=3)
    inputs, _, scored = task.sample(np.random.default_rng(0), 4, Size(2))
    assert inputs[:, 0].any(axis=-1).tolist() == [True] * 3 + [False] * 6 + [True]
    assert scored[:, 0].tolist() == [0] * 9 + [1]
    assert recipe_for(task).rows == 27
    assert [recipe_for(replace(TASKS["priority-sort"], length=n)).rows for n in (20, 40)] == [22, 74]


def test_an_output_is_spelled_out_and_ended():
    task = task_of("increment", 3)
    inputs, targets, scored = task.sample(np.random.default_rng(0), 16, Size(3))
    assert len(inputs) <= task.steps(Size(3))
    for lane in range(16):
        word = "".join("01"[at] for at in inputs[:3, lane, :2].argmax(axis=-1))
        answer = "".join("_01."[at] for at in targets[scored[:, lane] > 0, lane].argmax(axis=-1))
        assert answer == f"{int(word, 2) + 1:03b}."
