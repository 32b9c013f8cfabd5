"""Warnings for what expands without an error, but likely not as it was meant.

A call that misses its routine is a state with no rules, where the machine would stop in silence. A variable
without its braces is a symbol or a state like any other.
"""

import re
from collections.abc import Iterator

from lark import Token, Tree

from tmnn.diagnostics import Diagnostic, Span, did_you_mean, quoted
from tmnn.formats.macros.expressions import Variables
from tmnn.formats.macros.scopes import Scope
from tmnn.formats.macros.templates import RoutineCall, call_in
from tmnn.formats.words import Line, edge

# A machine may well stop in a state such as `found(x)` or `count(12)`.
_HOLDS_A_RESULT = re.compile(r"[^(]*\((.|\d+)\)")


class Slips:
    """States count by what stands before their brackets, so `add(0)` and `add(1)` are one family."""

    def __init__(self, machine: Scope) -> None:
        self._machine = machine
        self._unused = {name for kind, name in machine.own if kind == "routine"}
        self._known: set[str] = set()
        self._entered: dict[str, tuple[str, Line, Token, Scope]] = {}
        self._seen: set[int] = set()
        self._bare: list[tuple[str, bool, Span]] = []
        self._stars: dict[str, Span] = {}

    def know(self, state: str) -> None:
        """The state has rules, or a header says that the machine may stop there."""
        self._known.add(_family(state))

    def enter(self, state: str, line: Line, token: Token, scope: Scope) -> None:
        self._entered.setdefault(_family(state), (state, line, token, scope))

    def call(self, call: RoutineCall, line: Line, token: Token) -> None:
        self._unused.discard(call.name)
        if "*" in call.arguments:
            span = line.span(token)
            self._stars.setdefault(str(span), span)

    def rule(self, line: Line, tree: Tree[Token], variables: Variables) -> None:
        """Notes each word that is spelled like a variable. One turn shows as much as all of them."""
        if id(tree) in self._seen:
            return
        self._seen.add(id(tree))
        for token, word, is_symbol in _words(tree):
            if word in variables:
                self._bare.append((word, is_symbol, line.span(token)))

    def warnings(self) -> Iterator[Diagnostic]:
        for family, (state, line, token, scope) in self._entered.items():
            if family not in self._known and (hint := self._hint(family, state, token, scope)):
                message = f"{quoted(state)} calls no routine and has no rules, so the machine stops there"
                yield Diagnostic(message, line.span(token), hint, "warning")
        for word, is_symbol, span in self._bare:
            if is_symbol or word not in self._known:
                kind, spelling = ("symbol", f"'{word}'") if is_symbol else ("state", f'"{word}"')
                hint = f"write `{{{word}}}` for the variable, or `{spelling}` for the {kind}"
                yield Diagnostic(f"{quoted(word)} is a {kind} here, not the variable", span, hint, "warning")
        for span in self._stars.values():
            message = "as an argument, `*` is a symbol like any other, not a wildcard"
            yield Diagnostic(message, span, "write `'*'` if that is meant", "warning")

    def _hint(self, family: str, state: str, token: Token, scope: Scope) -> str:
        """Empty if the state does not look like a call."""
        routines = scope.names("routine")
        if family == state:
            is_routine = len(family) > 1 and family in routines
            return f"a call has brackets, as in `{family}(…)`" if is_routine else ""
        if family not in routines and family in self._machine.names("routine"):
            return "an imported routine can call only what its own file defines or imports"
        # With no comma and no routines, it may be a plain machine's last state.
        has_comma = "," in state and "," in token
        is_call = has_comma or (routines and (self._unused or not _HOLDS_A_RESULT.fullmatch(state)))
        unknown = f"define or import {quoted(family)}, or write the state in double quotes"
        return did_you_mean(family, routines) or (unknown if is_call else "")


def _family(state: str) -> str:
    return state.partition("(")[0] or state


def _words(rule: Tree[Token]) -> Iterator[tuple[Token, str, bool]]:
    """A rule's symbols, arguments and next state: the token, the word, and whether it is a symbol."""
    first, last = edge(rule, 0), edge(rule, -1)
    for part in rule.iter_subtrees():
        for token in part.children if part.data != "moves" else ():
            if not isinstance(token, Token) or token.type != "WORD":
                continue
            if token is not first and token is not last:
                yield from [(token, str(token), True)] * (len(token) == 1)
            elif call := call_in(token):
                yield from ((token, word, len(word) == 1) for word in _arguments(call))
            elif token is last:
                yield token, str(token), False


def _arguments(call: RoutineCall) -> Iterator[str]:
    for argument in call.arguments:
        yield from _arguments(argument) if isinstance(argument, RoutineCall) else [str(argument)]
