"""Whether a tick in floats is exact in any order of summation. docs/targets.md has the argument.

A number's *bits* are its binary places after the point: 5/8 has 3. A neuron's sum has a *term* for each of
its *sources*, which are neurons, the constant 1 and input lines. A *chunk* is the fixed number of symbols
that a neuron holds in a net with memory modules. Such a net keeps the rest of each stack in those modules.

The weights alone say how many bits each neuron may have, for every sum that reads it to be exact. A state
that keeps to that is *on the grid*, which exports and the PyTorch module test at every tick. The *safe depth*
is the number of symbols on each stack up to which a run cannot leave the grid. `run --dtype` has a `Guard`,
which off the grid goes on to look at the terms of each sum.

`Terms` has flat arrays with an entry for each term: its `weights`, its weight's `bits`, its source in
`sources`, and its neuron in `targets`. `starts` has the first term of each neuron, which is its bias. A
type's `precision` is its significant bits, and `most_bits` the bits of its least normal number. The *room* in
a sum is the most bits that its terms may have for it to be exact. NO_BITS, far below 0, stands for the bits
of 0.

`terms.size` counts the sources. Given the bits of each, `terms.sum_bits` has for each neuron the greatest
bits of any term in its sum. Given each term's value, `terms.totals` has for each neuron the total of its
positive terms, and the magnitude of the total of its negative ones.
"""

import sys

import numpy as np

from tmnn.clip.floats.terms import NO_BITS, Array, Terms
from tmnn.clip.network import ClipNet

# The safe depth of a network whose memory modules take whatever its neurons cannot hold.
ANY_DEPTH = sys.maxsize


def safe_depth(net: ClipNet, dtype: str) -> int:
    """The symbols that each stack may hold, for a run that is exact in any order of summation.

    Blanks that the head has passed count. With lines, which put both of the first tape's stacks in one
    neuron, it is the symbols on that whole tape. 0 promises nothing.
    """
    return Grid(net, Terms(net, dtype)).safe_depth


