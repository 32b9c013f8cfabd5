"""Running a robust net in numpy, from a state of zeros, with the word on its input lines.

The lines carry only the first tape from the head on. Anything else that a run starts with, to the left of the
head or on further tapes, is put straight into the cells after the first tick.
"""

import numpy as np

from tmnn.levels.runs import Run
from tmnn.levels.tapes import Configuration, Progress, Result, Stacks, Verdict, halves
from tmnn.targets.robust.cells import CellState, Weights
from tmnn.targets.robust.layout import BitLayout
from tmnn.targets.robust.reading import BitReader, out_of_cells

_TICKS_AT_ONCE = 64


class RobustRun(Run):
    def __init__(
        self, weights: Weights, layout: BitLayout, stacks: Stacks, progress: Progress | None
    ) -> None:
        self._weights, self._layout, self._stacks, self._progress = weights, layout, stacks, progress
        self._reader, self._lines = BitReader(layout, stacks), layout.lines(stacks[1])
        self._state, self.tick = weights.zeros(), 0
        self._is_placed = layout.cells is not None and any([stacks[0], *stacks[2:]])
        if self._is_placed and _cells_needed(layout, stacks) > (layout.cells or 0):
            self.outgrown = layout.cells

    @property
    def steps(self) -> int:
        return max(self._reader.steps, 0)

    def _advance(self, ticks: int, max_steps: int) -> None:
        reader, bits = self._reader, np.empty((ticks, self._weights.neurons), bool)
        # Edited weights may overflow. Then nothing decodes, which is reported.
        with np.errstate(all="ignore"):
            for row, tick in enumerate(range(reader.tick, reader.tick + ticks)):
                self._state = self._weights.tick(
                    self._state, self._lines[tick] if tick < len(self._lines) else None
                )
                if tick == 0 and self._is_placed:
                    self._place(self._state)
                bits[row] = self._state.h > 0
        reader.take(bits, max_steps)
        self.tick, self.halted = reader.tick, reader.ending == "halt"
        self.outgrown = self._layout.cells if reader.ending == "memory" else None
        if self._progress:
            self._progress(self.steps, self.tick)

    def _place(self, state: CellState) -> None:
        layout = self._layout
        for stack, word in enumerate(self._stacks):
            if stack == 1:
                continue
            register, cells = stack, np.arange(len(word))
            if layout.memory == "rings":
                register, cells = stack // 2, cells if stack % 2 else -1 - cells
            first_slots = layout.holders[register, cells, :, 0]
            is_set = layout.codes(word)[:, None] >> np.arange(first_slots.shape[1]) & 1 == 1
            state.h[first_slots[is_set]] = self._weights.cell.level

    def seek(self, step: int, max_steps: int) -> bool:
        reader = self._reader
        while reader.steps < step and not (reader.ending or self.outgrown):
            # At most one step begins in a tick, so this cannot pass the one that is sought.
            self._advance(min(step - reader.steps, _TICKS_AT_ONCE), step)
        # A net that has lost its way counts as being there, so that reading it says what is wrong.
        return not (self.halted or self.outgrown)

    def configuration(self) -> Configuration:
        return self._reader.configuration()

    def verdict(self) -> Verdict:
        return self._reader.halt().verdict

    def finish(self, max_steps: int) -> Result:
        if self.outgrown and not self.tick:
            return out_of_cells(self._layout, 0, 0)
        while not self._reader.ending:
            self._advance(_TICKS_AT_ONCE, max(max_steps, self._reader.steps))
        return self._reader.result()


def _cells_needed(layout: BitLayout, stacks: Stacks) -> int:
    if layout.memory == "stacks":
        return max(map(len, stacks))
    return max(len(left) + max(len(right), 1) for left, right in halves(stacks))
