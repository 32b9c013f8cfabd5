"""The net ticks, and the machine takes a step, on tapes that are unknown.

A *slot* is a variable that holds an unknown string of symbols, or one of a few values if it is a *pick*. A
`Function` of the slots is a decision tree (see `functions`). A leaf is affine in the slots' values. A branch
takes the top symbol off a slot, and has a child, or *way*, for each symbol (the blank first) and a last one
for an empty string. A *mask* is a function that is 0 or 1, and stands for the tapes on which it is 1. σ clips
to [0, 1].

**The net.** Its activations are functions of the stacks, and x becomes σ(W x + b), as always. Two
simplifications are read off W, and neither changes what an observed neuron does. Neurons on which no observed
neuron depends are left out. Neurons with the same outgoing weights matter only by their sum, so they are
*pooled* into the first of them, their *leader*.

**The machine.** Stack s fills two slots (see `functions`). If the net *holds* the stack's top symbol in
neurons of its own, slot 2s has that symbol, the *cell*. Slot 2s + 1 has the rest, the *body*. An empty slot
reads as a blank. To learn what a rule does, the machine's own interpreter applies it to stacks of
placeholders. Stacks 2t and 2t + 1 are the halves of tape t. *Memory modules* store the deep part of a stack
outside the net (see `memory`). No neuron then holds a whole body, and each of its first symbols is a pick.
"""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from tmnn.clip.encoding import Encoding, Rational, combine
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.network import feeding
from tmnn.clip.proof.functions import Algebra, Function, Named
from tmnn.machine.automaton import Automaton, BaseRule
from tmnn.model.tapes import UndecodableError

# Each neuron's activation. A neuron that is missing is zero.
Vector = dict[int, Function]

# Each body starts as this many placeholders. A step never reaches the last, which stands for the rest.
PLACEHOLDERS = 4


class SymbolicNet:
    """Ticks a net whose activations are functions of the slots."""

    def __init__(self, wiring: Wiring, algebra: Algebra, observed: set[int]) -> None:
        """Find the `relevant` neurons, on which the `observed` ones depend, and the `leader` of each.

        A neuron's leader is the first that feeds the same relevant neurons by the same weights.
        """
        self._wiring, self._algebra = wiring, algebra
        self.relevant = feeding(wiring.weights, observed)
        leaders: dict[tuple[tuple[int, ...], ...], int] = {}
        self.leader = {}
        for neuron in sorted(self.relevant):
            fed = tuple(filter(self.relevant.__contains__, column := wiring.columns[neuron]))
            self.leader[neuron] = leaders.setdefault((fed, tuple(map(column.__getitem__, fed))), neuron)
        # For each set of varying neurons, this caches what they add to each neuron's input.
        self._shares: dict[Named, dict[int, Function]] = {}
        self._activation = cache(self._activate)

    def pooled(self, x: Vector) -> Vector:
        """Move each activation to its neuron's leader. Every later tick stays the same."""
        terms = defaultdict(list)
        for neuron, function in x.items():
            terms[self.leader[neuron]].append((1, function))
        return {
            leader: self._algebra.sum(tuple(parts)) if len(parts) > 1 else parts[0][1]
            for leader, parts in terms.items()
        }

    def tick(self, x: Vector, mask: Function) -> Vector:
        """The next activations. They are right on the mask, and may be anything elsewhere."""
        algebra, wiring = self._algebra, self._wiring
        simplified = ((neuron, algebra.within(function, mask)) for neuron, function in x.items())
        x = {neuron: function for neuron, function in simplified if function is not algebra.zero}
        # Only the awake neurons can be above 0 next. `Wiring.awake` assumes activations in [0, 1]. A pooled
        # one may lie outside, and then everything that it feeds counts as awake.
        outside = (neuron for neuron, function in x.items() if function.low < 0 or function.high > 1)
        awake = wiring.awake(x).union(*[wiring.columns[neuron] for neuron in outside])
        awake &= self.relevant
        # Each input is a constant, from the bias and the constant neurons, plus a share from those that vary.
        # The ones that vary are mostly the same from one case to the next, so their share is remembered.
        # `combine` puts the constant neurons over one denominator, `unit`. `wiring.inputs` and `wiring.rows`
        # use weights that were multiplied by `scale`, so the `constants` are numerators over `one`.
        steady, unit, *_ = combine({neuron: f.constant for neuron, f in x.items() if not f.slots}, {}, 1)
        constants, one = wiring.inputs(steady, awake, unit), unit * wiring.scale
        varying = {neuron: function for neuron, function in x.items() if function.slots}
        shares = self._shares.setdefault(tuple(varying.items()), {})
        for neuron, row in wiring.rows(awake.difference(shares), varying).items():
            shares[neuron] = algebra.sum(tuple([(weight, x[source]) for source, weight in row.items()]))
        following = {}
        for neuron in sorted(awake):
            share, constant = shares[neuron], constants[neuron]
            # Clipping early keeps many long constants, such as a universal net's program, out of the cache.
            if share is algebra.zero:
                constant = min(max(constant, 0), one)
            if (function := self._activation(share, constant, one)) is not algebra.zero:
                following[neuron] = function
        return following

    def _activate(self, varying: Function, constant: int, one: int) -> Function:
        """σ of a neuron's input, which is `varying / scale + constant / one`.

        `scale` is the common denominator by which `Wiring` has multiplied the weights.
        """
        algebra, scale = self._algebra, self._wiring.scale
        # These compare the input's bounds with 0 and 1 in integers, which are much quicker than fractions.
        low, high = varying.low, varying.high
        if high.numerator * one <= -constant * scale * high.denominator:
            return algebra.zero
        if low.numerator * one >= (one - constant) * scale * low.denominator:
            return algebra.one
        if varying.children:  # In most ways σ then gives 0 or 1, which saves scaling them.
            ways = {child: self._activate(child, constant, one) for child in dict.fromkeys(varying.children)}
            return algebra.branch(varying.slot, tuple(map(ways.__getitem__, varying.children)))
        scaled = ((Fraction(1, scale), varying), (Fraction(constant, one), algebra.one))
        return algebra.clip(algebra.sum(scaled))


