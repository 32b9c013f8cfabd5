"""Exporting a network, and getting inputs into and results out of the exported file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tmnn.api.runner import Runner
from tmnn.api.running import runnable
from tmnn.api.subjects import Subject, as_model, as_network, require_subject, target_of
from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.exports import states
from tmnn.exports.layers import Layer, to_layer
from tmnn.extras import function, needs_extra
from tmnn.floats.terms import Array
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.tapes import Result, whole
from tmnn.targets.table import DEFAULT, TARGETS, Build, Feature, targets_with

DTYPES = ("float32", "float64")
LAYOUTS = tuple(dict.fromkeys(layout for row in targets_with(Feature.EXPORT) for layout in row.layouts))
_FORMATS = tuple(dict.fromkeys(kind for row in targets_with(Feature.EXPORT) for kind in row.formats))
FOLDERS = tuple(kind for kind in _FORMATS if kind in LAYOUTS)
_MOST_TICKS, _MOST_ACTIVATIONS = 2**62, 10**9


class Exported:
    """The way into and out of an exported file."""

    def __init__(self, layer: Layer) -> None:
        self._layer, self._runner = layer, Runner(layer.net, runnable(Build()))
        self.dtype, self.safe_depth = layer.dtype, layer.safe_depth

    def feed(
        self,
        words: Iterable[str],
        max_ticks: int,
        *,
        head: int | None = None,
        tapes: Mapping[int, str] | None = None,
    ) -> dict[str, Array]:
        """The ONNX graph's inputs, for `session.run(None, ...)`. Raises if a word is deeper than is safe."""
        layer, ticks = self._of_graph(), min(whole(max_ticks, "max_ticks"), _MOST_TICKS)
        if isinstance(words, str):
            raise TypeError("expected several words, such as a list, not a single string")
        if ticks < 0:
            raise TmnnError("the most ticks to take cannot be negative")
        if not (starts := [self._runner.load(word, head, tapes).stacks for word in words]):
            raise TmnnError("a batch needs at least one word")
        if layer.net.lines:
            _require_room(ticks * len(starts) * len(layer.b))
            return {"u": np.stack([states.input_lines(layer, stacks, ticks) for stacks in starts], axis=1)}
        limit = np.array(ticks, np.int64)
        if layer.net.memory:
            x0, memory0 = states.initial_batch(layer, starts)
            return {"x0": x0, "memory0": memory0, "max_ticks": limit}
        return {"x0": np.stack([states.initial_state(layer, each) for each in starts]), "max_ticks": limit}

    def results(self, outputs: Sequence[ArrayLike]) -> list[Result]:
        """A result for each word, from the list that `session.run(None, ...)` returned."""
        layer, arrays = self._of_graph(), list(map(np.asarray, outputs))
        ranks = [2, 3, 1] if layer.net.memory else [3] if layer.net.lines else [2]
        if [array.ndim for array in arrays] != ranks or arrays[0].shape[-1] != len(layer.b):
            hint = "pass all that `session.run(None, ...)` returns, for the file of this export"
            raise TmnnError("these are not the outputs of this network's graph", hint)
        if layer.net.memory:
            return [
                states.read_with_modules(layer, self._array(x), memory, int(ticks))
                for x, memory, ticks in zip(*arrays, strict=True)
            ]
        if layer.net.lines:
            return list(map(self.result_of_run, arrays[0].swapaxes(0, 1)))
        return list(map(self.result, arrays[0]))

    def x0(
        self, input: str | None = None, *, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Array:
        """The state at tick 0. Raises if a stack is deeper than is safe."""
        if input and self._layer.net.lines:
            raise TmnnError("this network takes its input on lines", "give it to `u`, and none to `x0`")
        word = "" if self._layer.net.lines else input
        return states.initial_state(self._in_one_vector(), self._runner.load(word, head, tapes).stacks)

    def u(self, input: str, ticks: int) -> Array:
        """The input lines, as [ticks, lines]. Raises if the input is longer than is safe."""
        if not self._layer.net.lines:
            raise TmnnError("this network has no input lines", "give the input to `x0`")
        return states.input_lines(self._layer, self._runner.load(input).stacks, ticks)

    def result(self, x: ArrayLike) -> Result:
        """What a final state says. It cannot show that an earlier one was rounded, unless it is NaN."""
        return states.read_state(self._in_one_vector(), self._array(x))

    def result_of_run(self, xs: ArrayLike) -> Result:
        """The result from the state after every tick, as [ticks, units]. None can have been rounded."""
        return states.read_run(self._in_one_vector(), self._array(xs, "ticks"))

    def _of_graph(self) -> Layer:
        if self._layer.relu:
            raise TmnnError("a state dict has no ONNX graph to feed", "use `x0` and `result_of_run`")
        return self._layer

    def _in_one_vector(self) -> Layer:
        if self._layer.net.memory:
            message = "this network keeps part of its tapes in memory modules, outside its state"
            raise TmnnError(message, "use `feed` and `results`")
        return self._layer

    def _array(self, values: ArrayLike, *axes: str) -> Array:
        array, units, dtype = np.asarray(values), len(self._layer.b), self._layer.dtype
        if array.shape[len(axes) :] != (units,):
            wanted = ", ".join([*axes, str(units)])
            raise TmnnError(
                f"expected the shape [{wanted}], not {list(array.shape)}", "pass one row of a batch"
            )
        if array.dtype.kind == "f" and array.dtype.itemsize < np.dtype(dtype).itemsize:
            raise TmnnError(f"this is {array.dtype}, but the export is {dtype}", f"run it in {dtype}")
        return array


def _require_room(activations: int) -> None:
    if activations > _MOST_ACTIVATIONS:
        message = f"with lines the graph returns every tick, which would be {activations:,} activations"
        raise TmnnError(message, f"lower max_ticks or give fewer words, to at most {_MOST_ACTIVATIONS:,}")


def export(
    subject: Subject, path: StrPath | None = None, *, dtype: str | None = None, layout: str | None = None
) -> Exported | Any:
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
    if layout and kind == "onnx":
        raise TmnnError(f"{layout} is a state dict, not an ONNX graph", "name a .safetensors file")
    net = as_network(subject, Build(), Feature.EXPORT)
    layer = to_layer(net, dtype or ("float32" if net.memory else "float64"), relu=layout is not None)
    if path is not None:
        write_file(path, _onnx(layer) if kind == "onnx" else _safetensors(layer))
    return Exported(layer)


def format_of(path: StrPath, layout: str | None) -> str:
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


def _onnx(layer: Layer) -> bytes:
    with needs_extra("export"):
        from tmnn.exports.onnx_graphs import write_onnx
    return write_onnx(layer)


def _safetensors(layer: Layer) -> bytes:
    with needs_extra("export"):
        from tmnn.exports.tensor_files import write_safetensors
    return write_safetensors(layer)
