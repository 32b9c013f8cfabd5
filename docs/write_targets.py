"""Writes the table in targets.md from the table of targets in the code."""

import re
from pathlib import Path

from tmnn import Network
from tmnn.api.targets import TARGETS
from tmnn.checking.provable import Provable
from tmnn.model.dissection import Dissectable
from tmnn.model.model import Attending, Exportable, TorchConvertible

PAGE = Path(__file__).with_name("targets.md")
# Each row is for the targets whose models have this class or protocol, and which have these traits.
_ROWS = {
    "Runs in the native kernel": (Network,),
    "`check` proves it, and does not only test it": (Provable,),
    "`decompile`": (object, "rules"),
    "`--ablate`, `trace -o`, `roles`": (Network | Dissectable,),
    "`view`, `plot`, `precision`, `--dtype`, `--engine`, `--snap`, `--neurons`, `--equations`": (Network,),
    "`--io lines`": (object, "lines"),
    "Advice": (object, "advice"),
    "Nondeterministic machines": (object, "guesses"),
    "`plot --kind attention`": (Attending,),
    "`export`": (Exportable,),
    "`--emit program`": (object, "program"),
    "`to_torch`": (TorchConvertible,),
}


def has(target, ability, *traits):
    return issubclass(target.model, ability) and set(traits) <= set(target.traits)


def table():
    targets = TARGETS.values()
    rows = [
        ["", *(f"`{target.name}`" for target in targets)],
        ["---"] * (1 + len(targets)),
        ["What it is", *(target.summary for target in targets)],
        *([label, *("yes" * has(target, *needs) for target in targets)] for label, needs in _ROWS.items()),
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
