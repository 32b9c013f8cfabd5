"""A walk is one run of a stack automaton in the kernel.

The kernel returns whenever it meets an edge that it does not know, or has used up a budget. The walk then has
the table make that edge, or tries another width of block, and calls it again.

The *kernel* (`native.c`, or `pure_python`) holds the stacks and follows the *edges* of an `EdgeTable`. At
each *node* it pops the stack `node % MOST_STACKS`, and the symbol picks the edge. Edges are made only when
they are first needed (see `table`). The native kernel can also cut a tape into *blocks* of `width` symbols,
and cross a block that it has met before in one *macro step*.

A run has three budgets. *Ticks* are a net's updates, or a machine's rules. *Steps* are the moves that the
machine's author wrote. *Work* is the kernel's own effort, counted in edges. Symbols are numbers, and an empty
stack shows EMPTY. `kernel.top(stack, n)` gives the top n symbols as a string of their `chr`s, and
`kernel.height(stack, EMPTY)` is a stack's full depth.
"""

from collections.abc import Generator, Sequence
from enum import Enum, auto
from typing import Any

from tmnn import limits
from tmnn.kernel import chosen_kernel, kernel_name
from tmnn.kernel.table import MOST_STACKS, EdgeTable
from tmnn.kernel.transitions import BLANK, EMPTY
from tmnn.model.tapes import partner

# Counts of any size are handed to the kernel in parts that fit its integers.
_LARGEST_BUDGET = 2**62
# A run that repeats needs no new edges, so one that goes on asking for them is not watched any longer.
_MOST_EDGES_FOR_A_CYCLE = 256
# The blanks that a run has left ahead of itself can hide a cycle until it is past them, so it gets a second
# period, and a third for finding its edges.
_PERIODS_WATCHED = 3

# This much work takes some hundredths of a second. Python sees Ctrl-C only between calls of the native
# kernel, so each call must be short.
_WORK_IN_A_CALL = {"native": 2**22, "pure Python": 2**15}

# The widths of block that are tried. With 0, the kernel follows plain edges.
_WIDTHS = (0, 2, 3, 4, 5, 6, 7, 8, 12, 18)
_BITS_IN_A_BLOCK = 64
# The work that each width gets in the first round of trials, counted in edges.
_FIRST_TRIAL = 2**12
# After a round, the best width gets this many times a trial's work.
_TRIALS_FOR_THE_BEST = 128
# Each round's trials are this many times as long as the last, since wide blocks learn slowly.
_GROWTH = 4


class Pause(Enum):
    """Why `advance` returned."""

    STOPPED = auto()  # The automaton has no transition here.
    OVER_BUDGET = auto()  # The next transition would take too many ticks or steps.
    TO_REPORT = auto()  # It has worked for a while. The caller may report progress, and then call again.


