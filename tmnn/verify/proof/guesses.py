"""The induction needs to know what each neuron holds when a step begins, in terms of the new tapes.

This module guesses. The induction checks each guess before it uses one, so nothing here is trusted.
"""

from collections.abc import Iterator, Mapping
from functools import cache

from tmnn.levels.network import Network
from tmnn.verify.proof.functions import Algebra, Function
from tmnn.verify.proof.symbolic_machine import Item, Placeholder, body_slot, cell_slot


class Guesser:
    """Offers a stack's value for its own neurons, and a table of one top symbol for the others.

    It offers nothing for a neuron that chooses a rule. Those stay flags, with a case for each setting.
    """

    def __init__(self, net: Network, leader: Mapping[int, int], algebra: Algebra) -> None:
        assert net.readout
        self._algebra = algebra
        self._stacks = {
            leader[n]: body_slot(stack) for stack, neurons in enumerate(net.stacks) for n in neurons
        }
        self._cells = {leader[n]: cell_slot(stack) for stack, held in net.readout.held.items() for n in held}
        self._table = cache(self._tabulate)
        self.usual: dict[int, Function] = {}  # the first guesses that proved right, which are tried first

    def guesses(self, neuron: int, actual: Function, tops: Mapping[int, Item]) -> Iterator[Function]:
        """`actual` is a function of the slots before the step, and `tops` says what now tops each slot."""
        if neuron in self.usual:
            yield self.usual[neuron]
        if neuron in self._stacks:
            yield self._algebra.value(self._stacks[neuron])
        elif actual.slots.bit_count() == 1:
            for slot, top in tops.items():
                follows_top = isinstance(top, Placeholder) and actual.slots == 1 << top.slot
                if follows_top and self._may_be(neuron, slot, tops):
                    yield self._table(actual, top, slot)

    def _may_be(self, neuron: int, slot: int, tops: Mapping[int, Item]) -> bool:
        """A cell's neurons may show only that cell. No other may show a symbol that is now in a cell."""
        if neuron in self._cells:
            return slot == self._cells[neuron]
        return not any(tops.get(cell_slot(stack)) == tops[slot] for stack in range(len(tops)))

    def _tabulate(self, actual: Function, place: Placeholder, slot: int) -> Function:
        """Sample the function with each symbol at the place."""
        algebra = self._algebra
        for _ in range(place.depth):
            actual = next((way for way in algebra.after(actual, place.slot) if way.slots), actual)
        values = [algebra.constant(way.high) for way in algebra.after(actual, place.slot)[:-1]]
        return algebra.branch(slot, (*values, values[0]))
