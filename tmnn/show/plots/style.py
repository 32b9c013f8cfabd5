"""The common look of all plots, and the `Sheet` that they draw on: a matplotlib figure with a caption.

A chart adds its own axes to the sheet. A diagram is made of boxes, arrows and words, and uses the sheet as a
pen. `tikz.py` has a pen with the same methods, so a diagram is laid out once, for every format. A pen's
lengths are in points. A point or a size is a complex number, x + yi, and y grows downwards.

Colours that must be told apart differ in lightness, so that they survive colour blindness and a grey printer.

A `Frame` (`options.py`) has the size that the user asked for, if any. It gives a `Page`, which has a `width`,
the height of the `heading` with its lines of `notes`, and the height of the `room` below, all in points.
"""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from tmnn.diagnostics import TmnnError, printable, shorten
from tmnn.show.plots.options import NOTE_HEIGHT, POINTS_IN_AN_INCH, Frame, Page

INK, GREY, FAINT, PAPER = "#1b1f27", "#5c6470", "#d5d9df", "#f5f6f8"
BLUE, ORANGE, RED = "#17508f", "#f0a030", "#d6401f"
RAMP = LinearSegmentedColormap.from_list("ramp", ["#f6d98a", "#6fb7a8", "#2a6fb0", "#14204a"])

Floats = NDArray[np.float64]

_FONT = "DejaVu Sans"  # it comes with matplotlib, so a picture does not depend on what is installed
_DPI, _SCREEN_DPI, _MOST_PIXELS = 150, 96, 30_000_000
_NO_ROOM = "constrained_layout not applied"
_HUES = ("#2a6fb0", "#e8901a", "#1f9e89", "#b0559b", "#8a8a2a")
_LUMA = np.array([0.299, 0.587, 0.114])
_NO_DATE: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_SETTINGS = {
    "font.family": [_FONT, "sans-serif"],
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": GREY,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "tmnn",
    "pdf.fonttype": 42,
}

Ink = str | None
Side = Literal["left", "center", "right"]


class NotebookFigure(Figure):
    """A notebook shows this as a cell's value. It is unknown to pyplot, which would show it a second time."""

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
        """IPython's hook: the picture as a PNG, and the width in pixels at which to show it."""
        with _our_settings():
            picture = base64.b64encode(_saved(self, "png")).decode()
        return {"image/png": picture}, {"image/png": {"width": round(_SCREEN_DPI * self.get_figwidth())}}


