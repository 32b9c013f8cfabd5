"""`tmnn plot`"""

import click

from tmnn.api.plotting import KINDS, Request, format_of, picture, target_for, usual_kind
from tmnn.api.running import MAX_STEPS
from tmnn.cli import arguments, opening
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, watch
from tmnn.diagnostics import printable
from tmnn.formats.files import write_file
from tmnn.levels.encoding import UndecodableError
from tmnn.targets.table import Build, Feature
from tmnn.views.plots.frame import Frame, inches
from tmnn.views.plots.scene import View


@click.command("plot")
@arguments.subject_argument
@click.option(
    "--kind",
    type=arguments.choice(KINDS),
    help="What to draw. Default: spacetime, or attention for a model that has it.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    help="An .svg, .png or .pdf; for spacetime, net and states also .tex; for states also .dot.",
)
@click.option("--bare", is_flag=True, help="Leave out the title and the notes, and print them instead.")
@click.option("--size", metavar="W[xH]", help="In inches, or with cm, mm or pt, as in 6x4 or 12cm.")
@click.option("--tick", type=arguments.COUNT, metavar="N", help="For net: show the activations at this tick.")
@click.option(
    "--from", "first", type=arguments.COUNT, default=0, metavar="STEP", help="For spacetime: the first step."
)
@click.option("--log-time", is_flag=True, help="For spacetime: use a logarithmic time axis.")
@click.option("--state", is_flag=True, help="For spacetime: show each step's state.")
@arguments.tape_options
@arguments.max_steps_option(MAX_STEPS)
@arguments.target_options(Feature.NEURONS, Feature.ATTENTION, implied=lambda given: target_for(given["kind"]))
@arguments.reading_options
def command(
    name: str,
    kind: str | None,
    output: str,
    bare: bool,
    size: str | None,
    tick: int | None,
    first: int,
    log_time: bool,
    state: bool,
    word: str | None,
    head: int | None,
    tapes: dict[int, str],
    max_steps: int,
    build: Build,
) -> Exit:
    """Draw a run, a net, its weights or a machine's states."""
    format = format_of(output, kind or KINDS[0])
    check_output(output, [f".{format}"], name)
    request = Request(kind or KINDS[0], word, head, tapes, max_steps, View(tick, first, log_time, state))
    caption: list[str] = []
    frame = Frame(bare, *inches(size), caption.append)
    if not request.shows_run:
        arguments.refuse("--max-steps" + " --target" * (kind == "states"), f"to --kind {kind}")
    subject = opening.open_subject(name, build)
    # The subject may call for another kind, which has other formats.
    request = request._replace(kind=kind or usual_kind(subject, build))
    format = format_of(output, request.kind)
    if request.shows_run:
        opening.note_default_input(subject, word, tapes)
    try:
        with watch() as progress:
            data = picture(subject, format, request, frame, build, progress)
    except UndecodableError as error:
        note(f"undecodable: {error}; draw fewer steps with --max-steps, or use --kind neurons")
        return Exit.NO_ANSWER
    write_file(output, data)
    for line in caption:
        note(printable(line))
    note(f"wrote {output}")
    return Exit.OK
