"""`tmnn precision`"""

import click

from tmnn.api.runner import Runner
from tmnn.api.running import clip_model
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json, watch
from tmnn.floats import DTYPES
from tmnn.floats.comparison import examine
from tmnn.targets.table import Build, Feature
from tmnn.views.precision import finding_json, finding_table


@click.command("precision")
@arguments.subject_argument
@arguments.tape_options
@arguments.max_steps_option(10_000)
@arguments.target_options(Feature.NEURONS)
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    word: str | None,
    head: int | None,
    tapes: dict[int, str],
    max_steps: int,
    build: Build,
    as_json: bool,
) -> None:
    """Show how far each floating-point type is exact.

    The safe depth is the symbols on each stack that are exact in any order of summation. The other columns
    are for the input: where `run --dtype` ends, and what rounding does if nothing stops it.
    """
    runner = Runner(opening.open_subject(name, build), clip_model(build))
    opening.note_default_input(runner.subject, word, tapes)
    job = runner.load(word, head, tapes)
    with watch() as progress:
        findings = [examine(job.prepared().net, job.stacks, dtype, max_steps, progress) for dtype in DTYPES]
    if as_json:
        for finding in findings:
            say_json(finding_json(job.word, finding))
    else:
        for line in finding_table(findings):
            say(line)
