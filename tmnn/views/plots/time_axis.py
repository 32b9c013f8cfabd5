"""Where the rows of a sampled run lie, from the top down."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from tmnn.views.plots.scene import Sample
from tmnn.views.plots.style import count_along

_FINE_ROWS = 1_500


class TimeAxis:
    """Row i lies between `edges[i]` and `edges[i + 1]`, and `thinnest` is the least height over the mean.

    On a logarithmic axis step s is at log(1 + s), so that step 0 has a place. Rows meet between their steps.
    """

    def __init__(self, sample: Sample) -> None:
        self._logarithmic = sample.logarithmic
        self._steps = steps = np.array(list(sample.rows), float)
        if self._logarithmic:
            outer = [steps[0] - 0.25], (steps[:-1] + steps[1:]) / 2, [steps[-1] + sample.stride / 2]
            self.edges = np.log1p(np.concatenate(outer))
        else:
            self.edges = steps[0] + sample.stride * (np.arange(len(steps) + 1) - 0.5)
        self.middles = (self.edges[:-1] + self.edges[1:]) / 2
        heights = np.diff(self.edges)
        self.thinnest = float(heights.min() / heights.mean())

    def evenly(self) -> NDArray[np.intp]:
        """The rows' numbers, each repeated by its height, since an image's own rows are all alike."""
        if not self._logarithmic:
            return np.arange(len(self._steps))
        places = np.linspace(self.edges[0], self.edges[-1], 2 * _FINE_ROWS + 1)[1::2]
        return np.searchsorted(self.edges, places) - 1

    def label(self, axes: Axes) -> None:
        axes.set_ylabel("step (log)" if self._logarithmic else "step")
        if not self._logarithmic:
            count_along(axes.yaxis, 8)
            return
        first, last = self._steps[[0, -1]]
        powers = [10**power for power in range(19)]
        # Take the roundest numbers of which there are enough.
        for candidates in (
            [0, *powers],
            [0, *(factor * power for power in powers for factor in (1, 2, 5))],
            MaxNLocator(6, integer=True, min_n_ticks=1).tick_values(first, last),
        ):
            if len(ticks := [round(step) for step in candidates if first <= step <= last]) > 3:
                break
        axes.set_yticks(np.log1p(np.array(ticks, float)), [f"{step:,}" for step in ticks])
