"""The memory modules of a batch, as one tensor that grows as they fill.

Each module of each run has a *lane*. The store is a flat array of layers, and each layer has a place for
every lane, so a lane's values lie one `stride` apart and a new layer moves nothing. The first layer holds the
chunk of blanks that an empty module gives, and a module's `top` is the index of its newest value.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tmnn import limits
from tmnn.floats.terms import Array


class Store(NamedTuple):
    """`top` and `floor` are [modules, runs]. `floor` is the top of an empty module.

    `stride_tensor` is the stride again, since `torch.compile` would compile a tick anew for another int.
    """

    values: Tensor
    top: Tensor
    floor: Tensor
    stride: int
    stride_tensor: Tensor

    @classmethod
    def of(cls, layers: Tensor) -> "Store":
        """From [layers, modules, runs], oldest first, of which the first layer is the blanks."""
        stride = layers[0].numel()
        floor = torch.arange(stride, device=layers.device).view(layers.shape[1:])
        return cls(
            layers.flatten(), floor + stride * (len(layers) - 1), floor, stride, floor.new_tensor(stride)
        )

    def with_room(self, ticks: int, chunk: int) -> "Store":
        """A store that cannot overflow in so many ticks, each of which adds at most a value to a module."""
        needed = (int(self.top.max()) // self.stride + 1 + ticks) * self.stride
        if needed <= len(self.values):
            return self
        limits.TAPE_CELLS.enforce(needed * chunk)
        return self._replace(values=torch.cat([self.values, self.values.new_zeros(needed)]))

    def keeping(self, columns: Tensor) -> "Store":
        return self._replace(top=self.top.index_select(1, columns), floor=self.floor.index_select(1, columns))


def exchange(x: Tensor, store: Store) -> tuple[Tensor, Store]:
    """What the modules do after a tick (see `levels.ports.Module`), in a way that autograd can follow."""
    values, top, floor, stride = store.values, store.top, store.floor, store.stride_tensor
    pushes, pops, others = x[: len(top)], x[len(top) : 2 * len(top)], x[2 * len(top) :]
    # Every module writes above its top, but only those that push move their top up to it.
    values.index_put_((top + stride,), pushes)
    top = top + stride * (pushes > 0)
    empty = ~(pops > 0)
    x = torch.cat([torch.zeros_like(pushes), torch.where(empty, values[top], pops), others])
    return x, store._replace(top=torch.maximum(top - stride * empty, floor))


class Exchanger:
    """Does what `exchange` does, in place, through numpy's views of the same tensors.

    A call of numpy costs a fraction of one of PyTorch, and for a small net the calls are most of the cost.
    """

    def __init__(self, store: Store) -> None:
        self._values, self._stride = store.values.numpy(), store.stride
        self.top, self._floor = store.top.numpy(), store.floor.numpy()
        # Comparing bytes is the quickest way to see that nothing happens, as in most ticks.
        self._none, self._all = bytes(self.top.size), bytes([True]) * self.top.size
        self._zero = self._values.dtype.type(0)

    def act(self, attached: Array) -> None:
        """`attached` is [2, modules, runs]: the push neurons, and the pop neurons."""
        active = attached > self._zero
        flags = active.tobytes()
        if not flags.startswith(self._none):
            pushes, pushing = attached[0], active[0]
            self.top = self.top + self._stride * pushing
            self._values[self.top[pushing]] = pushes[pushing]
            pushes.fill(0)
        if not flags.endswith(self._all):
            pops, empty = attached[1], ~active[1]
            pops[empty] = self._values[self.top[empty]]
            self.top = np.maximum(self.top - self._stride * empty, self._floor)


def stored_then(store: Store, tops: Tensor, pops: Tensor, ticks: Tensor, columns: Tensor) -> Tensor:
    """What some runs had in memory, each at a tick of its own in the stretch that has just been run.

    `tops` and `pops` are [ticks, modules, runs], the tops and the pop neurons after each tick of the stretch.
    The result is [columns, modules, depth], newest first, and 0 past the oldest.
    """
    tops = tops.index_select(2, columns)
    top = tops.gather(0, ticks.expand(1, *tops.shape[1:]))[0]
    depths = torch.arange(int(top.max()) // store.stride, device=top.device)
    places = top.T[..., None] - store.stride * depths
    stored = store.values[places.clamp(min=0)]
    # A value that was popped later may have been overwritten. It then went through the pop neuron.
    later = torch.arange(1, len(tops), device=top.device)[:, None, None] > ticks
    popped = later & (tops[1:] < tops[:-1])
    for before in reversed(popped.flatten(1).any(1).nonzero().flatten().tolist()):
        taken = popped[before].T[..., None] & (places == tops[before].T[..., None])
        stored = torch.where(taken, pops[before + 1].index_select(1, columns).T[..., None], stored)
    return stored.masked_fill(places < store.stride, 0)
