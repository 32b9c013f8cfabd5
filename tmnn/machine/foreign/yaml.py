"""This module reads and writes turingmachine.io's machines: a table from states to symbols to instructions.

`yaml_parser.py` parses the text as the site does. In writing, PyYAML spells each name and symbol, but the
lines are put together here, because it cannot write the site's idioms: a list as a plain key, and a move with
no value, as in `[0, 1]: {write: x, R}`.
"""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import yaml

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, did_you_mean, quoted
from tmnn.machine.cases import Read
from tmnn.machine.foreign.common import (
    Conversion,
    Converter,
    finish_foreign,
    named_verdict,
    not_a_symbol,
    suits_javascript,
    with_named_verdicts,
)
from tmnn.machine.foreign.yaml_parser import Entry, YamlNode, parse_embedded, parse_yaml
from tmnn.machine.language.lint import stop_on_errors, suggest_state
from tmnn.machine.language.words import stop_if_too_many
from tmnn.machine.turing import Machine, Move, Rule

_MOVES: dict[str, Move] = {"L": "L", "R": "R", "N": "S", "S": "S"}
_REQUIRED = {"blank": "blank: ' '", "start state": "start state: q0", "table": "table:"}
_SHAPE = "an instruction is `L`, `R`, a synonym, or a map such as `{write: 1, R: next}`"
_MOST_SUGGESTIONS = 3
_ITEM = re.compile(r"(,|[^,]*),")


class _Instruction(NamedTuple):
    """What to do on a symbol. A `write` of None keeps the symbol, and a `target` of None the state."""

    move: Move = "S"
    write: str | None = None
    target: str | None = None


def read_yaml(text: str, path: str) -> Machine:
    """Read a bare machine, or the site's export, which holds the machine as a text under `source code:`."""
    top = _fields(parse_yaml(text, path))
    name = top["name"].value.content if "name" in top else ""
    if "source code" in top and isinstance(top["source code"].value.content, str):
        top = _fields(parse_embedded(top["source code"].value, text))
    if missing := [key for key in _REQUIRED if key not in top]:
        raise TmnnError([_missing(key, top, path) for key in missing])
    return _YamlReader(top).machine(" ".join(name.split()) if isinstance(name, str) else "")


def _fields(root: YamlNode) -> dict[str, Entry]:
    """The keys of a whole document, which must be a map."""
    if not isinstance(root.content, dict):
        hint = "a turingmachine.io machine has `blank:`, `start state:` and `table:`"
        raise TmnnError([Diagnostic("this YAML is not a map of keys", root.span, hint)])
    return root.content


def _missing(key: str, top: dict[str, Entry], path: str) -> Diagnostic:
    """The error for a required key that the document lacks. It points at any key that is spelled like it."""
    for other, entry in top.items():
        if len(top) < 100 and (hint := did_you_mean(other, [key])):
            return Diagnostic(f"there is no `{key}:`", entry.key.span, hint)
    return Diagnostic(f"{path} has no `{key}:`", hint=f"turingmachine.io needs one, as in `{_REQUIRED[key]}`")


