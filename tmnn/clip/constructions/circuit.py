"""A construction writes its network as equations, in linear forms over named neurons.

Only at the end does `Circuit.network` drop the neurons that cannot matter, and number the rest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import filterfalse
from typing import Any, TypeVar

from tmnn import limits
from tmnn.clip.encoding import Encoding
from tmnn.clip.interface import Halt, Pace, Rational, Readout, feeding
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import printable
from tmnn.machine.pda import Pda
from tmnn.model.tapes import unique_names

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
    """Equal to `value` when the bit `when` is 1, and at most 0 otherwise, given `value <= ceiling`."""
    return value + ceiling * (when - 1) if when else ZERO


class Circuit:
    """Neurons are declared first and given their updates later, since they feed one another."""

    def __init__(self, remedy: str = "") -> None:
        """Start with no neurons. `remedy` is the hint for a circuit with too many neurons or weights."""
        self.most_neurons, self.most_weights = (
            limit._replace(hint=remedy) for limit in (limits.NEURONS, limits.WEIGHTS)
        )
        # These four lists have an entry for each neuron, in the order declared.
        self._names: list[str] = []
        self._updates: list[Linear] = []
        self._initial: list[Rational] = []
        self._rules: list[int | None] = []
        self._weight_count = 0
        # `network` fills this in, with the final number of each neuron that it keeps.
        self._numbers: dict[int, int] = {}

    def neuron(
        self, name: str, update: Linear = ZERO, *, initial: Rational = 0, rule: int | None = None
    ) -> Linear:
        """Declare a neuron, perhaps for a `rule`, and give the linear form that is just its activation."""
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

    def arrays(self) -> dict[str, Any]:
        """Every neuron, in the order declared, as fields of a `ClipNet`."""
        return {
            "names": unique_names(self._names),
            "rows": tuple(update.weights for update in self._updates),
            "biases": tuple(update.constant for update in self._updates),
            "initial": tuple(self._initial),
        }

    def network(
        self,
        pda: Pda,
        *,
        target: str,
        encoding: Encoding,
        pace: Pace,
        stacks: Sequence[Linear],
        halts: Mapping[str, Linear],
        states: Mapping[str, Linear],
        held: Mapping[int, Linear],
        pad: int = 0,
        attached: Sequence[Linear] = (),
        prune: bool = True,
    ) -> ClipNet:
        """Number the neurons. With `prune`, keep only those that can fire and that some output depends on.

        This uses the circuit up.
        Each stack is loaded into the first neuron of its sum. `attached` ones are read and set from outside.
        `held` has the digit, less the blank's, of each top symbol that is kept apart from its stack. `pad` is
        the number of blanks under which the stacks are loaded.
        """
        outputs = total([*stacks, *halts.values(), *states.values(), *held.values(), *attached])
        # `live` has the neurons that are kept, in order.
        live = list(range(len(self._names)))
        if prune:
            loaded = {next(iter(form.weights)) for form in [*stacks, *attached]}
            on = {neuron for neuron, value in enumerate(self._initial) if value}
            firing = self._can_fire(loaded | on)
            sources = (update.weights if n in firing else {} for n, update in enumerate(self._updates))
            live = sorted(firing & feeding(list(sources), outputs.weights))
        number = self._numbers = {neuron: index for index, neuron in enumerate(live)}
        new_index = [number.get(neuron, _DROPPED) for neuron in range(len(self._names))]

        def numbered(form: Linear) -> dict[int, Rational]:
            """The form's weights by the neurons' final numbers, without the neurons that were dropped."""
            row = dict(zip(map(new_index.__getitem__, form.weights), form.weights.values(), strict=True))
            row.pop(_DROPPED, None)
            return row

        latches = [Halt(n, state, pda.verdict(state)) for state in halts for n in numbered(halts[state])]
        marks = {neuron: state for state, form in states.items() for neuron in numbered(form)}
        cells = {stack: {n: int(w) for n, w in numbered(form).items()} for stack, form in held.items()}
        names = unique_names(self._names[neuron] for neuron in live)
        biases, rows = tuple(self._updates[neuron].constant for neuron in live), []
        for neuron in live:
            rows.append(numbered(self._updates[neuron]))
            self._updates[neuron] = ZERO  # The largest nets have no room for their weights twice.
        return ClipNet(
            names=names,
            rule_numbers={names[number[n]]: rule for n in live if (rule := self._rules[n]) is not None},
            rows=tuple(rows),
            biases=biases,
            initial=tuple(self._initial[neuron] for neuron in live),
            target=target,
            encoding=encoding,
            stacks=tuple(tuple(numbered(stack)) for stack in stacks),
            pad=pad,
            halts=tuple(latches),
            pace=pace,
            readout=Readout(marks, cells),
            guesses=pda.guesses,
            name=pda.name,
            default_input=pda.default_input,
            default_head=pda.default_head,
        )

    def number_of(self, neuron: Linear) -> int:
        """Its index in the network last made."""
        return self._numbers[neuron.index]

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
                if (weight := self._updates[neuron].weights[source]).numerator > 0:
                    most[neuron] += weight
                    if most[neuron] > 0:
                        found.add(neuron)
                        pending.append(neuron)
        return found
