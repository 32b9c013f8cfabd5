"""10,000 short inputs in float32 beside onnxruntime, and a long run. Set OPENBLAS_NUM_THREADS=1."""

import random
import sys
from collections.abc import Iterator

import numpy as np
import onnxruntime

import tmnn
from benchmarks.measure import TMNN, Cost, best, call, process, require_same, scratch
from benchmarks.table import Row

_INPUTS, _STEPS, _MOST_TICKS = 10_000, 1_000_000, 100_000
# Each machine's symbols, and a length of input at which float32 still answers.
_CASES = [
    ("increment", "realtime", "01", 4),
    ("sort", "realtime", "abc", 4),
    ("increment", "classic", "01", 2),
]

# What `tmnn run --inputs` does, as a user of the export would write it. Each distinct state is read once.
_SCRIPT = """
import functools, sys, numpy, onnxruntime, tmnn
net, model, inputs = sys.argv[1:]
exported, words = tmnn.export(tmnn.load_net(net), dtype="float32"), open(inputs).read().splitlines()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
x0 = numpy.array(list(map(functools.cache(exported.x0), words)))
(x,) = onnxruntime.InferenceSession(model, options).run(None, {"x0": x0, "max_ticks": numpy.array(100_000)})
read = functools.cache(lambda row: exported.result(numpy.frombuffer(row, "float32")).output)
print("\\n".join(read(row.tobytes()) for row in x))
"""


def rows() -> Iterator[Row]:
    chance = random.Random(0)
    for name, target, symbols, longest in _CASES:
        words = ["".join(chance.choices(symbols, k=chance.randint(1, longest))) for _ in range(_INPUTS)]
        yield from _batch(
            f"`{name}`, `{target}`", tmnn.compile(tmnn.load_machine(name), target=target), words
        )
    yield _long_run()


def _batch(work: str, net: tmnn.Network, words: list[str]) -> Iterator[Row]:
    with scratch() as folder:
        file, model, inputs = folder / "net.npz", folder / "net.onnx", folder / "inputs.txt"
        exported = tmnn.export(net, model, dtype="float32")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)
        feed = {"x0": np.array(list(map(exported.x0, words))), "max_ticks": np.array(_MOST_TICKS)}
        ours, theirs = best(
            call(lambda: list(tmnn.run_each(net, words, dtype="float32"))),
            call(session.run, None, feed),
            rounds=3,
        )
        outputs = [result.output for result in ours.answer]
        require_same(work, outputs[:500], [exported.result(x).output for x in theirs.answer[0][:500]])
        require_same(work, ours.answer[:500], list(tmnn.run_each(net, words[:500])))
        yield _row(f"{work}: `run_each`, words to results", ours, theirs, "onnxruntime's ticks alone")

        tmnn.save_net(net, file)
        inputs.write_text("".join(word + "\n" for word in words))
        ours, theirs = best(
            process(*TMNN, "run", file, "--inputs", inputs, "--dtype", "float32", exit_codes=(0, 1)),
            process(sys.executable, "-c", _SCRIPT, file, model, inputs),
        )
        require_same(work, ours.answer, theirs.answer)
        yield _row(f"{work}: `tmnn run --inputs`", ours, theirs, "a script around onnxruntime")


def _row(work: str, ours: Cost, theirs: Cost, against: str) -> Row:
    return Row(work, "ms", 1e3 * ours.seconds, 1e3 * theirs.seconds, against, at_most=2)


def _long_run() -> Row:
    machine = tmnn.load_machine("bb5")
    net = tmnn.compile(machine, target="bounded")
    floats, exact = best(
        call(tmnn.run, net, max_steps=_STEPS, dtype="float32"),
        call(tmnn.run, net, max_steps=_STEPS, engine="literal"),
        rounds=1,
    )
    work = f"`bb5`, `bounded`, {_STEPS:,} steps in float32, same result"
    require_same(work, floats.answer, exact.answer)
    return Row(work, "s", floats.seconds, exact.seconds, "`literal`")
