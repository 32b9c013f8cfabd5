"""A robust net as a model: its weights, in one of the three cells, and the layout by which they are read."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tmnn.diagnostics import TmnnError, counted
from tmnn.levels.tapes import InexactResult, Progress, Result, Stacks
from tmnn.targets.model import Model
from tmnn.targets.robust.cells import CELLS, Reals, Weights
from tmnn.targets.robust.layout import BitLayout, Bits
from tmnn.targets.robust.margin import Analysis, analyse, covers_rounding
from tmnn.targets.robust.running import BitReader, RobustRun

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.verify.provable import Deadline, Proof

_USUAL_WEIGHTS, _DEAREST_STEP = 10_000, 16
_MEMORIES = {"rings": "a ring of {} for each tape", "stacks": "{} for each stack"}


class RobustNet(Model):
    target = "robust"

    def __init__(self, weights: Weights, layout: BitLayout, default_input: str, default_head: int) -> None:
        self.weights, self.layout = weights, layout
        self.alphabet, self.tapes = layout.alphabet, layout.tapes
        self.default_input, self.default_head = default_input, default_head
        self.annotations: dict[str, object] = {}

    def with_weights(self, weights: Weights) -> "RobustNet":
        net = RobustNet(weights, self.layout, self.default_input, self.default_head)
        net.annotations = self.annotations
        return net

    def start(self, stacks: Stacks, progress: Progress | None = None) -> RobustRun:
        return RobustRun(self.weights, self.layout, stacks, progress)

    def results(self, inputs: Reals, hidden: Bits) -> list[Result]:
        """From ticks that were computed elsewhere: the input, and which neurons were on, for a batch."""
        widths = self.layout.start_line + 1, self.weights.neurons
        if inputs.ndim != 3 or (inputs.shape, hidden.shape) != tuple((*inputs.shape[:2], n) for n in widths):
            shapes = f"[ticks, batch, {widths[0]}] and [ticks, batch, {widths[1]}]"
            raise TmnnError(f"expected an input and hidden states of the shapes {shapes}")
        results = []
        for lines, bits in zip(inputs.swapaxes(0, 1), hidden.swapaxes(0, 1), strict=True):
            reader = BitReader(self.layout, *self.layout.starts([self.layout.word_on(lines)]))
            reader.take(bits, max_steps=len(bits))
            results.append(reader.result())
        return results

    def doubt_in(self, dtype: str, epsilon: float) -> str | None:
        """Why a run in this type of float may differ from an exact one, if it may."""
        if self._analysis and covers_rounding(self.weights, self._analysis.margin, epsilon):
            return None
        return f"the weights have no margin that is sure to cover the rounding of {dtype}"

    @classmethod
    def from_file(cls, file: Any) -> "RobustNet":
        from tmnn.targets.robust.files import read_robust

        return read_robust(file)

    def export(self, path: Any, dtype: str | None, layout: str | None) -> Any:
        from tmnn.targets.robust.exporting import export_robust

        return export_robust(self, path, dtype, layout)

    def to_torch(self, dtype: Any, cell: str | None) -> Any:
        from tmnn.pytorch.stock import StockNet

        return StockNet(self, dtype, cell)

    def to_bytes(self) -> bytes:
        from tmnn.targets.robust.files import write_robust

        return write_robust(self)

    @cached_property
    def _analysis(self) -> Analysis | None:
        return analyse(self.weights)

    def _margins(self) -> dict[str, float]:
        """For each cell that these weights can be given as. It is 0 where nothing can be promised."""
        margins = {}
        for name, cell in CELLS.items():
            with suppress(TmnnError):
                analysis = (
                    self._analysis if cell == self.weights.cell else analyse(self.weights.as_cell(cell))
                )
                margins[name] = analysis.margin if analysis else 0.0
        return margins

    def facts(self) -> dict[str, Any]:
        return self.quick_facts() | {"margins": self._margins()}

    def quick_facts(self) -> dict[str, Any]:
        weights, layout = self.weights, self.layout
        return {
            "target": self.target,
            "neurons": weights.neurons,
            "weights": int(np.count_nonzero(weights.weight_hh) + np.count_nonzero(weights.weight_ih)),
            "cell": weights.cell.name,
            "memory": layout.memory,
            "cells": layout.cells,
            "tapes": self.tapes,
            "ticks_per_step": layout.ticks_per_step,
            "alphabet": list(self.alphabet),
            "margin": self._analysis.margin if self._analysis else 0.0,
        }

    def description(self) -> Iterator[tuple[str, object]]:
        facts, cells = self.facts(), self.layout.cells
        yield "target", f"{self.target}, as the cell {facts['cell']}"
        yield "neurons", f"{facts['neurons']:,}"
        yield "weights", f"{facts['weights']:,} that are not zero"
        memory = _MEMORIES.get(self.layout.memory, "no cells: it takes a word of any length as a stream")
        yield "memory", memory.format(counted(cells or 0, "cell"))
        yield "pace", f"{counted(self.layout.ticks_per_step, 'tick')} a step"
        if not facts["margin"]:
            yield "margin", "none: the weights are too far from any circuit of bits to promise anything"
            return
        margins = dict(facts["margins"])
        promise = f"{margins.pop(facts['cell']):g} on every parameter and activation, at every tick"
        others = ", ".join(f"{margin:g} as {name}" for name, margin in margins.items())
        yield "margin", f"{promise} ({others})" if others else promise

    @property
    def step_cost(self) -> int:
        weights = int(np.count_nonzero(self.weights.weight_hh))
        return min(self.layout.ticks_per_step + weights // _USUAL_WEIGHTS, _DEAREST_STEP)

    @property
    def room(self) -> int | None:
        return self.layout.cells

    def prove(self, machine: "Machine | Pda", deadline: "Deadline") -> "Proof":
        from tmnn.targets.robust.proof import prove

        return prove(machine, self._analysis, self.layout, deadline)


def doubted(results: list[Result], doubt: str | None) -> list[Result]:
    return [InexactResult.of(result, doubt) for result in results] if doubt else results
