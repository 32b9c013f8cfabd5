"""A call that misses its routine is a state with no rules, where the machine would stop in silence."""

from collections.abc import Iterator

from lark import Token

from tmnn.diagnostics import Diagnostic, did_you_mean, quoted
from tmnn.formats.macros.scopes import Scope
from tmnn.formats.words import Line


class MissedCalls:
    """States count by what stands before their brackets, so `add(0)` and `add(1)` are one family."""

    def __init__(self) -> None:
        self._with_rules: set[str] = set()
        self._entered: dict[str, tuple[str, Line, Token, Scope]] = {}

    def leave(self, state: str) -> None:
        self._with_rules.add(_family(state))

    def enter(self, state: str, line: Line, token: Token, scope: Scope) -> None:
        if token.type == "WORD":
            self._entered.setdefault(_family(state), (state, line, token, scope))

    def warnings(self) -> Iterator[Diagnostic]:
        for family, (state, line, token, scope) in self._entered.items():
            if family not in self._with_rules and (hint := _hint(family, state, token, scope)):
                message = f"{quoted(state)} calls no routine and has no rules, so the machine stops there"
                yield Diagnostic(message, line.span(token), hint, "warning")


def _family(state: str) -> str:
    return state.partition("(")[0]


def _hint(family: str, state: str, token: Token, scope: Scope) -> str:
    """Empty if the state does not look like a call. With no comma, it may be a plain machine's last state."""
    routines = scope.names("routine")
    if family == state:
        return f"a call has brackets, as in `{family}(…)`" if len(family) > 1 and family in routines else ""
    unknown = f"define or import {quoted(family)}, or write the state in double quotes"
    return did_you_mean(family, routines) or unknown * ("," in state and "," in token)
