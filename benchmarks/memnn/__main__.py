"""`python -m benchmarks.memnn [PART ...]` prints a table for each part. It exits 1 on a missed goal."""

import inspect
import sys
from pathlib import Path

import click

from benchmarks.memnn import facts, parts
from tmnn.memnn.training import Settings

# Each part, and the options that it needs.
_PARTS = {
    "world": (parts.world, ()),
    "baselines": (parts.baselines, ()),
    "unanswerable": (parts.unanswerable, ()),
    "babi": (parts.babi, ("babi", "updates")),
    "webquestions": (facts.webquestions, ("webquestions",)),
    "hashing": (facts.hashing, ("webquestions", "facts")),
}
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--babi", type=_FOLDER, help="The folder with bAbI's qa1_…_train.txt and the like.")
@click.option("--webquestions", type=_FOLDER, help="The folder with facts.tsv, train.tsv and validation.tsv.")
@click.option("--updates", default=Settings.updates, help="How long `babi` trains.")
@click.option("--facts", default=14_000_000, help="How many facts `hashing` generates.")
def main(names: tuple[str, ...], **options: object) -> None:
    """Measure these parts, or all whose data is given. `baselines` needs the extra `learn`."""
    lacking = {name: need for name, (_, needs) in _PARTS.items() for need in needs if options[need] is None}
    for name in lacking.keys() & names:
        raise click.UsageError(f"the part `{name}` needs --{lacking[name]} FOLDER")
    missed = 0
    for name in names or [name for name in _PARTS if name not in lacking]:
        part, needs = _PARTS[name]
        print(f"\n## {name}\n\n{inspect.getdoc(part)}\n")
        missed += part(*(options[need] for need in needs))
    if missed:
        sys.exit(f"\ngoals missed: {missed}")


if __name__ == "__main__":
    main()
