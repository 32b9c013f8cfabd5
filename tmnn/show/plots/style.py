"""The common look of all plots, and the two things that they draw on.

A chart draws on a `Sheet`, which is a matplotlib figure with a title and notes. A diagram is made of boxes,
arrows and words, and draws with a pen, which puts those on a sheet or into TikZ. So a diagram is laid out
once, for every format. A pen's lengths are in points, and y grows downwards.

Colours that must be told apart differ in lightness, so that they survive colour blindness and a grey printer.
"""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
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
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from tmnn.diagnostics import TmnnError, printable, shorten
from tmnn.show.plots.options import POINTS_IN_AN_INCH, Frame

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

Point = tuple[float, float]
Ink = str | None
Side = Literal["left", "center", "right"]

# A title needs about this much width.
NARROWEST_TITLED = 343


class NotebookFigure(Figure):
    """A notebook shows this as a cell's value. It is unknown to pyplot, which would show it a second time."""

    def _repr_mimebundle_(
        self, include: object = None, exclude: object = None
    ) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
        """IPython's hook: the picture as a PNG, and the width in pixels at which to show it."""
        with plot_style():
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
        """Size the figure, write its title and notes, and return the height left for the drawing.

        `width` and `height` are the drawing's natural size in inches. A size in the frame overrides them.
        """
        caption, natural_width, width = self.frame.caption(title, notes), width, self.frame.width or width
        # `letters` is about how many characters of a note fit on a line. `heading` is the caption's height.
        letters = int((width - 0.3) * 14.5)
        lines = [line for note in caption[1:] for line in textwrap.wrap(self.text(note, 400), letters)]
        heading = 0.45 + 0.18 * len(lines) if caption else 0
        height = self.frame.drawing_height(natural_width, height, heading)
        self.figure.set_size_inches(width, height + heading)
        self.figure.set_layout_engine("constrained", rect=(0, 0, 1, height / (height + heading)))
        if caption:
            self._write(self.text(title, int(width * 9)), 0.3, size=12, weight="bold")
        for number, line in enumerate(lines):
            self._write(line, 0.52 + 0.18 * number, color=GREY)
        return height

    def legend(self, entries: Sequence[tuple[Artist, str]], columns: int = 0) -> None:
        """Put a legend under the drawing, by default in as many columns as fit."""
        widest = 0.55 + 0.068 * max(len(label) for _, label in entries)
        columns = columns or max(1, int(self.figure.get_figwidth() / widest))
        handles = [handle for handle, _ in entries]
        legend = self.figure.legend(
            handles, ["-"] * len(entries), loc="outside lower center", ncols=columns, handlelength=1.4
        )
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)  # afterwards, as matplotlib may drop a label that starts with `_`

    def _write(self, line: str, down: float, **look: Any) -> None:
        """Write a line of the caption at the figure's left edge, `down` inches below its top."""
        corner = self.figure.transFigure + ScaledTranslation(0.12, -down, self.figure.dpi_scale_trans)
        self.figure.text(0, 1, line, transform=corner, **look)


def render(draw: Callable[[Sheet], None], format: str, frame: Frame | None = None) -> bytes:
    """A picture as `svg`, `png` or `pdf`."""
    with plot_style(sized=bool(frame and frame.width)):
        draw(sheet := Sheet(format, frame))
        return _saved(sheet.figure, format)


def figure_of(draw: Callable[[Sheet], None], frame: Frame | None = None) -> Figure:
    """The picture as a figure, for the caller to show, change or save in any format."""
    with plot_style(sized=bool(frame and frame.width)):
        draw(sheet := Sheet("png", frame))
        # matplotlib makes ticks only when it needs them, and by the settings that hold at that time.
        sheet.figure.draw_without_rendering()
    return sheet.figure


@contextmanager
def plot_style(*, sized: bool = False) -> Iterator[None]:
    """Apply our matplotlib settings in place of the caller's, and restore those afterwards.

    If the user has `sized` the picture, labels that do not fit are an error rather than a warning.
    """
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


@cache
def _glyphs() -> frozenset[int]:
    """The code points that the font can draw."""
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())


class SheetPen:
    """A pen that draws on a sheet. Call `begin` before anything is drawn."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet

    def text(self, text: str, most: int = 40) -> str:
        """A user's text, cut short and with anything that cannot be shown spelled out."""
        return self._sheet.text(text, most)

    def begin(self, width: float, height: float, title: str, notes: Sequence[str]) -> None:
        """Start a drawing of this size. It is scaled to fit any size that was asked for."""
        sheet, figure = self._sheet, self._sheet.figure
        # A narrow drawing is widened for its title, unless it has none or a width was asked for.
        wide = width if sheet.frame.bare or sheet.frame.width else max(NARROWEST_TITLED, width)
        room = sheet.begin(wide / POINTS_IN_AN_INCH, height / POINTS_IN_AN_INCH, title, notes)
        figure.set_layout_engine("none")
        across, down = POINTS_IN_AN_INCH * figure.get_figwidth(), POINTS_IN_AN_INCH * room
        self._scale = min(across / wide, down / height)
        self._axes = figure.add_axes((0, 0, 1, room / figure.get_figheight()))
        # These margins, in the drawing's own units, centre it in the room that there is.
        beside, above = (across / self._scale - width) / 2, (down / self._scale - height) / 2
        self._axes.set(xlim=(-beside, width + beside), ylim=(height + above, -above))
        self._axes.set_axis_off()

    def write(self, at: Point, text: str, size: float, side: Side = "center", ink: str = INK) -> None:
        """`at` is the middle of that side of the text. matplotlib sets none smaller than a point."""
        self._axes.text(*at, text, size=max(1, size * self._scale), color=ink, ha=side, va="center_baseline")

    def box(self, at: Point, size: Point, radius: float, fill: Ink, edge: Ink, dashed: bool = False) -> None:
        """A rectangle around `at`, with corners rounded by `radius`. None means no fill, or no edge."""
        corner = at[0] - size[0] / 2, at[1] - size[1] / 2
        rounded = FancyBboxPatch(corner, *size, f"round,pad=0,rounding_size={radius}")
        box = Circle(at, radius) if max(size) == 2 * radius else rounded
        box.set(fc=fill or "none", ec=edge or "none", ls="--" if dashed else "-", lw=self._scale, zorder=2)
        self._axes.add_artist(box)

    def arrow(self, points: Sequence[Point], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        """After the first point come three for each piece of a Bézier curve: two that steer, and its end."""
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        arrow = FancyArrowPatch(path=path, arrowstyle="-|>", color=ink, lw=weight * self._scale)
        arrow.set(mutation_scale=(5 + 5 * weight) * self._scale, ls=(0, (4, 2)) if dashed else "-")
        self._axes.add_artist(arrow)
