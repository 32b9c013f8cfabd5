"""What the subcommands of `tmnn ntm` share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from tmnn.cli.arguments import POSITIVE, F, number_option
from tmnn.cli.terminal import is_terminal

if TYPE_CHECKING:
    from tmnn.learned.ntm.runs import TrainingRun

repeats_option = number_option("--repeats", "The repeats asked of repeat-copy. Default: 10.")


def lengths_option(default: str) -> Callable[[F], F]:
    help = f"An input length. May be repeated. Default: {default}."
    return click.option("--length", "lengths", type=POSITIVE, multiple=True, metavar="N", help=help)


@contextmanager
def progress_bar(run: "TrainingRun") -> Iterator[Callable[[], None]]:
    """On a terminal. What this gives is to be called after each batch."""
    if not is_terminal(sys.stderr):
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as bar:
        row = bar.add_task("starting", total=run.recipe.sequences, completed=run.sequences)

        def progress() -> None:
            latest = f"{run.history[-1].wrong_bits:.2f} wrong bits" if run.history else ""
            bar.update(row, completed=run.sequences, description=latest)

        yield progress
