"""Inside an ONNX graph, the values of the memory modules lie in slots.

All the modules of one stack share a row of `slots`. Level k of the batch's row r is slot k·batch + r, so new
levels go on the end and no slot ever moves. Level 0 holds a chunk of blanks, which an empty module gives.
"""

import numpy as np

from tmnn.exports.layers import NO_VALUE
from tmnn.exports.onnx_nodes import INTEGER, GraphBuilder, count_to, vector


def into_slots(graph: GraphBuilder, every_row: str) -> tuple[str, str, str]:
    """The input `memory0`, as slots and tops, and for each row the values that count as stored."""
    net = graph.layer.net
    assert net.memory
    blanks = [[[float(net.memory.blank_chunk(net, stack))] for stack in range(len(net.stacks))]]
    shape = graph.op("Concat", "batch", vector(graph, 1, 1), axis=0)
    bottoms = graph.op("Expand", graph.constant("blanks", np.array(blanks, graph.layer.dtype)), shape)
    levels = graph.op("Transpose", graph.op("Concat", bottoms, "memory0", axis=2), perm=[1, 2, 0])
    zero = graph.constant("zero", 0)
    filled = graph.op("Cast", graph.op("Not", graph.op("Less", "memory0", zero)), to=INTEGER)
    counts = graph.op("ReduceSum", filled, vector(graph, 2), keepdims=0)
    tops = graph.op(
        "Add", graph.op("Mul", counts, "batch"), graph.op("Unsqueeze", every_row, vector(graph, 1))
    )
    places = count_to(graph, graph.op("Shape", "memory0", start=2))
    in_use = graph.op("Less", places, graph.op("Unsqueeze", counts, vector(graph, 2)))
    return graph.op("Flatten", levels), tops, graph.op("Flatten", graph.op("Where", in_use, "memory0", zero))


def out_of_slots(graph: GraphBuilder, slots: str, tops: str) -> None:
    """The output `memory`, which has the form of the input and is no deeper than the fullest module."""
    shape = graph.op("Concat", vector(graph, 0, -1), "batch", axis=0)
    levels = graph.op("Transpose", graph.op("Reshape", slots, shape), perm=[2, 0, 1])
    counts = graph.op("Unsqueeze", graph.op("Div", tops, "batch"), vector(graph, 2))
    depth = graph.op("Reshape", graph.op("ReduceMax", counts), vector(graph, 1))
    one = vector(graph, 1)
    values = graph.op("Slice", levels, one, graph.op("Add", depth, one), vector(graph, 2))
    filled = graph.op("Less", count_to(graph, depth), counts)
    graph.op("Where", filled, values, graph.constant("no_value", NO_VALUE), name="memory")
