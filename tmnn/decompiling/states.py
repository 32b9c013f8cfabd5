"""The ways in which a step can begin are sorted into the states of a machine.

The network names a state as each step begins, but has several patterns for it: `realtime` has one for each
side that the head can come from. In a fresh compile those all act alike, and are one state. After an edit
they may not, and then the state is split, as in minimising a finite automaton.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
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

    def __init__(self, exploration: Exploration) -> None:
        self._exploration, self.numbering = exploration, exploration.numbering
        self.bits = exploration.bits
        groups: dict[str, list[Arrival]] = defaultdict(list)
        for arrival in exploration.pieces:
            groups[arrival.state].append(arrival)
        classes, count = list(groups.values()), None
        # A split can tell apart the arrivals of a state that leads there, so go on until none splits.
        while count != (count := len(classes)):
            named = dict(zip(unique_names(members[0].state for members in classes), classes, strict=True))
            self._names = {arrival: name for name, members in named.items() for arrival in members}
            classes = [part for members in classes for part in self._split(members)]
        self.states = {name: FoundState(alike[0].state, self._pieces(alike)) for name, alike in named.items()}

    def box(self, each: Piece) -> Box:
        """The symbols that a piece reads on top of each stack."""
        reads, anything = each.reads, self._exploration.anything
        tops = (reads.get(Place(stack, 0), anything) for stack in range(len(each.rewrites)))
        return tuple([frozenset(map(self.numbering.symbols.__getitem__, top)) for top in tops])

    def _pieces(self, arrivals: Iterable[Arrival]) -> list[Piece]:
        """What follows these arrivals, merged, and leading to states by their present names."""
        found = []
        for each in chain.from_iterable(self._exploration.pieces[arrival] for arrival in arrivals):
            if isinstance(each.next, Arrival):
                each = each._replace(next=self._names.get(each.next, each.next.state))
            found.append(each)
        return list(map(_as_a_rule, self._exploration.merged(found)))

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
        pieces = [each for each in self._pieces(arrivals) if not isinstance(each.next, Fault)]
        overlaps = zip(pieces, earlier_overlaps(list(map(self.box, pieces))), strict=True)
        return all(act_alike(each, pieces[other]) for each, others in overlaps for other in others)


def _as_a_rule(each: Piece) -> Piece:
    """The piece if a rule can say it, and otherwise a fault.

    At a halt only the tops matter, since the proof checks what is left on the stacks.
    """
    tops = {place: domain for place, domain in each.conditions if not place.depth}
    unchanged = [Rewrite()] * len(each.rewrites)
    if isinstance(each.next, Halt | Fault):
        return piece(tops, unchanged, each.next)
    copied = [item for _, pushes in each.rewrites for item in pushes if isinstance(item, Place)]
    shallow = all(pops == 1 and len(pushes) <= 2 for pops, pushes in each.rewrites)
    only_tops = len(tops) == len(each.conditions) and not any(place.depth for place in copied)
    return each if shallow and only_tops else piece(tops, unchanged, _TOO_DEEP)