class Walk:
    """A run from a state and some stacks. Those are given as strings of symbols' numbers, top first."""

    def __init__(self, table: EdgeTable, state: Any, stacks: Sequence[str]) -> None:
        """Load the stacks into a kernel. `_numbers` numbers the stacks, and a symbol takes `_bits` bits."""
        self._numbers, self._most_work = range(len(stacks)), _WORK_IN_A_CALL[kernel_name()]
        # `table.ways` counts the symbols and EMPTY.
        self._table, self._node, self._bits = table, table.start(state), (table.ways - 1).bit_length()
        # Macro steps are for a single tape, so several tapes stay with plain edges.
        self._schedule = _width_schedule(_BITS_IN_A_BLOCK // self._bits if len(stacks) == 2 else 0)
        self._width, self._work_at_this_width = next(self._schedule)
        self._ticks_at_this_width = 0
        self._kernel = chosen_kernel()(list(stacks), self._bits, self._width)

    @property
    def state(self) -> Any:
        return self._table.node_states[self._node].state

    def advance(self, ticks: int, steps: int) -> tuple[int, int, Pause]:
        """Take transitions within both budgets. Return their ticks and steps, and why it paused.

        The kernel is called again and again, each time for a limited amount of *work*, counted in edges.
        `took` and `begun` are the ticks and the steps so far.
        """
        took = begun = 0
        # The work that may still be done before the caller gets its chance to report progress. The pause
        # waits until some tick has been taken, so that every call that pauses has moved the run on.
        until_pause = self._most_work
        while until_pause > 0 or not took:
            table, work = self._table, min(self._work_at_this_width, self._most_work)
            # `given` and `left` are each a pair of ticks and steps: the budgets before and after the call.
            given = min(ticks - took, _LARGEST_BUDGET), min(steps - begun, _LARGEST_BUDGET)
            # The kernel returns the node that it has reached, and what is left of ticks, steps and work.
            self._node, *left, unused = self._kernel.run(table.edges, table.pushes, self._node, *given, work)
            took, begun = took + given[0] - left[0], begun + given[1] - left[1]
            self._ticks_at_this_width += given[0] - left[0]
            self._work_at_this_width -= work - unused
            until_pause -= work - unused
            # The kernel has run out of work, or cannot afford the next edge, or does not know that edge.
            if unused <= 0:
                limits.TAPE_CELLS.enforce(cells := sum(self._kernel.height(s, EMPTY) for s in self._numbers))
                if self._work_at_this_width <= 0:
                    width, self._work_at_this_width = self._schedule.send((self._ticks_at_this_width, cells))
                    self._change_width(width)
            elif table.has_edge(self._node, symbol := ord(self._kernel.top(self._node % MOST_STACKS, 1))):
                if given[0] == left[0]:  # Otherwise it may only have used up this part of a budget.
                    return took, begun, Pause.OVER_BUDGET
            elif table.is_full:
                # A new table knows nothing of what the node has buffered, so that goes back on the stacks.
                self._kernel = chosen_kernel()(list(map(self.top, self._numbers)), self._bits, self._width)
                state, self._table = self.state, table.emptied()
                self._node = self._table.start(state)
            elif table.add_edge(self._node, symbol):
                # Making an edge in Python is slow, so it counts as much work.
                until_pause -= self._most_work // 64
            else:
                return took, begun, Pause.STOPPED
        return took, begun, Pause.TO_REPORT

    def cycles(self, period: int) -> bool:
        """Whether the walk is seen to repeat itself for ever, with a period of at most so many ticks.

        It walks on to find that out, so nothing else may be asked of it afterwards.

        `Kernel.watch` follows plain edges, and returns with no work left if they are sure to repeat for ever.
        It is called again after each new edge, and after each period.
        """
        self._change_width(0)
        table, ticks = self._table, _PERIODS_WATCHED * period
        for _ in range(_MOST_EDGES_FOR_A_CYCLE):
            # Only the ticks are limited, so only an endless run can use up its work.
            budgets = (given := min(period, ticks)), _LARGEST_BUDGET, _LARGEST_BUDGET
            self._node, left, _, work = self._kernel.watch(table.edges, table.pushes, self._node, *budgets)
            ticks -= given - left
            if not work:
                return True
            # The kernel stopped for lack of ticks, or at an edge that is yet to be made.
            if table.has_edge(self._node, symbol := ord(self._kernel.top(self._node % MOST_STACKS, 1))):
                if left == given:
                    break
            elif table.is_full or not table.add_edge(self._node, symbol):
                break
        return False

    def _change_width(self, width: int) -> None:
        """Go on with blocks of this width. For another than the present one, that takes a new kernel."""
        if width != self._width:
            stacks = [self._kernel.top(stack, self._kernel.height(stack, EMPTY)) for stack in self._numbers]
            self._kernel = chosen_kernel()(stacks, self._bits, width)
        self._width, self._ticks_at_this_width = width, 0

    def top(self, stack: int, depth: int | None = None) -> str:
        """The automaton's stack, top first, down to a depth or else all of it."""
        height = self.height(stack)
        depth = height if depth is None else min(depth, height)
        above, removed = self._difference(stack)
        return (above + self._kernel.top(stack, depth + removed)[removed:])[:depth]

    def height(self, stack: int, ignored: int = EMPTY) -> int:
        """How deep a stack is. With BLANK as `ignored`, the blanks at its bottom do not count."""
        above, removed = self._difference(stack)
        if (below := self._kernel.height(stack, ignored) - removed) > 0:
            return len(above) + below
        return len(above.rstrip(chr(EMPTY) + chr(ignored)))

    def _difference(self, stack: int) -> tuple[str, int]:
        """How the automaton's stack differs from the kernel's: symbols to add on top, after removing 0 or 1.

        The node may have buffered symbols that the kernel has popped only to look at them. It may also have
        deferred a move of the head: the top of each stack in `deferred` then belongs on its partner, the
        other stack of the same tape. An empty stack, whose top is EMPTY or 0, hands over a BLANK.
        """
        _, buffer, deferred = self._table.node_states[self._node]
        above = "".join(map(chr, buffer[stack]))
        if partner(stack) in deferred:
            above = chr(ord(self._kernel.top(partner(stack), 1)) or BLANK) + above
        return above, stack in deferred


def _width_schedule(widest: int) -> Generator[tuple[int, int], tuple[int, int], None]:
    """Yield a width of block, up to `widest`, and how much work to do with it.

    The caller sends back the ticks that this made, and how many cells the tape then has.

    The width changes the speed, never the result. It must fit the pattern that repeats on the tape, so now
    and then each width gets a short trial, and the best runs for much longer. Work is counted and not timed,
    so that a run takes the same course every time.
    """
    best, trial = 0, _FIRST_TRIAL
    _, cells = yield best, 4 * trial
    while True:
        # Cutting the stacks afresh visits every cell, so trials wait until they would repay that.
        if trial >= cells:
            # Each width gets the same work, so the one that makes the most ticks is the fastest.
            ticks = {}
            for width in _WIDTHS:
                # The tape may grow during the trials. Once it is too long to cut, the rest are skipped.
                if width <= widest and cells <= 16 * trial:
                    ticks[width], cells = yield width, trial
            best = max(ticks, key=ticks.__getitem__)
        _, cells = yield best, _TRIALS_FOR_THE_BEST * trial
        trial *= _GROWTH
