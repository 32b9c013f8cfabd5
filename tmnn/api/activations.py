"""A recording is a data set for probing: every tick's activations, beside what the machine was doing.

A *tick* is one update of all neurons, and is one row of the recording. A *step* is one transition as the
machine's author wrote it. It may take several plain rules, through *inner* states (see `model/lowering.py`).
A tick *shows a state* if a configuration can be read from it. Those before the first such tick are *loading*
the input.

A row's *label* is the state, where the heads are, and the symbols around them. It comes from the machine if
there is one, and is otherwise decoded from the net. Rules are numbered from 0, in the machine's order; a
weight file holds none. Tape t is held as two stacks, each a string with its top first: stack 2t is what lies
left of the head, and stack 2t + 1 begins with the head's cell. A PDA's head counts as moving away from a
stack that grows.

A net is either a *clip net* (`Network`), which updates by x ← clip(W·x + b, 0, 1) in exact fractions, or a
`Dissectable`, which computes in floats. A `Job` is one input, loaded into stacks (see `runner.py`).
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
from tmnn.model.tapes import OFFSETS, Result, Stacks, Stop, UndecodableError, halves
from tmnn.show.rules import rule_text

MOST_STEPS_RECORDED = 10_000
NO_RULE = -1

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
    """The arrays that `tmnn trace -o` writes, by name. A machine is compiled for `target`.

    `head` is the cell that the head starts on, and `tapes` fills further tapes by number, for every input.
    """
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list, not a single string")
    runner, given = Runner(subject, Build(target, options)), Input.of("", head, tapes)
    # The empty word only selects the net, so no steps are spent on searching for its guesses.
    recording = Recording(runner.load(given, max_steps=0), require_count(max_steps))
    for word in inputs:
        # `load_to_watch` is `load`, but refuses a nondeterministic run for which no path is found.
        recording.add(runner.load_to_watch(given.with_word(word)))
    return recording.arrays()


class Recording:
    """Call `add` for each input, and then `arrays` or `save`. So each input is run twice."""

    def __init__(self, job: Job, max_steps: int) -> None:
        """Start an empty recording. The job says which net is recorded. Its input is not recorded.

        `_machine` is None if only a net was given, and the labels must then be decoded from that.
        `_extras` collects each run's further arrays by name, and `ticks` counts the rows of all runs.
        """
        # `ablated` is the net with any switched-off neurons held at 0. Usually there are none.
        self._runner, self._net, self._max_steps = job.runner, job.runner.ablated, max_steps
        self._machine = None if isinstance(job.subject, Model) else job.subject
        if isinstance(net := self._net, Network) and not self._machine:
            # This refuses a net that does not mark where its steps begin.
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
        """Run an input only to count its ticks, which is quick, so that too large a file is refused early.

        It gives the run's result. The activations are not kept until `arrays` runs the input again.
        """
        # An input with a new symbol gets a machine of its own, over a larger alphabet, and so another net.
        if job.subject is not self._runner.subject:
            raise TmnnError(
                "this input has a symbol that only `*` reads, which would change the neurons",
                "name the symbol in the machine's `input:` header",
            )
        # *Advice* is a read-only tape. If it comes from a stream, this loads as much as those steps need.
        job = job.with_advice(max_steps := self._max_steps)
        run = job.start()
        # `seek` goes to where step 0 begins, and is False if the run ends before that.
        if not run.seek(0, max_steps):
            raise TmnnError(_NO_STEP, (run.out_of_room and run.finish(0).error) or "")
        result = run.finish(min(max_steps, limits.RECORDED_TICKS.most))
        # Only a clip net has activations at tick 0.
        self.ticks += (rows := isinstance(self._net, Network) + (result.ticks or 0))
        # `concluded` turns the run's result into the input's, as by leaving out a tape of guesses.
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
            # A net that tells states shows one after each rule, and any other only at each step.
            from_machine = machine_labels(machine, job.stacks, net.tells_states) if machine else None
            fill = self._fill_exactly if isinstance(net, Network) else self._fill_in_floats
            for tick, exact, begins, shown in fill(job, from_machine, block):
                rows.append((exact, number, tick, step := step + begins, begins))
                # A tick that shows no state repeats the last label. The ticks of loading get the first.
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

        It yields a `_Tick` for each row, which is exact if float64 holds all of the row's values. The labels
        are the `given` ones of a machine, or else are decoded.
        """
        net, run = job.runner.net, job.runner.simulator.start_whole(job.stacks, job.progress)
        labeller, floats = ClipLabeller(net, job.stacks), FloatType("float64")
        # The arguments are (first step, last step, step limit, depth). A stack may be cut off at that depth,
        # which is deeper than a float can show.
        moments = run.each_tick(0, self._max_steps, self._max_steps, NEAR_THE_TOP)
        for row, (tick, x) in zip(block, moments, strict=False):
            # `x` has only the neurons that are not 0, and `ones` those that are 1.
            exact, ones = True, list(filter(x.is_one, x.numerators))
            for neuron, ratio in x.ratios().items():
                # `bits` is UNHELD if the value had to be rounded.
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
        # `places` has a row for each tick, with the cell of the head of each tape, or of each stack if the
        # net is `on_stacks`. `extras` are further arrays that this kind of net wants recorded.
        block[:], places, extras = net.watch(job.stacks, self._max_steps, len(block))
        for name, array in extras.items():
            self._extras[name].append(array)
        # The counter is told of each state that is reached, and knows which of those begin a step.
        labeller, counter = Labeller(job.stacks, net.alphabet[0]), StepCounter(net.lowering, job.stacks)
        # `shown` has the ticks that show a state, and `before` is the last of those so far. Tick t is row
        # t - 1.
        shown, before = dict[int, _Tick](), None
        # A second run pauses after every plain rule. If it stops decoding, the later ticks show no state.
        with suppress(UndecodableError):
            # A second run pauses after every plain rule. If it stops decoding, the later ticks show no state.
            # `each_step` takes (first step, last step, step limit), and there are no more rules than ticks.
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
    """Run the machine itself from these stacks, and yield a label before each of its steps.

    With `each_rule`, there is a label before each plain rule instead. After the halt the last label repeats
    for ever, so the caller can take one for every tick at which the net shows a state.
    """
    execution, labeller = Execution(machine, stacks), Labeller(stacks, machine.blank)
    # A rule's number is kept under its `id`, since two rules may be equal.
    numbers = machine.rule_numbers
    while True:
        rule = execution.next_rule()
        # `tops(2)` has the top two symbols of each stack, which is all that a label needs.
        yield labeller.label(execution.state, execution.tops(2), numbers.get(id(rule), NO_RULE))
        # Take one rule, or all the rules of one step. After the halt there are none.
        for taken in ([rule] if execution.step() else []) if each_rule else execution.take_step()[0]:
            # A `Rule` is a Turing machine's, and names its moves. Any other is a PDA's, which changes stacks.
            if isinstance(taken, Rule):
                labeller.move(map(OFFSETS.__getitem__, taken.moves))
            elif taken:
                labeller.grow([effect.growth for effect in taken.stack_effects])


