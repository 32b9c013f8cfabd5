"""What a single word of a macro can hold: expressions in braces, a range such as `a..z`, or a call.

Each expression is parsed once, into a function of the variables' values. A value is a whole number or a text,
such as a symbol. A text of digits is its number wherever one is needed, so a machine can add the digits that
it reads.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from operator import add, eq, floordiv, ge, gt, le, lt, mod, mul, ne, sub
from typing import Any, NamedTuple

from lark import Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import TmnnError, did_you_mean, quoted
from tmnn.machine.bundled import parser
from tmnn.machine.language.words import unquoted
from tmnn.model.tapes import is_symbol, nfc

Value = int | str
Variables = Mapping[str, Value]
Expression = Callable[[Variables], Value]

KEYWORDS = frozenset(["and", "or", "not", "if", "else"])
# The grammar's name and its two start rules, for a call and for an expression.
_GRAMMAR = "terms", "term", "expression"
_NUMBER = re.compile(r"-?[0-9]{1,30}")
_ARITHMETIC = {"+": add, "-": sub, "*": mul, "//": floordiv, "%": mod}
_COMPARISONS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_SHAPE = "it may have variables, numbers, 'a', + - * // %, comparisons, and, or, not, if … else, ord and chr"


@lru_cache(1024)
def expression(text: str) -> Expression:
    """Compile an expression into a function from the variables' values to its own."""
    limits.EXPRESSION_LENGTH.enforce(len(text))
    try:
        return _compiled(parser(*_GRAMMAR).parse(text, "expression"))
    except UnexpectedInput:
        raise TmnnError(f"{quoted(text.strip())} is not an expression", _SHAPE) from None


def _compiled(tree: Tree[Token]) -> Expression:
    """The function that computes this syntax tree's value from the variables' values.

    There is a case for each rule of `grammars/terms.lark`, where "both" is `and` and "either" is `or`. In
    `parts`, a subtree is compiled already and a token is its text. Closures run three times as fast as a tree
    walk.
    """
    parts: list[Any] = [_compiled(part) if isinstance(part, Tree) else str(part) for part in tree.children]
    match tree.data, parts:
        case "constant", [text]:
            value = _bounded(int(text)) if text.isdigit() else unquoted(text)
            return lambda _: value
        case "variable", [name]:
            return partial(_look_up, name)
        case "unary", [name, operand]:
            if name not in _UNARY:
                raise TmnnError(f"there is no function {quoted(name)}", "the functions are `ord` and `chr`")
            return lambda variables: _UNARY[name](operand(variables))
        case "arithmetic", [left, sign, right]:
            return lambda variables: _computed(_number(left(variables)), sign, _number(right(variables)))
        case "comparison", _:  # In a chain such as `a < b <= c`, operands and signs take turns.
            links = list(zip(parts[::2], parts[1::2], parts[2::2], strict=False))
            return lambda values: int(all(_holds(a(values), sign, b(values)) for a, sign, b in links))
        case "both" | "either", _:
            combine = all if tree.data == "both" else any
            return lambda variables: int(combine(is_true(operand(variables)) for operand in parts))
    then, condition, otherwise = parts  # This is `x if condition else y`. Only the chosen side is computed.
    return lambda variables: (then if is_true(condition(variables)) else otherwise)(variables)


def _look_up(name: str, variables: Variables) -> Value:
    """A variable's value. `L`, `R` and `S` stand for themselves, unless they are variables."""
    if name not in variables and name not in ("L", "R", "S"):
        hint = did_you_mean(name, variables) or f"a symbol takes quotes here, as in '{name[0]}'"
        raise TmnnError(f"there is no variable {quoted(name)}", hint)
    return variables.get(name, name)


def _computed(left: int, sign: str, right: int) -> int:
    if right == 0 and sign in ("//", "%"):
        raise TmnnError("this divides by zero")
    return _bounded(_ARITHMETIC[sign](left, right))


def is_true(value: Value) -> bool:
    """Every value is true but the number 0, even a text that is not a number."""
    return _as_number(value) != 0


