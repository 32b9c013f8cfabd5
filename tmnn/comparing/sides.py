"""The two things that are compared, and what counts as a difference between their runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tmnn.levels.automaton import Example
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import Result

By = Literal["verdict", "output", "both"]


class Side(NamedTuple):
    """`run` takes an input and a limit on steps. There are no `rules` for what can only be run."""

    run: Callable[[str, int], Result]
    rules: Pda | None
    blank: str


class Disagreement(NamedTuple):
    """What the reference did on an input, and what the other did. `test` is any line that this fails."""

    input: str
    expected: Result
    found: Result
    test: Example | None = None


def has_stopped(result: Result) -> bool:
    return result.verdict in ("accept", "reject", "halt")


@dataclass(frozen=True)
class Judge:
    """`symbols` are those that the reference can have on its tape, or be given."""

    by: By
    blank: str
    other_blank: str
    symbols: frozenset[str]

    def as_ours(self, symbol: str) -> str:
        """A symbol of the other's. Its blank is ours, unless that is a symbol to us, as 0 may be."""
        return self.blank if symbol == self.other_blank and symbol not in self.symbols else symbol

    def as_theirs(self, word: str) -> str:
        """An input as the other gets it. A blank in it is a blank, however that is spelled."""
        return word.replace(self.blank, self.other_blank)

    @property
    def blanks(self) -> str:
        """What does not count at the ends of an output."""
        return self.blank + self.as_ours(self.other_blank)

    def are_same_output(self, expected: str | None, found: str | None) -> bool:
        if expected is None or found is None:
            return expected is found
        found = found.replace(self.other_blank, self.as_ours(self.other_blank))
        return expected.strip(self.blanks) == found.strip(self.blanks)

    def differ(self, expected: Result, found: Result) -> bool:
        """Where the reference runs for ever, the other may do anything but accept."""
        if not has_stopped(expected):
            return self.by != "output" and expected.cycles and found.verdict == "accept"
        if not has_stopped(found) or (self.by != "output" and found.verdict != expected.verdict):
            return True
        return self.wants_output(expected.verdict) and not self.are_same_output(expected.output, found.output)

    def wants_output(self, verdict: str) -> bool:
        """What lies on the tape of a reference that rejects is no answer."""
        return self.by != "verdict" and verdict != "reject"

    def passes(self, test: Example, found: Result) -> bool:
        if test.output is not None:
            return has_stopped(found) and self.are_same_output(test.output, found.output)
        return test.verdict in (None, found.verdict)
