"""Weights that left as a .safetensors file or a module, in `run`, `check` and `decompile`."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tmnn
from tmnn import limits

INCREMENT = tmnn.load_machine("increment")
NET = tmnn.compile(INCREMENT)
FILE = "net.safetensors"
RULE = "rule.carry[0|_].from-left.top"
FEW_TESTS = ["--max-length", 2, "--random", 0]
KINDS = {
    "realtime": (NET, None),
    "classic": (tmnn.compile(INCREMENT, target="classic"), None),
    "bounded": (tmnn.compile(INCREMENT, target="bounded"), None),
    "lines": (tmnn.compile(INCREMENT, io="lines"), None),
    "state dict": (NET, "torch-rnn"),
    "state dict with lines": (tmnn.compile(INCREMENT, io="lines"), "torch-rnn"),
}
each_kind = pytest.mark.parametrize(("net", "layout"), KINDS.values(), ids=KINDS)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def saved_again(edit, net=NET, layout=None, dtype="float32"):
    """Export, let `edit` change the tensors and the metadata, and save them with the library alone."""
    exported = tmnn.export(net, FILE, layout=layout, dtype=dtype)
    with safe_open(FILE, "np") as file:
        tensors, metadata = load_file(FILE), file.metadata()
    edit(tensors, metadata)
    save_file(tensors, FILE, metadata or None)
    return exported


def add_noise(tensors, metadata):
    random = np.random.default_rng(0)
    for name in sorted(tensors):
        tensors[name] += random.uniform(-1e-3, 1e-3, tensors[name].shape)


def noisy_module():
    saved_again(add_noise)
    tmnn.save_net(tmnn.load_net(FILE), "noisy.npz")
    return SimpleNamespace(to_net=lambda: tmnn.load_net("noisy.npz"))


@each_kind
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_export_comes_back_as_the_same_net(net, layout, dtype):
    tmnn.export(net, FILE, layout=layout, dtype=dtype)
    assert (tmnn.load_net(FILE), tmnn.load_net(FILE).warnings) == (net, ())


@each_kind
def test_snapping_takes_the_noise_away(net, layout):
    saved_again(add_noise, net, layout)
    returned = tmnn.load_net(FILE, snap="1/64")
    assert (returned, returned.warnings) == (net, ())


def test_advice_comes_back_and_is_no_noise():
    tmnn.export(net := tmnn.compile(tmnn.load_machine("lookup"), advice="0110100"), FILE)
    assert (tmnn.load_net(FILE, snap="1/64"), tmnn.load_net(FILE).warnings) == (net, ())


@pytest.mark.parametrize("name", ["increment.safetensors", "increment-bounded.safetensors"])
def test_a_stored_export_opens(samples, name):
    assert tmnn.run(tmnn.load_net(samples / name), "1011").output == "1100"


def test_the_commands_take_an_export_by_name_or_on_stdin(cli):
    cli("export", "increment", "-o", FILE)
    assert cli("run", FILE, "--input", "1011").out == "1100\n"
    assert cli("run", "-", "--input", "1011", stdin=Path(FILE).read_bytes()).out == "1100\n"
    assert cli("check", "increment", FILE, "--json", *FEW_TESTS).json["result"] == "proved"
    assert cli("decompile", FILE, "--json").json["result"] == "proved"


def test_the_answer_comes_from_the_edited_tensors(cli):
    def write_a_zero(tensors, metadata):
        tensors["W"][[NET.index("right.push"), NET.index("right.top>=1")], NET.index(RULE)] = 11 / 8, 0
        add_noise(tensors, metadata)

    saved_again(write_a_zero)
    assert cli("run", FILE, "--input", "1011", "--snap", "1/64").out == "1000\n"
    assert "+ carry 0|_ -> 0 L done" in cli("decompile", FILE, "--snap", "1/64", "--against", "increment").out
    checked = cli("check", "increment", FILE, "--snap", "1/64")
    assert (checked.code, f"{FILE} --snap 1/64 --input" in checked.out) == (1, True)


@pytest.mark.parametrize(
    ("command", "code"),
    [(f"run {FILE} --input 1", 3), (f"check increment {FILE}", 1), (f"decompile {FILE}", 3)],
)
def test_noise_is_named_and_snapping_cures_it(cli, command, code):
    saved_again(add_noise)
    noisy = cli(*command.split())
    assert (noisy.code, "look noisy" in noisy.err, "`--snap 1/8`" in noisy.err) == (code, True, True)
    assert "depth" not in noisy.err + noisy.out
    cured = cli(*command.split(), "--snap", "1/64", "--strict")
    assert (cured.code, "moved 624 numbers, by at most 0.001" in cured.err) == (0, True)


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded"])
def test_a_noisy_net_that_never_halts_is_given_up_soon(target):
    """Going on for thousands of ticks would take minutes."""
    saved_again(add_noise, tmnn.compile(tmnn.parse_machine("go 0|1|_ -> 1 R go"), target=target))
    result = tmnn.run(tmnn.load_net(FILE), "1011")
    assert (result.verdict, "look noisy" in result.error) == ("undecodable", True)
    assert result.ticks < 300


def test_a_module_is_taken_for_its_net():
    module = noisy_module()
    assert "look noisy" in tmnn.run(module, "1").error
    assert "look noisy" in next(tmnn.run_each(module, ["1"])).error
    assert tmnn.check(INCREMENT, module).result == "differs"
    with pytest.raises(tmnn.TmnnError, match="look noisy"):
        tmnn.decompile(module)
    assert tmnn.run(module, "1011", snap=1 / 64) == tmnn.run(NET, "1011")
    assert next(tmnn.run_each(module, ["1"], snap=Fraction(1, 8))).output == "10"
    assert tmnn.check(INCREMENT, module, snap="1/64", max_length=1, random=0).result == "proved"
    assert tmnn.decompile(module, snap="1/64") == tmnn.decompile(NET)


def test_the_warning_is_of_the_noise_that_is_left():
    saved_again(add_noise)
    (left,) = tmnn.load_net(FILE, snap="1/4096").warnings
    assert "look noisy" in left.message
    assert left != tmnn.load_net(FILE).warnings[0]
    module = SimpleNamespace(to_net=lambda: tmnn.load_net(FILE))
    assert tmnn.run(module, "1").error.count("look noisy") == 1


def test_a_weight_file_can_be_snapped_too(cli):
    noisy_module()
    assert cli("run", "noisy.npz", "--input", "1", "--snap", "0.125").out == "10\n"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exporting_a_noisy_net_does_not_blame_the_depth(dtype):
    noisy = noisy_module().to_net()
    for net in [noisy, replace(noisy, initial=NET.initial)]:
        with pytest.raises(tmnn.TmnnError, match="look noisy") as caught:
            tmnn.export(net, dtype=dtype).x0("1")
        assert "depth" not in str(caught.value)


@pytest.mark.parametrize("io", ["stacks", "lines"])
def test_states_from_noisy_tensors_do_not_blame_the_depth_but_deep_ones_do(io):
    def states(machine, edit):
        net = tmnn.compile(tmnn.load_machine(machine), io=io)
        exported, tensors = saved_again(lambda tensors, _: edit(net, tensors), net), load_file(FILE)
        drives = exported.u("1", 300) @ tensors["U"].T if net.lines else np.zeros((300, 1), "float32")
        x = exported.x0("" if net.lines else "1")
        return exported, [x := (tensors["W"] @ x + tensors["b"] + drive).clip(0, 1) for drive in drives]

    def nudge_one_weight(net, tensors):
        tensors["W"][net.index("right.push"), net.index(RULE)] += 1e-3

    for edit in [lambda net, tensors: add_noise(tensors, {}), nudge_one_weight]:
        exported, xs = states("increment", edit)
        for result in [exported.result_of_run(xs), exported.result(xs[exported.result_of_run(xs).ticks - 1])]:
            assert (result.verdict, "noisy" in result.error, "depth" in result.error) == (
                "precision",
                True,
                False,
            )
    exported, xs = states("bb5", lambda net, tensors: None)
    assert "the safe depth in float32" in exported.result_of_run(xs).error


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_net_that_one_step_of_adam_broke_is_proved_again(cli, dtype):
    torch, files = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    x = torch.from_numpy(tmnn.export(NET, FILE, dtype="float32").x0("1011"))
    tensors = {name: each.clone().requires_grad_() for name, each in files.load_file(FILE).items()}
    for _ in range(11):
        x = (tensors["W"] @ x + tensors["b"]).clamp(0, 1)
    (x - 0.5).square().sum().backward()
    torch.optim.Adam(tensors.values(), lr=1e-3).step()
    with safe_open(FILE, "pt") as file:
        trained = {name: each.detach().to(getattr(torch, dtype)) for name, each in tensors.items()}
        files.save_file(trained, "trained.safetensors", file.metadata())
    arguments = ["check", "increment", "trained.safetensors", "--json", *FEW_TESTS]
    assert cli(*arguments).json["result"] == "differs"
    assert cli(*arguments, "--snap", "1/64").json["result"] == "proved"


def with_meta(**changes):
    return lambda _, metadata: metadata.update(meta=json.dumps(json.loads(metadata["meta"]) | changes))


@pytest.mark.parametrize(
    ("edit", "layout", "message"),
    [
        (lambda _, metadata: metadata.clear(), None, "keep the export's metadata"),
        (lambda _, metadata: metadata.update(meta="{"), None, "`meta` in the metadata is not JSON"),
        (lambda _, metadata: metadata.update(names="[1]"), None, "`names[0]` is not a string"),
        (with_meta(format=2), None, "upgrade tmnn"),
        (lambda tensors, _: tensors.clear(), None, "neither `W` nor"),
        (lambda tensors, _: tensors.pop("b"), None, "`b` is missing"),
        (lambda tensors, _: tensors.update(b=np.zeros(3)), None, "`b` has the shape [3]"),
        (lambda tensors, _: tensors.update(b=np.zeros(24, "int8")), None, "`b` has the type I8"),
        (lambda tensors, _: tensors["W"].fill(np.nan), None, "`W[0, 0]` is nan"),
        (add_noise, "torch-rnn", "no longer pair up"),
        (lambda _, metadata: metadata.update(h0='["0"]'), "torch-rnn", "`h0` is not a list of numbers"),
    ],
)
def test_a_file_that_is_no_net_is_explained(cli, edit, layout, message):
    saved_again(edit, layout=layout)
    outcome = cli("run", FILE)
    assert (outcome.code, message in outcome.err, FILE in outcome.err) == (2, True, True)


def test_a_state_dict_whose_units_differ_after_snapping_is_refused(cli):
    saved_again(lambda tensors, _: tensors["weight_hh_l0"][-1].fill(1), layout="torch-rnn")
    assert "differ even at multiples of 1/64" in cli("run", FILE, "--snap", "1/64").err


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_a_file_that_is_cut_short_is_explained(cli, length):
    tmnn.export(NET, FILE)
    Path(FILE).write_bytes(Path(FILE).read_bytes()[:length])
    assert "cut short" in cli("run", FILE).err


def test_a_tensor_that_does_nothing_is_a_warning(cli):
    saved_again(lambda tensors, _: tensors.update(gain=np.ones(24)))
    assert "does not use the array `gain`" in cli("run", FILE).err


def test_an_export_has_the_size_limit_of_a_weight_file(cli, monkeypatch):
    tmnn.export(NET, FILE)
    monkeypatch.setattr(limits, "SOURCE_BYTES", limits.SOURCE_BYTES._replace(most=100))
    assert cli("run", FILE).code == 0
    monkeypatch.setattr(limits, "NET_BYTES", limits.NET_BYTES._replace(most=100))
    assert "over the limit" in cli("run", FILE).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        *(
            (f"run {FILE} --snap={step}", "such as 1/64")
            for step in ["0", "-1/8", "1/0", "64", "x", "1e-999999999"]
        ),
        (f"run {FILE} --snap 0.01", "snap to 1/8"),
        ("run increment --snap 1/64", "does not apply to a machine"),
        ("check increment --snap 1/64", "does not apply without a NET"),
        (f"compile {FILE}", "a machine is needed"),
    ],
)
def test_misuse_is_explained(cli, command, message):
    tmnn.export(NET, FILE)
    outcome = cli(*command.split())
    assert (outcome.code, message in outcome.err) == (2, True)


def test_only_a_clip_net_can_be_snapped():
    with pytest.raises(tmnn.TmnnError, match="only a net"):
        tmnn.check(INCREMENT, snap="1/64")
    with pytest.raises(tmnn.TmnnError, match="no clip neurons"):
        tmnn.run(tmnn.compile(INCREMENT, target="ntm", cells=8), snap="1/64")
    with pytest.raises(TypeError):
        tmnn.run(NET, snap=True)
