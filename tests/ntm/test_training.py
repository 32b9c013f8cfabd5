"""Training something tiny. All share one configuration, so that JAX compiles once."""

from dataclasses import replace
from math import inf
from unittest.mock import Mock

import numpy as np
import pytest

pytest.importorskip("jax")

from tmnn.ntm import training
from tmnn.ntm.machine_task import MachineTask
from tmnn.ntm.runs import RECIPES, Record, TrainingRun, load_run, save_run
from tmnn.ntm.tasks import TASKS, Copy, Size

pytestmark = pytest.mark.usefixtures("jax")

TINY = ["copy", "--length", 1, "--units", 16, "--rows", 4, "--width", 8, "--rate", 0.03]


def tiny_run(**settings):
    recipe = replace(RECIPES["copy"], units=16, rows=4, width=8, rate=0.03, interval=160, stretch=1)
    return TrainingRun(Copy(1), replace(recipe, **settings), seed=0)


def train(run):
    return training.train(run, inf, lambda: None)


def test_a_model_learns_to_copy(cli):
    trained = cli("ntm", "train", *TINY, "-o", "m.npz", "--sequences", 4800, "--json")
    assert (trained.code, trained.json["model"], trained.json["restarts"]) == (0, "ntm", 0)
    assert cli("ntm", "eval", "m.npz", "--json").json["perfect"] > 0.95


def test_an_interrupted_run_resumes_to_the_same_weights(cli, monkeypatch):
    monkeypatch.setitem(RECIPES, "copy", replace(RECIPES["copy"], interval=160))
    options = ["ntm", "train", *TINY, "--sequences", 400]
    cli(*options, "-o", "whole.npz")
    update, calls = training.update, iter(range(1000))

    def interrupted(*arguments):
        if next(calls) == 13:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(training, "update", interrupted)
    stopped = cli(*options, "-o", "parts.npz")
    assert (stopped.code, load_run("parts.npz").sequences) == (130, 160)
    assert "--resume" in stopped.err
    assert cli(*options, "-o", "parts.npz", "--resume").code == 0
    whole, parts = load_run("whole.npz"), load_run("parts.npz")
    assert whole.history == parts.history
    np.testing.assert_equal(whole.adam, parts.adam)


def test_an_old_checkpoint_lasts_until_there_is_a_new_model(cli, monkeypatch, tmp_path):
    (tmp_path / "m.npz").write_text("old")
    monkeypatch.setattr(training, "update", Mock(side_effect=KeyboardInterrupt))
    assert "will be replaced" in cli("ntm", "train", *TINY, "-o", "m.npz").err
    assert (tmp_path / "m.npz").read_text() == "old"


def test_a_run_that_fails_replaces_no_model_and_gives_none_to_score(cli, tmp_path):
    (tmp_path / "old.npz").write_text("old")
    for name in ("old.npz", "new.npz"):
        assert cli("ntm", "train", *TINY, "--rate", 1e38, "--sequences", 32, "-o", name).code == 3
    assert (tmp_path / "old.npz").read_text() == "old"
    assert "holds no trained model" in cli("ntm", "eval", "new.npz").err
    assert "raise --sequences" in cli("ntm", "train", "--resume", "-o", "new.npz").err


def test_validation_keeps_within_the_limits():
    task = MachineTask(101, "p 1 -> 1 R p", "p.tm", None)
    assert training._longer(TrainingRun(task, RECIPES["machine"], 0)).length == 101


def test_a_batch_may_be_longer_than_foreseen_as_a_machines_output_can_be(monkeypatch):
    monkeypatch.setattr(training, "_update", compiled := Mock(return_value=(None, 0)))
    training.update(run := tiny_run(), run.task.sample(np.random.default_rng(0), 16, Size(2)), 0.1)
    *_, batch, steps, _ = compiled.call_args.args
    assert len(batch.inputs) == steps == 5


def test_the_clock_stops_a_run(cli):
    run = cli("ntm", "train", *TINY, "-o", "m.npz", "--minutes", 1e-5, "--json").json
    assert (run["ending"], run["sequences"] < 1600) == ("minutes", True)


def test_the_rate_falls_once_the_task_is_learned_and_the_run_ends_once_it_is_solved(monkeypatch):
    monkeypatch.setattr(training, "update", update := Mock(wraps=training.update))
    list(train(run := tiny_run(sequences=16_000)))
    learned = next(record.sequences for record in run.history if record.stretched_bits >= 0) // 16
    rates = [call.args[-1] for call in update.call_args_list]
    assert (set(rates[:learned]), set(rates[learned:])) == ({0.03}, {0.03 / 4})
    assert (run.ending, run.sequences < 16_000) == ("solved", True)
    assert [record.rank for record in run.history[-4:]] == [(False, 0)] * 4


