"""10,000 short inputs in float32 beside onnxruntime, as whole processes. Set OPENBLAS_NUM_THREADS=1."""

import random
import sys
from collections.abc import Iterator

import tmnn
from benchmarks.measure import TMNN, best, process, require_same, scratch
from benchmarks.table import Row

_INPUTS = 10_000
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
        yield _batch(f"`{name}`, `{target}`", tmnn.compile(tmnn.load_machine(name), target=target), words)


def _batch(work: str, net: tmnn.Network, words: list[str]) -> Row:
    with scratch() as folder:
        file, model, inputs = folder / "net.npz", folder / "net.onnx", folder / "inputs.txt"
        tmnn.export(net, model, dtype="float32")
        tmnn.save_net(net, file)
        inputs.write_text("".join(word + "\n" for word in words))
        ours, theirs = best(
            process(*TMNN, "run", file, "--inputs", inputs, "--dtype", "float32", exit_codes=(0, 1)),
            process(sys.executable, "-c", _SCRIPT, file, model, inputs),
            rounds=2,
        )
        require_same(work, ours.answer, theirs.answer)
    return Row(work, "s", ours.seconds, theirs.seconds, "a script around onnxruntime", at_most=2)
