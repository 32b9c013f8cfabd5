"""The run that a plot shows, and a sample of its steps."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, counted, shorten
from tmnn.engines.run import NetRun, Simulator
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.levels.tapes import Configuration, Progress, Result, Stacks, halves
from tmnn.views.results import result_line

_FEWEST_ROWS = 20
_MOST_SYMBOLS = 5_000_000  # in all rows together; a long tape gets fewer rows


class View(NamedTuple):
    """Which part of a run is wanted: a `tick` of the net, or the steps from `first` on, with the `state`."""

    tick: int | None = None
    first: int = 0
    log_time: bool = False
    state: bool = False


class Sample(NamedTuple):
    """The stacks and the states at every `stride`th step, and at the last.

    If it is `logarithmic`, the steps lie ever further apart instead, and `stride` is the widest gap.
    """

    rows: dict[int, Stacks]
    stride: int
    result: Result
    states: Sequence[str | None] = ()
    logarithmic: bool = False

    @property
    def notes(self) -> list[str]:
        ending = result_line(self.result)
        if self.result.verdict == "limit":
            ending = f"Still running at the limit of {counted(max(self.rows), 'step')}."
        how = (
            "evenly in the logarithm of time"
            if self.logarithmic
            else f"one step in {self.stride:,}, and the last"
        )
        return [ending, f"Sampled: {how}." * (self.stride > 1)]


class Scene(NamedTuple):
    simulator: Simulator
    stacks: Stacks
    max_steps: int
    progress: Progress | None = None
    view: View = View()

    @property
    def net(self) -> Network:
        return self.simulator.net

    @property
    def title(self) -> str:
        words = [left[::-1] + right for left, right in halves(self.stacks)]
        words = words[:-1] if self.net.guesses else words
        given = shorten(", ".join(filter(None, words)), 24) or "a blank tape"
        return f"{net_title(self.net)} on {given}"

    def tape_title(self, tape: int) -> str:
        """Tapes count from 0 here. A lone one needs no title."""
        if self.net.guesses and tape == self.net.tapes - 1:
            return "guesses"
        return f"tape {tape + 1}" * (self.net.tapes > 1)

    def start(self, *, every_neuron: bool = False) -> NetRun:
        start = self.simulator.start_whole if every_neuron else self.simulator.start
        return start(self.stacks, self.progress)

    def require_steps(self) -> None:
        if self.net.readout is None:
            raise TmnnError("this network does not say where its steps begin", "use --kind neurons")

    def sample(self, most_rows: int) -> Sample:
        """Run once to learn the length, and again to look at evenly spaced steps."""
        self.require_steps()
        if self.view.state and not self.simulator.tells_states:
            raise TmnnError(f"a {self.net.target} net does not show the machine's state", "leave out --state")
        result = (run := self.start()).finish(self.max_steps)
        if result.verdict == "undecodable" or run.steps is None:
            raise UndecodableError(result.error or "the network has stopped marking its steps")
        last = min(run.steps, self.max_steps)
        symbols = 1 + max(sum(map(len, stacks)) for stacks in (self.stacks, result.tapes))
        first, count = self.view.first, max(_FEWEST_ROWS, min(most_rows, _MOST_SYMBOLS // symbols))
        if first > last:
            raise too_late(f"step {first:,}", last, halted=result.verdict != "limit")
        stride = 1 + (last - first) // count
        steps = [*range(first, last, stride), last]
        if self.view.log_time and stride > 1:
            growth = (1 + last) / (1 + first)
            steps = sorted({round((1 + first) * growth ** (n / count)) - 1 for n in range(count)} | {last})
            stride = max(later - step for step, later in pairwise(steps))
        if guesses := self.net.guesses:
            result = guesses.concluded(result, self.stacks[-1])
        run = self.start()
        states, stacks = zip(*(self.read(run, step) for step in steps), strict=True)
        return Sample(dict(zip(steps, stacks, strict=True)), stride, result, states, self.view.log_time)

    def read(self, run: NetRun, step: int) -> Configuration:
        if not run.seek(step, self.max_steps):
            raise UndecodableError(f"the network does not mark step {step:,}")
        try:
            return run.configuration()
        except UndecodableError as error:
            raise error.at(run.tick) from None


def too_late(wanted: str, last: int, *, halted: bool) -> TmnnError:
    if halted:
        return TmnnError(f"the run has no {wanted}", f"its last is {last:,}")
    return TmnnError(f"the run reaches its limit before {wanted}", "raise --max-steps")


def net_title(net: Network) -> str:
    return f"{shorten(net.name, 30)} ({net.target} net)" if net.name else f"The {net.target} net"
