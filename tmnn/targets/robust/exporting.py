"""A robust net is exported as the state dict of a stock cell, or as an ONNX graph of one stock node."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn.diagnostics import TmnnError, counted
from tmnn.extras import needs_extra
from tmnn.formats.files import StrPath, write_file
from tmnn.levels.tapes import Result, whole
from tmnn.targets.robust.cells import CELLS, Weights
from tmnn.targets.robust.files import described
from tmnn.targets.robust.model import RobustNet, doubted

_MOST_ACTIVATIONS = 10**9


class RobustExport:
    """The way into and out of the exported file. `facts` and `summary` describe it."""

    def __init__(self, net: RobustNet, dtype: str) -> None:
        self._net, self.dtype = net, dtype
        known = net.quick_facts()
        self.facts = {key: known[key] for key in ("target", "neurons", "weights", "cell", "cells", "margin")}
        self.facts["inputs"] = inputs = net.layout.start_line + 1
        stock = f"{net.weights.cell.name.upper()}({inputs}, {net.weights.neurons})"
        room = "for words of any length" if known["cells"] is None else counted(known["cells"], "cell")
        margin = f"margin {known['margin']:g}" if known["margin"] else "no margin"
        self.summary = f"{net.target}, {stock}, {dtype}, {room}, {margin}"

    def feed(self, words: Iterable[str], max_ticks: int) -> dict[str, NDArray[np.floating]]:
        """The graph's input `u`, for `session.run(None, ...)`. PyTorch's cell takes the same array."""
        layout, ticks = self._net.layout, whole(max_ticks, "max_ticks")
        if not (words := [stacks[1] for stacks in layout.starts(words)]):
            raise TmnnError("a batch needs at least one word")
        if (activations := ticks * len(words) * len(layout.names)) > _MOST_ACTIVATIONS:
            message = f"a stock cell returns every tick, which would be {activations:,} activations"
            raise TmnnError(message, f"lower max_ticks or give fewer words, to at most {_MOST_ACTIVATIONS:,}")
        return {"u": layout.whole_input(words, ticks).astype(self.dtype)}

    def results(self, outputs: Sequence[ArrayLike]) -> list[Result]:
        """A result for each word, from what `session.run(None, ...)` returned: `h`, and `u` again."""
        if len(outputs) != 2:
            raise TmnnError("expected the hidden states and the input", "pass all that `session.run` returns")
        hidden, inputs = map(np.asarray, outputs)
        dtype = hidden.dtype if hidden.dtype.kind == "f" else np.dtype(self.dtype)
        doubt = self._net.doubt_in(dtype.name, float(np.finfo(dtype).eps))
        return doubted(self._net.results(inputs, hidden > 0), doubt)


def export_robust(
    net: RobustNet, path: StrPath | None, dtype: str | None, layout: str | None
) -> RobustExport:
    """The layout `torch-gru` picks the cell `gru`, and so on, for an ONNX graph too."""
    weights = net.weights.as_cell(CELLS[layout.removeprefix("torch-")]) if layout else net.weights
    dtype, is_onnx = dtype or "float32", path is not None and Path(path).suffix.lower() == ".onnx"
    if is_onnx and dtype != "float32":
        raise TmnnError("onnxruntime runs the stock recurrent nodes in float32 only", "leave out --dtype")
    with np.errstate(over="ignore"):
        arrays = [array.astype(dtype) for array in weights.state_dict.values()]
    if not all(np.isfinite(array).all() for array in arrays):
        raise TmnnError(f"a weight is too large for {dtype}")
    net = net.with_weights(Weights(weights.cell, *arrays))
    if path is not None:
        write_file(path, _encoded(net, is_onnx))
    return RobustExport(net, dtype)


def _encoded(net: RobustNet, is_onnx: bool) -> bytes:
    metadata = {"meta": json.dumps(described(net))}
    with needs_extra("export"):
        from tmnn.exports.tensor_files import write_tensors
        from tmnn.targets.robust.graph import write_graph
    return write_graph(net.weights, metadata) if is_onnx else write_tensors(net.weights.state_dict, metadata)
