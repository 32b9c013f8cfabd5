"""Recordings, roles and dense arrays, each held against the machine or against the activations."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tmnn import limits
from tmnn.clip.roles import RoleKind

ABOUT_RULES = {"rule", "rule_text", "rule_origin", "neuron_rule"}
# Each of these looks like a part of some other neuron's name.
ODD_STATES = ("a.next", "a", "a[0].from-left.top", "a.1", "x" * 120, "x" * 121, "a.stopped")


def assert_same_labels(from_machine, from_net):
    assert from_machine.keys() - from_net.keys() == ABOUT_RULES
    assert [key for key in from_net if not np.array_equal(from_machine[key], from_net[key])] == []


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded", "universal"])
def test_a_recording_is_what_trace_writes(cli, target):
    cli("trace", "increment", "--target", target, "--inputs", "-", "-o", "a.npz", stdin="11\n\n10\n")
    recorded = tmnn.record(tmnn.load_machine("increment"), iter(["11", "", "10"]), target=target)
    with np.load("a.npz", allow_pickle=False) as file:
        assert list(file) == list(recorded)
        assert all(np.array_equal(file[key], recorded[key]) for key in file)


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded", "universal"])
def test_the_rule_that_fired_is_given_by_number_text_and_line(target):
    machine = tmnn.parse_machine('# Flips.\ngo 0 -> 1 R go\n\ngo 1 -> 0 R go\ngo * -> * S "the end"')
    data = tmnn.record(machine, ["10"], target=target)
    fired = data["rule"][data["begins_step"]]
    assert fired.tolist() == [1, 0, 2, -1]
    assert [origin.rpartition(":")[2] for origin in data["rule_origin"][fired]] == ["4", "2", "5", ""]
    assert data["rule_text"][fired].tolist() == [
        "go 1 -> 0 R go",
        "go 0 -> 1 R go",
        'go * -> * S "the end"',
        "",
    ]
    assert np.array_equal(data["rule"], fired[np.maximum(data["step"], 0)])


def test_a_stack_machine_has_rules_too():
    data = tmnn.record(tmnn.load_machine("brackets"), ["(]"], target="bounded")
    assert data["rule_text"][data["rule"][data["begins_step"]]].tolist() == [
        "scan (|[|{,* -> pop, push input.top scan",
        "scan *,* -> keep, keep no",
        "",
    ]


@pytest.mark.parametrize(("more_symbols", "chunk"), [(0, 6), (40, 2), (130, 1)])
def test_a_bounded_weight_file_shows_its_head_whatever_the_chunk(tmp_path, more_symbols, chunk):
    """With one symbol a chunk, the guard's count is the same after every move."""
    machine = tmnn.parse_machine("a 1 -> * R a\na _ -> * S b\nb _ -> * L c\nc 1 -> _ L c\nc _ -> 0 L d")
    machine = machine.with_symbols(map(chr, range(0x4E00, 0x4E00 + more_symbols)))
    tmnn.save_net(tmnn.compile(machine, target="bounded"), tmp_path / "net.npz")
    net, words = tmnn.load_net(tmp_path / "net.npz"), ["1" * 20, ""]
    assert tmnn.inspect(net)["chunk"] == chunk
    assert_same_labels(tmnn.record(machine, words, target="bounded"), tmnn.record(net, words))


def test_a_long_run_of_a_bounded_net_is_exact_and_labelled():
    machine, words = tmnn.load_machine("increment"), ["10" * 300 + "1" * 40]
    data = tmnn.record(tmnn.compile(machine, target="bounded"), words)
    assert_same_labels(tmnn.record(machine, words, target="bounded"), data)
    assert data["head"].max() == 640
    assert np.array_equal(data["activations"].astype(np.float32), data["activations"])


@settings(max_examples=25)
@given(st.data())
def test_a_bounded_net_alone_gives_the_labels_of_its_machine(data):
    machine = data.draw(strategies.machines(most_tapes=2))
    words, head = [data.draw(strategies.words(machine, 20))], data.draw(st.integers(0, 12))
    assert_same_labels(
        tmnn.record(machine, words, target="bounded", head=head, max_steps=30),
        tmnn.record(tmnn.compile(machine, target="bounded"), words, head=head, max_steps=30),
    )


def test_bad_requests_for_a_recording(monkeypatch):
    machine = tmnn.load_machine("increment")
    assert tmnn.record(machine, [])["activations"].shape == (0, 24)
    for inputs in ["101", [101], [None]]:
        with pytest.raises(TypeError, match="expected "):
            tmnn.record(machine, inputs)
    monkeypatch.setattr(limits, "ACTIVATIONS", limits.ACTIVATIONS._replace(most=1000))
    for subject, inputs, options, reason in [
        (machine, ["2"], {}, "not in the alphabet"),
        (machine, ["1"], {"max_steps": -1}, "cannot be negative"),
        (machine, ["1"], {"target": "ntm"}, "has no named neurons"),
        (machine, ["1" * 50], {}, "limit of 1,000 activations"),
        (tmnn.compile(machine), ["1"], {"target": "bounded"}, "already compiled"),
        (tmnn.compile(machine, target="universal"), ["1"], {}, "does not show where its head is"),
        (tmnn.parse_machine("go * -> * S done"), ["x"], {}, "would change the neurons"),
    ]:
        with pytest.raises(tmnn.TmnnError, match=reason):
            tmnn.record(subject, inputs, **options)


