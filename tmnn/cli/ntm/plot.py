"""`tmnn ntm plot`"""

from functools import partial

import click

from tmnn.api.plotting import picture_format
from tmnn.cli import arguments
from tmnn.cli.ntm.shared import lengths_option, repeats_option
from tmnn.cli.outputs import check_output
from tmnn.cli.terminal import note
from tmnn.extras import needs_extra
from tmnn.formats.files import write_file


@click.command("plot")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.option(
    "--kind",
    type=arguments.choice(["learning", "outputs", "heads"]),
    default="learning",
    help="What to draw. Default: learning, a curve for each model.",
)
@click.option("-o", "--output", metavar="FILE", required=True, help="An .svg, .png or .pdf.")
@lengths_option("the longest trained on; for outputs, several")
@repeats_option
@arguments.seed_option
def command(
    paths: tuple[str, ...], kind: str, output: str, lengths: tuple[int, ...], repeats: int | None, seed: int
) -> None:
    """Draw learning curves, outputs or the heads' weightings."""
    if kind == "learning":
        arguments.refuse("--length --repeats --seed", "to --kind learning")
    if len(paths) > (8 if kind == "learning" else 1) or len(lengths) > (8 if kind == "outputs" else 1):
        raise click.UsageError("give one model (up to 8 for learning) and one length (up to 8 for outputs)")
    format = picture_format(output)
    check_output(output, [f".{format}"], *paths)
    with needs_extra("plot"):
        from tmnn.learned.ntm import plots
        from tmnn.views.plots.style import render
    from tmnn.learned.ntm.files import load_trained

    runs = {path: load_trained(path) for path in paths}
    if kind == "learning":
        draw = partial(plots.learning, runs)
    else:
        plot = plots.outputs if kind == "outputs" else plots.heads
        draw = partial(plot, runs[paths[0]], lengths, repeats, seed)
    write_file(output, render(draw, format))
    note(f"wrote {output}")
