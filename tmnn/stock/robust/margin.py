"""From any weights to the circuit of bits that they compute, and to how much noise that can take.

In a robust net each hidden value stands for a bit, and is close to ±`level`, a constant of the kind of cell.
A *tick* updates them all by x ← [K·x + L·u + c ≥ 1], in integers, where u has an input *line* for each
symbol. One more line is on at the first tick only, and sets the initial bits. A parameter has a *block* of
rows for the candidate and for each gate. The candidate's block holds the circuit, and each gate is held open
(its role is +1) or shut (−1). `stock/cells.py` makes such weights, and this file goes the other way.

Each parameter is split into the nearest whole multiple of a unit, which gives the circuit, and a rest.
Suppose that every hidden value is within ε of its bit's level. A neuron's input is then the circuit's, which
is at least one unit from zero, give or take the rests, ε times the row's absolute sum, and the noise. If what
is left brings every neuron back to within ε, then by induction the net has the circuit's bits at every tick.

The *margin* is the most noise for which some ε does that. The noise may move every parameter, the zeros too,
and every hidden value and LSTM cell value after every tick, each by that much and in any direction.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from tmnn.stock.cells import CANDIDATE, Bits, Indices, Reals, Weights, sigmoid

# The values of ε that are tried, as a column. All are below a bit's level, so its sign can be read.
_TOLERANCES = np.geomspace(1e-7, 0.5, 120)[:, None]
# An LSTM's cell values are about ±1, and the induction also shows that they stay within this.
_LARGEST_CELL = 2.0
# The margins that are tried are the numbers with two digits, from 10⁻⁹ up to 0.99.
_MARGINS = [float(f"{digits}e{exponent}") for exponent in range(-10, -1) for digits in range(10, 100)]
# Far more than float64 can lose in a row's sum, as a share of its terms.
_ROUNDING = 1e-10
# Besides its recurrent weights a row has a line and two biases, and the parameters are rounded themselves.
_FURTHER_ROUNDINGS = 4
# In epsilons. Runtimes approximate the tanh and the sigmoid, and this is generous to them.
_TANH_ERROR = 64
# Sums of the circuit's integers must be exact.
_LARGEST_MULTIPLE = 2**30


class BitCircuit(NamedTuple):
    """The circuit x ← [K·x + L·u + c ≥ 1], which starts from the bits `initial`.

    `rows`, `columns` and `values` are K's entries that are not zero, sorted by row. `feeds` is L, as
    [neurons, symbols], and `constants` is c.
    """

    rows: Indices
    columns: Indices
    values: Indices
    feeds: Indices
    constants: Indices
    initial: Bits

    def fed(self) -> Indices:
        """L·u + c for each line, and last for no line."""
        return np.vstack([self.feeds.T, np.zeros_like(self.constants)]) + self.constants


class Analysis(NamedTuple):
    circuit: BitCircuit
    margin: float


def analyse(weights: Weights) -> Analysis | None:
    """The circuit that the weights compute, and their margin. It is None if no margin is found.

    The unit is not stored, so it is guessed from the largest recurrent weight of each neuron's candidate.
    """
    candidate = weights.weight_hh[_block(weights, weights.cell.blocks.index(CANDIDATE))]
    largest = np.sort(np.maximum(candidate.max(axis=1), -candidate.min(axis=1)))
    with np.errstate(all="ignore"):
        # The largest weight of a usual row, times `level`, is one unit or two. A wrong guess only finds no
        # margin. This median counts a row by its size, so that rows without recurrent weights do not sway it.
        so_far = largest.cumsum(dtype=np.float64)
        usual = float(largest[np.searchsorted(so_far, so_far[-1] / 2)]) * weights.cell.level
        for unit in (usual, usual / 2):
            if unit > 0 and largest.max() / unit < _LARGEST_MULTIPLE:
                bounds = _Bounds(weights, unit)
                if margin := bounds.margin():
                    return Analysis(bounds.circuit, margin)
    return None


def covers_rounding(weights: Weights, margin: float, epsilon: float) -> bool:
    """Whether a margin takes in all the rounding of a float with this epsilon, in any order of adding.

    A sum of n terms loses at most n·epsilon of their absolute sum. That must be less than what the noise may
    add to a row through all its weights together. The margin must also cover the error of the tanh.
    """
    # `entries` has the row, column and value of each recurrent weight that is not 0. `others` bounds each
    # row's terms from the line and the biases, and `lost` what its sum may lose.
    rows, _, values = weights.entries
    others = abs(weights.weight_ih).max(axis=1) + abs(weights.bias_ih) + abs(weights.bias_hh)
    terms = np.bincount(rows, minlength=len(others)) + _FURTHER_ROUNDINGS
    lost = epsilon * terms * (np.bincount(rows, abs(values), len(others)) + others)
    allowed = margin * weights.neurons * weights.cell.level
    return bool(lost.max() < allowed and epsilon * _TANH_ERROR < margin)


def _block(weights: Weights, number: int) -> slice:
    """The rows of a parameter that belong to the gate or candidate with this number."""
    return slice(number * weights.neurons, (number + 1) * weights.neurons)


def _whole(values: Reals) -> Indices:
    """The nearest integers, clipped so that sums of them stay exact."""
    return np.rint(np.clip(values, -_LARGEST_MULTIPLE, _LARGEST_MULTIPLE)).astype(np.int64)


class _Bounds:
    """The circuit that the weights round to, for one unit, and the bounds that decide its margin.

    `_clearance` is how far from zero a neuron's input is sure to be if the neurons that feed it are exactly
    at their levels. Neurons that have the same bounds are of one *kind*, and each kind is tested only once.
    """

    def __init__(self, weights: Weights, unit: float) -> None:
        """Round the candidate's parameters to multiples of `unit`, and sum up what that leaves over.

        In units, a recurrent weight times `level` is K, a line's weight is 2·L, and a bias is the row's sum
        of K plus 2·c − 1. With bits as ±1, a neuron's input is then 2·(K·x + L·u + c) − 1, which is odd. So
        the clearance is one unit less the rests.
        """
        self._cell, size = weights.cell, weights.neurons
        level, block = self._cell.level, _block(weights, self._cell.blocks.index(CANDIDATE))
        rows, columns, values = weights.entries
        fed = weights.weight_ih.astype(np.float64)
        bias = weights.bias_ih.astype(np.float64) + weights.bias_hh
        # For each row, `sums` adds up the sizes of its recurrent weights, and `reach` is the most that a line
        # adds. `by_block` has those and the bias, as [3, blocks, neurons].
        sums, reach = np.bincount(rows, abs(values), len(bias)), abs(fed).max(axis=1)
        by_block = np.reshape([sums, bias, reach], (3, -1, size))
        # In a GRU, the reset gate does not scale this part of the candidate's input: a line and its bias. The
        # candidate is a GRU's last block, and no other cell uses this.
        outside_reset = reach[-size:] + abs(weights.bias_ih[-size:])

        # From here on, only the candidate's block of each parameter counts.
        inside = (block.start <= rows) & (rows < block.stop)
        rows, columns, values = rows[inside] - block.start, columns[inside], values[inside] * level
        # The last column is the line that is on at the first tick only.
        fed, start, bias = fed[block, :-1], fed[block, -1], bias[block]
        multiples, feeds = _whole(values / unit), _whole(fed / unit / 2)
        row_sums = np.bincount(rows, multiples, size)
        constants = _whole((bias / unit - row_sums + 1) / 2)
        rest_of_bias = bias - unit * (row_sums + 2 * constants - 1)
        with_a_line = abs(rest_of_bias[:, None] + fed - 2 * unit * feeds).max(axis=1)
        rests = np.bincount(rows, abs(values - unit * multiples), size)
        # The first tick is different: the state is zero, and only the last line is on.
        clearance = np.minimum(unit - rests - np.maximum(abs(rest_of_bias), with_a_line), abs(bias + start))
        # This allows for the rounding of the analysis itself.
        clearance -= _ROUNDING * abs(by_block).sum(axis=0).max(axis=0)
        # The margin depends on only these numbers of a neuron, and most neurons share theirs with others.
        kinds = np.unique(np.vstack([clearance, outside_reset, *by_block]), axis=1)
        self._clearance, self._outside_reset = kinds[:2]
        # For each block and kind of neuron: the row's absolute sum, its bias, and the most that a line adds.
        self._sums, self._biases, self._fed = np.split(kinds[2:], 3)
        used = multiples != 0
        initial = bias + start > 0
        self.circuit = BitCircuit(rows[used], columns[used], multiples[used], feeds, constants, initial)

    def margin(self) -> float:
        """The greatest of the `_MARGINS` that is tolerated, by bisection, or 0 if none is."""
        tolerated = bisect_left(_MARGINS, True, key=lambda noise: not self._tolerates(noise))
        return _MARGINS[tolerated - 1] if tolerated else 0.0

    def _tolerates(self, noise: float) -> bool:
        """Whether, for some ε, a tick under this noise takes errors of up to ε to errors of up to ε.

        The arrays have a row for each ε and a column for each kind of neuron. `drive` is the least distance
        of the candidate's input from zero, and `error` the most by which the new hidden value can miss its
        level.
        """
        cell, tolerance = self._cell, _TOLERANCES
        largest = cell.level + tolerance
        # Noise reaches a row through each recurrent weight, the weight of one line, and the two biases.
        row_noise = noise * (len(self.circuit.initial) * largest + 3)
        drive = self._clearance - tolerance * self._sums[cell.blocks.index(CANDIDATE)] - row_noise
        # For each gate, the most by which it can be off from open or from shut.
        leaks = [
            sigmoid(largest * self._sums[block] + self._fed[block] + row_noise - role * self._biases[block])
            for block, role in enumerate(cell.blocks)
            if role != CANDIDATE
        ]
        if cell.name == "rnn":
            error = 1 - np.tanh(drive)
        elif cell.name == "gru":
            reset, update = leaks
            # The reset gate scales all of the candidate's input but the part that comes from the lines.
            drive = (1 - reset) * drive - reset * (self._outside_reset + 2 * noise)
            # The update gate lets in some of the old value. That pulls the new one short of its level if the
            # old bit was the opposite, and past it if the old value was too large.
            error = 1 - (1 - update) * np.tanh(drive) + update * largest
            error = np.maximum(error, update * tolerance)
        else:
            entry, forget, output = leaks
            # The forget gate lets in some of the old cell value. `least` bounds the new hidden value's size
            # from below, and tanh(1 + cell_error) from above.
            cell_error = forget * _LARGEST_CELL + noise
            least = (1 - output) * np.tanh((1 - entry) * np.tanh(drive) - cell_error)
            error = np.maximum(cell.level - least, np.tanh(1 + cell_error) - cell.level)
            error = np.where(1 + cell_error <= _LARGEST_CELL, error, np.inf)
        return bool(((drive > 0) & (error + noise <= tolerance)).all(axis=1).any())
