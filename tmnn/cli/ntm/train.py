"""`tmnn ntm train`"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from tmnn.cli import arguments
from tmnn.cli.ntm.options import AMOUNT
from tmnn.cli.terminal import Exit, note, say_json
from tmnn.diagnostics import TmnnError, counted
from tmnn.extras import needs_extra
from tmnn.formats.files import decode
from tmnn.learned.ntm.recipes import RECIPES

if TYPE_CHECKING:
    from tmnn.learned.ntm.runs import Run
    from tmnn.learned.ntm.tasks import Task

_TASKS = [name for name in RECIPES if name != "machine"]
_FOR_MEMORY = ("controller", "heads", "rows", "width")


@click.command("train")
@click.argument("task", required=False, type=click.Choice(_TASKS, case_sensitive=False), metavar="[TASK]")
@click.option("--machine", metavar="MACHINE", help="Learn this machine from examples, in place of a task.")
@click.option("--learn", type=click.Choice(["verdict", "output"]), help="Default: the verdict, if it varies.")
@click.option("-o", "--output", metavar="FILE", required=True, help="The checkpoint, saved as training goes.")
@click.option("--resume", is_flag=True, help="Go on with the run in that checkpoint.")
@click.option("--minutes", type=AMOUNT, metavar="M", help="Stop after this much wall time.")
@click.option("--sequences", type=arguments.POSITIVE, metavar="N", help="Stop after this many in all.")
@arguments.seed_option
@click.option("--length", type=arguments.POSITIVE, metavar="N", help="The longest to train on.")
@click.option(
    "--model",
    type=click.Choice(["ntm", "lstm"], case_sensitive=False),
    default="ntm",
    help="lstm has no memory.",
)
@click.option("--controller", type=click.Choice(["feedforward", "lstm"], case_sensitive=False))
@click.option("--units", type=arguments.POSITIVE, metavar="N", help="In the controller.")
@click.option("--heads", type=click.IntRange(1, 32), metavar="N", help="Read heads, and as many write heads.")
@click.option("--rows", type=arguments.POSITIVE, metavar="N", help="In the memory.")
@click.option("--width", type=arguments.POSITIVE, metavar="N", help="Of a row.")
@click.option("--batch", type=arguments.POSITIVE, metavar="N", help="Sequences in an update.")
@click.option("--rate", type=AMOUNT, metavar="R", help="Adam's learning rate.")
@arguments.reading_options
@arguments.json_option
def command(
    task: str | None,
    machine: str | None,
    learn: Literal["verdict", "output"] | None,
    output: str,
    resume: bool,
    minutes: float | None,
    seed: int,
    length: int | None,
    model: str,
    as_json: bool,
    **settings: Any,
) -> Exit:
    """Train an NTM on a task or on a machine's answers.

    TASK is copy, repeat-copy, associative-recall, ngrams or priority-sort. Each has its own defaults.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    _check_usage(task, machine, output, resume, model)
    with needs_extra("learn"):
        from tmnn.learned.ntm.training import train
    from tmnn.learned.ntm.files import load_run, save_run
    from tmnn.learned.ntm.runs import new_run

    if resume:
        run = load_run(output)
        given = {**settings, "seed": seed, "length": length, "model": model, "learn": learn}
        _require_same(run, output, task, machine, given)
        run.recipe = replace(run.recipe, **settings)
    else:
        recipe = RECIPES[task or "machine"]
        recipe = replace(recipe.baseline() if model == "lstm" else recipe, **settings)
        run = new_run(_task(task, machine, learn, length), recipe, seed)
    if resume or not os.path.isfile(output):  # noqa: PTH113 (this never raises)
        save_run(run, output)  # a path that cannot be written should fail before the work, not after
    else:
        note(f"{output} will be replaced; to go on with it instead, press Ctrl-C and add --resume")
    with _watch(run, output) as progress:
        for trouble in train(run, 60 * (minutes or inf), progress):
            save_run(run, output)
            if trouble:
                note(f"restarting after {counted(run.sequences, 'sequence')}: {trouble}")
    _report(run, output, as_json)
    return Exit.OK if run.history else Exit.NO_ANSWER


