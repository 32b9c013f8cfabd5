"""The checker of an invariant. With `enclosure.py`, it is all that `proved` rests on for a trained net.

An invariant is a finite set of boxes of hidden states, each tied to a state of an automaton.

**Theorem.** If `holds` returns True, then after every word, of any length, the logit of the automaton's
answer is greater than every other logit, in any float32 arithmetic in which

- sums of products are added in any order, with or without fused multiply-add, rounding to nearest;
- tanh and the sigmoid are off by at most 2⁻²⁰, and stay in [−1, 1] and [0, 1];
- a GRU mixes its state h and its candidate n as (h − n)·z + n, or as (1 − z)·n + z·h.

**Proof.** From the initial state and from each box, `holds` follows every word until the set of states that
it can lead to lies inside a box of the automaton's state. It checks the logits of the initial state and of
each set on the way. So any word splits into pieces that each lead to a box, and a rest that stops on the way.

Two bounds hold because rounding is monotonic. A GRU's h stays in [−1, 1]: the mixture is at most 1 + 2⁻²⁴
before its last rounding, which gives 1. An LSTM's cell value stays within 2²⁶, where adding 1 changes
nothing. So a box can hold a cell value that grows for ever.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.checking.provable import Deadline
from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import ANY_ANSWER, Dfa
from tmnn.stock.trained.enclosure import UNIT, Enclosure
from tmnn.stock.trained.recurrent import Indices, Recurrent

CELL_BOUND = 2.0**26
# A set must be back in a box after so many symbols.
LONGEST_PIECE = 10
# The generators that a set keeps for each coordinate, and the numbers in a batch that fits the cache.
KEPT, _BATCH = 1, 100_000


class Invariant(NamedTuple):
    """A column of `low` and of `high` for each box, and the automaton's state that it is tied to."""

    low: Reals
    high: Reals
    states: Indices

    def cover(self, sets: Enclosure, states: Indices) -> NDArray[np.bool_]:
        """Whether each set lies inside one box of its state."""
        is_inside = states[:, None] == self.states
        for low, high, box_low, box_high in zip(sets.low, sets.high, self.low, self.high, strict=True):
            is_inside &= (low[:, None] >= box_low) & (high[:, None] <= box_high)
        return np.asarray(is_inside.any(axis=1))


@np.errstate(all="ignore")
def holds(net: Recurrent, dfa: Dfa, boxes: Invariant, deadline: Deadline) -> bool:
    """Whether the boxes show that the net always gives the automaton's answer. NaN passes no test."""
    start = Enclosure.box(net.initial[:, None], net.initial[:, None])
    if not (is_right(net, start, dfa.answers[:1]).all() and (boxes.low <= boxes.high).all()):
        return False
    sets = Enclosure.joined([start, Enclosure.box(boxes.low, boxes.high)], axis=-1)
    states = np.append(0, boxes.states)
    for _ in range(LONGEST_PIECE):
        deadline.enforce()
        sets, states = successors(net, sets), dfa.moves[states].ravel()
        if not is_right(net, sets, dfa.answers[states]).all():
            return False
        if not len(outside := np.flatnonzero(~boxes.cover(sets, states))):
            return True
        sets, states = sets.sets(outside), states[outside]
    return False


def is_right(net: Recurrent, sets: Enclosure, answers: Indices) -> NDArray[np.bool_]:
    """Whether, all over each set, the logit of its answer is above all others."""
    top = sets.coordinates(net.part(len(net.layers) - 1))
    logits, classes = top.linear(net.readout_weight, net.readout_bias, net.units + 1), len(net.readout_bias)
    right = np.asarray(answers == ANY_ANSWER)
    for answer, row in enumerate(identity := np.eye(classes)):
        leads = logits.linear(row - identity[row == 0], np.zeros(classes - 1), 1)
        right |= (answers == answer) & (leads.low > 0).all(axis=0)
    return right


def successors(net: Recurrent, sets: Enclosure) -> Enclosure:
    """The first set after each symbol in turn, then the second, and so on."""
    (coordinates, count), symbols = sets.low.shape, len(net.embedding)
    pairs, batch = np.arange(count * symbols), max(1, _BATCH // ((KEPT + 1) * coordinates**2))
    sets = sets.renewed(KEPT * coordinates)
    batches = (pairs[first : first + batch] for first in range(0, len(pairs), batch))
    return Enclosure.joined((_step(net, sets.sets(each // symbols), each % symbols) for each in batches), -1)


def _step(net: Recurrent, sets: Enclosure, symbols: Indices) -> Enclosure:
    """Each set after its symbol."""
    x, hidden, cells = Enclosure.box(net.embedding[symbols].T, net.embedding[symbols].T), [], []
    for index, layer in enumerate(net.layers):
        h, terms = sets.coordinates(net.part(index)), len(x.low) + net.units + 2
        fed = x.linear(layer.weight_ih, layer.bias_ih, terms)
        recurrent = h.linear(layer.weight_hh, layer.bias_hh, terms)
        if net.cell == "gru":
            gates = fed.coordinates(slice(2 * net.units)).plus(recurrent.coordinates(slice(2 * net.units)))
            reset, update = (gates.coordinates(net.part(block)).sigmoid() for block in range(2))
            gated = reset.times(recurrent.coordinates(net.part(2))).rounded(terms)
            x = _mixture(h, fed.coordinates(net.part(2)).plus(gated).tanh(), update)
        elif net.cell == "lstm":
            entry, forget, candidate, output = map(fed.plus(recurrent).coordinates, map(net.part, range(4)))
            old = sets.coordinates(net.part(len(net.layers) + index))
            c = forget.sigmoid().times(old).rounded().plus(entry.sigmoid().times(candidate.tanh()).rounded())
            cells.append(_still_within(CELL_BOUND, old, c.rounded()))
            x = output.sigmoid().times(cells[-1].tanh()).rounded().within(-1, 1)
        else:
            x = fed.plus(recurrent).tanh() if net.cell == "rnn" else fed.plus(recurrent).relu()
        hidden.append(x)
    return Enclosure.joined(hidden + cells, axis=-2)


def _mixture(h: Enclosure, n: Enclosure, z: Enclosure) -> Enclosure:
    """A GRU's next state. It rises with h and with n, and is linear in z, so it is extreme at z's ends."""
    lows = [n.low + end * (h.low - n.low) for end in (z.low, z.high)]
    highs = [n.high + end * (h.high - n.high) for end in (z.low, z.high)]
    exact = h.plus(n.negated()).times(z).plus(n).within(np.minimum(*lows), np.maximum(*highs))
    return _still_within(1, h, exact.widened(4 * UNIT * (h.size + n.size)))


def _still_within(bound: float, old: Enclosure, new: Enclosure) -> Enclosure:
    """Apply one of the two bounds above to the coordinates that were within it."""
    bounds = np.where(old.size <= bound, bound, np.inf)
    return new.within(-bounds, bounds)
