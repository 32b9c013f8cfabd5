"""The margin holds against noise that is chosen to hurt, and is not far below what such noise can do."""

import numpy as np
import pytest

import tmnn
from tmnn.targets.robust.cells import CANDIDATE, CELLS, CellState, Weights
from tmnn.targets.robust.margin import analyse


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
