"""The memory modules of a batch of runs, as one array. They only move floats about, so they round nothing.

A module is a stack of floats outside the net, each of which encodes a *chunk* of tape symbols. After every
tick it takes the value of its *push* neuron if that is not 0, and gives its newest value to its *pop* neuron
if that is 0.

Each module of each run has a *lane*. The array is a flat sequence of levels, and each level has a place for
every lane, so a lane's values lie one `stride` apart. Level 0 holds the chunk of blanks that an empty module
gives. `Store` and `stored_at` use only what numpy and PyTorch have in common, and take arrays of either.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tmnn.clip.floats.terms import Array, Stored
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError


def attached_neurons(net: ClipNet) -> list[int]:
    """The modules' push neurons, and then their pop neurons."""
    modules = net.memory.modules if net.memory else ()
    neurons = [module.push for module in modules] + [module.pop for module in modules]
    if len(set(neurons)) < len(neurons):
        message = "the memory modules share a neuron, so they cannot all act at once"
        raise TmnnError(message, "`tmnn run` without --dtype can run this net")
    return neurons


def padded_levels(stored: Sequence[Stored], dtype: str, filler: float | Array) -> Array:
    """What each run's modules hold, as [runs, modules, depth], oldest first and padded with `filler`."""
    depth = max(len(values) for modules in stored for values in modules)
    levels = np.full((len(stored), len(stored[0]), depth), filler, dtype)
    for run, modules in enumerate(stored):
        for module, values in enumerate(modules):
            levels[run, module, : len(values)] = values
    return levels


class Store(NamedTuple):
    """`top` and `floor` are [modules, runs]: the index in `values` of each newest value, and of level 0.

    `stride` is an array with no axes, since `torch.compile` would compile a tick anew for another int.
    """

    values: Any
    top: Any
    floor: Any
    stride: Any

    @classmethod
    def of(cls, levels: Array, depths: Array | int) -> "Store":
        """From [levels, modules, runs], of which level 0 is the blanks, and how many values lie above it."""
        floor = np.arange(levels[0].size).reshape(levels.shape[1:])
        return cls(levels.ravel(), floor + floor.size * depths, floor, np.array(floor.size))

    def with_room(self, ticks: int) -> "Store":
        """A store that cannot overflow in so many ticks, each of which adds at most one value to a module.

        That is this store if it has enough levels. Otherwise it is a copy with twice the levels needed.
        """
        stride, depths, lanes = int(self.stride), self.top // self.stride, self.floor.ravel()
        levels = int(depths.max()) + 1
        if (levels + ticks) * stride <= len(self.values):
            return self
        # Lanes of runs that have ended are left behind, and each of the others is renumbered by its rank.
        floor = lanes.argsort().reshape(self.floor.shape)
        used = self.values.reshape(-1, stride)[:levels, lanes]
        values = self.values[:1].repeat(2 * (levels + ticks) * len(lanes))
        values[: levels * len(lanes)] = used.ravel()
        return Store(values, floor + depths * len(lanes), floor, floor.max() + 1)

    def of_columns(self, columns: Array) -> "Store":
        """The store for these runs alone. It shares `values` with this one."""
        return self._replace(top=self.top[:, columns], floor=self.floor[:, columns])


class Modules:
    """The modules at work on numpy arrays, in place. `tops` gathers the store's `top` after each tick."""

    def __init__(self, store: Store) -> None:
        """Take numpy views of the store. `_no_push` and `_no_pop` are what `act` sees if no module acts."""
        self._values, self._top, self._floor = map(np.asarray, store[:3])
        self._stride, self._count, self._zero = int(store.stride), len(self._top), self._values.dtype.type(0)
        # Comparing bytes is the quickest way to see that nothing happens, as in most ticks.
        self._no_push, self._no_pop = bytes(self._top.size), bytes([True]) * self._top.size
        self.tops: list[Array] = []

    def act(self, attached: Array) -> bool:
        """Apply the two rules of `clip.ports.Module` after a tick, and say whether they changed anything.

        `attached` has a row for each of the `attached_neurons`, and a column for each run.
        """
        # The first `count` rows are push neurons, which act if above 0. The others are pops, which act at 0.
        active, count = attached > self._zero, self._count
        flags = active.tobytes()
        if any_push := not flags.startswith(self._no_push):
            pushes, pushing = attached[:count], active[:count]
            self._top = self._top + self._stride * pushing
            self._values[self._top[pushing]] = pushes[pushing]
            pushes.fill(0)
        if any_pop := not flags.endswith(self._no_pop):
            pops, empty = attached[count:], ~active[count:]
            pops[empty] = self._values[self._top[empty]]
            self._top = np.maximum(self._top - self._stride * empty, self._floor)
        self.tops.append(self._top)
        return any_push or any_pop


def stored_at(store: Store, tops: Array, pops: Any, offsets: Array, columns: Array) -> Any:
    """What some columns had in memory, each at its own offset into the stretch that has just been run.

    `tops` and `pops` are [ticks, modules, runs]: the store's tops and the pop neurons after each tick. The
    result is [columns, modules, depth], newest first, and 0 past the oldest.
    """
    stride, top, tops = int(store.stride), tops[offsets, :, columns], tops[:, :, columns]
    # `places` indexes `store.values` from each top downward. An index below `stride` is past the oldest
    # value.
    places = top[..., None] - stride * np.arange(top.max(initial=0) // stride)
    stored = store.values[places.clip(min=0)]
    stored[np.nonzero(places < stride)] = 0
    # A value that was popped later may since have been overwritten. The first pop from its place after the
    # offset put it into the pop neuron, so it is taken from there.
    is_later = np.arange(1, len(tops))[:, None, None] > offsets
    tick, module, which = np.nonzero(is_later & (tops[1:] < tops[:-1]) & (tops[:-1] <= top.T))
    place = tops[tick, module, which]
    # Keep the earliest pop for each pair of a place and a column.
    first = np.unique(place + which * len(store.values), return_index=True)[1]
    tick, module, which, place = tick[first], module[first], which[first], place[first]
    stored[which, module, (top[which, module] - place) // stride] = pops[tick + 1, module, columns[which]]
    return stored
