"""A recording is a data set for probing: every tick's activations, beside what the machine was doing.

A step's label is its state, where the heads are, and the symbols around them. It comes from the machine if
there is one, and is otherwise decoded from the net. Rules are numbered from 0, in the machine's order; a
weight file holds none. A PDA's head counts as moving away from a stack that grows.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.api.runner import Job, Runner, require_count
from tmnn.api.running import require_steps
from tmnn.api.targets import Build, Subject
from tmnn.clip.encoding import Activations
from tmnn.clip.engines.run import NEAR_THE_TOP
from tmnn.clip.floats.terms import UNHELD, FloatType
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError
from tmnn.machine.automaton import Execution
from tmnn.machine.machine import AnyMachine, Rule
from tmnn.model.dissection import Dissectable
from tmnn.model.files import StrPath, write_file
from tmnn.model.inputs import Input
from tmnn.model.lowering import StepCounter
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stacks, Stop, UndecodableError, halves
from tmnn.show.rules import rule_text

MOST_STEPS_RECORDED = 10_000
NO_RULE = -1

_MOVES = {"L": -1, "S": 0, "R": 1}
# What is kept of each tick, beside its activations and its label. Each becomes an array of that name.
_COLUMNS = [("exact", bool), ("run", np.int64), ("tick", np.int64), ("step", np.int64), ("begins_step", bool)]
_AROUND_A_HEAD = ("symbol_left", "symbol", "symbol_right")
_NO_STEP = "the network never begins a step, so its ticks cannot be labelled"


class RowLabel(NamedTuple):
    """For each tape, the head's cell, and the symbols to its left, under it and to its right."""

    state: str
    heads: list[int]
    symbols: list[tuple[str, ...]]
    rule: int


Arrays = dict[str, NDArray[Any]]
# A tick, whether it is exact, whether a step begins there, and its label if it shows a state.
_Tick = tuple[int, bool, bool, RowLabel | None]
# The labels of a run, if they come from a machine.
_Labels = Iterator[RowLabel] | None


def record(
    subject: Subject,
    inputs: Iterable[str],
    *,
    target: str | None = None,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MOST_STEPS_RECORDED,
    **options: int,
) -> Arrays:
    """The arrays that `tmnn trace -o` writes, by name. A machine is compiled for `target`."""
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list, not a single string")
    runner, given = Runner(subject, Build(target, options)), Input.of("", head, tapes)
    recording = Recording(runner.load(given, max_steps=0), require_count(max_steps))
    for word in inputs:
        recording.add(runner.load_to_watch(given.with_word(word)))
    return recording.arrays()


