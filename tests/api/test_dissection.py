"""Recording, roles, ablation and decompiling on the targets that compute in floats."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tmnn import limits
from tmnn.api.decompiling import NoMachineError, changed_rules, text_of
from tmnn.model.advice import Advice
from tmnn.stock.cells import CELLS, Weights
from tmnn.transformer.gpt2 import Gpt2
from tmnn.transformer.truth import patterns

DATA = Path(__file__).parents[1] / "data"
ROBUST, TRANSFORMER = {"target": "robust", "cells": 8}, {"target": "transformer", "context": 128}
BUILDS = [ROBUST, TRANSFORMER, ROBUST | {"soft": True}, TRANSFORMER | {"soft": True}]
each_target = pytest.mark.parametrize("build", BUILDS[:2], ids=["robust", "transformer"])
INCREMENT, PARITY = tmnn.load_machine("increment"), tmnn.load_machine("chomsky/parity-check")
any_machine = strategies.machines(most_tapes=2, symbols="_01") | strategies.pdas(most_tapes=1)


def decompiles(machine, net):
    found = tmnn.decompile(net)
    assert not found.warnings
    assert changed_rules(net, machine, is_proved=True) == []
    return found


def labels_agree(machine, words, build, **options):
    """The net's own recording has the labels of the machine's. It gives the latter."""
    data = tmnn.record(machine, words, **build, **options)
    own = tmnn.record(tmnn.compile(machine, **build), words, **options)
    assert [key for key in own if not np.array_equal(own[key], data[key])] == []
    return data


def with_parameters(net, change):
    parameters = {name: array.copy() for name, array in net.gpt.parameters.items()}
    change(parameters)
    net.gpt = Gpt2(net.gpt.shape, parameters)
    return net


@settings(max_examples=8)
@given(any_machine, st.sampled_from(BUILDS))
def test_a_compiled_machine_comes_back_proved_and_unchanged(machine, build):
    decompiles(machine, tmnn.compile(machine, **build))


@settings(max_examples=10)
@given(any_machine, st.sampled_from(BUILDS), st.data())
def test_labels_and_roles_are_true_of_a_run(machine, build, data):
    word, net = data.draw(strategies.words(machine, 4)), tmnn.compile(machine, **build)
    recorded = labels_agree(machine, [word], build, max_steps=8, head=data.draw(st.integers(0, 2)))
    on, begins = recorded["activations"] > 0.1, np.flatnonzero(recorded["begins_step"])
    # With cells, a robust net's rule comes on two ticks into its step. A stream's is on as the step begins.
    rows = begins + 2 * bool(net.cells)
    cases = [n for n, role in enumerate(net.roles) if role.kind in ("rule", "stopping")]
    for row in rows[rows < len(on)]:
        (neuron,) = [neuron for neuron in cases if on[row, neuron]]
        assert recorded["neuron_rule"][neuron] == recorded["rule"][row]
        assert net.roles[neuron].kind == ("stopping" if recorded["rule"][row] < 0 else "rule")
        assert net.roles[neuron].state == recorded["state"][row]
    reading = [n for n, role in enumerate(net.roles) if role.kind == "read" and role.stack == 1]
    for row in (begins + bool(net.cells))[:-1]:
        read = {net.roles[neuron].symbol or "_" for neuron in reading if on[row, neuron]}
        assert read == {recorded["symbol"][row, 0]} or (not read and build["target"] == "robust")


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(("name", "word"), [("increment", "1011"), ("brackets", "([])"), ("addition", "")])
def test_each_head_attends_where_the_recording_says(name, word, soft):
    net = tmnn.compile(tmnn.load_machine(name), target="transformer", context=256, soft=soft)
    data = tmnn.record(net, [word or net.default_input])
    wanted = data["attends"]
    weights = patterns(net.gpt, data["tokens"]).transpose(2, 0, 1, 3)
    assert (np.take_along_axis(weights, wanted[..., None], -1)[wanted >= 0] > 0.99).all()
    assert (wanted[data["begins_step"]] >= 0).all()
    assert (wanted[:, 1] < 0).any()


@each_target
def test_lowered_rules_count_as_the_authors_steps(build):
    machine = tmnn.parse_machine("S -> a S b | ε", format="cfg")
    stepwise = tmnn.parse_machine(
        """<structure><type>fa</type><automaton><state id="0" name="p"><initial/><final/></state>
        <transition><from>0</from><to>0</to><read>abc</read></transition></automaton></structure>"""
    )
    data = labels_agree(stepwise, ["abcabc"], build)
    assert data["step"].max() == tmnn.run(stepwise, "abcabc", direct=True).steps
    assert len(set(data["state"])) > 3
    decompiles(stepwise, tmnn.compile(stepwise, **build))
    with pytest.raises(tmnn.TmnnError, match="has no search"):
        tmnn.record(machine, ["ab"], **build)


def test_advice_is_read_from_the_weights():
    machine = replace(tmnn.load_machine("lookup"), advice=Advice(2, "0110"))
    assert decompiles(machine, tmnn.compile(machine, **TRANSFORMER)).advice == machine.advice


@pytest.mark.parametrize("name", ["robust-1", "robust-stream-1", "transformer-1"])
def test_a_stored_net_is_recorded_and_decompiled(name):
    net = tmnn.load_net(DATA / f"{name}.npz")
    assert not tmnn.decompile(net).warnings
    assert tmnn.record(net, ["1"])["activations"].shape[1] == len(net.names) == len(net.roles)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("machine", [INCREMENT, PARITY], ids=["cells", "stream"])
def test_each_cell_with_noise_is_decompiled_and_can_be_ablated(machine, cell):
    net, random = tmnn.compile(machine, **ROBUST), np.random.default_rng(0)
    arrays = net.weights.as_cell(CELLS[cell]).state_dict.values()
    net = net.with_weights(Weights(CELLS[cell], *(a + random.normal(0, 1e-3, a.shape) for a in arrays)))
    decompiles(machine, net)
    neuron = net.roles.index(next(role for role in net.roles if role.kind == "state"))
    assert (tmnn.record(net, ["1"])["activations"][:, neuron] > 0.7).any()
    assert (net.ablated([neuron]).watch(("", "1"), 9, 9).activations[:, neuron] < -0.7).all()


@each_target
def test_ablating_a_rule_breaks_just_the_runs_that_need_it(cli, build):
    data = tmnn.record(INCREMENT, [], **build)
    (neuron,) = data["names"][data["rule_text"][data["neuron_rule"]] == "carry 1 -> 0 L carry"]
    tmnn.save_net(net := tmnn.compile(INCREMENT, **build), "net.npz")
    assert cli("run", "net.npz", "--input", "10", "--ablate", neuron).out == "11\n"
    assert tmnn.run(net, "11", ablate=neuron).verdict == "undecodable"
    assert cli("trace", "net.npz", "--input", "11", "--ablate", neuron, "-o", "a.npz").code == 3
    with np.load("a.npz") as file:
        assert file["activations"][:, net.index(neuron)].max() <= 0
    with pytest.raises(NoMachineError, match="in state `carry`, reading `1`"):
        tmnn.decompile(net.ablated([net.index(neuron)]))
    assert "did you mean" in cli("run", "net.npz", "--ablate", neuron + "x").err


def test_ablating_a_coordinate_of_the_stream_hides_a_symbol():
    net = tmnn.compile(INCREMENT, **TRANSFORMER)
    (neuron,) = [n for n, role in enumerate(net.roles) if (role.kind, role.symbol) == ("read", "0")]
    assert not tmnn.record(net.ablated([neuron]), ["10"])["activations"][:, neuron].any()
    assert tmnn.run(net, "", ablate=net.names[neuron]).output == "1"
    assert tmnn.run(net, "10", ablate=net.names[neuron]).output != "11"


@pytest.mark.parametrize("soft", [False, True])
def test_an_edited_transformer_gives_the_edited_machine(cli, soft):
    net = tmnn.compile(INCREMENT, **TRANSFORMER, soft=soft)
    unit = {rule: int(name.removeprefix("mlp1.")) for name, rule in net.rule_numbers.items()}

    def copy_a_word(parameters):
        words = parameters["h.1.mlp.c_proj.weight"]
        words[unit[2]] = words[unit[3]]

    tmnn.export(with_parameters(net, copy_a_word), "hf", layout="hf")
    outcome = cli("decompile", "hf", "--against", "increment")
    assert [line.partition("    #")[0] for line in outcome.out.splitlines()][1:] == ["+ carry 1 -> 1 L done"]
    assert (outcome.code, "at every step that fits in its context" in outcome.err) == (1, True)


def test_an_edit_that_leaves_a_state_of_a_stream_unreachable_is_still_proved():
    net = tmnn.compile(tmnn.parse_machine("a 0 -> 0 R a\na 1 -> 1 R b\nb 0|1 -> 1 R b"), target="robust")
    fed, weights, bias, _ = arrays = [array.copy() for array in net.weights.state_dict.values()]
    leaves = net.index("rule.a.1")
    # It now does what the other rule does. The biases make up for that while it is off, but not at the start.
    change = weights[:, net.index("rule.a.0")] - weights[:, leaves]
    weights[:, leaves] += change
    bias += change
    fed[:, -1] -= change
    edited = net.with_weights(Weights(net.weights.cell, *arrays))
    found = tmnn.decompile(edited)
    assert (found.states, found.warnings) == (("a",), ())
    assert "0|1 -> 0 R a" in text_of(found)


@each_target
def test_a_net_that_is_wrong_where_no_probe_looks_is_not_proved(build):
    net = tmnn.compile(INCREMENT, **build)
    broken = net.ablated([net.index("pointer.5" if net.cells else "cell-1.9")])
    with pytest.raises(NoMachineError, match="a run shows it on"):
        tmnn.decompile(broken)


@each_target
def test_a_net_with_little_room_is_not_taken_for_its_machine_in_a_comparison(build):
    assert tmnn.compare(INCREMENT, tmnn.compile(INCREMENT, **build), max_length=3).result == "agreed"


def test_too_many_readings_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "PROBED_CASES", limits.PROBED_CASES._replace(most=5))
    with pytest.raises(tmnn.TmnnError, match="limit of 5 states and readings"):
        tmnn.decompile(tmnn.compile(INCREMENT, **ROBUST))


@each_target
def test_an_input_that_does_not_fit_is_refused_with_the_cause(build):
    with pytest.raises(tmnn.TmnnError, match=r"never begins a step.*compile with a larger"):
        tmnn.record(INCREMENT, ["1" * 200], **build)


def test_a_soft_context_too_long_to_prove_is_refused():
    with pytest.raises(tmnn.TmnnError, match="limit of 8,192 tokens"):
        tmnn.compile(INCREMENT, target="transformer", context=16_384, soft=True)
