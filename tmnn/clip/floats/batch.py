"""Runs in floats that tick together, with a column for each. `run --dtype` and PyTorch both use this.

A *stretch* is the ticks that are computed in one go, before they are examined. A net may have *input lines*,
which feed it a symbol a tick, or *memory modules*, stacks of floats that hold the far parts of the tapes.

A *tick* is one update of all neurons. A state's *sources* are the neurons, then a constant 1 for the biases,
then any input lines. A `Store` holds the modules of all the runs (see `memory`). Its `top` is [modules,
runs], and says where each module's newest value lies. A module acts when its push neuron is above 0, or its
pop neuron is 0. `store.attached` lists the push neurons, and then the pop neurons.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tmnn.clip.floats.memory import Store
from tmnn.clip.floats.terms import Array, line_inputs
from tmnn.clip.network import ClipNet

# From states as [sources, runs] (see `Terms`), it writes the neurons' sums into its second argument.
Product = Callable[[Array, Array], object]


class RunBatch:
    """`x` is [neurons, runs], at the tick `now`. `words` are the runs' inputs, which only lines need.

    `advance` needs numpy's arrays. With tensors, the caller computes a stretch and gives it to `take`.
    """

    def __init__(self, net: ClipNet, x: Any, store: Store | None, words: Sequence[str]) -> None:
        self.net, self.x, self.store, self._words, self.now = net, x, store, words, 0

    def inputs(self, ticks: int) -> Array:
        """The constant 1 and any input lines at each of the next ticks, as [ticks, 1 + lines, runs]."""
        inputs = np.ones((ticks, 1 + len(self.net.port.input_names), self.x.shape[1]), bool)
        if lines := self.net.lines:
            words = [word[self.now : self.now + ticks] for word in self._words]
            inputs[:, 1:] = line_inputs(lines, words, ticks).swapaxes(1, 2)
        return inputs

    def advance(self, ticks: int, product: Product) -> Array:
        """Take so many ticks, and give the state before each, as [ticks, sources, runs].

        Each tick is the `product`, a clip to [0, 1], and then the work of any memory modules. `store.act`
        does that work: it changes the push and pop neurons in place, and gives the store with its new `top`.
        """
        (neurons, runs), inputs = self.x.shape, self.inputs(ticks + 1)
        states = np.empty((ticks + 1, neurons + inputs.shape[1], runs), self.x.dtype)
        states[0, :neurons], states[:, neurons:] = self.x, inputs
        # `with_room` enlarges the store if need be, so that a push at every tick would fit.
        store, (zero, one) = self.store and self.store.with_room(ticks), np.arange(2, dtype=states.dtype)
        # At most ticks no module has work: every push neuron is 0 and no pop neuron is. `idle` is that
        # pattern as bytes, which are the quickest to compare. `tops` gathers the store's `top` at each tick.
        idle, tops = np.repeat([False, True], store.top.size if store else 0).tobytes(), [store and store.top]
        with np.errstate(all="ignore"):
            for before, after in zip(states, states[1:, :neurons], strict=False):
                product(before, after)
                after.clip(zero, one, out=after)
                if store:
                    if (after.take(store.attached, 0) > zero).tobytes() != idle:
                        store = store.act(after)
                    tops.append(store.top)
        self.take(states, np.array(tops), states[-1, :neurons], store)
        return states[:-1]

    def take(self, states: Any, tops: Array, x: Any, store: Store | None) -> None:
        """Record a stretch that has been computed, which ends with the activations `x` and this `store`.

        `states` and the store's `tops` have an entry for each tick from `now` to that end, both included.
        """
        self._states, self._tops, self.x, self.store = states, tops, x, store
        self.now += len(states) - 1

    def at(self, offsets: Array, columns: Array) -> tuple[Any, Any]:
        """The state and the memory of the run in each of the `columns`, at its offset into the last stretch.

        They are [columns, sources] and [columns, modules, depth]. A module's values are newest first, and
        padded with zeros. Without memory there are no modules.
        """
        states = self._states[offsets, :, columns]
        if not self.store:
            return states, states[:, :0, None]
        # The store has moved on since those ticks, so `earlier` rebuilds what it held then.
        return states, self.store.earlier(self._tops, self._states, offsets, columns)

    def keep(self, columns: Array) -> None:
        """Drop every run but those in these columns. The store frees their values only when it next grows."""
        if len(columns) < self.x.shape[1]:
            self.x = self.x[:, columns]
            self.store = self.store and self.store._replace(top=self.store.top[:, columns])
            self._words = [self._words[column] for column in columns] if self.net.lines else ()
