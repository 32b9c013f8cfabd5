"""With memory modules, a stack lies in chunks. This is the part of the hypothesis that says how.

Take a body as an endless string, with blanks below its end. Its first symbols are picks (see `functions`),
and so is a *count*, from 1 to the size of a chunk. Whenever a step begins or the machine halts:

    the stack's neurons add up to the first `count` symbols;
    the module's pop neuron holds the chunk after those;
    the module holds the rest, a chunk at a time, as far as it is not all blank.

The counts are slots, not cases, so those of several stacks do not multiply. A step changes a body's length
by at most one, so a module has to move at most one chunk, and nothing below its newest can matter.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tmnn.levels.network import Network
from tmnn.levels.tapes import stack_names
from tmnn.verify.proof.cases import Cases, NewSlot
from tmnn.verify.proof.functions import Function, UnsettledError
from tmnn.verify.proof.symbolic_machine import PLACEHOLDERS, Items, Placeholder, body_slot
from tmnn.verify.proof.symbolic_net import Vector


class Traffic(NamedTuple):
    """Since the step began: how often a module has stored or given a value, and the sum of those stored."""

    moves: Function
    stored: Function


class Chunks:
    """One stack. `top`, `waiting` and `newest` are the values of its first three parts."""

    def __init__(self, net: Network, stack: int, cases: Cases) -> None:
        assert net.memory
        algebra, tapes = cases.algebra, cases.tapes
        self._stack, self._algebra, self._tapes, self._cases = stack, algebra, tapes, cases
        self._name = stack_names(net.tapes)[stack]
        self.size = size = net.memory.chunk
        self.push, self.pop = net.memory.modules[stack]
        counts = range(1, size + 1)
        self.count = algebra.new_pick(counts)
        # A pop brings one more symbol into the three parts.
        self.symbols = tapes.spell_out(stack, 3 * size + 1)
        self.top, self.waiting, self.newest = (
            algebra.branch(self.count, tuple(self._value(count + start, count + end) for count in counts))
            for start, end in [(-size, 0), (0, size), (size, 2 * size)]
        )
        self.no_traffic = Traffic(algebra.zero, algebra.zero)
        self._expected = cache(self._expect)

    def _value(self, start: int, end: int) -> Function:
        """The value of the body's symbols between these depths."""
        picks, algebra = self.symbols[max(start, 0) : end], self._algebra
        return algebra.sum(tuple((algebra.shrink**n, algebra.value(pick)) for n, pick in enumerate(picks)))

    def when_loaded(self, function: Function) -> Function:
        """Loading fills the stack's first neuron with a whole chunk."""
        return self._algebra.after(function, self.count)[self.size - 1]

    def act(self, x: Vector, traffic: Traffic) -> Traffic:
        """Do to the activations what the module does after a tick.

        It always gives `newest`. That is right for the first move of a step, and `check` allows no second.
        """
        algebra = self._algebra
        pushed, popped = x.pop(self.push, algebra.zero), x.get(self.pop, algebra.zero)
        stores = algebra.without(algebra.one, algebra.equals(pushed, 0))
        gives = algebra.equals(popped, 0)
        x[self.pop] = algebra.select(gives, (popped, self.newest))
        moves = algebra.sum(((1, traffic.moves), (1, stores), (1, gives)))
        return Traffic(moves, algebra.sum(((1, traffic.stored), (1, pushed))))

    def check(
        self, items: Items, top: Function, x: Vector, traffic: Traffic, now: Function
    ) -> dict[int, NewSlot]:
        """The hypothesis must hold for a body of these items. Return its slots."""
        slots, wanted = self._expected(items)
        found = top, x.get(self.pop, self._algebra.zero), *traffic
        parts = "the stack", "the waiting chunk of", "the use of the module of", "what is stored for"
        for ours, theirs, part in zip(found, wanted, parts, strict=True):
            self._cases.same(ours, theirs, now, f"{part} `{self._name}` is wrong")
        return slots

    def _expect(self, items: Items) -> tuple[dict[int, NewSlot], tuple[Function, ...]]:
        """The new slots, and what the stack's neurons, the pop neuron and the traffic must be."""
        algebra, tapes, size, growth = self._algebra, self._tapes, self.size, len(items) - PLACEHOLDERS
        old = [Placeholder(body_slot(self._stack), depth) for depth in range(3 * size + PLACEHOLDERS)]
        # The module's part begins at depth 2 or below, and the step must leave that alone.
        if abs(growth) > 1 or list(items[2 + growth :]) != old[2:PLACEHOLDERS]:
            raise UnsettledError
        symbols = [*items, *old[PLACEHOLDERS:]][: 3 * size]
        slots = {
            pick: NewSlot(tapes.head_of(item, self._stack), tapes.index_of(item))
            for pick, item in zip(self.symbols, symbols, strict=False)
        }
        # The chunks keep their bounds, so the count goes round. The module gains or loses one when it does.
        gains, ways = zip(*(divmod(way + growth, size) for way in range(size)), strict=True)
        slots[self.count] = NewSlot(None, self._by_count(ways))
        parts = self.top, self.waiting, self.newest
        top, waiting, newest = (self._cases.in_old_slots(part, slots) for part in parts)
        moves, stores = self._by_count(map(abs, gains)), self._by_count(max(gain, 0) for gain in gains)
        # No chunk has the value 0. So one move with nothing stored is a chunk given, and nothing else.
        return slots, (top, waiting, moves, algebra.select(stores, (algebra.zero, newest)))

    def _by_count(self, values: Iterable[int]) -> Function:
        return self._algebra.branch(self.count, tuple(map(self._algebra.constant, values)))
