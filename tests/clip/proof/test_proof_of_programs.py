"""The proof of the universal net, whose program is the initial value of a neuron."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings

import tmnn
from tests.clip.proof.mutants import TINY
from tests.clip.proof.test_proof import UNTESTED, increment
from tests.strategies import machines, pdas
from tmnn.checking.provable import Deadline, Open, Proved
from tmnn.clip.constructions.universal import Op, assemble, entry_ticks
from tmnn.clip.proof.prove import prove_network
from tmnn.machine.translations import to_pda

PATTERN = "regex:(ab|c)*a"


def universal(machine):
    return tmnn.compile(machine, target="universal")


def with_instruction(net, address, old, new):
    whole = net.initial[0] + Fraction(2 * (new - old), 16 ** (address + 1))
    return replace(net, initial=(whole, *net.initial[1:]))


@settings(max_examples=12)
@given(machines(most_tapes=1) | pdas(most_tapes=1))
def test_random_machines_are_proved(machine):
    assert tmnn.check(machine, target="universal", **UNTESTED).result == "proved"


def test_states_may_have_other_names_since_the_net_shows_none():
    text = "{0} 1 -> 1 R {0}\n{0} _ -> 1 S {1}"
    net = universal(tmnn.parse_machine(text.format("go", "done")))
    assert tmnn.check(tmnn.parse_machine(text.format("p", "q")), net, **UNTESTED).result == "proved"


def test_dropping_any_instruction_that_writes_is_found():
    machine = tmnn.parse_machine("go 1 -> 1 R go\ngo _ -> 1 L done")
    net, program = universal(machine), assemble(to_pda(machine))
    writing = [address for address, each in enumerate(program) if each.text.startswith("set")]
    assert len(writing) == 3
    for address in writing:
        edited = with_instruction(net, address, Op.SET, Op.NOP)
        assert tmnn.check(machine, edited, **UNTESTED).result == "differs"


@pytest.mark.parametrize("source", ["tape.near", "tape.pop", "block.count"])
def test_a_weight_that_is_slightly_off_is_found(source):
    net, target = universal(increment()), "block.count" if source == "block.count" else "tape.near"
    edited = net.with_weight(
        source=source, target=target, value=net.weight(source=source, target=target) + TINY
    )
    assert tmnn.check(increment(), edited, **UNTESTED).result == "differs"


def test_a_gate_that_leaks_only_on_a_long_run_of_ones_is_found():
    """The gate of `tape.pop` holds back three times a stack's value, which comes ever nearer to 2."""
    machine = tmnn.parse_machine("go 1 -> 1 R go\ngo _ -> 1 S done")
    net = universal(machine)
    for source, weight in net.rows[net.index("tape.pop")].items():
        if (name := net.names[source]) != "tape.near":
            net = net.with_weight(source=name, target="tape.pop", value=weight * (1 - TINY))
    net = net.with_bias("tape.pop", net.bias("tape.pop") * (1 - TINY))
    assert tmnn.check(machine, net, input="1" * 15).result == "agreed"
    assert tmnn.check(machine, net, **UNTESTED).counterexample.input == "1" * 21


def test_inner_states_are_proved_though_the_net_does_not_mark_them():
    machine = tmnn.load_machine(PATTERN)
    assert machine.lowering.inner
    assert tmnn.check(machine, target="universal", **UNTESTED).result == "proved"


def test_a_program_that_signals_in_an_inner_state_is_not_proved():
    machine = tmnn.load_machine(PATTERN)
    marking = universal(replace(machine, lowering=replace(machine.lowering, inner=frozenset())))
    for entries in ({}, entry_ticks(machine), entry_ticks(replace(machine, lowering=marking.lowering))):
        assert isinstance(prove_network(machine, marking, Deadline(60), entries), Open)


def test_where_inner_states_begin_is_not_trusted():
    machine = tmnn.load_machine(PATTERN)
    net, entries = universal(machine), entry_ticks(machine)
    assert isinstance(prove_network(machine, net, Deadline(60), entries), Proved)
    odd = {state: tick + (state in machine.lowering.inner) for state, tick in entries.items()}
    assert isinstance(prove_network(machine, net, Deadline(60), odd), Open)


def test_a_program_too_long_to_prove_is_undecided_at_once():
    rules = [f"q{i} {s} -> 1 R q{(i * k + 1) % 200}" for i in range(200) for s, k in [("_", 1), ("1", 37)]]
    machine = tmnn.parse_machine("\n".join(rules))
    assert "20,000 instructions" in universal(machine).prove(machine, Deadline(1)).reason
