"""This plot shows accuracy against input length, for trained models and for the compiled net."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.ticker import PercentFormatter

from tmnn.learned.ntm.comparing import Accuracy
from tmnn.learned.ntm.machine_task import MachineTask
from tmnn.views.plots.style import FAINT, GREY, Sheet, count_along, palette


def draw(task: MachineTask, rows: Sequence[Accuracy], count: int, sheet: Sheet) -> None:
    note = f"{count:,} inputs at each length, some of them repeats. The shaded lengths were trained on."
    sheet.begin(7, 3.6, f"Getting {task.title} right", [note])
    axes, lengths, names = sheet.figure.subplots(), [row.length for row in rows], list(rows[0].shares)
    axes.axvspan(0, task.length, color=FAINT, alpha=0.5, linewidth=0)
    entries = []
    for place, (name, colour, marker) in enumerate(zip(names, palette(len(names))[::-1], cycle("so^Dv"))):
        # Each is thinner than the last, so that equal curves show.
        size = 1 + 1.2 * (1 - place / (len(names) - 1))
        (line,) = axes.plot(lengths, [row.shares[name] for row in rows], marker=marker, color=colour)
        line.set(markersize=4.5 * size, linewidth=1.7 * size - 0.5, clip_on=False)
        entries.append((line, sheet.text(name)))
    (line,) = axes.plot(lengths, [row.guessing for row in rows], ":", color=GREY)
    axes.set(xlabel="input length (symbols)", ylabel="right answers", xlim=(0, None), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    count_along(axes.xaxis)
    sheet.legend([*entries, (line, "guessing")])
