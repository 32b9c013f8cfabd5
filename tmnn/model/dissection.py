"""What a model that computes in floats must offer, so that it can be ablated, recorded and decompiled.

Its memory has *columns*: one for each tape of a Turing machine, or for each stack of a PDA. Tape t has the
stacks 2t, on the left, and 2t + 1. A stack's top is under its column's head, and it gets deeper to the right.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.model.lowering import Lowering
from tmnn.model.model import Model
from tmnn.model.tapes import Stacks, UndecodableError, Verdict

# For each column a move, what is written under the head before it, and on a stack what L then pushes.
# A write of None leaves the cell as it is.
Actions = Sequence[tuple[str, str | None, str | None]]
# What a model does in one step: its actions and next state, its verdict, or how it fails to be a machine.
Response = tuple[Actions, str] | Verdict | UndecodableError
# Given a state, it tries the model on the symbols that can be under the heads, and gives the responses.
Probe = Callable[[str], Iterable[tuple[Sequence[str], Response]]]


class Watched(NamedTuple):
    """Arrays with a row for each tick from 1 on. `extras` go into a recording under their names.

    `places` has each column's head as a step begins, counted from any fixed cell.
    """

    activations: Any
    places: Any
    extras: Mapping[str, Any]


class Dissectable(Model):
    """`rule_numbers` has the rule that a neuron was compiled from, under its name. No file holds it."""

    rule_numbers: Mapping[str, int] = {}
    # Whether its columns are stacks, and whether it tells keeping a symbol from writing that symbol again.
    on_stacks: bool
    spells_writes = False

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The neurons, in the order of their activations."""

    @abstractmethod
    def ablated(self, held: Collection[int]) -> Self:
        """The model with these neurons off. It is an edit of the weights."""

    @abstractmethod
    def watch(self, stacks: Stacks, max_steps: int, ticks: int) -> Watched:
        """The first ticks of the run from these stacks."""

    @abstractmethod
    def probe(self) -> Probe:
        """A way to ask the weights what they do."""

    def index(self, neuron: str) -> int:
        """The position of the neuron with this name."""
        if neuron not in self.names:
            hint = did_you_mean(neuron, self.names) or "`tmnn trace -o` saves them, as `names`"
            raise TmnnError(f"no neuron is named {quoted(neuron)}", hint)
        return self.names.index(neuron)

    def rule_by_rule(self) -> Self:
        """The same model, whose runs count every rule as a step and show every state as it is."""
        plain = copy(self)
        plain.lowering = Lowering()
        return plain
