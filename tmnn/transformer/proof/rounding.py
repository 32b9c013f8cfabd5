"""GPT-2's operations on sets of vectors. Each result holds all that float32 may give, in any order of adding.

This file is what the proof assumes of a program that runs the model. With u = 2⁻²⁴:

- A sum of n products that are not zero is off by at most about n·u times the sum of their sizes.
- LayerNorm's mean and variance are such sums, and its other few operations each round once.
- GELU is off by at most 8u times its input, and is all but 0 below −10, where tanh has saturated.
- Softmax subtracts the greatest score, and its exponential is off by less than a factor of 2.

The sets come from `intervals`. `Boxes` is a table with a `middle` ± `radius` for each coordinate in each row,
and `size` is the greatest absolute value there. `hull()` is one box around all rows. A `TableSum` is the box
`fixed` plus any one row from each of its named tables, the *choices*. `by(name)` has a row for each value of
that choice, whatever the others are. `Residuals` is such a set of residual streams, with their `hull` and
their *moments*: each one's sum and sum of squares. A `Module` is a pair (weight, bias).

`each(f)` applies f to `fixed` and to every table. `widened(r)` adds r to the radius, and `rescaled(share)`
covers multiplying by any factor within `share` of 1. `TableSum.of(boxes)` has no choices, and the hull of
the boxes as the one row of its `fixed`. `low` and `high` are a box's ends, and `plus` adds two sets.
"""

import numpy as np

from tmnn.checking.provable import UnprovedError
from tmnn.transformer.gpt2 import EPSILON, Floats, gelu
from tmnn.transformer.proof.intervals import Boxes, Indices, Reals, Residuals, TableSum

Module = tuple[Floats, Floats]

# The extra thousandth covers products of errors, and the proof's own rounding in float64.
UNIT = 2.0**-24 * 1.001
_UNDERFLOW = 1e-30  # Far more than flushing tiny numbers to 0 can lose
_LARGEST = 1e12  # Even its cube fits in float32.
_NORM_ROUNDINGS = 5  # LayerNorm subtracts, scales, multiplies and adds, and a linear map adds its bias.
_SATURATED = 10  # Below minus this, GELU is all but 0.
# GELU's least value is at an input within the first, and is above the second.
_GELU_DIP, _GELU_LEAST = (-0.8, -0.7), -0.171


def relative_error(roundings: Reals | int) -> Reals:
    """The relative error of so many roundings in a row."""
    return np.expm1(np.multiply(roundings, UNIT))


def rounded(x: TableSum, roundings: int = 1) -> TableSum:
    """Widen the set by what so many roundings to float32 may add."""
    return x.each(lambda table: table.widened(relative_error(roundings) * table.size)).widened(_UNDERFLOW)


def stored(x: Residuals) -> Residuals:
    """Widen bounds on a residual stream by one rounding of each coordinate, as after an addition."""
    vectors, hull, moments = x
    error = relative_error(1) * hull.size + _UNDERFLOW
    # This is the most by which rounding can move a vector's sum, and its sum of squares.
    moved = np.array([error.sum(), (error * (2 * hull.size + error)).sum()])
    return Residuals(rounded(vectors), hull.widened(error), moments.widened(moved))


def linear(x: TableSum, module: Module, rows: Indices | slice = slice(None)) -> TableSum:
    """Bounds on `x @ weight[rows] + bias`. `x` has a coordinate for each of the `rows` only.

    The other rows, such as those of other heads, may add to the same sums, so they count towards the
    rounding.
    """
    # Each output rounds once for each weight that is not 0, and once for the bias.
    weight, bias = module[0][rows].astype(np.float64), module[1].astype(np.float64)
    error = relative_error(np.count_nonzero(module[0], axis=0) + 1)

    def apply(table: Boxes) -> Boxes:
        radius = _times(table.radius, np.abs(weight)) + error * _times(table.size, np.abs(weight))
        return Boxes(_times(table.middle, weight), radius)

    constant = Boxes.exactly(bias).widened(error * np.abs(bias) + _UNDERFLOW)
    return _in_range(x.each(apply).plus(TableSum.of(constant)))


