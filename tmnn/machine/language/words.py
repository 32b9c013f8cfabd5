"""The lines of a text format, and the words in them: states, symbols and strings, read and written.

Files are read a line at a time, so that one run can report every bad line. Whatever reads a line raises at
its first error, and `attempt_each` records that and goes on. `.tm` and `.pda` spell their words alike.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, quoted
from tmnn.machine.cases import Read
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

Part = Token | Tree[Token]
T = TypeVar("T")
U = TypeVar("U")

_PLAIN_WORD = re.compile(r"""((?!->)[^\s#*,|'":])+""")
# The word that a parser did not expect is an arrow, a quoted text, a plain word, or else one character.
_FIRST_WORD = re.compile(r"""^(?:->|"[^"]*"|'[^']*'|[^\s#*,|'":]+|.?)""")
_ESCAPE = re.compile(r"\\(.)")
_UNPARSED = Tree[Token]("", [])
# A file with this many errors is not of its language at all.
MOST_ERRORS = 200


@dataclass
class Line:
    """One line of a file. `faults` has the errors and warnings found so far, and all its lines share it.

    `tree` is the line's syntax tree, which is empty until it is parsed. `context` says which iteration of a
    loop, or which call of a routine, the line is being read for.
    """

    path: str
    number: int
    text: str
    faults: list[Diagnostic]
    tree: Tree[Token] = _UNPARSED
    context: str = ""

    def parsed(self, grammar: Lark, hint: str) -> Self:
        """The same line, which now has its `tree`. If it does not parse, the error has this hint."""
        try:
            self.tree = grammar.parse(self.text)
        except UnexpectedInput as error:
            raise self.syntax_error(error, lambda _: hint) from None
        return self

    def syntax_error(self, error: UnexpectedInput, hint: Callable[[str], str]) -> TmnnError:
        """The error for a line that does not parse. `hint` is given the unexpected word, or "" at the end."""
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            start, word = error.token.end_pos or 0, ""
        else:
            start = error.pos_in_stream or 0
            word = _FIRST_WORD.findall(self.text[start:])[0]
        message = f"unexpected {quoted(word)}" if word else "the line ends too early"
        return TmnnError([Diagnostic(message, self.span_at(start, len(word) or 1), hint(word))])

    def span(self, part: Part, last: Part | None = None) -> Span:
        """The place of a part of the line, or of everything from that part to `last`."""
        start, end = first_token(part).start_pos or 0, last_token(part if last is None else last).end_pos or 0
        return self.span_at(start, end - start)

    def span_at(self, start: int, width: int) -> Span:
        """The place of `width` characters from the offset `start`, which counts from 0."""
        return Span(self.path, self.number, start + 1, width, self.text, self.context)

    def warn(self, part: Part, message: str, hint: str) -> None:
        self.faults.append(Diagnostic(message, self.span(part), hint, "warning"))

    def error(self, part: Part, message: str, hint: str = "") -> TmnnError:
        """An error at this part of the line, for the caller to raise. It lists the earlier faults too."""
        return TmnnError([*self.faults, Diagnostic(message, self.span(part), hint)])

    @contextmanager
    def locating(self, part: Part) -> Iterator[None]:
        """An error that is raised in the `with` block, and has no place yet, is placed at this part."""
        try:
            yield
        except TmnnError as error:
            placed = [replace(fault, span=fault.span or self.span(part)) for fault in error.diagnostics]
            raise TmnnError(list(dict.fromkeys([*self.faults, *placed]))) from None

    def word(self, token: Token) -> str:
        """The text that a token stands for, without its quotes."""
        return unquoted(token, self.span(token)) if token.type in ("STRING", "QUOTED") else str(token)


def content_lines(
    text: str,
    path: str,
    comment: str | tuple[str, ...],
    faults: list[Diagnostic],
    limit: limits.Limit = limits.STATEMENTS,
) -> list[Line]:
    """The lines that hold more than a comment, in Unicode's normal form NFC, and not yet parsed.

    `comment` is the sign that starts a comment, or several. The lines all share the list `faults`. Raises if
    there are more of them than the `limit`.
    """
    lines = []
    for number, content in enumerate(split_lines(text), 1):
        if content and not content.isspace() and not content.lstrip().startswith(comment):
            limits.LINE_LENGTH.enforce(len(content), f"{path}:{number}")
            lines.append(Line(path, number, nfc(content), faults))
            limit.enforce(len(lines), path)
    return lines


def attempt_each(read: Callable[[T], U], items: Iterable[T], faults: list[Diagnostic]) -> list[U]:
    """What `read` makes of each item. One on which it raises is left out, and its error is added to `faults`.

    After `MOST_ERRORS` such items, this gives up and raises with all the faults.
    """
    results = []
    for count, item in enumerate(items, 1):
        try:
            results.append(read(item))
        except TmnnError as error:
            # An error may list faults that are known already.
            faults[:] = dict.fromkeys([*faults, *error.diagnostics])
            if count - len(results) >= MOST_ERRORS:
                raise TmnnError(faults) from None
    return results


def tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def subtrees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def first_token(part: Part) -> Token:
    return part if isinstance(part, Token) else first_token(part.children[0])


def last_token(part: Part) -> Token:
    return part if isinstance(part, Token) else last_token(part.children[-1])


def not_a_symbol(text: str, span: Span, hint: str = "") -> Diagnostic:
    """The error for a text that should be one character."""
    message = f"a symbol is one character, but {quoted(text)} has {counted(len(text), 'code point')}"
    return Diagnostic(message, span, hint)


def unquoted(text: str, span: Span | None = None) -> str:
    """The text between the quotes, with its escapes replaced. `span` is its place, for an unknown escape."""
    for escape in _ESCAPE.finditer(text):
        if escape[1] not in "\\'\"":
            place = span and span._replace(column=span.column + escape.start(), width=2)
            hint = r"""the escapes are \\, \' and \""""
            raise TmnnError([Diagnostic(f"unknown escape {quoted(escape[0])}", place, hint)])
    return _ESCAPE.sub(r"\1", text[1:-1])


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
    """One read, as `a|b`, `*` or `*!a|b`. A wildcard's `symbols` are those that it does not match."""
    listed = "|".join(map(write_symbol, sorted(read.symbols)))
    if read.wildcard:
        return f"*!{listed}" if listed else "*"
    return listed
