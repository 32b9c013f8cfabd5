"""Other ways to run a one-tape machine. Each answers with its steps and its output.

The loops get every advantage: numbers for states and symbols, and a tape so long that they need never
look for its ends.
"""

import shutil
import subprocess
from collections import deque
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from benchmarks.measure import Cost, Job, call, process
from tmnn import Machine

_CELLS = 2**16
_MOVES = {"L": -1, "S": 0, "R": 1}

# From state and symbol to the symbol written, the move and the next state. The start and the blank are 0.
Table = dict[tuple[int, int], tuple[int, int, int]]


def speed(cost: Cost) -> float:
    """In millions of steps a second, for an answer that begins with its steps."""
    return cost.answer[0] / cost.seconds / 1e6


def python_loop(machine: Machine, max_steps: int) -> Job:
    """The baseline: one dict, keyed by state and symbol."""
    table = _table(machine)

    def loop(table: Table) -> tuple[int, str]:
        tape, head, state = [0] * _CELLS, _CELLS // 2, 0
        try:
            for steps in range(max_steps):  # noqa: B007 (used at the halt)
                tape[head], move, state = table[state, tape[head]]
                head += move
        except KeyError:
            return steps, _output(machine, tape)
        return max_steps, _output(machine, tape)

    return call(loop, table)


def c_loop(machine: Machine, max_steps: int, folder: Path, word: str = "") -> Job | None:
    """`loop.c`, built in this folder. None if there is no compiler."""
    if not (compiler := shutil.which("cc")):
        return None
    subprocess.run([compiler, "-O2", "-o", folder / "loop", Path(__file__).with_name("loop.c")], check=True)
    numbers = [number for case, action in _table(machine).items() for number in (*case, *action)]
    cells = "".join(chr(ord("0") + machine.alphabet.index(symbol)) for symbol in word)

    def job() -> Cost:
        cost = process(folder / "loop", max_steps, cells, *numbers)()
        steps, *tape = map(int, cost.answer.split())
        return cost._replace(answer=(steps, _output(machine, tape)))

    return job


def automata_lib(machine: Machine, max_steps: int) -> Job | None:
    """None if it is not installed. The machine must not halt within these steps."""
    if not find_spec("automata"):
        return None

    from automata.tm.dtm import DTM

    symbols = machine.alphabet
    transitions: dict[int, dict[str, tuple[int, str, str]]] = {}
    for (state, symbol), (written, move, following) in _table(machine).items():
        transitions.setdefault(state, {})[symbols[symbol]] = following, symbols[written], "LNR"[move + 1]
    automaton = DTM(
        states=set(range(len(machine.states))),
        input_symbols=set(symbols[1:]),
        tape_symbols=set(symbols),
        transitions=transitions,
        initial_state=0,
        blank_symbol=machine.blank,
        final_states=set(),
    )

    def run() -> tuple[int, str]:
        (last,) = deque(islice(automaton.read_input_stepwise(""), max_steps + 1), maxlen=1)
        return max_steps, "".join(last.tape).strip(machine.blank)

    return call(run)


def _table(machine: Machine) -> Table:
    states, symbols = machine.states, machine.alphabet
    return {
        (states.index(state), symbols.index(symbol)): (
            symbols.index(rule.writes[0] or symbol),
            _MOVES[rule.moves[0]],
            states.index(rule.next),
        )
        for state in states
        for symbol in symbols
        if (rule := machine.rule_for(state, (symbol,)))
    }


def _output(machine: Machine, tape: list[int]) -> str:
    return "".join(map(machine.alphabet.__getitem__, tape)).strip(machine.blank)
