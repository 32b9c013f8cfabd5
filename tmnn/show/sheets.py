"""Rows for a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from tmnn.diagnostics import printable

_BEGINS_A_FORMULA = ("=", "+", "-", "@")


def cell(value: object) -> str:
    """A spreadsheet would run some text as a formula, so that gets an apostrophe in front."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(_BEGINS_A_FORMULA) + printable(value)
    return "" if value is None else str(value).lower()


def csv_line(values: Iterable[object]) -> str:
    """One line of CSV, without its line ending."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(cell, values))
    return line.getvalue()
