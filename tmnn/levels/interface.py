"""A network's interface says which neurons to read, and what they mean. These are its parts."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from tmnn.levels.tapes import Verdict

Rational = int | Fraction


class Halt(NamedTuple):
    """The run has ended, in this state and with this verdict, once this neuron is 1."""

    neuron: int
    state: str | None
    verdict: Verdict


class ProgramCounter(NamedTuple):
    """One neuron holds a `whole` program, a digit an instruction, and others the `rest` still to scan."""

    whole: int
    rest: tuple[int, ...]
    base: int


class Readout(NamedTuple):
    """How to read a configuration mid-run.

    A step begins at each tick at which a neuron of `states` is 1; its state is None if it does not tell
    which. A stack in `held` then has its top symbol outside its value: that symbol's digit is the
    blank's, plus the weighted sum given.
    """

    states: Mapping[int, str | None]
    held: Mapping[int, Mapping[int, int]]
    counter: ProgramCounter | None = None

    @property
    def tells_states(self) -> bool:
        return None not in self.states.values()


class Pace(NamedTuple):
    """Within `extra + n * per_step` ticks the network has halted, or begun step n + 1."""

    per_step: int
    extra: int

    def ticks_for(self, steps: int) -> int:
        return self.extra + steps * self.per_step
