"""The headers and `test` lines of `.tm` and `.pda`, read and written.

A header is a line such as `accept: yes done`, and a test is one such as `test "ab" accepts`. They come from
an `Expansion`, the parsed file (see `macros/expansion.py`), as `Statement`s: lines with their syntax trees. A
line's `key` is its header's name without the colon. A *fault* is an error or a warning, and the file collects
them in `faults`, so that one run reports many.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, Literal

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, did_you_mean, quoted
from tmnn.machine.automaton import A, Automaton, BaseRule, Example
from tmnn.machine.language.lint import finish_reading, leaving_accept, overlaps
from tmnn.machine.language.words import attempt_each, tokens, write_state, write_string, write_symbol
from tmnn.machine.macros.blocks import Statement
from tmnn.machine.macros.expansion import Expansion
from tmnn.model.advice import Advice, digits_in

STACKS_HINT = "write `stacks: input, work`; two names with no comma between are the halves of one tape"
_VERDICTS: dict[str, Literal["accept", "reject"]] = {"accepts": "accept", "rejects": "reject"}
_TM_KEYS = "name start accept reject blank input symbols tape head nondeterministic advice"
_KEYS = {"tm": _TM_KEYS.split(), "pda": [*_TM_KEYS.split(), "stacks", "bits"]}
# Any other header sets the machine's field of its own name.
_FIELDS = {"input": "input_symbols", "symbols": "extra_symbols", "head": "default_head"}


class Headers:
    """A file's headers and `tests`. Each header is in `lines`, and if it has no error, in `values` too."""

    def __init__(self, file: Expansion) -> None:
        self._file = file
        self.lines: dict[str, Statement] = {}
        self.values: dict[str, Any] = {}
        # This has the place of each state that a header names.
        self._named_states: dict[str, Span] = {}
        # `attempt_each` calls a function on each line, and moves what that raises into the faults.
        attempt_each(self._add, file.of_kind("header", "name"), file.faults)
        self.tests = tuple(attempt_each(example_of, file.of_kind("test"), file.faults))

    def build(self, kind: Callable[..., A], rules: Sequence[BaseRule], **more: Any) -> A:
        """The machine with these headers and rules. `kind` is its class, and `more` has further fields.

        It is checked as a whole, and this raises with every fault if any is an error.
        """
        fields = {_FIELDS.get(key, key): value for key, value in self.values.items()}
        faults = self._file.faults
        if not rules and "start" not in fields:
            hint = "a rule is `state read -> write move next`"
            raise TmnnError(faults or f"{self._file.path} holds no rules", hint)
        fields.setdefault("start", rules[0].state if rules else None)
        for state in sorted(fields.get("accept", set()) & fields.get("reject", set())):
            message = f"state {quoted(state)} both accepts and rejects"
            faults.append(Diagnostic(message, self._named_states[state], "take it off one of the two lists"))
            fields["reject"] -= {state}
        # These three are set afterwards, one at a time, so that an error can be placed at its header.
        tape, advice, has_choices = (fields.pop(key, None) for key in ("tape", "advice", "nondeterministic"))
        automaton = _taking(self.tests, kind(rules=tuple(rules), tests=self.tests, **fields, **more), faults)
        if tape:
            given = Example(tape, span=self.lines["tape"].span(tokens(self.lines["tape"].tree)[-1]))
            automaton = replace(_taking([given], automaton, faults), default_input=tape)
        for key, value in [("advice", advice), ("nondeterministic", has_choices)]:
            if value:
                with self.lines[key].locating(self.lines[key].tree):
                    automaton = replace(automaton, **{key: value})
        # The last two arguments are checks: for rules that overlap, and for rules that leave an accept state.
        return finish_reading(automaton, faults, self._named_states, overlaps, leaving_accept)

    def _add(self, line: Statement) -> None:
        """Put a header in `lines`, and its value in `values`. Raises if it is unknown, repeated or wrong."""
        key, *values = (token for token in tokens(line.tree) if token.type != "COMMA")
        if line.key not in (known := _KEYS[self._file.machine.scope.language]):
            hint = did_you_mean(key, [f"{name}:" for name in known]) or f"use {', '.join(known)}"
            raise line.error(key, f"unknown header {quoted(key)}", hint)
        if (first := self.lines.setdefault(line.key, line)) is not line:
            fault = Diagnostic(f"`{line.key}:` is given twice", line.span(key), "keep one of the two lines")
            place = first.span(tokens(first.tree)[0])
            raise TmnnError([replace(fault, other=place, other_label="it is first given here")])
        if values or line.key not in ("name", "tape"):  # Those two may be empty, and then say nothing.
            self.values[line.key] = self._value(line, values)

    def _value(self, line: Statement, values: list[Token]) -> object:
        """What a header says, given the words after its key, in the form that the machine's field takes.

        Macros work here too: `scope.symbols` expands ranges and sets, and `states.target` lets `start:` call
        a routine. `states.define` gives a state's name and never takes it as a call.
        """
        file = self._file
        match line.key, values:
            case "input" | "symbols", _:
                return frozenset(file.machine.scope.symbols(line, values))
            case "accept" | "reject", _:
                self._named_states |= (named := {file.states.define(line, v): line.span(v) for v in values})
                return frozenset(named)
            case "start", [value]:
                self._named_states[start := file.states.target(file.machine, line, value)] = line.span(value)
                return start
            case "blank", [value]:
                return line.symbol(value)
            case "name" | "tape", [value]:
                # TEXT is the unquoted rest of a `name:` line. `line.word` takes any quotes off other tokens.
                return value.strip() if value.type == "TEXT" else line.word(value)
            case "head", [value] if _is_number(value):
                return int(value)
            case "head", [value]:
                raise line.error(value, f"{quoted(value)} is not the number of a cell", "cells count from 0")
            case "nondeterministic" | "bits", [value] if value.casefold() in ("yes", "no"):
                return value.casefold() == "yes"
            case "nondeterministic" | "bits", _:
                place = values[0] if values else line.tree
                raise line.error(place, f"`{line.key}:` takes `yes` or `no`", f"write `{line.key}: yes`")
            case "advice", [tape, *digits] if _is_number(tape) and len(digits) <= 1:
                return Advice(int(tape), digits_in("".join(map(line.word, digits))))
            case "advice", _:
                message = "`advice:` takes a tape's number, and perhaps digits"
                raise line.error(line.tree, message, 'write `advice: 2 "0110"`')
            case "stacks", _:
                return _stacks(line)
        hint = "put text that has spaces in double quotes" if values else "quote a symbol such as '#' or ' '"
        raise line.error(values[1] if values else line.tree, f"`{line.key}:` takes one value", hint)


