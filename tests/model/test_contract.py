"""What every target promises: a halt, a limit, running out of room, a timeout, an edit and a damaged file."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tmnn
from tmnn.api.targets import TARGETS

INCREMENT = tmnn.load_machine("increment")
# It writes ones for ever, so it outgrows any finite memory.
ENDLESS = tmnn.parse_machine("go _ -> 1 R back\nback _ -> 1 L on\non 1 -> 1 R on\non _ -> 1 R go")
SMALL = {"cells": 12, "context": 64}
UNPROVED = {"ntm"}

pytestmark = pytest.mark.parametrize("name", TARGETS)


@cache
def compiled(machine, name):
    machine = {"increment": INCREMENT, "endless": ENDLESS}[machine]
    options = {option.name: SMALL[option.name] for option in TARGETS[name].options if option.least}
    return tmnn.compile(machine, target=name, **options)


@pytest.fixture
def saved(name, tmp_path):
    tmnn.save_net(compiled("increment", name), path := tmp_path / "net.npz")
    return path


def rewrite(path, edit):
    """Edit a file with numpy alone. `edit` gets its arrays, and `meta` as a dict."""
    with np.load(path) as archive:
        file = {**archive, "meta": json.loads(archive["meta"].item())}
    edit(file)
    np.savez(path, **file | {"meta": json.dumps(file["meta"])})


def test_it_halts_with_the_machine_s_answer_after_a_save(cli, name, saved):
    model = tmnn.load_net(saved)
    assert (model.target, tmnn.inspect(model)["target"], model.warnings) == (name, name, ())
    assert [result.output for result in tmnn.run_each(model, ["1", "10"])] == ["10", "11"]
    assert [step.stacks[0].rstrip("_") for step in tmnn.trace(model, "10", last=2)] == ["", "1", "01"]
    outcome = cli("run", saved, "--input", "101", "--json")
    assert (outcome.code, outcome.json["verdict"], outcome.json["steps"]) == (0, "accept", 6)


def test_the_limit_gives_no_answer_and_the_last_step_allowed_may_halt(cli, name, saved):
    stopped = cli("run", saved, "--input", "101", "--max-steps", 5, "--json")
    assert (stopped.code, stopped.json["verdict"], stopped.json["steps"]) == (3, "limit", 5)
    assert cli("run", saved, "--input", "101", "--max-steps", 6).code == 0


def test_running_out_of_room_never_passes_for_a_halt(cli, name):
    tmnn.save_net(model := compiled("endless", name), "net.npz")
    result = tmnn.run(model, max_steps=60)
    assert (
        cli("run", "net.npz", "--max-steps", 60).code == cli("trace", "net.npz", "--max-steps", 60).code == 3
    )
    if TARGETS[name].options:
        assert (result.verdict in ("memory", "limit"), bool(result.error), result.steps < 60) == (
            True,
            True,
            True,
        )
        with pytest.raises(tmnn.TmnnError, match=f"--{TARGETS[name].options[0].name}"):
            list(tmnn.trace(model, last=60))
    else:
        assert (result.verdict, result.output) == (
            "limit",
            tmnn.run(ENDLESS, max_steps=60, direct=True).output,
        )


def test_only_a_finished_proof_passes(cli, name, saved):
    few = "--max-length", 1, "--random", 0, "--json"
    late, in_time = (cli("check", "increment", saved, *few, "--timeout", seconds) for seconds in (0, 600))
    assert (late.code, late.json["result"]) == (3, "undecided")
    assert (in_time.code, in_time.json["result"]) == ((3, "undecided") if name in UNPROVED else (0, "proved"))


def test_the_answer_comes_from_the_weights_so_an_edit_is_caught(cli, name, saved):
    def wipe(file):
        matrices = [key for key in file if key == "w_num" or "weight" in key]
        file.update({key: np.zeros_like(file[key]) for key in matrices})

    rewrite(saved, wipe)
    assert cli("run", saved, "--input", "101", "--max-steps", 20).out != "110\n"
    assert cli("check", "increment", saved, "--json").json["result"] == "differs"


def test_what_a_file_holds_in_vain_is_named_and_its_keys_are_kept(name, saved):
    rewrite(saved, lambda file: (file.update(mask=np.ones(3)), file["meta"].update(notes=["pruned"])))
    model = tmnn.load_net(saved)
    assert [warning.message for warning in model.warnings] == [
        "tmnn does not use the array `mask`",
        "tmnn does not use the key `notes` of `meta`",
    ]
    assert json.loads(np.load(io.BytesIO(model.to_bytes()))["meta"].item())["notes"] == ["pruned"]


@pytest.mark.parametrize("damage", ["cut", "flipped", "array", "newer", "feature"])
def test_a_damaged_file_is_refused_by_name(cli, name, saved, damage):
    data, first = saved.read_bytes(), zipfile.ZipFile(saved).namelist()[0].removesuffix(".npy")
    if damage in ("cut", "flipped"):
        saved.write_bytes(data[:-50] if damage == "cut" else data[:80] + bytes([data[80] ^ 255]) + data[81:])
    elif damage == "array":
        rewrite(saved, lambda file: file.pop(first))
    else:
        rewrite(
            saved,
            lambda file: file["meta"].update({"format": 99} if damage == "newer" else {"requires": ["x"]}),
        )
    outcome = cli("run", saved, "--input", "1")
    assert (outcome.code, outcome.out, "net.npz: " in outcome.err) == (2, "", True)


def test_a_net_refuses_a_blank_where_its_automaton_does(cli, name):
    Path("a.jff").write_text(
        '<structure><type>fa</type><automaton><state id="0"><initial/><final/></state>'
        "<transition><from>0</from><to>0</to><read>a</read></transition></automaton></structure>"
    )
    options = [f"--{option.name}={SMALL[option.name]}" for option in TARGETS[name].options if option.least]
    cli("compile", "a.jff", "--target", name, *options)
    assert cli("run", "a.npz", "--input", "aa", "--strict").code == 0
    outcome = cli("run", "a.npz", "--input", "a□a")
    assert (outcome.code, "`□` in an input is not a symbol" in outcome.err) == (2, True)
