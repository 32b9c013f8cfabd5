"""Lifting computes with activations that are exact functions of stacks whose content is unknown.

A *form* is a constant, plus a table for each of a few places near the tops of the stacks, plus a multiple of
each stack's *tail*, the value of all that lies below those places. In base 4, with the digits 1 and 3:

    a stack q          {1: 1/4, 3: 3/4}[top] + 1/4·tail
    4q − 2             {1: −1, 3: 1}[top] + tail
    σ(4q − 2)          {1: 0, 3: 1}[top]                    since a tail lies between 0 and 1

Sums of forms are forms. σ of a form is often one too, as here. Where it is not, the form is left *open*: σ is
still to be applied to it, which takes knowing more about one of the places. Raising `SplitError` asks for
that.

σ clips a number to the range from 0 to 1. A *place* is a stack and a depth in it, and holds EMPTY if the
stack is not so deep. Tables are indexed by symbol number: EMPTY is 0, BLANK is 1, and the others follow.

All numbers are integers, in which `unit` stands for 1. Equal tables and equal variations are one object, so
that the work on them can be remembered.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, floor
from typing import NamedTuple

from tmnn.clip.encoding import Rational
from tmnn.clip.engines.wiring import Wiring
from tmnn.diagnostics import quoted
from tmnn.kernel.transitions import BLANK, EMPTY, Place

# The symbols that a place may hold.
Domain = frozenset[int]
# Pairs of a stack and the factor of its tail.
Tails = Iterable[tuple[int, int]]


class LiftingError(Exception):
    """The network does something here that a stack automaton does not. The message says what."""


class SplitError(Exception):
    """Asks the caller for a case split on the symbol at `place`.

    `kinds` has a label for each symbol number. Symbols with equal labels can share a case.
    """

    def __init__(self, place: Place, kinds: Sequence[Hashable]) -> None:
        self.place, self.kinds = place, kinds


@dataclass(eq=False, slots=True)
class Lookup:
    """One of a form's tables: a number for each symbol at a place, from `low` to `high`.

    BLANK has 0, which makes a form's constant unique.
    """

    place: Place
    values: tuple[int, ...]
    low: int
    high: int


@dataclass(eq=False, slots=True)
class Variation:
    """The part of a form that is not constant. It lies between `low` and `high`, whatever the stacks hold."""

    lookups: tuple[Lookup, ...]
    tails: tuple[tuple[int, int], ...]
    low: int
    high: int
    places: frozenset[Place]


class Form(NamedTuple):
    """An activation as a function of the stacks. Its `variation` is FIXED if it is the same for all."""

    constant: int
    variation: Variation


# The neurons that are not always zero. Each holds σ of its form.
FormVector = dict[int, Form]

FIXED = Variation((), (), 0, 0, frozenset())
ZERO = Form(0, FIXED)
# Where σ of a form is not one number, the form either stays within 0 to 1, or crosses an end.
_VARIES, _STRADDLES = "varies", "straddles"


class Forms:
    """Arithmetic on the forms of one network, with its results cached.

    `numbers` counts the integers in the caches, so that a caller can limit the memory. `bits` says that the
    stacks hold only 0 and 1, and no blanks, and `chunked` that they are kept in memory modules outside the
    net, which supply blanks without end below the bottom. No tail is above `ceiling`.
    """

    def __init__(self, unit: int, ceiling: Rational, *, bits: bool, chunked: bool) -> None:
        """`_lookup` and `_variation` are cached constructors, which make equal values one object."""
        self.unit, self.numbers, self._ceiling, self._bits, self.chunked = unit, 0, ceiling, bits, chunked
        self.one = Form(unit, FIXED)
        # The caches belong to the instance, so that they are freed with it.
        self._lookup = cache(self._new_lookup)
        self._variation = cache(self._new_variation)
        self.sum = cache(self._sum)
        self._divided = cache(self._divide)
        self.clip = cache(self._clip)
        self._narrowed = cache(self._narrow)
        self.moved = cache(self._move)

    def make(self, constant: int, tables: Mapping[Place, Sequence[int]], tails: Tails = ()) -> Form:
        """The form that is this sum. Each table's entry for BLANK is moved into the constant."""
        lookups = []
        for place, values in sorted(tables.items()):
            constant += (at_blank := values[BLANK])
            # A table that is then all zeros does not depend on its place, and is left out.
            if any(values := [value - at_blank for value in values] if at_blank else values):
                lookups.append(self._lookup(place, tuple(values)))
        return Form(constant, self._variation(tuple(lookups), tuple(sorted((s, f) for s, f in tails if f))))

    def _new_lookup(self, place: Place, values: tuple[int, ...]) -> Lookup:
        self.numbers += len(values)
        return Lookup(place, values, min(values), max(values))

    def _new_variation(self, lookups: tuple[Lookup, ...], tails: tuple[tuple[int, int], ...]) -> Variation:
        """The sum of these tables and tails, with bounds on its value."""
        if not (lookups or tails):
            return FIXED
        # A tail lies between 0 and the ceiling, so it adds between 0 and this extreme.
        extremes = [factor * self._ceiling for _, factor in tails]
        low = sum([lookup.low for lookup in lookups]) + sum([floor(each) for each in extremes if each < 0])
        high = sum([lookup.high for lookup in lookups]) + sum([ceil(each) for each in extremes if each > 0])
        return Variation(lookups, tails, low, high, frozenset([lookup.place for lookup in lookups]))

    def _sum(self, weights: tuple[int, ...], variations: tuple[Variation, ...]) -> Variation:
        """The weighted sum of these variations."""
        tables: dict[Place, list[int]] = {}
        tails: dict[int, int] = defaultdict(int)
        for weight, variation in zip(weights, variations, strict=True):
            for lookup in variation.lookups:
                so_far = tables.get(lookup.place) or [0] * len(lookup.values)
                tables[lookup.place] = [a + weight * b for a, b in zip(so_far, lookup.values, strict=True)]
            for stack, factor in variation.tails:
                tails[stack] += weight * factor
        # Every table has 0 for BLANK, so nothing goes into the form's constant.
        return self.make(0, tables, tails.items()).variation

    def _divide(self, variation: Variation, divisor: int) -> Variation:
        """The variation with every table entry and every tail's factor divided exactly by `divisor`."""
        tables = {each.place: [quotient(v, divisor) for v in each.values] for each in variation.lookups}
        return self.make(0, tables, [(s, quotient(f, divisor)) for s, f in variation.tails]).variation

    def is_open(self, form: Form) -> bool:
        """Whether the form can leave the range from 0 to 1, so that σ has still to be applied to it."""
        constant, variation = form
        return constant + variation.low < 0 or constant + variation.high > self.unit

    def require_closed(self, *forms: Form) -> None:
        """If one of the forms is open, ask to know more of a place that it depends on."""
        for form in forms:
            if form.variation is not FIXED and self.is_open(form):
                raise self.split_for(form)

    def _clip(self, form: Form) -> Form:
        """σ of a form, or the form itself if that has to stay open."""
        constant, variation = form
        if constant + variation.high <= 0:
            return ZERO
        if constant + variation.low >= self.unit:
            return self.one
        # A form within 0 to 1 is its own σ. An open one with only tails has no table by which to simplify it.
        if not (self.is_open(form) and variation.lookups):
            return form
        if simpler := self._clip_popped_stack(form):
            return simpler
        # If the symbol at one place alone decides the result, then σ of the form is a table over that place.
        lookup, outcomes = self._outcomes(form)
        # On stacks of bits, see whether the whole form depends only on that place and what lies below it.
        deeper = (place.stack == lookup.place.stack and place >= lookup.place for place in variation.places)
        if self._bits and all(deeper) and dict(variation.tails).keys() <= {lookup.place.stack}:
            # Nothing lies below EMPTY, so σ is one number there. That makes a table of σ(4q), "not empty".
            outcomes[EMPTY] = self.value(form, lambda _: EMPTY)
        known = [outcome for outcome in outcomes if isinstance(outcome, int)]
        return self.make(0, {lookup.place: known}) if len(known) == len(outcomes) else form

    def _clip_popped_stack(self, form: Form) -> Form | None:
        """σ of a form whose first table only says whether its stack is empty, or None if that does not help.

        Popping an empty stack gives a negative number, which σ turns into 0. So the form is clipped without
        that table, and the result is used if it is also right in the one case that every place is EMPTY.
        """
        # The tables are sorted by place, so on one stack the first is nearest the top.
        (first, *deeper), tails = form.variation.lookups, form.variation.tails
        stacks = {place.stack for place in form.variation.places}.union(dict(tails))
        # The form must depend on one stack alone, and the first table must be 0 for every symbol but EMPTY.
        if len(stacks) > 1 or any(first.values[BLANK:]):
            return None
        if_not_empty = self.clip(Form(form.constant, self._variation(tuple(deeper), tails)))
        # Both forms are evaluated on the empty stack, where every place is EMPTY.
        got, wanted = (self.value(each, lambda _: EMPTY) for each in (if_not_empty, form))
        return if_not_empty if got == wanted and not self.is_open(if_not_empty) else None

    def _outcomes(self, form: Form) -> tuple[Lookup, list[int | str]]:
        """The table with the widest range, and for each symbol at its place, what σ of the form then is.

        That is a number if the rest of the form cannot change it, and otherwise `_VARIES` or `_STRADDLES`.
        """
        constant, variation = form
        lookup = max(variation.lookups, key=lambda each: each.high - each.low)
        # These bound the rest of the form, without that table.
        low, high = constant + variation.low - lookup.low, constant + variation.high - lookup.high

        def outcome(value: int) -> int | str:
            if low == high or value + high <= 0 or value + low >= self.unit:
                return min(max(value + low, 0), self.unit)
            return _VARIES if value + low >= 0 and value + high <= self.unit else _STRADDLES

        return lookup, list(map(outcome, lookup.values))

    def split_for(self, form: Form) -> Exception:
        """The exception to raise when a form's value is needed but is not known.

        It is a `SplitError` on the place of the widest table. A form with no table cannot be helped by a case
        split, and gives a `LiftingError`.
        """
        if not form.variation.lookups:
            return LiftingError("a neuron depends on more than the top few symbols of a stack")
        lookup, outcomes = self._outcomes(form)
        # Symbols with the same outcome share a case. If all have the same, their table entries divide them.
        return SplitError(lookup.place, outcomes if len(set(outcomes)) > 1 else lookup.values)

    def narrowed(self, form: Form, place: Place, domain: Domain) -> Form:
        """The form, simplified by assuming that `place` holds one of the symbols in `domain`.

        The entries of the other symbols become copies of one in the domain, so they no longer widen the
        bounds.
        """
        constant, variation = form
        # An EMPTY place matters even if it has no table, since it also empties all that lies below it.
        if place not in variation.places and domain != {EMPTY}:
            return form
        # A form with no tail and only this table is a constant, once the symbol at the place is known.
        if len(domain) == 1 and variation.places == {place} and not variation.tails:
            return Form(constant + variation.lookups[0].values[max(domain)], FIXED)
        shift, variation = self._narrowed(variation, place, domain)
        return Form(constant + shift, variation)

    def _narrow(self, variation: Variation, place: Place, domain: Domain) -> Form:
        """The part of `narrowed` that is cached. The form's constant is to be added to the result's.

        Each symbol outside the domain gets the entry of the domain's highest symbol. If the place is EMPTY,
        its stack `ends` there: all deeper places are EMPTY too, and there is no tail.
        """
        ends, usual = domain == {EMPTY} and not self.chunked, max(domain)
        tables: dict[Place, Sequence[int]] = {lookup.place: lookup.values for lookup in variation.lookups}
        for each, values in tables.items():
            if each == place or (ends and each.stack == place.stack and each.depth > place.depth):
                tables[each] = [value if s in domain else values[usual] for s, value in enumerate(values)]
        return self.make(0, tables, [(s, f) for s, f in variation.tails if not (ends and s == place.stack)])

    def shrunk(self, form: Form, divisor: int, plus: int = 0) -> Form:
        """The form divided exactly by `divisor`, with `plus` added. That is what a push does to a value."""
        return Form(quotient(form.constant, divisor) + plus, self._divided(form.variation, divisor))

    def _move(self, variation: Variation, places: tuple[Place, ...]) -> Variation:
        """The variation with its i-th table moved to `places[i]`, and without its tails."""
        tables = {place: old.values for old, place in zip(variation.lookups, places, strict=True)}
        return self.make(0, tables).variation

    def value(self, form: Form, look: Callable[[Place], int]) -> int:
        """σ of a form, with these symbols at its places and 0 for any tails."""
        constant, variation = form
        for lookup in variation.lookups:
            constant += lookup.values[look(lookup.place)]
        return min(max(constant, 0), self.unit)


