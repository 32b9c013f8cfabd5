"""The proof that a circuit without cells runs a machine tries all that the two can do together.

The neurons at one tick have taken in a symbol, and those of the next show what the machine does with it. So a
*case* is the neurons that affect later ones, the machine's state, and that symbol. From each case the circuit
ticks once for every input line, and for none.
"""

import numpy as np

from tmnn.diagnostics import quoted
from tmnn.levels.machine import Machine
from tmnn.targets.robust.layout import BitLayout, Bits
from tmnn.targets.robust.margin import BitCircuit
from tmnn.verify.provable import Deadline, UnprovedError

_MOST_CASES = 200_000


def prove_stream(machine: Machine, circuit: BitCircuit, layout: BitLayout, deadline: Deadline) -> int:
    """The number of cases."""
    symbols = [*layout.alphabet, machine.blank]
    fed = np.vstack([circuit.feeds.T, np.zeros_like(circuit.constants)]) + circuit.constants
    matters = np.isin(np.arange(len(layout.names)), circuit.columns)
    signals = [layout.step, *layout.endings]
    halts = {halt.state: halt.neuron for halt in layout.halts}
    seen: set[tuple[bytes, str, str]] = set()
    pending: list[tuple[Bits, str, str]] = []

    def tick(x: Bits) -> Bits:
        """The next neurons for each line, as [lines, neurons]."""
        return np.asarray(fed + np.bincount(circuit.rows, circuit.values * x[circuit.columns], len(x)) >= 1)

    def require(ticked: Bits, neurons: list[int], on: set[int | None], when: str) -> None:
        wrong = np.atleast_2d(ticked)[:, neurons] != [neuron in on for neuron in neurons]
        if wrong.any():
            name = layout.names[neurons[wrong.any(axis=0).argmax()]]
            raise UnprovedError(f"{quoted(name)} may be wrong {when}")

    def begin_step(ticked: Bits, state: str, under_head: list[str], when: str) -> None:
        require(ticked, [*signals, *layout.states.values()], {layout.step, layout.states[state]}, when)
        for x, symbol in zip(ticked & matters, under_head, strict=True):
            if (case := (np.flatnonzero(x).tobytes(), state, symbol)) not in seen:
                seen.add(case)
                pending.append((x.copy(), state, symbol))

    require(circuit.initial, signals, set(), "at the first tick")
    begin_step(tick(circuit.initial), machine.start, symbols, "at the first step")
    while pending:
        deadline.enforce()
        if len(seen) > _MOST_CASES:
            raise UnprovedError("it needs too much memory")
        x, state, symbol = pending.pop()
        ticked, when = tick(x), f"after reading {quoted(symbol)} in {quoted(state)}"
        if not (rule := machine.rule_for(state, (symbol,))):
            if state not in halts:
                raise UnprovedError(f"the machine can stop in {quoted(state)}, which has no halt neuron")
            require(ticked, signals, {halts[state]}, when)
            continue
        written, stays = rule.writes[0] or symbol, rule.moves == ("S",)
        # After a stay the lines are a symbol ahead of the head, so the machine must read no more.
        if rule.moves == ("L",) or (stays and machine.rule_for(rule.next, (written,))):
            raise UnprovedError("the machine reads a cell twice, and the net has no cells")
        assert layout.stayed is not None
        require(ticked, [layout.stayed], {layout.stayed} if stays else set(), when)
        if (layout.held(ticked) != layout.codes(written)).any():
            raise UnprovedError(f"the symbol written may be wrong {when}")
        begin_step(ticked, rule.next, [written] * len(symbols) if stays else symbols, when)
    return len(seen)
