"""The names of states, the copies of routines that they call for, and warnings about likely mistakes in them.

`seek(_, take)` is a state like any other, which the routine's first rule leaves from, so entering it costs no
step. Any other state of that copy is named after it, as in `seek(_,take).back`.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, did_you_mean, quoted, shorten
from tmnn.machine.automaton import unused_name
from tmnn.machine.language.words import Line, first_token, last_token, tokens, write_symbol
from tmnn.machine.macros import expressions
from tmnn.machine.macros.expressions import CALL_SHAPE, RoutineCall, Variables, call_in
from tmnn.machine.macros.scopes import Definition, Scope

_CALLS_SHOWN = 4


class Argument(str):
    """A routine's argument. As a symbol it is its text, and as a state what that meant to the caller."""

    state: str


@dataclass
class RuleCopy:
    """The machine's own rules, or a routine's for one list of arguments.

    `own` has the full name of each state that its rules leave from. `calls` are the latest that led here.
    """

    scope: Scope
    name: str = ""
    calls: tuple[str, ...] = ()
    depth: int = 0
    own: dict[tuple[str, bool], str] = field(default_factory=dict)


class RuleInstance(NamedTuple):
    """A rule's line in one copy, with one setting of its variables. Outside any block there are none."""

    copy: RuleCopy
    line: Line
    tree: Tree[Token]
    variables: Variables | None


class States:
    """Gives the states in rules their full names, and makes a copy of a routine for each new call.

    `pending` has the copies that have been called, but whose rules have not been made yet.
    """

    def __init__(self, machine: Scope) -> None:
        self._language, self.lint = machine.language, MacroLint(machine)
        # `_names` has the name of each copy, by its routine and its arguments. `_taken` has those names.
        self._names: dict[tuple[object, ...], str] = {}
        self._taken: set[str] = set()
        self.pending: deque[tuple[RuleCopy, Definition, Variables]] = deque()

    def source(self, instance: RuleInstance) -> Token:
        """The full name of the state that a rule leaves. In a routine, that becomes one of the copy's own."""
        copy, token = instance.copy, tokens(instance.tree)[0]
        with instance.line.locating(token):
            if (call := _call(copy, token)) and copy.scope.find("routine", call.name):
                raise TmnnError(f"{quoted(call.name)} is a routine, so no rule can leave it", "rename it")
        name = self.define(instance, token)
        if copy.name:
            # The first state of a copy is named as the call is, and any other `call.state`.
            name = copy.own.setdefault(_key(name), f"{copy.name}.{name}" if copy.own else copy.name)
        return value_token(name, token)

    def define(self, instance: RuleInstance, token: Token) -> str:
        """The name of a state that has a rule, or stands in `accept:` or `reject:`. It is never a call."""
        with instance.line.locating(token):
            name = self._plain_name(instance, token)
        self.lint.saw_defined(name)
        return name

    def target(self, instance: RuleInstance, token: Token) -> Token:
        """The full name of the state that this word leads to. A call leads to its routine's first state."""
        with instance.line.locating(token):
            meaning = self._argument(instance, _call(instance.copy, token) or token, token)
        return value_token(meaning.state, token)

    def _plain_name(self, instance: RuleInstance, term: RoutineCall | Token) -> str:
        """A state's name as it is written. Spaces after the commas in its brackets do not count."""
        if isinstance(term, Token) and term.type == "WORD" and (" " in term or "'" in term):
            term = call_in(term) or term
        if isinstance(term, RoutineCall):
            arguments = ",".join(self._plain_name(instance, each) for each in term.arguments)
            return f"{expressions.interpolated(term.name, instance.variables)}({arguments})"
        if term.type == "STRING":
            instance.line.word(term)  # This reports any unknown escape.
        value = expressions.value_of(term, instance.variables)
        return value if isinstance(value, str) else str(value)

    def _argument(self, instance: RuleInstance, term: RoutineCall | Token, word: Token) -> Argument:
        """What a term means in this copy, both as a symbol and as a state.

        The term is a rule's next state, or an argument inside it. `word` is that whole next state, for
        messages.
        """
        copy = instance.copy
        if isinstance(term, RoutineCall) and (routine := copy.scope.find("routine", term.name)):
            name = state = self._called(instance, routine, term, word)
        else:
            name = self._plain_name(instance, term)
            is_quoted = isinstance(term, Token) and term.type in ("STRING", "QUOTED")
            if not is_quoted and not isinstance(name, Argument):
                self.lint.saw_target(name, instance.line, word, copy.scope)
            # A state that this copy's rules leave is its own. Otherwise an argument means the caller's state.
            state = copy.own.get(_key(name), name.state if isinstance(name, Argument) else name)
        argument = Argument(name)
        argument.state = state
        return argument

    def _called(self, instance: RuleInstance, routine: Definition, call: RoutineCall, word: Token) -> str:
        """The name of the state that a call leads to, which is the first of a copy of the routine's rules.

        The first call with these arguments adds that copy to `pending`. `word` is the call's place.
        """
        if (language := routine.scope.language) != self._language:
            message = f"the rules of {quoted(call.name)} are those of a .{language} file"
            raise TmnnError(message, "from such a file, only the sets can be used here")
        self.lint.saw_call(call, instance.line, word)
        if len(call.arguments) != len(routine.parameters):
            wanted = f"{counted(len(routine.parameters), 'argument')}, not {len(call.arguments)}"
            raise TmnnError(f"{quoted(call.name)} takes {wanted}", f"it is `{routine.name}`")
        caller, arguments = instance.copy, [self._argument(instance, each, word) for each in call.arguments]
        # Two calls share a copy if each argument is the same, both as a symbol and as a state.
        key = id(routine.block), *((str(each), each.state) for each in arguments)
        if key not in self._names:
            spelled = (write_symbol(each) if len(each.state) == 1 else each.state for each in arguments)
            name = f"{call.name}({','.join(spelled)})"
            limits.CALL_LENGTH.enforce(len(name))
            limits.CALL_DEPTH.enforce(caller.depth + 1)
            # Two files may each have a routine of this name.
            self._names[key] = name = unused_name(name, self._taken)
            self._taken.add(name)
            place = f"in {shorten(name, 60)}, called at {instance.line.path}:{instance.line.number}"
            copy = RuleCopy(routine.scope, name, (place, *caller.calls[: _CALLS_SHOWN - 1]), caller.depth + 1)
            self.pending.append((copy, routine, dict(zip(routine.parameters, arguments, strict=True))))
        return self._names[key]


