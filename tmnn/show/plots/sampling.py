"""The run that a plot shows, a sample of its steps, and where the heads are at those steps.

All of it is decoded from the net. Two stacks do not say where a head is: when a tape has grown between two
sampled steps, either end may have grown. So the run is repeated with *padding*, further blanks under each
right stack. The machine cannot tell, but the stack's bottom now stays at one cell, so its depth gives the
head's position. That holds while the padded stack is deeper than the original; if not, more padding is tried.

In the nets `universal` and `bounded`, blanks at a bottom leave no trace, so another symbol, the *marker*, is
put under the padding.

Stacks are strings, top first. Tape t is the *left* stack 2t, and the *right* stack 2t + 1, whose top is the
head's cell. A *step* is the machine's, and takes one or more *ticks* of the net. A nondeterministic machine's
net has a last tape of *guesses*, which pick its rules and so choose one *path* of the run.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

from tmnn.clip.engines.run import NetRun, Simulator
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError, counted, shorten
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.model.advice import advice_stack
from tmnn.model.runs import Step
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, halves, is_left
from tmnn.model.text import result_line
from tmnn.show.plots.options import Excerpt
from tmnn.show.rules import with_rules

_FEWEST_ROWS = 20
_MOST_SYMBOLS = 5_000_000  # in all rows together; a long tape gets fewer rows

_LEAST_PADDING = 64


class Sample(NamedTuple):
    """The stacks and the states at every `stride`th step, and at the last. `rows` maps a step to its stacks.

    If it is `logarithmic`, the steps lie ever further apart instead, and `stride` is the widest gap. For an
    automaton whose source is at hand, `transitions` has the one that each step takes, as it was written.
    """

    rows: dict[int, Stacks]
    stride: int
    result: Result
    states: Sequence[str | None] = ()
    logarithmic: bool = False
    transitions: Sequence[str | None] = ()

    @property
    def notes(self) -> list[str]:
        """How the run ended, and how it was sampled. The second is empty if every step is shown."""
        ending = result_line(self.result)
        if self.result.verdict is Stop.LIMIT:
            ending = f"Still running at the limit of {counted(max(self.rows), 'step')}."
        elif self.result.configurations is not None and self.result.verdict is Stop.REJECT:
            # `configurations` is set by a search of the paths. None accepted, and one of them is shown.
            ending += ". This one gets furthest."
        evenly = f"one step in {self.stride:,}, and the last"
        spacing = "evenly in the logarithm of time" if self.logarithmic else evenly
        return [ending, f"Sampled: {spacing}." * (self.stride > 1)]


class PlottedRun(NamedTuple):
    """A net and an input. A plot may need several passes, so the run can be started any number of times."""

    simulator: Simulator
    stacks: Stacks
    max_steps: int
    progress: Progress | None = None
    excerpt: Excerpt = Excerpt()
    # What the net was compiled from, if that is at hand. It only supplies names. Its `original` is set if it
    # was translated from another kind of automaton, or from a grammar.
    source: AnyMachine | None = None
    # Gives the input's result from that of the run, which may be only one of several paths.
    concluded: Callable[[Result], Result] = lambda result: result

    @property
    def net(self) -> ClipNet:
        return self.simulator.net

    @property
    def title(self) -> str:
        """The net's name and the input on each tape, without the last tape if that holds the guesses."""
        words = [left[::-1] + right for left, right in halves(self.stacks)]
        words = words[:-1] if self.net.guesses else words
        given = shorten(", ".join(filter(None, words)), 24) or "a blank tape"
        return f"{net_title(self.net)} on {given}"

    @property
    def tapes(self) -> int:
        """How many tapes to show. The author of an automaton knows of no tape of guesses."""
        return self.net.tapes - bool(self.net.guesses and self.source and self.source.original)

    def tape_title(self, tape: int) -> str:
        """The title over a tape's panel. `tape` counts from 0, and the title's number from 1.

        A net that guesses keeps its guesses on its last tape. A PDA's tape t is its stacks 2t and 2t + 1, so
        it is titled with their names, of which one may be missing. A lone tape gets an empty title.
        """
        if self.net.guesses and tape == self.net.tapes - 1:
            return "guesses"
        if isinstance(self.source, Pda):
            return ", ".join(filter(None, self.source.stacks[2 * tape : 2 * tape + 2]))
        return f"tape {tape + 1}" * (self.net.tapes > 1)

    def start(self, *, every_neuron: bool = False) -> NetRun:
        """Begin a fresh run. With `every_neuron`, it computes the activations of the whole net."""
        start = self.simulator.start_whole if every_neuron else self.simulator.start
        return start(self.stacks, self.progress)

    def require_steps(self) -> None:
        if self.net.readout is None:
            raise TmnnError("this network does not say where its steps begin", "use --kind neurons")

    def sample(self, most_rows: int) -> Sample:
        """Run once to learn the length, and again to look at evenly spaced steps.

        The sample has about `most_rows` rows, and fewer if the tapes are long. It begins at the step
        `excerpt.first`. With `excerpt.log_time` the steps are evenly spaced in their logarithm, and with
        `excerpt.state` the plot is to show their states.
        """
        self.require_steps()
        if self.excerpt.state and not self.simulator.tells_states:
            raise TmnnError(f"a {self.net.target} net does not show the machine's state", "leave out --state")
        result = (run := self.start()).finish(self.max_steps)
        if result.verdict is Stop.UNDECODABLE or run.steps is None:
            raise UndecodableError(result.error or "the network has stopped marking its steps")
        symbols_per_row = 1 + max(sum(map(len, stacks)) for stacks in (self.stacks, result.tapes))
        halted, result = result.verdict is not Stop.LIMIT, self.concluded(result)
        # If the run stopped because its guesses ran out, its final step is not shown.
        last = min(run.steps - (result.verdict is Stop.GUESSES), self.max_steps)
        first, count = self.excerpt.first, max(_FEWEST_ROWS, min(most_rows, _MOST_SYMBOLS // symbols_per_row))
        if first > last:
            raise too_late(f"step {first:,}", last, halted=halted)
        # This stride gives at most `count` steps before the last.
        stride = 1 + (last - first) // count
        steps = [*range(first, last, stride), last]
        if self.excerpt.log_time and stride > 1:
            growth = (1 + last) / (1 + first)
            steps = sorted({round((1 + first) * growth ** (n / count)) - 1 for n in range(count)} | {last})
            stride = max(later - step for step, later in pairwise(steps))
        run = self.start()
        states, stacks = zip(*(self.configuration(run, step) for step in steps), strict=True)
        rows, transitions = dict(zip(steps, stacks, strict=True)), []
        if self.excerpt.state and self.source and self.source.original:
            # A `Step` is made of its number, its tick (not needed here), its state and its stacks.
            named = with_rules(map(Step, steps, repeat(None), states, stacks), self.source, self.stacks)
            transitions = [step.rule and step.rule.text for step in named]
        # `shown` gives the name that the machine's author knows a state by.
        shown = [self.net.lowering.shown(state) for state in states]
        return Sample(rows, stride, result, shown, self.excerpt.log_time, transitions)

    def configuration(self, run: NetRun, step: int) -> Configuration:
        """Advance a started run to this step, and decode its state and stacks."""
        # A net *marks* a step by turning on a neuron as it begins. `seek` fails if it halts or stalls first.
        if not run.seek(step, self.max_steps):
            raise UndecodableError(f"the network does not mark step {step:,}")
        try:
            return run.configuration()
        except UndecodableError as error:
            raise error.at(run.tick) from None


def too_late(wanted: str, last: int, *, halted: bool) -> TmnnError:
    """The error for a step or a tick that the run does not reach."""
    if halted:
        return TmnnError(f"the run has no {wanted}", f"its last is {last:,}")
    return TmnnError(f"the run reaches its limit before {wanted}", "raise --max-steps")


def net_title(net: ClipNet) -> str:
    return f"{shorten(net.name, 30)} ({net.target} net)" if net.name else f"The {net.target} net"


def head_cells(plotted: PlottedRun, sample: Sample) -> list[list[int]]:
    """For each sampled step, the cell that each head is on. Cell 0 is the first of that tape's input."""
    if 0 not in sample.rows:  # Positions are measured against step 0, so it is added and then dropped.
        rows = {0: plotted.configuration(plotted.start(), 0).stacks, **sample.rows}
        return head_cells(plotted, sample._replace(rows=rows))[1:]
    # Input lines feed the net only the first tape's word, so the other tapes cannot be padded.
    if plotted.net.lines and plotted.net.tapes > 1 and not plotted.net.bits:
        hint = "compile without --io lines"
        raise TmnnError("with input lines, only one tape's head can be followed", hint)
    # `depths` has, for each step, how far each head is from a fixed cell to its right. A stack of bits never
    # holds a blank, so its own bottom cannot move. Any other is padded, ever further, until that is enough.
    depths = [list(map(len, stacks[1::2])) for stacks in sample.rows.values()] if plotted.net.bits else None
    widest = max(len(left) + len(right) for stacks in sample.rows.values() for left, right in halves(stacks))
    padding = _LEAST_PADDING
    while depths is None:
        depths, padding = _padded_depths(plotted, sample, padding), max(4 * padding, widest + _LEAST_PADDING)
    # At step 0 a head is on cell len(left), which gives the number of that fixed cell.
    bottoms = [len(left) + depth for left, depth in zip(plotted.stacks[::2], depths[0], strict=True)]
    return [[bottom - depth for bottom, depth in zip(bottoms, row, strict=True)] for row in depths]


def _padded(plotted: PlottedRun, padding: str) -> PlottedRun:
    """The same run with the symbols `padding` under each right stack.

    Advice is a tape whose contents come from a weight. It is loaded as a plain stack, to be padded too.
    """
    net, stacks = plotted.net, list(plotted.stacks)
    if net.advice:
        stacks[advice_stack(net.advice.tape)] = net.read_advice()
        plotted = plotted._replace(simulator=Simulator(net.without_advice()))
    return plotted._replace(stacks=tuple(s if is_left(at) else s + padding for at, s in enumerate(stacks)))


def _padded_depths(plotted: PlottedRun, sample: Sample, padding: int) -> list[list[int]] | None:
    """The right stacks' depths at each sampled step with so many blanks under them, or None if too few.

    The padded run is taken to each sampled step, where it must agree with the sample but for the padding. The
    right stacks are the odd-numbered ones, `stacks[1::2]`.
    """
    (blank, *others), marker = plotted.net.alphabet, ""
    # A blank shows in a stack's value unless its code is 0, or modules supply blanks without end. In those
    # two cases the padding needs a marker.
    if plotted.net.encoding.blank_is_zero or plotted.net.memory:
        if not others:
            raise TmnnError("this network's tape is always blank, so its head cannot be followed")
        marker = others[0]
    padded = _padded(plotted, blank * padding + marker).start()
    step, stacks, depths = 0, plotted.configuration(padded, 0).stacks, []
    for wanted, unpadded in sample.rows.items():
        while step < wanted:
            # A head moves at most a cell for each rule, and a step takes at most `longest` rules. So no head
            # can reach the marker within `safe_steps`. `room` counts the cells between a head and the marker.
            # Once it is small, the run could go on only in short hops, and more padding is quicker.
            room = min(map(len, stacks[1::2])) - 2
            safe_steps = room // plotted.net.lowering.longest if marker else wanted
            if marker and (room < padding // 4 or not safe_steps):
                return None
            stacks = plotted.configuration(padded, step := min(wanted, step + safe_steps)).stacks
        if _trimmed(stacks, blank, marker) != _trimmed(unpadded, blank, ""):
            raise UndecodableError(f"by step {step:,} the stacks depend on what lies far from the head")
        depths.append(list(map(len, stacks[1::2])))
        # A stack that is no deeper than without padding may have used its padding up.
        if any(depth <= len(right) for depth, right in zip(depths[-1], unpadded[1::2], strict=True)):
            return None
    return depths


def _trimmed(stacks: Stacks, blank: str, marker: str) -> list[str]:
    """The stacks without their padding: the marker under each right stack, and the blanks at each bottom."""
    return [(s if is_left(at) else s.removesuffix(marker)).rstrip(blank) for at, s in enumerate(stacks)]
