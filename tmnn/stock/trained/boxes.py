"""The search for an invariant. Nothing here is trusted, since `invariant.holds` checks what it finds.

A few hidden states that the refuter met are chosen as centres. Each gets a box, which at first just holds the
other states that are nearest to it. Every box is then followed for some symbols, and where a set ends outside
all boxes, the box of the nearest centre grows to hold it. If the boxes stop growing, they are an invariant.
If one grows until it holds a wrong answer, the boxes that caused the most growth are split, by adding
centres, and all start again.

Distances are taken after `squashed`, since a cell value of 100 acts much as one of 1,000 does.
"""

from typing import NamedTuple

import numpy as np

from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import Dfa
from tmnn.stock.trained.enclosure import Enclosure
from tmnn.stock.trained.invariant import CELL_BOUND, LONGEST_PIECE, Invariant, is_right, successors
from tmnn.stock.trained.recurrent import Indices, Recurrent

# Work is counted and not timed, so that a net always gets the same result. This is about 40 seconds' worth.
_MOST_WORK, _WORK_OF_A_BATCH = 2.6e8, 20_000
# This keeps the sets of one length to some hundreds of megabytes.
_MOST_NUMBERS = 6_000_000
# A side moves past what it must hold, by the padding and by a share of its move, but at most by the leap. The
# share rises each time that the side moves, since a gate near 1 would make it creep for many rounds.
_PADDING, _FIRST_SHARE, _RISE, _LEAP, _MOST_ROUNDS = 0.002, 0.1, 1.4, 0.05, 40
# So many sets are followed further for each box, and so many more in all.
_FOLLOWED, _ALSO_FOLLOWED = 3, 8
# Each new start has this share more boxes. Samples closer than the resolution count as one.
_SPLIT, _RESOLUTION = 0.5, 0.02


class _Level(NamedTuple):
    """The sets after so many symbols: their sides, their `nearest` box, and how far they stick out of it."""

    low: Reals
    high: Reals
    nearest: Indices
    excess: Reals
    followed: Indices


