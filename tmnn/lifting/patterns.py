"""The states of the lifted automaton. A *pattern* gives every neuron as a function of the stacks.

After some ticks the activations are forms over the stacks as they *were*. `Patterns.close` works out what the
stacks are now, which gives the transition's rewrites, and restates every neuron over those. If that has been
seen before, the automaton is back in a state that it knows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tmnn.kernel.transitions import BLANK, EMPTY, Place, Rewrite, SymbolOrPlace
from tmnn.levels.wiring import Wiring
from tmnn.lifting.forms import (
    FIXED,
    ZERO,
    Form,
    Forms,
    FormVector,
    LiftingError,
    Lookup,
    SplitError,
    quotient,
)
from tmnn.lifting.items import Reads, Speller, Spelling

# So many places of a stack have tables. A compiled net looks at the top, and at what a pop uncovers.
SPELLED_OUT = 3
# A compiled net has fewer patterns than neurons, except that `bounded` also counts the symbols in its chunks.
_SPARE_PATTERNS = 10_000

# Neurons that stand in for one another, and the form by which one of them shows the symbol at a place.
_Mirror = tuple[list[int], Form]


class Seat(NamedTuple):
    """Where a pattern has a stack.

    If `held` is 1, the top symbol is only in other neurons. The value of what lies below is in `neuron`, and
    with no neuron there is nothing below. With memory modules, the neuron has only the next `size` symbols.
    """

    neuron: int | None
    held: int
    size: int

    @property
    def depths(self) -> range:
        return range(self.held, self.held + self.size)


@dataclass(eq=False)
class Pattern:
    """`forms` has the neurons that do not hold a stack. Those in `signals` may mark a step or a halt."""

    seats: tuple[Seat, ...]
    forms: FormVector
    signals: FormVector


class Midway(NamedTuple):
    """Some ticks after a pattern.

    `depths` says down to where each stack has been spelled out, and the stacks in `ended` had nothing below
    that. `spilled` has, for each memory module, the chunks that it has taken since, newest first.
    """

    x: FormVector
    depths: tuple[int, ...]
    ended: frozenset[int]
    spilled: tuple[tuple[Form, ...], ...]
    reads: Reads
    ticks: int


class Patterns:
    """All the patterns of one network so far. Equal patterns are one object.

    `marks` are the neurons that mark a step, and `signals` are those and the halts. `cells` are the places
    that are held apart from their stacks as a step begins. `learn_from` explains `mirroring`.
    """

    def __init__(self, wiring: Wiring, forms: Forms, speller: Speller) -> None:
        self._wiring, self._net, self._forms, self._speller = wiring, wiring.net, forms, speller
        net = wiring.net
        self.marks = frozenset(net.readout.states if net.readout else ())
        self.signals = self.marks.union(halt.neuron for halt in net.halts)
        self._held = net.readout.held if net.readout and net.encoding.width == 1 else {}
        self.cells = frozenset(Place(stack, 0) for stack in self._held)
        self._known: dict[tuple[object, ...], Pattern] = {}
        self._usual_neurons: list[int | None] = [None] * len(net.stacks)
        self._mirrors: dict[Place, list[_Mirror]] = {}
        self.mirroring: set[int] = set()

    def learn_from(self, first: Pattern) -> None:
        """Note which neurons *mirror* a symbol as the first step begins, when nothing is known of any symbol.

        After a rule writes `a`, those neurons are constants, and would make a pattern for each symbol
        written. Wherever they agree with their old tables, they get those back. Neurons with equal outgoing
        weights stand in for one another.
        """
        self._usual_neurons = [seat.neuron for seat in first.seats]
        alike: dict[int, list[tuple[Place, Form]]] = {}
        for neuron, form in first.forms.items():
            if len(form[1].lookups) != 1 or self._forms.is_open(form):
                continue
            place, values = form[1].lookups[0].place, form[1].lookups[0].values
            # The neurons that choose a rule depend on the cell too, but on the state as well.
            chooses = place in self.cells and neuron not in self._held[place.stack]
            if not (chooses or (values[EMPTY] and not self._net.bits)):
                alike.setdefault(self._wiring.interchangeable[neuron][0], []).append((place, form))
        for leader, mirrors in alike.items():
            group = [neuron for neuron in self._wiring.interchangeable[leader] if neuron not in self.signals]
            self.mirroring.update(group)
            # A group may have several mirrors, as the bits of one symbol. Guess that it lists them in turns.
            for turn, (place, form) in enumerate(mirrors[: len(group)]):
                self._mirrors.setdefault(place, []).append((group[turn :: len(mirrors)], form))

    def opened(self, seats: Sequence[Seat], forms: FormVector) -> Midway:
        """A pattern's whole vector, with the values of the stacks."""
        x, depths, memory = dict(forms), [], self._net.memory
        for stack, seat in enumerate(seats):
            depth = seat.depths.stop
            if seat.neuron is not None:
                x[seat.neuron] = self._speller.value(stack, seat.depths)
            elif not memory:
                depth = seat.held
            if memory:
                x[memory.modules[stack].pop] = self._speller.value(stack, range(depth, depth + memory.chunk))
                depth += memory.chunk
            depths.append(depth)
        ended = frozenset(stack for stack, seat in enumerate(seats) if seat.neuron is None)
        return Midway(x, tuple(depths), ended, ((),) * len(seats), {}, 0)

    def may_be_one(self, neurons: frozenset[int], x: FormVector) -> list[int]:
        """A neuron signals only when it is exactly 1. An edit can leave one just above 0, to no effect."""
        unit = self._forms.unit
        return [neuron for neuron in neurons.intersection(x) if x[neuron][0] + x[neuron][1].high >= unit]

    def close(self, midway: Midway) -> tuple[tuple[Rewrite, ...], Pattern]:
        """End a transition here: what it has done to each stack, and the pattern that it has reached."""
        x = dict(midway.x)
        marked = bool(self.may_be_one(self.marks, x))
        seats, rewrites = [], []
        for stack, neurons in enumerate(self._net.stacks):
            active = [neuron for neuron in neurons if neuron in x]
            if len(active) > 1:
                for neuron in active:
                    self._forms.require_closed(x[neuron])
                raise self._speller.no_stack(stack)
            contents = [self._speller.content(x.pop(active[0]) if active else ZERO, stack, midway.reads)]
            seats.append(self.seat(stack, active, len(contents[0].items), marked=marked))
            if seats[-1].held:
                contents.insert(0, self._cell(stack, midway))
            contents += self._chunks(stack, x, midway)
            rewrites.append(self._rewrite(stack, contents, seats[-1], midway))
        return tuple(rewrites), self.restated(x, seats, rewrites, midway.reads, marked=marked)

    def seat(self, stack: int, active: Sequence[int], symbols: int, *, marked: bool) -> Seat:
        """An empty stack is 0 in any of its neurons, so as a step begins it is put where it usually is."""
        held = int(marked and stack in self._held)
        if self._net.memory:
            return Seat(active[0] if active else None, held, symbols)
        usual = self._usual_neurons[stack] if marked else None
        return Seat(active[0] if active else usual, held, SPELLED_OUT)

    def _cell(self, stack: int, midway: Midway) -> Spelling:
        """The symbol that is held apart, by the weighted sum that the interface gives for it."""
        x, forms, encoding = midway.x, self._forms, self._net.encoding
        terms = [(weight, x[neuron]) for neuron, weight in self._held[stack].items() if neuron in x]
        for _, form in terms:
            forms.require_closed(form)
        digit = encoding.codes[encoding.blank][0] * forms.unit + sum([w * form[0] for w, form in terms])
        varying = [(weight, form[1]) for weight, form in terms if form[1] is not FIXED]
        variation = forms.sum(*zip(*varying, strict=True)) if varying else FIXED
        value = quotient(digit, encoding.base), forms.divided(variation, encoding.base)
        content = self._speller.content(value, stack, midway.reads)
        if len(content.items) != 1 or content.has_tail:
            raise LiftingError(f"the head's cell on tape {stack // 2 + 1} holds no symbol")
        return content

    def _chunks(self, stack: int, x: FormVector, midway: Midway) -> list[Spelling]:
        """What lies below a stack's own neuron, in any memory module. Its `pop` neuron leaves `x`."""
        if not (memory := self._net.memory):
            return []
        values = x.pop(memory.modules[stack].pop, ZERO), *midway.spilled[stack]
        chunks = [self._speller.content(value, stack, midway.reads) for value in values]
        if any(len(chunk.items) != memory.chunk for chunk in chunks):
            raise self._speller.no_stack(stack)
        return chunks

    def _rewrite(self, stack: int, contents: Iterable[Spelling], seat: Seat, midway: Midway) -> Rewrite:
        """The rewrite that gives a stack these contents, from the top down.

        It would pop all that was spelled out and push every item. But what is still where it was is left out,
        from the bottom up.
        """
        chunked, reads = self._net.memory is not None, midway.reads
        items, has_tail = [], False
        for part in contents:
            items += [(item, at in part.copied, at in part.kept) for at, item in enumerate(part.items)]
            has_tail = part.has_tail
        ends = [p.depth for p, domain in reads.items() if p.stack == stack and domain == {EMPTY}]
        whole = chunked or has_tail or stack in midway.ended
        if not (whole or ends):
            raise self._speller.no_stack(stack)
        pops = end = midway.depths[stack] if whole else min(ends)

        while items and pops:
            (item, copied, _), place = items[-1], Place(stack, pops - 1)
            # A held cell and a chunk show a blank for EMPTY, so there the two are the same.
            lenient = chunked or len(items) <= seat.held
            known = {symbol or BLANK * lenient for symbol in reads.get(place, ())} == {item}
            if not (known or (item == place and (lenient or not copied))):
                break
            items.pop()
            pops -= 1
        for item, _, kept in items:
            if kept and isinstance(item, Place):
                raise self._speller.emptiness(item)
        # The EMPTY that was read is popped like any symbol, so that cells only move between a tape's stacks.
        # On stacks of bits it stays, for the neurons that mirror it.
        pops += pops == end and not whole and not self._net.bits
        return Rewrite(pops, tuple([item for item, _, _ in items]))

    def restated(
        self, x: FormVector, seats: Sequence[Seat], rewrites: Sequence[Rewrite], reads: Reads, *, marked: bool
    ) -> Pattern:
        """The pattern in which these neurons, which hold no stack, are forms over the rewritten stacks."""
        x, forms = dict(x), {}
        for place, mirrors in self._mirrors.items() if marked else ():
            agreeing = self._agreeing(mirrors, rewrites[place.stack].item_at(place), x, reads)
            for neuron, form in agreeing.items():
                forms[neuron] = form
                x.pop(neuron, None)
        new_places: dict[tuple[Place, bool], Place] = {}

        def new_place(lookup: Lookup) -> Place:
            if (key := (lookup.place, not lookup.values[EMPTY])) not in new_places:
                new_places[key] = self._new_place(lookup, seats, rewrites, reads)
            return new_places[key]

        for neuron, (constant, variation) in x.items():
            if variation.tails:
                self._forms.require_closed((constant, variation))
                raise LiftingError(f"the neuron `{self._net.names[neuron]}` depends on the whole of a stack")
            if variation is not FIXED:
                variation = self._forms.moved(variation, tuple(map(new_place, variation.lookups)))
            forms[neuron] = constant, variation

        neurons = tuple(sorted(forms))
        key = tuple(seats), neurons, tuple(map(forms.__getitem__, neurons))
        if key not in self._known:
            if len(self._known) > len(self._net.names) + _SPARE_PATTERNS * (4 if self._net.memory else 1):
                raise LiftingError("the states do not end: some neuron never repeats its values")
            self._forms.numbers += 8 * len(neurons)
            signals = {neuron: forms[neuron] for neuron in self.may_be_one(self.signals, forms)}
            self._known[key] = Pattern(tuple(seats), dict(zip(neurons, key[2], strict=True)), signals)
        return self._known[key]

    def _agreeing(
        self, mirrors: list[_Mirror], item: SymbolOrPlace, x: FormVector, reads: Reads
    ) -> FormVector:
        """The mirrors of a place that now holds this item, if all of them show it, and otherwise none."""
        found = {}
        for neurons, form in mirrors:
            constant, variation = form
            if isinstance(item, Place):
                expected = constant, self._forms.moved(variation, (item,))
                if item in reads:
                    expected = self._forms.narrowed(expected, item, reads[item])
            else:
                expected = constant + variation.lookups[0].values[item], FIXED
            active = [neuron for neuron in neurons if neuron in x] if len(neurons) > 1 else neurons
            neuron = (active or neurons)[0]
            if len(active) > 1 or x.get(neuron, ZERO) != expected:
                return {}
            found[neuron] = form
        return found

    def _new_place(
        self, lookup: Lookup, seats: Sequence[Seat], rewrites: Sequence[Rewrite], reads: Reads
    ) -> Place:
        """Where the symbol that a table depends on lies now. If nowhere, a split makes it a constant."""
        old = lookup.place
        pops, pushes = rewrites[old.stack]
        places = [Place(old.stack, old.depth - pops + len(pushes))] if old.depth >= pops else []
        # A copy of EMPTY is BLANK, so only a table that treats the two alike can follow a copy.
        follows_copies = not lookup.values[EMPTY] or EMPTY not in reads.get(old, [EMPTY])
        for stack, rewrite in enumerate(rewrites) if follows_copies else ():
            places += [Place(stack, depth) for depth, item in enumerate(rewrite.pushes) if item == old]
        if not (places := [new for new in places if new.depth < seats[new.stack].held + SPELLED_OUT]):
            raise SplitError(old, lookup.values) if follows_copies else self._speller.emptiness(old)
        return min(places, key=lambda new: new not in self.cells)
