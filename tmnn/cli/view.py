"""`tmnn view`, which names the output and leaves the page to `api/viewing.py`."""

import sys
from pathlib import Path

import click

from tmnn.api.targets import Build
from tmnn.api.viewing import view
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import note
from tmnn.diagnostics import TmnnError
from tmnn.model.files import write_file
from tmnn.model.inputs import Input


@click.command("view")
@arguments.subject_argument
@arguments.output_option(help="Where to write, or `-`. Default: its name with .html, here.")
@arguments.input_options
@arguments.machine_options(own=False)
def command(name: str, output: str | None, given: Input, build: Build) -> None:
    """Write a web page that plays a net's run, offline."""
    # The stem names the output and titles the page. In `regex:PATTERN`, the pattern is unfit for a file's
    # name.
    stem = None if name == "-" else "regex" if name.startswith("regex:") else Path(name).stem
    if output is None and stem is None:
        raise TmnnError("this machine has no file to name the output after", "add -o page.html")
    subject = opening.open_subject(name, build)
    output = f"{stem}.html" if output is None else output
    # The output should have one of these endings or be `-`, and must not replace the input file `name`.
    arguments.check_output(output, [".html", ".htm"], name, stdout=True)
    opening.note_default_input(subject, given)
    # With None for its path, `view` returns the page's bytes and writes no file.
    page = view(subject, None, given, target=build.name, title=stem)
    if output == "-":
        sys.stdout.buffer.write(page)
    else:
        write_file(output, page)
        note(f"wrote {output}: open it in a browser")
