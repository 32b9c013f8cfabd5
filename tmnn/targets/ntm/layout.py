"""A compiled NTM, and how a tape lies in its memory.

The memory is a ring with a row for each cell. A row has one-hot fields for the state and for the symbols on
its cell and on both neighbours, and counts how often the head has come to it as to a new cell. The state and
the own symbol are up to date only under the head; so is a neighbour's, on the side away from the head. A
neighbour that the head has never reached is all zeros, and blank.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.tapes import Configuration, Stacks, Verdict
from tmnn.targets.ntm.cell import Config, Parameters, Tensor

# The two outputs: a rule has been applied; the head has met the other end of its tape.
APPLIED, COLLIDED = 0, 1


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
    config = Config(
        inputs=0, outputs=2, units=units, width=Fields.of(states, symbols).visits + 1, shared=True
    )
    limits.COMPILED_NTM_NUMBERS.enforce(config.width * (4 * units + cells))
    return config


@dataclass(frozen=True, eq=False)
class NtmWeights:
    """`verdicts` lists the states in the order of their field. The alphabet begins with the blank."""

    config: Config
    parameters: Parameters
    cells: int
    verdicts: Mapping[str, Verdict]
    start: str
    alphabet: tuple[str, ...]

    @cached_property
    def row(self) -> Fields:
        return Fields.of(len(self.verdicts), len(self.alphabet))

    @property
    def weight_count(self) -> int:
        return sum(
            int(np.count_nonzero(values)) for name, values in self.parameters.items() if "weight" in name
        )

    def memory_for(self, stacks: Stacks) -> Tensor | None:
        """The head starts on row 0. None if the tape does not fit."""
        left, right = stacks[0], stacks[1] or self.alphabet[0]
        if len(left) + len(right) > self.cells:
            return None
        symbols = np.array([self.alphabet.index(symbol) for symbol in left[::-1] + right])
        rows = np.arange(-len(left), len(right))
        memory = np.zeros((self.config.width, self.cells), np.float32)
        memory[self.row.visits, rows] = 1
        memory[self.row.left + symbols[:-1], rows[1:]] = memory[self.row.right + symbols[1:], rows[:-1]] = 1
        memory[[list(self.verdicts).index(self.start), self.row.own + symbols[len(left)]], 0] = 1
        return memory

    def read(self, memory: Tensor, weighting: Tensor) -> Configuration:
        head = _one_hot(weighting, "the head")
        states, symbols = list(self.verdicts), len(self.alphabet)
        state = states[_one_hot(memory[: len(states), head], "the state")]
        own = self.alphabet[_one_hot(memory[self.row.own : self.row.own + symbols, head], "the head's cell")]

        def beyond(field: int, direction: int) -> Iterator[str]:
            for distance in range(self.cells):
                values = memory[field : field + symbols, (head + direction * distance) % self.cells]
                if not values.any():
                    return
                yield self.alphabet[_one_hot(values, "a cell")]
            raise UndecodableError("the tape no longer decodes: it has no end")

        return Configuration(
            state, ("".join(beyond(self.row.left, -1)), own + "".join(beyond(self.row.right, 1)))
        )


def _one_hot(values: Tensor, what: str) -> int:
    (active,) = values.nonzero()
    if len(active) != 1 or values[active[0]] != 1:
        raise UndecodableError(f"{what} no longer decodes: it is not one 1 among zeros")
    return int(active[0])
