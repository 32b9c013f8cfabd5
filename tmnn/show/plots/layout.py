"""The one layout of a state diagram, for pictures, TikZ and the web page. It needs no matplotlib.

States stand where their author drew them, or else on a grid. An arrow has only the shapes that TikZ has names
for, so that it follows a state which is moved by hand: it bends by an angle, or loops in a direction, and its
label stands on one side of a point along it. Each arrow in turn takes the shape that runs into the least. If
labels still collide, the states are moved apart, across or down, and the arrows choose again. A
diagram that is too wide for a page may also trade width for height.

Lengths are in points. A point is a complex number, x + yi, and y grows downwards. Angles are in degrees, and
anticlockwise. A box is its middle and its `reach`, which is half of its width + half of its height × i.

A `Diagram` has `states`, from each name to its text with the start first, and `arrows`, from each pair (from,
to) to its labels. A `Label` is a text and the transitions that it stands for.
"""

import textwrap
from collections.abc import Callable, Sequence
from math import ceil, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from tmnn import limits
from tmnn.diagnostics import printable, shorten
from tmnn.machine.placement import Points, grid_cells
from tmnn.show.plots.graph import Diagram, Label

# The text of LaTeX's `article` class has this size.
ARTICLE_WIDTH, ARTICLE_HEIGHT = 343, 500
NAME_SIZE, LABEL_SIZE, LINE, PADDING = 9, 8, 10, 2
RADIUS, RING, CORNER, ENTRY, LOOP, LOOP_SPREAD = 13, 2.5, 8, 16, 26, 18
SIDES = {-1j: "above", 1j: "below", 1: "right", -1: "left"}
SIDES |= {y + x: f"{SIDES[y]} {SIDES[x]}" for y in (-1j, 1j) for x in (1, -1)}

_LONGEST_NAME, _LONGEST_LINE, _MARGIN = 24, 36, 4 + 4j
_BENDS = np.array([0, 15, -15, 30, -30, 45, -45, 60, -60])
_LOOPS = np.array([90, 270, 0, 180, 45, 135, 315, 225])
_PLACES = np.array([0.5, 0.35, 0.65, 0.22, 0.78])
_EMS = dict.fromkeys(" ,.:;|!'()[]fijlrt", 0.38) | dict.fromkeys("→□%@&mwMW", 0.95)
# A curve is taken as a row of dots, each with this reach. These are the costs of meeting a dot, and a box.
_DOT = 2 + 2j
_CURVE_MEETS, _LABEL_MEETS, _LABEL_NEARS = np.array([[0.5, 12], [6, 60], [0.25, 0.5]])
_STRETCHES, _MOST_STRETCHES = [(1.2, 1), (1, 1.2), (0.88, 1.2)], 20
# Large diagrams are slow to try. With more arrows than the first, one is stretched both ways at once.
# With more than the second, its arrows have fewer choices.
_MOST_WITH_STRETCHES, _MOST_WITH_CARE = 40, 100


class Node(NamedTuple):
    """A state is a circle, or a rectangle with round corners if its text is too long for that."""

    text: str
    middle: complex
    reach: complex

    @property
    def is_round(self) -> bool:
        return self.reach.real == self.reach.imag

    def border(self, direction: Any) -> Any:
        """Where a ray from the middle leaves it. `direction` is a unit vector, or an array of them."""
        # A rectangle's border is 1 / `share` away, at whichever side the ray reaches first.
        share = np.maximum(abs(direction.real) / self.reach.real, abs(direction.imag) / self.reach.imag)
        return self.middle + direction * (RADIUS if self.is_round else 1 / share)

    def rings(self, *, accepts: bool) -> list[tuple[complex, float]]:
        """The reach of each outline, and the radius of its corners. An accepting state has two."""
        radius = RADIUS if self.is_round else CORNER
        return [(self.reach - inset * (1 + 1j), radius - inset) for inset in [0, RING][: 1 + accepts]]


class Arrow(NamedTuple):
    """A Bézier `curve`, which bends left by `angle` or loops in that direction.

    The label stands on this `side` of the point at `place`, from 0 to 1. Its box is `middle` and `reach`.
    """

    curve: Points
    angle: int
    place: float
    side: complex
    middle: complex
    reach: complex
    lines: list[Label]
    cost: float

    def lines_at(self) -> list[tuple[complex, Label]]:
        """Each line of the label with its middle. The lines are stacked, and centred on the label's box."""
        first = self.middle - 0.5j * LINE * (len(self.lines) - 1)
        return [(first + 1j * LINE * number, line) for number, line in enumerate(self.lines)]


