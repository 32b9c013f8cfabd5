"""Filling in a word: its braces, the two ends of a range, and the arguments of a call."""

import re
from functools import lru_cache
from typing import NamedTuple

from lark import Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.bundled import terms_parser
from tmnn.formats.macros.expressions import Expression, Value, Variables, expression, unquoted
from tmnn.formats.words import unescaped
from tmnn.levels.tapes import is_symbol, nfc

CALL_SHAPE = (
    "a call is `name(a, b)`, at most 10 brackets deep; "
    "a space or one of `( ) { } , #` goes in single quotes to be an argument"
)
_QUOTED = r"'(?:\\.|[^'\\])*'"
_BRACES = rf"\{{(?:{_QUOTED}|[^{{}}'])*\}}"
_RANGE = re.compile(rf"({_QUOTED}|{_BRACES}|.)\.\.({_QUOTED}|{_BRACES}|.)")


class RoutineCall(NamedTuple):
    """`name(arguments)` enters a routine if there is one of that name, and is otherwise a state's name."""

    name: str
    arguments: tuple["RoutineCall | Token", ...]


def filled(word: str, variables: Variables | None) -> Value:
    """The word with its expressions computed. Without variables, as outside any block, braces are ordinary.

    A word that is one expression and nothing else has that expression's very value.
    """
    if variables is None or len(word) == 1:
        return word
    values = [part if isinstance(part, str) else part(variables) for part in _parts(word)]
    return values[0] if len(values) == 1 else "".join(map(str, values))


def value_of(token: Token, variables: Variables | None) -> Value:
    """Like `filled`, for a token that may be in quotes. Single quotes protect braces too."""
    if token.type == "QUOTED":
        return unquoted(token)
    return filled(unescaped(token) if token.type == "STRING" else str(token), variables)


@lru_cache(4096)
def _parts(word: str) -> tuple[str | Expression, ...]:
    pieces = re.split(f"({_BRACES})", word)
    if any(brace in piece for piece in pieces[::2] for brace in "{}"):
        raise TmnnError(
            f"the braces in {quoted(word)} do not match", "here a brace by itself is written {'{'}"
        )
    return tuple(expression(piece[1:-1]) if at % 2 else piece for at, piece in enumerate(pieces) if piece)


def range_in(word: str, variables: Variables | None) -> tuple[str, ...] | None:
    """The symbols of a range such as `a..z`, or None if the word is not one."""
    if not (found := _RANGE.fullmatch(word)):
        return None
    first, last = (unquoted(end) if end[0] == "'" else str(filled(end, variables)) for end in found.groups())
    return _between(first, last)


@lru_cache(1024)
def _between(first: str, last: str) -> tuple[str, ...]:
    if len(first) != 1 or len(last) != 1:
        raise TmnnError(f"a range runs between two symbols, not from {quoted(first)} to {quoted(last)}")
    if first > last:
        raise TmnnError(f"the range from {quoted(first)} to {quoted(last)} runs backwards", "swap its ends")
    limits.SYMBOLS.enforce(ord(last) - ord(first) + 1)
    symbols = list(map(chr, range(ord(first), ord(last) + 1)))
    if not all(map(is_symbol, symbols)):
        raise TmnnError("this range takes in a line end or a surrogate, which cannot be a symbol")
    # No file and no input can hold a code point that normalisation replaces.
    return tuple(symbol for symbol in symbols if nfc(symbol) == symbol)


@lru_cache(4096)
def call_in(word: str) -> RoutineCall | None:
    """The call that a word spells, or None if it has another shape."""
    if not word.endswith(")") or word.count("(") > limits.NESTING.most:
        return None
    try:
        term = _as_term(terms_parser().parse(word, "term"))
    except UnexpectedInput:
        return None
    return term if isinstance(term, RoutineCall) else None


def _as_term(node: Tree[Token] | Token) -> RoutineCall | Token:
    if isinstance(node, Token):
        return node
    name, *arguments = node.children
    return RoutineCall(str(name), tuple(map(_as_term, arguments)))
