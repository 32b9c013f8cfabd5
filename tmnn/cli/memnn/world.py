"""`tmnn memnn world`"""

import sys

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import note
from tmnn.diagnostics import counted
from tmnn.formats.files import write_file


@click.command("world")
@click.option("-o", "--output", default="-", metavar="FILE", help="Where to write. Default: stdout.")
@arguments.number_option("--questions", "How many to ask.", default=3000)
@arguments.number_option(
    "--difficulty", "Ask about one of the last D statements.", arguments.Whole(1, 5), default=5, metavar="D"
)
@click.option("--no-objects", is_flag=True, help="People only walk, and do not get and drop things.")
@click.option("--no-before", is_flag=True, help="Never ask where someone was before a room.")
@click.option("--stream", is_flag=True, help="Run the statements together, as a stream of words.")
@arguments.seed_option
def command(
    output: str, questions: int, difficulty: int, no_objects: bool, no_before: bool, stream: bool, seed: int
) -> None:
    """Write stories of the simulated world, in bAbI's format."""
    from tmnn.learned.memnn.world import World

    check_output(output, [".txt"], stdout=True)
    limits.WORLD_QUESTIONS.enforce(questions)
    world = World(not no_objects, difficulty, not no_before, stream)
    text = "".join(f"{line}\n" for line in world.lines(questions, seed))
    if output == "-":
        sys.stdout.write(text)  # `say` would spell out the tabs
    else:
        write_file(output, text.encode())
        note(f"wrote {output}: {counted(questions, 'question')}")
