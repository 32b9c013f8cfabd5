"""A layout says which neurons of a robust net to read and what they mean, and how a word arrives.

The net is a stock RNN, GRU or LSTM in which each neuron is a bit (see `building`). A *tick* updates all of
them once. The input is one-hot: it has a *line* for each symbol, and a last line that starts a run.

A *register* is the row of cells that holds one stack of a PDA, or one tape, which is bent into a *ring*. A
*stream* is a net that needs no register, since its machine reads each symbol just once, as it arrives. A cell
holds a binary *code*: 0 if it is *fresh*, which is to say not in use, and otherwise 1 more than its symbol's
place in the alphabet. The blank comes first, so its code is 1. Each bit of a cell has a few neurons, its
*slots*, and is set if one of them is on.

Elsewhere a tape is two *stacks*, each a string with its top first: stack 2t is what lies left of tape t's
head, and stack 2t + 1 is the rest. So the input word is stack 1. A PDA too has two stacks for each "tape".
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
    """The neurons that a run reads, each given by its index in `names`.

    A step of the machine begins at each tick at which the neuron `step` is on. The neuron that `states` has
    for the machine's state is then on too. Each of the `halts` has a neuron, a state and a verdict.

    `holders` has the slots, as [register, cell, bit, slot], padded with NO_NEURON. Cell 0 is under the head,
    or on top. `full` comes on in place of a step that has no room. A stream has one cell, with what the last
    step wrote, and its neuron `stayed` says that the step did not move.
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
        """A batch's input for `ticks` ticks from tick `first` on, as [ticks, batch, lines].

        For each row of the batch, `lines` has the line that is on at each tick, until its word ends.
        """
        inputs = np.zeros((ticks, len(lines), self.start_line + 1), np.float32)
        for row, each in enumerate(lines):
            part = each[first : first + ticks]
            inputs[np.arange(len(part)), row, part] = 1
        return inputs

    def starts(self, words: Iterable[str]) -> list[Stacks]:
        """For each of a caller's words, the stacks that start its run. A word must be in the alphabet."""
        if isinstance(words, str):
            raise TypeError("expected several words, such as a list, not a single string")
        # The word goes on the first tape, whose number here is 1, with the head on its cell 0.
        return [load_stacks({1: nfc(word)}, 0, self.tapes, self.alphabet) for word in words]

    def whole_input(self, words: Iterable[str], ticks: int) -> NDArray[np.float32]:
        """The one-hot input for these words, as [ticks, batch, lines]. Each word must fit in the ticks."""
        # Stack 1 is the first tape from the head on, which is the word.
        lines = [self.lines(stacks[1]) for stacks in self.starts(words)]
        if (needed := max(map(len, lines), default=1)) > ticks:
            raise TmnnError(f"the input alone takes {counted(needed, 'tick')}")
        return self.one_hot(lines, 0, ticks)

    def word_on(self, lines: NDArray[np.floating]) -> str:
        """The word that one row of an input spells. The row is [ticks, lines].

        Anything but the start line, then a symbol a tick, and then zeros is refused, since the net's
        behaviour on it is unknown.
        """
        ticks, on = np.nonzero(lines)
        is_start = on == self.start_line
        is_one_hot = (lines[ticks, on] == 1).all() and (ticks == np.arange(len(ticks))).all()
        if not is_one_hot or np.flatnonzero(is_start).tolist() != [0]:
            hint = "it has a 1 on the last line at the first tick, then on a symbol's at each, and else zeros"
            raise TmnnError("this input is not the one-hot sequence of a word", hint)
        return "".join([self.alphabet[line] for line in on[1:].tolist()])

    def held(self, bits: Bits) -> Indices:
        """The code in each cell, as [..., register, cell]. `bits` is [..., neurons], true where one is on."""
        # A bit is set if any of its slots is on. The product then reads each cell's bits as a binary number.
        is_set = (bits[..., self.holders] & (self.holders != NO_NEURON)).any(axis=-1)
        return np.asarray(is_set @ (1 << np.arange(self.holders.shape[2])), np.int64)


def weights_from(arrays: Mapping[str, Any], cell: Cell, layout: BitLayout) -> Weights:
    """Read the state dict `arrays` as a cell's weights, and check that their shapes suit the layout.

    The numbers are kept exactly: in float32 if that holds them, and otherwise in float64.
    """
    # `ModelFile.array` refuses an array that is missing, has another shape, or is not all finite numbers.
    neurons, source = len(layout.names), ModelFile(Meta({}, "meta"), arrays)
    require_room(cell, neurons)
    # PyTorch stacks a block of rows for each gate and for the candidate. The `PARAMETERS` are the input
    # weights, the recurrent weights and the two biases.
    rows = len(cell.blocks) * neurons
    shapes = (rows, layout.start_line + 1), (rows, neurons), (rows,), (rows,)

    def exactly(name: str, shape: tuple[int, ...]) -> Reals:
        array = source.array(name, *shape)
        return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)

    return Weights(cell, *map(exactly, PARAMETERS, shapes))
