"""What every prover has in common: the time that it may take, and the ways in which it can end.

A prover never chooses the result of a check. It returns a `Proof`, and `checker.check_model` turns that into
one. So a proof that fails or times out cannot pass, whichever kind of net it was about.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from tmnn.diagnostics import Span
from tmnn.machine.machine import AnyMachine
from tmnn.model.tapes import Configuration


class UnprovedError(Exception):
    """A prover may raise this from any depth, in place of returning `Open`. The message is the reason."""


class OutOfTimeError(Exception):
    """A prover lets this pass, and the user is then told to allow more time."""


class Deadline:
    """The time that one proof may take, counted from now."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    def enforce(self) -> None:
        if time.monotonic() >= self._end:
            raise OutOfTimeError(f"the proof ran out of time, after {self._seconds:g} s")


class DecodingBounds(NamedTuple):
    """What a proof shows of a model that writes tokens, for runs that fit in `context` of them.

    The right token's logit leads by at least `margin`. Each head puts at most `leak` of its attention on
    other positions than the one that it should read.
    """

    context: int
    margin: float
    leak: float


class OpenCase(NamedTuple):
    """A case that the proof could not settle. The stacks go only as deep as it matters to the case.

    The state has its author's name. It is None if there is none, as in a grammar or if the case `is_loading`.
    """

    configuration: Configuration
    rule: Span | None
    is_loading: bool


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What a proof has shown, in so many `cases`. A report has these fields too, unset if there was none."""

    cases: int | None = None
    # The claim is about runs that fit in so many cells, and holds under this much noise.
    cells: int | None = None
    margin: float | None = None
    decoding: DecodingBounds | None = None
    # Whether the cases include the input and output lines.
    covers_lines: bool = False
    # For a net with memory modules, whether float32 is proved never to round. If not, `rounding` says why.
    exact_in_float32: bool | None = None
    rounding: str | None = None


class Proved(Claim):
    """The net runs the machine, as far as the fields say."""


@dataclass(frozen=True)
class Open:
    """The proof failed, or does not cover this net. The net may still be right.

    `candidates` are inputs that may show a fault, each with the steps that it should take to do so. They are
    not trusted: each is run before anything is said about it. They may be generated lazily.
    """

    reason: str
    candidates: Iterable[tuple[str, int]] = ()
    case: OpenCase | None = None


Proof = Proved | Open


@runtime_checkable
class Provable(Protocol):
    def prove(self, machine: AnyMachine, deadline: Deadline) -> Proof:
        """Try to prove that these weights run the machine on every input.

        The two have already agreed on the empty input, so their tapes, blanks and guesses are alike.
        """
