"""Whatever is called proved is right, however its weights were edited."""

import random
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tmnn
from tmnn.checking.provable import Deadline, Proved, UnprovedError
from tmnn.model.tapes import Halt
from tmnn.stock.cells import GAIN, Weights
from tmnn.stock.robust.bdds import FALSE, TRUE, Bdds, circuit_tick
from tmnn.stock.robust.margin import BitCircuit
from tmnn.stock.robust.model import RobustNet

INCREMENT = tmnn.load_machine("increment")
SWAP = "stacks: a b\ngo 0|1,* -> pop,push 1 go\ngo _,1 -> push 0,pop back\nback *,1 -> push 1,pop back"
COPYING_STREAM = "a 0 -> * R b\na 1 -> 0 R a\nb 0|1 -> * R a\nb _ -> 1 S end\naccept: end"


def edited(net, target, source=None, by=0.0):
    """As a change of the circuit: a weight changes on the source's bit, and no source means the constant."""
    arrays = {name: array.copy() for name, array in net.weights.state_dict.items()}
    if source is None:
        arrays["bias_hh_l0"][target] += 2 * GAIN * by
    elif source < 0:
        arrays["weight_ih_l0"][target, source] += 2 * GAIN * by
    else:
        arrays["weight_hh_l0"][target, source] += GAIN * by
        arrays["bias_hh_l0"][target] += GAIN * by
    if source is None or source >= 0:
        arrays["weight_ih_l0"][target, -1] -= (GAIN if source is not None else 2 * GAIN) * by
    return net.with_weights(Weights(net.weights.cell, *arrays.values()))


def mutants(net, count):
    chance, neurons = random.Random(0), net.weights.neurons
    for _ in range(count):
        target = chance.randrange(neurons)
        existing = np.flatnonzero(net.weights.weight_hh[target]).tolist() or [0]
        line = -1 - chance.randrange(net.layout.start_line + 1)
        source = chance.choice([None, line, chance.randrange(neurons), chance.choice(existing)])
        yield edited(net, target, source, chance.choice([1, -1, 1, -1, 2, 0.2, -0.45]))


def is_proved(machine, net):
    try:
        return isinstance(net.prove(machine, Deadline(60)), Proved)
    except UnprovedError:
        return False


@pytest.mark.parametrize(
    "machine",
    [
        INCREMENT,
        tmnn.load_machine("chomsky/reverse-string"),
        tmnn.parse_machine(SWAP, format="pda"),
        tmnn.parse_machine(COPYING_STREAM),
    ],
    ids=["a ring", "two rings", "stacks", "a stream"],
)
@pytest.mark.parametrize("count", [16, pytest.param(70, marks=pytest.mark.slow)])
def test_a_mutant_that_is_proved_gives_every_result_of_the_original(machine, count):
    net = tmnn.compile(machine, target="robust", cells=3)
    words = ["".join(word) for length in range(4) for word in product(machine.alphabet, repeat=length)]
    words += ["1010", "00000"]
    expected, outcomes = list(tmnn.run_each(net, words, max_steps=15)), Counter()
    for mutant in mutants(net, count):
        outcomes[proved := is_proved(machine, mutant)] += 1
        assert not proved or list(tmnn.run_each(mutant, words, max_steps=15)) == expected
    assert min(outcomes[True], outcomes[False]) >= count // 10


@pytest.mark.parametrize(("cells", "length", "proof"), [(64, 58, False), (72, 69, True)])
def test_a_fault_in_a_far_cell_is_found_with_the_shortest_word_that_reaches_it(cells, length, proof):
    """The cell does not take its symbol from the input, so the net is right on every shorter word."""
    net = tmnn.compile(INCREMENT, target="robust", cells=cells)
    names = net.layout.names
    mutant = edited(
        net, names.index(f"tape1.{length - 1}.bit1.held"), names.index(f"pointer.{length - 1}"), -1
    )
    report = tmnn.check(INCREMENT, mutant, proof=proof, max_length=2)
    assert (report.result, len(report.counterexample.input)) == ("differs", length)


@pytest.mark.parametrize(
    ("name", "spoiled"),
    [("increment", "tape1.1.bit1.held"), ("increment", "halt"), ("chomsky/parity-check", "halt")],
)
def test_an_edit_that_acts_only_after_the_halt_is_not_proved(name, spoiled):
    machine = tmnn.load_machine(name)
    net = tmnn.compile(machine, target="robust", cells=4)
    halt = net.layout.halts[-1].neuron
    mutant = edited(net, halt if spoiled == "halt" else net.layout.names.index(spoiled), halt, -1)
    report = tmnn.check(machine, mutant, max_length=2, random=0)
    assert (report.result, "after the halt" in report.reason) == ("undecided", True)


def test_an_edit_that_loses_only_what_lies_left_of_the_head_is_not_proved():
    net = tmnn.compile(INCREMENT, target="robust", cells=4)
    names = net.layout.names
    mutant = edited(net, names.index("tape1.4.bit1.held"), names.index("pointer.0"), -2)
    assert tmnn.run(mutant, "10", head=1).output != tmnn.run(net, "10", head=1).output
    assert not is_proved(INCREMENT, mutant)


