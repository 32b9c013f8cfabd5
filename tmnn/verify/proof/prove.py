"""From a report on tests to a report on all inputs: a proof, a confirmed input, or an honest "undecided"."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from tmnn.diagnostics import quoted
from tmnn.engines.run import Simulator
from tmnn.levels.automaton import Automaton
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.proof.cases import Case
from tmnn.verify.proof.induction import Gap, Induction
from tmnn.verify.proof.search import Search, example
from tmnn.verify.report import Difference, Report
from tmnn.verify.testing import shrink

# Functions made and ticks taken. This many fit in about a gigabyte.
_MOST_WORK = 1_500_000
_MOST_GAPS = 40
_MOST_STEPS_CONFIRMING = 15_000
_LONG_RUN = 100
# A fault may take a while to show in a configuration.
_STEPS_PAST_A_GAP = 40
_RANDOM_WORDS = 40
# The work grows with the square of this, and no float holds nearly as many.
_LARGEST_CHUNK = 64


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
    if not net.readout.tells_states:
        return "the net does not show the machine's state, as when it interprets a program"
    if not net.encoding.shows_depth:
        return "a symbol's code has the digit 0, so a stack's value does not show where it ends"
    if net.bits and (net.readout.held or net.pad or net.memory):
        return "the stacks hold bits, yet the net has padding, memory modules or a top held outside its stack"
    if net.readout.held and net.encoding.width > 1:
        return "a symbol of several digits is held outside its stack"
    if memory := net.memory:
        if len(set(memory.neurons).difference(*net.stacks)) < len(memory.neurons):
            return "a memory module shares a neuron with a module or a stack"
        if net.pad or memory.chunk > _LARGEST_CHUNK:
            return f"the net has memory modules, and padding or more than {_LARGEST_CHUNK} symbols in a chunk"
    if lines := net.lines:
        if not sorted(lines.symbols) == sorted(lines.data.values()) == sorted(net.alphabet):
            return "the lines in and out are not one for each symbol"
        if not lines.latency:
            return "the lines are said to load the tapes in no time"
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
    if net.bits and not machine.bits:
        return replace(tested, reason="the net's stacks hold only bits, and the machine has no `bits: yes`")
    if reason := why_not_covered(net) or _why_advice_is_not_covered(machine, simulator):
        return replace(tested, reason=reason)

    budget = _Budget(seconds)
    gaps: list[Gap] = []
    try:
        induction = Induction(machine, simulator.wiring, budget.spend)
        for gap in islice(induction.gaps(), _MOST_GAPS):
            gaps.append(gap)  # one by one, to keep them if the budget runs out
    except _OutOfBudgetError as error:
        if not gaps:
            return replace(tested, result="undecided", reason=str(error))
    if not gaps:
        settled = replace(tested, cases=len(induction.cases), covers_lines=bool(net.lines))
        if induction.rounding:
            rounding = induction.rounding.why_it_may_round()
            settled = replace(settled, exact_in_float32=rounding is None, rounding=rounding)
        return settled if tested.unfinished_tests else replace(settled, result="proved")

    budget.work = 0
    if found_input := _confirmed(lockstep, _candidates(machine, net, induction, gaps, budget)):
        return replace(tested, result="differs", counterexample=shrink(lockstep, found_input))
    case, where, reason = gaps[0]
    if isinstance(case, Case):
        open_case = example(machine, induction, case, where)
        return replace(tested, result="undecided", reason=reason, open_case=open_case)
    failure = f"a case of the lines fails in the phase {quoted(case.phase)}, where {reason}"
    return replace(tested, result="undecided", reason=f"{failure}; no input was found that shows a fault")


def _candidates(
    machine: Automaton[Any], net: Network, induction: Induction, gaps: list[Gap], budget: _Budget
) -> Iterator[tuple[str, int]]:
    """Inputs that may show a gap, each with the steps that it should take."""
    # A fault of the lines or the modules depends less on the rules than on a word's length and its blanks.
    chance = random.Random(0)
    for number in range(_RANDOM_WORDS if net.lines or net.memory else 0):
        yield "".join(chance.choices(machine.alphabet, k=chance.randint(1, number + 1))), _LONG_RUN
    yield from Search(machine, induction, gaps).candidates(budget.spend)
    # The search does not look deep into a stack. A long run of one symbol takes its value to an extreme.
    yield from ((symbol * _LONG_RUN, _LONG_RUN) for symbol in machine.input_alphabet)


def _confirmed(lockstep: Lockstep, candidates: Iterator[tuple[str, int]]) -> Difference | None:
    """The first candidate on which the literal engine really leaves the machine."""
    tried: dict[str, int] = {}
    spent = 0
    with suppress(_OutOfBudgetError):
        for word, steps in candidates:
            if spent > _MOST_STEPS_CONFIRMING:
                break
            if lockstep.machine.bits:
                word = word.replace("_", "")
            if tried.get(word, -1) <= steps:
                tried[word] = steps + _STEPS_PAST_A_GAP
                if isinstance(outcome := lockstep.compare(word, tried[word]), Difference):
                    return outcome
                spent += outcome.steps + 1
    return None
