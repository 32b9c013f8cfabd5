"""Putting the markup, the style, the scripts and a network into one file."""

import html
import json
from importlib.resources import files
from string import Template
from typing import Any

_STYLES = ("theme", "layout", "tapes", "control", "stacks", "chunks", "neurons", "equation")
# Each script uses only those before it.
_SCRIPTS = (
    "numbers",
    "text",
    "memory",
    "network",
    "decoding",
    "faults",
    "timeline",
    "player",
    "input",
    "outcome",
    "panning",
    "tapes",
    "listing",
    "control",
    "chunks",
    "stacks",
    "neurons",
    "equation",
    "transport",
    "keys",
    "main",
)


def assemble_page(data: dict[str, Any]) -> str:
    return Template(_source("page.html")).substitute(
        title=html.escape(data["title"]),
        style="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        # Without a `<`, no name can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS),
    )


def _source(path: str) -> str:
    return files("tmnn.views.page").joinpath(path).read_text(encoding="utf-8")