class Recording:
    def __init__(self, job: Job, max_steps: int) -> None:
        """Start an empty recording. The job says which net is recorded. Its input is not recorded.

        `_machine` is None if only a net was given, and the labels must then be decoded from that.
        `_extras` collects each run's further arrays by name, and `ticks` counts the rows of all runs.
        """
        self._runner, self._net, self._max_steps = job.runner, job.runner.ablated, max_steps
        self._machine = None if isinstance(job.subject, Model) else job.subject
        if isinstance(net := self._net, Network) and not self._machine:
            require_steps(job.runner.runnable)
            # The head is followed by what is pushed on the stacks, so a blank must leave a trace there.
            if not net.encoding.shows_depth:
                hint = f"give a Turing machine, with --target {net.target}"
                raise TmnnError(f"a {net.target} net does not show where its head is", hint)
        # For each input: its job, its verdict and the most rows that it has.
        self._runs: list[tuple[Job, str, int]] = []
        self._extras: dict[str, list[Any]] = defaultdict(list)
        self.ticks = 0

    def add(self, job: Job) -> Result:
        """Run an input, only to count its ticks. That is quick, so too large a file is refused early."""
        if job.subject is not self._runner.subject:
            raise TmnnError(
                "this input has a symbol that only `*` reads, which would change the neurons",
                "name the symbol in the machine's `input:` header",
            )
        job = job.with_advice(max_steps := self._max_steps)
        run = job.start()
        if not run.seek(0, max_steps):
            raise TmnnError(_NO_STEP, (run.out_of_room and run.finish(0).error) or "")
        result = run.finish(min(max_steps, limits.RECORDED_TICKS.most))
        # Only a clip net has activations at tick 0.
        self.ticks += (rows := isinstance(self._net, Network) + (result.ticks or 0))
        if result.verdict is not Stop.LIMIT:
            result = job.concluded(result)
        limits.RECORDED_TICKS.enforce(self.ticks)
        limits.ACTIVATIONS.enforce(self.ticks * len(self._net.names))
        self._runs.append((job, result.verdict, rows))
        return result

    def save(self, path: StrPath) -> None:
        arrays: dict[str, Any] = self.arrays()
        np.savez_compressed(file := io.BytesIO(), **arrays)
        write_file(path, file.getvalue())

    def arrays(self) -> Arrays:
        """Run the inputs again, and this time keep every tick. Call it once, after the last `add`."""
        net, machine = self._net, self._machine
        activations, rows, labels = np.zeros((self.ticks, len(net.names))), list[Any](), list[RowLabel]()
        for number, (job, _, most) in enumerate(self._runs):
            # `block` is a view of this run's rows, which `fill` writes as it yields the ticks. The first
            # step that begins makes `step` 0.
            block, step, label = activations[len(rows) :][:most], -1, None
            from_machine = machine_labels(machine, job.stacks, net.tells_states) if machine else None
            fill = self._fill_exactly if isinstance(net, Network) else self._fill_in_floats
            for tick, exact, begins, shown in fill(job, from_machine, block):
                rows.append((exact, number, tick, step := step + begins, begins))
                # The ticks of loading get the first label.
                if label := shown or label:
                    labels += [label] * (len(rows) - len(labels))
            if not label:
                raise TmnnError(_NO_STEP)
        self.ticks, table = len(rows), np.array(rows, _COLUMNS)
        # The last axis is the symbols to the left of a head, under it and to its right.
        symbols = np.array([label.symbols for label in labels], str).reshape(len(rows), net.tapes, 3)
        arrays: Arrays = {
            "activations": activations[: len(rows)],
            **{name: table[name].copy() for name, _ in _COLUMNS},
            "state": np.array([label.state for label in labels], str),
            "head": np.array([label.heads for label in labels], np.int64).reshape(len(rows), net.tapes),
            **{name: symbols[:, :, place] for place, name in enumerate(_AROUND_A_HEAD)},
            "names": np.array(net.names, str),
            "inputs": np.array([job.word for job, _, _ in self._runs], str),
            "verdicts": np.array([verdict for _, verdict, _ in self._runs], str),
            **{name: np.concatenate(parts) for name, parts in self._extras.items()},
        }
        if machine:
            # Each table of the rules ends in an empty entry, which is what numpy finds for "no rule", −1.
            origins = (rule.span.origin if rule.span else "" for rule in machine.rules)
            arrays["rule"] = np.array([label.rule for label in labels], np.int64)
            arrays["rule_text"] = np.array([*(rule_text(rule, machine) for rule in machine.rules), ""], str)
            arrays["rule_origin"] = np.array([*origins, ""], str)
            arrays["neuron_rule"] = np.array([net.rule_numbers.get(n, NO_RULE) for n in net.names], np.int64)
        return arrays

    def _fill_exactly(self, job: Job, given: _Labels, block: NDArray[Any]) -> Iterator[_Tick]:
        """Fill the block with the floats nearest to a clip net's activations.

        It yields a `_Tick` for each row. The labels are the `given` ones of a machine, or else are
        decoded.
        """
        net, run = job.runner.net, job.runner.simulator.start_whole(job.stacks, job.progress)
        labeller, floats = ClipLabeller(net, job.stacks), FloatType("float64")
        moments = run.each_tick(0, self._max_steps, self._max_steps, NEAR_THE_TOP)
        for row, (tick, x) in zip(block, moments, strict=False):
            exact, ones = True, list(filter(x.is_one, x.numerators))
            for neuron, ratio in x.ratios().items():
                row[neuron], bits = floats.nearest_ratio(*ratio)
                exact &= bits != UNHELD
            if net.shows_state(ones):
                yield tick, exact, net.begins_step(ones), next(given) if given else labeller.read(x)
            else:
                labeller.watch(x)
                yield tick, exact, False, None

    def _fill_in_floats(self, job: Job, given: _Labels, block: NDArray[Any]) -> Iterator[_Tick]:
        """Fill the block with what a model computes in floats. Its own run says where each rule begins.

        It yields a `_Tick` for each row, none of them exact. The labels are the `given` ones of a machine,
        or else are decoded.
        """
        net = self._net
        assert isinstance(net, Dissectable)
        block[:], places, extras = net.watch(job.stacks, self._max_steps, len(block))
        for name, array in extras.items():
            self._extras[name].append(array)
        labeller, counter = Labeller(job.stacks, net.alphabet[0]), StepCounter(net.lowering, job.stacks)
        # `shown` has the ticks that show a state, and `before` is the last of those so far. Tick t is row
        # t - 1.
        shown, before = dict[int, _Tick](), None
        with suppress(UndecodableError):
            for step in net.rule_by_rule().start(job.stacks).each_step(0, len(block), len(block)):
                if not step.tick or step.tick > len(block):
                    break
                moves = (places[step.tick - 1] - places[(before or step.tick) - 1]).tolist()
                # A stack gets deeper to the right, so a head that moves left has pushed.
                labeller.grow([-move for move in moves]) if net.on_stacks else labeller.move(moves)
                label = next(given) if given else labeller.label(step.state, step.stacks)
                shown[before := step.tick] = step.tick, False, counter.begins_step(step.state), label
                counter.arrive(step.state)
        for tick in range(1, len(block) + 1):
            yield shown.get(tick, (tick, False, False, None))


