"""20 million steps of rule 30, whose chaotic tape gives the kernel little to reuse."""

import random
from collections.abc import Iterator

import tmnn
from benchmarks.long_runs import compare
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row

_STEPS = 20_000_000
# Loading a long row, and finding the best width of block for it, take as long as some millions of steps.
_LONG = 500_000_000


def rows() -> Iterator[Row | str]:
    machine = tmnn.load_machine("rule30")
    net = tmnn.compile(machine)

    def run(row: str, steps: int = _STEPS) -> tuple[int, str]:
        result = tmnn.run(net, row, max_steps=steps)
        return result.steps, result.output

    yield from compare("from a blank tape", call(run, ""), machine, _STEPS, goal=1)

    first_rows = ("".join(random.Random(0).choices("01", k=cells)) for cells in (10_000, 100_000))
    short, long = best(*(call(run, row, _LONG) for row in first_rows))
    require_same("rule 30's steps", _LONG, short.answer[0], long.answer[0])
    costs = (cost.seconds / _LONG * 1e9 for cost in (long, short))
    yield Row("from a random row of 100,000 cells", "ns/step", *costs, "10,000 cells", at_most=1.25)
