"""The paper's three kinds of figure: learning curves, outputs beside targets, and where the heads go.

Another shows how a sorter stores priorities, and the last accuracy against input length, for trained models
and for the compiled net.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from tmnn.diagnostics import TmnnError, counted
from tmnn.ntm.cell import Tensor, sigmoid
from tmnn.ntm.comparing import Accuracy
from tmnn.ntm.machine_task import MachineTask
from tmnn.ntm.model import Purpose, enlarged, wrong_bits
from tmnn.ntm.runs import TrainingRun
from tmnn.ntm.tasks import UNSCORED, Batch, PrioritySort, Size
from tmnn.show.plots.style import BLUE, FAINT, GREY, ORANGE, PAPER, RED, Sheet, integer_ticks, palette

_SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, PAPER, BLUE])
_ERROR = LinearSegmentedColormap.from_list("error", [PAPER, RED])
_SORTED = 32  # sequences in the picture of priorities
_VISITED = 0.02  # a weight below this is too faint to see


def learning(runs: Mapping[str, TrainingRun], sheet: Sheet) -> None:
    """Draw the training cost of each run against the sequences seen."""
    titles = ", ".join(dict.fromkeys(run.task.title for run in runs.values()))
    note = "The mean cost on the training batches. A break in a curve is a restart."
    sheet.begin(7, 3.8, f"Learning {titles}", [note])
    axes, entries = sheet.figure.subplots(), []
    for (path, run), colour in zip(runs.items(), palette(len(runs)), strict=True):
        for _, attempt in groupby(run.history, key=lambda record: record.attempt):
            sequences, costs = zip(*((r.sequences, r.training_cost) for r in attempt), strict=True)
            style = ".-" if run.recipe.heads else ".--"
            (line,) = axes.plot(sequences, costs, style, color=colour, markersize=3)
        entries.append((line, f"{sheet.text(path)} ({run.recipe.kind.upper()})"))
    axes.set(xlabel="sequences", ylabel="cost per sequence (bits)", xlim=(0, None))
    axes.grid(color=FAINT, linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    integer_ticks(axes.xaxis)
    sheet.legend(entries)


def outputs(run: TrainingRun, lengths: Sequence[int], repeats: int | None, seed: int, sheet: Sheet) -> None:
    """Draw the target, the model's output and their difference, for one sequence of each length."""
    task = run.task
    half = max(task.shortest, task.length // 2)
    lengths = lengths or sorted({half, task.length, 2 * task.length, run.recipe.stretch * task.length})
    title = f"An {run.recipe.kind.upper()} on {task.title}, trained up to length {task.length}"
    note = "A column for each step of the answer. Dark is 1; red is the difference."
    sheet.begin(9, 1.75 * len(lengths), title, [note, task.key])
    for part, length in zip(sheet.figure.subfigures(len(lengths), squeeze=False).flat, lengths, strict=True):
        size, batch = _one_sequence(run, length, repeats, seed)
        logits, due = enlarged(run.model, task, size).logits(batch), batch.scored[:, 0] > 0
        target, output = batch.targets[due, 0], sigmoid(np, logits[due, 0])
        top, middle, bottom = part.subplots(3, sharex=True)
        top.set_title(f"{size}: {counted(int(wrong_bits(batch, logits).sum()), 'wrong bit')}")
        _strip(top, target.clip(0), "target")
        _strip(middle, output, "output")
        _strip(bottom, abs(output - target) * (target != UNSCORED), "error", is_error=True)
        integer_ticks(bottom.xaxis)


def heads(run: TrainingRun, lengths: Sequence[int], repeats: int | None, seed: int, sheet: Sheet) -> None:
    """Draw the weighting of each head over the memory's rows, at each step of one sequence."""
    count = run.recipe.heads
    if not count:
        raise TmnnError("a plain LSTM has no heads to draw")
    size, batch = _one_sequence(run, lengths[0] if lengths else run.task.length, repeats, seed)
    model = enlarged(run.model, run.task, size)
    steps = [(state.weightings[0], logits[0]) for state, logits in model.unroll(batch.inputs)]
    # `weightings` is (steps, heads, rows), with the write heads before the read heads.
    weightings, logits = map(np.array, zip(*steps, strict=True))
    rows = _visited_rows(weightings.max(axis=(0, 1)))
    key = "Dark is 1, and orange −1. Row −1 is the last. Rows that no head visits are left off the ends."
    sheet.begin(9, 1.2 + 2.6 * count, f"The heads on {run.task.title}, {size}", [key])
    grid = sheet.figure.subplots(1 + count, 2, sharex=True, height_ratios=[1] + [3] * count)
    _strip(grid[0, 0], batch.inputs[:, 0], "input")
    _strip(grid[0, 1], sigmoid(np, logits) * batch.scored, "output")
    for head, pair in enumerate(grid[1:]):
        for axes, verb, index in zip(pair, ["write", "read"], [head, count + head], strict=True):
            _strip(axes, weightings[:, index, rows % model.rows], "row", first=rows[0])
            axes.set_title(f"{verb} head {head + 1}" if count > 1 else f"{verb} head")
            integer_ticks(axes.yaxis)
    for axes in grid[-1]:
        axes.set_xlabel("step")
        integer_ticks(axes.xaxis)


def priority(run: TrainingRun, lengths: Sequence[int], repeats: int | None, seed: int, sheet: Sheet) -> None:
    """Draw against each vector's priority the row that it is written to, and what that row then holds."""
    if not (isinstance(run.task, PrioritySort) and run.recipe.heads):
        raise TmnnError("only an NTM that was trained on priority-sort has priorities to draw")
    size = Size(lengths[0] if lengths else run.task.length, repeats)
    inputs = next(run.task.batches(Purpose.TESTING.generator(seed), _SORTED, size)).inputs[: size.length]
    states = [state for state, _ in enlarged(run.model, run.task, size).unroll(inputs)]
    # Of several write heads, the one with the sharpest focus is taken to store the vector.
    rows = np.array([state.weightings[:, : run.recipe.heads].max(axis=1).argmax(axis=1) for state in states])
    # Channel 8 has the priorities. `held` is each vector's row of the memory, once all the input is in.
    priorities, held = inputs[..., 8].ravel(), states[-1].memory[np.arange(_SORTED), :, rows]
    held = held.reshape(len(priorities), -1)
    # These are the three columns of the memory that correlate most with the priority.
    best_columns = abs(np.nan_to_num(np.corrcoef(priorities, held.T)[0, 1:])).argsort()[::-1][:3]
    note = (
        f"A dot for each vector of {_SORTED} sequences. The columns are those that follow the priority best."
    )
    sheet.begin(9, 3.8, f"Where priority-sort puts each priority, {size}", [note])
    place, content = sheet.figure.subplots(1, 2)
    place.plot(priorities, rows.ravel(), ".", color=GREY, markersize=3)
    place.set(xlabel="priority", ylabel="row written")
    integer_ticks(place.yaxis)
    content.set(xlabel="priority", ylabel="what that row holds after the input")
    dots = content.plot(priorities, held[:, best_columns], ".", markersize=3)
    sheet.legend([(each, f"column {column}") for each, column in zip(dots, best_columns, strict=True)])


def _one_sequence(run: TrainingRun, length: int, repeats: int | None, seed: int) -> tuple[Size, Batch]:
    size = Size(length, repeats or run.task.largest.repeats)
    return size, next(run.task.batches(Purpose.TESTING.generator(seed), 1, size))


def _visited_rows(peaks: Tensor) -> Tensor:
    """The shortest stretch of the circular memory that holds row 0 and every row that a head visits.

    `peaks` has the most weight that each row ever gets. The stretch is all but the widest gap between
    visited rows, and the rows after that gap get negative numbers.
    """
    visited = np.union1d(np.flatnonzero(peaks > _VISITED), [0, len(peaks)])
    # Row `len(peaks)` is row 0 again. Of gaps that are equally wide, the last is taken.
    gap = len(visited) - 2 - np.diff(visited)[::-1].argmax()
    return np.arange(visited[gap + 1] - len(peaks), visited[gap] + 1)


def _strip(axes: Axes, values: Tensor, label: str, *, first: int = 0, is_error: bool = False) -> None:
    """Draw the values as an image, with a column for each step."""
    colours, least = (_ERROR, 0) if is_error else (_SIGNED, -1)
    steps, height = values.shape
    extent = (-0.5, steps - 0.5, first + height - 0.5, first - 0.5)
    axes.imshow(values.T, colours, vmin=least, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    axes.set_yticks([])
    axes.set_ylabel(label, rotation=0, ha="right", va="center")


def comparison(task: MachineTask, rows: Sequence[Accuracy], count: int, sheet: Sheet) -> None:
    """Draw each model's share of right answers against the input's length."""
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
    integer_ticks(axes.xaxis)
    sheet.legend([*entries, (line, "guessing")])
