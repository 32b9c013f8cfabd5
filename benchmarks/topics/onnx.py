"""`bounded` in onnxruntime, in float32, on one thread: batches of 256 words, and every length up to 500."""

import random
from collections.abc import Iterator

import onnxruntime
import torch

import tmnn
from benchmarks.measure import best, call, require_same, scratch
from benchmarks.table import Row
from benchmarks.topics.pytorch import bare_loop
from tests.machine.chomsky_tasks import TASKS
from tmnn.clip.exports.exported import Exported
from tmnn.clip.exports.layers import Layer

_WORDS, _LONGEST, _MOST_TICKS = 256, 500, 10**8
_TIMED = ["parity-check", "reverse-string", "bucket-sort"]


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    chance = random.Random(0)
    for name in _TIMED:
        yield _batch(name, chance)
    for name in TASKS:
        yield _score(name, chance)


def _opened(name: str) -> tuple[tmnn.Network, Exported, onnxruntime.InferenceSession]:
    net = tmnn.compile(tmnn.load_machine(f"chomsky/{name}"), target="bounded")
    with scratch() as folder:
        exported = tmnn.export(net, folder / "net.onnx", dtype="float32")
        return net, exported, _session((folder / "net.onnx").read_bytes())


def _batch(name: str, chance: random.Random) -> Row:
    """`session.run`, beside as many ticks with no memory, no test for rounding and no halting."""
    net, exported, session = _opened(name)
    words = [TASKS[name].word(chance, _LONGEST) for _ in range(_WORDS)]
    feed = exported.feed(words, _MOST_TICKS)
    results = exported.results(session.run(None, feed))
    require_same(name, [result.output for result in results], list(map(TASKS[name].answer, words)))

    ticks, layer = max(result.ticks or 0 for result in results), Layer(net, "float32", relu=False)
    bare = call(bare_loop, *map(torch.tensor, (layer.w, layer.b, feed["x0"])), ticks)
    ours, theirs = (1e3 * cost.seconds for cost in best(call(session.run, None, feed), bare))
    work = f"`{name}`, {len(net.names)} neurons, {ticks:,} ticks"
    return Row(work, "ms", ours, theirs, "`addmm` and `clamp`", at_most=2)


def _score(name: str, chance: random.Random) -> Row:
    task, (_, exported, session) = TASKS[name], _opened(name)
    words = [task.word(chance, length) for length in range(1, _LONGEST + 1)]
    results = exported.results(session.run(None, exported.feed(words, _MOST_TICKS)))
    right = sum(result.output == task.answer(word) for word, result in zip(words, results, strict=True))
    work = f"`{name}`, a word for each length from 1 to {_LONGEST}"
    return Row(work, "right", right, len(words), "all of them", at_least=1)


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)
