"""The commands on a checkpoint of format 1, and on bad input."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tmnn.ntm.runs import RECIPES, Record, TrainingRun, save_run
from tmnn.ntm.tasks import RepeatCopy


@pytest.fixture
def model(samples, tmp_path):
    return shutil.copy(samples / "ntm-format-1.npz", tmp_path / "m.npz")


def test_format_1_still_loads_and_copies(cli, model):
    short, long = cli("ntm", "eval", model, "--length", 3, "--length", 10, "--json").lines
    assert (short["length"], short["rows"], long["rows"]) == (3, 8, 22)
    assert short["perfect"] > 0.95
    assert short["wrong_bits"] < 0.05 < cli("ntm", "eval", model, "--rows", 1, "--json").json["wrong_bits"]
    assert cli("ntm", "eval", model).out.startswith("length 3: 0.0")


def test_format_1_of_a_machine_still_loads_and_decides(cli, samples):
    assert cli("ntm", "eval", samples / "ntm-machine-1.npz", "--length", 3, "--json").json["perfect"] > 0.95


def test_format_2_still_loads_and_sorts(cli, samples):
    scores = cli("ntm", "eval", samples / "ntm-format-2.npz", "--json").json
    assert scores["wrong_bits"] < 1


def test_help_and_eval_do_not_import_jax(model):
    script = f"""
import sys
from tmnn.cli.main import main
assert main(["--help"]) == 0 == main(["ntm", "eval", {str(model)!r}]) and "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_training_without_jax_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "tmnn.ntm.training", raising=False)
    assert 'pip install "jax>=' in cli("ntm", "train", "copy", "-o", "m.npz").err


@pytest.mark.parametrize(
    ("name", "options", "text"),
    [
        ("format-1", "--kind learning", "(NTM)"),
        ("format-1", "--kind outputs", "length 3: 0 wrong bits"),
        ("format-1", "--kind heads", "read head"),
        ("format-2", "--kind heads --length 4", "read head 2"),  # Its heads read where they write.
        ("format-2", "--kind priority", "row written"),
    ],
)
def test_plots(cli, samples, tmp_path, name, options, text):
    pytest.importorskip("matplotlib")
    shutil.copy(samples / f"ntm-{name}.npz", "m.npz")
    assert cli("ntm", "plot", "m.npz", *options.split(), "-o", "p.svg").code == 0
    assert text in (tmp_path / "p.svg").read_text()


def test_the_marker_counts_apart_in_a_plot_as_it_does_in_eval(cli, tmp_path):
    pytest.importorskip("matplotlib")
    run = TrainingRun(RepeatCopy(1), RECIPES["repeat-copy"], 0, history=[Record(1, 1, 1, 1, 1, -1)])
    run.best["output.bias"][-1] = 99  # The marker is always on, which is wrong beside each of the 3 copies.
    save_run(run, "m.npz")
    size = "m.npz", "--length", 1, "--repeats", 3
    scores = cli("ntm", "eval", *size, "--count", 1, "--json").json
    assert scores["wrong_marker_bits"] == 3
    assert cli("ntm", "plot", *size, "--kind", "outputs", "-o", "p.svg").code == 0
    assert f"{scores['wrong_bits']:.0f} wrong bits, and 3 in the marker" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train -o x.npz", "either a task"),
        ("train copy --machine palindrome -o x.npz", "either a task"),
        ("train copy --learn output -o x.npz", "without --machine"),
        ("train copy --model lstm --heads 2 -o x.npz", "--heads does not apply"),
        ("train copy --minutes nan -o x.npz", "not a number from 0 up"),
        ("train copy --length 3000 -o x.npz", "over the limit"),
        ("train copy --units 1000000 -o x.npz", "over the limit"),
        ("train copy -o nowhere/x.npz", "cannot write"),
        ("train associative-recall --length 1 -o x.npz", "a length of at least 2"),
        ("train --machine increment --length 2 --learn verdict -o x.npz", "use --learn output"),
        ("train --machine 1RA1RA --length 2 -o x.npz", "halted on no input"),
        ("train --resume -o x.npz", "cannot read x.npz"),
        ("train ngrams --resume -o m.npz", "trained on copy"),
        ("train --resume --format tm -o m.npz", "without --machine"),
        ("train --resume --think 1 -o m.npz", "not trained with --think 1"),
        ("train --resume --units 5 -o m.npz", "not trained with --units 5"),
        ("train --resume --machine palindrome -o m.npz", "not trained on palindrome"),
        ("eval m.npz --repeats 2", "no repeats"),
        ("eval m.npz --length 100000", "over the limit"),
        ("plot m.npz --kind priority -o x.svg", "trained on priority-sort"),
        ("plot m.npz -o x.gif", ".svg"),
        ("plot m.npz m.npz --kind heads -o x.svg", "one model"),
    ],
)
def test_bad_usage(cli, model, tmp_path, arguments, message):
    before, outcome = model.read_bytes(), cli("ntm", *arguments.split())
    assert outcome.code == 2
    assert message in outcome.err
    assert (list(tmp_path.iterdir()), model.read_bytes()) == ([model], before)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file["meta"].update(format=3), "format 3"),
        (lambda file: file["meta"].update(model="other"), "a trained model of `other`"),
        (lambda file: file["meta"]["recipe"].update(rate="fast"), "`meta.recipe.rate` is not a number"),
        (lambda file: file["meta"]["recipe"].update(batch=0), "`meta.recipe.batch` is out of range"),
        (lambda file: file["meta"]["recipe"].update(controller="gru"), "one of feedforward, lstm"),
        (lambda file: file["meta"]["recipe"].pop("rows"), "lacks `rows`"),
        (lambda file: file["meta"]["recipe"].update(units=7), "has the shape"),
        (lambda file: file.pop("best.output.bias"), "`best.output.bias` is missing"),
        (lambda file: file["best.output.bias"].fill(np.nan), "finite numbers"),
        (lambda file: file.update(history=np.array([{}])), "not plain arrays"),
    ],
)
def test_an_edited_checkpoint_is_refused(cli, model, edit, message):
    with np.load(model) as archive:
        file = {**archive, "meta": json.loads(archive["meta"].item())}
    edit(file)
    np.savez(model, **file | {"meta": json.dumps(file["meta"])})
    outcome = cli("ntm", "eval", "m.npz")
    assert (outcome.code, outcome.err.startswith("error: m.npz: ")) == (2, True)
    assert message in outcome.err


def test_other_files_are_refused(cli, model, net_file):
    assert "a compiled net" in cli("ntm", "eval", net_file()).err
    model.write_bytes(model.read_bytes()[:-40])
    assert "cut short" in cli("ntm", "eval", model).err
    model.write_text("hello")
    assert "not an .npz" in cli("ntm", "eval", model).err