def test_a_stall_starts_afresh_unless_the_budget_is_nearly_spent():
    run = tiny_run(rate=1e-9, patience=320, sequences=1120)
    assert list(train(run)) == ["", "", "stalled", "", "", "", ""]
    assert run.history[2].cost_bits != pytest.approx(run.history[3].cost_bits)


def test_a_failure_too_rare_for_a_validation_keeps_a_run_from_being_solved(monkeypatch):
    def score(run, parameters, size, draw, count):
        return {"wrong_bits": 0 if count <= 128 else 0.01, "cost_bits": 0, "perfect": 1}

    monkeypatch.setattr(training, "_score", score)
    list(train(run := tiny_run(sequences=800)))
    assert (run.ending, [record.wrong_bits for record in run.history]) == ("sequences", [0.01] * 5)


def test_an_attempt_that_is_passing_has_not_stalled():
    run = tiny_run(patience=320, sequences=16_000)
    run.sequences = 800
    run.history = [Record(160 * at, 1, 1, 1, bits, 0) for at, bits in enumerate([0, 1, 1, 1, 1], 1)]
    assert training._stalled(run)
    run.history[-1] = run.history[-1]._replace(wrong_bits=0)
    assert not training._stalled(run)


def test_a_nan_starts_afresh_and_the_best_is_kept():
    rounds = train(run := tiny_run())
    for _ in range(4):
        next(rounds)
    best = run.best
    run.adam = run.adam._replace(parameters={name: values * np.nan for name, values in best.items()})
    assert [next(rounds), next(rounds)] == ["the cost is not a number", ""]
    assert run.history[-1].attempt == 2
    assert run.best is best


def test_an_lstm_learns_a_verdict(cli, tmp_path):
    (tmp_path / "ends.tm").write_text("accept: yes\ninput: a b\ns a -> * S yes\n")
    options = ["--machine", "ends.tm", "--model", "lstm", "--units", 8, "--length", 2, "--rate", 0.05]
    assert cli("ntm", "train", *options, "--sequences", 480, "-o", "m.npz").code == 0
    (tmp_path / "ends.tm").write_bytes((tmp_path / "ends.tm").read_bytes().replace(b"\n", b"\r\n"))
    assert cli("ntm", "train", "--machine", "ends.tm", "--resume", "-o", "m.npz").code == 0
    (tmp_path / "ends.tm").unlink()
    assert cli("ntm", "eval", "m.npz", "--json").json["perfect"] == 1
    run = load_run("m.npz")
    run.best = {**run.best, "output.bias": np.array([1e3])}
    save_run(run, "rejecting.npz")
    outcome = cli("ntm", "compare", "m.npz", "rejecting.npz", "--length", 2, "--json", "-o", "plot.svg")
    assert outcome.json["accuracy"] == {"m.npz": 1, "rejecting.npz": 0.5, "compiled": 1}
    assert "input length" in (tmp_path / "plot.svg").read_text()


def test_going_on_at_too_high_a_rate_keeps_the_better_model():
    list(train(run := tiny_run(sequences=640)))
    best, run.recipe = run.best, replace(run.recipe, sequences=1280, rate=30.0)
    list(train(run))
    assert run.sequences == 1280
    assert run.best is best


def test_validation_stretches_the_repeats_too():
    assert training._longer(TrainingRun(TASKS["repeat-copy"], RECIPES["repeat-copy"], 0)) == (20, 20)


def test_muon_keeps_a_gradients_directions_and_evens_their_sizes(jax):
    left, right = (np.linalg.qr(np.random.default_rng(0).normal(size=(size, 3)))[0] for size in (4, 25))
    step = left.T @ np.asarray(jax.jit(training._orthogonal)(left * [100, 10, 1] @ right.T)) @ right
    assert step == pytest.approx(np.diag(step.diagonal()), abs=1e-3)
    assert step.diagonal() == pytest.approx(1, abs=0.35)


@pytest.mark.slow
def test_a_model_learns_to_sort(cli):
    assert (
        cli("ntm", "train", "priority-sort", "--length", 10, "--sequences", 96_000, "-o", "m.npz").code == 0
    )
    # Guessing gets 32 bits wrong, and a model that has not learned to look up by priority about 20.
    assert cli("ntm", "eval", "m.npz", "--json").json["wrong_bits"] < 10