class ClipLabeller(Labeller):
    """Reads labels from a clip net's activations, in which a stack is a number with digits for its symbols.

    A head is followed by comparing the stacks' depths from one state to the next. Blanks have digits too, so
    every move lengthens a stack.

    A `bounded` net keeps only the top of a stack in neurons, and the rest in a *memory module* outside the
    net (see `clip/ports.py`). A module has endless blanks and so no depth, and there a move is seen as it
    happens: the symbol that it pushes enters through a neuron that takes nothing from what the stack held
    before.
    """

    def __init__(self, net: Network, stacks: Stacks) -> None:
        """`_depths` has each stack's depth at the last tick that showed a state, and is empty before that.

        `_pushing_neurons` has, for each stack with a memory module, the neurons through which a push
        enters.
        """
        super().__init__(stacks, net.encoding.blank)
        self._net, self._depths = net, list[int]()
        # `net.stacks` lists each stack's neurons, and `net.rows[n]` maps the sources of neuron n to their
        # weights. A module puts what it pops into the neuron `module.pop`.
        self._pushing_neurons = [
            {neuron for neuron in neurons if net.rows[neuron].keys().isdisjoint([*neurons, module.pop])}
            for neurons, module in zip(net.stacks, net.memory.modules if net.memory else (), strict=False)
        ]

    def watch(self, x: Activations) -> None:
        """At a tick that shows no state, move the heads for any push on a stack with a memory module."""
        if self._depths and self._net.memory:
            self.grow([not neurons.isdisjoint(x.numerators) for neurons in self._pushing_neurons])

    def read(self, x: Activations) -> RowLabel:
        """The label of a tick that shows a state. An empty right stack counts as holding one blank."""
        net = self._net
        # The symbols around a head are all in neurons, so what any modules have `stored` is not decoded.
        state, stacks = net.read_step(x._replace(stored=((),) * len(net.stacks)) if net.memory else x)
        # A depth includes the symbols that the engine left out. The odd stacks are the right ones.
        depths = list(map(add, map(len, stacks), x.omitted or [0] * len(stacks)))
        depths[1::2] = (max(depth, 1) for depth in depths[1::2])
        if self._depths and not net.memory:
            self.grow([new - old for new, old in zip(depths, self._depths, strict=True)])
        self._depths = depths
        return self.label(state, stacks)
