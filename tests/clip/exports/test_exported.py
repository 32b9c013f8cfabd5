import json
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from safetensors import safe_open

import tmnn
from tmnn import limits
from tmnn.clip.floats.exactness import safe_depth

NET = tmnn.compile(tmnn.load_machine("increment"))
LINES = tmnn.compile(tmnn.load_machine("increment"), io="lines")
each_kind = pytest.mark.parametrize(
    "arguments", [["n.onnx"], ["n.safetensors"], ["n.safetensors", "--as", "torch-rnn"]]
)


def test_the_safe_depth_is_on_stderr_in_the_json_and_in_the_file(cli, target):
    net = tmnn.compile(tmnn.load_machine("increment"), target=target)
    depth, arguments = safe_depth(net, "float32"), ["-o", "N.SafeTensors", "--dtype", "float32"]
    assert f"safe depth {depth} symbols" in cli("export", "increment", "--target", target, *arguments).err
    tmnn.save_net(net, "net.npz")
    fields = cli("export", "net.npz", *arguments, "--json").json
    assert (fields["safe_depth"], fields["format"], fields["target"]) == (depth, "safetensors", target)
    with safe_open("N.SafeTensors", "np") as file, np.load("net.npz") as weights:
        assert file.get_tensor("W").dtype == "float32"
        assert file.metadata() == {
            "crc32": ANY,
            "dtype": "float32",
            "safe_depth": str(depth),
            "names": json.dumps(net.names),
            "meta": weights["meta"].item(),
        }


@pytest.mark.parametrize("arguments", [["n.onnx"], ["n.safetensors", "--as", "torch-rnn"]])
def test_another_process_writes_the_same_bytes(cli, spawn, arguments):
    assert cli("export", "increment", "-o", *arguments).code == 0
    first = Path(arguments[0]).read_bytes()
    Path(arguments[0]).unlink()
    assert spawn("export", "increment", "-o", *arguments).wait() == 0
    assert Path(arguments[0]).read_bytes() == first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("increment -o net.pt", ".onnx, .safetensors or .gguf"),
        ("increment -o -", ".onnx, .safetensors or .gguf"),
        ("increment -o net.onnx --as torch-rnn", "name a .safetensors file"),
        ("increment -o missing/net.onnx", "cannot write"),
        ("increment -o net.onnx --dtype float16", "float16"),
        ("increment -o net.onnx --target ntm", "has no export"),
        ("bb4 -o net.onnx --target universal", "cannot hold the initial value of `program.whole`"),
    ],
)
def test_a_refusal_leaves_the_old_file(cli, arguments, message):
    Path("net.onnx").write_text("old")
    outcome = cli("export", *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("net.onnx", "old")]


@each_kind
def test_a_missing_extra_is_named(cli, monkeypatch, arguments):
    for module in ["tmnn.clip.exports.onnx_graphs", "tmnn.model.onnx_files"]:
        monkeypatch.delitem(sys.modules, module, raising=False)
    for module in ["onnx", "safetensors.numpy"]:
        monkeypatch.setitem(sys.modules, module, None)
    outcome = cli("export", "increment", "-o", *arguments)
    assert (outcome.code, '"onnx>=' in outcome.err.partition("pip install")[2]) == (2, True)


def test_a_safe_depth_of_0_is_a_warning(cli):
    tmnn.save_net(NET.with_weight(source="load.2", target="load.2", value="1/2"), "leaky.npz")
    outcome = cli("export", "leaky.npz", "-o", "net.onnx")
    assert (outcome.code, "warning: with a safe depth of 0" in outcome.err) == (0, True)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (NET.with_weight(source="load.1", target="load.2", value="1/3"), "weight from `load.1` to `load.2`"),
        (NET.with_weight(source="load.1", target="load.2", value=2**24 + 1), "weight from `load.1`"),
        (NET.with_weight(source="load.1", target="load.2", value=2**2000), "weight from `load.1`"),
        (NET.with_bias("load.2", "1e-60"), "bias of `load.2`"),
        (NET.with_bias("right.pop", 2**-30), "on any input"),
        (replace(NET, initial=(2, *NET.initial[1:])), "not between 0 and 1"),
    ],
)
def test_numbers_that_the_type_cannot_hold_are_refused(net, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        tmnn.export(net, dtype="float32")


def test_the_size_limit_counts_units(monkeypatch):
    monkeypatch.setattr(limits, "DENSE_NEURONS", limits.DENSE_NEURONS._replace(most=len(NET.names)))
    tmnn.export(NET)
    with pytest.raises(tmnn.TmnnError, match="over the limit"):
        tmnn.export(NET, layout="torch-rnn")


def test_an_input_past_the_safe_depth_is_refused():
    stacks, lines = tmnn.export(NET), tmnn.export(LINES)
    for exported, load in [(stacks, stacks.x0), (lines, lambda word: lines.u(word, 99))]:
        load("1" * exported.safe_depth)
        with pytest.raises(tmnn.TmnnError, match=f"safe depth in float64 is {exported.safe_depth} symbols"):
            load("1" * (exported.safe_depth + 1))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: tmnn.export(NET, dtype="float16"), "the types are"),
        (lambda: tmnn.export(NET, layout="jax"), "torch-rnn"),
        (lambda: tmnn.export(NET).x0("2"), "not in the alphabet"),
        (lambda: tmnn.export(NET).u("1", 9), "no input lines"),
        (lambda: tmnn.export(LINES).x0("1"), "on lines"),
        (lambda: tmnn.export(LINES).u("101", 2), "3 ticks"),
        (lambda: tmnn.export(NET).result(np.zeros((2, 24))), "one row"),
        (lambda: tmnn.export(NET).result_of_run(np.zeros(24)), "ticks, 24"),
        (lambda: tmnn.export(NET).result(np.zeros(24, "float32")), "run it in float64"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(tmnn.TmnnError, match=message):
        misuse()


def test_a_state_that_is_no_tape_is_undecodable():
    x = np.zeros(len(NET.names))
    x[[NET.index("halt.done"), NET.index("right.final")]] = 1, 1 / 2
    assert tmnn.export(NET).result(x).verdict == "undecodable"


def states_of(exported, word, net=NET):
    (w, b), x = net.dense(), exported.x0(word)
    return [x := (w @ x + b).clip(0, 1) for _ in range(20)]


def test_a_last_state_alone_is_not_called_exact():
    exported = tmnn.export(NET)
    states = states_of(exported, "1011")
    last, whole = exported.result(states[-1]), exported.result_of_run(states)
    assert (last.output, last.exact, whole.output, whole.exact) == ("1100", False, "1100", True)


def test_states_that_other_arithmetic_made_are_not_called_exact():
    """Dropping a state's low bits, as TF32 does, leaves it on the grid."""
    exported = tmnn.export(NET)
    states = np.array(states_of(exported, "1011"))
    states[3] = np.floor(states[3] * 8) / 8
    assert exported.result_of_run(states).doubt == "the exported weights do not give the state of tick 4"
