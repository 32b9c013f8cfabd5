"""This module reads and writes turingmachine.io's machines: a table from states to symbols to instructions.

`yaml_parser.py` parses the text as the site does. In writing, PyYAML spells each name and symbol, but the
lines are put together here, because it cannot write the site's idioms: a list as a plain key, and a move with
no value, as in `[0, 1]: {write: x, R}`.

A parsed value is a `YamlNode`, whose `content` is a text, a list of nodes, or for a map a dict from each
key's text to an `Entry`, the nodes of that key and its value. A list as a key has the text `0,1`. A *synonym*
is a name that the file gives to an instruction.
"""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import yaml

from tmnn.diagnostics import Diagnostic, TmnnError, did_you_mean, quoted
from tmnn.machine.cases import Read
from tmnn.machine.foreign import common
from tmnn.machine.foreign.common import Conversion, Converter
from tmnn.machine.foreign.yaml_parser import Entry, YamlNode, parse_yaml
from tmnn.machine.language.lint import stop_on_errors, suggest_state
from tmnn.machine.language.words import attempt_each, not_a_symbol
from tmnn.machine.machine import MOVES, Machine, Move, Rule

_MOVES: dict[str, Move] = {**MOVES, "N": "S"}
_REQUIRED = {"blank": "blank: ' '", "start state": "start state: q0", "table": "table:"}
_SHAPE = "an instruction is `L`, `R`, a synonym, or a map such as `{write: 1, R: next}`"
_DOCUMENT = "a turingmachine.io machine is a map with `blank:`, `start state:` and `table:`"
_ITEM = re.compile(r"(,|[^,]*),")


class _Instruction(NamedTuple):
    """What to do on a symbol. A `write` of None keeps the symbol, and a `target` of None the state."""

    move: Move
    write: str | None = None
    target: str | None = None


def read_yaml(text: str, path: str) -> Machine:
    """Read a bare machine, or the site's export, which holds the machine as a text under `source code:`."""
    top = _map(parse_yaml(text, path), _DOCUMENT)
    name = top["name"].value.content if "name" in top else ""
    if "source code" in top and isinstance((source := top["source code"].value).content, str):
        # `place` is the path, the whole file's text, and the number of lines above the source. Only a `|`
        # block keeps the file's lines, so errors in any other style point into the source alone.
        place = (path, text, source.span.line) if source.style == "|" else (f"{path} (source code)", "", 0)
        top = _map(parse_yaml(source.content, *place), _DOCUMENT)
    # This raises for the first key that is missing, at a key that is spelled like it if there is one.
    for key in [key for key in _REQUIRED if key not in top]:
        for other, entry in top.items():
            if hint := suggest_state(other, [key]):
                raise entry.key.error(f"there is no `{key}:`", hint)
        raise TmnnError(f"{path} has no `{key}:`", f"turingmachine.io needs one, as in `{_REQUIRED[key]}`")
    return _YamlReader(top).machine(" ".join(name.split()) if isinstance(name, str) else "")


