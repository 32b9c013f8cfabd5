"""What was released stays as it was: the bytes that a compile gives, and the files that users stored.

`data/fef9c7a` holds a file of each kind, as that commit wrote it, and the digests of what it compiled.
`data/37ff3ac` holds a file of each kind that this later commit added. `data/compiled.tsv` has the
digests of the machines that came after the first.
"""

import csv
import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tmnn
from tmnn.machine.bundled import bundled_machines

RELEASED = Path(__file__).parent / "data" / "fef9c7a"
LATER = RELEASED.with_name("37ff3ac")
PINS = {
    (machine, options): digest
    for folder in (RELEASED, RELEASED.parent)
    for machine, options, digest in csv.reader(
        (folder / "compiled.tsv").read_text().splitlines(), "excel-tab"
    )
}


def digest_of(file):
    """A digest of the archive's members in order. They are unpacked first, since builds of zlib differ."""
    with zipfile.ZipFile(file) as archive:
        members = (name.encode() + archive.read(name) for name in archive.namelist())
        return hashlib.sha256(b"".join(members)).hexdigest()


@pytest.mark.parametrize(("machine", "options"), PINS)
def test_a_bundled_machine_compiles_to_the_same_bytes(cli, machine, options):
    outcome = cli("compile", machine, *options.split(), "-o", "net.npz")
    assert (digest_of("net.npz") if outcome.code == 0 else "refused") == PINS[machine, options]


def test_every_bundled_machine_is_pinned():
    assert {machine for machine, _ in PINS} == set(bundled_machines())


@pytest.mark.parametrize(
    "name", ["increment.tm", "realtime", "classic", "universal", "bounded", "ntm", "lines"]
)
def test_increment_still_runs_from_each_kind_of_file(cli, name):
    path = RELEASED / (name if "." in name else f"{name}.npz")
    assert cli("run", path, "--input", "1011")[:2] == (0, "1100\n")


@pytest.mark.parametrize(
    ("name", "word", "verdict"),
    [("advice.npz", "111", "accept"), ("brackets.pda", "(())", "accept"), ("brackets.pda", "(()", "reject")],
)
def test_deciders_still_decide(cli, name, word, verdict):
    assert cli("run", RELEASED / name, "--input", word, "--json").json["verdict"] == verdict


@pytest.mark.parametrize("name", ["realtime", "classic", "universal", "bounded", "lines", "advice"])
def test_a_weight_file_opens_whole(name, tmp_path):
    tmnn.save_net(tmnn.load_net(RELEASED / f"{name}.npz"), again := tmp_path / "again.npz")
    assert digest_of(again) == digest_of(RELEASED / f"{name}.npz")


@pytest.mark.parametrize("name", ["trained-ntm", "trained-lstm", "trained-machine"])
def test_a_trained_model_opens_whole(name, tmp_path):
    from tmnn.ntm.runs import load_trained, save_run

    save_run(load_trained(RELEASED / f"{name}.npz"), tmp_path / "again.npz")
    with np.load(tmp_path / "again.npz") as again, np.load(RELEASED / f"{name}.npz") as stored:
        new, old = ({**file, "meta": json.loads(file["meta"].item())} for file in (again, stored))
    old["meta"]["format"] = 2
    old["meta"]["recipe"] |= {"key_width": 0, "optimiser": "adam"}
    np.testing.assert_equal(new, old)


def test_memory_networks_still_answer(cli):
    Path("story.txt").write_text("Joe went to the office.\nFred went to the garden.\n")
    assert cli("memnn", "ask", RELEASED / "memnn.npz", "story.txt", "Where is Joe?").out.startswith(
        "office\n"
    )
    found = cli("memnn", "lookup", RELEASED / "memnn-facts.npz", "what scares lambs")
    assert found.out == "sheep | fear | wolves\n"


@pytest.mark.parametrize(
    "name",
    [
        "robust.npz",
        "transformer.npz",
        "folder",
        "realtime.safetensors",
        "realtime-rnn.safetensors",
        "bounded.safetensors",
        "robust-rings.safetensors",
    ],
)
def test_increment_still_runs_and_is_proved_from_each_later_kind_of_file(cli, name):
    assert cli("run", LATER / name, "--input", "1011")[:2] == (0, "1100\n")
    assert cli("check", RELEASED / "increment.tm", LATER / name, "--json").json["result"] == "proved"


@pytest.mark.parametrize(
    "name", ["robust-stream.npz", *(f"robust-{cell}.safetensors" for cell in ["rnn", "gru", "lstm"])]
)
def test_a_robust_stream_is_still_proved_in_each_cell(cli, name):
    assert cli("check", LATER / "parity-check.tm", LATER / name, "--json").json["result"] == "proved"


@pytest.mark.parametrize(("word", "verdict"), [("abba", "accept"), ("abb", "reject")])
def test_a_net_with_guesses_is_still_searched(cli, word, verdict):
    assert cli("run", LATER / "guesses.npz", "--input", word, "--json").json["verdict"] == verdict


@pytest.mark.parametrize(
    ("name", "word", "output"), [("reverse.tm", "stop", "pots"), ("decimal-addition.tm", "478+64", "542")]
)
def test_a_machine_with_loops_and_routines_still_runs(name, word, output):
    assert tmnn.run(tmnn.load_machine(LATER / name), word, direct=True).output == output


@pytest.mark.parametrize("name", ["robust", "robust-stream", "transformer", "guesses"])
def test_a_later_weight_file_opens_whole(name, tmp_path):
    tmnn.save_net(tmnn.load_net(LATER / f"{name}.npz"), tmp_path / "again.npz")
    assert digest_of(tmp_path / "again.npz") == digest_of(LATER / f"{name}.npz")


@pytest.mark.parametrize("name", ["strings-realtime.npz", "strings-robust.npz"])
def test_a_net_with_no_lowering_keeps_its_counts_and_is_still_proved(cli, name):
    """It counts each letter of `ab` and the test for the end, and its two final states share one halt."""
    assert cli("run", LATER / name, "--input", "ab", "--json").json["steps"] == 3
    assert cli("run", LATER / "strings.jff", "--input", "ab", "--json").json["steps"] == 1
    assert (
        cli("check", LATER / "strings.jff", LATER / name, "--random", "0", "--json").json["result"]
        == "proved"
    )
