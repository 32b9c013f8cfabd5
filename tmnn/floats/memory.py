"""The memory modules of a batch. They only move floats about, so they round nothing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tmnn.floats.terms import Array
from tmnn.levels.network import Network

# For each module, its values from the oldest on.
Stored = tuple[tuple[float, ...], ...]


class Modules:
    """The net runs ahead of where a run may turn out to end, so the latest changes can be undone."""

    def __init__(self, net: Network, stored: Sequence[Stored]) -> None:
        assert net.memory
        self._modules = net.memory.modules
        self._neurons = np.ravel(self._modules)
        self._blanks = [float(net.memory.blank_chunk(net, stack)) for stack in range(len(self._modules))]
        self._stored = [list(map(list, column)) for column in stored]
        self.keep(np.ones(len(stored), bool))

    def keep(self, columns: Array) -> None:
        """Go on with these columns alone, and count ticks from here."""
        self._stored = [self._stored[column] for column in np.flatnonzero(columns).tolist()]
        self._at_rest = np.tile([False, True], len(self._modules)).repeat(len(self._stored)).tobytes()
        self._changes: dict[int, list[tuple[int, int, float | None]]] = defaultdict(list)
        self._tick = 0

    def act(self, batch: Array) -> None:
        """To be called after each tick."""
        self._tick += 1
        if batch.take(self._neurons, 0).astype(bool).tobytes() == self._at_rest:
            return
        for module, (push, pop) in enumerate(self._modules):
            pushes, pops = batch[push], batch[pop]
            for column in pushes.nonzero()[0].tolist():
                self._stored[column][module].append(pushes.item(column))
                self._changes[column].append((self._tick, module, None))
                pushes[column] = 0
            for column in (pops == 0).nonzero()[0].tolist():
                if values := self._stored[column][module]:
                    self._changes[column].append((self._tick, module, values[-1]))
                pops[column] = values.pop() if values else self._blanks[module]

    def stored(self, tick: int, column: int) -> Stored:
        """What the modules held after that tick."""
        stored = list(map(list, self._stored[column]))
        for when, module, popped in reversed(self._changes[column]):
            if when <= tick:
                break
            if popped is None:
                stored[module].pop()
            else:
                stored[module].append(popped)
        return tuple(map(tuple, stored))
