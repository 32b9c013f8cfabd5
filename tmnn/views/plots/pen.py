"""A diagram is made of boxes, arrows and words, and a `Pen` puts those on a sheet or into TikZ.

So a diagram is laid out once, for every format. Lengths are in points, and y grows downwards.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

from tmnn.views.plots.frame import POINTS_IN_AN_INCH
from tmnn.views.plots.style import INK, Sheet

Point = tuple[float, float]
Side = Literal["left", "center", "right"]

# A title needs about this much width.
NARROWEST_TITLED = 400


class Pen(Protocol):
    # Whether labels should be as in a textbook, and not as in the machine's file.
    textbook: bool

    def text(self, text: str, most: int = 40) -> str:
        """A user's text, cut short and with anything that cannot be shown spelled out."""

    def begin(self, width: float, height: float, title: str, notes: Sequence[str]) -> None:
        """Start a drawing of this size. It is scaled to fit any size that was asked for."""

    def write(
        self, at: Point, text: str, size: float, side: Side = "center", ink: str = INK, *, state: bool = False
    ) -> None:
        """`at` is the middle of that side of the text. A `state`'s name may be set with a subscript."""

    def box(
        self,
        middle: Point,
        size: Point,
        radius: float,
        fill: str | None,
        edge: str | None,
        *,
        dashed: bool = False,
    ) -> None: ...

    def arrow(self, points: Sequence[Point], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        """After the first point come three for each piece of a Bézier curve: two that steer, and its end."""


def straight(start: Point, end: Point) -> list[Point]:
    """A straight line, as `Pen.arrow` takes it."""
    (x0, y0), (x1, y1) = start, end
    return [(x0 + (x1 - x0) * third / 3, y0 + (y1 - y0) * third / 3) for third in range(4)]


def width_of(lines: Sequence[str], size: float) -> float:
    """The font has no CJK, which a viewer will set wider than it measures here. TeX's fonts are narrower."""
    font = FontProperties(size=size)
    return max(
        text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        + size / 2 * max(0, cell_len(line) - len(line))
        for line in lines
    )


class SheetPen:
    textbook = False

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet

    def text(self, text: str, most: int = 40) -> str:
        return self._sheet.text(text, most)

    def begin(self, width: float, height: float, title: str, notes: Sequence[str]) -> None:
        sheet, figure = self._sheet, self._sheet.figure
        wide = width if sheet.frame.bare or sheet.frame.width else max(NARROWEST_TITLED, width)
        room = sheet.begin(wide / POINTS_IN_AN_INCH, height / POINTS_IN_AN_INCH, title, notes)
        figure.set_layout_engine("none")
        across, down = POINTS_IN_AN_INCH * figure.get_figwidth(), POINTS_IN_AN_INCH * room
        self._scale = min(across / wide, down / height)
        self._axes = figure.add_axes((0, 0, 1, room / figure.get_figheight()))
        beside, above = (across / self._scale - width) / 2, (down / self._scale - height) / 2
        self._axes.set(xlim=(-beside, width + beside), ylim=(height + above, -above))
        self._axes.set_axis_off()

    def write(
        self, at: Point, text: str, size: float, side: Side = "center", ink: str = INK, *, state: bool = False
    ) -> None:
        # matplotlib sets no text smaller than a point.
        self._axes.text(*at, text, size=max(1, size * self._scale), color=ink, ha=side, va="center_baseline")

    def box(
        self,
        middle: Point,
        size: Point,
        radius: float,
        fill: str | None,
        edge: str | None,
        *,
        dashed: bool = False,
    ) -> None:
        corner = middle[0] - size[0] / 2, middle[1] - size[1] / 2
        box = FancyBboxPatch(corner, *size, f"round,pad=0,rounding_size={radius}")
        box.set(fc=fill or "none", ec=edge or "none", ls="--" if dashed else "-", lw=self._scale, zorder=2)
        self._axes.add_artist(box)

    def arrow(self, points: Sequence[Point], ink: str, weight: float = 0.8, *, dashed: bool = False) -> None:
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        arrow = FancyArrowPatch(path=path, arrowstyle="-|>", color=ink, lw=weight * self._scale)
        arrow.set(mutation_scale=(5 + 5 * weight) * self._scale, ls=(0, (4, 2)) if dashed else "-")
        self._axes.add_artist(arrow)
