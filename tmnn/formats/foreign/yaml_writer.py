"""Writing a machine as the YAML that goes into turingmachine.io's editor."""

import re
from collections.abc import Iterator

from tmnn.formats.foreign.reading import named_verdict
from tmnn.formats.foreign.writing import Conversion, Draft
from tmnn.levels.machine import Machine

_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)$)[^\W\d][\w-]*|0|[1-9][0-9]{0,8}")
# YAML limits the length of a key.
_SYMBOLS_IN_A_KEY = 32


def write_yaml(machine: Machine) -> Conversion:
    draft = Draft(machine, "yaml", machine.blank)
    draft.require_tapes(1)
    draft.require_motion()
    draft.require_symbols(bool, "")
    names = draft.names(lambda name: not named_verdict(name), draft.verdict_names())
    lines = [f"name: {_scalar(machine.name)}"] if machine.name else []
    if machine.default_head:
        draft.lose_default_input()  # the head cannot start inside it
    elif machine.default_input:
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
        symbols = list(map(_scalar, draft.listed(read)))
        for at in range(0, len(symbols), _SYMBOLS_IN_A_KEY):
            some = symbols[at : at + _SYMBOLS_IN_A_KEY]
            key = some[0] if len(some) == 1 else f"[{', '.join(some)}]"
            yield f"    {key}: {instruction}"


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else _in_quotes(text)


def _in_quotes(text: str) -> str:
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'
