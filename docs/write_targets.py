"""Writes the table in targets.md from the table of targets in the code."""

import re
from pathlib import Path

from tmnn.targets.table import TARGETS, Feature

PAGE = Path(__file__).with_name("targets.md")
_LABELS = {
    Feature.NATIVE: "Runs in the [native kernel](engines.md)",
    Feature.PROOF: "`check` [proves](proof.md) it, and does not only test it",
    Feature.RULES: "[`decompile`](decompiling.md)",
    Feature.NEURONS: (
        "`plot`, `precision`, `--dtype`, `--engine`, `--snap`, `--ablate`, "
        "`--neurons`, `--equations`, `trace -o`"
    ),
    Feature.LINES: "[`--io lines`](lines.md)",
    Feature.ADVICE: "[Advice](advice.md)",
    Feature.GUESSES: "[Nondeterministic machines](nondeterminism.md)",
    Feature.ATTENTION: "[`plot --kind attention`](plots.md#attention)",
    Feature.PAGE: "[`view`](view.md)",
    Feature.EXPORT: "[`export`](export.md)",
    Feature.PROGRAM: "[`--emit program`](universal.md)",
    Feature.TORCH: "[`to_torch`](pytorch.md)",
}


def table():
    targets = TARGETS.values()
    rows = [
        ["", *(f"`{target.name}`" for target in targets)],
        ["---"] * (1 + len(targets)),
        ["What it is", *(target.summary for target in targets)],
        *(
            [_LABELS[feature], *("yes" * (feature in target.features) for target in targets)]
            for feature in Feature
        ),
        [
            "Its own options",
            *(" ".join(f"`--{option.name}`" for option in target.options) for target in targets),
        ],
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def with_table(page):
    return re.sub(r"(^\|.*\n)+", lambda _: table(), page, count=1, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
