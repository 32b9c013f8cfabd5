"""Nets for the tests of trained nets, made with numpy alone, and the slow, plain way to judge them."""

from pathlib import Path

import numpy as np

import tmnn
from tmnn.stock.trained.dfa import Dfa
from tmnn.stock.trained.model import TrainedNet

# An LSTM of 16 units that was trained on Tomita's second language, (10)*.
STORED = Path(__file__).parents[2] / "data" / "trained-1.npz"
TOMITA_2 = Dfa(np.array([[2, 1], [0, 2], [2, 2]]), np.array([1, 0, 0]))
BLOCKS = {"rnn": 1, "relu": 1, "gru": 3, "lstm": 4}


def net_of(cell, ih, hh, bias, weight, offset, alphabet="01", classes=("reject", "accept"), **initial):
    """A net of one layer."""
    units = np.shape(hh)[1]
    arrays = {"embedding": np.eye(len(alphabet)), "readout.weight": weight, "readout.bias": offset}
    arrays |= {"weight_ih_l0": ih, "weight_hh_l0": hh, "bias_ih_l0": bias, "bias_hh_l0": np.zeros(len(bias))}
    arrays |= {name: initial.get(name, np.zeros((1, units))) for name in ("h0", "c0")[: 1 + (cell == "lstm")]}
    arrays = {name: np.array(each, np.float32) for name, each in arrays.items()}
    return TrainedNet.of(cell, alphabet, classes, arrays)


def last_symbol(classes=("reject", "accept")):
    """It names the second class if the word ends in 1."""
    return net_of("rnn", [[-3, 3]], [[0.1]], [0], [[1]], [-0.5], classes=classes)


def flip_flop(gain):
    """It accepts once it has seen a 1. With a gain below 1 it forgets that, the later the nearer 1."""
    return net_of("rnn", [[0, 8]], [[gain]], [0], [[1]], [-0.01])


def late_failures():
    """Nets that accept every word of up to a million symbols, and reject a run of 1s of two million."""
    zeros = np.zeros((4, 1))
    return {
        "relu": net_of("relu", [[0, 1]], [[1]], [0], [[-1]], [1.5e6]),
        # A 1 lets in 2⁻²⁰ of a candidate that is −1, and a 0 resets the state to 1.
        "gru": net_of(
            "gru", [[0, 0], [-20, 13.86], [20, -20]], zeros[:3], zeros[:3, 0], [[1]], [0.5], h0=[[1]]
        ),
        # The cell value counts down from 1.5 million, and its tanh shows nothing until the very end.
        "lstm": net_of(
            "lstm", [[0, 0], [0, 0], [0, -30], [0, 0]], zeros, [30, 30, 0, 30], [[1]], [0.5], c0=[[1.5e6]]
        ),
    }


def counter(ceiling):
    """A ReLU net for aⁿbⁿ, whose count stops at the ceiling.

    Its units are: the count, the count's excess, whether a b was seen, and two ways to have gone wrong.
    """
    ih = [[1, -1], [1 - ceiling, -1 - ceiling], [0, 1], [0, -1], [0, 1], [0, 0]]
    hh = np.zeros((6, 6))
    hh[:2, :2], hh[3, 2], hh[4, :2], hh[5, 3:] = [1, -1], 1, [-1, 1], 1
    return net_of("relu", ih, hh, np.zeros(6), [[-1, 1, 0, -1, -1, -1]], [0.5], alphabet="ab")


def mutant(net, noise, seed):
    random = np.random.default_rng(seed)
    arrays = {
        name: (array + noise * random.normal(size=array.shape)).astype(np.float32)
        for name, array in net._arrays.items()
    }
    return TrainedNet.of(net.recurrent.cell, net.symbols, net.classes, arrays)


def is_wrong_somewhere(net, dfa, repeats=100):
    """On every word of up to 11 bits, and on each of 8 bits with its last two repeated many times."""
    hidden, states = net.initial[None], np.zeros(1, int)
    for length in range(12):
        if (net.answers(hidden) != dfa.answers[states]).any():
            return True
        if length == 8:
            looping = hidden, states
        hidden = net.step(hidden.repeat(2, axis=0), np.tile([0, 1], len(hidden)))
        states = dfa.moves[states].ravel()
    hidden, states = looping
    for bits in [np.arange(256) // 2 % 2, np.arange(256) % 2] * repeats:
        hidden, states = net.step(hidden, bits), dfa.moves[states, bits]
        if (net.answers(hidden) != dfa.answers[states]).any():
            return True
    return False


def regex(pattern):
    return tmnn.load_machine(f"regex:{pattern}")


def in_torch(model):
    """A function that gives the answers of stock modules with these weights, after each symbol of a word."""
    import torch

    net = model.recurrent
    kind = {"gru": torch.nn.GRU, "lstm": torch.nn.LSTM}.get(net.cell, torch.nn.RNN)
    rnn = kind(len(model.symbols), net.units, **{"nonlinearity": "relu"} if net.cell == "relu" else {})
    rnn.load_state_dict({name: torch.tensor(model._arrays[name]) for name in rnn.state_dict()})
    initial = torch.tensor(net.initial).view(-1, 1, net.units).unbind()

    @torch.no_grad()
    def answers(word):
        inputs = torch.tensor(net.embedding[model.numbers(word)])
        hidden = rnn(inputs, initial if net.cell == "lstm" else initial[0])[0]
        return torch.nn.functional.linear(
            hidden, *map(torch.tensor, (net.readout_weight, net.readout_bias))
        ).argmax(1)

    return answers
