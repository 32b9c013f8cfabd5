"""The ONNX graph of a network with memory modules has them inside, and makes room in them as it runs.

It is two loops. The *careful* one is the definition: a tick, then the modules, then a look at each row to
see whether it has halted or left the grid. That costs several times the tick itself, so the *quick* loop
comes first. It takes a block of ticks at a time, and only afterwards looks for anything unusual in them. A
row in which it finds something goes back to where the block began, and waits there for the careful loop.
Both loops compute only the rows that are still theirs. `onnx_slots` says how the modules' values are kept.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ValueInfoProto

from tmnn.exports.grids import watched_grid
from tmnn.exports.layers import Layer
from tmnn.exports.onnx_nodes import (
    INTEGER,
    GraphBuilder,
    count_to,
    integer,
    integer_array,
    off_grid,
    outside,
    poison,
    scalar,
    still_running,
    vector,
)
from tmnn.exports.onnx_slots import into_slots, out_of_slots
from tmnn.floats.terms import Array, Terms

# The ticks in a block, for each quick loop in turn. They are written out one by one, which lets a runtime
# change `slots` in place and not copy it.
BLOCKS = (32, 4)


class _Progress(NamedTuple):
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


def with_modules(layer: Layer) -> GraphProto:
    graph, (neurons, stacks) = GraphBuilder("tmnn", layer), (len(layer.b), len(layer.net.stacks))
    graph.op("Shape", "x0", end=1, name="batch")
    every_row = count_to(graph, "batch")
    slots, tops, stored = into_slots(graph, every_row)
    invalid = outside(graph, graph.op("Concat", "x0", stored, axis=1))
    ticks = graph.op("Sub", every_row, every_row)
    valid = _among(graph, every_row, graph.op("Not", invalid))

    end = _Progress("x0", tops, ticks, slots, valid)
    for body in [*(_quick_block(graph, size) for size in BLOCKS), _careful_tick(graph)]:
        end = _loop(graph, body, end._replace(rows=_unfinished(graph, end._replace(rows=valid))))

    poison(graph, end.x, graph.op("Or", invalid, off_grid(graph, end.x)))
    out_of_slots(graph, end.slots, end.tops)
    graph.op("Identity", end.ticks, name="ticks")
    inputs = [graph.reals("x0", "batch", neurons), graph.reals("memory0", "batch", stacks, "depth0")]
    outputs = [graph.reals("x", "batch", neurons), graph.reals("memory", "batch", stacks, "depth")]
    return graph.finish([*inputs, scalar("max_ticks", INTEGER)], [*outputs, integer_array("ticks", "batch")])


def _careful_tick(outer: GraphBuilder) -> GraphProto:
    body, before = _body("careful", outer)
    rows, _ = _modules_act(body, _tick(body, _taken_out(body, before, pushes=1)), before.rows)
    x, tops = (body.op("Transpose", each) for each in (rows.x, rows.tops))
    ticks = _later(body, before, 1)
    after = _put_back(body, before, _Progress(x, tops, ticks, rows.slots, before.rows))
    return _finish(body, before, after._replace(rows=_unfinished(body, after)))


def _quick_block(outer: GraphBuilder, size: int) -> GraphProto:
    """As compiled, the modules have work only at odd ticks. Any that they have at another is unusual."""
    body, before = _body(f"quick{size}", outer)
    rows = first = _taken_out(body, before, pushes=size // 2)
    states, written = [], []
    for tick in range(1, size + 1):
        rows = _tick(body, rows)
        if tick % 2:
            rows, free = _modules_act(body, rows, before.rows)
            written.append(free)
        states.append(rows.x)
    ticks = _later(body, before, size)
    unusual = body.op("Or", _unusual(body, first.x, states), body.op("Greater", ticks, "max_ticks"))

    # The unusual rows get back what was in the slots that they wrote to. Nothing else of them is kept.
    columns = body.op("Squeeze", body.op("NonZero", unusual), vector(body, 0))
    spoiled = body.op("Concat", *(body.op("Gather", free, columns, axis=1) for free in written), axis=1)
    last = body.op("Sub", body.op("Shape", before.slots, start=1), vector(body, 1))
    former = body.op("GatherElements", before.slots, body.op("Min", spoiled, last), axis=1)
    slots = _slots(body, "ScatterElements", rows.slots, spoiled, former, axis=1)

    usual = body.op("Not", unusual)
    x, tops, ticks, kept = (
        body.op("Compress", each, usual, axis=0)
        for each in (body.op("Transpose", rows.x), body.op("Transpose", rows.tops), ticks, before.rows)
    )
    return _finish(body, before, _put_back(body, before, _Progress(x, tops, ticks, slots, kept)))


def _tick(graph: GraphBuilder, rows: _Rows) -> _Rows:
    w, b = graph.constant("W", graph.layer.w), graph.constant("b", graph.layer.b[:, None])
    return rows._replace(x=_columns(graph, graph.clip(_columns(graph, graph.op("Gemm", w, rows.x, b)))))


def _modules_act(graph: GraphBuilder, rows: _Rows, bottoms: str) -> tuple[_Rows, str]:
    """Every module writes to its first free slot, which is returned, but only a push moves its top there."""
    pushes, pops = _attached(graph.layer)
    zero = graph.constant("zero", 0)
    push = graph.op("Gather", rows.x, graph.integers("pushes", *pushes))
    pop = graph.op("Gather", rows.x, graph.integers("pops", *pops))

    def a_level(where: str) -> str:
        return graph.op("Mul", graph.op("Cast", where, to=INTEGER), "batch")

    free = graph.op("Add", rows.tops, "batch")
    slots = _slots(graph, "ScatterElements", rows.slots, free, push, axis=1)
    tops = graph.op("Add", rows.tops, a_level(graph.op("Greater", push, zero)))

    wanted = graph.op("Equal", pop, zero)
    newest = graph.op("GatherElements", slots, tops, axis=1)
    pop = graph.op("Add", pop, graph.op("Mul", newest, graph.op("Cast", wanted, to=graph.real)))
    tops = graph.op("Max", graph.op("Sub", tops, a_level(wanted)), bottoms)

    attached = graph.constant("attached", np.array([*pushes, *pops], np.int64)[:, None])
    values = graph.op("Concat", graph.op("Sub", push, push), pop, axis=0)
    return _Rows(_columns(graph, graph.op("ScatterND", rows.x, attached, values)), tops, slots), free


def _unusual(graph: GraphBuilder, first: str, states: list[str]) -> str:
    """For each column, whether it halted, left the grid, or had work for a module that did not act."""
    net, (pushes, pops) = graph.layer.net, _attached(graph.layer)
    grid, may_leave = watched_grid(net, Terms(net, graph.layer.dtype), graph.layer.grid)
    watched, halts = sorted({*may_leave, *pops}), [halt.neuron for halt in net.halts]

    def history(name: str, neurons: list[int], ticks: list[str]) -> list[str]:
        return [graph.op("Gather", x, graph.integers(name, *neurons)) for x in ticks]

    def excess(name: str, values: str, scales: Array) -> str:
        scaled = graph.op("Mul", values, graph.constant(name, scales[:, None].astype(graph.layer.dtype)))
        return graph.op("Sub", scaled, graph.op("Floor", scaled))

    seen = graph.op("Concat", *history("watched", watched, states), axis=0)
    emptiest = graph.op("Min", *history("pops", pops, states[1::2]))
    # No sign is ever negative, and in a usual column all are 0. So their sum tells, however it rounds.
    signs = [
        excess("first.grid", first, grid),
        excess(f"{graph.name}.grid", seen, np.tile(grid[watched], len(states))),
        graph.op("Sum", *history("alarms", [*halts, *pushes], states)),
        graph.op("Sub", graph.constant("one", 1), graph.op("Ceil", emptiest)),
    ]
    if (crowds := graph.layer.crowds) and len(crowds.neurons):
        weights = graph.constant("crowds", crowds.weights)
        largest = graph.op("Max", *(graph.op("MatMul", weights, x) for x in [first, *states]))
        too_large = graph.op(
            "GreaterOrEqual", largest, graph.constant("ceilings.T", crowds.ceilings[:, None])
        )
        signs.append(graph.op("Cast", too_large, to=graph.real))
    total = graph.op("Sum", *(graph.op("ReduceSum", sign, vector(graph, 0), keepdims=0) for sign in signs))
    return graph.op("Greater", total, graph.constant("zero", 0))


def _taken_out(graph: GraphBuilder, progress: _Progress, pushes: int) -> _Rows:
    """The rows to run, with enough slots for so many pushes."""
    x, tops = (graph.op("Transpose", graph.op("Gather", each, progress.rows)) for each in progress[:2])
    highest = graph.op("ReduceMax", tops, keepdims=0)
    levels = graph.op("Add", graph.op("Div", highest, "batch"), vector(graph, 1 + pushes))
    lacking = graph.op("Sub", graph.op("Mul", levels, "batch"), graph.op("Shape", progress.slots, start=1))
    pads = graph.op("Concat", vector(graph, 0, 0, 0), graph.op("Max", lacking, vector(graph, 0)), axis=0)
    return _Rows(x, tops, _slots(graph, "Pad", progress.slots, pads))


def _later(graph: GraphBuilder, progress: _Progress, ticks: int) -> str:
    return graph.op("Add", graph.op("Gather", progress.ticks, progress.rows), integer(graph, ticks))


def _put_back(graph: GraphBuilder, whole: _Progress, part: _Progress) -> _Progress:
    """The `part` has its own rows alone."""
    places = graph.op("Unsqueeze", part.rows, vector(graph, 1))
    return part._replace(
        x=graph.op("ScatterND", whole.x, places, part.x),
        tops=graph.op("ScatterND", whole.tops, places, part.tops),
        ticks=graph.op("ScatterND", whole.ticks, places, part.ticks),
    )


def _slots(graph: GraphBuilder, kind: str, *inputs: str, **attributes: Any) -> str:
    return graph.shaped(
        graph.op(kind, *inputs, **attributes), len(graph.layer.net.stacks), f"{graph.name}.room"
    )


def _columns(graph: GraphBuilder, x: str) -> str:
    return graph.shaped(x, len(graph.layer.b), f"{graph.name}.running")


def _unfinished(graph: GraphBuilder, progress: _Progress) -> str:
    """Those of its rows that have not halted, left the grid or used up their ticks."""
    in_time = graph.op("Less", graph.op("Unsqueeze", progress.ticks, vector(graph, 1)), "max_ticks")
    running = graph.op("And", in_time, still_running(graph, progress.x))
    return _among(graph, progress.rows, graph.op("Gather", running, progress.rows))


def _body(name: str, outer: GraphBuilder) -> tuple[GraphBuilder, _Progress]:
    return GraphBuilder(name, outer.layer, outer), _Progress(
        *(f"{name}.{part}" for part in _Progress._fields)
    )


def _finish(body: GraphBuilder, before: _Progress, after: _Progress) -> GraphProto:
    neurons, stacks = len(body.layer.b), len(body.layer.net.stacks)

    def described(progress: _Progress) -> list[ValueInfoProto]:
        return [
            body.reals(progress.x, "batch", neurons),
            integer_array(progress.tops, "batch", stacks),
            integer_array(progress.ticks, "batch"),
            body.reals(progress.slots, stacks, None),
            integer_array(progress.rows, None),
        ]

    counters = [scalar(f"{body.name}.round", INTEGER), scalar(f"{body.name}.went_on")]
    return body.finish([*counters, *described(before)], [scalar(_has_rows(body, after)), *described(after)])


def _loop(graph: GraphBuilder, body: GraphProto, start: _Progress) -> _Progress:
    """Repeat the body while it has rows."""
    end = _Progress(*(f"after.{body.name}.{part}" for part in _Progress._fields))
    graph.node("Loop", ["", _has_rows(graph, start), *start], end, body=body)
    return end


def _attached(layer: Layer) -> tuple[list[int], list[int]]:
    """The modules' push neurons, and their pop neurons."""
    assert layer.net.memory
    return [push for push, _ in layer.net.memory.modules], [pop for _, pop in layer.net.memory.modules]


def _has_rows(graph: GraphBuilder, progress: _Progress) -> str:
    return graph.op("Greater", graph.op("Size", progress.rows), integer(graph, 0))


def _among(graph: GraphBuilder, rows: str, chosen: str) -> str:
    """The rows at which a column of booleans is true."""
    return graph.op("Compress", rows, graph.op("Squeeze", chosen, vector(graph, 1)), axis=0)
