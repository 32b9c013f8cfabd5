"""The guard tells whether the tick from a state is certainly exact, in any order of summation.

`past_bound` is the cheap test, from `depth`. Only once a run fails that does `doubtful` look at each sum.
"""

import numpy as np

from tmnn.floats.depth import find_bound
from tmnn.floats.terms import NO_BITS, Array, Terms
from tmnn.levels.network import Network


class Guard:
    def __init__(self, net: Network, terms: Terms) -> None:
        self._terms, self._bound = terms, find_bound(net, terms)

    def past_bound(self, history: Array) -> Array:
        """For each tick and each run of a batch, whether a watched neuron has more bits than the bound."""
        if self._bound is None:
            return np.ones(history.shape[::2], bool)
        scaled = history.take(self._bound.watched, 1) * 2.0**self._bound.bits
        return np.asarray((scaled != np.floor(scaled)).any(1))

    def doubtful(self, batch: Array) -> Array:
        """For each neuron and each run of a batch, whether its next value may be rounded."""
        terms, x = self._terms, batch.astype(np.float64)
        with np.errstate(all="ignore"):
            positive, negative = terms.totals(terms.weights[:, None] * x[terms.sources])
            bits = _bits(x)[terms.sources] + terms.bits[:, None]
            exact = terms.type.sums_exactly(positive, negative, np.maximum.reduceat(bits, terms.starts))
            not_zero = np.add.reduceat(bits > NO_BITS // 2, terms.starts, dtype=np.int32)
            return np.asarray(~(exact | self._clipped(positive, negative, not_zero, abs(x).max(0))))

    def _clipped(self, positive: Array, negative: Array, count: Array, largest: Array) -> Array:
        """Whether a sum of `count` terms is too far outside [0, 1] for rounding to matter.

        Each weight, product and addition errs by at most 2^-precision of the magnitudes, or underflows.
        Four times that also covers errors of errors, and those of this estimate.
        """
        kind, size, total = self._terms.type, positive + negative, positive - negative
        slack = 4 * (count + 2) * (size * 2.0**-kind.precision + largest * 2.0**-kind.most_bits)
        return np.asarray(((total <= -slack) | (total >= 1 + slack)) & (size + slack < kind.largest))


def _bits(x: Array) -> Array:
    """Each float's binary places. `whole & -whole` is the lowest bit that is set in its mantissa."""
    mantissa, exponent = np.frexp(x)
    whole = (mantissa * 2.0**53).astype(np.int64)
    return np.where(whole, 54 - exponent - np.frexp(whole & -whole)[1], NO_BITS)
