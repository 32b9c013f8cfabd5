"""`.tm` and `.pda` spell states, symbols and strings alike. This module reads those words and writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from lark import Token, Tree

from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, quoted
from tmnn.levels.cases import Read

_PLAIN_WORD = re.compile(r"""((?!->)[^\s#*,|'":])+""")
_ESCAPE = re.compile(r"\\(.)")


class KnownRead(Tree[Token]):
    """A read with ranges, sets or expressions in it, and the symbols that those come to."""

    def __init__(self, written: Tree[Token], read: Read) -> None:
        super().__init__(written.data, written.children)
        self.read = read


@dataclass
class Line:
    """One line of a file. What is wrong in it goes to `faults`, and reading carries on."""

    path: str
    number: int
    text: str
    faults: list[Diagnostic]
    context: str = ""

    def within(self, context: str) -> "Line":
        """The line in one turn of a loop, or one call of a routine."""
        return Line(self.path, self.number, self.text, self.faults, context) if context else self

    def span(self, part: Token | Tree[Token], last: Token | Tree[Token] | None = None) -> Span:
        start, end = edge(part, 0).start_pos or 0, edge(part if last is None else last, -1).end_pos or 0
        return self.span_at(start, end - start)

    def span_at(self, start: int, width: int) -> Span:
        return Span(self.path, self.number, start + 1, width, self.text, self.context)

    def fault(self, part: Token | Tree[Token], message: str, hint: str = "") -> None:
        self.faults.append(Diagnostic(message, self.span(part), hint))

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
        symbol = self.word(token)
        if len(symbol) != 1:
            hint = "write `a|b` to read either symbol, and `a,b` for two tapes"
            if token.type == "VALUE":
                hint = "an expression or an argument must come to a single symbol here"
            elif token.type == "WORD" and token.startswith("{"):
                hint = "braces hold an expression only in the lines indented under a `for` or a `routine`"
            self.fault(
                token,
                f"a symbol is one character, but {quoted(token)} has {counted(len(symbol), 'code point')}",
                hint if symbol else "the blank is written `_`, unless `blank:` names another",
            )
        return symbol

    def reads(self, tree: Tree[Token]) -> tuple[Read, ...]:
        return tuple(
            read.read if isinstance(read, KnownRead) else self._read(tokens(read)) for read in subtrees(tree)
        )

    def _read(self, parts: list[Token]) -> Read:
        wildcard = parts[0].type in ("STAR", "ALL_BUT")
        return Read(frozenset(map(self.symbol, parts[1:] if wildcard else parts)), wildcard)


def unescaped(in_quotes: str) -> str:
    return _ESCAPE.sub(r"\1", in_quotes[1:-1])


def tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def subtrees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def write_string(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise TmnnError(f"{quoted(text)} holds a line end, so it cannot be written")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_state(state: str) -> str:
    return state if _PLAIN_WORD.fullmatch(state) else write_string(state)


def write_symbol(symbol: str) -> str:
    return symbol if _PLAIN_WORD.fullmatch(symbol) else "'" + symbol.replace("'", "\\'") + "'"


def write_writes(writes: Iterable[str | None]) -> str:
    return ",".join("*" if symbol is None else write_symbol(symbol) for symbol in writes)


def write_reads(reads: Iterable[Read]) -> str:
    return ",".join(map(_write_read, reads))


def _write_read(read: Read) -> str:
    listed = "|".join(map(write_symbol, sorted(read.symbols)))
    if read.wildcard:
        return f"*!{listed}" if listed else "*"
    return listed


def edge(part: Token | Tree[Token], end: int) -> Token:
    """The first token of a part if `end` is 0, and the last if it is -1."""
    return part if isinstance(part, Token) else edge(part.children[end], end)
