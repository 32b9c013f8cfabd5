"""A long run through the net, beside every other way to run the machine."""

from collections.abc import Iterator

import tmnn
from benchmarks import baselines
from benchmarks.measure import Cost, Job, best, require_same, scratch
from benchmarks.table import Row

# automata-lib copies the tape at every step, and would take minutes over the whole run.
_AUTOMATA_LIB_STEPS = 200_000


def speed(cost: Cost) -> float:
    """In millions of steps a second, for an answer that begins with its steps."""
    return cost.answer[0] / cost.seconds / 1e6


def compare(work: str, job: Job, machine: tmnn.Machine, max_steps: int, goal: float) -> Iterator[Row | str]:
    """`job` answers as the baselines do. `goal` is how many times faster than the Python loop it must be."""

    def row(theirs: Cost, name: str, at_least: float | None = None) -> Row:
        return Row(work, "M steps/s", speed(ours), speed(theirs), name, at_least)

    loops = baselines.python_loop(machine, max_steps), baselines.linked_python_loop(machine, max_steps)
    ours, plain, linked = best(job, *loops)
    require_same(work, ours.answer, plain.answer, linked.answer)
    yield row(plain, "Python loop", goal)
    yield row(linked, "linked Python loop")

    if library := baselines.automata_lib(machine, _AUTOMATA_LIB_STEPS):
        theirs, plain = best(library, baselines.python_loop(machine, _AUTOMATA_LIB_STEPS), rounds=1)
        require_same("automata-lib", theirs.answer, plain.answer)
        yield row(theirs, f"automata-lib (first {_AUTOMATA_LIB_STEPS:,} steps)")
    else:
        yield 'Skipped automata-lib: `pip install ".[benchmark]"` brings it.'

    with scratch() as folder:
        if compiled := baselines.c_loop(machine, max_steps, folder):
            (theirs,) = best(compiled)
            require_same("the C loop", theirs.answer, ours.answer)
            yield row(theirs, "C loop")
        else:
            yield "Skipped the C loop: there is no `cc`."
