"""The lines of a text format, and the words in them: states, symbols and strings, read and written.

Files are parsed a line at a time, so that one run can report every bad line. A `Line` turns lark's tokens
into values, and records each error with its place. `.tm` and `.pda` spell their words alike.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from lark import Token, Tree, UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, quoted
from tmnn.machine.cases import Read
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

_PLAIN_WORD = re.compile(r"""((?!->)[^\s#*,|'":])+""")
_ESCAPE = re.compile(r"\\(.)")


class KnownRead(Tree[Token]):
    """A read with ranges, sets or expressions in it, and the symbols that those come to."""

    def __init__(self, written: Tree[Token], read: Read) -> None:
        super().__init__(written.data, written.children)
        self.read = read


@dataclass
class Line:
    """One line of a file. Errors in it are added to `faults`, which all its lines share, and reading goes on.

    `context` says which iteration of a loop, or which call of a routine, the line is being read for.
    """

    path: str
    number: int
    text: str
    faults: list[Diagnostic]
    context: str = ""

    def within(self, context: str) -> "Line":
        """The same line, as it is read in one iteration of a loop or one call of a routine."""
        return Line(self.path, self.number, self.text, self.faults, context) if context else self

    def span(self, part: Token | Tree[Token], last: Token | Tree[Token] | None = None) -> Span:
        """The place of a part of the line, or of everything from that part to `last`."""
        start, end = first_token(part).start_pos or 0, last_token(part if last is None else last).end_pos or 0
        return self.span_at(start, end - start)

    def span_at(self, start: int, width: int) -> Span:
        """The place of `width` characters from the offset `start`, which counts from 0."""
        return Span(self.path, self.number, start + 1, width, self.text, self.context)

    def fault(self, part: Token | Tree[Token], message: str, hint: str = "") -> None:
        """Record an error at this part of the line."""
        self.faults.append(Diagnostic(message, self.span(part), hint))

    def error(self, part: Token | Tree[Token], message: str, hint: str = "") -> TmnnError:
        """An error at this part of the line, for the caller to raise where reading cannot go on."""
        return TmnnError([Diagnostic(message, self.span(part), hint)])

    @contextmanager
    def locating(self, part: Token | Tree[Token]) -> Iterator[None]:
        """An error that is raised in the `with` block, and has no place yet, is placed at this part."""
        try:
            yield
        except TmnnError as error:
            placed = [replace(fault, span=fault.span or self.span(part)) for fault in error.diagnostics]
            raise TmnnError(placed) from None

    def word(self, token: Token) -> str:
        """The text that a token stands for, without its quotes."""
        if token.type not in ("STRING", "QUOTED"):
            return str(token)
        if unknown := [escape for escape in _ESCAPE.finditer(token) if escape[1] not in "\\'\""]:
            span = self.span_at((token.start_pos or 0) + unknown[0].start(), 2)
            hint = r"""the escapes are \\, \' and \""""
            self.faults.append(Diagnostic(f"unknown escape {quoted(unknown[0][0])}", span, hint))
        return unescaped(token)

    def symbol(self, token: Token) -> str:
        """The symbol that a token stands for. If that is not one character, an error is recorded."""
        symbol = self.word(token)
        if len(symbol) != 1:
            hint = "write `a|b` to read either symbol, and `a,b` for two tapes"
            if not symbol:
                hint = "the blank is written `_`, unless `blank:` names another"
            elif token.type == "VALUE":
                hint = "an expression or an argument must come to a single symbol here"
            elif token.type == "WORD" and token.startswith("{"):
                hint = "braces hold an expression only in the lines indented under a `for` or a `routine`"
            length = counted(len(symbol), "code point")
            self.fault(token, f"a symbol is one character, but {quoted(token)} has {length}", hint)
        return symbol

    def reads(self, tree: Tree[Token]) -> tuple[Read, ...]:
        """A rule's reads, one for each tape or stack."""
        return tuple(
            read.read if isinstance(read, KnownRead) else self._read(tokens(read)) for read in subtrees(tree)
        )

    def _read(self, parts: list[Token]) -> Read:
        """One read from its tokens: `a|b` lists symbols, `*` is any, and `*!a|b` is any but those listed."""
        wildcard = parts[0].type in ("STAR", "ALL_BUT")
        return Read(frozenset(map(self.symbol, parts[1:] if wildcard else parts)), wildcard)


def unescaped(in_quotes: str) -> str:
    """The text between the quotes, without the backslash of each escape."""
    return _ESCAPE.sub(r"\1", in_quotes[1:-1])


def tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def subtrees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def write_string(text: str) -> str:
    """The text in double quotes, with its backslashes and double quotes escaped."""
    if "\n" in text or "\r" in text:
        raise TmnnError(f"{quoted(text)} holds a line end, so it cannot be written")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_state(state: str) -> str:
    return state if _PLAIN_WORD.fullmatch(state) else write_string(state)


def write_symbol(symbol: str) -> str:
    return symbol if _PLAIN_WORD.fullmatch(symbol) else "'" + symbol.replace("'", "\\'") + "'"


def write_writes(writes: Iterable[str | None]) -> str:
    """Writes as a rule spells them. None, which keeps the symbol, is `*`."""
    return ",".join("*" if symbol is None else write_symbol(symbol) for symbol in writes)


def write_reads(reads: Iterable[Read]) -> str:
    """Reads as a rule spells them, as in `a|b,*`."""
    return ",".join(map(_write_read, reads))


def _write_read(read: Read) -> str:
    listed = "|".join(map(write_symbol, sorted(read.symbols)))
    if read.wildcard:
        return f"*!{listed}" if listed else "*"
    return listed


def first_token(part: Token | Tree[Token]) -> Token:
    return part if isinstance(part, Token) else first_token(part.children[0])


def last_token(part: Token | Tree[Token]) -> Token:
    return part if isinstance(part, Token) else last_token(part.children[-1])


# A file with this many bad lines is not of this language at all.
_MOST_BAD_LINES = 200

_RULE_SHAPES = {"tm": "state read -> write move next", "pda": "state tops -> effects next"}
_TEST_SHAPES = 'a test is `test "in" -> "out"`, `test "in" accepts` or `test "in" rejects`'


class Statement(NamedTuple):
    """A line that parses, and its syntax tree."""

    line: Line
    tree: Tree[Token]


def content_lines(
    text: str,
    path: str,
    comment: str | tuple[str, ...],
    faults: list[Diagnostic],
    limit: limits.Limit = limits.STATEMENTS,
) -> list[Line]:
    """The lines that hold more than a comment, in NFC."""
    lines = []
    for number, content in enumerate(split_lines(text), 1):
        if content and not content.isspace() and not content.lstrip().startswith(comment):
            limits.LINE_LENGTH.enforce(len(content), f"{path}:{number}")
            lines.append(Line(path, number, nfc(content), faults))
            limit.enforce(len(lines), path)
    return lines


def stop_if_too_many(faults: list[Diagnostic]) -> None:
    """Raise once there are so many faults that the file cannot be in this format at all."""
    if len(faults) >= _MOST_BAD_LINES:
        raise TmnnError(faults) from None


def explain(line: Line, error: UnexpectedInput, language: str, meant: str | None) -> Diagnostic:
    """A message for a line that does not parse. Its hint is `meant`, or else a guess from the line."""
    text = line.text
    is_test = re.match(r'\s*test\s*"', text, re.IGNORECASE)
    shape = meant or (_TEST_SHAPES if is_test else f"a rule is `{_RULE_SHAPES[language]}`")
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = error.token.end_pos or 0
        if re.match(r"\s*#(\S|\s+(->|[LRS]\s))", text[end:]):  # a comment that looks like the rest of a rule
            shape = "`#` starts a comment; write `'#'` for the symbol"
        return Diagnostic("the line ends too early", line.span_at(end, 1), shape)
    start = error.pos_in_stream or 0
    # The unexpected word is an arrow, a quoted text, a plain word, or else one character.
    found = re.match(r"""->|"[^"]*"|'[^']*'|[^\s#*,|'":]+|.""", text[start:])
    word = found[0] if found else ""
    hint = meant or _hint(text, word) or shape
    return Diagnostic(f"unexpected {quoted(word)}", line.span_at(start, len(word)), hint)


def _hint(text: str, word: str) -> str:
    """A hint for a common mistake that would make the parser stop at this word, or ""."""
    if re.match(r"\s*\w+\s+:", text):
        return "a header's name touches its colon, as in `start:`"
    if text.lstrip().startswith(("//", ";")):
        return "a comment starts with `#`"
    if any(quote in text for quote in "“”‘’") and "->" not in word:
        return "curly quotes do not quote; use straight ones"
    if "->" not in text and (arrow := re.search("→|=>|- >|[–—]>", text)):
        return f"write `->` in place of `{arrow[0]}`"
    if word in ("'", '"'):
        return """this quote is not closed; write '\\'' for the symbol, or "q'" for such a state"""
    if "->" not in text and len(text.split("#")[0].split()) == 5:
        return "`->` goes between the read and the write; for a morphett file, add --format morphett"
    if len(word) == 3 and word[0] == '"':
        return f"a symbol takes single quotes: '{word[1]}'"
    if word in (":", ",", "|"):
        return f"write `'{word}'` for the symbol, or put a state's name in double quotes"
    return ""
