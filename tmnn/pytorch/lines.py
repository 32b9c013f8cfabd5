"""A net with lines hears its input a symbol a tick, and after its halt says its output in the same way."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tmnn.floats.terms import Array
from tmnn.levels.ports import Lines
from tmnn.levels.tapes import require_alphabet
from tmnn.pytorch.layout import NetLayout
from tmnn.pytorch.tokens import Tokens, to_words, within


class InputLines:
    """`weights` is U, as [units, lines]."""

    def __init__(self, lines: Lines, alphabet: Sequence[str], inputs: Tokens, weights: Tensor) -> None:
        if set(alphabet) - set(lines.symbols):
            for word in to_words(inputs, alphabet):
                require_alphabet(word, lines.symbols, "the input")
        # What each symbol adds to the sums, and last what silence does.
        heard = np.zeros((weights.shape[1], len(alphabet) + 1), bool)
        heard[0, :-1] = True
        heard[1:, :-1] = [[symbol == each for each in alphabet] for symbol in lines.symbols]
        self._drives = weights @ torch.from_numpy(heard).to(weights)
        ids = np.where(within(inputs.lengths, inputs.ids.shape[1]), inputs.ids, len(alphabet))
        self._ids = ids.T.astype(np.int64)

    def drive(self, tick: int, rows: Array) -> Tensor | None:
        """U·u at this tick, for these rows of the batch. It is None once every word is over."""
        if tick >= len(self._ids):
            return None
        return self._drives[:, torch.from_numpy(self._ids[tick, rows]).to(self._drives.device)]


class OutputLines:
    """`said` has each row's symbols so far. A line counts as 1 from a half up."""

    def __init__(self, lines: Lines, layout: NetLayout, rows: int) -> None:
        self._units = layout.units([lines.done, lines.valid, *lines.data])
        self._symbols = list(lines.data.values())
        self.said = [""] * rows

    def signals(self, states: Tensor) -> Array:
        """[runs, ticks, lines]"""
        return states[:, self._units].cpu().double().permute(2, 0, 1).numpy()

    def listen(self, row: int, signals: Array) -> tuple[int | None, bool]:
        """Take down a row's symbols. Give the tick at which it is done, if any, and whether it was clear."""
        ends = np.flatnonzero(signals[:, 0] >= 0.5)
        end = int(ends[0]) if len(ends) else None
        valid, data = signals[:end, 1], signals[:end, 2:]
        spoken = data[valid >= 0.5]
        if self._symbols:
            self.said[row] += "".join(map(self._symbols.__getitem__, spoken.argmax(1)))
        levels = np.concatenate([valid, spoken.ravel(), signals[ends[:1], 0]])
        return end, bool(((levels == 0) | (levels == 1)).all() and (spoken.sum(1) == 1).all())
