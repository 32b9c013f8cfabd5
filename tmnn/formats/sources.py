"""From what a user names (a file, a bundled machine, a one-line machine) to a machine or a network.

Each reader is imported only when it is needed: a parser and numpy both take a while to load.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tmnn.diagnostics import TmnnError, did_you_mean, shorten
from tmnn.formats.files import StrPath, decode, is_zip, read_file

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.network import Network
    from tmnn.levels.pda import Pda

_ONE_LINE = re.compile(r"\s*(\d[LR][A-Z]|---)[\w-]*\s*", re.IGNORECASE)
_STACKS_HEADER = re.compile(r"(^|[\r\n])[^\S\r\n]*stacks:", re.IGNORECASE)


class Source(NamedTuple):
    """Bytes, what messages call them, and the stem for files made from them, if they have a name."""

    data: bytes
    label: str
    stem: str | None = None

    @property
    def is_net(self) -> bool:
        return is_zip(self.data) or self.label.lower().endswith(".npz")

    def net(self) -> "Network":
        from tmnn.formats.weights import read_net

        return read_net(self.data, self.label)

    def machine(self) -> "Machine | Pda":
        if self.is_net:
            raise TmnnError(f"{self.label} is a weight file, but a machine is needed here")
        return parse_machine(decode(self.data, self.label), self.label)


def find_source(name: StrPath) -> Source:
    """A file beats a bundled machine of the same name."""
    label = os.fspath(name)
    if os.path.exists(name) and not os.path.isdir(name):  # noqa: PTH110, PTH112 (these never raise)
        return Source(read_file(name), label, Path(name).stem)
    if _ONE_LINE.fullmatch(label):
        return Source(label.encode(), "<argument>")

    from tmnn.formats.bundled import bundled_machines

    bundled = bundled_machines()
    for stem, file in bundled.items():
        if label in (stem, file.name):
            return Source(file.read_bytes(), file.name, stem)
    if os.path.isdir(name):  # noqa: PTH112
        raise TmnnError(f"{label} is a folder, not a file")
    if label.lower().endswith(".npz"):
        raise TmnnError(f"{label}: no such file", "`tmnn compile` makes a weight file")
    hint = did_you_mean(Path(label).stem, bundled) or "`tmnn examples` lists the bundled ones"
    raise TmnnError(f"{shorten(label, 200)}: no such file or bundled machine", hint)


def parse_machine(text: str, path: str = "<text>") -> "Machine | Pda":
    """Read a machine from text, in whichever language it is. `path` is what messages call it."""
    text = text.removeprefix("\ufeff")
    if _ONE_LINE.fullmatch(text):
        from tmnn.formats.bbchallenge import read_bbchallenge

        return read_bbchallenge(text, path)
    if _STACKS_HEADER.search(text) or path.lower().endswith(".pda"):
        from tmnn.formats.pda import read_pda

        return read_pda(text, path)

    from tmnn.formats.tm import read_tm

    return read_tm(text, path)
