"""This module reads and writes the machines of morphett.info/turing.

A rule is a line of five fields, by `grammars/morphett.lark`. The site looks for the most specific rule, so
the reader sorts the rules into that order.

In a rule, `*` as the state or the read matches any. As the write, the move or the next state, it means no
change. The site starts in the state `0`, and halts in any whose name starts with `halt`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lark import UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, printable, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.cases import ANY, Read
from tmnn.machine.foreign import common
from tmnn.machine.foreign.common import Conversion, Converter, named_verdict
from tmnn.machine.language.headers import write_document
from tmnn.machine.language.words import Line, content_lines, tokens
from tmnn.machine.machine import Machine, Move, Rule
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

# For each state as written, its rules by the symbol as written. Either may be `*`.
Table = dict[str, dict[str, Rule]]

_MOVES: dict[str, Move] = {"l": "L", "r": "R", "*": "S"}
_SHAPE = "a morphett rule is `state read write direction next`, and a comment starts with `;`"
# This says what each field that can be wrong must be, by its position from 0.
_EXPECTED = {1: "one character", 2: "one character", 3: "`l`, `r` or `*`", 5: "`!`"}
_RESERVED = {" ": "write `_` for a blank", "*": "place the head with --head"}
_PLAIN_STATE = re.compile(r"""((?!->)[^\s;*:#"|,/])+""")


def read_morphett(text: str, path: str) -> Machine:
    """Read a file as the site runs it. A bad line is skipped, with a warning."""
    faults: list[Diagnostic] = []
    table: Table = defaultdict(dict)
    symbols: set[str] = set()
    for line in content_lines(text, path, ";", faults):
        _add_line(line, table, symbols)
    if not table:
        raise TmnnError([*faults, Diagnostic(f"{path} holds no rules", hint=_SHAPE)])
    start = _start(table, faults)
    word, head = _initial_tape(text)
    machine = Machine(rules=tuple(_rules(table, start)), start=start, default_head=head, reserved=_RESERVED)
    # States named as halts or verdicts count as declared, so that they are not reported as misspelled.
    ending = [rule for rule in machine.rules if _stops(rule.next) or named_verdict(rule.next)]
    final = {rule.next: rule.next_span for rule in ending if rule.next_span}
    machine = common.with_named_verdicts(machine, machine.states)
    # This raises if any fault is an error, and otherwise attaches the warnings and the input.
    return common.finish_foreign(machine, faults, final, default_input=word, symbols=symbols)


def _stops(state: str) -> bool:
    """Whether the site halts in a state of this name."""
    return state[:4].lower() == "halt"


def _add_line(line: Line, table: Table, symbols: set[str]) -> None:
    """Add a line's rule to the table, and its symbols to `symbols`. A bad line only gets a warning."""
    try:
        state, read, write, move, target = tokens(parser("morphett").parse(line.text))
    except UnexpectedInput as error:
        line.faults.append(_skipped(line, error))
        return
    symbols |= {str(read), str(write)} - {"*"}
    span = line.span(state, read)
    if _stops(state):
        hint = "the machine stops in any state whose name starts with `halt`"
        line.faults.append(Diagnostic("this rule can never fire", span, hint, "warning"))
        return
    if earlier := table[str(state)].get(read):
        line.faults.append(common.overriding(state, read, span, earlier.span, "morphett.info"))
    reads, writes = ANY if read == "*" else Read.of(read), None if write == "*" else str(write)
    rule = common.one_tape_rule(str(state), reads, writes, _MOVES[move.lower()], str(target), span)
    table[state][str(read)] = replace(rule, next_span=line.span(target))


def _skipped(line: Line, error: UnexpectedInput) -> Diagnostic:
    """The warning for a line that does not parse, which says which field is wrong."""
    fields = list(re.finditer(r"\S+", line.text.partition(";")[0]))
    # The number of fields is right, since a sixth may be `!`. So the one where parsing stopped is wrong.
    if len(fields) in (5, 6):
        index = max(i for i, field in enumerate(fields) if field.start() <= (error.pos_in_stream or 0))
        span = line.span_at(fields[index].start(), len(fields[index][0]))
        reason = f"{quoted(fields[index][0])} is not {_EXPECTED[index]}"
    else:
        span = line.span_at(fields[0].start(), fields[-1].end() - fields[0].start())
        reason = f"it has too {'few' if len(fields) < 5 else 'many'} fields"
    return Diagnostic(f"this line is skipped: {reason}", span, _SHAPE, "warning")


def _start(table: Table, faults: list[Diagnostic]) -> str:
    """The start state: `0`, or with a warning the first rule's state if `0` has no rules."""
    first = next(iter(table))
    if "0" in table or first == "*":
        return "0"
    message = f"there is no state `0`, so the machine starts in {quoted(first)}"
    span = next(iter(table[first].values())).span
    faults.append(Diagnostic(message, span, "read as morphett text, which starts in state `0`", "warning"))
    return first


def _rules(table: Table, start: str) -> Iterator[Rule]:
    """Each state's rules, with those of the state `*` copied in, in the order that the site looks them up.

    That order is (state, symbol), (state, `*`), (`*`, symbol), (`*`, `*`).
    """
    targets = (rule.next for rules in table.values() for rule in rules.values())
    total = 0
    for state in dict.fromkeys([*table, start, *targets]):
        if state == "*" or _stops(state):
            continue
        own = table.get(state, {})
        shared = {} if "*" in own else table.get("*", {})
        reads = sorted(dict.fromkeys([*own, *shared]), key=lambda read: read == "*")
        limits.RULES.enforce(total := total + len(reads))
        for read in reads:
            rule = own.get(read) or shared[read]
            yield replace(rule, state=state, next=state if rule.next == "*" else rule.next)


def _initial_tape(text: str) -> tuple[str, int]:
    """The default input and the head's cell, from the last comment such as `; $INITIAL_TAPE: 10*1`.

    A `*` stands before the head's cell, and a space is a blank. With no such comment, this gives ("", 0).
    """
    comments = (line.partition(";")[2] for line in reversed(split_lines(text)))
    comment = next((comment for comment in comments if "$INITIAL_TAPE" in comment), "")
    tape = nfc(comment.partition("$INITIAL_TAPE")[2].removeprefix(":").strip())
    return nfc(re.sub(r"\s", "_", tape.replace("*", ""))), max(tape.find("*"), 0)


def write_morphett(machine: Machine) -> Conversion:
    """The machine as the site's text, with its name and its default input in comments."""
    # The converter refuses what the format cannot hold, and `spell`s the blank as the site's `_`.
    converter = Converter(machine, "morphett", "_")
    hint = "there `;` starts a comment, `*` is a wildcard and white space separates fields"
    # JavaScript counts U+FEFF as white space, though Python does not.
    converter.require_symbols(lambda symbol: symbol not in ";*\ufeff" and not symbol.isspace(), hint)
    names = _names(converter)
    rows = [row for state in machine.states for row in _rows(converter, state, names)]
    # The start state's rows come first, and each row begins with the name of its state.
    if not rows or rows[0][0] != "0":
        converter.refuse("a start state that has no rules")
    # If the machine decides but has no way to accept, a rule that cannot be reached names an accept state.
    if converter.never_accepts:
        unused = "_" + max(names.values(), key=len)  # longer than any state's name
        rows.append((unused, "_", "_", "*", "halt-accept"))  # so that stopping elsewhere is rejecting
    # A `$` is replaced so that the name cannot be taken for `$INITIAL_TAPE`.
    title = [f"; {printable(machine.name).replace('$', 'S')}"] if machine.name else []
    word = "".join(map(converter.spell, machine.default_input))
    if head := machine.default_head:
        word = f"{word[:head].ljust(head, '_')}*{word[head:]}"
    if word:
        advice = f"enter {quoted(word)} as the input there"
        converter.note(f"morphett.info ignores `$INITIAL_TAPE` in pasted text: {advice}")
    # This makes three paragraphs, and aligns the columns of the rows in the middle one.
    text = write_document(title, rows, [f"; $INITIAL_TAPE: {word}"] if word else [])
    return converter.result(text, has_default_input=True)


def _names(converter: Converter) -> dict[str, str]:
    """A name for each state. The start is `0`, and the name of one with no rules starts with `halt`."""
    machine = converter.machine
    # Only its name can say that a state accepts or rejects, and the start's name is fixed.
    if converter.needs_verdict_name(machine.start):
        converter.refuse(f"a start state that {machine.verdict(machine.start)}s", hint="it must be named `0`")
    # The accept and reject states get names such as `halt-accept` first, since the name tells the verdict.
    fixed = converter.verdict_names(_stops)
    for state, rules in machine.rules_by_state.items():
        if not rules and state not in fixed:
            name = state if _stops(state) else f"halt-{state}"
            plain = _PLAIN_STATE.fullmatch(name) and name.isprintable()
            fixed[state] = name if plain and named_verdict(name) in (None, machine.verdict(state)) else "halt"
    # Every other state keeps its name if that is ordinary, and otherwise gets a new one.
    return converter.state_names(_is_ordinary, fixed | {machine.start: "0"})


def _is_ordinary(name: str) -> bool:
    """Whether a state can keep this name, which then has no special meaning on the site."""
    return bool(_PLAIN_STATE.fullmatch(name)) and common.is_plain_name(name) and not _stops(name)


def _rows(converter: Converter, state: str, names: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """The five fields of each line for this state.

    On the site, `*` reads whatever no other rule of the state does. So it can stand for a wildcard only in a
    state that has a rule for every symbol.
    """
    reads = [rule.reads[0] for rule in converter.machine.rules_by_state[state]]
    # This alphabet also has an entry for all unnamed symbols, so only a state with a wildcard can be total.
    is_total = converter.alphabet <= frozenset().union(*(read.within(converter.alphabet) for read in reads))
    # The function says how to write a wildcard. Where it gives None, `cases` lists the symbols one by one.
    for rule, (read,), (write,) in converter.cases(state, lambda _: "*" if is_total else None):
        move = rule.moves[0].lower().replace("s", "*")
        yield names[state], read, write if rule.writes[0] else "*", move, names[rule.next]
