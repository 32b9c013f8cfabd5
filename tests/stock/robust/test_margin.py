"""The margin holds against noise that is chosen to hurt, and is not far below what such noise can do."""

import numpy as np
import pytest

import tmnn
from tmnn.stock.cells import CANDIDATE, CELLS, CellState, Weights
from tmnn.stock.robust.margin import analyse, covers_rounding


def survives(net, weights, word, noise):
    """Whether every neuron keeps its bit, when at each tick every number is moved to harm every neuron."""
    cell, lines = weights.cell, net.layout.lines(word).tolist()
    clean = harmed = weights.zeros()
    for line in lines + [None] * (net.layout.ticks_per_step * (2 * len(word) + 4)):
        clean = weights.tick(clean, line)
        bits = np.sign(clean.h)
        # A candidate is pushed away from its bit, and a gate away from how it is held.
        push = noise * np.concatenate(
            [-bits if role == CANDIDATE else np.full_like(bits, -role) for role in cell.blocks]
        )
        moved = Weights(
            cell,
            weights.weight_ih + push[:, None],
            weights.weight_hh + np.outer(push, np.sign(harmed.h)),
            weights.bias_ih + push,
            weights.bias_hh + push,
        )
        harmed = CellState(*(values - noise * bits for values in moved.tick(harmed, line)))
        if (np.sign(harmed.h) != bits).any():
            return False
    return True


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("name", ["increment", "chomsky/parity-check", "chomsky/reverse-string"])
def test_the_worst_noise_within_the_margin_changes_no_bit_and_thrice_as_much_does(name, cell):
    net = tmnn.compile(tmnn.load_machine(name), target="robust", cells=6)
    margin, weights = tmnn.inspect(net)["margins"][cell], net.weights.as_cell(CELLS[cell])
    assert survives(net, weights, "1011", margin)
    assert not survives(net, weights, "1011", 3 * margin)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("seed", range(3))
def test_the_margin_of_edited_weights_holds_too(cell, seed):
    net = tmnn.compile(tmnn.load_machine("increment"), target="robust", cells=4)
    chance, clean = np.random.default_rng(seed), net.weights.as_cell(CELLS[cell])
    arrays = [0.6 * array + chance.normal(0, 0.01, array.shape) for array in clean.state_dict.values()]
    weights = Weights(clean.cell, *arrays)
    assert 0 < analyse(weights).margin < analyse(clean).margin
    assert survives(net, weights, "101", analyse(weights).margin)


@pytest.mark.parametrize(("cell", "block"), [("gru", 0), ("gru", 1), ("lstm", 0), ("lstm", 1), ("lstm", 3)])
def test_one_loose_gate_leaves_no_margin(cell, block):
    net = tmnn.compile(tmnn.load_machine("chomsky/parity-check"), target="robust")
    weights = net.weights.as_cell(CELLS[cell])
    weights.bias_hh[block * weights.neurons + 5] *= -1
    assert analyse(weights) is None


def test_inspect_states_the_margin(cli):
    options = "inspect", "increment", "--target", "robust"
    few, many = (cli(*options, "--cells", cells, "--json").json for cells in (8, 32))
    assert few["margin"] == few["margins"]["rnn"] > many["margin"] > 0
    assert f"margin    {few['margin']} on every parameter and activation" in cli(*options, "--cells", 8).out


def roughened(weights, chance):
    """Each block has its own gain, some parameters have noise, and the two biases pull against each other."""
    gains = chance.uniform(0.2, 1.2, len(weights.cell.blocks)).repeat(weights.neurons)
    arrays = [(array.T * gains).T for array in weights.state_dict.values()]
    for array in arrays:
        array += chance.normal(0, 10 ** chance.uniform(-4, -0.5), array.shape)
    apart = chance.normal(0, 10 ** chance.uniform(-1, 2.5), len(gains))
    return Weights(weights.cell, *arrays[:2], arrays[2] + apart, arrays[3] - apart)


@pytest.mark.parametrize("cell", CELLS)
def test_whatever_margin_rough_weights_are_given_holds(cell):
    net = tmnn.compile(tmnn.load_machine("chomsky/parity-check"), target="robust")
    chance, clean = np.random.default_rng(0), net.weights.as_cell(CELLS[cell])
    rough = [roughened(clean, chance) for _ in range(100)]
    promised = [(weights, analysis.margin) for weights in rough if (analysis := analyse(weights))]
    assert 20 < len(promised) < 100
    assert all(survives(net, weights, "101", margin) for weights, margin in promised)


@pytest.mark.parametrize(
    ("parameter", "column"), [("weight_ih", 0), ("weight_ih", -1), ("weight_hh", 0), ("bias_ih", 0)]
)
@pytest.mark.parametrize("cell", CELLS)
def test_one_parameter_that_is_well_off_uses_up_margin(cell, parameter, column):
    net = tmnn.compile(tmnn.load_machine("chomsky/parity-check"), target="robust")
    clean = net.weights.as_cell(CELLS[cell])
    weights = Weights(clean.cell, *map(np.copy, clean.state_dict.values()))
    row = weights.cell.blocks.index(CANDIDATE) * weights.neurons + net.layout.step
    getattr(weights, parameter).reshape(len(weights.bias_hh), -1)[row, column] += 3.5
    assert 0 < analyse(weights).margin < analyse(clean).margin
    assert survives(net, weights, "_1", analyse(weights).margin)


@pytest.mark.parametrize("parameter", ["weight_ih", "weight_hh"])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_weight_that_can_turn_a_gate_leaves_no_margin(cell, parameter):
    net = tmnn.compile(tmnn.load_machine("chomsky/parity-check"), target="robust")
    weights = net.weights.as_cell(CELLS[cell])
    getattr(weights, parameter)[weights.neurons + 5, 0] = 30
    assert analyse(weights) is None


def test_the_rounding_of_a_long_sum_counts_against_the_margin():
    few, many = (tmnn.parse_machine("".join(f"s{i} 0 -> 1 R s0\n" for i in range(k))) for k in (2, 200))
    nets = [tmnn.compile(machine, target="robust").weights for machine in (few, many)]
    assert [covers_rounding(net, analyse(net).margin, 2e-5) for net in nets] == [True, False]


@pytest.mark.parametrize("by", [-0.42, 0.42])
def test_small_errors_along_a_row_add_up(by):
    net = tmnn.compile(tmnn.load_machine("chomsky/parity-check"), target="robust")
    net.weights.weight_hh[net.layout.step] += by
    analysis = analyse(net.weights)
    assert analysis is None or survives(net, net.weights, "101", analysis.margin)
