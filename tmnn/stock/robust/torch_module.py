"""A robust net as a module around one of PyTorch's own cells, which holds all of its parameters.

Nothing here takes part in a *tick*, which is one step of that cell. The module only turns words into one-hot
sequences, with an input *line* for each symbol, and reads hidden states.

Each neuron is a bit, which is on if its hidden value is positive. The net's `layout` (see `layout.py`) says
which neurons hold the tape. A tape cell holds a binary *code*: 0 if it is *fresh*, or not in use, and from
`BLANK` = 1 on for the symbols. A bit of a code is set if any of its neurons, its *slots*, is on. A *doubt* is
a reason why a result may be wrong, and marks the result as not exact.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.model.tapes import Result, whole
from tmnn.model.torch_modules import (
    MAX_STEPS,
    checked_count,
    checked_dtype,
    doubted,
    has_hooks,
    narrower_product,
)
from tmnn.stock.cells import CELLS, PARAMETERS
from tmnn.stock.robust.layout import BLANK, NO_NEURON, weights_from
from tmnn.stock.robust.running import BitReader

if TYPE_CHECKING:
    from tmnn.stock.robust.model import RobustNet

_STOCK = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}
# `run` looks for runs that have ended after so many ticks, and takes so many words at a time.
_TICKS_AT_ONCE, _WORDS_AT_ONCE = 32, 512


class StockNet(nn.Module):
    """`rnn` is an unmodified `nn.RNN` with tanh, `nn.GRU` or `nn.LSTM`, and starts from zeros."""

    def __init__(self, net: "RobustNet", dtype: torch.dtype | None = None, cell: str | None = None) -> None:
        """Load the net's weights into PyTorch's cell of the kind `cell`, by default the net's own."""
        super().__init__()
        if cell is not None and cell not in CELLS:
            raise TmnnError(f"unknown cell {quoted(str(cell))}", f"use {one_of(list(CELLS))}")
        dtype = checked_dtype(dtype)
        self._layout, self._cell = net.layout, CELLS[cell] if cell else net.weights.cell
        # Its weights are kept only to tell whether the parameters have changed.
        self._net = net.with_weights(weights := net.weights.as_cell(self._cell))
        # `start_line` is the number of the last input line. On the `meta` device the cell draws no initial
        # weights, and so leaves the caller's seed alone.
        self.rnn = _STOCK[self._cell.name](self._layout.start_line + 1, weights.neurons, device="meta")
        parameters = {name: torch.tensor(array, dtype=dtype) for name, array in weights.state_dict.items()}
        self.rnn.load_state_dict(parameters, assign=True)
        # These list the neurons in the order of the hidden state, and the symbols in that of the input lines
        # and of the logits. One more line starts a run. The mode tells an RNN with tanh from one with ReLU.
        self.names, self.alphabet, self._mode = self._layout.names, self._layout.alphabet, self.rnn.mode

    def encode(self, words: Iterable[str], ticks: int) -> Tensor:
        """The input for so many ticks, as [ticks, batch, lines]: the start, a symbol a tick, and zeros."""
        return self._tensor(self._layout.whole_input(words, whole(ticks, "ticks")))

    def forward(self, inputs: Tensor) -> Tensor:
        """The hidden state after each tick, as [ticks, batch, neurons]."""
        if not isinstance(inputs, Tensor):
            raise TypeError("expected a one-hot tensor, such as `encode` gives; `run` takes words")
        hidden: Tensor = self.rnn(inputs)[0]
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        """From hidden states, a score for each symbol in each cell of the first tape: [..., cells, symbols].

        Cell 0 is under the head. A tape is stored as a ring, so cell -1 is to the head's left. A net that
        reads its word as a stream has one cell, with the symbol that the last step wrote.
        """
        if hidden.shape[-1:] != (len(self.names),):
            raise TmnnError(f"expected hidden states of the shape [..., {len(self.names)}]")
        # `holders` has the neurons of that tape, as [cell, bit, slot], padded with NO_NEURON.
        holders = self._layout.holders[self._layout.input_register]
        # Padding is replaced by the bit's first slot, which does not change the greatest of its slots.
        slots = torch.tensor(np.where(holders == NO_NEURON, holders[..., :1], holders))
        # `level` is the magnitude of a hidden value that is fully on or off. With a sum in place of the
        # greatest, a loss would fall as more slots of a set bit came on. Only one may be on, so training
        # would break a net that is right.
        bits = hidden[..., slots].amax(-1) / self._cell.level
        # `codes` is [bits, codes]. A code scores the sum of the cell's bits, negated where the code has a 0.
        codes = np.arange(BLANK + len(self.alphabet)) >> np.arange(holders.shape[1])[:, None] & 1
        scores = bits @ torch.tensor(2 * codes - 1).to(bits)
        # A fresh cell holds a blank too.
        return torch.cat([scores[..., : BLANK + 1].amax(-1, keepdim=True), scores[..., BLANK + 1 :]], -1)

    def results(self, inputs: Tensor, hidden: Tensor) -> list[Result]:
        """The result of each run in a batch, from what `forward` took and what it returned.

        The verdict is `limit` where the ticks ran out first.
        """
        results = self._net.results(inputs.detach().cpu().double().numpy(), (hidden > 0).cpu().numpy())
        if doubt := self._doubt():
            return doubted(results, doubt)
        # The states may come from a call with a hook that has since been removed, so they are computed again.
        with torch.no_grad():
            recomputed = self.rnn(inputs.to(self.rnn.weight_hh_l0))[0] if hidden.numel() else hidden
        matches = ((recomputed > 0).cpu() == (hidden > 0).cpu()).all(2).all(0).tolist()
        reason = "these are not the hidden states that the cell gives, as if a hook had changed them"
        return [each if ok else each.doubted(reason) for each, ok in zip(results, matches, strict=True)]

    def run(self, words: Iterable[str], *, max_steps: int = MAX_STEPS) -> list[Result]:
        """A result for each word, as `tmnn.run_each` gives. It ticks, without gradients, until each ends."""
        max_steps, doubt = checked_count(max_steps, "max_steps"), self._doubt()
        starts = self._layout.starts(words)
        # A reader follows one run from the neurons' bits. Of a run's starting stacks, number 1 is the word.
        readers = [BitReader(self._layout, self._net.lowering, stacks) for stacks in starts]
        for first in range(0, len(starts), _WORDS_AT_ONCE):
            batch = slice(first, first + _WORDS_AT_ONCE)
            self._finish([stacks[1] for stacks in starts[batch]], readers[batch], max_steps)
        return doubted([reader.result() for reader in readers], doubt)

    @torch.no_grad()
    def _finish(self, words: list[str], readers: list[BitReader], max_steps: int) -> None:
        """Tick the cell on these words until each of their readers has seen its run end.

        The batch goes a few ticks at a time. A reader's `ending` is None until its run has ended, at a halt
        or at `max_steps`, for instance.
        """
        # For each word, `lines` has the input line that is on at each tick. `one_hot` makes a stretch of
        # those.
        lines, state, tick = list(map(self._layout.lines, words)), None, 0
        while readers:
            hidden, state = self.rnn(self._tensor(self._layout.one_hot(lines, tick, _TICKS_AT_ONCE)), state)
            for reader, bits in zip(readers, (hidden > 0).cpu().numpy().swapaxes(0, 1), strict=True):
                reader.take(bits, max_steps)
            # Runs that have ended leave the batch. An LSTM's state is a pair of tensors.
            live = [row for row, reader in enumerate(readers) if not reader.ending]
            lines, readers = [lines[row] for row in live], [readers[row] for row in live]
            state = tuple(part[:, live] for part in state) if isinstance(state, tuple) else state[:, live]
            tick += _TICKS_AT_ONCE

    def to_net(self) -> "RobustNet":
        """The net whose numbers are the parameters' present values, exactly."""
        if not self._is_plain():
            raise TmnnError(
                f"`rnn` is no longer a plain {_STOCK[self._cell.name].__name__}, so it has no net",
                "copy its weights into a new module's; after pruning, call `torch.nn.utils.prune.remove`",
            )
        arrays = {
            name: each.cpu().to(torch.promote_types(each.dtype, torch.float32)).numpy()
            for name, each in self.rnn.state_dict().items()
        }
        return self._net.with_weights(weights_from(arrays, self._cell, self._layout))

    def unlike_its_net(self) -> str | None:
        """Why `to_net()` cannot stand for this module, as a phrase such as "has a hook", or else None."""
        if has_hooks(self) or (has_hooks(self.rnn) and self._is_plain()):
            return "has a hook"
        # An empty tensor shows the type in which the cell computes.
        dtype = self._tensor(np.zeros(0)).dtype
        return f"computes in {dtype}" if dtype.itemsize < 4 else None

    def _is_plain(self) -> bool:
        """Whether the cell is as PyTorch makes it: not pruned, quantised, given ReLU or overridden."""
        is_stock = type(self.rnn) is _STOCK[self._cell.name] and "forward" not in vars(self.rnn)
        has_stock_parameters = is_stock and set(self.rnn.state_dict()) == set(PARAMETERS)
        return has_stock_parameters and self.rnn.mode == self._mode

    def _doubt(self) -> str | None:
        """Why a run may differ from that of the net that the module was made from, or None if it cannot."""
        tensors, kept = self.rnn.state_dict(), self._net.weights.state_dict
        if not self._is_plain() or self.rnn.batch_first:
            return "the cell has been changed"
        if not all(torch.equal(each, torch.tensor(kept[name]).to(each)) for name, each in tensors.items()):
            return "the parameters have changed; `tmnn.check` tells whether they are still right"
        if has_hooks(self.rnn):
            return "a hook may have changed the activations"
        weights = tensors["weight_hh_l0"]
        if narrower_product(weights, in_a_cell=True) or torch.is_autocast_enabled(weights.device.type):
            return "PyTorch is set to multiply in a lower precision"
        # The last doubt is that the weights' margin may not cover this type's rounding.
        return self._net.doubt_in(str(weights.dtype).removeprefix("torch."), torch.finfo(weights.dtype).eps)

    def _tensor(self, values: np.ndarray) -> Tensor:
        """These values as a tensor of the cell's type, on its device."""
        # A quantised cell has no parameters, and takes float32 on the CPU.
        like = next(self.rnn.parameters(), torch.empty(0, dtype=torch.float32))
        return torch.tensor(values).to(like)
