"""An ONNX graph runs the network, and gives NaN for a row of its batch that may have been rounded.

A network without input lines is a `Loop` that ticks until it halts. One with lines takes a tick for each step
of its input, and one with memory modules is in `onnx_memory`. All test that their states are on the grid (see
`floats.exactness`). A graph is built a node at a time, and its values are known by their names.

A state is *on the grid* if each neuron times its entry in `layer.grid` is whole, which means that it has few
enough binary places for the next tick to be exact. σ clips a number to the range from 0 to 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from tmnn.clip.exports.layers import Layer

INTEGER = TensorProto.INT64


class GraphBuilder:
    """Nodes in order. A loop's body keeps its constants in the graph around it."""

    def __init__(self, name: str, layer: Layer, outer: "GraphBuilder | None" = None) -> None:
        """Begin an empty graph, or with `outer` a loop's body. `real` is the ONNX type of its floats."""
        self.name, self.layer = name, layer
        self.real = helper.np_dtype_to_tensor_dtype(layer.w.dtype)
        self._nodes: list[NodeProto] = []
        self._shapes: list[ValueInfoProto] = []
        self._constants: dict[str, TensorProto] = outer._constants if outer else {}
        self._is_outermost = outer is None

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        """Add a node with one output, and give that output's name."""
        name = name or f"{self.name}.{len(self._nodes)}"
        self.node(kind, inputs, [name], **attributes)
        return name

    def node(self, kind: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))

    def constant(self, name: str, value: NDArray[Any] | float) -> str:
        """Store a constant under this name, and give the name. A plain number becomes a float."""
        array = np.asarray(value, self.layer.w.dtype) if isinstance(value, int | float) else value
        self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def integers(self, name: str, *values: int) -> str:
        """Store an int64 vector under this name, and give the name."""
        return self.constant(name, np.array(values, np.int64))

    def reals(self, name: str, *shape: int | str | None) -> ValueInfoProto:
        """Declare an input or an output of floats."""
        return helper.make_tensor_value_info(name, self.real, shape)

    def shaped(self, name: str, *shape: int | str) -> str:
        """State a value's shape. A runtime reuses a buffer only for a value that it knows to be as large."""
        self._shapes.append(self.reals(name, *shape))
        return name

    def clip(self, x: str, name: str = "") -> str:
        return self.op("Clip", x, self.constant("zero", 0), self.constant("one", 1), name=name)

    def any(self, bits: str, **over: Any) -> str:
        """A logical OR over the axes in `over`. This opset cannot reduce booleans, but floats will do."""
        return self.op("Cast", self.op("ReduceMax", self.as_float(bits), **over), to=TensorProto.BOOL)

    def as_float(self, bits: str) -> str:
        return self.op("Cast", bits, to=TensorProto.FLOAT)

    def integer(self, value: int) -> str:
        """The name of an int64 scalar constant with this value."""
        return self.constant(str(value), np.array(value, np.int64))

    def vector(self, *values: int) -> str:
        """The name of an int64 vector constant with these values."""
        return self.integers(str(list(values)), *values)

    def count_to(self, size: str) -> str:
        """The numbers from 0 up to, but not including, `size`."""
        return self.op("Range", self.integer(0), self.op("Squeeze", size), self.integer(1))

    def still_running(self, x: str, name: str = "") -> str:
        """For each row, whether it has neither halted nor left the grid."""
        stopped = self.off_grid(x)
        if halts := [halt.neuron for halt in self.layer.net.halts]:
            signals = self.op("Gather", x, self.integers("halts", *halts), axis=1)
            halted = self.any(self.op("Equal", signals, self.constant("one", 1)), axes=[-1])
            stopped = self.op("Or", stopped, halted)
        return self.op("Not", stopped, name=name)

    def off_grid(self, x: str) -> str:
        """For each row, whether its next tick could round: it is off the grid, or a wide sum is too large."""
        wide, scaled = self.layer.wide_sums, self.op("Mul", x, self.constant("grid", self.layer.grid))
        faults = self.op("Less", self.op("Floor", scaled), scaled)
        if wide and len(wide.neurons):
            totals = self.op("MatMul", x, self.constant("wide_sums.T", wide.weights.T))
            too_large = self.op("GreaterOrEqual", totals, self.constant("ceilings", wide.ceilings))
            faults = self.op("Concat", faults, too_large, axis=-1)
        return self.any(faults, axes=[-1])

    def outside_unit_interval(self, x: str) -> str:
        """For each row, whether it has a value that no neuron can have."""
        return self.any(self.op("Not", self.op("Equal", self.clip(x), x)), axes=[-1])

    def output_or_nan(self, x: str, where: str) -> None:
        """Make the graph's output, with NaN in the rows that cannot be trusted."""
        self.op("Where", where, self.constant("nan", np.nan), x, name="x")

    def finish(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        """The graph of the nodes so far. Only the outermost graph stores the constants."""
        constants = list(self._constants.values()) if self._is_outermost else []
        return helper.make_graph(self._nodes, self.name, inputs, outputs, constants, value_info=self._shapes)


def scalar(name: str, kind: int = TensorProto.BOOL) -> ValueInfoProto:
    """Declare an input or an output that has no axes."""
    return helper.make_tensor_value_info(name, kind, [])


def integer_array(name: str, *shape: int | str | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, INTEGER, shape)


def plain_graph(layer: Layer) -> GraphProto:
    """Ticks until no row is running. A row that has halted, or left the grid, stays as it is."""
    graph, shape = GraphBuilder("tmnn", layer), ("batch", len(layer.b))
    # The loop's body maps the state `before` to `after`, and carries a flag for each row that still runs.
    body = GraphBuilder("tick", layer, graph)
    ticked = body.clip(body.op("Add", _times_w(body, "before"), body.constant("b", layer.b)))
    after = body.op("Where", "was_running", ticked, "before", name="after")
    body.still_running(after, "running")
    body.op("Identity", body.any("running", keepdims=0), name="go_on")
    counters = [scalar("tick", TensorProto.INT64), scalar("went_on")]  # A `Loop` passes these first.
    tick = body.finish(
        [*counters, body.reals("before", *shape), _rows("was_running")],
        [scalar("go_on"), body.reals("after", *shape), _rows("running")],
    )

    running = graph.still_running("x0")
    any_running = graph.any(running, keepdims=0)
    graph.node("Loop", ["max_ticks", any_running, "x0", running], ["last", "unfinished"], body=tick)
    graph.output_or_nan("last", graph.op("Or", graph.outside_unit_interval("x0"), graph.off_grid("last")))
    inputs = [graph.reals("x0", *shape), scalar("max_ticks", TensorProto.INT64)]
    return graph.finish(inputs, [graph.reals("x", *shape)])


def graph_with_lines(layer: Layer) -> GraphProto:
    """Every tick's state, for the input lines `u`."""
    graph, (neurons, lines) = GraphBuilder("tmnn", layer), layer.u.shape
    batch = graph.op("Shape", "u", start=1, end=2)
    shape = graph.op("Concat", batch, graph.integers("neurons", neurons), axis=0)
    x0 = graph.op("Expand", graph.constant("x0", layer.x0), shape)
    states = (_stock_rnn if layer.dtype == "float32" else _scan)(graph, x0)

    # A row is NaN from the first tick at which an input is neither 0 nor 1, or its state is off the grid.
    not_bits = graph.op("Not", graph.op("Equal", graph.op("Floor", graph.clip("u")), "u"))
    faults = graph.as_float(graph.op("Or", graph.any(not_bits, axes=[-1]), graph.off_grid(states)))
    so_far = graph.op("CumSum", faults, graph.constant("time", np.array(0, np.int64)))
    graph.output_or_nan(states, graph.op("Cast", so_far, to=TensorProto.BOOL))
    inputs = [graph.reals("u", "ticks", "batch", lines)]
    return graph.finish(inputs, [graph.reals("x", "ticks", "batch", neurons)])


def _stock_rnn(graph: GraphBuilder, x0: str) -> str:
    """Add ONNX's own RNN node, and give the name of its states, which are [ticks, batch, neurons].

    HardSigmoid with alpha 1 and beta 0 is σ. onnxruntime has this node in float32 only.
    """
    layer = graph.layer
    biases = np.concatenate([layer.b, np.zeros_like(layer.b)])
    weights = map(graph.constant, ("U", "W", "b"), (layer.u[None], layer.w[None], biases[None]))
    inputs = ["u", *weights, "", graph.op("Unsqueeze", x0, graph.integers("first_axis", 0))]
    sigma: dict[str, Any] = {"activation_alpha": [1.0], "activation_beta": [0.0]}
    states = graph.op("RNN", *inputs, hidden_size=len(layer.b), activations=["HardSigmoid"], **sigma)
    return graph.op("Squeeze", states, graph.integers("directions", 1))


def _scan(graph: GraphBuilder, x0: str) -> str:
    """What `_stock_rnn` computes, from nodes that onnxruntime has in float64 too."""
    layer, shape = graph.layer, ("batch", len(graph.layer.b))
    fed = graph.op("MatMul", "u", graph.constant("U.T", layer.u.T))
    body = GraphBuilder("tick", layer, graph)
    # A `Scan` body gives the new state twice: `after` is carried on, and `kept` is collected in the output.
    body.op("Identity", body.clip(body.op("Add", _times_w(body, "before"), "drive"), "after"), name="kept")
    tick = body.finish(
        [body.reals("before", *shape), body.reals("drive", *shape)],
        [body.reals("after", *shape), body.reals("kept", *shape)],
    )
    drives = graph.op("Add", fed, graph.constant("b", layer.b))
    graph.node("Scan", [x0, drives], ["last", "states"], body=tick, num_scan_inputs=1)
    return "states"


def _times_w(graph: GraphBuilder, x: str) -> str:
    """The name of W·x for each row of x, which is [batch, neurons]."""
    return graph.op("MatMul", x, graph.constant("W.T", graph.layer.w.T))


def _rows(name: str) -> ValueInfoProto:
    """Declare an input or an output that has one boolean for each row of the batch."""
    return helper.make_tensor_value_info(name, TensorProto.BOOL, ["batch", 1])
