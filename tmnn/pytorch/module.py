"""The module that `tmnn.to_torch` gives. Its parameters are the net's W, b, U and x0, and nothing else.

The `Network` that it was made from supplies only the interface: which neurons hold the stacks, mark the steps
and give the verdict. Its weights are used to tell whether the parameters have changed, and never in a tick.
"""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules import module as every_module

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.exports.returning import with_arrays
from tmnn.floats.terms import Terms
from tmnn.levels.network import Network
from tmnn.levels.tapes import Result, whole
from tmnn.pytorch.batch import NEVER, Allowance
from tmnn.pytorch.call import Blueprint, Call, Parameters, drive
from tmnn.pytorch.output import Output
from tmnn.pytorch.ticks import uncompiled
from tmnn.pytorch.tokens import Inputs, Lengths, to_tokens, to_words

MAX_STEPS = 1_000_000
DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# Noise seldom lets a net halt. So by default a run that is not exact has this many more ticks, and so many
# for each symbol of its input, which is enough for a machine that passes over its input 25 times.
_PATIENCE, _PATIENCE_FOR_A_SYMBOL = 5_000, 50
_HOOKS = ("forward_hooks", "forward_pre_hooks", "backward_hooks", "backward_pre_hooks")


class Tick(nn.Module):
    """The activations pass through here at every tick, unchanged, so that a hook can see or replace them."""

    def forward(self, x: Tensor, tick: int, rows: Tensor) -> Tensor:
        """`x` is [rows, neurons], for those `rows` of the batch that are still running."""
        return x


class TorchNet(nn.Module):
    """x(t+1) = clip(W·x(t) + U·u(t) + b, 0, 1), for a batch of inputs, each until it halts."""

    def __init__(self, net: Network, dtype: torch.dtype | None = None) -> None:
        super().__init__()
        dtype = dtype or torch.float32
        require_type(dtype)
        neurons = len(net.names)
        limits.DENSE_NEURONS.enforce(neurons)
        self._blueprint = Blueprint(net)
        terms = Terms(net, "float64")
        weights, biases, lines = np.hsplit(terms.matrix(), [neurons, neurons + 1])
        self.W = nn.Parameter(torch.tensor(weights, dtype=dtype))
        self.b = nn.Parameter(torch.tensor(biases.ravel(), dtype=dtype))
        self.U = nn.Parameter(torch.tensor(lines, dtype=dtype)) if net.lines else None
        self.x0 = nn.Parameter(torch.tensor(terms.initial, dtype=dtype))
        self.tick = Tick()

    @property
    def names(self) -> tuple[str, ...]:
        """The neurons, in the order of the parameters and the activations."""
        return self._blueprint.net.names

    @property
    def alphabet(self) -> tuple[str, ...]:
        """The symbols by their token ids. The first is the blank, which is also the padding."""
        return self._blueprint.net.alphabet

    def index(self, neuron: str) -> int:
        return self._blueprint.net.index(neuron)

    def encode(self, words: Iterable[str]) -> Tensor:
        """Token ids, as [rows, cells] on the module's device, padded with 0."""
        return torch.tensor(to_tokens(words, self.alphabet).ids, dtype=torch.long, device=self.W.device)

    def decode(self, tokens: Tensor) -> list[str]:
        """A word for each row of token ids, without its padding."""
        return to_words(to_tokens(tokens, self.alphabet), self.alphabet)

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
        call = self._start(inputs, lengths, tapes or {}, max_steps, patience)
        # Autocast would round what is otherwise exact, so this module keeps to its own type.
        with torch.autocast(call.matrix.device.type, enabled=False):
            return drive(call)

    def run(
        self,
        words: Inputs,
        lengths: Lengths | None = None,
        *,
        tapes: Mapping[int, Inputs] | None = None,
        max_steps: int = MAX_STEPS,
        patience: int | None = None,
    ) -> list[Result]:
        """A result for each input, as `tmnn.run_each` gives. It calls the module without gradients."""
        with torch.no_grad():
            output: Output = self(words, lengths, tapes=tapes, max_steps=max_steps, patience=patience)
        return output.results()

    def to_net(self) -> Network:
        """The network whose numbers are the parameters' present values, exactly."""
        named = {"w": self.W, "b": self.b, "x0": self.x0} | ({} if self.U is None else {"u": self.U})
        arrays = {name: each.detach().cpu().double().numpy() for name, each in named.items()}
        return with_arrays(self._blueprint.net, **arrays)

    def extra_repr(self) -> str:
        net = self._blueprint.net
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
        parameters = Parameters(self.W, self.b, self.U, self.x0)
        require_type(parameters.weights.dtype)
        if parameters.weights.is_meta:
            raise TmnnError("parameters on the `meta` device have no values to run with")
        tokens = to_tokens(inputs, self.alphabet, lengths)
        ticks = _PATIENCE + _PATIENCE_FOR_A_SYMBOL * tokens.lengths
        if patience is not None:
            ticks = np.full_like(ticks, min(checked_count(patience, "patience"), NEVER // 2))
        allowance = Allowance(checked_count(max_steps, "max_steps"), ticks)
        with torch.autocast(parameters.weights.device.type, enabled=False):
            return Call(self._blueprint, parameters, tokens, tapes, allowance, self._watcher())

    def _watcher(self) -> nn.Module | None:
        """`tick`, unless passing through it would do nothing. PyTorch has no public way to list hooks."""
        hooked = any(
            getattr(self.tick, f"_{kind}") or getattr(every_module, f"_global_{kind}") for kind in _HOOKS
        )
        return self.tick if hooked or type(self.tick) is not Tick else None


def require_type(dtype: object) -> None:
    if dtype not in DTYPES:
        raise TmnnError(f"cannot compute in {quoted(repr(dtype))}", f"use {', '.join(map(str, DTYPES))}")


def checked_count(value: int, name: str) -> int:
    if (count := whole(value, name)) < 0:
        raise TmnnError(f"`{name}` cannot be negative")
    return count
