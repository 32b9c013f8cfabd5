"""A net is drawn as columns of neurons, with an arrow for each weight.

`classic` has four layers, each fed by the one before, so it gets a column for each, and its first layer again
at the end. Any other net is one layer that feeds itself. It gets two columns: one tick, and the next.

A neuron's box is as tall as its arrows are many, so that each weight has a place to be written. If that would
make too large a picture, a box stands for a group of neurons, and an arrow counts weights.

The net is a clip net (`clip/network.py`), and a *tick* is one update of all its neurons. `classic` is
Siegelmann and Sontag's construction, whose neurons are named for their layers, as in `F1.state.q`. A net may
have *input lines*, which feed it a symbol at each tick. They are drawn as neurons, and numbered after them.
`Activations` has the `numerators` of the neurons that are not 0, over one `denominator`. Lengths are in
points, and a point is x + yi, with y growing downwards.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tmnn.clip.encoding import Activations, Rational, lowest_terms
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import counted
from tmnn.model.text import short, typeset
from tmnn.show.plots.layout import width_of
from tmnn.show.plots.neurons import neuron_groups, size_note
from tmnn.show.plots.sampling import PlottedRun, net_title, too_late
from tmnn.show.plots.style import BLUE, GREY, INK, PAPER
from tmnn.show.plots.tikz import Pen

_LAYERS = ("F1", "F4", "F3", "F2")
_MOST_NEURONS, _MOST_WEIGHTS, _MOST_GROUPS = 100, 250, 16
_NAME_SIZE, _WEIGHT_SIZE = 8.5, 7
_LOWEST_BOX, _FOR_AN_ARROW, _GAP, _MARGIN, _HEADING, _PADDING = 14, 9, 5, 8, 22, 5
_NEGATIVE, _ACTIVE = "#c2570c", "#fbe3a4"
_PALE = {BLUE: "#a9c0dc", _NEGATIVE: "#e9bd9f", GREY: "#c3c8cf"}

# A neuron's weights, by their sources.
Row = Mapping[int, Rational]


class ShownTick(NamedTuple):
    """The activations at the tick `number`, and those one tick `before`, which are all 0 if it is tick 0.

    `before` also has the values of any input lines.
    """

    number: int
    now: Activations
    before: Activations


@dataclass(eq=False)
class NeuronBox:
    """One neuron, or a group of them, in one column. `y` is its middle, and `aside` is small print in it."""

    label: str
    neurons: list[int]
    aside: str
    active: bool
    y: float = 0
    arrows: list["Link"] = field(default_factory=list)

    @property
    def height(self) -> float:
        return max(_LOWEST_BOX, _FOR_AN_ARROW * len(self.arrows) + 2)


class Link(NamedTuple):
    """A weight into a box, from a `source` in the column before or in the box's own.

    `carries` is false if the source was 0 at the tick before the one shown.
    """

    source: NeuronBox
    label: str
    ink: str
    carries: bool


def draw(pen: Pen, shown: ClipNet | PlottedRun) -> None:
    """Draw a net's neurons and weights. For a run, the boxes also show the activations at one tick."""
    # The pen's methods are those of `style.Sheet`: `text` cuts a label to so many characters, `write` takes
    # (place, text, size), and `box` takes (top left corner, size, corner radius, fill, edge).
    net, tick = (shown, None) if isinstance(shown, ClipNet) else (shown.net, _tick_of(shown))
    notes = [size_note(net)]
    # `port.rows` has each neuron's weights by source, with those from any input lines.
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
    # Each column is spread over the height of the tallest.
    height = max(sum(box.height + _GAP for box in column) for column in columns)
    for column in columns:
        gap, y = (height - sum(box.height for box in column)) / len(column), float(_HEADING)
        for box in column:
            box.label, box.y = pen.text(box.label, 70), y + (gap + box.height) / 2
            y += gap + box.height
    spans = _spans(headings, columns, bend=max(45, height / (9 if len(columns) > 2 else 4)))
    title = net_title(net) if isinstance(shown, ClipNet) else shown.title
    pen.begin_diagram(complex(spans[-1][2] + _MARGIN, height + _HEADING + _MARGIN), title, notes)
    for ((_, _, start), (turn, tip, _)), column in zip(pairwise(spans), columns[1:], strict=True):
        _draw_arrows(pen, column, start, turn, tip)
    for heading, (_, left, right), column in zip(headings, spans, columns, strict=True):
        pen.write(complex(left + right, _HEADING) / 2, heading, _NAME_SIZE + 1)
        for box in column:
            fill, edge = (_ACTIVE, INK) if box.active else (PAPER, GREY)
            pen.box(complex(left, box.y - box.height / 2), complex(right - left, box.height), 4, fill, edge)
            pen.write(complex(left + _PADDING, box.y), box.label, _NAME_SIZE, "left")
            if box.aside:
                pen.write(complex(right - _PADDING, box.y), box.aside, _WEIGHT_SIZE, "right", GREY)


