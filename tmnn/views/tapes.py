"""Tapes as text, with the head's cell in brackets, and as JSON."""

from tmnn.diagnostics import printable
from tmnn.levels.tapes import Stacks, halves


def around_head(left: str, right: str, blank: str, reach: int) -> tuple[str, str, str]:
    """The cells before the head, under it and after it, up to `reach` on each side."""
    before, after = left.rstrip(blank), right[1:].rstrip(blank)
    return (
        "…" * (len(before) > reach) + printable(before[:reach][::-1]),
        f"[{printable(right[:1] or blank)}]",
        printable(after[:reach]) + "…" * (len(after) > reach),
    )


def stacks_json(stacks: Stacks) -> list[dict[str, str]]:
    return [{"left": left, "right": right} for left, right in halves(stacks)]
