"""`tmnn convert`"""

from pathlib import Path

import click

from tmnn.api.converting import convert
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import note, say_or_write
from tmnn.machine.detection import BY_ENDING, FORMATS, WRITABLE


@click.command("convert")
@click.argument("name", metavar="MACHINE")
@click.option(
    "--to", type=arguments.choice(WRITABLE), help="The format to write. Default: by the ending of -o."
)
@arguments.output_option(default="-", help="Where to write. Default: stdout.")
@arguments.symbols_option
@arguments.reading_options
def command(name: str, to: str | None, output: str) -> None:
    """Write a machine in another simulator's format, or as .tm.

    The result takes the same steps. What it respells or leaves out is noted on stderr.
    """
    if not (to := to or BY_ENDING.get(Path(output).suffix.lower())):
        raise click.UsageError(f"give --to, with one of {', '.join(WRITABLE)}")
    # This refuses an output that is the input `name` itself, or has the ending of another kind of file.
    arguments.check_output(output, [*FORMATS[to].endings, FORMATS[to].generic], name, stdout=True)
    machine = opening.read_machine(opening.open_source(name))
    text, notes = convert(machine, to)
    say_or_write(text, output)
    for line in notes:
        note(f"note: {line}")
