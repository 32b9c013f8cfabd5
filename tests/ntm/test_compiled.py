import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, words


def run(machine, word=None, head=None, cells=64, max_steps=25):
    return tmnn.run(tmnn.compile(machine, target="ntm", cells=cells), word, head=head, max_steps=max_steps)


@given(machine=machines(most_tapes=1), data=st.data())
def test_random_machines(machine, data):
    word, head = data.draw(words(machine)), data.draw(st.integers(0, 4))
    expected = tmnn.run(machine, word, head=head, max_steps=25, direct=True)
    assert replace(run(machine, word, head), ticks=None) == expected


@pytest.mark.parametrize(
    ("steps", "cells"), [(2_000, 128), pytest.param(100_000, 600, marks=pytest.mark.slow)]
)
def test_a_long_run_of_the_busy_beaver(steps, cells):
    beaver = tmnn.load_machine("bb5")
    expected = tmnn.run(beaver, max_steps=steps, direct=True)
    assert replace(run(beaver, cells=cells, max_steps=steps), ticks=None) == expected


@pytest.mark.parametrize("move", "LR")
def test_every_cell_can_be_used_and_not_one_more(move):
    machine = tmnn.parse_machine(f"on * -> 1 {move} on")
    assert run(machine, cells=10, max_steps=9).output == "1" * 9
    assert (run(machine, cells=10).verdict, run(machine, cells=10).steps) == ("memory", 9)


def test_a_machine_with_no_rules():
    assert run(tmnn.parse_machine("start: p\naccept: p\ninput: a"), "aa").verdict == "accept"


@pytest.fixture
def file(cli):
    assert cli("compile", "increment", "--target", "ntm", "--cells", 16, "-o", "ntm.npz").code == 0
    return Path("ntm.npz")


def test_the_commands(cli, file):
    result = cli("run", file, "--input", "1011", "--json").json
    assert (result["verdict"], result["steps"], result["output"]) == ("accept", 8, "1100")
    assert cli("run", "-", "--input", "1", stdin=file.read_bytes()).out == "10\n"
    assert cli("run", "palindrome", "--target", "ntm", "--input", "ab").code == 1
    lines = cli("run", file, "--inputs", "-", "--json", stdin=f"1\nx\n{'1' * 15}\n{'1' * 17}\n")
    assert (lines.code, [line["verdict"] for line in lines.lines]) == (
        3,
        ["accept", "error", "memory", "memory"],
    )

    checked = cli("check", "increment", file, "--json").json
    assert (checked["result"], "saturate" in checked["reason"]) == ("undecided", True)
    assert cli("check", "increment", file, "--require-proof", "--max-length", 1).code == 3
    assert cli("check", "bb2", file).code == 1


def test_an_edit_is_noticed(cli, file):
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {"heads.weight": arrays["heads.weight"] / 8})
    assert cli("check", "increment", file).code == 1
    assert cli("run", file, "--input", "1011", "--json").json["verdict"] == "undecodable"


@pytest.mark.parametrize("change", [{"cells": 10**12}, {"alphabet": []}, {"start": "nowhere"}, {"format": 2}])
def test_a_damaged_file_gets_one_line(cli, file, change):
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {"meta": json.dumps(json.loads(arrays["meta"].item()) | change)})
    outcome = cli("run", file)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["compile", "palindrome2", "--target", "ntm"],
        ["compile", "brackets", "--target", "ntm"],
        ["compile", "increment", "--cells", 8],
        ["trace", "ntm.npz", "--neurons"],
        ["inspect", "ntm.npz", "--equations"],
        ["run", "ntm.npz", "--dtype", "float64"],
        ["ntm", "eval", "ntm.npz"],
    ],
)
def test_refusals(cli, file, arguments):
    assert cli(*arguments).code == 2


def test_check_tells_inputs_that_outgrow_the_memory_from_those_that_agree(cli):
    cli("compile", "increment", "--target", "ntm", "--cells", 4, "-o", "small.npz")
    some = cli("check", "increment", "small.npz", "--json").json
    assert (some["result"], some["unfinished"], 0 < some["outgrown"] < some["inputs"]) == (
        "undecided",
        0,
        True,
    )
    none = cli("check", "increment", "small.npz", "--input", "11111")
    assert (none.code, "raise --cells" in none.out) == (3, True)


def test_wildcards_cover_the_input_however_it_is_given(cli):
    Path("hide.tm").write_text("hide _ -> * S done\nhide * -> x R hide")
    for options in (["--input", "ab"], ["--tape", "1=ab"]):
        assert cli("run", "hide.tm", "--target", "ntm", *options).out == "xx\n"
    assert cli("check", "hide.tm", "--target", "ntm", "--input", "ab").code == 0


def test_inspect_gives_the_sizes_that_compile_did(cli):
    compiled = cli("compile", "increment", "--target", "ntm", "--cells", 8, "--json").json
    assert cli("inspect", compiled.pop("path"), "--json").json == compiled | {"cells": 8}


def test_it_needs_numpy_alone(file):
    script = """
import sys
sys.modules["jax"] = None
from tmnn.cli.main import main
assert main(["run", "ntm.npz"]) == 0 == main("check --no-proof increment ntm.npz --max-length 1".split())
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_file_of_format_1_still_runs(cli, samples):
    assert cli("run", samples / "compiled-ntm-1.npz", "--input", "1011").out == "1100\n"
