"""Ticks in a floating-point type, rounding and all. A batch has a column for each state."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from tmnn.floats.memory import Modules, Stored
from tmnn.floats.terms import UNHELD, Array, Terms
from tmnn.levels.activations import Activations
from tmnn.levels.network import Network

# A dense product is so much quicker for each entry that it wins until the matrix is this empty or large.
_ENTRIES_FOR_A_WEIGHT = 200
_MOST_ENTRIES = 2**24


class Ticker:
    """`pairwise` adds each neuron's terms in one fixed order, so that rounding repeats on any computer."""

    def __init__(self, net: Network, terms: Terms, *, pairwise: bool = False) -> None:
        self._net, self._terms, self._dtype = net, terms, terms.type.dtype
        sparse = terms.neurons * terms.size > min(_ENTRIES_FOR_A_WEIGHT * len(terms.weights), _MOST_ENTRIES)
        # numpy's own product of float16 matrices adds in float32.
        pairwise = pairwise or sparse or self._dtype == "float16"
        self._product = _pairwise(terms) if pairwise else terms.matrix().dot

    def state(self, x: Activations) -> tuple[Array, Stored, bool]:
        """The nearest state, what any modules hold, and whether the type holds all of that exactly."""
        kind, exact = self._terms.type, True
        state = np.zeros(self._terms.size, self._dtype)
        state[self._terms.neurons] = 1
        for neuron, ratio in x.ratios().items():
            state[neuron], bits = kind.nearest_ratio(*ratio)
            exact &= bits != UNHELD
        stored = []
        for stack, chunks in enumerate(x.stored):
            assert self._net.memory
            values, all_bits = kind.all_nearest([self._net.memory.blank_chunk(self._net, stack), *chunks])
            stored.append(tuple(values[1:].tolist()))
            exact &= UNHELD not in all_bits
        return state, tuple(stored), exact

    def activations(self, state: Array, stored: Stored = ()) -> Activations:
        active = np.flatnonzero(state[: self._terms.neurons])
        ratios = [value.as_integer_ratio() for value in state[active].tolist()]
        common = max([denominator for _, denominator in ratios], default=1)
        numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
        chunks = tuple([tuple(map(Fraction, values)) for values in stored])
        return Activations(dict(zip(active.tolist(), numerators, strict=True)), common, chunks)

    def history(
        self, batch: Array, ticks: int, on_lines: Sequence[str] = (), modules: Modules | None = None
    ) -> Array:
        """[tick, source, column]: the batch, and what follows it. `on_lines` is each one's input to come."""
        neurons = self._terms.neurons
        history = np.empty((ticks + 1, *batch.shape), self._dtype)
        history[0], history[:, neurons:] = batch, 0
        history[:, neurons] = 1
        if self._net.lines:
            self._drive(history[:, neurons + 1 :], self._net.lines.symbols, on_lines)
        product, zero, one = self._product, np.zeros((), self._dtype), np.ones((), self._dtype)
        with np.errstate(all="ignore"):
            for before, after in zip(history, history[1:, :neurons], strict=False):
                product(before, after)
                np.minimum(np.maximum(after, zero, out=after), one, out=after)
                if modules:
                    modules.act(after)
        return history

    @staticmethod
    def _drive(lines: Array, symbols: Sequence[str], words: Sequence[str]) -> None:
        for column, word in enumerate(words):
            for tick, symbol in enumerate(word[: len(lines)]):
                lines[tick, 0, column] = 1
                if symbol in symbols:
                    lines[tick, 1 + symbols.index(symbol), column] = 1


def _pairwise(terms: Terms) -> Callable[[Array, Array], object]:
    """A sparse product. Each round adds neighbours within a row, until its first term is the total."""
    weights = terms.weights.astype(terms.type.dtype)[:, None]
    place, count = np.arange(len(weights)) - terms.starts[terms.targets], terms.counts[terms.targets]
    gaps = [2**power for power in range(int(count.max(initial=1) - 1).bit_length())]
    firsts = [np.flatnonzero((place % (2 * gap) == 0) & (place + gap < count)) for gap in gaps]
    rounds = [(first, first + gap) for first, gap in zip(firsts, gaps, strict=True)]

    def product(batch: Array, out: Array) -> None:
        sums = weights * batch.take(terms.sources, 0)
        for first, second in rounds:
            sums[first] = sums.take(first, 0) + sums.take(second, 0)
        sums.take(terms.starts, 0, out)

    return product
