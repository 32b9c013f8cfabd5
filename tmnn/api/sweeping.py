"""Running the lines of a list of machines, each of which is in the one-line notation for busy beavers.

In `1RB1LB_1LA1RZ`, `_` separates the *rows* of the states A, B and on. A row has a rule for each digit that
may be read, from the blank 0 up. `1RB` writes 1, moves right and goes to B, and `---` is no rule.

The *kernel* is the loop that runs a machine *directly*, with no net. It holds the tape as a left and a right
stack. At each *node* it pops one of them and follows the *edge* for that symbol, which pushes symbols and
leads to another node. The digit d is its symbol BLANK + d. A node's number is MOST_STACKS times the index of
its first edge, plus the stack that it pops. `kernel/table.py` has the whole story.

Such a machine often runs for some microseconds, which is far less than it takes to parse it, to lower it and
to find its edges. So for a direct run, a line without faults skips the parser, and the kernel's edges are
written straight from its text.
"""

import re
from array import array
from dataclasses import dataclass
from functools import cache
from itertools import product
from string import ascii_uppercase, digits

from tmnn.api.running import run
from tmnn.api.targets import Build
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.kernel.table import EDGE_SIZE, MOST_STACKS, UNKNOWN, EdgeTable, NodeState
from tmnn.kernel.transitions import BLANK, Numbering
from tmnn.kernel.walk import Pause, Walk
from tmnn.machine.sources import parse_machine
from tmnn.model.runs import Outcome, period_sought
from tmnn.model.tapes import Result, Stop, partner, tapes_of

_LEFT, _RIGHT = 0, 1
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
    """How to run each machine of a list on the input `word`: `direct`, or compiled as `build` says."""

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
            # Most of these machines reach their limit, and `auto` would spend longer on finding that out.
            engine = "fast" if self.engine == "auto" and isinstance(subject, Network) else self.engine
            return run(subject, self.word, max_steps=self.max_steps, engine=engine, direct=self.direct)
        except TmnnError as error:
            return error


def _run_plain(rows: list[str], max_steps: int) -> Result:
    """Run a machine's rows on a blank tape, in the kernel, with no `Machine` and no net."""
    # The kernel pauses now and then to report progress, and is simply started again. `advance` takes a budget
    # of ticks and one of steps. Here an edge costs one tick and no step, so the second is 0. The walk starts
    # in state A, with two empty stacks.
    walk, steps, pause = Walk(_BeaverTable(rows), "A", ["", ""]), 0, Pause.TO_REPORT
    while pause is Pause.TO_REPORT:
        took, _, pause = walk.advance(max_steps - steps, 0)
        steps += took
    # Each stack is read without the blanks at its bottom. Many of these machines leave thousands behind,
    # which the kernel skips faster than Python.
    stacks = tuple(_NUMBERING.decode(walk.top(stack, walk.height(stack, BLANK))) for stack in (_LEFT, _RIGHT))
    state, tapes = walk.state, tapes_of(stacks, "0")
    # In both results, None stands for the ticks, which only a net has, and "0" is the blank.
    if pause is Pause.STOPPED:
        return Result(Stop.HALT, state, steps, None, tapes, "0")
    # `cycles` walks on, to see whether the run repeats for ever with a period of at most so many steps.
    return Result(Stop.LIMIT, state, steps, None, tapes, "0", cycles=walk.cycles(period_sought(max_steps)))


class _BeaverTable(EdgeTable):
    """All of a machine's edges, written at once from its rows. A step is counted as a tick.

    Each letter is a state, with `ways` edges: one for an empty stack, and then one for each digit. It has a
    node for each stack that the head's cell may be on, and the two share those edges.
    """

    # A `Walk` replaces a table that is full. This one never grows.
    is_full = False

    def __init__(self, rows: list[str]) -> None:
        """A state that has no row, such as Z, gets only unknown edges, and so halts."""
        self.ways = ways = 1 + len(rows[0]) // 3
        self.pushes, self.node_states = _PUSHES, _node_states(ways)
        # A rule has three characters. An empty stack reads as the blank, so a row's first rule comes twice.
        rules = re.findall("...", "".join([row[:3] + row for row in rows]))
        self.edges = array("i", [number for rule in rules for number in _edge(rule, ways)])
        self.edges += array("i", _edge("---", ways)) * ways * (len(ascii_uppercase) - len(rows))

    def start(self, state: str) -> int:
        return _node(state, _RIGHT, self.ways)

    def add_edge(self, node: int, symbol: int) -> bool:
        """Where there is no edge, the machine has no rule."""
        return False


def _node(state: str, stack: int, ways: int) -> int:
    """The number of a state's node, for when the head's cell is on top of this stack."""
    return MOST_STACKS * ways * ascii_uppercase.index(state) + stack


@cache
def _node_states(ways: int) -> dict[int, NodeState]:
    """What each node stands for: its state, no buffered symbols, and the stacks whose top is *deferred*.

    The head's cell belongs on the right stack. After a move to the left it still lies on the left one, and to
    call that stack deferred tells a `Walk` to count its top as the right one's.
    """
    nodes = product(ascii_uppercase, (_LEFT, _RIGHT))
    return {_node(q, s, ways): NodeState(q, ((), ()), frozenset({s} & {_LEFT})) for q, s in nodes}


@cache
def _edge(rule: str, ways: int) -> list[int]:
    """The edge for a rule such as `1RB`: the next node, the ticks, the steps, and the range of its pushes."""
    if rule == "---":
        return [UNKNOWN] * EDGE_SIZE
    # The head's next cell is on top of the stack that it moves towards, so the next node pops that one.
    ahead = _RIGHT if rule[1] == "R" else _LEFT
    # The digit written goes on the other stack, the `partner`. `push` is its index in `_PUSHES`.
    push = 2 * int(rule[0]) + partner(ahead)
    return [_node(rule[2], ahead, ways), 1, 0, push, push + 1]
