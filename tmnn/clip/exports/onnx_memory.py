"""The ONNX graph of a network with memory modules has them inside, and makes room in them as it runs.

A module is a stack of floats. After each tick it takes the value of its *push* neuron if that is not 0, and
gives its newest value to its *pop* neuron if that is 0. A *row* is one run of the batch. It has *left the
grid* once a neuron has so many binary places that the next tick may round. The functions here add nodes to a
graph, and their strings are the names of values in it.

The *careful* loop is the definition: a tick, then the modules, then a look at each row to see whether it has
halted or left the grid. That costs several times the tick itself, so *quick* loops come first. They take a
block of ticks at a time, and only afterwards look for anything unusual in them. A row in which they find
something stays where the block began, and waits there for the next loop. Each loop computes only the rows
that are still its own.

A method of the graph with a capital adds that ONNX operator, and `graph.repeat` adds a loop whose body is a
Python function (see `model.onnx_files`). There is a module for each stack, and each of its values encodes a
*chunk* of a few symbols. A *wide sum* has so many terms that it is exact only below a ceiling.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from tmnn.clip.exports.layers import NO_VALUE, Layer
from tmnn.clip.exports.onnx_graphs import ClipGraph
from tmnn.clip.floats.memory import attached_neurons
from tmnn.clip.floats.terms import Array

# The ticks in a block, for each loop in turn. The last is the careful one, which alone takes two to five
# times as long. A block's ticks are written out one by one, so that a runtime changes the memory in place.
BLOCKS = (32, 4, 1)


class _State(NamedTuple):
    """`x` is [rows, neurons] and `ticks` is [rows, 1]. `levels` is [rows, stacks, depth], oldest value first.

    Level 0 has the chunk of blanks that an empty module gives. `tops` is [rows, stacks], and has the level
    of each module's newest value. Within a block the first two axes of each are swapped, so that a neuron's
    values in all the rows lie together.
    """

    x: str
    levels: str
    tops: str
    ticks: str

    def swapped(self, graph: ClipGraph) -> "_State":
        orders = [1, 0], [1, 0, 2], [1, 0], [1, 0]
        return _State(*(graph.Transpose(each, perm=order) for each, order in zip(self, orders, strict=True)))


def graph_with_memory(layer: Layer) -> bytes:
    """The graph from `x0`, `memory0` and `max_ticks` to `x`, `memory` and `ticks`.

    A row that was invalid, or has left the grid, comes out as NaN.
    """
    graph, neurons, stacks = ClipGraph(layer), len(layer.b), len(layer.net.stacks)
    # `memory0` is padded with negative numbers. Any before a module's newest value make its row invalid.
    is_filled = graph.Cast(graph.Not(graph.Less("memory0", 0.0)), to=TensorProto.INT64)
    tops = graph.ReduceSum(is_filled, [2], keepdims=0)
    stored = graph.Flatten(_up_to(graph, "memory0", tops, filler=0.0))
    invalid = graph.outside_unit_interval(graph.Concat("x0", stored, axis=1))
    blanks = graph.Unsqueeze(graph.Expand(layer.terms.blanks, graph.Shape(tops)), [2])
    state = _State("x0", graph.Concat(blanks, "memory0", axis=2), tops, graph.Expand(0, graph.Shape(invalid)))

    valid = graph.Squeeze(graph.NonZero(graph.Squeeze(graph.Not(invalid), [1])), [0])
    for size in BLOCKS:
        start = _carried(graph, state, _unfinished(graph, state, valid))
        # The "" gives the loop no limit on its rounds. Its outputs are the rows left, and then the state.
        state = _State(*graph.repeat("Loop", ["", *start], partial(_block, graph, size))[1:])

    graph.Where(graph.Or(invalid, graph.off_grid(state.x)), np.nan, state.x, name="x")
    graph.Squeeze(state.ticks, [1], name="ticks")
    # The output has the form of the input, and is no deeper than the fullest module.
    end = graph.Add(graph.ReduceMax(state.tops, keepdims=0), [1])
    stored = _up_to(graph, graph.Slice(state.levels, [1], end, [2]), state.tops, filler=float(NO_VALUE))
    graph.Identity(stored, name="memory")
    x0, x = (graph.floats(name, "batch", neurons) for name in ("x0", "x"))
    inputs = [x0, graph.floats("memory0", "batch", stacks, "depth0"), graph.integers("max_ticks")]
    outputs = [x, graph.floats("memory", "batch", stacks, "depth"), graph.integers("ticks", "batch")]
    return graph.to_bytes(inputs, outputs, layer.metadata())


def _block(graph: ClipGraph, size: int, _round: str, _going_on: str, rows: str, *state: str) -> list[str]:
    """The body of a loop: `size` ticks of these `rows` of the batch, after which some of them drop out.

    `state` is the `_State` of the whole batch, and the result is as `_carried` gives it. In a compiled net
    the modules have work only at odd ticks, so they act only then. Work at another tick counts as unusual.
    """
    whole, (stacks, neurons) = _State(*state), (len(graph.layer.net.stacks), graph.neurons)
    # The levels are padded to hold level 0, the values so far, and a push at each odd tick, of which there
    # are at most `size // 2 + 1`. `Pad` takes the amounts before each of the three axes and then those after,
    # so only the sixth is not 0.
    needed = graph.Add(graph.ReduceMax(whole.tops, keepdims=0), [size // 2 + 2])
    lacking = graph.Max(graph.Sub(needed, graph.Shape(whole.levels, start=2)), 0)
    whole = whole._replace(levels=graph.Pad(whole.levels, graph.Concat([0] * 5, lacking, axis=0)))
    x, levels, tops, ticks = _State(*(graph.Gather(each, rows) for each in whole)).swapped(graph)
    # Operators are slow on a third axis, so each stack's levels are laid end to end, row after row, as
    # `slots`. A row's level 0 is then at its entry in `bottoms`.
    slots, depth = graph.Flatten(levels), graph.Shape(levels, start=2)
    bottoms = graph.Mul(_count_to(graph, graph.Shape(rows)), depth)
    tops, ticks, states = graph.Add(tops, bottoms), graph.Add(ticks, size), [x]

    w, b = graph.constant(graph.layer.w, "W"), graph.constant(graph.layer.b[:, None], "b")
    # `shaped` only declares a shape, which lets a runtime reuse the value's buffer.
    graph.shaped(x, neurons, f"rows{size}")
    graph.shaped(slots, stacks, f"slots{size}")
    for tick in range(1, size + 1):
        x = graph.Clip(graph.Gemm(w, x, b), 0.0, 1.0)
        if tick % 2:
            x, slots, tops = _modules_act(graph, x, slots, tops, bottoms)
        states.append(x)

    after = _State(x, graph.Reshape(slots, graph.Shape(levels)), graph.Sub(tops, bottoms), ticks)
    # A quick loop discards the block for a row that was unusual or overran `max_ticks`. The other rows are
    # then written back into the whole batch.
    parts = [rows, *after.swapped(graph)]
    if size > 1:
        in_time = graph.LessOrEqual(graph.Squeeze(ticks, [0]), "max_ticks")
        is_usual = graph.And(_is_usual(graph, states), in_time)
        parts = [graph.Compress(each, is_usual, axis=0) for each in parts]
    rows, places = parts[0], graph.Unsqueeze(parts[0], [1])
    whole = _State(*map(graph.ScatterND, whole, [places] * len(whole), parts[1:]))
    return _carried(graph, whole, rows if size > 1 else _unfinished(graph, whole, rows))


def _modules_act(graph: ClipGraph, x: str, slots: str, tops: str, bottoms: str) -> tuple[str, str, str]:
    """Add the nodes by which the modules push and pop, and give the new `x`, `slots` and `tops`.

    `x` is [neurons, rows]. `slots` is [stacks, rows × depth], and has the modules' values. `tops` is [stacks,
    rows], and has the slot of each newest value. `bottoms` has the slot of each row's level 0.
    """
    attached = attached_neurons(graph.layer.net)
    pushes, pops = (graph.Gather(x, neurons) for neurons in attached)
    # Every module writes above its top, but only those that push move their top up to it.
    slots = graph.ScatterElements(slots, graph.Add(tops, 1), pushes, axis=1)
    tops = graph.Add(tops, graph.Cast(graph.Greater(pushes, 0.0), to=TensorProto.INT64))
    wants, newest = graph.Equal(pops, 0.0), graph.GatherElements(slots, tops, axis=1)
    pops = graph.Add(pops, graph.Mul(newest, graph.Cast(wants, to=graph.real)))
    tops = graph.Max(graph.Sub(tops, graph.Cast(wants, to=TensorProto.INT64)), bottoms)
    # The push neurons are set to 0, and the pop neurons to their new values.
    values = graph.Concat(graph.Sub(pushes, pushes), pops, axis=0)
    return graph.ScatterND(x, attached.reshape(-1, 1), values), slots, tops


def _is_usual(graph: ClipGraph, states: list[str]) -> str:
    """For each row, whether it did not halt, leave the grid, or have work for a module that did not act.

    `states` has x before a block, and then after each of its ticks, as [neurons, rows]. To save work this
    tests a stricter grid, which a tick can leave only in the few `watched` neurons. So only the first state
    is tested in full. A neuron is on that grid if its value times its entry in `scales` is a whole number.
    """
    grid, (pushes, pops) = graph.layer.grid, attached_neurons(graph.layer.net).tolist()
    (scales, watched), (first, *later) = grid.stricter(), states

    def history(neurons: list[int], ticks: list[str]) -> list[str]:
        return [graph.Gather(x, neurons) for x in ticks]

    def excess(values: str, scales: Array, name: str) -> str:
        """The fractional part of the values times their scales, which is 0 for a value on the grid."""
        scaled = graph.Mul(values, graph.constant(scales[:, None], name))
        return graph.Sub(scaled, graph.Floor(scaled))

    # Each of the `signs` shows one kind of unusual event. None is ever negative, and in a usual row all are
    # 0. So their sum tells, however it rounds.
    seen = graph.Concat(*history(watched, later), axis=0)
    signs = [
        excess(first, scales, "stricter_grid"),
        excess(seen, np.tile(scales[watched], len(later)), f"watched_grid{len(later)}"),
        # A module zeroes its push neuron as it acts, so a push that still shows was not taken.
        graph.Sum(*history([*(halt.neuron for halt in graph.layer.net.halts), *pushes], later)),
        # No module acted at the even ticks, so a pop neuron that was 0 then was not filled.
        graph.Sub(1.0, graph.Ceil(graph.Min(*history(pops, later[1::2])))),
    ]
    # Each row of `wide_sums` has the positive weights of one wide sum, which must stay below its ceiling.
    if len(grid.ceilings):
        largest = graph.Max(*(graph.MatMul(graph.constant(grid.wide_sums, "wide_sums"), x) for x in states))
        signs.append(graph.Cast(graph.GreaterOrEqual(largest, grid.ceilings[:, None]), to=graph.real))
    return graph.Equal(graph.Sum(*(graph.ReduceSum(sign, [0], keepdims=0) for sign in signs)), 0.0)


def _unfinished(graph: ClipGraph, state: _State, rows: str) -> str:
    """Those of these rows that have not halted, left the grid or used up their ticks."""
    is_running = graph.And(graph.Less(state.ticks, "max_ticks"), graph.still_running(state.x))
    return graph.Compress(rows, graph.Gather(graph.Squeeze(is_running, [1]), rows))


def _carried(graph: ClipGraph, state: _State, rows: str) -> list[str]:
    """What a loop passes on: whether it has any rows left, those rows, and the whole batch."""
    return [graph.Greater(graph.Size(rows), 0), rows, *state]


def _up_to(graph: ClipGraph, values: str, counts: str, filler: float) -> str:
    """Of values as [rows, stacks, depth], the first so many of each module, and after those the filler."""
    places = _count_to(graph, graph.Shape(values, start=2))
    return graph.Where(graph.Less(places, graph.Unsqueeze(counts, [2])), values, filler)


def _count_to(graph: ClipGraph, size: str) -> str:
    """The numbers from 0 up to, but not including, the one entry of `size`."""
    return graph.Range(0, graph.Squeeze(size), 1)
