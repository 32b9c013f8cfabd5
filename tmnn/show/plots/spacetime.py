"""The tapes over time, with a row for each step and a column for each cell.

`draw` paints them as an image. `draw_table` is for TikZ, and sets them as a textbook's table. TeX takes a
moment for each shape, so the table has fewer rows. In both, cells too small for a letter show only a colour.
"""

from collections import Counter
from itertools import groupby, pairwise, zip_longest
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.gridspec import GridSpec
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from tmnn.show.plots.graph import textbook_symbol
from tmnn.show.plots.layout import width_of
from tmnn.show.plots.sampling import PlottedRun, Sample, head_cells
from tmnn.show.plots.style import (
    FAINT,
    GREY,
    INK,
    PAPER,
    RED,
    Floats,
    Sheet,
    integer_ticks,
    lightness,
    palette,
)
from tmnn.show.plots.tikz import Pen, TikzPen, names_of_states

_MOST_ROWS, _MOST_COLUMNS, _MOST_KEYS, _MOST_STATES = 600, 900, 40, 14
# The picture's lengths are in inches. The tapes share `_WIDTH` by `_HEIGHT`, but up to `_FEW_ROWS` rows may
# take `_TALL_HEIGHT`, so that they can be lettered. Up to `_MOST_IN_A_ROW` tapes stand side by side.
_WIDTH, _HEIGHT, _TALL_HEIGHT, _FEW_ROWS, _MOST_IN_A_ROW = 7.0, 5.2, 8, 60, 4
_NARROWEST_FIGURE, _NARROWEST_PANEL, _LOWEST_PANEL = 5.5, 1.5, 0.4
# The margins: for the axis of steps, between columns of panels, for a panel's title and its axis of cells,
# and for one key of the legend.
_FOR_STEP_AXIS, _PANEL_GAP, _FOR_PANEL_LABELS, _KEY_WIDTH, _KEY_HEIGHT = 0.9, 0.2, 0.7, 0.85, 0.22
# The width of the panel beside the tapes, and the bounds on a cell's side.
_FOR_STATES, _FOR_TRANSITIONS = 1.5, 2.4
_LARGEST_CELL, _SMALLEST_LETTERED = 0.36, 0.125

# An image with a logarithmic axis has this many rows of pixels.
_FINE_ROWS = 1_500

_MOST_TABLE_ROWS, _MOST_CELLS = 50, 60
_MOST_SHADED_ROWS, _MOST_SHADED_COLUMNS, _SHADES = 100, 100, 51
# The table's lengths are in points. `_SIZE` is that of its font, and `_HEAD` is the colour of the head's
# cell.
_CELL, _SHADED_CELL, _SIZE, _GAP, _MARGIN, _HEADING = 14, 3.5, 9, 10, 6, 18
_HEAD = "#fbe3a4"


class TapeHistory(NamedTuple):
    """One tape at each sampled step. A row is a first cell and the symbols from there on, with blanks around.

    `heads` has the head's cell in each row, and `cells` is the range that is drawn.
    """

    rows: list[tuple[int, str]]
    heads: list[int]
    cells: range


class PanelGrid(NamedTuple):
    """The tapes' panels stand `across` to a row. Any states take a further column of the `grid`.

    A cell's sides are in inches, and a column of pixels shows the mean colour of `blended` cells.
    """

    grid: GridSpec
    across: int
    cell_width: float
    cell_height: float
    blended: int
    keys_per_line: int


class TimeAxis:
    """Row i lies between `edges[i]` and `edges[i + 1]`, and `thinnest` is the least height over the mean.

    On a logarithmic axis step s is at log(1 + s), so that step 0 has a place. Rows meet between their steps.
    """

    def __init__(self, sample: Sample) -> None:
        """Place the edges between the sampled rows, and the two outer edges a little beyond the ends."""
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

    def pixel_rows(self) -> NDArray[np.intp]:
        """For each row of pixels, the sampled row that it shows. On a logarithmic axis, early rows repeat."""
        if not self._logarithmic:
            return np.arange(len(self._steps))
        # Every other point of this grid is the middle of a row of pixels.
        places = np.linspace(self.edges[0], self.edges[-1], 2 * _FINE_ROWS + 1)[1::2]
        return np.searchsorted(self.edges, places) - 1

    def label(self, axes: Axes) -> None:
        """Name the y axis and set its ticks. On a logarithmic axis they are placed here, at round steps."""
        axes.set_ylabel("step (log)" if self._logarithmic else "step")
        if not self._logarithmic:
            integer_ticks(axes.yaxis, 8)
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


