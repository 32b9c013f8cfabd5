"""A damaged export never passes for a net, and an edited one still does."""

from pathlib import Path

import onnxruntime
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tmnn

INCREMENT = tmnn.load_machine("increment")
NET = tmnn.compile(INCREMENT)
ROBUST = tmnn.compile(INCREMENT, target="robust", cells=8)
KINDS = {
    "realtime": (NET, None),
    "bounded": (tmnn.compile(INCREMENT, target="bounded"), None),
    "lines": (tmnn.compile(INCREMENT, io="lines"), None),
    "state dict": (NET, "torch-rnn"),
    "robust": (ROBUST, None),
    "robust gru": (ROBUST, "torch-gru"),
}
each_kind = pytest.mark.parametrize(("net", "layout"), KINDS.values(), ids=KINDS)
FILE = Path("net.safetensors")


def with_zeros_from(data, start):
    return data[:start].ljust(len(data), b"\0")


def save_again(edit=lambda tensors: None):
    with safe_open(FILE, "np") as file:
        tensors, metadata = load_file(FILE), file.metadata()
    edit(tensors)
    save_file(tensors, FILE, metadata)


@each_kind
def test_any_damage_is_refused(cli, net, layout):
    tmnn.export(net, FILE, layout=layout)
    whole = FILE.read_bytes()
    last = len(whole.rstrip(b"\0")) - 1
    flipped = whole[:-1] + bytes([whole[-1] ^ 1])
    other_verdict = whole.replace(b"accept", b"reject")
    for damaged in [
        with_zeros_from(whole, last),
        with_zeros_from(whole, last * 3 // 4),
        flipped,
        other_verdict,
    ]:
        FILE.write_bytes(damaged)
        outcome = cli("run", FILE, "--input", "1")
        assert (outcome.code, "damaged" in outcome.err, outcome.out) == (2, True, "")


@each_kind
def test_a_file_that_is_saved_again_may_differ_from_its_checksum(cli, net, layout):
    tmnn.export(net, FILE, layout=layout)
    save_again(
        lambda tensors: tensors.update(
            {name: each.astype("f4" if each.itemsize == 8 else "f8") for name, each in tensors.items()}
        )
    )
    assert cli("run", FILE, "--input", "1011", "--strict")[:2] == (0, "1100\n")


@pytest.mark.parametrize(("net", "last"), [(NET, "x0"), (ROBUST, "weight_ih_l0")], ids=["clip", "robust"])
def test_without_a_checksum_a_tail_of_zeros_is_a_warning(cli, net, last):
    tmnn.export(net, FILE)
    save_again()
    FILE.write_bytes(with_zeros_from(FILE.read_bytes(), -load_file(FILE)[last].nbytes))
    assert f"ends in zeros, which fill all of `{last}`" in cli("inspect", FILE).err
    assert cli("run", FILE, "--input", "1", "--strict").code == 2


def test_the_exports_of_a_release_without_checksums_warn_only_if_they_end_in_zeros(cli, samples):
    paths = list((samples / "37ff3ac").glob("*.safetensors"))
    assert paths
    assert [tmnn.load_net(path).warnings for path in paths] == [()] * len(paths)
    for whole in map(Path.read_bytes, paths):
        FILE.write_bytes(with_zeros_from(whole, len(whole.rstrip(b"\0")) - 256))
        assert cli("inspect", FILE, "--strict").code == 2


@pytest.mark.parametrize("net", [NET, ROBUST], ids=["clip", "robust"])
def test_an_onnx_file_whose_graph_ends_in_zeros_does_not_load(tmp_path, net):
    """Its metadata comes last, so zeros that reach the graph have wiped fields that a parser needs."""
    tmnn.export(net, path := tmp_path / "net.onnx")
    whole = path.read_bytes()
    with pytest.raises(Exception, match="INVALID_PROTOBUF"):
        onnxruntime.InferenceSession(with_zeros_from(whole, whole.rindex(b"meta") - 8))
