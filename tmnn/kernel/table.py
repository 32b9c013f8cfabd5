"""An automaton's transitions, cut into the edges that the kernel follows.

The kernel does one thing: it pops a symbol off the stack that its node names, and follows the edge for that
symbol, which pushes fixed symbols and leads to another node. So a transition that needs several symbols
takes several edges, and the nodes between them remember what has been popped. That is the *buffer*.

A head that moves left copies a symbol that it has not read. Looking at that symbol at once would square the
number of edges. So the move is *deferred* to the next transition, which has to look there anyway. A step of a
one-tape machine is then a single edge.

Edges are made when a run first needs them, and all runs of the automaton share them.

The automaton is a function, `decide(state, look)`, that asks `look` for each symbol that it needs and returns
a `Transition` (see `transitions`). Symbols are numbers, and an empty stack shows EMPTY, which is 0. A tape is
two stacks, which are each other's *partner*, and a head moves by carrying a top from one to the other.
*Ticks* and *steps* are two counters that transitions add to: a net's updates, and its machine's moves.
"""

from array import array
from typing import Any, NamedTuple

from tmnn.kernel.transitions import BLANK, Decide, Place, Rewrite, SymbolOrPlace, Transition
from tmnn.model.tapes import partner

# The kernel reads these numbers too. A node's number is MOST_STACKS times the index of its first edge, plus
# the stack that it pops. An edge is the next node, the ticks, the steps, and the start and end of its pushes.
# A push is MOST_STACKS times the symbol, plus the stack.
MOST_STACKS = 64
EDGE_SIZE = 5
UNKNOWN = -1

_MOST_EDGES = 4_000_000
_MOST_NODES = 200_000

Buffer = tuple[tuple[int, ...], ...]


class NodeState(NamedTuple):
    """What a node stands for: a state of the automaton, and how its stacks differ from the kernel's.

    `buffer` has, for each stack, the symbols that were popped only to be looked at, top first. The top of
    each stack in `deferred` already belongs on top of the other stack of its tape.
    """

    state: Any
    buffer: Buffer
    deferred: frozenset[int]


class _PopNeededError(Exception):
    """The automaton needs a symbol that is still on this stack."""

    def __init__(self, stack: int) -> None:
        self.stack = stack


