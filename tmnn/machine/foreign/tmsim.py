"""This module reads and writes the machines of turingmachinesimulator.com.

They have headers, and two lines for each rule. `grammars/tmsim.lark` gives the shape of a line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, printable, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.foreign.common import LOST_TAPES, Conversion, Converter, finish_foreign, suits_javascript
from tmnn.machine.language.lint import leaving_accept, overlaps, stop_on_errors
from tmnn.machine.language.words import Line, attempt_each, content_lines, not_a_symbol, tokens
from tmnn.machine.machine import Machine, Move, Rule

_MOVES: dict[str, Move] = {"<": "L", ">": "R", "-": "S", "l": "L", "r": "R"}
_ARROWS = {"L": "<", "R": ">", "S": "-"}
_SHAPE = "a tmsim rule is two lines: `state,read`, then `next,write,move`"
_EMPTY_FIELD = "a field is empty: the blank is written `_`, and a comma cannot be a symbol"
_PLAIN_STATE = re.compile(r"""((?!//|->)[^\s,:#;"])+""")


def read_tmsim(text: str, path: str) -> Machine:
    """Read the headers, and pair up the other lines into rules. The first rule tells how many tapes."""
    faults: list[Diagnostic] = []
    # This drops blank lines and `//` comments. `attempt_each` maps a function, and puts its errors in
    # `faults`. A parsed line has a lark `tree`, which is a header or a "row" with a child for each field.
    lines = content_lines(text, path, "//", faults, limits.HALF_RULES)
    lines = attempt_each(lambda line: line.parsed(parser("tmsim"), _EMPTY_FIELD), lines, faults)
    stop_on_errors(faults)  # With a row missing, the others would pair up wrongly.
    headers, rows = _headers(lines), [line for line in lines if line.tree.data == "row"]
    if "init" not in headers:
        raise TmnnError(f"{path} has no `init:` line", "name the start state, as in `init: q0`")
    if len(start := _values(headers["init"])) != 1:
        raise headers["init"].error(headers["init"].tree, "`init:` takes one state")
    tapes = max(len(rows[0].tree.children) - 1, 1) if rows else 1
    limits.TAPES.enforce(tapes, path)
    rules = attempt_each(lambda pair: _rule(*pair), _pairs(rows, tapes), faults)
    stop_on_errors(faults)
    machine = Machine(
        rules=tuple(dict.fromkeys(rules)),
        tapes=tapes,
        start=start[0],
        accept=frozenset(_values(headers["accept"])) if "accept" in headers else None,
        name="".join(tokens(headers["name"].tree)[1:] if "name" in headers else "").strip() or None,
    )
    naming_states = [headers[key] for key in ("init", "accept") if key in headers]
    declared = {_text(token): line.span(token) for line in naming_states for token in tokens(line.tree)[1:]}
    # The two checks report rules that conflict, and rules that leave an accept state by mistake.
    return finish_foreign(machine, faults, declared, overlaps, leaving_accept)


def _text(field: str) -> str:
    """The field without its white space, all of which the site drops."""
    return "".join(field.split())


def _values(header: Line) -> list[str]:
    """What follows a header's first token, which is its key."""
    return list(map(_text, tokens(header.tree)[1:]))


def _headers(lines: Sequence[Line]) -> dict[str, Line]:
    """The header lines by their keys, such as "init".

    A header may be repeated only with the same values. `name:` is the exception, and its first line counts.
    """
    headers: dict[str, Line] = {}
    for line in (line for line in lines if line.tree.data != "row"):
        # The first token is the key with its colon, such as `init:`.
        key = _text(tokens(line.tree)[0][:-1]).casefold()
        if _values(first := headers.setdefault(key, line)) != _values(line) and key != "name":
            hint = f"it is first given on line {first.number}; keep one of the two"
            raise line.error(tokens(line.tree)[0], f"`{key}:` is given twice", hint)
    return headers


def _pairs(rows: Sequence[Line], tapes: int) -> Iterator[tuple[Line, Line]]:
    """The two rows of each rule: what it reads, and what it does. The number of fields tells them apart.

    Only the first row that is out of place is reported, since all after it would pair up wrongly.
    """
    # The first row has a state and a read for each tape. The second has a state, writes and moves.
    reading, acting = 1 + tapes, 1 + 2 * tapes
    for line in rows:
        if (fields := len(line.tree.children)) not in (reading, acting):
            wanted = f"rules for {counted(tapes, 'tape')} have {reading} and then {acting}"
            hint = f"{_SHAPE}; a comment starts with `//`"
            raise line.error(line.tree, f"{counted(fields, 'field')}, but {wanted}", hint)
    for condition, action in zip_longest(rows[::2], rows[1::2]):
        if len(condition.tree.children) != reading:
            raise condition.error(condition.tree, "this rule has no first line", _SHAPE)
        if not action or len(action.tree.children) != acting:
            raise condition.error(condition.tree, "this rule has no second line", _SHAPE)
        yield condition, action


def _rule(condition: Line, action: Line) -> Rule:
    """The rule of two rows: `state,reads` and then `next,writes,moves`."""
    state, *reads = tokens(condition.tree)
    target, *rest = tokens(action.tree)
    return Rule(
        state=_text(state),
        reads=tuple(Read.of(_symbol(condition, field)) for field in reads),
        writes=tuple(_symbol(action, field) for field in rest[: len(reads)]),
        moves=tuple(_move(action, field) for field in rest[len(reads) :]),
        next=_text(target),
        span=condition.span(condition.tree),
        next_span=action.span(target),
    )


def _symbol(line: Line, field: Token) -> str:
    if len(symbol := _text(field)) != 1:
        raise TmnnError([not_a_symbol(symbol, line.span(field), "commas separate the tapes")])
    return symbol


def _move(line: Line, field: Token) -> Move:
    if (move := _MOVES.get(_text(field).lower())) is None:
        hint = "the moves are `<`, `>` and `-` (stay)"
        raise line.error(field, f"{quoted(_text(field))} is not a move", hint)
    return move


def write_tmsim(machine: Machine) -> Conversion:
    """The machine as the site's text. That has no wildcards, so each tuple of symbols gets a rule of its own.

    The `Converter` refuses what the site cannot express, renames states, and collects notes on what is lost.
    """
    # The site's blank is `_`, and it takes any number of tapes.
    converter = Converter(machine, "tmsim", "_", tapes=machine.tapes)
    hint = "there commas separate fields, and white space is dropped"
    # JavaScript counts U+FEFF as white space, though Python does not.
    converter.require_symbols(lambda symbol: symbol not in ",\ufeff" and not symbol.isspace(), hint)
    names = converter.state_names(lambda name: _PLAIN_STATE.fullmatch(name) and suits_javascript(name))
    # Two slashes in the name would start a comment.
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
    if machine.tapes > 1 and not rules:
        converter.note(LOST_TAPES.format(machine.tapes))
    return converter.result("\n\n".join(["\n".join(headers), *rules]) + "\n")