class BoxSearch:
    """`samples` has a row for each hidden state that was met, the initial one first, in these `states`."""

    def __init__(self, net: Recurrent, dfa: Dfa, samples: Reals, states: Indices, deadline: Deadline) -> None:
        self._net, self._dfa, self._deadline, self._work = net, dfa, deadline, 0.0
        # Keep one of the samples that round alike. A random projection stands for the rounded vector.
        points = squashed(samples.astype(np.float64))
        keys = np.round(points / _RESOLUTION) @ np.random.default_rng(0).random(len(net.initial)) + states
        rows = np.sort(np.unique(keys, return_index=True)[1])
        self._samples, self._states = points[rows], (states := states[rows])
        self._centres = np.unique([0, *(np.flatnonzero(states == each)[-1] for each in np.unique(states))])
        is_bounded = (np.arange(len(net.initial)) < len(net.layers) * net.units) & (np.abs(net.initial) <= 1)
        self._bounds = squashed(np.where(is_bounded & (net.cell != "relu"), 1, CELL_BOUND))[:, None]

    @np.errstate(all="ignore")
    def run(self) -> Invariant:
        """Boxes that should pass the checker. It raises `UnprovedError` if it finds none."""
        if len(np.unique(self._states)) < len(self._dfa.moves) or not np.isfinite(self._samples).all():
            raise UnprovedError("the search did not meet every state of the automaton")
        while True:
            nearest = self._nearest(self._samples, self._states)
            if isinstance(blame := self._grown(nearest), Invariant):
                return blame
            if not (centres := self._new_centres(nearest, blame)):
                raise self._failure()
            self._centres = np.append(self._centres, centres)

    def _new_centres(self, nearest: Indices, blame: Reals) -> list[int]:
        """Samples that lie far from any centre in the boxes most to blame. One box may get several."""
        distances = np.linalg.norm(self._samples - self._samples[self._centres[nearest]], axis=1)
        weights = np.sqrt(blame[nearest])
        centres: list[int] = []
        while len(centres) < max(2, len(blame) * _SPLIT):
            urgency = weights * distances * (distances > _PADDING)
            if not urgency[centre := int(urgency.argmax())]:
                break
            centres.append(centre)
            rows = np.flatnonzero(nearest == nearest[centre])
            new_distances = np.linalg.norm(self._samples[rows] - self._samples[centre], axis=1)
            distances[rows] = np.minimum(distances[rows], new_distances)
        return centres

    def _failure(self) -> UnprovedError:
        return UnprovedError(f"no invariant was found, of up to {len(self._centres):,} boxes")

    def _nearest(self, points: Reals, states: Indices) -> Indices:
        """For each point, the box of its state whose centre is nearest."""
        nearest = np.zeros(len(points), np.intp)
        for state in np.unique(states):
            boxes = np.flatnonzero(self._states[self._centres] == state)
            centres, rows = self._samples[self._centres[boxes]], states == state
            nearest[rows] = boxes[((centres**2).sum(axis=1) - 2 * points[rows] @ centres.T).argmin(axis=1)]
        return nearest

    def _grown(self, nearest: Indices) -> Invariant | Reals:
        """An invariant with the present centres, or else how much each box is to blame that there is none."""
        # The lower sides are negated, so that all sides grow upwards.
        members = (
            np.vstack([self._samples[centre], self._samples[nearest == box]])
            for box, centre in enumerate(self._centres)
        )
        sides = np.array([(-each.min(axis=0), each.max(axis=0)) for each in members]).transpose(1, 2, 0)
        sides, shares = np.minimum(sides + _PADDING, self._bounds), np.full_like(sides, _FIRST_SHARE)
        changed, blame = np.arange(len(self._centres)), np.full(len(self._centres), _PADDING)
        for _ in range(_MOST_ROUNDS):
            boxes = Invariant(-_unsquashed(sides[0]), _unsquashed(sides[1]), self._states[self._centres])
            if not len(changed):
                return boxes
            needed, costs = _cheapest_growth(self._follow(boxes, changed), sides, len(self._net.embedding))
            if np.isinf(costs).any():
                blame[changed[np.isinf(costs)]] += blame.max() + 1
                break
            blame[changed] += costs
            moves = needed > sides
            sides = np.minimum(
                needed + moves * (np.minimum(shares * (needed - sides), _LEAP) + _PADDING), self._bounds
            )
            shares[moves] *= _RISE
            changed = np.flatnonzero(moves.any(axis=(0, 1)))
        return blame

    def _follow(self, boxes: Invariant, chosen: Indices) -> list[_Level]:
        """The tree of words from the chosen boxes. It goes on where stopping would need the most growth."""
        net, symbols, levels = self._net, len(self._net.embedding), []
        sets, states = Enclosure.box(boxes.low[:, chosen], boxes.high[:, chosen]), boxes.states[chosen]
        least, width = np.full(len(chosen), np.inf), _FOLLOWED * len(chosen) + _ALSO_FOLLOWED
        for _ in range(LONGEST_PIECE):
            self._deadline.enforce()
            numbers = len(states) * symbols * len(net.initial) ** 2
            self._work += len(states) * symbols * net.weights + _WORK_OF_A_BATCH
            if self._work > _MOST_WORK or numbers > _MOST_NUMBERS:
                raise self._failure()
            sets, states = successors(net, sets), self._dfa.moves[states].ravel()
            low, high = squashed(sets.low), squashed(sets.high)
            nearest = self._nearest((low + high).T / 2, states)
            beyond = np.maximum(
                squashed(boxes.low[:, nearest]) - low, high - squashed(boxes.high[:, nearest])
            )
            excess = np.where(boxes.cover(sets, states), 0, np.maximum(beyond, 0).sum(axis=0))
            excess[np.isnan(excess) | ~is_right(net, sets, self._dfa.answers[states])] = np.inf
            least = np.minimum(np.repeat(least, symbols), excess)
            # A set that has grown far beyond what it was will not contract again.
            hopeful = np.flatnonzero((excess > 0) & (excess < 4 * least + 1))
            followed = np.sort(hopeful[np.argsort(-least[hopeful])[:width]])
            levels.append(_Level(low, high, nearest, excess, followed))
            if not len(followed):
                break
            sets, states, least = sets.sets(followed), states[followed], least[followed]
        return levels


def _cheapest_growth(levels: list[_Level], sides: Reals, symbols: int) -> tuple[Reals, Reals]:
    """Stop each word where its excess is least. Gives the sides that this needs, and each box's excess."""
    costs, goes_on = np.array(np.inf), []
    for level in reversed(levels):
        best = level.excess.copy()
        best[level.followed] = np.minimum(best[level.followed], costs)
        goes_on.append(best < level.excess)
        costs = best.reshape(-1, symbols).max(axis=1)
    needed, is_reached = sides.copy(), np.full(len(levels[0].excess), True)
    for level, is_passed in zip(levels, reversed(goes_on), strict=True):
        stops = is_reached & ~is_passed & (level.excess > 0)
        np.maximum.at(needed.T, level.nearest[stops], np.array([-level.low, level.high]).T[stops])
        is_reached = np.repeat((is_reached & is_passed)[level.followed], symbols)
    return needed, costs


def squashed(x: Reals) -> Reals:
    """The same in [−1, 1], and the rest of the line pressed into (−2, 2)."""
    return np.where(np.abs(x) > 1, np.sign(x) * (2 - 1 / np.maximum(np.abs(x), 1)), x)


def _unsquashed(y: Reals) -> Reals:
    return np.where(np.abs(y) > 1, np.sign(y) / (2 - np.abs(y)), y)
