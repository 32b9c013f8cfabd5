"""What a user can ask of a picture: its size, whether it has a title, and which part of a run it shows."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, quoted

POINTS_IN_AN_INCH = 72
_INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / POINTS_IN_AN_INCH}
_LEAST, _MOST = 1, 100
_LENGTH = r"(\d+(?:\.\d*)?|\.\d+)\s*(in|cm|mm|pt)?"


class Excerpt(NamedTuple):
    """Which part of a run is wanted: a `tick` of the net, or the steps from `first` on, with the `state`."""

    tick: int | None = None
    first: int = 0
    log_time: bool = False
    state: bool = False


class Frame(NamedTuple):
    """Lengths are in inches. With a `width` alone, the picture keeps its shape.

    A `bare` picture has no title and no notes. `on_caption` is given them instead, since the notes may say
    that something is sampled or left out.
    """

    bare: bool = False
    width: float | None = None
    height: float | None = None
    on_caption: Callable[[str], None] | None = None

    def caption(self, title: str, notes: Sequence[str]) -> list[str]:
        """The title and the notes, or nothing if the picture is bare."""
        caption = [title, *filter(None, notes)]
        if self.bare and self.on_caption:
            for line in caption:
                self.on_caption(line)
        return [] if self.bare else caption

    def drawing_height(self, width: float, height: float, heading: float) -> float:
        """The height left for the drawing, given its natural size and the height of the title and notes."""
        if self.height is None:
            return height * (self.width or width) / width
        if self.height - heading < _LEAST / 2:
            raise TmnnError("the title and the notes leave no room at this size", "raise it, or add --bare")
        return self.height - heading


def parse_size(size: str | None) -> tuple[float | None, float | None]:
    """The width and the height, in inches, of a size such as `6`, `6x4` or `12x8cm`."""
    if size is None:
        return None, None
    if not isinstance(size, str):
        raise TypeError(f"expected a size such as '6x4' or '12cm', not {size!r}")
    if not (found := re.fullmatch(rf"{_LENGTH}(?:\s*[x×]\s*{_LENGTH})?", size.strip().lower())):
        hint = "give a width, or a width and a height, in inches or with cm, mm or pt: 6, 6x4, 12x8cm"
        raise TmnnError(f"{quoted(size)} is not a size", hint)
    # A number without a unit takes the other number's unit, or else is in inches.
    across, unit, down, last_unit = found.groups()
    width = float(across) * _INCHES[unit or last_unit or "in"]
    height = float(down) * _INCHES[last_unit or unit or "in"] if down else None
    if not all(_LEAST <= length <= _MOST for length in (width, height) if length is not None):
        hint = f"each side takes from {_LEAST} to {_MOST} inches; a number without a unit is in inches"
        raise TmnnError(f"a picture cannot have the size {quoted(size)}", hint)
    return width, height
