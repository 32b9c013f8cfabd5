"""The tapes are drawn over time, with a row for each step and a column for each cell."""

from collections import Counter
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from tmnn.views.plots.heads import head_cells
from tmnn.views.plots.scene import Sample, Scene
from tmnn.views.plots.style import FAINT, INK, PAPER, RED, Floats, Sheet, count_along, lightness, palette
from tmnn.views.plots.time_axis import TimeAxis

_MOST_ROWS, _MOST_COLUMNS, _MOST_KEYS, _MOST_STATES = 600, 900, 40, 14
_WIDTH, _HEIGHT = 7.0, 5.2  # inches for the tapes
_FOR_STATES = 1.5
_LARGEST_CELL, _SMALLEST_LETTERED = 0.36, 0.125


class Strip(NamedTuple):
    """One tape. Each row is its first cell and the symbols from there on; the other cells are blank."""

    rows: list[tuple[int, str]]
    heads: list[int]
    cells: range


def strips(scene: Scene, sample: Sample) -> list[Strip]:
    blank, found = scene.net.encoding.blank, []
    for tape, heads in enumerate(zip(*head_cells(scene, sample), strict=True)):
        rows = []
        for head, stacks in zip(heads, sample.rows.values(), strict=True):
            left, right = (stack.rstrip(blank) for stack in stacks[2 * tape : 2 * tape + 2])
            rows.append((head - len(left), left[::-1] + (right or blank)))
        first, last = min(at for at, _ in rows), max(at + len(symbols) for at, symbols in rows)
        spare = 1 + (last - first) // 100
        found.append(Strip(rows, list(heads), range(first - spare, last + spare)))
    return found


def colours_of(tapes: list[Strip], blank: str) -> dict[str, Floats]:
    """The blank's comes first."""
    seen = sorted({symbol for tape in tapes for _, symbols in tape.rows for symbol in set(symbols)} - {blank})
    return {blank: np.array(to_rgb(PAPER)), **dict(zip(seen, palette(len(seen)), strict=True))}


