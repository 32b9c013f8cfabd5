"""The kernel in Python, for where there was no compiler. It gives the same results as `native.c`.

It follows one edge for each symbol (see `table`), and watches for a *lap*: a path that comes back to its
first node, with all that it has read of each stack on top again. The same edges must then follow once more.
If no stack has shrunk, they follow for ever. If one has, as when a head sweeps over `110110110…`, they follow
for as long as that stack goes on in the same pattern, and all those laps are taken at once.

A stack is an array of its symbols' numbers, with the top last.

At each *node* the kernel pops the stack `node % MOST_STACKS`, and follows the edge with the index `node //
MOST_STACKS + symbol`, where an empty stack gives EMPTY. An edge pushes some symbols and leads to the next
node. It uses up some of three budgets: *ticks*, which are a net's updates, *steps*, which are its machine's
moves, and *work*, of which each edge takes one.
"""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import eq

from tmnn.kernel.table import EDGE_SIZE, MOST_STACKS, UNKNOWN
from tmnn.kernel.transitions import EMPTY

# A lap is first sought within this many edges, and is repeated only if that saves as many.
_FEW_EDGES = 32
# Work is counted in edges followed. This many edges in laps that are taken at once count as one.
_SKIPPED_FOR_AN_EDGE = 1_024


@dataclass(slots=True)
class _Position:
    """Where a run stands, and what is left of its budgets. It is `blocked` if it cannot take its edge."""

    node: int
    ticks: int
    steps: int
    work: int
    blocked: bool = False


Numbers = Sequence[int]
# A node, and the ticks, steps and work that are left there.
Reached = tuple[int, int, int, int]
# What a lap does to a stack: how many symbols it reads, and by how many the stack grows, or shrinks if < 0.
_Effect = tuple[int, int]
# The next node, the ticks, the steps, and for each push its symbol and its stack.
_Edge = tuple[int, int, int, list[tuple[int, int]]]


