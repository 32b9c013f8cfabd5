"""What the subcommands of `tmnn ntm` share."""

from math import isfinite
from typing import Any

import click

from tmnn.cli import arguments

POSITIVE = type(arguments.COUNT)(min=1, max=10**12)
SEED = type(arguments.COUNT)(min=0, max=2**32 - 1)


class _Amount(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(super().convert(value, param, ctx))
        if not isfinite(number):
            self.fail(f"{number} is not a finite number", param, ctx)
        return number


AMOUNT = _Amount(min=0, min_open=True)

seed_option = click.option("--seed", type=SEED, default=0, metavar="N", help="Default: 0.")
repeats_option = click.option("--repeats", type=POSITIVE, metavar="N", help="For repeat-copy. Default: 10.")
