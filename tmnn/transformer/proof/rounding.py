"""GPT-2's operations on sets of vectors. Each result holds all that float32 may give, in any order of adding.

This file is what the proof assumes of a program that runs the model. With u = 2⁻²⁴:

- A sum of n products that are not zero is off by at most about n·u times the sum of their sizes.
- LayerNorm's mean and variance are such sums, and its other few operations each round once.
- GELU is off by at most 8u times its input, and is all but 0 below −10, where tanh has saturated.
- Softmax subtracts the greatest score, and its exponential is off by less than a factor of 2.
"""

import numpy as np

from tmnn.checking.provable import UnprovedError
from tmnn.transformer.gpt2 import EPSILON, Floats, gelu
from tmnn.transformer.proof.intervals import Boxes, Reals, TableSum

Module = tuple[Floats, Floats]

# The extra thousandth covers products of errors, and the proof's own rounding in float64.
UNIT = 2.0**-24 * 1.001
_UNDERFLOW = 1e-30
_LARGEST = 1e12  # Even its cube fits in float32.
_SATURATED = 10
_GELU_DIP, _GELU_LEAST = (-0.8, -0.7), -0.171


def relative_error(roundings: Reals | int) -> Reals:
    """The relative error of so many roundings in a row."""
    return np.expm1(np.multiply(roundings, UNIT))


def rounded(x: TableSum, roundings: int = 1) -> TableSum:
    """Widen the set by what so many roundings to float32 may add."""
    return x.each(lambda table: table.widened(relative_error(roundings) * table.size)).widened(_UNDERFLOW)


def linear(x: TableSum, module: Module) -> TableSum:
    """Bounds on `x @ weight + bias`."""
    weight, bias = (array.astype(np.float64) for array in module)
    error = relative_error(np.count_nonzero(weight, axis=0) + 1)

    def apply(table: Boxes) -> Boxes:
        radius = _times(table.radius, np.abs(weight)) + error * _times(table.size, np.abs(weight))
        return Boxes(_times(table.middle, weight), radius)

    return _in_range(
        x.each(apply).plus(TableSum.of(Boxes.exactly(bias))).widened(error * np.abs(bias) + _UNDERFLOW)
    )


def normed_linear(x: TableSum, norm: Module, module: Module) -> TableSum:
    """LayerNorm and the linear map after it are bounded as one, so that what cancels between them does."""
    gain, shift, weight, bias = (array.astype(np.float64) for array in (*norm, *module))
    width, hull = len(gain), _in_range(x).hull()
    mean_error = relative_error(width + 2) * hull.size.mean()
    mean = abs(hull.middle.mean()) + hull.radius.mean() + mean_error
    scale, scale_error = _reciprocal_deviation(hull, mean, mean_error)

    scaled = scale * gain[:, None] * weight
    totals = scaled.sum(axis=0)
    centred = scaled - totals / width
    error = relative_error(np.count_nonzero(weight, axis=0) + 5) * (1 + scale_error)

    def apply(table: Boxes) -> Boxes:
        exact = Boxes(_times(table.middle, centred), _times(table.radius, np.abs(centred)))
        return exact.widened(scale_error * exact.size + error * _times(table.size, np.abs(scaled)))

    sizes = mean * np.abs(scaled).sum(axis=0) + np.abs(shift) @ np.abs(weight) + np.abs(bias)
    radius = (1 + scale_error) * mean_error * np.abs(totals) + error * sizes
    radius += _UNDERFLOW * (1 + (np.abs(gain) + 1) @ np.abs(weight))
    return _in_range(x.each(apply).plus(TableSum.of(Boxes.exactly(shift @ weight + bias))).widened(radius))


