"""A sum of floats is exact if its terms have few enough binary places for their size.

This module puts a network's numbers into a floating-point type, and counts those places, which it calls a
number's *bits*: 3 for 5/8, 0 for 5, and -2 for 12. The bits of a product are the sum of its factors' bits.

A net may have *input lines*, which feed it a symbol a tick, or *memory modules*, which store the deep part of
each stack in *chunks*, each a few symbols as one number (see `ports`). `Activations` is an exact state.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn.clip.encoding import Activations, Rational, trailing_zeros
from tmnn.clip.floats import DTYPES
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import Lines
from tmnn.diagnostics import TmnnError, quoted

Array = NDArray[Any]
# For each memory module, its values from the oldest on.
Stored = Sequence[Sequence[float]]

# The bits of a number that the type cannot hold, and of zero. Their sum is negative, as 0 times it is exact.
UNHELD, NO_BITS = 2**12, -(2**14)
_HUGE = 2**1023
# The modules of a batch hold the same few chunks many times over.
_fraction = lru_cache(2**12)(Fraction)


class FloatType:
    """One of `DTYPES`. `precision` is its significant bits, and `most_bits` the bits of its least number."""

    def __init__(self, name: str) -> None:
        if name not in DTYPES:
            raise TmnnError(f"unknown type {quoted(str(name))}", f"the types are {', '.join(DTYPES)}")
        self.name, info = name, np.finfo(name)
        self.precision, self.largest = info.nmant + 1, float(info.max)
        self.most_bits = -info.minexp  # Some hardware takes subnormal numbers for zero.

    def nearest(self, value: Rational) -> tuple[float, int]:
        """The value as a float64, and its bits, which are UNHELD if this type cannot hold it."""
        if max(value, -value) > min(self.largest, _HUGE):
            return float(max(-_HUGE, min(value, _HUGE))), UNHELD
        return self.nearest_ratio(value.numerator, value.denominator)

    def nearest_ratio(self, numerator: int, denominator: int) -> tuple[float, int]:
        """`nearest` for a fraction in lowest terms that is within the type's range.

        The type holds it if its denominator is a power of 2 and it has few enough significant bits.
        """
        if not numerator:
            return 0.0, NO_BITS
        twos = trailing_zeros(numerator)
        bits = denominator.bit_length() - 1 - twos
        fits = numerator.bit_length() - twos <= self.precision and bits <= self.most_bits
        return numerator / denominator, bits if fits and denominator.bit_count() == 1 else UNHELD

    def all_nearest(self, values: Iterable[Rational]) -> tuple[Array, Array]:
        """`nearest` for each value, as an array of the floats and an array of their bits."""
        pairs = np.array(list(map(cache(self.nearest), values))).reshape(-1, 2)
        return pairs[:, 0].copy(), pairs[:, 1].astype(np.int32)

    def sums_exactly(self, positive: Array, negative: Array, bits: Array) -> Array:
        """Whether a sum, once clipped to 0..1, is exact in this type whatever the order of its additions.

        `positive` and `negative` are the total magnitudes of its terms of each sign, and `bits` is the most
        that any term has. Every multiple of 2^-bits up to `room` is a float. If the terms of one sign stay
        within that, a partial sum can round only when the total is so far outside 0..1 that it is clipped
        anyway.
        """
        room = np.ldexp(1.0, self.precision - np.maximum(bits, 0))
        return np.asarray((bits <= self.most_bits) & ((positive < room) | (negative <= room - 1)))


class Terms:
    """Each neuron's sum, row after row, as `weights` times the `sources` of a state.

    A state has the neurons, then a constant 1 for the biases, then the input lines if there are any. Row i
    has `counts[i]` terms from `starts[i]` on, and the first is its bias.
    """

    def __init__(self, net: ClipNet, dtype: str) -> None:
        """Flatten the net's rows into arrays with an entry for each term.

        `targets` has the neuron whose sum a term is in, and `bits` the bits of its weight. `in_range` says
        that no weight, bias or initial value is too large for the type.
        """
        self.type = FloatType(dtype)
        self.neurons = one = len(net.names)
        self.size = one + 1 + len(net.port.input_names)
        # `port.rows` maps each neuron's sources to weights, with the input lines numbered after the neurons.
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
        largest = max(abs(self.weights).max(initial=0), abs(self.initial).max(initial=0))
        # `nearest` cuts a number that float64 cannot hold down to `_HUGE`, so that value must be out of
        # range.
        self.in_range = bool(largest <= min(self.type.largest, _HUGE / 2))
        # The chunk of blanks that each memory module gives when it is empty.
        memory = net.memory
        blanks = [memory.blank_chunk(net, stack) for stack in range(len(net.stacks))] if memory else []
        self.blanks, blank_bits = self.type.all_nearest(blanks)
        self.holds_blanks = UNHELD not in blank_bits

    def to_floats(self, x: Activations) -> tuple[Array, Stored, bool]:
        """An exact state as floats: the neurons' values, the modules', and whether none was rounded."""
        nearest, state = self.type.nearest_ratio, np.zeros(self.neurons, self.type.name)
        is_exact, stored = self.holds_blanks, []
        # `ratios` has (numerator, denominator) for each neuron that is not 0.
        for neuron, ratio in x.ratios().items():
            state[neuron], bits = nearest(*ratio)
            is_exact &= bits != UNHELD
        for chunks in x.stored:
            ratios = [chunk.as_integer_ratio() for chunk in chunks]
            stored.append(tuple([numerator / denominator for numerator, denominator in ratios]))
            # A chunk is below 1, so it is held if its denominator divides 2^precision.
            is_exact &= not any(2**self.type.precision % each for each in {each for _, each in ratios})
        return state, tuple(stored), is_exact

    def totals(self, terms: Array) -> tuple[Array, Array]:
        """Given each term's value, the total of each neuron's positive terms, and of its negative ones.

        Both are magnitudes, so neither is below 0.
        """
        with np.errstate(over="ignore"):
            positive, negative = (np.add.reduceat(np.maximum(t, 0), self.starts) for t in (terms, -terms))
        return positive, negative

    def sum_bits(self, bits: Array) -> Array:
        """For each neuron, the most bits that any one term of its sum has, given each source's `bits`."""
        return np.maximum.reduceat(bits[self.sources] + self.bits, self.starts)

    def matrix(self) -> Array:
        """The weights W, the biases b and the input lines' weights U side by side, as [neurons, sources]."""
        matrix = np.zeros((self.neurons, self.size), self.type.name)
        matrix[self.targets, self.sources] = self.weights
        return matrix


def to_activations(state: Array, stored: Stored = ()) -> Activations:
    """The exact state that these neurons' floats stand for, with the memory modules' values in `stored`.

    No module holds a 0, so any in `stored` are padding, and are dropped.
    """
    active = np.flatnonzero(state)
    ratios = [value.as_integer_ratio() for value in state[active].tolist()]
    # A float's denominator is a power of 2, so the largest is a multiple of all the others.
    common = max([denominator for _, denominator in ratios], default=1)
    numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
    chunks = tuple([tuple(map(_fraction, filter(None, values))) for values in stored])
    return Activations(dict(zip(active.tolist(), numerators, strict=True)), common, chunks)


def line_inputs(lines: Lines, words: Sequence[str], ticks: int) -> Array:
    """Which input lines are on, as [ticks, words, lines]. A word comes in at one symbol a tick.

    Line 0 is on while the word lasts, and line 1 + i is on when the symbol is `lines.symbols[i]`.
    """
    inputs = np.zeros((ticks, len(words), 1 + len(lines.symbols)), bool)
    for column, word in enumerate(words):
        inputs[: len(word), column, 0] = True
        for tick, symbol in enumerate(word):
            inputs[tick, column, 1 + lines.symbols.index(symbol)] = True
    return inputs