class Layout(NamedTuple):
    """All of it lies between `corner` and `corner + size`. The start's arrow comes from the side `entry`.

    `cost` adds up the arrows' faults. It `has_overlaps` if states or labels lie on one another.
    """

    nodes: dict[str, Node]
    arrows: dict[tuple[str, str], Arrow]
    entry: complex
    corner: complex
    size: complex
    cost: float
    has_overlaps: bool

    @property
    def entry_curve(self) -> Points:
        """The start's arrow, as a Bézier curve."""
        # The first node is the start state.
        tip = next(iter(self.nodes.values())).border(self.entry)
        return np.array(tip + self.entry * np.linspace(ENTRY, 0, 4))


def width_of(lines: Sequence[str], size: float) -> float:
    """About how wide the widest line is. The fonts differ between formats, so this errs on the wide side."""
    return size * max((sum(_EMS.get(c, 0.65 * cell_len(c)) for c in line) for line in lines), default=0)


def lay_out(diagram: Diagram, spell: Callable[[str], str] = printable) -> Layout:
    """Place the states and the arrows. `spell` writes out the characters that a format cannot show.

    From a first placement, the states are stretched apart in whichever direction is best, until nothing
    overlaps and a further stretch does not help, or `_MOST_STRETCHES` have been tried.
    """
    limits.DRAWN_STATES.enforce(len(diagram.states))
    limits.DRAWN_ARROWS.enforce(len(diagram.arrows))
    limits.DRAWN_LABELS.enforce(sum(map(len, diagram.arrows.values())))
    nodes = {}
    for state, text in diagram.states.items():
        # `across` is half the width that the text needs. If a circle is too small, the state is a rectangle.
        across = width_of([text := spell(shorten(text, _LONGEST_NAME))], NAME_SIZE) / 2 + 3
        nodes[state] = Node(text, 0, RADIUS * (1 + 1j) if across <= RADIUS else across + 2 + 11j)
    # A label's lines each keep its `own` transitions, which are those that the label stands for.
    lines = {
        pair: [Label(line, own) for text, own in labels for line in textwrap.wrap(spell(text), _LONGEST_LINE)]
        for pair, labels in diagram.arrows.items()
    }

    def at(points: Points) -> Layout:
        """The layout with the states at these points, and the arrows chosen to suit them."""
        placed = zip(nodes.items(), points.tolist(), strict=True)
        return _with_arrows({state: node._replace(middle=point) for (state, node), point in placed}, lines)

    def badness(layout: Layout) -> float:
        """Faults are weighed against empty room, and more so against text that must shrink to fit a page."""
        width, height = layout.size.real, layout.size.imag
        excess = max(1, width / ARTICLE_WIDTH, height / ARTICLE_HEIGHT)
        return layout.cost + 5 * len(lines) * log(excess) + 3 * log(width * height)

    layout = at(_first_points(diagram, nodes, lines))
    stretches = _STRETCHES if len(lines) <= _MOST_WITH_STRETCHES else [(1.3, 1.3)]
    for _ in range(_MOST_STRETCHES):
        points = np.array([node.middle for node in layout.nodes.values()])
        moved = (across * points.real + 1j * down * points.imag for across, down in stretches)
        # A stretch that moves no state relative to another is skipped.
        tried = [at(each) for each in moved if np.ptp(abs(each - points))]
        stretched = min(tried, key=badness, default=layout)
        if not layout.has_overlaps and badness(layout) <= badness(stretched):
            break
        layout = stretched
    return layout


