"""The induction needs to know what each neuron holds when a case begins, in terms of the new slots.

This module guesses. The induction checks each guess before it uses one, so nothing here is trusted.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache

from tmnn.clip.network import ClipNet
from tmnn.clip.proof.cases import NewSlots
from tmnn.clip.proof.functions import Algebra, Function, UnsettledError
from tmnn.clip.proof.memory import Chunks
from tmnn.clip.proof.symbolic import SymbolicNet, Vector, body_slot, cell_slot


class Guesser:
    """Offers a stack's value for its own neurons, and a table of one top symbol or count for the others.

    It offers nothing for a neuron that chooses a rule. Those stay flags, with a case for each setting.
    """

    def __init__(
        self, net: ClipNet, leader: Mapping[int, int], algebra: Algebra, chunks: Sequence[Chunks] = ()
    ) -> None:
        assert net.readout
        self._algebra, self._cell_slots = algebra, list(map(cell_slot, net.readout.held))
        self._values = {
            leader[neuron]: chunks[stack].top if chunks else algebra.value(body_slot(stack))
            for stack, neurons in enumerate(net.stacks)
            for neuron in neurons
        } | {leader[each.pop]: each.waiting for each in chunks}
        self._cells = {leader[n]: cell_slot(stack) for stack, held in net.readout.held.items() for n in held}
        self._table = cache(self._tabulate)
        self.usual: Vector = {}  # the first guesses that proved right, which are tried first

    def learn(self, described: Vector) -> None:
        self.usual = self.usual or described

    def guesses(self, neuron: int, actual: Function, slots: NewSlots) -> Iterator[Function]:
        """`actual` is a function of the slots before the step."""
        if neuron in self.usual:
            yield self.usual[neuron]
        if neuron in self._values:
            yield self._values[neuron]
        elif actual.slots.bit_count() == 1:
            for slot, (_, way, may_be_empty) in slots.items():
                if way and way.slots == actual.slots and self._may_be(neuron, slot, slots):
                    yield from self._table(actual, way, slot, may_be_empty)

    def _may_be(self, neuron: int, slot: int, slots: NewSlots) -> bool:
        """A cell's neurons may show only that cell. No other may show a symbol that is now in a cell."""
        if neuron in self._cells:
            return slot == self._cells[neuron]
        return not any(cell in slots and slots[cell].way is slots[slot].way for cell in self._cell_slots)

    def _tabulate(self, actual: Function, way: Function, slot: int, may_be_empty: bool) -> list[Function]:
        """The function's greatest value in each way of the new slot, if it has only a few."""
        algebra = self._algebra
        values = [algebra.zero] * algebra.ways(slot)
        with suppress(UnsettledError):
            for outcome in map(dict, algebra.outcomes(algebra.one, ((0, way), (1, actual)))):
                number = int(outcome.get(0, 0))
                values[number] = algebra.constant(max(values[number].constant, outcome.get(1, 0)))
            return [algebra.branch(slot, (*values[:-1], values[0 if may_be_empty else -1]))]
        return []


class OutputGuesser(Guesser):
    """After the halt, any neuron may hold one of the `copies`, and none does so for long."""

    def __init__(self, net: ClipNet, leader: Mapping[int, int], algebra: Algebra, copies: list[int]) -> None:
        super().__init__(net, leader, algebra)
        self._copies = copies
        # A stack of bits is 0 where the machine stops for finding it empty, so nothing shows which layer has
        # it. At a halt that is the layer of its last neuron.
        if net.bits:
            lasts = (leader[neurons[-1]] for neurons in net.stacks if neurons)
            self.usual = {neuron: self._values[neuron] for neuron in lasts}

    def learn(self, described: Vector) -> None:
        pass

    def guesses(self, neuron: int, actual: Function, slots: NewSlots) -> Iterator[Function]:
        if actual is self._algebra.zero and neuron not in self.usual:
            return
        if neuron not in self._values:
            yield from (self._algebra.value(copy) for copy in self._copies if copy in slots)
        yield from super().guesses(neuron, actual, slots)


def guess_counters(net: ClipNet, algebra: Algebra, chunks: Sequence[Chunks]) -> Vector:
    """What the initial state would be if loading left each count open.

    A stack's counter is taken to be the nearest neuron upstream of its module that starts between 0 and 1.
    """
    counters = {}
    for each in chunks:
        seen, pending = {each.push, each.pop}, deque([each.push, each.pop])
        while pending and not 0 < net.initial[pending[0]] < 1:
            new = sorted(net.rows[pending.popleft()].keys() - seen)
            seen.update(new)
            pending += new
        if pending:
            size, full = algebra.ways(each.count), net.initial[pending[0]]
            values = (algebra.constant(Fraction(full * count, size)) for count in range(1, size + 1))
            counters[pending[0]] = algebra.branch(each.count, tuple(values))
    return counters


def guess_loaded(net: ClipNet, network: SymbolicNet, algebra: Algebra, x: Vector) -> Vector:
    """What the empty input leaves in the neurons as the tapes are loaded."""
    assert net.lines
    for _ in range(net.lines.latency):
        x = network.tick(network.pooled(x), algebra.one)
    return x


def guess_reading(
    net: ClipNet, network: SymbolicNet, algebra: Algebra, x: Vector, lines: Vector, slots: Sequence[int]
) -> Vector:
    """Feed two blanks and then any symbol, and say what each value is: a bit, what is read, or a place."""
    hand, arriving, read, place = slots
    first = int(net.bits)  # There the blank has the value 0, which would show nothing, so 0 stands in for it.
    blank = {line: algebra.after(on, arriving)[first] for line, on in lines.items()}
    for driven in [blank, blank, lines]:
        x = network.tick(network.pooled(x | driven), algebra.one)

    def general(sample: Function) -> Function:
        if sample.constant in (0, 1):
            return sample
        if sample.constant == net.encoding.value(2 * net.alphabet[first], 1):
            return algebra.value(read)
        return algebra.sum(((sample.constant / algebra.shrink**2, algebra.value(place)),))

    return {n: algebra.branch(hand, tuple(map(general, algebra.after(x[n], arriving)))) for n in x}
