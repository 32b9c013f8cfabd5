"""The machines and grammars that ship in the package."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lark import Lark


def bundled_machines() -> dict[str, Traversable]:
    """Each machine's file, by its name without the extension."""
    found = (file for file in files("tmnn.machines").iterdir() if file.name.endswith((".tm", ".pda")))
    return {file.name.rpartition(".")[0]: file for file in sorted(found, key=lambda file: file.name)}


def grammar(name: str) -> str:
    return files("tmnn.grammars").joinpath(f"{name}.lark").read_text(encoding="utf-8")


@cache
def parser(name: str) -> "Lark":
    from lark import Lark

    return Lark(grammar(name), parser="lalr")
