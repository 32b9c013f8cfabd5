"""W and b as integers, arranged so that a tick visits only the neurons that can change.

A *tick* is x ← clip(W·x + b, 0, 1). At any tick most neurons are exactly 0 or 1, and a few lie between. Which
are which decides nearly all of the next tick, whatever the values between. That part is worked out once for
each such split, as a `Plan`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from math import lcm
from operator import attrgetter
from typing import TypeVar

from tmnn import limits
from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet
from tmnn.model.tapes import Halt

N = TypeVar("N", int, Rational)
K = TypeVar("K")
T = TypeVar("T")

_DENOMINATOR = attrgetter("denominator")
_MOST_PLANS = 20_000
_FEW_NEURONS = 32

# `Terms` are pairs of an index into `Plan.between` and the weight from that neuron. A neuron's `Input` is a
# constant and such terms. Constants and weights are times `Wiring.scale`.
Terms = tuple[tuple[int, int], ...]
Input = tuple[int, Terms]


@dataclass(eq=False, slots=True)
class Plan:
    """A tick from activations that are 1 on `ones`, fractions on `between` and 0 elsewhere.

    The neurons in `rising` become 1. Those in `open` depend on the fractions, by their `inputs`. The rest
    become 0. `halt` and `begins_step` say whether a neuron in `ones` signals a halt, or a machine's step.

    `successors` caches the next tick's plan for each outcome of the open neurons (see `Literal.advance`).
    """

    ones: frozenset[int]
    between: tuple[int, ...]
    halt: Halt | None
    begins_step: bool
    rising: list[int] = field(default_factory=list)
    open: list[int] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    successors: dict[int, "Plan"] = field(default_factory=dict)


class _OnDemand(dict[K, T]):
    """A table whose entries are made when they are first asked for."""

    def __init__(self, make: Callable[[K], T]) -> None:
        self._make = make

    def __missing__(self, key: K) -> T:
        return self.setdefault(key, self._make(key))


class Wiring:
    """`columns` and `biases` are times `scale`, the common denominator of the `weights`, which are by row.

    A net's inputs, such as lines that carry a word in, are extra neurons after its own, which nothing feeds.
    A weight that holds *advice* (a fixed tape) may be replaced by such an input, since it would lengthen
    every number. `advice` is then that input's number.

    A short run of a net with millions of weights meets few of them, so columns are made on demand.
    So is `interchangeable`, which has for each neuron all those with the same outgoing weights. Only their
    sum matters to a tick.
    """

    def __init__(self, net: ClipNet) -> None:
        """Find the common denominator and who feeds whom. Everything else is an empty cache as yet."""
        # A row maps a neuron's sources to their weights. `engine_rows` adds an empty one for each input.
        self.net, self.weights = net, (rows := net.port.engine_rows(net))
        self.advice = len(net.rows) if net.advice and len(rows) > len(net.rows) else None
        biases = [*net.biases, *[0] * (len(rows) - len(net.rows))]
        # Each row's set of denominators is kept, since `_find_absorbed` is quicker on a row of integers.
        self._denominators = [set(map(_DENOMINATOR, row.values())) for row in rows]
        self.scale = 1
        for denominator in set(map(_DENOMINATOR, biases)).union(*self._denominators):
            self.scale = lcm(self.scale, denominator)
            limits.DENOMINATOR_BITS.enforce(self.scale.bit_length())
        self.biases = [bias.numerator * (self.scale // bias.denominator) for bias in biases]
        # `_targets` has, for each neuron, the neurons that it feeds.
        self._targets = fed = [list[int]() for _ in rows]
        for neuron, row in enumerate(rows):
            for source in row:
                fed[source].append(neuron)
        self._fan_out = list(map(len, fed))
        self.columns: Mapping[int, dict[int, int]] = _OnDemand(self._column)
        self._summed_columns = _OnDemand(self._sum_columns)
        self.interchangeable = _OnDemand(self._find_interchangeable)
        self._absorbed, self._wakes = _OnDemand(self._find_absorbed), _OnDemand(self._find_woken)
        # `_shares(between)(neuron)` is `_share(between, neuron)`, cached so that `between` is hashed only
        # once.
        self._shares = cache(lambda between: cache(partial(self._share, between)))
        self._positively_biased = [neuron for neuron, bias in enumerate(self.biases) if bias > 0]
        # This counts the work of `inputs`, from which a run judges whether to change to the fast engine.
        self.weights_visited = 0
        self._plans: dict[tuple[frozenset[int], tuple[int, ...]], Plan] = {}

    def _column(self, source: int) -> dict[int, int]:
        """The weights from this neuron, by the neuron that each feeds, as integers times `scale`."""
        rows, scale = self.weights, self.scale
        return {n: (w := rows[n][source]).numerator * (scale // w.denominator) for n in self._targets[source]}

    def rows(self, neurons: Iterable[int], sources: Iterable[int]) -> dict[int, dict[int, int]]:
        """For each of the neurons, its weights from these sources, in their order and times `scale`."""
        rows: dict[int, dict[int, int]] = {neuron: {} for neuron in neurons}
        for source in sorted(sources) if rows else ():
            for neuron in rows.keys() & (column := self.columns[source]).keys():
                rows[neuron][source] = column[neuron]
        return rows

    def _find_interchangeable(self, neuron: int) -> list[int]:
        """The neurons with exactly the same outgoing weights as this one, itself included, in rising order.

        They all feed its targets, so only the sources of one target are looked at. Each gets the same list.
        """
        fed, targets = self._targets[neuron], self._targets
        # A neuron that feeds none is compared with all neurons.
        sources = min(map(self.weights.__getitem__, fed), key=len, default=range(len(targets)))
        group = sorted(n for n in sources if targets[n] == fed and self.columns[n] == self.columns[neuron])
        self.interchangeable.update(dict.fromkeys(group, group))
        return group

    def awake(self, active: Iterable[int]) -> set[int]:
        """The only neurons that can be above 0 next, if these are the active ones and none is above 1."""
        return set(self._positively_biased).union(*[self._wakes[neuron] for neuron in active])

    def inputs(self, x: Mapping[int, N], neurons: set[int], unit: int = 1) -> dict[int, int | N]:
        """These neurons' inputs, times `scale`, from activations in which `unit` stands for 1."""
        totals: dict[int, int | N] = {neuron: self.biases[neuron] * unit for neuron in neurons}
        sources = self._in_runs(x) if len(x) > _FEW_NEURONS else [(self.columns[s], x[s]) for s in x]
        for column, value in sources:
            self.weights_visited += min(len(column), len(neurons))
            # A long column is first cut down to the neurons asked for, so that the loop is over the fewer.
            if len(column) > len(neurons):
                column = {neuron: column[neuron] for neuron in column.keys() & neurons}
            for neuron, weight in column.items():
                if neuron in totals:
                    totals[neuron] += weight * value
        return totals

    def _in_runs(self, x: Mapping[int, N]) -> Iterator[tuple[dict[int, int], N]]:
        """Columns with their activations, where a run of neighbours with equal ones shares a summed column.

        The code of a symbol in a large alphabet has hundreds of ones in a row, and this makes one of them.
        """
        firsts = sorted([neuron for neuron, value in x.items() if x.get(neuron - 1) != value])
        lasts = sorted([neuron for neuron, value in x.items() if x.get(neuron + 1) != value])
        for first, last in zip(firsts, lasts, strict=True):
            yield self._summed_columns[first, last + 1 - first], x[first]

    def _sum_columns(self, run: tuple[int, int]) -> dict[int, int]:
        """The sum of the columns of a `run`, which is a first neuron and a length.

        It is the sum of two shorter runs, which are cached in turn. The second is as long as the lowest bit
        of the length, or is half the run: 13 is 12 + 1, 12 is 8 + 4, and 8 is 4 + 4. So runs share parts.
        """
        start, length = run
        if length == 1:
            return self.columns[start]
        tail = min(length & -length, length // 2)
        first = self._summed_columns[start, length - tail]
        second = self._summed_columns[start + length - tail, tail]
        return first | {neuron: weight + first.get(neuron, 0) for neuron, weight in second.items()}

    def plan(self, ones: frozenset[int], between: tuple[int, ...], *, bounded: bool = True) -> Plan:
        """The plan for a tick from activations that are 1 on `ones` and fractions on `between`. It is cached.

        An initial state with values outside [0, 1] is not `bounded`. Its plan settles nothing in advance, and
        is not kept.
        """
        if not bounded:
            return self._new_plan(ones, between, bounded=False)
        if (ones, between) not in self._plans:
            # The cache is full. Plans link to their successors, so the links must go too to free them.
            if len(self._plans) >= _MOST_PLANS:
                for plan in self._plans.values():
                    plan.successors.clear()
                self._plans.clear()
                self._shares.cache_clear()
                self._summed_columns.clear()
            self._plans[ones, between] = self._new_plan(ones, between, bounded=True)
        return self._plans[ones, between]

    def _new_plan(self, ones: frozenset[int], between: tuple[int, ...], *, bounded: bool) -> Plan:
        """Sort the neurons that may wake: those sure to reach 1, and those that must be added up."""
        plan = Plan(ones, between, self.net.halt_among(ones), self.net.begins_step(ones))
        awake = self.awake([*ones, *between]) if bounded else set(range(len(self.biases)))
        share_of = self._shares(between)
        # `constant` is the input from the bias and the ones. The fractions add from `least` to `most`.
        for neuron, constant in sorted(self.inputs(dict.fromkeys(ones, 1), awake).items()):
            terms, least, most = share_of(neuron)
            if bounded and constant + least >= self.scale:
                plan.rising.append(neuron)
            elif constant + most > 0 or not bounded:
                plan.open.append(neuron)
                plan.inputs.append((constant, terms))
        return plan

    def _share(self, between: tuple[int, ...], neuron: int) -> tuple[Terms, int, int]:
        """The terms that the fractions add to a neuron's input, and the least and most that they can add."""
        columns = enumerate(map(self.columns.__getitem__, between))
        terms = tuple([(slot, column[neuron]) for slot, column in columns if neuron in column])
        return terms, sum([w for _, w in terms if w < 0]), sum([w for _, w in terms if w > 0])

    def _find_woken(self, source: int) -> list[int]:
        """The neurons that this one may raise above 0: its weight there is positive and not absorbed."""
        absorbed = self._absorbed
        return [n for n, weight in self.columns[source].items() if weight > 0 and source not in absorbed[n]]

    def _find_absorbed(self, neuron: int) -> set[int]:
        """Sources whose positive weights, even all together, do not outweigh this neuron's negative bias.

        They cannot raise it above 0 unless another source is active too, as with the tape's symbols at a
        rule's neuron. They are chosen greedily while there is `room` in the bias: small weights first, and of
        equal ones those from neurons that feed many.
        """
        row = self.weights[neuron]
        # `row` is not scaled, so the bias is scaled back. For whole weights, rounding it down loses nothing.
        room: Rational = -self.biases[neuron] // self.scale
        if self._denominators[neuron] != {1}:  # Fractions are slow to sort, so they are scaled to integers.
            row = {j: w.numerator * (self.scale // w.denominator) for j, w in row.items()}
            room = -self.biases[neuron]
        absorbed = set()
        for source in sorted(sorted(row, key=self._fan_out.__getitem__, reverse=True), key=row.__getitem__):
            if (weight := row[source]) > room:
                break
            if weight > 0:
                room -= weight
                absorbed.add(source)
        return absorbed
