"""A batch runs a *stretch* of ticks at a time, and there are two ways to run one.

`tick` makes new tensors, so autograd and `torch.compile` can follow it. `InPlace` computes the same numbers
for when nothing follows, in about half the time.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import hardtanh

from tmnn.pytorch.memory import Exchanger, Store, exchange

MOST_TICKS = 32
_Function = TypeVar("_Function", bound=Callable[..., Any])


def uncompiled(function: _Function, recursive: bool = True) -> _Function:
    """`torch.compiler.disable`, with types. Unless `recursive`, what the function calls is still compiled."""
    disable: Callable[..., _Function] = torch.compiler.disable
    return disable(function, recursive)


class Stretch(NamedTuple):
    """`states` is [ticks, units, runs]. `tops` has the memory's tops after each tick, if there is one."""

    states: Tensor
    tops: Sequence[Tensor]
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

    def run(self, x: Tensor, drives: Sequence[Tensor | None], store: Store | None) -> Stretch:
        """Take a tick for each of the drives."""
        self._make_room(len(drives), x, store)
        matrix, exchanger, tops = self._matrix, store and Exchanger(store), []
        for drive, after, attached in zip(drives, self._each_state, self._each_attached, strict=False):
            if drive is None:
                torch.mm(matrix, x, out=after)
            else:
                torch.addmm(drive, matrix, x, out=after)
            x = after.clamp_(0.0, 1.0)
            if exchanger:
                exchanger.act(attached)
                tops.append(exchanger.top)
        store = store and store._replace(top=tops[-1].view_as(store.top))
        return Stretch(self._states[: len(drives)], tops, store)

    def _make_room(self, ticks: int, x: Tensor, store: Store | None) -> None:
        """Even a view takes a call to make, so they are kept for as long as the batch keeps its width."""
        if ticks <= len(self._states) and x.shape == self._states.shape[1:]:
            return
        if len(self._buffer) < ticks * x.numel():
            self._buffer = x.new_empty(ticks * x.numel())
        self._states = self._buffer[: ticks * x.numel()].view(ticks, *x.shape)
        modules = len(store.top) if store else 0
        self._each_state = self._states.unbind()
        self._each_attached = self._states[:, : 2 * modules].view(ticks, 2, modules * x.shape[1]).unbind()
