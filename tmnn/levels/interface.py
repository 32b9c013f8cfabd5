"""The parts of a network's interface: which neurons to read, and what they mean."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from tmnn.levels.tapes import Verdict

Rational = int | Fraction


class Halt(NamedTuple):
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


class Lines(NamedTuple):
    """Input and output a symbol a tick: x(t+1) = clip(W x(t) + U u(t) + b, 0, 1).

    `weights[neuron][line]` is U. While the input lasts, line 0 is 1, and so is line i + 1 for
    `symbols[i]`. The tapes are loaded `latency` ticks after it ends. After the halt, at each tick at which
    `valid` is 1 one neuron of `data` gives a symbol of the output, until `done` is 1.
    """

    weights: Mapping[int, Mapping[int, Rational]]
    symbols: tuple[str, ...]
    latency: int
    valid: int
    data: Mapping[int, str]
    done: int


class AdviceWeight(NamedTuple):
    """The weight from `source` to `target` is the value of the advice, under the padding, for this tape."""

    tape: int
    source: int
    target: int


class Module(NamedTuple):
    """A stack of values, which acts after each tick.

    If `push` is above 0, it stores that value and zeroes the neuron. Then if `pop` is 0, it moves its newest
    value there, or a chunk of blanks if it has none.
    """

    push: int
    pop: int


class Memory(NamedTuple):
    """A module for each stack. Below a stack's neurons lies its `pop` neuron, and then what is stored.

    Loading cuts a stack into chunks of this many symbols.
    """

    chunk: int
    modules: tuple[Module, ...]
