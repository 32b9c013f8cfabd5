"""From a report on tests to a report on all inputs: a proof, a confirmed input, or an honest "undecided"."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from tmnn.engines.run import Simulator
from tmnn.levels.automaton import Automaton
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.levels.tapes import Configuration
from tmnn.levels.wiring import Wiring
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.parts import behind_the_lines
from tmnn.verify.proof.induction import Gap, Induction
from tmnn.verify.proof.search import Search
from tmnn.verify.proof.symbolic_machine import body_slot, cell_slot
from tmnn.verify.report import Difference, OpenCase, Report
from tmnn.verify.testing import shrink

# Functions made and ticks taken. This many fit in about a gigabyte.
_MOST_WORK = 1_500_000
_MOST_GAPS = 40
_MOST_STEPS_CONFIRMING = 15_000
_LONG_RUN = 100
# A fault may take a while to show in a configuration.
_STEPS_PAST_A_GAP = 40

_LINES = "reading the input lines onto the tape and writing the output lines were only tested"


class _OutOfBudgetError(Exception):
    pass


class _Budget:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self.work = 0

    def spend(self) -> None:
        self.work += 1
        if self.work > _MOST_WORK:
            raise _OutOfBudgetError("the proof outgrew its limit on memory")
        if time.monotonic() >= self._deadline:
            raise _OutOfBudgetError(f"the proof ran out of time, after {self._seconds:g} s")


def why_not_covered(net: Network) -> str | None:
    """What puts a network outside the kinds that the proof handles, if anything."""
    if net.readout is None:
        return "the weight file does not say where steps begin (it has no `readout`)"
    if net.memory:
        return "memory modules lie outside the weights, and the proof does not model them"
    if not net.readout.tells_states:
        return "the net does not show the machine's state, as when it interprets a program"
    if not all(map(all, net.encoding.codes.values())):
        return "a symbol's code has the digit 0, so a stack's value does not show where it ends"
    if net.readout.held and net.encoding.width > 1:
        return "a symbol of several digits is held outside its stack"
    return None


def _why_advice_is_not_covered(machine: Automaton[Any], simulator: Simulator) -> str | None:
    if not machine.advice:
        return None
    if simulator.wiring.advice is None:
        return "the file names no advice weight that acts in the first tick alone"
    try:
        simulator.net.read_advice()
    except UndecodableError as error:
        return error.summary
    return None


def prove(lockstep: Lockstep, simulator: Simulator, tested: Report, seconds: float) -> Report:
    """The lockstep must have run the empty input, which shows that the tapes and the blank are the same."""
    machine, net = lockstep.machine, simulator.net
    for symbol in machine.alphabet:
        if symbol not in net.encoding.codes and isinstance(found := lockstep.compare(symbol, 0), Difference):
            return replace(tested, result="differs", counterexample=found)
    if reason := why_not_covered(net) or _why_advice_is_not_covered(machine, simulator):
        return replace(tested, reason=reason)

    budget = _Budget(seconds)
    gaps: list[Gap] = []
    try:
        wiring = Wiring(behind_the_lines(simulator)) if net.lines else simulator.wiring
        induction = Induction(machine, wiring, budget.spend)
        for gap in islice(induction.gaps(), _MOST_GAPS):
            gaps.append(gap)  # one by one, to keep them if the budget runs out
    except _OutOfBudgetError as error:
        if not gaps:
            return replace(tested, result="undecided", reason=str(error))
    if not gaps:
        settled = replace(tested, cases=len(induction.cases), reason=_LINES if net.lines else None)
        return settled if net.lines or tested.unfinished_tests else replace(settled, result="proved")

    budget.work = 0
    if found_input := _confirmed(lockstep, Search(machine, induction.held, induction.cases, gaps), budget):
        return replace(tested, result="differs", counterexample=shrink(lockstep, found_input))
    example = _example(gaps[0], machine, induction.held)
    return replace(tested, result="undecided", reason=gaps[0].reason, open_case=example)


def _confirmed(lockstep: Lockstep, search: Search, budget: _Budget) -> Difference | None:
    """The first candidate on which the literal engine really leaves the machine."""
    # The search does not look deep into a stack. A long run of one symbol takes its value to an extreme.
    runs = ((symbol * _LONG_RUN, _LONG_RUN) for symbol in lockstep.machine.input_alphabet)
    tried: dict[str, int] = {}
    spent = 0
    with suppress(_OutOfBudgetError):
        for word, steps in chain(search.candidates(budget.spend), runs):
            if spent > _MOST_STEPS_CONFIRMING:
                break
            if tried.get(word, -1) <= steps:
                tried[word] = steps + _STEPS_PAST_A_GAP
                if isinstance(outcome := lockstep.compare(word, tried[word]), Difference):
                    return outcome
                spent += outcome.steps + 1
    return None


def _example(gap: Gap, machine: Automaton[Any], held: frozenset[int]) -> OpenCase:
    """One way through the gap's mask."""
    slots = dict.fromkeys(range(4 * machine.tapes), "")
    where = gap.where
    while where.children:
        way = next(way for way, child in enumerate(where.children) if child.high)
        slots[where.slot] += (*machine.alphabet, machine.blank)[way]
        where = where.children[way]
    cells = {stack: slots[cell_slot(stack)] or machine.blank for stack in held if gap.case.state is not None}
    stacks = tuple(cells.get(stack, "") + slots[body_slot(stack)] for stack in range(2 * machine.tapes))
    return OpenCase(Configuration(gap.case.state, stacks), gap.case.rule.span if gap.case.rule else None)
