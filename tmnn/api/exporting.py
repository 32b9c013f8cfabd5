"""Exporting a network, and getting inputs into and results out of the exported file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tmnn.api.runner import Runner
from tmnn.api.running import runnable
from tmnn.api.subjects import Subject, as_network
from tmnn.diagnostics import TmnnError, quoted
from tmnn.exports import states
from tmnn.exports.layers import Layer, to_layer
from tmnn.extras import needs_extra
from tmnn.floats.terms import Array
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.tapes import Result
from tmnn.targets.table import Build, Feature

DTYPES = ("float32", "float64")
LAYOUTS = ("torch-rnn",)


class Exported:
    """The way into and out of an exported file."""

    def __init__(self, layer: Layer) -> None:
        self._layer, self._runner = layer, Runner(layer.net, runnable(Build()))
        self.safe_depth = layer.safe_depth

    def x0(
        self, input: str | None = None, *, head: int | None = None, tapes: Mapping[int, str] | None = None
    ) -> Array:
        """The state at tick 0. Raises if a stack is deeper than is safe."""
        if input and self._layer.net.lines:
            raise TmnnError("this network takes its input on lines", "give it to `u`, and none to `x0`")
        word = "" if self._layer.net.lines else input
        return states.initial_state(self._layer, self._runner.load(word, head, tapes).stacks)

    def u(self, input: str, ticks: int) -> Array:
        """The input lines, as [ticks, lines]. Raises if the input is longer than is safe."""
        if not self._layer.net.lines:
            raise TmnnError("this network has no input lines", "give the input to `x0`")
        return states.input_lines(self._layer, self._runner.load(input).stacks, ticks)

    def result(self, x: ArrayLike) -> Result:
        """What a final state says. It cannot show that an earlier one was rounded, unless it is NaN."""
        return states.read_state(self._layer, self._array(x))

    def result_of_run(self, xs: ArrayLike) -> Result:
        """The result from the state after every tick, as [ticks, units]. None can have been rounded."""
        return states.read_run(self._layer, self._array(xs, "ticks"))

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


def export(
    subject: Subject, path: StrPath | None = None, *, dtype: str = "float64", layout: str | None = None
) -> Exported:
    """Write an `.onnx` or `.safetensors` file, whole or not at all. With no path, write nothing."""
    if dtype not in DTYPES:
        raise TmnnError(f"cannot export in {quoted(str(dtype))}", f"the types are {', '.join(DTYPES)}")
    if layout not in (None, *LAYOUTS):
        raise TmnnError(f"cannot export as {quoted(str(layout))}", f"the only layout is {LAYOUTS[0]}")
    kind = None if path is None else format_of(path, layout)
    layer = to_layer(as_network(subject, Build(), Feature.EXPORT), dtype, relu=layout is not None)
    if path is not None:
        write_file(path, _onnx(layer) if kind == "onnx" else _safetensors(layer))
    return Exported(layer)


def format_of(path: StrPath, layout: str | None) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("onnx", "safetensors"):
        raise TmnnError(f"cannot tell the format of {quoted(str(path))}", "end it in .onnx or .safetensors")
    if layout and kind == "onnx":
        raise TmnnError(f"{layout} is a state dict, not an ONNX graph", "name a .safetensors file")
    return kind


def _onnx(layer: Layer) -> bytes:
    with needs_extra("export"):
        from tmnn.exports.onnx_graphs import write_onnx
    return write_onnx(layer)


def _safetensors(layer: Layer) -> bytes:
    with needs_extra("export"):
        from tmnn.exports.tensor_files import write_safetensors
    return write_safetensors(layer)
