"""Which states a tick takes to the exact next state, in any order of summation.

A state is *on the grid* if each value times its unit's entry in the grid is a whole number. Units are
neurons, or under ReLU two for each: relu(z) and relu(z - 1), whose difference is σ(z). Those are not
clipped, so they are larger than activations and keep low bits that σ drops.
"""

import numpy as np

from tmnn.floats.depth import find_bound, spare_symbols
from tmnn.floats.terms import NO_BITS, Array, Terms
from tmnn.levels.network import Network


def grid_of(terms: Terms, relu: bool) -> Array:
    """Powers of two, for the neurons and then for the constant 1 and the input lines."""
    bits = np.full(terms.size, terms.type.most_bits)
    np.minimum.at(bits, terms.sources, _room(terms, relu)[terms.targets] - terms.bits)
    return np.asarray(np.ldexp(1.0, bits.clip(min=-terms.type.most_bits)))


def relu_safe_depth(net: Network, terms: Terms) -> int:
    """Like `safe_depth`, but a neuron passes on all the bits of its sum, and not only those of its value."""
    if not (bound := find_bound(net, terms)):
        return 0
    room, digit = _room(terms, relu=True), net.encoding.base.bit_length() - 1
    spare = spare_symbols(net)
    for depth in range(bound.bits // digit // net.encoding.width - spare, 0, -1):
        most = (depth + spare) * net.encoding.width * digit
        bits = np.zeros(terms.size, int)
        bits[: terms.neurons] = np.maximum(terms.initial_bits, 0)
        bits[[neuron for stack in net.stacks for neuron in stack]] = most
        ceilings = np.full(terms.size, terms.type.most_bits)
        ceilings[bound.watched] = most
        while not np.array_equal(bits, grown := np.minimum(_after_a_tick(terms, bits), ceilings)):
            bits = grown
        if (_finest(terms, _after_a_tick(terms, bits)) <= room).all():
            return depth
    return 0


def _finest(terms: Terms, bits: Array) -> Array:
    """The most bits of any term in each neuron's sum."""
    return np.maximum.reduceat(bits[terms.sources] + terms.bits, terms.starts).clip(min=0)


def _after_a_tick(terms: Terms, bits: Array) -> Array:
    return np.asarray(np.maximum(bits, np.pad(_finest(terms, bits), (0, terms.size - terms.neurons))))


def _room(terms: Terms, relu: bool) -> Array:
    """The most bits that the terms of each neuron's sum may have."""
    positive, negative = terms.totals(terms.weights)
    if relu:
        # A weight w acts as w·relu(z) - w·relu(z - 1). Only sums that round far below 0 are harmless.
        highest = np.ones(terms.size)
        biases = terms.weights[terms.starts]
        highest[: terms.neurons] = np.maximum(positive + np.minimum(biases, 0), 1)
        reach = highest[terms.sources] - (terms.weights < 0)
        positive, negative = terms.totals(abs(terms.weights) * reach)[0], np.full(terms.neurons, np.inf)
    candidates = np.arange(2 * terms.type.precision)[:, None]
    fitting = terms.type.sums_exactly(positive, negative, candidates).sum(axis=0)
    return np.where(fitting, fitting - 1, NO_BITS)
