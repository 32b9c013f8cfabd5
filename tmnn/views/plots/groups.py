"""Along one side of a plot, neurons are grouped by the first word of their names."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from tmnn.levels.roles import grouped
from tmnn.views.plots.style import GREY, INK, Sheet

_MOST_GROUPS = 24


class Groups:
    """Each neuron has a stretch of the side, which runs from 0 to 1.

    Where neurons are too many to name, small groups are widened, or the stacks would vanish beside the rules.
    """

    def __init__(self, names: Sequence[str], neurons: Iterable[int], most_named: int) -> None:
        members = grouped(names, neurons)
        if len(members) > _MOST_GROUPS:
            others = [neuron for group in list(members)[_MOST_GROUPS - 1 :] for neuron in members.pop(group)]
            members["(the others)"] = others
        self._names, self._members = names, members
        self.order = [neuron for group in members.values() for neuron in group]
        self.named = len(self.order) <= most_named
        counts = np.array(list(map(len, members.values())))
        shares = counts if self.named else np.maximum(np.sqrt(counts), np.sqrt(counts).sum() / _MOST_GROUPS)
        self.edges = np.append(0, np.cumsum(np.repeat(shares / counts, counts))) / shares.sum()
        self.middles = (self.edges[:-1] + self.edges[1:]) / 2
        self._borders = self.edges[np.append(0, np.cumsum(counts))]

    def label(self, sheet: Sheet, axes: Axes, *, across: bool = False) -> None:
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
