"""`tmnn inspect`"""

import click

from tmnn.api.running import as_network
from tmnn.cli import arguments
from tmnn.cli.terminal import say, say_json
from tmnn.views.summary import equation_lines, inspect, summary_lines


@click.command("inspect")
@arguments.subject_argument
@click.option("--equations", is_flag=True, help="Also print each neuron's update.")
@arguments.target_option
@arguments.reading_options
@arguments.json_option
def command(name: str, equations: bool, target: str, as_json: bool) -> None:
    """Describe a net: its sizes, pace and encoding."""
    net = as_network(arguments.open_subject(name, target), target)
    if as_json:
        say_json(inspect(net, equations=equations))
        return
    for line in summary_lines(net):
        say(line)
    if equations:
        say("")
        for line in equation_lines(net):
            say(line)
