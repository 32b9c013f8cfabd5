"""A compiled NTM: how a tape lies in its memory, how it runs, and its file (see docs/files.md).

The memory is a ring with a row for each cell. A row has one-hot fields for the state and for the symbols on
its cell and on both neighbours, and counts how often the head has come to it as to a new cell. The state and
the own symbol are up to date only under the head; so is a neighbour's, on the side away from the head. A
neighbour that the head has never reached is all zeros, and blank.

A run steps the same `cell` that is trained, in float32, with a tick for each step of the machine. The NTM's
outputs say whether it has applied a rule, and whether the tape's ends have met. Both come out of the tick
that does so, so a run always computes one tick ahead.

A tape is given as two `stacks`, which are strings: what is left of the head, nearest first, and then the
rest. One step as the machine's author wrote it may take several rules, which pass through *inner* states (see
`model.lowering`). `StepCounter` counts both the rules and the author's steps.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from tmnn import limits
from tmnn.diagnostics import counted
from tmnn.model.archives import ModelFile, pack_checkpoint, read_alphabet
from tmnn.model.lowering import StepCounter
from tmnn.model.model import Model
from tmnn.model.runs import Run
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict
from tmnn.ntm import cell
from tmnn.ntm.cell import Config, Parameters, Tensor

# The two outputs: a rule has been applied; the head has met the other end of its tape.
APPLIED, COLLIDED = 0, 1

_MODEL, _FORMAT = "compiled-ntm", 1
_USUAL_NUMBERS = 10_000  # A tick costs about one step of a small clip net for so many numbers.
_NO_INPUT = np.zeros(0, np.float32)


class Fields:
    """The indices of a row. `state`, `own`, `left` and `right` map each state or symbol to its index.

    `visits` is the last index.
    """

    def __init__(self, states: Iterable[str], alphabet: Iterable[str]) -> None:
        places = count()
        self.state = {state: next(places) for state in states}
        self.own, self.left, self.right = ({symbol: next(places) for symbol in alphabet} for _ in range(3))
        self.visits = next(places)

    def config(self, units: int, cells: int) -> Config:
        """The shape of an NTM with such rows. One that is over the limit is refused."""
        # For each place in a row, a unit has four weights (input, key, erase and add), and a cell a number.
        limits.COMPILED_NTM_NUMBERS.enforce((self.visits + 1) * (4 * units + cells))
        return Config(inputs=0, outputs=2, units=units, width=self.visits + 1, shared=True)


@dataclass(eq=False, repr=False)
class CompiledNtm(Model):
    """`verdicts` lists the states in the order of their field. The alphabet begins with the blank."""

    config: Config
    parameters: Parameters
    cells: int = field()  # With `field`, it does not inherit the default of None.
    verdicts: Mapping[str, Verdict]
    first_state: str
    alphabet: tuple[str, ...]
    default_input: str = ""
    default_head: int = 0
    annotations: dict[str, object] = field(default_factory=dict)

    target, tapes, noun = "ntm", 1, "NTM"
    unproved = "an NTM is exact only because floats saturate, which the proof does not cover"

    @cached_property
    def row(self) -> Fields:
        return Fields(self.verdicts, self.alphabet)

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "NtmRun":
        return NtmRun(self, stacks, progress)

    def facts(self) -> dict[str, Any]:
        weights = sum(int(np.count_nonzero(v)) for name, v in self.parameters.items() if "weight" in name)
        return {"target": self.target, "neurons": self.config.units, "weights": weights, "cells": self.cells}

    @property
    def step_cost(self) -> int:
        """How many times as long a step takes as a small recurrent net's. `check` runs fewer tests for it."""
        return 3 + self.config.width * (self.cells + self.config.units) // _USUAL_NUMBERS

    @property
    def room(self) -> int:
        return self.cells

    def to_bytes(self) -> bytes:
        """The model's file: the parameters, and as JSON what it takes to load and read the memory.

        "requires" lists the features that a reader must know. `annotations` are further keys, kept as they
        came.
        """
        meta = {
            "target": self.target,
            "requires": [self.target],
            "cells": self.cells,
            "states": [{"state": state, "verdict": verdict} for state, verdict in self.verdicts.items()],
            "start": self.first_state,
            "alphabet": self.alphabet,
            "input": self.default_input,
            "head": self.default_head,
        }
        return pack_checkpoint(_MODEL, _FORMAT, meta | self.annotations, self.parameters)

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        """Read what `to_bytes` wrote. The arrays must fit the states and the alphabet.

        Each part of `meta` is JSON that is checked as it is taken: `items` gives a list's elements, and
        `choice` one of the given strings. `annotations` gives the keys that were not taken.
        """
        file.require_target(cls.target, _FORMAT)
        meta = file.meta
        states = meta["states"].items()
        verdicts: dict[str, Verdict] = {
            each["state"].text(): each["verdict"].choice("accept", "reject", "halt") for each in states
        }
        alphabet, cells = read_alphabet(meta), meta["cells"].integer(least=3)
        # The controller's bias, whose length None leaves open, gives the number of units.
        config = Fields(verdicts, alphabet).config(len(file.array("controller.bias", None)), cells)
        parameters = {name: file.array(name, *s).astype(np.float32) for name, s in config.shapes.items()}
        start, default = meta["start"].choice(*verdicts), (meta["input"].text(), meta["head"].integer())
        ntm = cls(config, parameters, cells, verdicts, start, alphabet, *default)
        ntm.annotations, ntm.warnings = meta.annotations(), file.warnings()
        return ntm

    def memory_for(self, stacks: Stacks) -> Tensor | None:
        """The memory that holds this tape, with the head's cell on row 0. None if it does not fit.

        It is (width, cells). The cells to the left of the head have negative rows, which wrap round the
        ring. Every cell counts as visited and lists its neighbours; only row 0 has a state and an own
        symbol.
        """
        row, left, right = self.row, stacks[0], stacks[1] or self.alphabet[0]
        if len(tape := left[::-1] + right) > self.cells:
            return None
        memory, rows = np.zeros((self.config.width, self.cells), np.float32), np.arange(len(tape)) - len(left)
        memory[row.visits, rows] = 1
        memory[[row.left[symbol] for symbol in tape[:-1]], rows[1:]] = 1
        memory[[row.right[symbol] for symbol in tape[1:]], rows[:-1]] = 1
        memory[[row.state[self.first_state], row.own[right[0]]], 0] = 1
        return memory

    def read(self, memory: Tensor, weighting: Tensor) -> Configuration:
        """Decode the machine's configuration from the memory and the head's weighting."""
        row, head = self.row, _one_hot(weighting, "the head")

        def word_beyond(side: dict[str, int], direction: int) -> str:
            """The symbols on one side of the head, nearest first, as each row lists its neighbour there."""
            # This is (symbols, cells): that field of every row, once round the ring from the head. The first
            # row whose field is all zeros is the tape's end.
            cells = memory[[*side.values()]].take(head + direction * np.arange(self.cells), 1, mode="wrap")
            if (is_filled := cells.any(axis=0)).all():
                raise UndecodableError("the tape no longer decodes: it has no end")
            return "".join(self.alphabet[_one_hot(each, "a cell")] for each in cells.T[: is_filled.argmin()])

        state = list(row.state)[_one_hot(memory[[*row.state.values()], head], "the state")]
        own = self.alphabet[_one_hot(memory[[*row.own.values()], head], "the head's cell")]
        return Configuration(state, (word_beyond(row.left, -1), own + word_beyond(row.right, 1)))


