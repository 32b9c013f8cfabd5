"""This module reads and writes the one-line notation for busy beavers, by `grammars/bbchallenge.lark`."""

from string import ascii_uppercase, digits

from lark import UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.detection import ONE_LINE, standard_one_line
from tmnn.machine.foreign.common import Conversion, Converter, finish_foreign
from tmnn.machine.language.words import Line, subtrees, tokens
from tmnn.machine.turing import Machine, Rule
from tmnn.model.files import split_lines

_SHAPE = "an entry is a digit, L or R, and a state's letter (or `---`), as in 1RB1LB_1LA1RZ"
_LONGEST = limits.Limit(len(ascii_uppercase) * (3 * len(digits) + 1), "characters in the one-line notation")
_STOPPED_AT_NO_RULE = (
    "the machine stopped at `---`, which is not a step here and writes nothing; published counts take it "
    "as a step that writes 1, so their steps are one higher, and so is their score if the head is on a 0"
)


def read_bbchallenge(text: str, path: str) -> Machine:
    """Read a machine such as `1RB1LB_1LA1RZ`, in any of the spellings that `standard_one_line` takes.

    Underscores part the rows, one for each state from A on. A row has an entry for each symbol from 0 on:
    what to write, where to move, and the next state.
    """
    number, first = next(((n, row) for n, row in enumerate(split_lines(text), 1) if row.strip()), (1, ""))
    if first.strip() != text.strip():
        raise TmnnError(f"{path} has more than one line", "`tmnn run --machines` takes a list of machines")
    limits.LINE_LENGTH.enforce(len(first), path)
    if found := ONE_LINE.fullmatch(first):
        indent = first.removesuffix(first.lstrip())
        first = indent + standard_one_line(found[1])
    line = Line(path, number, first.rstrip(), [])
    _LONGEST.enforce(len(first.strip()), path)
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
            # An entry of one token, such as `---`, stands for no rule.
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
    remarks = dict.fromkeys(ascii_uppercase[: len(rows)], _STOPPED_AT_NO_RULE)
    machine = Machine(
        remarks=remarks, rules=tuple(rules), start="A", blank="0", extra_symbols=frozenset(symbols[1:])
    )
    return finish_foreign(machine, line.faults, {})


def write_bbchallenge(machine: Machine) -> Conversion:
    """The machine as one line, with a row for each state up to the last that has a rule."""
    converter = Converter(machine, "bbchallenge", "0")
    converter.require_tapes(1)
    converter.require_motion()
    converter.require_symbols(digits.__contains__, "its symbols are the digits, and 0 is the blank")
    converter.drop_default_input()
    if machine.accept is not None or machine.reject:
        converter.note("the notation only halts, so the verdicts are lost")
    letters = converter.state_names(bool, _letters(converter))
    entries = {
        (letters[state], read): f"{write}{rule.moves[0]}{letters[rule.next]}"
        for state in machine.states
        for rule, (read,), (write,) in converter.cases(state)
    }
    rows = ascii_uppercase[: 1 + ascii_uppercase.index(max((row for row, _ in entries), default="A"))]
    symbols = digits[: 1 + int(max(map(converter.spell, machine.alphabet)))]
    converter.mark_written(symbols)
    text = "_".join("".join(entries.get((row, s), "---") for s in symbols) for row in rows)
    if standard_one_line(text) != text:  # A single long row would be read as several in the older notation.
        text += "_" + "---" * len(symbols)
    return converter.result(text + "\n")


def _letters(converter: Converter) -> dict[str, str]:
    """A letter for each state: A for the start, and Z for all that halt, unless they are letters already."""
    machine = converter.machine
    if machine.start == "A" and set(machine.states) <= set(ascii_uppercase):
        return {state: state for state in machine.states}
    working = [state for state, rules in machine.rules_by_state.items() if rules or state == machine.start]
    # The states that halt, if there are any, take one more letter between them.
    if len(working) + (len(working) < len(machine.states)) > len(ascii_uppercase):
        hint = "it has 26 letters, and halting takes one"
        converter.refuse(counted(len(machine.states), "state"), hint=hint)
    return dict.fromkeys(machine.states, "Z") | dict(zip(working, ascii_uppercase, strict=False))
