"""An oracle for the claim that float32 never rounds, which shares nothing with the proof."""

from fractions import Fraction

import numpy as np

import tmnn


def rounds(net, word, max_steps):
    """Whether float32 fails to hold a number of the exact run, adding from either end of the sorted terms."""
    ticks = [active for _, active in tmnn.trace_neurons(net, word, last=max_steps)]
    numbers = {*net.biases, *(value for each in [*net.rows, *ticks] for value in each.values())}
    if any(Fraction(float(np.float32(float(number)))) != number for number in numbers):
        return True
    # The product of two float32s is exact in float64.
    weights = np.zeros((len(net.names), len(net.names) + 1))
    for neuron, row in enumerate(net.rows):
        weights[neuron, [*row, -1]] = [*map(float, row.values()), float(net.biases[neuron])]
    x = np.array([[*(float(active.get(name, 0)) for name in net.names), 1] for active in ticks[:-1]])
    terms = np.sort(weights * x[:, None, :])
    sums = [terms, terms.cumsum(-1), terms[..., ::-1].cumsum(-1)]
    return any((each.astype(np.float32) != each).any() for each in sums)
