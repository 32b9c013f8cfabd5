"""A batch runs a *stretch* of ticks at a time, and there are two ways to run one.

`tick` makes new tensors, so autograd and `torch.compile` can follow it. `InPlace` computes the same numbers
more quickly, for when nothing follows and the tensors are on the CPU.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardtanh, pad

from tmnn.pytorch.memory import Exchanger, Store, exchange

# A stretch has at most so many ticks, and in a large batch at most about so many activations.
MOST_TICKS, MOST_ACTIVATIONS = 128, 2**21
# A product with 9 columns can take four times as long as one with 16, so columns of zeros are added.
_COLUMNS_AT_ONCE = 16
_Function = TypeVar("_Function", bound=Callable[..., Any])


def uncompiled(function: _Function, recursive: bool = True) -> _Function:
    """`torch.compiler.disable`, with types. Unless `recursive`, what the function calls is still compiled."""
    disable: Callable[..., _Function] = torch.compiler.disable
    return disable(function, recursive)


class Stretch(NamedTuple):
    """`states` is [ticks, units, runs]. With a memory, `tops` is [ticks, modules, runs]."""

    states: Tensor
    tops: Tensor | None
    store: Store | None


def tick(matrix: Tensor, x: Tensor, drive: Tensor | None, store: Store | None) -> tuple[Tensor, Store | None]:
    """x ← clip(W·x + U·u + b, 0, 1), where `drive` is U·u, and then the memory acts."""
    sums = matrix @ x if drive is None else torch.addmm(drive, matrix, x)
    # Most of a compiled net's sums are exactly 0 or 1. `clamp` would pass a gradient there, which grows with
    # every tick and overflows on a word of some 30 symbols. `hardtanh` is the same function, but passes none.
    x = hardtanh(sums, 0.0, 1.0)
    return exchange(x, store) if store else (x, None)


class InPlace:
    """Each stretch overwrites the one before."""

    def __init__(self, matrix: Tensor) -> None:
        self._matrix, self._states = matrix, matrix.new_empty(0, 0, 0)
        self._buffer = matrix.new_empty(0)

    @staticmethod
    def suits(matrix: Tensor) -> bool:
        """Whether numpy can have a view of such tensors."""
        return matrix.is_cpu and matrix.dtype != torch.bfloat16

    def run(self, x: Tensor, drives: Sequence[Tensor | None], store: Store | None) -> Stretch:
        """Take a tick for each of the drives."""
        runs, modules = x.shape[1], store.top.shape[0] if store else 0
        spare = (0, -runs % _COLUMNS_AT_ONCE if runs > 1 else 0)
        # This is also a copy, which is needed since x may lie in the last stretch.
        x = pad(x, spare)
        self._make_room(len(drives), x)
        states = self._states[: len(drives), :, :runs]
        each_attached = states.numpy()[:, : 2 * modules].reshape(len(drives), 2, modules, runs)
        matrix, exchanger, tops = self._matrix, store and Exchanger(store), []
        for drive, after, attached in zip(drives, self._each_state, each_attached, strict=False):
            if drive is None:
                torch.mm(matrix, x, out=after)
            else:
                torch.addmm(pad(drive, spare), matrix, x, out=after)
            x = after.clamp_(0.0, 1.0)
            if exchanger:
                exchanger.act(attached)
                tops.append(exchanger.top)
        if not store:
            return Stretch(states, None, None)
        each_top = torch.from_numpy(np.concatenate(tops).reshape(len(drives), *store.top.shape))
        return Stretch(states, each_top, store._replace(top=each_top[-1]))

    def _make_room(self, ticks: int, x: Tensor) -> None:
        """Even a view takes a call to make, so they are kept for as long as the batch keeps its width."""
        if ticks <= self._states.shape[0] and x.shape == self._states.shape[1:]:
            return
        if self._buffer.numel() < ticks * x.numel():
            self._buffer = x.new_empty(max(MOST_ACTIVATIONS, ticks * x.numel()))
        self._states = self._buffer[: ticks * x.numel()].view(ticks, *x.shape)
        self._each_state = self._states.unbind()
