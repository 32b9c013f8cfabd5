"""What counts as a difference between two runs, and the report that a comparison gives.

One machine is the *reference*, and its result is called `expected`. The other's is `found`. `By` says what
must be the same: the verdict, the output on the first tape, both, or JFLAP's output, which runs from the head
to the next blank. A *transducer* is a Mealy or Moore machine. It rejects by getting stuck.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tmnn.checking.explorer import SymbolicEnd
from tmnn.machine.automaton import Example
from tmnn.model.tapes import Result, Stop

By = Literal["verdict", "output", "both", "jflap-output"]


class Disagreement(NamedTuple):
    """What the reference did on an input, and what the other did. `test` is the test that failed, if any."""

    input: str
    expected: Result
    found: Result
    test: Example | None = None


@dataclass(frozen=True)
class Comparison:
    """The result of comparing one machine with a reference, on inputs made of the `alphabet`.

    - `equivalent` is proved, as `reason` says.
    - `agreed` only means that a search found no difference. It tried every input of up to `covered` symbols,
      and others of up to `longest`. It passed over `uncompared` inputs, on which the reference did not stop.
    - `differs` has a `counterexample`, which is the first of a few `mistakes`. A machine whose `kind` is not
      allowed has a `reason` instead.
    - `undecided` has a `reason`, which names the option that would settle it. `suspect` is the input, if
      there is one, that may or may not show a difference.

    The `score` is 1 for a pass, less for a difference, and None while the result is undecided.
    """

    result: Literal["equivalent", "agreed", "differs", "undecided"]
    by: By
    alphabet: tuple[str, ...]
    counterexample: Disagreement | None = None
    suspect: Disagreement | None = None
    reason: str | None = None
    covered: int | None = None
    longest: int | None = None
    uncompared: int = 0
    warnings: tuple[str, ...] = ()
    kind: str = "tm"
    score: float | None = None
    mistakes: tuple[Disagreement, ...] = ()

    @property
    def passed(self) -> bool:
        return self.result in ("equivalent", "agreed")

    def __bool__(self) -> bool:
        return self.passed

    def undecided(self, reason: str, suspect: Disagreement | None = None) -> "Comparison":
        return replace(self, result="undecided", counterexample=None, suspect=suspect, reason=reason)


def has_stopped(result: Result | SymbolicEnd) -> bool:
    return result.verdict in ("accept", "reject", "halt")


def is_out_of_room(result: Result) -> bool:
    """Whether a run ended for want of memory, advice or precision, which says nothing about its machine."""
    # Each of those sets `error`. So does a net whose neurons spell no configuration, but that is its fault.
    return bool(result.error) and result.verdict is not Stop.UNDECODABLE


@dataclass(frozen=True)
class Judge:
    """The rules for comparing runs of the reference ("ours") with runs of one other machine ("theirs").

    `symbols` are those that the reference can have on its tape, or be given. With `other_must_accept`, the
    other's tape is an output only if it accepts: a Mealy machine that gets stuck leaves its input there.
    With `stuck_together`, as for two such machines, it must also get stuck wherever the reference does.
    """

    by: By
    blank: str
    other_blank: str
    symbols: frozenset[str]
    other_must_accept: bool = False
    stuck_together: bool = False

    def as_ours(self, symbol: str) -> str:
        """A symbol of the other's, as the reference spells it.

        The other's blank becomes our blank, unless it is one of our `symbols`, as a blank of 0 may be.
        """
        return self.blank if symbol == self.other_blank and symbol not in self.symbols else symbol

    def as_theirs(self, word: str) -> str:
        """An input as the other gets it. A blank in it is a blank, however that is spelled."""
        return word.replace(self.blank, self.other_blank)

    @property
    def wants_verdict(self) -> bool:
        return self.by in ("verdict", "both")

    @property
    def blanks(self) -> str:
        """What does not count at the ends of an output."""
        return self.blank + self.as_ours(self.other_blank)

    def verdicts_differ(self, expected: str | None, found: str | None) -> bool:
        """Whether these verdicts of two runs that stopped are a difference, whatever the tapes hold."""
        if not (self.wants_verdict or self.stuck_together):
            # Only outputs count, but a transducer that rejects is stuck, and so has no output to compare.
            return self.other_must_accept and found == "reject" != expected
        return expected != found

    def wants_output(self, verdict: str) -> bool:
        """Whether outputs count after this verdict of the reference's. A rejection's tape is no answer."""
        return self.by != "verdict" and verdict != "reject"

    def are_same_output(self, expected: str | None, found: str | None) -> bool:
        """Whether the outputs are equal but for blanks at their ends. None is no output, and equals None."""
        if expected is None or found is None:
            return expected is found
        found = found.replace(self.other_blank, self.as_ours(self.other_blank))
        return expected.strip(self.blanks) == found.strip(self.blanks)

    def differ(self, expected: Result, found: Result) -> bool:
        """Whether the other's run, `found`, differs from the reference's in a way that counts.

        Where the reference is shown never to halt (`cycles`), the other may do anything but accept. Where it
        only reached a limit, nothing counts as a difference.
        """
        if not has_stopped(expected):
            return self.wants_verdict and expected.cycles and found.verdict == "accept"
        if not has_stopped(found) or self.verdicts_differ(expected.verdict, found.verdict):
            return True
        return self.wants_output(expected.verdict) and not self.are_same_output(expected.output, found.output)

    def passes(self, test: Example, found: Result) -> bool:
        """Whether a run gives the verdict and the output that a test expects, where it expects them."""
        has_output = has_stopped(found) and self.are_same_output(test.output, found.output)
        return (test.output is None or has_output) and test.verdict in (None, found.verdict)
