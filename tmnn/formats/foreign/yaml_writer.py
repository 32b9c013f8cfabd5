"""This module writes a machine as the YAML that goes into turingmachine.io's editor.

PyYAML spells each name and symbol. The lines are put together here, because it cannot write the site's
idioms: a list as a plain key, and a move with no value, as in `[0, 1]: {write: x, R}`.
"""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache

import yaml

from tmnn.formats.foreign.reading import named_verdict
from tmnn.formats.foreign.writing import Conversion, Draft, suits_javascript
from tmnn.levels.machine import Machine

# These read back as the same digits, so they need no quotes.
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
# YAML limits the length of a key.
_SYMBOLS_IN_A_KEY = 32


class _Dumper(yaml.SafeDumper):
    """It also quotes whatever starts like a number, since the site reads `_1` and `._` as numbers."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(_*[0-9]|\.[0-9_])"), None)


def write_yaml(machine: Machine) -> Conversion:
    draft = Draft(machine, "yaml", machine.blank)
    draft.require_tapes(1)
    draft.require_motion()
    draft.require_symbols(bool, "")
    names = draft.names(
        lambda name: suits_javascript(name) and not named_verdict(name), draft.verdict_names()
    )
    lines = [f"name: {_scalar(machine.name)}"] if machine.name else []
    if machine.default_head:
        draft.lose_default_input()  # the head cannot start inside it
    elif machine.default_input:
        draft.keep(machine.default_input)
        lines.append(f"input: {_in_quotes(machine.default_input)}")
    lines += [
        f"blank: {_in_quotes(machine.blank)}",
        f"start state: {_scalar(names[machine.start])}",
        "table:",
    ]
    for name, state in {names[state]: state for state in machine.states}.items():
        lines += [f"  {_scalar(name)}:", *_write_rules(draft, state, names)]
    if draft.never_accepts:
        lines.append("  accept:")  # so that stopping elsewhere is rejecting
    return draft.done("\n".join(lines) + "\n")


def _write_rules(draft: Draft, state: str, names: dict[str, str]) -> Iterator[str]:
    for rule, (read,) in draft.pieces(state):
        (write,), (move,) = rule.writes, rule.moves
        parts = [] if write is None else [f"write: {_scalar(write)}"]
        parts.append(move if rule.next == state else f"{move}: {_scalar(names[rule.next])}")
        instruction = move if parts == [move] else f"{{{', '.join(parts)}}}"
        symbols = draft.listed(read)
        for at in range(0, len(symbols), _SYMBOLS_IN_A_KEY):
            some = symbols[at : at + _SYMBOLS_IN_A_KEY]
            draft.keep([*some, *rule.written()])
            key = _scalar(some[0]) if len(some) == 1 else f"[{', '.join(map(_scalar, some))}]"
            yield f"    {key}: {instruction}"


@lru_cache(maxsize=4096)
def _scalar(text: str, style: str | None = None) -> str:
    """The text as an item of a `[list]`, where the most needs quoting, so that it can stand anywhere."""
    if not style and _NUMBER.fullmatch(text):
        return text
    # Only double quotes have escapes, which keep an unprintable character visible and on one line.
    item = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style if text.isprintable() else '"')
    items = yaml.SequenceNode("tag:yaml.org,2002:seq", [item], flow_style=True)
    written = yaml.serialize(items, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize)
    return written.strip()[1:-1]


def _in_quotes(text: str) -> str:
    return _scalar(text, "'")
