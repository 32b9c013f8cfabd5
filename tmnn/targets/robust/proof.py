"""Proving a robust net equal to a machine, from its weights and its layout alone.

`margin` shows that the weights compute a certain circuit of bits at every tick. One of the two proofs then
shows that this circuit runs the machine. A net may be right and still fail either part, so a failure proves
nothing, and only sends the check looking for an input that differs.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from tmnn.diagnostics import quoted
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.targets.robust.diagrams import InconclusiveError, TimeLimit
from tmnn.targets.robust.layout import BitLayout
from tmnn.targets.robust.margin import Analysis
from tmnn.targets.robust.register_proof import RegisterProof
from tmnn.targets.robust.stream_proof import prove_stream
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.report import Difference, Report
from tmnn.verify.testing import shrink

_LONG_WORDS, _STEPS_FOR_A_SYMBOL = 12, 4


def prove(machine: Machine | Pda, analysis: Analysis | None, layout: BitLayout, seconds: float) -> int:
    """The number of cases that it took. It raises `InconclusiveError` if it cannot conclude."""
    if analysis is None:
        raise InconclusiveError("the weights have no margin: they are too far from any circuit of bits")
    _require_same_terms(machine, layout)
    deadline = TimeLimit(seconds)
    if layout.memory == "stream":
        assert isinstance(machine, Machine)
        return prove_stream(machine, analysis.circuit, layout, deadline)
    try:
        return RegisterProof(machine, analysis.circuit, layout, deadline).prove()
    except RecursionError:
        raise InconclusiveError("a neuron depends on too many cells") from None


def _require_same_terms(machine: Machine | Pda, layout: BitLayout) -> None:
    if isinstance(machine, Pda) != (layout.memory == "stacks"):
        raise InconclusiveError("one of the machine and the net has tapes, and the other stacks")
    if machine.advice:
        raise InconclusiveError("the machine has advice, and the net has not")
    same_symbols = set(machine.alphabet) == set(layout.alphabet) and machine.blank == layout.alphabet[0]
    if machine.tapes != layout.tapes or not same_symbols:
        raise InconclusiveError("the machine and the net differ in their tapes or their symbols")
    if strangers := set(machine.states).symmetric_difference(layout.states):
        raise InconclusiveError(f"only one of the machine and the net has the state {quoted(min(strangers))}")
    for _, state, verdict in layout.halts:
        if state is None or state not in layout.states or verdict != machine.verdict(state):
            raise InconclusiveError(
                f"the machine and the net differ in what it means to stop in {quoted(str(state))}"
            )


def with_proof(
    report: Report,
    lockstep: Lockstep,
    analysis: Analysis | None,
    layout: BitLayout,
    symbols: Sequence[str],
    seconds: float,
) -> Report:
    """What the tests found, with what the proof adds."""
    assert isinstance(lockstep.machine, Machine | Pda)
    try:
        cases = prove(lockstep.machine, analysis, layout, seconds)
    except InconclusiveError as error:
        if difference := _on_long_words(lockstep, layout, symbols):
            return replace(report, result="differs", counterexample=difference)
        return replace(report, reason=str(error))
    assert analysis
    report = replace(report, cases=cases, cells=layout.cells, margin=analysis.margin, reason=None)
    return replace(report, result="undecided" if report.unfinished_tests else "proved")


def _on_long_words(lockstep: Lockstep, layout: BitLayout, symbols: Sequence[str]) -> Difference | None:
    """The usual tests are short, and never reach the far cells."""
    chance, cells = random.Random(0), layout.cells or 0
    for shortfall in range(min(_LONG_WORDS, cells) if symbols else 0):
        word = "".join(chance.choices(symbols, k=cells - shortfall // 3))
        if isinstance(outcome := lockstep.compare(word, _STEPS_FOR_A_SYMBOL * cells), Difference):
            return shrink(lockstep, outcome)
    return None
