"""`to_torch` on `bounded` in float32, on one thread: batches of 256 words, and every length up to 500."""

import random
from collections.abc import Iterator

import torch

import tmnn
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row
from tests.machine.chomsky_tasks import TASKS

_WORDS, _LONGEST = 256, 500
_TIMED = ["parity-check", "reverse-string", "bucket-sort"]


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    chance = random.Random(0)
    for name in _TIMED:
        yield _batch(name, chance)
    yield _one_long_row("bucket-sort", chance)
    for name in TASKS:
        yield _score(name, chance)


def _module(name: str) -> torch.nn.Module:
    return tmnn.to_torch(tmnn.load_machine(f"chomsky/{name}"))


def _batch(name: str, chance: random.Random) -> Row:
    """From words to results, beside ticks with no memory, no test for rounding and no halting."""
    module, task = _module(name), TASKS[name]
    words = [task.word(chance, _LONGEST) for _ in range(_WORDS)]
    results = module.run(words)
    require_same(name, [result.output for result in results], list(map(task.answer, words)))

    ticks = max(result.ticks for result in results)
    bare = call(bare_loop, module.W, module.b, module.x0.repeat(_WORDS, 1), ticks)
    ours, theirs = best(call(module.run, words), bare)
    work = f"`{name}`, {len(module.names)} neurons"
    against = f"{ticks:,} ticks of a bare loop"
    return Row(work, "ms", 1e3 * ours.seconds, 1e3 * theirs.seconds, against, at_most=2)


@torch.inference_mode()
def bare_loop(weights: torch.Tensor, biases: torch.Tensor, x: torch.Tensor, ticks: int) -> None:
    weights, biases = weights.T.contiguous(), biases.clone()
    for _ in range(ticks):
        x = torch.addmm(biases, x, weights).clamp_(0, 1)


def _one_long_row(name: str, chance: random.Random) -> Row:
    """Rows that have halted should cost nothing while another goes on."""
    module = _module(name)
    words = [TASKS[name].word(chance, length) for length in [_LONGEST] + [1] * (_WORDS - 1)]
    together, alone = best(call(module.run, words), call(module.run, words[:1]), rounds=5)
    work = f"`{name}`, a word of length {_LONGEST} among {_WORDS - 1} of length 1"
    return Row(work, "ms", 1e3 * together.seconds, 1e3 * alone.seconds, "that word alone", at_most=1.5)


def _score(name: str, chance: random.Random) -> Row:
    task = TASKS[name]
    words = [task.word(chance, length) for length in range(1, _LONGEST + 1)]
    results = zip(words, _module(name).run(words), strict=True)
    right = sum(result.exact and result.output == task.answer(word) for word, result in results)
    work = f"`{name}`, a word for each length from 1 to {_LONGEST}"
    return Row(work, "right and exact", right, len(words), "all of them", at_least=1)
