"""A recording is a data set for probing: every tick's activations, beside what the machine was doing."""

import io
from array import array
from typing import Any

import numpy as np

from tmnn import limits
from tmnn.api.labels import Decoding, Executing, Label
from tmnn.api.runner import Job
from tmnn.api.tracing import require_steps
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import NEAR_THE_TOP
from tmnn.floats.terms import UNHELD, Type
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.activations import Activations
from tmnn.levels.machine import Machine
from tmnn.levels.tapes import Progress, Result, Stacks
from tmnn.targets.clip import ClipModel


class Recording:
    def __init__(self, job: Job[ClipModel]) -> None:
        """The job says which net is recorded. Its input is not."""
        self._subject, self._model, self._type = job.subject, job.prepared(), Type("float64")
        self._net = net = self._model.net
        if not isinstance(job.subject, Machine):
            require_steps(self._model)
            # The head is followed by the stacks' lengths, so blanks at their bottoms must leave a trace.
            if net.memory or not any(net.encoding.codes[net.encoding.blank]):
                hint = f"give a Turing machine, with --target {net.target}"
                raise TmnnError(f"a {net.target} net does not show where its head is", hint)
        # The activations that are not 0, by their positions in the flattened matrix of ticks and neurons.
        self._places, self._values = array("q"), array("d")
        # For each tick: its run, its number, its step, whether that begins here, and whether it is exact.
        self._rows: list[tuple[int, int, int, bool, bool]] = []
        self._labels: list[Label] = []
        # For each input: its job, its limit on steps, and its verdict.
        self._runs: list[tuple[Job[ClipModel], int, str]] = []
        self.ticks = 0

    def add(self, job: Job[ClipModel], max_steps: int, progress: Progress | None = None) -> Result:
        """Run an input, only to count its ticks. That is quick, so too large a file is refused early."""
        if job.subject is not self._subject:
            raise TmnnError(
                "this input has a symbol that only `*` reads, which would change the neurons",
                "name the symbol in the machine's `input:` header",
            )
        run = self._model.start(job.stacks, progress)
        if not run.seek(0, max_steps):
            raise TmnnError("the network never begins a step, so its ticks cannot be labelled")
        result = run.finish(min(max_steps, limits.RECORDED_TICKS.most))
        self.ticks += 1 + (result.ticks or 0)
        limits.RECORDED_TICKS.enforce(self.ticks)
        limits.ACTIVATIONS.enforce(self.ticks * len(self._net.names))
        self._runs.append((job, max_steps, result.verdict))
        return result

    def _record(self, number: int, stacks: Stacks, max_steps: int, progress: Progress | None) -> None:
        subject, net = self._subject, self._net
        labeller = Executing(subject, stacks) if isinstance(subject, Machine) else Decoding(net, stacks)
        first, labels = len(self._rows), list[Label]()
        run = self._model.start_whole(stacks, progress)
        for tick, x in run.each_tick(0, max_steps, max_steps, NEAR_THE_TOP):
            if begins := net.begins_step(filter(x.is_one, x.numerators)):
                labels.append(labeller.next_label(x))
            self._rows.append((number, tick, len(labels) - 1, begins, self._store(x)))
        # The ticks of loading, whose step is −1, get the first step's label.
        self._labels += [labels[max(step, 0)] for _, _, step, _, _ in self._rows[first:]]

    def save(self, path: StrPath, progress: Progress | None = None) -> None:
        for number, (job, max_steps, _) in enumerate(self._runs):
            self._record(number, job.stacks, max_steps, progress)
        self.ticks = len(self._rows)
        activations = np.zeros((self.ticks, len(self._net.names)))
        activations.put(np.asarray(self._places), np.asarray(self._values))
        run, tick, step, begins, exact = np.array(self._rows, np.int64).reshape(-1, 5).T
        shape = self.ticks, self._net.tapes
        symbols = np.array([label.symbols for label in self._labels], str).reshape(*shape, 3)
        arrays: dict[str, Any] = {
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
            "inputs": np.array([job.word for job, _, _ in self._runs], str),
            "verdicts": np.array([verdict for _, _, verdict in self._runs], str),
        }
        np.savez_compressed(file := io.BytesIO(), **arrays)
        write_file(path, file.getvalue())

    def _store(self, x: Activations) -> bool:
        """Keep the nearest floats, and say whether they are exact."""
        start, exact = len(self._rows) * len(self._net.names), True
        for neuron, ratio in x.ratios().items():
            value, bits = self._type.nearest_ratio(*ratio)
            self._places.append(start + neuron)
            self._values.append(value)
            exact &= bits != UNHELD
        return exact
