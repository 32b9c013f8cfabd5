"""PyTorch's three *stock* cells, `nn.RNN`, `nn.GRU` and `nn.LSTM`: their parameters and their equations.

`robust/building.py` compiles a machine to a *circuit of bits*. A *tick* updates all its bits x by x ← [K·x +
L·u + c ≥ 1], in integers. The input u has a *line* for each symbol, and at most one line is on. With h = 2x −
1 that is the sign of 2·(K·x + L·u + c) − 1, which is odd and so never 0. An RNN takes the tanh of that sum
times `GAIN`, which is close to ±1. A GRU or an LSTM computes the same as its candidate, and holds its gates
so that the candidate replaces the state.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted

Bits = NDArray[np.bool_]
Indices = NDArray[np.int64]
Reals = NDArray[np.floating]
CellName = Literal["rnn", "gru", "lstm"]

# A power of two, so that bfloat16 holds the weights. Twice as much would leave float32 no gradient.
GAIN = 8.0
# The roles of a block of rows: a gate that is held at 1, a gate that is held at 0, or the candidate. A gate's
# role is also the sign of its bias.
OPEN, SHUT, CANDIDATE = 1, -1, 0


class Cell(NamedTuple):
    """A kind of cell. It stores a bit as a hidden value of ±`level`.

    PyTorch stacks a block of rows for each gate and for the candidate in every parameter. `blocks` has their
    roles, in that order.
    """

    name: CellName
    blocks: tuple[int, ...]
    level: float


CELLS: dict[str, Cell] = {
    "rnn": Cell("rnn", (CANDIDATE,), 1.0),
    "gru": Cell("gru", (OPEN, SHUT, CANDIDATE), 1.0),  # reset, update
    "lstm": Cell("lstm", (OPEN, SHUT, CANDIDATE, OPEN), math.tanh(1)),  # input, forget; output
}
PARAMETERS = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")


def require_room(cell: Cell, neurons: int) -> None:
    """Refuse a net whose recurrent matrix, in this cell, would have more numbers than the limit allows."""
    limits.ROBUST_NUMBERS.enforce(len(cell.blocks) * neurons**2)


class CellState(NamedTuple):
    """The hidden values, and the cell values that only an LSTM uses."""

    h: Reals
    c: Reals


@dataclass(frozen=True, eq=False)
class Weights:
    """The four parameters of a one-layer cell, named and shaped as in PyTorch."""

    cell: Cell
    weight_ih: Reals
    weight_hh: Reals
    bias_ih: Reals
    bias_hh: Reals

    @classmethod
    def of_circuit(cls, feeds: Reals, matrix: Reals, constants: Reals, initial: Bits) -> "Weights":
        """The RNN that computes the circuit x ← [K·x + L·u + c ≥ 1].

        `feeds` is L, as [neurons, symbols], `matrix` is K, and `constants` is c. Since x = (h + 1) / 2, the
        sum 2·(K·x + L·u + c) − 1 is K·h + 2·L·u plus a bias, and all of that is multiplied by the gain.

        PyTorch starts from a state of zeros, so the RNN gets one further input line, which is on at the first
        tick only. Its weights, `start`, cancel the bias and set the `initial` bits.
        """
        bias = GAIN * (matrix.sum(axis=1) + 2 * constants - 1)
        start = np.where(initial, GAIN, -GAIN) - bias
        arrays = np.column_stack([2 * GAIN * feeds, start]), GAIN * matrix, np.zeros_like(bias), bias
        return cls(CELLS["rnn"], *(np.asarray(array, np.float32) for array in arrays))

    @property
    def neurons(self) -> int:
        return int(self.weight_hh.shape[1])

    @property
    def state_dict(self) -> dict[str, Reals]:
        arrays = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        return dict(zip(PARAMETERS, arrays, strict=True))

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Reals]:
        """The row, column and value of each recurrent weight that is not zero, row by row."""
        rows, columns = np.nonzero(self.weight_hh)
        return rows, columns, self.weight_hh[rows, columns].astype(np.float64)

    def as_cell(self, cell: Cell) -> "Weights":
        """The same circuit in another cell. Only an RNN's weights can be converted.

        They become the candidate's block. The gates get no weights, and a bias that holds them open or shut.
        """
        if cell == self.cell:
            return self
        if self.cell.name != "rnn":
            message = f"these are the weights of the cell {quoted(self.cell.name)}, not {quoted(cell.name)}"
            raise TmnnError(message, "only an RNN's can be turned into another cell's")
        require_room(cell, self.neurons)

        def stacked(array: Reals, gate: float = 0) -> Reals:
            """A parameter with `array` as the candidate's block, and ±`gate` in each open or shut gate's."""
            parts = [array if role == CANDIDATE else np.full_like(array, role * gate) for role in cell.blocks]
            return np.concatenate(parts) + 0  # Adding zero leaves no -0.

        # A gate's bias is twice the gain, as the sigmoid of that is as near to 1 as the tanh of the gain. The
        # recurrent weights are divided by the level, to make up for an LSTM's smaller hidden values.
        biases = stacked(self.bias_ih), stacked(self.bias_hh, gate=2 * GAIN)
        return Weights(cell, stacked(self.weight_ih), stacked(self.weight_hh / cell.level), *biases)

    def zeros(self) -> CellState:
        return CellState(np.zeros(self.neurons), np.zeros(self.neurons))

    def tick(self, state: CellState, line: int | None) -> CellState:
        """One update in float64, with this input line on, or none."""
        fed = self.bias_ih.astype(np.float64) + (0 if line is None else self.weight_ih[:, line])
        return updated(self.cell.name, state, fed, self._times_hh(state.h) + self.bias_hh)

    @cached_property
    def _dense(self) -> Reals | None:
        """The recurrent matrix in float64 if it has too few zeros to skip, as with noise on it; else None."""
        is_dense = np.count_nonzero(self.weight_hh) > self.weight_hh.size // 16
        return self.weight_hh.astype(np.float64) if is_dense else None

    def _times_hh(self, h: Reals) -> Reals:
        """The recurrent matrix times `h`. For a sparse matrix, `bincount` adds up each row's terms."""
        if self._dense is not None:
            return self._dense @ h
        rows, columns, values = self.entries
        return np.asarray(np.bincount(rows, values * h[columns], len(self.weight_hh)), np.float64)


