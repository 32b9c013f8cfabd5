"""While a batch runs, its neurons are in an order of our own, and each run is a column.

A small net's tick costs little more than the calls that make it, so neurons that are read together lie
together, where a slice finds them without a copy. After the neurons comes one more *unit*, which is always 1.
Its weights are the biases, so a tick is a single product. Users see only the net's own order.
"""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import pad

from tmnn.diagnostics import TmnnError
from tmnn.levels.network import Network

Units = slice | list[int]


class NetLayout:
    """The memory's push neurons come first, and then its pop neurons."""

    def __init__(self, net: Network) -> None:
        modules = net.memory.modules if net.memory else ()
        attached = [module.push for module in modules] + [module.pop for module in modules]
        if len(set(attached)) < len(attached):
            raise TmnnError("this net's memory modules share a neuron", "`tmnn run` can run it")
        marks = list(net.readout.states) if net.readout else []
        halts = [halt.neuron for halt in net.halts]
        in_stacks = [neuron for stack in net.stacks for neuron in stack]
        self._neurons = list(dict.fromkeys([*attached, *in_stacks, *marks, *halts, *range(len(net.names))]))
        self._unit_of = sorted(range(len(net.names)), key=self._neurons.__getitem__)
        self.marks, self.halts = self.units(sorted(set(marks), key=self.unit)), self.units(halts)

    def unit(self, neuron: int) -> int:
        return self._unit_of[neuron]

    def units(self, neurons: Iterable[int]) -> Units:
        """An index for these neurons, in this order. It is a slice if they lie side by side."""
        units = list(map(self.unit, neurons))
        if units and all(after == before + 1 for before, after in pairwise(units)):
            return slice(units[0], units[-1] + 1)
        return units

    def orders(self, device: torch.device) -> "Orders":
        return Orders(*(torch.tensor(order, device=device) for order in (self._neurons, self._unit_of)))


class Orders:
    """Takes tensors on one device from the net's order to ours, and back."""

    def __init__(self, neurons: Tensor, units: Tensor) -> None:
        self._neurons, self._units = neurons, units

    def to_columns(self, x: Tensor, constant: float = 1) -> Tensor:
        """From [rows, neurons] to [units, rows]."""
        return pad(x.T.index_select(0, self._neurons), (0, 0, 0, 1), value=constant)

    def to_rows(self, x: Tensor) -> Tensor:
        """From [units, rows] to [rows, neurons], as a copy."""
        return x.index_select(0, self._units).T.contiguous()

    def matrix(self, weights: Tensor, biases: Tensor) -> Tensor:
        """W and b as one square matrix over the units."""
        from_neurons = self.to_columns(weights.index_select(1, self._neurons).T, constant=0)
        return torch.cat([from_neurons, self.to_columns(biases[None])], dim=1)
