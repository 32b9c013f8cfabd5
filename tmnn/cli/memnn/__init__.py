"""`tmnn memnn`. The subcommands import numpy only once they run."""

import click

from tmnn.cli.arguments import Commands
from tmnn.cli.memnn import ask, evaluate, index, lookup, train, world


@click.group(
    "memnn",
    cls=Commands,
    commands=[module.command for module in (world, train, evaluate, ask, index, lookup)],
)
def command() -> None:
    """Train Memory Networks, and ask them about stories and facts."""
