"""PyTorch's RNN, GRU or LSTM with a linear readout, computed in numpy for a batch of words at once.

A hidden state is one vector: the hidden values of each layer, and then an LSTM's cell values of each layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.stock.cells import CellState, Reals, updated

Indices = NDArray[np.intp]
# A word, as the number of each of its symbols.
Word = Sequence[int]


class CellLayer(NamedTuple):
    weight_ih: Reals
    weight_hh: Reals
    bias_ih: Reals
    bias_hh: Reals


@dataclass(frozen=True, eq=False)
class Recurrent:
    """A net's weights. `cell` is "rnn", "relu", "gru" or "lstm", and `initial` is the first hidden state.

    Row i of `embedding` is the input for symbol i. The net's *answer* is the number of the first class that
    has the greatest logit. An argument `states` has a hidden state in each row.
    """

    cell: str
    layers: tuple[CellLayer, ...]
    embedding: Reals
    initial: Reals
    readout_weight: Reals
    readout_bias: Reals

    @property
    def units(self) -> int:
        return int(self.readout_weight.shape[1])

    @property
    def weights(self) -> int:
        return sum(layer.weight_ih.size + layer.weight_hh.size for layer in self.layers)

    def part(self, number: int) -> slice:
        """Where a state has the hidden values of this layer. Past the last layer come the cell values."""
        return slice(number * self.units, (number + 1) * self.units)

    @np.errstate(all="ignore")  # A ReLU net may overflow, as it does in PyTorch.
    def step(self, states: Reals, symbols: Indices | int) -> Reals:
        """Each row of `states` after one symbol, computed in the type of `states`.

        `symbols` has the number of a symbol for each row, or one number for all.
        """
        x, following = self.embedding[symbols].astype(states.dtype), np.empty_like(states)
        for index, layer in enumerate(self.layers):
            # Outside an LSTM, the slice `c` lies past the end of a state, and so is empty.
            h, c = self.part(index), self.part(len(self.layers) + index)
            fed = x @ layer.weight_ih.T + layer.bias_ih
            recurrent = states[:, h] @ layer.weight_hh.T + layer.bias_hh
            state = CellState(states[:, h], states[:, c])
            # `updated` applies the cell's equations, and gives the new (h, c). That h is the next layer's
            # input.
            x, following[:, c] = updated(self.cell, state, fed, recurrent, _sigmoid)
            following[:, h] = x
        return following

    def after(self, word: Word, states: Reals | None = None) -> Reals:
        """Each of these states after the word. By default there is one, the initial state."""
        return reduce(self.step, word, self.initial[None] if states is None else states)

    @np.errstate(all="ignore")
    def logits(self, states: Reals) -> Reals:
        return states[:, self.part(len(self.layers) - 1)] @ self.readout_weight.T + self.readout_bias

    def answers(self, states: Reals) -> Indices:
        return np.asarray(self.logits(states).argmax(axis=1))

    def answers_to(self, words: Sequence[Word], states: Reals) -> Indices:
        """The answer after each word from each state, as [states, words]. Shorter words must come first."""
        # `hidden` has a copy of the states for each word. The words from `first` on have symbols left, so
        # only the last rows take a step.
        hidden, first = np.tile(states, (len(words), 1)), 0
        for place in range(max(map(len, words), default=0)):
            while len(words[first]) == place:
                first += 1
            symbols = np.repeat([word[place] for word in words[first:]], len(states))
            hidden[-len(symbols) :] = self.step(hidden[-len(symbols) :], symbols)
        return self.answers(hidden).reshape(len(words), len(states)).T


def _sigmoid(z: Reals) -> Reals:
    """PyTorch's formula. One that goes through tanh is 0 below −18 in float32, where this is still 1e-8."""
    return np.asarray(1 / (1 + np.exp(-z)))
