"""Every plot draws on a `Sheet`, which gives it the common look, and `render` turns that into a file's bytes.

Colours that must be told apart differ in lightness, so that they survive colour blindness and a grey printer.
"""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from tmnn.diagnostics import TmnnError, printable, shorten
from tmnn.views.plots.frame import Frame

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
    "svg.fonttype": "none",
    "svg.hashsalt": "tmnn",
    "pdf.fonttype": 42,
}


class NotebookFigure(Figure):
    """A notebook shows this as a cell's value. It is unknown to pyplot, which would show it a second time."""

    def _repr_mimebundle_(
        self, include: object = None, exclude: object = None
    ) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
        with own_look():
            picture = base64.b64encode(_saved(self, "png")).decode()
        return {"image/png": picture}, {"image/png": {"width": round(_SCREEN_DPI * self.get_figwidth())}}


class Sheet:
    """A figure on its way to a file. Whatever a user has named goes through `text` or `symbol`."""

    def __init__(self, format: str, frame: Frame | None = None) -> None:
        self.format, self.frame = format, frame or Frame()
        self.figure = NotebookFigure()

    def text(self, text: str, most: int = 40) -> str:
        """SVG leaves glyphs to the viewer. The other formats spell out those that the font lacks."""
        text = printable(shorten(text, most))
        if self.format == "svg":
            return text
        return "".join(char if ord(char) in _glyphs() else ascii(char)[1:-1] for char in text)

    def symbol(self, symbol: str) -> str:
        return self.text(symbol.replace(" ", "␣"))

    def begin(self, width: float, height: float, title: str, notes: Sequence[str]) -> float:
        """Ask for a size in inches, for what lies under the title and the notes on how to read it.

        The frame may have another. The result is the height that is given.
        """
        caption, wished, width = self.frame.shown(title, notes), width, self.frame.width or width
        lines = [line for note in caption[1:] for line in _wrapped(self.text(note, 400), width)]
        heading = 0.45 + 0.18 * len(lines) if caption else 0
        height = self.frame.room(wished, height, heading)
        self.figure.set_size_inches(width, height + heading)
        self.figure.set_layout_engine("constrained", rect=(0, 0, 1, height / (height + heading)))
        if caption:
            self._write(self.text(title, int(width * 9)), 0.3, size=12, weight="bold")
        for number, line in enumerate(lines):
            self._write(line, 0.52 + 0.18 * number, color=GREY)
        return height

    def legend(self, entries: Sequence[tuple[Artist, str]], columns: int = 0) -> None:
        """By default in as many columns as fit."""
        widest = 0.55 + 0.068 * max(len(label) for _, label in entries)
        columns = columns or max(1, int(self.figure.get_figwidth() / widest))
        handles = [handle for handle, _ in entries]
        legend = self.figure.legend(
            handles, ["-"] * len(entries), loc="outside lower center", ncols=columns, handlelength=1.4
        )
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)  # afterwards, as matplotlib may drop a label that starts with `_`

    def _write(self, line: str, down: float, **look: Any) -> None:
        corner = self.figure.transFigure + ScaledTranslation(0.12, -down, self.figure.dpi_scale_trans)
        self.figure.text(0, 1, line, transform=corner, **look)


def render(draw: Callable[[Sheet], None], format: str, frame: Frame | None = None) -> bytes:
    """A picture as `svg`, `png` or `pdf`."""
    with own_look(sized=bool(frame and frame.width)):
        draw(sheet := Sheet(format, frame))
        return _saved(sheet.figure, format)


def figure_of(draw: Callable[[Sheet], None], frame: Frame | None = None) -> Figure:
    """The picture as a figure, for the caller to show, change or save in any format."""
    with own_look(sized=bool(frame and frame.width)):
        draw(sheet := Sheet("png", frame))
        # matplotlib makes ticks only when it needs them, and by the settings that hold at that time.
        sheet.figure.draw_without_rendering()
    return sheet.figure


@contextmanager
def own_look(*, sized: bool = False) -> Iterator[None]:
    """Within this, the caller's matplotlib settings neither count nor change."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")  # only in SVG
        if sized:
            warnings.filterwarnings("error", _NO_ROOM)
        try:
            yield
        except UserWarning as warning:
            if not str(warning).startswith(_NO_ROOM):
                raise
            raise TmnnError("the labels leave no room for the picture at this size", "raise it") from None


def _saved(figure: Figure, format: str) -> bytes:
    width, height = figure.get_size_inches()
    dpi = min(_DPI, int((_MOST_PIXELS / (width * height)) ** 0.5), int(2**15 / max(width, height)))
    figure.savefig(stream := io.BytesIO(), format=format, dpi=dpi, metadata=_NO_DATE[format])
    return stream.getvalue()


def palette(count: int) -> Floats:
    """Colours from dark to light in even steps of grey. Neighbours also differ in hue."""
    colours = np.empty((count, 3))
    for place, grey in enumerate(np.linspace(0.3 if count < 4 else 0.16, 0.7 if count < 4 else 0.84, count)):
        hue = np.array(to_rgb(_HUES[place % len(_HUES)]))
        own = lightness(hue)
        colours[place] = hue * grey / own if grey < own else 1 - (1 - hue) * (1 - grey) / (1 - own)
    return colours


def lightness(colour: Floats) -> float:
    return float(colour @ _LUMA)


def count_along(axis: Axis, most_ticks: int = 6) -> None:
    """Put the ticks at whole numbers, and write those out in full."""
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value):,}".replace("-", "−")))


def _wrapped(text: str, inches: float) -> list[str]:
    return textwrap.wrap(text, int((inches - 0.3) * 14.5))


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())
