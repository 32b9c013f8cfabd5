"""A layout says which neurons to read and what they mean, and how a word arrives. It holds no rules.

There is an input line for each symbol, and a last one that starts a run. A cell holds a binary *code*: 0 if
it is *fresh*, which is to say not in use, and otherwise 1 more than its symbol's place in the alphabet.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tmnn.diagnostics import TmnnError, counted
from tmnn.model.archives import ModelFile
from tmnn.model.json_values import Meta
from tmnn.model.tapes import Halt, Stacks, load_stacks, nfc
from tmnn.stock.cells import PARAMETERS, Bits, Cell, Indices, Reals, Weights, require_room

# A ring for each tape of a Turing machine; a row of cells for each stack of a PDA; or no cells at all.
Memory = Literal["rings", "stacks", "stream"]

FRESH, BLANK = 0, 1
NO_NEURON = -1
TICKS_PER_STEP = 4
# Besides a tick for each symbol: one to start, one to see that the word has ended, and one to begin step 0.
TICKS_TO_LOAD = 3


def code_bits(symbols: int) -> int:
    """The bits in a cell's code, which runs from 0 for a fresh cell up to the number of symbols."""
    return symbols.bit_length()


@dataclass(frozen=True, eq=False)
class BitLayout:
    """A step begins at each tick at which the neuron `step` is on, and one of `states` then is too.

    `holders` is [register, cell, bit, slot], padded with NO_NEURON: a bit is set if any of its slots is on.
    Cell 0 is under the head, or on top. A stream has one cell, with what the last step wrote, and `stayed`
    says that the step did not move. `full` comes on in place of a step that has no room.
    """

    memory: Memory
    names: tuple[str, ...]
    alphabet: tuple[str, ...]
    step: int
    states: Mapping[str, int]
    halts: Sequence[Halt]
    holders: Indices
    full: int | None = None
    stayed: int | None = None

    @property
    def tapes(self) -> int:
        return len(self.holders) // 2 if self.memory == "stacks" else len(self.holders)

    @property
    def cells(self) -> int | None:
        """The cells that each tape or stack may use, or None for a stream.

        A ring keeps one more, which stays fresh and so parts the tape's ends.
        """
        return None if self.memory == "stream" else int(self.holders.shape[1]) - (self.memory == "rings")

    @property
    def ticks_per_step(self) -> int:
        return 1 if self.memory == "stream" else TICKS_PER_STEP

    @property
    def input_register(self) -> int:
        """The register that takes the input: the first tape's, or a PDA's first right stack."""
        return 1 if self.memory == "stacks" else 0

    @property
    def start_line(self) -> int:
        return len(self.alphabet)

    @property
    def endings(self) -> list[int]:
        """The neurons that end a run."""
        return [halt.neuron for halt in self.halts] + ([] if self.full is None else [self.full])

    def halts_on(self, bits: Bits) -> list[Halt]:
        """The halts whose neurons are on in these bits."""
        return [halt for halt in self.halts if bits[halt.neuron]]

    def codes(self, word: str) -> Indices:
        """The code of each symbol of a word."""
        code = {symbol: BLANK + place for place, symbol in enumerate(self.alphabet)}
        return np.fromiter(map(code.__getitem__, word), np.int64, len(word))

    def lines(self, word: str) -> Indices:
        """The line that is on at each of the first ticks. After those, none is."""
        return np.concatenate([[self.start_line], self.codes(word) - BLANK])

    def one_hot(self, lines: Sequence[Indices], first: int, ticks: int) -> NDArray[np.float32]:
        """So many ticks of a batch's input, from tick `first` on, as [ticks, batch, lines].

        For each row of the batch, `lines` has the line that is on at each tick, until its word ends.
        """
        inputs = np.zeros((ticks, len(lines), self.start_line + 1), np.float32)
        for row, each in enumerate(lines):
            part = each[first : first + ticks]
            inputs[np.arange(len(part)), row, part] = 1
        return inputs

    def starts(self, words: Iterable[str]) -> list[Stacks]:
        """The stacks for each of a caller's words, which must be in the alphabet."""
        if isinstance(words, str):
            raise TypeError("expected several words, such as a list, not a single string")
        return [load_stacks({1: nfc(word)}, 0, self.tapes, self.alphabet) for word in words]

    def whole_input(self, words: Iterable[str], ticks: int) -> NDArray[np.float32]:
        """The one-hot input for these words, as [ticks, batch, lines]. Each word must fit in the ticks."""
        # Stack 1 is the first tape from the head on, which is the word.
        lines = [self.lines(stacks[1]) for stacks in self.starts(words)]
        if (needed := max(map(len, lines), default=1)) > ticks:
            raise TmnnError(f"the input alone takes {counted(needed, 'tick')}")
        return self.one_hot(lines, 0, ticks)

    def word_on(self, lines: NDArray[np.floating]) -> str:
        """The word in one row of an input, as [ticks, lines]. Nothing is promised of any other input."""
        ticks, on = np.nonzero(lines)
        is_start = on == self.start_line
        is_one_hot = (lines[ticks, on] == 1).all() and (ticks == np.arange(len(ticks))).all()
        if not is_one_hot or np.flatnonzero(is_start).tolist() != [0]:
            hint = "it has a 1 on the last line at the first tick, then on a symbol's at each, and else zeros"
            raise TmnnError("this input is not the one-hot sequence of a word", hint)
        return "".join([self.alphabet[line] for line in on[1:].tolist()])

    def held(self, bits: Bits) -> Indices:
        """The codes in a state, or in each of several, as [..., register, cell]."""
        # A bit is set if any of its slots is on. The product then reads each cell's bits as a binary number.
        is_set = (bits[..., self.holders] & (self.holders != NO_NEURON)).any(axis=-1)
        return np.asarray(is_set @ (1 << np.arange(self.holders.shape[2])), np.int64)


def weights_from(arrays: Mapping[str, Any], cell: Cell, layout: BitLayout) -> Weights:
    """Read a state dict as a cell's weights, and check that their shapes suit the layout.

    The numbers are kept exactly: in float32 if that holds them, and otherwise in float64.
    """
    neurons, source = len(layout.names), ModelFile(Meta({}, "meta"), arrays)
    require_room(cell, neurons)
    rows = len(cell.blocks) * neurons
    shapes = (rows, layout.start_line + 1), (rows, neurons), (rows,), (rows,)

    def exactly(name: str, shape: tuple[int, ...]) -> Reals:
        array = source.array(name, *shape)
        return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)

    return Weights(cell, *map(exactly, PARAMETERS, shapes))
