"""`tmnn inspect`"""

from typing import TYPE_CHECKING

import click

from tmnn.api.subjects import as_network
from tmnn.cli import arguments, opening
from tmnn.cli.terminal import say, say_json
from tmnn.views.summary import equation_lines, summary, summary_lines

if TYPE_CHECKING:
    from tmnn.learned.compiled.layout import CompiledNtm


@click.command("inspect")
@arguments.subject_argument
@click.option("--equations", is_flag=True, help="Also print each neuron's update.")
@arguments.target_option(arguments.TARGETS)
@arguments.reading_options
@arguments.json_option
def command(name: str, equations: bool, target: str, as_json: bool) -> None:
    """Describe a net: its sizes, pace and encoding."""
    source = opening.open_source(name)
    if target == "ntm" or source.is_ntm:
        arguments.refuse("--equations" + " --format" * source.is_net, "to an NTM")
        _describe_ntm(opening.read_ntm(source, target), as_json)
        return
    net = as_network(opening.read_subject(source, target), target)
    if as_json:
        say_json(summary(net, equations=equations))
        return
    for line in summary_lines(net):
        say(line)
    if equations:
        say("")
        for line in equation_lines(net):
            say(line)


def _describe_ntm(ntm: "CompiledNtm", as_json: bool) -> None:
    facts = {"target": "ntm", "neurons": ntm.config.units, "weights": ntm.weight_count, "cells": ntm.cells}
    if as_json:
        say_json(facts)
    else:
        for label, value in facts.items():
            say(f"{label:<9} {value}")
