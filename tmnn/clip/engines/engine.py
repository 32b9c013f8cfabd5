"""What a run asks of an engine. All engines give the same activations at every tick."""

from typing import Protocol

from tmnn.clip.interface import Activations, Halt
from tmnn.model.tapes import Stacks


class Engine(Protocol):
    @property
    def halt(self) -> Halt | None:
        """The halt whose neuron is 1 at the present tick, if any is."""

    @property
    def begins_step(self) -> bool:
        """Whether the network marks the beginning of a step at the present tick."""

    @property
    def stuck(self) -> bool:
        """Whether another engine has to take the next tick."""

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        """Run until it halts, or `ticks` have passed, or `steps` have begun. Return what is left of both.

        It may return sooner, if it is stuck or has been at work for a while.
        """

    def activations(self, depth: int | None = None) -> Activations:
        """The present activations. Writing out a deep stack's value takes time, which a `depth` saves.

        The engine may then give the activations for shorter stacks: each cut off somewhere below that depth,
        with one more symbol to stand for the rest, which is a blank only if all the rest is.
        """

    def read_stacks(self) -> Stacks:
        """What `ClipNet.read_stacks` finds in the present activations."""
