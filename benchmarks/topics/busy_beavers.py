"""The 5-state busy beaver's 47,176,870 steps as a whole process, compiling included."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import tmnn
from benchmarks.long_runs import compare
from benchmarks.measure import TMNN, Cost, best, process
from benchmarks.table import Row

_BB5 = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"
_MAX_STEPS = 50_000_000
_RUN = process(*TMNN, "run", _BB5, "--max-steps", _MAX_STEPS, "--json")


def rows() -> Iterator[Row | str]:
    yield from compare("`tmnn run`", _run, tmnn.load_machine(_BB5), _MAX_STEPS, goal=10)

    run, trace = best(_RUN, process(*TMNN, "trace", _BB5, "--from", 40_000_000, "--to", 40_000_010), rounds=5)
    yield Row("`tmnn run`, peak memory", "MB", run.megabytes, 200, "the budget", at_most=1)
    yield Row("`tmnn trace --from 40000000`, 11 rows", "s", trace.seconds, run.seconds, "`run`", at_most=1.25)

    lines = (Path(__file__).parent.parent / "busy_beavers.tsv").read_text().splitlines()
    published = list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))
    right = sum(map(_is_reproduced, published))
    yield Row("published results reproduced", "machines", right, len(published), "all", at_least=1)


def _run() -> Cost:
    cost = _RUN()
    result = json.loads(cost.answer)
    return cost._replace(answer=(result["steps"], result["output"]))


def _is_reproduced(published: dict[str, str]) -> bool:
    result = tmnn.run(tmnn.compile(tmnn.load_machine(published["machine"])), max_steps=_MAX_STEPS)
    expected = "halt", int(published["steps"]), int(published["nonblank"])
    return (result.verdict, result.steps, len(result.output.replace("0", ""))) == expected
