"""`tmnn check`"""

import shlex

import click

from tmnn.api.checking import check
from tmnn.cli import arguments
from tmnn.cli.terminal import Exit, say, say_json
from tmnn.verify.lockstep import Difference
from tmnn.verify.testing import Plan
from tmnn.views.report import report_json, report_lines

_EXITS = {"agreed": Exit.OK, "differs": Exit.NO, "failed": Exit.NO, "undecided": Exit.NO_ANSWER}


@click.command("check")
@click.argument("name", metavar="MACHINE")
@click.argument("net_name", metavar="[NET]", required=False)
@arguments.target_option
@click.option("--max-length", type=arguments.COUNT, metavar="N", help="Run all inputs up to this length.")
@click.option("--random", type=arguments.COUNT, default=Plan.random, metavar="N", help="Run N longer ones.")
@click.option("--seed", type=int, default=0, metavar="S", help="The seed for those.")
@click.option(
    "--max-steps", type=arguments.COUNT, metavar="N", help="Compare each input for this many steps."
)
@click.option("--input", "word", metavar="WORD", help="Run this input alone.")
@arguments.reading_options
@arguments.json_option
def command(
    name: str,
    net_name: str | None,
    target: str,
    max_length: int | None,
    random: int,
    seed: int,
    max_steps: int | None,
    word: str | None,
    as_json: bool,
) -> Exit:
    """Check that a net does what a machine does.

    With no NET, the machine is compiled first.
    """
    arguments.only_one_stdin(name, net_name)
    machine = arguments.read_machine(arguments.open_source(name))
    net = None if net_name is None else arguments.read_net(arguments.open_source(net_name), target)
    report = check(
        machine,
        net,
        target=target,
        max_length=max_length,
        random=random,
        seed=seed,
        max_steps=max_steps,
        input=word,
    )
    subjects = [name, "--target", target] if net_name is None else [name, net_name]
    repeat = _repeat_command(subjects, report.counterexample) if report.counterexample else None
    if as_json:
        say_json(report_json(report, repeat))
    else:
        for line in report_lines(report, repeat):
            say(line)
    return _EXITS[report.result]


def _repeat_command(subjects: list[str], difference: Difference) -> str:
    return shlex.join(
        ["tmnn", "check", *subjects, "--input", difference.input, "--max-steps", str(difference.step)]
    )
