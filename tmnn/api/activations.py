"""A data set for probing: every tick's activations, beside what the machine was doing."""

import io
from array import array
from typing import Any

import numpy as np

from tmnn import limits
from tmnn.api.labels import Decoding, Executing, Label
from tmnn.api.running import Runner, require_readout
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import NEAR_THE_TOP
from tmnn.floats.terms import UNHELD, Type
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.machine import Machine
from tmnn.levels.network import Activations
from tmnn.levels.tapes import Progress, Result, Stacks


class Recording:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._net, self._type = runner, runner.net, Type("float64")
        if not isinstance(runner.subject, Machine):
            require_readout(self._net)
            if self._net.target not in ("realtime", "classic"):
                raise TmnnError(
                    f"a {self._net.target} net does not show where its head is",
                    f"give a Turing machine, with --target {self._net.target}",
                )
        self._places, self._values = array("q"), array("d")
        self._rows: list[tuple[int, int, int, bool, bool]] = []
        self._labels: list[Label] = []
        self._inputs: list[str] = []
        self._verdicts: list[str] = []
        self._runs: list[tuple[Stacks, int]] = []
        self.ticks = 0

    def add(self, word: str, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> Result:
        """Run an input, only to count its ticks.

        That is quick, so a file that would be too large is refused early.
        """
        if self._runner.net is not self._net:
            raise TmnnError(
                "this input has a symbol that only `*` reads, which would change the neurons",
                "name the symbol in the machine's `input:` header",
            )
        run = self._runner.start(stacks, progress, every_neuron=False)
        if not run.seek(0, max_steps):
            raise TmnnError("the network never begins a step, so its ticks cannot be labelled")
        result = run.finish(min(max_steps, limits.RECORDED_TICKS.most))
        self.ticks += 1 + (result.ticks or 0)
        limits.RECORDED_TICKS.enforce(self.ticks)
        limits.ACTIVATIONS.enforce(self.ticks * len(self._net.names))
        self._inputs.append(word)
        self._verdicts.append(result.verdict)
        self._runs.append((stacks, max_steps))
        return result

    def _record(self, number: int, stacks: Stacks, max_steps: int, progress: Progress | None) -> None:
        subject, net = self._runner.subject, self._net
        labeller = Executing(subject, stacks) if isinstance(subject, Machine) else Decoding(net, stacks)
        first, labels = len(self._rows), list[Label]()
        for tick, x in self._runner.start(stacks, progress).each_tick(0, max_steps, max_steps, NEAR_THE_TOP):
            if begins := net.begins_step(filter(x.is_one, x.numerators)):
                labels.append(labeller.next_label(x))
            self._rows.append((number, tick, len(labels) - 1, begins, self._store(x)))
        self._labels += [labels[max(step, 0)] for _, _, step, _, _ in self._rows[first:]]

    def save(self, path: StrPath, progress: Progress | None = None) -> None:
        for number, (stacks, max_steps) in enumerate(self._runs):
            self._record(number, stacks, max_steps, progress)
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
            "inputs": np.array(self._inputs, str),
            "verdicts": np.array(self._verdicts, str),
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
