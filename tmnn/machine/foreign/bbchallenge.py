"""This module reads and writes the one-line notation for busy beavers, by `grammars/bbchallenge.lark`."""

from string import ascii_uppercase, digits

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted
from tmnn.machine.bundled import parser
from tmnn.machine.cases import Read
from tmnn.machine.detection import ONE_LINE, standard_one_line
from tmnn.machine.foreign.common import Conversion, Converter, finish_foreign, one_tape_rule
from tmnn.machine.language.words import Line, subtrees, tokens
from tmnn.machine.machine import MOVES, Machine
from tmnn.model.files import split_lines

_SHAPE = "an entry is a digit, L or R, and a state's letter (or `---`), as in 1RB1LB_1LA1RZ"
_LONGEST = limits.Limit(len(ascii_uppercase) * (3 * len(digits) + 1), "characters in the one-line notation")
_STOPPED_AT_NO_RULE = (
    "the machine stopped at `---`, which is not a step here and writes nothing; published counts take it "
    "as a step that writes 1, so their steps are one higher, and so is their score if the head is on a 0"
)


def read_bbchallenge(text: str, path: str) -> Machine:
    """Read a machine such as `1RB1LB_1LA1RZ`. Small letters and spaces are first put into that standard form.

    Underscores part the rows, one for each state from A on. A row has an entry for each symbol from 0 on:
    what to write, where to move, and the next state.
    """
    number, first = next(((n, row) for n, row in enumerate(split_lines(text), 1) if row.strip()), (1, ""))
    if first.strip() != text.strip():
        raise TmnnError(f"{path} has more than one line", "`tmnn run --machines` takes a list of machines")
    limits.LINE_LENGTH.enforce(len(first), path)
    # `ONE_LINE` also matches loose spellings and links to bbchallenge.org. Its group 1 is the machine.
    if found := ONE_LINE.fullmatch(first):
        first = first.removesuffix(first.lstrip()) + standard_one_line(found[1])  # The indentation stays.
    _LONGEST.enforce(len(first.strip()), path)
    # The [] would collect warnings. The tree has a subtree for each row, and that has one for each entry.
    line = Line(path, number, first.rstrip(), []).parsed(parser("bbchallenge"), _SHAPE)
    rows = subtrees(line.tree)
    symbols = digits[: len(rows[0].children)]
    if len(rows) > len(ascii_uppercase) or len(rows[0].children) > len(digits):
        raise line.error(rows[-1], "the notation has room for 26 states and 10 symbols", "write a .tm file")
    rules = []
    for state, row in zip(ascii_uppercase, rows, strict=False):
        if len(row.children) != len(symbols):
            message = f"row {state} covers {counted(len(row.children), 'symbol')}, but row A {len(symbols)}"
            raise line.error(row, message, "write `---` where there is no rule")
        for symbol, entry in zip(symbols, subtrees(row), strict=True):
            if len(entry.children) == 1:  # This is `---`.
                continue
            write, move, target = (token.upper() for token in tokens(entry))
            if write not in symbols:
                hint = f"the symbols are 0 to {symbols[-1]}"
                raise line.error(tokens(entry)[0], f"no entry reads the symbol {write}", hint)
            rules.append(one_tape_rule(state, Read.of(symbol), write, MOVES[move], target, line.span(entry)))
    # A remark is shown to a user whose run stops in that state.
    remarks = dict.fromkeys(ascii_uppercase[: len(rows)], _STOPPED_AT_NO_RULE)
    others = frozenset(symbols[1:])
    machine = Machine(rules=tuple(rules), start="A", blank="0", extra_symbols=others, remarks=remarks)
    # This adds the usual warnings. There are no faults so far, [], and no declared states, {}.
    return finish_foreign(machine, [], {})


def write_bbchallenge(machine: Machine) -> Conversion:
    """The machine as one line, with a row for each state up to the last that has a rule.

    The `Converter` refuses what the notation cannot express, and collects notes on what is lost.
    """
    # The notation's blank is "0", and its heads must move.
    converter = Converter(machine, "bbchallenge", "0", can_stay=False)
    converter.require_symbols(digits.__contains__, "its symbols are the digits, and 0 is the blank")
    if machine.accept is not None or machine.reject:
        converter.note("the notation only halts, so the verdicts are lost")
    # `_letters` fixes every name, so the test of a name, `bool`, is never needed.
    letters = converter.state_names(bool, _letters(converter))
    # `cases` gives each rule once for each symbol that it reads, with the symbol that it then writes.
    entries = {
        (letters[state], read): f"{write}{rule.moves[0]}{letters[rule.next]}"
        for state in machine.states
        for rule, (read,), (write,) in converter.cases(state)
    }
    rows = ascii_uppercase[: 1 + ascii_uppercase.index(max((row for row, _ in entries), default="A"))]
    # The columns go up to the highest digit in use. `spell` turns the machine's blank into 0.
    symbols = digits[: 1 + int(max(map(converter.spell, machine.alphabet)))]
    # `result` notes any symbol outside `written_symbols` as lost, and each of these has a column.
    converter.written_symbols.update(symbols)
    text = "_".join("".join(entries.get((row, s), "---") for s in symbols) for row in rows)
    # A text with no `_` is cut into rows by the highest digit that it writes. If a single row would be cut
    # so, an empty row is added.
    if standard_one_line(text) != text:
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
