"""The fast engine: each tick is worked out once (see `regions`) and from then on looked up.

The stacks are lists of chunks of digits. A *node* is a region, with any digits already seen in this tick;
it pops a chunk from one stack and follows the edge for it. At level 0 a chunk is one digit. At each higher
level it is a window of more digits, and its edge is all that the level below does until it needs a
digit from outside. So a long sweep costs one look-up for each window, whatever the length of the tape.

Wide windows rarely repeat on a chaotic tape, and end at once when several heads move. So the levels take
turns by how well they have been doing (see `Chooser`). That changes the speed, never the result.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from tmnn.engines import regions
from tmnn.engines.chooser import Chooser
from tmnn.engines.regions import END, Look, Region
from tmnn.engines.wiring import Wiring
from tmnn.levels.interface import Halt
from tmnn.levels.network import Activations

# The most digits in a chunk, at each level.
_WIDTHS = (1, 8, 288)
# A window that the network never leaves is cut off after this many ticks for each digit of width.
_TICKS_PER_DIGIT = 32
# Work is counted in look-ups. Learning a window, or cutting a chunk, is worth several.
_WORK_PER_TURN = 512
_WORK_PER_WINDOW = 16
_WORK_PER_RECUT = 3
_MOST_EDGES = 120_000
_EDGES_PER_REGION = 4  # its share of that memory

# In place of a stack to pop: two lists that are always empty.
_NOTHING, _STOP = -1, -2

# Stacks, each with a chunk to put on it. Chunks have their top last.
Pushes = tuple[tuple[int, str], ...]
# The next node, the pushes, the ticks taken and the steps begun.
Edge = tuple["Node", Pushes, int, int]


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
        self._pushes: dict[Pushes, Pushes] = {}
        self._edges = 0
        self._work = 0
        self._chooser = Chooser(len(_WIDTHS))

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
        widest = len(_WIDTHS) - 1
        while ticks and steps and widest >= 0:
            level, work = min(self._chooser.choose(), widest), self._work
            # Windows leave the last tick and the last step to level 0, which cannot overshoot.
            spare = min(level, 1)
            node, left, steps, blocked = self._follow(
                level, node, stacks, whole, ticks - spare, steps - spare
            )
            self._chooser.record(level, ticks - spare - left, self._work - work)
            ticks, steps = left + spare, steps + spare
            if blocked:
                widest = level - 1
        return node, ticks, steps

    def _follow(
        self, level: int, node: Node, stacks: list[list[str]], whole: Container[int], ticks: int, steps: int
    ) -> tuple[Node, int, int, bool]:
        """Follow edges for one turn.

        The flag says that it was blocked: by a budget, or by the bottom of a stack that is not `whole`.
        """
        width = _WIDTHS[level]
        for looked in range(1, _WORK_PER_TURN + 1):  # noqa: B007 (used after the loop)
            if not (ticks and steps):
                break
            stack = stacks[node.stack]
            if stack:
                chunk = stack.pop()
                if len(chunk) != width:
                    chunk = _recut(chunk, stack, width)
                    self._work += _WORK_PER_RECUT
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
        self._work += looked
        return node, ticks, steps, looked < _WORK_PER_TURN

    def _discover(self, level: int, node: Node, chunk: str) -> Edge:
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
        following, ticks, steps, _ = self._follow(level - 1, node, stacks, whole, most, most)
        self._work += _WORK_PER_WINDOW
        pushes = tuple([(stack, "".join(chunks)) for stack, chunks in enumerate(stacks) if chunks])
        # Sharing equal pushes keeps the tables small enough for the processor's cache.
        return following, self._pushes.setdefault(pushes, pushes), most - ticks, most - steps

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
        self._pushes.clear()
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


def _recut(chunk: str, stack: list[str], width: int) -> str:
    """A top chunk of at most this width. Cut from below, so that one odd chunk does not shift the rest."""
    while len(chunk) < width and stack and len(stack[-1]) != width:
        chunk = stack.pop() + chunk
    if len(chunk) <= width:
        return chunk
    stack += [chunk[at : at + width] for at in range(0, len(chunk), width)]
    return stack.pop()
