"""A run is exact if the parameters are the net's own numbers, and no sum can have been rounded.

`floats.depth` finds from the net's weights how many binary places some *watched* neurons may have for every
sum to be exact in any order. So the parameters are compared with the net once for each call, and after that
only those neurons need a look.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from tmnn.floats import DTYPES
from tmnn.floats.depth import Bound, crowded_sums, find_bound, symbol_bits
from tmnn.floats.terms import UNHELD, Terms
from tmnn.levels.network import Network
from tmnn.pytorch.layout import Layout


class Watch:
    """Looks at each tick for what the bound assumes. `crowded` is as `crowded_sums` gives it."""

    def __init__(self, layout: Layout, bound: Bound, crowded: Mapping[int, float], matrix: Tensor) -> None:
        self._units, self._scale = layout.units(sorted(bound.watched, key=layout.unit)), 2.0**bound.bits
        self._fillings = None
        if crowded:
            rooms = matrix.new_tensor(list(crowded.values()))
            self._fillings = matrix.detach()[layout.units(crowded)].clamp(min=0) / rooms[:, None]

    def strays(self, states: Tensor) -> Tensor:
        """For each tick and run, a number that is 0 if the next tick is certain to be exact."""
        strays = (states[:, self._units] * self._scale).frac_().sum(1)
        if self._fillings is not None:
            # A sum of positive terms is exact until it fills its room, and cannot round back below it.
            strays += (self._fillings @ states).floor_().sum(1)
        return strays


class Rounding:
    """What can be promised for one net in one type: either a doubt about every run, or a `bound`."""

    def __init__(self, net: Network, dtype: torch.dtype) -> None:
        self.type_name = name = str(dtype).removeprefix("torch.")
        self.significant_bits = 1 - int(np.log2(torch.finfo(dtype).eps))
        self.bound: Bound | None = None
        self._crowded: Mapping[int, float] = {}
        self._doubt = f"{name} may round this net's sums on any input"
        if name not in DTYPES:
            return
        self._terms = terms = Terms(net, name)
        if UNHELD in terms.bits or UNHELD in terms.initial_bits:
            self._doubt = f"{name} cannot hold all of the net's numbers"
            return
        self.bound = find_bound(net, terms)
        if self.bound and net.memory and (bits := net.memory.chunk * symbol_bits(net)) > self.bound.bits:
            # Many rules may feed one sum, though only one fires. A run shows that, but the weights do not.
            wider = self.bound._replace(bits=bits)
            crowded = crowded_sums(terms, wider)
            self.bound, self._crowded = None if crowded is None else wider, crowded or {}

    def doubt(self, weights: Tensor, biases: Tensor, lines: Tensor | None, x0: Tensor) -> str | None:
        """Why no run with these parameters is certain to be exact, if that is so."""
        if not self.bound:
            return self._doubt
        parts = [weights, biases[:, None], *([] if lines is None else [lines])]
        matrix, terms = torch.cat([part.detach() for part in parts], dim=1).numpy(force=True), self._terms
        if not (
            np.array_equal(matrix[terms.targets, terms.sources], terms.weights)
            and np.count_nonzero(matrix != 0) == np.count_nonzero(terms.weights)
            and np.array_equal(x0.numpy(force=True), terms.initial)
        ):
            return "the parameters differ from the net's own numbers"
        if shortcut := _shortcut(weights):
            return f"PyTorch is set to multiply {self.type_name} matrices in {shortcut}"
        return None

    def watch(self, layout: Layout, matrix: Tensor) -> Watch:
        assert self.bound
        return Watch(layout, self.bound, self._crowded, matrix)


def _shortcut(weights: Tensor) -> str | None:
    """The narrower type that a product may be computed in, as after `set_float32_matmul_precision`."""
    if weights.dtype != torch.float32:
        return None
    backend = torch.backends.cuda if weights.is_cuda else torch.backends.mkldnn
    precision = str(backend.matmul.fp32_precision)
    return None if precision in ("none", "ieee") else precision
