"""Where to draw the states of a machine whose author gave them no places. Every diagram starts from this.

States go in the cells of a grid with a fixed number of columns, so that a long chain folds to fit a page.
Simulated annealing then moves one state at a time to a free cell, to keep arrows short, uncrossed and clear
of other states. A point is a complex number, x + yi, and y grows downwards.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]

# What these cost, where an arrow between neighbouring cells costs 1.
_CROSSING, _THROUGH_A_STATE, _BACKWARDS = 3.0, 5.0, 0.25
_HOTTEST, _COLDEST = 2.5, 0.1
_CELLS_TRIED, _ATTEMPTS = 24, 3
# The work of a sweep grows with the square of the graph, so a larger graph gets fewer of them.
_MOST_SWEEPS, _WORK = 60, 400_000


def grid_cells(states: Sequence[str], arrows: Iterable[tuple[str, str]], columns: int) -> dict[str, complex]:
    """The cell of each state, as column + row·i, in a grid with this many columns.

    The first state is the start, and an arrow is (source, target). The same graph always gets the same cells.
    """
    numbers = {state: number for number, state in enumerate(states)}
    pairs = {(numbers[start], numbers[end]) for start, end in arrows if start != end}
    # An edge is a row (source, target). Two opposite arrows are one edge, and loops are left out.
    edges = np.array(sorted(pair for pair in pairs if pair[0] < pair[1] or pair[::-1] not in pairs), int)
    # The rows run to and fro, so that states which are named in turn begin as neighbours.
    # There are over twice as many cells as states, which leaves room to move.
    row, column = np.divmod(np.arange(2 * len(states) + columns), columns)
    cells = np.where(row % 2, columns - 1 - column, column) + 1j * row
    sweeps = min(_MOST_SWEEPS, 5 * len(states), _WORK // (len(states) * (len(states) + len(edges))))
    best = cells[: len(states)]
    if sweeps and pairs:
        attempts = (_annealed(cells, len(states), edges, sweeps, seed) for seed in range(_ATTEMPTS))
        # Each attempt is a cost and its places. The cheapest one's places are kept.
        best = min(attempts, key=lambda attempt: attempt[0])[1]
    return dict(zip(states, best.tolist(), strict=True))


def _annealed(cells: Points, count: int, edges: NDArray[Any], sweeps: int, seed: int) -> tuple[float, Points]:
    """Place `count` states by simulated annealing, and give a cost and the cell of each state.

    In each sweep, every state in turn stays or moves to a free cell near its neighbours, whichever costs
    least once noise is added. The noise falls from sweep to sweep, and the last sweep adds none.

    `cells` has the grid's points, and each row of `edges` the numbers of two states. The cost is the sum over
    the states in the last sweep, and serves to compare attempts.
    """
    # `cell_of` has each state's index in `cells`.
    random, cell_of, total = np.random.RandomState(seed), np.arange(count), 0.0
    for temperature in [*np.geomspace(_HOTTEST, _COLDEST, _MOST_SWEEPS)[:: _MOST_SWEEPS // sweeps], 0]:
        total = 0
        for state in range(count):
            incident = (edges == state).any(axis=1)
            places = cells[cell_of]
            # The state tries its own cell, and the free ones nearest to the middle of its edges' ends.
            free = np.delete(np.arange(len(cells)), np.delete(cell_of, state))
            distances = abs(cells[free] - places[np.append(edges[incident], state)].mean())
            tried = np.append(cell_of[state], free[np.argsort(distances, kind="stable")[:_CELLS_TRIED]])
            costs = _costs(cells[tried, None], state, places, edges[incident], edges[~incident])
            # With Gumbel noise, this picks a cell with a probability proportional to exp(−cost /
            # temperature).
            choice = np.argmin(costs - temperature * random.gumbel(size=len(tried)))
            cell_of[state], total = tried[choice], total + costs[choice]
    return total, cells[cell_of]


def _costs(tried: Points, state: int, places: Points, incident: NDArray[Any], others: NDArray[Any]) -> Any:
    """What it costs to put the state in each of the cells `tried`, which are a column.

    `places` has every state's cell. `incident` has the state's edges and `others` the rest, each as a row
    (source, target). The cost adds up long or backward arrows, crossings, and arrows through states.
    """
    # One end of an incident edge is the state, so subtracting it from the sum gives the other end.
    neighbours, (starts, ends) = places[incident.sum(axis=1) - state], places[others].T
    # `along` has each arrow as a vector from its source to its target, with a row for each cell tried.
    along = (neighbours - tried) * np.where(incident[:, 0] == state, 1, -1)
    # The power makes one long arrow cost more than two of half its length. An arrow costs extra if it points
    # left or up, and half as much extra if it is not level.
    lengths = abs(along) ** 1.5 + _BACKWARDS * ((along.real < 0) + (along.imag < 0) + 0.5 * (along.imag != 0))
    # These broadcast to three axes: the cell tried, the state's edge, and another edge or state.
    here, there = tried[:, :, None], neighbours[:, None]
    crossings = _separates(here, there, starts, ends) & _separates(starts, ends, here, there)
    hidden = _lies_on(np.delete(places, state), here, there).sum((1, 2))
    hidden += _lies_on(tried, starts, ends).sum(1)
    # A diagram is read from the left, so no state should stand further left than the start.
    ahead = (tried.real > places[1:].real if state == 0 else tried.real < places[0].real).sum(1)
    return lengths.sum(1) + _CROSSING * crossings.sum((1, 2)) + _THROUGH_A_STATE * hidden + ahead


def _separates(start: Points, end: Points, one: Points, other: Points) -> Any:
    """Whether two points lie on opposite sides of the line from `start` to `end`."""
    # The imaginary part of each product is a cross product, whose sign tells the side.
    turn = np.conj(end - start)
    return (turn * (one - start)).imag * (turn * (other - start)).imag < 0


def _lies_on(point: Points, start: Points, end: Points) -> Any:
    """Whether an arrow from `start` to `end` runs through the point. The arrow's own ends do not count.

    It does if going by way of the point is hardly longer: by less than 0.12 of the distance between cells.
    """
    first, second = abs(point - start), abs(point - end)
    return (first + second - abs(end - start) < 0.12) & (first * second > 0)
