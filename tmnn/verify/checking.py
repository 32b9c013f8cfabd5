"""The one way from a machine and a net to a result, for every kind of net.

First the two are tested. If they agree, the net's prover runs. If that leaves something open, the inputs that
it suggests are run for real. Only a finished proof gives `proved`, and only a real run gives `differs`.
"""

from collections.abc import Iterable, Sequence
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
from tmnn.verify.report import Difference, Report
from tmnn.verify.testing import Trials, run_tests, shrink

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda

_MOST_STEPS_CONFIRMING = 15_000
# A fault may take a while to show in a configuration.
_STEPS_PAST_A_CANDIDATE = 40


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
    report = run_tests(lockstep, trials, symbols, model.step_cost)
    if seconds is not None and report.result in ("agreed", "undecided") and not report.reason:
        report = _concluded(report, _attempt_proof(machine, model, Deadline(seconds)), lockstep)
    found = report.counterexample
    return replace(report, counterexample=lockstep.explained(found)) if found else report


def _attempt_proof(machine: "Machine | Pda", model: Checkable, deadline: Deadline) -> Proof:
    if not isinstance(model, Provable):
        return Open(model.unproved)
    try:
        return model.prove(machine, deadline)
    except UnprovedError as error:
        return Open(str(error))
    except OutOfTimeError as error:
        return TimedOut(str(error))


def _concluded(tested: Report, proof: Proof, lockstep: Lockstep) -> Report:
    """The result, from tests that found no difference and from the outcome of the proof."""
    if isinstance(proof, Proved):
        return replace(tested, result="undecided" if tested.unfinished_tests else "proved", **vars(proof))
    unproved = replace(tested, result="undecided", reason=proof.reason)
    if isinstance(proof, TimedOut):
        return replace(unproved, hint="raise --timeout, or add --no-proof to settle for the tests")
    if found := _first_confirmed(lockstep, proof.candidates):
        return replace(tested, result="differs", counterexample=shrink(lockstep, found))
    return replace(unproved, open_case=proof.case, hint="add --no-proof to settle for the tests")


def _first_confirmed(lockstep: Lockstep, candidates: Iterable[tuple[str, int]]) -> Difference | None:
    """The first candidate on which the net really differs from the machine."""
    steps_tried: dict[str, int] = {}
    spent = 0
    # A prover's search for candidates goes on under its deadline.
    with suppress(OutOfTimeError, UnprovedError):
        for word, steps in candidates:
            if spent > _MOST_STEPS_CONFIRMING:
                break
            if steps_tried.get(word, -1) <= steps:
                steps_tried[word] = steps + _STEPS_PAST_A_CANDIDATE
                if isinstance(outcome := lockstep.compare(word, steps_tried[word]), Difference):
                    return outcome
                spent += outcome.steps + 1
    return None
