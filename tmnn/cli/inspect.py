"""`tmnn inspect`"""

import click

from tmnn.api.inspecting import inspect
from tmnn.api.subjects import as_model, as_network
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json
from tmnn.diagnostics import printable
from tmnn.targets.table import Build
from tmnn.views.summary import equation_lines


@click.command("inspect")
@arguments.subject_argument
@click.option("--equations", is_flag=True, help="Also print each neuron's update.")
@arguments.target_options()
@arguments.reading_options
@arguments.json_option
def command(name: str, equations: bool, build: Build, as_json: bool) -> None:
    """Describe a net: its sizes, pace and encoding."""
    subject = opening.open_subject(name, build)
    net = as_network(subject, build) if equations else None
    model = as_model(net or subject, build)
    if as_json:
        say_json(inspect(net or model, equations=equations))
        return
    for label, value in model.description():
        say(f"{label:<9} {printable(str(value))}")
    for line in ["", *equation_lines(net)] if net else ():
        say(line)
