"""ONNX graphs are built a node at a time, and all of ours test their states in the same few ways."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from tmnn.exports.layers import Layer

INTEGER = TensorProto.INT64


class GraphBuilder:
    """Nodes in order. A loop's body keeps its constants in the graph around it."""

    def __init__(self, name: str, layer: Layer, outer: "GraphBuilder | None" = None) -> None:
        self.name, self.layer = name, layer
        self.real = helper.np_dtype_to_tensor_dtype(layer.w.dtype)
        self._nodes: list[NodeProto] = []
        self._shapes: list[ValueInfoProto] = []
        self._constants: dict[str, TensorProto] = outer._constants if outer else {}
        self._is_outermost = outer is None

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{self.name}.{len(self._nodes)}"
        self.node(kind, inputs, [name], **attributes)
        return name

    def node(self, kind: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))

    def constant(self, name: str, value: NDArray[Any] | float) -> str:
        array = np.asarray(value, self.layer.w.dtype) if isinstance(value, int | float) else value
        self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def integers(self, name: str, *values: int) -> str:
        return self.constant(name, np.array(values, np.int64))

    def reals(self, name: str, *shape: int | str | None) -> ValueInfoProto:
        return helper.make_tensor_value_info(name, self.real, shape)

    def shaped(self, name: str, *shape: int | str) -> str:
        """State a value's shape. A runtime reuses a buffer only for a value that it knows to be as large."""
        self._shapes.append(self.reals(name, *shape))
        return name

    def clip(self, x: str, name: str = "") -> str:
        return self.op("Clip", x, self.constant("zero", 0), self.constant("one", 1), name=name)

    def any(self, bits: str, **over: Any) -> str:
        """This opset cannot reduce booleans, so they pass through floats."""
        return self.op("Cast", self.op("ReduceMax", self.as_float(bits), **over), to=TensorProto.BOOL)

    def as_float(self, bits: str) -> str:
        return self.op("Cast", bits, to=TensorProto.FLOAT)

    def finish(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        constants = list(self._constants.values()) if self._is_outermost else []
        return helper.make_graph(self._nodes, self.name, inputs, outputs, constants, value_info=self._shapes)


def still_running(graph: GraphBuilder, x: str, name: str = "") -> str:
    stopped = off_grid(graph, x)
    if halts := [halt.neuron for halt in graph.layer.net.halts]:
        signals = graph.op("Gather", x, graph.integers("halts", *halts), axis=1)
        halted = graph.any(graph.op("Equal", signals, graph.constant("one", 1)), axes=[-1])
        stopped = graph.op("Or", stopped, halted)
    return graph.op("Not", stopped, name=name)


def off_grid(graph: GraphBuilder, x: str) -> str:
    """For each row, whether its next tick could round."""
    crowds, scaled = graph.layer.crowds, graph.op("Mul", x, graph.constant("grid", graph.layer.grid))
    faults = graph.op("Less", graph.op("Floor", scaled), scaled)
    if crowds and len(crowds.neurons):
        totals = graph.op("MatMul", x, graph.constant("crowds.T", crowds.weights.T))
        too_large = graph.op("GreaterOrEqual", totals, graph.constant("ceilings", crowds.ceilings))
        faults = graph.op("Concat", faults, too_large, axis=-1)
    return graph.any(faults, axes=[-1])


def outside(graph: GraphBuilder, x: str) -> str:
    return graph.any(graph.op("Not", graph.op("Equal", graph.clip(x), x)), axes=[-1])


def poison(graph: GraphBuilder, x: str, where: str) -> None:
    """Make the graph's output, with NaN in the rows that cannot be trusted."""
    graph.op("Where", where, graph.constant("nan", np.nan), x, name="x")


def scalar(name: str, kind: int = TensorProto.BOOL) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [])


def count_to(graph: GraphBuilder, size: str) -> str:
    return graph.op("Range", integer(graph, 0), graph.op("Squeeze", size), integer(graph, 1))


def integer(graph: GraphBuilder, value: int) -> str:
    return graph.constant(str(value), np.array(value, np.int64))


def vector(graph: GraphBuilder, *values: int) -> str:
    return graph.integers(str(list(values)), *values)


def integer_array(name: str, *shape: int | str | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, INTEGER, shape)
