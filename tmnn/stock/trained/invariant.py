"""The checker of an invariant. With `enclosure.py`, it is all that `proved` rests on for a trained net.

The aim is to prove that the net names the same class as a finite automaton after every word. The automaton is
a `Dfa`, with `moves[state, symbol]` and a class in `answers[state]`. A hidden state is one vector, in which
`net.part(i)` is the slice of layer i, and an LSTM's cell values come last. A *set* of them is held by an
`Enclosure`, which has a batch of sets, as [coordinates, sets], and allows for float32's rounding. The
last argument of its `linear` is the number of terms in the sum, and `rounded(n)` allows for n roundings, each
a relative error of `UNIT`. Its `size` bounds each coordinate's magnitude, and `within` cuts it to bounds.

For each state of an automaton, cuts divide the hidden states into regions. An invariant gives each region a
box, which may be empty. A box is written as one row of sides: its lower bounds negated, then its upper ones.
So one box lies inside another just if no side of it is greater.

**Theorem.** If `holds` returns True, then after every word, of any length, the logit of the automaton's
answer is greater than every other logit, in any float32 arithmetic in which

- sums of products are added in any order, with or without fused multiply-add, rounding to nearest;
- tanh and the sigmoid are off by at most 2⁻²⁰, and stay in [−1, 1] and [0, 1];
- a GRU mixes its state h and its candidate n as (h − n)·z + n, or as (1 − z)·n + z·h.

**Proof.** `holds` finds that the initial state has the right logits, and lies in a box. From each box it
follows every word for some symbols, and checks the logits of each set on the way. It divides the set at the
end among the regions, and finds each part inside its region's box. So any word splits into strides that each
lead from a box to a box, and a rest that stops on the way.

Two bounds hold because rounding is monotonic. A GRU's h stays in [−1, 1]: the mixture is at most 1 + 2⁻²⁴
before its last rounding, which gives 1. An LSTM's cell value stays within 2²⁶, where adding 1 changes
nothing. So a box can hold a cell value that grows for ever.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.checking.provable import Deadline
from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import ANY_ANSWER, Dfa
from tmnn.stock.trained.enclosure import UNIT, Enclosure
from tmnn.stock.trained.recurrent import Indices, Recurrent

CELL_BOUND = 2.0**26
# A box is lost if a set of it is still wide after so many symbols, or if it has so many wide sets at once.
_LONGEST_STRIDE, _MOST_WIDE = 12, 24
# Sets contract only after some symbols, so no word ends before the length that has about so many words.
_WORDS = 16
# The numbers in a batch that fits the cache, and in the sets that are followed together.
_BATCH, _TOGETHER = 100_000, 3_000_000


class Cut(NamedTuple):
    """A cut divides a region in two along one coordinate. Before any cut, region q is all of state q.

    The region keeps what is up to the value, and a new region, with the next free number, gets the rest.
    """

    region: int
    coordinate: int
    value: float


class Invariant(NamedTuple):
    """`boxes` has a row for each region. That of an empty box is −∞.

    A word is followed until its set is narrow: the mean width of its hidden values is at most `width`.
    """

    cuts: Sequence[Cut]
    boxes: Reals
    width: float

    @property
    def occupied(self) -> list[int]:
        """The regions whose boxes are not empty."""
        return [region for region, box in enumerate(self.boxes) if not (box == -np.inf).all()]


@np.errstate(all="ignore")
def holds(net: Recurrent, dfa: Dfa, invariant: Invariant, deadline: Deadline) -> bool:
    """Whether the invariant shows that the net always gives the automaton's answer. NaN passes no test."""
    start, (cuts, boxes, _) = Enclosure.box(net.initial[:, None], net.initial[:, None]), invariant
    # The initial hidden state is one row of sides, in state 0. This finds the regions that it lies in.
    starts = divided(grouped(np.append(-net.initial, net.initial)[None], np.zeros(1, np.intp), dfa), cuts)
    ends, lost = followed(net, dfa, invariant, invariant.occupied, lambda _: deadline.enforce())
    # In each region, its part of the initial state and all its ends must lie inside its box.
    are_inside = ((np.vstack(parts) <= box).all() for *parts, box in zip(starts, ends, boxes, strict=True))
    return bool(is_right(net, start, dfa.answers[:1]).all()) and not lost and all(are_inside)


def grouped(sets: Reals, states: Indices, dfa: Dfa) -> list[Reals]:
    """For each state of the automaton, the rows of `sets` whose entry in `states` is that state."""
    return [sets[states == state] for state in range(len(dfa.moves))]


def divided(regions: Sequence[Reals], cuts: Sequence[Cut]) -> list[Reals]:
    """Share out sets among the regions that these cuts make. A set that a cut crosses has a part in both.

    `regions` has an array for each region before the cuts, with a row of sides for each set in it. The result
    has the same for each region after them.
    """
    parts = list(regions)
    for region, lower, value in cuts:
        # Column `lower` of a row is the cut coordinate's lower bound, negated, and `upper` its upper bound.
        sets, upper = parts[region], lower + parts[region].shape[1] // 2
        # The tests are negated so that a set with a NaN is kept, and fails the check later.
        below, above = sets[~(-sets[:, lower] > value)], sets[~(sets[:, upper] < value)]
        below[:, upper] = np.minimum(below[:, upper], value)
        above[:, lower] = np.minimum(above[:, lower], -value)
        parts[region] = below
        parts.append(above)
    return parts


