"""What was released stays as it was: the bytes that a compile gives, and the files that users stored.

`data/fef9c7a` holds a file of each kind, as that commit wrote it, and the digests of what it compiled.
`data/compiled.tsv` has the digests of the machines that came after it.
"""

import csv
import hashlib
import zipfile
from pathlib import Path

import pytest

import tmnn
from tmnn.formats.bundled import bundled_machines
from tmnn.formats.weights import write_net

RELEASED = Path(__file__).parent / "data" / "fef9c7a"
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
    (again := tmp_path / "again.npz").write_bytes(write_net(tmnn.load_net(RELEASED / f"{name}.npz")))
    assert digest_of(again) == digest_of(RELEASED / f"{name}.npz")


@pytest.mark.parametrize("name", ["trained-ntm", "trained-lstm", "trained-machine"])
def test_a_trained_model_opens_whole(name, tmp_path):
    from tmnn.learned.ntm.files import load_trained, save_run

    save_run(load_trained(RELEASED / f"{name}.npz"), tmp_path / "again.npz")
    assert digest_of(tmp_path / "again.npz") == digest_of(RELEASED / f"{name}.npz")


def test_memory_networks_still_answer(cli):
    Path("story.txt").write_text("Joe went to the office.\nFred went to the garden.\n")
    assert cli("memnn", "ask", RELEASED / "memnn.npz", "story.txt", "Where is Joe?").out.startswith(
        "office\n"
    )
    found = cli("memnn", "lookup", RELEASED / "memnn-facts.npz", "what scares lambs")
    assert found.out == "sheep | fear | wolves\n"