def _first_points(diagram: Diagram, nodes: dict[str, Node], lines: dict[tuple[str, str], list[Label]]) -> Any:
    """An array with a first position for each state. `lines` has the label's lines for each arrow.

    These are the author's positions, scaled to about a page, if every state has one and no two nearly
    coincide. Otherwise the states go on a grid.
    """
    if diagram.positions.keys() >= nodes.keys() and len(nodes) > 1:
        points = np.array([diagram.positions[state] for state in nodes])
        gaps = abs(points - points[:, None])[np.triu_indices(len(points), 1)]
        if gaps.max() < 100 * gaps.min():
            # `fitting` is the scale at which the drawing fills a page's width. `down` is the vertical scale,
            # which is large enough to keep the closest two states apart.
            fitting = (ARTICLE_WIDTH - 6 * RADIUS) / max(1, np.ptp(points.real))
            points -= points[0]
            down = max(3 * RADIUS / gaps.min(), min(0.8, fitting))
            # The horizontal scale may be less, down to 0.6 of the vertical, to fit the page.
            return np.clip(fitting, 0.6 * down, down) * points.real + 1j * down * points.imag
    # The grid's columns are `across` apart, which leaves room for a state and a label of typical width.
    typical = np.median([_reach(each).real for each in lines.values()] or [0])
    across = max(70, 2 * (np.mean([node.reach.real for node in nodes.values()]) + typical) + 10)
    columns = max(2, round(ARTICLE_WIDTH / across), ceil(sqrt(len(nodes) * 70 / across)))
    # Each state's cell is its column + its row × i.
    cells = np.array(list(grid_cells(list(nodes), lines, columns).values()))
    return across * cells.real + 64j * cells.imag


def _reach(lines: list[Label]) -> complex:
    """Half the width and half the height of a label with these lines, as one complex number."""
    return complex(width_of([line.text for line in lines], LABEL_SIZE), LINE * len(lines)) / 2


