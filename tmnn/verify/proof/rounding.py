"""Whether float32 holds every number of a run, judged from the activations that the induction went through.

Say that a neuron's terms (its bias, and each weight times its source) are all multiples of 1/d, for a power
of two d. Float32 holds every such multiple up to 2²⁴/d in size. So if neither the positive terms nor the
negative ones add up to more than that, no product and no partial sum is rounded, in any order of adding.
"""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from math import lcm

from tmnn.diagnostics import quoted
from tmnn.levels.interface import Rational
from tmnn.levels.network import Network
from tmnn.verify.proof.functions import Algebra, Function, Named
from tmnn.verify.proof.symbolic_net import Vector

_WHOLE_NUMBERS = 2**24


class Rounding:
    """Once the induction has no gap, each tick of each run is one of those that were noted here."""

    def __init__(self, net: Network, algebra: Algebra, relevant: set[int]) -> None:
        self._net, self._algebra, self._relevant = net, algebra, relevant
        self._activations: set[tuple[int, Function]] = set()
        self._sources: dict[Named, None] = {}
        self._denominator = cache(self._find_denominator)

    def note_activations(self, x: Vector) -> None:
        """These must be each neuron's own, since a sum can have fewer binary places than its parts."""
        self._activations.update(x.items())

    def note_sources(self, pooled: Vector) -> None:
        """What a tick starts from. Pooled neurons have the same weights, so their terms have one sign."""
        self._sources[tuple(pooled.items())] = None

    def why_it_may_round(self) -> str | None:
        net, names = self._net, self._net.names
        if left_out := set(range(len(names))) - self._relevant:
            return f"the proof leaves out {quoted(names[min(left_out)])}, on which no result depends"
        denominators, unheld = [1] * len(names), set()
        for neuron, function in self._activations:
            denominators[neuron] = lcm(denominators[neuron], self._denominator(function))
            if function.low < 0 or not _holds(function.high, self._denominator(function)):
                unheld.add(neuron)
        highest: dict[int, Rational] = defaultdict(int)
        for neuron, function in {pair for sources in self._sources for pair in sources}:
            highest[neuron] = max(highest[neuron], function.high)
        for neuron, (row, bias) in enumerate(zip(net.rows, net.biases, strict=True)):
            if not all(_holds(_reach([weight]), weight.denominator) for weight in {bias, *row.values()}):
                return f"a weight or the bias of {quoted(names[neuron])} may have too many bits"
        if unheld:
            return f"the value of {quoted(names[min(unheld)])} may have too many bits"
        for neuron in range(len(names)):
            if not self._adds_exactly(neuron, denominators, highest):
                return f"the sum for {quoted(names[neuron])} may have too many bits"
        return None

    def _adds_exactly(self, neuron: int, denominators: list[int], highest: dict[int, Rational]) -> bool:
        row, bias = self._net.rows[neuron], self._net.biases[neuron]
        steps = {(weight, denominators[source]) for source, weight in row.items()}
        denominator = lcm(bias.denominator, *(Fraction(*step).denominator for step in steps))
        if _holds(_reach([bias, *(weight * highest[n] for n, weight in row.items())]), denominator):
            return True
        # Not all sources are at their highest at once: of many rules, one fires. So go tick by tick.
        ticks = {tuple([(row[n], source) for n, source in each if n in row]) for each in self._sources}
        reaches = (_reach([bias, *(weight * source.high for weight, source in tick)]) for tick in ticks)
        return all(_holds(reach, denominator) for reach in reaches)

    def _find_denominator(self, function: Function) -> int:
        """A common denominator of all the function's values. With modules, only picks have slopes."""
        if function.children:
            return lcm(*map(self._denominator, function.children))
        slots = self._algebra.slots
        assert all(slots[slot].kind == "pick" for slot, _ in function.slopes)
        terms = (slope * head for slot, slope in function.slopes for head in slots[slot].heads)
        return lcm(function.constant.denominator, *(term.denominator for term in terms))


def _reach(terms: list[Rational]) -> Rational:
    """How far from 0 a partial sum can get."""
    return max(sum(term for term in terms if term > 0), -sum(term for term in terms if term < 0))


def _holds(size: Rational, denominator: int) -> bool:
    """Whether float32 holds every multiple of 1/denominator, up to this size and up to 1."""
    return denominator.bit_count() == 1 and max(size, 1) * denominator <= _WHOLE_NUMBERS
