"""A clip net, a compiled NTM and the machine itself all run a machine, and have this in common.

A `Runnable` starts a `Run` from some stacks, and a run can be moved to any step and asked for its
configuration. That is all that `run`, `trace` and `check` use, so they work alike on each of them.

A nondeterministic machine is run as a deterministic one with a further tape, of guesses. Where several rules
apply, the next guess picks one. So a string of guesses is a *path*, and the machine accepts a word if some
path does. A search looks for that path.

Tape t is two stacks, 2t and 2t + 1, each a string with its top first (see `tapes`). A *step* is one move as
the machine's author wrote it (see `lowering`), and a *tick* is one update of a net. *Advice* is a read-only
tape that is the same for every input (see `advice`).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, counted, listed, quoted
from tmnn.model.lowering import Lowering
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict

# What a batch gives for one input. A `Result` is (verdict, state, steps, ticks, tapes, blank, error, …).
Outcome = Result | TmnnError

_SHORTEST_PERIOD_SOUGHT, LONGEST_PERIOD_SOUGHT = 100, 100_000


def period_sought(max_steps: int) -> int:
    """The longest cycle to look for. A run that repeated itself within its limit has none longer."""
    return min(max(max_steps, _SHORTEST_PERIOD_SOUGHT), LONGEST_PERIOD_SOUGHT)


class WrittenRule(NamedTuple):
    """A rule as its author wrote it, and its place. `where` has the values in a loop or a routine."""

    text: str
    path: str | None = None
    line: int | None = None
    where: str = ""


class Step(NamedTuple):
    """A run as a step begins. Stacks come left, right for each tape, with their tops first.

    `stacks` has the head's cell on the right stack. Where neurons hold the stacks, `values` has what they
    hold, as numerator and denominator; on `realtime` that leaves out the head's cell, which other neurons
    hold. `pc` is the universal net's program counter.

    Where the source is at hand, a trace adds the `rule` that is taken next. For an automaton or a grammar it
    adds the `parts` that its author would write down: `input`, `stack`, `output` or `derivation`.
    """

    step: int
    tick: int | None
    state: str | None
    stacks: Stacks
    values: tuple[tuple[int, int], ...] = ()
    pc: int | None = None
    rule: WrittenRule | None = None
    parts: Mapping[str, str] | None = None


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
        """The result of one path, from the `result` of a run that had these guesses on its last tape.

        That tape is left out of it. A run that ended in `stuck` gets the verdict `guesses`, and no tapes.
        """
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
        """The `Result` to report for this search.

        An acceptance is not taken on trust. The caller must run its `path` from the start, and pass the
        result as `of_path`. If that run ends without accepting, the verdict is `undecodable`.
        """
        if self.verdict != "accept":
            ended = Result(self.verdict, None, self.steps, None, (), blank, self.error)
            return replace(ended, configurations=self.configurations)
        assert of_path
        if of_path.verdict in (Stop.REJECT, Stop.HALT, Stop.GUESSES):
            error = "the path that the search found does not accept when it is run by itself"
            return Result(Stop.UNDECODABLE, None, None, None, (), blank, error)
        return replace(of_path, configurations=self.configurations)


class Run(ABC):
    """One execution. Step n begins once n steps are done, and a run that stops does so after that."""

    # The updates of the model so far, or None for a machine.
    tick: int | None = None
    # Why it cannot go on, once it cannot: HALT for any halt, MEMORY for its cells, or LIMIT for its context.
    stop: Stop | None = None

    @property
    def halted(self) -> bool:
        return self.stop is Stop.HALT

    @property
    def out_of_room(self) -> bool:
        return self.stop in (Stop.MEMORY, Stop.LIMIT)

    @property
    @abstractmethod
    def steps(self) -> int | None:
        """The steps completed, or None if the run cannot tell."""

    @abstractmethod
    def seek(self, step: int, max_steps: int) -> bool:
        """Go to where a step begins. False if the run ends first, or takes longer than `max_steps` may."""

    @abstractmethod
    def configuration(self) -> Configuration:
        """The state and the stacks, as a step begins or at the halt. It may raise `UndecodableError`."""

    @abstractmethod
    def verdict(self) -> Verdict:
        """What the halt means."""

    @abstractmethod
    def finish(self, max_steps: int) -> Result:
        """Run to the end. At the limit, the result shows the tapes as they were after `max_steps`."""

    def conclude(self, max_steps: int) -> Result:
        """Like `finish`, but a run that reaches the limit is then watched for a cycle.

        Watching moves the run on, so nothing else may be asked of it afterwards.
        """
        result = self.finish(max_steps)
        # Only a run with advice has `advice_digits`. It is not watched, since more advice could end what
        # looks like a cycle on the blanks after the last digit.
        may_cycle = result.verdict is Stop.LIMIT and result.advice_digits is None
        cycles = may_cycle and self._cycles(period_sought(max_steps))
        return replace(result, cycles=True) if cycles else result

    def _cycles(self, period: int) -> bool:
        """Whether it is seen to repeat itself for ever, within so many steps. Not every run can tell."""
        return False

    def each_step(self, first: int, last: int, max_steps: int, *, tops_only: bool = False) -> Iterator[Step]:
        """The steps from `first` to `last`, both included, for as long as the run lasts.

        With `tops_only`, deep stacks may be cut short, so that a step's cost does not grow with them.
        """
        for step in range(first, min(last, max_steps) + 1):
            if not self.seek(step, max_steps):
                return
            try:
                yield self._step(step, tops_only)
            except UndecodableError as error:
                raise error.at(self.tick) from None

    def _step(self, step: int, tops_only: bool) -> Step:
        return Step(step, self.tick, *self.configuration())


class Runnable(ABC):
    """`alphabet` begins with the blank. `advice_tape` counts from 1."""

    alphabet: tuple[str, ...]
    tapes: int
    advice_tape: int | None = None
    guesses: GuessTape | None = None
    # Which of its states begin a step, and under which names they show.
    lowering = Lowering()
    # Whether its stacks hold only bits, and never a blank.
    bits = False
    # What `check` calls it.
    noun = "net"
    # Whether a run can tell where its steps begin, and whether it then tells the state.
    marks_steps = tells_states = True
    # How many cells each tape has, if that is limited.
    cells: int | None = None
    # The stacks whose top symbol is held apart from their value.
    held: frozenset[int] = frozenset()

    @abstractmethod
    def start(self, stacks: Stacks, progress: Progress | None = None) -> Run:
        """A run from these stacks. Advice of its own fills the advice tape, unless the stacks do."""

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        """Look for guesses on which a run from these stacks accepts. Only what has `guesses` is asked."""
        raise TmnnError("this model cannot be searched", "give the guesses with --guesses")