def _call(copy: RuleCopy, token: Token) -> RoutineCall | None:
    """The call that a word spells, or None if it is a plain state's name."""
    if token.type != "WORD" or not copy.scope.has_routines or "(" not in token:
        return None
    if not (call := call_in(token)) and copy.scope.find("routine", name := token.partition("(")[0]):
        raise TmnnError(f"this call of {quoted(name)} cannot be read", CALL_SHAPE)
    return call


def _key(name: str) -> tuple[str, bool]:
    """A state's key in `RuleCopy.own`. It keeps a caller's `go`, passed in, apart from the routine's `go`."""
    return str(name), isinstance(name, Argument)


def value_token(value: str, written: Token) -> Token:
    """A token that holds a computed value, at the place of the token that was written."""
    return Token.new_borrow_pos("VALUE", str(value), written)


def context_of(copy: RuleCopy, variables: Variables) -> str:
    """What a message says of a rule's origin, as in `c = a; in seek(a), called at m.tm:3`."""
    values = ", ".join([f"{name} = {shorten(str(value), 24)}" for name, value in variables.items()])
    earlier = f"and {counted(more, 'call')} more" if (more := copy.depth - len(copy.calls)) > 0 else ""
    return "; ".join(filter(None, [values, *copy.calls, earlier]))


# A machine may well stop in a state such as `found(x)` or `count(12)`.
_HOLDS_A_RESULT = re.compile(r"[^(]*\((.|\d+)\)")


