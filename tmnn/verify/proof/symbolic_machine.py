"""The machine's step, on tapes that are unknown.

Stack s fills two slots: slot 2s has its top symbol if the network holds that apart, and slot 2s + 1 has
the rest, its *body*. An empty slot reads as a blank. What a rule does is found by letting the machine's
own interpreter apply it to stacks of placeholders.
"""

from functools import cache
from typing import Any, NamedTuple

from tmnn.levels.automaton import Automaton, BaseRule
from tmnn.levels.encoding import Encoding, UndecodableError
from tmnn.verify.proof.functions import Algebra, Function

# A step and the top that it uncovers stay above the last of this many placeholders.
_PLACEHOLDERS = 4


class Placeholder(NamedTuple):
    """The symbol that lay this deep in a slot before the step."""

    slot: int
    depth: int


Item = str | Placeholder
Items = tuple[Item, ...]


def cell_slot(stack: int) -> int:
    return 2 * stack


def body_slot(stack: int) -> int:
    return 2 * stack + 1


class SymbolicMachine:
    def __init__(self, machine: Automaton[Any], encoding: Encoding, algebra: Algebra) -> None:
        self._machine, self._encoding, self._algebra = machine, encoding, algebra
        self._indices = {symbol: algebra.constant(index) for index, symbol in enumerate(machine.alphabet)}
        self.choice = cache(self._choice)
        self.index_of = cache(self._index_of)
        self.value_of = cache(self._value_of)
        self.mismatch = cache(self._mismatch)

    def stacks_after(self, rule: BaseRule | None, held: frozenset[int]) -> list[Items]:
        """Each stack, top first, down to a placeholder that stands for itself and all below it."""
        stacks = self._placeholders(held)
        if rule:
            self._machine.apply(rule, stacks)
        return [tuple(reversed(stack)) for stack in stacks]

    def by_symbol(self, item: Item, values: tuple[Function, ...]) -> Function:
        """The value, out of one for each symbol, for the symbol that this is."""
        return self._algebra.select(self.index_of(item), values)

    def _placeholders(self, held: frozenset[int]) -> list[list[Any]]:
        return [
            [Placeholder(body_slot(stack), depth) for depth in reversed(range(_PLACEHOLDERS))]
            + [Placeholder(cell_slot(stack), 0)] * (stack in held)
            for stack in range(2 * self._machine.tapes)
        ]

    def _choice(self, state: str, held: frozenset[int]) -> Function:
        """Which of the state's rules applies, counting from 1, or 0 if none does."""
        columns: list[Any] = [stack[-1] for stack in self._machine.scanned(self._placeholders(held))]
        rules, symbols = self._machine.rules_by_state[state], [*self._machine.alphabet, self._machine.blank]

        @cache
        def among(numbers: tuple[int, ...], column: int) -> Function:
            if not numbers or column == len(columns):
                return self._algebra.constant(numbers[0] + 1 if numbers else 0)
            ways = [tuple(n for n in numbers if symbol in rules[n].reads[column]) for symbol in symbols]
            return self._algebra.branch(columns[column].slot, tuple([among(way, column + 1) for way in ways]))

        return among(tuple(range(len(rules))), 0)

    def _index_of(self, item: Item) -> Function:
        if isinstance(item, str):
            return self._indices[item]
        blank = self._indices[self._machine.blank]
        top = self._algebra.branch(item.slot, (*self._indices.values(), blank))
        return self._below(item, top, blank)

    def _value_of(self, items: Items, stack: int) -> Function:
        """The value of a stack of these items, encoded as this stack is."""
        algebra, above = self._algebra, list(items)
        tail = above.pop()
        assert isinstance(tail, Placeholder)
        while above and above[-1] == (tail.slot, tail.depth - 1):
            tail = Placeholder(tail.slot, tail.depth - 1)
            above.pop()
        value = self._below(tail, algebra.value(tail.slot), algebra.zero)
        heads = tuple(map(algebra.constant, algebra.heads[body_slot(stack)]))
        for item in reversed(above):
            value = algebra.sum(((1, self.by_symbol(item, heads)), (algebra.shrink, value)))
        return value

    def _below(self, place: Placeholder, function: Function, if_ended: Function) -> Function:
        """The function of what lies at and below a place."""
        for _ in range(place.depth):
            function = self._algebra.branch(place.slot, (function,) * (self._algebra.ways - 1) + (if_ended,))
        return function

    def _mismatch(self, one: Function, other: Function, stack: int | None = None) -> Function:
        """A mask that covers where two functions differ. Blanks at the bottom of a `stack` do not count."""
        if one is other:
            return self._algebra.zero
        if one.children or other.children:
            slot, ways = self._algebra.split([one, other])
            return self._algebra.branch(slot, tuple([self.mismatch(a, b, stack) for a, b in ways]))
        if stack is None or one.slots or other.slots:
            return self._algebra.one
        try:
            a, b = (self._encoding.decode(*f.constant.as_integer_ratio(), stack) for f in (one, other))
        except UndecodableError:
            return self._algebra.one
        # Decoding completes a last code that is cut short. The proof does not allow for that.
        whole = (self._encoding.value(a, stack), self._encoding.value(b, stack)) == (
            one.constant,
            other.constant,
        )
        same = whole and a.rstrip(self._machine.blank) == b.rstrip(self._machine.blank)
        return self._algebra.zero if same else self._algebra.one
