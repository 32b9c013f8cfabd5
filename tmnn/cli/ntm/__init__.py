"""`tmnn ntm`. The subcommands import numpy, JAX and matplotlib only once they run."""

import click

from tmnn.cli.ntm import evaluate, plot, train


@click.group("ntm", commands=[train.command, evaluate.command, plot.command])
def command() -> None:
    """Train, test and draw Neural Turing Machines."""