class MacroLint:
    """Warns of what expands without an error, but likely not as it was meant.

    A call that misses its routine is a state with no rules, where the machine would stop in silence. A
    variable without its braces is a symbol or a state like any other. The `saw_` methods collect what
    `warnings` judges at the end. States count by their base name, so `add(0)` and `add(1)` are one.
    """

    def __init__(self, machine: Scope) -> None:
        self._machine = machine
        # These are the file's own routines that have not been called so far.
        self._unused = {name for kind, name in machine.own if kind == "routine"}
        # These are the base names of the states that have rules, or that a header gives a verdict.
        self._known: set[str] = set()
        # For each base name that a rule leads to, this has the first such state, and where it was written.
        self._entered: dict[str, tuple[str, Line, Token, Scope]] = {}
        # These are the `id`s of the syntax trees that `saw_rule` has looked at.
        self._seen: set[int] = set()
        # Each word that is spelled like a variable is kept with whether it is a symbol, and its place.
        self._bare: list[tuple[str, bool, Span]] = []
        # This has the place of each call with a bare `*` for an argument, by the `id` of its token.
        self._stars: dict[int, Span] = {}

    def saw_defined(self, state: str) -> None:
        """Record that the state has rules, or that a header says that the machine may stop there."""
        self._known.add(_base_name(state))

    def saw_target(self, state: str, line: Line, token: Token, scope: Scope) -> None:
        """Record that a rule leads to this state, which is not a call of a routine."""
        self._entered.setdefault(_base_name(state), (state, line, token, scope))

    def saw_call(self, call: RoutineCall, line: Line, token: Token) -> None:
        """Record that a routine is called, and whether one of the arguments is a bare `*`."""
        self._unused.discard(call.name)
        if "*" in call.arguments:
            self._stars.setdefault(id(token), line.span(token))

    def saw_rule(self, line: Line, tree: Tree[Token], variables: Variables) -> None:
        """Record each word of a rule that is spelled like a variable. One iteration of its loop is enough."""
        if id(tree) in self._seen:
            return
        self._seen.add(id(tree))
        for token, word, is_symbol in _words(tree):
            if word in variables:
                self._bare.append((word, is_symbol, line.span(token)))

    def warnings(self) -> Iterator[Diagnostic]:
        """For calls that miss their routine, variables without braces, and `*` as an argument."""
        for base, (state, line, token, scope) in self._entered.items():
            if base not in self._known and (hint := self._hint(base, state, token, scope)):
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

    def _hint(self, base: str, state: str, token: Token, scope: Scope) -> str:
        """How to mend a state without rules that looks like a failed call, or "" if it does not look so."""
        routines = scope.names("routine")
        # A name without brackets is suspect only if it is a routine's.
        if base == state:
            is_routine = len(base) > 1 and base in routines
            return f"a call has brackets, as in `{base}(…)`" if is_routine else ""
        if base not in routines and base in self._machine.names("routine"):
            return "an imported routine can call only what its own file defines or imports"
        # With no comma and no routines, it may be a plain machine's last state.
        has_comma = "," in state and "," in token
        is_call = has_comma or (routines and (self._unused or not _HOLDS_A_RESULT.fullmatch(state)))
        unknown = f"define or import {quoted(base)}, or write the state in double quotes"
        return did_you_mean(base, routines) or (unknown if is_call else "")


def _base_name(state: str) -> str:
    """What stands before a state's brackets: `add` for `add(0)`."""
    return state.partition("(")[0] or state


def _words(rule: Tree[Token]) -> Iterator[tuple[Token, str, bool]]:
    """A rule's symbols, arguments and next state: the token, the word, and whether it is a symbol."""
    first, last = first_token(rule), last_token(rule)
    parts = (part for part in rule.iter_subtrees() if part.data != "moves")
    for token in (token for part in parts for token in tokens(part) if token.type == "WORD"):
        names_a_state = token is first or token is last
        if names_a_state and (call := call_in(token)):
            yield from ((token, word, len(word) == 1) for word in _arguments(call))
        elif token is last or (not names_a_state and len(token) == 1):
            yield token, str(token), not names_a_state


def _arguments(call: RoutineCall) -> Iterator[str]:
    """The plain arguments of a call, those of the calls inside it included."""
    for argument in call.arguments:
        yield from _arguments(argument) if isinstance(argument, RoutineCall) else [str(argument)]
