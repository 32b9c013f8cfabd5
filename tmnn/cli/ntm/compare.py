"""`tmnn ntm compare`"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from tmnn.api.plotting import picture_format
from tmnn.cli import arguments
from tmnn.cli.ntm.shared import lengths_option, progress_bar
from tmnn.cli.opening import expanded
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import Exit, note, say, say_json
from tmnn.diagnostics import counted, percent, printable
from tmnn.extras import needs_extra
from tmnn.formats.files import write_file

if TYPE_CHECKING:
    from tmnn.learned.ntm.runs import TrainingRun


@click.command("compare")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Also draw the table, as .svg, .png or .pdf.")
@lengths_option("from half to four times the longest trained on")
@click.option(
    "--count",
    type=arguments.Whole(1, 10_000),
    default=100,
    metavar="N",
    help="Inputs of each length. Default: 100.",
)
@arguments.seed_option
@arguments.json_option
def command(
    paths: tuple[str, ...], output: str | None, lengths: tuple[int, ...], count: int, seed: int, as_json: bool
) -> Exit:
    """Compare trained models with the compiled net.

    Each MODEL comes from `train --machine`. If no MODEL is a plain LSTM, one is first trained
    on as many sequences as the first MODEL.
    """
    from tmnn.learned.ntm import comparing
    from tmnn.learned.ntm.files import load_trained
    from tmnn.learned.ntm.machine_task import NoExampleError
    from tmnn.learned.ntm.tasks import Size

    paths = tuple(expanded(paths))
    if output is not None:
        format = picture_format(output)
        check_output(output, [f".{format}"], *paths)
        with needs_extra("plot"):
            from tmnn.learned.ntm.comparison_plot import draw
            from tmnn.views.plots.style import render
    loaded = {path: load_trained(path) for path in paths}
    task = comparing.shared_task(loaded)
    # A length that is too long is refused before any training, and before the other rows.
    lengths = tuple(sorted(set(lengths)) or comparing.default_lengths(task))
    task.require(Size(lengths[-1]))
    kinds = [run.recipe.kind for run in loaded.values()]
    by_kind = sorted(loaded.items(), key=lambda pair: pair[1].recipe.kind)
    runs = {path if kinds.count(run.recipe.kind) > 1 else run.recipe.kind: run for path, run in by_kind}
    if "lstm" not in kinds:
        runs = {"lstm": _baseline_for(loaded[paths[0]]), **runs}

    headings = ["length", *map(printable, runs), comparing.COMPILED, "guessing", "distinct"]
    if not as_json:
        say(_line(headings, headings))
    rows = []
    for length in lengths:
        try:
            rows.append(row := comparing.accuracy(task, runs, length, count, seed))
        except NoExampleError as error:
            note(f"note: {error.summary}")
            continue
        if as_json:
            say_json(
                {
                    "length": length,
                    "count": count,
                    "distinct": row.distinct,
                    "accuracy": row.shares,
                    "guessing": row.guessing,
                }
            )
        else:
            say(
                _line(
                    [f"{length:,}", *map(percent, [*row.shares.values(), row.guessing]), f"{row.distinct:,}"],
                    headings,
                )
            )
    if not rows:
        return Exit.NO_ANSWER
    if output is not None:
        write_file(output, render(partial(draw, task, rows, count), format))
        note(f"wrote {output}")
    return Exit.OK


def _baseline_for(run: "TrainingRun") -> "TrainingRun":
    with needs_extra("learn"):
        from tmnn.learned.ntm.training import train
    from tmnn.learned.ntm.runs import new_run

    note(f"no LSTM was given, so training one on {counted(run.sequences, 'sequence')}")
    baseline = new_run(run.task, replace(run.recipe.baseline(), sequences=run.sequences), run.seed)
    with progress_bar(baseline) as progress:
        for _ in train(baseline, progress=progress):
            pass
    return baseline


def _line(cells: list[str], headings: list[str]) -> str:
    return "  ".join(cell.rjust(max(6, len(heading))) for cell, heading in zip(cells, headings, strict=True))