def assert_roles_are_true(machine, target, word):
    """What docs/research.md says of each kind, against a run of the machine itself."""
    net, data = (
        tmnn.compile(machine, target=target),
        tmnn.record(machine, [word], target=target, max_steps=20),
    )
    x, begins, state, rule = (data[key] for key in ("activations", "begins_step", "state", "rule"))
    steps = list(tmnn.trace(net, word, last=20))
    halted = data["verdicts"][0] != "limit"
    bits, stacks = defaultdict(float), defaultdict(float)
    for neuron, role in enumerate(net.roles):
        column, in_state = x[:, neuron], state == role.state
        assert role.kind != "unknown", net.names[neuron]
        if role.kind == "state":
            assert np.array_equal(column, begins & in_state)
        elif role.kind == "rule":
            assert machine.rules[data["neuron_rule"][neuron]].state == role.state
        elif role.kind == "entering":
            # The next step to begin is in that state. A limit may end the recording before it does.
            following = [state[tick + 1 :][begins[tick + 1 :]][:1] for tick in np.flatnonzero(column)]
            assert {*np.concatenate([[role.state], *following])} == {role.state}
            assert column.sum() >= (begins & in_state)[data["step"] > 0].sum()
        elif role.kind == "stopping":
            assert column.sum() == (halted and in_state[-1])
        elif role.kind == "halt":
            assert column.tolist() == [0] * (len(x) - 1) + [halted and in_state[-1]]
        elif role.kind == "load":
            assert not column[data["step"] >= 0].any()
        elif role.kind == "stack":
            stacks[role.stack] += column[begins]
        elif role.symbol is not None:
            bits[role.kind, role.stack, role.symbol] += column[begins]
        elif role.kind == "top":
            assert set(column) <= {0, 1}
        elif role.kind == "guard":
            depths = [len(net.encoding.decode(*step.values[role.stack], role.stack)) for step in steps]
            assert (16 * column[begins]).tolist() == depths
        elif role.kind == "chunk":
            chunks = {net.encoding.decode(*value.as_integer_ratio(), role.stack) for value in column if value}
            assert set(map(len, chunks)) <= {net.memory.chunk}
        else:
            assert role.kind == "control"

    assert np.array_equal(data["neuron_rule"] >= 0, [role.kind == "rule" for role in net.roles])
    for number in range(len(machine.rules)) if target != "classic" else ():
        assert np.array_equal(x[:, data["neuron_rule"] == number].sum(axis=1), begins & (rule == number))
    for stack, total in stacks.items():
        assert total.tolist() == [step.values[stack][0] / step.values[stack][1] for step in steps]
    for (kind, stack, symbol), total in bits.items():
        place = kind == "top" and stack in net.readout.held
        found = [step.stacks[stack][place : place + 1] or machine.blank for step in steps]
        assert total.tolist() == [net.alphabet.index(each) >= net.alphabet.index(symbol) for each in found]


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded"])
@settings(max_examples=30)
@given(data=st.data())
def test_roles_are_true_of_the_activations(target, data):
    states = data.draw(st.permutations(ODD_STATES))[:4]
    machine = data.draw(strategies.machines(2, "_*]|", states) | strategies.pdas(1, "_*,", states))
    assert_roles_are_true(machine, target, data.draw(strategies.words(machine, 14)))


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded"])
@pytest.mark.parametrize("stacks", [("input", "open"), ("rule", "state"), ("in", "load.1")])
def test_a_stack_may_be_named_like_anything_else(target, stacks):
    text = (Path(__file__).parents[2] / "machines/brackets.pda").read_text()
    text = text.replace("input, open", ", ".join(stacks)).replace("input.top", f"{stacks[0]}.top")
    assert_roles_are_true(tmnn.parse_machine(text, format="pda"), target, "(" * 8 + "[]" + ")" * 8)


@pytest.mark.parametrize("target", ["realtime", "bounded"])
def test_rules_whose_neurons_have_their_names_cut_short(target):
    many = "|".join(map(chr, range(0x4E00, 0x4E40)))
    machine = tmnn.parse_machine(f"{'s' * 60} {many} -> * R {'s' * 60}\n{'s' * 60} 1 -> 0 R {'s' * 60}")
    assert_roles_are_true(machine, target, "一1丁")


