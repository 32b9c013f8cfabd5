"""Exploring finds everything that a network can do from one step to the next, by lifting all of it.

A run lifts only what it comes to. Here every branch is followed, breadth first from loading, and the
transitions within one step are put together.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from tmnn.decompiling.pieces import Conditions, Piece, followed_by, merged, on_bits, piece
from tmnn.kernel.transitions import BLANK, Place, Rewrite, Transition
from tmnn.levels.interface import Halt
from tmnn.lifting.forms import FIXED, LiftingError
from tmnn.lifting.items import Reads
from tmnn.lifting.lifter import DecisionTree, Lifter
from tmnn.lifting.patterns import Pattern

# A compiled net takes a few transitions for each tape in a step.
_MOST_TRANSITIONS_IN_A_STEP = 200
# A broken net can fail for every combination of symbols, and the first few say enough.
_MOST_FAULTS = 200
# With memory modules a state has a pattern for each way that the chunks can be filled, which on several tapes
# makes thousands. The rules are read from this many of them.
_VISITS_WITH_MEMORY = 24


class Arrival(NamedTuple):
    """A way for a step to begin. Its pattern may hold only for the symbols `known` to be in the cells."""

    state: str
    pattern: Pattern
    known: Conditions


class Fault(NamedTuple):
    """In place of a next state, this says how the network stops being a machine."""

    reason: str


class Exploration:
    """`pieces` has what follows each arrival, nearest first, and `loading` what comes before the first.

    A piece leads to an arrival, a halt or a fault.
    """

    def __init__(self, lifter: Lifter, *, across_tapes: bool) -> None:
        self._lifter, self._net, self._patterns = lifter, lifter.net, lifter.patterns
        self.numbering, self.bits = lifter.numbering, lifter.net.bits
        self.anything = frozenset(range(BLANK, len(lifter.numbering.symbols)))
        self.merged = partial(merged, anything=self.anything, across_tapes=across_tapes, bits=self._net.bits)
        self._unchanged = [Rewrite()] * len(self._net.stacks)
        # None stands for a pattern that is still being followed. To come back to it is to loop for ever.
        self._within_a_step: dict[Pattern, list[Piece] | None] = {}
        self._depth = self._faults = 0
        self.loading = list(map(self._arriving, self._pieces(lifter.loading, {}, None)))
        self.pieces: dict[Arrival, list[Piece]] = {}
        pending = [each.next for each in self.loading]
        visits = Counter[tuple[str, Conditions]]()
        for arrival in pending:
            if not isinstance(arrival, Arrival) or arrival in self.pieces or self._faults >= _MOST_FAULTS:
                continue
            visits[arrival.state, arrival.known] += 1
            if not self._net.memory or visits[arrival.state, arrival.known] <= _VISITS_WITH_MEMORY:
                found = self._pieces(lifter.root(arrival.pattern), dict(arrival.known), arrival.pattern)
                self.pieces[arrival] = list(map(self._arriving, found))
                pending += [each.next for each in self.pieces[arrival]]

    def _pieces(self, start: DecisionTree, known: Reads, marked: Pattern | None) -> list[Piece]:
        """What follows until the next step begins. `marked` is the pattern, if a step begins here."""
        pieces: list[Piece] = []
        for reads, leaf in self._lifter.leaves(start, known):
            if self._net.bits:
                reads, rewrites = on_bits(reads, leaf.rewrites if isinstance(leaf, Transition) else ())
                leaf = leaf._replace(rewrites=tuple(rewrites)) if isinstance(leaf, Transition) else leaf
            if isinstance(leaf, Transition) and marked and not leaf.steps:
                leaf = LiftingError("no neuron marks the step")
            if isinstance(leaf, Transition):
                first = piece(reads, leaf.rewrites, leaf.next, self._family(marked, reads))
                if self._patterns.marks.isdisjoint(leaf.next.signals):
                    rests = self._rest_of_step(leaf.next)
                    pieces += filter(None, (followed_by(first, rest) for rest in rests))
                else:
                    pieces += self._told_apart(first)
            else:
                ending = leaf if isinstance(leaf, Halt) else Fault(str(leaf))
                pieces.append(piece(reads, self._unchanged, ending))
                self._faults += isinstance(ending, Fault)
                if self._faults >= _MOST_FAULTS:
                    break
        return pieces

    def _told_apart(self, found: Piece) -> Iterator[Piece]:
        """Two cells that get copies of one symbol are not independent, so each symbol gets its own piece."""
        sources = [found.rewrites[cell.stack].item_at(cell) for cell in self._patterns.cells]
        shared = list({item for item in sources if isinstance(item, Place) and sources.count(item) > 1})
        reads = found.reads
        for symbols in product(*(sorted(reads.get(place, self.anything)) for place in shared)):
            chosen = {place: frozenset([symbol]) for place, symbol in zip(shared, symbols, strict=True)}
            yield piece(reads | chosen, found.rewrites, found.next, found.family)

    def _rest_of_step(self, pattern: Pattern) -> list[Piece]:
        if pattern not in self._within_a_step and self._depth < _MOST_TRANSITIONS_IN_A_STEP:
            self._within_a_step[pattern] = None
            self._depth += 1
            pieces = self._pieces(self._lifter.root(pattern), {}, None)
            self._depth -= 1
            self._within_a_step[pattern] = self.merged(pieces)
        endless = Fault("the net neither begins another step nor halts")
        return self._within_a_step.get(pattern) or [piece({}, self._unchanged, endless)]

    def _family(self, pattern: Pattern | None, reads: Reads) -> Hashable:
        """The neurons that fire for a rule. Those with the same outgoing weights count as one."""
        lifter = self._lifter
        if not (pattern and self._patterns.cells) or self._net.memory:
            return None
        return frozenset(
            lifter.wiring.interchangeable[neuron][0]
            for neuron, form in pattern.forms.items()
            if neuron not in self._patterns.mirroring
            and (form[1] is FIXED or form[1].places <= self._patterns.cells)
            and lifter.forms.value(form, lambda place: min(reads.get(place, [BLANK])))
        )

    def _arriving(self, found: Piece) -> Piece:
        """The piece, leading to an arrival where it led to a pattern."""
        if not isinstance(pattern := found.next, Pattern):
            return found
        assert self._net.readout
        states = {self._net.readout.states[mark] for mark in self._patterns.marks & pattern.signals.keys()}
        if len(states) > 1 or (state := states.pop()) is None:
            return found._replace(next=Fault("the next step begins in more than one state"))
        known, reads = set(), found.reads
        for cell in self._patterns.cells:
            item = found.rewrites[cell.stack].item_at(cell)
            domain = reads.get(item, self.anything) if isinstance(item, Place) else frozenset([item])
            if domain != self.anything:
                known.add((cell, domain))
        return found._replace(next=Arrival(state, pattern, frozenset(known)))