class Placeholder(NamedTuple):
    """The symbol that lay this deep in a slot before the step."""

    slot: int
    depth: int


# An item of a stack is a fixed symbol, or a placeholder for an unknown one.
Item = str | Placeholder
Items = tuple[Item, ...]


def cell_slot(stack: int) -> int:
    return 2 * stack


def body_slot(stack: int) -> int:
    return 2 * stack + 1


class SymbolicMachine:
    """Expresses what the machine's rules read and write as functions of the slots."""

    def __init__(self, machine: Automaton[Any], encoding: Encoding, algebra: Algebra) -> None:
        """Add a cell slot and a body slot for each stack. They must be the algebra's first slots."""
        self._machine, self._encoding, self._algebra = machine, encoding, algebra
        stacks = range(2 * machine.tapes)
        # `heads[stack][n]` is the value of symbol number n alone on that stack.
        self.heads = [[encoding.value(symbol, stack) for symbol in machine.alphabet] for stack in stacks]
        for slot in range(2 * len(stacks)):
            assert algebra.new_string(self.heads[slot // 2]) == slot
        self._picks: dict[Placeholder, int] = {}
        self._indices = {symbol: algebra.constant(index) for index, symbol in enumerate(machine.alphabet)}
        self.choice = cache(self._choice)
        self.index_of = cache(self._index_of)
        self.value_of = cache(self._value_of)
        self.mismatch = cache(self._mismatch)

    def spell_out(self, stack: int, symbols: int) -> list[int]:
        """Make a pick for each of the first `symbols` places of a stack's body, and return their slots.

        From now on, the placeholder for such a place means its pick.
        """
        picks = [self._algebra.new_pick(self.heads[stack]) for _ in range(symbols)]
        self._picks |= {Placeholder(body_slot(stack), depth): pick for depth, pick in enumerate(picks)}
        return picks

    def stacks_after(self, rule: BaseRule | None, held: frozenset[int]) -> list[Items]:
        """The stacks after the rule is applied to placeholders, or as they are if there is no rule.

        Each is listed top first, down to a placeholder that stands for itself and all below it. The stacks in
        `held` start with a cell above their body.
        """
        # The interpreter changes these lists in place, and keeps their tops last.
        stacks = self._placeholders(held)
        if rule:
            self._machine.apply(rule, stacks)
        return [tuple(reversed(stack)) for stack in stacks]

    def by_symbol(self, item: Item, values: tuple[Function, ...]) -> Function:
        """Look the item up in a table that has a value for each symbol of the alphabet."""
        return self._algebra.select(self.index_of(item), values)

    def is_symbol(self, item: Item, symbol: str) -> Function:
        """The mask of where the item is this symbol."""
        return self._algebra.equals(self.index_of(item), self._machine.alphabet.index(symbol))

    def head_of(self, item: Item, stack: int) -> Function:
        """The value of this one symbol, encoded as this stack is."""
        # A pick of this same stack already has that value. Any other item is looked up by its symbol.
        if isinstance(item, Placeholder) and item in self._picks and item.slot == body_slot(stack):
            return self._algebra.value(self._picks[item])
        return self.by_symbol(item, tuple(map(self._algebra.constant, self.heads[stack])))

    def way_of(self, items: Items) -> Function:
        """The way that a string of these items takes: its top symbol's number, or the next number if empty.

        Unlike `index_of`, this tells empty from blank. A single item is a placeholder for the rest of a slot,
        which may be empty. Of several items, the first is a symbol.
        """
        algebra = self._algebra
        ways = tuple(map(algebra.constant, range(len(self._indices) + 1)))
        if len(items) != 1:
            return self.index_of(items[0]) if items else ways[-1]
        assert isinstance(items[0], Placeholder)
        return self._below(items[0], algebra.branch(items[0].slot, ways), ways[-1])

    def _placeholders(self, held: frozenset[int]) -> list[list[Any]]:
        """Each stack before a step, bottom first: its body's placeholders, then its cell if it is `held`."""
        return [
            [Placeholder(body_slot(stack), depth) for depth in reversed(range(PLACEHOLDERS))]
            + [Placeholder(cell_slot(stack), 0)] * (stack in held)
            for stack in range(2 * self._machine.tapes)
        ]

    def _choice(self, state: str, held: frozenset[int]) -> Function:
        """Which of the state's rules applies, counting from 1, or 0 if none does."""
        # `columns` has the placeholder for each symbol that a rule reads, in the order of its `reads`.
        columns: list[Any] = [stack[-1] for stack in self._machine.scanned(self._placeholders(held))]
        rules, symbols = self._machine.rules_by_state[state], self._machine.alphabet

        @cache
        def among(numbers: tuple[int, ...], column: int) -> Function:
            """The first of these rules that also matches the columns from this one on."""
            if not numbers or column == len(columns):
                return self._algebra.constant(numbers[0] + 1 if numbers else 0)
            ways = [tuple(n for n in numbers if symbol in rules[n].reads[column]) for symbol in symbols]
            return self.by_symbol(columns[column], tuple([among(way, column + 1) for way in ways]))

        return among(tuple(range(len(rules))), 0)

    def _index_of(self, item: Item) -> Function:
        """The item's position in the alphabet, as a function of the slots.

        A fixed symbol gives a constant, and a pick one branch. For a place in a string, the symbols above it
        are passed over, and a string that ends too soon reads as a blank.
        """
        if isinstance(item, str):
            return self._indices[item]
        if self._algebra.slots[slot := self._picks.get(item, item.slot)].kind == "pick":
            return self._algebra.branch(slot, tuple(self._indices.values()))
        blank = self._indices[self._machine.blank]
        top = self._algebra.branch(item.slot, (*self._indices.values(), blank))
        return self._below(item, top, blank)

    def _value_of(self, items: Items, stack: int) -> Function:
        """The value of a stack of these items, encoded as this stack is.

        The items are listed top first, and the last is a placeholder for itself and all below it.
        """
        algebra, above = self._algebra, list(items)
        if not items:
            return algebra.zero
        tail = above.pop()
        assert isinstance(tail, Placeholder)
        # What the step left untouched is one slot's value, from some depth on. The rest is pushed onto it.
        while above and above[-1] == (tail.slot, tail.depth - 1):
            tail = Placeholder(tail.slot, tail.depth - 1)
            above.pop()
        value = self._below(tail, algebra.value(tail.slot), algebra.zero)
        # A push multiplies the value by `shrink`, and adds the value of the pushed symbol.
        for item in reversed(above):
            value = algebra.sum(((1, self.head_of(item, stack)), (algebra.shrink, value)))
        return value

    def _below(self, place: Placeholder, function: Function, if_ended: Function) -> Function:
        """Apply the function to a slot from this place down, or give `if_ended` if the slot is too short.

        It is wrapped in one branch for each symbol above the place, since each branch takes a symbol off.
        """
        for _ in range(place.depth):
            # The first way is the blank's. Stacks of bits hold no blanks, so there it means an empty slot.
            under_blank = if_ended if self._encoding.is_bits else function
            ways = under_blank, *[function] * (len(self._indices) - 1), if_ended
            function = self._algebra.branch(place.slot, ways)
        return function

    def _mismatch(self, one: Function, other: Function, stack: int | None = None) -> Function:
        """A mask that is 1 wherever two functions differ, and perhaps elsewhere too.

        If they are values of a `stack`, blanks at its bottom make no difference.
        """
        if one is other:
            return self._algebra.zero
        # `split` chooses a slot, and gives the pair of functions that remains in each of its ways.
        if one.children or other.children:
            slot, ways = self._algebra.split([one, other])
            return self._algebra.branch(slot, tuple([self.mismatch(a, b, stack) for a, b in ways]))
        # Two different leaves count as a mismatch, unless they are constants that encode the same tape.
        constants = not (one.slots or other.slots)
        same = stack is not None and constants and self._same_tape(one.constant, other.constant, stack)
        return self._algebra.zero if same else self._algebra.one

    def _same_tape(self, one: Rational, other: Rational, stack: int) -> bool:
        """Whether two values encode the same symbols, apart from blanks at the bottom."""
        encoding, blank = self._encoding, self._machine.blank
        try:
            a, b = (encoding.decode(*value.as_integer_ratio(), stack) for value in (one, other))
        except UndecodableError:
            return False
        # Decoding completes a last code that is cut short. The proof does not allow for that.
        whole = encoding.value(a, stack) == one and encoding.value(b, stack) == other
        return whole and a.rstrip(blank) == b.rstrip(blank)
