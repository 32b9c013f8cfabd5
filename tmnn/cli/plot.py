"""`tmnn plot`"""

import click

from tmnn.api.plotting import KINDS, KINDS_OF_RUN, format_of, picture
from tmnn.api.running import MAX_STEPS
from tmnn.cli import arguments
from tmnn.cli.terminal import Exit, note, watch
from tmnn.formats.files import write_file
from tmnn.levels.encoding import UndecodableError


@click.command("plot")
@arguments.subject_argument
@click.option(
    "--kind",
    type=click.Choice(KINDS, case_sensitive=False),
    default="spacetime",
    help="What to draw. Default: spacetime.",
)
@click.option(
    "-o", "--output", metavar="FILE", required=True, help=".svg, .png or .pdf; for states also .dot."
)
@arguments.input_option
@arguments.head_option
@arguments.tape_option
@click.option("--max-steps", type=arguments.COUNT, default=MAX_STEPS, metavar="N", help="Default: 1,000,000.")
@arguments.target_option
@arguments.reading_options
def command(
    name: str,
    kind: str,
    output: str,
    word: str | None,
    head: int | None,
    tapes: dict[int, str],
    max_steps: int,
    target: str,
) -> Exit:
    """Draw a run, a net's weights or a machine's states."""
    format = format_of(output, kind)
    subject = arguments.open_subject(name, target)
    arguments.spare_the_source(name, output)
    if kind in KINDS_OF_RUN:
        arguments.note_default_input(subject, word, tapes)
    try:
        with watch() as progress:
            data = picture(subject, format, kind, word, head, tapes, max_steps, target, progress)
    except UndecodableError as error:
        note(f"undecodable: {error}; draw fewer steps with --max-steps, or use --kind neurons")
        return Exit.NO_ANSWER
    write_file(output, data)
    note(f"wrote {output}")
    return Exit.OK
