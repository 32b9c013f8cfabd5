"""A model is weights that run a machine. It is what a target gives, and all that most commands know of one.

A new kind of model needs its attributes and the four abstract methods. It then has `run`, `trace`, `inspect`,
and a `check` that tests it. What only some models can do is a protocol below, and a command refuses a model
whose class does not implement the one that it needs.

A *target* is a construction that turns a machine into weights, such as `realtime` or `transformer`.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeGuard, runtime_checkable

from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.model.lowering import Lowering
from tmnn.model.runs import Runnable
from tmnn.model.tapes import CYCLES_REJECT, NO_BLANK, Stacks, require_unreserved

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

    from tmnn.model.archives import ModelFile
    from tmnn.model.files import StrPath


class Model(Runnable):
    """`warnings` are what the reader of its file noticed."""

    target: str
    name: str | None = None
    default_input: str = ""
    default_head: int = 0
    warnings: tuple[Diagnostic, ...] = ()
    # Why it has no proof, unless it is `Provable`.
    unproved = "the proof does not cover this kind of model"

    # The keys of its file's metadata that are no part of the model itself. Saving it keeps them.
    annotations: dict[str, Any]
    # This, `reserved` and `covering` let a model stand wherever a machine is run.
    nondeterministic = False

    @cached_property
    def lowering(self) -> Lowering:  # type: ignore[override]
        return Lowering.read(self.annotations)

    @property
    def reserved(self) -> Mapping[str, str]:
        """What no input may hold, with a hint for each: the blank, if the machine's format bars it."""
        hint = self.annotations.get(NO_BLANK)
        return {self.alphabet[0]: str(hint)} if hint else {}

    @property
    def cycles_reject(self) -> bool:
        return self.annotations.get(CYCLES_REJECT) is True

    def covering(self, word: str, *further_tapes: str) -> Self:
        """The model itself, once the word is known to hold no `reserved` character.

        A machine's method of this name may add the input's new symbols to its alphabet. A model cannot do
        that.
        """
        require_unreserved(word, self.reserved, self.alphabet)
        return self

    @classmethod
    @abstractmethod
    def from_file(cls, file: "ModelFile") -> Self:
        """The model that `to_bytes` wrote, perhaps edited since."""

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

    def without_advice(self) -> Self:
        """With no digits of its own on its advice tape, so that a run can be given others."""
        raise TmnnError("this model's advice cannot be replaced")

    @property
    def room(self) -> int | None:
        """The length of the longest input that `check` should try, or None if any length fits."""
        return None


@runtime_checkable
class Exportable(Protocol):
    def export(self, path: "StrPath | None", dtype: str | None, layout: str | None) -> Any:
        """Write a file or a folder for another program, and give the way into and out of it."""


@runtime_checkable
class TorchConvertible(Protocol):
    def to_torch(self, dtype: "torch.dtype | None", cell: str | None) -> Any:
        """A `torch.nn.Module` whose parameters are the weights."""


class HeadPattern(NamedTuple):
    """`weights` has a row for each token. What the head gives is used only in the rows that `matter`."""

    title: str
    weights: "NDArray[np.float32]"
    matter: "NDArray[np.bool_]"


class Attention(NamedTuple):
    """What a model hands over for a plot of its attention."""

    title: str
    notes: Sequence[str]
    tokens: Sequence[str]
    layers: Sequence[Sequence[HeadPattern]]


@runtime_checkable
class Attending(Protocol):
    def attention(self, stacks: Stacks, max_steps: int) -> Attention:
        """Where its heads attend in a run from these stacks."""


class NetModule(Protocol):
    """What `tmnn.to_torch` gives. It is known by its method, so that PyTorch need not be imported."""

    def to_net(self) -> Model: ...


def is_module(value: object) -> TypeGuard[NetModule]:
    """Whether the value is a PyTorch module that can give a net.

    It asks for the method, since from Python 3.12 on `isinstance` would miss one that a wrapper passes
    through, as that of `torch.compile` does.
    """
    return hasattr(value, "to_net")
