"""The search for an invariant. Nothing here is trusted, since `invariant.holds` checks what it finds.

An invariant proves that a trained net answers as a finite automaton does, after every word. For each state of
the automaton, *cuts* divide the net's hidden states into *regions*, and each region has a *box*: an interval
for each coordinate. To *follow* a box is to work out a *set* that holds all the hidden states which a word
can lead to from it. Once that set is narrow, the box around it is an *end*. Every end must lie in the boxes
again. `invariant.py` has the whole argument. The *refuter* is the search for a wrong word, in `refuting.py`.

At first each state of the automaton has one region, whose box holds the hidden states that the refuter met.
The boxes are followed along all words of a few symbols, and grow to hold where those end. A box that is lost,
because its sets hold a wrong answer or stay wide, has its region cut in two. If the boxes stop changing, they
are an invariant. If they become too many, the search starts again more finely.

A unit whose gate is almost shut drifts, so the end of a box overlaps its neighbours. That is why each end is
cut by the regions: a box that had to hold a whole end would grow until it held the whole drift.

A hidden state lists each layer's *hidden values*, and then an LSTM's *cell values*. Distances are taken after
`_squashed`, since a cell value of 100 acts much as one of 1,000 does.
"""

from collections import Counter

import numpy as np

from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import Dfa
from tmnn.stock.trained.invariant import CELL_BOUND, Cut, Invariant, divided, followed, grouped
from tmnn.stock.trained.recurrent import Recurrent
from tmnn.stock.trained.refuting import Reach

# Work is counted and not timed, so that a net always gets the same result. This is about 45 seconds' worth.
_MOST_WORK, _WORK_OF_A_SET, _WORK_OF_A_BATCH = 6e8, 150, 20_000
# Each attempt has the mean width up to which a set counts as narrow, a padding, and the most cuts to make.
_ATTEMPTS = (0.02, 2e-3, 250), (0.03, 2e-4, 1_500), (0.008, 2e-4, 5_000)
# A side moves past what it must hold, by the padding and by a share of its move, but at most by the leap. The
# share rises each time that the box grows, since a gate near 1 would make it creep for many rounds.
_FIRST_SHARE, _RISE, _LEAP = 0.1, 1.3, 0.05
_MOST_SAMPLES, _MOST_NUMBERS = 8_000, 20_000_000


