"""The tapes are drawn over time, with a row for each step and a column for each cell."""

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

_MOST_ROWS, _MOST_COLUMNS, _MOST_KEYS = 600, 900, 40
_WIDTH, _HEIGHT = 7.0, 5.2  # inches for the tapes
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


def draw(sheet: Sheet, scene: Scene) -> None:
    sample, blank = scene.sample(_MOST_ROWS), scene.net.encoding.blank
    tapes = strips(scene, sample)
    seen = sorted({symbol for tape in tapes for _, symbols in tape.rows for symbol in set(symbols)} - {blank})
    colours = {blank: np.array(to_rgb(PAPER)), **dict(zip(seen, palette(len(seen)), strict=True))}

    across = len(tapes) if len(tapes) <= 4 else ceil(sqrt(2 * len(tapes)))
    down = ceil(len(tapes) / across)
    spans = [max(len(tape.cells) for tape in tapes[column::across]) for column in range(across)]
    spans = [max(span, max(spans) // 4) for span in spans]
    cell_width = min(_LARGEST_CELL, max(_WIDTH, 1.5 * across) / sum(spans))
    cell_height = min(_LARGEST_CELL, (_HEIGHT if len(sample.rows) > 60 else 8) / len(sample.rows))
    lettered = min(cell_width, cell_height) >= _SMALLEST_LETTERED
    blended = ceil(sum(spans) / _MOST_COLUMNS)

    keys = _keys(sheet, colours, boxed=lettered)
    width = max(5.5, cell_width * sum(spans) + 0.9 + 0.2 * across)
    per_line = min(len(keys), int(width / 0.85))
    height = down * (max(0.4, cell_height * len(sample.rows)) + 0.7) + 0.22 * ceil(len(keys) / per_line)
    *notes, sampled = sample.notes
    notes.append(f"{sampled} A column blends {blended:,} cells.".strip() if blended > 1 else sampled)
    sheet.begin(width, height, scene.title, notes)
    grid = sheet.figure.add_gridspec(down, across, width_ratios=spans)
    for number, tape in enumerate(tapes):
        axes = sheet.figure.add_subplot(grid[divmod(number, across)])
        _paint(axes, tape, colours, sample.stride, blended)
        if lettered:
            _letter(sheet, axes, tape, colours, sample.stride, min(cell_width, cell_height))
            if len(tapes) == 1:
                axes.set_aspect(cell_height / cell_width / sample.stride)
        else:
            _trace_head(axes, tape, sample.stride, min(cell_width, cell_height))
        axes.set(xlabel="cell", ylabel="step", title=scene.tape_title(number))
        count_along(axes.xaxis, max(4, 8 // across))
        count_along(axes.yaxis, 8)
        axes.yaxis.set_visible(number % across == 0)
    sheet.legend(keys, per_line)


def _paint(axes: Axes, tape: Strip, colours: dict[str, Floats], stride: int, blended: int) -> None:
    """Each symbol becomes the character of its colour's number, so that numpy can read a row at once."""
    table, numbers = np.array(list(colours.values())), {ord(s): at for at, s in enumerate(colours)}
    columns = ceil(len(tape.cells) / blended)
    image = np.empty((len(tape.rows), columns, 3))
    for pixels, (first, symbols) in zip(image, tape.rows, strict=True):
        row = ("\0" * (first - tape.cells.start) + symbols.translate(numbers)).ljust(columns * blended, "\0")
        cells = table[np.frombuffer(row.encode("utf-32-le"), dtype="<u4")]
        pixels[:] = cells.reshape(columns, blended, 3).mean(axis=1)
    left = tape.cells.start - 0.5
    extent = (left, left + columns * blended, (len(tape.rows) - 0.5) * stride, -0.5 * stride)
    axes.imshow(image, extent=extent, aspect="auto", interpolation="none")


def _letter(
    sheet: Sheet, axes: Axes, tape: Strip, colours: dict[str, Floats], stride: int, cell_size: float
) -> None:
    blank, size = next(iter(colours)), min(11, 52 * cell_size)
    axes.vlines(np.array(tape.cells[1:]) - 0.5, *axes.get_ylim(), color="white", linewidth=0.8)
    axes.hlines((np.arange(1, len(tape.rows)) - 0.5) * stride, *axes.get_xlim(), color="white", linewidth=0.8)
    for row, ((first, symbols), head) in enumerate(zip(tape.rows, tape.heads, strict=True)):
        for cell, symbol in enumerate(symbols, first):
            if symbol != blank and len(letter := sheet.symbol(symbol)) == 1:
                ink = INK if lightness(colours[symbol]) > 0.5 else "white"
                axes.text(cell, row * stride, letter, color=ink, size=size, ha="center", va="center_baseline")
        for colour, width in [("white", 3.2), (INK, 1.5)]:
            corner = (head - 0.5, (row - 0.5) * stride)
            axes.add_patch(Rectangle(corner, 1, stride, fill=False, ec=colour, lw=width, zorder=6 - width))


def _trace_head(axes: Axes, tape: Strip, stride: int, cell_size: float) -> None:
    """Draw dots and not a line, since between two sampled rows the head may have been anywhere."""
    rows, size = np.arange(len(tape.heads)) * stride, max(2.0, 50 * cell_size)
    axes.plot(tape.heads, rows, "o", color="white", markersize=size + 1, markeredgewidth=0)
    axes.plot(tape.heads, rows, "o", color=RED, markersize=size, markeredgewidth=0, gid="head")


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