def normed_linear(x: Residuals, norm: Module, module: Module) -> TableSum:
    """Bounds on a linear module's output, where its input is the LayerNorm of `x`.

    The two are bounded as one, so that what cancels between them does. LayerNorm's factor and gain are folded
    into the matrix `scaled`, which each table goes through. The mean, the shift and the bias add a constant.
    """
    gain, shift, weight, bias = (array.astype(np.float64) for array in (*norm, *module))
    # One mean and one factor, `scale` × (1 ± `scale_error`), hold for the whole set.
    mean, scale, scale_error = _statistics(_in_range(TableSum.of(x.hull)).fixed, x.moments.hull())
    if np.isnan(scale).any():
        raise UnprovedError("LayerNorm's variance is not held steady")
    # A coordinate that no weight reads must not overflow either, since 0 times infinity is NaN.
    normed = Boxes(shift[None], (x.hull.size + mean.size) * scale * (1 + scale_error) * np.abs(gain))
    # The call is only a check, which raises if the bound is too large.
    _in_range(TableSum.of(normed), 2.0**127)
    scaled = scale * gain[:, None] * weight
    error = relative_error(np.count_nonzero(weight, axis=0) + _NORM_ROUNDINGS) * (1 + scale_error)

    def apply(table: Boxes) -> Boxes:
        exact = Boxes(_times(table.middle, scaled), _times(table.radius, np.abs(scaled)))
        return exact.rescaled(scale_error).widened(error * _times(table.size, np.abs(scaled)))

    # The mean is taken from every coordinate, so it counts by a column's total, which the compiler makes 0.
    totals = scaled.sum(axis=0)
    constant = Boxes(-mean.middle * totals, mean.radius * np.abs(totals)).rescaled(scale_error)
    # Rounding errs in proportion to the sizes of the terms, even where those cancel.
    sizes = mean.size * np.abs(scaled).sum(axis=0) + np.abs(shift) @ np.abs(weight) + np.abs(bias)
    radius = error * sizes + _UNDERFLOW * (1 + (np.abs(gain) + 1) @ np.abs(weight))
    constant = constant.plus(Boxes.exactly(shift @ weight + bias)).widened(radius)
    return _in_range(x.vectors.each(apply).plus(TableSum.of(constant)))


def normed_rows(x: Residuals, choice: str, norm: Module, chosen: Indices) -> Boxes:
    """Bounds on the `chosen` coordinates of LayerNorm's output, with a row for each value of one choice.

    Each row gets its own bounds on the mean and the variance, which is tighter than one for the whole set. A
    row is NaN if its variance may be 0, or if it may overflow.
    """
    gain, shift = (array[chosen].astype(np.float64) for array in norm)
    rows = _in_range(x.vectors).by(choice)
    mean, scale, scale_error = _statistics(rows, x.moments.by(choice))
    rows, scaled = Boxes(rows.middle[:, chosen], rows.radius[:, chosen]), scale * gain
    exact = Boxes((rows.middle - mean.middle) * scaled, (rows.radius + mean.radius) * np.abs(scaled))
    sizes = (rows.size + mean.size) * np.abs(scaled) * (1 + scale_error) + np.abs(shift)
    error = relative_error(_NORM_ROUNDINGS) * sizes + _UNDERFLOW * (np.abs(gain) + 1)
    shifted = exact.rescaled(scale_error).plus(Boxes.exactly(shift))
    return shifted.widened(np.where(sizes < _LARGEST, error, np.nan))


def mlp(x: Residuals, norm: Module, first: Module, second: Module) -> TableSum:
    """What the MLP adds to the stream.

    `first` and `second` are the weight and bias of its two linear maps. A unit is `live` unless its input is
    sure to be so negative that GELU gives all but 0. The other units only widen the result by a tiny amount.
    """
    # Most units are off whatever the choices are, and need no tables.
    live = normed_linear(x._replace(vectors=TableSum.of(x.hull)), norm, first).fixed.high[0] > -_SATURATED
    inputs = normed_linear(x, norm, (first[0][:, live], first[1][live]))
    output = linear(_activated(inputs), (second[0][live], second[1]))
    return output.widened(_UNDERFLOW * np.abs(second[0], dtype=np.float64).sum(axis=0))


