"""The headers and `test` lines of `.tm` and `.pda`, read and written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from lark import Token

from tmnn.diagnostics import Diagnostic, Span, TmnnError, did_you_mean, quoted
from tmnn.machine.automaton import Automaton, BaseRule, Example
from tmnn.machine.language.lint import finish_reading, leaving_accept, overlaps
from tmnn.machine.language.words import (
    Line,
    Statement,
    stop_if_too_many,
    tokens,
    write_state,
    write_string,
    write_symbol,
)
from tmnn.model.advice import Advice, digits_in

A = TypeVar("A", bound=Automaton[Any])

_VERDICTS: dict[str, Literal["accept", "reject"]] = {"accepts": "accept", "rejects": "reject"}


def _name(line: Line, token: Token) -> str:
    """The value of `name:`, which is quoted or is the rest of the line."""
    return line.word(token) if token.type == "STRING" else token.strip()


def _cell(line: Line, token: Token) -> int:
    """The value of `head:`. After an error it is 0."""
    if token.isdecimal() and len(token) < 10:
        return int(token)
    line.fault(token, f"{quoted(token)} is not the number of a cell", "cells count from 0")
    return 0


def _yes_or_no(line: Line, token: Token) -> bool:
    if token.casefold() not in ("yes", "no"):
        line.fault(token, f"{quoted(token)} is neither `yes` nor `no`", "write `nondeterministic: yes`")
    return token.casefold() == "yes"


# For each header: the field that it sets, how to read a value, and whether it takes a list of them.
_HEADERS: dict[str, tuple[str, Callable[[Line, Token], object], bool]] = {
    "name": ("name", _name, False),
    "start": ("start", Line.word, False),
    "accept": ("accept", Line.word, True),
    "reject": ("reject", Line.word, True),
    "blank": ("blank", Line.symbol, False),
    "input": ("input_symbols", Line.symbol, True),
    "symbols": ("extra_symbols", Line.symbol, True),
    "tape": ("default_input", Line.word, False),
    "head": ("default_head", _cell, False),
    "nondeterministic": ("nondeterministic", _yes_or_no, False),
}


class Headers:
    """A file's headers. `own` names further ones, which the caller reads from `statements`."""

    def __init__(self, statements: Iterable[Statement], own: Sequence[str] = ()) -> None:
        """Read each header's line. One that is unknown or repeated is recorded as an error."""
        self.statements: dict[str, Statement] = {}
        # These are the values for the machine's fields, and the place of each state that a header names.
        self._fields: dict[str, Any] = {}
        self._named_states: dict[str, Span] = {}
        known = [*_HEADERS, "advice", *own]
        for line, tree in statements:
            token = tokens(tree)[0]
            key = token[:-1].casefold()
            if key not in known:
                hint = did_you_mean(token, [f"{name}:" for name in known])
                line.fault(token, f"unknown header {quoted(token)}", hint or f"use {', '.join(known)}")
                stop_if_too_many(line.faults)
            elif key in self.statements:
                first_line, first_tree = self.statements[key]
                first = first_line.span(tokens(first_tree)[0])
                fault = Diagnostic(f"`{key}:` is given twice", line.span(token), "keep one of the two lines")
                line.faults.append(replace(fault, other=first, other_label="it is first given here"))
            else:
                self.statements[key] = Statement(line, tree)
                parts = [token for token in tokens(tree) if token.type != "COMMA"]
                if key in _HEADERS:
                    self._read(key, line, parts)
                elif key == "advice":
                    self._read_advice(line, parts)

    def build(
        self,
        kind: Callable[..., A],
        rules: Sequence[BaseRule],
        tests: Iterable[Statement],
        path: str,
        faults: list[Diagnostic],
    ) -> A:
        """The machine that `kind`, its class, makes of these headers, rules and tests.

        It is checked as a whole, and this raises with every fault if any is an error.
        """
        fields = dict(self._fields)
        if not rules and "start" not in fields:
            raise TmnnError(faults or f"{path} holds no rules", "a rule is `state read -> write move next`")
        fields.setdefault("start", rules[0].state if rules else None)
        for state in sorted(fields.get("accept", frozenset()) & fields.get("reject", frozenset())):
            message = f"state {quoted(state)} both accepts and rejects"
            faults.append(Diagnostic(message, self._named_states[state], "take it off one of the two lists"))
            fields["reject"] -= {state}
        examples = tuple(filter(None, map(example_of, tests)))
        # These three are set afterwards, one at a time, so that an error can be placed at its header.
        default_input = fields.pop("default_input", "")
        advice = fields.pop("advice", None)
        nondeterministic = fields.pop("nondeterministic", False)
        automaton = kind(rules=tuple(rules), tests=examples, **fields)
        automaton = _with_input_symbols(automaton, examples, faults)
        if default_input:
            line, tree = self.statements["tape"]
            given = Example(default_input, span=line.span(tokens(tree)[-1]))
            automaton = replace(_with_input_symbols(automaton, [given], faults), default_input=default_input)
        if advice:
            automaton = self._with(automaton, "advice", advice)
        if nondeterministic:
            automaton = self._with(automaton, "nondeterministic", True)
            if not automaton.nondeterministic:  # Every overlap would be reported too.
                raise TmnnError(faults)
        return finish_reading(automaton, faults, self._named_states, overlaps, leaving_accept)

    def _read_advice(self, line: Line, parts: list[Token]) -> None:
        """Read `advice: 2 "0110"`, which has a tape's number and perhaps its digits."""
        key, *values = parts
        if 1 <= len(values) <= 2 and values[0].isdecimal() and len(values[0]) < 10:
            self._fields["advice"] = Advice(int(values[0]), digits_in("".join(map(line.word, values[1:]))))
        else:
            line.fault(key, "`advice:` takes a tape's number, and perhaps digits", 'write `advice: 2 "0110"`')

    def _with(self, automaton: A, key: str, value: Any) -> A:
        """The machine with this header's field set. If it refuses that, an error is recorded there."""
        line, tree = self.statements[key]
        try:
            return replace(automaton, **{key: value})
        except TmnnError as error:
            line.faults += [replace(fault, span=fault.span or line.span(tree)) for fault in error.diagnostics]
            return automaton

    def _read(self, key: str, line: Line, parts: list[Token]) -> None:
        """Set the field of one of the `_HEADERS` from its line, given as a key and then values."""
        field, read, many = _HEADERS[key]
        known_faults = len(line.faults)
        values = [read(line, token) for token in parts[1:]]
        if not many and len(values) > 1:
            line.fault(parts[2], f"`{key}:` takes one value", "put text that has spaces in double quotes")
        elif not many and not values and key not in ("name", "tape"):  # Those two may be empty.
            line.fault(parts[0], f"`{key}:` takes one value", "quote a symbol such as '#' or ' '")
        if len(line.faults) == known_faults and (many or values):
            self._fields[field] = frozenset(values) if many else values[0]
        if key in ("start", "accept", "reject"):
            self._named_states.update(zip(map(str, values), map(line.span, parts[1:]), strict=True))