@np.errstate(all="ignore")
def find_invariant(net: Recurrent, dfa: Dfa, reach: Reach, deadline: Deadline) -> Invariant:
    """Search for an invariant that should pass the checker, or raise `UnprovedError`.

    Each round follows the boxes that have changed, grows those that an end sticks out of, and cuts those that
    are lost. A set or a box is a row of sides: its lower bounds negated, then its upper ones. So the box
    around some sets is their maximum, and an empty box is −∞.

    `reach` has the hidden states that the refuter met, as `samples`, and the automaton's `states` for them.
    `rows` thins those out, and each becomes a set of one point.
    """
    rows, work, max_boxes = slice(None, None, 1 + len(reach.states) // _MOST_SAMPLES), 0, 0
    samples = np.hstack([-reach.samples[rows], reach.samples[rows]]).astype(np.float64)

    def spend(sets: int) -> None:
        """Count the work of one step on so many sets, and give up if it or their memory is too much."""
        nonlocal work
        deadline.enforce()
        work += sets * (net.weights + _WORK_OF_A_SET) + _WORK_OF_A_BATCH
        if work > _MOST_WORK or sets * len(net.initial) ** 2 > _MOST_NUMBERS:
            raise UnprovedError(f"no invariant was found, of up to {max_boxes:,} boxes")

    for width, padding, most_cuts in _ATTEMPTS:
        # `held[region]` has a row for each set that its box must hold: at first the padded samples, grouped
        # by state. A cut shares a region's sets out between its two halves (`divided`), so both boxes shrink.
        held = grouped(_widened(net, samples, np.array(-np.inf), 0, padding), reach.states[rows], dfa)
        cuts, growths, changed = list[Cut](), Counter[int](), list[int]()
        while len(cuts) < most_cuts:
            boxes = np.array([each.max(axis=0, initial=-np.inf) for each in held])
            invariant, max_boxes = Invariant(cuts, boxes, width), max(max_boxes, len(held))
            # Once no box has changed, all are followed. An earlier end may lie outside the boxes by now, if
            # it was ignored while many were lost, or if a cut has shrunk the box that it lay in.
            due = [region for region in changed or range(len(held)) if len(held[region])]
            # `ends[region]` has the ends that fall in that region, and `lost` lists regions.
            ends, lost = followed(net, dfa, invariant, due, spend)
            outside = [each[(each > box).any(axis=1)] for each, box in zip(ends, boxes, strict=True)]
            if not (changed or lost or any(map(len, outside))):
                return invariant
            # While an eighth of the boxes or more are lost, none grows. The ends are still coarse then, and a
            # set that is once in `held` is never taken out again.
            grown = [region for region, each in enumerate(outside) if len(each) and len(lost) < len(held) / 8]
            for region in grown:
                growths[region] += 1
                share = _FIRST_SHARE * _RISE ** min(growths[region], 100)
                widened = _widened(net, outside[region], boxes[region], share, padding)
                held[region] = np.vstack([held[region], widened])
            work += len(lost) * _WORK_OF_A_BATCH
            new_cuts = [Cut(region, *_best_cut(net, boxes[region])) for region in lost]
            # Each cut adds a region, with the next free number.
            changed = sorted({*grown, *lost, *range(len(held), len(held) + len(lost))})
            cuts, held = cuts + new_cuts, divided(held, new_cuts)
    raise UnprovedError(f"no invariant was found, of up to {max_boxes:,} boxes")


def _widened(net: Recurrent, sets: Reals, box: Reals, share: float, padding: float) -> Reals:
    """The sets, with each side that is outside the box moved further out, but not past the cell's bounds.

    Each of the `sets`, and the `box`, is a row of sides: lower bounds negated, then upper ones. A side moves
    by the `padding` and by a `share` of how far it is outside. A hidden value is bounded by 1, unless it is a
    ReLU's, and any other coordinate by `CELL_BOUND`. Moving further than is needed lets the boxes settle in
    fewer rounds.
    """
    is_hidden = np.arange(len(net.initial)) < len(net.layers) * net.units
    bounds = _squashed(np.tile(np.where(is_hidden & (net.cell != "relu"), 1.0, CELL_BOUND), 2))
    leaps = np.where(np.isinf(box), 0, np.minimum(share * (_squashed(sets) - _squashed(box)), _LEAP))
    moved = _unsquashed(np.minimum(_squashed(sets) + leaps + padding, bounds))
    return np.where(sets > box, np.maximum(sets, moved), sets)


def _best_cut(net: Recurrent, box: Reals) -> tuple[int, float]:
    """The coordinate along which to cut a box, and the value to cut at, which is its middle.

    For each coordinate, the box's centre is moved to both ends of that coordinate, and the two states read
    some random words. The coordinate wins whose two states then have hidden values furthest apart.
    """
    # `below` has the lower bounds negated. Row i of `steps` is half the box's width along coordinate i.
    size, (below, above) = len(net.initial), np.split(_squashed(box), 2)
    middle, steps, effects = (above - below) / 2, np.diag((above + below) / 2), np.zeros(size)
    states = _unsquashed(np.array([middle - steps, middle + steps])).reshape(-1, size).astype(np.float32)
    # These are 12 words of 3 symbols, a word in each column. `states` becomes [2 ends, coordinates, words],
    # flattened into rows.
    words = np.random.default_rng(0).integers(len(net.embedding), size=(3, 12))
    states = states.repeat(words.shape[1], axis=0)
    for symbols in words:
        states = net.step(states, np.tile(symbols, 2 * size))
        hidden = states[:, : len(net.layers) * net.units].reshape(2, size, len(symbols), -1)
        effects += np.abs(hidden[0] - hidden[1]).sum(axis=2).max(axis=1)
    return (coordinate := int(effects.argmax())), float(_unsquashed(middle)[coordinate])


def _squashed(x: Reals) -> Reals:
    """The same in [−1, 1], and the rest of the line pressed into (−2, 2)."""
    return np.where(np.abs(x) > 1, np.sign(x) * (2 - 1 / np.maximum(np.abs(x), 1)), x)


def _unsquashed(y: Reals) -> Reals:
    """The inverse of `_squashed`."""
    return np.where(np.abs(y) > 1, np.sign(y) / (2 - np.abs(y)), y)
