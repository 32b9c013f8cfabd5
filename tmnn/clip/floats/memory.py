"""The memory modules of a batch of runs, as one array. They only move floats about, so they round nothing.

A module is a stack of floats outside the net, each of which encodes a *chunk* of tape symbols. After every
tick it takes the value of its *push* neuron if that is not 0, and gives its newest value to its *pop* neuron
if that is 0.

Each module of each run has a *lane*. The array is a flat sequence of levels, and each level has a place for
every lane, so a lane's values lie one `stride` apart. Level 0 holds the chunk of blanks that an empty module
gives. `Store` uses only what numpy and PyTorch have in common, so its fields may be arrays of either.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tmnn.clip.floats.terms import Array, Stored
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError


def attached_neurons(net: ClipNet) -> Array:
    """An array of [2, modules]: each module's push neuron, and its pop neuron. Raises if any is shared."""
    neurons = np.array(net.memory.modules if net.memory else (), np.int64).reshape(-1, 2).T.copy()
    if len(set(neurons.flat)) < neurons.size:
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
    """The modules' contents. `values` is the flat array of levels.

    `top` is [modules, runs], and has the index in `values` of each lane's newest value. `stride` is the
    number of lanes. It is an array with no axes, since `torch.compile` would compile a tick anew for another
    int. `attached` has the `attached_neurons`.
    """

    values: Any
    top: Any
    stride: Any
    attached: Any

    @classmethod
    def of(cls, net: ClipNet, levels: Array, depths: Array | int) -> "Store":
        """From [levels, modules, runs], of which level 0 is the blanks, and how many values lie above it."""
        lanes = np.arange(levels[0].size).reshape(levels.shape[1:])
        return cls(levels.ravel(), lanes + lanes.size * depths, np.array(lanes.size), attached_neurons(net))

    def act(self, x: Any) -> "Store":
        """Apply the modules' two rules to the activations x, which are [neurons, runs] and change in place.

        It never branches on a value, so that autograd and `torch.compile` can follow it.
        """
        values, top, stride, attached = self
        both = x[attached]
        pushes, pops = both
        # Every module writes above its top, but only those that push move their top up to it.
        values[top + stride] = pushes
        top, wants = top + stride * (pushes > 0), pops == 0
        both[1] += wants * values[top]
        both[0] = 0
        x[attached] = both
        # A pop moves the top down a level, except at level 0, whose blanks never run out.
        return Store(values, top - stride * (wants & (top >= stride)), stride, attached)

    def with_room(self, ticks: int) -> "Store":
        """A store that cannot overflow in so many ticks, each of which adds at most one value to a module.

        That is this store if it has enough levels. Otherwise it is a copy with twice the levels needed.
        """
        stride, levels = int(self.stride), int(self.top.max() // self.stride) + 1
        if (levels + ticks) * stride <= len(self.values):
            return self
        # Lanes of runs that have ended are left behind. The others are in rising order, so `argsort` numbers
        # them 0, 1, 2, ... in a way that works in both numpy and PyTorch.
        lanes = self.top.ravel() % stride
        ranks = lanes.argsort().reshape(self.top.shape)
        # `repeat` makes a new array of the same kind in either library. What it is filled with does not
        # matter.
        values = self.values[:1].repeat(2 * (levels + ticks) * len(lanes))
        values[: levels * len(lanes)] = self.values.reshape(-1, stride)[:levels, lanes].ravel()
        return Store(values, ranks + self.top // stride * len(lanes), ranks.max() + 1, self.attached)

    def earlier(self, tops: Array, states: Any, ticks: Array, runs: Array) -> Any:
        """What each of these `runs` had in memory at its own one of the `ticks`, which index `states`.

        `states` is [ticks, neurons, runs] and `tops` is [ticks, modules, runs], and both end at the present.
        The result is [runs, modules, depth], newest first, and 0 past the oldest.
        """
        stride, top = int(self.stride), tops[ticks, :, runs]
        # `places` indexes `values` from each top downward. An index below `stride` is past the oldest value.
        places = top[..., None] - stride * np.arange(top.max() // stride)
        stored = self.values[places.clip(min=0)]
        stored[np.nonzero(places < stride)] = 0
        # If no top has sunk below where it was then, all those values are still in place.
        if (tops[ticks.min() :].min(0)[:, runs] >= top.T).all():
            return stored
        # A value that was popped later may since have been overwritten. Its pop took the top lower than it
        # had been since the run's tick, and put the value into the pop neuron, so it is taken from there.
        is_later = np.arange(len(tops))[:, None, None] > ticks
        lowest = np.minimum.accumulate(np.where(is_later, tops[:, :, runs], top.T))
        before, module, which = np.nonzero(lowest[1:] < lowest[:-1])
        depth = (top[which, module] - lowest[before, module, which]) // stride
        stored[which, module, depth] = states[before + 1, self.attached[1, module], runs[which]]
        return stored
