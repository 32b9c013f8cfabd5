"""`python -m benchmarks.memnn [PART ...]` prints a table for each part. It exits 1 on a missed goal."""

import sys
from pathlib import Path

import click

from benchmarks.memnn import parts

_PARTS = {"world": parts.world, "baselines": parts.baselines, "babi": parts.babi, "hashing": parts.hashing}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option(
    "--babi",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with bAbI's qa1_…_train.txt and the like.",
)
def main(names: tuple[str, ...], babi: Path | None) -> None:
    """Measure these parts, or all of them. `babi` needs --babi, and `baselines` the extra `learn`."""
    if "babi" in names and not babi:
        raise click.UsageError("the part `babi` needs --babi FOLDER")
    missed = 0
    for name in names or [name for name in _PARTS if babi or name != "babi"]:
        print(f"\n## {name}\n\n{_PARTS[name].__doc__}\n")
        missed += parts.babi(babi) if name == "babi" else _PARTS[name]()
    if missed:
        sys.exit(f"\ngoals missed: {missed}")


if __name__ == "__main__":
    main()
