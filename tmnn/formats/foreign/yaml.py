"""This module reads the machines of turingmachine.io: a YAML table from states to symbols to instructions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, did_you_mean, quoted
from tmnn.formats.foreign.reading import finish, not_a_symbol, with_named_verdicts
from tmnn.formats.foreign.yaml_nodes import Entry, Node, parse_embedded, parse_yaml
from tmnn.formats.lint import guess, stop_on_errors
from tmnn.formats.statements import stop_if_hopeless
from tmnn.levels.cases import Read
from tmnn.levels.machine import Machine, Move, Rule

_MOVES: dict[str, Move] = {"L": "L", "R": "R", "N": "S", "S": "S"}
_REQUIRED = {"blank": "blank: ' '", "start state": "start state: q0", "table": "table:"}
_SHAPE = "an instruction is `L`, `R`, a synonym, or a map such as `{write: 1, R: next}`"
_MOST_GUESSES = 3
_ITEM = re.compile(r"(,|[^,]*),")


class _Instruction(NamedTuple):
    """None keeps the symbol, or the state."""

    move: Move = "S"
    write: str | None = None
    target: str | None = None


def read_yaml(text: str, path: str) -> Machine:
    top = _fields(parse_yaml(text, path))
    name = top["name"].value.content if "name" in top else ""
    if "source code" in top and isinstance(top["source code"].value.content, str):
        top = _fields(parse_embedded(top["source code"].value, text))
    if missing := [key for key in _REQUIRED if key not in top]:
        raise TmnnError([_missing(key, top, path) for key in missing])
    return _YamlReader(top).machine(" ".join(name.split()) if isinstance(name, str) else "")


def _fields(root: Node) -> dict[str, Entry]:
    if not isinstance(root.content, dict):
        hint = "a turingmachine.io machine has `blank:`, `start state:` and `table:`"
        raise TmnnError([Diagnostic("this YAML is not a map of keys", root.span, hint)])
    return root.content


def _missing(key: str, top: dict[str, Entry], path: str) -> Diagnostic:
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
        return finish(machine, self._warnings, declared, default_input=word, symbols=self._written)

    def _rules(self, state: str, node: Node) -> Iterator[Rule]:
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
        message = f"two rules for state {quoted(state)} reading {quoted(symbol)}"
        hint = "this one is used, as on turingmachine.io"
        self._warnings.append(Diagnostic(message, span, hint, "warning", other, "this one is not used"))

    def _symbols(self, key: str, span: Span) -> str:
        """A key is single characters with commas between. A comma can be one of them, and so can nothing."""
        items = _ITEM.findall(f"{key},")
        if (culprit := next((item for item in items if len(item) > 1), "")) or not any(items):
            hint = "this key would never match; list several symbols as `[0, 1]`"
            self._error(not_a_symbol(culprit, span, _quoting_hint(key) or hint))
            return ""
        if not all(items):
            hint = "turingmachine.io skips it too; a space is written ' ', and a comma ','"
            self._warnings.append(Diagnostic("an empty item of this list is skipped", span, hint, "warning"))
        return self._one_line("".join(items), span)

    def _instruction(self, node: Node) -> _Instruction:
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

    def _state(self, node: Node) -> str:
        state = self._text(node, "a state's name")
        if isinstance(node.content, str) and state not in self._table:
            hint = (
                self._guess(state, list(self._table)) or "give every state an entry, even one with no rules"
            )
            self._error(Diagnostic(f"state {quoted(state)} is not in the table", node.span, hint))
        return state

    def _symbol(self, node: Node) -> str:
        symbol = self._text(node, "a symbol")
        if isinstance(node.content, str) and len(symbol) != 1:
            self._error(not_a_symbol(symbol, node.span, _quoting_hint(symbol)))
        return symbol

    def _text(self, node: Node, what: str) -> str:
        if isinstance(node.content, str):
            return self._one_line(node.content, node.span)
        hint = "put it in quotes; a machine in this format has one tape"
        self._error(Diagnostic(f"{what} must be text, not a list or a map", node.span, hint))
        return ""

    def _one_line(self, text: str, span: Span) -> str:
        if "\n" in text or "\r" in text:
            self._error(Diagnostic(f"{quoted(text)} holds a line end", span, "no name or symbol can"))
        return text

    def _map(self, node: Node, shape: str) -> dict[str, Entry]:
        if isinstance(node.content, dict):
            return node.content
        if not node.is_null and node.content != []:
            self._error(Diagnostic(shape, node.span, "write an indented `key: value` line for each"))
        return {}

    def _guess(self, word: str, choices: list[str]) -> str:
        return guess(word, choices) if len(self._errors) < _MOST_GUESSES else ""

    def _error(self, fault: Diagnostic) -> None:
        self._errors.append(fault)
        stop_if_hopeless(self._errors)


def _quoting_hint(text: str) -> str:
    if set(text) & set("‘’“”"):
        return "curly quotes do not quote; use straight ones"
    return "" if text else "a space is written ' ', and a symbol such as '#' or '!' needs quotes"