class Sheet:
    """A figure on its way to a file. Whatever a user has named goes through `text` or `symbol`."""

    def __init__(self, format: str, frame: Frame | None = None) -> None:
        self.format, self.frame = format, frame or Frame()
        self.figure = NotebookFigure()

    def text(self, text: str, most: int = 40) -> str:
        """The text made safe to draw, and cut to `most` characters.

        SVG leaves glyphs to the viewer. The other formats spell out those that the font lacks as escapes.
        """
        text = printable(shorten(text, most))
        if self.format == "svg":
            return text
        font = font_manager.get_font(font_manager.findfont(_FONT))
        return "".join(char if font.get_char_index(ord(char)) else ascii(char)[1:-1] for char in text)

    def symbol(self, symbol: str) -> str:
        return self.text(symbol.replace(" ", "␣"))

    def begin(self, width: float, height: float, title: str, notes: Sequence[str]) -> Page:
        """Begin a chart: size the figure, and write its title and notes.

        `width` and `height` are the chart's natural size in inches. A size in the frame overrides them.
        """
        page = self.frame.page(POINTS_IN_AN_INCH * complex(width, height), title, notes, self.text)
        figure, height = self.figure, page.heading + page.room
        figure.set_size_inches(page.width / POINTS_IN_AN_INCH, height / POINTS_IN_AN_INCH)
        figure.set_layout_engine("constrained", rect=(0, 0, 1, page.room / height))
        # The caption is placed in points from the top left corner, so it stays put if the figure is resized.
        corner = partial(offset_copy, figure.transFigure, figure, 9, units="points")
        if page.heading:
            title = self.text(title, int(page.width / 8))
            figure.text(0, 1, title, transform=corner(-22), size=12, weight="bold")
        for number, line in enumerate(page.notes):
            figure.text(0, 1, line, transform=corner(-37 - NOTE_HEIGHT * number), color=GREY)
        return page

    def legend(self, entries: Sequence[tuple[Artist, str]], columns: int = 0) -> None:
        """Put a legend under the drawing, by default in as many columns as fit."""
        # This is about the width of the widest entry in inches: its handle, and then its letters.
        widest = 0.55 + 0.068 * max(len(label) for _, label in entries)
        columns = columns or max(1, int(self.figure.get_figwidth() / widest))
        handles, dashes = [handle for handle, _ in entries], ["-"] * len(entries)
        legend = self.figure.legend(handles, dashes, loc="outside lower center", ncols=columns)
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)  # afterwards, as matplotlib may drop a label that starts with `_`

    def begin_diagram(self, size: complex, title: str, notes: Sequence[str]) -> None:
        """Begin to use the sheet as a pen, for a drawing of this size. That is scaled to fit the frame."""
        page = self.begin(size.real / POINTS_IN_AN_INCH, size.imag / POINTS_IN_AN_INCH, title, notes)
        self.figure.set_layout_engine("none")
        self._scale, corner = page.fit(size)  # `corner` is the top left of the drawing, centred on the page.
        # The axes cover the figure. These are its top left and bottom right corners, in the drawing's units.
        first, last = (np.array([0, complex(page.width, page.heading + page.room)]) - corner) / self._scale
        self._axes = self.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        self._axes.axis((first.real, last.real, last.imag, first.imag))

    def write(self, at: complex, text: str, size: float, side: Side = "center", ink: str = INK) -> None:
        """Write text with the middle of its `side` at `at`. matplotlib sets none smaller than a point."""
        size = max(1, size * self._scale)
        self._axes.text(at.real, at.imag, text, size=size, color=ink, ha=side, va="center_baseline")

    def box(self, at: complex, size: complex, radius: float, fill: Ink, edge: Ink, line: str = "-") -> None:
        """A rectangle whose top left is `at`, with corners rounded by `radius`.

        None means no fill, or no edge. `line` is the edge's style, which is "--" for dashes.
        """
        rounding = f"round,pad=0,rounding_size={radius}"
        rounded = FancyBboxPatch((at.real, at.imag), size.real, size.imag, rounding)
        box = Circle((at.real + radius, at.imag + radius), radius) if size == radius * (2 + 2j) else rounded
        box.set(fc=fill or "none", ec=edge or "none", ls=line, lw=self._scale, zorder=2)
        self._axes.add_artist(box)

    def arrow(self, points: list[complex], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        """After the first point come three for each piece of a Bézier curve: two that steer, and its end."""
        path = Path([(at.real, at.imag) for at in points], [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        arrow = FancyArrowPatch(path=path, arrowstyle="-|>", color=ink, lw=weight * self._scale)
        arrow.set(mutation_scale=(5 + 5 * weight) * self._scale, ls=(0, (4, 2)) if dashed else "-")
        self._axes.add_artist(arrow)


def render(draw: Callable[[Sheet], None], format: str | None, frame: Frame | None = None) -> Any:
    """A picture's bytes as `svg`, `png` or `pdf`. With no format, its figure, for the caller to save."""
    with _our_settings():
        # If the user has chosen the size, labels that do not fit are an error rather than a warning.
        if frame and frame.width:
            warnings.filterwarnings("error", _NO_ROOM)
        try:
            draw(sheet := Sheet(format or "png", frame))
            if format:
                return _saved(sheet.figure, format)
            # matplotlib makes ticks only when it needs them, and by the settings that hold at that time.
            sheet.figure.draw_without_rendering()
        except UserWarning as warning:
            if not str(warning).startswith(_NO_ROOM):
                raise
            raise TmnnError("the labels leave no room for the picture at this size", "raise it") from None
    return sheet.figure


@contextmanager
def _our_settings() -> Iterator[None]:
    """Apply our matplotlib settings and warning filters, and restore the caller's afterwards."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")  # only in SVG
        yield


def _saved(figure: Figure, format: str) -> bytes:
    """The file's bytes. A very large picture gets a lower resolution, to stay within matplotlib's limits."""
    width, height = figure.get_size_inches()
    dpi = min(_DPI, int((_MOST_PIXELS / (width * height)) ** 0.5), int(2**15 / max(width, height)))
    figure.savefig(stream := io.BytesIO(), format=format, dpi=dpi, metadata=_NO_DATE[format])
    return stream.getvalue()


def palette(count: int) -> Floats:
    """Colours from dark to light in even steps of grey. Neighbours also differ in hue."""
    colours = np.empty((count, 3))
    for place, grey in enumerate(np.linspace(0.3 if count < 4 else 0.16, 0.7 if count < 4 else 0.84, count)):
        hue = np.array(to_rgb(_HUES[place % len(_HUES)]))
        luma = lightness(hue)
        # The hue is mixed with black or with white, until its lightness is `grey`.
        colours[place] = hue * grey / luma if grey < luma else 1 - (1 - hue) * (1 - grey) / (1 - luma)
    return colours


def lightness(colour: Floats) -> float:
    """The luma of an RGB colour, from 0 for black to 1 for white."""
    return float(colour @ _LUMA)


def integer_ticks(axis: Axis, most_ticks: int = 6) -> None:
    """Put the ticks at whole numbers, and write those out in full."""
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value):,}".replace("-", "−")))
