"""A net is drawn as columns of neurons, with an arrow for each weight.

`classic` has four layers, each fed by the one before, so it gets a column for each, and its first layer again
at the end. Any other net is one layer that feeds itself. It gets two columns: one tick, and the next.

A neuron's box is as tall as its arrows are many, so that each weight has a place to be written. If that would
make too large a picture, a box stands for a group of neurons, and an arrow counts weights.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from tmnn.clip.encoding import lowest_terms
from tmnn.clip.interface import Activations, Rational
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import counted
from tmnn.model.text import short, typeset
from tmnn.show.plots.layout import width_of
from tmnn.show.plots.neurons import neuron_groups, size_note
from tmnn.show.plots.sampling import PlottedRun, net_title, too_late
from tmnn.show.plots.style import BLUE, GREY, INK, PAPER, Point
from tmnn.show.plots.tikz import Pen

_LAYERS = ("F1", "F4", "F3", "F2")
_MOST_NEURONS, _MOST_WEIGHTS, _MOST_GROUPS = 100, 250, 16
_NAME_SIZE, _WEIGHT_SIZE = 8.5, 7
_LOWEST_BOX, _FOR_AN_ARROW, _GAP, _MARGIN, _HEADING, _PADDING = 14, 9, 5, 8, 22, 5
_NEGATIVE, _ACTIVE = "#c2570c", "#fbe3a4"
_PALE = {BLUE: "#a9c0dc", _NEGATIVE: "#e9bd9f", GREY: "#c3c8cf"}


class ShownTick(NamedTuple):
    """The activations at a tick, and those `before` it, with any input lines. At tick 0 those are 0."""

    number: int
    now: Activations
    before: Activations


@dataclass(eq=False)
class NeuronBox:
    """One neuron, or a group of them, in one column. `y` is its middle, and `aside` is small print in it."""

    label: str
    neurons: list[int]
    aside: str = ""
    active: bool = False
    y: float = 0
    arrows: list["WeightArrow"] = field(default_factory=list)

    @property
    def height(self) -> float:
        return max(_LOWEST_BOX, _FOR_AN_ARROW * len(self.arrows) + 2)


class WeightArrow(NamedTuple):
    """A weight into a box. Its `source` is in the column before, or if `within` in the box's own.

    `carries` is false if the source was 0 at the tick before the one shown.
    """

    source: NeuronBox
    label: str
    ink: str
    carries: bool
    within: bool


def draw(pen: Pen, shown: ClipNet | PlottedRun) -> None:
    """Draw a net's neurons and weights. For a run, the boxes also show the activations at one tick."""
    net, tick = (shown, None) if isinstance(shown, ClipNet) else (shown.net, _tick_of(shown))
    notes = [size_note(net)]
    by_groups = len(net.names) > _MOST_NEURONS or sum(map(len, net.port.rows(net))) > _MOST_WEIGHTS
    headings, columns = columns_of(net, tick, by_groups=by_groups)
    notes += [
        "Too many to draw: a box is a group of neurons, and an arrow counts weights."
        if by_groups
        else "A neuron is σ of its bias b plus its weighted inputs. A dashed arrow's weight is negative.",
        f"At tick {tick.number:,}. A shaded box is not 0, and a pale arrow brought nothing." if tick else "",
        "The first column and the last are the same neurons." * (len(columns) > 2),
        "The memory modules are not drawn." * bool(net.memory),
    ]
    for node in (node for column in columns for node in column):
        node.label = pen.text(node.label, 70)
    title = net_title(net) if isinstance(shown, ClipNet) else shown.title
    _draw_columns(pen, headings, columns, title, notes)


def _tick_of(plotted: PlottedRun) -> ShownTick:
    """Run the net up to the tick that was asked for."""
    before, last, wanted = Activations({}, 1), 0, plotted.excerpt.tick or 0
    run, inputs = plotted.start(every_neuron=True), plotted.net.port.feed(plotted.net, plotted.stacks).inputs
    for last, now in run.each_tick(0, plotted.max_steps, plotted.max_steps):
        if last == wanted:
            return ShownTick(last, now, before)
        # While input is still arriving, the next tick is also fed by the input lines.
        before = now.beside(inputs[last]) if last < len(inputs) else now
    raise too_late(f"tick {wanted:,}", last, halted=run.halted)


