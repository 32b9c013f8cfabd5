"""What a check found.

A check runs a machine and a net in *lockstep*: side by side, comparing them at every step. It then tries to
prove them alike. `checker` has the procedure.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tmnn.checking.provable import Claim, OpenCase
from tmnn.diagnostics import Span
from tmnn.machine.automaton import Example
from tmnn.model.tapes import Configuration, Result, Verdict


class Snapshot(NamedTuple):
    """A configuration and, if the run has ended in it, the verdict."""

    configuration: Configuration
    verdict: Verdict | None = None


class WrongNeuron(NamedTuple):
    """`expected` is what a fresh compile has there, if that is how the neuron was found.

    Both it and `found` are a numerator and a denominator.
    """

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
class Report(Claim):
    """The `result` of a check, and what it rests on."""

    result: Literal["proved", "agreed", "differs", "undecided", "failed"]
    blank: str

    # So many inputs ran in lockstep, for so many steps in all. Some ran out of steps, and some out of room.
    inputs: int = 0
    steps: int = 0
    unfinished: int = 0
    outgrown: int = 0
    # All inputs up to this length were due to be run.
    max_length: int | None = None
    # The machine's rules, and how many of them some input fired.
    rules: int = 0
    rules_fired: int = 0
    # What ran in lockstep, or None if only the ends of runs could be compared.
    compared: str | None = None
    counterexample: Difference | None = None
    # Whether the machine has guesses on its last tape, and which advice it was given.
    guessing: bool = False
    advice: str | None = None
    # False if only one of the two takes several rules for one step, so that `run` counts them differently.
    counts_alike: bool = True

    # The `test` lines, and those that the machine fails or does not finish.
    tests: int = 0
    failed_tests: tuple[Tested, ...] = ()
    unfinished_tests: tuple[Tested, ...] = ()
    # On how many of them the net was compared only in part, for want of steps or of room.
    tests_cut_short: int = 0
    tests_outgrown: int = 0
    # False if they were written for other advice than the net's.
    tests_apply: bool = True

    # The pattern that an input had to match to count.
    only: str | None = None
    # For a trained net, the symbols that it reads, and the length up to which its faults were sought.
    symbols: tuple[str, ...] = ()
    searched: int | None = None

    # If a proof was asked for and did not succeed: why, where, and what the user can do.
    reason: str | None = None
    open_case: OpenCase | None = None
    hint: str | None = None

    def __bool__(self) -> bool:
        """Whether the check passed, so that `assert tmnn.check(machine, net)` fails on any other result."""
        return self.result in ("proved", "agreed")
