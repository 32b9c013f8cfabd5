"""`tmnn view`"""

import sys
from pathlib import Path

import click

from tmnn.api.viewing import view
from tmnn.cli import arguments
from tmnn.cli.terminal import note
from tmnn.diagnostics import TmnnError
from tmnn.formats.files import write_file


@click.command("view")
@arguments.subject_argument
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write, or `-`. Default: the machine's name, .html."
)
@arguments.input_option
@arguments.head_option
@arguments.tape_option
@arguments.target_option
@arguments.reading_options
def command(
    name: str, output: str | None, word: str | None, head: int | None, tapes: dict[int, str], target: str
) -> None:
    """Write a web page that plays a net's run, offline."""
    if output == "":
        raise click.UsageError("-o needs the name of a file, or `-`")
    stem = None if name == "-" else Path(name).stem
    if output is None and stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o page.html")
    subject = arguments.open_subject(name, target)
    output = output or f"{stem}.html"
    arguments.spare_the_source(name, output)
    arguments.note_default_input(subject, word, tapes)
    page = view(subject, word, head=head, tapes=tapes, target=target, title=subject.name or stem).encode()
    if output == "-":
        sys.stdout.buffer.write(page)
    else:
        write_file(output, page)
        note(f"wrote {output}: open it in a browser")
