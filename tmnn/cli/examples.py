"""`tmnn examples`"""

import click

from tmnn.cli import arguments
from tmnn.cli.terminal import say, say_json, say_lines
from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.machine.bundled import bundled_machines


@click.command("examples")
@click.argument("name", required=False)
@arguments.json_option
def command(name: str | None, as_json: bool) -> None:
    """List the bundled machines, or print one.

    Each name works wherever a MACHINE does.
    """
    files = bundled_machines()
    chosen = {stem: file for stem, file in files.items() if name in (None, stem)}
    if name is not None and not chosen:
        hint = did_you_mean(name, files) or "`tmnn examples` lists them"
        raise TmnnError(f"no bundled machine is named {quoted(name)}", hint)
    for stem, file in chosen.items():
        lines = file.read_text(encoding="utf-8").splitlines()
        # A bundled file begins with a comment that describes it.
        description = lines[0].removeprefix("# ")
        if as_json:
            format = file.name.rpartition(".")[2]
            say_json({"name": stem, "format": format, "description": description, "source": "\n".join(lines)})
        elif name is None:
            say(f"{stem:<{max(map(len, files))}}  {description}")
        else:
            say_lines(lines)