class Grid:
    """The tick from a state x is exact if `scales`·x is whole in each neuron, and `wide_sums`·x < `ceilings`.

    Under `relu` a neuron is two units, relu(z) and relu(z - 1), whose difference is its clipped sum. Those
    are larger than activations, and keep low bits that the clip drops.

    A *wide sum* has so many terms that it is exact only while few are active. The weights alone do not show
    that one rule fires at a time, so a sum over many rules looks too large to keep the low bits of a chunk.
    With `wide`, such a sum is given the room, and its positive weights are a row of `wide_sums`. Adding those
    up may round, but never from above a ceiling to below it.
    """

    def __init__(self, net: ClipNet, terms: Terms, *, relu: bool = False, wide: bool = False) -> None:
        """Work out the grid from the weights.

        `scales` is 2 to the power of the bits that each neuron may have.

        `stack_bits` is the most bits that the stacks' neurons may have for a run to stay on the grid, or 0 if
        nothing can be promised. `always_rounds` says that a bias or an input weight alone has too many bits.
        """
        self._net, self._terms, kind, neurons = net, terms, terms.type, terms.neurons
        digit_bits, room = net.encoding.base.bit_length() - 1, _room_in_sums(terms, relu)
        self.symbol_bits, self.stack_bits = digit_bits * net.encoding.width, 0
        self.wide_sums, self.ceilings = np.zeros((0, neurons), kind.name), np.zeros(0, kind.name)
        initial_fits = (terms.initial >= 0) & (terms.initial <= 1) & (terms.initial_bits <= kind.precision)
        # Nothing is promised unless the base is a power of 2, no weight overflows the type (`in_range`), and
        # the type holds the initial activations.
        if net.encoding.base.bit_count() == 1 and terms.in_range and initial_fits.all():
            if wide and net.memory:
                self._make_room(room, net.memory.chunk * self.symbol_bits)
            # Try whole numbers of digits, from the most that the type holds downward.
            tries = range(kind.precision // digit_bits * digit_bits, 0, -digit_bits)
            self.stack_bits = next((bits for bits in tries if (self._needs(bits, relu) <= room).all()), 0)

        # Each term allows its source the room in its sum less the bits of its weight, and the least holds.
        self._allowed = np.full(terms.size, kind.most_bits)
        np.minimum.at(self._allowed, terms.sources, room[terms.targets] - terms.bits)
        scales = np.ldexp(1.0, self._allowed[:neurons].clip(min=-kind.most_bits))
        self.scales = np.tile(scales, 1 + relu).astype(kind.name)
        # The sources after the neurons are the constant and the lines, whose value 1 has 0 bits.
        self.always_rounds = bool((self._allowed[neurons:] < 0).any())

    @property
    def safe_depth(self) -> int:
        """`stack_bits` in symbols of the tape.

        A stack also holds the blanks that it is padded with, or else one symbol that the target `classic`
        moves over from the other stack in order to read it.
        """
        symbols, memory = self.stack_bits // self.symbol_bits, self._net.memory
        if memory:
            return ANY_DEPTH if symbols >= memory.chunk else 0
        return max(0, symbols - max(self._net.pad, 1))

    def has(self, states: Array) -> Array:
        """For states along the last axis, whether each is on the grid. Wide sums are not looked at."""
        with np.errstate(all="ignore"):
            scaled = states * self.scales
            return np.asarray((np.floor(scaled) == scaled).all(axis=-1))

    def stricter(self) -> tuple[Array, list[int]]:
        """The scales of a stricter grid that is cheaper to watch, and the only neurons that can leave it.

        It allows each neuron no more bits than can reach it from stacks that have `stack_bits`. A tick from
        there can exceed that only in the few neurons that push a symbol or that a memory module fills.
        """
        terms, memory = self._terms, self._net.memory
        bits = np.minimum(self._reachable_bits(self.stack_bits), self._allowed)
        allowed = bits[: terms.neurons].clip(min=-terms.type.most_bits)
        watched = np.flatnonzero(terms.sum_bits(bits).clip(min=0) > allowed).tolist()
        # `module.pop` is the neuron that a module fills with its next chunk.
        filled = [module.pop for module in memory.modules] if memory else []
        return np.ldexp(1.0, allowed).astype(terms.type.name), sorted({*watched, *filled})

    def _make_room(self, room: Array, chunk_bits: int) -> None:
        """Turn the sums that lack the `room` for a chunk of `chunk_bits` into wide sums.

        Their entries in `room` are raised in place, and `wide_sums` and `ceilings` get a row for each.
        Nothing is done if some sum needs more bits than the type has.
        """
        terms, kind, needed = self._terms, self._terms.type, self._needs(chunk_bits)
        if (needed <= kind.precision).all():
            wide = np.flatnonzero(needed > room)
            positive, room[wide] = terms.matrix()[wide].clip(min=0), needed[wide]
            # A sum is exact while its positive terms stay below 2^(precision - bits). A positive bias, which
            # is in the column after the neurons, takes its share of that.
            ceilings = np.ldexp(1.0, kind.precision - needed[wide]) - positive[:, terms.neurons]
            self.wide_sums, self.ceilings = positive[:, : terms.neurons], ceilings.astype(kind.name)

    def _needs(self, stack_bits: int, relu: bool = False) -> Array:
        """The bits that each neuron's sum must have room for, while the stacks have at most so many."""
        terms, bits = self._terms, self._reachable_bits(stack_bits)
        if relu:
            # A unit is not clipped at 1, so it passes on all the bits of its sum.
            bits[: terms.neurons] = np.maximum(bits[: terms.neurons], terms.sum_bits(bits))
        return terms.sum_bits(bits).clip(min=0)

    def _reachable_bits(self, stack_bits: int) -> Array:
        """The most bits that each source can come to have, while the stacks' neurons have at most so many.

        Bits pass along each weight until nothing grows. If a neuron outgrows the type, all get far too many.
        """
        net, terms = self._net, self._terms
        in_stacks = [neuron for stack in net.stacks for neuron in stack]
        in_stacks += [module.pop for module in net.memory.modules] if net.memory else []
        too_many = 2 * terms.type.most_bits
        # `most` caps each neuron's bits. The stacks' neurons are assumed to stay within `stack_bits`. With
        # input lines the tape passes through other neurons too, so that is assumed of all of them.
        bits, most = np.zeros(terms.size, int), np.full(terms.neurons, stack_bits if net.lines else too_many)
        bits[: terms.neurons] = np.maximum(terms.initial_bits, 0)
        bits[in_stacks] = most[in_stacks] = stack_bits
        while True:
            reached = np.minimum(terms.sum_bits(bits), most)
            if not len(growing := np.flatnonzero(reached > bits[: terms.neurons])):
                return bits
            if reached[growing].max() > terms.type.precision:
                return np.full(terms.size, too_many)
            bits[growing] = reached[growing]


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


class Guard:
    """Tells from the floats at hand whether the next tick is exact. It needs no machine and no exact run."""

    def __init__(self, net: ClipNet, terms: Terms) -> None:
        self._terms, self._grid = terms, Grid(net, terms)

    def doubts(self, states: Array) -> Array:
        """From states as [ticks, sources, runs], a [ticks, runs] mask of those whose next tick may round.

        The grid is far cheaper to test than the terms of each sum, so only states off it are given that test.
        """
        neurons = states[:, : self._terms.neurons].swapaxes(1, 2)
        doubtful = ~self._grid.has(neurons) | (not self._grid.stack_bits)
        if doubtful.any():
            ticks, runs = np.nonzero(doubtful)
            doubtful[ticks, runs] = self.may_round(states[ticks, :, runs].T).any(0)
        return doubtful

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

        Each weight, product and addition errs by at most 2^-precision of the magnitudes, or underflows. Four
        times that also covers errors of errors, and those of this estimate. `positive` and `negative` are the
        total magnitudes of the terms of each sign, and `largest` is the largest source in each run.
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
