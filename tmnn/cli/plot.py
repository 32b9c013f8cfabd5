"""`tmnn plot`"""

import click

from tmnn.api.plotting import KINDS, KINDS_OF_RUN, format_of, picture, target_for, usual_kind
from tmnn.api.running import MAX_STEPS
from tmnn.cli import arguments, opening
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, watch
from tmnn.formats.files import write_file
from tmnn.levels.encoding import UndecodableError
from tmnn.targets.table import Build, Feature


@click.command("plot")
@arguments.subject_argument
@click.option(
    "--kind",
    type=arguments.choice(KINDS),
    help="What to draw. Default: spacetime, or attention for a model that has it.",
)
@click.option(
    "-o", "--output", metavar="FILE", required=True, help="An .svg, .png or .pdf; for states also .dot."
)
@arguments.tape_options
@arguments.max_steps_option(MAX_STEPS)
@arguments.target_options(Feature.NEURONS, Feature.ATTENTION, implied=lambda given: target_for(given["kind"]))
@arguments.reading_options
def command(
    name: str,
    kind: str | None,
    output: str,
    word: str | None,
    head: int | None,
    tapes: dict[int, str],
    max_steps: int,
    build: Build,
) -> Exit:
    """Draw a run, a net's weights or a machine's states."""
    format = format_of(output, kind or KINDS[0])
    check_output(output, [f".{format}"], name)
    if kind and kind not in KINDS_OF_RUN:
        arguments.refuse("--max-steps" + " --target" * (kind == "states"), f"to --kind {kind}")
    subject = opening.open_subject(name, build)
    kind = kind or usual_kind(subject, build)
    if kind in KINDS_OF_RUN:
        opening.note_default_input(subject, word, tapes)
    try:
        with watch() as progress:
            data = picture(subject, format, kind, word, head, tapes, max_steps, build, progress)
    except UndecodableError as error:
        note(f"undecodable: {error}; draw fewer steps with --max-steps, or use --kind neurons")
        return Exit.NO_ANSWER
    write_file(output, data)
    note(f"wrote {output}")
    return Exit.OK