def _is_number(word: str) -> bool:
    """Whether this is up to nine digits. The bound spares `int`, which would raise on thousands of them."""
    return word.isdecimal() and len(word) < 10


def _stacks(line: Statement) -> tuple[str | None, ...]:
    """The names in `stacks:`, two for each tape. A tape with one name has None for its left stack.

    So `stacks: input, left right` gives (None, "input", "left", "right").
    """
    key, *parts = tokens(line.tree)
    tapes = [list(names) for is_comma, names in groupby(parts, lambda part: part == ",") if not is_comma]
    limits.TAPES.enforce(len(tapes), line.path)
    if len(tapes) != 1 + sum(part == "," for part in parts) or max(map(len, tapes)) > 2:
        raise line.error(key, "one or two stacks must stand between commas", STACKS_HINT)
    for position, name in enumerate(names := list(chain(*tapes))):
        if name.type != "WORD" or name in names[:position]:
            raise line.error(name, "each stack needs a plain word of its own for a name", STACKS_HINT)
    return tuple(name for tape in tapes for name in [None, *map(str, tape)][-2:])


def example_of(line: Statement) -> Example:
    """What a `test` line expects."""
    keyword, word, expected = tokens(line.tree)
    if keyword.casefold() != "test":
        hint = did_you_mean(keyword, ["test"]) or "a symbol takes single quotes, or none"
        raise line.error(word, "only a `test` line has a string here", hint)
    if expected.type == "STRING":
        return Example(line.word(word), output=line.word(expected), span=line.span(word))
    if expected.casefold() not in _VERDICTS:
        hint = did_you_mean(expected, _VERDICTS) or 'write `accepts`, `rejects` or `-> "output"`'
        raise line.error(expected, f"a test cannot expect {quoted(expected)}", hint)
    return Example(line.word(word), verdict=_VERDICTS[expected.casefold()], span=line.span(word))


def _taking(inputs: Sequence[Example], automaton: A, faults: list[Diagnostic]) -> A:
    """The machine with the symbols of the file's own inputs in its alphabet, if a wildcard can read them.

    Otherwise, each input that has an unknown symbol is an error.
    """
    if inputs and automaton.has_wildcard:
        return automaton.with_symbols(symbol for example in inputs for symbol in example.input)
    for example in inputs:
        if unknown := sorted(set(example.input).difference(automaton.alphabet)):
            message = f"no rule names the symbol {quoted(unknown[0])}"
            faults.append(Diagnostic(message, example.span, "to allow it, list it in a `symbols:` header"))
    return automaton


def write_machine(automaton: Automaton[Any], sides: Iterable[Sequence[str]], *more_headers: str) -> str:
    """The text of a `.tm` or `.pda` file. `more_headers` are lines to add to the usual headers.

    For each rule, `sides` has the columns that stand between its two states, such as ("a", "->", "b", "R").
    """
    pairs = zip(automaton.rules, sides, strict=True)
    rules = [(write_state(rule.state), *columns, write_state(rule.next)) for rule, columns in pairs]
    headers = [*_write_headers(automaton), *more_headers]
    return write_document(headers, rules, map(_write_test, automaton.tests))


def _write_headers(automaton: Automaton[Any]) -> Iterator[str]:
    """The header lines of a machine: `start:`, and each other one whose value is not the default."""
    if automaton.name is not None:
        # A name needs quotes if it is empty, has space at an end, or holds `#`, a quote or a line end.
        plain = automaton.name == automaton.name.strip() != "" and not set(automaton.name) & set('#"\r\n')
        yield f"name: {automaton.name if plain else write_string(automaton.name)}"
    if automaton.nondeterministic:
        yield "nondeterministic: yes"
    yield f"start: {write_state(automaton.start)}"
    # None leaves a header out. An empty `accept:` is written: only a machine without one decides nothing.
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


def _write_test(test: Example) -> str:
    expected = f"{test.verdict}s" if test.output is None else f"-> {write_string(test.output)}"
    return f"test {write_string(test.input)} {expected}"


def write_document(headers: Iterable[str], rules: Sequence[Sequence[str]], tests: Iterable[str]) -> str:
    """A file's text in three paragraphs: the headers, the rules and the tests. An empty one is left out.

    Each rule is a row of columns. All but the last are padded to their widest entry, up to 48 characters.
    """
    widths = [min(max(map(len, column)), 48) for column in zip(*rules, strict=True)]
    table = (" ".join(map(str.ljust, rule, widths[:-1])) + f" {rule[-1]}" for rule in rules)
    return "\n\n".join(filter(None, map("\n".join, (headers, table, tests)))) + "\n"
