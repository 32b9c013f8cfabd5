"""The states of the lifted automaton. A *pattern* gives every neuron as a function of the stacks.

After some ticks the activations are forms over the stacks as they *were*. `Patterns.close` works out what the
stacks are now, which gives the transition's rewrites, and restates every neuron over those. If that has been
seen before, the automaton is back in a state that it knows.

A *place* is a stack and a depth, and holds EMPTY if the stack is not so deep. A *form* is the sum of a
constant and a variation, which has a table (`Lookup`) over the symbols of each place that it depends on, and
a factor for the *tail*, the deeper rest of a stack. A `Rewrite` pops a stack and pushes *items*: fixed
symbols, or copies of old places. `reads` gives the symbols that each place read so far may hold.

A form is *open* if it may leave the range from 0 to 1, and `SplitError` asks for a case split on a place (see
`forms`). A stack's *content* is its items, top first, each paired with whether it is a copy (see `contents`).
A *mark* is a neuron that is 1 as a step begins. A *cell* is a top symbol that is then *held* in neurons of
its own. A *memory module* stores the deep part of a stack outside the net, in *chunks* of a few symbols, and
keeps the next chunk ready in its `pop` neuron. In a net of `bits`, stacks hold no blanks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.lifting.contents import Item, Reads, StackCodec
from tmnn.clip.lifting.forms import FIXED, ZERO, Form, FormVector, LiftingError, Lookup, SplitError
from tmnn.kernel.transitions import BLANK, EMPTY, Place, Rewrite, SymbolOrPlace

# The top three places of a stack have tables of their own, and the rest is its tail. A compiled net looks
# only at the top, and at what a pop uncovers.
SPELLED_OUT = 3
# A compiled net has fewer patterns than neurons, except that `bounded` also counts the symbols in its chunks.
_SPARE_PATTERNS = 10_000

# Neurons that stand in for one another, and the form by which one of them shows the symbol at a place.
_Mirror = tuple[list[int], Form]


class Seat(NamedTuple):
    """Which neuron holds a stack's value in a pattern, and which of its symbols that value covers.

    If `held` is 1, the top symbol is only in other neurons, and `neuron` has the value of what lies below it.
    With no neuron there is nothing below. The next `size` symbols have tables of their own. With memory
    modules they are all that the neuron has.
    """

    neuron: int | None
    held: int
    size: int


@dataclass(eq=False)
class Pattern:
    """`forms` has the neurons that do not hold a stack. Those in `signals` may mark a step or a halt."""

    seats: tuple[Seat, ...]
    forms: FormVector
    signals: FormVector


class PartialStep(NamedTuple):
    """A transition in the making: the activations `x`, so many `ticks` after a pattern, given the `reads`.

    `depths` says how many places of each stack have tables of their own, and the stacks in `ended` had
    nothing below that. `spilled` has, for each memory module, the chunks that it has taken since, newest
    first.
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

    def __init__(self, wiring: Wiring, codec: StackCodec) -> None:
        """Start with no patterns. `learn_from` later fills in the usual neurons and the mirrors."""
        self._wiring, self._net, self._forms, self._codec = wiring, wiring.net, codec.forms, codec
        net = wiring.net
        self.marks = frozenset(net.readout.states if net.readout else ())
        self.signals = self.marks.union(halt.neuron for halt in net.halts)
        # For each stack whose top symbol is held apart, these are the weights that give its digit.
        self._held = net.readout.held if net.readout and net.encoding.width == 1 else {}
        self.cells = frozenset(Place(stack, 0) for stack in self._held)
        # The patterns so far are keyed by their seats, neurons and forms.
        self._known: dict[tuple[object, ...], Pattern] = {}
        # This is the neuron that holds each stack as the first step begins, if any does.
        self._usual_neurons: list[int | None] = [None] * len(net.stacks)
        self._mirrors: dict[Place, list[_Mirror]] = {}
        self.mirroring: set[int] = set()

    def learn_from(self, first: Pattern) -> None:
        """Record the *mirrors* in the first step's pattern: the neurons that depend on one place alone.

        Say a neuron is 1 when the head's cell holds `a`. After a rule writes `a` there, the neuron is the
        constant 1, and constants would make a new pattern for each symbol written. So where the constants
        equal what the mirrors give for the symbol written, `restated` puts the mirrors' forms back. Neurons
        with equal outgoing weights may stand in for one another as mirrors.
        """
        self._usual_neurons = [seat.neuron for seat in first.seats]
        # The mirrors are grouped under the first of the neurons that have the same outgoing weights.
        alike: dict[int, list[tuple[Place, Form]]] = {}
        for neuron, form in first.forms.items():
            # A mirror's form is closed, and has exactly one table.
            if len(lookups := form.variation.lookups) != 1 or self._forms.is_open(form):
                continue
            place, values = lookups[0].place, lookups[0].values
            # The neurons that choose a rule depend on the cell too, but on the state as well.
            chooses = place in self.cells and neuron not in self._held[place.stack]
            # A push turns EMPTY into a blank, so a mirror must treat the two alike, except on stacks of bits.
            # A table always has 0 for the blank, so it must have 0 for EMPTY.
            if not (chooses or (values[EMPTY] and not self._net.bits)):
                alike.setdefault(self._wiring.interchangeable[neuron][0], []).append((place, form))
        for leader, mirrors in alike.items():
            group = [neuron for neuron in self._wiring.interchangeable[leader] if neuron not in self.signals]
            self.mirroring.update(group)
            # A group may have several mirrors, such as the bits of one symbol. With n of them, guess that
            # every n-th neuron of the group belongs to the same mirror.
            for turn, (place, form) in enumerate(mirrors[: len(group)]):
                self._mirrors.setdefault(place, []).append((group[turn :: len(mirrors)], form))

    def start_from(self, seats: Sequence[Seat], forms: FormVector) -> PartialStep:
        """The start of a transition: a pattern's forms, together with the neurons that hold the stacks.

        Each seat's neuron gets the value of an unknown stack: `codec.value` has tables for the depths in its
        range, and the tail below them. With memory modules there is no tail, and the `pop` neuron gets the
        next chunk. `depth` is how far down each stack then has tables.
        """
        x, depths, memory = dict(forms), [], self._net.memory
        for stack, seat in enumerate(seats):
            depth = seat.held + seat.size
            if seat.neuron is not None:
                x[seat.neuron] = self._codec.value(stack, range(seat.held, depth))
            if memory:
                x[memory.modules[stack].pop] = self._codec.value(stack, range(depth, depth + memory.chunk))
                depth += memory.chunk
            depths.append(depth)
        ended = frozenset(stack for stack, seat in enumerate(seats) if seat.neuron is None)
        # No chunks have been spilled, no places read and no ticks taken yet.
        return PartialStep(x, tuple(depths), ended, ((),) * len(seats), {}, 0)

    def may_be_one(self, neurons: frozenset[int], x: FormVector) -> list[int]:
        """Those of the neurons whose form in `x` can reach 1. Only a full 1 marks a step or a halt."""
        # Forms are scaled to integers, in which `unit` stands for 1. `high` is a variation's upper bound.
        unit = self._forms.unit
        return [n for n in neurons.intersection(x) if x[n].constant + x[n].variation.high >= unit]

    def close(self, partial: PartialStep) -> tuple[tuple[Rewrite, ...], Pattern]:
        """End a transition here: what it has done to each stack, and the pattern that it has reached.

        Each stack's neuron is decoded into a content, and taken out of `x`. Any held cell goes above that
        content and any chunks below it, and the whole is compared with the old stack. What is left of `x` is
        then restated.
        """
        x = dict(partial.x)
        marked = bool(self.may_be_one(self.marks, x))
        seats, rewrites = [], []
        for stack, neurons in enumerate(self._net.stacks):
            active = [neuron for neuron in neurons if neuron in x]
            # At most one of a stack's neurons may be nonzero. A case split may still show that to be so, if
            # a form is open or is only tables.
            if len(active) > 1:
                for form in map(x.__getitem__, active):
                    if self._forms.is_open(form) or (form.variation.lookups and not form.variation.tails):
                        raise self._forms.split_for(form)
                raise self._codec.not_a_stack(stack)
            value = x.pop(active[0]) if active else ZERO
            items = self._codec.content(value, stack, partial.reads)
            seats.append(seat := self.seat(stack, active, len(items), marked=marked))
            items[:0] = self._cell(stack, partial) if seat.held else []
            items += self._chunks(stack, x, partial)
            rewrites.append(self._rewrite(stack, items, seat, partial, tail=bool(value.variation.tails)))
        return tuple(rewrites), self.restated(x, seats, rewrites, partial.reads, marked=marked)

    def seat(self, stack: int, active: Sequence[int], symbols: int, *, marked: bool) -> Seat:
        """The `Seat` of a stack whose nonzero neurons are `active`, and hold so many `symbols`.

        `marked` says that a step begins at this tick. An empty stack has no active neuron. As a step begins,
        it is given the neuron that it had in the first step, so that it needs no pattern of its own.
        """
        usual = self._usual_neurons[stack] if marked and not self._net.memory else None
        neuron, held = active[0] if active else usual, int(marked and stack in self._held)
        return Seat(neuron, held, 0 if neuron is None else symbols if self._net.memory else SPELLED_OUT)

    def _cell(self, stack: int, partial: PartialStep) -> list[Item]:
        """The top symbol of a stack, as a content of one item, when it is held outside the stack's neuron.

        Its digit is the blank's digit plus a weighted sum of neurons, whose weights the net's readout gives.
        """
        x, forms, encoding = partial.x, self._forms, self._net.encoding
        terms = [(weight, x[neuron]) for neuron, weight in self._held[stack].items() if neuron in x]
        # An open form is not yet the neuron's clipped value, so this asks for a case split on any such.
        forms.require_closed(*[form for _, form in terms])
        # The forms' constants and variations are summed separately. `unit` stands for 1 in a form, and FIXED
        # is the variation of a constant.
        digit = encoding.codes[encoding.blank][0] * forms.unit + sum([w * f.constant for w, f in terms])
        varying = [(weight, form.variation) for weight, form in terms if form.variation is not FIXED]
        variation = forms.sum(*zip(*varying, strict=True)) if varying else FIXED
        # A stack of just this symbol has the value digit / base, which the codec can decode.
        items = self._codec.content(forms.shrunk(Form(digit, variation), encoding.base), stack, partial.reads)
        if len(items) != 1 or variation.tails:
            raise LiftingError(f"the head's cell on tape {stack // 2 + 1} holds no symbol")
        return items

    def _chunks(self, stack: int, x: FormVector, partial: PartialStep) -> list[Item]:
        """The items in the chunks below a stack's own neuron, top first. Only memory modules have chunks.

        They are the chunk in the module's `pop` neuron, which is removed from `x`, and those that the module
        has taken during this transition.
        """
        if not (memory := self._net.memory):
            return []
        values = x.pop(memory.modules[stack].pop, ZERO), *partial.spilled[stack]
        chunks = [self._codec.content(value, stack, partial.reads) for value in values]
        if any(len(chunk) != memory.chunk for chunk in chunks):
            raise self._codec.not_a_stack(stack)
        return [item for chunk in chunks for item in chunk]

    def _rewrite(
        self, stack: int, items: list[Item], seat: Seat, partial: PartialStep, *, tail: bool
    ) -> Rewrite:
        """The shortest rewrite that turns the old stack into these items, over its old `tail` or none.

        Each of the `items`, top first, is a symbol or an old place, with a flag `copied`. That is True if an
        EMPTY there has become a blank, False if it is still EMPTY, and None if it makes no difference. The
        list is shortened in place.

        The longest rewrite would pop every place that has a table, and push every item. Starting from that,
        the lowest pop and the lowest push cancel for as long as they are of the same symbol.
        """
        reads = partial.reads
        # The old stack's deep part must be accounted for. Either it is still there (`whole`), or the stack
        # was read to its end, at one of the depths in `ends`.
        ends = [p.depth for p, domain in reads.items() if p.stack == stack and domain == {EMPTY}]
        whole = self._net.memory is not None or tail or stack in partial.ended
        if not (whole or ends):
            raise self._codec.not_a_stack(stack)
        pops = end = partial.depths[stack] if whole else min(ends)

        while items and pops:
            (item, copied), place = items[-1], Place(stack, pops - 1)
            # A held cell and an endless stack show a blank for EMPTY, so there the two are the same.
            empty_is_blank = self._net.has_endless_stacks or len(items) <= seat.held
            # `known` says that the place was read, and can hold only the very symbol that is pushed. As EMPTY
            # is 0, the `or` turns it into BLANK where the two are the same.
            known = {symbol or BLANK * empty_is_blank for symbol in reads.get(place, ())} == {item}
            if not (known or (item == place and (empty_is_blank or not copied))):
                break
            items.pop()
            pops -= 1
        # A push would turn EMPTY into a blank, so for an item that must stay as it was, split on that first.
        for item, copied in items:
            if copied is False and isinstance(item, Place):
                raise self._codec.split_on_empty(item)
        # The EMPTY that was read is popped like any symbol, so that cells only move between a tape's stacks.
        # On stacks of bits it stays, for the neurons that mirror it.
        pops += pops == end and not whole and not self._net.bits
        return Rewrite(pops, tuple([item for item, _ in items]))

    def restated(
        self, x: FormVector, seats: Sequence[Seat], rewrites: Sequence[Rewrite], reads: Reads, *, marked: bool
    ) -> Pattern:
        """The pattern in which these neurons, which hold no stack, are forms over the rewritten stacks.

        `x` has them as forms over the old stacks. Each table is moved to the place where its symbol now lies.
        `marked` says that a step begins at this tick. An equal pattern from before is reused.
        """
        x, forms = dict(x), {}
        # As a step begins, neurons that agree with their place's mirrors take the mirrors' forms.
        for place, mirrors in self._mirrors.items() if marked else ():
            # `item_at` gives what the place holds after the rewrite: a fixed symbol, or an old place.
            agreeing = self._mirrors_showing(mirrors, rewrites[place.stack].item_at(place), x, reads)
            for neuron, form in agreeing.items():
                forms[neuron] = form
                x.pop(neuron, None)
        for neuron, (constant, variation) in x.items():
            if variation.tails:
                # If the form is open, this raises first, for a case split in which clipping may drop the
                # tail.
                self._forms.require_closed(x[neuron])
                raise LiftingError(f"the neuron `{self._net.names[neuron]}` depends on the whole of a stack")
            if variation is not FIXED:
                places = [self._new_place(lookup, seats, rewrites, reads) for lookup in variation.lookups]
                variation = self._forms.moved(variation, tuple(places))
            forms[neuron] = Form(constant, variation)

        neurons = tuple(sorted(forms))
        key = tuple(seats), neurons, tuple(map(forms.__getitem__, neurons))
        if key not in self._known:
            if len(self._known) > len(self._net.names) + _SPARE_PATTERNS * (4 if self._net.memory else 1):
                raise LiftingError("the states do not end: some neuron never repeats its values")
            # `numbers` counts the integers in store, for a limit on memory. This is roughly the pattern's
            # share.
            self._forms.numbers += 8 * len(neurons)
            signals = {neuron: forms[neuron] for neuron in self.may_be_one(self.signals, forms)}
            self._known[key] = Pattern(tuple(seats), dict(zip(neurons, key[2], strict=True)), signals)
        return self._known[key]

    def _mirrors_showing(
        self, mirrors: list[_Mirror], item: SymbolOrPlace, x: FormVector, reads: Reads
    ) -> FormVector:
        """The mirrors' forms by neuron, if each mirror has in `x` the value that it should have for `item`.

        `mirrors` are those of one place, which now holds `item`. If any of them disagrees, the result is
        empty.
        """
        found = {}
        for neurons, form in mirrors:
            constant, variation = form
            # For a copy of an old place, the mirror's table is over that place. For a fixed symbol, the
            # mirror is a constant.
            if isinstance(item, Place):
                expected = Form(constant, self._forms.moved(variation, (item,)))
                # The forms in `x` are simplified by what the place is known to hold, so this must be too.
                if item in reads:
                    expected = self._forms.narrowed(expected, item, reads[item])
            else:
                expected = Form(constant + variation.lookups[0].values[item], FIXED)
            # Of neurons that stand in for one another, at most one may be active.
            active = [neuron for neuron in neurons if neuron in x] if len(neurons) > 1 else neurons
            neuron = (active or neurons)[0]
            if len(active) > 1 or x.get(neuron, ZERO) != expected:
                return {}
            found[neuron] = form
        return found

    def _new_place(
        self, lookup: Lookup, seats: Sequence[Seat], rewrites: Sequence[Rewrite], reads: Reads
    ) -> Place:
        """The place, after the rewrites, of the symbol that a table depends on. A head's cell is preferred.

        The symbol may have stayed on its stack, or have been copied by a push. If it is gone or lies too
        deep, this raises `SplitError`, and in each case of that split the table is a constant.
        """
        old = lookup.place
        pops, pushes = rewrites[old.stack]
        # A symbol that was not popped is still on its stack, below whatever was pushed.
        places = [Place(old.stack, old.depth - pops + len(pushes))] if old.depth >= pops else []
        # A copy of EMPTY is BLANK, so only a table that treats the two alike can follow a copy. Its entry for
        # BLANK is always 0.
        follows_copies = not lookup.values[EMPTY] or EMPTY not in reads.get(old, [EMPTY])
        for stack, rewrite in enumerate(rewrites) if follows_copies else ():
            places += [Place(stack, depth) for depth, item in enumerate(rewrite.pushes) if item == old]
        if not (places := [new for new in places if new.depth < seats[new.stack].held + SPELLED_OUT]):
            raise SplitError(old, lookup.values) if follows_copies else self._codec.split_on_empty(old)
        return min(places, key=lambda new: new not in self.cells)