def tape_histories(plotted: PlottedRun, sample: Sample) -> list[TapeHistory]:
    """Each tape that is shown, with every sampled row placed by where its head is."""
    blank, histories = plotted.net.encoding.blank, []
    for tape, heads in enumerate(zip(*head_cells(plotted, sample), strict=True)):
        rows = []
        for head, stacks in zip(heads, sample.rows.values(), strict=True):
            # Tape t is stacks 2t and 2t + 1, each with its top first. The head's cell tops the right one.
            left, right = (stack.rstrip(blank) for stack in stacks[2 * tape : 2 * tape + 2])
            rows.append((head - len(left), left[::-1] + (right or blank)))
        first, last = min(at for at, _ in rows), max(at + len(symbols) for at, symbols in rows)
        margin = 1 + (last - first) // 100
        histories.append(TapeHistory(rows, list(heads), range(first - margin, last + margin)))
    return histories[: plotted.tapes]


def colours_of(tapes: list[TapeHistory], blank: str) -> dict[str, Floats]:
    """A colour for each symbol that occurs, with the blank first."""
    seen = sorted({symbol for tape in tapes for _, symbols in tape.rows for symbol in set(symbols)} - {blank})
    return {blank: np.array(to_rgb(PAPER)), **dict(zip(seen, palette(len(seen)), strict=True))}


