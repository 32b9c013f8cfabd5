from pathlib import Path

import pytest

pytest.importorskip("jax")

TINY = ["--length", 4, "--sequences", 64, "--units", 8]


@pytest.mark.slow
def test_a_table_and_a_plot_for_lstm_ntm_and_compiled_net(cli):
    assert cli("ntm", "train", "--machine", "palindrome", "-o", "ntm.npz", *TINY).code == 0
    outcome = cli("ntm", "compare", "ntm.npz", "--length", 12, "--length", 4, "--json", "-o", "plot.svg")
    assert "training one on 64 sequences" in outcome.err
    assert [line["length"] for line in outcome.lines] == [4, 12]
    for line in outcome.lines:
        assert list(line["accuracy"]) == ["lstm", "ntm", "compiled"]
        assert (line["accuracy"]["compiled"], line["guessing"]) == (1, 0.5)
    assert outcome.lines[1]["accuracy"]["ntm"] < 0.9, "it has hardly been trained"
    assert "input length" in Path("plot.svg").read_text()
    assert cli("ntm", "compare", "ntm.npz", "--length", 2).out.split()[:5] == [
        *("length", "lstm", "ntm", "compiled", "guessing")
    ]


def test_a_model_of_another_task_is_refused(cli, samples):
    outcome = cli("ntm", "compare", samples / "ntm-format-1.npz")
    assert outcome.code == 2
    assert "not on a machine" in outcome.err


@pytest.mark.slow
def test_a_length_with_no_example_is_noted_and_passed_over(cli):
    Path("short.tm").write_text("accept: b\na 1 -> 1 R b\nb 1 -> 1 R c\nc 1 -> 1 S c")
    trained = cli("ntm", "train", "--machine", "short.tm", "--model", "lstm", "-o", "m.npz", *TINY)
    assert (trained.code, "tried of length 3, 4" in trained.err) == (0, True)
    outcome = cli("ntm", "compare", "m.npz", "--length", 2, "--length", 3, "--json")
    assert (outcome.json["distinct"], "no input of 3 symbols" in outcome.err) == (1, True)
    assert cli("ntm", "compare", "m.npz", "--length", 3).code == 3


@pytest.mark.slow
def test_a_checkpoint_opens_without_the_files_that_its_machine_imports(cli):
    Path("lib").mkdir()
    Path("lib/sets.tm").write_text("set bit: 0|1")
    Path("lib/m.tm").write_text('import "sets.tm"\naccept: yes\ninput: bit\nq 1 -> * R yes')
    assert cli("ntm", "train", "--machine", "lib/m.tm", "--model", "lstm", "-o", "m.npz", *TINY).code == 0
    Path("lib/sets.tm").unlink()
    assert cli("ntm", "eval", "m.npz", "--length", 2).code == 0
