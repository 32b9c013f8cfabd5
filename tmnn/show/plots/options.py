"""What a user can ask of a picture: its size, whether it has a title, and which part of a run it shows."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, quoted

POINTS_IN_AN_INCH = 72
_INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / POINTS_IN_AN_INCH}
_LEAST, _MOST = 1, 100
# In points: the width that a title needs, the height that it takes, and the height of a line of notes.
_NARROWEST_TITLED, _TITLE_HEIGHT, NOTE_HEIGHT = 343, 32, 13
_LENGTH = r"(\d+(?:\.\d*)?|\.\d+)\s*(in|cm|mm|pt)?"


class Excerpt(NamedTuple):
    """Which part of a run is wanted: one `tick` of the net, or the machine's steps from `first` on.

    With `log_time` the steps lie on a logarithmic axis, and with `state` each is shown with its state.
    """

    tick: int | None = None
    first: int = 0
    log_time: bool = False
    state: bool = False


class Page(NamedTuple):
    """A picture's parts, in points: a `heading` of its title and `notes`, and below that the drawing's room.

    The notes are wrapped into lines. A bare picture's heading is 0 high.
    """

    width: float
    heading: float
    room: float
    notes: list[str]

    def fit(self, size: complex) -> tuple[float, complex]:
        """The scale at which a drawing of this size fits its room, and its top left corner when centred."""
        scale = min(self.width / size.real, self.room / size.imag)
        return scale, (complex(self.width, self.room) - scale * size) / 2 + 1j * self.heading


class Frame(NamedTuple):
    """What was asked for, in inches. With a `width` alone, the picture keeps its shape.

    A `bare` picture has no title and no notes. `on_caption` is given them instead, since the notes may say
    that something is sampled or left out.
    """

    bare: bool = False
    width: float | None = None
    height: float | None = None
    on_caption: Callable[[str], None] | None = None

    def page(self, size: complex, title: str, notes: Sequence[str], spell: Callable[[str, int], str]) -> Page:
        """The page for a drawing whose natural `size` is width + height × i, in points.

        `spell` writes a text as the format will, within so many characters.
        """
        if self.bare and self.on_caption:
            for line in filter(None, [title, *notes]):
                self.on_caption(line)
        # `wide` is the drawing's own width. The page is wider only where a narrow drawing has a title.
        wide = POINTS_IN_AN_INCH * self.width if self.width else size.real
        width = wide if self.bare or self.width else max(wide, _NARROWEST_TITLED)
        # A letter of a note is about 5 points wide.
        shown, letters = [] if self.bare else notes, int(width / 5) - 4
        lines = [line for note in shown for line in textwrap.wrap(spell(note, 400), letters)]
        heading = 0 if self.bare else _TITLE_HEIGHT + NOTE_HEIGHT * len(lines)
        room = POINTS_IN_AN_INCH * self.height - heading if self.height else size.imag * wide / size.real
        if self.height and room < POINTS_IN_AN_INCH * _LEAST / 2:
            raise TmnnError("the title and the notes leave no room at this size", "raise it, or add --bare")
        return Page(width, heading, room, lines)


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
