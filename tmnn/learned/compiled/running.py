"""Running a compiled NTM: the same cell that is trained, in float32, a cell step for each machine step."""

from collections.abc import Mapping, Sequence

import numpy as np

from tmnn.diagnostics import TmnnError, counted
from tmnn.learned.compiled.layout import APPLIED, COLLIDED, CompiledNtm
from tmnn.learned.ntm import cell
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.tapes import Configuration, Progress, Result, Stacks, load_stacks, starting_words, tapes_of

_NO_INPUT = np.zeros(0, np.float32)


class OffMemoryError(Exception):
    pass


class NtmRun:
    def __init__(self, ntm: CompiledNtm, stacks: Stacks) -> None:
        memory = ntm.memory_for(stacks)
        if memory is None:
            raise OffMemoryError
        self._ntm, self._state = ntm, cell.start(np, ntm.config, memory, memory[None, :, 0])
        self._look_ahead()

    def step(self) -> None:
        if self._collides:
            self.configuration()  # with edited weights, the fault may be that nothing decodes
            raise OffMemoryError
        self._state = self._following
        self._look_ahead()

    def configuration(self) -> Configuration:
        return self._ntm.read(self._state.memory, self._state.weightings[0])

    def _look_ahead(self) -> None:
        with np.errstate(all="ignore"):  # edited weights may overflow, and then nothing decodes
            self._following, logits = cell.step(
                np, self._ntm.config, self._ntm.parameters, self._state, _NO_INPUT
            )
        self.stopped, self._collides = not logits[APPLIED] > 0, logits[COLLIDED] > 0


class NtmRunner:
    """Does for a compiled NTM what `Runner` does for a network."""

    def __init__(self, subject: CompiledNtm) -> None:
        self.subject = subject

    def load(
        self, word: str | None, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Stacks:
        words, head = starting_words(word, head, tapes, self.subject.default_input, self.subject.default_head)
        return load_stacks(words, head, 1, self.subject.alphabet)

    def finish(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> Result:
        ntm, steps, blank = self.subject, 0, self.subject.alphabet[0]
        try:
            run = NtmRun(ntm, stacks)
            while not run.stopped and steps < max_steps:
                run.step()
                steps += 1
                if progress:
                    progress(steps, None)
            state, stacks = run.configuration()
        except OffMemoryError:
            error = f"after {counted(steps, 'step')} the tape needs more than {counted(ntm.cells, 'cell')}"
            return Result("memory", None, steps, steps, (), blank, f"{error}; compile with a larger --cells")
        except UndecodableError as error:
            return Result("undecodable", None, None, steps, (), blank, f"at tick {steps:,}, {error}")
        tapes = tapes_of(stacks, blank)
        if run.stopped:
            return Result(ntm.verdicts[state or ""], state, steps, steps + 1, tapes, blank)
        return Result("limit", state, steps, steps, tapes, blank)

    def finish_each(
        self,
        words: Sequence[str],
        max_steps: int,
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
        progress: Progress | None = None,
    ) -> list[Result | TmnnError]:
        outcomes: list[Result | TmnnError] = []
        for word in words:
            try:
                outcomes.append(self.finish(self.load(word, head, tapes), max_steps, progress))
            except TmnnError as error:
                outcomes.append(error)
        return outcomes
