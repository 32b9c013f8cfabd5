"""The ONNX graph of a network with memory modules has them inside, and makes room in them as it runs.

A module is a stack of floats. After each tick it takes the value of its *push* neuron if that is not 0, and
gives its newest value to its *pop* neuron if that is 0. A *row* is one run of the batch. It has *left the
grid* once a neuron has so many binary places that the next tick may round. The functions here add nodes to a
graph, and their strings are the names of values in it.

The *careful* loop is the definition: a tick, then the modules, then a look at each row to see whether it has
halted or left the grid. That costs several times the tick itself, so *quick* loops come first. They take a
block of ticks at a time, and only afterwards look for anything unusual in them. A row in which they find
something goes back to where the block began, and waits there for the next loop. Each loop computes only the
rows that are still its own.

The modules' values lie in *slots*. All the modules of one stack share a row of `slots`. Level k of the
batch's row r is slot k·batch + r, so new levels go on the end and no slot ever moves. Level 0 holds a chunk
of blanks, which an empty module gives.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ValueInfoProto

from tmnn.clip.exports.layers import NO_VALUE, Layer
from tmnn.clip.exports.onnx_graphs import INTEGER, GraphBuilder, integer_array, scalar
from tmnn.clip.floats.exactness import watched_grid
from tmnn.clip.floats.terms import Array

# The ticks in a block, for each quick loop in turn. They are written out one by one, which lets a runtime
# change `slots` in place and not copy it. Without them the graph takes two to five times as long.
BLOCKS = (32, 4)


class _LoopState(NamedTuple):
    """What the loops carry. `tops` has the slot of each module's newest value, and `rows` those to run."""

    x: str
    tops: str
    ticks: str
    slots: str
    rows: str


class _Rows(NamedTuple):
    """The rows that are being run, each as a column, so that a neuron's values lie together."""

    x: str
    tops: str
    slots: str


def graph_with_memory(layer: Layer) -> GraphProto:
    """The graph from `x0`, `memory0` and `max_ticks` to `x`, `memory` and `ticks`.

    The memory is put into slots, and the quick loops and then the careful one run the rows that are
    unfinished. A row that was invalid, or has left the grid, comes out as NaN.
    """
    graph, (neurons, stacks) = GraphBuilder("tmnn", layer), (len(layer.b), len(layer.net.stacks))
    graph.op("Shape", "x0", end=1, name="batch")
    every_row = graph.count_to("batch")
    slots, tops, stored = _into_slots(graph, every_row)
    invalid = graph.outside_unit_interval(graph.op("Concat", "x0", stored, axis=1))
    # This is a 0 for each row, as its count of ticks so far.
    ticks = graph.op("Sub", every_row, every_row)
    valid = _among(graph, every_row, graph.op("Not", invalid))

    end = _LoopState("x0", tops, ticks, slots, valid)
    for body in [*(_quick_block(graph, size) for size in BLOCKS), _careful_tick(graph)]:
        end = _loop(graph, body, end._replace(rows=_unfinished(graph, end._replace(rows=valid))))

    graph.output_or_nan(end.x, graph.op("Or", invalid, graph.off_grid(end.x)))
    _out_of_slots(graph, end.slots, end.tops)
    graph.op("Identity", end.ticks, name="ticks")
    inputs = [graph.reals("x0", "batch", neurons), graph.reals("memory0", "batch", stacks, "depth0")]
    outputs = [graph.reals("x", "batch", neurons), graph.reals("memory", "batch", stacks, "depth")]
    return graph.finish([*inputs, scalar("max_ticks", INTEGER)], [*outputs, integer_array("ticks", "batch")])


def _careful_tick(outer: GraphBuilder) -> GraphProto:
    """The body of the careful loop: one tick, after which rows that are finished drop out."""
    body, before = _open_body("careful", outer)
    rows, _ = _modules_act(body, _tick(body, _select_rows(body, before, pushes=1)), before.rows)
    x, tops = (body.op("Transpose", each) for each in (rows.x, rows.tops))
    ticks = _ticks_plus(body, before, 1)
    after = _merge_rows(body, before, _LoopState(x, tops, ticks, rows.slots, before.rows))
    return _close_body(body, before, after._replace(rows=_unfinished(body, after)))


