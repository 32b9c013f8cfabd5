"""The cases of the induction: comparing within one, and finding those that can follow it.

A *case* is one way for a step to begin (see `induction`). A *slot* is a variable for the unknown content of a
stack, and a `Function` of the slots is a decision tree (see `functions`). A leaf is a `constant` plus
`slopes` times the slots' values. A branch has a child, or *way*, for each symbol that may be on top of a
slot, and a last one for the empty slot. A function's `slots` has a bit for each slot that it depends on. A
*mask* is a function that is 0 or 1, and stands for the tapes on which it is 1. A `Vector` maps neurons to
functions.

After a step the activations are functions of the old slots, and a case needs functions of the new ones.
So the new slots are given in terms of the old (`NewSlot`). Any function of them can then be rewritten in the
old slots (`in_old_slots`), and compared with what a neuron holds.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

from tmnn.clip.proof.functions import Algebra, Constants, Function, Named, UnsettledError
from tmnn.clip.proof.symbolic import SymbolicMachine, Vector
from tmnn.machine.automaton import BaseRule

# The choice of what happens next is listed beside the neurons under this number, which no neuron has.
_CHOICE = -1


@dataclass(eq=False)
class Case:
    """In `state`, on the tapes where `mask` is 1, `rule` applies and the activations are `x`.

    `state` is None for loading. Otherwise a `rule` of None means that the machine stops.
    """

    state: str | None
    rule: BaseRule | None
    mask: Function
    x: Vector


@dataclass(eq=False)
class LinesCase:
    """A case for one tick of the lines that carry input or output, which go through phases (see `lines`).

    `tops` says what kind of symbol is on top of each slot that the phase uses, wherever the mask is 1.
    """

    phase: str
    mask: Function
    x: Vector
    tops: Mapping[int, int] = field(default_factory=dict)


class NewSlot(NamedTuple):
    """A slot's value after a step, and the way that it takes, as functions of the slots before the step.

    None is unknown. With `may_be_empty`, a string whose way is the blank's may in fact be empty.
    """

    value: Function | None
    way: Function | None = None
    may_be_empty: bool = False


NewSlots = Mapping[int, NewSlot]
_UNKNOWN = NewSlot(None)


class Guesses(Protocol):
    """Where the functions come from that `Cases` tries. It is not trusted.

    `usual` has functions to try for neurons even where they are zero. `guesses` yields candidates for one
    neuron, and `learn` is told which of them proved right.
    """

    usual: Vector

    def guesses(self, neuron: int, actual: Function, slots: NewSlots) -> Iterator[Function]: ...

    def learn(self, described: Vector) -> None: ...


class MismatchError(Exception):
    """The net and the machine may differ. Its arguments are the mask of where, and a reason."""


class Cases:
    """`found` has every case so far, in the order in which they turned up."""

    def __init__(self, algebra: Algebra, tapes: SymbolicMachine) -> None:
        """Start with no cases.

        `_known` maps a label and the described neurons (see `cover`) to the combinations of flags and choice
        that already have a case.
        """
        self.algebra, self.tapes = algebra, tapes
        self.found: list[Case | LinesCase] = []
        self._known: dict[tuple[Hashable, Named], set[Constants]] = {}
        self._rewritten = cache(self._rewrite)

    def require_never(self, wrong: Function, now: Function, reason: str) -> None:
        """Raise `MismatchError` if the masks `wrong` and `now` are both 1 on some tapes."""
        if (where := self.algebra.both(wrong, now)) is not self.algebra.zero:
            raise MismatchError(where, reason)

    def require_same(self, one: Function, other: Function, now: Function, reason: str) -> None:
        """Raise `MismatchError` unless the two functions are seen to agree wherever the mask `now` is 1."""
        self.require_never(self.tapes.mismatch(one, other), now, reason)

    def cover(
        self,
        label: Hashable,
        choice: Function,
        arrival: tuple[Vector, Function, NewSlots],
        guesser: Guesses,
        new_case: Callable[[int, Function, Vector], Case | LinesCase],
    ) -> None:
        """Add cases, so that the next step begins in some case on each of the tapes that arrive here.

        `arrival` has the activations after a step, the mask of the tapes that it is for, and the new slots.
        `choice` is a function of the new slots that numbers what happens next, such as which rule applies.
        `new_case` makes a case from such a number, the mask on which it is chosen, and the activations.

        A neuron is either *described*, by a function of the new slots, or a *flag*, with a few constant
        values. There is a case for each combination of flags and `choice` that occurs. Arrivals with the same
        `label` share their cases, so they must have the same `choice` and `new_case`.
        """
        algebra, (x, now, slots) = self.algebra, arrival
        described, flags = self._restate(x, now, slots, guesser)
        varying = {**flags, _CHOICE: self.in_old_slots(choice, slots)}
        # If `now` looks only at other slots, it rules out no combination, and leaving it out saves time.
        involved = any(function.slots & now.slots for function in varying.values())
        outcomes = algebra.outcomes(now if involved else algebra.one, tuple(varying.items()))
        known = self._known.setdefault((label, tuple(described.items())), set())
        for outcome in outcomes:
            if outcome not in known:
                # An outcome pairs each nonzero flag with its value. The choice is among them, as `_CHOICE`.
                settings = {neuron: algebra.constant(value) for neuron, value in outcome if value}
                number = int(settings.pop(_CHOICE, algebra.zero).constant)
                self.found.append(new_case(number, algebra.equals(choice, number), described | settings))
        known.update(outcomes)

    def _restate(self, x: Vector, now: Function, slots: NewSlots, guesser: Guesses) -> tuple[Vector, Vector]:
        """Split the neurons into the described, as functions of the new slots, and the flags.

        A neuron is described by the first guess that, rewritten in the old slots, equals its activation
        wherever the mask `now` is 1. With no such guess it is a flag, and keeps its function of the old
        slots.
        """
        algebra, described, flags = self.algebra, {}, {}
        for neuron in sorted(x.keys() | guesser.usual.keys()):
            # `within` simplifies a function, and keeps its values only where `now` is 1.
            actual = algebra.within(x.get(neuron, algebra.zero), now)
            for guess in guesser.guesses(neuron, actual, slots):
                guessed = algebra.within(self.in_old_slots(guess, slots), now)
                # The guess is right if the mask of where the two may differ does not overlap `now`.
                if guessed is actual or not algebra.meet(self.tapes.mismatch(guessed, actual), now):
                    described[neuron] = guess
                    break
            else:
                flags[neuron] = actual
        guesser.learn(described)
        return described, flags

    def in_old_slots(self, function: Function, slots: NewSlots) -> Function:
        """Rewrite a function of the slots after the step as a function of those before it."""
        if not function.slots:
            return function
        used = tuple([(slot, slots.get(slot, _UNKNOWN)) for slot in _members(function.slots)])
        return self._rewritten(function, used)

    def _rewrite(self, function: Function, used: tuple[tuple[int, NewSlot], ...]) -> Function:
        """The work of `in_old_slots`. `used` has each new slot that the function depends on.

        In a leaf, each slot's value is substituted. In a branch, the slot's `way` (which symbol is on top)
        selects among the rewritten children. It raises `UnsettledError` if what it needs is not known.
        """
        algebra, slots = self.algebra, dict(used)
        if not function.children:
            terms = [(function.constant, algebra.one)]
            for slot, slope in function.slopes:
                if (value := slots[slot].value) is None:
                    raise UnsettledError
                terms.append((slope, value))
            return algebra.sum(tuple(terms))
        (_, way, may_be_empty), children = slots[function.slot], function.children
        # The first child is for a blank on top and the last for an empty slot. If the two cannot be told
        # apart, they must be the same.
        if way is None or (may_be_empty and children[-1] is not children[0]):
            raise UnsettledError
        # If the step wrote a known symbol, the other children play no part.
        if not way.children:
            children = (children[int(way.constant)],)
        # Only the top symbol of a new slot is known, so no child may depend on what lies below it.
        options = []
        for child in children:
            if child.slots >> function.slot & 1:
                raise UnsettledError
            options.append(self.in_old_slots(child, slots) if child.slots else child)
        return algebra.select(way, tuple(options)) if way.children else options[0]


@cache
def _members(bits: int) -> list[int]:
    """The slots in a set of them that is given as a bit mask, in rising order."""
    return [slot for slot in range(bits.bit_length()) if bits >> slot & 1]