def draw(sheet: Sheet, plotted: PlottedRun) -> None:
    """Paint each tape in a panel of its own, with the states beside each row of panels if they are asked for.

    If the cells are large enough, they are `lettered` with their symbols. Otherwise only the head is marked.
    """
    sample = plotted.sample(_MOST_ROWS)
    tapes, time = tape_histories(plotted, sample), TimeAxis(sample)
    colours = colours_of(tapes, plotted.net.encoding.blank)
    key_count = len(_legend_entries(sheet, colours, boxed=True))
    panels = _size_figure(sheet, plotted, sample, tapes, key_count)
    # On a logarithmic axis the rows differ in height, and the thinnest decides what fits.
    row_height = panels.cell_height * time.thinnest
    cell_size = min(panels.cell_width, row_height)
    lettered = cell_size >= _SMALLEST_LETTERED - 1e-9
    for number, tape in enumerate(tapes):
        row, column = divmod(number, panels.across)
        axes = sheet.figure.add_subplot(panels.grid[row, column])
        _paint(axes, tape, colours, time, panels.blended)
        if lettered:
            _write_symbols(sheet, axes, tape, colours, time, cell_size)
            if panels.grid.ncols == 1 and not sample.logarithmic:
                axes.set_aspect(row_height / panels.cell_width / sample.stride)
        else:
            _mark_heads(axes, tape, time, cell_size)
        axes.set(xlabel="cell", title=plotted.tape_title(number))
        integer_ticks(axes.xaxis, max(4, 8 // panels.across))
        time.label(axes)
        axes.yaxis.set_visible(column == 0)
        if plotted.excerpt.state and column == 0:
            state_axes = sheet.figure.add_subplot(panels.grid[row, panels.across], sharey=axes)
            _show_states(sheet, state_axes, sample, time, row_height)
    sheet.legend(_legend_entries(sheet, colours, boxed=lettered), panels.keys_per_line)


def _size_figure(
    sheet: Sheet, plotted: PlottedRun, sample: Sample, tapes: list[TapeHistory], key_count: int
) -> PanelGrid:
    """Begin the sheet at the size that the cells and the margins need, and divide it into panels.

    Lengths are in inches. The panels stand `across` by `down`, over a legend of `key_count` keys.
    """
    across = len(tapes) if len(tapes) <= _MOST_IN_A_ROW else ceil(sqrt(2 * len(tapes)))
    down, rows = ceil(len(tapes) / across), len(sample.rows)
    # `spans` has the width of each column of panels, in cells. None is under a quarter of the widest.
    spans = [max(len(tape.cells) for tape in tapes[column::across]) for column in range(across)]
    spans = [max(span, max(spans) // 4) for span in spans]
    cells, blended = sum(spans), ceil(sum(spans) / _MOST_COLUMNS)
    cell_width = min(_LARGEST_CELL, max(_WIDTH, _NARROWEST_PANEL * across) / cells)
    cell_height = min(_LARGEST_CELL, (_HEIGHT if rows > _FEW_ROWS else _TALL_HEIGHT) / rows)

    state_width = _FOR_TRANSITIONS if sample.transitions else _FOR_STATES * plotted.excerpt.state
    side_margins = _FOR_STEP_AXIS + _PANEL_GAP * across + state_width
    width = max(_NARROWEST_FIGURE, cell_width * cells + side_margins)
    keys_per_line = min(key_count, int((sheet.frame.width or width) / _KEY_WIDTH))
    upright_margins = down * _FOR_PANEL_LABELS + _KEY_HEIGHT * ceil(key_count / keys_per_line)
    height = down * max(_LOWEST_PANEL, cell_height * rows) + upright_margins
    ending, sampled = sample.notes
    sampled += f" A column blends {blended:,} cells." * (blended > 1)
    height = sheet.begin(width, height, plotted.title, [ending, sampled.strip()])

    # A size that was asked for may leave the cells less room than they were planned with.
    cell_width = min(cell_width, (sheet.figure.get_figwidth() - side_margins) / cells)
    cell_height = min(cell_height, (height - upright_margins) / down / rows)
    state_span = cells * state_width / max(_NARROWEST_PANEL, cell_width * cells)
    ratios = [*spans, state_span] if plotted.excerpt.state else spans
    grid = sheet.figure.add_gridspec(down, len(ratios), width_ratios=ratios)
    return PanelGrid(grid, across, cell_width, cell_height, blended, keys_per_line)


def pixels_of(tape: TapeHistory, colours: dict[str, Floats], blended: int) -> Floats:
    """An RGB image with a row for each step, in which a pixel is the mean colour of `blended` cells."""
    # Each symbol is replaced by the character whose code is its colour's index, so numpy reads a row at once.
    table, numbers = np.array(list(colours.values())), {ord(s): at for at, s in enumerate(colours)}
    columns = ceil(len(tape.cells) / blended)
    image = np.empty((len(tape.rows), columns, 3))
    for pixels, (first, symbols) in zip(image, tape.rows, strict=True):
        # The row is padded on both sides with index 0, which is the blank's colour.
        row = ("\0" * (first - tape.cells.start) + symbols.translate(numbers)).ljust(columns * blended, "\0")
        cells = table[np.frombuffer(row.encode("utf-32-le"), dtype="<u4")]
        pixels[:] = cells.reshape(columns, blended, 3).mean(axis=1)
    return image


def _paint(axes: Axes, tape: TapeHistory, colours: dict[str, Floats], time: TimeAxis, blended: int) -> None:
    """Show the tape's image, with cell c centred on x = c and with time running downwards."""
    image, left = pixels_of(tape, colours, blended), tape.cells.start - 0.5
    extent = (left, left + image.shape[1] * blended, time.edges[-1], time.edges[0])
    axes.imshow(image[time.pixel_rows()], extent=extent, aspect="auto", interpolation="none")


def _write_symbols(
    sheet: Sheet, axes: Axes, tape: TapeHistory, colours: dict[str, Floats], time: TimeAxis, cell_size: float
) -> None:
    """Rule the cells, write each symbol in its cell, and frame the head's."""
    blank, size = next(iter(colours)), min(11, 52 * cell_size)
    axes.vlines(np.array(tape.cells[1:]) - 0.5, *axes.get_ylim(), color="white", linewidth=0.8)
    axes.hlines(time.edges[1:-1], *axes.get_xlim(), color="white", linewidth=0.8)
    rows = zip(tape.rows, tape.heads, pairwise(time.edges), strict=True)
    for (first, symbols), head, (top, bottom) in rows:
        for cell, symbol in enumerate(symbols, first):
            if symbol != blank and len(letter := sheet.symbol(symbol)) == 1:
                ink, y = INK if lightness(colours[symbol]) > 0.5 else "white", (top + bottom) / 2
                axes.text(cell, y, letter, color=ink, size=size, ha="center", va="center_baseline")
        # The head's frame is a dark line over a wider white one, so that it shows on any colour.
        for colour, width in [("white", 3.2), (INK, 1.5)]:
            frame = Rectangle((head - 0.5, top), 1, bottom - top, fill=False, ec=colour, lw=width)
            axes.add_patch(frame).set_zorder(6 - width)


def _mark_heads(axes: Axes, tape: TapeHistory, time: TimeAxis, cell_size: float) -> None:
    """Draw dots and not a line, since between two sampled rows the head may have been anywhere."""
    size = max(2.0, 50 * cell_size)
    axes.plot(tape.heads, time.middles, "o", color="white", markersize=size + 1, markeredgewidth=0)
    axes.plot(tape.heads, time.middles, "o", color=RED, markersize=size, markeredgewidth=0, gid="head")


def _show_states(sheet: Sheet, axes: Axes, sample: Sample, time: TimeAxis, row_height: float) -> None:
    """Each row's state by name, or where rows are too thin for that, as a dot in that state's column."""
    axes.set_title("rule" if sample.transitions and row_height >= _SMALLEST_LETTERED else "state")
    axes.yaxis.set_visible(False)
    if row_height >= _SMALLEST_LETTERED:
        axes.set_axis_off()
        # A transition's text begins with its state.
        for state, y, transition in zip_longest(sample.states, time.middles, sample.transitions):
            text = sheet.text(transition, 34) if transition else sheet.text(state or "", 20)
            axes.text(0, y, text, size=min(9, 60 * row_height), va="center_baseline")
        return
    # The commonest states get a column each, in order of first appearance. The rest share a last one.
    counts = Counter(sample.states)
    common = {state for state, _ in counts.most_common(_MOST_STATES - (len(counts) > _MOST_STATES))}
    columns = {state: at for at, state in enumerate(state for state in counts if state in common)}
    names = [sheet.text(state or "", 16) for state in columns]
    names += ["(the others)"] * (len(counts) > len(common))
    places = [columns.get(state, len(columns)) for state in sample.states]
    axes.plot(places, time.middles, "o", color=INK, markersize=2, markeredgewidth=0, gid="state")
    axes.set_xticks(range(len(names)), names, size=7, rotation=90 * (max(map(len, names)) > 2))
    axes.set_xlim(-0.5, len(names) - 0.5)


def _legend_entries(sheet: Sheet, colours: dict[str, Floats], *, boxed: bool) -> list[tuple[Artist, str]]:
    """The legend's keys: the head, as a frame if `boxed` and else a dot, then the blank and the symbols."""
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


def draw_table(pen: TikzPen, plotted: PlottedRun) -> None:
    """Columns for the step, the state and each tape. A cell is `across` by `down` points.

    If the cells are few, the table is `lettered`: each cell is a box with its symbol. Otherwise cells are
    only shaded, `blended` of them to a column, and a key below gives the symbols' colours.
    """
    sample = plotted.sample(_MOST_TABLE_ROWS)
    tapes = tape_histories(plotted, sample)
    if not (lettered := sum(len(tape.cells) for tape in tapes) <= _MOST_CELLS):
        # A state's name needs a row of full height.
        sample = sample if plotted.excerpt.state else plotted.sample(_MOST_SHADED_ROWS)
        tapes = tape_histories(plotted, sample)
    blended = 1 if lettered else ceil(sum(len(tape.cells) for tape in tapes) / _MOST_SHADED_COLUMNS)
    alphabet, colours = plotted.net.alphabet, colours_of(tapes, plotted.net.encoding.blank)
    letters = {symbol: pen.text(textbook_symbol(symbol, alphabet)) for symbol in alphabet}
    widest_letter = width_of([letters[symbol] for symbol in colours], _SIZE)
    across = max(_CELL, widest_letter) if lettered else _SHADED_CELL
    down = _CELL if lettered or plotted.excerpt.state else _SHADED_CELL

    steps = [f"{step:,}" for step in sample.rows]
    states = [pen.text(state or "", 24) for state in sample.states] if plotted.excerpt.state else []
    # `after_steps` is the x at which the column of steps ends, and `left` that at which the next tape begins.
    left = after_steps = _MARGIN + width_of([*steps, "step"], _SIZE)
    left += _GAP + (width_of([*states, "state"], _SIZE) + _GAP if states else 0)
    widths = [across * ceil(len(tape.cells) / blended) for tape in tapes]
    bottom = _HEADING + down * len(steps)
    key = [] if lettered else list(colours)[1:]
    notes = [*sample.notes, f"A column blends {blended:,} cells." * (blended > 1)]
    notes.append("The head's cell is framed." if lettered else "A dot is the head.")
    width = left + sum(widths) + _GAP * (len(tapes) - 1) + _MARGIN
    per_line = max(1, int((width - left) / (4 * _CELL)))
    pen.begin(width, bottom + _MARGIN + _CELL * ceil(len(key) / per_line), plotted.title, notes)

    pen.write((after_steps, _HEADING / 2), "step", _SIZE, "right", GREY)
    # Rows that are too low for a number have one only on every tenth.
    for row in range(0, len(steps), 1 if down == _CELL else 10):
        pen.write((after_steps, _HEADING + down * (row + 0.5)), steps[row], _SIZE, "right", GREY)
    for row, state in enumerate(["state", *names_of_states(states)] if states else []):
        at = after_steps + _GAP, _HEADING + down * (row - 0.5) if row else _HEADING / 2
        pen.write_latex(at, state, _SIZE, "left", INK if row else GREY)
    for number, symbol in enumerate(key):
        x, y = left + 4 * _CELL * (number % per_line), bottom + _CELL * (number // per_line + 0.8)
        pen.box((x + 4, y), (8, 8), 0, to_hex(tuple(colours[symbol])), None)
        pen.write((x + 12, y), letters[symbol], _SIZE, "left")
    for number, (tape, width) in enumerate(zip(tapes, widths, strict=True)):
        pen.write((left, _HEADING / 2), plotted.tape_title(number) or "tape", _SIZE, "left", GREY)
        if lettered:
            _table_letters(pen, tape, letters, left, across)
        else:
            _table_shades(pen, tape, pixels_of(tape, colours, blended), left, down, blended)
        left += width + _GAP


def _table_letters(pen: Pen, tape: TapeHistory, letters: dict[str, str], left: float, across: float) -> None:
    """Draw one tape as boxes `across` wide with their symbols, starting at x = `left`."""
    blank = next(iter(letters))
    for row, ((first, symbols), head) in enumerate(zip(tape.rows, tape.heads, strict=True)):
        y = _HEADING + _CELL * (row + 0.5)
        written = dict(enumerate(symbols, first))
        # The head's frame comes last, so that its neighbours do not cover it.
        for cell in sorted(tape.cells, key=head.__eq__):
            at, symbol = (left + across * (cell - tape.cells.start + 0.5), y), written.get(cell, blank)
            pen.box(at, (across, _CELL - 2), 0, *((_HEAD, INK) if cell == head else (None, FAINT)))
            pen.write(at, letters[symbol], _SIZE, ink=GREY if symbol == blank else INK)


def _table_shades(pen: Pen, tape: TapeHistory, image: Floats, left: float, down: float, blended: int) -> None:
    """Draw one tape's image in rows `down` high. Neighbours of one shade are a single box, to spare TeX."""
    rows, columns, _ = image.shape
    size = columns * _SHADED_CELL, rows * down
    pen.box((left + size[0] / 2, _HEADING + size[1] / 2), size, 0, PAPER, None)
    for row, pixels in enumerate(image):
        x = left
        for colour, alike in groupby(pixels, lambda pixel: _shade_of(pixel, blended)):
            width = _SHADED_CELL * len(list(alike))
            if colour != PAPER:
                pen.box((x + width / 2, _HEADING + down * (row + 0.5)), (width, down), 0, colour, None)
            x += width
    for row, head in enumerate(tape.heads):
        at = left + _SHADED_CELL * (head - tape.cells.start + 0.5) / blended, _HEADING + down * (row + 0.5)
        pen.box(at, (2.5, 2.5), 1.25, RED, None)


def _shade_of(pixel: Floats, blended: int) -> str:
    """The pixel's colour in hexadecimal. Blended colours are rounded, so that more neighbours are equal."""
    exact = to_hex(tuple(pixel))
    return exact if exact == PAPER or blended == 1 else to_hex(tuple(np.round(pixel * _SHADES) / _SHADES))
