"""*Lifting* is symbolic execution of a network: its ticks are computed on stacks whose content is unknown.

Start from a pattern, in which every neuron is a function of the stacks (see `patterns`), and tick until the
network marks its next step or halts. What has happened to the stacks by then is a transition of a stack
automaton, and the pattern reached is its next state. Since the stacks were unknown, that holds for all of
them.

On the way a tick may depend on a symbol. The work then *forks*, with a branch for each set of symbols that
act alike. A symbol that is only copied causes no fork, so a large alphabet costs little more than its rules.
A branch is followed when a run first takes it.

A *form* is an activation as a function of the stacks: a constant plus a `variation`, which is FIXED if
nothing varies (see `forms`). A variation has a table (`lookups`) over the symbols at each of a few places,
and multiples of `tails`, the values of the stacks below those. A form is *open* if clipping it to 0..1 needs
a case split on some symbol, which `SplitError` asks for. A *place* is a stack and a depth, and holds EMPTY if
the stack is not so deep. `reads` maps each place read so far to the symbols that it may hold. The *signals*
are the neurons that mark the start of a machine step or a halt.

A *seat* says which neuron holds a stack's value. A *memory module* stores the deep part of a stack outside
the net, in *chunks* of a few symbols (see `clip.ports`). A net of `bits` has only 0 and 1 on its stacks, and
no blanks. The `_codec` converts between a stack's symbols and the form for its value.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import lcm

from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.lifting.contents import Reads, codec_for
from tmnn.clip.lifting.forms import FIXED, ZERO, Domain, FormTicker, FormVector, LiftingError, SplitError
from tmnn.clip.lifting.patterns import SPELLED_OUT, PartialStep, Pattern, Patterns
from tmnn.clip.ports import Memory
from tmnn.kernel.transitions import BLANK, EMPTY, Look, Place, Transition
from tmnn.model.tapes import Halt

# A transition may push this many symbols on a stack.
_MOST_PUSHES = 4
# A network that has not marked a step within its pace gets this many more ticks to hold whole stacks again.
_SPARE_TICKS = 1_000
_MOST_TICKS = 20_000
# At a fork, a transition may be ended up to this many ticks earlier.
_TICKS_LOOKED_BACK = 4
# This many stored numbers fit in some hundreds of megabytes. Longer ones count as several.
_MOST_NUMBERS, _BITS_IN_A_NUMBER = 20_000_000, 256


@dataclass(eq=False)
class Fork:
    """An inner node of a decision tree: a case split on the symbol at `place`.

    `kinds` labels each symbol, and `branches` has a subtree for each label met so far, which goes on from the
    activations in `partial`. `marks` says whether a machine step began at the transition's first tick, and is
    None until that is known.
    """

    partial: PartialStep
    marks: bool | None
    place: Place
    kinds: Sequence[Hashable]
    branches: dict[Hashable, "DecisionTree"] = field(default_factory=dict)


# A transition's `steps` is 1 if a step begins at the tick that it starts from.
Leaf = Transition | Halt | LiftingError
DecisionTree = Leaf | Fork


class Lifter:
    """The automaton that one network is. Its states are patterns, and `numbering` has its symbols."""

    def __init__(self, wiring: Wiring) -> None:
        """Choose the integer `unit` that stands for 1, and lift the ticks from loading to the first step."""
        self.net, self.wiring = (net := wiring.net), wiring
        # No stack's value has more than `deepest` symbols above its tail during a transition. It starts with
        # a chunk, or with the top `SPELLED_OUT` places, and the rest are pushes.
        deepest = (net.memory.chunk if net.memory else SPELLED_OUT) + _MOST_PUSHES
        finest = lcm(*{value.denominator for value in net.initial})
        # The unit is fine enough for the deepest symbol, for dividing by the weights' scale, and for x(0).
        unit = net.encoding.shrink.denominator**deepest * wiring.scale**2 * finest
        self._most_numbers = _MOST_NUMBERS // (1 + unit.bit_length() // _BITS_IN_A_NUMBER)
        self._codec = codec_for(net, unit, deepest)
        self.forms, self.numbering = self._codec.forms, self._codec.numbering
        self.ticker = FormTicker(wiring, self.forms)
        self.patterns = Patterns(wiring, self._codec)
        # These are the numbers of the symbols that a place may hold before it is read, EMPTY included.
        self._all_symbols = frozenset(range(len(self.numbering.symbols))) - ({BLANK} if net.bits else set())
        self._roots: dict[Pattern, DecisionTree] = {}
        # `loading` is the decision tree from tick 0, with any stacks loaded, to the start of the first step.
        try:
            self.loading = self._follow(self._loaded(), marks=False)
        except LiftingError as error:
            self.loading = error
        # If that is a single transition, the pattern that it reaches shows how the net holds its symbols.
        if isinstance(self.loading, Transition):
            self.patterns.learn_from(self.loading.next)

    @cached_property
    def obstacle(self) -> str | None:
        """Why nothing of this network can be lifted, if that is so."""
        net = self.net
        holders = list(chain(*net.stacks, *(net.memory.modules if net.memory else ())))
        # The set is smaller if a neuron holds two things, or is also a signal.
        if len(set(holders) - self.patterns.signals) < len(holders):
            return "the weight file gives one neuron two jobs"
        # This is None, unless the net's encoding does not let a value be read as a string of symbols.
        return net.why_not_stacks

    def _loaded(self) -> PartialStep:
        """The activations at tick 0, with an unknown stack in each stack's first neuron.

        Each stack lies below `net.pad` blanks, as loading leaves it.
        """
        net, forms = self.net, self.forms
        if self.obstacle or (net.pad and (net.memory or net.pad > _MOST_PUSHES)):
            raise LiftingError(self.obstacle or "the stacks are loaded under too many blanks")
        x = self.ticker.constants(dict(enumerate(net.initial)))
        # With input lines, the word comes in a symbol a tick. `latency` ticks later it lies where loading
        # would have put it, and all else is as the empty word leaves it, so those ticks are taken here.
        for _ in range(net.lines.latency if net.lines else 0):
            x = self.ticker.tick(x)
        size, stacks = net.memory.chunk if net.memory else SPELLED_OUT, enumerate(net.stacks)
        # Each seat is for the stack's first neuron, with `size` symbols spelled out. No step begins at
        # loading, hence `marked=False`. `start_from` puts an unknown stack in each seat.
        seats = [self.patterns.seat(stack, neurons, size, marked=False) for stack, neurons in stacks]
        partial, shrink = self.patterns.start_from(seats, x), net.encoding.shrink.denominator**net.pad
        # Push the blanks: each stack's value shrinks by their number of digits, and their own value is added.
        for stack, seat in enumerate(seats):
            if seat.neuron is not None:
                padding = int(net.encoding.value(net.encoding.blank * net.pad, stack) * forms.unit)
                partial.x[seat.neuron] = forms.shrunk(partial.x[seat.neuron], shrink, plus=padding)
        return partial

    def decide(self, pattern: Pattern, look: Look) -> Transition | None:
        """The automaton's transition function: the transition from `pattern`.

        `look` gives the symbol at each place that the decision tree asks for. The result is None if the net
        halts there, or cannot be lifted.
        """
        tree = self.root(pattern)
        while isinstance(tree, Fork):
            tree = self.branch(tree, look(tree.place))
        return tree if isinstance(tree, Transition) else None

    def root(self, pattern: Pattern) -> DecisionTree:
        """The decision tree of the transitions from this pattern. Its branches are filled in by `branch`."""
        if pattern not in self._roots:
            partial = self.patterns.start_from(pattern.seats, pattern.forms)
            self._roots[pattern] = self._follow(partial, marks=None)
        return self._roots[pattern]

    def branch(self, fork: Fork, symbol: int) -> DecisionTree:
        """What follows if the fork's place holds this symbol. It is lifted when it is first asked for."""
        kind = fork.kinds[symbol]
        if kind not in fork.branches:
            possible = fork.partial.reads.get(fork.place, self._all_symbols)
            domain = frozenset([other for other in possible if fork.kinds[other] == kind])
            partial = self._narrowed(fork.partial, fork.place, domain)
            fork.branches[kind] = self._follow(partial, fork.marks)
        return fork.branches[kind]

    def leaves(self, start: DecisionTree, reads: Reads) -> Iterator[tuple[Reads, Leaf]]:
        """Every leaf below `start` that `reads` allows, with `reads` narrowed to the symbols that lead to it.

        At a fork the possible symbols are grouped by kind, and one branch is followed for each group.
        """
        if not isinstance(start, Fork):
            yield reads, start
            return
        by_kind: dict[Hashable, list[int]] = {}
        # On a tape an empty stack reads as a blank, so EMPTY needs no branch. A stack of bits has no blank.
        unread = self._all_symbols if self.net.bits else self._all_symbols - {EMPTY}
        for symbol in sorted(reads.get(start.place, unread)):
            by_kind.setdefault(start.kinds[symbol], []).append(symbol)
        for symbols in by_kind.values():
            narrower = {**reads, start.place: frozenset(symbols)}
            yield from self.leaves(self.branch(start, symbols[0]), narrower)

    def _narrowed(self, partial: PartialStep, place: Place, domain: Domain) -> PartialStep:
        """The same activations, simplified by assuming that `place` holds one of the symbols in `domain`."""
        x, narrowed = dict(partial.x), self.forms.narrowed
        for neuron, form in partial.x.items():
            if form.variation is not FIXED and (simpler := narrowed(form, place, domain)) is not form:
                x[neuron] = self.forms.clip(simpler)
        x = {neuron: form for neuron, form in x.items() if form != ZERO}
        # The chunks that memory modules have stored during this transition may depend on the place too.
        spilled = tuple(tuple(narrowed(each, place, domain) for each in chunks) for chunks in partial.spilled)
        return partial._replace(x=x, spilled=spilled, reads={**partial.reads, place: domain})

    def _follow(self, partial: PartialStep, marks: bool | None) -> DecisionTree:
        """Tick until there is a transition, or until something must be known about a symbol.

        `marks` is as in a `Fork`. A failure is returned, not raised, so that the tree keeps it as a leaf.
        """
        # `recent` has the last few ticks, at which the transition could be ended instead of forking.
        net, recent = self.net, deque[PartialStep](maxlen=_TICKS_LOOKED_BACK)
        # A net with no `readout` does not mark its steps, so a transition may end at any tick at which the
        # neurons decode as stacks.
        ticks_expected = min(net.pace.ticks_for(1), _MOST_TICKS) if net.readout else 1
        try:
            if self.forms.numbers > self._most_numbers:
                raise LiftingError("the automaton has outgrown its limit on memory")
            if marks is None:
                ones = self._signals_at_one(partial.x)
                if halt := net.halt_among(ones):
                    return halt
                marks = net.begins_step(ones)
            while True:
                if partial.ticks and net.memory:
                    partial = self._after_memory_modules(partial, net.memory)
                # A signal ends the transition, except at its first tick, which has the signal it began with.
                signalled = partial.ticks and self.patterns.may_be_one(self.patterns.signals, partial.x)
                if signalled and net.bits:
                    # Learn first whether it really halts. To end here would forget what the step has read.
                    self._signals_at_one(partial.x)  # This is called only for its `SplitError`.
                if signalled or partial.ticks >= ticks_expected + _SPARE_TICKS:
                    return self._transition(partial, marks)
                # The step is overdue, so end the transition as soon as the neurons decode as stacks.
                if partial.ticks >= ticks_expected:
                    with suppress(LiftingError):
                        return self._transition(partial, marks)
                # A tick needs closed forms, so an open one causes a case split.
                self.forms.require_closed(*partial.x.values())
                recent.append(partial)
                partial = partial._replace(x=self.ticker.tick(partial.x), ticks=partial.ticks + 1)
        except SplitError as split:
            # What follows a look at a new place is often the same for many rules, as when the `classic`
            # construction moves a symbol from one stack to another. Ending the transition just before it lets
            # them share that work. A net of bits moves no symbols that way.
            if partial.reads and split.place not in partial.reads and not net.bits:
                # The tick with the fewest active neurons carries the least of this rule into the pattern.
                for earlier in sorted(recent, key=lambda each: (len(each.x), -each.ticks)):
                    with suppress(SplitError, LiftingError):
                        if earlier.ticks:
                            return self._transition(earlier, bool(marks))
            self.forms.numbers += 8 * len(partial.x)  # This is roughly the memory that the fork keeps.
            return Fork(partial, marks, split.place, split.kinds)
        except LiftingError as error:
            return error.with_traceback(None)

    def _signals_at_one(self, x: FormVector) -> list[int]:
        """Those of the neurons that mark a step or a halt which are 1.

        First this settles which rule fires. If a signal, or a neuron that chooses the rule, still depends on
        a symbol, it raises `SplitError` for that symbol's place.
        """
        patterns = self.patterns
        # These are the varying parts of the signals, and of the neurons that depend only on the cells under
        # the heads, except for those that merely hold a copy of a symbol (`mirroring`).
        choosing = [
            variation
            for neuron, (_, variation) in x.items()
            if variation is not FIXED
            and neuron not in patterns.mirroring
            and (neuron in patterns.signals or variation.places <= patterns.cells)
            and not variation.tails
        ]
        if choosing:
            place = min(place for variation in choosing for place in variation.places)
            tables = [each.values for v in choosing for each in v.lookups if each.place == place]
            # Symbols are of one kind if they have the same entry in every table.
            kinds: dict[tuple[int, ...], int] = {}
            raise SplitError(place, [kinds.setdefault(row, len(kinds)) for row in zip(*tables, strict=True)])
        return [neuron for neuron in patterns.signals.intersection(x) if x[neuron] == self.forms.one]

    def _after_memory_modules(self, partial: PartialStep, memory: Memory) -> PartialStep:
        """Empty each push neuron into its module, and refill each pop neuron that is 0.

        `spilled` has the chunks that each module has stored during this transition, newest first, and
        `depths` says how many symbols of each old stack have been brought into neurons. Doing this twice at
        one tick changes nothing.
        """
        x, depths, spilled = dict(partial.x), list(partial.depths), list(partial.spilled)
        for stack, (push, pop) in enumerate(memory.modules):
            # The module acts on whether these two are 0, so that must not depend on a symbol. It may if a
            # form's least value, its constant plus the low end of its variation, is 0.
            for form in filter(None, map(x.get, (push, pop))):
                if self.forms.is_open(form) or form.constant + form.variation.low == 0:
                    raise self.forms.split_for(form)
            if push in x:
                spilled[stack] = (x.pop(push), *spilled[stack])
            # A refill is the chunk stored last in this transition, or else the next chunk of the old stack.
            if pop not in x and spilled[stack]:
                x[pop], spilled[stack] = spilled[stack][0], spilled[stack][1:]
            elif pop not in x:
                # With memory modules, `value` is that of the symbols at just these depths, with no tail.
                x[pop] = self._codec.value(stack, range(depths[stack], depths[stack] + memory.chunk))
                depths[stack] += memory.chunk
        return partial._replace(x=x, depths=tuple(depths), spilled=tuple(spilled))

    def _transition(self, partial: PartialStep, marks: bool) -> Transition:
        """The transition that ends at this tick. `marks` says whether it began a step of the machine."""
        rewrites, pattern = self.patterns.close(partial)
        return Transition(rewrites, pattern, partial.ticks, int(marks))
