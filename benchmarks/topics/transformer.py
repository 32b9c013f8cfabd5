"""The target `transformer`: its size, the time to compile and prove it, and its runs in other programs."""

import json
import shutil
from collections.abc import Iterator
from itertools import chain, islice, product
from pathlib import Path
from random import Random
from typing import Any

import torch
import transformers

import tmnn
from benchmarks.decoding import (
    FLIPPER,
    deterministic_machines,
    llama_cpp,
    quietly_on_one_thread,
    shows,
    steps_of,
)
from benchmarks.measure import TMNN, best, process, require_same, scratch
from benchmarks.table import Row
from tests.machine.chomsky_tasks import TASKS

_TARGET = "--target", "transformer"
_CONTEXT, _LONG_CONTEXT = 4096, 16_384
_LENGTHS = (5, 10, 20)
# The most steps that an input may take here. With three tapes, so many nearly fill the context.
_MOST_STEPS = 900


def rows() -> Iterator[Row | str]:
    quietly_on_one_thread()
    with scratch() as folder:
        yield from _compiling(folder / "net.npz")
        yield from _bundled(folder / "bundled")
        yield from _busy_beaver(folder)
        yield from _half_precision(folder / "flipper")


def _compiling(path: Path) -> Iterator[Row | str]:
    compiling, checking = best(
        process(*TMNN, "compile", "bb5", *_TARGET, "-o", path, "--json"),
        process(*TMNN, "check", "bb5", path, "--json"),
        rounds=2,
    )
    report, size = json.loads(checking.answer), tmnn.inspect(tmnn.load_net(path))["parameters"]
    require_same("the proof", report["result"], "proved")
    yield Row("`bb5`, parameters", "million", size / 1e6, 3, "the budget", at_most=1)
    yield Row("`bb5`, `compile`", "s", compiling.seconds, 2, "the budget", at_most=1)
    yield Row("`bb5`, `check` with the proof", "s", checking.seconds, 60, "the budget", at_most=1)
    yield f"For `bb5` the least margin is {report['margin']:.1f}, and the most leak {report['leak']:.1e}."


def _bundled(folder: Path) -> Iterator[Row | str]:
    right, runs, idle = dict.fromkeys(["float32", "bfloat16"], 0), 0, []
    for name in deterministic_machines():
        machine = tmnn.load_machine(name)
        words = [machine.default_input, *(test.input for test in machine.tests)]
        if task := TASKS.get(name.removeprefix("chomsky/")):
            words += [task.word(Random(length), length) for length in _LENGTHS]
        results = {
            word: tmnn.run(machine, word, head=0, direct=True, max_steps=_MOST_STEPS) for word in words
        }
        results = {word: result for word, result in results.items() if result.verdict != "limit"}
        runs, idle = runs + len(results), idle + [f"`{name}`"] * (not results)
        tmnn.export(machine, folder, layout="hf")
        for dtype in right:
            run = transformers.pipeline("text-generation", model=str(folder), dtype=dtype)
            for word, result in results.items():
                right[dtype] += shows(run(f"{word}<run>")[0]["generated_text"], result)
    for dtype, count in right.items():
        work, goal = f"Bundled machines right in transformers, {dtype}", 1 if dtype == "float32" else None
        yield Row(work, "runs", count, runs, "all", at_least=goal)
    yield (
        f"The runs are each machine's tests and own input, and for `chomsky/` inputs of lengths {_LENGTHS}, "
        f"if they halt in {_MOST_STEPS} steps. None does for: {', '.join(idle) or 'no machine'}."
    )


def _half_precision(folder: Path) -> Iterator[Row]:
    machine = tmnn.parse_machine(FLIPPER)
    tmnn.export(machine, folder, layout="hf")
    for dtype, attention in product(("bfloat16", "float16"), ("sdpa", "eager")):
        right = _right_tokens(folder, machine, dtype=dtype, attn_implementation=attention)
        work = f"One pass, with one cell flipped at every step, {dtype}, `{attention}`"
        yield Row(work, "tokens right", right, _CONTEXT, "the context")


def _busy_beaver(folder: Path) -> Iterator[Row | str]:
    machine = tmnn.load_machine("bb5")
    model = tmnn.compile(machine, target="transformer", context=_LONG_CONTEXT)
    tmnn.export(model, folder / "long", layout="hf")
    right = _right_tokens(folder / "long", machine)
    yield Row("`bb5` in transformers", "tokens right", right, _LONG_CONTEXT, "the context", at_least=1)
    if not shutil.which("llama-server"):
        yield "llama.cpp is not on the PATH, so it was not run."
        return
    tmnn.export(machine, folder / "bb5.gguf")
    with llama_cpp(folder / "bb5.gguf") as complete:
        found = complete("<run>")["content"].removesuffix("<limit>").split()
    words = [word.strip() for _, word in islice(steps_of(machine), _CONTEXT // 2 - 2)]
    right = next((step for step, word in enumerate(words) if found[step : step + 1] != [word]), len(words))
    yield Row("`bb5` in llama.cpp", "steps right", right, len(words), "the context", at_least=1)


def _right_tokens(folder: Path, machine: Any, **settings: Any) -> int:
    """How long the transcript is before its first wrong token.

    One pass over the right transcript gives the token that greedy decoding would choose after each prefix.
    """
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, **settings)
    context = model.config.n_positions
    wanted = ["⟨begin⟩", "<run>", *chain(*islice(steps_of(machine), context // 2))][: context - 1]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = torch.tensor(tokenizer.convert_tokens_to_ids([*wanted, "<limit>"]))
    with torch.no_grad():
        hidden = model.transformer(tokens[None, :-1]).last_hidden_state[0, 1:]
        # All the logits at once would take gigabytes.
        chosen = torch.cat([model.lm_head(part).argmax(-1) for part in hidden.split(512)])
    return 2 + int((chosen == tokens[2:]).cumprod(0).sum())