def _with_arrows(nodes: dict[str, Node], lines: dict[tuple[str, str], list[Label]]) -> Layout:
    """The layout of these placed states, with a shape for each arrow. `lines` has each arrow's label.

    Each arrow is chosen to avoid the states and the arrows before it. In a small diagram each is then chosen
    a second time, to avoid all the others.
    """
    start, first = next(iter(nodes.items()))
    neighbours = {state for pair in lines if start in pair for state in pair} - {start}
    # The start's arrow enters from the first side that is 0.7 radians clear of all neighbours, or else from
    # the clearest. The sides are tried in the order left, above, below, right.
    ways = [nodes[state].middle - first.middle for state in neighbours]
    entry = max((-1, -1j, 1j, 1), key=lambda side: min([0.7, *(abs(np.angle(way / side)) for way in ways)]))
    # `boxes` has the room that is taken, under a state or under an arrow's pair of states. Each row is a
    # middle, a reach and a kind. The kind is 0 for one of the dots that stand for a curve, and otherwise 1.
    boxes: dict[object, Points] = {state: np.array([[*node[1:], 1]]) for state, node in nodes.items()}
    # The key None holds the box of the start's arrow.
    boxes[None] = np.array([[first.border(entry) + entry * (ENTRY / 2 + 1), ENTRY / 2 * (1 + 1j), 1]])
    arrows, is_small = {}, len(lines) <= _MOST_WITH_CARE
    # In a very large diagram, an arrow heeds only a few dots of the other curves.
    stride = max(1, len(lines) // _MOST_WITH_CARE - 1) ** 2
    for pair in [*lines] * (1 + is_small):
        boxes.pop(pair, None)
        others = np.concatenate([each[::stride] for each in boxes.values()])
        # The first angle is the best: a loop on top, or an arrow that is straight unless another comes back.
        angles = _BENDS[: None if is_small else 3] + 15 * (pair[::-1] in lines)
        # A loop on the start state may not point to the side from which the start's arrow comes.
        if pair[0] == pair[1]:
            angles = _LOOPS[(pair[0] != start) | (abs(_turn(_LOOPS) - entry) > 0.1)]
        arrows[pair], boxes[pair] = _best_arrow(nodes[pair[0]], nodes[pair[1]], lines[pair], angles, others)
    middles, reaches, kinds = np.concatenate(list(boxes.values())).T
    middle, reach = _box_around(np.append(middles - reaches, middles + reaches), _MARGIN)
    middles, reaches = middles[kinds == 1], reaches[kinds == 1]
    # Among the states and labels, every box meets itself, which is not an overlap.
    overlaps = _meet(middles, reaches[:, None], middles, reaches).sum() - len(middles)
    cost = sum(arrow.cost for arrow in arrows.values()) + overlaps * _LABEL_MEETS[1]
    return Layout(nodes, arrows, entry, middle - reach, 2 * reach, cost, overlaps > 0)


def _best_arrow(
    start: Node, end: Node, lines: list[Label], angles: Any, others: Points
) -> tuple[Arrow, Points]:
    """The arrow that runs into the least of the `others`, and the boxes that it takes.

    A box is a row of a middle, a reach and a kind: 0 for a dot of a curve, and 1 for a state or a label.
    Every combination is costed at once. The axes of `labels` and `costs` are the angle, among `angles`, the
    label's place along the curve, and its side.
    """
    reach, sides = _reach(lines), np.array(list(SIDES))
    # `start is end` means a loop, whose label can stand only at its middle.
    curves, places = _curves(start, end, angles), _PLACES[: 1 if start is end else None]
    dots = _along(curves, np.linspace(0, 1, min(80, 16 + int(abs(end.middle - start.middle) / 5))))
    offsets = sides.real * (reach.real + PADDING) + 1j * sides.imag * (reach.imag + PADDING)
    labels = _along(curves, places)[:, :, None] + offsets
    middles, reaches, kinds = _near(others, dots, _DOT)
    # A curve touches its own two states, which costs nothing.
    is_end = (middles == start.middle) | (middles == end.middle)
    # `shape` is each angle's cost: for being far from the first angle, and for what its curve crosses. A
    # label then costs more for being off the curve's middle, or on a diagonal side.
    shape = np.arange(len(angles)) / 4 if start is end else abs(angles - angles[0]) / 15
    shape += (_meet(dots, _DOT, middles, reaches).any(axis=1) & ~is_end) @ _CURVE_MEETS[kinds]
    costs = shape[:, None, None] + 6 * abs(places - 0.5)[:, None] + (abs(sides) > 1) / 3
    # A label must keep off its own curve and out of its loop. Near another, it could be taken for that one's.
    own = np.append(dots, dots.mean(axis=1, keepdims=True), axis=1) if start is end else dots
    costs += _LABEL_MEETS[0] * _meet(labels, reach, own[:, None, None], 0).sum(axis=-1)
    middles, reaches, kinds = _near(others, labels, reach + 2 * _DOT)
    costs += _meet(labels, reach, middles, reaches) @ _LABEL_MEETS[kinds]
    costs += _meet(labels, reach + 2 * _DOT, middles, reaches) @ _LABEL_NEARS[kinds]
    best = angle, place, side = np.unravel_index(np.argmin(costs), costs.shape)
    label = places[place], sides[side], labels[best], reach, lines
    arrow = Arrow(curves[angle], angles[angle], *label, costs[best])
    return arrow, np.array([(labels[best], reach, 1), *((dot, _DOT, 0) for dot in dots[angle])])


def _curves(start: Node, end: Node, angles: Any) -> Any:
    """For each angle the four points of a curve, as TikZ draws `bend left` and `loop`."""
    if start is end:
        out, back = _turn(angles + LOOP_SPREAD), _turn(angles - LOOP_SPREAD)
    else:
        direction = (end.middle - start.middle) / abs(end.middle - start.middle)
        out, back = direction * _turn(angles), -direction * _turn(-angles)
    first, last = start.border(out), end.border(back)
    # `pull` is how far each control point is from its end. The factor 0.3915 is TikZ's own.
    pull = LOOP if start is end else 0.3915 * abs(last - first)
    return np.stack([first, first + pull * out, last + pull * back, last], axis=1)


def _turn(angles: Any) -> Any:
    """The unit vector at each angle, in degrees anticlockwise. The minus is because y grows downwards."""
    return np.exp(-1j * np.radians(angles))


def _along(curves: Points, t: Any) -> Any:
    """Each cubic Bézier curve's points at the parameters `t`, which run from 0 to 1."""
    return curves @ np.array([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])


def _box_around(points: Points, margin: complex) -> tuple[complex, complex]:
    """The middle and the reach of the smallest box around the points, widened by `margin`."""
    reach = complex(np.ptp(points.real), np.ptp(points.imag)) / 2
    return complex(points.real.min(), points.imag.min()) + reach, reach + margin


def _near(boxes: Points, points: Points, margin: complex) -> tuple[Points, Points, Any]:
    """The middles, reaches and kinds of the boxes near these points. That spares most comparisons.

    Each row of `boxes` is a middle, a reach and a kind, which is 0 for a dot of a curve and otherwise 1.
    """
    middle, reach = _box_around(points, margin)
    middles, reaches, kinds = boxes[_meet(np.array(middle), reach, *boxes.T[:2])].T
    return middles, reaches, kinds.real.astype(int)


def _meet(middles: Any, reach: Any, others: Any, reaches: Any) -> Any:
    """Whether each box overlaps each of the others, which make a new last axis.

    Boxes are given by middles and reaches. Two overlap if, in both x and y, their middles are closer than the
    sum of their reaches.
    """
    apart, needed = middles[..., None] - others, reach + reaches
    return (abs(apart.real) < needed.real) & (abs(apart.imag) < needed.imag)
