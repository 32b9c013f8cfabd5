"""A compiled NTM: how a tape lies in its memory, how it runs, and its file (see docs/files.md).

The memory is a ring with a row for each cell. A row has one-hot fields for the state and for the symbols on
its cell and on both neighbours, and counts how often the head has come to it as to a new cell. The state and
the own symbol are up to date only under the head; so is a neighbour's, on the side away from the head. A
neighbour that the head has never reached is all zeros, and blank.

A run steps the same `cell` that is trained, in float32, with a tick for each step of the machine. The NTM's
outputs say whether it has applied a rule, and whether the tape's ends have met. Both come out of the tick
that does so, so a run always computes one tick ahead.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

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


class Fields(NamedTuple):
    """Where each field of a row begins."""

    state: int
    own: int
    left: int
    right: int
    visits: int

    @classmethod
    def of(cls, states: int, symbols: int) -> "Fields":
        return cls(0, states, states + symbols, states + 2 * symbols, states + 3 * symbols)


def config_for(states: int, symbols: int, units: int, cells: int) -> Config:
    """The shape of the NTM for a machine of this size. One that is over the limit is refused."""
    width = Fields.of(states, symbols).visits + 1
    config = Config(inputs=0, outputs=2, units=units, width=width, shared=True)
    limits.COMPILED_NTM_NUMBERS.enforce(config.width * (4 * units + cells))
    return config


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
        return Fields.of(len(self.verdicts), len(self.alphabet))

    def start(self, stacks: Stacks, progress: Progress | None = None) -> "NtmRun":
        return NtmRun(self, stacks, progress)

    def facts(self) -> dict[str, Any]:
        weights = sum(int(np.count_nonzero(v)) for name, v in self.parameters.items() if "weight" in name)
        return {"target": self.target, "neurons": self.config.units, "weights": weights, "cells": self.cells}

    @property
    def step_cost(self) -> int:
        return 3 + self.config.width * (self.cells + self.config.units) // _USUAL_NUMBERS

    @property
    def room(self) -> int:
        return self.cells

    def to_bytes(self) -> bytes:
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
        """Read what `to_bytes` wrote. The arrays must fit the states and the alphabet."""
        file.require_target(cls.target, _FORMAT)
        meta = file.meta
        states = meta["states"].items()
        verdicts: dict[str, Verdict] = {
            each["state"].text(): each["verdict"].choice("accept", "reject", "halt") for each in states
        }
        alphabet, cells = read_alphabet(meta), meta["cells"].integer(least=3)
        config = config_for(len(verdicts), len(alphabet), len(file.array("controller.bias", None)), cells)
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
        left, right = stacks[0], stacks[1] or self.alphabet[0]
        if len(left) + len(right) > self.cells:
            return None
        symbols = np.array([self.alphabet.index(symbol) for symbol in left[::-1] + right])
        rows = np.arange(-len(left), len(right))
        memory = np.zeros((self.config.width, self.cells), np.float32)
        memory[self.row.visits, rows] = 1
        memory[self.row.left + symbols[:-1], rows[1:]] = memory[self.row.right + symbols[1:], rows[:-1]] = 1
        memory[[list(self.verdicts).index(self.first_state), self.row.own + symbols[len(left)]], 0] = 1
        return memory

    def read(self, memory: Tensor, weighting: Tensor) -> Configuration:
        """Decode the machine's configuration from the memory and the head's weighting."""
        head = _one_hot(weighting, "the head")
        states, symbols = list(self.verdicts), len(self.alphabet)
        state = states[_one_hot(memory[: len(states), head], "the state")]
        own = self.alphabet[_one_hot(memory[self.row.own : self.row.own + symbols, head], "the head's cell")]

        def cells_beyond(start: int, direction: int) -> Iterator[str]:
            """The symbols on one side of the head, nearest first, from the field that begins at `start`."""
            for distance in range(self.cells):
                values = memory[start : start + symbols, (head + direction * distance) % self.cells]
                if not values.any():
                    return
                yield self.alphabet[_one_hot(values, "a cell")]
            raise UndecodableError("the tape no longer decodes: it has no end")

        return Configuration(
            state, ("".join(cells_beyond(self.row.left, -1)), own + "".join(cells_beyond(self.row.right, 1)))
        )


def _one_hot(values: Tensor, what: str) -> int:
    """The place of the single 1 in these values. `what` names them in the error if there is none."""
    (active,) = values.nonzero()
    if len(active) != 1 or values[active[0]] != 1:
        raise UndecodableError(f"{what} no longer decodes: it is not one 1 among zeros")
    return int(active[0])


class NtmRun(Run):
    def __init__(self, ntm: CompiledNtm, stacks: Stacks, progress: Progress | None) -> None:
        """Load the tape into the memory. If it does not fit, the run has stopped before its first tick.

        `_rules` counts the rules applied. The first read is row 0, where the head starts.
        """
        self._ntm, self._progress = ntm, progress
        self.tick = self._rules = 0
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
        """Make this the present state, and compute the next tick to learn whether it halts or collides."""
        self._state = state
        name = None
        # The state's name is decoded only if there are inner states, as otherwise every rule is a step.
        if self._counter.lowering.inner:
            with suppress(UndecodableError):  # That is reported when the configuration is asked for.
                name = self.configuration().state
        self._counter.arrive(name)
        # Edited weights may overflow. Then nothing decodes, which is reported.
        with np.errstate(all="ignore"):
            self._following, logits = cell.step(np, self._ntm.config, self._ntm.parameters, state, _NO_INPUT)
        self._stops, self._collides = not logits[APPLIED] > 0, logits[COLLIDED] > 0

    def seek(self, step: int, max_steps: int) -> bool:
        """Tick on until the machine has taken `step` steps. False if the run stops before that."""
        while self._counter.steps < step and not self.stop:
            if self._stops:
                # Finding that no rule applies takes one more tick.
                self.stop, self.tick = Stop.HALT, self._rules + 1
            elif self._collides:
                self.stop = Stop.MEMORY
            else:
                self._arrive(self._following)
                self.tick = self._rules = self._rules + 1
                if self._progress:
                    self._progress(self.steps, None)
        return not self.stop

    def configuration(self) -> Configuration:
        return self._ntm.read(self._state.memory, self._state.weightings[0])

    def verdict(self) -> Verdict:
        return self._ntm.verdicts[self.configuration().state or ""]

    def finish(self, max_steps: int) -> Result:
        """Run to a halt, a full memory or `max_steps`, and decode the result."""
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
        steps, blank = self.steps, self._ntm.alphabet[0]
        try:
            # With edited weights the ends may only seem to meet, so decoding comes before that verdict.
            reached = None if self._memory is None else self.configuration()
        except UndecodableError as error:
            return Result.undecodable(error.at(self._rules), self._rules, blank)
        if reached is None or self.out_of_room:
            cells = counted(self._ntm.cells, "cell")
            why = f"after {counted(steps, 'step')} the tape needs more than {cells}"
            return Result(
                Stop.MEMORY, None, steps, self._rules, (), blank, f"{why}; compile with a larger --cells"
            )
        verdict = self.verdict() if self.halted else Stop.LIMIT
        return self._counter.lowering.named(Result.reached(verdict, reached, steps, self.tick, blank))
