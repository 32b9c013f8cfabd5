"""Running the lines of a list of machines, each of which is in the one-line notation for busy beavers.

Such a machine often runs for some microseconds, which is far less than it takes to parse it, to lower it and
to find its edges. So for a direct run, a line without faults skips the parser, and the kernel's edges
are written straight from its text.
"""

import re
from array import array
from dataclasses import dataclass
from string import ascii_uppercase, digits
from typing import Any

from tmnn.api.running import run
from tmnn.api.targets import Build
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.kernel.table import EDGE_SIZE, MOST_STACKS, UNKNOWN, EdgeTable, NodeState
from tmnn.kernel.transitions import BLANK, Numbering
from tmnn.kernel.walk import Pause, Walk
from tmnn.machine.sources import parse_machine
from tmnn.model.runs import Outcome, period_sought
from tmnn.model.tapes import Result, Stop, tapes_of

_LEFT, _RIGHT = 0, 1
_NO_EDGE = [UNKNOWN] * EDGE_SIZE
_NUMBERING = Numbering(digits)
# For each number of symbols, the lines that are surely right. The grammar judges all others.
_PLAIN = {
    count: re.compile(rf"(?:(?:[0-{count - 1}][LR][A-Z]|---){{{count}}}(?:_(?!$)|$)){{1,26}}")
    for count in range(1, len(digits) + 1)
}
# Push number 2·d + s puts the digit d on the stack s.
_PUSHES = array("i", [MOST_STACKS * (BLANK + d) + stack for d in range(10) for stack in (_LEFT, _RIGHT)])


@dataclass(frozen=True)
class Sweep:
    """How to run each machine of a list."""

    build: Build
    engine: str
    direct: bool
    word: str
    max_steps: int

    @property
    def options(self) -> dict[str, object]:
        """All that the results depend on, by the command's flags. The engine changes only the speed."""
        how = {"direct": True} if self.direct else {"target": self.build.target.name, **self.build.options}
        given = {"input": self.word or None, "max-steps": self.max_steps, **how}
        return {f"--{name}": value for name, value in given.items() if value is not None}

    def run(self, line: str) -> Outcome:
        """The result of the machine in this line, or what is wrong with the line."""
        try:
            # The first row has three characters for each symbol.
            plain = _PLAIN.get(len(line.partition("_")[0]) // 3)
            if self.direct and not self.word and plain and plain.fullmatch(line):
                return _run_plain(line.split("_"), self.max_steps)
            machine = parse_machine(line, "", format="bbchallenge")
            subject = machine if self.direct else self.build.compile(machine)
            return run(subject, self.word, max_steps=self.max_steps, engine=self._engine, direct=self.direct)
        except TmnnError as error:
            return error

    @property
    def _engine(self) -> str:
        """Most of these machines reach their limit, and `auto` would spend longer on finding that out."""
        lifts = issubclass(self.build.target.model, Network)
        return "fast" if self.engine == "auto" and lifts and not self.direct else self.engine


def _run_plain(rows: list[str], max_steps: int) -> Result:
    """Run a machine's rows on a blank tape, in the kernel, with no `Machine` and no net."""
    # The kernel pauses now and then to report progress, and is simply started again.
    walk, steps, pause = Walk(_BeaverTable(rows), "A", ["", ""]), 0, Pause.TO_REPORT
    while pause is Pause.TO_REPORT:
        took, _, pause = walk.advance(max_steps - steps, 0)
        steps += took
    # Many of these machines leave thousands of blanks behind, which the kernel skips faster than Python.
    stacks = tuple(_NUMBERING.decode(walk.top(stack, walk.height(stack, BLANK))) for stack in (_LEFT, _RIGHT))
    state, tapes = walk.state, tapes_of(stacks, "0")
    if pause is Pause.STOPPED:
        return Result(Stop.HALT, state, steps, None, tapes, "0")
    return Result(Stop.LIMIT, state, steps, None, tapes, "0", cycles=walk.cycles(period_sought(max_steps)))


class _BeaverTable(EdgeTable):
    """All of a machine's edges, written at once from its rows. A step is counted as a tick.

    A state has a node for each stack that the head's cell may be on, and the two share their edges.
    """

    def __init__(self, rows: list[str]) -> None:
        """An edge is five numbers: the next node, the ticks, the steps, and the start and end of its pushes.

        Each state has `ways` edges: one for an empty stack, and then one for each digit. A state that
        rules lead to but that has no row, such as Z, gets no edges, and so halts.
        """
        self.ways, self.pushes, self.node_states = 1 + len(rows[0]) // 3, _PUSHES, {}
        states = list(ascii_uppercase[: len(rows)])
        edges: list[int] = []
        for row in rows:
            row_edges: list[int] = []
            for write, move, state in zip(row[::3], row[1::3], row[2::3], strict=True):
                if write == "-":
                    row_edges += _NO_EDGE
                    continue
                if state not in states:
                    states.append(state)
                ahead, behind = (_RIGHT, _LEFT) if move == "R" else (_LEFT, _RIGHT)
                # The digit written goes on the stack behind the head. `push` is its index in `_PUSHES`.
                push = 2 * int(write) + behind
                row_edges += self._node_of(states.index(state), state, ahead), 1, 0, push, push + 1
            edges += row_edges[:EDGE_SIZE] + row_edges  # An empty stack reads as the blank.
        self.edges = array("i", edges + _NO_EDGE * self.ways * (len(states) - len(rows)))

    def _node_of(self, number: int, state: str, stack: int) -> int:
        """The node of the state with this number and letter, when the head's cell is on top of this stack."""
        node = MOST_STACKS * self.ways * number + stack
        if node not in self.node_states:
            # The head's cell belongs on the right stack, so on the left one it counts as deferred.
            self.node_states[node] = NodeState(state, ((), ()), frozenset([_LEFT] * (stack == _LEFT)))
        return node

    @property
    def is_full(self) -> bool:
        return False

    def start(self, state: Any) -> int:
        return self._node_of(0, state, _RIGHT)

    def add_edge(self, node: int, symbol: int) -> bool:
        """Where there is no edge, the machine has no rule."""
        return False
