"""A run is exact if the parameters are the net's own numbers, and no sum can have been rounded.

`floats.depth` finds from the net's weights how many binary places some *watched* neurons may have for every
sum to be exact in any order. So the parameters are compared with the net once for each call, and after that
only those neurons need a look.
"""

import numpy as np
import torch
from torch import Tensor

from tmnn.floats import DTYPES
from tmnn.floats.depth import Bound, Crowds, chunk_bound, crowds_of, find_bound
from tmnn.floats.terms import UNHELD, Terms
from tmnn.levels.network import Network
from tmnn.pytorch.layout import NetLayout


class Watch:
    """Looks at each tick for what the bound assumes. Its tensors are of the same kind as `like`."""

    def __init__(self, layout: NetLayout, bound: Bound, crowds: Crowds | None, like: Tensor) -> None:
        self._units, self._scale = layout.units(sorted(bound.watched, key=layout.unit)), 2.0**bound.bits
        self._crowds = None
        if crowds and len(crowds.neurons):
            weights = layout.orders(like.device).to_columns(like.new_tensor(crowds.weights), constant=0)
            self._crowds = weights.T, like.new_tensor(crowds.ceilings[:, None])

    def strays(self, states: Tensor) -> Tensor:
        """For each tick and run, a number that is 0 if the next tick is certain to be exact."""
        strays = (states[:, self._units] * self._scale).frac_().sum(1)
        if self._crowds:
            weights, ceilings = self._crowds
            strays += (weights @ states >= ceilings).any(1)
        return strays


class RoundingWatch:
    """What can be promised for one net in one type: either a doubt about every run, or a `bound`."""

    def __init__(self, net: Network, dtype: torch.dtype) -> None:
        self.type_name = name = str(dtype).removeprefix("torch.")
        self.significant_bits = 1 - int(np.log2(torch.finfo(dtype).eps))
        self.bound: Bound | None = None
        self._crowds: Crowds | None = None
        self._doubt = f"{name} may round this net's sums on any input"
        if name not in DTYPES:
            return
        self._terms = terms = Terms(net, name)
        if UNHELD in terms.bits or UNHELD in terms.initial_bits:
            self._doubt = f"{name} cannot hold all of the net's numbers"
            return
        self.bound = find_bound(net, terms)
        if self.bound and net.memory and (chunks := chunk_bound(net)).bits > self.bound.bits:
            self._crowds = crowds_of(net, terms)
            self.bound = chunks if self._crowds else None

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

    def watch(self, layout: NetLayout, matrix: Tensor) -> Watch:
        assert self.bound
        return Watch(layout, self.bound, self._crowds, matrix)


def _shortcut(weights: Tensor) -> str | None:
    """The narrower type that a product may be computed in, as after `set_float32_matmul_precision`."""
    if weights.dtype != torch.float32:
        return None
    backend = torch.backends.cuda if weights.is_cuda else torch.backends.mkldnn
    precision = str(backend.matmul.fp32_precision)
    return None if precision in ("none", "ieee") else precision