class EdgeTable:
    """A node has `ways` edges, one for each symbol and one for EMPTY. `node_states` says what it is."""

    def __init__(self, decide: Decide, stacks: int, symbols: int) -> None:
        """Begin with no nodes and no edges, for an automaton with so many stacks and symbols."""
        # This many edges leave each node: one for each symbol that it may pop, and one for an empty stack.
        self.ways = symbols + 1
        # `decide` is the automaton's transition function. A run begins with nothing buffered for any stack.
        self._decide, self._initial_buffer = decide, ((),) * stacks
        # The kernel reads these flat arrays, in which an edge is EDGE_SIZE integers and a push is one.
        self.edges, self.pushes = array("i"), array("i")
        # These map a node's number to what it stands for, and back.
        self.node_states: dict[int, NodeState] = {}
        self._node_numbers: dict[NodeState, int] = {}

    @property
    def is_full(self) -> bool:
        return len(self.edges) > EDGE_SIZE * _MOST_EDGES or len(self._node_numbers) > _MOST_NODES

    def emptied(self) -> "EdgeTable":
        """A new table for the same automaton, with no edges yet."""
        return EdgeTable(self._decide, len(self._initial_buffer), self.ways - 1)

    def start(self, state: Any) -> int:
        """The node from which a run in this state begins."""
        return self._node(NodeState(state, self._initial_buffer, frozenset()))

    def has_edge(self, node: int, symbol: int) -> bool:
        """Whether this node's edge for the symbol has been made. Until then, its next node is UNKNOWN."""
        return self.edges[EDGE_SIZE * (node // MOST_STACKS + symbol)] != UNKNOWN

    def add_edge(self, node: int, symbol: int) -> bool:
        """Work out an edge, or return False because the automaton stops there.

        The popped symbol joins the buffer. If the automaton then has all that it needs, the edge takes its
        transition. Otherwise the edge costs no ticks or steps, and leads to a node that pops again.
        """
        current = _after_popping(self.node_states[node], node % MOST_STACKS, symbol)
        # `looked` has, for each stack, how many buffered symbols the next transition is known to need.
        looked = [0] * len(current.buffer)
        try:
            if (transition := self._try_transition(current, looked)) is None:
                return False
            current, looked = _after_transition(transition, current.buffer), [0] * len(looked)
            ticks, steps = transition.ticks, transition.steps
        except _PopNeededError:
            ticks = steps = 0
        # The next node keeps the symbols that its state has looked at. The others go back on their stacks.
        first_push = len(self.pushes)
        for stack, (symbols, kept) in enumerate(zip(current.buffer, looked, strict=True)):
            self.pushes.extend(MOST_STACKS * symbol + stack for symbol in reversed(symbols[kept:]))
        buffer = tuple([symbols[:kept] for symbols, kept in zip(current.buffer, looked, strict=True)])
        edge = [self._node(current._replace(buffer=buffer)), ticks, steps, first_push, len(self.pushes)]
        at = EDGE_SIZE * (node // MOST_STACKS + symbol)
        self.edges[at : at + EDGE_SIZE] = array("i", edge)
        return True

    def _node(self, current: NodeState) -> int:
        """The number of the node for `current`. A new node pops the stack that its transition needs next.

        To find that stack, the transition is tried on the buffer. A new node's edges are all UNKNOWN.
        """
        if current not in self._node_numbers:
            try:
                self._try_transition(current, [0] * len(current.buffer))
                stack = 1  # No symbol is needed, but a node must pop, so any stack will do.
            except _PopNeededError as needed:
                stack = needed.stack
            node = self._node_numbers[current] = len(self.edges) // EDGE_SIZE * MOST_STACKS + stack
            self.node_states[node] = current
            self.edges += array("i", [UNKNOWN]) * (EDGE_SIZE * self.ways)
        return self._node_numbers[current]

    def _try_transition(self, current: NodeState, looked: list[int]) -> Transition | None:
        """The next transition, or None if the automaton stops, going by the buffer alone.

        If a symbol is needed that is not in the buffer, or a deferred move must first be made, this raises
        `_PopNeededError` with the stack to pop. `looked[stack]` is raised to the number of symbols that were
        asked for on that stack.
        """
        state, buffer, deferred = current

        def look(place: Place) -> int:
            """The buffered symbol at a place. If it is not there yet, ask for a pop by raising."""
            stack, depth = place
            for source in deferred & {stack, partner(stack)}:  # A move on this tape must be made first.
                raise _PopNeededError(source)
            looked[stack] = max(looked[stack], depth + 1)
            if depth >= len(buffer[stack]):
                raise _PopNeededError(stack)
            return buffer[stack][depth]

        if (transition := self._decide(state, look)) is None:
            return None
        # The last transition's deferred moves must be made before this one changes the stacks.
        if deferred:
            raise _PopNeededError(min(deferred))
        # What the transition pops or copies must be in the buffer too, unless it can be deferred. The deepest
        # place popped is at `pops - 1`, which is negative if nothing is popped.
        deferrable = _deferrable_moves(transition.rewrites, buffer)
        for stack, (pops, pushes) in enumerate(transition.rewrites):
            for item in (*pushes, Place(stack, pops - 1)):
                if isinstance(item, Place) and item.depth >= 0 and item.stack not in deferrable:
                    look(item)
        return transition


def _deferrable_moves(rewrites: tuple[Rewrite, ...], buffer: Buffer) -> frozenset[int]:
    """The stacks whose move can be left to the next transition.

    Such a stack has nothing buffered, and is only popped once. Its top is copied to just one place, the top
    of its partner. So the transition can be taken without knowing that symbol.
    """
    copied = [item.stack for _, pushes in rewrites for item in pushes if isinstance(item, Place)]
    return frozenset(
        stack
        for stack in copied
        if not buffer[stack]
        and copied.count(stack) == 1
        and rewrites[stack] == Rewrite(pops=1)
        and rewrites[partner(stack)].pushes[:1] == (Place(stack, 0),)
    )


def _after_popping(current: NodeState, stack: int, symbol: int) -> NodeState:
    """Put a popped symbol in its stack's buffer, or, if its move was deferred, on top of the partner's.

    A head that moves onto an empty stack finds a blank, so a moved EMPTY becomes BLANK.
    """
    state, buffer, deferred = current
    if stack in deferred:
        target, symbols = partner(stack), (symbol or BLANK, *buffer[partner(stack)])
    else:
        target, symbols = stack, (*buffer[stack], symbol)
    return NodeState(state, (*buffer[:target], symbols, *buffer[target + 1 :]), deferred - {stack})


def _after_transition(transition: Transition, buffer: Buffer) -> NodeState:
    """The node's state after a transition. Only the buffer is rewritten, and not the kernel's stacks.

    The buffer must already hold all that the transition pops or copies, except for the deferrable moves.
    """

    def symbol(item: SymbolOrPlace) -> int:
        return buffer[item.stack][item.depth] or BLANK if isinstance(item, Place) else item

    deferred = _deferrable_moves(transition.rewrites, buffer)
    # If the partner's move is deferred, the first push is that unknown symbol, so the slice skips it.
    rewritten = [
        (*map(symbol, pushes[partner(stack) in deferred :]), *buffer[stack][pops:])
        for stack, (pops, pushes) in enumerate(transition.rewrites)
    ]
    return NodeState(transition.next, tuple(rewritten), deferred)
