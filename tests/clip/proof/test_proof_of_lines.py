"""The proof of the input and output lines."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.clip.proof.mutants import TINY, with_neuron
from tests.clip.proof.test_proof import TARGETS, UNTESTED, increment
from tests.strategies import machines, pdas


def with_lines(target="realtime"):
    return tmnn.compile(increment(), target=target, io="lines")


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=12)
@given(machine=st.one_of(machines(), pdas()))
def test_random_machines_are_proved(target, machine):
    net = tmnn.compile(machine, target=target, io="lines")
    assert tmnn.check(machine, net, **UNTESTED).result == "proved"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("neuron", ["in.place", "in.word", "out.1.pushed", "out.3.stack"])
def test_a_weight_that_is_slightly_off(target, neuron):
    net = with_lines(target)
    net = net.with_weight(source=neuron, target=neuron, value=net.weight(source=neuron, target=neuron) - TINY)
    assert tmnn.check(increment(), net, **UNTESTED).result == "differs"


def test_an_input_that_is_cut_off_after_fourteen_symbols():
    net = with_lines()
    loss = net.encoding.shrink**14
    net = with_neuron(net, "short", {"in.place": 1 / loss})
    net = with_neuron(net, "was valid", {"in.valid": 1})
    net = with_neuron(net, "long", {"was valid": 1, "short": -1})
    net = net.with_weight(source="long", target="in.data[1]", value=-1)
    assert tmnn.check(increment(), net, proof=False, random=0).result == "agreed"
    assert len(tmnn.check(increment(), net, random=0).counterexample.input) > 14


def test_an_output_that_loses_a_blank_within_the_tape():
    """No word of 0s and 1s leaves one there."""
    net = with_lines().with_bias("out.data[_]", -5)
    assert tmnn.check(increment(), net, proof=False).result == "agreed"
    assert "_" in tmnn.check(increment(), net).counterexample.input


def test_input_lines_that_are_crossed():
    net = with_lines()
    net = replace(net, port=replace(net.lines, symbols=("_", "1", "0")))
    assert tmnn.check(increment(), net, **UNTESTED).result == "differs"


@pytest.mark.parametrize(
    ("source", "neuron", "value", "reason"),
    [
        ("out.done", "out.done", 0, "`out.done` is wrong"),
        ("in.ended", "out.data[1]", 1, "`out.data[1]` is on too soon"),
        ("load.1", "out.data[1]", 1, "`out.data[1]` is on too soon"),
    ],
)
def test_a_fault_at_a_tick_that_no_run_reads_is_undecided(source, neuron, value, reason):
    net = with_lines().with_weight(source=source, target=neuron, value=value)
    report = tmnn.check(increment(), net, **UNTESTED)
    assert (report.result, reason in report.reason) == ("undecided", True)
