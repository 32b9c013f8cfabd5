"""Two charts with a row for each neuron: the activations over time, and the weight matrix.

Neurons are ordered in groups, by the first word of their names. A small net has each neuron named, and a
large one only its groups.

The net is a clip net (`clip/network.py`), whose activations lie in [0, 1]. A *tick* is one update of all its
neurons, and `net.rows[target][source]` is a weight. `Sheet`, in `style.py`, is the figure to draw on,
and its `begin` takes the width and height in inches, the title, and the notes below that.
"""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from math import log2

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tmnn.clip.encoding import Rational
from tmnn.clip.network import ClipNet
from tmnn.clip.roles import grouped
from tmnn.diagnostics import TmnnError, counted
from tmnn.model.text import typeset
from tmnn.show.plots.options import POINTS_IN_AN_INCH
from tmnn.show.plots.sampling import PlottedRun, net_title
from tmnn.show.plots.style import BLUE, FAINT, GREY, INK, ORANGE, RAMP, Floats, Sheet, integer_ticks

_MOST_GROUPS = 24

_MOST_TICKS, _MOST_ROWS = 400, 700

_MOST_WRITTEN, _MOST_NAMED = 32, 90
_PLACES = 240  # along a side; weights that are closer than this share a mark
_MOST_VECTOR_MARKS = 2000
_SIGNS = [(1, "positive", "s", BLUE), (-1, "negative", "o", ORANGE)]


def neuron_groups(names: Sequence[str], neurons: Iterable[int], most: int) -> dict[str, list[int]]:
    """The neurons by the first word of their names. Past `most` groups, the last one takes all the rest."""
    groups = grouped(names, neurons)
    if len(groups) > most:
        groups["(the others)"] = [neuron for name in list(groups)[most - 1 :] for neuron in groups.pop(name)]
    return groups


def size_note(net: ClipNet) -> str:
    """The first note of a picture of the net itself. A net with no neurons is refused."""
    if not net.names:
        raise TmnnError("the network has no neurons, so there is nothing to draw")
    return f"{counted(len(net.names), 'neuron')} and {counted(net.weight_count, 'weight')} that are not zero."


class NeuronAxis:
    """An axis from 0 to 1, on which the neuron `order[i]` lies between `edges[i]` and `edges[i + 1]`.

    Where neurons are too many to be `named`, small groups are widened. Otherwise the few neurons that hold
    stacks would vanish beside the many that stand for rules.
    """

    def __init__(self, names: Sequence[str], neurons: Iterable[int]) -> None:
        """Order the neurons by group, and split each group's share of the axis evenly among its neurons."""
        members = neuron_groups(names, neurons, _MOST_GROUPS)
        self._names, self._members = names, members
        self.order = [neuron for group in members.values() for neuron in group]
        self.named = len(self.order) <= _MOST_NAMED
        counts = np.array(list(map(len, members.values())))
        # A group's share is its size, or if neurons are not named the square root of that, with a lower
        # bound.
        shares = counts if self.named else np.maximum(np.sqrt(counts), np.sqrt(counts).sum() / _MOST_GROUPS)
        self.edges = np.append(0, np.cumsum(np.repeat(shares / counts, counts))) / shares.sum()
        self.middles = (self.edges[:-1] + self.edges[1:]) / 2
        self._borders = self.edges[np.append(0, np.cumsum(counts))]

    def label(self, sheet: Sheet, axes: Axes, *, across: bool = False) -> None:
        """Name the neurons or their groups on the y axis, or if `across` on x, and rule off the groups."""
        axis = axes.xaxis if across else axes.yaxis
        if self.named:
            axis.set_ticks(self.middles, [sheet.text(self._names[neuron]) for neuron in self.order], size=7.5)
        else:
            labels = [f"{sheet.text(name, 20)} ({len(group):,})" for name, group in self._members.items()]
            axis.set_ticks([(start + end) / 2 for start, end in pairwise(self._borders)], labels)
        axis.set_tick_params(length=0, labelcolor=INK, labelrotation=90 * across)
        for border in self._borders[1:-1]:
            (axes.axvline if across else axes.axhline)(border, color=GREY, linewidth=0.5)

    def margin(self, sheet: Sheet) -> float:
        """About how many inches the labels take."""
        return 0.065 * max(len(sheet.text(self._names[n])) for n in self.order) if self.named else 1.0


