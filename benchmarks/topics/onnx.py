"""`bounded` in onnxruntime, in float32, on one thread: batches of 256 words, and every length up to 500."""

import random
from collections.abc import Iterator

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto

import tmnn
from benchmarks.measure import best, call, require_same, scratch
from benchmarks.table import Row
from benchmarks.topics.pytorch import bare_loop
from tests.machine.chomsky_tasks import TASKS
from tmnn.clip.exports.exported import Exported
from tmnn.clip.exports.layers import Layer
from tmnn.clip.exports.onnx_graphs import GraphBuilder, scalar
from tmnn.model.tensor_files import write_onnx

_WORDS, _LONGEST, _MOST_TICKS = 256, 500, 10**8
_TIMED = ["parity-check", "reverse-string", "bucket-sort", "modular-arithmetic-brackets"]


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    chance = random.Random(0)
    for name in _TIMED:
        yield from _batch(name, chance)
    yield _one_long_row("bucket-sort", chance)
    for name in TASKS:
        yield _score(name, chance)


def _opened(name: str) -> tuple[tmnn.Network, Exported, onnxruntime.InferenceSession]:
    net = tmnn.compile(tmnn.load_machine(f"chomsky/{name}"), target="bounded")
    with scratch() as folder:
        exported = tmnn.export(net, folder / "net.onnx", dtype="float32")
        return net, exported, _session((folder / "net.onnx").read_bytes())


def _batch(name: str, chance: random.Random) -> Iterator[Row]:
    """`session.run`, beside as many ticks with no memory, no test for rounding and no halting."""
    net, exported, session = _opened(name)
    words = [TASKS[name].word(chance, _LONGEST) for _ in range(_WORDS)]
    feed = exported.feed(words, _MOST_TICKS)
    results = exported.results(outputs := session.run(None, feed))
    require_same(name, [result.output for result in results], list(map(TASKS[name].answer, words)))

    ticks, layer = max(result.ticks or 0 for result in results), Layer(net, "float32", relu=False)
    costs = best(
        call(session.run, None, feed),
        call(bare_loop, *map(torch.tensor, (layer.w, layer.b, feed["x0"])), ticks),
        call(_session(_bare_graph(layer)).run, None, {"x0": feed["x0"], "ticks": np.array(ticks)}),
        call(lambda: (exported.feed(words, _MOST_TICKS), exported.results(outputs))),
        rounds=5,
    )
    ours, in_torch, in_onnx, around = (1e3 * cost.seconds for cost in costs)
    work = f"`{name}`, {len(net.names)} neurons, {ticks:,} ticks"
    yield Row(work, "ms", ours, in_torch, "`addmm` and `clamp`", at_most=2)
    yield Row("the same", "ms", ours, in_onnx, "`Gemm` and `Clip`")
    yield Row("its `feed` and `results`", "ms", around, ours, "the graph")


def _one_long_row(name: str, chance: random.Random) -> Row:
    """Rows that have halted should cost little while another goes on."""
    _, exported, session = _opened(name)
    words = [TASKS[name].word(chance, _LONGEST) for _ in range(_WORDS)]
    short = [TASKS[name].word(chance, 1) for _ in words[1:]]
    feeds = (exported.feed(batch, _MOST_TICKS) for batch in ([words[0], *short], words))
    one, every = best(*(call(session.run, None, feed) for feed in feeds))
    work = f"`{name}`, a word of length {_LONGEST} among {len(short)} of length 1"
    return Row(work, "ms", 1e3 * one.seconds, 1e3 * every.seconds, f"all of length {_LONGEST}")


def _score(name: str, chance: random.Random) -> Row:
    task, (_, exported, session) = TASKS[name], _opened(name)
    words = [task.word(chance, length) for length in range(1, _LONGEST + 1)]
    results = exported.results(session.run(None, exported.feed(words, _MOST_TICKS)))
    right = sum(result.output == task.answer(word) for word, result in zip(words, results, strict=True))
    work = f"`{name}`, a word for each length from 1 to {_LONGEST}"
    return Row(work, "right", right, len(words), "all of them", at_least=1)


def _bare_graph(layer: Layer) -> bytes:
    """`bare_loop` for onnxruntime."""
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
    return write_onnx(graph.finish(inputs, [graph.reals("x", *shape)]), {})


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)
