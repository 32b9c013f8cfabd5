"""Writing ONNX files, for every family of nets.

A graph is built a node at a time, and each of its values is known by a name. The builder has a method for
every operator of ONNX, which adds a node and gives the name of its output. An input that is not a name
becomes a constant, so `graph.Clip(graph.MatMul("x", w), 0.0, 1.0)` adds two nodes and three constants.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

# These are fixed, as onnx defaults to versions that are newer than runtimes take.
OPSET, IR_VERSION = 17, 8


class OnnxGraph:
    """`dtype` is the type of the graph's floats, and `real` is ONNX's number for that."""

    def __init__(self, dtype: str) -> None:
        self.dtype, self.real = dtype, helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._nodes: list[NodeProto] = []
        self._shapes: list[ValueInfoProto] = []
        self._constants: dict[str, TensorProto] = {}
        self._fresh_names = map("v{}".format, count())

    def __getattr__(self, operator: str) -> Callable[..., str]:
        return partial(self._add, operator)

    def _add(self, operator: str, *inputs: object, name: str = "", **attributes: Any) -> str:
        """Add a node with one output, and give that output's name: `name`, or else a fresh one."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or next(self._fresh_names)
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def constant(self, value: object, name: str = "") -> str:
        """Store a number or an array, and give its name. Floats get the graph's type, and integers int64."""
        array = np.asarray(value)
        name = name or str(array.tolist())  # Equal constants are then stored once.
        array = array.astype(self.dtype if array.dtype.kind == "f" else np.int64, copy=False)
        self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def floats(self, name: str, *shape: int | str) -> ValueInfoProto:
        """Declare an input or an output of floats. An axis of any size is given as a word."""
        return helper.make_tensor_value_info(name, self.real, shape)

    def integers(self, name: str, *shape: int | str) -> ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.INT64, shape)

    def shaped(self, name: str, *shape: int | str) -> str:
        """State a value's shape. A runtime reuses a buffer only for a value that it knows to be as large."""
        self._shapes.append(self.floats(name, *shape))
        return name

    def repeat(
        self, operator: str, inputs: Sequence[str], body: Callable[..., Sequence[str]], **attributes: Any
    ) -> Sequence[str]:
        """Add a `Loop` or a `Scan`, and give the names of its outputs.

        `body` gets a name for each of the `inputs`, adds the nodes of one round, and gives that round's
        outputs. In a `Loop`, the first of those says whether to go on.
        """
        # The body is a graph of its own, so the outer nodes and shapes are set aside while it is built.
        outer, self._nodes, self._shapes = (self._nodes, self._shapes), [], []
        before = [next(self._fresh_names) for _ in inputs]
        after = body(*before)
        # Their types follow from those of the node's inputs.
        takes, gives = (list(map(helper.make_empty_tensor_value_info, names)) for names in (before, after))
        if operator == "Loop":  # Its body first takes the round's number, and whether to go on.
            takes[:2] = (
                self.integers(before[0]),
                helper.make_tensor_value_info(before[1], TensorProto.BOOL, []),
            )
        inner = helper.make_graph(self._nodes, "round", takes, gives, value_info=self._shapes)
        # Whether to go on is an output of a `Loop`'s body, but not of the `Loop` itself.
        outputs = [next(self._fresh_names) for _ in after[operator == "Loop" :]]
        self._nodes, self._shapes = outer
        self._nodes.append(helper.make_node(operator, inputs, outputs, body=inner, **attributes))
        return outputs

    def to_bytes(
        self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto], metadata: dict[str, str]
    ) -> bytes:
        """An ONNX file of the nodes so far. The same content always gives the same bytes."""
        graph = helper.make_graph(self._nodes, "tmnn", inputs, outputs, list(self._constants.values()))
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="tmnn")
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString(deterministic=True))
