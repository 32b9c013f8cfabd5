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
    """The cell of each state. The first is the start. The same graph always gets the same cells."""
    numbers = {state: number for number, state in enumerate(states)}
    pairs = {(numbers[start], numbers[end]) for start, end in arrows if start != end}
    edges = np.array(sorted(pair for pair in pairs if pair[0] < pair[1] or pair[::-1] not in pairs), int)
    # The rows run to and fro, so that states which are named in turn begin as neighbours.
    row, column = np.divmod(np.arange(2 * len(states) + columns), columns)
    cells = np.where(row % 2, columns - 1 - column, column) + 1j * row
    sweeps = min(_MOST_SWEEPS, 5 * len(states), _WORK // (len(states) * (len(states) + len(edges))))
    best = cells[: len(states)]
    if sweeps and pairs:
        attempts = (_annealed(cells, len(states), edges, sweeps, seed) for seed in range(_ATTEMPTS))
        best = min(attempts, key=lambda attempt: attempt[0])[1]
    return dict(zip(states, best.tolist(), strict=True))


def _annealed(cells: Points, count: int, edges: NDArray[Any], sweeps: int, seed: int) -> tuple[float, Points]:
    """A cost, and the places that have it. The last sweep adds no noise."""
    random, taken, total = np.random.RandomState(seed), np.arange(count), 0.0
    for heat in [*np.geomspace(_HOTTEST, _COLDEST, _MOST_SWEEPS)[:: _MOST_SWEEPS // sweeps], 0]:
        total = 0
        for state in range(count):
            own = (edges == state).any(axis=1)
            places = cells[taken]
            free = np.delete(np.arange(len(cells)), np.delete(taken, state))
            distances = abs(cells[free] - places[np.append(edges[own], state)].mean())
            tried = np.append(taken[state], free[np.argsort(distances, kind="stable")[:_CELLS_TRIED]])
            costs = _costs(cells[tried, None], state, places, edges[own], edges[~own])
            choice = np.argmin(costs - heat * random.gumbel(size=len(tried)))
            taken[state], total = tried[choice], total + costs[choice]
    return total, cells[taken]


def _costs(tried: Points, state: int, places: Points, own: NDArray[Any], others: NDArray[Any]) -> Any:
    """What it costs to put the state in each of the cells `tried`, which are a column."""
    neighbours, (starts, ends) = places[own.sum(axis=1) - state], places[others].T
    along = (neighbours - tried) * np.where(own[:, 0] == state, 1, -1)
    lengths = abs(along) ** 1.5 + _BACKWARDS * ((along.real < 0) + (along.imag < 0) + 0.5 * (along.imag != 0))
    here, there = tried[:, :, None], neighbours[:, None]
    crossings = _separates(here, there, starts, ends) & _separates(starts, ends, here, there)
    hidden = _lies_on(np.delete(places, state), here, there).sum((1, 2))
    hidden += _lies_on(tried, starts, ends).sum(1)
    # A diagram is read from the left, so no state should stand further left than the start.
    ahead = (tried.real > places[1:].real if state == 0 else tried.real < places[0].real).sum(1)
    return lengths.sum(1) + _CROSSING * crossings.sum((1, 2)) + _THROUGH_A_STATE * hidden + ahead


def _separates(start: Points, end: Points, one: Points, other: Points) -> Any:
    """Whether two points lie on opposite sides of the line from `start` to `end`."""
    turn = np.conj(end - start)
    return (turn * (one - start)).imag * (turn * (other - start)).imag < 0


def _lies_on(point: Points, start: Points, end: Points) -> Any:
    """Whether going by way of the point makes an arrow hardly longer. The arrow's own ends do not count."""
    first, second = abs(point - start), abs(point - end)
    return (first + second - abs(end - start) < 0.12) & (first * second > 0)
