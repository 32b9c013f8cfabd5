"""The one-line notation for busy beavers, by `grammars/bbchallenge.lark`."""

from string import ascii_uppercase, digits

from lark import UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.formats.bundled import parser
from tmnn.formats.files import split_lines
from tmnn.formats.lint import finish_reading
from tmnn.formats.words import Line, subtrees, tokens
from tmnn.levels.cases import Read
from tmnn.levels.machine import Machine, Rule

_SHAPE = "an entry is a digit, L or R, and a state's letter (or `---`), as in 1RB1LB_1LA1RZ"
_LONGEST = limits.Limit(len(ascii_uppercase) * (3 * len(digits) + 1), "characters in the one-line notation")


def read_bbchallenge(text: str, path: str) -> Machine:
    _LONGEST.enforce(len(text.strip()), path)
    number = len(split_lines(text[: len(text) - len(text.lstrip())]))
    line = Line(path, number, text.strip(), [])
    try:
        rows = subtrees(parser("bbchallenge").parse(line.text))
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        at = len(line.text) if ended else error.pos_in_stream or 0
        message = "the machine ends too early" if ended else f"unexpected {quoted(line.text[at])}"
        raise TmnnError([Diagnostic(message, line.span_at(at, 1), _SHAPE)]) from None
    symbols = digits[: len(rows[0].children)]
    if len(rows) > len(ascii_uppercase) or len(rows[0].children) > len(digits):
        line.fault(rows[-1], "the notation has room for 26 states and 10 symbols", "write a .tm file")
        raise TmnnError(line.faults)
    rules = []
    for state, row in zip(ascii_uppercase, rows, strict=False):
        if len(row.children) != len(symbols):
            message = f"row {state} covers {counted(len(row.children), 'symbol')}, but row A {len(symbols)}"
            line.fault(row, message, "write `---` where there is no rule")
        for symbol, entry in zip(symbols, subtrees(row), strict=False):
            if len(entry.children) == 1:
                continue
            write, move, next_state = tokens(entry)
            if write not in symbols:
                line.fault(write, f"no entry reads the symbol {write}", f"the symbols are 0 to {symbols[-1]}")
            rules.append(
                Rule(
                    state=state,
                    reads=(Read.of(symbol),),
                    writes=(str(write),),
                    moves=("L" if move in "Ll" else "R",),
                    next=next_state.upper(),
                    span=line.span(entry),
                )
            )
    machine = Machine(rules=tuple(rules), start="A", blank="0", extra_symbols=frozenset(symbols[1:]))
    return finish_reading(machine, line.faults, {})
