"""The paper's three kinds of figure: learning curves, outputs beside targets, and where the heads go.

Another shows how a sorter stores priorities, and the last accuracy against input length, for trained models
and for the compiled net.

Each figure is drawn on a `Sheet`, a matplotlib figure whose `begin` takes a width and a height in inches, a
title and notes. A `TrainingRun` has its `task`, its settings in `recipe`, its `history` of validations, and
its best `model`. A batch's arrays are (steps, sequences, channels), and its `scored` marks the steps at which
an answer is due.

`task.sample(generator, count, size)` makes a batch of `count` sequences. `run.model(size)` is the best model
with enough rows of memory for that size, and its `unroll` yields (state, logits) after each step.
`recipe.heads` is the number of write heads, and of read heads, and is 0 for a plain LSTM. `task.length` is
the greatest length in training. `Purpose.TESTING.generator(seed)` is the random stream for test data.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from tmnn.diagnostics import TmnnError, counted, listed
from tmnn.ntm.cell import Tensor, sigmoid
from tmnn.ntm.machine_task import MachineTask
from tmnn.ntm.model import Purpose, score
from tmnn.ntm.runs import TrainingRun
from tmnn.ntm.tasks import UNSCORED, PrioritySort, Size
from tmnn.show.plots.style import BLUE, FAINT, GREY, ORANGE, PAPER, RED, Sheet, integer_ticks, palette

_SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, PAPER, BLUE])
_ERROR = LinearSegmentedColormap.from_list("error", [RED, PAPER, RED])
_SORTED = 32  # sequences in the picture of priorities
_VISITED = 0.02  # a weight below this is too faint to see


def learning(runs: Mapping[str, TrainingRun], sheet: Sheet) -> None:
    """Draw the training cost of each run against the sequences seen.

    Each *attempt*, which is training from fresh random weights, has its own curve. A plain LSTM's is dashed.
    """
    titles = ", ".join(dict.fromkeys(str(run.task) for run in runs.values()))
    note = "The mean cost on the training batches. A break in a curve is a restart."
    sheet.begin(7, 3.8, f"Learning {titles}", [note])
    axes, entries = sheet.figure.subplots(), []
    for (path, run), colour in zip(runs.items(), palette(len(runs)), strict=True):
        for _, attempt in groupby(run.history, key=lambda record: record.attempt):
            sequences, costs = zip(*((r.sequences, r.training_cost) for r in attempt), strict=True)
            (line,) = axes.plot(sequences, costs, ".-" if run.recipe.heads else ".--", color=colour)
        entries.append((line, f"{sheet.text(path)} ({run.recipe.kind.upper()})"))
    _label_chart(axes, "sequences", "cost per sequence (bits)")
    sheet.legend(entries)


def comparison(task: MachineTask, rows: Sequence[dict[str, Any]], sheet: Sheet) -> None:
    """Draw each model's share of right answers against the input's length.

    `rows` has a result of `comparing.compare` for each length. Its "accuracy" maps each model's name to its
    share, and "guessing" is the share for always giving the commonest answer.
    """
    note = f"{rows[0]['count']:,} inputs at each length, some repeated. The shaded lengths were trained on."
    sheet.begin(7, 3.6, f"Getting {task} right", [note])
    axes, lengths, names = sheet.figure.subplots(), [row["length"] for row in rows], rows[0]["accuracy"]
    axes.axvspan(0, task.length, color=FAINT, alpha=0.5, linewidth=0)
    # Each curve is thinner than the last, so that equal ones show.
    sizes = np.linspace(2.2, 1, len(names))
    for name, colour, marker, size in zip(names, palette(len(names))[::-1], cycle("so^Dv"), sizes):
        (line,) = axes.plot(lengths, [row["accuracy"][name] for row in rows], marker=marker, color=colour)
        line.set(markersize=4.5 * size, linewidth=1.7 * size - 0.5, clip_on=False)
    axes.plot(lengths, [row["guessing"] for row in rows], ":", color=GREY)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _label_chart(axes, "input length (symbols)", "right answers")
    sheet.legend(list(zip(axes.lines, [*map(sheet.text, names), "guessing"], strict=True)))


def outputs(run: TrainingRun, sizes: Sequence[Size], seed: int, sheet: Sheet) -> None:
    """Draw the target, the model's output and their difference, for one sequence of each size."""
    task, notes = run.task, ["A column for each step of the answer. Dark is 1; red is the difference."]
    if isinstance(task, MachineTask):
        spelling = f"The rows are the symbols {listed(task.machine.alphabet)}, and the end marker."
        notes.append("1 is `reject`." if task.goal == "verdict" else spelling)
    title = f"An {run.recipe.kind.upper()} on {task}, trained up to length {task.length}"
    sheet.begin(9, 1.75 * len(sizes), title, notes)
    for part, size in zip(sheet.figure.subfigures(len(sizes), squeeze=False).flat, sizes, strict=True):
        batch, model = task.sample(Purpose.TESTING.generator(seed), 1, size), run.model(size)
        scores, due = score(task, [batch], model.logits), batch.scored[:, 0] > 0
        target, output = batch.targets[due, 0], sigmoid(np, model.logits(batch)[due, 0])
        # Only the task repeat-copy counts the errors in its end marker apart.
        in_marker = f", and {bits:.0f} in the marker" if (bits := scores.get("wrong_marker_bits")) else ""
        top, middle, bottom = part.subplots(3, sharex=True)
        top.set_title(f"{size}: {counted(int(scores['wrong_bits']), 'wrong bit')}{in_marker}")
        # A target of `UNSCORED`, which is -1, may be answered either way. It shows as 0, with no error.
        _strip(top, target.clip(0), "target")
        _strip(middle, output, "output")
        _strip(bottom, (output - target) * (target != UNSCORED), "error", _ERROR)


