"""`python -m benchmarks [NAME ...]` prints a Markdown table for each topic. It exits 1 on a missed goal."""

import os
import platform
import sys
import time
from importlib import import_module
from pkgutil import iter_modules

import click

from benchmarks import topics
from benchmarks.table import print_table

NAMES = [module.name for module in iter_modules(topics.__path__)]
# These train nets for many minutes, so they run only when they are named.
ONLY_BY_NAME = {"trained"}


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Measure these topics, or all but those that train nets."""
    if unknown := [name for name in names if name.split(":")[0] not in NAMES]:
        raise click.UsageError(f"There is no topic {unknown[0]!r}. Choose from {', '.join(NAMES)}.")
    print(
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} CPUs"
    )
    missed = 0
    for name, *arguments in (name.split(":", 1) for name in names or sorted(set(NAMES) - ONLY_BY_NAME)):
        topic = import_module(f"{topics.__name__}.{name}")
        print(f"\n## {name}\n\n{topic.__doc__}\n")
        started = time.monotonic()
        missed += print_table(topic.rows(*arguments))
        print(f"\nThis topic took {time.monotonic() - started:.0f} s.")
    if missed:
        sys.exit(f"\ngoals missed: {missed}")


if __name__ == "__main__":
    main()
