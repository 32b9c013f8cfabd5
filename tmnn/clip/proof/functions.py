"""The proof computes with exact functions of what the stacks hold, however deep they are.

A function is a decision tree over *slots*, each of which holds a finite string of symbols. A leaf is an
affine form in the slots' values. A branch takes the top symbol off one slot: it has a child for each
symbol, which is a function of what is left, and a last child for the empty slot. These are its *ways*.

Say that the symbols `_` and `1` are the digits 1 and 3 in base 4, and that v is a slot's value. The leaf 4v -
2 is then the same function as a branch on that slot with the children v - 1, v + 1 and -2. As v lies in [0,
1], the activation σ, which clips to that range, makes these 0, 1 and 0. So σ(4v - 2) says whether `1` is on
top, for a stack of any depth.

Two plainer kinds of slot serve the proofs in `memory` and `lines`. A *pick* holds one of a few values, and
has a way for each. A *share* holds a number that no branch looks into: it is at least 0, and all add up to at
most 1.

A *mask* is a function that is 0 or 1, and stands for the contents at which it is 1. Equal trees are one
object, so functions that pass `is` are equal. Equal functions may still be different trees.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from typing import Literal, NamedTuple

from tmnn.clip.encoding import Encoding, Rational

# How many further symbols `clip` looks at, to learn on which side of 0 or 1 a value lies.
_DEEPEST_LOOK = 6

# These are tuples of pairs, not dicts, so that they can be the keys of a cache.
Slopes = tuple[tuple[int, Rational], ...]  # (slot, the factor of its value)
Summands = tuple[tuple[Rational, "Function"], ...]  # (weight, function)
Named = tuple[tuple[int, "Function"], ...]  # (neuron, function)
Constants = tuple[tuple[int, Rational], ...]  # (neuron, value)


class UnsettledError(Exception):
    """A value depends on more of a stack than a few symbols can tell."""


class Slot(NamedTuple):
    """`heads` has, for each way, the value of a pick or of a string's top symbol alone.

    A string adds `shrink * rest` to that, where `shrink` is the factor by which a push scales the rest of a
    stack. The whole value lies from `least` to `most`.
    """

    kind: Literal["string", "pick", "share"]
    heads: tuple[Rational, ...]
    least: Rational
    most: Rational


@dataclass(eq=False, slots=True)
class Function:
    """A leaf has a `constant` and `slopes`. A branch has a `slot` and `children`.

    Every value lies in [low, high]. Bit s of `slots` is set if the function may depend on slot s.
    """

    low: Rational
    high: Rational
    slots: int
    constant: Rational = 0
    slopes: Slopes = ()
    slot: int = -1
    children: tuple["Function", ...] = ()


class Algebra:
    """Makes functions and combines them. `sum` is `_sum` with its results remembered, and so on.

    `on_growth` is called for each new function, and may raise to end the work.
    """

    def __init__(self, encoding: Encoding, on_growth: Callable[[], None]) -> None:
        """Start with no slots. Caching `leaf` and `branch` is what makes equal trees one object."""
        self.shrink, self._encoding, self._on_growth = encoding.shrink, encoding, on_growth
        self.slots: list[Slot] = []
        self.leaf = cache(self._leaf)
        self.branch = cache(self._branch)
        self.after = cache(self._after)
        self._scaled_heads = cache(self._scale_heads)
        self.sum = cache(self._sum)
        self._sum_of_branches = cache(self._add_branches)
        self.clip = cache(self._clip)
        self.both = cache(self._both)
        self.equals = cache(self._equals)
        self._narrowed = cache(self._narrow)
        self.select = cache(self._select)
        self.outcomes = cache(self._outcomes)
        self.zero, self.one = self.constant(0), self.constant(1)

    def new_string(self, heads: Sequence[Rational]) -> int:
        """Add a slot that holds any string of symbols, and give its number.

        Empty, it has the value 0. With symbol a on top it has `heads[a] + shrink * rest`, below 1. Where
        stacks hold bits, no string has the blank, whose head is 0: its way repeats the empty one.
        """
        return self._numbered(Slot("string", (*heads, 0), 0, self._encoding.ceiling))

    def new_pick(self, values: Sequence[Rational]) -> int:
        """Add a slot that holds one of these values, and give its number."""
        return self._numbered(Slot("pick", tuple(values), min(values), max(values)))

    def new_share(self) -> int:
        """Add a slot that holds a number from 0 to 1, and give its number. All such add up to at most 1."""
        return self._numbered(Slot("share", (), 0, 1))

    def _numbered(self, slot: Slot) -> int:
        self.slots.append(slot)
        return len(self.slots) - 1

    def ways(self, slot: int) -> int:
        """How many children a branch on this slot has."""
        return len(self.slots[slot].heads)

    def constant(self, value: Rational) -> Function:
        return self.leaf(value, ())

    def value(self, slot: int) -> Function:
        """The function that is just this slot's value. It is a constant if the slot can have only one."""
        _, _, least, most = self.slots[slot]
        return self.constant(least) if least == most else self.leaf(0, ((slot, 1),))

    def _leaf(self, constant: Rational, slopes: Slopes) -> Function:
        """A constant plus a slope for each of some slots, with the least and the most that it can be."""
        self._on_growth()
        low = high = constant
        # As the shares add up to at most 1, they reach their extremes when one of them, or none, has it all.
        shared: list[Rational] = [0]
        for slot, slope in slopes:
            kind, _, least, most = self.slots[slot]
            if kind == "share":
                shared.append(slope)
            else:
                low += slope * (least if slope > 0 else most)
                high += slope * (most if slope > 0 else least)
        low, high = low + min(shared), high + max(shared)
        slots = sum(1 << slot for slot, _ in slopes)
        return Function(_quick(low), _quick(high), slots, _quick(constant), slopes)

    def _branch(self, slot: int, children: tuple[Function, ...]) -> Function:
        """A function that is one of the children, chosen by what the slot holds."""
        # Nothing lies below a pick or an empty string. The untrusted search for invariants builds functions
        # here too, so that is asserted and not assumed.
        ended = children[-1:] if self.slots[slot].kind == "string" else children
        assert len(children) == self.ways(slot)
        # The children in `ended` must therefore not depend on the slot.
        assert not any(child.slots >> slot & 1 for child in ended)
        distinct = set(children)
        # If all the children are the same, no branch is needed.
        if len(distinct) == 1:
            return children[-1]
        self._on_growth()
        low, high = min(child.low for child in distinct), max(child.high for child in distinct)
        slots = reduce(or_, (child.slots for child in distinct), 1 << slot)
        return Function(low, high, slots, slot=slot, children=children)

    def _after(self, function: Function, slot: int) -> tuple[Function, ...]:
        """The children that the function would have if it branched on this slot."""
        if not function.slots >> slot & 1:  # The function does not depend on the slot.
            return (function,) * self.ways(slot)
        if function.slot == slot:
            return function.children
        if function.children:
            # It branches on another slot. Split each child on this one, and regroup them by this one's ways.
            ways = zip(*[self.after(child, slot) for child in function.children], strict=True)
            return tuple(self.branch(function.slot, children) for children in ways)
        if (kind := self.slots[slot].kind) == "share":
            raise UnsettledError
        # In a leaf, put `head + shrink * rest` for the slot's value. A pick or an empty string has no rest.
        *heads, last = self._scaled_heads(slot, dict(function.slopes)[slot])
        # `rest` has the slopes below a symbol, and `ended` those when nothing is left in the slot.
        rest = ended = tuple(pair for pair in function.slopes if pair[0] != slot)
        if kind == "string":
            rest = tuple((s, _quick(old * self.shrink) if s == slot else old) for s, old in function.slopes)
        # Stacks of bits hold no blanks. The way whose head is 0 stands for the empty slot, so it has no rest.
        constant, bits = function.constant, self._encoding.is_bits
        filled = [self.leaf(constant + head, ended if bits and not head else rest) for head in heads]
        return (*filled, self.leaf(constant + last, ended))

    def _scale_heads(self, slot: int, slope: Rational) -> list[Rational]:
        """What each way adds to a form with this slope."""
        return [_quick(slope * head) for head in self.slots[slot].heads]

    def split(self, functions: Sequence[Function]) -> tuple[int, Iterable[tuple[Function, ...]]]:
        """Pick a slot that one of these branches on, and give what they all become in each of its ways."""
        slot = min(function.slot for function in functions if function.children)
        return slot, zip(*[self.after(function, slot) for function in functions], strict=True)

    def _sum(self, terms: Summands) -> Function:
        """The weighted sum of functions. The leaves add up to one leaf, to which any branches are added."""
        constant: Rational = 0
        slopes: dict[int, Rational] = {}
        branches = []
        for weight, function in terms:
            if function.children:
                branches.append((weight, function))
            elif function is not self.zero:
                constant += weight * function.constant
                for slot, slope in function.slopes:
                    slopes[slot] = slopes.get(slot, 0) + weight * slope
        leaf = self.leaf(constant, tuple(sorted(pair for pair in slopes.items() if pair[1])))
        return self._sum_of_branches((*branches, (1, leaf))) if branches else leaf

    def _add_branches(self, terms: Summands) -> Function:
        """A weighted sum in which some function branches: split all on one slot, and add them way by way."""
        weights, functions = zip(*terms, strict=True)
        slot, ways = self.split(functions)
        # Most ways of a large alphabet are alike, and fractions are slow as the keys of a cache.
        total = cache(lambda way: self.sum(tuple(zip(weights, way, strict=True))))
        return self.branch(slot, tuple(map(total, ways)))

    def _clip(self, function: Function, looks: int = _DEEPEST_LOOK) -> Function:
        """σ of the function. A leaf that may cross 0 or 1 is split on its steepest slot until it does not.

        σ clips a value to the range from 0 to 1. `looks` is how many more such splits are allowed, after
        which it raises `UnsettledError`.
        """
        if function.high <= 0 or function.low >= 1:
            return self.zero if function.high <= 0 else self.one
        if function.low >= 0 and function.high <= 1:
            return function
        slot = function.slot
        if not function.children:
            if not looks:
                raise UnsettledError
            slot, _ = max(function.slopes, key=lambda pair: max(pair[1], -pair[1]))
            looks -= 1
        return self.branch(slot, tuple([self.clip(child, looks) for child in self.after(function, slot)]))

    def _equals(self, function: Function, value: int) -> Function:
        """The mask of where the function has this value.

        A leaf that varies, and whose range includes the value, cannot be decided, and raises
        `UnsettledError`.
        """
        if not function.low <= value <= function.high:
            return self.zero
        if function.slopes:
            raise UnsettledError
        if not function.children:
            return self.one
        return self.branch(function.slot, tuple([self.equals(child, value) for child in function.children]))

    def _both(self, mask: Function, other: Function) -> Function:
        """The mask that is 1 where both masks are. Unless one settles it, both are split on a slot."""
        if mask is self.zero or other is self.one or mask is other:
            return mask
        if other is self.zero or mask is self.one:
            return other
        slot, ways = self.split([mask, other])
        return self.branch(slot, tuple([self.both(*way) for way in ways]))

    def meet(self, mask: Function, other: Function) -> bool:
        """Whether both masks can be 1 at once. If they look at different slots, neither hinders the other."""
        if mask.slots & other.slots:
            return self.both(mask, other) is not self.zero
        return mask is not self.zero and other is not self.zero

    def either(self, masks: Iterable[Function]) -> Function:
        """The mask that is 1 where any of these is: their sum, clipped to 1."""
        return self.clip(self.sum(tuple((1, mask) for mask in masks)))

    def without(self, mask: Function, other: Function) -> Function:
        """The mask that is 1 where `mask` is 1 and `other` is 0."""
        return self.clip(self.sum(((1, mask), (-1, other))))

    def within(self, function: Function, mask: Function) -> Function:
        """A function, often simpler, that equals this one wherever the mask is 1. The mask may not be 0."""
        return self._narrowed(function, mask) if function.slots & mask.slots else function

    def _narrow(self, function: Function, mask: Function) -> Function:
        """The work of `within`: split the function on the mask's slot, and narrow it in each way.

        A way that the mask rules out gets the function 0.
        """
        pairs = enumerate(zip(self.after(function, mask.slot), mask.children, strict=True))
        parts = {way: self.within(part, where) for way, (part, where) in pairs if where is not self.zero}
        # No branch is needed if all the ways that the mask allows agree, whatever lies below the top.
        only, *others = set(parts.values())
        if not others and not only.slots >> mask.slot & 1:
            return only
        return self.branch(mask.slot, tuple([parts.get(n, self.zero) for n in range(len(mask.children))]))

    def _select(self, index: Function, options: tuple[Function, ...]) -> Function:
        """The function `options[index]`, where `index` is itself a function whose leaves are whole numbers.

        It branches as `index` does. Options that depend on the same slot are split along with it.
        """
        if not index.children:
            return options[int(index.constant)]
        if any(option.slots >> index.slot & 1 for option in options):
            ways = zip(*[self.after(option, index.slot) for option in options], strict=True)
            return self.branch(index.slot, tuple(map(self.select, index.children, ways)))
        # A key in the cache is as long as the alphabet, so it is made only once for children that are alike,
        # and not at all for a leaf.
        distinct = dict.fromkeys(index.children)
        chosen = {i: self.select(i, options) if i.children else options[int(i.constant)] for i in distinct}
        return self.branch(index.slot, tuple(map(chosen.__getitem__, index.children)))

    def _outcomes(self, mask: Function, named: Named) -> tuple[Constants, ...]:
        """Every combination of values that these functions take on the mask. Zeros are left out.

        An outcome is a tuple of (name, value) pairs. The functions and the mask are split slot by slot until
        only constants are left. A leaf that still varies raises `UnsettledError`.
        """
        if mask is self.zero:
            return ()
        if not any(function.children for _, function in named):
            if any(function.slopes for _, function in named):
                raise UnsettledError
            return (tuple((name, function.constant) for name, function in named if function.constant),)
        names, functions = zip(*named, strict=True)
        slot, ways = self.split(functions)
        # The dicts serve as sets that keep their order. `where` is the mask in one way of the slot.
        found: dict[Constants, None] = {}
        for where, way in dict.fromkeys(zip(self.after(mask, slot), ways, strict=True)):
            rest = tuple([pair for pair in zip(names, way, strict=True) if pair[1] is not self.zero])
            found.update(dict.fromkeys(self.outcomes(where, rest)))
        return tuple(found)


def _quick(number: Rational) -> Rational:
    """The same number, as an `int` if it is whole. That is many times quicker to add, compare and hash."""
    return number.numerator if number.denominator == 1 else number