def heads(run: TrainingRun, sizes: Sequence[Size], seed: int, sheet: Sheet) -> None:
    """Draw the weighting of each head over the memory's rows, at each step of one sequence of one size."""
    (size,), count = sizes, run.recipe.heads
    if not count:
        raise TmnnError("a plain LSTM has no heads to draw")
    batch, model = run.task.sample(Purpose.TESTING.generator(seed), 1, size), run.model(size)
    # This is (steps, weightings, rows). The write heads' come first and the read heads' last, and where
    # each head does both they are the same.
    weightings = np.array([state.weightings[0] for state, _ in model.unroll(batch.inputs)])
    rows = _visited_rows(weightings.max(axis=(0, 1)))
    key = "Dark is 1, and orange −1. Row −1 is the last. Rows that no head visits are left off the ends."
    sheet.begin(9, 1.2 + 2.6 * count, f"The heads on {run.task}, {size}", [key])
    grid = sheet.figure.subplots(1 + count, 2, sharex=True, height_ratios=[1] + [3] * count)
    _strip(grid[0, 0], batch.inputs[:, 0], "input")
    _strip(grid[0, 1], sigmoid(np, model.logits(batch)[:, 0]) * batch.scored, "output")
    for head, pair in enumerate(grid[1:]):
        # `head - count` counts from the end, where the read heads are.
        for axes, verb, index in zip(pair, ["write", "read"], [head, head - count], strict=True):
            _strip(axes, weightings[:, index, rows % model.rows], "row", first=rows[0])
            axes.set_title(f"{verb} head {head + 1}" if count > 1 else f"{verb} head")
            integer_ticks(axes.yaxis)
    for axes in grid[-1]:
        axes.set_xlabel("step")


def priority(run: TrainingRun, sizes: Sequence[Size], seed: int, sheet: Sheet) -> None:
    """Draw against each vector's priority the row that it is written to, and what that row then holds.

    The task priority-sort shows vectors with priorities, and asks for them back in order. The second panel
    has the three columns of the memory that correlate best with the priority.
    """
    if not (isinstance(run.task, PrioritySort) and run.recipe.heads):
        raise TmnnError("only an NTM that was trained on priority-sort has priorities to draw")
    (size,), rows = sizes, []
    # The first `size.length` steps show the vectors, one each. The steps of the answer are cut off.
    inputs = run.task.sample(Purpose.TESTING.generator(seed), _SORTED, size).inputs[: size.length]
    for state, _ in run.model(size).unroll(inputs):
        # The weightings are (sequences, heads, rows), and the memory is (sequences, columns, rows). Of
        # several write heads, the one with the sharpest focus is taken to store the vector.
        rows.append(state.weightings[:, : run.recipe.heads].max(axis=1).argmax(axis=1))
    # Channel 8 has the priorities. `held` is each vector's row of the memory, once all the input is in.
    priorities, held = inputs[..., 8].ravel(), np.concatenate(state.memory[range(_SORTED), :, np.array(rows)])
    with np.errstate(invalid="ignore"):  # A column that never changes has no correlation.
        columns = abs(np.nan_to_num(np.corrcoef(priorities, held.T)[0, 1:])).argsort()[::-1][:3]
    note = f"A dot for each vector of {_SORTED} sequences. The columns shown follow the priority best."
    sheet.begin(9, 3.8, f"Where priority-sort puts each priority, {size}", [note])
    place, content = sheet.figure.subplots(1, 2)
    place.plot(priorities, np.ravel(rows), ".", color=GREY, markersize=3)
    place.set(xlabel="priority", ylabel="row written")
    integer_ticks(place.yaxis)
    content.set(xlabel="priority", ylabel="what that row holds after the input")
    content.set_prop_cycle(color=palette(3))
    dots = content.plot(priorities, held[:, columns], ".", markersize=3)
    sheet.legend([(each, f"column {column}") for each, column in zip(dots, columns, strict=True)])


def _visited_rows(peaks: Tensor) -> Tensor:
    """The shortest stretch of the circular memory that holds row 0 and every row that a head visits.

    `peaks` has the most weight that each row ever gets. The stretch is all but the widest gap between
    visited rows, and the rows after that gap get negative numbers.
    """
    visited = np.union1d(np.flatnonzero(peaks > _VISITED), [0, len(peaks)])
    # Row `len(peaks)` is row 0 again. Of gaps that are equally wide, the last is taken.
    gap = len(visited) - 2 - np.diff(visited)[::-1].argmax()
    return np.arange(visited[gap + 1] - len(peaks), visited[gap] + 1)


def _strip(axes: Axes, values: Tensor, label: str, colours: Colormap = _SIGNED, *, first: int = 0) -> None:
    """Draw values from −1 to 1 as an image, with a column for each step. `first` numbers its top row."""
    steps, height = values.shape
    extent = (-0.5, steps - 0.5, first + height - 0.5, first - 0.5)
    axes.imshow(values.T, colours, vmin=-1, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    axes.set_yticks([])
    axes.set_ylabel(label, rotation=0, ha="right", va="center")
    integer_ticks(axes.xaxis)


def _label_chart(axes: Axes, across: str, up: str) -> None:
    """Finish a chart of curves over a count, which starts from zero."""
    axes.set(xlabel=across, ylabel=up, xlim=(0, None))
    axes.grid(color=FAINT, linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    integer_ticks(axes.xaxis)
