"""How far each floating-point type carries a network, as a table and as JSON."""

from collections.abc import Iterator, Sequence

from tmnn.floats.comparison import Finding
from tmnn.floats.depth import ANY_DEPTH

_DAMAGE_HEADINGS = ("first inexact tick", "first wrong step", "first wrong state")
_HEADINGS = ("type", "safe depth", "run --dtype", *_DAMAGE_HEADINGS)


def finding_json(word: str, finding: Finding) -> dict[str, object]:
    """A `safe_depth` of null is any depth."""
    depth, guarded = finding.safe_depth, finding.guarded
    return {
        "dtype": finding.dtype,
        "safe_depth": None if depth == ANY_DEPTH else depth,
        "input": word,
        "verdict": guarded.verdict,
        "steps": guarded.steps,
        **{f"first_{name}": value for name, value in finding.damage._asdict().items()},
    }


def finding_table(findings: Sequence[Finding]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_cells, findings)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _cells(finding: Finding) -> tuple[str, ...]:
    depth, guarded = finding.safe_depth, finding.guarded
    at = "" if guarded.steps is None else f" at step {guarded.steps:,}"
    firsts = ("none" if first is None else f"{first:,}" for first in finding.damage)
    return finding.dtype, "any" if depth == ANY_DEPTH else str(depth), guarded.verdict + at, *firsts
