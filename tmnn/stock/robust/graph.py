"""The ONNX graph of a robust net is the stock node `RNN`, `GRU` or `LSTM`, with its default activations."""

import numpy as np

from tmnn.model.onnx_files import OnnxGraph
from tmnn.stock.cells import Reals, Weights

# PyTorch's blocks in ONNX's order: update, reset, candidate; and input, output, forget, candidate.
_ORDERS = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


def write_graph(weights: Weights, metadata: dict[str, str]) -> bytes:
    """The bytes of an ONNX model that takes the one-hot input `u`, and gives the hidden states `h`.

    The model also returns `u`, as `fed`. A net that reads its word as a stream does not store the word, so
    the part of the tape that is unread at the halt must be taken from `fed`.
    """
    name, neurons, lines = weights.cell.name, weights.neurons, weights.weight_ih.shape[1]
    graph = OnnxGraph("float32")

    def reordered(key: str, *arrays: Reals) -> str:
        """Add a constant named `key` that has these parameters end to end, with blocks in ONNX's order.

        A block is the rows of one gate. The new first axis is ONNX's for directions, of which there is one.
        """
        blocks = [np.split(array, len(_ORDERS[name]))[block] for array in arrays for block in _ORDERS[name]]
        return graph.constant(np.concatenate(blocks)[None], key)

    w, r = reordered("W", weights.weight_ih), reordered("R", weights.weight_hh)
    b = reordered("B", weights.bias_ih, weights.bias_hh)
    # This is where PyTorch applies a GRU's reset gate.
    options = {"linear_before_reset": 1} if name == "gru" else {}
    # `graph.Op(...)` adds a node of the ONNX operator Op. Squeeze drops the output's axis of directions.
    graph.Squeeze(getattr(graph, name.upper())("u", w, r, b, hidden_size=neurons, **options), [1], name="h")
    # `floats(name, *axes)` declares an input or an output, and `to_bytes` takes the inputs and the outputs.
    u, fed = (graph.floats(each, "ticks", "batch", lines) for each in ("u", graph.Identity("u", name="fed")))
    return graph.to_bytes([u], [graph.floats("h", "ticks", "batch", neurons), fed], metadata)
