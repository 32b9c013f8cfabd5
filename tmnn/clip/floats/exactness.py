"""Whether a tick in floats is exact in any order of summation. docs/targets.md has the argument.

A number's *bits* are its binary places after the point: 5/8 has 3. A neuron's sum has a *term* for each of
its *sources*, which are neurons, the constant 1 and input lines. A *chunk* is the fixed number of symbols
that a neuron holds in a net with memory modules. Such a net keeps the rest of each stack in those modules.

Suppose that the neurons that hold the stacks have at most a given number of bits. Following the
weights then gives the most bits of every other neuron, and so whether every sum is exact. The largest
supposition that passes is the `Bound`, and in symbols the *safe depth*. There are three ways to test a run
against it:

- The PyTorch module watches the `Bound` alone.
- `run --dtype` has a `Guard`, which past the bound goes on to look at the terms of each sum.
- An export tests that its state is *on the grid*: that each unit times its entry in `grid_of` is whole.
"""

import sys
from typing import NamedTuple

import numpy as np

from tmnn.clip.floats.terms import NO_BITS, Array, Terms
from tmnn.clip.network import ClipNet

# The safe depth of a network whose memory modules take whatever its neurons cannot hold.
ANY_DEPTH = sys.maxsize


class Bound(NamedTuple):
    """From the start, every tick is exact for as long as no `watched` neuron has more than `bits`."""

    watched: list[int]
    bits: int


class WideSums(NamedTuple):
    """Sums with so many terms that they are exact only while few are active: while `weights`·x < `ceilings`.

    The weights alone do not show that one rule fires at a time, so a sum over many rules looks too large to
    keep the low bits of a chunk. Each row of `weights` has the positive weights of one of these `neurons`,
    whose sum then has room for `bits`. Adding those up may round, but never from above a ceiling to below it.
    """

    neurons: Array
    bits: Array
    weights: Array
    ceilings: Array


def safe_depth(net: ClipNet, dtype: str) -> int:
    """The symbols that each stack may hold, for a run that is exact in any order of summation.

    Blanks that the head has passed count. With lines, which put both of the first tape's stacks in one
    neuron, it is the symbols on that whole tape. 0 promises nothing.
    """
    bound = find_bound(net, Terms(net, dtype))
    symbols = bound.bits // symbol_bits(net) if bound else 0
    if net.memory:
        return ANY_DEPTH if symbols >= net.memory.chunk else 0
    return max(0, symbols - _spare_symbols(net))


def symbol_bits(net: ClipNet) -> int:
    """The bits that one symbol adds to a stack."""
    return (net.encoding.base.bit_length() - 1) * net.encoding.width


