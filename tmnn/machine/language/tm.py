"""The `.tm` language: Turing machines, by `grammars/tm.lark`, and files that hold only tests.

A rule such as `carry 0|_ -> 1 L done` has a state, reads, writes, moves and the next state. With several
tapes, commas part their entries. `*` reads any symbol, and as a write it keeps the symbol.

An `Expansion` (see `macros/expansion.py`) unrolls the file's loops and routines into `PlainRule`s. Those have
their states and reads worked out, and their writes and moves are read here. A *simple* rule is one that
`_SIMPLE_RULE` matches, which needs none of that.
"""

import re
from functools import lru_cache, partial

from lark import Token

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.machine.automaton import Example
from tmnn.machine.cases import ANY, Read
from tmnn.machine.language.headers import Headers, write_machine
from tmnn.machine.language.lint import stop_on_errors
from tmnn.machine.language.words import (
    Line,
    attempt_each,
    content_lines,
    subtrees,
    tokens,
    write_reads,
    write_writes,
)
from tmnn.machine.machine import MOVES, Machine, Move, Rule
from tmnn.machine.macros.expansion import HEADER_OR_TEST, Expansion, PlainRule

_MEANT = {"<": "L", "LEFT": "L", ">": "R", "RIGHT": "R", "-": "S", "N": "S", "STAY": "S"}

# Large machines are written by programs, in lines so simple that a regular expression reads them many times
# faster than the grammar does. It takes no line that has quotes, a macro or a mistake.
_SYMBOL = r"""[^\s#*,|'":]"""
_STATE = r"""[^\s#*,|'":(){}>]+"""
_READ, _WRITE = rf"(?:\*|{_SYMBOL}(?:\|{_SYMBOL})*)", rf"(?:\*|{_SYMBOL})"
_SIMPLE_RULE = (
    rf"\s*({_STATE})\s+({_READ}(?:,{_READ}){{N}})\s+->\s+({_WRITE}(?:,{_WRITE}){{N}})\s+([LRS](?:,[LRS]){{N}})"
    rf"\s+({_STATE})\s*(?:#.*)?"
)
# Loops, routines and calls are expanded and judged together with all the other rules.
_MACRO = re.compile(r"^\s*(for|routine|import)\b|\S\(", re.IGNORECASE)

_TEST_LINE = re.compile(r"""(^|[\r\n])\s*test\s*["'“]""", re.IGNORECASE)
_EMPTY_WORDS = ("λ", "ε", '""')
_VERDICT = re.compile(r"(accept|reject)(s|ed)?", re.IGNORECASE)


def read_tm(text: str, path: str) -> Machine:
    """Read a `.tm` file. The first rule's reads tell the number of tapes.

    Simple rules are taken out before parsing, for speed, and then merged with the others in line order.
    """
    simple: list[Rule] = []
    # The last argument sifts the lines before they are parsed, and so fills `simple`.
    file = Expansion(text, path, "tm", partial(_without_simple_rules, simple))
    headers, written = Headers(file), file.rules()
    tapes = len(written[0].reads) if written else 1
    limits.TAPES.enforce(tapes, path)
    # A rule with an error is left out and noted in `file.faults`, which `headers.build` reports.
    rules = attempt_each(partial(_rule, tapes), written, file.faults)
    if simple:
        rules = sorted(rules + simple, key=lambda rule: rule.span.line if rule.span else 0)
    return headers.build(Machine, rules, tapes=tapes)


def write_tm(machine: Machine) -> str:
    sides = ((write_reads(r.reads), "->", write_writes(r.writes), ",".join(r.moves)) for r in machine.rules)
    return write_machine(machine, sides)


def _without_simple_rules(rules: list[Rule], lines: list[Line]) -> list[Line]:
    """Append the simple rules among these lines to `rules`, and give the lines that still need the parser.

    The first rule is always among those, since `read_tm` takes the number of tapes from it. If it is not
    simple, or if the file has loops, routines, imports or calls, no line is taken out.
    """
    first = next((line for line in lines if not HEADER_OR_TEST.match(line.text)), None)
    # The commas among the first rule's reads say how often the pattern repeats a part for further tapes.
    commas = first.text.partition("->")[0].count(",") if first else 0
    match = re.compile(_SIMPLE_RULE.replace("{N}", f"{{{commas}}}")).fullmatch
    if not first or not match(first.text):
        return lines
    # A match has five groups: the state, the reads, the writes, the moves and the next state.
    found = [line is not first and match(line.text) for line in lines]
    others = [line for line, parts in zip(lines, found, strict=True) if not parts]
    if any(_MACRO.search(line.text) for line in others):
        return lines
    for line, parts in zip(lines, found, strict=True):
        if parts:
            # `span_at` takes a start and a length. Messages point at the state with its reads, or at the next
            # state.
            span = line.span_at(parts.start(1), parts.end(2) - parts.start(1))
            next_span = line.span_at(parts.start(5), len(parts[5]))
            make = _rule_with(*parts.group(2, 3, 4))
            rules.append(make(state=parts[1], next=parts[5], span=span, next_span=next_span))
    return others


