"""The part of the induction's hypothesis that says how a stack lies in a memory module.

A *memory module* is a stack of numbers outside the net, each a *chunk* of a few symbols. After each tick it
stores and clears its push neuron if that is not 0, and refills its pop neuron if that is 0. Either is a
*move*.

Activations are decision trees over *slots*, the unknowns of the proof (see `functions`). A *pick* is a slot
that holds one of a few values, and a branch on it has a child, or *way*, for each. A *mask* is a function
that is 0 or 1. A stack's *body* is all of it but a top symbol that other neurons hold.

Take a body as an endless string, with blanks below its end. Its first symbols are picks, and so is a *count*,
from 1 to the size of a chunk. Whenever a step begins or the machine halts:

    the stack's neurons add up to the first `count` symbols;
    the module's pop neuron holds the chunk after those;
    the module holds the rest, a chunk at a time, as far as it is not all blank.

The counts are slots, not cases, so those of several stacks do not multiply. A step changes a body's length
by at most one, so a module has to move at most one chunk, and nothing below its newest can matter.

Such a net is meant to be exact in float32, which `Rounding` judges from the ticks that the induction took.
Say that a neuron's terms (its bias, and each weight times its source) are all multiples of 1/d, for a power
of two d. Float32 holds every such multiple up to 2²⁴/d in size. So if neither the positive terms nor the
negative ones add up to more than that, no product and no partial sum is rounded, in any order of adding.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from math import lcm
from typing import NamedTuple

from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet
from tmnn.clip.proof.cases import Cases, NewSlot
from tmnn.clip.proof.functions import Algebra, Function, Named, UnsettledError
from tmnn.clip.proof.symbolic import PLACEHOLDERS, Items, Placeholder, Vector, body_slot
from tmnn.diagnostics import quoted

# Float32 holds every whole number up to this one.
_WHOLE_NUMBERS = 2**24


class ModuleUse(NamedTuple):
    """Since the step began: how many moves a module has made, and the sum of the values that it stored."""

    moves: Function
    stored: Function


class Chunks:
    """One stack of a net with memory modules, as functions of its count and its first symbols.

    `top` is the value in the stack's neurons, `waiting` that in the pop neuron, and `newest` the module's top
    chunk.
    """

    def __init__(self, net: ClipNet, stack: int, cases: Cases) -> None:
        """Add a pick for the count and for each of the stack's first symbols, and build the three values."""
        assert net.memory
        algebra, tapes = cases.algebra, cases.tapes
        self._stack, self._algebra, self._tapes, self._cases = stack, algebra, tapes, cases
        self._name = net.stack_names[stack]
        self.size = size = net.memory.chunk
        self.push, self.pop = net.memory.modules[stack]
        counts = range(1, size + 1)
        self.count = algebra.new_pick(counts)
        # These are picks for the first symbols: three parts of a chunk each, and one that a pop brings in.
        self.symbols = tapes.spell_out(stack, 3 * size + 1)
        # Each part's start and end are depths relative to the count. The top part is cut off at depth 0.
        self.top, self.waiting, self.newest = (
            algebra.branch(self.count, tuple(self._value(count + start, count + end) for count in counts))
            for start, end in [(-size, 0), (0, size), (size, 2 * size)]
        )
        self.unused = ModuleUse(algebra.zero, algebra.zero)
        self._expected = cache(self._expect)

    def _value(self, start: int, end: int) -> Function:
        """The value of the body's symbols between these depths. The n-th, from 0, counts times shrink^n."""
        picks, algebra = self.symbols[max(start, 0) : end], self._algebra
        return algebra.sum(tuple((algebra.shrink**n, algebra.value(pick)) for n, pick in enumerate(picks)))

    def when_loaded(self, function: Function) -> Function:
        """The function at the count that loading gives, which fills the stack's neuron with a whole chunk."""
        # `after` gives the function for each way of the count, and the last way is a count of `size`.
        return self._algebra.after(function, self.count)[self.size - 1]

    def act(self, x: Vector, use: ModuleUse) -> ModuleUse:
        """Change `x` in place as the module does after a tick, and return `use` with its moves added.

        A refill is always taken to be `newest`. That is right for the first move of a step, and `check`
        allows no second.
        """
        algebra = self._algebra
        pushed, popped = x.pop(self.push, algebra.zero), x.get(self.pop, algebra.zero)
        # `stores` is the mask of where the push neuron is not 0, since `without(one, m)` means "not m".
        # `gives` is the mask of where the pop neuron is 0 and is refilled. `select` takes (if 0, if 1).
        stores = algebra.without(algebra.one, algebra.equals(pushed, 0))
        gives = algebra.equals(popped, 0)
        x[self.pop] = algebra.select(gives, (popped, self.newest))
        moves = algebra.sum(((1, use.moves), (1, stores), (1, gives)))
        return ModuleUse(moves, algebra.sum(((1, use.stored), (1, pushed))))

    def check(
        self, items: Items, top: Function, x: Vector, use: ModuleUse, now: Function
    ) -> dict[int, NewSlot]:
        """Require the hypothesis to hold for a body of these items, and return its new slots.

        On the mask `now`, four things are compared with what `_expect` gives: the value `top` of the stack's
        neurons, the pop neuron, the number of the module's moves, and what it has stored.
        """
        slots, wanted = self._expected(items)
        found = top, x.get(self.pop, self._algebra.zero), *use
        parts = "the stack", "the waiting chunk of", "the use of the module of", "what is stored for"
        for ours, theirs, part in zip(found, wanted, parts, strict=True):
            self._cases.require_same(ours, theirs, now, f"{part} `{self._name}` is wrong")
        return slots

    def _expect(self, items: Items) -> tuple[dict[int, NewSlot], tuple[Function, ...]]:
        """The new slots, and what the stack's neurons, the pop neuron and the module's use must be.

        `items` are the body after the step, top first. Before it, the body was `PLACEHOLDERS` placeholders,
        of which the last stands for all the rest. `growth` is how many symbols it has gained: -1, 0 or 1. Any
        other change raises `UnsettledError`.
        """
        algebra, tapes, size, growth = self._algebra, self._tapes, self.size, len(items) - PLACEHOLDERS
        # A `Placeholder` stands for the symbol that lay at that depth of the body before the step.
        old = [Placeholder(body_slot(self._stack), depth) for depth in range(3 * size + PLACEHOLDERS)]
        # The module's part begins at depth 2 or below, and the step must leave that alone.
        if abs(growth) > 1 or list(items[2 + growth :]) != old[2:PLACEHOLDERS]:
            raise UnsettledError
        symbols = [*items, *old[PLACEHOLDERS:]][: 3 * size]
        # A `NewSlot` has a pick's value and its way after the step, as functions of the slots before it. For
        # a symbol, those are what it is worth on top of this stack, and its place in the alphabet.
        slots = {
            pick: NewSlot(tapes.head_of(item, self._stack), tapes.index_of(item))
            for pick, item in zip(self.symbols, symbols, strict=False)
        }
        # The bounds between chunks stay where they are, so the count wraps round, and the module then gains
        # or loses a chunk. For each old count, `gains` has that gain, and `ways` the new count less 1.
        gains, ways = zip(*(divmod(way + growth, size) for way in range(size)), strict=True)
        slots[self.count] = NewSlot(None, self._by_count(ways))
        parts = self.top, self.waiting, self.newest
        top, waiting, newest = (self._cases.in_old_slots(part, slots) for part in parts)
        moves, stores = self._by_count(map(abs, gains)), self._by_count(max(gain, 0) for gain in gains)
        # No chunk has the value 0, so a move that adds nothing to what is stored can only be a refill.
        return slots, (top, waiting, moves, algebra.select(stores, (algebra.zero, newest)))

    def _by_count(self, values: Iterable[int]) -> Function:
        """The function that takes these values for the counts 1, 2, and so on."""
        return self._algebra.branch(self.count, tuple(map(self._algebra.constant, values)))


