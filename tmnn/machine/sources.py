"""From what a user names (a file, a bundled machine, an expression) to its bytes, and to a machine."""

import os
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from tmnn.diagnostics import TmnnError, did_you_mean, one_of, quoted, shorten
from tmnn.machine.detection import ACCEPT_BY, FORMATS, ONE_LINE, REGEX_PREFIX, detect_format
from tmnn.model.files import StrPath, decode, holds_tensors, is_zip, read_file

if TYPE_CHECKING:
    from tmnn.machine.machine import AnyMachine


class Source(NamedTuple):
    """The bytes that a name stands for. `label` is what messages call them.

    `stem` begins the names of files that are made from them, and is None if they came from no file. A model's
    folder has no bytes, and its label is its path.
    """

    data: bytes
    label: str
    stem: str | None = None
    is_folder: bool = False

    @property
    def is_net(self) -> bool:
        """Whether this is compiled weights, by its content or its ending, and not a machine."""
        is_archive = is_zip(self.data) or self.label.lower().endswith(".npz")
        return self.is_folder or is_archive or holds_tensors(self.data, self.label)

    def machine(self, format: str | None = None, accept_by: str | None = None) -> "AnyMachine":
        """Parse the bytes as a machine, as `parse_machine` does. Raises if they are a net or an export."""
        if self.is_net:
            kind = "a model's folder" if self.is_folder else "a weight file"
            raise TmnnError(f"{self.label} is {kind}, but a machine is needed here")
        if self.label.lower().endswith(".onnx"):
            hint = "give its machine, or its weights as .npz or .safetensors"
            raise TmnnError(f"{self.label} is an export, which tmnn cannot read", hint)
        return parse_machine(decode(self.data, self.label), self.label, format=format, accept_by=accept_by)


def find_source(name: StrPath, *, or_net: bool = False) -> Source:
    """What a name stands for. Raises, with a guess at what was meant, if it stands for nothing.

    These are tried in order: `regex:…`, a file, a busy beaver in one line, a bundled machine, and a model's
    folder, which is any with a `config.json`. With `or_net`, a folder that tmnn itself exported beats a
    bundled machine of the same name.
    """
    label = os.fspath(name)
    if label.startswith(REGEX_PREFIX):
        return Source(os.fsencode(label), "<argument>")
    if label.lower().endswith(".gguf"):
        hint = "give its machine, or its weights as .npz or as the folder that `--as hf` writes"
        raise TmnnError(f"{label} is an export, which tmnn cannot read", hint)
    if os.path.exists(name) and not os.path.isdir(name):  # noqa: PTH110, PTH112 (these never raise)
        return Source(read_file(name), label, Path(name).stem)
    if ONE_LINE.fullmatch(label):
        return Source(label.encode(), "<argument>")

    from tmnn.machine.bundled import bundled_machines
    from tmnn.model.folders import is_exported_folder, is_model_folder

    bundled = bundled_machines()
    if label in bundled and not (or_net and is_exported_folder(name)):
        return Source(bundled[label].read_bytes(), f"<{label}>", Path(label).name)
    if is_model_folder(name):
        return Source(b"", label, Path(name).name, is_folder=True)
    if os.path.isdir(name):  # noqa: PTH112
        hint = "`tmnn check --all` and `tmnn compare` take folders"
        raise TmnnError(f"{label} is a folder, not a file", hint)
    if label.lower().endswith(".npz"):
        raise TmnnError(f"{label}: no such file", "`tmnn compile` makes a weight file")
    raise TmnnError(f"{shorten(label, 200)}: no such file or bundled machine", _guess(label, bundled))


def _guess(label: str, bundled: Iterable[str]) -> str:
    """A hint for a name that is neither a file nor a bundled machine."""
    if os.path.isfile(f"{label}.tm"):  # noqa: PTH113
        return f"did you mean {quoted(f'{label}.tm')}?"
    if guess := did_you_mean(Path(label).stem, bundled):
        return guess.replace("mean", "mean the bundled", 1)
    return "`tmnn examples` lists the bundled ones"


def parse_machine(
    text: str, path: str = "<text>", *, format: str | None = None, accept_by: str | None = None
) -> "AnyMachine":
    """Read a machine from text. The content tells the format, unless given. Messages call it `path`.

    `accept_by` is "final-state" or "empty-stack", for a pushdown automaton of JFLAP's.
    """
    text = text.removeprefix("\ufeff")
    if format is None:
        format = detect_format(text, path)
    if format not in FORMATS:
        raise TmnnError(f"{quoted(format)} is not a format", f"the formats are {', '.join(FORMATS)}")
    if accept_by not in (None, *ACCEPT_BY):
        raise TmnnError(f"cannot accept by {quoted(str(accept_by))}", f"use {one_of(ACCEPT_BY)}")
    if accept_by and format != "jflap":
        raise TmnnError(f"{path} says itself how it accepts", "--accept-by is for JFLAP's pushdown automata")
    # Each format's module has a function `read_NAME`, and is imported only now that it is needed.
    read = resolve_name(f"{FORMATS[format].module}:read_{format}")
    machine: AnyMachine = read(text, path, accept_by) if accept_by else read(text, path)
    return machine
