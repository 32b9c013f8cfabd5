"""A sum of floats is exact if its terms have few enough binary places for their size.

This module puts a network's numbers into a floating-point type, and counts those places, which it calls a
number's *bits*: 3 for 5/8, 0 for 5, and -2 for 12. The bits of a product are the sum of its factors' bits.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn.diagnostics import TmnnError, quoted
from tmnn.floats import DTYPES
from tmnn.levels.encoding import trailing_zeros
from tmnn.levels.interface import Rational
from tmnn.levels.network import Network

Array = NDArray[Any]

# The bits of a number that the type cannot hold, and of zero. Their sum is negative, as 0 times it is exact.
UNHELD, NO_BITS = 2**12, -(2**14)
_HUGE = 2**1023


class Type:
    def __init__(self, name: str) -> None:
        if name not in DTYPES:
            raise TmnnError(f"unknown type {quoted(str(name))}", f"the types are {', '.join(DTYPES)}")
        self.name, self.dtype = name, np.dtype(name)
        info = np.finfo(name)
        self.precision, self.largest = info.nmant + 1, float(info.max)
        self.most_bits = -info.minexp  # some hardware takes subnormal numbers for zero

    def nearest(self, value: Rational) -> tuple[float, int]:
        """The value as a float64, and its bits if this type holds it."""
        if max(value, -value) > min(self.largest, _HUGE):
            return float(max(-_HUGE, min(value, _HUGE))), UNHELD
        return self.nearest_ratio(value.numerator, value.denominator)

    def nearest_ratio(self, numerator: int, denominator: int) -> tuple[float, int]:
        if not numerator:
            return 0.0, NO_BITS
        twos = trailing_zeros(numerator)
        bits = denominator.bit_length() - 1 - twos
        fits = numerator.bit_length() - twos <= self.precision and bits <= self.most_bits
        return numerator / denominator, bits if fits and denominator.bit_count() == 1 else UNHELD

    def all_nearest(self, values: Iterable[Rational]) -> tuple[Array, Array]:
        pairs = np.array(list(map(cache(self.nearest), values))).reshape(-1, 2)
        return pairs[:, 0].copy(), pairs[:, 1].astype(np.int32)

    def holds_range(self, values: Array) -> bool:
        return bool((abs(values) <= min(self.largest, _HUGE / 2)).all())

    def sums_exactly(self, positive: Array, negative: Array, bits: Array) -> Array:
        """Whether σ of a sum is exact in any order, from its terms' totals by sign and their most bits.

        Every multiple of 2^-bits up to `room` is a float. If the terms of one sign stay within it, a
        partial sum can round only so far out that σ clips the total anyway.
        """
        room = np.ldexp(1.0, self.precision - np.maximum(bits, 0))
        return np.asarray((bits <= self.most_bits) & ((positive < room) | (negative <= room - 1)))


class Terms:
    """Each neuron's sum, row after row, as `weights` times the `sources` of a state.

    A state has the neurons, then a constant 1 for the biases, then the input lines if there are any. Row i
    has `counts[i]` terms from `starts[i]` on, and the first is its bias.
    """

    def __init__(self, net: Network, dtype: str) -> None:
        self.type = Type(dtype)
        self.neurons = one = len(net.names)
        self.size = one + 1 + len(net.port.input_names)
        # The constant takes the place after the neurons, so the inputs move up by one.
        rows = [
            {one: bias, **{source + (source >= one): weight for source, weight in row.items()}}
            for row, bias in zip(net.port.rows(net), net.biases, strict=True)
        ]
        self.counts = np.array(list(map(len, rows)), dtype=np.intp)
        self.starts = np.cumsum(self.counts) - self.counts
        self.targets = np.repeat(np.arange(one), self.counts)
        self.sources = np.array([source for row in rows for source in row], dtype=np.intp)
        self.weights, self.bits = self.type.all_nearest(weight for row in rows for weight in row.values())
        self.initial, self.initial_bits = self.type.all_nearest(net.initial)

    @property
    def in_range(self) -> bool:
        return self.type.holds_range(self.weights) and self.type.holds_range(self.initial)

    def totals(self, terms: Array) -> tuple[Array, Array]:
        """For each neuron, the sum of its positive terms, and of its negative ones' magnitudes."""
        with np.errstate(over="ignore"):
            positive, negative = (np.add.reduceat(np.maximum(t, 0), self.starts) for t in (terms, -terms))
        return positive, negative

    def finest(self, bits: Array) -> Array:
        """The most bits of any term in each neuron's sum, if the state's entries have these."""
        return np.maximum.reduceat(bits[self.sources] + self.bits, self.starts)

    def matrix(self) -> Array:
        matrix = np.zeros((self.neurons, self.size), self.type.dtype)
        matrix[self.targets, self.sources] = self.weights
        return matrix