@lru_cache(4096)
def _as_number(value: Value) -> int | None:
    """The value as a whole number, or None if it is a text other than digits."""
    return value if isinstance(value, int) else int(value) if _NUMBER.fullmatch(value) else None


def _number(value: Value) -> int:
    if (number := _as_number(value)) is None:
        raise TmnnError(f"{quoted(str(value))} is not a number", "`ord()` gives a symbol's code point")
    return number


def _bounded(number: int) -> int:
    """The same number, after checking that it is within the limit."""
    limits.NUMBER_IN_AN_EXPRESSION.enforce(abs(number))
    return number


def _ord(value: Value) -> Value:
    if len(text := str(value)) != 1:
        raise TmnnError(f"`ord()` takes one symbol, not {quoted(text)}")
    return ord(text)


def _chr(value: Value) -> Value:
    """The symbol with this code point, if a file or an input could hold it."""
    if not (0 < (number := _number(value)) <= 0x10FFFF and is_symbol(chr(number))):
        raise TmnnError(f"{number:,} is not the code point of a symbol")
    if nfc(symbol := chr(number)) != symbol:
        raise TmnnError(f"{number:,} is not the code point of a symbol, since normalisation replaces it")
    return symbol


def _holds(left: Value, sign: str, right: Value) -> bool:
    """Whether a comparison holds. Two numbers compare as numbers, and anything else as text."""
    numbers = _as_number(left), _as_number(right)
    return bool(_COMPARISONS[sign](*((str(left), str(right)) if None in numbers else numbers)))


_UNARY: dict[str, Callable[[Value], Value]] = {
    "ord": _ord,
    "chr": _chr,
    "-": lambda value: -_number(value),
    "not": lambda value: int(not is_true(value)),
}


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
    arguments: tuple["Term", ...]


Term = RoutineCall | Token


def interpolated(word: str, variables: Variables | None) -> Value:
    """The word with its expressions computed: `q{n + 1}` is `q3` if n is 2.

    `variables` is None outside any loop or routine, where braces are ordinary characters. A word that is one
    expression and nothing else gives that value itself, not its text, so a routine's argument keeps its type.
    """
    # A word of one character is itself, even if that is a brace.
    if variables is None or len(word) == 1:
        return word
    values = [part if isinstance(part, str) else part(variables) for part in _parts(word)]
    return values[0] if len(values) == 1 else "".join(map(str, values))


@lru_cache(4096)
def _parts(word: str) -> tuple[str | Expression, ...]:
    """A word cut into plain text and compiled expressions: `q{a}x` gives `q`, the expression `a`, and `x`."""
    # The pieces at even positions are plain text, and those at odd ones are expressions in their braces.
    pieces = re.split(f"({_BRACES})", word)
    if any(brace in piece for piece in pieces[::2] for brace in "{}"):
        raise TmnnError(f"the braces in {quoted(word)} do not match", "a brace by itself is written {'{'}")
    return tuple(expression(piece[1:-1]) if at % 2 else piece for at, piece in enumerate(pieces) if piece)


def range_in(word: str, variables: Variables | None) -> tuple[str, ...] | None:
    """The symbols of a range such as `a..z`, or None if the word is not one.

    Either end may be quoted, or be an expression in braces, as in `'#'..{c}`.
    """
    if not (found := _RANGE.fullmatch(word)):
        return None
    ends = (unquoted(end) if end[0] == "'" else str(interpolated(end, variables)) for end in found.groups())
    return _between(*ends)


@lru_cache(1024)
def _between(first: str, last: str) -> tuple[str, ...]:
    """All symbols from `first` to `last`, by code point."""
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
        term = _as_term(parser(*_GRAMMAR).parse(word, "term"))
    except UnexpectedInput:
        return None
    return term if isinstance(term, RoutineCall) else None


def _as_term(node: Tree[Token] | Token) -> Term:
    """The parser's tree for a call as a `RoutineCall`. A plain argument stays a token."""
    if isinstance(node, Token):
        return node
    name, *arguments = node.children
    return RoutineCall(str(name), tuple(map(_as_term, arguments)))
