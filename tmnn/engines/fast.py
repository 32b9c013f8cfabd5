"""The fast engine: each tick is worked out once (see `regions`) and from then on looked up.

The stacks are lists of chunks of digits. A *node* is a region, with any digits already seen in this tick;
it pops a chunk from one stack and follows the edge for it. At level 0 a chunk is one digit. At each higher
level it is a window of more digits, and its edge is all that the level below does until it needs a
digit from outside. So a long sweep costs one look-up for each window, whatever the length of the tape.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from tmnn.engines import regions
from tmnn.engines.regions import END, Look, Region
from tmnn.engines.wiring import Wiring
from tmnn.levels.network import Activations, Halt

# The most digits in a chunk, at each level.
_WIDTHS = (1, 10, 120)
# A window that the network never leaves is cut off after this many ticks for each digit of width.
_TICKS_PER_DIGIT = 32
# Wide windows rarely repeat on a chaotic tape. A level rests while it has missed more than the free
# number of times, plus once for every so many windows' worth of ticks.
_FREE_MISSES = 8_000
_WINDOWS_PER_MISS = 16
_TICKS_BETWEEN_CHOICES = 4 * _TICKS_PER_DIGIT * _WIDTHS[-1]
_MOST_EDGES = 120_000
_EDGES_PER_REGION = 4  # its share of that memory

# In place of a stack to pop: two lists that are always empty.
_NOTHING, _STOP = -1, -2

# The next node, the chunks to push, the ticks taken and the steps begun. Chunks have their top last.
Edge = tuple["Node", tuple[tuple[int, str], ...], int, int]


@dataclass(eq=False, slots=True)
class Node:
    region: Region
    seen: tuple[str, ...]
    stack: int
    edges: list[dict[str, Edge]] = field(default_factory=lambda: [{} for _ in _WIDTHS])


class Tables:
    """What has been learned about one network. Runs of it can share this."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._nothing_seen = ("",) * len(wiring.net.stacks)
        self._nodes: dict[tuple[Region, tuple[str, ...]], Node] = {}
        self._edges = 0
        self._ticks = 0
        self._misses = [0] * len(_WIDTHS)

    def node(self, region: Region) -> Node:
        """The node from which a tick starts."""
        if (region, self._nothing_seen) not in self._nodes:
            self._edges += _EDGES_PER_REGION
            halted = self.wiring.net.halt_among(region.ones)
            outcome = None if halted else regions.tick(self.wiring, region, self._nothing_seen)
            self._add_node(region, self._nothing_seen, outcome)
        return self._nodes[region, self._nothing_seen]

    def run(self, node: Node, stacks: list[list[str]], ticks: int, steps: int) -> tuple[Node, int, int]:
        """Go exactly as far as the budgets allow, or to a stop. Return what is left of both."""
        whole = range(_NOTHING, len(stacks))
        # Windows leave the last tick and the last step to level 0, which cannot overshoot.
        while ticks > _TICKS_BETWEEN_CHOICES and steps > 1:
            spell = _TICKS_BETWEEN_CHOICES
            node, unspent, steps = self._follow(self._widest_level(), node, stacks, whole, spell, steps - 1)
            ticks, steps = ticks - spell + unspent, steps + 1
            self._ticks += spell - unspent
            if unspent > spell // 2:
                break
        for level in range(self._widest_level(), 0, -1):
            node, ticks, steps = self._follow(level, node, stacks, whole, ticks - 1, steps - 1)
            ticks, steps = ticks + 1, steps + 1
        return self._follow(0, node, stacks, whole, ticks, steps)

    def _widest_level(self) -> int:
        for level, width in enumerate(_WIDTHS[1:], 1):
            if self._misses[level] > _FREE_MISSES * _WIDTHS[-1] // width + self._ticks // (
                _WINDOWS_PER_MISS * width
            ):
                return level - 1
        return len(_WIDTHS) - 1

    def _follow(
        self, level: int, node: Node, stacks: list[list[str]], whole: Container[int], ticks: int, steps: int
    ) -> tuple[Node, int, int]:
        """Follow edges within the budgets, until a stack runs out whose bottom is not the real one."""
        longest = _WIDTHS[level]
        shortest = longest // 2
        while ticks and steps:
            stack = stacks[node.stack]
            if stack:
                chunk = stack.pop()
                if not shortest <= len(chunk) <= longest:
                    chunk = _recut(chunk, stack, shortest, longest)
            elif node.stack in whole:
                chunk = ""
            else:
                break
            following, pushes, took, begun = node.edges[level].get(chunk) or self._discover(
                level, node, chunk
            )
            if took > ticks or begun > steps:
                stack += [chunk] if chunk else []
                break
            for target, digits in pushes:
                stacks[target].append(digits)
            node = following
            ticks -= took
            steps -= begun
        return node, ticks, steps

    def _discover(self, level: int, node: Node, chunk: str) -> Edge:
        self._misses[level] += 1
        self._edges += 1
        if self._edges > _MOST_EDGES:
            self._forget()
        edge = self._window(level, node, chunk) if level else self._digit(node, chunk or END)
        node.edges[level][chunk] = edge
        return edge

    def _window(self, level: int, node: Node, chunk: str) -> Edge:
        stacks = _chunked([""] * len(self._nothing_seen))
        stacks[node.stack] += [chunk] if chunk else []
        whole = (_NOTHING,) if chunk else (_NOTHING, node.stack)
        most = _TICKS_PER_DIGIT * _WIDTHS[level]
        following, ticks, steps = self._follow(level - 1, node, stacks, whole, most, most)
        pushes = tuple([(stack, "".join(chunks)) for stack, chunks in enumerate(stacks) if chunks])
        return following, pushes, most - ticks, most - steps

    def _digit(self, node: Node, digit: str) -> Edge:
        seen = tuple(
            digits + digit if stack == node.stack else digits for stack, digits in enumerate(node.seen)
        )
        outcome = regions.tick(self.wiring, node.region, seen)
        if not isinstance(outcome, regions.Tick):
            return (
                self._nodes.get((node.region, seen)) or self._add_node(node.region, seen, outcome),
                (),
                0,
                0,
            )
        pushes = tuple((stack, digits[::-1]) for stack, digits in enumerate(outcome.pushed) if digits)
        return self.node(outcome.region), pushes, 1, self.wiring.net.begins_step(outcome.region.ones)

    def _add_node(self, region: Region, seen: tuple[str, ...], outcome: regions.Tick | Look | None) -> Node:
        stack = _STOP if outcome is None else outcome.stack if isinstance(outcome, Look) else _NOTHING
        return self._nodes.setdefault((region, seen), Node(region, seen, stack))

    def _forget(self) -> None:
        for node in self._nodes.values():
            for edges in node.edges:
                edges.clear()
        self._nodes.clear()
        self._edges = 0