def mlp(x: TableSum, norm: Module, first: Module, second: Module) -> TableSum:
    """What the MLP adds to the stream."""
    # Most units are off whatever the choices are, and need no tables.
    live = normed_linear(TableSum.of(x.hull()), norm, first).fixed.high[0] > -_SATURATED
    inputs = normed_linear(x, norm, (first[0][:, live], first[1][live]))
    added = linear(_activated(inputs), (second[0][live], second[1]))
    return added.widened(_UNDERFLOW * np.abs(second[0], dtype=np.float64).sum(axis=0))


def leak(gap: float, context: int) -> float:
    """A bound on the attention that all other tokens get, if each scores at least `gap` below the winner."""
    return 2 * context * float(np.exp(-min(gap, 200)))


def attended(winner: Boxes, values: Boxes, leaked: float) -> Boxes:
    """A head's output, if all but `leaked` of its attention is on the winner. `values` holds every value.

    Adding a small number errs by no more than that number, so the many that leak count only by their sum.
    """
    return winner.widened(relative_error(8) * winner.size + 8 * leaked * values.size)


def blended(values: Boxes, context: int) -> Boxes:
    """A head's output, wherever it attends."""
    return values.widened(relative_error(8 * context) * values.size)


def scaled_queries(queries: TableSum, head_width: int) -> TableSum:
    """Widened so that their exact products with keys hold the scores as computed."""
    scaled = queries.each(lambda table: Boxes(table.middle / head_width**0.5, table.radius / head_width**0.5))
    return rounded(scaled, queries.fixed.middle.size + 5)


def _reciprocal_deviation(hull: Boxes, mean: float, mean_error: float) -> tuple[float, float]:
    """What LayerNorm multiplies by, and by what fraction of that it may be off."""
    most = float((hull.size**2).mean())
    least = float((np.maximum(np.abs(hull.middle) - hull.radius, 0) ** 2).mean()) - mean**2
    error = relative_error(hull.middle.size + 8) * (most + mean_error**2 + EPSILON) + 2 * mean * mean_error
    if not least - error > 0:
        raise UnprovedError("LayerNorm's variance is not held steady")
    low = (most + mean_error**2 + error + EPSILON) ** -0.5 * (1 - relative_error(4))
    high = (least - error + EPSILON) ** -0.5 * (1 + relative_error(4))
    return float(high + low) / 2, float((high - low) / (high + low))


def _activated(x: TableSum) -> TableSum:
    """Bounds on GELU of each unit.

    GELU is not linear, so a unit's bounds can depend on only one of the choices. Each unit gets a row for
    every value of the choice that moves its input most, and that row holds for all values of the others.
    """
    if not x.choices:
        return TableSum.of(_gelu(x.fixed))
    spreads = [table.hull().radius[0] for table in x.choices.values()]
    strongest = np.argmax(spreads, axis=0)
    tables = {}
    for number, name in enumerate(x.choices):
        middle, radius = _gelu(x.by(name))
        tables[name] = Boxes(middle * (strongest == number), radius * (strongest == number))
    return TableSum(Boxes.exactly(np.zeros(len(strongest))), tables)


def _gelu(x: Boxes) -> Boxes:
    """GELU falls to its least value and then rises, so the ends of an interval tell all but that."""
    low, high = x.low, x.high
    ends = gelu(low), gelu(high)
    dips = (low < _GELU_DIP[1]) & (high > _GELU_DIP[0])
    exact = Boxes.between(np.where(dips, _GELU_LEAST, np.minimum(*ends)), np.maximum(*ends))
    return exact.widened(
        np.where(high > -_SATURATED, relative_error(8) * np.maximum(high, _SATURATED), _UNDERFLOW)
    )


def _times(rows: Reals, matrix: Reals) -> Reals:
    """`rows @ matrix`, skipping the coordinates that are always 0."""
    live = rows.any(axis=0) & matrix.any(axis=1)
    return rows[:, live] @ matrix[live]


def _in_range(x: TableSum) -> TableSum:
    """Return `x`, if it is small enough that float32 cannot overflow on it."""
    if not (x.hull().size < _LARGEST).all():
        raise UnprovedError("an activation may overflow")
    return x
