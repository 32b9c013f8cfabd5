"""The weights alone tell how deep the stacks may be for every tick to be exact.

Suppose that the stacks have at most so many bits (see `terms`). Following the weights then gives the most
bits of every other neuron, and so whether every sum is exact. The bound is the largest that passes.
"""

import sys
from collections import deque
from typing import NamedTuple

import numpy as np

from tmnn.floats.terms import Array, Terms
from tmnn.levels.network import Network

# The safe depth of a network whose memory modules take whatever its neurons cannot hold.
ANY_DEPTH = sys.maxsize


class Bound(NamedTuple):
    """From the start, every tick is exact for as long as no `watched` neuron has more than `bits`."""

    watched: list[int]
    bits: int


class Crowds(NamedTuple):
    """Some sums are exact only while few of their terms are active: while `weights`·x is below `ceilings`.

    The weights alone do not show that one rule fires at a time, so a sum over many rules looks too large to
    keep the low bits of a chunk. Each row of `weights` has the positive weights of such a sum, which then
    has room for `bits`. Adding those up may round, but never from above a ceiling to below it.
    """

    neurons: Array
    bits: Array
    weights: Array
    ceilings: Array


def safe_depth(net: Network, dtype: str) -> int:
    """The symbols that each stack may hold, for a run that is exact in any order of summation.

    Blanks that the head has passed count. With lines, which put both of the first tape's stacks in one
    neuron, it is the symbols on that whole tape. 0 promises nothing.
    """
    bound = find_bound(net, Terms(net, dtype))
    symbols = bound.bits // symbol_bits(net) if bound else 0
    if net.memory:
        return ANY_DEPTH if symbols >= net.memory.chunk else 0
    return max(0, symbols - spare_symbols(net))


def spare_symbols(net: Network) -> int:
    """Room beyond the tape's own symbols: for the padding, or for one that `classic` carries over to read."""
    return max(net.pad, 1)


def find_bound(net: Network, terms: Terms) -> Bound | None:
    starts_well = (terms.initial >= 0) & (terms.initial <= 1) & (terms.initial_bits <= terms.type.precision)
    if net.encoding.base.bit_count() > 1 or not (terms.in_range and starts_well.all()):
        return None
    stacks = _holders(net)
    watched = list(range(terms.neurons)) if net.lines else stacks
    readers = _readers(terms)
    positive, negative = terms.totals(terms.weights)
    digit = net.encoding.base.bit_length() - 1
    for most in range(terms.type.precision // digit * digit, 0, -digit):
        bits = _spread(terms, readers, stacks, Bound(watched, most))
        if terms.type.sums_exactly(positive, negative, terms.finest(bits)).all():
            return Bound(watched, most)
    return None


def chunk_bound(net: Network) -> Bound:
    """What a network with modules is built to keep to: no neuron of a stack holds more than a chunk."""
    assert net.memory
    return Bound(_holders(net), net.memory.chunk * symbol_bits(net))


def crowds_of(net: Network, terms: Terms) -> Crowds | None:
    """The sums that could round within `chunk_bound`. None if a neuron's own value may not fit the type."""
    kind, bound = terms.type, chunk_bound(net)
    bits = terms.finest(_spread(terms, _readers(terms), bound.watched, bound)).clip(min=0)
    if (bits > kind.precision).any():
        return None
    neurons = np.flatnonzero(~kind.sums_exactly(*terms.totals(terms.weights), bits))
    positive = terms.matrix()[neurons].clip(min=0) if len(neurons) else np.zeros((0, terms.size), kind.dtype)
    ceilings = np.ldexp(1.0, kind.precision - bits[neurons]) - positive[:, terms.neurons]
    return Crowds(neurons, bits[neurons], positive[:, : terms.neurons], ceilings.astype(kind.dtype))


def symbol_bits(net: Network) -> int:
    return (net.encoding.base.bit_length() - 1) * net.encoding.width


def _holders(net: Network) -> list[int]:
    """The neurons that hold symbols of a stack."""
    waiting = [module.pop for module in net.memory.modules] if net.memory else []
    return [neuron for stack in net.stacks for neuron in stack] + waiting


def _readers(terms: Terms) -> list[list[tuple[int, int]]]:
    """For each source, the neurons that it feeds, with the bits that the weight adds."""
    readers: list[list[tuple[int, int]]] = [[] for _ in range(terms.size)]
    for source, target, bits in np.column_stack([terms.sources, terms.targets, terms.bits]).tolist():
        readers[source].append((target, bits))
    return readers


def _spread(terms: Terms, readers: list[list[tuple[int, int]]], stacks: list[int], bound: Bound) -> Array:
    """The most bits that each source can have while the bound is kept. If one overflows, all get too many."""
    endless = 2 * terms.type.most_bits
    bits, ceilings = np.zeros(terms.size, int), np.full(terms.size, endless)
    bits[: terms.neurons] = np.maximum(terms.initial_bits, 0)
    bits[stacks] = ceilings[bound.watched] = bound.bits
    most, ceiling = bits.tolist(), ceilings.tolist()
    waiting, queued = deque(range(terms.size)), [True] * terms.size
    while waiting:
        source = waiting.popleft()
        queued[source] = False
        for target, added in readers[source]:
            if most[target] < (reached := min(most[source] + added, ceiling[target])):
                if reached > terms.type.precision:
                    return np.full(terms.size, endless)
                most[target] = reached
                if not queued[target]:
                    queued[target] = True
                    waiting.append(target)
    return np.array(most)
