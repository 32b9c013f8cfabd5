"""W and b as integers, arranged so that a tick visits only the neurons that can change.

At any tick most neurons are exactly 0 or 1, and a few lie between. Which are which decides nearly all of
the next tick, whatever the values between. That part is worked out once for each such split, as a `Plan`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import lcm
from typing import TypeVar

from tmnn import limits
from tmnn.clip.interface import Halt, Rational
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import Rows

N = TypeVar("N", int, Rational)

_MOST_PLANS = 20_000
_FEW_NEURONS = 32

# A constant, and (slot, weight) pairs over the neurons between 0 and 1. Both are times `Wiring.scale`.
Input = tuple[int, tuple[tuple[int, int], ...]]


@dataclass(eq=False, slots=True)
class Plan:
    """A tick from activations that are 1 on `ones`, fractions on `between` and 0 elsewhere.

    The neurons in `rising` become 1. Those in `open` depend on the fractions, by their `inputs`.
    The rest become 0.
    """

    ones: frozenset[int]
    between: tuple[int, ...]
    halt: Halt | None
    begins_step: bool
    rising: list[int] = field(default_factory=list)
    open: list[int] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    successors: dict[int, "Plan"] = field(default_factory=dict)


class Wiring:
    """`rows`, `columns` and `biases` are times `scale`, the weights' common denominator.

    The port's inputs are extra neurons after the network's own, which nothing feeds. If the advice weight
    has become such an input, `advice` is its number.
    """

    def __init__(self, net: ClipNet) -> None:
        self.net, rows = net, net.port.engine_rows(net)
        self.advice = len(net.rows) if net.advice and len(rows) > len(net.rows) else None
        biases = [*net.biases, *[0] * (len(rows) - len(net.rows))]
        self.scale = scale = _common_denominator(rows, biases)
        self.biases = [bias.numerator * (scale // bias.denominator) for bias in biases]
        self.rows = [{j: w.numerator * (scale // w.denominator) for j, w in row.items()} for row in rows]
        self.columns: list[dict[int, int]] = [{} for _ in rows]
        for neuron, row in enumerate(self.rows):
            for source, weight in row.items():
                self.columns[source][neuron] = weight
        self._restless = [neuron for neuron, bias in enumerate(self.biases) if bias > 0]
        self._wakes = self._find_wakers()
        self.weights_visited = 0
        self._plans: dict[tuple[frozenset[int], tuple[int, ...]], Plan] = {}

    @cached_property
    def interchangeable(self) -> list[list[int]]:
        """For each neuron, all those with the same outgoing weights. Only their sum matters to a tick."""
        groups: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        alike = [groups.setdefault((tuple(each), tuple(each.values())), []) for each in self.columns]
        for neuron, group in enumerate(alike):
            group.append(neuron)
        return alike

    def awake(self, active: Iterable[int]) -> set[int]:
        """The only neurons that can be above 0 next, if these are the active ones and none is above 1."""
        return set(self._restless).union(*[self._wakes[neuron] for neuron in active])

    def inputs(self, x: Mapping[int, N], neurons: set[int], unit: int = 1) -> dict[int, int | N]:
        """These neurons' inputs, times `scale`, from activations in which `unit` stands for 1."""
        totals: dict[int, int | N] = {neuron: self.biases[neuron] * unit for neuron in neurons}
        # A large alphabet has hundreds of active neurons whose outgoing weights are the same.
        for source, value in (self._pooled(x) if len(x) > _FEW_NEURONS else x).items():
            column = self.columns[source]
            self.weights_visited += min(len(column), len(neurons))
            if len(column) > len(neurons):
                column = {neuron: column[neuron] for neuron in column.keys() & neurons}
            for neuron, weight in column.items():
                if neuron in totals:
                    totals[neuron] += weight * value
        return totals

    def _pooled(self, x: Mapping[int, N]) -> dict[int, N]:
        pooled: dict[int, N] = {}
        for neuron, value in x.items():
            leader = self.interchangeable[neuron][0]
            pooled[leader] = pooled.get(leader, 0) + value
        return pooled

    def plan(self, ones: frozenset[int], between: tuple[int, ...], *, bounded: bool = True) -> Plan:
        """An initial state with values outside [0, 1] is not `bounded`, and settles nothing in advance."""
        if not bounded:
            return self._new_plan(ones, between, bounded=False)
        if (ones, between) not in self._plans:
            if len(self._plans) >= _MOST_PLANS:
                for plan in self._plans.values():
                    plan.successors.clear()
                self._plans.clear()
            self._plans[ones, between] = self._new_plan(ones, between, bounded=True)
        return self._plans[ones, between]

    def _new_plan(self, ones: frozenset[int], between: tuple[int, ...], *, bounded: bool) -> Plan:
        """Sort the neurons that may wake: those sure to reach 1, and those that must be added up."""
        plan = Plan(ones, between, self.net.halt_among(ones), self.net.begins_step(ones))
        awake = self.awake([*ones, *between]) if bounded else set(range(len(self.rows)))
        for neuron, constant in sorted(self.inputs(dict.fromkeys(ones, 1), awake).items()):
            row, least, most = self.rows[neuron], constant, constant
            terms = [(slot, row[source]) for slot, source in enumerate(between) if source in row]
            for _, weight in terms:
                least, most = (least, most + weight) if weight > 0 else (least + weight, most)
            if bounded and least >= self.scale:
                plan.rising.append(neuron)
            elif most > 0 or not bounded:
                plan.open.append(neuron)
                plan.inputs.append((constant, tuple(terms)))
        return plan

    def _find_wakers(self) -> list[list[int]]:
        """For each neuron, those that it may lift above 0.

        A negative bias absorbs some excitation. The inputs that fit within it together, such as the tape
        symbols at a rule's neuron, can do nothing unless one of the others is active too.
        """
        fan_out = list(map(len, self.columns))
        wakes: list[list[int]] = [[] for _ in self.rows]
        for neuron, (row, most) in enumerate(zip(self.rows, self.biases, strict=True)):
            for weight, _, source in sorted([(w, -fan_out[j], j) for j, w in row.items() if w > 0]):
                most += weight
                if most > 0:
                    wakes[source].append(neuron)
        return wakes


def _common_denominator(rows: Rows, biases: list[Rational]) -> int:
    denominators = {bias.denominator for bias in biases}
    denominators.update(weight.denominator for row in rows for weight in row.values())
    common = 1
    for denominator in denominators:
        common = lcm(common, denominator)
        limits.DENOMINATOR_BITS.enforce(common.bit_length())
    return common