def _check_usage(task: str | None, machine: str | None, output: str, resume: bool, model: str) -> None:
    if (task and machine is not None) or not (task or machine is not None or resume):
        raise click.UsageError(f"give either a task ({', '.join(_TASKS)}) or --machine")
    if task and (extra := next(filter(arguments.was_given, ["learn", "format", "strict"]), None)):
        raise click.UsageError(f"--{extra} applies only to --machine")
    if model == "lstm" and (extra := next(filter(arguments.was_given, _FOR_MEMORY), None)):
        raise click.UsageError(f"--model lstm has no memory, so --{extra} does not apply")
    if output == "-":
        raise click.UsageError("the checkpoint is saved many times, so -o must name a file")
    arguments.spare_the_source(machine, output)


def _task(
    name: str | None, machine: str | None, goal: Literal["verdict", "output"] | None, length: int | None
) -> "Task":
    from tmnn.learned.ntm.machine_task import LENGTH, machine_task
    from tmnn.learned.ntm.tasks import TASKS

    if name:
        return replace(TASKS[name], length=length or TASKS[name].length)
    source = arguments.open_source(machine or "")
    arguments.read_machine(source)  # for its errors and warnings
    format = click.get_current_context().meta["tmnn.format"]
    path = Path(source.label).name
    return machine_task(decode(source.data, source.label), path, format, length or LENGTH, goal)


def _require_same(
    run: "Run", path: str, task: str | None, machine: str | None, given: dict[str, Any]
) -> None:
    """The first command may be repeated with --resume. Only the budget and the rate may differ."""
    if task not in (None, run.task.name):
        raise TmnnError(f"{path} was trained on {run.task.title}, not on {task}")
    if machine is not None:
        source = arguments.open_source(machine)
        if decode(source.data, source.label) != getattr(run.task, "text", None):
            raise TmnnError(f"{path} was not trained on {source.label} as it is now")
    saved = asdict(run.recipe) | {"seed": run.seed, "length": run.task.length, "model": run.recipe.kind}
    saved["learn"] = getattr(run.task, "goal", None)
    for name, value in given.items():
        if name not in ("sequences", "rate") and arguments.was_given(name) and value != saved[name]:
            raise TmnnError(f"{path} was not trained with --{name} {value}", "leave it out, or start afresh")


@contextmanager
def _watch(run: "Run", path: str) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and after Ctrl-C how to go on."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    console = Console(stderr=True, soft_wrap=True)
    bar = Progress(
        *columns, console=console, transient=True, disable=not sys.stderr.isatty(), refresh_per_second=2
    )
    row = bar.add_task("starting", total=run.recipe.sequences, completed=run.sequences)

    def progress() -> None:
        latest = f"{run.history[-1].wrong_bits:.2f} wrong bits" if run.history else ""
        bar.update(row, completed=run.sequences, description=latest)

    try:
        with bar if not bar.disable else nullcontext():
            yield progress
    except KeyboardInterrupt:
        note(f"interrupted; --resume goes on from the last validation saved in {path}")
        raise


def _report(run: "Run", path: str, as_json: bool) -> None:
    best = run.best_record
    ending = "solved" if run.solved else "sequences" if run.sequences >= run.recipe.sequences else "minutes"
    if as_json:
        fields = {"task": run.task.name, "model": run.recipe.kind, "seed": run.seed, "ending": ending}
        spent = {name: getattr(run, name) for name in ("sequences", "seconds", "cpu_seconds")}
        scores = {name: getattr(best, name, None) for name in ("wrong_bits", "cost_bits")}
        say_json(fields | spent | {"restarts": run.attempt - 1} | scores)
        return
    why = {"solved": "solved", "sequences": "stopped", "minutes": "out of time"}[ending]
    times = f"{run.seconds:,.0f} s ({run.cpu_seconds:,.0f} s of CPU)"
    note(f"{why} after {counted(run.sequences, 'sequence')} and {times}")
    if best is None:
        note(f"{path} holds no trained model: the cost was never a number; lower --rate")
    else:
        note(f"wrote {path}: {best.wrong_bits:.2f} wrong bits a sequence at length {run.task.length}")
