"""The matrix W is drawn in blocks, by the neurons' groups, with the bias beside it.

A small network has its weights written out, a larger one shows their sizes, and the largest only their signs.
"""

from math import log2

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tmnn.diagnostics import TmnnError, counted
from tmnn.levels.interface import Rational
from tmnn.levels.network import Network
from tmnn.views.numbers import short
from tmnn.views.plots.groups import Groups
from tmnn.views.plots.scene import net_title
from tmnn.views.plots.style import BLUE, INK, ORANGE, Floats, Sheet

_MOST_WRITTEN, _MOST_NAMED = 32, 90
_PLACES = 240  # along a side; weights that are closer than this share a mark
_MOST_VECTOR_MARKS = 2000
_SIGNS = [(1, "positive", "s", BLUE), (-1, "negative", "o", ORANGE)]


def draw(sheet: Sheet, net: Network) -> None:
    count = len(net.names)
    if not count:
        raise TmnnError("the network has no neurons, so there is nothing to draw")
    groups, written = Groups(net.names, range(count), _MOST_NAMED), count <= _MOST_WRITTEN
    side = max(2.4, count * (0.27 if written else 0.13)) if groups.named else 6.5
    narrowest = float(np.diff(groups.edges).min())
    cell, apart = side * max(narrowest, 1 / _PLACES), narrowest >= 1 / _PLACES
    notes = [
        f"{counted(count, 'neuron')} and {counted(net.weight_count, 'weight')} that are not zero.",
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

    place = groups.middles[np.argsort(groups.order)]
    targets = np.repeat(np.arange(count), list(map(len, net.rows)))
    sources = np.fromiter((source for row in net.rows for source in row), int)
    weights = [weight for row in net.rows for weight in row.values()]
    for axes, points, values in [
        (matrix, np.column_stack([place[sources], place[targets]]), weights),
        (bias, np.column_stack([np.full(count, 0.5), place]), list(net.biases)),
    ]:
        if written:
            _write(axes, points, values)
        _mark(axes, points, values, 72 * cell * (0.9 if apart else 1.15), apart, written or not groups.named)
    keys = [(Line2D([], [], ls="", marker=shape, color=colour), name) for _, name, shape, colour in _SIGNS]
    sheet.legend(keys)


def _mark(axes: Axes, points: Floats, values: list[Rational], size: float, apart: bool, full: bool) -> None:
    """Marks that are not `apart` merge on a grid. Others shrink with their weight, unless all are `full`."""
    signs = np.fromiter(((value.numerator > 0) - (value.numerator < 0) for value in values), int)
    for sign, name, shape, colour in _SIGNS:
        chosen = np.flatnonzero(signs == sign)
        at, sizes = points[chosen], np.array([size])
        if not apart:
            taken = np.zeros((_PLACES, _PLACES), bool)
            taken[tuple((at * _PLACES).astype(int).T)] = True
            at = (np.argwhere(taken) + 0.5) / _PLACES
        elif not full:
            bits = [log2(abs(values[i].numerator)) - log2(values[i].denominator) for i in chosen]
            sizes = size * np.interp(bits, [-6, 8], [0.3, 1])
        marks = axes.scatter(at[:, 0], at[:, 1], sizes**2, colour, marker=shape, linewidths=0, gid=name)
        marks.set_rasterized(len(at) > _MOST_VECTOR_MARKS)


def _write(axes: Axes, points: Floats, values: list[Rational]) -> None:
    for (x, y), value in zip(points, values, strict=True):
        if value:
            number = short(value.numerator, value.denominator).replace("-", "−")
            number = number if len(number) <= 6 else "…"
            ink, size = "white" if value > 0 else INK, min(7, 26 / len(number))
            axes.text(x, y, number, color=ink, size=size, ha="center", va="center_baseline")
