"""`tmnn ntm`. The subcommands import numpy, JAX and matplotlib only once they run."""

import click

from tmnn.cli.arguments import Commands
from tmnn.cli.ntm import compare, evaluate, plot, train


@click.group("ntm", cls=Commands, commands=[train.command, evaluate.command, plot.command, compare.command])
def command() -> None:
    """Train and test a Neural Turing Machine (NTM)."""