class Fast:
    """One run. Once it is `stuck`, the next tick leads to no region, and is the literal engine's to take."""

    def __init__(self, tables: Tables, region: Region, stacks: list[str]) -> None:
        self._tables = tables
        self._node = tables.node(region)
        self._stacks = _chunked(stacks)
        self.halt: Halt | None = tables.wiring.net.halt_among(region.ones)

    @property
    def stuck(self) -> bool:
        return self._node.stack == _STOP and not self.halt

    def activations(self) -> Activations:
        pairs = zip(self._node.seen, self._stacks, strict=False)
        digits = [seen.rstrip(END) + "".join(chunks)[::-1] for seen, chunks in pairs]
        return regions.to_activations(self._tables.wiring.net, self._node.region, digits)

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        """Run until it stops, or `ticks` have passed, or `steps` have begun. Return what is left of both."""
        self._node, ticks, steps = self._tables.run(self._node, self._stacks, ticks, steps)
        self.halt = self._tables.wiring.net.halt_among(self._node.region.ones)
        return ticks, steps


def _chunked(stacks: list[str]) -> list[list[str]]:
    return [[digits[::-1]] if digits else [] for digits in (*stacks, "", "")]


def _recut(chunk: str, stack: list[str], shortest: int, longest: int) -> str:
    """A top chunk of a fitting length. Even pieces, so that one odd chunk does not shift all below it."""
    while len(chunk) < shortest and stack:
        chunk = stack.pop() + chunk
    size = len(chunk)
    if size <= longest:
        return chunk
    pieces = -(-size // longest)
    stack += [chunk[size * piece // pieces : size * (piece + 1) // pieces] for piece in range(pieces)]
    return stack.pop()