def sigmoid(z: Reals) -> Reals:
    """The logistic function. It goes through tanh, which cannot overflow as an exponential can."""
    return np.asarray((1 + np.tanh(z / 2)) / 2)


def updated(
    cell: str, state: CellState, fed: Reals, recurrent: Reals, sigmoid: Callable[[Reals], Reals] = sigmoid
) -> CellState:
    """The next state by a cell's equations, for one state or for a batch with a row for each.

    `cell` is "rnn", "relu", "gru" or "lstm". `fed` is weight_ih·x + bias_ih for the input x, and `recurrent`
    is weight_hh·h + bias_hh. They come apart because a GRU's reset gate scales only the second.
    """
    total, (h, c) = fed + recurrent, state
    if cell in ("rnn", "relu"):
        return CellState(np.tanh(total) if cell == "rnn" else np.maximum(total, 0), c)
    units = h.shape[-1]
    # The first axis of `blocks` is the gate or candidate, in PyTorch's order.
    blocks = total.reshape(*h.shape[:-1], -1, units).swapaxes(0, -2)
    if cell == "gru":
        reset, update = sigmoid(blocks[:2])
        candidate = np.tanh(fed[..., -units:] + reset * recurrent[..., -units:])
        return CellState((h - candidate) * update + candidate, c)
    # This is an LSTM. `entry` is its input gate, and block 2 is its candidate, which takes tanh instead.
    entry, forget, _, output = sigmoid(blocks)
    c = forget * c + entry * np.tanh(blocks[2])
    return CellState(output * np.tanh(c), c)