class _YamlReader:
    def __init__(self, top: dict[str, Entry]) -> None:
        self._warnings: list[Diagnostic] = []
        self._errors: list[Diagnostic] = []
        self._written: set[str] = set()
        self._top = {key: entry.value for key, entry in top.items()}
        self._table = self._map(self._top["table"], "the table maps states to their rules")
        self._synonyms: dict[str, _Instruction] = {}
        if "synonyms" in top:
            entries = self._map(self._top["synonyms"], "`synonyms:` maps names to instructions")
            self._synonyms = {name: self._instruction(entry.value) for name, entry in entries.items()}

    def machine(self, name: str) -> Machine:
        rules: list[Rule] = []
        for state, entry in self._table.items():
            self._one_line(state, entry.key.span)
            rules += self._rules(state, entry.value)
            limits.RULES.enforce(len(rules))
        blank, start = self._symbol(self._top["blank"]), self._state(self._top["start state"])
        given = self._top.get("input")
        word = self._text(given, "the input") if given and not given.is_null else ""
        stop_on_errors(self._errors)
        machine = Machine(rules=tuple(rules), start=start, blank=blank, name=name or None)
        declared = {state: entry.key.span for state, entry in self._table.items()}
        machine = with_named_verdicts(machine, declared)
        return finish_foreign(machine, self._warnings, declared, default_input=word, symbols=self._written)

    def _rules(self, state: str, node: YamlNode) -> Iterator[Rule]:
        """A state's rules. Where two keys list one symbol, only the key that wins on the site keeps it."""
        entries = self._map(node, "a state maps symbols to instructions")
        # JavaScript lists the keys that are numbers first, and then the last key with a symbol wins.
        winners: dict[str, str] = {}
        listed = {key: self._symbols(key, entry.key.span) for key, entry in entries.items()}
        for key in sorted(entries, key=lambda key: not re.fullmatch("[0-9]", key)):
            for symbol in listed[key]:
                if winners.get(symbol, key) != key:
                    self._overlap(state, symbol, entries[key].key.span, entries[winners[symbol]].key.span)
                winners[symbol] = key
        for key, entry in entries.items():
            move, write, target = self._instruction(entry.value)
            self._written.update(write or "")
            if symbols := [symbol for symbol in listed[key] if winners[symbol] == key]:
                yield Rule(
                    state=state,
                    reads=(Read.of(symbols),),
                    writes=(write,),
                    moves=(move,),
                    next=state if target is None else target,
                    span=entry.key.span,
                )

    def _overlap(self, state: str, symbol: str, span: Span, other: Span) -> None:
        """Warn that the key at `span` takes this symbol from the key at `other`."""
        message = f"two rules for state {quoted(state)} reading {quoted(symbol)}"
        hint = "this one is used, as on turingmachine.io"
        self._warnings.append(Diagnostic(message, span, hint, "warning", other, "this one is not used"))

    def _symbols(self, key: str, span: Span) -> str:
        """The symbols of a key such as `0,1`. A comma can be one of them, and an empty item is skipped."""
        items = _ITEM.findall(f"{key},")
        if (too_long := next((item for item in items if len(item) > 1), "")) or not any(items):
            hint = "this key would never match; list several symbols as `[0, 1]`"
            self._error(not_a_symbol(too_long, span, _quoting_hint(key) or hint))
            return ""
        if not all(items):
            hint = "turingmachine.io skips it too; a space is written ' ', and a comma ','"
            self._warnings.append(Diagnostic("an empty item of this list is skipped", span, hint, "warning"))
        return self._one_line("".join(items), span)

    def _instruction(self, node: YamlNode) -> _Instruction:
        """Read `L`, `R`, the name of a synonym, or a map such as `{write: 1, R: next}`."""
        if isinstance(node.content, dict):
            return self._spelled_out(node.content, node.span)
        if isinstance(node.content, list) or node.is_null:
            self._error(Diagnostic("an instruction is missing here", node.span, _SHAPE))
        elif node.content in self._synonyms and node.content not in ("L", "R"):
            return self._synonyms[node.content]
        elif node.content in _MOVES:
            return _Instruction(_MOVES[node.content])
        else:
            hint = self._guess(node.content, [*self._synonyms, "L", "R"]) or _SHAPE
            if node.content in self._table:
                hint = "that is a state: write `{R: state}`, and indent each rule under its own state"
            self._error(Diagnostic(f"{quoted(node.content)} is not an instruction", node.span, hint))
        return _Instruction()

    def _spelled_out(self, entries: dict[str, Entry], span: Span) -> _Instruction:
        """Read an instruction that is a map, which has one move and perhaps `write`."""
        moves = [key for key in entries if key in _MOVES]
        if strange := next((key for key in entries if key not in _MOVES and key != "write"), None):
            hint = (
                "put a space after the colon"
                if ":" in strange
                else did_you_mean(strange, ["write", "L", "R"])
            )
            self._error(
                Diagnostic(f"unknown key {quoted(strange)}", entries[strange].key.span, hint or _SHAPE)
            )
        elif len(moves) != 1 or "" in entries:
            self._error(Diagnostic("an instruction needs one move, `L` or `R`", span, _SHAPE))
        else:
            target = entries[moves[0]].value
            write = self._symbol(entries["write"].value) if "write" in entries else None
            return _Instruction(_MOVES[moves[0]], write, None if target.is_null else self._state(target))
        return _Instruction()

    def _state(self, node: YamlNode) -> str:
        """The name of a state, which must have an entry in the table."""
        state = self._text(node, "a state's name")
        if isinstance(node.content, str) and state not in self._table:
            hint = (
                self._guess(state, list(self._table)) or "give every state an entry, even one with no rules"
            )
            self._error(Diagnostic(f"state {quoted(state)} is not in the table", node.span, hint))
        return state

    def _symbol(self, node: YamlNode) -> str:
        symbol = self._text(node, "a symbol")
        if isinstance(node.content, str) and len(symbol) != 1:
            self._error(not_a_symbol(symbol, node.span, _quoting_hint(symbol)))
        return symbol

    def _text(self, node: YamlNode, what: str) -> str:
        """A scalar's text. The error for a list or a map calls it `what`."""
        if isinstance(node.content, str):
            return self._one_line(node.content, node.span)
        hint = "put it in quotes; a machine in this format has one tape"
        self._error(Diagnostic(f"{what} must be text, not a list or a map", node.span, hint))
        return ""

    def _one_line(self, text: str, span: Span) -> str:
        """The same text, after recording an error if it holds a line end."""
        if "\n" in text or "\r" in text:
            self._error(Diagnostic(f"{quoted(text)} holds a line end", span, "no name or symbol can"))
        return text

    def _map(self, node: YamlNode, shape: str) -> dict[str, Entry]:
        """A map's entries. An empty value has none, and anything else gets `shape` as its error."""
        if isinstance(node.content, dict):
            return node.content
        if not node.is_null and node.content != []:
            self._error(Diagnostic(shape, node.span, "write an indented `key: value` line for each"))
        return {}

    def _guess(self, word: str, choices: list[str]) -> str:
        """A hint with the nearest choice. Only the first few errors get one, as the search is slow."""
        return suggest_state(word, choices) if len(self._errors) < _MOST_SUGGESTIONS else ""

    def _error(self, fault: Diagnostic) -> None:
        self._errors.append(fault)
        stop_if_too_many(self._errors)


