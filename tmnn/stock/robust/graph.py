"""The ONNX graph of a robust net is the stock node `RNN`, `GRU` or `LSTM`, with its default activations."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

from tmnn.model.tensor_files import write_onnx
from tmnn.stock.cells import Reals, Weights

# PyTorch's blocks in ONNX's order: update, reset, candidate; and input, output, forget, candidate.
_ORDERS = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


def write_graph(weights: Weights, metadata: dict[str, str]) -> bytes:
    """The bytes of an ONNX model that takes the input `u`, and gives the hidden states `h`.

    It returns its input too, as `fed`, since a stream's tape at the halt includes whatever it has not read.
    """
    name, neurons, lines = weights.cell.name, weights.neurons, weights.weight_ih.shape[1]

    def reordered(*arrays: Reals) -> Reals:
        """These parameters end to end, each with its blocks in ONNX's order, as a single direction."""
        blocks = [np.split(array, len(_ORDERS[name]))[block] for array in arrays for block in _ORDERS[name]]
        return np.concatenate(blocks)[None]

    constants = {
        "W": reordered(weights.weight_ih),
        "R": reordered(weights.weight_hh),
        "B": reordered(weights.bias_ih, weights.bias_hh),
        "directions": np.array([1], np.int64),
    }
    stock = helper.make_node(name.upper(), ["u", "W", "R", "B"], ["y"], hidden_size=neurons)
    if name == "gru":
        # This is where PyTorch applies the reset gate.
        stock.attribute.append(helper.make_attribute("linear_before_reset", 1))
    squeeze = helper.make_node("Squeeze", ["y", "directions"], ["h"])
    graph = helper.make_graph(
        [stock, squeeze, helper.make_node("Identity", ["u"], ["fed"])],
        "tmnn",
        [_sequence("u", lines)],
        [_sequence("h", neurons), _sequence("fed", lines)],
        [numpy_helper.from_array(array, key) for key, array in constants.items()],
    )
    return write_onnx(graph, metadata)


def _sequence(name: str, width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["ticks", "batch", width])
