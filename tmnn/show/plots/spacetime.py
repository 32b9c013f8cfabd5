"""The tapes over time, with a row for each step and a column for each cell.

`draw` paints them as an image. `draw_table` is for TikZ, and sets them as a textbook's table. TeX takes a
moment for each shape, so the table has fewer rows. In both, cells too small for a letter show only a colour.

A `PlottedRun` is a net with its input (`sampling.py`), and its `excerpt.state` says whether to show states.
Its `sample(n)` gives a `Sample` of up to about n `rows`, which map every `stride`th step to its stacks, or
ever sparser steps if it is `logarithmic`. It has the `states` at those steps too. A `Sheet` is a matplotlib
figure, and a `Pen` draws boxes and words at points x + yi, with y growing downwards.
`Pen.box` takes the top left corner, the size, the corners' radius, the fill and the edge's colour.
`text(words, n)`, of a sheet or a pen, makes words safe to draw and cuts them to n characters.
"""

from collections import Counter
from itertools import groupby, pairwise, zip_longest
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from tmnn.show.plots import style
from tmnn.show.plots.graph import textbook_symbol
from tmnn.show.plots.layout import width_of
from tmnn.show.plots.options import POINTS_IN_AN_INCH
from tmnn.show.plots.sampling import PlottedRun, Sample, head_cells
from tmnn.show.plots.style import FAINT, GREY, INK, PAPER, RED, Floats, Sheet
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
    """One tape at each sampled step. A row (3, "ab") has `a` in cell 3, `b` in cell 4, and blanks elsewhere.

    `heads` has the head's cell in each row, and `cells` is the range that is drawn.
    """

    rows: list[tuple[int, str]]
    heads: list[int]
    cells: range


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
    # This drops a last tape of guesses, if tmnn added it to an automaton whose author knows of none.
    return histories[: plotted.tapes]


def colours_of(tapes: list[TapeHistory], blank: str) -> dict[str, Floats]:
    """A colour for each symbol that occurs, with the blank first."""
    seen = sorted({symbol for tape in tapes for _, symbols in tape.rows for symbol in set(symbols)} - {blank})
    return {blank: np.array(to_rgb(PAPER)), **dict(zip(seen, style.palette(len(seen)), strict=True))}