def leak(gap: float) -> float:
    """A bound on the attention that all other tokens get, if the winner leads their log-sum-exp by `gap`."""
    # The 2 is the exponential's error. Capping the gap keeps the bound from underflowing to 0.
    return 2 * float(np.exp(-min(gap, 200)))


def attended(winner: Boxes, values: Boxes, leaked: float) -> Boxes:
    """Bounds on a head's output, if all but `leaked` of its attention is on one token.

    `winner` has a row for each value that this token may have, and `values` is one box around the values of
    all tokens. Adding a small number errs by no more than that number, so the rounding of the many that leak
    is bounded by their sum, and does not grow with their count.
    """
    return winner.widened(relative_error(8) * winner.size + 8 * leaked * values.size)


def blended(values: Boxes, context: int) -> Boxes:
    """Bounds on a head's output, wherever it attends among `context` tokens whose values lie in one box."""
    return values.widened(relative_error(8 * context) * values.size)


def scaled_queries(queries: TableSum, head_width: int) -> TableSum:
    """The queries over the root of the head's width, as attention scales them.

    They are widened so that their exact products with keys hold the scores as computed.
    """
    scaled = queries.each(lambda table: Boxes(table.middle / head_width**0.5, table.radius / head_width**0.5))
    # A score rounds once for each coordinate of the query, and a few times more for the scaling.
    return rounded(scaled, queries.fixed.middle.size + 5)


def _statistics(rows: Boxes, moments: Boxes) -> tuple[Boxes, Reals, Reals]:
    """For each row, the mean that LayerNorm subtracts, its factor, and by what share that may be off.

    `rows` bounds the streams, and `moments` their sums. The variance is the mean square less the squared
    mean. Where it may be 0, the factor is NaN.
    """
    width = rows.middle.shape[1]
    # Column 0 of the moments is the sum, and column 1 the sum of squares.
    mean, square = (Boxes(moments.middle[:, [n]] / width, moments.radius[:, [n]] / width) for n in (0, 1))
    mean_error = relative_error(width + 2) * rows.size.mean(axis=1, keepdims=True)
    mean = mean.widened(mean_error)
    # A program may centre the numbers before it squares them, or subtract afterwards. This covers both.
    error = relative_error(width + 8) * (square.high + mean_error**2 + EPSILON) + 2 * mean.size * mean_error
    # `least` and `most` bound the variance, and `low` and `high` the factor, which is 1 over its root.
    least = square.low - mean.size**2 - error
    most = square.high - np.maximum(np.abs(mean.middle) - mean.radius, 0) ** 2 + error
    low = (most + EPSILON) ** -0.5 * (1 - relative_error(4))
    high = (np.where(least > 0, least, np.nan) + EPSILON) ** -0.5 * (1 + relative_error(4))
    return mean, (high + low) / 2, (high - low) / (high + low)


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
    """Bounds on GELU as float32 computes it, over each interval.

    GELU falls to its least value and then rises. So its extremes are at an interval's ends, unless the
    interval may hold that dip.
    """
    low, high = x.low, x.high
    ends = gelu(low), gelu(high)
    dips = (low < _GELU_DIP[1]) & (high > _GELU_DIP[0])
    exact = Boxes.between(np.where(dips, _GELU_LEAST, np.minimum(*ends)), np.maximum(*ends))
    error = relative_error(8) * np.maximum(high, _SATURATED)
    return exact.widened(np.where(high > -_SATURATED, error, _UNDERFLOW))


def _times(rows: Reals, matrix: Reals) -> Reals:
    """`rows @ matrix`, skipping the coordinates that are always 0."""
    live = rows.any(axis=0) & matrix.any(axis=1)
    return rows[:, live] @ matrix[live]


def _in_range(x: TableSum, largest: float = _LARGEST) -> TableSum:
    """Return `x`, if it is small enough that float32 cannot overflow on it."""
    if not (x.hull().size < largest).all():
        raise UnprovedError("an activation may overflow")
    return x