class Rounding:
    """Judges whether float32 computes the net exactly, from the ticks of the induction.

    Once the induction has no gap, each tick of each run is one of those that were noted here.
    """

    def __init__(self, net: ClipNet, algebra: Algebra, relevant: set[int]) -> None:
        """`relevant` are the neurons that the proof computes. `_sources` is a set that keeps its order."""
        self._net, self._algebra, self._relevant = net, algebra, relevant
        self._activations: set[tuple[int, Function]] = set()
        self._sources: dict[Named, None] = {}
        self._denominator = cache(self._find_denominator)

    def note_activations(self, x: Vector) -> None:
        """Record each neuron's activation at one tick.

        They must not be *pooled* (summed over neurons with the same outgoing weights), since a sum can have
        fewer binary places than its parts.
        """
        self._activations.update(x.items())

    def note_sources(self, pooled: Vector) -> None:
        """Record the activations that a tick starts from.

        These may be pooled: pooled neurons have the same weights, so their terms have one sign.
        """
        self._sources[tuple(pooled.items())] = None

    def why_it_may_round(self) -> str | None:
        """The first weight, activation or sum that float32 may not hold exactly, or None if there is none."""
        net, names = self._net, self._net.names
        if left_out := set(range(len(names))) - self._relevant:
            return f"the proof leaves out {quoted(names[min(left_out)])}, on which no result depends"
        # Find a common denominator of each neuron's values, and its greatest value as a source.
        denominators, too_precise = [1] * len(names), set()
        for neuron, function in self._activations:
            denominators[neuron] = lcm(denominators[neuron], self._denominator(function))
            if function.low < 0 or not _fits_float32([function.high], self._denominator(function)):
                too_precise.add(neuron)
        highest: dict[int, Rational] = defaultdict(int)
        for neuron, function in {pair for sources in self._sources for pair in sources}:
            highest[neuron] = max(highest[neuron], function.high)
        for neuron, (row, bias) in enumerate(zip(net.rows, net.biases, strict=True)):
            if not all(_fits_float32([weight], weight.denominator) for weight in {bias, *row.values()}):
                return f"a weight or the bias of {quoted(names[neuron])} may have too many bits"
        if too_precise:
            return f"the value of {quoted(names[min(too_precise)])} may have too many bits"
        for neuron in range(len(names)):
            if not self._adds_exactly(neuron, denominators, highest):
                return f"the sum for {quoted(names[neuron])} may have too many bits"
        return None

    def _adds_exactly(self, neuron: int, denominators: list[int], highest: dict[int, Rational]) -> bool:
        """Whether every partial sum of this neuron's inputs fits float32, in any order of adding.

        For each neuron, `denominators` has a common denominator of its values, and `highest` their greatest.
        """
        row, bias = self._net.rows[neuron], self._net.biases[neuron]
        # A source's term is a multiple of its weight over its denominator. `denominator` serves them all.
        steps = {(weight, denominators[source]) for source, weight in row.items()}
        denominator = lcm(bias.denominator, *(Fraction(*step).denominator for step in steps))
        if _fits_float32([bias, *(weight * highest[n] for n, weight in row.items())], denominator):
            return True
        # Not all sources are at their highest at once: of many rules, one fires. So go tick by tick.
        ticks = {tuple([(row[n], source) for n, source in each if n in row]) for each in self._sources}
        sums = ([bias, *(weight * source.high for weight, source in tick)] for tick in ticks)
        return all(_fits_float32(terms, denominator) for terms in sums)

    def _find_denominator(self, function: Function) -> int:
        """A common denominator of all the function's values.

        A leaf is its `constant` plus a slope times each of some slots. With modules those are all picks, and
        a pick's `heads` are the values that it can have.
        """
        if function.children:
            return lcm(*map(self._denominator, function.children))
        slots = self._algebra.slots
        assert all(slots[slot].kind == "pick" for slot, _ in function.slopes)
        terms = (slope * head for slot, slope in function.slopes for head in slots[slot].heads)
        return lcm(function.constant.denominator, *(term.denominator for term in terms))


def _fits_float32(terms: list[Rational], denominator: int) -> bool:
    """Whether float32 holds every multiple of 1/denominator, up to 1 and up to any partial sum of `terms`."""
    size = max(sum(term for term in terms if term > 0), -sum(term for term in terms if term < 0))
    return denominator.bit_count() == 1 and max(size, 1) * denominator <= _WHOLE_NUMBERS
