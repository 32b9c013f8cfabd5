"""The `.tm` language: Turing machines, by `grammars/tm.lark`."""

from functools import partial

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, counted, quoted
from tmnn.machine.language.headers import Headers, write_document, write_headers, write_tests
from tmnn.machine.language.words import (
    Line,
    Statement,
    stop_if_too_many,
    subtrees,
    tokens,
    write_reads,
    write_state,
    write_writes,
)
from tmnn.machine.macros.expansion import expand
from tmnn.machine.turing import Machine, Move, Rule

_MOVES: dict[str, Move] = {"L": "L", "R": "R", "S": "S"}
_MEANT = {"<": "L", "LEFT": "L", ">": "R", "RIGHT": "R", "-": "S", "N": "S", "STAY": "S"}


def read_tm(text: str, path: str) -> Machine:
    faults: list[Diagnostic] = []
    statements = expand(text, path, "tm", faults)
    written = statements["rule"]
    tapes = len(subtrees(written[0].tree)[0].children) if written else 1
    limits.TAPES.enforce(tapes, path)
    rules = [rule for statement in written if (rule := _rule(statement, tapes))]
    headers = Headers(statements["header"])
    return headers.build(partial(Machine, tapes=tapes), rules, statements["test"], path, faults)


def write_tm(machine: Machine) -> str:
    rules = [
        (
            write_state(rule.state),
            write_reads(rule.reads),
            "->",
            write_writes(rule.writes),
            ",".join(rule.moves),
            write_state(rule.next),
        )
        for rule in machine.rules
    ]
    return write_document(write_headers(machine), rules, write_tests(machine))


def _rule(statement: Statement, tapes: int) -> Rule | None:
    """The rule that a line states, or None if an error was recorded."""
    line, tree = statement
    stop_if_too_many(line.faults)
    known_faults = len(line.faults)
    state, next_state = tokens(tree)
    reads, writes, moves = subtrees(tree)
    for column, noun in [(reads, "read"), (writes, "write"), (moves, "move")]:
        if len(column.children) != tapes:
            message = f"{counted(len(column.children), noun)}, but the machine has {counted(tapes, 'tape')}"
            line.fault(column, message, "what the first rule reads fixes the number; commas separate tapes")
            break
    rule = Rule(
        state=line.word(state),
        reads=line.reads(reads),
        writes=tuple(None if token.type == "STAR" else line.symbol(token) for token in tokens(writes)),
        moves=tuple(_move(line, token) for token in tokens(moves)),
        next=line.word(next_state),
        span=line.span(state, reads),
        next_span=line.span(next_state),
    )
    return rule if len(line.faults) == known_faults else None


def _move(line: Line, token: Token) -> Move:
    spelling = token.upper()
    if spelling not in _MOVES:
        hint = (
            f"did you mean `{_MEANT[spelling]}`?" if spelling in _MEANT else "the moves are L, R and S (stay)"
        )
        line.fault(token, f"{quoted(token)} is not a move", hint)
    return _MOVES.get(spelling, "S")
