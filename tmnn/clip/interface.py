"""What a clip net's neurons hold at one tick, and the parts of its interface, which say what that means.

A deep stack's value has thousands of digits, so activations are integers over one common denominator, and are
put in lowest terms only when they are shown.
"""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from tmnn.clip.encoding import lowest_terms
from tmnn.model.tapes import Verdict

Rational = int | Fraction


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
        """The numerator of the sum of these neurons, over `denominator`."""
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


class Halt(NamedTuple):
    """The run has ended, in this state and with this verdict, once this neuron is 1."""

    neuron: int
    state: str | None
    verdict: Verdict


class ProgramCounter(NamedTuple):
    """One neuron holds a `whole` program, a digit an instruction, and others the `rest` still to scan."""

    whole: int
    rest: tuple[int, ...]
    base: int


class Readout(NamedTuple):
    """How to read a configuration mid-run.

    A step begins at each tick at which a neuron of `states` is 1; its state is None if it does not tell
    which. A stack in `held` then has its top symbol outside its value: that symbol's digit is the
    blank's, plus the weighted sum given.
    """

    states: Mapping[int, str | None]
    held: Mapping[int, Mapping[int, int]]
    counter: ProgramCounter | None = None


class Pace(NamedTuple):
    """Within `extra + n * per_step` ticks the network has halted, or begun step n + 1."""

    per_step: int
    extra: int

    def ticks_for(self, steps: int) -> int:
        return self.extra + steps * self.per_step

    def delayed(self, ticks: int) -> "Pace":
        return Pace(self.per_step, self.extra + ticks)


def feeding(rows: Sequence[Mapping[int, Rational]], neurons: Iterable[int]) -> set[int]:
    """These neurons, and every neuron that they depend on."""
    pending = list(found := set(neurons))
    while pending and len(found) < len(rows):
        pending += (new := rows[pending.pop()].keys() - found)
        found |= new
    return found
