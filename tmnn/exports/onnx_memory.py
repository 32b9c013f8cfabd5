"""The ONNX graph of a network with memory modules has them inside, and makes room in them as it runs.

It is two loops. The *careful* one is the definition: a tick, then the modules, then a look at each row to
see whether it has halted or left the grid. That costs several times the tick itself, so the *quick* loop
comes first. It takes a block of ticks at a time, and only afterwards looks for anything unusual in them. A
row in which it finds something goes back to where the block began, and waits there for the careful loop.
Both loops compute only the rows that are still theirs.

All the modules of one stack share a row of `slots`. Level k of the batch's row r is slot k·batch + r, so new
levels go on the end and no slot ever moves. Level 0 holds a chunk of blanks, which an empty module gives.
"""

from typing import NamedTuple

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from tmnn.exports.grids import watched_grid
from tmnn.exports.layers import NO_VALUE, Layer
from tmnn.exports.onnx_nodes import GraphBuilder, off_grid, outside, poison, scalar, still_running
from tmnn.floats.terms import Array, Terms

# The block is written out tick by tick, which lets a runtime change `slots` in place and not copy it.
TICKS_IN_A_BLOCK = 32
_INTEGER = TensorProto.INT64


class _Progress(NamedTuple):
    """What the loops carry. `tops` has the slot of each module's newest value, and `rows` are those to run."""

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


def with_modules(layer: Layer) -> GraphProto:
    graph, (neurons, stacks) = GraphBuilder("tmnn", layer), (len(layer.b), len(layer.net.stacks))
    graph.op("Shape", "x0", end=1, name="batch")
    every_row = _count_to(graph, "batch")
    slots, tops = _into_slots(graph, every_row)
    stored = graph.op("Flatten", graph.op("Where", _is_empty(graph), graph.constant("zero", 0), "memory0"))
    invalid = outside(graph, graph.op("Concat", "x0", stored, axis=1))
    ticks = graph.op("Sub", every_row, every_row)
    valid = _among(graph, every_row, graph.op("Not", invalid))

    start = _Progress("x0", tops, ticks, slots, valid)
    blocks = graph.op("Div", "max_ticks", _integer(graph, TICKS_IN_A_BLOCK))
    waiting = _loop(graph, _quick_block(graph), blocks, start._replace(rows=_unfinished(graph, start)))
    waiting = waiting._replace(rows=valid)
    end = _loop(graph, _careful_tick(graph), "", waiting._replace(rows=_unfinished(graph, waiting)))

    poison(graph, end.x, graph.op("Or", invalid, off_grid(graph, end.x)))
    _out_of_slots(graph, end)
    graph.op("Identity", end.ticks, name="ticks")
    inputs = [graph.reals("x0", "batch", neurons), graph.reals("memory0", "batch", stacks, "depth0")]
    outputs = [graph.reals("x", "batch", neurons), graph.reals("memory", "batch", stacks, "depth")]
    return graph.finish([*inputs, scalar("max_ticks", _INTEGER)], [*outputs, _integers("ticks", "batch")])


def _careful_tick(outer: GraphBuilder) -> GraphProto:
    body, before = _body("careful", outer)
    rows, _ = _modules_act(body, _tick(body, _taken_out(body, before, pushes=1)), before.rows)
    after = _put_back(body, before, rows, ticks=1)
    return _finish(body, before, after._replace(rows=_unfinished(body, after)))


