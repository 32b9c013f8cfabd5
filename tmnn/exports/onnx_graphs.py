"""An ONNX graph runs the network, and gives NaN for a row of its batch that may have been rounded.

A network without input lines is a `Loop` that ticks until it halts. One with lines takes a tick for each
step of its input, and one with modules is left to `onnx_memory`. All test the states against the grid (see
`grids`).
"""

from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from tmnn.exports.layers import Layer
from tmnn.exports.onnx_memory import with_modules
from tmnn.exports.onnx_nodes import GraphBuilder, off_grid, outside, poison, scalar, still_running

# Fixed, as onnx defaults to versions that are newer than runtimes take.
OPSET, IR_VERSION = 17, 8


def write_onnx(layer: Layer) -> bytes:
    graph = (_driven if layer.net.lines else with_modules if layer.net.memory else _loop)(layer)
    return serialised(graph, layer.metadata())


def serialised(graph: GraphProto, metadata: dict[str, str]) -> bytes:
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="tmnn"
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString(deterministic=True))


def _loop(layer: Layer) -> GraphProto:
    """Ticks until no row is running. A row that has halted, or left the grid, stays as it is."""
    graph, shape = GraphBuilder("tmnn", layer), ("batch", len(layer.b))
    body = GraphBuilder("tick", layer, graph)
    ticked = body.clip(body.op("Add", _times_w(body, "before"), body.constant("b", layer.b)))
    after = body.op("Where", "was_running", ticked, "before", name="after")
    still_running(body, after, "running")
    body.op("Identity", body.any("running", keepdims=0), name="go_on")
    counters = [scalar("tick", TensorProto.INT64), scalar("went_on")]  # every `Loop` body takes these first
    tick = body.finish(
        [*counters, body.reals("before", *shape), _rows("was_running")],
        [scalar("go_on"), body.reals("after", *shape), _rows("running")],
    )

    running = still_running(graph, "x0")
    any_running = graph.any(running, keepdims=0)
    graph.node("Loop", ["max_ticks", any_running, "x0", running], ["last", "unfinished"], body=tick)
    poison(graph, "last", graph.op("Or", outside(graph, "x0"), off_grid(graph, "last")))
    inputs = [graph.reals("x0", *shape), scalar("max_ticks", TensorProto.INT64)]
    return graph.finish(inputs, [graph.reals("x", *shape)])


def _driven(layer: Layer) -> GraphProto:
    """Every tick's state, for the input lines `u`."""
    graph, (neurons, lines) = GraphBuilder("tmnn", layer), layer.u.shape
    batch = graph.op("Shape", "u", start=1, end=2)
    shape = graph.op("Concat", batch, graph.integers("neurons", neurons), axis=0)
    x0 = graph.op("Expand", graph.constant("x0", layer.x0), shape)
    states = (_stock_rnn if layer.dtype == "float32" else _scan)(graph, x0)

    not_bits = graph.op("Not", graph.op("Equal", graph.op("Floor", graph.clip("u")), "u"))
    faults = graph.as_float(graph.op("Or", graph.any(not_bits, axes=[-1]), off_grid(graph, states)))
    so_far = graph.op("CumSum", faults, graph.constant("time", np.array(0, np.int64)))
    poison(graph, states, graph.op("Cast", so_far, to=TensorProto.BOOL))
    inputs = [graph.reals("u", "ticks", "batch", lines)]
    return graph.finish(inputs, [graph.reals("x", "ticks", "batch", neurons)])


def _stock_rnn(graph: GraphBuilder, x0: str) -> str:
    """HardSigmoid(1, 0) is σ. onnxruntime has this node in float32 only."""
    layer = graph.layer
    biases = np.concatenate([layer.b, np.zeros_like(layer.b)])
    weights = map(graph.constant, ("U", "W", "b"), (layer.u[None], layer.w[None], biases[None]))
    inputs = ["u", *weights, "", graph.op("Unsqueeze", x0, graph.integers("first_axis", 0))]
    sigma: dict[str, Any] = {"activation_alpha": [1.0], "activation_beta": [0.0]}
    states = graph.op("RNN", *inputs, hidden_size=len(layer.b), activations=["HardSigmoid"], **sigma)
    return graph.op("Squeeze", states, graph.integers("directions", 1))


def _scan(graph: GraphBuilder, x0: str) -> str:
    layer, shape = graph.layer, ("batch", len(graph.layer.b))
    fed = graph.op("MatMul", "u", graph.constant("U.T", layer.u.T))
    body = GraphBuilder("tick", layer, graph)
    body.op("Identity", body.clip(body.op("Add", _times_w(body, "before"), "drive"), "after"), name="kept")
    tick = body.finish(
        [body.reals("before", *shape), body.reals("drive", *shape)],
        [body.reals("after", *shape), body.reals("kept", *shape)],
    )
    drives = graph.op("Add", fed, graph.constant("b", layer.b))
    graph.node("Scan", [x0, drives], ["last", "states"], body=tick, num_scan_inputs=1)
    return "states"


def _times_w(graph: GraphBuilder, x: str) -> str:
    return graph.op("MatMul", x, graph.constant("W.T", graph.layer.w.T))


def _rows(name: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.BOOL, ["batch", 1])
