"""The 5-state busy beaver's 47,176,870 steps as a whole process, compiling included."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import tmnn
from benchmarks.baselines import automata_lib, python_loop, speed
from benchmarks.measure import TMNN, Cost, best, process, require_same
from benchmarks.table import Row

_BB5 = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"
_MAX_STEPS = 50_000_000
# automata-lib copies the tape at every step, and would take minutes over the whole run.
_AUTOMATA_LIB_STEPS = 200_000
_RUN = process(*TMNN, "run", _BB5, "--max-steps", _MAX_STEPS, "--json")


def rows() -> Iterator[Row | str]:
    machine = tmnn.load_machine(_BB5)
    run, trace = best(_run, process(*TMNN, "trace", _BB5, "--from", 40_000_000, "--to", 40_000_010))
    loop = python_loop(machine, _MAX_STEPS)()
    require_same("the Python loop", run.answer, loop.answer)
    yield Row("`tmnn run`", "M steps/s", speed(run), speed(loop), "Python loop", at_least=10)
    if library := automata_lib(machine, _AUTOMATA_LIB_STEPS):
        theirs = library()
        require_same("automata-lib", theirs.answer, python_loop(machine, _AUTOMATA_LIB_STEPS)().answer)
        yield Row("`tmnn run`", "M steps/s", speed(run), speed(theirs), "automata-lib, over 200,000 steps")
    else:
        yield 'Skipped automata-lib: `pip install ".[benchmark]"` brings it.'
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