def _quick_block(outer: GraphBuilder, size: int) -> GraphProto:
    """The body of a quick loop: `size` ticks, after which the unusual rows are undone and drop out.

    As compiled, the modules have work only at odd ticks. Any that they have at another is unusual.
    """
    body, before = _open_body(f"quick{size}", outer)
    rows = first = _select_rows(body, before, pushes=size // 2)
    states, written = [], []
    for tick in range(1, size + 1):
        rows = _tick(body, rows)
        if tick % 2:
            rows, free = _modules_act(body, rows, before.rows)
            written.append(free)
        states.append(rows.x)
    ticks = _ticks_plus(body, before, size)
    unusual = body.op("Or", _unusual(body, first.x, states), body.op("Greater", ticks, "max_ticks"))

    # The unusual rows get back what was in the slots that they wrote to. Nothing else of them is kept.
    columns = body.op("Squeeze", body.op("NonZero", unusual), body.vector(0))
    spoiled = body.op("Concat", *(body.op("Gather", free, columns, axis=1) for free in written), axis=1)
    last = body.op("Sub", body.op("Shape", before.slots, start=1), body.vector(1))
    former = body.op("GatherElements", before.slots, body.op("Min", spoiled, last), axis=1)
    slots = _slots(body, "ScatterElements", rows.slots, spoiled, former, axis=1)

    usual = body.op("Not", unusual)
    x, tops, ticks, kept = (
        body.op("Compress", each, usual, axis=0)
        for each in (body.op("Transpose", rows.x), body.op("Transpose", rows.tops), ticks, before.rows)
    )
    return _close_body(body, before, _merge_rows(body, before, _LoopState(x, tops, ticks, slots, kept)))


def _tick(graph: GraphBuilder, rows: _Rows) -> _Rows:
    """Add the nodes of x ← σ(W·x + b). The modules do not act."""
    w, b = graph.constant("W", graph.layer.w), graph.constant("b", graph.layer.b[:, None])
    return rows._replace(x=_columns(graph, graph.clip(_columns(graph, graph.op("Gemm", w, rows.x, b)))))


def _modules_act(graph: GraphBuilder, rows: _Rows, bottoms: str) -> tuple[_Rows, str]:
    """Add the nodes by which the modules push and pop. Give the new rows, and the slots that were written.

    Every module writes to its first free slot, but only a push moves its top there. `bottoms` has each row's
    slot at level 0, below which a top never goes.
    """
    pushes, pops = _attached(graph.layer)
    zero = graph.constant("zero", 0)
    push = graph.op("Gather", rows.x, graph.integers("pushes", *pushes))
    pop = graph.op("Gather", rows.x, graph.integers("pops", *pops))

    def a_level(where: str) -> str:
        """The distance from one level of slots to the next where `where` is true, and 0 elsewhere."""
        return graph.op("Mul", graph.op("Cast", where, to=INTEGER), "batch")

    free = graph.op("Add", rows.tops, "batch")
    slots = _slots(graph, "ScatterElements", rows.slots, free, push, axis=1)
    tops = graph.op("Add", rows.tops, a_level(graph.op("Greater", push, zero)))

    # A pop neuron that is 0 gets its module's newest value, and that module's top goes down a level.
    wanted = graph.op("Equal", pop, zero)
    newest = graph.op("GatherElements", slots, tops, axis=1)
    pop = graph.op("Add", pop, graph.op("Mul", newest, graph.op("Cast", wanted, to=graph.real)))
    tops = graph.op("Max", graph.op("Sub", tops, a_level(wanted)), bottoms)

    # The push neurons are set to 0, and the pop neurons to their new values.
    attached = graph.constant("attached", np.array([*pushes, *pops], np.int64)[:, None])
    values = graph.op("Concat", graph.op("Sub", push, push), pop, axis=0)
    return _Rows(_columns(graph, graph.op("ScatterND", rows.x, attached, values)), tops, slots), free


def _unusual(graph: GraphBuilder, first: str, states: list[str]) -> str:
    """For each column, whether it halted, left the grid, or had work for a module that did not act."""
    net, (pushes, pops) = graph.layer.net, _attached(graph.layer)
    grid, may_leave = watched_grid(net, graph.layer.terms, graph.layer.grid)
    watched, halts = sorted({*may_leave, *pops}), [halt.neuron for halt in net.halts]

    def history(name: str, neurons: list[int], ticks: list[str]) -> list[str]:
        """The values of these neurons in each of these states."""
        return [graph.op("Gather", x, graph.integers(name, *neurons)) for x in ticks]

    def excess(name: str, values: str, scales: Array) -> str:
        """The fractional part of the values times their scales, which is 0 for a value on the grid."""
        scaled = graph.op("Mul", values, graph.constant(name, scales[:, None].astype(graph.layer.dtype)))
        return graph.op("Sub", scaled, graph.op("Floor", scaled))

    seen = graph.op("Concat", *history("watched", watched, states), axis=0)
    # `states[1::2]` are the even ticks, at which no module acted. A pop neuron that was 0 then was not
    # filled.
    lowest_pops = graph.op("Min", *history("pops", pops, states[1::2]))
    # No sign is ever negative, and in a usual column all are 0. So their sum tells, however it rounds.
    signs = [
        excess("first.grid", first, grid),
        excess(f"{graph.name}.grid", seen, np.tile(grid[watched], len(states))),
        graph.op("Sum", *history("alarms", [*halts, *pushes], states)),
        graph.op("Sub", graph.constant("one", 1), graph.op("Ceil", lowest_pops)),
    ]
    if (wide := graph.layer.wide_sums) and len(wide.neurons):
        weights = graph.constant("wide_sums", wide.weights)
        largest = graph.op("Max", *(graph.op("MatMul", weights, x) for x in [first, *states]))
        too_large = graph.op("GreaterOrEqual", largest, graph.constant("ceilings.T", wide.ceilings[:, None]))
        signs.append(graph.op("Cast", too_large, to=graph.real))
    total = graph.op("Sum", *(graph.op("ReduceSum", sign, graph.vector(0), keepdims=0) for sign in signs))
    return graph.op("Greater", total, graph.constant("zero", 0))


def _select_rows(graph: GraphBuilder, carried: _LoopState, pushes: int) -> _Rows:
    """The rows to run, with enough slots for so many pushes."""
    x, tops = (graph.op("Transpose", graph.op("Gather", each, carried.rows)) for each in carried[:2])
    # `slots` is padded on the right until it has so many levels above the highest top.
    highest = graph.op("ReduceMax", tops, keepdims=0)
    levels = graph.op("Add", graph.op("Div", highest, "batch"), graph.vector(1 + pushes))
    lacking = graph.op("Sub", graph.op("Mul", levels, "batch"), graph.op("Shape", carried.slots, start=1))
    pads = graph.op("Concat", graph.vector(0, 0, 0), graph.op("Max", lacking, graph.vector(0)), axis=0)
    return _Rows(x, tops, _slots(graph, "Pad", carried.slots, pads))


def _ticks_plus(graph: GraphBuilder, carried: _LoopState, ticks: int) -> str:
    """The count of ticks of each row that is being run, after so many more."""
    return graph.op("Add", graph.op("Gather", carried.ticks, carried.rows), graph.integer(ticks))


def _merge_rows(graph: GraphBuilder, whole: _LoopState, part: _LoopState) -> _LoopState:
    """The whole batch, with the rows of `part` written back into it."""
    places = graph.op("Unsqueeze", part.rows, graph.vector(1))
    return part._replace(
        x=graph.op("ScatterND", whole.x, places, part.x),
        tops=graph.op("ScatterND", whole.tops, places, part.tops),
        ticks=graph.op("ScatterND", whole.ticks, places, part.ticks),
    )


def _slots(graph: GraphBuilder, kind: str, *inputs: str, **attributes: Any) -> str:
    """Add a node whose output is `slots`, and state its shape."""
    slots = graph.op(kind, *inputs, **attributes)
    return graph.shaped(slots, len(graph.layer.net.stacks), f"{graph.name}.room")


def _columns(graph: GraphBuilder, x: str) -> str:
    """State that x has a row for each neuron and a column for each running row."""
    return graph.shaped(x, len(graph.layer.b), f"{graph.name}.running")


def _unfinished(graph: GraphBuilder, carried: _LoopState) -> str:
    """Those of its rows that have not halted, left the grid or used up their ticks."""
    in_time = graph.op("Less", graph.op("Unsqueeze", carried.ticks, graph.vector(1)), "max_ticks")
    running = graph.op("And", in_time, graph.still_running(carried.x))
    return _among(graph, carried.rows, graph.op("Gather", running, carried.rows))


def _open_body(name: str, outer: GraphBuilder) -> tuple[GraphBuilder, _LoopState]:
    """A builder for a loop's body, and the names of its inputs."""
    inputs = _LoopState(*(f"{name}.{part}" for part in _LoopState._fields))
    return GraphBuilder(name, outer.layer, outer), inputs


def _close_body(body: GraphBuilder, before: _LoopState, after: _LoopState) -> GraphProto:
    """Declare a loop body's inputs and outputs. It goes on while it has rows."""
    neurons, stacks = len(body.layer.b), len(body.layer.net.stacks)

    def described(carried: _LoopState) -> list[ValueInfoProto]:
        return [
            body.reals(carried.x, "batch", neurons),
            integer_array(carried.tops, "batch", stacks),
            integer_array(carried.ticks, "batch"),
            body.reals(carried.slots, stacks, None),
            integer_array(carried.rows, None),
        ]

    counters = [scalar(f"{body.name}.round", INTEGER), scalar(f"{body.name}.went_on")]
    return body.finish([*counters, *described(before)], [scalar(_has_rows(body, after)), *described(after)])


def _loop(graph: GraphBuilder, body: GraphProto, start: _LoopState) -> _LoopState:
    """Repeat the body while it has rows."""
    end = _LoopState(*(f"after.{body.name}.{part}" for part in _LoopState._fields))
    graph.node("Loop", ["", _has_rows(graph, start), *start], end, body=body)
    return end


def _attached(layer: Layer) -> tuple[list[int], list[int]]:
    """The modules' push neurons, and their pop neurons."""
    assert layer.net.memory
    return [push for push, _ in layer.net.memory.modules], [pop for _, pop in layer.net.memory.modules]


def _has_rows(graph: GraphBuilder, carried: _LoopState) -> str:
    return graph.op("Greater", graph.op("Size", carried.rows), graph.integer(0))


def _among(graph: GraphBuilder, rows: str, chosen: str) -> str:
    """The rows at which a column of booleans is true."""
    return graph.op("Compress", rows, graph.op("Squeeze", chosen, graph.vector(1)), axis=0)


def _into_slots(graph: GraphBuilder, every_row: str) -> tuple[str, str, str]:
    """Convert the input `memory0`, which is [batch, stacks, depth] and padded with negative numbers.

    The result is `slots`, `tops`, and each row's stored values with 0 for the padding, for a test of their
    range.
    """
    blanks = graph.layer.terms.blanks[None, :, None].astype(graph.layer.dtype)
    shape = graph.op("Concat", "batch", graph.vector(1, 1), axis=0)
    bottoms = graph.op("Expand", graph.constant("blanks", blanks), shape)
    levels = graph.op("Transpose", graph.op("Concat", bottoms, "memory0", axis=2), perm=[1, 2, 0])
    zero = graph.constant("zero", 0)
    filled = graph.op("Cast", graph.op("Not", graph.op("Less", "memory0", zero)), to=INTEGER)
    counts = graph.op("ReduceSum", filled, graph.vector(2), keepdims=0)
    top_levels = graph.op("Mul", counts, "batch")
    tops = graph.op("Add", top_levels, graph.op("Unsqueeze", every_row, graph.vector(1)))
    places = graph.count_to(graph.op("Shape", "memory0", start=2))
    in_use = graph.op("Less", places, graph.op("Unsqueeze", counts, graph.vector(2)))
    return graph.op("Flatten", levels), tops, graph.op("Flatten", graph.op("Where", in_use, "memory0", zero))


def _out_of_slots(graph: GraphBuilder, slots: str, tops: str) -> None:
    """The output `memory`, which has the form of the input and is no deeper than the fullest module."""
    shape = graph.op("Concat", graph.vector(0, -1), "batch", axis=0)
    levels = graph.op("Transpose", graph.op("Reshape", slots, shape), perm=[2, 0, 1])
    counts = graph.op("Unsqueeze", graph.op("Div", tops, "batch"), graph.vector(2))
    depth = graph.op("Reshape", graph.op("ReduceMax", counts), graph.vector(1))
    one = graph.vector(1)
    values = graph.op("Slice", levels, one, graph.op("Add", depth, one), graph.vector(2))
    filled = graph.op("Less", graph.count_to(depth), counts)
    graph.op("Where", filled, values, graph.constant("no_value", NO_VALUE), name="memory")
