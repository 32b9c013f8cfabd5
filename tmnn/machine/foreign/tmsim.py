"""This module reads and writes the machines of turingmachinesimulator.com.

They have headers, and two lines for each rule. `grammars/tmsim.lark` gives the shape of a line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from lark import Token, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, counted, printable, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.foreign.common import (
    Conversion,
    Converter,
    finish_foreign,
    not_a_symbol,
    notes_on_lost_tapes,
    suits_javascript,
)
from tmnn.machine.language.lint import leaving_accept, overlaps, stop_on_errors
from tmnn.machine.language.words import Line, Statement, content_lines, stop_if_too_many, tokens
from tmnn.machine.turing import Machine, Move, Rule

_MOVES: dict[str, Move] = {"<": "L", ">": "R", "-": "S", "l": "L", "r": "R"}
_ARROWS = {"L": "<", "R": ">", "S": "-"}
_SHAPE = "a tmsim rule is two lines: `state,read`, then `next,write,move`"
_PLAIN_STATE = re.compile(r"""((?!//|->)[^\s,:#;"])+""")


def read_tmsim(text: str, path: str) -> Machine:
    """Read the headers, and pair up the other lines into rules. The first rule tells how many tapes."""
    faults: list[Diagnostic] = []
    headers, rows = _statements(content_lines(text, path, "//", faults, limits.HALF_RULES))
    if "init" not in headers:
        hint = "name the start state, as in `init: q0`"
        faults.append(Diagnostic(f"{path} has no `init:` line", hint=hint))
    elif len(tokens(headers["init"].tree)) != 2:
        headers["init"].line.fault(headers["init"].tree, "`init:` takes one state")
    stop_on_errors(faults)  # with a row missing, the others would pair up wrongly
    tapes = max(len(rows[0].tree.children) - 1, 1) if rows else 1
    limits.TAPES.enforce(tapes, path)
    rules = [_rule(condition, action, tapes) for condition, action in _pairs(rows, tapes)]
    stop_on_errors(faults)
    # A header's first token is its key, and the others are its values.
    values = {key: tokens(tree)[1:] for key, (_, tree) in headers.items()}
    machine = Machine(
        rules=tuple(dict.fromkeys(rules)),
        tapes=tapes,
        start=_text(values["init"][0]),
        accept=frozenset(map(_text, values["accept"])) if "accept" in values else None,
        name="".join(values.get("name", ())).strip() or None,
    )
    naming_states = [key for key in ("init", "accept") if key in values]
    declared = {_text(token): headers[key].line.span(token) for key in naming_states for token in values[key]}
    return finish_foreign(machine, faults, declared, overlaps, leaving_accept)


def _text(field: str) -> str:
    """The field without its white space, all of which the site drops."""
    return "".join(field.split())


def _statements(lines: Sequence[Line]) -> tuple[dict[str, Statement], list[Statement]]:
    """Parse the lines into the headers, by name, and the rows, each of which is half a rule."""
    headers: dict[str, Statement] = {}
    rows = []
    for line in lines:
        stop_if_too_many(line.faults)
        try:
            tree = parser("tmsim").parse(line.text)
        except UnexpectedInput as error:
            hint = "the blank is written `_`, and a comma cannot be a symbol"
            span = line.span_at(error.pos_in_stream or 0, 1)
            line.faults.append(Diagnostic("a field is empty", span, hint))
            continue
        first = tokens(tree)[0]
        if tree.data == "row":
            rows.append(Statement(line, tree))
            continue
        key = first[:-1].strip().casefold()
        earlier = headers.setdefault(key, Statement(line, tree))
        # A header may be repeated with the same values. Of several names, the first counts.
        if key != "name" and list(map(_text, tokens(earlier.tree)[1:])) != list(map(_text, tokens(tree)[1:])):
            hint = f"it is first given on line {earlier.line.number}; keep one of the two"
            line.fault(first, f"`{key}:` is given twice", hint)
    return headers, rows


def _pairs(rows: Sequence[Statement], tapes: int) -> Iterator[tuple[Statement, Statement]]:
    """The two rows of each rule: what it reads, and what it does. The number of fields tells them apart.

    Only the first row that is out of place is reported, since all after it would pair up wrongly.
    """
    # The first row has a state and a read for each tape. The second has a state, writes and moves.
    reading, acting = 1 + tapes, 1 + 2 * tapes
    for line, tree in rows:
        if (fields := len(tree.children)) not in (reading, acting):
            wanted = f"rules for {counted(tapes, 'tape')} have {reading} and then {acting}"
            hint = f"{_SHAPE}; a comment starts with `//`"
            raise line.error(tree, f"{counted(fields, 'field')}, but {wanted}", hint)
    for condition, action in zip_longest(rows[::2], rows[1::2]):
        if len(condition.tree.children) != reading:
            raise condition.line.error(condition.tree, "this rule has no first line", _SHAPE)
        if not action or len(action.tree.children) != acting:
            raise condition.line.error(condition.tree, "this rule has no second line", _SHAPE)
        yield condition, action


def _rule(condition: Statement, action: Statement, tapes: int) -> Rule:
    """The rule of two rows: `state,reads` and then `next,writes,moves`."""
    state, *reads = tokens(condition.tree)
    target, *rest = tokens(action.tree)
    return Rule(
        state=_text(state),
        reads=tuple(Read.of(_symbol(condition.line, field)) for field in reads),
        writes=tuple(_symbol(action.line, field) for field in rest[:tapes]),
        moves=tuple(_move(action.line, field) for field in rest[tapes:]),
        next=_text(target),
        span=condition.line.span(condition.tree),
        next_span=action.line.span(target),
    )


def _symbol(line: Line, field: Token) -> str:
    if len(symbol := _text(field)) != 1:
        line.faults.append(not_a_symbol(symbol, line.span(field), "commas separate the tapes"))
    return symbol


def _move(line: Line, field: Token) -> Move:
    if (spelling := _text(field).lower()) not in _MOVES:
        line.fault(field, f"{quoted(_text(field))} is not a move", "the moves are `<`, `>` and `-` (stay)")
    return _MOVES.get(spelling, "S")


def write_tmsim(machine: Machine) -> Conversion:
    """The machine as the site's text. That has no wildcards, so each case gets a rule of its own."""
    converter = Converter(machine, "tmsim", "_")
    hint = "there commas separate fields, and white space is dropped"
    converter.require_symbols(lambda symbol: symbol not in ",\ufeff" and not symbol.isspace(), hint)
    converter.drop_default_input()
    names = converter.state_names(lambda name: _PLAIN_STATE.fullmatch(name) and suits_javascript(name))
    headers = [f"name: {re.sub('/+', '/', printable(machine.name))}"] if machine.name else []
    headers.append(f"init: {names[machine.start]}")
    if machine.accept is None:
        lost = "its reject states only halt" if machine.reject else "it neither accepts nor rejects"
        converter.note(f"the file has no `accept:` line, so {lost}; the site may ask for one")
    else:
        accepting = (names[state] for state in machine.states if state in machine.accept)
        headers.append(f"accept: {','.join(accepting)}".rstrip())
    rules = [
        f"{names[state]},{','.join(reads)}\n"
        f"{names[rule.next]},{','.join(writes)},{','.join(_ARROWS[move] for move in rule.moves)}"
        for state in machine.states
        for rule, reads, writes in converter.cases(state)
    ]
    for note in notes_on_lost_tapes(machine, rules):
        converter.note(note)
    return converter.result("\n\n".join(["\n".join(headers), *rules]) + "\n")
