"""An ONNX graph runs the network, and gives NaN for a row of its batch that may have been rounded.

A network without input lines is a `Loop` that ticks until it halts. One with lines takes a tick for each step
of its input, and one with memory modules is in `onnx_memory`. All test that their states are *on the grid*:
that each neuron has few enough binary places for the next tick to be exact (see `floats.exactness`).

The strings here are the names of values in the graph, and a method with a capital adds that ONNX operator.

*Input lines* feed a net a symbol a tick. A `Layer` has the net's arrays: the weights `w`, the lines' weights
`u`, the biases `b` and the initial state `x0`. `graph.floats` and `graph.integers` declare an input or an
output, and `graph.repeat` adds a loop whose body is a Python function (see `model.onnx_files`).
"""

import numpy as np

from tmnn.clip.exports.layers import Layer
from tmnn.model.onnx_files import OnnxGraph


class ClipGraph(OnnxGraph):
    """The parts that every clip net's graph has. A state x has a row for each run, and the neurons last."""

    def __init__(self, layer: Layer) -> None:
        super().__init__(layer.dtype)
        self.layer, self.neurons = layer, len(layer.b)

    def tick(self, x: str, drive: str) -> str:
        """clip(W·x + drive, 0, 1), where the drive is the biases and what any input lines add."""
        return self.Clip(self.Add(self.MatMul(x, self.constant(self.layer.w.T, "W.T")), drive), 0.0, 1.0)

    def any(self, mask: str, axis: int = -1) -> str:
        """A logical OR along an axis, which keeps a size of 1. This opset cannot reduce booleans."""
        return self.Greater(self.ReduceMax(self.Cast(mask, to=self.real), axes=[axis]), 0.0)

    def still_running(self, x: str) -> str:
        """For each row, whether it has neither halted nor left the grid."""
        stopped = self.off_grid(x)
        if halts := [halt.neuron for halt in self.layer.net.halts]:
            stopped = self.Or(stopped, self.any(self.Equal(self.Gather(x, halts, axis=1), 1.0)))
        return self.Not(stopped)

    def off_grid(self, x: str) -> str:
        """For each row, whether its next tick could round.

        It could if a neuron times its entry in `grid.scales` is not whole. It also could if a *wide sum*, one
        with so many terms that it is exact only while few are active, reaches its ceiling.
        """
        grid, scaled = self.layer.grid, self.Mul(x, self.constant(self.layer.grid.scales, "grid"))
        faults = self.Less(self.Floor(scaled), scaled)
        if len(grid.ceilings):
            totals = self.MatMul(x, self.constant(grid.wide_sums.T, "wide_sums.T"))
            faults = self.Concat(faults, self.GreaterOrEqual(totals, grid.ceilings), axis=-1)
        return self.any(faults)

    def outside_unit_interval(self, x: str) -> str:
        """For each row, whether it has a value that no neuron can have."""
        return self.any(self.Not(self.Equal(self.Clip(x, 0.0, 1.0), x)))


def plain_graph(layer: Layer) -> bytes:
    """The ONNX file for a net with no lines or memory, from `x0` and `max_ticks` to the last state `x`.

    It ticks until no row is running. A row that has halted, or left the grid, stays as it is.
    """
    graph = ClipGraph(layer)

    def carried(x: str) -> tuple[str, str, str]:
        """What the loop passes on: whether any row is running, the state, and which rows are running."""
        running = graph.still_running(x)
        return graph.Squeeze(graph.any(running, axis=0)), x, running

    def body(_round: str, _going_on: str, x: str, running: str) -> tuple[str, str, str]:
        return carried(graph.Where(running, graph.tick(x, graph.constant(layer.b, "b")), x))

    # The loop returns all that is carried but the first flag. A row that cannot be trusted becomes NaN.
    last, _ = graph.repeat("Loop", ["max_ticks", *carried("x0")], body)
    graph.Where(graph.Or(graph.outside_unit_interval("x0"), graph.off_grid(last)), np.nan, last, name="x")
    x0, x = (graph.floats(name, "batch", graph.neurons) for name in ("x0", "x"))
    return graph.to_bytes([x0, graph.integers("max_ticks")], [x], layer.metadata())


def graph_with_lines(layer: Layer) -> bytes:
    """The ONNX file from the input lines `u`, [ticks, batch, lines], to every tick's state `x`."""
    graph, (neurons, lines) = ClipGraph(layer), layer.u.shape
    # The initial state is repeated to the shape [batch, neurons], where batch is axis 1 of `u`.
    shape = graph.Concat(graph.Shape("u", start=1, end=2), [neurons], axis=0)
    x0 = graph.Expand(graph.constant(layer.x0, "x0"), shape)
    states = (_stock_rnn if layer.dtype == "float32" else _scan)(graph, x0)

    # A row is NaN from the first tick at which an input is neither 0 nor 1, or its state is off the grid.
    not_bits = graph.Not(graph.Equal(graph.Floor(graph.Clip("u", 0.0, 1.0)), "u"))
    faults = graph.Cast(graph.Or(graph.any(not_bits), graph.off_grid(states)), to=graph.real)
    graph.Where(graph.Greater(graph.CumSum(faults, 0), 0.0), np.nan, states, name="x")
    u, x = graph.floats("u", "ticks", "batch", lines), graph.floats("x", "ticks", "batch", neurons)
    return graph.to_bytes([u], [x], layer.metadata())


def _stock_rnn(graph: ClipGraph, x0: str) -> str:
    """Add ONNX's own RNN node, and give its states, which are [ticks, batch, neurons].

    HardSigmoid with alpha 1 and beta 0 is the clip. onnxruntime has this node in float32 only.
    """
    layer, clip = graph.layer, {"activation_alpha": [1.0], "activation_beta": [0.0]}
    # The node takes an input bias and a hidden bias end to end, so the second is zeros. Each array gets a
    # first axis for the one direction, and "" leaves out the sequence lengths.
    arrays = {"U": layer.u, "W": layer.w, "b": np.pad(layer.b, (0, graph.neurons))}
    weights = [graph.constant(each[None], name) for name, each in arrays.items()]
    start, neurons = graph.Unsqueeze(x0, [0]), graph.neurons
    states = graph.RNN("u", *weights, "", start, hidden_size=neurons, activations=["HardSigmoid"], **clip)
    return graph.Squeeze(states, [1])


def _scan(graph: ClipGraph, x0: str) -> str:
    """What `_stock_rnn` computes, from nodes that onnxruntime has in float64 too."""
    u, b = graph.constant(graph.layer.u.T, "U.T"), graph.constant(graph.layer.b, "b")

    def body(x: str, drive: str) -> tuple[str, str]:
        """The new state, twice: once to be carried on, and once to be collected in the output."""
        return (after := graph.tick(x, drive)), graph.Identity(after)

    return graph.repeat("Scan", [x0, graph.Add(graph.MatMul("u", u), b)], body, num_scan_inputs=1)[1]
