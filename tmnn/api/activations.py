"""A recording is a data set for probing: every tick's activations, beside what the machine was doing."""

import io
from array import array
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.api.labels import NO_RULE, Label, labeller_for, rules_fired
from tmnn.api.runner import Job, Runner, require_count
from tmnn.api.running import require_steps
from tmnn.api.targets import Build, Subject
from tmnn.clip.engines.run import NEAR_THE_TOP
from tmnn.clip.floats.terms import UNHELD, FloatType
from tmnn.clip.interface import Activations
from tmnn.diagnostics import TmnnError
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine
from tmnn.model.files import StrPath, write_file
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stacks, Stop
from tmnn.show.rules import rule_text

MOST_STEPS_RECORDED = 10_000

Arrays = dict[str, NDArray[Any]]


def record(
    subject: Subject,
    inputs: Iterable[str],
    *,
    target: str | None = None,
    head: int | None = None,
    tapes: Mapping[int, str] | None = None,
    max_steps: int = MOST_STEPS_RECORDED,
) -> Arrays:
    """The arrays that `tmnn trace -o` writes, by name. A machine is compiled for `target`."""
    if isinstance(inputs, str):
        raise TypeError("expected several inputs, such as a list, not a single string")
    runner, given = Runner(subject, Build(target)), Input.of("", head, tapes)
    recording = Recording(runner.load(given, max_steps=0), require_count(max_steps))
    for word in inputs:
        recording.add(runner.load_to_watch(given.with_word(word)))
    return recording.arrays()


class Recording:
    def __init__(self, job: Job, max_steps: int) -> None:
        """The job says which net is recorded. Its input is not."""
        self._subject, self._model, self._type = job.subject, job.runner.simulator, FloatType("float64")
        self._max_steps, self._progress = max_steps, job.progress
        self._net = net = job.runner.net
        if not isinstance(job.subject, Machine):
            require_steps(self._model)
            # The head is followed by what is pushed on the stacks, so a blank must leave a trace there.
            if not net.encoding.shows_depth:
                hint = f"give a Turing machine, with --target {net.target}"
                raise TmnnError(f"a {net.target} net does not show where its head is", hint)
        # The activations that are not 0, by their positions in the flattened matrix of ticks and neurons.
        self._places, self._values = array("q"), array("d")
        # For each tick: its run, its number, its step, whether that begins here, and whether it is exact.
        self._rows: list[tuple[int, int, int, bool, bool]] = []
        self._labels: list[Label] = []
        # For each tick, the number of its step's rule. A net alone has no rules.
        self._machine = None if isinstance(job.subject, Model) else job.subject
        self._rules: list[int] = []
        # For each input: its job and its verdict.
        self._runs: list[tuple[Job, str]] = []
        self.ticks = 0

    def add(self, job: Job) -> Result:
        """Run an input, only to count its ticks. That is quick, so too large a file is refused early."""
        if job.subject is not self._subject:
            raise TmnnError(
                "this input has a symbol that only `*` reads, which would change the neurons",
                "name the symbol in the machine's `input:` header",
            )
        job = job.with_advice(max_steps := self._max_steps)
        run = job.start()
        if not run.seek(0, max_steps):
            raise TmnnError("the network never begins a step, so its ticks cannot be labelled")
        result = run.finish(min(max_steps, limits.RECORDED_TICKS.most))
        self.ticks += 1 + (result.ticks or 0)
        if result.verdict is not Stop.LIMIT:
            result = job.concluded(result)
        limits.RECORDED_TICKS.enforce(self.ticks)
        limits.ACTIVATIONS.enforce(self.ticks * len(self._net.names))
        self._runs.append((job, result.verdict))
        return result

    def _record(self, number: int, stacks: Stacks) -> None:
        """Run one input, and add a row and a label for each of its ticks."""
        net, labeller = self._net, labeller_for(self._subject, self._net, stacks)
        step, labels, places = -1, list[Label](), []
        run = self._model.start_whole(stacks, self._progress)
        for tick, x in run.each_tick(0, self._max_steps, self._max_steps, NEAR_THE_TOP):
            if net.shows_state(ones := list(filter(x.is_one, x.numerators))):
                labels.append(labeller.next_label(x))
            else:
                labeller.watch(x)
            step += (begins := net.begins_step(ones))
            self._rows.append((number, tick, step, begins, self._store(x)))
            places.append(max(len(labels) - 1, 0))  # The ticks of loading get the first label.
        self._labels += [labels[place] for place in places]
        if self._machine:
            rules = list(islice(rules_fired(self._machine, net, stacks), len(labels)))
            self._rules += [rules[place] for place in places]

    def save(self, path: StrPath) -> None:
        arrays: dict[str, Any] = self.arrays()
        np.savez_compressed(file := io.BytesIO(), **arrays)
        write_file(path, file.getvalue())

    def arrays(self) -> Arrays:
        """Run the inputs again, and this time keep every tick. Call it once, after the last `add`."""
        for number, (job, _) in enumerate(self._runs):
            self._record(number, job.stacks)
        self.ticks = len(self._rows)
        activations = np.zeros((self.ticks, len(self._net.names)))
        activations.put(np.asarray(self._places), np.asarray(self._values))
        run, tick, step, begins, exact = np.array(self._rows, np.int64).reshape(-1, 5).T
        shape = self.ticks, self._net.tapes
        symbols = np.array([label.symbols for label in self._labels], str).reshape(*shape, 3)
        arrays: Arrays = {
            "activations": activations,
            "exact": exact.astype(bool),
            "run": run,
            "tick": tick,
            "step": step,
            "begins_step": begins.astype(bool),
            "state": np.array([label.state for label in self._labels], str),
            "head": np.array([label.heads for label in self._labels], np.int64).reshape(shape),
            "symbol_left": symbols[:, :, 0],
            "symbol": symbols[:, :, 1],
            "symbol_right": symbols[:, :, 2],
            "names": np.array(self._net.names, str),
            "inputs": np.array([job.word for job, _ in self._runs], str),
            "verdicts": np.array([verdict for _, verdict in self._runs], str),
        }
        return arrays | self._about_rules(self._machine) if self._machine else arrays

    def _about_rules(self, machine: Machine | Pda) -> Arrays:
        """Each table of the rules ends in an empty entry, which is what numpy finds for "no rule", −1."""
        origins = (rule.span.origin if rule.span else "" for rule in machine.rules)
        return {
            "rule": np.array(self._rules, np.int64),
            "rule_text": np.array([*(rule_text(rule, machine) for rule in machine.rules), ""], str),
            "rule_origin": np.array([*origins, ""], str),
            "neuron_rule": np.array(
                [self._net.rule_numbers.get(name, NO_RULE) for name in self._net.names], np.int64
            ),
        }

    def _store(self, x: Activations) -> bool:
        """Keep the nearest floats, and say whether they are exact."""
        start, exact = len(self._rows) * len(self._net.names), True
        for neuron, ratio in x.ratios().items():
            value, bits = self._type.nearest_ratio(*ratio)
            self._places.append(start + neuron)
            self._values.append(value)
            exact &= bits != UNHELD
        return exact