def followed(
    net: Recurrent, dfa: Dfa, invariant: Invariant, regions: list[int], spend: Callable[[int], None]
) -> tuple[list[Reals], list[int]]:
    """Follow the boxes of these regions along every word, each word until its set is narrow.

    The sides of such a narrow set are an *end*. A box is *lost* if one of its sets may hold a wrong answer,
    or if its sets stay wide. It returns the ends that fall in each region, as rows, and the regions whose
    boxes were lost. The ends of a lost box are left out.

    `spend` is told how many sets each step will give, and may raise to give up.
    """
    (cuts, boxes, width), symbols, size = invariant, len(net.embedding), len(net.initial)
    # `owners` has the automaton's state for each region. A cut's new region has that of the old one.
    owners = list(range(len(dfa.moves)))
    for cut in cuts:
        owners.append(owners[cut.region])
    # Each entry of `found` has some ends: their sides, their states, and the regions that they came from.
    is_lost, found = np.full(len(boxes), False), [(boxes[:0], np.zeros(0, np.intp), np.zeros(0, np.intp))]
    # No word ends before `shortest` symbols, and `together` boxes are followed at a time.
    shortest = max(1, int(np.log2(_WORDS) / np.log2(max(2, symbols))))
    together = max(1, _TOGETHER // (2 * size**2 * symbols**shortest))
    for first in range(0, len(regions), together):
        sources, length = np.array(regions[first : first + together]), 0
        sets = Enclosure.box(-boxes[sources, :size].T, boxes[sources, size:].T)
        states = np.take(owners, sources)
        # For each set, `sources` has the region that it came from, and `states` the automaton's state.
        while len(sources):
            spend(len(sources) * symbols)
            sets, states, sources = successors(net, sets), dfa.moves[states].ravel(), sources.repeat(symbols)
            is_wide = ~(2 * sets.radius[: len(net.layers) * net.units].mean(axis=0) <= width)
            goes_on = is_wide | ((length := length + 1) < shortest)
            wide = np.bincount(sources[is_wide], minlength=len(boxes))
            # At the longest stride, the number of wide sets that a box may have drops to 0.
            is_lost |= wide > max(_MOST_WIDE, symbols) * (length < _LONGEST_STRIDE)
            is_lost[sources[~is_right(net, sets, dfa.answers[states])]] = True
            found.append((np.vstack([-sets.low, sets.high]).T[~goes_on], states[~goes_on], sources[~goes_on]))
            kept = np.flatnonzero(goes_on & ~is_lost[sources])
            sets, states, sources = sets.sets(kept), states[kept], sources[kept]
    ends, states, sources = map(np.concatenate, zip(*found, strict=True))
    are_kept = ~is_lost[sources]
    return divided(grouped(ends[are_kept], states[are_kept], dfa), cuts), np.flatnonzero(is_lost).tolist()


def is_right(net: Recurrent, sets: Enclosure, answers: Indices) -> NDArray[np.bool_]:
    """For each set, whether the logit of its class in `answers` is above all others, all over the set."""
    top = sets.coordinates(net.part(len(net.layers) - 1))
    logits, classes = top.linear(net.readout_weight, net.readout_bias, net.units + 1), len(net.readout_bias)
    # In a state with `ANY_ANSWER`, every class is right.
    right = np.asarray(answers == ANY_ANSWER)
    for answer, row in enumerate(identity := np.eye(classes)):
        # The matrix subtracts each other class's logit from this answer's. The 1 allows for one rounding.
        leads = logits.linear(row - identity[row == 0], np.zeros(classes - 1), 1)
        right |= (answers == answer) & (leads.low > 0).all(axis=0)
    return right


def successors(net: Recurrent, sets: Enclosure) -> Enclosure:
    """Every set after every symbol: the first set after each symbol in turn, then the second, and so on.

    Pair p is the set p // symbols with the symbol p % symbols. The pairs go in batches that fit the cache.
    """
    (coordinates, count), symbols = sets.low.shape, len(net.embedding)
    pairs, batch = np.arange(count * symbols), max(1, _BATCH // (2 * coordinates**2))
    # A set is a zonotope (a centre plus generators) with an error, which can only grow. `renewed` keeps so
    # many old generators, and makes new ones of the errors, so that the step can contract them.
    sets = sets.renewed(coordinates)
    batches = (pairs[first : first + batch] for first in range(0, len(pairs), batch))
    # Joining along axis -1 gives more sets, and along -2 more coordinates.
    return Enclosure.joined((_step(net, sets.sets(each // symbols), each % symbols) for each in batches), -1)


def _step(net: Recurrent, sets: Enclosure, symbols: Indices) -> Enclosure:
    """Enclose each set after its symbol, by the cell's equations with float32's rounding, layer by layer.

    `x` is a layer's input, and then its output. `terms` is the number of terms in a gate's sum, with both
    biases. `net.part(i)` is the i-th block of `net.units` coordinates, so it also picks a gate. The gates are
    in PyTorch's order, and `entry` is an LSTM's input gate.
    """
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
    """A GRU's next state (h − n)·z + n, from its state h, its candidate n and its update gate z.

    It rises with h and with n, and is linear in z, so it is extreme at z's ends.
    """
    lows = [n.low + end * (h.low - n.low) for end in (z.low, z.high)]
    highs = [n.high + end * (h.high - n.high) for end in (z.low, z.high)]
    exact = h.plus(n.negated()).times(z).plus(n).within(np.minimum(*lows), np.maximum(*highs))
    # The widening covers the roundings of either formula in the theorem above.
    return _still_within(1, h, exact.widened(4 * UNIT * (h.size + n.size)))


def _still_within(bound: float, old: Enclosure, new: Enclosure) -> Enclosure:
    """Clip `new` to ±`bound` in each coordinate in which `old` was within that.

    This is sound for a GRU's state and for an LSTM's cell value, as the opening of this file shows.
    """
    bounds = np.where(old.size <= bound, bound, np.inf)
    return new.within(-bounds, bounds)
