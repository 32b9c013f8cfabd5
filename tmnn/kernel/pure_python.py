"""The kernel in Python. `native.c` is the same program, so read this one first.

The plain way to run is to follow one edge for each symbol (see `table`). The quick way is that of a macro
machine, for which the stacks are cut into blocks of `width` symbols. A *macro step* starts at a block's near
end, and leaves exactly one block behind when it needs a symbol from outside. It is remembered, and next time
it is one look-up.

Blocks are run-length encoded: equal ones in a row are one *stretch*, with a count. If macro steps through a
stretch come back to the node that they started from, and leave equal blocks behind, the whole stretch is
crossed at once. That is how a busy beaver takes 10¹³ steps.

So a stack is its stretches, with some loose symbols above them. A block is its symbols as the digits of one
number, with the top one lowest. The bottom block is filled up with EMPTY, which is 0.
"""

from array import array
from collections.abc import Sequence
from operator import eq
from sys import maxsize
from typing import NamedTuple

from tmnn.kernel.table import EDGE_SIZE, MOST_STACKS, UNKNOWN
from tmnn.kernel.transitions import EMPTY

# Work is counted in edges. These say how many edges take as long as a macro step, and as opening a block.
_MACRO_WORK, _OPENING_WORK = 2, 8
_MOST_MACROS = 2**16
_LONGEST_CYCLE = 32


class MacroStep(NamedTuple):
    """From some node through some block: the next node, and the block left behind on the stack `to`."""

    next: int
    to: int
    block: int
    ticks: int
    steps: int


class _Stack:
    """`stretches` are pairs of a block and its count, and `loose` the symbols above them. Tops come last."""

    def __init__(self, symbols: str) -> None:
        self.loose = list(map(ord, reversed(symbols)))
        self.stretches: list[list[int]] = []
        self.blocks = 0

    def push(self, block: int, count: int) -> None:
        """Put so many copies of a block on the stretches."""
        if self.stretches and self.stretches[-1][0] == block:
            self.stretches[-1][1] += count
        else:
            self.stretches.append([block, count])
        self.blocks += count

    def drop(self, count: int) -> None:
        """Take so many blocks off the top stretch, if there is one."""
        if self.stretches:
            self.stretches[-1][1] -= count
            self.blocks -= count
            if not self.stretches[-1][1]:
                self.stretches.pop()