def _one_hot(values: Tensor, what: str) -> int:
    """The place of the single 1 in these values. `what` names them in the error if there is none."""
    (active,) = values.nonzero()
    if len(active) != 1 or values[active[0]] != 1:
        raise UndecodableError(f"{what} no longer decodes: it is not one 1 among zeros")
    return int(active[0])


class NtmRun(Run):
    def __init__(self, ntm: CompiledNtm, stacks: Stacks, progress: Progress | None) -> None:
        """Load the tape into the memory. If it does not fit, the run has stopped before its first tick.

        `cell.start` takes the array library, the shape, the memory and what the head has read. That is row 0,
        where the head starts.
        """
        self._ntm, self._progress, self.tick = ntm, progress, 0
        self._counter = StepCounter(ntm.lowering, stacks)
        self._memory = ntm.memory_for(stacks)
        if self._memory is None:
            self.stop = Stop.MEMORY
        else:
            self._arrive(cell.start(np, ntm.config, self._memory, self._memory[None, :, 0]))

    @property
    def steps(self) -> int:
        return max(self._counter.steps, 0)

    def _arrive(self, state: cell.NtmState) -> None:
        """Make this the NTM's state, and compute the next tick to learn whether it halts or collides."""
        self._state, name = state, None
        # The state's name is decoded only if there are inner states, as otherwise every rule is a step.
        if self._counter.lowering.inner:
            with suppress(UndecodableError):  # That is reported when the configuration is asked for.
                name = self.configuration().state
        # This counts a rule, and a step unless the state is inner. Both counts start at -1, so loading makes
        # 0.
        self._counter.arrive(name)
        self.tick = self._counter.rules
        # Edited weights may overflow. Then nothing decodes, which is reported.
        with np.errstate(all="ignore"):
            self._following, logits = cell.step(np, self._ntm.config, self._ntm.parameters, state, _NO_INPUT)
        self._stops, self._collides = not logits[APPLIED] > 0, logits[COLLIDED] > 0

    def seek(self, step: int, max_steps: int) -> bool:
        """Tick on until the machine has taken `step` steps. False if the run stops before that."""
        while self._counter.steps < step and not self.stop:
            if self._stops:
                # Finding that no rule applies takes one more tick.
                self.stop, self.tick = Stop.HALT, self._counter.rules + 1
            elif self._collides:
                self.stop = Stop.MEMORY
            else:
                self._arrive(self._following)
                if self._progress:
                    self._progress(self.steps, None)
        return not self.stop

    def configuration(self) -> Configuration:
        return self._ntm.read(self._state.memory, self._state.weightings[0])

    def verdict(self) -> Verdict:
        return self._ntm.verdicts[self.configuration().state or ""]

    def finish(self, max_steps: int) -> Result:
        """Run to a halt, a full memory or `max_steps`, and decode the result."""
        # `_stops` says that the next tick finds no rule. A run that halts right at the limit is not over it.
        if self.seek(max_steps, max_steps) and not self._stops:
            at_limit = self._result()
            # Inner states may still lead to a halt without completing another step.
            if not self._counter.lowering.inner or self.seek(max_steps + 1, max_steps):
                return at_limit
        # The run has stopped or is about to halt. Seeking further records that in `stop`.
        self.seek(max_steps + 1, max_steps)
        return self._result()

    def _result(self) -> Result:
        """The run as it stands, decoded from the memory."""
        steps, rules, blank = self.steps, max(self._counter.rules, 0), self._ntm.alphabet[0]
        try:
            # With edited weights the ends may only seem to meet, so decoding comes before that verdict.
            reached = None if self._memory is None else self.configuration()
        except UndecodableError as error:
            return Result.undecodable(error.at(rules), rules, blank)
        # The input did not fit the memory, or the tape has since outgrown it.
        if reached is None or self.out_of_room:
            why = f"after {counted(steps, 'step')} the tape needs more than {self._ntm.cells:,} cells"
            return Result(Stop.MEMORY, None, steps, rules, (), blank, f"{why}; compile with a larger --cells")
        verdict = self.verdict() if self.halted else Stop.LIMIT
        return self._counter.lowering.named(Result.reached(verdict, reached, steps, self.tick, blank))
