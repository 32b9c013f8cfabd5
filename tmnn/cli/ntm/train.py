"""`tmnn ntm train`"""

import os
import re
from dataclasses import asdict, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tmnn.api.converting import convert
from tmnn.cli import arguments, opening
from tmnn.cli.ntm.shared import progress_bar
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, say_json
from tmnn.diagnostics import TmnnError, counted, shorten
from tmnn.extras import needs_extra
from tmnn.formats.files import decode
from tmnn.learned.ntm.recipes import RECIPES
from tmnn.levels.pda import Pda

if TYPE_CHECKING:
    from tmnn.learned.ntm.machine_task import Goal
    from tmnn.learned.ntm.runs import TrainingRun
    from tmnn.learned.ntm.tasks import Task

_TASKS = [name for name in RECIPES if name != "machine"]


@click.command("train")
@click.argument("task", required=False, type=arguments.choice(_TASKS), metavar="[TASK]")
@click.option("--machine", metavar="MACHINE", help="Learn this machine from examples, in place of a task.")
@click.option(
    "--learn",
    type=arguments.choice(["verdict", "output"]),
    help="What to predict of a machine. Default: the verdict, if it varies.",
)
@arguments.number_option(
    "--think", "Silent steps before a machine's answer, for each symbol.", arguments.COUNT, default=0
)
@click.option(
    "-o", "--output", metavar="MODEL", required=True, help="Where to save the model, as training goes."
)
@click.option("--resume", is_flag=True, help="Go on training that model.")
@click.option("--minutes", type=arguments.AMOUNT, metavar="M", help="Stop after this much wall time.")
@arguments.number_option("--sequences", "Stop after this many sequences in all.")
@arguments.seed_option
@arguments.number_option("--length", "The longest input to train on.")
@click.option(
    "--model",
    type=arguments.choice(["ntm", "lstm"]),
    default="ntm",
    help="lstm is the baseline, with no memory. Default: ntm.",
)
@click.option(
    "--controller", type=arguments.choice(["feedforward", "lstm"]), help="The network that drives the heads."
)
@arguments.number_option("--units", "Units in the controller.")
@arguments.number_option("--heads", "Read heads, and as many write heads.", arguments.Whole(1, 32))
@arguments.number_option("--rows", "Rows of memory.")
@arguments.number_option("--width", "Numbers in a row.")
@arguments.number_option("--batch", "Sequences in an update.")
@click.option("--rate", type=arguments.AMOUNT, metavar="R", help="Adam's learning rate.")
@arguments.reading_options
@arguments.json_option
def command(
    task: str | None,
    machine: str | None,
    learn: "Goal | None",
    think: int,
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
    from tmnn.learned.ntm.runs import new_run, recipe_for

    if resume:
        run = load_run(output)
        given = {**settings, "seed": seed, "length": length, "model": model, "learn": learn, "think": think}
        _require_same(run, output, task, machine, given)
        run.recipe = replace(run.recipe, **settings)
    else:
        chosen = _task(task, machine, learn, think, length)
        recipe = recipe_for(chosen)
        run = new_run(chosen, replace(recipe.baseline() if model == "lstm" else recipe, **settings), seed)
    if resume and not run.solved and run.sequences >= run.recipe.sequences:
        note(f"note: its {counted(run.recipe.sequences, 'sequence')} are spent; raise --sequences to go on")
    replacing = not resume and os.path.isfile(output)  # noqa: PTH113 (this never raises)
    if not replacing:
        save_run(run, output)  # a path that cannot be written should fail before the work, not after
    else:
        note(f"{output} will be replaced; to go on with it instead, press Ctrl-C and add --resume")
    try:
        with progress_bar(run) as progress:
            for trouble in train(run, inf if minutes is None else 60 * minutes, progress):
                if run.history or not replacing:
                    save_run(run, output)
                if trouble:
                    note(f"restarting after {counted(run.sequences, 'sequence')}: {trouble}")
    except KeyboardInterrupt:
        note(f"interrupted; --resume goes on from the last validation saved in {output}")
        raise
    _report(run, output, as_json)
    return Exit.OK if run.history else Exit.NO_ANSWER


def _check_usage(task: str | None, machine: str | None, output: str, resume: bool, model: str) -> None:
    if (task and machine is not None) or not (task or machine is not None or resume):
        raise click.UsageError(f"give either a task ({', '.join(_TASKS)}) or --machine")
    if task:
        arguments.refuse("--learn --think --format --accept-by --strict", "without --machine")
    if model == "lstm":
        arguments.refuse("--controller --heads --rows --width", "to --model lstm, which has no memory")
    check_output(output, [".npz"], machine)


def _task(
    name: str | None, machine: str | None, goal: "Goal | None", think: int, length: int | None
) -> "Task":
    from tmnn.learned.ntm.machine_task import LENGTH, MachineTask, with_goal
    from tmnn.learned.ntm.tasks import TASKS

    if name:
        return replace(TASKS[name], length=length or TASKS[name].length)
    source = opening.open_source(machine or "")
    read = opening.read_machine(source)
    format = click.get_current_context().meta["tmnn.format"]
    text, path = decode(source.data, source.label), Path(source.label.strip("<>")).name
    if arguments.was_given("--accept-by") or re.search(r'(^|[\r\n])\s*import\s*"', text, re.IGNORECASE):
        # A checkpoint holds the machine's text, and must open without that option or any other file.
        format = "pda" if isinstance(read, Pda) else "tm"
        text = convert(read, format).text
    task = with_goal(MachineTask(length or LENGTH, text, path, format, think), goal)
    if missing := [str(n) for n in range(1, task.length + 1) if n not in task.training_examples]:
        note(f"note: {path} halted on no input that was tried of length {shorten(', '.join(missing))}")
    return task


def _require_same(
    run: "TrainingRun", path: str, task: str | None, machine: str | None, given: dict[str, Any]
) -> None:
    """The first command may be repeated with --resume. Only the budget and the rate may differ."""
    if task not in (None, run.task.name):
        raise TmnnError(f"{path} was trained on {run.task.title}, not on {task}")
    trained_on = getattr(run.task, "machine", None)
    if machine is not None and opening.read_machine(opening.open_source(machine)) != trained_on:
        raise TmnnError(f"{path} was not trained on {machine} as it is now")
    saved = asdict(run.recipe) | {"seed": run.seed, "length": run.task.length, "model": run.recipe.kind}
    saved |= {"learn": getattr(run.task, "goal", None), "think": getattr(run.task, "think", None)}
    for name, value in given.items():
        if name not in ("sequences", "rate") and arguments.was_given(f"--{name}") and value != saved[name]:
            raise TmnnError(f"{path} was not trained with --{name} {value}", "leave it out, or start afresh")


def _report(run: "TrainingRun", path: str, as_json: bool) -> None:
    best = run.best_record
    ending = "solved" if run.solved else "sequences" if run.sequences >= run.recipe.sequences else "minutes"
    if as_json:
        fields = {"path": path, "task": run.task.name, "model": run.recipe.kind, "seed": run.seed}
        spent = {name: getattr(run, name) for name in ("sequences", "seconds", "cpu_seconds")}
        scores = {name: getattr(best, name, None) for name in ("wrong_bits", "cost_bits")}
        say_json(fields | {"ending": ending} | spent | {"restarts": run.attempt - 1} | scores)
        return
    why = {"solved": "solved", "sequences": "stopped", "minutes": "out of time"}[ending]
    times = f"{run.seconds:,.0f} s ({run.cpu_seconds:,.0f} s of CPU)"
    note(f"{why} after {counted(run.sequences, 'sequence')} and {times}")
    if best is None:
        why_not = "the cost was never a number; lower --rate" if run.sequences else "there was no time"
        note(f"no model was trained: {why_not}")
    else:
        reach = "up to" if run.task.name == "machine" else "at"
        note(f"wrote {path}: {best.wrong_bits:.2f} wrong bits a sequence {reach} length {run.task.length}")
