"""`tmnn inspect`"""

import click

from tmnn.api.compiling import inspect
from tmnn.api.targets import Build
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json, say_lines
from tmnn.clip.model import Network
from tmnn.clip.summary import equation_lines
from tmnn.diagnostics import printable


@click.command("inspect")
@arguments.subject_argument
@click.option("--equations", is_flag=True, help="Also print each neuron's update.")
@arguments.machine_options()
@arguments.json_option
def command(name: str, equations: bool, build: Build, as_json: bool) -> None:
    """Describe a net: its sizes, pace and encoding."""
    subject = opening.open_subject(name, build)
    if as_json:
        say_json(inspect(subject, equations=equations, **build.keywords))
        return
    # `model_with` and `model_of` both compile a machine, and give a net as it is. Only a `Network` has
    # equations, so `model_with` refuses any other kind of net.
    net = build.model_with(subject, Network) if equations else None
    for label, value in (net or build.model_of(subject)).description():
        say(f"{label:<9} {printable(str(value))}")
    if net:
        say_lines(["", *equation_lines(net)])
