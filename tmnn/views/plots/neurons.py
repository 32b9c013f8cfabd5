"""Activations over time: a row for each neuron, a column for each tick."""

from itertools import islice

import numpy as np
from matplotlib.patches import Patch

from tmnn.diagnostics import TmnnError, counted
from tmnn.views.plots.groups import Groups
from tmnn.views.plots.scene import Scene
from tmnn.views.plots.style import FAINT, RAMP, Sheet, count_along

_MOST_TICKS, _MOST_NAMED, _MOST_ROWS = 400, 90, 700


def draw(sheet: Sheet, scene: Scene) -> None:
    names, run = scene.net.names, scene.start(every_neuron=True)
    ticks = [
        {neuron: value / x.denominator for neuron, value in x.numerators.items()}
        for _, x in islice(run.each_tick(0, scene.max_steps, scene.max_steps), _MOST_TICKS + 1)
    ]
    if len(ticks) > _MOST_TICKS:
        ending = f"Only the first {_MOST_TICKS} ticks: the run goes on."
    elif run.halt:
        ending = f"{run.halt.verdict}: {counted(len(ticks) - 1, 'tick')}"
    else:
        ending = f"Still running at the limit of {counted(scene.max_steps, 'step')}."
    del ticks[_MOST_TICKS:]

    shown = range(len(names)) if len(names) <= _MOST_NAMED else sorted(set().union(*ticks))
    if not shown:
        raise TmnnError("every neuron stays at 0, so there is nothing to draw")
    groups = Groups(names, shown, _MOST_NAMED)
    rows = len(shown) if groups.named else _MOST_ROWS
    bounds = np.minimum(np.round(groups.edges * rows).astype(int), rows)
    spans = dict(zip(groups.order, zip(np.minimum(bounds, rows - 1), bounds[1:], strict=False), strict=True))
    image = np.full((rows, len(ticks)), np.nan)
    for tick, active in enumerate(ticks):
        for neuron, value in active.items():
            start, end = spans[neuron]
            pixels = image[start : max(end, start + 1), tick]
            np.fmax(pixels, value, out=pixels)

    left_out = len(names) - len(shown)
    notes = [
        ending,
        f"Left out: {counted(left_out, 'neuron')} that stayed at 0." * (left_out > 0),
        "Neurons that share a row show their largest value." * (not np.diff(bounds).all()),
    ]
    width = groups.margin(sheet) + 1.2 + min(7, max(3, 0.3 * len(ticks)))
    sheet.begin(max(5.5, width), 1 + (max(1.5, 0.14 * rows) if groups.named else 5.5), scene.title, notes)
    axes = sheet.figure.add_subplot(xlabel="tick")
    extent = (-0.5, len(ticks) - 0.5, 1, 0)
    picture = axes.imshow(image, RAMP, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none")
    if groups.named:
        axes.hlines(groups.edges, *extent[:2], color="#eceef1", linewidth=0.4)
    groups.label(sheet, axes)
    count_along(axes.xaxis, 10)
    sheet.figure.colorbar(picture, label="activation", shrink=0.6, aspect=25, ticks=[0, 0.25, 0.5, 0.75, 1])
    sheet.legend([(Patch(facecolor="white", edgecolor=FAINT), "exactly 0")])
