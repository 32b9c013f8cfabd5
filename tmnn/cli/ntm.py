"""`tmnn ntm train`, `eval`, `plot` and `compare`. They import JAX and matplotlib only when needed.

A *task* generates training sequences: it is one of the NTM paper's, or a `MachineTask`, whose examples are a
machine's answers. A `Recipe` holds the hyperparameters. A `TrainingRun` is what a checkpoint holds: the task,
the recipe, the parameters, the count of `sequences` trained on, and a `history` with a record for each
validation (see `ntm/runs.py`). Its `ending` is "solved", "sequences" once those are spent, or None.

A *size* is an input's length, with the number of repeats for repeat-copy. `arguments.refuse` raises if the
user typed any of the flags that it is given. `arguments.check_output` takes the output's path, the endings
that it may have, and then the input files, which it must not replace.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import click

from tmnn.api.converting import convert
from tmnn.api.plotting import picture_format
from tmnn.cli import arguments, opening
from tmnn.cli.arguments import F, choice, number_option
from tmnn.cli.terminal import Exit, StatusLine, note, say, say_json
from tmnn.diagnostics import TmnnError, counted, needs_extra, percent, printable, shorten
from tmnn.model.files import decode, write_file
from tmnn.ntm.comparing import compare, shared_task
from tmnn.ntm.machine_task import LENGTH, MachineTask, NoExampleError, with_goal
from tmnn.ntm.runs import Recipe, TrainingRun, evaluate, load_run, load_trained, recipe_for, save_run
from tmnn.ntm.tasks import TASKS, Task


@click.group("ntm", cls=arguments.Commands)
def command() -> None:
    """Train and test a Neural Turing Machine (NTM)."""


_PLOTS = ("learning", "outputs", "heads", "priority")
Lengths = tuple[int, ...]
_repeats_option = number_option("--repeats", "The repeats asked of repeat-copy. Default: 10.")


def _lengths_option(default: str) -> Callable[[F], F]:
    help = f"An input length. May be repeated. Default: {default}."
    return click.option("--length", "lengths", type=arguments.POSITIVE, multiple=True, metavar="N", help=help)


@command.command("train")
@click.argument("task", required=False, type=choice(TASKS), metavar="[TASK]")
@click.option("--machine", metavar="MACHINE", help="Learn this machine from examples, in place of a task.")
@click.option("--learn", type=choice(["verdict", "output"]), help="The verdict by default, if it varies.")
@number_option("--think", "Silent steps before the answer, for each symbol.", arguments.COUNT, default=0)
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save it, as training goes.")
@click.option("--resume", is_flag=True, help="Go on training that model.")
@click.option("--minutes", type=arguments.AMOUNT, metavar="M", help="Stop after this much wall time.")
@number_option("--sequences", "Stop after this many sequences in all.")
@arguments.seed_option
@number_option("--length", "The longest input to train on.")
@click.option("--model", type=choice(["ntm", "lstm"]), default="ntm", help="lstm is the memoryless baseline.")
@click.option("--controller", type=choice(["feedforward", "lstm"]), help="The network that drives the heads.")
@number_option("--units", "Units in the controller.")
@number_option("--heads", "Read heads, and as many write heads.", arguments.Whole(1, 32))
@number_option("--rows", "Rows of memory.")
@number_option("--width", "Numbers in a row.")
@number_option("--batch", "Sequences in an update.")
@click.option("--rate", type=arguments.AMOUNT, metavar="R", help="The learning rate.")
@arguments.reading_options
@arguments.json_option
def train_command(output: str, resume: bool, minutes: float | None, as_json: bool, **options: Any) -> Exit:
    """Train an NTM on a task or on a machine's answers.

    TASK is copy, repeat-copy, associative-recall, ngrams or priority-sort. Each has its own defaults.
    """
    _check_usage(options["task"], options["machine"], resume, options["model"])
    arguments.check_output(output, [".npz"], options["machine"])
    # The options that are named like a field of the recipe replace that field.
    settings = {name: value for name, value in options.items() if hasattr(Recipe, name) and value is not None}
    if resume:
        run = load_run(output)
        _require_same(run, output, **options)
        run.recipe = replace(run.recipe, **settings)
        if run.ending == "sequences":
            note(f"note: its {counted(run.sequences, 'sequence')} are spent; raise --sequences to go on")
    else:
        task = _task(**options)
        recipe = recipe_for(task).baseline() if options["model"] == "lstm" else recipe_for(task)
        run = TrainingRun(task, replace(recipe, **settings), options["seed"])
    if replacing := not resume and os.path.isfile(output):  # noqa: PTH113 (this never raises)
        note(f"{output} will be replaced; to go on with it instead, press Ctrl-C and add --resume")

    def save() -> None:
        """An existing file is not replaced until there is a validated model to put in its place."""
        if run.history or not replacing:
            save_run(run, output)

    try:
        _train(run, inf if minutes is None else 60 * minutes, save)
    except KeyboardInterrupt:
        note(f"interrupted; --resume goes on from the last validation saved in {output}")
        raise
    _report(run, output, as_json)
    return Exit.OK if run.history else Exit.NO_ANSWER


def _train(run: TrainingRun, seconds: float = inf, save: Callable[[], None] = lambda: None) -> None:
    """Train for up to so many seconds, showing progress. `save` is called first and after each validation."""
    with needs_extra("learn"):
        from tmnn.ntm.training import train

    def show_progress() -> None:
        latest = f", {run.history[-1].wrong_bits:.2f} wrong bits" if run.history else ""
        status.show(f"training: {run.sequences:,} of {counted(run.recipe.sequences, 'sequence')}{latest}")

    save()
    with StatusLine() as status:
        # `train` yields after each validation, with a reason if it has given up and begun from new
        # parameters.
        for restart_reason in train(run, seconds, show_progress):
            save()
            if restart_reason:
                note(f"restarting after {counted(run.sequences, 'sequence')}: {restart_reason}")


def _check_usage(task: str | None, machine: str | None, resume: bool, model: str) -> None:
    """Refuse options of `train` that contradict each other, or would have no effect."""
    if (task and machine is not None) or not (task or machine is not None or resume):
        raise click.UsageError(f"give either a task ({', '.join(TASKS)}) or --machine")
    if machine is None:
        # With --resume, --learn and --think are allowed, to restate what the checkpoint was trained on.
        of_machines = "" if resume else "--learn --think"
        arguments.refuse(f"{of_machines} --format --accept-by --strict", "without --machine")
    if model == "lstm":
        arguments.refuse("--controller --heads --rows --width", "to --model lstm, which has no memory")


def _task(task: str | None, length: int | None, **options: Any) -> Task:
    """The paper's task of this name, or else the task of learning the machine that --machine names.

    `length` is the longest input to train on, and `options` are the other options of `train`.
    """
    if task:
        return replace(TASKS[task], length=length or TASKS[task].length)
    source = opening.open_source(options["machine"])
    read = opening.read_machine(source)
    # --format leaves its value in `meta`. A label is a path, or a name in angle brackets such as <stdin>.
    format = click.get_current_context().meta["tmnn.format"]
    text, path = decode(source.data, source.label), Path(source.label.strip("<>")).name
    if arguments.was_given("--accept-by") or re.search(r'(^|[\r\n])\s*import\s*"', text, re.IGNORECASE):
        # A checkpoint holds the machine's text, and must open without that option or any other file. So the
        # machine is written out afresh, in tmnn's own `language` for it, which is tm or pda.
        format, text = read.language, convert(read, read.language).text
    # The goal is what is learned, the verdict or the output. `training_examples` is keyed by length.
    made = with_goal(MachineTask(length or LENGTH, text, path, format, options["think"]), options["learn"])
    if missing := [str(n) for n in range(1, made.length + 1) if n not in made.training_examples]:
        note(f"note: {path} halted on no input that was tried of length {shorten(', '.join(missing))}")
    return made


def _require_same(run: TrainingRun, path: str, task: str | None, machine: str | None, **given: Any) -> None:
    """With --resume, refuse any option that the user typed and that differs from the checkpoint at `path`.

    So the first command may be repeated as it was. Only --sequences and --rate may change.
    """
    if task not in (None, run.task.name):
        raise TmnnError(f"{path} was trained on {run.task}, not on {task}")
    trained_on = getattr(run.task, "machine", None)
    if machine is not None and opening.read_machine(opening.open_source(machine)) != trained_on:
        raise TmnnError(f"{path} was not trained on {machine} as it is now")
    # `saved` has the checkpoint's values under the options' names.
    saved = asdict(run.recipe) | asdict(run.task)
    saved |= {"seed": run.seed, "model": run.recipe.kind, "learn": saved.get("goal")}
    for name, value in given.items():
        must_match = name not in ("sequences", "rate") and arguments.was_given(f"--{name}")
        if must_match and value != saved.get(name):
            raise TmnnError(f"{path} was not trained with --{name} {value}", "leave it out, or start afresh")


def _report(run: TrainingRun, path: str, as_json: bool) -> None:
    """Say how training ended, and how good the best model is."""
    # A run that has no ending of its own was stopped by --minutes.
    best, ending = run.best_record, run.ending or "minutes"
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
        reach = "up to" if isinstance(run.task, MachineTask) else "at"
        note(f"wrote {path}: {best.wrong_bits:.2f} wrong bits a sequence {reach} length {run.task.length}")


@command.command("eval")
@click.argument("path", metavar="MODEL")
@_lengths_option("the longest trained on")
@_repeats_option
@number_option("--count", "Sequences of each length.", arguments.Whole(1, 1_000_000), default=256)
@number_option("--rows", "Rows of memory. Default: as trained, or as needed.")
@arguments.seed_option
@arguments.json_option
def evaluate_command(path: str, lengths: Lengths, repeats: int | None, as_json: bool, **options: Any) -> None:
    """Score a trained model on fresh sequences."""
    run = load_trained(path)
    if not run.recipe.heads:
        arguments.refuse("--rows", "to a plain LSTM, which has no memory")
    for size in run.task.sizes(lengths, repeats):
        scores = evaluate(run, size, **options)
        if as_json:
            say_json(scores)
        else:
            say(f"{size}: {_in_words(scores)}")


def _in_words(scores: dict[str, Any]) -> str:
    """What `evaluate` found, as a sentence."""
    wrong, cost = f"{scores['wrong_bits']:.3f} wrong bits", f"a cost of {scores['cost_bits']:.2f} bits"
    # Only repeat-copy has a marker, which ends its output, and only ngrams has a known optimum.
    if "wrong_marker_bits" in scores:
        wrong += f" ({scores['wrong_marker_bits']:.3f} more in the marker)"
    if "optimal_cost_bits" in scores:
        cost += f" (the optimum is {scores['optimal_cost_bits']:.2f})"
    perfect = f"{percent(scores['perfect'])} of {counted(scores['count'], 'sequence')} perfect"
    return f"{wrong} and {cost}; {perfect}"


@command.command("plot")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.option("--kind", type=choice(_PLOTS), default="learning", help="What to draw. Default: learning.")
@click.option("-o", "--output", metavar="FILE", required=True, help="An .svg, .png or .pdf.")
@_lengths_option("the longest trained on; for outputs, several")
@_repeats_option
@arguments.seed_option
def plot_command(
    paths: Sequence[str], kind: str, output: str, lengths: Lengths, repeats: int | None, seed: int
) -> None:
    """Draw learning curves, outputs, or where the heads go."""
    paths = arguments.expanded(paths)
    if len(paths) > (8 if kind == "learning" else 1) or len(lengths) > (8 if kind == "outputs" else 1):
        raise click.UsageError("give one model (up to 8 for learning) and one length (up to 8 for outputs)")
    draw = _plotter(kind, output, paths)
    if kind == "learning":
        arguments.refuse("--length --repeats --seed", "to --kind learning")
        draw({path: load_trained(path) for path in paths})
    else:
        run = load_trained(paths[0])
        # With no --length, `sizes` gives the length trained on, and these multiples of it. `stretch` is the
        # greatest multiple at which training validates.
        multiples = (0.5, 2, run.recipe.stretch) if kind == "outputs" else ()
        draw(run, run.task.sizes(lengths, repeats, multiples), seed)


def _plotter(kind: str, output: str, sources: Sequence[str]) -> Callable[..., None]:
    """Check now that a plot can be written, and give a function that draws and writes it later.

    `kind` names a function in `ntm/plots.py`, which gets that function's arguments. `sources` are the input
    files, which the output must not replace.
    """
    format = picture_format(output)
    arguments.check_output(output, [f".{format}"], *sources)
    with needs_extra("plot"):
        from tmnn.ntm import plots
        from tmnn.show.plots.style import render

    def draw(*data: object) -> None:
        write_file(output, render(partial(getattr(plots, kind), *data), format))
        note(f"wrote {output}")

    return draw


@command.command("compare")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Also draw the table, as .svg, .png or .pdf.")
@_lengths_option("from half to four times the longest trained on")
@number_option("--count", "Inputs of each length.", arguments.Whole(1, 10_000), default=100)
@arguments.seed_option
@arguments.json_option
def compare_command(
    paths: Sequence[str], output: str | None, lengths: Lengths, count: int, seed: int, as_json: bool
) -> Exit:
    """Compare trained models with the compiled net.

    Each MODEL comes from `train --machine`. If no MODEL is a plain LSTM, one is first trained
    on as many sequences as the first MODEL.
    """
    paths = arguments.expanded(paths)
    draw = None if output is None else _plotter("comparison", output, paths)
    loaded = {path: load_trained(path) for path in paths}
    task = shared_task(loaded)
    # With no --length, the sizes are the length trained on and these multiples of it. One that is too long is
    # refused here, before any training and before the other rows.
    sizes = task.sizes(sorted(set(lengths)), repeats=None, multiples=(0.5, 1.5, 2, 3, 4))
    # A model's column is headed by its kind, or by its path if several are of that kind.
    kinds = [run.recipe.kind for run in loaded.values()]
    by_kind = sorted(loaded.items(), key=lambda pair: pair[1].recipe.kind)
    runs = {path if kinds.count(run.recipe.kind) > 1 else run.recipe.kind: run for path, run in by_kind}
    if "lstm" not in kinds:
        first = loaded[paths[0]]
        note(f"no LSTM was given, so training one on {counted(first.sequences, 'sequence')}")
        baseline = TrainingRun(task, replace(first.recipe.baseline(), sequences=first.sequences), first.seed)
        _train(baseline)
        runs = {"lstm": baseline, **runs}

    headings, rows = ["length", *map(printable, runs), "compiled", "guessing", "distinct"], []
    if not as_json:
        say(_line(headings, headings))
    for size in sizes:
        try:
            rows.append(row := compare(task, runs, size, count, seed))
        except NoExampleError as error:
            note(f"note: {error.summary}")
            continue
        if as_json:
            say_json(row)
        else:
            # `accuracy` has each run's share of right answers, and then the compiled net's. `guessing` is the
            # share for always giving the commonest answer, and `distinct` counts the different inputs.
            shares = map(percent, [*row["accuracy"].values(), row["guessing"]])
            say(_line([f"{size.length:,}", *shares, f"{row['distinct']:,}"], headings))
    if draw and rows:
        draw(task, rows)
    return Exit.OK if rows else Exit.NO_ANSWER


def _line(cells: list[str], headings: list[str]) -> str:
    """A row of the table, with each cell as wide as its heading."""
    return "  ".join(cell.rjust(max(6, len(heading))) for cell, heading in zip(cells, headings, strict=True))
