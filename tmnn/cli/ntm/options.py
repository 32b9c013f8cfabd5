"""What the subcommands of `tmnn ntm` share."""

from math import isfinite
from pathlib import Path
from typing import Any

import click

from tmnn.cli.arguments import POSITIVE


class _Amount(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(super().convert(value, param, ctx))
        if not isfinite(number):
            self.fail(f"{number} is not a finite number", param, ctx)
        return number


AMOUNT = _Amount(min=0, min_open=True)

repeats_option = click.option("--repeats", type=POSITIVE, metavar="N", help="For repeat-copy. Default: 10.")


def picture_format(output: str) -> str:
    if (format := Path(output).suffix.lower().removeprefix(".")) not in ("svg", "png", "pdf"):
        raise click.UsageError("the name given to -o must end in .svg, .png or .pdf")
    return format


def percent(share: float) -> str:
    return f"{int(1000 * share + 1e-6) / 10}%"  # rounded down, so that 100% means all