def draw(sheet: Sheet, scene: Scene) -> None:
    sample = scene.sample(_MOST_ROWS)
    tapes, time = strips(scene, sample), TimeAxis(sample)
    colours = colours_of(tapes, scene.net.encoding.blank)

    across = len(tapes) if len(tapes) <= 4 else ceil(sqrt(2 * len(tapes)))
    down = ceil(len(tapes) / across)
    spans = [max(len(tape.cells) for tape in tapes[column::across]) for column in range(across)]
    spans = [max(span, max(spans) // 4) for span in spans]
    cell_width = min(_LARGEST_CELL, max(_WIDTH, 1.5 * across) / sum(spans))
    cell_height = min(_LARGEST_CELL, (_HEIGHT if len(sample.rows) > 60 else 8) / len(sample.rows))
    blended = ceil(sum(spans) / _MOST_COLUMNS)
    beside = _FOR_STATES * scene.view.state
    width = max(5.5, cell_width * sum(spans) + 0.9 + 0.2 * across + beside)
    key_count = len(_keys(sheet, colours, boxed=True))
    per_line = min(key_count, int((sheet.frame.width or width) / 0.85))
    around = down * 0.7 + 0.22 * ceil(key_count / per_line)
    height = down * max(0.4, cell_height * len(sample.rows)) + around
    *notes, sampled = sample.notes
    notes.append(f"{sampled} A column blends {blended:,} cells.".strip() if blended > 1 else sampled)
    height = sheet.begin(width, height, scene.title, notes)

    # A size that was asked for may leave the cells less room than they were planned with.
    cell_width = min(cell_width, (sheet.figure.get_figwidth() - 0.9 - 0.2 * across - beside) / sum(spans))
    cell_height = min(cell_height, (height - around) / down / len(sample.rows)) * time.thinnest
    cell_size = min(cell_width, cell_height)
    lettered = cell_size >= _SMALLEST_LETTERED - 1e-9
    ratios = [*spans, *[sum(spans) * beside / max(1.5, cell_width * sum(spans))] * scene.view.state]
    grid = sheet.figure.add_gridspec(down, len(ratios), width_ratios=ratios)
    for number, tape in enumerate(tapes):
        axes = sheet.figure.add_subplot(grid[divmod(number, across)])
        _paint(axes, tape, colours, time, blended)
        if lettered:
            _letter(sheet, axes, tape, colours, time, cell_size)
            if len(ratios) == 1 and not sample.logarithmic:
                axes.set_aspect(cell_height / cell_width / sample.stride)
        else:
            _trace_head(axes, tape, time, cell_size)
        axes.set(xlabel="cell", title=scene.tape_title(number))
        count_along(axes.xaxis, max(4, 8 // across))
        time.label(axes)
        axes.yaxis.set_visible(number % across == 0)
        if scene.view.state and number % across == 0:
            beside_it = sheet.figure.add_subplot(grid[number // across, across], sharey=axes)
            _show_states(sheet, beside_it, sample, time, cell_height)
    sheet.legend(_keys(sheet, colours, boxed=lettered), per_line)


def pixels_of(tape: Strip, colours: dict[str, Floats], blended: int) -> Floats:
    """Each symbol becomes the character of its colour's number, so that numpy can read a row at once."""
    table, numbers = np.array(list(colours.values())), {ord(s): at for at, s in enumerate(colours)}
    columns = ceil(len(tape.cells) / blended)
    image = np.empty((len(tape.rows), columns, 3))
    for pixels, (first, symbols) in zip(image, tape.rows, strict=True):
        row = ("\0" * (first - tape.cells.start) + symbols.translate(numbers)).ljust(columns * blended, "\0")
        cells = table[np.frombuffer(row.encode("utf-32-le"), dtype="<u4")]
        pixels[:] = cells.reshape(columns, blended, 3).mean(axis=1)
    return image


def _paint(axes: Axes, tape: Strip, colours: dict[str, Floats], time: TimeAxis, blended: int) -> None:
    image, left = pixels_of(tape, colours, blended), tape.cells.start - 0.5
    extent = (left, left + image.shape[1] * blended, time.edges[-1], time.edges[0])
    axes.imshow(image[time.evenly()], extent=extent, aspect="auto", interpolation="none")


def _letter(
    sheet: Sheet, axes: Axes, tape: Strip, colours: dict[str, Floats], time: TimeAxis, cell_size: float
) -> None:
    blank, size = next(iter(colours)), min(11, 52 * cell_size)
    axes.vlines(np.array(tape.cells[1:]) - 0.5, *axes.get_ylim(), color="white", linewidth=0.8)
    axes.hlines(time.edges[1:-1], *axes.get_xlim(), color="white", linewidth=0.8)
    for (first, symbols), head, (top, bottom) in zip(
        tape.rows, tape.heads, pairwise(time.edges), strict=True
    ):
        for cell, symbol in enumerate(symbols, first):
            if symbol != blank and len(letter := sheet.symbol(symbol)) == 1:
                ink, y = INK if lightness(colours[symbol]) > 0.5 else "white", (top + bottom) / 2
                axes.text(cell, y, letter, color=ink, size=size, ha="center", va="center_baseline")
        for colour, width in [("white", 3.2), (INK, 1.5)]:
            corner = (head - 0.5, top)
            axes.add_patch(
                Rectangle(corner, 1, bottom - top, fill=False, ec=colour, lw=width, zorder=6 - width)
            )


def _trace_head(axes: Axes, tape: Strip, time: TimeAxis, cell_size: float) -> None:
    """Draw dots and not a line, since between two sampled rows the head may have been anywhere."""
    size = max(2.0, 50 * cell_size)
    axes.plot(tape.heads, time.middles, "o", color="white", markersize=size + 1, markeredgewidth=0)
    axes.plot(tape.heads, time.middles, "o", color=RED, markersize=size, markeredgewidth=0, gid="head")


def _show_states(sheet: Sheet, axes: Axes, sample: Sample, time: TimeAxis, row_height: float) -> None:
    """Each row's state by name, or where rows are too thin for that, as a dot in that state's column."""
    axes.set_title("state")
    axes.yaxis.set_visible(False)
    if row_height >= _SMALLEST_LETTERED:
        axes.set_axis_off()
        for state, y in zip(sample.states, time.middles, strict=True):
            axes.text(0, y, sheet.text(state or "", 20), size=min(9, 60 * row_height), va="center_baseline")
        return
    counts = Counter(sample.states)
    common = {state for state, _ in counts.most_common(_MOST_STATES - (len(counts) > _MOST_STATES))}
    columns = {state: at for at, state in enumerate(state for state in counts if state in common)}
    names = [sheet.text(state or "", 16) for state in columns] + ["(the others)"] * (
        len(counts) > len(common)
    )
    places = [columns.get(state, len(columns)) for state in sample.states]
    axes.plot(places, time.middles, "o", color=INK, markersize=2, markeredgewidth=0, gid="state")
    axes.set_xticks(range(len(names)), names, size=7, rotation=90 * (max(map(len, names)) > 2))
    axes.set_xlim(-0.5, len(names) - 0.5)


def _keys(sheet: Sheet, colours: dict[str, Floats], *, boxed: bool) -> list[tuple[Artist, str]]:
    blank, *others = colours
    box, dot = Patch(fill=False, edgecolor=INK, linewidth=1.5), Line2D([], [], c=RED, ls="", marker="o")
    keys: list[tuple[Artist, str]] = [
        (box if boxed else dot, "head"),
        (Patch(facecolor=PAPER, edgecolor=FAINT), f"{sheet.symbol(blank)} (blank)"),
        *((Patch(facecolor=tuple(colours[symbol])), sheet.symbol(symbol)) for symbol in others[:_MOST_KEYS]),
    ]
    if len(others) > _MOST_KEYS:
        keys.append((Patch(visible=False), f"{len(others) - _MOST_KEYS:,} more"))
    return keys
