"""Finding the states of a network's machine, and what it does in each.

A run lifts only the transitions that it comes to. `Exploration` lifts every branch, breadth first from
loading, and joins the transitions within one step into pieces of rules.

`StateTable` then sorts the ways in which a step can begin into states. The network names a state as each step
begins, but has several patterns of activity for it: the `realtime` construction has one for each side that
the head can come from. In a fresh compile those all act alike, and are one state. After an edit they may not,
and then the state is split, as in minimising a finite automaton.

*Lifting* is symbolic execution of the weights. It gives a *pattern*, which has every neuron as a function of
the stacks, and a decision tree of the transitions from it. A *piece* is a part of a rule: the symbols that
some places must hold, a rewrite for each stack, and what comes next. The *cells* are the places under the
heads, if the net holds those in neurons of their own.

A *place* is a stack and a depth, and a *rewrite* pops a stack and pushes fixed symbols or copies of places.
Its `item_at(place)` is what then lies at a place: a symbol, or the old place that it came from. A *mark* is a
neuron that is 1 as a step begins. With *memory modules*, stacks are stored outside the net in *chunks* of a
few symbols. In a net of `bits`, stacks hold only 0 and 1. `anything` is the set of all symbols' numbers.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, product
from typing import NamedTuple

from tmnn.clip.decompiling.pieces import Conditions, Piece, act_alike, followed_by, merged, on_bits, piece
from tmnn.clip.lifting.contents import Reads
from tmnn.clip.lifting.forms import LiftingError
from tmnn.clip.lifting.lifter import DecisionTree, Lifter
from tmnn.clip.lifting.patterns import Pattern
from tmnn.kernel.transitions import BLANK, Numbering, Place, Rewrite, Transition
from tmnn.machine.automaton import grouped
from tmnn.machine.cases import Box, earlier_overlaps
from tmnn.model.advice import Advice
from tmnn.model.tapes import Halt, unique_names

# A compiled net takes a few transitions for each tape in a step.
_MOST_TRANSITIONS_IN_A_STEP = 200
# A broken net can fail for every combination of symbols, and the first few say enough.
_MOST_FAULTS = 200
# With memory modules a state has a pattern for each way that the chunks can be filled, which on several tapes
# makes thousands. The rules are read from this many of them.
_VISITS_WITH_MEMORY = 24


class StepStart(NamedTuple):
    """A way for a step to begin. Its pattern may hold only for the symbols `known` to be in the cells."""

    state: str
    pattern: Pattern
    known: Conditions


class Fault(NamedTuple):
    """In place of a next state, this says how the network stops being a machine."""

    reason: str


_TOO_DEEP = Fault("one step reads, pops or pushes more of a stack than a rule can")


class Exploration:
    """`pieces` has what follows each start of a step, nearest first, and `loading` what precedes them.

    A piece leads to the start of the next step, to a halt or to a fault.
    """

    def __init__(self, lifter: Lifter, *, across_tapes: bool) -> None:
        """Lift loading, and then every start of a step that it can lead to, breadth first.

        `across_tapes` allows rules that copy a symbol from one tape to another, as only a PDA can.
        """

        def may_copy(place: Place, stack: int, is_lowest: bool) -> bool:
            """Whether a rule may push a copy of `place` on `stack`, as its lowest push or a higher one.

            Stacks 2t and 2t + 1 are tape t. With bits, the only copy is a top that stays where it is.
            """
            if self._net.bits:
                return place == (stack, 0) and is_lowest
            return across_tapes or place.stack // 2 == stack // 2

        self._lifter, self._net, self._patterns = lifter, lifter.net, lifter.patterns
        self.anything = frozenset(range(BLANK, len(lifter.numbering.symbols)))
        self.merged = partial(merged, anything=self.anything, may_copy=may_copy)
        self._unchanged: Sequence[Rewrite] = [Rewrite()] * len(self._net.stacks)
        # None stands for a pattern that is still being followed. To come back to it is to loop for ever.
        self._within_a_step: dict[Pattern, list[Piece] | None] = {}
        self._depth = self._faults = 0
        self.loading = list(map(self._with_step_start, self._pieces(lifter.loading, {}, None)))
        self.pieces: dict[StepStart, list[Piece]] = {}
        # `pending` is the queue of the search: it grows while the loop goes over it.
        pending = [each.next for each in self.loading]
        visits = Counter[tuple[str, Conditions]]()
        for start in pending:
            if not isinstance(start, StepStart) or start in self.pieces or self._faults >= _MOST_FAULTS:
                continue
            visits[start.state, start.known] += 1
            if not self._net.memory or visits[start.state, start.known] <= _VISITS_WITH_MEMORY:
                found = self._pieces(lifter.root(start.pattern), dict(start.known), start.pattern)
                self.pieces[start] = list(map(self._with_step_start, found))
                pending += [each.next for each in self.pieces[start]]

    def _pieces(self, tree: DecisionTree, known: Reads, marked: Pattern | None) -> list[Piece]:
        """The pieces for all the leaves of a decision tree, each followed until the next step begins.

        `known` has the symbols that some places are known to hold. `marked` is the pattern if a step begins
        here, and None otherwise. A leaf is a transition, a halt, or an error that becomes a `Fault`.
        """
        pieces: list[Piece] = []
        for reads, leaf in self._lifter.leaves(tree, known):
            # A transition's `steps` is 1 if a mark is 1 at its first tick, on the symbols that it has read.
            if isinstance(leaf, Transition) and marked and not leaf.steps:
                leaf = LiftingError("no neuron marks the step")
            rewrites = leaf.rewrites if isinstance(leaf, Transition) else self._unchanged
            # On stacks of bits, a rule reads an empty stack as the blank, and does not pop it.
            reads, rewrites = on_bits(reads, rewrites) if self._net.bits else (reads, rewrites)
            if isinstance(leaf, Transition):
                first = piece(reads, rewrites, leaf.next, self._rule_neurons(marked, reads))
                # If the transition ends in the middle of a step, join it with each way in which that step
                # goes on.
                if self._patterns.marks.isdisjoint(leaf.next.signals):
                    rests = self._rest_of_step(leaf.next)
                    pieces += filter(None, (followed_by(first, rest) for rest in rests))
                else:
                    pieces += self._split_by_copied_symbol(first)
            else:
                ending = leaf if isinstance(leaf, Halt) else Fault(str(leaf))
                pieces.append(piece(reads, self._unchanged, ending))
                self._faults += isinstance(ending, Fault)
                if self._faults >= _MOST_FAULTS:
                    break
        return pieces

    def _split_by_copied_symbol(self, found: Piece) -> Iterator[Piece]:
        """The piece, split into one for each symbol if it copies the same symbol into two cells.

        What is known of the cells is kept for each cell alone, which could not express that two are equal.
        """
        sources = [found.rewrites[cell.stack].item_at(cell) for cell in self._patterns.cells]
        shared = list({item for item in sources if isinstance(item, Place) and sources.count(item) > 1})
        reads = found.reads
        for symbols in product(*(sorted(reads.get(place, self.anything)) for place in shared)):
            chosen = {place: frozenset([symbol]) for place, symbol in zip(shared, symbols, strict=True)}
            yield piece(reads | chosen, found.rewrites, found.next, found.rule_neurons)

    def _rest_of_step(self, pattern: Pattern) -> list[Piece]:
        """What follows from a pattern in the middle of a step, until the next step begins."""
        if pattern not in self._within_a_step and self._depth < _MOST_TRANSITIONS_IN_A_STEP:
            self._within_a_step[pattern] = None
            self._depth += 1
            pieces = self._pieces(self._lifter.root(pattern), {}, None)
            self._depth -= 1
            self._within_a_step[pattern] = self.merged(pieces)
        # There are no pieces if the pattern led back to itself, or the step took too many transitions.
        endless = Fault("the net neither begins another step nor halts")
        return self._within_a_step.get(pattern) or [piece({}, self._unchanged, endless)]

    def _rule_neurons(self, pattern: Pattern | None, reads: Reads) -> Hashable:
        """A key for the compiled rule that fires on these reads, or None if the net has no neurons for rules.

        `pattern` is the one at which the step begins, and its `forms` give each neuron as a function of the
        stacks. The key is the set of active neurons that depend on nothing but the state and the cells, less
        those that copy a symbol. Neurons with the same outgoing weights count as one. Pieces with different
        keys are never merged, since the proof needs each rule's neurons to fire on all that the rule reads.
        """
        lifter = self._lifter
        if not (pattern and self._patterns.cells) or self._net.memory:
            return None
        # A neuron is active if its form is above 0 on the lowest symbol that each place may hold. The first
        # of those `interchangeable` with it stands for them all. The `mirroring` ones copy a symbol.
        return frozenset(
            lifter.wiring.interchangeable[neuron][0]
            for neuron, form in pattern.forms.items()
            if neuron not in self._patterns.mirroring
            and form.variation.places <= self._patterns.cells
            and lifter.forms.value(form, lambda place: min(reads.get(place, [BLANK])))
        )

    def _with_step_start(self, found: Piece) -> Piece:
        """The piece, with the pattern that it leads to replaced by that pattern's state and known cells."""
        if not isinstance(pattern := found.next, Pattern):
            return found
        assert self._net.readout
        # `signals` has the neurons that may be 1 in the pattern. A mark's state is None if it names none.
        states = {self._net.readout.states[mark] for mark in self._patterns.marks & pattern.signals.keys()}
        if len(states) > 1 or (state := states.pop()) is None:
            return found._replace(next=Fault("the next step begins in more than one state"))
        # A cell now holds a fixed symbol or a copy of a place. Its symbols are noted unless it may hold any.
        known, reads = set(), found.reads
        for cell in self._patterns.cells:
            item = found.rewrites[cell.stack].item_at(cell)
            domain = reads.get(item, self.anything) if isinstance(item, Place) else frozenset([item])
            if domain != self.anything:
                known.add((cell, domain))
        return found._replace(next=StepStart(state, pattern, frozenset(known)))


