"""A tape is drawn as a point that jumps about the Cantor square: its left stack across, its right one up.

The left stack is the tape left of the head, and the right one has the head's cell on top. The net holds a
stack with the digits d1 d2 ..., top first, as the number d1/base + d2/base² + ... (`clip/encoding.py`). Only
some digits occur, so these numbers form a Cantor set, and pairs of them the *Cantor square*.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from tmnn.clip.encoding import Encoding
from tmnn.show.plots.sampling import PlottedRun
from tmnn.show.plots.style import FAINT, GREY, INK, PAPER, RAMP, RED, Floats, Sheet, integer_ticks

_MOST_POINTS, _MOST_ARROWS, _MOST_BANDS, _MOST_NAMED = 2000, 40, 40, 32
_SYMBOLS_THAT_SHOW = 24
_FIRST: dict[str, Any] = {"marker": "s", "markersize": 11, "fillstyle": "none", "color": INK, "linestyle": ""}
_LAST: dict[str, Any] = _FIRST | {"marker": "D", "color": RED}


def draw(sheet: Sheet, plotted: PlottedRun) -> None:
    """A Cantor square for each tape, with the run's points coloured by their steps."""
    # `sample.rows` maps every `stride`th step, and the last, to its stacks. The sheet is sized in inches.
    sample, tapes, encoding = plotted.sample(_MOST_POINTS), plotted.tapes, plotted.net.encoding

    def values_of(stacks: Sequence[str]) -> list[float]:
        """Each stack's number, from its top symbols alone, since deeper ones move a dot too little to see."""
        return [float(encoding.value(each[:_SYMBOLS_THAT_SHOW], at)) for at, each in enumerate(stacks)]

    # `values` has a row for each sampled step and a column for each stack. Tape t is columns 2t and 2t + 1.
    values = np.array(list(map(values_of, sample.rows.values())))
    across = tapes if tapes <= 3 else ceil(sqrt(tapes))
    down, side = ceil(tapes / across), 5.2 if tapes == 1 else 3.4
    notes = [*sample.notes, "Each stack as a number. The head's cell is on top of the right one."]
    sheet.begin(across * side + 1.0, down * side + 0.3, plotted.title, notes)
    time = ScalarMappable(Normalize(0, max(1, *sample.rows)), RAMP)
    colours = time.to_rgba(np.array(list(sample.rows)))
    for tape in range(tapes):
        axes = sheet.figure.add_subplot(down, across, tape + 1)
        axes.set(xlabel="left stack", ylabel="right stack", xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
        axes.set_title(plotted.tape_title(tape))
        _cantor_square(sheet, axes, encoding)
        _orbit(axes, values[:, 2 * tape : 2 * tape + 2], colours, sample.stride)
    bar = sheet.figure.colorbar(time, ax=sheet.figure.axes, label="step", shrink=0.7, aspect=30)
    integer_ticks(bar.ax.yaxis)
    first, last = Line2D([], [], **_FIRST), Line2D([], [], **_LAST)
    sheet.legend([(first, "first step"), (last, "last step"), (Patch(color=FAINT), "the Cantor square")])


def _cantor_square(sheet: Sheet, axes: Axes, encoding: Encoding) -> None:
    """Shade where the stacks can lie: lightly for each pair of tops, and darker for what lies below them."""
    # The blank is the alphabet's first symbol, and never lies on a stack that holds only bits.
    tops = encoding.alphabet[1:] if encoding.is_bits else encoding.alphabet
    shrink = float(encoding.shrink)
    # For the left and the right stack, `firsts` has where the interval of each top symbol begins. Each level
    # fixes one more symbol of both stacks, so its squares are smaller by the factor `shrink`.
    firsts = [np.array([float(encoding.value(symbol, stack)) for symbol in tops]) for stack in (0, 1)]
    starts, size, levels = firsts, shrink, []
    # Levels end where the squares are too many, or too small to see. At most three are drawn, one a shade.
    while len(starts[0]) <= _MOST_BANDS and size > 0.002:
        corners = np.array(np.meshgrid(*starts)).reshape(2, -1).T
        levels.append(corners[:, None] + size * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))
        starts = [np.add.outer(at, size * first).ravel() for at, first in zip(starts, firsts, strict=True)]
        size *= shrink
    shades = [PAPER, FAINT, "#b9c0ca"] if len(levels) > 1 else [FAINT]
    for squares, colour in zip(levels, shades, strict=False):
        axes.add_collection(PolyCollection(list(squares), facecolors=colour, linewidths=0, zorder=0))
    if len(tops) <= _MOST_NAMED:
        edges = axes.secondary_xaxis("top"), axes.secondary_yaxis("right")
        for edge, first in zip(edges, firsts, strict=True):
            edge.set_ticks(first + shrink / 2, list(map(sheet.symbol, tops)), size=9 if len(tops) < 16 else 6)
            edge.tick_params(length=0, labelcolor=INK)
        edges[0].set_xlabel("left of the head")
        edges[1].set_ylabel("under the head")


def _orbit(axes: Axes, points: Floats, colours: Floats, stride: int) -> None:
    """Draw a dot for each sampled step. `points` has a row (left value, right value) for each.

    A short run in which no step is skipped, so that `stride` is 1, also gets arrows between the dots.
    """
    few = stride == 1 and len(points) <= _MOST_ARROWS
    for start, end in pairwise(map(tuple, points if few else [])):
        if np.hypot(end[0] - start[0], end[1] - start[1]) > 0.04:
            arrow = FancyArrowPatch(start, end, connectionstyle="arc3,rad=0.12", shrinkA=5, shrinkB=5)
            axes.add_patch(arrow).set(arrowstyle="-|>", color=GREY, linewidth=0.7, mutation_scale=9)
    x, y = points.T
    size, outline = (42, 0.4) if few else (16, 0.2)
    axes.scatter(x, y, s=size, c=colours, edgecolors=INK, linewidths=outline, zorder=3)
    for at, look in [(0, _FIRST), (-1, _LAST)]:
        axes.plot(x[at], y[at], zorder=4, **look)
