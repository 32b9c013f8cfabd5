"""The module that `tmnn.to_torch` gives. Its parameters are the net's W, b, U and x0, and nothing else.

The `ClipNet` that it was made from supplies only the interface: which neurons hold the stacks, mark the steps
and give the verdict. Its weights are used to tell whether the parameters have changed, and never in a tick.

A *tick* is one update of all neurons. U has the weights from any *input lines*, which feed the net a symbol a
tick. A *row* is one input of the batch. A run is *exact* if it is certain to equal the net's run in
fractions. Otherwise it is *in doubt*, and still gives an answer, together with the reason.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tmnn import limits
from tmnn.clip.exports.importing import with_arrays
from tmnn.clip.floats.endings import NEVER, Endings
from tmnn.clip.floats.terms import Terms
from tmnn.clip.network import ClipNet
from tmnn.clip.pytorch.batch import Call, Exactness, run_to_end, uncompiled
from tmnn.clip.pytorch.inputs import Inputs, Lengths, Loader, lengths_of, to_ids, to_words
from tmnn.clip.pytorch.output import Output
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.model.tapes import Result
from tmnn.model.torch_modules import MAX_STEPS, checked_count, checked_dtype, doubted, has_hooks

# Noise seldom lets a net halt. So by default a run that is not exact has this many more ticks, and so many
# for each symbol of its input, which is enough for a machine that passes over its input 25 times.
_PATIENCE, _PATIENCE_FOR_A_SYMBOL = 5_000, 50
_HOOKED = "a hook on the module itself may have changed its input or its output"


class Tick(nn.Module):
    """The activations pass through here at every tick, unchanged, so that a hook can see or replace them."""

    def forward(self, x: Tensor, tick: int, rows: Tensor) -> Tensor:
        """`x` is [rows, neurons], for those `rows` of the batch that are still running."""
        return x


class TorchNet(nn.Module):
    """x(t+1) = clip(W·x(t) + U·u(t) + b, 0, 1), for a batch of inputs, each until it halts."""

    def __init__(self, net: ClipNet, dtype: torch.dtype | None = None, cell: str | None = None) -> None:
        """Make dense parameters of the net's numbers.

        `cell` picks an RNN, GRU or LSTM for the target `robust`. A clip net has no such choice, so it must be
        None.
        """
        if cell is not None:
            raise TmnnError(f"the target {quoted(net.target)} has no choice of cell", "it is for robust")
        super().__init__()
        dtype, neurons = checked_dtype(dtype), len(net.names)
        limits.DENSE_NEURONS.enforce(neurons)
        self._net, self._loader = net, Loader(net)
        self._exactness: dict[torch.dtype, Exactness] = {}
        terms = Terms(net, "float64")
        # `matrix` has W, b and U side by side, rounded to float64.
        weights, biases, lines = np.hsplit(terms.matrix(), [neurons, neurons + 1])
        self.W = nn.Parameter(torch.tensor(weights, dtype=dtype))
        self.b = nn.Parameter(torch.tensor(biases.ravel(), dtype=dtype))
        self.U = nn.Parameter(torch.tensor(lines, dtype=dtype)) if net.lines else None
        self.x0 = nn.Parameter(torch.tensor(terms.initial, dtype=dtype))
        self.tick = Tick()
        # These list the neurons in the parameters' order, and the symbols by token id, from the blank.
        # `index(name)` is a neuron's place.
        self.names, self.alphabet, self.index = net.names, net.alphabet, net.index

    def encode(self, words: Iterable[str]) -> Tensor:
        """Token ids, as [rows, cells] on the module's device, padded with 0."""
        # `to_ids` pads with -1.
        return torch.tensor(to_ids(words, self.alphabet).clip(min=0), dtype=torch.long, device=self.W.device)

    def decode(self, tokens: Tensor) -> list[str]:
        """A word for each row of token ids, without its padding."""
        return to_words(to_ids(tokens, self.alphabet), self.alphabet)

    # `uncompiled` hides a function from `torch.compile`. What this one calls may still be compiled.
    @partial(uncompiled, recursive=False)
    def forward(
        self,
        inputs: Inputs,
        lengths: Lengths | None = None,
        *,
        tapes: Mapping[int, Inputs] | None = None,
        max_steps: int = MAX_STEPS,
        patience: int | None = None,
    ) -> Output:
        """Run a list of words, or token ids of the shape [rows, cells], padded with 0 or given `lengths`.

        `tapes` fills further tapes by number, with a word for each row. A run that is no longer exact is
        given up `patience` ticks later.
        """
        if self.W.is_meta:
            raise TmnnError("parameters on the `meta` device have no values to run with")
        # Autocast would round what is otherwise exact, so this module keeps to its own type.
        with torch.autocast(self.W.device.type, enabled=False):
            run_to_end(call := self._start(inputs, lengths, tapes or {}, max_steps, patience))
            return self._output(call)

    def run(self, inputs: Inputs, lengths: Lengths | None = None, **options: Any) -> list[Result]:
        """A result for each input, as `tmnn.run_each` gives. It calls `forward` without gradients."""
        with torch.no_grad():
            output: Output = self(inputs, lengths, **options)
        # A hook may have put the output of another call in the place of this one's.
        return doubted(output.results(), _HOOKED if has_hooks(self) else None)

    def to_net(self) -> ClipNet:
        """The network whose numbers are the parameters' present values, exactly."""
        parameters = [each for each in (self.W, self.b, self.x0, self.U) if each is not None]
        return with_arrays(self._net, *(each.detach().cpu().double().numpy() for each in parameters))

    def unlike_its_net(self) -> str | None:
        """Why `to_net()` cannot stand for what this module computes, if it cannot."""
        if has_hooks(self) or has_hooks(self.tick) or type(self.tick) is not Tick:
            return "has a hook"
        # A type of 16 bits may round where the net, which is run in fractions, does not.
        return f"computes in {self.W.dtype}" if self.W.dtype.itemsize < 4 else None

    def extra_repr(self) -> str:
        net = self._net
        return ", ".join(filter(None, [net.name, net.target, counted(len(net.names), "neuron")]))

    @uncompiled
    def _start(
        self,
        inputs: Inputs,
        lengths: Lengths | None,
        tapes: Mapping[int, Inputs],
        max_steps: int,
        patience: int | None,
    ) -> Call:
        """Check a call's arguments, load them at tick 0, and put in doubt the rows that may not be exact."""
        net, ids = self._net, to_ids(inputs, self.alphabet, lengths)
        # Each row may go on for this many ticks once it is no longer exact.
        grace_ticks = _PATIENCE + _PATIENCE_FOR_A_SYMBOL * lengths_of(ids)
        if patience is not None:
            grace_ticks = np.full_like(grace_ticks, min(checked_count(patience, "patience"), NEVER))
        # This follows when each row halts or is given up. Its `running` rows are so far all of them.
        endings = Endings(net, lengths_of(ids), checked_count(max_steps, "max_steps"), grace_ticks)
        if (dtype := checked_dtype(self.W.dtype)) not in self._exactness:
            self._exactness[dtype] = Exactness(net, dtype)
        exactness, rows = self._exactness[dtype], endings.running

        # `stacks` has each stack's token ids, with a row for each input. `batch` is the runs at tick 0.
        stacks = self._loader.stacks(ids, tapes)
        batch = self._loader.batch(stacks, self.x0)
        matrix = torch.cat([self.W, self.b[:, None], *([] if self.U is None else [self.U])], dim=1)
        # Passing through `tick` is slow, so it is left out when it would do nothing.
        is_hooked = has_hooks(self.tick, backward=True) or type(self.tick) is not Tick
        call = Call(batch, endings, matrix, exactness, self.tick if is_hooked else None)
        # `exactness.doubt` gives a reason that holds for all rows, such as changed parameters, or None.
        # `call.doubt(rows, 0, reason)` marks rows as not exact from tick 0 on.
        if doubt := exactness.doubt(matrix, self.x0):
            call.doubt(rows, 0, doubt)
        elif not (net.lines or net.memory):
            # A row is in doubt from the start if its longest stack has more binary places than are safe.
            bits = np.max(list(map(lengths_of, stacks)), 0) * exactness.grid.symbol_bits
            too_long = rows[bits > exactness.grid.stack_bits]
            call.doubt(too_long, 0, f"{exactness.type_name} may round so long an input")
        return call

    @uncompiled
    def _output(self, call: Call) -> Output:
        """The output of a finished call. A hook on the module itself marks every row as not exact."""
        if has_hooks(self):
            call.doubt(np.arange(len(call.last)), 0, _HOOKED)
        return Output(call, self._loader.codes)
