"""A model: weights that run a machine. It is what a target gives, and all that the commands know of one.

A new kind of model needs its attributes, `start` and `to_bytes`. It then has `run`, `trace`, `inspect`, and a
`check` that tests it. One that can be proved is also `Provable`.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.levels.runs import Runnable
from tmnn.levels.tapes import Stacks

if TYPE_CHECKING:
    from tmnn.views.attention import Attention


class Model(Runnable):
    target: str
    default_input: str = ""
    default_head: int = 0
    warnings: tuple[Diagnostic, ...] = ()
    # Why it has no proof, unless it is `Provable`.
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

    @property
    def room(self) -> int | None:
        """The length of the longest input that `check` should try, or None if any length fits."""
        return None

    def covering(self, word: str, *further_tapes: str) -> Self:
        """Unlike a machine with wildcards, a model cannot take on the new symbols of an input."""
        return self

    def without_advice(self) -> Self:
        raise TmnnError("this model's advice cannot be replaced")

    def attention(self, stacks: Stacks, max_steps: int) -> "Attention":
        """Where its heads attend in a run from these stacks, if its target has the feature ATTENTION."""
        raise TmnnError("this model has no attention")
