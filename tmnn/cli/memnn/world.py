"""`tmnn memnn world`"""

import sys

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.formats.files import write_file


@click.command("world")
@click.option("-o", "--output", default="-", metavar="FILE", help="Default: stdout.")
@click.option("--questions", type=arguments.POSITIVE, default=3000, metavar="N", help="Default: 3,000.")
@click.option(
    "--difficulty",
    type=click.IntRange(1, 5),
    default=5,
    metavar="D",
    help="Ask about one of the last D statements. Default: 5.",
)
@click.option(
    "--objects/--no-objects", default=True, help="Whether people get and drop things, or only walk."
)
@click.option("--before/--no-before", default=True, help="Whether to ask where someone was before a room.")
@click.option("--stream", is_flag=True, help="Run the statements together, as a stream of words.")
@arguments.seed_option
def command(
    output: str, questions: int, difficulty: int, objects: bool, before: bool, stream: bool, seed: int
) -> None:
    """Write stories of the simulated world, in bAbI's format."""
    from tmnn.learned.memnn.world import World

    limits.WORLD_QUESTIONS.enforce(questions)
    text = "".join(f"{line}\n" for line in World(objects, difficulty, before, stream).lines(questions, seed))
    if output == "-":
        sys.stdout.write(text)
    else:
        write_file(output, text.encode())