@lru_cache(4096)
def _rule_with(reads: str, writes: str, moves: str) -> partial[Rule]:
    """The constructor `Rule`, with these reads, writes and moves filled in, such as "a|b", "x", "R".

    It is cached, since a large machine has the same three texts in many rules.
    """
    # Symbols and moves are single characters, so `[::2]` drops the `|` or `,` between them.
    read = tuple(ANY if each == "*" else Read.of(each[::2]) for each in reads.split(","))
    written = tuple(None if each == "*" else each for each in writes[::2])
    return partial(Rule, reads=read, writes=written, moves=tuple(map(MOVES.__getitem__, moves[::2])))


def _rule(tapes: int, rule: PlainRule) -> Rule:
    """The finished rule, with the writes and the moves on its line. `tapes` is how many it must have."""
    line = rule.line
    # A rule's subtrees are its reads, its writes and its moves, each with a child for every tape.
    _, writes, moves = columns = subtrees(line.tree)
    for column in columns:
        if len(column.children) != tapes:
            given = counted(len(column.children), column.data.removesuffix("s"))
            hint = "what the first rule reads fixes the number; commas separate tapes"
            raise line.error(column, f"{given}, but the machine has {counted(tapes, 'tape')}", hint)
    written = tuple([None if token.type == "STAR" else line.symbol(token) for token in tokens(writes)])
    moved = tuple([_move(line, token) for token in tokens(moves)])
    # A write of None keeps the symbol. `rule.fields` has the two states and the rule's place in the file.
    return Rule(reads=rule.reads, writes=written, moves=moved, **rule.fields)


def _move(line: Line, token: Token) -> Move:
    """The move that a token spells, in either case."""
    if (word := line.word(token)).upper() not in MOVES:
        meant = _MEANT.get(word.upper())
        hint = f"did you mean `{meant}`?" if meant else "the moves are L, R and S (stay)"
        raise line.error(token, f"{quoted(word)} is not a move", hint)
    return MOVES[word.upper()]


def read_tests(text: str, path: str) -> list[Example]:
    """The tests in a file, which has `test` lines or else lists inputs. A mere input expects nothing."""
    tests = _test_lines(text, path) if _TEST_LINE.search(text) else _listed_inputs(text, path)
    if not tests:
        raise TmnnError(f"{path} holds no tests", 'write lines such as `test "ab" accepts`, or just inputs')
    return tests


def _test_lines(text: str, path: str) -> list[Example]:
    """The examples of a file of `test` lines. Its first header or rule, if it has any, is an error."""
    file = Expansion(text, path, "tm")
    tests = Headers(file).tests
    for line in file.of_kind("header", "name", "rule", "loop")[:1]:
        hint = "the machine goes in a file of its own"
        raise line.error(line.tree, "a file of tests has only `test` lines", hint)
    stop_on_errors(file.faults)
    return list(tests)


def _listed_inputs(text: str, path: str) -> list[Example]:
    """The examples in a list without `test` lines.

    A line is any number of inputs, or `input verdict`, or JFLAP's `input output verdict`.
    """
    tests = []
    # Such lists have no comments, and `#` is a common symbol in them. So the comment sign given is "\n", with
    # which no line starts. The empty list is for faults, of which none arise.
    for line in content_lines(text, path, "\n", []):
        span, words = line.span_at(0, len(line.text)), line.text.split()
        places = [place for place, word in enumerate(words) if _VERDICT.fullmatch(word)]
        if not places:
            tests += [Example(_word(word), span=span) for word in words]
        elif places == [len(words) - 1] and len(words) <= 3:
            # The words before the verdict are the input and the output, and a missing one is None.
            word, output = [*map(_word, words[:-1]), None, None][:2]
            accepts = words[-1].lower().startswith("accept")
            # A run that rejects has no output, so whatever stands in its place is not expected.
            output = output if accepts else None
            tests.append(Example(word or "", output, "accept" if accepts else "reject", span))
        else:
            hint = "give each test a line of its own, as `input accept` or `input output accept`"
            raise TmnnError([Diagnostic("this line has a verdict, but is not one test", span, hint)])
    return tests


def _word(text: str) -> str:
    return "" if text in _EMPTY_WORDS else text
