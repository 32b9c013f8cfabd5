"""What a network's neurons hold at one tick, exactly.

A deep stack's value has thousands of digits, so the values are integers over one common denominator, and are
put in lowest terms only when they are shown.
"""

from collections.abc import Iterable, Mapping
from math import lcm
from typing import NamedTuple

from tmnn.levels.encoding import lowest_terms
from tmnn.levels.interface import Rational


class Activations(NamedTuple):
    """The neurons that are not zero, over a common denominator, and what any memory modules hold.

    Where an engine was asked to look only at the tops of the stacks, `omitted` counts each one's other
    symbols.
    """

    numerators: dict[int, int]
    denominator: int
    stored: tuple[tuple[Rational, ...], ...] = ()
    omitted: tuple[int, ...] = ()

    def sum(self, neurons: Iterable[int]) -> int:
        return sum([self.numerators.get(neuron, 0) for neuron in neurons])

    def is_one(self, neuron: int) -> bool:
        return self.numerators.get(neuron) == self.denominator

    def beside(self, other: "Activations") -> "Activations":
        """These together with the activations of other neurons."""
        ours = {neuron: value * other.denominator for neuron, value in self.numerators.items()}
        theirs = {neuron: value * self.denominator for neuron, value in other.numerators.items()}
        return Activations(ours | theirs, self.denominator * other.denominator)

    def ratios(self) -> dict[int, tuple[int, int]]:
        """Each value in lowest terms, in the neurons' order."""
        ordered = sorted(self.numerators.items())
        return {neuron: lowest_terms(numerator, self.denominator) for neuron, numerator in ordered}


def combine(small: Mapping[int, Rational], deep: Mapping[int, int], denominator: int) -> Activations:
    """Activations from plain values, overridden by numerators over a denominator that may be huge."""
    common = lcm(*{value.denominator for value in small.values()})
    values = {n: value.numerator * (common // value.denominator) * denominator for n, value in small.items()}
    values.update({neuron: numerator * common for neuron, numerator in deep.items()})
    return Activations({neuron: value for neuron, value in values.items() if value}, common * denominator)