def _quick_block(outer: GraphBuilder) -> GraphProto:
    """As compiled, the modules have work only at odd ticks. Any that they have at another is unusual."""
    body, before = _body("quick", outer)
    rows = first = _taken_out(body, before, pushes=TICKS_IN_A_BLOCK // 2)
    states, written = [], []
    for tick in range(1, TICKS_IN_A_BLOCK + 1):
        rows = _tick(body, rows)
        if tick % 2:
            rows, free = _modules_act(body, rows, before.rows)
            written.append(free)
        states.append(rows.x)
    unusual = _unusual(body, first.x, states)
    usual = body.op("Not", unusual)

    # The unusual rows get back what was in the slots that they wrote to. Nothing else of them is kept.
    in_order = body.op("Tile", unusual, _vector(body, len(written)))
    spoiled = body.op("Compress", body.op("Concat", *written, axis=1), in_order, axis=1)
    former = body.op("GatherElements", first.slots, spoiled, axis=1)
    slots = body.op("ScatterElements", rows.slots, spoiled, former, axis=1)
    x, tops = (body.op("Compress", each, usual, axis=1) for each in (rows.x, rows.tops))
    going_on = before._replace(rows=body.op("Compress", before.rows, usual, axis=0))
    return _finish(body, before, _put_back(body, going_on, _Rows(x, tops, slots), TICKS_IN_A_BLOCK))


def _tick(graph: GraphBuilder, rows: _Rows) -> _Rows:
    w, b = graph.constant("W", graph.layer.w), graph.constant("b", graph.layer.b[:, None])
    return rows._replace(x=graph.clip(graph.op("Gemm", w, rows.x, b)))


def _modules_act(graph: GraphBuilder, rows: _Rows, bottoms: str) -> tuple[_Rows, str]:
    """Every module writes to its first free slot, which is returned, but only a push moves its top there."""
    pushes, pops = _attached(graph.layer)
    zero = graph.constant("zero", 0)
    push = graph.op("Gather", rows.x, graph.integers("pushes", *pushes))
    pop = graph.op("Gather", rows.x, graph.integers("pops", *pops))

    free = graph.op("Add", rows.tops, "batch")
    slots = graph.op("ScatterElements", rows.slots, free, push, axis=1)
    tops = graph.op("Where", graph.op("Greater", push, zero), free, rows.tops)

    wanted = graph.op("Equal", pop, zero)
    pop = graph.op("Where", wanted, graph.op("GatherElements", slots, tops, axis=1), pop)
    tops = graph.op("Where", wanted, graph.op("Max", graph.op("Sub", tops, "batch"), bottoms), tops)

    attached = graph.constant("attached", np.array([*pushes, *pops], np.int64)[:, None])
    values = graph.op("Concat", graph.op("Mul", push, zero), pop, axis=0)
    return _Rows(graph.op("ScatterND", rows.x, attached, values), tops, slots), free


def _unusual(graph: GraphBuilder, first: str, states: list[str]) -> str:
    """For each column, whether it halted, left the grid, or had work for a module that did not act."""
    net, (pushes, pops) = graph.layer.net, _attached(graph.layer)
    grid, watched = watched_grid(net, Terms(net, graph.layer.dtype))

    def history(name: str, neurons: list[int], of: list[str]) -> str:
        return graph.op(
            "Concat", *(graph.op("Gather", x, graph.integers(name, *neurons)) for x in of), axis=0
        )

    def excess(name: str, values: str, scales: Array) -> str:
        scaled = graph.op("Mul", values, graph.constant(name, scales[:, None].astype(graph.layer.dtype)))
        return graph.op("Sub", scaled, graph.op("Floor", scaled))

    # Each of these signs is 0 throughout a usual column, and none is ever negative.
    watched = sorted({*watched, *pops})
    signs = [
        excess("grid.first", first, grid),
        excess("grid.watched", history("watched", watched, states), np.tile(grid[watched], len(states))),
        history("pushes", pushes, states[1::2]),
        graph.op("Sub", graph.constant("one", 1), graph.op("Ceil", history("pops", pops, states[1::2]))),
    ]
    if halts := [halt.neuron for halt in net.halts]:
        signs.append(graph.op("Floor", history("halts", halts, states)))
    highest = graph.op("Max", *(graph.op("ReduceMax", sign, axes=[0], keepdims=0) for sign in signs))
    return graph.op("Greater", highest, graph.constant("zero", 0))


def _taken_out(graph: GraphBuilder, progress: _Progress, pushes: int) -> _Rows:
    """The rows to run, with enough slots for so many pushes."""
    x, tops = (graph.op("Transpose", graph.op("Gather", each, progress.rows)) for each in progress[:2])
    highest = graph.op("ReduceMax", tops, keepdims=0)
    levels = graph.op("Add", graph.op("Div", highest, "batch"), _vector(graph, 1 + pushes))
    lacking = graph.op("Sub", graph.op("Mul", levels, "batch"), graph.op("Shape", progress.slots, start=1))
    pads = graph.op("Concat", _vector(graph, 0, 0, 0), graph.op("Max", lacking, _vector(graph, 0)), axis=0)
    return _Rows(x, tops, graph.op("Pad", progress.slots, pads))


def _put_back(graph: GraphBuilder, progress: _Progress, rows: _Rows, ticks: int) -> _Progress:
    places = graph.op("Unsqueeze", progress.rows, _vector(graph, 1))
    later = graph.op("Add", graph.op("Gather", progress.ticks, progress.rows), _integer(graph, ticks))
    return progress._replace(
        x=graph.op("ScatterND", progress.x, places, graph.op("Transpose", rows.x)),
        tops=graph.op("ScatterND", progress.tops, places, graph.op("Transpose", rows.tops)),
        ticks=graph.op("ScatterND", progress.ticks, places, later),
        slots=rows.slots,
    )


def _unfinished(graph: GraphBuilder, progress: _Progress) -> str:
    """Those of its rows that have not halted, left the grid or used up their ticks."""
    in_time = graph.op("Less", graph.op("Unsqueeze", progress.ticks, _vector(graph, 1)), "max_ticks")
    running = graph.op("And", in_time, still_running(graph, progress.x))
    return _among(graph, progress.rows, graph.op("Gather", running, progress.rows))


def _into_slots(graph: GraphBuilder, every_row: str) -> tuple[str, str]:
    """The input `memory0`, as slots and tops."""
    net = graph.layer.net
    assert net.memory
    blanks = [[[float(net.memory.blank_chunk(net, stack))] for stack in range(len(net.stacks))]]
    shape = graph.op("Concat", "batch", _vector(graph, 1, 1), axis=0)
    bottoms = graph.op("Expand", graph.constant("blanks", np.array(blanks, graph.layer.dtype)), shape)
    levels = graph.op("Transpose", graph.op("Concat", bottoms, "memory0", axis=2), perm=[1, 2, 0])
    filled = graph.op("Cast", graph.op("Not", _is_empty(graph)), to=_INTEGER)
    counts = graph.op("ReduceSum", filled, _vector(graph, 2), keepdims=0)
    tops = graph.op(
        "Add", graph.op("Mul", counts, "batch"), graph.op("Unsqueeze", every_row, _vector(graph, 1))
    )
    return graph.op("Flatten", levels), tops


def _out_of_slots(graph: GraphBuilder, end: _Progress) -> None:
    """The output `memory`, which has the form of the input and is no deeper than the fullest module."""
    shape = graph.op("Concat", _vector(graph, 0, -1), "batch", axis=0)
    levels = graph.op("Transpose", graph.op("Reshape", end.slots, shape), perm=[2, 0, 1])
    counts = graph.op("Unsqueeze", graph.op("Div", end.tops, "batch"), _vector(graph, 2))
    depth = graph.op("Reshape", graph.op("ReduceMax", counts), _vector(graph, 1))
    one = _vector(graph, 1)
    values = graph.op("Slice", levels, one, graph.op("Add", depth, one), _vector(graph, 2))
    filled = graph.op("Less", _count_to(graph, depth), counts)
    graph.op("Where", filled, values, graph.constant("no_value", NO_VALUE), name="memory")


def _body(name: str, outer: GraphBuilder) -> tuple[GraphBuilder, _Progress]:
    return GraphBuilder(name, outer.layer, outer), _Progress(
        *(f"{name}.{part}" for part in _Progress._fields)
    )


def _finish(body: GraphBuilder, before: _Progress, after: _Progress) -> GraphProto:
    neurons, stacks = len(body.layer.b), len(body.layer.net.stacks)

    def described(progress: _Progress) -> list[ValueInfoProto]:
        return [
            body.reals(progress.x, "batch", neurons),
            _integers(progress.tops, "batch", stacks),
            _integers(progress.ticks, "batch"),
            body.reals(progress.slots, stacks, None),
            _integers(progress.rows, None),
        ]

    counters = [scalar(f"{body.name}.round", _INTEGER), scalar(f"{body.name}.went_on")]
    return body.finish([*counters, *described(before)], [scalar(_has_rows(body, after)), *described(after)])


def _loop(graph: GraphBuilder, body: GraphProto, rounds: str, start: _Progress) -> _Progress:
    """Repeat the body while it has rows. With "" for `rounds` there is no other limit."""
    end = _Progress(*(f"after.{body.name}.{part}" for part in _Progress._fields))
    graph.node("Loop", [rounds, _has_rows(graph, start), *start], end, body=body)
    return end


def _attached(layer: Layer) -> tuple[list[int], list[int]]:
    """The modules' push neurons, and their pop neurons."""
    assert layer.net.memory
    return [push for push, _ in layer.net.memory.modules], [pop for _, pop in layer.net.memory.modules]


def _has_rows(graph: GraphBuilder, progress: _Progress) -> str:
    return graph.op("Greater", graph.op("Size", progress.rows), _integer(graph, 0))


def _is_empty(graph: GraphBuilder) -> str:
    return graph.op("Less", "memory0", graph.constant("zero", 0))


def _among(graph: GraphBuilder, rows: str, chosen: str) -> str:
    """The rows at which a column of booleans is true."""
    return graph.op("Compress", rows, graph.op("Squeeze", chosen, _vector(graph, 1)), axis=0)


def _count_to(graph: GraphBuilder, size: str) -> str:
    return graph.op("Range", _integer(graph, 0), graph.op("Squeeze", size), _integer(graph, 1))


def _integer(graph: GraphBuilder, value: int) -> str:
    return graph.constant(str(value), np.array(value, np.int64))


def _vector(graph: GraphBuilder, *values: int) -> str:
    return graph.integers(str(list(values)), *values)


def _integers(name: str, *shape: int | str | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, _INTEGER, shape)