class Kernel:
    """The stacks of one run. Each is given as a string of symbols' numbers, top first."""

    def __init__(self, stacks: Sequence[str], bits: int, width: int) -> None:
        """`bits` and `width` matter only to the native kernel, which packs the symbols into blocks."""
        self._stacks = [array("H", map(ord, reversed(symbols))) for symbols in stacks]
        self._edges: dict[int, _Edge] = {}

    def run(self, edges: Numbers, pushes: Numbers, node: int, ticks: int, steps: int, work: int) -> Reached:
        """Follow edges from `node`, until the next is unknown or would overdraw a budget.

        `edges` and `pushes` are those of an `EdgeTable`. The budgets are `ticks`, `steps` and `work`. The
        result is the node reached, and what is left of each budget.
        """
        at, longest = _Position(node, ticks, steps, work), _FEW_EDGES
        while at.work > 0 and not at.blocked:
            # Seek a lap from here, and if none is worth repeating, seek one twice as long from further on.
            start = replace(at)
            repeated = any(self._repeat(lap, start, at) for lap in self._laps(edges, pushes, at, longest))
            longest = _FEW_EDGES if repeated else 2 * longest
        return at.node, at.ticks, at.steps, at.work

    def watch(self, edges: Numbers, pushes: Numbers, node: int, ticks: int, steps: int, work: int) -> Reached:
        """As `run`, but edge by edge. It reports edges that are sure to repeat for ever by leaving 0 work."""
        at = _Position(node, ticks, steps, work)
        endless = any(all(growth >= 0 for _, growth in lap) for lap in self._laps(edges, pushes, at, work))
        return at.node, at.ticks, at.steps, 0 if endless else at.work

    def _laps(self, edges: Numbers, pushes: Numbers, at: _Position, most: int) -> Iterator[list[_Effect]]:
        """Move `at` along up to `most` edges. Whenever all of them so far make a lap, yield its effects.

        The effects have an entry for each stack. `heights` has the stacks' heights at the start. If an edge
        is unknown or too costly, `at` is marked as blocked.
        """
        first, stacks, heights = at.node, self._stacks, list(map(len, self._stacks))
        # For each stack, those of the symbols that it began with which have been popped, top first.
        read: list[list[int]] = [[] for _ in stacks]
        read_to_bottom = set()

        def is_restored(number: int) -> bool:
            """Whether all that was read of a stack is on top again. If that was all, nothing may be below."""
            stack, symbols = stacks[number], read[number]
            fits = len(stack) == len(symbols) if number in read_to_bottom else len(stack) >= len(symbols)
            return fits and all(map(eq, symbols, reversed(stack)))

        for _ in range(min(most, at.work)):
            stack = stacks[number := at.node % MOST_STACKS]
            index = at.node // MOST_STACKS + (stack[-1] if stack else EMPTY)
            following, ticks, steps, pushed = self._edges.get(index) or self._unpack(edges, pushes, index)
            if following == UNKNOWN or ticks > at.ticks or steps > at.steps:
                at.blocked = True
                return
            # A pop counts as a read only if it takes a symbol that was there at the start.
            if not stack:
                read_to_bottom.add(number)
            elif len(stack) > heights[number] - len(read[number]):
                stack.pop()
            else:
                read[number].append(stack.pop())
            for symbol, onto in pushed:
                stacks[onto].append(symbol)
            at.node, at.ticks, at.steps, at.work = following, at.ticks - ticks, at.steps - steps, at.work - 1
            if following == first and all(map(is_restored, range(len(stacks)))):
                yield [(len(read[s]), len(stacks[s]) - height) for s, height in enumerate(heights)]

    def _unpack(self, edges: Numbers, pushes: Numbers, index: int) -> _Edge:
        """The edge with this index. Once the table has made it, it never changes, and is kept in `_edges`."""
        # `following` is the next node, or UNKNOWN. Each of `pushes[first:end]` packs a symbol and a stack.
        following, ticks, steps, first, end = edges[EDGE_SIZE * index : EDGE_SIZE * (index + 1)]
        edge = following, ticks, steps, [divmod(push, MOST_STACKS) for push in pushes[first:end]]
        return edge if following == UNKNOWN else self._edges.setdefault(index, edge)

    def _repeat(self, lap: list[_Effect], start: _Position, at: _Position) -> bool:
        """Take the lap that led from `start` to `at` as often as it fits, and say whether that was done.

        Just below what it reads, each lap adds the same symbols to a stack, or takes the same ones away.
        """
        ticks, steps, length = start.ticks - at.ticks, start.steps - at.steps, start.work - at.work
        # Each pair is what is left of a budget, and what one lap costs.
        budgets = (at.ticks, ticks), (at.steps, steps), (at.work * _SKIPPED_FOR_AN_EDGE, length)
        laps = min(left // cost for left, cost in budgets if cost)
        for stack, (read, growth) in zip(self._stacks, lap, strict=True):
            if growth < 0:
                laps = _copies_below(stack, len(stack) - read, -growth, laps)
        if laps * length < _FEW_EDGES:
            return False
        for stack, (read, growth) in zip(self._stacks, lap, strict=True):
            # Below `end`, a shrinking stack loses `laps` copies of its pattern, and a growing one gains them.
            end = len(stack) - read
            stack[end + min(growth, 0) * laps : end] = stack[end - max(growth, 0) : end] * laps
        at.ticks, at.steps = at.ticks - laps * ticks, at.steps - laps * steps
        at.work -= laps * length // _SKIPPED_FOR_AN_EDGE
        return True

    def height(self, number: int, ignored: int) -> int:
        """How deep a stack is, without the symbols at its bottom that are numbered `ignored` or less."""
        stack = self._stacks[number]
        return len(stack) - next((at for at, symbol in enumerate(stack) if symbol > ignored), len(stack))

    def top(self, number: int, depth: int) -> str:
        """The first so many symbols of a stack, with EMPTY for any that it lacks."""
        return "".join(map(chr, self._stacks[number][: -depth - 1 : -1])).ljust(depth, chr(EMPTY))


def _copies_below(stack: "array[int]", end: int, size: int, most: int) -> int:
    """How many copies of the `size` symbols from the index `end` on lie just below that, up to `most`."""
    # The number of copies that are compared at once doubles after a match, and halves after a mismatch.
    pattern, found, more = stack[end : end + size].tobytes(), 0, 1
    while more:
        fits = found + more <= most and more * size <= end
        if fits and stack[end - more * size : end].tobytes() == pattern * more:
            found, end, more = found + more, end - more * size, 2 * more
        else:
            more //= 2
    return found
