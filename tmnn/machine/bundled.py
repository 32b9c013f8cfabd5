"""The machines and grammars that ship in the package."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lark import Lark


def bundled_machines() -> dict[str, Traversable]:
    """Each machine's file, by its name without the extension."""
    return _files_in("") | {f"chomsky/{name}": file for name, file in _files_in("chomsky").items()}


def bundled_libraries() -> dict[str, Traversable]:
    return _files_in("lib")


def _files_in(folder: str) -> dict[str, Traversable]:
    """The `.tm` and `.pda` files in a folder of `tmnn.machines`, by name without the extension, sorted."""
    entries = sorted((files("tmnn.machines") / folder).iterdir(), key=lambda file: file.name)
    return {file.name.rpartition(".")[0]: file for file in entries if file.name.endswith((".tm", ".pda"))}


def grammar(name: str) -> str:
    return files("tmnn.grammars").joinpath(f"{name}.lark").read_text(encoding="utf-8")


@cache
def parser(name: str, *starts: str) -> "Lark":
    """The LALR parser of `grammars/NAME.lark`. `starts` are its start rules, if not just `start`."""
    from lark import Lark

    return Lark(grammar(name), parser="lalr", start=[*starts] or "start")


@cache
def macro_parser(language: str, *, braces: bool) -> "Lark":
    """The parser of the language "tm" or "pda", extended by the loops and routines of `macros.lark`.

    With `braces`, a word may hold an expression such as `{c}`. Without, as outside any loop or routine,
    braces are ordinary characters.
    """
    from lark import Lark

    # The terminal BRACES matches an expression in its braces. Others use it, so it is narrowed, not removed.
    no_braces = "" if braces else '%override BRACES: "{}"\n'
    return Lark(grammar(language) + grammar("macros") + no_braces, parser="lalr")