def example_of(statement: Statement) -> Example | None:
    """What a `test` line expects. If the line is wrong, an error is recorded and this is None."""
    line, tree = statement
    keyword, word, expected = tokens(tree)
    if keyword.casefold() != "test":
        hint = did_you_mean(keyword, ["test"]) or "a symbol takes single quotes, or none"
        line.fault(word, "only a `test` line has a string here", hint)
    elif expected.type == "STRING":
        return Example(line.word(word), output=line.word(expected), span=line.span(word))
    elif expected.casefold() in _VERDICTS:
        return Example(line.word(word), verdict=_VERDICTS[expected.casefold()], span=line.span(word))
    else:
        hint = did_you_mean(expected, _VERDICTS) or 'write `accepts`, `rejects` or `-> "output"`'
        line.fault(expected, f"a test cannot expect {quoted(expected)}", hint)
    return None


def _with_input_symbols(automaton: A, inputs: Sequence[Example], faults: list[Diagnostic]) -> A:
    """Add the symbols of the file's own inputs to the alphabet, if a wildcard can read them.

    Otherwise, each input that has an unknown symbol is an error.
    """
    if inputs and automaton.has_wildcard:
        return automaton.with_symbols(symbol for example in inputs for symbol in example.input)
    for example in inputs:
        if unknown := sorted(set(example.input).difference(automaton.alphabet)):
            message = f"no rule names the symbol {quoted(unknown[0])}"
            faults.append(Diagnostic(message, example.span, "to allow it, list it in a `symbols:` header"))
    return automaton


def write_headers(automaton: Automaton[Any]) -> Iterator[str]:
    """The header lines of a machine: `start:`, and each other one whose value is not the default."""
    if automaton.name is not None:
        # A name needs quotes if it is empty, has space at an end, or holds `#`, a quote or a line end.
        plain = automaton.name == automaton.name.strip() != "" and not set(automaton.name) & set('#"\r\n')
        yield f"name: {automaton.name if plain else write_string(automaton.name)}"
    if automaton.nondeterministic:
        yield "nondeterministic: yes"
    yield f"start: {write_state(automaton.start)}"
    for key, items, write in [
        ("accept", automaton.accept, write_state),
        ("reject", automaton.reject or None, write_state),
        ("blank", {automaton.blank} - {"_"} or None, write_symbol),
        ("input", automaton.input_symbols, write_symbol),
        ("symbols", automaton.extra_symbols or None, write_symbol),
    ]:
        if items is not None:
            yield " ".join([f"{key}:", *map(write, sorted(items))])
    if automaton.default_input:
        yield f"tape: {write_string(automaton.default_input)}"
    if automaton.default_head:
        yield f"head: {automaton.default_head}"
    if advice := automaton.advice:
        yield f"advice: {advice.tape} {write_string(advice.digits) if advice.digits else ''}".rstrip()


def write_tests(automaton: Automaton[Any]) -> Iterator[str]:
    for test in automaton.tests:
        expected = f"{test.verdict}s" if test.output is None else f"-> {write_string(test.output)}"
        yield f"test {write_string(test.input)} {expected}"


def write_document(headers: Iterable[str], rules: Sequence[Sequence[str]], tests: Iterable[str]) -> str:
    """A file's text in three paragraphs: the headers, the rules and the tests. An empty one is left out.

    Each rule is a row of columns. All but the last are padded to their widest entry, up to 48 characters.
    """
    widths = [min(max(map(len, column)), 48) for column in zip(*rules, strict=True)]
    table = (" ".join(map(str.ljust, rule, widths[:-1])) + f" {rule[-1]}" for rule in rules)
    return "\n\n".join(filter(None, map("\n".join, (headers, table, tests)))) + "\n"