class _YamlReader:
    """Reads the keys of a document. An error ends only its own rule, so that one run reports many."""

    def __init__(self, top: dict[str, Entry]) -> None:
        """Take the document's top-level keys, and read its synonyms, which the rules may use."""
        self._faults: list[Diagnostic] = []
        self._top = {key: entry.value for key, entry in top.items()}
        self._table = _map(self._top["table"], "the table maps states to their rules")
        self._synonyms: dict[str, _Instruction] = {}
        if "synonyms" in top:
            entries = _map(self._top["synonyms"], "`synonyms:` maps names to instructions")
            self._synonyms = {name: self._instruction(entry.value) for name, entry in entries.items()}

    def machine(self, name: str) -> Machine:
        """The machine that the document describes. Raises with the errors of all its rules."""
        blank, start = _symbol(self._top["blank"]), self._state(self._top["start state"])
        given = self._top.get("input")
        word = _text(given, "the input") if given and not given.is_null else ""
        # `attempt_each` maps a function over items, and turns one that raises into an entry of `_faults`.
        entries = chain(*attempt_each(self._entries, self._table, self._faults))
        rules = attempt_each(lambda entry: self._rule(*entry), entries, self._faults)
        stop_on_errors(self._faults)
        # A rule whose symbols have all gone to other keys never fires, but what it writes is still a symbol.
        written = [symbol for rule in rules for symbol in rule.written()]
        rules = [rule for rule in rules if rule.reads[0].symbols]
        declared = {state: entry.key.span for state, entry in self._table.items()}
        machine = Machine(rules=tuple(rules), start=start, blank=blank, name=name or None)
        # The format has no verdicts, so states with names such as `accept` and `reject` are given them.
        machine = common.with_named_verdicts(machine, declared)
        return common.finish_foreign(machine, self._faults, declared, default_input=word, symbols=written)

    def _entries(self, state: str) -> list[tuple[str, Entry, Read]]:
        """A triple (state, entry, symbols read) for each key under this state in the table.

        If two keys list the same symbol, it goes to the one that the site would use, with a warning.
        """
        key, node = self._table[state]
        _one_line(state, key)
        entries = _map(node, "a state maps symbols to instructions")
        listed = {text: self._symbols(text, entry.key) for text, entry in entries.items()}
        # JavaScript lists the keys that are numbers first, and then the last key with a symbol wins.
        winners: dict[str, str] = {}
        for text in sorted(entries, key=lambda text: not re.fullmatch("[0-9]", text)):
            for symbol in listed[text]:
                if winners.get(symbol, text) != text:
                    spans = entries[text].key.span, entries[winners[symbol]].key.span
                    self._faults.append(common.overriding(state, symbol, *spans, "turingmachine.io"))
                winners[symbol] = text
        return [(state, entries[k], Read.of(s for s in listed[k] if winners[s] == k)) for k in entries]

    def _rule(self, state: str, entry: Entry, read: Read) -> Rule:
        move, write, target = self._instruction(entry.value)
        target = state if target is None else target
        return common.one_tape_rule(state, read, write, move, target, entry.key.span)

    def _symbols(self, key: str, node: YamlNode) -> str:
        """The symbols of a key such as `0,1`. A comma can be one of them, and an empty item is skipped."""
        items = _ITEM.findall(f"{key},")
        if len(longest := max(items, key=len)) != 1:
            hint = "this key would never match; list several symbols as `[0, 1]`"
            raise TmnnError([not_a_symbol(longest, node.span, _quoting_hint(key) or hint)])
        if not all(items):
            hint = "turingmachine.io skips it too; a space is written ' ', and a comma ','"
            warning = Diagnostic("an empty item of this list is skipped", node.span, hint, "warning")
            self._faults.append(warning)
        return _one_line("".join(items), node)

    def _instruction(self, node: YamlNode) -> _Instruction:
        """Read `L`, `R`, the name of a synonym, or a map such as `{write: 1, R: next}`."""
        if isinstance(node.content, dict):
            return self._spelled_out(node.content, node)
        if isinstance(node.content, list) or node.is_null:
            raise node.error("an instruction is missing here", _SHAPE)
        if node.content in self._synonyms and node.content not in ("L", "R"):
            return self._synonyms[node.content]
        if node.content in _MOVES:
            return _Instruction(_MOVES[node.content])
        hint = suggest_state(node.content, [*self._synonyms, "L", "R"]) or _SHAPE
        if node.content in self._table:
            hint = "that is a state: write `{R: state}`, and indent each rule under its own state"
        raise node.error(f"{quoted(node.content)} is not an instruction", hint)

    def _spelled_out(self, entries: dict[str, Entry], node: YamlNode) -> _Instruction:
        """Read an instruction that is a map, which has one move and perhaps `write`."""
        # A stray comma, as in `{, R}`, gives the key "". That is refused below, as a wrong shape.
        for key in [key for key in entries if key not in (*_MOVES, "write", "")]:
            hint = "put a space after the colon" if ":" in key else did_you_mean(key, ["write", "L", "R"])
            raise entries[key].key.error(f"unknown key {quoted(key)}", hint or _SHAPE)
        moves = [key for key in entries if key in _MOVES]
        if len(moves) != 1 or "" in entries:
            raise node.error("an instruction needs one move, `L` or `R`", _SHAPE)
        target = entries[moves[0]].value
        write = _symbol(entries["write"].value) if "write" in entries else None
        return _Instruction(_MOVES[moves[0]], write, None if target.is_null else self._state(target))

    def _state(self, node: YamlNode) -> str:
        """The name of a state, which must have an entry in the table."""
        if (state := _text(node, "a state's name")) not in self._table:
            hint = suggest_state(state, list(self._table)) or "even a state with no rules needs an entry"
            raise node.error(f"state {quoted(state)} is not in the table", hint)
        return state


def _symbol(node: YamlNode) -> str:
    if len(symbol := _text(node, "a symbol")) != 1:
        raise TmnnError([not_a_symbol(symbol, node.span, _quoting_hint(symbol))])
    return symbol


