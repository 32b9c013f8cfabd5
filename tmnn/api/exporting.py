"""`tmnn.export`: choosing the format and the target, whose family then writes the file."""

import os
from pathlib import Path
from typing import Any

from tmnn.api.subjects import Subject, as_model, as_network, require_subject, target_of
from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.exports.exported import export_network
from tmnn.extras import function
from tmnn.formats.files import StrPath
from tmnn.targets.table import DEFAULT, TARGETS, Build, Feature, targets_with

DTYPES = ("float32", "float64")
LAYOUTS = tuple(dict.fromkeys(layout for row in targets_with(Feature.EXPORT) for layout in row.layouts))
_FORMATS = tuple(dict.fromkeys(kind for row in targets_with(Feature.EXPORT) for kind in row.formats))
FOLDERS = tuple(kind for kind in _FORMATS if kind in LAYOUTS)


def export(
    subject: Subject, path: StrPath | None = None, *, dtype: str | None = None, layout: str | None = None
) -> Any:
    """Write an `.onnx`, `.safetensors` or `.gguf` file, whole or not at all. With no path, write nothing.

    The layout `hf` is a folder. For that and for `.gguf`, a machine is compiled into a transformer.

    The type is float64 by default, for the deepest stacks. With memory modules float32 takes any depth.
    """
    if dtype not in (None, *DTYPES):
        raise TmnnError(f"cannot export in {quoted(str(dtype))}", f"the types are {', '.join(DTYPES)}")
    if layout not in (None, *LAYOUTS):
        raise TmnnError(f"cannot export as {quoted(str(layout))}", f"use {one_of(LAYOUTS)}")
    require_subject(subject)
    kind = None if path is None else format_of(path, layout)
    build = Build(target_taking(kind or layout))
    row = TARGETS.get(target_of(subject, build), DEFAULT)
    if layout not in (None, *row.layouts):
        others = one_of([each.name for each in targets_with(Feature.EXPORT) if layout in each.layouts])
        raise TmnnError(f"the target {quoted(row.name)} cannot be exported as {layout}", f"use {others}")
    if kind not in (None, *row.formats):
        others = one_of([each.name for each in targets_with(Feature.EXPORT) if kind in each.formats])
        raise TmnnError(f"the target {quoted(row.name)} cannot be exported as .{kind}", f"use {others}")
    if row.exporter:
        return function(row.exporter)(as_model(subject, build), path, dtype, layout)
    return export_network(as_network(subject, Build(), Feature.EXPORT), path, dtype, layout)


def format_of(path: StrPath, layout: str | None) -> str:
    """The path's ending without its dot, or the layout if that is a folder."""
    kind, endings = Path(path).suffix.lower()[1:], [each for each in _FORMATS if each not in FOLDERS]
    if layout in FOLDERS:
        if kind in endings or not os.fspath(path):
            hint = "name a folder, or leave out --as"
            raise TmnnError(f"{layout} is a folder, and {quoted(str(path))} is not named like one", hint)
        return layout
    if kind not in endings:
        hint = f"end it in {one_of([f'.{each}' for each in endings])}, or add --as {one_of(FOLDERS)}"
        raise TmnnError(f"cannot tell the format of {quoted(str(path))}", hint)
    return kind


def target_taking(kind: str | None) -> str | None:
    """The first target that can be exported in this format."""
    return next((row.name for row in targets_with(Feature.EXPORT) if kind in row.formats), None)