def test_a_fault_that_no_run_was_seen_to_reach_is_not_proved():
    net = tmnn.compile(INCREMENT, target="robust", cells=12)
    names = net.layout.names
    mutant = edited(net, names.index("tape1.0.bit1.L"), names.index("tape1.8.bit0.R"), -1)
    report = tmnn.check(INCREMENT, mutant, max_length=0, random=0)
    assert report.result != "proved"
    assert report.counterexample or "hold one bit, but act differently" in report.reason


def noisy(net, deviation):
    chance = np.random.default_rng(0)
    arrays = [array + chance.normal(0, deviation, array.shape) for array in net.weights.state_dict.values()]
    return net.with_weights(Weights(net.weights.cell, *arrays))


def test_noisy_weights_are_proved_while_they_have_a_margin_and_only_tested_after(cli):
    net = tmnn.compile(INCREMENT, target="robust", cells=16)
    reports = []
    for deviation in (0, 0.01, 0.08):
        tmnn.save_net(noisy(net, deviation), "net.npz")
        reports.append(cli("check", "increment", "net.npz", "--max-length", 2, "--random", 2, "--json").json)
    assert [report["result"] for report in reports] == ["proved", "proved", "undecided"]
    assert reports[0]["margin"] > reports[1]["margin"] > 0
    assert "no margin" in reports[2]["reason"]
    assert "margin    none" in cli("inspect", "net.npz").out


@pytest.mark.parametrize(
    ("factor", "result"), [(3, "proved"), (0.7, "proved"), (0.02, "differs"), (0, "differs")]
)
def test_the_gain_is_read_from_the_weights(factor, result):
    net = tmnn.compile(INCREMENT, target="robust", cells=5)
    arrays = [factor * array for array in net.weights.state_dict.values()]
    scaled = net.with_weights(Weights(net.weights.cell, *arrays))
    assert tmnn.check(INCREMENT, scaled, max_length=2, random=0).result == result


def test_the_net_of_another_machine_is_not_proved():
    source = "a 0|1 -> * R a\na _ -> * L b\nb x -> {} S c"
    one, other = (tmnn.parse_machine(source.format(symbol) + "\ninput: 0 1") for symbol in "01")
    report = tmnn.check(one, tmnn.compile(other, target="robust", cells=6), max_length=2, random=0)
    assert (report.result, "may be wrong after a step" in report.reason) == ("undecided", True)


@pytest.mark.parametrize("name", ["increment", "chomsky/parity-check"])
def test_the_layout_is_proved_too(name):
    machine = tmnn.load_machine(name)
    net = tmnn.compile(machine, target="robust", cells=4)
    layout, (first, second, *_) = net.layout, net.layout.states
    for change in [
        {"halts": [Halt(halt.neuron, halt.state, "reject") for halt in layout.halts]},
        {"halts": []},
        {"states": dict(layout.states) | {first: layout.states[second], second: layout.states[first]}},
        {"alphabet": ("_", "1", "0")},
        {"holders": layout.holders[:, :, ::-1]},
    ]:
        assert not is_proved(machine, RobustNet(net.weights, replace(layout, **change), "", 0)), change


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 3)), max_size=6), st.integers(-4, 5))
def test_a_threshold_of_functions_is_true_just_where_the_sum_is_enough(terms, needed):
    logic = Bdds(Deadline(60))
    variables = [logic.variable() for _ in range(4)]
    function = logic.threshold(needed, [(weight, variables[number]) for weight, number in terms])
    for bits in product((0, 1), repeat=4):
        point = logic.all(
            each if bit else logic.negation(each) for each, bit in zip(variables, bits, strict=True)
        )
        is_enough = sum(weight * bits[number] for weight, number in terms) >= needed
        assert logic.both(function, point) == (point if is_enough else FALSE)


@given(st.integers(0, 2**32))
def test_a_tick_on_functions_is_the_circuit_s_tick_on_all_bits_and_lines(seed):
    chance, logic = np.random.default_rng(seed), Bdds(Deadline(60))
    matrix = chance.integers(-2, 4, (12, 12)) * (chance.random((12, 12)) < 0.2)
    feeds, constants = chance.integers(-1, 2, (12, 2)), chance.integers(-2, 2, 12)
    circuit = BitCircuit(*np.nonzero(matrix), matrix[matrix != 0], feeds, constants, np.zeros(12, bool))
    variables, lines = [logic.variable(), logic.variable()], logic.one_of(2)
    sources = chance.integers(4, size=12)
    ticked = circuit_tick(circuit, logic, np.array([FALSE, TRUE, *variables])[sources], lines).tolist()
    for *bits, line in product((0, 1), repeat=3):
        sides = (logic.split(TRUE, each)[1 - bit] for each, bit in zip(variables, bits, strict=True))
        point = logic.all([lines[line], *sides])
        is_on = matrix @ np.array([0, 1, *bits])[sources] + feeds[:, line] + constants >= 1
        assert [logic.both(function, point) for function in ticked] == (is_on * point).tolist()
