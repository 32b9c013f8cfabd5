"""A nondeterministic machine is run as a deterministic one with a further tape, of guesses.

Where several rules apply, the next guess picks one. So a string of guesses is a *path*, and the machine
accepts a word if some path does. A search looks for that path.
"""

from dataclasses import replace
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, counted, listed, quoted
from tmnn.model.tapes import Result, Stacks, Stop


class GuessTape(NamedTuple):
    """The guesses are on the last tape. `symbols[i]` picks the i-th of the rules that apply.

    If the next guess picks none of them, or there is no next guess, the machine stops in the state `stuck`.
    """

    symbols: str
    stuck: str

    def loaded(self, stacks: Stacks, guesses: str) -> Stacks:
        """The stacks with these guesses on the last tape's right stack."""
        if wrong := next((guess for guess in guesses if guess not in self.symbols), None):
            raise TmnnError(f"{quoted(wrong)} is not a guess", f"the guesses are {listed(self.symbols)}")
        return (*stacks[:-1], guesses)

    def concluded(self, result: Result, guesses: str) -> Result:
        """The result of one path, given that of the run with these on the last tape."""
        if result.state == self.stuck:
            # Giving up takes a step of its own, which is none of the machine's.
            steps = result.steps and result.steps - 1
            when = "" if steps is None else f"after {counted(steps, 'step')}, "
            error = f"{when}no guess is left that picks one of the rules"
            return Result(Stop.GUESSES, None, steps, None, (), result.blank, error)
        return replace(result, tapes=result.tapes[:-1], guesses=guesses)


class SearchResult(NamedTuple):
    """How a search ended, having met so many configurations, on paths of up to so many steps.

    The `path` that accepts is a shortest one, and of those the first in the order of the guesses. After a
    rejection it is a longest one that halts, if any does. With `error`, more steps would not have helped.

    `steps` is None where a pushdown automaton's table has rejected, since that covers paths of any length.
    The table's entries then count as configurations, and the path is one that reads furthest.
    """

    verdict: Stop
    steps: int | None
    configurations: int
    path: str | None = None
    error: str | None = None

    def result(self, blank: str, of_path: Result | None = None) -> Result:
        """An acceptance counts only as the result `of_path`, when that is run from the start."""
        if self.verdict != "accept":
            ended = Result(self.verdict, None, self.steps, None, (), blank, self.error)
            return replace(ended, configurations=self.configurations)
        assert of_path
        if of_path.verdict in (Stop.REJECT, Stop.HALT, Stop.GUESSES):
            error = "the path that the search found does not accept when it is run by itself"
            return Result(Stop.UNDECODABLE, None, None, None, (), blank, error)
        return replace(of_path, configurations=self.configurations)
