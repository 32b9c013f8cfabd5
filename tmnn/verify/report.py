"""What a check found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tmnn.diagnostics import Span
from tmnn.levels.automaton import Example
from tmnn.levels.tapes import Configuration, Result, Verdict
from tmnn.verify.provable import DecodingBounds as DecodingBounds
from tmnn.verify.provable import OpenCase


class Snapshot(NamedTuple):
    """A configuration and, if the run has ended in it, the verdict."""

    configuration: Configuration
    verdict: Verdict | None = None


class WrongNeuron(NamedTuple):
    """`expected` is what a fresh compile has there, if that is how the neuron was found."""

    name: str
    tick: int
    found: tuple[int, int]
    expected: tuple[int, int] | None = None


@dataclass(frozen=True)
class Difference:
    """After `step` steps on `input`, `level` has `found` where the machine has `expected`.

    `found` is a sentence when there is no configuration to show. `rule` is where the rule stands that the
    network was carrying out.
    """

    input: str
    step: int
    level: Literal["pda", "net"]
    expected: Snapshot
    found: Snapshot | str
    neuron: WrongNeuron | None = None
    rule: Span | None = None


class Tested(NamedTuple):
    test: Example
    result: Result


@dataclass(frozen=True)
class Report:
    """`inputs` were run, for `steps` in all. `unfinished` of them ran out of steps; `outgrown`, of memory.

    `max_length` is the length up to which all inputs were due to be run. `cases` is how many the proof
    settled, if it succeeded, and `reason` says what is not proved, if a proof was asked for. `advice` says
    which advice the machine was given. `compared` names what ran in lockstep, unless only the ends did.
    `tests_apply` is False if the `test` lines were written for other advice than the net's.
    `covers_lines` says that the cases include input and output lines. Once a net with memory modules is
    proved, `exact_in_float32` says whether it is also proved never to round. If not, `rounding` says why.
    A `guessing` machine has its guesses on its last tape.
    """

    result: Literal["proved", "agreed", "differs", "undecided", "failed"]
    blank: str
    inputs: int = 0
    steps: int = 0
    unfinished: int = 0
    outgrown: int = 0
    max_length: int | None = None
    tests: int = 0
    failed_tests: tuple[Tested, ...] = ()
    unfinished_tests: tuple[Tested, ...] = ()
    # A proof may hold only for runs that fit in so many cells, and may hold under this much noise.
    cells: int | None = None
    margin: float | None = None
    counterexample: Difference | None = None
    cases: int | None = None
    reason: str | None = None
    hint: str | None = None
    open_case: OpenCase | None = None
    decoding: DecodingBounds | None = None
    advice: str | None = None
    compared: str | None = None
    tests_apply: bool = True
    covers_lines: bool = False
    exact_in_float32: bool | None = None
    rounding: str | None = None
    guessing: bool = False
