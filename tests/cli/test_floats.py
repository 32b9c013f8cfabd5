"""`run --dtype`, `run --ablate`, `precision` and `trace -o`."""

from pathlib import Path

import numpy as np
import pytest

import tmnn
from tmnn import limits


def test_precision_has_its_place_among_the_lines(cli):
    text = "\ufeff1\r\n" + "1" * 30 + "\nx\n\n11"
    outcome = cli("run", "increment", "--inputs", "-", "--dtype", "float32", stdin=text)
    assert (outcome.code, outcome.out) == (3, "10\n\n\n1\n100\n")
    assert "<stdin>:2: precision: at step 0" in outcome.err
    assert "--dtype float64 or --target bounded" in outcome.err


def test_a_batch_does_not_wait_for_more_lines(spawn):
    process = spawn("run", "increment", "--inputs", "-", "--dtype", "float32")
    process.stdin.write(b"\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"1\n"


@pytest.mark.parametrize("way", [["--engine", "literal"], ["--engine", "fast"], ["--dtype", "float64"]])
def test_ablation(cli, way):
    def run(neuron):
        return cli(
            "run", "increment", "--input", "101", "--max-steps", 50, "--json", "--ablate", neuron, *way
        )

    assert run("halt.done").json["verdict"] == "limit"
    assert run("right.pop").json["output"] == "1"  # it would have been loaded with the input
    assert run("right.pup").code == 2
    assert "did you mean" in run("right.pup").err


def test_precision_finds_where_the_busy_beaver_goes_wrong(cli):
    rows = cli("precision", "bb5", "--json").lines
    assert [row["dtype"] for row in rows] == ["float16", "float32", "float64"]
    for row in rows:
        assert (
            row["safe_depth"]
            <= row["steps"]
            <= row["first_wrong_step"]
            <= row["first_wrong_state_step"]
            < 1000
        )
    _, single, _ = cli("precision", "bb5", "--target", "bounded", "--max-steps", 500, "--json").lines
    assert (single["safe_depth"], single["first_inexact_tick"], single["verdict"]) == (None, None, "limit")


@pytest.mark.parametrize(
    ("name", "text"), [("increment", "11\n\n101\n"), ("palindrome2", "abba\nab\n"), ("bb3", "\n")]
)
def test_saved_labels_are_the_same_from_a_machine_and_from_its_net(cli, target, name, text):
    cli("compile", name, "--target", target, "-o", "net.npz")
    cli("trace", name, "--target", target, "--inputs", "-", "-o", "a.npz", stdin=text)
    cli("trace", "net.npz", "--inputs", "-", "-o", "b.npz", stdin=text)
    with np.load("a.npz", allow_pickle=False) as first, np.load("b.npz", allow_pickle=False) as second:
        assert [key for key in second if not np.array_equal(first[key], second[key])] == []


def test_saved_activations(cli):
    assert cli("trace", "increment", "--input", "11", "-o", "a.npz").code == 0
    with np.load("a.npz", allow_pickle=False) as file:
        begins, names = file["begins_step"], file["names"].tolist()
        assert file["head"][begins, 0].tolist() == [0, 1, 2, 1, 0, -1, -2]
        assert "".join(file["symbol"][begins, 0]) == "11_11__"
        exact = tmnn.trace_neurons(tmnn.load_machine("increment"), "11")
        assert file["activations"].tolist() == [
            [active.get(name, 0) for name in names] for _, active in exact
        ]


def test_nothing_is_saved_after_a_bad_line_or_past_the_limit(cli, monkeypatch):
    assert "<stdin>:2:" in cli("trace", "increment", "--inputs", "-", "-o", "a.npz", stdin="1\nx\n").err
    monkeypatch.setattr(limits, "ACTIVATIONS", limits.ACTIVATIONS._replace(most=1000))
    assert cli("trace", "bb5", "-o", "a.npz").code == 2
    assert not Path("a.npz").exists()
