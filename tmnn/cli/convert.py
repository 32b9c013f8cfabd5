"""`tmnn convert`"""

import click

from tmnn.api.converting import WRITERS, convert
from tmnn.cli import arguments
from tmnn.cli.terminal import note, say_or_write


@click.command("convert")
@click.argument("name", metavar="MACHINE")
@click.option(
    "--to", type=click.Choice(list(WRITERS), case_sensitive=False), required=True, help="The format to write."
)
@click.option("-o", "--output", metavar="FILE", default="-", help="Where to write. Default: stdout.")
@click.option("--symbols", metavar="CHARS", default="", help="Add symbols to the alphabet, for `*` to match.")
@arguments.reading_options
def command(name: str, to: str, output: str, symbols: str) -> None:
    """Write a machine in another simulator's format, or as .tm.

    The result takes the same steps. What it respells or leaves out is noted on stderr.
    """
    machine = arguments.read_machine(arguments.open_source(name))
    arguments.spare_the_source(name, output)
    text, notes = convert(machine, to, symbols=symbols)
    say_or_write(text, output)
    for line in notes:
        note(f"note: {line}")
