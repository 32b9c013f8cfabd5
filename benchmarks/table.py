"""A measurement beside its baseline, and the table that shows them."""

from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    """The goal, if there is one, bounds the ratio of `measured` to `baseline`."""

    work: str
    unit: str
    measured: float
    baseline: float
    against: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float:
        return self.measured / self.baseline

    @property
    def goal(self) -> str:
        bounds = {"≥": self.at_least, "≤": self.at_most}
        return ", ".join(f"{sign} {bound:g}×" for sign, bound in bounds.items() if bound is not None)

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.ratio < self.at_least
        return too_low or (self.at_most is not None and self.ratio > self.at_most)


def print_table(rows: Iterable[Row | str]) -> int:
    """Print each row as it comes, and any strings as notes below. Return how many goals were missed."""
    print("| Work | Measured | Baseline | Ratio | Goal | Met |\n|---|--:|---|--:|---|---|")
    notes, missed = [], 0
    for row in rows:
        if isinstance(row, str):
            notes.append(row)
            continue
        cells = [
            row.work,
            f"{_figure(row.measured)} {row.unit}",
            f"{_figure(row.baseline)} {row.unit}, {row.against}",
            f"{_figure(row.ratio)}×",
            row.goal,
            "**no**" if row.missed else "yes" if row.goal else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        missed += row.missed
    for note in notes:
        print(f"\n{note}")
    return missed


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
