"""From the ways in which a step can begin to the states of a machine.

The network names a state as each step begins, but has several patterns for it: `realtime` has one for each
side that the head can come from. In a fresh compile those all act alike, and are one state. After an edit
they may not, and then the state is split, as in minimising a finite automaton.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from tmnn.decompiling.exploring import Arrival, Exploration, Fault
from tmnn.decompiling.pieces import Piece, act_alike, piece
from tmnn.kernel.transitions import Place, Rewrite
from tmnn.levels.cases import Box, earlier_overlaps
from tmnn.levels.interface import Halt
from tmnn.levels.network import unique_names

_TOO_DEEP = Fault("one step reads, pops or pushes more of a stack than a rule can")


class FoundState(NamedTuple):
    """`shown` is the network's name for the state. A piece leads to a state's own name, a halt or a fault."""

    shown: str
    pieces: list[Piece]


class StateTable:
    """`states` are in the order in which they were found, so the start comes first."""

    def __init__(self, exploration: Exploration, symbols: Sequence[str]) -> None:
        self._exploration, self.symbols = exploration, symbols
        groups: dict[str, list[Arrival]] = defaultdict(list)
        for arrival in exploration.pieces:
            groups[arrival.state].append(arrival)
        classes, count = list(groups.values()), None
        while count != (count := len(classes)):
            names = unique_names(members[0].state for members in classes)
            self._names = {
                arrival: name for name, members in zip(names, classes, strict=True) for arrival in members
            }
            classes = [part for members in classes for part in self._split(members)]
        self.states = {
            self._names[members[0]]: FoundState(
                members[0].state, list(map(self._as_a_rule, self._pieces(members)))
            )
            for members in classes
        }

    def box(self, each: Piece) -> Box:
        """The symbols that a piece reads on top of each stack."""
        reads, anything = each.reads, self._exploration.anything
        tops = (reads.get(Place(stack, 0), anything) for stack in range(len(each.rewrites)))
        return tuple([frozenset(map(self.symbols.__getitem__, top)) for top in tops])

    def _pieces(self, arrivals: Iterable[Arrival]) -> list[Piece]:
        def named(following: Hashable) -> Hashable:
            return (
                self._names.get(following, following.state) if isinstance(following, Arrival) else following
            )

        found = (each for arrival in arrivals for each in self._exploration.pieces[arrival])
        return self._exploration.merged(each._replace(next=named(each.next)) for each in found)

    def _split(self, arrivals: list[Arrival]) -> list[list[Arrival]]:
        if self._agree(arrivals):
            return [arrivals]
        parts: list[list[Arrival]] = []
        for arrival in arrivals:
            if (part := next((part for part in parts if self._agree([*part, arrival])), None)) is None:
                parts.append(part := [])
            part.append(arrival)
        return parts

    def _agree(self, arrivals: list[Arrival]) -> bool:
        """A fault is reported whatever else its state does, so it need not agree with anything."""
        pieces = [
            each for each in map(self._as_a_rule, self._pieces(arrivals)) if not isinstance(each.next, Fault)
        ]
        overlaps = zip(pieces, earlier_overlaps(list(map(self.box, pieces))), strict=True)
        return all(act_alike(each, pieces[other]) for each, others in overlaps for other in others)

    def _as_a_rule(self, each: Piece) -> Piece:
        """At a halt only the tops matter, since the proof checks what is left on the stacks."""
        tops = {place: domain for place, domain in each.conditions if not place.depth}
        copied = [item for _, pushes in each.rewrites for item in pushes if isinstance(item, Place)]
        shallow = all(pops == 1 and len(pushes) <= 2 for pops, pushes in each.rewrites)
        if isinstance(each.next, Halt | Fault):
            return piece(tops, [Rewrite()] * len(each.rewrites), each.next)
        if shallow and len(tops) == len(each.conditions) and not any(place.depth for place in copied):
            return each
        return piece(tops, [Rewrite()] * len(each.rewrites), _TOO_DEEP)
