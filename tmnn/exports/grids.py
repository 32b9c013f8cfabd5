"""An exported network needs a simple test that its next tick is exact, in any order of summation.

The test is that the state is *on the grid*: each unit's value times its entry in the grid is a whole number.
Units are neurons, or under ReLU two for each: relu(z) and relu(z - 1), whose difference is σ(z). Those are
not clipped, so they are larger than activations and keep low bits that σ drops.
"""

import numpy as np

from tmnn.floats.depth import Bound, Crowds, chunk_bound, find_bound, spare_symbols, symbol_bits
from tmnn.floats.terms import NO_BITS, Array, Terms
from tmnn.levels.network import Network


def grid_of(terms: Terms, relu: bool, crowds: Crowds | None) -> Array:
    """Powers of two, for the neurons and then for the constant 1 and the input lines."""
    bits, room = np.full(terms.size, terms.type.most_bits), _room(terms, relu)
    if crowds:
        room[crowds.neurons] = crowds.bits
    np.minimum.at(bits, terms.sources, room[terms.targets] - terms.bits)
    return np.asarray(np.ldexp(1.0, bits.clip(min=-terms.type.most_bits)))


def holds_chunks(net: Network, terms: Terms, grid: Array) -> bool:
    """Whether a network with modules stays on the grid while no stack's neuron has more than a chunk."""
    return bool((_with_whole_chunks(net, terms)[: terms.neurons] <= np.log2(grid)).all())


def watched_grid(net: Network, terms: Terms, grid: Array) -> tuple[Array, list[int]]:
    """A stricter grid for a network with modules, and the only neurons that a tick can take off it.

    The usual grid allows each neuron all that it can have, so most could leave it. This one allows each only
    what chunks can pass on to it. Then a few neurons that push are all there is to watch.
    """
    bits = _with_whole_chunks(net, terms)
    own = bits[: terms.neurons] = np.minimum(bits[: terms.neurons], np.log2(grid).astype(int))
    return np.ldexp(1.0, own), np.flatnonzero(terms.finest(bits).clip(min=0) > own).tolist()


def relu_safe_depth(net: Network, terms: Terms) -> int:
    """Like `safe_depth`, but a neuron passes on all the bits of its sum, and not only those of its value."""
    if not (bound := find_bound(net, terms)):
        return 0
    room, spare = _room(terms, relu=True), spare_symbols(net)
    for depth in range(bound.bits // symbol_bits(net) - spare, 0, -1):
        bits = _passed_on(net, terms, bound, (depth + spare) * symbol_bits(net))
        if (terms.finest(_after_a_tick(terms, bits)).clip(min=0) <= room).all():
            return depth
    return 0


def _with_whole_chunks(net: Network, terms: Terms) -> Array:
    bound = chunk_bound(net)
    return _passed_on(net, terms, bound, bound.bits)


def _passed_on(net: Network, terms: Terms, bound: Bound, most: int) -> Array:
    """The bits that each source can come to have, while those that the bound watches keep to `most`."""
    bits = np.zeros(terms.size, int)
    bits[: terms.neurons] = np.maximum(terms.initial_bits, 0)
    bits[[neuron for stack in net.stacks for neuron in stack]] = most
    if net.memory:
        bits[[module.pop for module in net.memory.modules]] = most
    ceilings = np.full(terms.size, terms.type.most_bits)
    ceilings[bound.watched] = most
    while not np.array_equal(bits, grown := np.minimum(_after_a_tick(terms, bits), ceilings)):
        bits = grown
    return bits


def _after_a_tick(terms: Terms, bits: Array) -> Array:
    of_sums = np.pad(terms.finest(bits).clip(min=0), (0, terms.size - terms.neurons))
    return np.asarray(np.maximum(bits, of_sums))


def _room(terms: Terms, relu: bool) -> Array:
    """The most bits that the terms of each neuron's sum may have."""
    positive, negative = terms.totals(terms.weights)
    if relu:
        # A source's sum z is at most `highest`, h: its positive weights and its bias. So its two units are
        # relu(z) ≤ h and relu(z - 1) ≤ h - 1, and a weight w on it becomes w·relu(z) - w·relu(z - 1).
        # One of those terms is positive: at most w·h if w > 0, and |w|·(h - 1) if w < 0. That is |w|·reach.
        # `sums_exactly` forgives rounding far below 0 or far above 1, but ReLU clips only the first.
        # Calling the negative total endless rules out the second.
        highest = np.ones(terms.size)
        biases = terms.weights[terms.starts]
        highest[: terms.neurons] = np.maximum(positive + np.minimum(biases, 0), 1)
        reach = highest[terms.sources] - (terms.weights < 0)
        positive, negative = terms.totals(abs(terms.weights) * reach)[0], np.full(terms.neurons, np.inf)
    candidates = np.arange(2 * terms.type.precision)[:, None]
    fitting = terms.type.sums_exactly(positive, negative, candidates).sum(axis=0)
    return np.where(fitting, fitting - 1, NO_BITS)
