"""`tmnn ntm eval`"""

from dataclasses import replace

import click

from tmnn import limits
from tmnn.cli import arguments
from tmnn.cli.ntm.shared import lengths_option, repeats_option
from tmnn.cli.terminal import say, say_json
from tmnn.diagnostics import counted, percent


@click.command("eval")
@click.argument("path", metavar="MODEL")
@lengths_option("the longest trained on")
@repeats_option
@arguments.number_option("--count", "Sequences of each length.", arguments.Whole(1, 1_000_000), default=256)
@arguments.number_option("--rows", "Rows of memory. Default: as trained, or as needed.")
@arguments.seed_option
@arguments.json_option
def command(
    path: str,
    lengths: tuple[int, ...],
    repeats: int | None,
    count: int,
    rows: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Score a trained model on fresh sequences."""
    from tmnn.learned.ntm.files import load_trained
    from tmnn.learned.ntm.scoring import enlarged, measure
    from tmnn.learned.ntm.tasks import Size

    run = load_trained(path)
    task, has_memory = run.task, run.recipe.heads > 0
    if not has_memory:
        arguments.refuse("--rows", "to a plain LSTM, which has no memory")
    limits.MEMORY_ROWS.enforce(rows or 0)
    sizes = [Size(length, repeats or task.largest.repeats) for length in lengths or [task.length]]
    for size in sizes:
        task.require(size)
    for size in sizes:
        model = replace(run.model, rows=rows) if rows else enlarged(run.model, task, size)
        scores = measure(model, task, size, count, seed)
        if as_json:
            used_rows = model.rows if has_memory else None
            subject = {"task": task.name, "model": run.recipe.kind, "rows": used_rows}
            say_json(subject | size._asdict() | {"count": count} | scores)
        else:
            say(f"{size}: {_in_words(scores)} of {counted(count, 'sequence')} perfect")


def _in_words(scores: dict[str, float]) -> str:
    optimum = f" (the optimum is {scores['optimal_cost_bits']:.2f})" if "optimal_cost_bits" in scores else ""
    means = f"{scores['wrong_bits']:.3f} wrong bits and a cost of {scores['cost_bits']:.2f} bits{optimum}"
    return f"{means}; {percent(scores['perfect'])}"
