"""Lists of random 4-state machines at 10,000 steps, and a folder of 20 submissions, as whole processes.

Each has one worker, and the time is that of both processes. The Python loop is charged for 10,000 steps of
every machine. Each machine has one rule that halts, and about a quarter get to it.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tmnn
from benchmarks.baselines import python_loop
from benchmarks.machines import random_lines
from benchmarks.measure import TMNN, best, process, require_same, scratch
from benchmarks.table import Row

STEPS, LOOPED = 10_000, 5_000_000
_GRAMMARS = {
    "as many a as b": "S -> ε | a S b S | b S a S",
}


def rows() -> Iterator[Row]:
    with scratch() as folder:
        yield from _sweeps(folder)
        yield from _grading(folder)
        yield from _pushdown_grading(folder)


def _sweeps(folder: Path) -> Iterator[Row]:
    loop = 1e3 * python_loop(tmnn.load_machine("bb5"), LOOPED)().seconds * STEPS / LOOPED
    answers = []
    for way, options, count, goal in [
        ("`--direct`", ["--direct"], 10_000, 0.2),
        ("through nets", [], 2_000, 5),
    ]:
        (path := folder / "list.txt").write_text("\n".join(random_lines(count, 4, random.Random(0))))
        command = *TMNN, "run", "--machines", path, "--max-steps", STEPS, "--jobs", 1, "--csv", *options
        cost, work = process(*command, exit_codes=[3])(), f"{count:,} lines, {way}"
        answers.append(cost.answer.splitlines()[:2_000])
        require_same(work, *answers)
        yield Row(work, "ms each", 1e3 * cost.seconds / count, loop, "Python loop", at_most=goal)
        yield Row(f"{work}, peak memory", "MB", cost.megabytes, 100, "the budget", at_most=1)


def _grading(folder: Path) -> Iterator[Row]:
    """Half of the submissions are right but not step for step, which takes longest. The rest lack a rule."""
    reference = tmnn.load_machine("anbncn")
    (submissions := folder / "class").mkdir()
    for number in range(20):
        rules = list(reference.rules)
        if number % 2:
            del rules[number // 2]
        detour = tmnn.parse_machine(f"there * -> * R back\nback * -> * L {reference.start}").rules
        machine = replace(reference, rules=(*detour, *rules), start="there", tests=())
        (submissions / f"{number}.tm").write_text(tmnn.convert(machine, "tm").text)
    (graded,) = best(process(*TMNN, "compare", "anbncn", submissions, "--jobs", 1, exit_codes=[1]), rounds=2)
    require_same("grading", graded.answer.count("agreed"), graded.answer.count("differs"), 10)
    yield Row("`compare`, 20 submissions for `anbncn`", "s", graded.seconds, 10, "the budget", at_most=1)


def _pushdown_grading(folder: Path) -> Iterator[Row]:
    """Each submission has a variable of its own. Half are right, and the rest lack an alternative."""
    for name, grammar in _GRAMMARS.items():
        (submissions := folder / name).mkdir()
        (reference := folder / f"{name}.cfg").write_text(grammar)
        for number, variable in enumerate("ABCDEFGHIJKLMNOPQRUV"):
            answer = grammar.rpartition("|")[0] if number % 2 else grammar
            (submissions / f"{number}.cfg").write_text(f"{variable} -> S\n{answer}")
        command = *TMNN, "compare", reference, submissions, "--jobs", 1
        (graded,) = best(process(*command, exit_codes=[1]), rounds=1)
        require_same(name, graded.answer.count("agreed"), graded.answer.count("differs"), 10)
        yield Row(f"`compare`, 20 grammars for {name}", "s", graded.seconds, 20, "the budget", at_most=1)
