"""A stack automaton, as the kernel takes it: a function from a state and the tops of stacks to a transition.

Symbols are numbers. An empty stack shows `EMPTY`, however often it is popped. That is not the same as
`BLANK`, because a network's activations tell a stack of blanks from an empty one.

A tape is two stacks: tape t has stack 2t left of its head, and stack 2t + 1 from the head on. A *tick* is one
update of a net, or one rule of a machine that runs by itself. A *step* is one move as the machine's author
wrote it, which may take several rules (see `model/lowering.py`).
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

EMPTY, BLANK = 0, 1


class Place(NamedTuple):
    """A position on a stack. Its top has the depth 0."""

    stack: int
    depth: int


# An *item* that is pushed is a fixed symbol, or a copy of the one that was at a place before the transition.
# A copy of EMPTY is BLANK.
SymbolOrPlace = int | Place


class Rewrite(NamedTuple):
    """Pop so many symbols off a stack, and then put these on it. They are listed from the top."""

    pops: int = 0
    pushes: tuple[SymbolOrPlace, ...] = ()

    def item_at(self, place: Place) -> SymbolOrPlace:
        """What lies at a place of this stack afterwards, in terms of the stacks before."""
        below = place.depth - len(self.pushes)
        return self.pushes[place.depth] if below < 0 else Place(place.stack, self.pops + below)

    def then(self, pops: int, pushes: Iterable[SymbolOrPlace]) -> "Rewrite":
        """The single rewrite that has the effect of this one, followed by these pops and pushes.

        The further pops first take what this one pushed, and only then dig into the old stack.
        """
        return Rewrite(self.pops + max(0, pops - len(self.pushes)), (*pushes, *self.pushes[pops:]))


class Transition(NamedTuple):
    """There is a rewrite for each stack. `ticks` and `steps` are what the transition adds to two counters."""

    rewrites: tuple[Rewrite, ...]
    next: Any
    ticks: int
    steps: int


# An automaton asks for the symbols that it needs, one at a time. It answers None where it stops.
Look = Callable[[Place], int]
Decide = Callable[[Any, Look], Transition | None]


class Numbering:
    """Turns a string of symbols into a string of their numbers, a character each, and back."""

    def __init__(self, alphabet: Sequence[str]) -> None:
        """Number the alphabet from BLANK up. Its first symbol must be the blank."""
        # EMPTY is shown as the blank.
        self.symbols = (alphabet[0], *alphabet)
        self.numbers = {symbol: number for number, symbol in enumerate(alphabet, BLANK)}
        self._by_code_point = {ord(symbol): number for symbol, number in self.numbers.items()}

    def encode(self, symbols: str) -> str:
        return symbols.translate(self._by_code_point)

    def decode(self, numbers: str) -> str:
        return numbers.translate(self.symbols)


def rewrites_of(effects: Sequence[tuple[bool, Sequence[Any]]], numbering: Numbering) -> tuple[Rewrite, ...]:
    """Turn the effects of a PDA's rule, one for each stack, into rewrites.

    An effect says whether to pop, and what to push from the bottom up, so the order is reversed here. It
    pushes symbols, as strings, and copies of tops, each a `Top` that names its `stack`.
    """

    def numbered(item: Any) -> SymbolOrPlace:
        return numbering.numbers[item] if isinstance(item, str) else Place(item.stack, 0)

    return tuple(Rewrite(pop, tuple(map(numbered, reversed(push)))) for pop, push in effects)
