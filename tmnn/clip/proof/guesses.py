"""The induction needs to know what each neuron holds when a case begins, in terms of the new slots.

This module guesses. The induction checks each guess before it uses one, so nothing here is trusted.

A *slot* is an unknown of the proof, such as a stack's content, and the *new* slots are those after a step.
`NewSlots` gives each one's value and way in terms of the old ones. Its *way* is the number of its top symbol
(the blank is 0), or the last number if it is empty. `algebra.after(f, slot)` lists what f becomes in each way
(see `functions`), and `algebra.branch(slot, fs)` is the reverse. `algebra.ways(slot)` counts the ways. A
`Function` is a leaf with a `constant`, or has `children` for the ways of its `slot`. Its `slots` is a bit
mask of those that it may depend on, and `high` bounds its values.

A *cell* is a top symbol that is held in neurons of its own. A *mark* is a neuron that is 1 as a step begins.
With *memory modules*, a stack lies in *chunks* of a few symbols, and its *count* says how many are in the top
one (see `memory`). *Lines* carry the input and output, a symbol a tick (see `lines`). A net of `bits` has
only 0 and 1 on its stacks, and no blanks.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache

from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet
from tmnn.clip.proof.cases import NewSlots
from tmnn.clip.proof.functions import Algebra, Function
from tmnn.clip.proof.memory import Chunks
from tmnn.clip.proof.symbolic import SymbolicNet, Vector, body_slot, cell_slot


class Guesser:
    """Guesses that a stack's neurons hold its value, and that any other depends on one top symbol or count.

    It offers nothing for a neuron that chooses a rule. Those stay *flags*: the induction makes a case for
    each combination of their values.
    """

    def __init__(
        self, net: ClipNet, leader: Mapping[int, int], algebra: Algebra, chunks: Sequence[Chunks] = ()
    ) -> None:
        """Note which neurons hold stacks and cells. `chunks` has an entry for each memory module.

        The proof sums neurons with the same outgoing weights into one of them, which `leader` gives for each.
        """
        assert net.readout
        self._algebra, self._cell_slots = algebra, list(map(cell_slot, net.readout.held))
        self._marks = net.readout.states
        # `_values` has the guess for each neuron that holds a stack. With memory modules, that neuron holds
        # only the `top` chunk, and the module's neuron `pop` holds the next one, which is `waiting`.
        self._values = {
            leader[neuron]: chunks[stack].top if chunks else algebra.value(body_slot(stack))
            for stack, neurons in enumerate(net.stacks)
            for neuron in neurons
        } | {leader[each.pop]: each.waiting for each in chunks}
        # `_cells` has, for each neuron that shows a held top symbol, the slot of that cell.
        self._cells = {leader[n]: cell_slot(stack) for stack, held in net.readout.held.items() for n in held}
        self._table = cache(self._tabulate)
        self.usual: Vector = {}  # the first guesses that proved right, which are tried first

    def learn(self, described: Vector) -> None:
        """Keep the first nonempty set of guesses that proved right, as `usual`."""
        self.usual = self.usual or described

    def guesses(self, neuron: int, actual: Function, slots: NewSlots) -> Iterator[Function]:
        """Functions of the new slots that the neuron may hold, the likeliest first.

        `actual` is what it holds, as a function of the slots before the step. If that depends on one old
        slot, each new slot whose top symbol comes from that one gives a table to try.
        """
        if neuron in self.usual:
            yield self.usual[neuron]
        if neuron in self._values:
            yield self._values[neuron]
        elif actual.slots.bit_count() == 1 and neuron not in self._marks:
            # A cell's neurons may show only that cell. No other may show a symbol that is now in a cell.
            in_cells = [slots[cell].way for cell in self._cell_slots if cell in slots]
            # `way` is None if it is unknown. With `may_be_empty`, a blank on top may in fact be an empty
            # stack.
            for slot, (_, way, may_be_empty) in slots.items():
                may_show = slot == self._cells[neuron] if neuron in self._cells else way not in in_cells
                if may_show and way and way.slots == actual.slots:
                    yield self._table(actual, way, slot, may_be_empty)

    def _tabulate(self, actual: Function, way: Function, slot: int, may_be_empty: bool) -> Function:
        """A guess that branches on the new slot, with the greatest value of `actual` in each of its ways.

        `way` is the number of the way that the new slot takes. Like `actual`, it is a function of the old
        slots, so the two are split together until `way` is a constant.
        """
        algebra, pending = self._algebra, [(way, actual)]
        greatest: list[Rational] = [0] * algebra.ways(slot)
        for number, value in pending:
            if number.children:
                pending += set(zip(number.children, algebra.after(value, number.slot), strict=True))
            elif value.high > greatest[int(number.constant)]:
                greatest[int(number.constant)] = value.high
        # The last way is the empty slot. If that may pass for a blank, it gets the blank's value.
        greatest[-1] = greatest[0 if may_be_empty else -1]
        # A leaf with no slopes, `()`, is a constant.
        return algebra.branch(slot, tuple([algebra.leaf(value, ()) for value in greatest]))


class OutputGuesser(Guesser):
    """The guesser for the ticks after the halt, while the output lines write the tape.

    They work on copies of the first tape's stacks. Any neuron may hold such a copy, and none does for long.
    """

    def __init__(self, net: ClipNet, leader: Mapping[int, int], algebra: Algebra, copies: list[int]) -> None:
        """`copies` are the slots of the two stacks that the output lines work on."""
        super().__init__(net, leader, algebra)
        self._copies = copies
        # A net of bits passes each stack's value round the neurons `net.stacks[stack]`. An empty stack is 0
        # in all of them, so no value shows which one has it. At a halt, the last one does.
        if net.bits:
            lasts = (leader[neurons[-1]] for neurons in net.stacks if neurons)
            self.usual = {neuron: self._values[neuron] for neuron in lasts}

    def learn(self, described: Vector) -> None:
        """Learn nothing, since what a neuron holds changes from one phase of the output to the next."""

    def guesses(self, neuron: int, actual: Function, slots: NewSlots) -> Iterator[Function]:
        """As `Guesser.guesses`, but a neuron that holds no stack is first offered each copy's value.

        A neuron that is zero gets no guess, unless it has a usual one.
        """
        if actual is self._algebra.zero and neuron not in self.usual:
            return
        if neuron not in self._values:
            yield from (self._algebra.value(copy) for copy in self._copies if copy in slots)
        yield from super().guesses(neuron, actual, slots)


def guess_counters(net: ClipNet, algebra: Algebra, chunks: Sequence[Chunks]) -> Vector:
    """Guess which neuron holds each stack's count, and give its value as a function of that count.

    A stack's counter is taken to be the nearest neuron upstream of its module that starts between 0 and 1.
    """
    counters = {}
    for each in chunks:
        # Search breadth first through the sources, from the module's two neurons. The counter is then at the
        # front of `pending`.
        seen, pending = {each.push, each.pop}, deque([each.push, each.pop])
        while pending and not 0 < net.initial[pending[0]] < 1:
            new = sorted(net.rows[pending.popleft()].keys() - seen)
            seen.update(new)
            pending += new
        if pending:
            # Its initial value is for a full chunk, and it is taken to be proportional to the count. The slot
            # `each.count` has a way for each count from 1 to a chunk's size.
            size, full = algebra.ways(each.count), net.initial[pending[0]]
            values = (algebra.constant(Fraction(full * count, size)) for count in range(1, size + 1))
            counters[pending[0]] = algebra.branch(each.count, tuple(values))
    return counters


def guess_loaded(net: ClipNet, network: SymbolicNet, algebra: Algebra, x: Vector) -> Vector:
    """The activations once the input lines have loaded the empty word, starting from the initial ones, `x`.

    The guess is that any other word leaves the same, apart from the stacks.
    """
    assert net.lines
    for _ in range(net.lines.latency):
        # `pooled` sums neurons into their leaders. The mask `one` asks for a tick that is right in all cases.
        x = network.tick(network.pooled(x), algebra.one)
    return x


def guess_reading(
    net: ClipNet, network: SymbolicNet, algebra: Algebra, x: Vector, lines: Vector, slots: Sequence[int]
) -> Vector:
    """A guess at the activations while a word comes in on the input `lines`, as functions of the slots.

    `x` has the initial activations, and `lines` has each line's value as a function of the arriving symbol.
    The slots are the last symbol read (`hand`), the one now `arriving`, the value of those before the last
    (`read`), and the factor for the last one's position (`place`). The net is fed two blanks and then any
    symbol, and each value found is taken for a bit, for `read`, or for a multiple of `place`.
    """
    hand, arriving, read, place = slots
    # `first` numbers the symbol that is fed twice, and `blank` has the lines' values for it. It is the blank,
    # except on stacks of bits, where that has the value 0 and would show nothing. There it is `0`.
    first = int(net.bits)
    blank = {line: algebra.after(on, arriving)[first] for line, on in lines.items()}
    for driven in [blank, blank, lines]:
        x = network.tick(network.pooled(x | driven), algebra.one)

    def general(sample: Function) -> Function:
        """The function of the slots that a neuron is guessed to hold, from its value after three symbols."""
        if sample.constant in (0, 1):
            return sample
        # This is the value of the two symbols fed first, as they would lie on stack 1, the input's.
        if sample.constant == net.encoding.value(2 * net.alphabet[first], 1):
            return algebra.value(read)
        # A symbol scales a value by `shrink`, so `place` is shrink² here. `sum` takes (factor, function)
        # pairs.
        return algebra.sum(((sample.constant / algebra.shrink**2, algebra.value(place)),))

    return {n: algebra.branch(hand, tuple(map(general, algebra.after(x[n], arriving)))) for n in x}
