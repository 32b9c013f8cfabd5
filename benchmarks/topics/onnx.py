"""A batch of 256 words on `bounded` in onnxruntime, in float32, on one thread."""

import random
from collections.abc import Iterator

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

import tmnn
from benchmarks.measure import best, call, require_same, scratch
from benchmarks.table import Row
from tests.chomsky_tasks import TASKS
from tmnn.exports.layers import to_layer
from tmnn.exports.onnx_graphs import IR_VERSION, OPSET
from tmnn.exports.onnx_nodes import GraphBuilder, scalar

_WORDS, _LONGEST, _MOST_TICKS = 256, 500, 10**8
_NAMES = ["parity-check", "reverse-string", "modular-arithmetic-brackets", "binary-addition", "bucket-sort"]


def rows() -> Iterator[Row]:
    chance = random.Random(0)
    for name in _NAMES:
        yield _batch(name, f"all of length {_LONGEST}", [_LONGEST] * _WORDS, chance)
        mixed = [chance.randint(1, _LONGEST) for _ in range(_WORDS)]
        yield _batch(name, f"lengths 1 to {_LONGEST}", mixed, chance)


def _batch(name: str, kind: str, lengths: list[int], chance: random.Random) -> Row:
    net = tmnn.compile(tmnn.load_machine(f"chomsky/{name}"), target="bounded")
    words = [TASKS[name].word(chance, length) for length in lengths]
    with scratch() as folder:
        exported = tmnn.export(net, folder / "net.onnx")
        session = _session((folder / "net.onnx").read_bytes())
    feed = exported.feed(words, _MOST_TICKS)
    results = exported.results(session.run(None, feed))
    require_same(name, [result.output for result in results], list(map(TASKS[name].answer, words)))

    ticks = max(result.ticks or 0 for result in results)
    bare = call(_session(_bare_graph(net)).run, None, {"x0": feed["x0"], "ticks": np.array(ticks)})
    ours, theirs = best(call(session.run, None, feed), bare, rounds=5)
    work = f"`{name}`, {len(net.names)} neurons, {kind}"
    against = f"{ticks:,} ticks of a bare loop"
    return Row(work, "ms", 1e3 * ours.seconds, 1e3 * theirs.seconds, against, at_most=2)


def _bare_graph(net: tmnn.Network) -> bytes:
    """`Gemm` and `Clip` in a `Loop`, with no memory, no test for rounding and no halting."""
    layer = to_layer(net, "float32", relu=False)
    graph, shape = GraphBuilder("bare", layer), ("batch", len(layer.b))
    body = GraphBuilder("tick", layer, graph)
    body.clip(
        body.op("Gemm", "before", body.constant("W.T", layer.w.T), body.constant("b", layer.b)), "after"
    )
    body.op("Identity", "went_on", name="go_on")
    tick = body.finish(
        [scalar("tick", TensorProto.INT64), scalar("went_on"), body.reals("before", *shape)],
        [scalar("go_on"), body.reals("after", *shape)],
    )
    graph.node("Loop", ["ticks", "", "x0"], ["x"], body=tick)
    inputs = [graph.reals("x0", *shape), scalar("ticks", TensorProto.INT64)]
    model = helper.make_model(
        graph.finish(inputs, [graph.reals("x", *shape)]),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    return bytes(model.SerializeToString())


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)
