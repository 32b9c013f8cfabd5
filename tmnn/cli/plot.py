"""`tmnn plot`, which checks the options and leaves the drawing to `api/plotting.py`."""

from typing import Any

import click

from tmnn.api.plotting import KINDS, format_of, plot, shows_run
from tmnn.api.runner import MAX_STEPS
from tmnn.api.targets import TRAINED, Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import Exit, note, watch
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import UndecodableError


@click.command("plot")
@arguments.subject_argument
@click.option(
    "--kind",
    type=arguments.choice(KINDS),
    help="What to draw. Default: spacetime; attention for a transformer; hidden for a trained net.",
)
@arguments.output_option(
    required=True,
    help="An .svg, .png or .pdf; for spacetime, net and states also .tex; for states also .dot.",
)
@click.option("--bare", is_flag=True, help="Leave out the title and the notes, and print them instead.")
@click.option("--size", metavar="W[xH]", help="In inches, or with cm, mm or pt, as in 6x4 or 12cm.")
@arguments.count_option("--tick", "For net: show the activations at this tick.")
@arguments.step_option("--from", "first", default=0, help="For spacetime: the first step.")
@click.option("--log-time", is_flag=True, help="For spacetime: use a logarithmic time axis.")
@click.option("--state", is_flag=True, help="For spacetime: show each step's state.")
@arguments.input_options
@arguments.max_steps_option(MAX_STEPS)
@arguments.machine_options()
def command(name: str, output: str, given: Input, build: Build, **options: Any) -> Exit:
    """Draw a run, a net, its weights or a machine's states."""
    kind, options = options["kind"], options | build.keywords
    # The default kind depends on the subject, which is not yet read, so the file's ending is checked for
    # `KINDS[0]`, which has every format that a default kind has. The output must not overwrite `name`.
    arguments.check_output(output, [f".{format_of(output, kind or KINDS[0])}"], name)
    # A picture that shows no run has no use for --max-steps, and `states` compiles no net, so it has none for
    # --target. `refuse` raises if the user typed one of them.
    if not (of_run := shows_run(kind, options["tick"], has_input=given != Input())):
        arguments.refuse("--max-steps --target" if kind == "states" else "--max-steps", f"to --kind {kind}")
    subject = opening.open_subject(name, build)
    # With no input, a trained net's picture shows no run, so there is no default input to mention.
    if of_run and not (isinstance(subject, Model) and subject.target == TRAINED.name):
        opening.note_default_input(subject, given)
    # With --bare, this collects the title and the notes that the picture leaves out.
    caption: list[str] = []
    try:
        with watch() as progress:
            plot(subject, output, given, progress=progress, on_caption=caption.append, **options)
    except UndecodableError as error:
        note(f"undecodable: {error}; draw fewer steps with --max-steps, or use --kind neurons")
        return Exit.NO_ANSWER
    for line in caption:
        note(line)
    note(f"wrote {output}")
    return Exit.OK
