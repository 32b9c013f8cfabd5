"""`tmnn precision`"""

import click

from tmnn.api.runner import Runner
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json, watch
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.exactness import ANY_DEPTH
from tmnn.clip.floats.precision import Finding, examine
from tmnn.model.inputs import Input

_HEADINGS = (
    "type",
    "safe depth",
    "run --dtype",
    "first inexact tick",
    "first wrong step",
    "first wrong state",
)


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
    job = Runner(subject, build).load_to_watch(given)
    with watch() as progress:
        findings = [examine(job.runner.net, job.stacks, dtype, max_steps, progress) for dtype in DTYPES]
    if as_json:
        for finding in findings:
            depth = None if finding.safe_depth == ANY_DEPTH else finding.safe_depth
            say_json(finding._asdict() | {"safe_depth": depth, "input": job.word})
        return
    rows = [_HEADINGS, *map(_cells, findings)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def _cells(finding: Finding) -> tuple[str, ...]:
    """A finding as a row of the table, with a cell for each of `_HEADINGS`.

    The verdict is that of `run --dtype`, which stops before it might round. The `divergences` are the
    first inexact tick, wrong step and wrong state of a run that does not stop, each None if there is none.
    """
    dtype, depth, verdict, steps, *divergences = finding
    at_step = "" if steps is None else f" at step {steps:,}"
    points = ("none" if point is None else f"{point:,}" for point in divergences)
    return dtype, "any" if depth == ANY_DEPTH else str(depth), verdict + at_step, *points
