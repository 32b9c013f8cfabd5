"""An automaton's transitions, cut into the edges that the kernel follows.

The kernel does one thing: it pops a symbol off the stack that its node names, and follows the edge for that
symbol, which pushes fixed symbols and leads to another node. So a transition that needs several symbols
takes several edges, and the nodes between them remember what has been popped. That is the *hand*.

A head that moves left copies a symbol that it has not read. Looking at that symbol at once would square the
number of edges. So the move is *owed* until the next transition, which has to look there anyway. A step of a
one-tape machine is then a single edge.

Edges are made when a run first needs them, and all runs of the automaton share them.
"""

from array import array
from typing import Any, NamedTuple

from tmnn.kernel.transitions import BLANK, Decide, Place, Rewrite, SymbolOrPlace, Transition
from tmnn.levels.tapes import partner

# The kernel reads these numbers too. A node's number is MOST_STACKS times the index of its first edge, plus
# the stack that it pops. An edge is the next node, the ticks, the steps, and the start and end of its pushes.
# A push is MOST_STACKS times the symbol, plus the stack.
MOST_STACKS = 64
EDGE_SIZE = 5
UNKNOWN = -1

_MOST_EDGES = 4_000_000
_MOST_NODES = 200_000

Hand = tuple[tuple[int, ...], ...]


class Holding(NamedTuple):
    """What a node stands for. The top of each stack in `owed` already belongs on top of its partner."""

    state: Any
    hand: Hand
    owed: frozenset[int]


class _NeededError(Exception):
    """The automaton needs a symbol that is still on this stack."""

    def __init__(self, stack: int) -> None:
        self.stack = stack


class EdgeTable:
    """A node has `ways` edges, one for each symbol and one for EMPTY. `holdings` says what it means."""

    def __init__(self, decide: Decide, stacks: int, symbols: int) -> None:
        self.ways = symbols + 1
        self._decide, self._empty_hand = decide, ((),) * stacks
        self.edges, self.pushes = array("i"), array("i")
        self.holdings: dict[int, Holding] = {}
        self._nodes: dict[Holding, int] = {}

    @property
    def is_full(self) -> bool:
        return len(self.edges) > EDGE_SIZE * _MOST_EDGES or len(self._nodes) > _MOST_NODES

    def emptied(self) -> "EdgeTable":
        return EdgeTable(self._decide, len(self._empty_hand), self.ways - 1)

    def start(self, state: Any) -> int:
        return self._node(Holding(state, self._empty_hand, frozenset()))

    def has_edge(self, node: int, symbol: int) -> bool:
        return self.edges[EDGE_SIZE * (node // MOST_STACKS + symbol)] != UNKNOWN

    def add_edge(self, node: int, symbol: int) -> bool:
        """Work out an edge, or return False because the automaton stops there."""
        holding = _after_popping(self.holdings[node], node % MOST_STACKS, symbol)
        looked = [0] * len(holding.hand)
        try:
            if (transition := self._attempt(holding, looked)) is None:
                return False
            holding, ticks, steps = _after(transition, holding.hand), transition.ticks, transition.steps
            looked = [0] * len(looked)
        except _NeededError:
            ticks = steps = 0
        # The next node keeps the symbols that its state has looked at. The others go back on their stacks.
        first_push = len(self.pushes)
        for stack, (symbols, kept) in enumerate(zip(holding.hand, looked, strict=True)):
            self.pushes.extend(MOST_STACKS * symbol + stack for symbol in reversed(symbols[kept:]))
        hand = tuple([symbols[:kept] for symbols, kept in zip(holding.hand, looked, strict=True)])
        edge = [self._node(holding._replace(hand=hand)), ticks, steps, first_push, len(self.pushes)]
        at = EDGE_SIZE * (node // MOST_STACKS + symbol)
        self.edges[at : at + EDGE_SIZE] = array("i", edge)
        return True

    def _node(self, holding: Holding) -> int:
        if holding not in self._nodes:
            try:
                self._attempt(holding, [0] * len(holding.hand))
                stack = 1  # Every node pops something. This one will put it back.
            except _NeededError as needed:
                stack = needed.stack
            node = self._nodes[holding] = len(self.edges) // EDGE_SIZE * MOST_STACKS + stack
            self.holdings[node] = holding
            self.edges += array("i", [UNKNOWN]) * (EDGE_SIZE * self.ways)
        return self._nodes[holding]

    def _attempt(self, holding: Holding, looked: list[int]) -> Transition | None:
        """The transition, if the hand has all that it needs. `looked` gets how deep it saw in each stack."""
        state, hand, owed = holding

        def look(place: Place) -> int:
            stack, depth = place
            for source in owed & {stack, partner(stack)}:  # A move on this tape must be made first.
                raise _NeededError(source)
            looked[stack] = max(looked[stack], depth + 1)
            if depth >= len(hand[stack]):
                raise _NeededError(stack)
            return hand[stack][depth]

        if (transition := self._decide(state, look)) is None:
            return None
        if owed:
            raise _NeededError(min(owed))
        # What the transition pops or copies must be in the hand too, unless it can be owed.
        can_wait = _unread_moves(transition.rewrites, hand)
        for stack, (pops, pushes) in enumerate(transition.rewrites):
            for item in (*pushes, Place(stack, pops - 1)):
                if isinstance(item, Place) and item.depth >= 0 and item.stack not in can_wait:
                    look(item)
        return transition


def _unread_moves(rewrites: tuple[Rewrite, ...], hand: Hand) -> frozenset[int]:
    """The stacks whose top, which is not in the hand, does nothing but move to the top of their partner."""
    copied = [item.stack for _, pushes in rewrites for item in pushes if isinstance(item, Place)]
    return frozenset(
        stack
        for stack in copied
        if not hand[stack]
        and copied.count(stack) == 1
        and rewrites[stack] == Rewrite(pops=1)
        and rewrites[partner(stack)].pushes[:1] == (Place(stack, 0),)
    )


def _after_popping(holding: Holding, stack: int, symbol: int) -> Holding:
    state, hand, owed = holding
    if stack in owed:
        target, symbols = partner(stack), (symbol or BLANK, *hand[partner(stack)])
    else:
        target, symbols = stack, (*hand[stack], symbol)
    return Holding(state, (*hand[:target], symbols, *hand[target + 1 :]), owed - {stack})


def _after(transition: Transition, hand: Hand) -> Holding:
    def symbol(item: SymbolOrPlace) -> int:
        return hand[item.stack][item.depth] or BLANK if isinstance(item, Place) else item

    owed = _unread_moves(transition.rewrites, hand)
    rewritten = [
        (*map(symbol, pushes[partner(stack) in owed :]), *hand[stack][pops:])
        for stack, (pops, pushes) in enumerate(transition.rewrites)
    ]
    return Holding(transition.next, tuple(rewritten), owed)
