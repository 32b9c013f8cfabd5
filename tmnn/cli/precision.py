"""`tmnn precision`, which prints a `Finding` for each floating-point type (see `clip/floats/precision.py`).

A net holds a stack as the digits of one number, so a deep stack needs more bits than a float has. The *safe
depth* is how many symbols are certain to fit. A *tick* is one update of all neurons.
"""

import click

from tmnn.api.runner import Runner
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json, watch
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.exactness import ANY_DEPTH
from tmnn.clip.floats.precision import Finding, examine
from tmnn.model.inputs import Input


@click.command("precision")
@arguments.subject_argument
@arguments.input_options
@arguments.max_steps_option(10_000)
@arguments.machine_options(own=False)
@arguments.json_option
def command(name: str, given: Input, max_steps: int, build: Build, as_json: bool) -> None:
    """Show how far each floating-point type is exact.

    The safe depth is the symbols on each stack that are exact in any order of summation. The other columns
    are for the input: where `run --dtype` ends, and what rounding does if nothing stops it.
    """
    subject = opening.open_subject(name, build)
    opening.note_default_input(subject, given)
    # This compiles a machine and loads the input as `job.stacks`, with any guesses that a search finds.
    job = Runner(subject, build).load_to_watch(given)
    with watch() as progress:
        findings = [examine(job.runner.net, job.stacks, dtype, max_steps, progress) for dtype in DTYPES]
    if as_json:
        for finding in findings:
            depth = None if finding.safe_depth == ANY_DEPTH else finding.safe_depth
            say_json(finding._asdict() | {"safe_depth": depth, "input": job.word})
        return
    cells = list(map(_cells, findings))
    rows = [list(cells[0]), *(list(each.values()) for each in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def _cells(finding: Finding) -> dict[str, str]:
    """A finding as a row of the table, with each cell under its heading.

    The verdict is that of `run --dtype`, which stops before it might round. The `divergences` say where a run
    that does not stop first differs from the exact one: in any neuron, in the tapes or the state, and in the
    state. Each is None if that never happens.
    """
    dtype, depth, verdict, steps, *divergences = finding
    cells = {"type": dtype, "safe depth": "any" if depth == ANY_DEPTH else str(depth)}
    cells["run --dtype"] = verdict if steps is None else f"{verdict} at step {steps:,}"
    for what, point in zip(("inexact tick", "wrong step", "wrong state"), divergences, strict=True):
        cells[f"first {what}"] = "none" if point is None else f"{point:,}"
    return cells