def _text(node: YamlNode, what: str) -> str:
    """A scalar's text. The error for a list or a map calls it `what`."""
    if not isinstance(node.content, str):
        hint = "put it in quotes; a machine in this format has one tape"
        raise node.error(f"{what} must be text, not a list or a map", hint)
    return _one_line(node.content, node)


def _one_line(text: str, node: YamlNode) -> str:
    """The same text, which the node spells, unless it holds a line end."""
    if "\n" in text or "\r" in text:
        raise node.error(f"{quoted(text)} holds a line end", "no name or symbol can")
    return text


def _map(node: YamlNode, shape: str) -> dict[str, Entry]:
    """A map's entries. An empty value has none, and anything else gets `shape` as its error."""
    if not (isinstance(node.content, dict) or node.is_null or node.content == []):
        raise node.error(shape, "write an indented `key: value` line for each")
    return node.content if isinstance(node.content, dict) else {}


def _quoting_hint(text: str) -> str:
    """A hint for a symbol that came out wrong because of its quotes, or ""."""
    if set(text) & set("‘’“”"):
        return "curly quotes do not quote; use straight ones"
    return "" if text else "a space is written ' ', and a symbol such as '#' or '!' needs quotes"


# These read back as the same digits, so they need no quotes.
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
# YAML limits the length of a key.
_SYMBOLS_IN_A_KEY = 32
_IN_QUOTES = "'"


class _Dumper(yaml.SafeDumper):
    """It also quotes whatever starts like a number, since the site reads `_1` and `._` as numbers."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(_*[0-9]|\.[0-9_])"), None)


def write_yaml(machine: Machine) -> Conversion:
    """The machine as the text that goes into the site's editor."""
    converter = Converter(machine, "yaml", machine.blank, can_stay=False)
    # YAML can quote any symbol. So the test is `bool`, which all pass, and needs no hint. Only the limits
    # that all the simulators share are checked.
    converter.require_symbols(bool, "")
    # Accept and reject states get `fixed` names that show their verdicts. Others keep theirs, if plain.
    fixed = converter.verdict_names()
    names = converter.state_names(common.is_plain_name, fixed)
    lines = [f"name: {_write_scalar(machine.name)}"] if machine.name else []
    if has_input := bool(machine.default_input) and not machine.default_head:  # There the head starts on 0.
        lines.append(f"input: {_write_scalar(machine.default_input, _IN_QUOTES)}")
    lines.append(f"blank: {_write_scalar(machine.blank, _IN_QUOTES)}")
    lines += [f"start state: {_write_scalar(names[machine.start])}", "table:"]
    # Accept or reject states with no rules may share a name, which must be written only once.
    for name, state in {names[state]: state for state in machine.states}.items():
        lines += [f"  {_write_scalar(name)}:", *_write_rules(converter, state, names)]
    # A machine that gives verdicts but has no accept state gets one that is never entered.
    if converter.never_accepts:
        lines.append("  accept:")  # so that stopping elsewhere is rejecting
    return converter.result("\n".join(lines) + "\n", has_default_input=has_input)


def _write_rules(converter: Converter, state: str, names: dict[str, str]) -> Iterator[str]:
    """The indented lines of a state's rules, such as `[0, 1]: {write: x, R}`.

    `names` maps each state to its name in the file. A rule with many symbols takes several lines.
    """
    # `pieces` gives each rule with the symbols, for each tape, that no earlier rule takes.
    for rule, (symbols,) in converter.pieces(state):
        (write,), (move,) = rule.writes, rule.moves
        parts = [] if write is None else [f"write: {_write_scalar(write)}"]
        parts.append(move if rule.next == state else f"{move}: {_write_scalar(names[rule.next])}")
        instruction = move if parts == [move] else f"{{{', '.join(parts)}}}"
        for at in range(0, len(symbols), _SYMBOLS_IN_A_KEY):
            some = symbols[at : at + _SYMBOLS_IN_A_KEY]
            key = _write_scalar(some[0]) if len(some) == 1 else f"[{', '.join(map(_write_scalar, some))}]"
            yield f"    {key}: {instruction}"


@lru_cache(maxsize=4096)
def _write_scalar(text: str, style: str | None = None) -> str:
    """The text as an item of a `[list]`, where the most needs quoting, so that it can stand anywhere.

    PyYAML writes a list of this one item, and the brackets are cut off. `style` is a quote to insist on.
    """
    if not style and _NUMBER.fullmatch(text):
        return text
    # Only double quotes have escapes, which keep an unprintable character visible and on one line.
    item = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style if text.isprintable() else '"')
    items = yaml.SequenceNode("tag:yaml.org,2002:seq", [item], flow_style=True)
    written = yaml.serialize(items, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize)
    return written.strip()[1:-1]