class FormTicker:
    """Applies the network's update, x ← σ(W·x + b), to a vector of forms.

    The constants and the variations are summed separately. Over a large alphabet the variations are most of
    the work, but they are the same from one rule to the next, so their sum for each neuron is cached.
    """

    def __init__(self, wiring: Wiring, forms: Forms) -> None:
        """`_inputs` caches, for each set of varying neurons, the varying part of each neuron's input."""
        self._wiring, self._forms = wiring, forms
        self._inputs: dict[Hashable, dict[int, Variation]] = {}
        self._activation = cache(self._activate)

    def constants(self, values: Mapping[int, Rational]) -> FormVector:
        """These activations as forms, which depend on no stack."""
        names, unit = self._wiring.net.names, self._forms.unit
        for neuron, value in values.items():
            if not 0 <= value <= 1:
                raise LiftingError(f"the neuron {quoted(names[neuron])} starts outside 0 to 1")
        return {n: Form(quotient(v.numerator * unit, v.denominator), FIXED) for n, v in values.items() if v}

    def tick(self, x: FormVector) -> FormVector:
        """The activations a tick after `x`. No form in `x` may be open, but those in the result may be."""
        wiring, unit = self._wiring, self._forms.unit
        # Only the `awake` neurons can be above 0 after this tick. `totals` has the constant part of their
        # inputs, biases included. The wiring's weights are integers: the true ones times `wiring.scale`.
        awake = wiring.awake(x)
        # The last argument is the integer that stands for 1, by which the biases are multiplied.
        totals = wiring.inputs({n: constant for n, (constant, _) in x.items() if constant}, awake, unit)

        varying = {source: variation for source, (_, variation) in x.items() if variation is not FIXED}
        inputs = self._inputs.setdefault(tuple(varying.items()), {})
        # The varying part is added up only for the awake neurons that are not in the cache yet. A neuron's
        # `row` maps each varying source that feeds it to the weight.
        for neuron, row in wiring.rows(awake.difference(inputs), varying).items():
            inputs[neuron] = self._forms.sum(tuple(row.values()), tuple(map(varying.__getitem__, row)))
            self._forms.numbers += 1

        following = {}
        for neuron, total in totals.items():
            # Constants are not cached: a universal net's program is a long one that changes at every tick.
            activation = self._activate if inputs[neuron] is FIXED else self._activation
            if total + inputs[neuron].high > 0 and (form := activation(total, inputs[neuron])) != ZERO:
                following[neuron] = form
        return following

    def _activate(self, total: int, variation: Variation) -> Form:
        """σ of a neuron's input, whose constant and variation are both multiplied by the weights' scale."""
        forms, scale = self._forms, self._wiring.scale
        if total + variation.low >= scale * forms.unit:
            return forms.one
        # `tick` passes only inputs that can be above 0, so this constant needs no clipping.
        if variation is FIXED:
            return Form(quotient(total, scale), FIXED)
        return forms.clip(forms.shrunk(Form(total, variation), scale))


def quotient(number: int, divisor: int) -> int:
    """Divide exactly, or raise `LiftingError`.

    The unit is chosen so that no division leaves a remainder in a network that is a stack automaton.
    """
    whole, remainder = divmod(number, divisor)
    if remainder:
        raise LiftingError("a neuron's value gets ever finer, as it does when a weight leaks")
    return whole