class Kernel:
    """The stacks of one run. Each is given as a string of symbols' numbers, top first, of `bits` bits."""

    def __init__(self, stacks: Sequence[str], bits: int) -> None:
        self._stacks, self._bits, self._width = list(map(_Stack, stacks)), bits, 0
        self._macros: dict[tuple[int, int], MacroStep] = {}

    def run(
        self, edges: "array[int]", pushes: "array[int]", node: int, ticks: int, steps: int, work: int
    ) -> tuple[int, int, int, int]:
        """Follow edges from `node`, until the next is unknown or would overdraw a budget.

        `edges` and `pushes` are those of an `EdgeTable`. The budgets are `ticks`, `steps` and `work`. The
        result is the node reached, and what is left of each budget.
        """
        # `opened` is the node and the block at which the present macro step began, with the budgets then.
        stacks, opened = self._stacks, None
        while work > 0:
            stack = stacks[node % MOST_STACKS]
            if self._width and not stack.loose:
                # The next symbol is inside a block. If all loose symbols make whole blocks, they are packed,
                # the macro step that has just ended is remembered, and any known ones are taken.
                if aligned := all(len(each.loose) % self._width == 0 for each in stacks):
                    filled = [at for at, each in enumerate(stacks) if each.loose]
                    one_block = len(filled) == 1 and len(stacks[filled[0]].loose) == self._width
                    for at in filled:
                        self._pack(stacks[at])
                    if opened and one_block:
                        key, had_ticks, had_steps = opened
                        block = stacks[filled[0]].stretches[-1][0]
                        self._remember(
                            key, MacroStep(node, filled[0], block, had_ticks - ticks, had_steps - steps)
                        )
                    node, ticks, steps, work = self._take_macro_steps(node, ticks, steps, work)
                    stack = stacks[node % MOST_STACKS]
                block = self._open(stack)
                opened = ((node, block), ticks, steps) if aligned else None
                work -= _OPENING_WORK
            # Follow one edge.
            at = EDGE_SIZE * (node // MOST_STACKS + (stack.loose[-1] if stack.loose else EMPTY))
            following, took, begun, first, end = edges[at : at + EDGE_SIZE]
            if following == UNKNOWN or took > ticks or begun > steps:
                break
            del stack.loose[-1:]
            for push in pushes[first:end]:
                stacks[push % MOST_STACKS].loose.append(push // MOST_STACKS)
            node, ticks, steps, work = following, ticks - took, steps - begun, work - 1
        return node, ticks, steps, work

    def watch(
        self, edges: "array[int]", pushes: "array[int]", node: int, ticks: int
    ) -> tuple[int, int, bool]:
        """Follow plain edges until the run is sure to repeat them for ever, and say whether it came to that.

        It is sure once it is back at its first node, and each stack has on top again all that has been read
        of it. The same edges then follow, and lead to the same situation. A stack that was read to its bottom
        must also be no deeper than it was. The width must be 0.
        """
        first, stacks = node, [stack.loose for stack in self._stacks]
        heights, read_to_bottom = list(map(len, stacks)), set()
        # For each stack, those of the symbols that it began with which have been popped, top first.
        read: list[list[int]] = [[] for _ in stacks]

        def is_restored(at: int) -> bool:
            """Whether all that was read of this stack is on top again, at a height that allows a cycle."""
            growth = len(stacks[at]) - heights[at]
            fits = growth == 0 if at in read_to_bottom else growth >= 0
            return fits and all(map(eq, read[at], reversed(stacks[at])))

        while True:
            stack = stacks[at := node % MOST_STACKS]
            if not stack:
                read_to_bottom.add(at)
            elif len(stack) == heights[at] - len(read[at]):
                read[at].append(stack[-1])
            # This follows one edge. Work is left only if the edge is unknown, or takes too many ticks.
            node, ticks, _, work_left = self.run(edges, pushes, node, ticks, steps=maxsize, work=1)
            if work_left:
                return node, ticks, False
            if node == first and all(map(is_restored, range(len(stacks)))):
                return node, ticks, True

    def _take_macro_steps(self, node: int, ticks: int, steps: int, work: int) -> tuple[int, int, int, int]:
        """Take macro steps for as long as they are known and fit the budgets. No stack has loose symbols."""
        while work > 0:
            stack = self._stacks[node % MOST_STACKS]
            block, count = stack.stretches[-1] if stack.stretches else (EMPTY, 1)
            macro = self._macros.get((node, block))
            if macro is None or macro.ticks > ticks or macro.steps > steps:
                break
            crossed, took, begun, following = 1, macro.ticks, macro.steps, macro.next
            # If a cycle of macro steps crosses the stretch, go round it as often as the budgets allow.
            if count > 1 and macro.to != node % MOST_STACKS:
                length, cycle_ticks, cycle_steps = self._cycle(node, block, macro, min(count, _LONGEST_CYCLE))
                work -= length
                rounds = length and min(count // length, ticks // cycle_ticks)
                if rounds := min(rounds, steps // cycle_steps) if cycle_steps else rounds:
                    crossed, took, begun = rounds * length, rounds * cycle_ticks, rounds * cycle_steps
                    following = node
            stack.drop(crossed)
            self._stacks[macro.to].push(macro.block, crossed)
            node, ticks, steps, work = following, ticks - took, steps - begun, work - _MACRO_WORK
        return node, ticks, steps, work

    def _cycle(self, node: int, block: int, first: MacroStep, most: int) -> tuple[int, int, int]:
        """The length, ticks and steps of a cycle of macro steps through equal blocks, or zeros if none.

        The cycle must begin with `first`, return to `node` within `most` macro steps, and each time pop the
        same stack and leave the same block behind.
        """
        macro: MacroStep | None = first
        ticks = steps = 0
        for length in range(1, most + 1):
            if macro is None or (macro.to, macro.block) != (first.to, first.block):
                break
            ticks, steps = ticks + macro.ticks, steps + macro.steps
            if macro.next == node and ticks:
                return length, ticks, steps
            if macro.next % MOST_STACKS != node % MOST_STACKS:
                break
            macro = self._macros.get((macro.next, block))
        return 0, 0, 0

    def _remember(self, key: tuple[int, int], macro: MacroStep) -> None:
        """Cache a macro step under the node and the block that it starts from. A full cache is emptied."""
        if len(self._macros) >= _MOST_MACROS:
            self._macros.clear()
        self._macros[key] = macro

    def _pack(self, stack: _Stack) -> None:
        """Turn the loose symbols, which make whole blocks, into stretches."""
        for start in range(0, len(stack.loose), self._width):
            block = 0
            for symbol in stack.loose[start : start + self._width]:
                block = block << self._bits | symbol
            stack.push(block, 1)
        stack.loose.clear()

    def _open(self, stack: _Stack) -> int:
        """Turn the top block into loose symbols, and return it."""
        block = stack.stretches[-1][0] if stack.stretches else EMPTY
        stack.drop(1)
        stack.loose += reversed(self._symbols(block))
        return block

    def _symbols(self, block: int) -> list[int]:
        """A block's symbols, top first."""
        return [block >> self._bits * depth & (1 << self._bits) - 1 for depth in range(self._width)]

    def recut(self, width: int) -> None:
        """Cut the stacks into blocks of another width, or for 0 into none."""
        self._stacks = [_Stack(self.top(at, self.height(at, EMPTY))) for at in range(len(self._stacks))]
        self._width = width
        self._macros.clear()
        for stack in self._stacks if width else ():
            stack.loose[:0] = [EMPTY] * (-len(stack.loose) % width)
            self._pack(stack)

    def height(self, number: int, ignored: int) -> int:
        """How deep a stack is, without the symbols at its bottom that are numbered `ignored` or less."""
        stack = self._stacks[number]
        height = stack.blocks * self._width + len(stack.loose)
        # Go up from the bottom, through the stretches and then the loose symbols, to the first symbol that
        # counts.
        for block, count in stack.stretches:
            for skipped, symbol in enumerate(reversed(self._symbols(block))):
                if symbol > ignored:
                    return height - skipped
            height -= count * self._width
        return height - next((at for at, symbol in enumerate(stack.loose) if symbol > ignored), height)

    def top(self, number: int, depth: int) -> str:
        """The first so many symbols of a stack, with EMPTY for any that it lacks."""
        stack = self._stacks[number]
        # The loose symbols come first, and then as many copies of each block as are needed to reach the
        # depth.
        parts = ["".join(map(chr, stack.loose[: -depth - 1 : -1]))]
        missing = depth - len(parts[0])
        for block, count in reversed(stack.stretches):
            if missing <= 0:
                break
            parts.append("".join(map(chr, self._symbols(block))) * min(count, 1 + missing // self._width))
            missing -= len(parts[-1])
        return "".join(parts)[:depth].ljust(depth, chr(EMPTY))
