"""`tmnn.export` and `tmnn.to_torch`: choosing the target, whose family then makes the file or the module.

A *target* is a construction that turns a machine into weights, and has a row in `TARGETS`. Its *family* is
the class of its models. A *format* is a file's ending, and a *layout* is the stock architecture whose weights
the export imitates, such as `torch-gru`. `hf`, a Hugging Face folder, is both.

A *subject* is a machine or a compiled net. A `Build` is a target with its `options`, such as `cells`. Its
`model_with` compiles a machine, and gives a net as it is. Each `require…` refuses a subject that cannot do
something, and its last argument names that thing in the message.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tmnn.api.targets import TARGETS, Build, Subject, require_deterministic
from tmnn.diagnostics import TmnnError, needs_extra, one_of, quoted
from tmnn.model.files import StrPath
from tmnn.model.model import Exportable, TorchConvertible

if TYPE_CHECKING:
    import torch

DTYPES = ("float32", "float64")
LAYOUTS = tuple(dict.fromkeys(layout for row in TARGETS.values() for layout in row.layouts))
_FORMATS = tuple(dict.fromkeys(kind for row in TARGETS.values() for kind in row.formats))
FOLDERS = tuple(kind for kind in _FORMATS if kind in LAYOUTS)


def export(
    subject: Subject,
    path: StrPath | None = None,
    *,
    dtype: str | None = None,
    layout: str | None = None,
    target: str | None = None,
    **options: int,
) -> Any:
    """Write an `.onnx`, `.safetensors` or `.gguf` file, whole or not at all. With no path, write nothing.

    The layout `hf` is a folder. For that and for `.gguf`, a machine is compiled into a transformer. What is
    returned describes the export, and how to give it an input and read its output.

    The type is float64 by default, which is exact for the deepest stacks. A `bounded` net keeps its stacks
    outside its neurons, so there float32 takes any depth.
    """
    if dtype not in (None, *DTYPES):
        raise TmnnError(f"cannot export in {quoted(str(dtype))}", f"the types are {', '.join(DTYPES)}")
    if layout not in (None, *LAYOUTS):
        raise TmnnError(f"cannot export as {quoted(str(layout))}", f"use {one_of(LAYOUTS)}")
    kind = None if path is None else format_of(path, layout)
    # A machine's default target is the first that can write this format.
    able = (row.name for row in TARGETS.values() if (kind or layout) in row.formats)
    build = Build(target, options).by_default(subject, next(able, None))
    build.require(subject, Exportable, "export")
    build.require_that(subject, lambda row: layout in (None, *row.layouts), f"export as {layout}")
    build.require_that(subject, lambda row: kind in (None, *row.formats), f"export as .{kind}")
    # A nondeterministic machine's answer takes a search over many runs, which no exported file does.
    require_deterministic(subject, "export")
    return build.model_with(subject, Exportable).export(path, dtype, layout)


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


def to_torch(
    subject: Subject,
    *,
    target: str | None = None,
    cells: int | None = None,
    cell: str | None = None,
    soft: bool = False,
    dtype: "torch.dtype | None" = None,
) -> Any:
    """A `torch.nn.Module` whose parameters are the net's weights, in float32 unless `dtype` says otherwise.

    A machine is compiled for `target`, by default `bounded`, and a net keeps its target and its cell. `cells`
    is how many cells a tape has, `cell` is the kind of recurrent unit, such as "gru", and `soft` asks for
    less saturated weights, which gradients can read. Each is refused on a target that has no use for it.
    """
    build = Build(target, ({} if cells is None else {"cells": cells}) | ({"soft": soft} if soft else {}))
    build = build.by_default(subject, "bounded")  # It is exact in float32 at any length.
    build.require(subject, TorchConvertible, "PyTorch module")
    require_deterministic(subject, "make a PyTorch module of")
    with needs_extra("torch"):
        return build.model_with(subject, TorchConvertible).to_torch(dtype, cell)