def columns_of(
    net: ClipNet, tick: ShownTick | None, *, by_groups: bool
) -> tuple[list[str], list[list[NeuronBox]]]:
    """The columns' headings, and their boxes with the arrows that end at them.

    `rows` has each neuron's weights by their source, and `members` each column's neurons. With `by_groups`, a
    box stands for a group of neurons. With a `tick`, the boxes show their activations.
    """
    names, rows = [*net.names, *net.port.input_names], net.port.rows(net)
    if layers := _layers(names, rows):
        names = [name.partition(".")[2] for name in names]
        headings, members = [*_LAYERS, _LAYERS[0]], [*layers, layers[0]]
    else:
        headings = ["tick t", "tick t + 1"]
        if tick:
            earlier = f"tick {tick.number - 1:,}" if tick.number else "before loading"
            headings = [earlier, f"tick {tick.number:,}"]
        members = [list(range(len(names))), list(range(len(net.names)))]
    columns = [_nodes(names, neurons, by_groups=by_groups) for neurons in members]
    for number, column in enumerate(columns):
        # `x` is what the column shows. Of two columns, the first is the earlier tick.
        x = tick and (tick.now if number or layers else tick.before)
        for node in column:
            _label(node, net, x, by_groups=by_groups, with_bias=number > 0)
    for before, column in pairwise(columns):
        # A layer's own neurons can only be sources if the column before does not have them.
        places = {n: (node, True) for node in column for n in node.neurons}
        places |= {n: (node, False) for node in before for n in node.neurons}
        for node in column:
            node.arrows = _arrows(node, rows, places, tick, by_groups=by_groups)
    return headings, columns


def _layers(names: Sequence[str], rows: Sequence[Mapping[int, Rational]]) -> list[list[int]] | None:
    """The neurons of each layer, if the names give four and the weights keep to them."""
    if not all(name.partition(".")[0] in _LAYERS for name in names):
        return None
    layer = [_LAYERS.index(name.partition(".")[0]) for name in names]
    # A weight must come from the same layer or the one before, where the last comes before the first.
    if any((layer[target] - layer[source]) % 4 > 1 for target, row in enumerate(rows) for source in row):
        return None
    layers = [[neuron for neuron in range(len(names)) if layer[neuron] == number] for number in range(4)]
    return layers if all(layers) else None


def _nodes(names: Sequence[str], neurons: Sequence[int], *, by_groups: bool) -> list[NeuronBox]:
    """The boxes of one column: one for each neuron, or `by_groups` one for each group of them."""
    if not by_groups:
        return [NeuronBox(names[neuron], [neuron]) for neuron in neurons]
    return [NeuronBox(name, group) for name, group in neuron_groups(names, neurons, _MOST_GROUPS).items()]


def _label(node: NeuronBox, net: ClipNet, x: Activations | None, *, by_groups: bool, with_bias: bool) -> None:
    """Add to the box's name its value in `x` and its bias, or how many of its group are active."""
    active = [neuron for neuron in node.neurons if x and neuron in x.numerators]
    node.active = bool(active)
    if by_groups:
        node.aside = f"{len(active):,} of " * bool(x) + counted(len(node.neurons), "neuron")
        return
    if x and active:
        node.label += f" = {short(*lowest_terms(x.numerators[active[0]], x.denominator))}"
    if with_bias and (bias := net.biases[node.neurons[0]]):
        node.aside = f"b = {typeset(bias)}"


def _arrows(
    node: NeuronBox,
    rows: Sequence[Mapping[int, Rational]],
    places: Mapping[int, tuple[NeuronBox, bool]],
    tick: ShownTick | None,
    *,
    by_groups: bool,
) -> list[WeightArrow]:
    """The arrows into a box. `places` has each neuron's box, and whether that is in the same column."""
    weights = [pair for target in node.neurons for pair in rows[target].items()]
    # `carrying` has the boxes with a source that was not 0 at the tick before, or all if no tick is shown.
    carrying = {places[source] for source, _ in weights if not tick or source in tick.before.numerators}
    if by_groups:
        counts = Counter(places[source] for source, _ in weights)
        entries = [(place, f"{count:,}", GREY) for place, count in counts.items()]
    else:
        entries = [(places[n], typeset(weight), BLUE if weight > 0 else _NEGATIVE) for n, weight in weights]
    return [WeightArrow(place[0], label, ink, place in carrying, place[1]) for place, label, ink in entries]


