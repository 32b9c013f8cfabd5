"""A run for TikZ: the tapes as a table with a row for each step, as a textbook has it.

TeX takes a moment for each shape, so this shows fewer rows than `spacetime` does. Where the tapes are too
wide for letters, cells become shades.
"""

from itertools import groupby
from math import ceil

import numpy as np
from matplotlib.colors import to_hex

from tmnn.views.plots.latex import stay_distinct
from tmnn.views.plots.pen import Pen, width_of
from tmnn.views.plots.scene import Scene
from tmnn.views.plots.spacetime import Strip, colours_of, pixels_of, strips
from tmnn.views.plots.style import FAINT, GREY, INK, PAPER, RED, Floats
from tmnn.views.plots.textbook import textbook_symbol

_MOST_ROWS, _MOST_CELLS = 50, 60
_MOST_SHADED_ROWS, _MOST_SHADED_COLUMNS, _SHADES = 100, 100, 51
_CELL, _SHADED_CELL, _SIZE, _GAP, _MARGIN, _HEADING = 14, 3.5, 9, 10, 6, 18
_HEAD = "#fbe3a4"


def draw(pen: Pen, scene: Scene) -> None:
    sample = scene.sample(_MOST_ROWS)
    tapes = strips(scene, sample)
    if not (lettered := sum(len(tape.cells) for tape in tapes) <= _MOST_CELLS):
        # A state's name needs a row of full height.
        sample = sample if scene.view.state else scene.sample(_MOST_SHADED_ROWS)
        tapes = strips(scene, sample)
    blended = 1 if lettered else ceil(sum(len(tape.cells) for tape in tapes) / _MOST_SHADED_COLUMNS)
    letters = {symbol: pen.text(textbook_symbol(symbol, scene.net.alphabet)) for symbol in scene.net.alphabet}
    colours = colours_of(tapes, scene.net.encoding.blank)
    across = (
        max(_CELL, width_of([letters[symbol] for symbol in colours], _SIZE)) if lettered else _SHADED_CELL
    )
    down = _CELL if lettered or scene.view.state else _SHADED_CELL

    steps = [f"{step:,}" for step in sample.rows]
    states = [pen.text(state or "", 24) for state in sample.states] if scene.view.state else []
    left = after_steps = _MARGIN + width_of([*steps, "step"], _SIZE)
    left += _GAP + (width_of([*states, "state"], _SIZE) + _GAP if states else 0)
    widths = [across * ceil(len(tape.cells) / blended) for tape in tapes]
    bottom = _HEADING + down * len(steps)
    key = [] if lettered else list(colours)[1:]
    notes = [*sample.notes, f"A column blends {blended:,} cells." * (blended > 1)]
    notes.append("The head's cell is framed." if lettered else "A dot is the head.")
    width = left + sum(widths) + _GAP * (len(tapes) - 1) + _MARGIN
    per_line = max(1, int((width - left) / (4 * _CELL)))
    pen.begin(width, bottom + _MARGIN + _CELL * ceil(len(key) / per_line), scene.title, notes)

    pen.write((after_steps, _HEADING / 2), "step", _SIZE, "right", GREY)
    for row in range(0, len(steps), ceil(_CELL / down) if down == _CELL else 10):
        pen.write((after_steps, _HEADING + down * (row + 0.5)), steps[row], _SIZE, "right", GREY)
    for row, state in enumerate(["state", *states] if states else []):
        at = after_steps + _GAP, _HEADING + down * (row - 0.5) if row else _HEADING / 2
        pen.write(at, state, _SIZE, "left", INK if row else GREY, state=stay_distinct(states))
    for number, symbol in enumerate(key):
        x, y = left + 4 * _CELL * (number % per_line), bottom + _CELL * (number // per_line + 0.8)
        pen.box((x + 4, y), (8, 8), 0, to_hex(tuple(colours[symbol])), None)
        pen.write((x + 12, y), letters[symbol], _SIZE, "left")
    for number, (tape, width) in enumerate(zip(tapes, widths, strict=True)):
        pen.write((left, _HEADING / 2), scene.tape_title(number) or "tape", _SIZE, "left", GREY)
        if lettered:
            _letter(pen, tape, letters, left, across)
        else:
            _shade(pen, tape, pixels_of(tape, colours, blended), left, down, blended)
        left += width + _GAP


def _letter(pen: Pen, tape: Strip, letters: dict[str, str], left: float, across: float) -> None:
    blank = next(iter(letters))
    for row, ((first, symbols), head) in enumerate(zip(tape.rows, tape.heads, strict=True)):
        y = _HEADING + _CELL * (row + 0.5)
        written = dict(enumerate(symbols, first))
        # The head's frame comes last, so that its neighbours do not cover it.
        for cell in sorted(tape.cells, key=head.__eq__):
            at, symbol = (left + across * (cell - tape.cells.start + 0.5), y), written.get(cell, blank)
            pen.box(at, (across, _CELL - 2), 0, *((_HEAD, INK) if cell == head else (None, FAINT)))
            pen.write(at, letters[symbol], _SIZE, ink=GREY if symbol == blank else INK)


def _shade(pen: Pen, tape: Strip, image: Floats, left: float, down: float, blended: int) -> None:
    """Blends are rounded to a few shades, and neighbours of one shade are a single box."""
    rows, columns, _ = image.shape
    size = columns * _SHADED_CELL, rows * down
    pen.box((left + size[0] / 2, _HEADING + size[1] / 2), size, 0, PAPER, None)
    for row, pixels in enumerate(image):
        x = left
        for colour, alike in groupby(pixels, lambda pixel: _rounded(pixel, blended)):
            width = _SHADED_CELL * len(list(alike))
            if colour != PAPER:
                pen.box((x + width / 2, _HEADING + down * (row + 0.5)), (width, down), 0, colour, None)
            x += width
    for row, head in enumerate(tape.heads):
        at = left + _SHADED_CELL * (head - tape.cells.start + 0.5) / blended, _HEADING + down * (row + 0.5)
        pen.box(at, (2.5, 2.5), 1.25, RED, None)


def _rounded(pixel: Floats, blended: int) -> str:
    exact = to_hex(tuple(pixel))
    return exact if exact == PAPER or blended == 1 else to_hex(tuple(np.round(pixel * _SHADES) / _SHADES))
