"""A graph is laid out in columns, from left to right, so that no two boxes overlap.

Nodes go in the even columns, by their distance from the first. Each edge has a box of its own in every
column that it passes, and one of those, in an odd column, holds its label. Sweeps over the columns then
order the boxes to avoid crossings, and move each towards its neighbours to straighten the edges.
"""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

_GAP_ACROSS, _GAP_DOWN, _SWEEPS = 26.0, 12.0, 12


@dataclass(eq=False)
class LayoutBox:
    """Edges meet it at the height `y`, and it reaches `above` and `below` that. `y` grows downwards."""

    width: float = 0
    above: float = 0
    below: float = 0
    column: int = 0
    x: float = 0
    y: float = 0
    neighbours: list["LayoutBox"] = field(default_factory=list, repr=False)
    level_with: list["LayoutBox"] = field(default_factory=list, repr=False)  # a long edge's other boxes


class Layout(NamedTuple):
    """`routes` has the boxes that each edge passes, with its two nodes. `widths` are the columns'."""

    routes: dict[tuple[str, str], list[LayoutBox]]
    widths: list[float]
    width: float
    height: float


def lay_out(nodes: Mapping[str, LayoutBox], labels: Mapping[tuple[str, str], LayoutBox]) -> Layout:
    """Place these boxes: one for each node, and one for each edge between two different nodes."""
    for name, distance in _distances(list(nodes), list(labels)).items():
        nodes[name].column = 2 * distance
    routes = {(start, end): _route(nodes[start], label, nodes[end]) for (start, end), label in labels.items()}
    boxes = [*nodes.values(), *(box for route in routes.values() for box in route[1:-1])]
    columns: list[list[LayoutBox]] = [[] for _ in range(1 + max(box.column for box in boxes))]
    for box in boxes:
        columns[box.column].append(box)
    _order(columns)
    for sweep in range(3 * _SWEEPS):
        for column in columns[:: -1 if sweep % 2 else 1]:
            _straighten(column)

    top, left = min(box.y - box.above for box in boxes), 0.0
    widths = [max((box.width for box in column), default=0) for column in columns]
    for column, width in zip(columns, widths, strict=True):
        for box in column:
            box.x, box.y = left + width / 2, box.y - top
        left += width + _GAP_ACROSS
    return Layout(routes, widths, left - _GAP_ACROSS, max(box.y + box.below for box in boxes))


def _distances(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Search breadth first, from 0 again at any node not reached. A dead end goes past all its sources."""
    following = defaultdict(list)
    for start, end in edges:
        following[start].append(end)
    distances: dict[str, int] = {}
    for root in nodes:
        queue = [] if root in distances else [root]
        distances.setdefault(root, 0)
        for node in queue:
            for end in following[node]:
                if end not in distances:
                    distances[end] = distances[node] + 1
                    queue.append(end)
    for start, end in edges:
        if not following[end]:
            distances[end] = max(distances[end], distances[start] + 1)
    return distances


def _route(start: LayoutBox, label: LayoutBox, end: LayoutBox) -> list[LayoutBox]:
    """The boxes along an edge. One between two nodes of a column goes out to the next, and turns there."""
    way = -1 if end.column < start.column else 1
    label.column = start.column + way
    route = [start, label, *(LayoutBox(column=at) for at in range(label.column + way, end.column, way)), end]
    for box in route[2:-1]:
        box.level_with = route[1:-1]
    for one, other in pairwise(route):
        one.neighbours.append(other)
        other.neighbours.append(one)
    return route


def _order(columns: list[list[LayoutBox]]) -> None:
    """Sort each column by where its boxes' neighbours are in the last, and keep the best sweep."""
    ranks: dict[LayoutBox, float] = {box: rank for column in columns for rank, box in enumerate(column)}
    tried = []
    for sweep in range(_SWEEPS):
        way = -1 if sweep % 2 else 1
        for column in columns[::way]:
            behind = {
                box: [ranks[n] for n in box.neighbours if n.column == box.column - way] for box in column
            }
            movable = iter(sorted((box for box in column if behind[box]), key=lambda box: fmean(behind[box])))
            column[:] = [next(movable) if behind[box] else box for box in column]
            ranks.update({box: rank for rank, box in enumerate(column)})
        tried.append((sum(_crossings(column, ranks) for column in columns), list(map(list, columns))))
    columns[:] = min(tried, key=lambda attempt: attempt[0])[1]


def _crossings(column: list[LayoutBox], ranks: Mapping[LayoutBox, float]) -> int:
    """Take the edges to the next column from the top down. Each crosses the earlier ones that end lower."""
    ends = [r for box in column for r in sorted(ranks[n] for n in box.neighbours if n.column > box.column)]
    passed: list[float] = []
    crossings = 0
    for end in ends:
        crossings += len(passed) - bisect(passed, end)
        insort(passed, end)
    return crossings


def _straighten(column: list[LayoutBox]) -> None:
    """Move each box towards the mean y of its neighbours, keeping the order and the gaps.

    This is isotonic regression by pooling adjacent violators: boxes that would collide move as one block.
    """
    offsets = [0.0]
    for upper, lower in pairwise(column):
        offsets.append(offsets[-1] + upper.below + _GAP_DOWN + lower.above)
    blocks: list[tuple[float, int]] = []  # the sum of the targets, and how many boxes
    for box, offset in zip(column, offsets, strict=False):
        target = fmean(other.y for other in box.level_with or box.neighbours or [box])
        total, count = target - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            earlier = blocks.pop()
            total, count = total + earlier[0], count + earlier[1]
        blocks.append((total, count))
    levels = (total / count for total, count in blocks for _ in range(count))
    for box, offset, level in zip(column, offsets, levels, strict=False):
        box.y = level + offset