class Labeller:
    """Follows the heads through one run."""

    def __init__(self, stacks: Stacks, blank: str) -> None:
        """Each head starts on the cell whose number is the depth of its tape's left stack."""
        self._heads, self._blank = list(map(len, stacks[::2])), blank

    def move(self, moves: Iterable[int]) -> None:
        """Move each tape's head so many cells to the right."""
        self._heads = list(map(add, self._heads, moves))

    def grow(self, growths: Sequence[int]) -> None:
        """Move each head away from the stack that grows: right for the left stack, and left for the right."""
        self.move((left > 0) - (right > 0) for left, right in halves(growths))

    def label(self, state: str | None, stacks: Stacks, rule: int = NO_RULE) -> RowLabel:
        """The label for this state and these stacks, with the heads where they are now."""
        blank = self._blank
        around = [(left[:1] or blank, *right[:2].ljust(2, blank)) for left, right in halves(stacks)]
        return RowLabel(state or "", self._heads, around, rule)


def machine_labels(machine: AnyMachine, stacks: Stacks, each_rule: bool) -> Iterator[RowLabel]:
    """Labels that owe nothing to the net, for each rule or else for each step. The last one repeats."""
    execution, labeller = Execution(machine, stacks), Labeller(stacks, machine.blank)
    numbers = machine.rule_numbers
    while True:
        rule = execution.next_rule()
        yield labeller.label(execution.state, execution.tops(2), numbers.get(id(rule), NO_RULE))
        # Take one rule, or all the rules of one step. After the halt there are none.
        for taken in ([rule] if execution.step() else []) if each_rule else execution.take_step()[0]:
            if isinstance(taken, Rule):
                labeller.move(map(_MOVES.__getitem__, taken.moves))
            elif taken:
                labeller.grow([effect.growth for effect in taken.stack_effects])


class ClipLabeller(Labeller):
    """Labels read from a clip net's activations. Blanks have digits too, so a move lengthens a stack.

    Memory modules have endless blanks, so there a move is seen as it happens. It pushes a symbol, which
    enters through one of the stack's neurons that take nothing from what the stack held before.
    """

    def __init__(self, net: Network, stacks: Stacks) -> None:
        """`_depths` has each stack's depth at the last tick that showed a state, and is empty before that.

        `_pushing_neurons` has, for each stack with a memory module, the neurons through which a push
        enters.
        """
        super().__init__(stacks, net.encoding.blank)
        self._net, self._depths = net, list[int]()
        self._pushing_neurons = [
            {neuron for neuron in neurons if net.rows[neuron].keys().isdisjoint([*neurons, module.pop])}
            for neurons, module in zip(net.stacks, net.memory.modules if net.memory else (), strict=False)
        ]

    def watch(self, x: Activations) -> None:
        """Take in a tick that shows no state."""
        if self._depths and self._net.memory:
            self.grow([not neurons.isdisjoint(x.numerators) for neurons in self._pushing_neurons])

    def read(self, x: Activations) -> RowLabel:
        """The label of a tick that shows a state. An empty right stack counts as holding one blank."""
        net = self._net
        # The symbols around a head are all in neurons, so any modules need not be decoded.
        state, stacks = net.read_step(x._replace(stored=((),) * len(net.stacks)) if net.memory else x)
        # A depth includes the symbols that the engine left out. The odd stacks are the right ones.
        depths = list(map(add, map(len, stacks), x.omitted or [0] * len(stacks)))
        depths[1::2] = (max(depth, 1) for depth in depths[1::2])
        if self._depths and not net.memory:
            self.grow([new - old for new, old in zip(depths, self._depths, strict=True)])
        self._depths = depths
        return self.label(state, stacks)
