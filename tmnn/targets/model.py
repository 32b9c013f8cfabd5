"""A model: weights that run a machine. It is what a target gives, and all that the commands know of one.

A new kind of model needs its attributes, `start` and `to_bytes`. It then has `run`, `trace`, `inspect`, and a
`check` that tests it. One that can be proved overrides `check`, as `clip` does.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.levels.runs import Runnable
from tmnn.levels.tapes import Stacks

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.verify.report import Report
    from tmnn.verify.testing import Trials
    from tmnn.views.attention import Attention


class Model(Runnable):
    target: str
    default_input: str = ""
    default_head: int = 0
    warnings: tuple[Diagnostic, ...] = ()
    # Why its `check` is not a proof.
    unproved = "the proof does not cover this kind of model"

    @abstractmethod
    def to_bytes(self) -> bytes:
        """Its file, whose `meta` names the target."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `inspect --json` prints, which includes `target`, `neurons` and `weights`."""

    def quick_facts(self) -> dict[str, Any]:
        """The facts, less any that take long to find and that only `inspect` shows."""
        return self.facts()

    def description(self) -> Iterator[tuple[str, object]]:
        """What `inspect` prints, as labels and values."""
        yield from self.facts().items()

    @property
    def step_cost(self) -> int:
        """How many times a small net's step one of its own costs. `check` tests that much less by default."""
        return 1

    def covering(self, word: str, *further_tapes: str) -> Self:
        """Unlike a machine with wildcards, a model cannot take on the new symbols of an input."""
        return self

    def without_advice(self) -> Self:
        raise TmnnError("this model's advice cannot be replaced")

    def attention(self, stacks: Stacks, max_steps: int) -> "Attention":
        """Where its heads attend in a run from these stacks, if its target has the feature ATTENTION."""
        raise TmnnError("this model has no attention")

    def check(
        self, machine: "Machine | Pda", trials: "Trials", symbols: Sequence[str], seconds: float | None
    ) -> "Report":
        """Test it on words of these symbols. Unless `seconds` is None, also prove it within that time."""
        from tmnn.verify.lockstep import Lockstep
        from tmnn.verify.testing import run_tests

        report = run_tests(Lockstep(machine, self), trials, symbols, self.step_cost)
        return replace(report, reason=report.reason or (None if seconds is None else self.unproved))