def _draw_columns(
    pen: Pen, headings: Sequence[str], columns: list[list[NeuronBox]], title: str, notes: Sequence[str]
) -> None:
    """Place the columns from left to right, draw the arrows between neighbours, and then the boxes."""
    height = _place_vertically(columns)
    # From left to right, a column has room for its arrows to bend, for their weights, and for its boxes.
    bend = max(45, height / (9 if len(columns) > 2 else 4))
    # A column's span is three x values: where its arrows turn straight, and its boxes' left and right edges.
    spans: list[tuple[float, float, float]] = []
    for heading, column in zip(headings, columns, strict=True):
        run = 10 + width_of(["", *(arrow.label for node in column for arrow in node.arrows)], _WEIGHT_SIZE)
        left = spans[-1][2] + bend + run if spans else _MARGIN
        texts = (width_of([node.label], _NAME_SIZE) + width_of([node.aside], _WEIGHT_SIZE) for node in column)
        width = max(max(texts) + 2 * _PADDING, width_of([heading], _NAME_SIZE)) + 2 * _PADDING
        spans.append((left - run, left, left + width))
    pen.begin(spans[-1][2] + _MARGIN, height + _HEADING + _MARGIN, title, notes)

    for (_, _, start), (turn, tip, _), column in zip(spans, spans[1:], columns[1:], strict=False):
        ends = [(arrow, y) for node in column for arrow, y in _arrivals(node)]
        # Pale arrows are drawn first, so that those which carry something lie on top.
        for arrow, y in sorted(ends, key=lambda end: end[0].carries):
            ink = arrow.ink if arrow.carries else _PALE[arrow.ink]
            source, end = arrow.source, (turn, y)
            curve = _hook(source, tip, end) if arrow.within else _bend((start, source.y), end)
            pen.arrow([*curve, *_bend(end, (tip, y))[1:]], ink, 0.6, dashed=arrow.ink == _NEGATIVE)
        for arrow, y in ends:
            pen.write((tip - 7, y - 4), arrow.label, _WEIGHT_SIZE, "right", arrow.ink)
    for heading, (_, left, right), column in zip(headings, spans, columns, strict=True):
        pen.write(((left + right) / 2, _HEADING / 2), heading, _NAME_SIZE + 1)
        for node in column:
            fill, edge = (_ACTIVE, INK) if node.active else (PAPER, GREY)
            pen.box(((left + right) / 2, node.y), (right - left, node.height), 4, fill, edge)
            pen.write((left + _PADDING, node.y), node.label, _NAME_SIZE, "left")
            if node.aside:
                pen.write((right - _PADDING, node.y), node.aside, _WEIGHT_SIZE, "right", GREY)


def _place_vertically(columns: list[list[NeuronBox]]) -> float:
    """Spread each column over the height of the tallest, and give that height."""
    height = max(sum(node.height + _GAP for node in column) for column in columns)
    for column in columns:
        gap, y = (height - sum(node.height for node in column)) / len(column), float(_HEADING)
        for node in column:
            node.y, y = y + (gap + node.height) / 2, y + gap + node.height
    return height


def _arrivals(node: NeuronBox) -> list[tuple[WeightArrow, float]]:
    """Each arrow into the box, and the y at which it ends. They are ordered by source, so as not to cross."""
    arrows = sorted(node.arrows, key=lambda arrow: (not arrow.within, arrow.source.y))
    first = node.y - _FOR_AN_ARROW * (len(arrows) - 1) / 2 + 2
    return [(arrow, first + _FOR_AN_ARROW * number) for number, arrow in enumerate(arrows)]


def _bend(start: Point, end: Point) -> list[Point]:
    """A Bézier curve that leaves and arrives horizontally."""
    (x0, y0), (x1, y1) = start, end
    return [start, (x0 + (x1 - x0) / 4, y0), (x1 - (x1 - x0) / 4, y1), end]


def _hook(source: NeuronBox, side: float, end: Point) -> list[Point]:
    """From the upper corner of a box in the same column, out to the left and back.

    These are the four points of a Bézier curve. `side` is the x of the box's left edge.
    """
    top, (x, y) = source.y - source.height / 2, end
    return [(side + 6, top), (side + 4, top - 7), (x - 16, fmean([top - 7, y, y])), end]
