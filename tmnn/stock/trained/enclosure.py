"""Arithmetic on sets of vectors. Each result holds all that the operation can give in float32.

A set is known in two ways at once, and lies in both. It has an interval for each coordinate, which is tight
where a gate saturates. It is also a zonotope, which keeps how the coordinates vary together, and so shrinks
wherever the net contracts. Arrays have a row for each coordinate and a column for each set of a batch.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tmnn.stock.cells import Reals

# The relative error of one rounding to float32, with a tenth more for products of errors and for the float64
# in which the intervals are computed. That is enough for sums of up to a million terms.
UNIT = 2.0**-24 * 1.1
# What is allowed for the absolute error of tanh and of the sigmoid. It too has a tenth more.
CURVE_ERROR = 2.0**-20 * 1.1
# Each zonotope grows by this share of its magnitude, which covers the float64 of the next operation on it.
_OUTWARDS = 2.0**-30
_UNDERFLOW, _LARGEST = 1e-30, 1e30


class Enclosure(NamedTuple):
    """The x with low ≤ x ≤ high and |x − centre − Σ εₖ·generators[k]| ≤ error, for some εₖ in [−1, 1].

    `generators` is [k, coordinates, sets], and the other arrays are [coordinates, sets]. The operands of one
    operation share their εₖ.
    """

    low: Reals
    high: Reals
    centre: Reals
    generators: Reals
    error: Reals

    @classmethod
    def of(cls, low: Reals, high: Reals, centre: Reals, generators: Reals, error: Reals) -> "Enclosure":
        """An enclosure whose zonotope is rounded outwards, and whose intervals are cut down to that."""
        spread = np.abs(generators).sum(axis=0)
        error = error + _OUTWARDS * (np.abs(centre) + spread + error)
        low, high = np.maximum(low, centre - spread - error), np.minimum(high, centre + spread + error)
        return cls(low, high, centre, generators, error)

    @classmethod
    def box(cls, low: Reals, high: Reals) -> "Enclosure":
        """The sets that are just these intervals. Their one generator is 0, and their radius is all error."""
        low, high = np.array(low, np.float64, order="C"), np.array(high, np.float64, order="C")
        return cls.of(low, high, (low + high) / 2, np.zeros((1, *low.shape)), (high - low) / 2)

    @classmethod
    def joined(cls, parts: Iterable["Enclosure"], axis: int) -> "Enclosure":
        """Concatenate enclosures: along axis -1 to have more sets, or along -2 to have more coordinates."""
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))

    @property
    def size(self) -> Reals:
        """A bound on each coordinate's magnitude, never so small that float32 would flush it to 0."""
        return np.maximum(np.abs(self.low), np.abs(self.high)) + _UNDERFLOW

    @property
    def radius(self) -> Reals:
        return (self.high - self.low) / 2

    def sets(self, chosen: Any) -> "Enclosure":
        """The sets of the batch that have these indices."""
        return Enclosure(*(array.take(chosen, axis=-1) for array in self))

    def coordinates(self, chosen: slice) -> "Enclosure":
        return Enclosure(*(array[..., chosen, :] for array in self))

    def within(self, low: Reals | float, high: Reals | float) -> "Enclosure":
        """The sets with their intervals cut down to these further bounds, which the caller knows to hold."""
        return self._replace(low=np.maximum(self.low, low), high=np.minimum(self.high, high))

    def widened(self, amount: Reals | float) -> "Enclosure":
        return self._replace(low=self.low - amount, high=self.high + amount, error=self.error + amount)

    def rounded(self, times: int = 1) -> "Enclosure":
        """The sets after so many roundings to float32.

        Rounding is monotonic, so each end of an interval moves by a share of its own magnitude.
        """
        below, above = (times * UNIT * np.abs(end) + _UNDERFLOW for end in (self.low, self.high))
        error = self.error + np.maximum(below, above)
        return self._replace(low=self.low - below, high=self.high + above, error=error)

    def negated(self) -> "Enclosure":
        return Enclosure(-self.high, -self.low, -self.centre, -self.generators, self.error)

    def plus(self, other: "Enclosure") -> "Enclosure":
        """The exact sum. The caller allows for its rounding."""
        return Enclosure.of(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))

    def times(self, other: "Enclosure") -> "Enclosure":
        """The exact product, coordinate by coordinate. The caller allows for its rounding.

        With a and b the intervals' middles, xy = bx + ay − ab + (x − a)(y − b). All but the last term is
        linear, and so keeps the generators. The last is at most the product of the radii, and counts as
        error.
        """
        a, b = self.low + self.radius, other.low + other.radius
        corners = np.array([x * y for x in (self.low, self.high) for y in (other.low, other.high)])
        centre = b * self.centre + a * other.centre - a * b
        generators = b * self.generators + a * other.generators
        error = np.abs(b) * self.error + np.abs(a) * other.error + self.radius * other.radius
        return Enclosure.of(corners.min(axis=0), corners.max(axis=0), centre, generators, error)

    def linear(self, weight: Reals, bias: Reals, terms: int) -> "Enclosure":
        """Enclose weight·x + bias, with the rounding of float32. It is NaN wherever that might overflow.

        `terms` is the number of terms in the whole sum that this is a part of, which may be added in any
        order. Each addition may lose one `UNIT` of `sizes`, the sum of the terms' magnitudes.
        """
        weight, bias = weight.astype(np.float64), bias.astype(np.float64)[:, None]
        middle, radius = weight @ (self.low + self.radius) + bias, np.abs(weight) @ self.radius
        zonotope = weight @ self.centre + bias, weight @ self.generators, np.abs(weight) @ self.error
        sizes = np.abs(weight) @ self.size + np.abs(bias)
        rounding = np.where(sizes < _LARGEST, terms * (UNIT * sizes + _UNDERFLOW), np.nan)
        return Enclosure.of(middle - radius, middle + radius, *zonotope).widened(rounding)

    def tanh(self) -> "Enclosure":
        return self._curve(1, 0)

    def sigmoid(self) -> "Enclosure":
        return self._curve(0.5, 0.5)

    def _curve(self, scale: float, shift: float) -> "Enclosure":
        """Enclose scale·tanh(scale·x) + shift, which is tanh or the sigmoid, as float32 computes it.

        The zonotope follows a line with the slope of the chord. The curve is furthest from that at an end of
        the interval, or at ±`tangent`, where it has the same slope.
        """
        low, high = (scale * np.tanh(scale * end) + shift for end in (self.low, self.high))
        slope = np.clip((high - low) / (2 * self.radius + _UNDERFLOW), _UNDERFLOW, scale**2)
        tangent = np.arccosh(scale / np.sqrt(slope)) / scale
        points = np.clip([self.low, self.high, -tangent, tangent], self.low, self.high)
        gaps = scale * np.tanh(scale * points) + shift - slope * points
        # The computed curve is taken to stay in its range: [−1, 1] for tanh, and [0, 1] for the sigmoid.
        return self._along(slope, gaps, low, high).widened(CURVE_ERROR).within(shift - scale, 1)

    def relu(self) -> "Enclosure":
        """Enclose max(x, 0). It is furthest from a line with the chord's slope at an end, or at 0."""
        low, high = np.maximum(self.low, 0), np.maximum(self.high, 0)
        slope = (high - low) / (2 * self.radius + _UNDERFLOW)
        points = np.array([self.low, self.high, np.clip(0, self.low, self.high)])
        return Enclosure.of(*self._along(slope, np.maximum(points, 0) - slope * points, low, high))

    def _along(self, slope: Reals, gaps: Reals, low: Reals, high: Reals) -> "Enclosure":
        """Enclose f(x), given that it is in [low, high], and that f(x) − slope·x is within the `gaps`.

        The first axis of `gaps` has that difference at each point where it may be least or greatest.
        """
        least, most = gaps.min(axis=0), gaps.max(axis=0)
        centre, error = slope * self.centre + (least + most) / 2, slope * self.error + (most - least) / 2
        return Enclosure(low, high, centre, slope * self.generators, error)

    def renewed(self, kept: int) -> "Enclosure":
        """The same sets, in which each coordinate's error has become a generator, beside `kept` old ones.

        An error can only grow from step to step, while a generator can cancel or contract. To keep the number
        of generators down, the smallest old ones first count as error. A coordinate `is_useful` while its
        zonotope, with the generators counted at half, is narrower than its interval. Any other drops its
        generators and starts again from the interval.
        """
        magnitudes = np.abs(self.generators)
        is_useful = magnitudes.sum(axis=0) / 2 + self.error < self.radius
        # `ranked` is [generators, coordinates, sets] again, with each set's largest generator first.
        order = np.argsort(-(magnitudes * is_useful).sum(axis=1), axis=0)
        ranked = self.generators[order, :, np.arange(order.shape[1])].swapaxes(1, 2)
        error = np.where(is_useful, self.error + np.abs(ranked[kept:]).sum(axis=0), self.radius)
        generators = np.concatenate([ranked[:kept] * is_useful, np.eye(len(error))[:, :, None] * error])
        centre = np.where(is_useful, self.centre, self.low + self.radius)
        return Enclosure.of(self.low, self.high, centre, generators, np.zeros_like(error))