def find_bound(net: ClipNet, terms: Terms) -> Bound | None:
    """The bound with the most bits under which every sum is exact, or None if there is none."""
    initial_fits = (terms.initial >= 0) & (terms.initial <= 1) & (terms.initial_bits <= terms.type.precision)
    # There is no bound unless the base is a power of 2, and the type holds the initial activations.
    if net.encoding.base.bit_count() > 1 or not (terms.in_range and initial_fits.all()):
        return None
    watched = list(range(terms.neurons)) if net.lines else _stack_neurons(net)
    positive, negative = terms.totals(terms.weights)
    digit = net.encoding.base.bit_length() - 1
    # Try whole numbers of digits, each of `digit` bits, from the most that the type holds downward.
    for most in range(terms.type.precision // digit * digit, 0, -digit):
        bits = _reachable_bits(net, terms, Bound(watched, most))
        if terms.type.sums_exactly(positive, negative, terms.sum_bits(bits)).all():
            return Bound(watched, most)
    return None


def chunk_bound(net: ClipNet) -> Bound:
    """The bound that a net with memory is built to keep: no stack neuron has more bits than a chunk."""
    assert net.memory
    return Bound(_stack_neurons(net), net.memory.chunk * symbol_bits(net))


def wide_sums(net: ClipNet, terms: Terms) -> WideSums | None:
    """The sums that could round within `chunk_bound`. None if a neuron's own value may not fit the type."""
    kind, bits = terms.type, terms.sum_bits(_reachable_bits(net, terms, chunk_bound(net))).clip(min=0)
    if (bits > kind.precision).any():
        return None
    neurons = np.flatnonzero(~kind.sums_exactly(*terms.totals(terms.weights), bits))
    positive = terms.matrix()[neurons].clip(min=0)
    # A sum is exact while its positive terms stay below 2^(precision - bits). A positive bias, which is in
    # the column after the neurons, takes its share of that.
    ceilings = np.ldexp(1.0, kind.precision - bits[neurons]) - positive[:, terms.neurons]
    return WideSums(neurons, bits[neurons], positive[:, : terms.neurons], ceilings.astype(kind.name))


def _spare_symbols(net: ClipNet) -> int:
    """How many symbols a stack holds beyond the tape's own.

    They are the blanks that it is padded with, or else one symbol that the target `classic` moves over from
    the other stack in order to read it.
    """
    return max(net.pad, 1)


def _stack_neurons(net: ClipNet) -> list[int]:
    """The neurons that hold symbols of a stack."""
    waiting = [module.pop for module in net.memory.modules] if net.memory else []
    return [neuron for stack in net.stacks for neuron in stack] + waiting


def _reachable_bits(net: ClipNet, terms: Terms, bound: Bound) -> Array:
    """The most bits that each source can come to have while the bound is kept.

    Bits pass along each weight until nothing grows. If a neuron outgrows the type, all get far too many.
    """
    too_many = 2 * terms.type.most_bits
    bits, ceilings = np.zeros(terms.size, int), np.full(terms.size, too_many)
    bits[: terms.neurons] = np.maximum(terms.initial_bits, 0)
    bits[_stack_neurons(net)] = ceilings[bound.watched] = bound.bits
    while True:
        reached = np.minimum(terms.sum_bits(bits), ceilings[: terms.neurons])
        if not len(growing := np.flatnonzero(reached > bits[: terms.neurons])):
            return bits
        if reached[growing].max() > terms.type.precision:
            return np.full(terms.size, too_many)
        bits[growing] = reached[growing]


class Guard:
    """Tells from the floats at hand whether the next tick is exact. It needs no machine and no exact run."""

    def __init__(self, net: ClipNet, terms: Terms) -> None:
        self._terms, self._bound = terms, find_bound(net, terms)

    def examine(self, states: Array, was_past_bound: Array, halted: Array) -> tuple[Array, Array]:
        """For states as [ticks, sources, runs]: where the next tick may round, and which runs left the bound.

        The bound is cheap to test, but says nothing more once a run has left it. From then on, until the run
        has `halted`, each of its sums is looked at.
        """
        past_bound = np.ones(halted.shape, bool)
        if self._bound:
            scaled = states.take(self._bound.watched, 1) * 2.0**self._bound.bits
            past_bound = (scaled != np.floor(scaled)).any(1) | was_past_bound
        doubtful = np.zeros_like(past_bound)
        if past_bound.any():
            past_bound = np.logical_or.accumulate(past_bound)
            ticks, columns = np.nonzero(past_bound & ~np.logical_or.accumulate(halted))
            doubtful[ticks, columns] = self.may_round(states[ticks, :, columns].T).any(0)
        return doubtful, past_bound[-1]

    def may_round(self, batch: Array) -> Array:
        """From states as [sources, runs], whether each neuron's next value may be rounded in each run."""
        terms, x = self._terms, batch.astype(np.float64)
        with np.errstate(all="ignore"):
            positive, negative = terms.totals(terms.weights[:, None] * x[terms.sources])
            bits = _bits_of(x)[terms.sources] + terms.bits[:, None]
            exact = terms.type.sums_exactly(positive, negative, np.maximum.reduceat(bits, terms.starts))
            # This counts the terms of each sum that are not 0. A factor of 0 brings the bits down to about
            # NO_BITS.
            not_zero = np.add.reduceat(bits > NO_BITS // 2, terms.starts, dtype=np.int32)
            return np.asarray(~(exact | self._clipped(positive, negative, not_zero, abs(x).max(0))))

    def _clipped(self, positive: Array, negative: Array, count: Array, largest: Array) -> Array:
        """Whether a sum of `count` terms is too far outside [0, 1] for rounding to matter.

        Each weight, product and addition errs by at most 2^-precision of the magnitudes, or underflows.
        Four times that also covers errors of errors, and those of this estimate.
        """
        kind, size, total = self._terms.type, positive + negative, positive - negative
        slack = 4 * (count + 2) * (size * 2.0**-kind.precision + largest * 2.0**-kind.most_bits)
        return np.asarray(((total <= -slack) | (total >= 1 + slack)) & (size + slack < kind.largest))


def _bits_of(x: Array) -> Array:
    """Each float's binary places after the point, or NO_BITS for 0.

    A float64 is `whole`·2^(exponent - 53), so it has 53 - exponent places, less the trailing zeros of
    `whole`. `whole & -whole` is its lowest set bit, for which `frexp` gives one more than those zeros.
    """
    mantissa, exponent = np.frexp(x)
    whole = (mantissa * 2.0**53).astype(np.int64)
    return np.where(whole, 54 - exponent - np.frexp(whole & -whole)[1], NO_BITS)


def grid_of(terms: Terms, relu: bool, wide: WideSums | None) -> Array:
    """For each source, 2 to the most bits that it may have for every sum that reads it to be exact.

    Under `relu` a neuron is two units, relu(z) and relu(z - 1), whose difference is σ(z). Those are not
    clipped, so they are larger than activations and keep low bits that σ drops.
    """
    bits, room = np.full(terms.size, terms.type.most_bits), _room_in_sums(terms, relu)
    if wide:
        room[wide.neurons] = wide.bits
    # Each term allows its source the room in its sum less the bits of its weight, and the least of those
    # holds.
    np.minimum.at(bits, terms.sources, room[terms.targets] - terms.bits)
    return np.asarray(np.ldexp(1.0, bits.clip(min=-terms.type.most_bits)))


def holds_chunks(net: ClipNet, terms: Terms, grid: Array) -> bool:
    """Whether a network with modules stays on the grid while no stack's neuron has more than a chunk."""
    return bool((_reachable_bits(net, terms, chunk_bound(net))[: terms.neurons] <= np.log2(grid)).all())


def watched_grid(net: ClipNet, terms: Terms, grid: Array) -> tuple[Array, list[int]]:
    """For a net with memory modules: a stricter grid, and the only neurons that a tick can take off it.

    A neuron's entry in a grid is 2 to the power of the binary places (*bits*) that it may have.
    `grid` allows each neuron as many bits as the sums that read it can bear, so most neurons could leave it.
    The stricter one allows each only the bits that it can get from whole chunks. A tick from that grid can
    exceed it only in the few neurons that push a symbol, so only those need be tested.
    """
    bits = _reachable_bits(net, terms, chunk_bound(net))
    allowed = bits[: terms.neurons] = np.minimum(bits[: terms.neurons], np.log2(grid).astype(int))
    return np.ldexp(1.0, allowed), np.flatnonzero(terms.sum_bits(bits).clip(min=0) > allowed).tolist()


def relu_safe_depth(net: ClipNet, terms: Terms) -> int:
    """`safe_depth` for the net written as ReLU units, in which a neuron is relu(z) - relu(z - 1).

    Those units are not clipped at 1, so each passes on all the bits of its sum z, even where σ(z) has none.
    """
    if not (bound := find_bound(net, terms)):
        return 0
    room, spare = _room_in_sums(terms, relu=True), _spare_symbols(net)
    # Try each depth from the greatest down, until every sum has room for its bits.
    for depth in range(bound.bits // symbol_bits(net) - spare, 0, -1):
        bits = _reachable_bits(net, terms, bound._replace(bits=(depth + spare) * symbol_bits(net)))
        bits[: terms.neurons] = np.maximum(bits[: terms.neurons], terms.sum_bits(bits))
        if (terms.sum_bits(bits).clip(min=0) <= room).all():
            return depth
    return 0


def _room_in_sums(terms: Terms, relu: bool) -> Array:
    """The most bits that the terms of each neuron's sum may have."""
    positive, negative = terms.totals(terms.weights)
    if relu:
        # A source's sum z is at most `highest`, h: its positive weights and its bias. So its two units are
        # relu(z) ≤ h and relu(z - 1) ≤ h - 1, and a weight w on it becomes w·relu(z) - w·relu(z - 1).
        # One of those terms is positive: at most w·h if w > 0, and |w|·(h - 1) if w < 0. That is |w|·reach.
        # `sums_exactly` forgives rounding far below 0 or far above 1, but ReLU clips only the first.
        # Taking the negative total to be infinite rules out the second.
        highest = np.ones(terms.size)
        biases = terms.weights[terms.starts]
        highest[: terms.neurons] = np.maximum(positive + np.minimum(biases, 0), 1)
        reach = highest[terms.sources] - (terms.weights < 0)
        positive, negative = terms.totals(abs(terms.weights) * reach)[0], np.full(terms.neurons, np.inf)
    # Try each number of bits from 0 up. Those that fit come first, so their count less one is the most.
    candidates = np.arange(2 * terms.type.precision)[:, None]
    fitting = terms.type.sums_exactly(positive, negative, candidates).sum(axis=0)
    return np.where(fitting, fitting - 1, NO_BITS)
