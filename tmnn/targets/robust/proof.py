"""Proving a robust net equal to a machine, from its weights and its layout alone.

`margin` shows that the weights compute a certain circuit of bits at every tick. One of the two proofs then
shows that this circuit runs the machine. A net may be right and still fail either part, so a failure proves
nothing, and only sends the check looking for an input that differs.
"""

from tmnn.diagnostics import quoted
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.targets.robust.layout import BitLayout
from tmnn.targets.robust.margin import Analysis
from tmnn.targets.robust.register_proof import RegisterProof
from tmnn.targets.robust.stream_proof import prove_stream
from tmnn.verify.provable import Deadline, Open, Proof, Proved, UnprovedError


def prove(machine: Machine | Pda, analysis: Analysis | None, layout: BitLayout, deadline: Deadline) -> Proof:
    """See `Provable.prove`."""
    try:
        if analysis is None:
            raise UnprovedError("the weights have no margin: they are too far from any circuit of bits")
        _require_same_terms(machine, layout)
        if layout.memory == "stream":
            assert isinstance(machine, Machine)
            cases = prove_stream(machine, analysis.circuit, layout, deadline)
        else:
            cases = RegisterProof(machine, analysis.circuit, layout, deadline).prove()
    except (UnprovedError, RecursionError) as error:
        reason = "a neuron depends on too many cells" if isinstance(error, RecursionError) else str(error)
        return Open(reason)
    return Proved(cases=cases, cells=layout.cells, margin=analysis.margin)


def _require_same_terms(machine: Machine | Pda, layout: BitLayout) -> None:
    if isinstance(machine, Pda) != (layout.memory == "stacks"):
        raise UnprovedError("one of the machine and the net has tapes, and the other stacks")
    if machine.advice:
        raise UnprovedError("the machine has advice, and the net has not")
    same_symbols = set(machine.alphabet) == set(layout.alphabet) and machine.blank == layout.alphabet[0]
    if machine.tapes != layout.tapes or not same_symbols:
        raise UnprovedError("the machine and the net differ in their tapes or their symbols")
    if strangers := set(machine.states).symmetric_difference(layout.states):
        raise UnprovedError(f"only one of the machine and the net has the state {quoted(min(strangers))}")
    for _, state, verdict in layout.halts:
        if state is None or state not in layout.states or verdict != machine.verdict(state):
            raise UnprovedError(
                f"the machine and the net differ in what it means to stop in {quoted(str(state))}"
            )