def _quoting_hint(text: str) -> str:
    """A hint for a symbol that came out wrong because of its quotes, or ""."""
    if set(text) & set("‘’“”"):
        return "curly quotes do not quote; use straight ones"
    return "" if text else "a space is written ' ', and a symbol such as '#' or '!' needs quotes"


# These read back as the same digits, so they need no quotes.
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
# YAML limits the length of a key.
_SYMBOLS_IN_A_KEY = 32


class _Dumper(yaml.SafeDumper):
    """It also quotes whatever starts like a number, since the site reads `_1` and `._` as numbers."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(_*[0-9]|\.[0-9_])"), None)


def write_yaml(machine: Machine) -> Conversion:
    converter = Converter(machine, "yaml", machine.blank)
    converter.require_tapes(1)
    converter.require_motion()
    converter.require_symbols(bool, "")
    names = converter.state_names(
        lambda name: suits_javascript(name) and not named_verdict(name), converter.verdict_names()
    )
    lines = [f"name: {_write_scalar(machine.name)}"] if machine.name else []
    if machine.default_head:
        converter.drop_default_input()  # the head cannot start inside it
    elif machine.default_input:
        converter.mark_written(machine.default_input)
        lines.append(f"input: {_in_quotes(machine.default_input)}")
    lines += [
        f"blank: {_in_quotes(machine.blank)}",
        f"start state: {_write_scalar(names[machine.start])}",
        "table:",
    ]
    for name, state in {names[state]: state for state in machine.states}.items():
        lines += [f"  {_write_scalar(name)}:", *_write_rules(converter, state, names)]
    if converter.never_accepts:
        lines.append("  accept:")  # so that stopping elsewhere is rejecting
    return converter.result("\n".join(lines) + "\n")


def _write_rules(converter: Converter, state: str, names: dict[str, str]) -> Iterator[str]:
    """The indented lines of a state's rules, such as `[0, 1]: {write: x, R}`."""
    for rule, (read,) in converter.pieces(state):
        (write,), (move,) = rule.writes, rule.moves
        parts = [] if write is None else [f"write: {_write_scalar(write)}"]
        parts.append(move if rule.next == state else f"{move}: {_write_scalar(names[rule.next])}")
        instruction = move if parts == [move] else f"{{{', '.join(parts)}}}"
        symbols = converter.without_wildcard(read)
        for at in range(0, len(symbols), _SYMBOLS_IN_A_KEY):
            some = symbols[at : at + _SYMBOLS_IN_A_KEY]
            converter.mark_written([*some, *rule.written()])
            key = _write_scalar(some[0]) if len(some) == 1 else f"[{', '.join(map(_write_scalar, some))}]"
            yield f"    {key}: {instruction}"


@lru_cache(maxsize=4096)
def _write_scalar(text: str, style: str | None = None) -> str:
    """The text as an item of a `[list]`, where the most needs quoting, so that it can stand anywhere."""
    if not style and _NUMBER.fullmatch(text):
        return text
    # Only double quotes have escapes, which keep an unprintable character visible and on one line.
    item = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style if text.isprintable() else '"')
    items = yaml.SequenceNode("tag:yaml.org,2002:seq", [item], flow_style=True)
    written = yaml.serialize(items, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize)
    return written.strip()[1:-1]


def _in_quotes(text: str) -> str:
    return _write_scalar(text, "'")