class FoundState(NamedTuple):
    """`shown` is the network's name for the state. A piece leads to a state's own name, a halt or a fault."""

    shown: str
    pieces: list[Piece]


@dataclass
class Table:
    """What a net does in each of its `states`. They are in the order found, so the start comes first.

    With `on_stacks` its machine must be a PDA. With `spells_writes`, a rule that keeps a symbol and one that
    writes it again are different rules. `advice` is the fixed digits that the net reads from an extra tape.
    """

    states: dict[str, FoundState]
    numbering: Numbering
    advice: Advice | None
    bits: bool = False
    on_stacks: bool = False
    spells_writes: bool = False

    @cached_property
    def anything(self) -> frozenset[int]:
        return frozenset(self.numbering.numbers.values())

    def pieces(self) -> Iterator[tuple[str, Piece]]:
        """Every piece, with the name of its state."""
        return ((name, each) for name, state in self.states.items() for each in state.pieces)

    def box(self, each: Piece) -> Box:
        """The symbols that a piece reads on top of each stack."""
        reads, anything = each.reads, self.anything
        tops = (reads.get(Place(stack, 0), anything) for stack in range(len(each.rewrites)))
        return tuple([frozenset(map(self.numbering.symbols.__getitem__, top)) for top in tops])


class StateTable(Table):
    """A table whose states are the classes of starts of a step after which the net acts alike."""

    def __init__(self, exploration: Exploration, lifter: Lifter) -> None:
        """Group the starts by the state that the net names, and split the groups until each agrees."""
        net, self._exploration = lifter.net, exploration
        advice = Advice(net.advice.tape, net.read_advice()) if net.advice else None
        super().__init__({}, lifter.numbering, advice, net.bits)
        classes, count = list(grouped(exploration.pieces, lambda start: start.state).values()), None
        # A split can tell apart the starts of a state that leads there, so go on until none splits.
        while count != (count := len(classes)):
            named = dict(zip(unique_names(members[0].state for members in classes), classes, strict=True))
            self._names = {start: name for name, members in named.items() for start in members}
            classes = [part for members in classes for part in self._split(members)]
        self.states = {name: FoundState(alike[0].state, self._pieces(alike)) for name, alike in named.items()}

    def _pieces(self, starts: Iterable[StepStart]) -> list[Piece]:
        """What follows these starts, merged, and leading to states by their present names."""
        found = []
        for each in chain.from_iterable(self._exploration.pieces[start] for start in starts):
            if isinstance(each.next, StepStart):
                # A start that the exploration left out, at one of its limits, keeps the net's own name.
                each = each._replace(next=self._names.get(each.next, each.next.state))
            found.append(each)
        return list(map(_as_a_rule, self._exploration.merged(found)))

    def _split(self, starts: list[StepStart]) -> list[list[StepStart]]:
        """These starts of a step in groups, such that the net acts alike within each.

        Each start joins the first group that it agrees with, or else begins a new one.
        """
        if self._agree(starts):
            return [starts]
        parts: list[list[StepStart]] = []
        for start in starts:
            if (part := next((part for part in parts if self._agree([*part, start])), None)) is None:
                parts.append(part := [])
            part.append(start)
        return parts

    def _agree(self, starts: list[StepStart]) -> bool:
        """Whether the net does the same after these starts, wherever they read the same symbols.

        A fault is reported whatever else its state does, so it need not agree with anything.
        """
        # `earlier_overlaps` lists, for each piece, the earlier ones that apply on some of the same top
        # symbols.
        pieces = [each for each in self._pieces(starts) if not isinstance(each.next, Fault)]
        overlaps = zip(pieces, earlier_overlaps(list(map(self.box, pieces))), strict=True)
        return all(act_alike(each, pieces[other]) for each, others in overlaps for other in others)


def _as_a_rule(each: Piece) -> Piece:
    """The piece if one rule can express it, and otherwise a fault.

    A rule reads and copies only the top of each stack, pops once and pushes at most twice. At a halt only the
    tops matter, since the proof checks what is left on the stacks.
    """
    tops = {place: domain for place, domain in each.conditions if not place.depth}
    unchanged = [Rewrite()] * len(each.rewrites)
    if isinstance(each.next, Halt | Fault):
        return piece(tops, unchanged, each.next)
    copied = [item for _, pushes in each.rewrites for item in pushes if isinstance(item, Place)]
    # A piece's rewrites always pop at least once: keeping a top is popping it and pushing it again.
    shallow = all(pops == 1 and len(pushes) <= 2 for pops, pushes in each.rewrites)
    only_tops = len(tops) == len(each.conditions) and not any(place.depth for place in copied)
    return each if shallow and only_tops else piece(tops, unchanged, _TOO_DEEP)
