"""A construction writes its network as equations, in linear forms over named neurons.

Only at the end does `Circuit.network` drop the neurons that cannot matter, and number the rest.

At each *tick*, a neuron becomes σ of its *update*, a linear form, where σ clips to [0, 1]. A *bit* is a form
that is always 0 or 1. A neuron *fires* when it is above 0.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import filterfalse
from typing import Any, TypeVar

from tmnn import limits
from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet, Readout, feeding
from tmnn.diagnostics import printable
from tmnn.machine.machine import Pda
from tmnn.model.tapes import Halt, unique_names

K = TypeVar("K", bound=Hashable)

_LONGEST_NAME = 100
_DROPPED = -1


@dataclass(eq=False, slots=True)
class Linear:
    """A constant plus a weighted sum of neurons, as they are at the present tick. It is never changed."""

    weights: Mapping[int, Rational]
    constant: Rational = 0

    def __add__(self, other: "Linear | Rational") -> "Linear":
        if isinstance(other, Linear):
            return total([self, other])
        return Linear(self.weights, self.constant + other)

    def __sub__(self, other: "Linear | Rational") -> "Linear":
        return self + other * -1

    def __rsub__(self, other: Rational) -> "Linear":
        return self * -1 + other

    def __mul__(self, factor: Rational) -> "Linear":
        """Scale every weight and the constant. The factors 0 and 1 need no new form."""
        if factor in (0, 1):
            return self if factor else ZERO
        weights = {neuron: weight * factor for neuron, weight in self.weights.items()}
        return Linear(weights, self.constant * factor)

    def __truediv__(self, divisor: int) -> "Linear":
        """Divide exactly. Most weights are equal, so each distinct one is made into a fraction only once."""
        shares = {weight: Fraction(weight, divisor) for weight in set(self.weights.values())}
        weights = {neuron: shares[weight] for neuron, weight in self.weights.items()}
        return Linear(weights, Fraction(self.constant, divisor))

    __radd__ = __add__
    __rmul__ = __mul__

    def __bool__(self) -> bool:
        return bool(self.weights or self.constant)

    @property
    def index(self) -> int:
        """The number of the one neuron that this is."""
        (index,) = self.weights
        return index

    @property
    def ceiling(self) -> Rational:
        """The most that this can be, whatever the activations."""
        return self.constant + sum([weight for weight in self.weights.values() if weight > 0])


ZERO = Linear({})
ONE = Linear({}, 1)


def total(forms: Iterable[Linear]) -> Linear:
    """The sum of linear forms."""
    weights: dict[int, Rational] = {}
    constant: Rational = 0
    for form in forms:
        # Forms seldom share a neuron, so `update` does nearly all the work, and much faster than a loop.
        if weights.keys().isdisjoint(form.weights.keys()):
            weights.update(form.weights)
        else:
            for neuron, weight in form.weights.items():
                weights[neuron] = weights.get(neuron, 0) + weight
                if not weights[neuron]:
                    del weights[neuron]
        if form.constant:
            constant += form.constant
    return Linear(weights, constant)


def sums(terms: Iterable[tuple[K, Linear]]) -> dict[K, Linear]:
    """Add up the forms that have the same key. The result gives zero for any key that does not occur."""
    grouped: dict[K, list[Linear]] = defaultdict(list)
    for key, form in terms:
        grouped[key].append(form)
    return defaultdict(lambda: ZERO, {key: total(forms) for key, forms in grouped.items()})


def gate(value: Linear, *, when: Linear, ceiling: Rational = 1) -> Linear:
    """An update that is `value` when the bit `when` is 1, and otherwise at most 0, which σ turns into 0.

    The caller must know that `value <= ceiling`. If `when` is the form zero, so is the result.
    """
    return value + ceiling * (when - 1) if when else ZERO


class Circuit:
    """Neurons are declared first and given their updates later, since they feed one another."""

    def __init__(self, remedy: str = "", *, prunes: bool = True) -> None:
        """Start with no neurons. `remedy` is the hint for a circuit with too many neurons or weights.

        Unless it `prunes`, its network keeps even the neurons that cannot matter.
        """
        self.most_neurons = limits.NEURONS._replace(hint=remedy)
        self.most_weights = limits.WEIGHTS._replace(hint=remedy)
        # These four lists have an entry for each neuron, in the order declared.
        self._names: list[str] = []
        self._updates: list[Linear] = []
        self._initial: list[Rational] = []
        self._rules: list[int | None] = []
        self._weight_count, self.prunes = 0, prunes

    def neuron(
        self, name: str, update: Linear = ZERO, *, initial: Rational = 0, rule: int | None = None
    ) -> Linear:
        """Declare a neuron, and give the linear form that is just its activation.

        `define` can give it its update later. If it stands for a rule, `rule` is that rule's place in the
        machine.
        """
        index = len(self._names)
        self.most_neurons.enforce(index + 1)
        name = printable(name)
        # A name that is too long keeps its start and its end.
        half = _LONGEST_NAME // 2
        self._names.append(name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}")
        self._updates.append(ZERO)
        self._initial.append(initial)
        self._rules.append(rule)
        neuron = Linear({index: 1})
        self.define(neuron, update)
        return neuron

    def define(self, neuron: Linear, update: Linear) -> None:
        """At the next tick, the neuron is σ(update)."""
        self._updates[neuron.index] = update
        self._weight_count += len(update.weights)
        self.most_weights.enforce(self._weight_count)

    def latch(self, name: str, trigger: Linear) -> Linear:
        """Declare a neuron that becomes 1 a tick after the bit `trigger` is, and then stays 1."""
        neuron = self.neuron(name)
        self.define(neuron, neuron + trigger)
        return neuron

    def arrays(self, kept: Sequence[int] = ()) -> dict[str, Any]:
        """The `kept` neurons, or else all of them in the order declared, as fields of a `ClipNet`."""
        kept = kept or range(len(self._names))
        return {
            "names": unique_names(self._names[neuron] for neuron in kept),
            "rows": tuple(self._updates[neuron].weights for neuron in kept),
            "biases": tuple(self._updates[neuron].constant for neuron in kept),
            "initial": tuple(self._initial[neuron] for neuron in kept),
        }

    def network(
        self,
        pda: Pda,
        stacks: Sequence[Linear],
        halts: Mapping[str, Linear],
        states: Mapping[str, Linear],
        held: Mapping[int, Linear] = {},
        attached: Sequence[Linear] = (),
        **fields: Any,
    ) -> ClipNet:
        """Prune and renumber the neurons, and make the `ClipNet`. The circuit cannot be used afterwards.

        `stacks` has each stack's value, as a sum whose first neuron is where the input is loaded. `halts` and
        `states` map a state of the PDA to the neurons that are 1 when it has stopped there, and when a step
        begins there. `held` has the stacks whose top symbol is kept in separate neurons, each with a form
        that equals that symbol's digit minus the blank's digit. `attached` neurons are read and set by memory
        modules. The `fields` go to the `ClipNet` as they are.
        """
        kept = self._kept([*stacks, *attached], total([*halts.values(), *states.values(), *held.values()]))
        # `numbers` has the final number of each neuron that is kept.
        self.numbers = {neuron: index for index, neuron in enumerate(kept)}
        new_index = [self.numbers.get(neuron, _DROPPED) for neuron in range(len(self._names))]

        def numbered(form: Linear) -> dict[int, Rational]:
            """The form's weights by the neurons' final numbers, without the neurons that were dropped."""
            row = dict(zip(map(new_index.__getitem__, form.weights), form.weights.values(), strict=True))
            row.pop(_DROPPED, None)
            return row

        # Each row is replaced at once, since the largest nets have no room for their weights twice.
        for neuron in kept:
            self._updates[neuron] = Linear(numbered(self._updates[neuron]), self._updates[neuron].constant)
        arrays, rules = self.arrays(kept), map(self._rules.__getitem__, kept)
        # The `Readout` decodes a run: `marks` gives a neuron's state, and `cells` each held top's weights.
        marks = {neuron: state for state, form in states.items() for neuron in numbered(form)}
        cells = {stack: {n: int(w) for n, w in numbered(form).items()} for stack, form in held.items()}
        return ClipNet(
            **arrays | fields,
            rule_numbers={name: n for name, n in zip(arrays["names"], rules, strict=True) if n is not None},
            stacks=tuple(tuple(numbered(stack)) for stack in stacks),
            halts=tuple(Halt(n, q, pda.verdict(q)) for q, latch in halts.items() for n in numbered(latch)),
            readout=Readout(marks, cells),
            guesses=pda.guesses,
            name=pda.name,
            default_input=pda.default_input,
            default_head=pda.default_head,
        )

    def _kept(self, loaded: Sequence[Linear], shown: Linear) -> Sequence[int]:
        """The neurons that survive pruning, in the order declared.

        They are those that can fire, and on which a neuron of `loaded` or `shown` depends. `shown` has those
        that a run's result is read from. The first neuron of each `loaded` sum is set from outside, so it can
        fire whatever its weights.
        """
        if not self.prunes:
            return range(len(self._names))
        on = {next(iter(form.weights)) for form in loaded} | {n for n, x in enumerate(self._initial) if x}
        firing = self._can_fire(on)
        sources = [update.weights if n in firing else {} for n, update in enumerate(self._updates)]
        # `feeding` gives the neurons of that sum, and all from which `sources` lead to them.
        return sorted(firing & feeding(sources, total([*loaded, shown]).weights))

    def _can_fire(self, initially: set[int]) -> set[int]:
        """The neurons whose input could ever be positive, taking each that can fire to be 1.

        It spreads forward from the neurons that are on `initially` or have a positive bias. `most` bounds
        each neuron's input by its bias plus the positive weights from those found so far.
        """
        fed: list[list[int]] = [[] for _ in self._updates]
        for neuron, update in enumerate(self._updates):
            for source in update.weights:
                fed[source].append(neuron)
        most = [update.constant for update in self._updates]
        found = initially | {neuron for neuron, bound in enumerate(most) if bound > 0}
        pending = list(found)
        while pending:
            source = pending.pop()
            for neuron in filterfalse(found.__contains__, fed[source]):
                # The numerator has the weight's sign, and is quicker to compare than a `Fraction`.
                if (weight := self._updates[neuron].weights[source]).numerator > 0:
                    most[neuron] += weight
                    if most[neuron] > 0:
                        found.add(neuron)
                        pending.append(neuron)
        return found