def _tick_of(plotted: PlottedRun) -> ShownTick:
    """Run the net up to the tick that was asked for."""
    before, last, wanted = Activations({}, 1), 0, plotted.excerpt.tick or 0
    # `inputs[t]` has the values that are fed in from outside after tick t.
    run, inputs = plotted.start(every_neuron=True), plotted.net.port.feed(plotted.net, plotted.stacks).inputs
    # `each_tick` takes the first step, the last step, and the run's limit on steps.
    for last, now in run.each_tick(0, plotted.max_steps, plotted.max_steps):
        if last == wanted:
            return ShownTick(last, now, before)
        # While input is still arriving, the next tick is also fed by the input lines. `beside` merges the
        # two.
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
            headings = [f"tick {n:,}" if n >= 0 else "before loading" for n in (tick.number - 1, tick.number)]
        members = [list(range(len(names))), list(range(len(net.names)))]

    def box_of(name: str, neurons: list[int], column: int) -> NeuronBox:
        """A neuron's box adds its value and its bias to its name. A group's says how many are active."""
        # Of two columns, the first is the earlier tick.
        x = tick and (tick.now if column or layers else tick.before)
        active = [x.numerators[neuron] for neuron in neurons if x and neuron in x.numerators]
        if by_groups:
            aside = f"{len(active):,} of " * bool(x) + counted(len(neurons), "neuron")
            return NeuronBox(name, neurons, aside, bool(active))
        value = f" = {short(*lowest_terms(active[0], x.denominator))}" if x and active else ""
        # The first column is only a source of arrows, so its biases are not shown.
        bias = net.biases[neurons[0]] if column else 0
        return NeuronBox(name + value, neurons, f"b = {typeset(bias)}" if bias else "", bool(active))

    columns = []
    for number, neurons in enumerate(members):
        alone = [(names[neuron], [neuron]) for neuron in neurons]
        groups = neuron_groups(names, neurons, _MOST_GROUPS).items() if by_groups else alone
        columns.append([box_of(name, group, number) for name, group in groups])
    for before, column in pairwise(columns):
        # A layer's own neurons can only be sources if the column before does not have them.
        boxes = {neuron: box for box in column + before for neuron in box.neurons}
        for box in column:
            box.arrows = _arrows([rows[target] for target in box.neurons], boxes, tick, count=by_groups)
    return headings, columns


def _arrows(rows: list[Row], boxes: dict[int, NeuronBox], tick: ShownTick | None, count: bool) -> list[Link]:
    """The arrows into one box, whose neurons have these `rows` of weights. `boxes` has each source's box.

    There is an arrow for each weight. With `count` there is one from each box, labelled with how many weights
    it stands for.
    """
    weights = [pair for row in rows for pair in row.items()]
    carrying = {boxes[n] for n, _ in weights if not tick or n in tick.before.numerators}
    if count:
        looks = [(box, f"{number:,}", GREY) for box, number in Counter(boxes[n] for n, _ in weights).items()]
    else:
        looks = [(boxes[n], typeset(weight), BLUE if weight > 0 else _NEGATIVE) for n, weight in weights]
    return [Link(box, label, ink, box in carrying) for box, label, ink in looks]


def _layers(names: Sequence[str], rows: Sequence[Row]) -> list[list[int]] | None:
    """The neurons of each of `classic`'s four layers, or None unless the names and the weights fit those."""
    if not all(name.partition(".")[0] in _LAYERS for name in names):
        return None
    layer = [_LAYERS.index(name.partition(".")[0]) for name in names]
    # A weight must come from the same layer or the one before, where the last comes before the first.
    if any((layer[target] - layer[source]) % 4 > 1 for target, row in enumerate(rows) for source in row):
        return None
    layers = [[neuron for neuron in range(len(names)) if layer[neuron] == number] for number in range(4)]
    return layers if all(layers) else None


def _spans(headings: list[str], columns: list[list[NeuronBox]], bend: float) -> list[tuple[float, ...]]:
    """Three x values for each column: where its arrows turn straight, and its boxes' left and right edges.

    Before its boxes, a column has room for its arrows to `bend`, and a straight `run` for their weights.
    """
    spans: list[tuple[float, ...]] = []
    for heading, column in zip(headings, columns, strict=True):
        run = 10 + width_of([arrow.label for box in column for arrow in box.arrows], _WEIGHT_SIZE)
        left = spans[-1][2] + bend + run if spans else _MARGIN
        texts = (width_of([box.label], _NAME_SIZE) + width_of([box.aside], _WEIGHT_SIZE) for box in column)
        width = max(max(texts) + 2 * _PADDING, width_of([heading], _NAME_SIZE)) + 2 * _PADDING
        spans.append((left - run, left, left + width))
    return spans


def _draw_arrows(pen: Pen, column: list[NeuronBox], start: float, turn: float, tip: float) -> None:
    """Draw the arrows into a column. In x, they bend from `start` to `turn`, and run straight on to `tip`."""
    # The arrows into a box end one below the other. They are ordered by source, so as not to cross.
    ends = [
        (arrow, box.y + 2 + _FOR_AN_ARROW * (number - (len(box.arrows) - 1) / 2))
        for box in column
        for number, arrow in enumerate(sorted(box.arrows, key=lambda a: (a.source not in column, a.source.y)))
    ]
    # Pale arrows are drawn first, so that those which carry something lie on top.
    for (source, _, ink, carries), y in sorted(ends, key=lambda end: end[0].carries):
        curve = _bend(complex(start, source.y), end := complex(turn, y))
        if source in column:
            # From a box in the same column, it hooks out of the upper left corner and back.
            corner = complex(tip + 6, source.y - source.height / 2)
            curve = [corner, corner - 2 - 7j, complex(turn - 16, (corner.imag - 7 + 2 * y) / 3), end]
        # `pen.arrow` takes the points of joined Bézier curves, a colour and a line width. The joint is listed
        # once.
        straight = _bend(end, complex(tip, y))[1:]
        pen.arrow(curve + straight, ink if carries else _PALE[ink], 0.6, dashed=ink == _NEGATIVE)
    for arrow, y in ends:
        pen.write(complex(tip - 7, y - 4), arrow.label, _WEIGHT_SIZE, "right", arrow.ink)


def _bend(start: complex, end: complex) -> list[complex]:
    """A Bézier curve that leaves and arrives horizontally."""
    return [start, start + (end - start).real / 4, end - (end - start).real / 4, end]