def draw_activations(sheet: Sheet, plotted: PlottedRun) -> None:
    """An image with a column for each of the run's first ticks.

    `ticks` holds the activations that are not 0, by neuron, for each tick. A large net shows only the neurons
    that were ever active. Pixels that no active neuron covers stay NaN, and are drawn white.
    """
    names, run = plotted.net.names, plotted.start(every_neuron=True)
    # `each_tick` takes the first step, the last and the run's limit, and yields (tick, activations).
    ticks = [
        {neuron: value / x.denominator for neuron, value in x.numerators.items()}
        for _, x in islice(run.each_tick(0, plotted.max_steps, plotted.max_steps), _MOST_TICKS + 1)
    ]
    if len(ticks) > _MOST_TICKS:
        ending = f"Only the first {_MOST_TICKS} ticks: the run goes on."
    elif run.halt:
        ending = f"{run.halt.verdict}: {counted(len(ticks) - 1, 'tick')}"
    else:
        ending = f"Still running at the limit of {counted(plotted.max_steps, 'step')}."
    del ticks[_MOST_TICKS:]

    shown = range(len(names)) if len(names) <= _MOST_NAMED else sorted(set().union(*ticks))
    if not shown:
        raise TmnnError("every neuron stays at 0, so there is nothing to draw")
    groups = NeuronAxis(names, shown)
    rows = len(shown) if groups.named else _MOST_ROWS
    values = np.array([[active.get(neuron, np.nan) for active in ticks] for neuron in groups.order])
    # A row of pixels shows the neurons from the one at its top edge to before the one at the next row's.
    firsts = np.searchsorted(groups.edges, (np.arange(rows) + 1e-6) / rows) - 1
    # Each row takes the largest value among its neurons, and `fmax` ignores NaN.
    image = np.fmax.reduceat(values, firsts)

    left_out = len(names) - len(shown)
    notes = [
        ending,
        f"Left out: {counted(left_out, 'neuron')} that stayed at 0." * (left_out > 0),
        "Neurons that share a row show their largest value." * (len(set(firsts)) < len(shown)),
    ]
    width = groups.margin(sheet) + 1.2 + min(7, max(3, 0.3 * len(ticks)))
    sheet.begin(max(5.5, width), 1 + (max(1.5, 0.14 * rows) if groups.named else 5.5), plotted.title, notes)
    axes = sheet.figure.add_subplot(xlabel="tick")
    extent = (-0.5, len(ticks) - 0.5, 1, 0)
    picture = axes.imshow(image, RAMP, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none")
    if groups.named:
        axes.hlines(groups.edges, *extent[:2], color="#eceef1", linewidth=0.4)
    groups.label(sheet, axes)
    integer_ticks(axes.xaxis, 10)
    sheet.figure.colorbar(picture, label="activation", shrink=0.6, aspect=25, ticks=[0, 0.25, 0.5, 0.75, 1])
    sheet.legend([(Patch(facecolor="white", edgecolor=FAINT), "exactly 0")])


def draw_weights(sheet: Sheet, net: ClipNet) -> None:
    """The weight matrix, with a row for each target neuron and the bias beside it. Lengths are in inches.

    In a small net each value is `written` on its mark. While the neurons are few enough to be `named`, a
    mark's size shows its magnitude. Past that, only signs are shown. `side` is the side of the matrix.
    """
    count, notes = len(net.names), [size_note(net)]
    groups, written = NeuronAxis(net.names, range(count)), count <= _MOST_WRITTEN
    side = max(2.4, count * (0.27 if written else 0.13)) if groups.named else 6.5
    # `cell` is the side of one weight's square in inches. The marks are `apart` if each has its own square.
    narrowest = float(np.diff(groups.edges).min())
    cell, apart = side * max(narrowest, 1 / _PLACES), narrowest >= 1 / _PLACES
    notes += [
        "A mark grows with the logarithm of the weight's size." * (groups.named and not written),
        "Only signs are shown, and small groups are widened." * (not groups.named),
        "Close weights share a mark." * (not apart),
        "The weights of the input lines are not shown." * bool(net.lines),
    ]
    margin = groups.margin(sheet)
    sheet.begin(max(5.5, side + margin + 0.9), side + margin + 0.8, net_title(net), notes)
    matrix, bias = sheet.figure.subplots(1, 2, width_ratios=[side, max(cell, 0.2)])
    matrix.set(xlim=(0, 1), ylim=(1, 0), xlabel="from", ylabel="to")
    groups.label(sheet, matrix)
    groups.label(sheet, matrix, across=True)
    bias.set(xlim=(0, 1), ylim=(1, 0), yticks=[])
    bias.set_xticks([0.5], ["bias"], rotation=90, color=INK)
    bias.tick_params(length=0)

    # `place[n]` is the position of neuron n on either axis.
    place = groups.middles[np.argsort(groups.order)]
    targets = np.repeat(np.arange(count), list(map(len, net.rows)))
    sources = np.fromiter((source for row in net.rows for source in row), int)
    weights = [weight for row in net.rows for weight in row.values()]
    # Marks that share squares overlap a little, so that no gaps show between them.
    mark_size = POINTS_IN_AN_INCH * cell * (0.9 if apart else 1.15)
    for axes, points, values in [
        (matrix, np.column_stack([place[sources], place[targets]]), weights),
        (bias, np.column_stack([np.full(count, 0.5), place]), list(net.biases)),
    ]:
        _mark_weights(axes, points, values, mark_size, apart=apart, full=written or not groups.named)
        for (x, y), value in zip(points, values, strict=True) if written else ():
            if value:
                number = typeset(value) if len(typeset(value)) <= 6 else "…"
                ink, size = "white" if value > 0 else INK, min(7, 26 / len(number))
                axes.text(x, y, number, color=ink, size=size, ha="center", va="center_baseline")
    keys = [(Line2D([], [], ls="", marker=shape, color=colour), name) for _, name, shape, colour in _SIGNS]
    sheet.legend(keys)


def _mark_weights(
    axes: Axes, points: Floats, values: list[Rational], size: float, *, apart: bool, full: bool
) -> None:
    """Draw a mark at each point, in the colour of its value's sign.

    Unless there is room to keep the marks `apart`, those that share a cell of a coarse grid become one.
    Otherwise a mark shrinks with its value, or keeps the whole `size` if `full` is set.
    """
    signs = np.fromiter(((value.numerator > 0) - (value.numerator < 0) for value in values), int)
    for sign, name, shape, colour in _SIGNS:
        chosen = np.flatnonzero(signs == sign)
        at, sizes = points[chosen], np.array([size])
        if not apart:
            occupied = np.zeros((_PLACES, _PLACES), bool)
            occupied[tuple((at * _PLACES).astype(int).T)] = True
            at = (np.argwhere(occupied) + 0.5) / _PLACES
        elif not full:
            # The mark grows from 0.3 of `size` at a magnitude of 2**-6, to all of it at 2**8.
            bits = [log2(abs(values[i].numerator)) - log2(values[i].denominator) for i in chosen]
            sizes = size * np.interp(bits, [-6, 8], [0.3, 1])
        marks = axes.scatter(at[:, 0], at[:, 1], sizes**2, colour, marker=shape, linewidths=0, gid=name)
        marks.set_rasterized(len(at) > _MOST_VECTOR_MARKS)
