"""Checking where a command is to write, before it does the work."""

import os
from collections.abc import Sequence
from pathlib import Path

from tmnn.cli.opening import expanded
from tmnn.cli.terminal import warn
from tmnn.diagnostics import TmnnError
from tmnn.machine.detection import BY_ENDING
from tmnn.model.files import require_writable
from tmnn.model.folders import is_exported_folder

# The endings of the files that tmnn reads or writes.
_NETS = (".npz", ".onnx", ".safetensors", ".gguf")
_PICTURES = (".svg", ".png", ".pdf", ".dot", ".tex")
_ENDINGS = {*BY_ENDING, *_NETS, *_PICTURES, ".txt", ".html", ".xml"}


def check_output(output: str, endings: Sequence[str], *sources: str | None, stdout: bool = False) -> None:
    """Refuse an output that cannot be written, or that would replace one of the `sources`.

    Its name should have one of the `endings`. The ending of another of tmnn's kinds of file is refused, since
    that is a slip which might cost the user a machine. With `stdout`, the name `-` is allowed.

    `os.path` never raises here, as `Path` does on a name that is too long.
    """
    if output == "-" and stdout:
        return
    if output in ("", "-"):
        raise TmnnError("the output needs the name of a file", f"as in out{endings[0]}")
    for source in expanded(filter(None, sources)):
        if source != "-" and _is_same_file(source, output):
            raise TmnnError(f"{output} is the input's own file", "name another")
    if os.path.isdir(output):  # noqa: PTH112
        raise TmnnError(f"cannot write {output}: it is a folder", "name a file")
    if not os.path.isdir(folder := Path(output).parent):  # noqa: PTH112
        raise TmnnError(f"cannot write {output}: there is no folder {folder}")
    require_writable(output)
    if (ending := Path(output).suffix.lower()) in _ENDINGS.difference(endings):
        raise TmnnError(f"{output} is named like another kind of file", f"end its name in {endings[0]}")
    # An ending that does not begin with a letter, as in `run.1`, is not taken for a kind of file.
    if ending[1:2].isalpha() and ending not in endings:
        warn(f"{output} will be a {endings[0]} file, whatever its name says", f"end its name in {endings[0]}")


def check_folder(output: str, source: str) -> None:
    """As `check_output`, for a command that writes a folder."""
    if output == "-":
        raise TmnnError("a folder cannot go to stdout", "name one")
    if is_exported_folder(source) and _is_same_file(source, output):
        raise TmnnError(f"{output} is the input itself", "name another folder")
    if Path(output).suffix.lower() in _ENDINGS:
        raise TmnnError(f"{output} is named like a file", "name a folder")


def _is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and Path(one).samefile(other)  # noqa: PTH110
