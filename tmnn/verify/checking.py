"""The one way from a machine and a net to a result, for every kind of net.

First the two are tested. If they agree, the net's prover runs. If that leaves something open, the inputs that
it suggests are run, and then ever longer ones. Only a finished proof gives `proved`, only a real run gives
`differs`, and `agreed` means that no proof was asked for.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from tmnn.levels.runs import Runnable
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.provable import (
    Deadline,
    Open,
    OutOfTimeError,
    Proof,
    Provable,
    Proved,
    TimedOut,
    UnprovedError,
)
from tmnn.verify.report import Report
from tmnn.verify.testing import Tester, Trials

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda


class Checkable(Protocol):
    """What `check_model` needs of a model, besides running it."""

    # Why it has no proof, unless it is `Provable`.
    unproved: str

    @property
    def step_cost(self) -> int:
        """How many times a small net's step one of its own costs. It is tested that much less by default."""

    @property
    def room(self) -> int | None:
        """The length of the longest input that is worth trying, or None if any length fits."""


@runtime_checkable
class HasOwnLockstep(Protocol):
    """A model that is tested in a way of its own, such as to name the neuron that is wrong."""

    def lockstep(self, machine: "Machine | Pda") -> Lockstep: ...


def check_model(
    machine: "Machine | Pda", model: Checkable, trials: Trials, symbols: Sequence[str], seconds: float | None
) -> Report:
    """Test the model on words of these symbols. Unless `seconds` is None, also prove it within that time."""
    assert isinstance(model, Runnable)
    lockstep = model.lockstep(machine) if isinstance(model, HasOwnLockstep) else Lockstep(machine, model)
    tester = Tester(lockstep, trials, symbols, model.step_cost)
    tester.run_usual_tests(model.room)
    tested = tester.report()
    if tested.result in ("failed", "differs") or tested.reason or trials.word is not None:
        return tested
    if seconds is None:
        if trials.random != 0:
            tester.run_long_words(model.room)
        return tester.report()

    proof = _attempt_proof(machine, model, Deadline(seconds))
    if isinstance(proof, Proved):
        return replace(tested, result="undecided" if tested.unfinished_tests else "proved", **vars(proof))
    case, hint = None, "add --no-proof to settle for the tests"
    if isinstance(proof, TimedOut):
        hint = f"raise --timeout, or {hint}"
    else:
        case = proof.case
        # A prover's search for candidates goes on under its own limits.
        with suppress(OutOfTimeError, UnprovedError):
            tester.confirm(proof.candidates)
    tester.run_long_words(model.room)
    if tester.difference:
        return tester.report()
    return replace(tester.report(), result="undecided", reason=proof.reason, open_case=case, hint=hint)


def _attempt_proof(machine: "Machine | Pda", model: Checkable, deadline: Deadline) -> Proof:
    if not isinstance(model, Provable):
        return Open(model.unproved)
    try:
        return model.prove(machine, deadline)
    except UnprovedError as error:
        return Open(str(error))
    except OutOfTimeError as error:
        return TimedOut(str(error))