def draw(sheet: Sheet, plotted: PlottedRun) -> None:
    """Paint each tape in a panel of its own, with the states beside each row of panels if they are asked for.

    If the cells are large enough, they are `lettered` with their symbols. Otherwise only the head is marked.
    On the axis of time, row i lies between `edges[i]` and `edges[i + 1]`. Lengths are in inches.
    """
    sample = plotted.sample(_MOST_ROWS)
    tapes, edges = tape_histories(plotted, sample), _row_edges(sample)
    colours, middles = colours_of(tapes, plotted.net.encoding.blank), (edges[:-1] + edges[1:]) / 2
    # The panels stand `across` by `down`. `spans` has the width of each column of them, in cells. None is
    # under a quarter of the widest. A column of pixels shows the mean colour of `blended` cells.
    across = len(tapes) if len(tapes) <= _MOST_IN_A_ROW else ceil(sqrt(2 * len(tapes)))
    spans = [max(len(tape.cells) for tape in tapes[column::across]) for column in range(across)]
    spans = [max(span, max(spans) // 4) for span in spans]
    down, blended = ceil(len(tapes) / across), ceil(sum(spans) / _MOST_COLUMNS)
    state_width = _FOR_TRANSITIONS if sample.transitions else _FOR_STATES * plotted.excerpt.state
    cell_width, cell_height = _begin(sheet, plotted, sample, spans, down, state_width, len(colours) + 1)
    # The grid's ratios are in cells, so the width of the states' panel is converted from inches.
    state_span = sum(spans) * state_width / max(_NARROWEST_PANEL, cell_width * sum(spans))
    ratios = [*spans, state_span] if state_width else spans
    grid = sheet.figure.add_gridspec(down, len(ratios), width_ratios=ratios)
    # On a logarithmic axis the rows differ in height, and the thinnest decides what fits.
    row_height = cell_height * np.diff(edges).min() / np.diff(edges).mean()
    cell_size = min(cell_width, row_height)
    lettered = cell_size >= _SMALLEST_LETTERED - 1e-9
    for number, tape in enumerate(tapes):
        row, column = divmod(number, across)
        axes = sheet.figure.add_subplot(grid[row, column], xlabel="cell", title=plotted.tape_title(number))
        _paint(axes, tape, pixels_of(tape, colours, blended), blended, sample)
        if lettered:
            _write_symbols(sheet, axes, tape, colours, edges, cell_size)
            if grid.ncols == 1 and not sample.logarithmic:
                axes.set_aspect(row_height / cell_width / sample.stride)
        else:
            _mark_heads(axes, tape, middles, cell_size)
        style.integer_ticks(axes.xaxis, max(4, 8 // across))
        _label_steps(axes, sample)
        axes.yaxis.set_visible(column == 0)
        if state_width and column == 0:
            state_axes = sheet.figure.add_subplot(grid[row, across], sharey=axes)
            _show_states(sheet, state_axes, sample, middles, row_height)
    _legend(sheet, colours, boxed=lettered)


def _begin(
    sheet: Sheet, plotted: PlottedRun, sample: Sample, spans: list[int], down: int, aside: float, keys: int
) -> tuple[float, float]:
    """Begin the sheet at the size that the cells and the margins need, and give a cell's width and height.

    The panels are `spans` cells wide, and stand in `down` rows. The states take `aside` inches beside them,
    and a legend of so many `keys` goes below.
    """
    cells, rows, blended = sum(spans), len(sample.rows), ceil(sum(spans) / _MOST_COLUMNS)
    cell_width = min(_LARGEST_CELL, max(_WIDTH, _NARROWEST_PANEL * len(spans)) / cells)
    cell_height = min(_LARGEST_CELL, (_HEIGHT if rows > _FEW_ROWS else _TALL_HEIGHT) / rows)
    side_margins = _FOR_STEP_AXIS + _PANEL_GAP * len(spans) + aside
    width = max(_NARROWEST_FIGURE, cell_width * cells + side_margins)
    # Beside the symbols, the legend has 3 keys: the head, the blank and "n more". `frame.width` is the
    # width that the user asked for, if any.
    key_lines = ceil(min(keys, _MOST_KEYS + 3) / int((sheet.frame.width or width) / _KEY_WIDTH))
    upright_margins = down * _FOR_PANEL_LABELS + _KEY_HEIGHT * key_lines
    height = down * max(_LOWEST_PANEL, cell_height * rows) + upright_margins
    # These are sentences on how the run ended, and on how it was sampled, if it was.
    ending, sampled = sample.notes
    sampled += f" A column blends {blended:,} cells." * (blended > 1)
    page = sheet.begin(width, height, plotted.title, [ending, sampled.strip()])
    # A size that was asked for may leave the cells less room than they were planned with. `page.room` is the
    # height below the title and the notes, in points.
    cell_width = min(cell_width, (page.width / POINTS_IN_AN_INCH - side_margins) / cells)
    return cell_width, min(cell_height, (page.room / POINTS_IN_AN_INCH - upright_margins) / down / rows)


def _row_edges(sample: Sample) -> Floats:
    """Where the rows meet on the axis of time, which is between their steps, and its two ends.

    On a logarithmic axis step s is at log(1 + s), so that step 0 has a place.
    """
    steps = np.array(list(sample.rows), float)
    if not sample.logarithmic:
        return np.array(steps[0] + sample.stride * (np.arange(len(steps) + 1) - 0.5))
    return np.log1p([steps[0] - 0.25, *(steps[:-1] + steps[1:]) / 2, steps[-1] + sample.stride / 2])


def _label_steps(axes: Axes, sample: Sample) -> None:
    """Name the y axis and set its ticks.

    A logarithmic axis gets the first of these that gives four ticks: the powers of ten, those times 1, 2 and
    5, or else evenly spaced steps.
    """
    axes.set_ylabel("step (log)" if sample.logarithmic else "step")
    if not sample.logarithmic:
        style.integer_ticks(axes.yaxis, 8)
        return
    first, last, powers = min(sample.rows), max(sample.rows), [10**power for power in range(19)]
    finer = [factor * power for power in powers for factor in (1, 2, 5)]
    even = MaxNLocator(6, integer=True, min_n_ticks=1).tick_values(first, last)
    for candidates in ([0, *powers], [0, *finer], even):
        if len(ticks := [round(step) for step in candidates if first <= step <= last]) > 3:
            break
    axes.set_yticks(np.log1p(np.array(ticks, float)), [f"{step:,}" for step in ticks])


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


def _paint(axes: Axes, tape: TapeHistory, image: Floats, blended: int, sample: Sample) -> None:
    """Show the tape's image, with cell c centred on x = c and with time running downwards."""
    edges, left = _row_edges(sample), tape.cells.start - 0.5
    if sample.logarithmic:
        # Pixels are all equally high, so each shows the row that its middle lies in, and early rows repeat.
        middles = np.linspace(edges[0], edges[-1], 2 * _FINE_ROWS + 1)[1::2]
        image = image[np.searchsorted(edges, middles) - 1]
    extent = (left, left + image.shape[1] * blended, edges[-1], edges[0])
    axes.imshow(image, extent=extent, aspect="auto", interpolation="none")


def _mark_heads(axes: Axes, tape: TapeHistory, middles: Floats, cell_size: float) -> None:
    """Mark the head in each row. `middles` has the rows' y, and `cell_size` is in inches.

    It gets dots and not a line, since between two sampled rows the head may have been anywhere.
    """
    size = max(2.0, 50 * cell_size)
    axes.plot(tape.heads, middles, "o", color="white", markersize=size + 1, markeredgewidth=0)
    axes.plot(tape.heads, middles, "o", color=RED, markersize=size, markeredgewidth=0, gid="head")


def _write_symbols(
    sheet: Sheet, axes: Axes, tape: TapeHistory, colours: dict[str, Floats], edges: Floats, cell_size: float
) -> None:
    """Rule the cells, write each symbol in its cell, and frame the head's.

    Row i lies between `edges[i]` and `edges[i + 1]`. The first key of `colours` is the blank. `cell_size` is
    in inches, and the font's size in points. A symbol that has to be spelled out as an escape is left out.
    """
    blank, size = next(iter(colours)), min(11, 52 * cell_size)
    axes.vlines(np.array(tape.cells[1:]) - 0.5, *axes.get_ylim(), color="white", linewidth=0.8)
    axes.hlines(edges[1:-1], *axes.get_xlim(), color="white", linewidth=0.8)
    for (first, symbols), head, (top, bottom) in zip(tape.rows, tape.heads, pairwise(edges), strict=True):
        for cell, symbol in enumerate(symbols, first):
            if symbol != blank and len(letter := sheet.symbol(symbol)) == 1:
                ink, y = INK if style.lightness(colours[symbol]) > 0.5 else "white", (top + bottom) / 2
                axes.text(cell, y, letter, color=ink, size=size, ha="center", va="center_baseline")
        # The head's frame is a dark line over a wider white one, so that it shows on any colour. The z-order
        # puts every thin line above every wide one, even that of the next row.
        for colour, width in [("white", 3.2), (INK, 1.5)]:
            frame = Rectangle((head - 0.5, top), 1, bottom - top, fill=False, ec=colour, lw=width)
            axes.add_patch(frame).set_zorder(6 - width)


def _show_states(sheet: Sheet, axes: Axes, sample: Sample, middles: Floats, row_height: float) -> None:
    """Each row's state by name, or where rows are too thin for that, as a dot in that state's column.

    `middles` has the rows' y, and `row_height` is in inches. If the sample has `transitions`, which are the
    texts of an automaton's steps, those are written in place of the names.
    """
    axes.set_title("rule" if sample.transitions and row_height >= _SMALLEST_LETTERED else "state")
    axes.yaxis.set_visible(False)
    if row_height >= _SMALLEST_LETTERED:
        axes.set_axis_off()
        # A transition's text begins with its state.
        for state, y, transition in zip_longest(sample.states, middles, sample.transitions):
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
    axes.plot(places, middles, "o", color=INK, markersize=2, markeredgewidth=0, gid="state")
    axes.set_xticks(range(len(names)), names, size=7, rotation=90 * (max(map(len, names)) > 2))
    axes.set_xlim(-0.5, len(names) - 0.5)


def _legend(sheet: Sheet, colours: dict[str, Floats], *, boxed: bool) -> None:
    """Its keys are the head, as a frame if `boxed` and else a dot, then the blank and the symbols."""
    blank, *others = colours
    box, dot = Patch(fill=False, edgecolor=INK, linewidth=1.5), Line2D([], [], c=RED, ls="", marker="o")
    keys = [(Patch(facecolor=PAPER, edgecolor=FAINT), f"{sheet.symbol(blank)} (blank)")]
    keys += [(Patch(facecolor=tuple(colours[each])), sheet.symbol(each)) for each in others[:_MOST_KEYS]]
    if len(others) > _MOST_KEYS:
        keys.append((Patch(visible=False), f"{len(others) - _MOST_KEYS:,} more"))
    sheet.legend([(box if boxed else dot, "head"), *keys], int(sheet.figure.get_figwidth() / _KEY_WIDTH))


def draw_table(pen: TikzPen, plotted: PlottedRun) -> None:
    """Draw the run as a table with columns for the step, the state and each tape.

    A cell is `across` by `down` points. If the cells are few, the table is `lettered`: each cell is a box
    with its symbol. Otherwise cells are only shaded, `blended` of them to a column, and a key below gives the
    symbols' colours.
    """
    sample = plotted.sample(_MOST_TABLE_ROWS)
    tapes = tape_histories(plotted, sample)
    if not (lettered := sum(len(tape.cells) for tape in tapes) <= _MOST_CELLS):
        # A state's name needs a row of full height.
        sample = sample if plotted.excerpt.state else plotted.sample(_MOST_SHADED_ROWS)
        tapes = tape_histories(plotted, sample)
    blended = 1 if lettered else ceil(sum(len(tape.cells) for tape in tapes) / _MOST_SHADED_COLUMNS)
    alphabet, colours = plotted.net.alphabet, colours_of(tapes, plotted.net.encoding.blank)
    # `textbook_symbol` shows the blank as □, and `width_of` estimates the widest of some texts.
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
    height = bottom + _MARGIN + _CELL * ceil(len(key) / per_line)
    pen.begin_diagram(complex(width, height), plotted.title, notes)

    # These are the y of the heading and of each row, times i.
    heading, middles = 0.5j * _HEADING, [1j * (_HEADING + down * (row + 0.5)) for row in range(len(steps))]
    pen.write(after_steps + heading, "step", _SIZE, "right", GREY)
    # Rows that are too low for a number have one only on every tenth.
    for row in range(0, len(steps), 1 if down == _CELL else 10):
        pen.write(after_steps + middles[row], steps[row], _SIZE, "right", GREY)
    if states:
        pen.write(after_steps + _GAP + heading, "state", _SIZE, "left", GREY)
    # `names_of_states` gives each name as LaTeX, such as q₁ for `q1`.
    for y, state in zip(middles, names_of_states(states), strict=False):
        pen.write_latex(after_steps + _GAP + y, state, _SIZE, "left")
    for number, symbol in enumerate(key):
        at = complex(left + 4 * _CELL * (number % per_line), bottom + _CELL * (number // per_line + 0.8))
        pen.box(at - 4j, 8 + 8j, 0, to_hex(tuple(colours[symbol])), None)
        pen.write(at + 12, letters[symbol], _SIZE, "left")
    for number, (tape, width) in enumerate(zip(tapes, widths, strict=True)):
        pen.write(left + heading, plotted.tape_title(number) or "tape", _SIZE, "left", GREY)
        if lettered:
            _table_letters(pen, tape, letters, left, across)
        else:
            _table_shades(pen, tape, pixels_of(tape, colours, blended), left, down, blended)
        left += width + _GAP


def _table_letters(pen: Pen, tape: TapeHistory, letters: dict[str, str], left: float, across: float) -> None:
    """Draw one tape as boxes `across` wide with their symbols, starting at x = `left`.

    `letters` maps each symbol to its text, with the blank first.
    """
    blank, size = next(iter(letters)), complex(across, _CELL - 2)
    for row, ((first, symbols), head) in enumerate(zip(tape.rows, tape.heads, strict=True)):
        start, written = complex(left, _HEADING + _CELL * (row + 0.5)), dict(enumerate(symbols, first))
        # The head's frame comes last, so that its neighbours do not cover it.
        for cell in sorted(tape.cells, key=head.__eq__):
            at, symbol = start + across * (cell - tape.cells.start + 0.5), written.get(cell, blank)
            pen.box(at - size / 2, size, 0, *((_HEAD, INK) if cell == head else (None, FAINT)))
            pen.write(at, letters[symbol], _SIZE, ink=GREY if symbol == blank else INK)


def _table_shades(pen: Pen, tape: TapeHistory, image: Floats, left: float, down: float, blended: int) -> None:
    """Draw one tape's image from x = `left`, in rows `down` high, with a dot for each head.

    Neighbours of one shade are a single box, to spare TeX. Blended colours are rounded, so more are equal.
    """
    pen.box(left + 1j * _HEADING, _SHADED_CELL * image.shape[1] + 1j * down * len(image), 0, PAPER, None)
    shades = np.round(image * _SHADES) / _SHADES if blended > 1 else image
    # The blank's colour, `PAPER`, is not rounded, so that it is still recognised and skipped below.
    shades = np.where(np.isclose(image, to_rgb(PAPER)).all(axis=2, keepdims=True), image, shades)
    for row, (pixels, head) in enumerate(zip(shades.tolist(), tape.heads, strict=True)):
        corner = start = complex(left, _HEADING + down * row)
        for colour, alike in groupby(map(to_hex, pixels)):
            width = _SHADED_CELL * len(list(alike))
            if colour != PAPER:
                pen.box(corner, complex(width, down), 0, colour, None)
            corner += width
        dot = start + complex(_SHADED_CELL * (head - tape.cells.start + 0.5) / blended, down / 2)
        pen.box(dot - 1.25 - 1.25j, 2.5 + 2.5j, 1.25, RED, None)
