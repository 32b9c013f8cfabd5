"""Running a compiled NTM: the same cell that is trained, in float32, a tick for each step of the machine.

The NTM's outputs say whether it has applied a rule, and whether the tape's ends have met. Both come out of
the tick that does so, so the run always computes one tick ahead.
"""

import numpy as np

from tmnn.diagnostics import counted
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.runs import Run
from tmnn.levels.tapes import Configuration, Progress, Result, Stacks, Verdict
from tmnn.targets.ntm import cell
from tmnn.targets.ntm.layout import APPLIED, COLLIDED, NtmWeights

_NO_INPUT = np.zeros(0, np.float32)


class NtmRun(Run):
    def __init__(self, ntm: NtmWeights, stacks: Stacks, progress: Progress | None) -> None:
        self._ntm, self._progress = ntm, progress
        self.tick = self._steps = 0
        self._memory = ntm.memory_for(stacks)
        if self._memory is None:
            self.outgrown = ntm.cells
        else:
            self._arrive(cell.start(np, ntm.config, self._memory, self._memory[None, :, 0]))

    @property
    def steps(self) -> int:
        return self._steps

    def _arrive(self, state: cell.NtmState) -> None:
        self._state = state
        # Edited weights may overflow. Then nothing decodes, which is reported.
        with np.errstate(all="ignore"):
            self._following, logits = cell.step(np, self._ntm.config, self._ntm.parameters, state, _NO_INPUT)
        self._stops, self._collides = not logits[APPLIED] > 0, logits[COLLIDED] > 0

    def seek(self, step: int, max_steps: int) -> bool:
        while self._steps < step and not (self.halted or self.outgrown):
            if self._stops:
                self.halted, self.tick = True, self._steps + 1
            elif self._collides:
                self.outgrown = self._ntm.cells
            else:
                self._arrive(self._following)
                self.tick = self._steps = self._steps + 1
                if self._progress:
                    self._progress(self._steps, None)
        return not (self.halted or self.outgrown)

    def configuration(self) -> Configuration:
        return self._ntm.read(self._state.memory, self._state.weightings[0])

    def verdict(self) -> Verdict:
        return self._ntm.verdicts[self.configuration().state or ""]

    def finish(self, max_steps: int) -> Result:
        if self.seek(max_steps, max_steps) and self._stops:
            self.seek(max_steps + 1, max_steps)
        steps, blank = self._steps, self._ntm.alphabet[0]
        try:
            # With edited weights the ends may only seem to meet, so decoding comes before that verdict.
            reached = None if self._memory is None else self.configuration()
        except UndecodableError as error:
            return Result.undecodable(error.at(steps), steps, blank)
        if reached is None or self.outgrown:
            why = (
                f"after {counted(steps, 'step')} the tape needs more than {counted(self._ntm.cells, 'cell')}"
            )
            return Result("memory", None, steps, steps, (), blank, f"{why}; compile with a larger --cells")
        return Result.reached(self.verdict() if self.halted else "limit", reached, steps, self.tick, blank)