def test_names_that_are_cut_alike_still_tell_their_rules():
    many, state = "|".join(map(chr, range(0x4E00, 0x4E40))), "s" * 60
    machine = tmnn.parse_machine(f"{state} 0,{many} -> *,* R,S t\n{state} 1,{many} -> *,* L,S t")
    assert set(tmnn.record(machine, [], target="bounded")["neuron_rule"]) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("name", "options", "added"),
    [
        ("increment", {"io": "lines"}, {"input", "output"}),
        ("increment", {"io": "lines", "target": "classic"}, {"input", "output"}),
        ("lookup", {}, {"advice", "load", "stack"}),
        ("lookup", {"target": "classic"}, {"advice", "load", "stack"}),
    ],
)
def test_lines_and_advice_add_roles_and_change_none(tmp_path, name, options, added):
    machine = tmnn.load_machine(name)
    tmnn.save_net(tmnn.compile(machine, **options), tmp_path / "net.npz")
    roles = tmnn.load_net(tmp_path / "net.npz").roles
    core = tmnn.compile(replace(machine, advice=None), target=options.get("target", "realtime")).roles
    assert roles[: len(core)] == core
    assert {role.kind for role in roles[len(core) :]} == added
    assert "unknown" not in {role.kind for role in roles}


def test_the_output_neurons_spell_the_output():
    net = tmnn.compile(tmnn.load_machine("increment"), io="lines")
    symbols = {
        name: role.symbol for name, role in zip(net.names, net.roles, strict=True) if role.kind == "output"
    }
    heard = [symbols.get(name) or "" for _, active in tmnn.trace_neurons(net, "1011") for name in active]
    assert "".join(heard) == "1100"


def test_the_universal_net_has_roles_and_names_no_state():
    machine = tmnn.load_machine("increment")
    roles, data = (
        tmnn.compile(machine, target="universal").roles,
        tmnn.record(machine, ["1"], target="universal"),
    )
    kinds = np.array([role.kind for role in roles])
    assert set(kinds) == {"program", "stack", "control", "state", "halt"}
    assert {role.state for role in roles} == {None}
    assert np.array_equal(data["activations"][:, kinds == "state"].ravel(), data["begins_step"])


def test_without_a_readout_names_are_not_trusted(net_file):
    roles = tmnn.load_net(net_file(lambda file: file["meta"].pop("readout"))).roles
    assert {role.kind for role in roles} == {"stack", "halt", "unknown"}


def test_the_manual_lists_every_kind_of_role():
    page = (Path(__file__).parents[2] / "docs/research.md").read_text(encoding="utf-8")
    table = page.partition("| `kind` |")[2].partition("\n\n")[0]
    assert [row.split("`")[1] for row in table.splitlines()[2:]] == list(get_args(RoleKind))


@pytest.mark.parametrize("target", ["realtime", "classic", "universal"])
def test_the_dense_arrays_take_each_tick_to_the_next(target):
    net = tmnn.compile(tmnn.load_machine("bb2"), target=target)
    ticks = [[active.get(name, 0) for name in net.names] for _, active in tmnn.trace_neurons(net, last=0)]
    x, (w, b) = np.array(ticks[:5], object), net.dense(object)
    assert np.array_equal(np.clip(x[:-1] @ w.T + b, 0, 1), x[1:])
    for dtype in ("float64", np.float32):
        floats = net.dense(dtype)
        assert [each.dtype for each in floats] == [dtype, dtype]
        assert (floats[0].tolist(), floats[1].tolist()) == (w.tolist(), b.tolist())


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        ("1/3", "float64"),
        (2**24 + 1, "float32"),
        (70_000, "float16"),
        ("1e400", "float64"),
        ("1e-400", "float64"),
    ],
)
def test_a_number_is_never_rounded(value, dtype):
    net = tmnn.compile(tmnn.load_machine("increment"))
    edited = net.with_weight(source="load.1", target="halt.done", value=value)
    with pytest.raises(tmnn.TmnnError, match=f"{dtype} cannot hold the weight from `load.1` to `halt.done`"):
        edited.dense(dtype)
    with pytest.raises(tmnn.TmnnError, match=r"the bias of `halt\.done`"):
        net.with_bias("halt.done", value).dense(dtype)
    assert edited.dense(object)[0][net.names.index("halt.done"), net.names.index("load.1")] == Fraction(value)


def test_a_dense_matrix_needs_a_known_type_and_room(monkeypatch):
    net = tmnn.compile(tmnn.load_machine("increment"))
    for dtype in (int, "bfloat17"):
        with pytest.raises(tmnn.TmnnError, match="unknown type"):
            net.dense(dtype)
    monkeypatch.setattr(limits, "DENSE_NEURONS", limits.DENSE_NEURONS._replace(most=23))
    with pytest.raises(tmnn.TmnnError, match="limit of 23 neurons"):
        net.dense()


def test_a_rule_from_a_loop_comes_with_its_variables():
    machine = tmnn.parse_machine("for c in a..c:\n    go {c} -> {chr(ord(c) + 1)} R go")
    data = tmnn.record(machine, ["b"])
    assert data["rule_origin"][data["rule"][0]].endswith(":2, where c = b")
