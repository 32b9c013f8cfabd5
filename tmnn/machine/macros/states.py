"""The names of states, the copies of routines that they call for, and warnings about likely mistakes in them.

`seek(_, take)` is a state like any other, which the routine's first rule leaves from, so entering it costs no
step. Any other state of that copy is named after it, as in `seek(_,take).back`.

A *routine* is a block of rules with parameters, a *call* is a next state such as `seek(_, take)`, and each
list of arguments gets its own *copy* of the rules. A `Term` is a parsed call, or else the token of a plain
word. A token's type is WORD, QUOTED for 'a', or STRING for "a". A `Scope` has the routines that one file can
call. An error that is raised inside `line.locating(token)` is reported at that token.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from lark import Token

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, did_you_mean, quoted, shorten
from tmnn.machine.automaton import unused_name
from tmnn.machine.language.words import first_token, last_token, tokens, unquoted, write_symbol
from tmnn.machine.macros.blocks import Statement
from tmnn.machine.macros.expressions import CALL_SHAPE, RoutineCall, Term, Variables, call_in, interpolated
from tmnn.machine.macros.scopes import Definition, Scope

_CALLS_SHOWN = 4
# A machine may well stop in a state such as `found(x)` or `count(12)`.
_HOLDS_A_RESULT = re.compile(r"[^(]*\((.|\d+)\)")


class Argument(str):
    """A routine's argument, which the routine may use as a symbol or as a state.

    As a symbol it is this text. `state` is the full name of the state that the text meant to the caller.
    """

    state: str


@dataclass
class RuleCopy:
    """The machine's own rules, or a routine's for one list of arguments, in which case `name` is the call.

    `depth` calls led here, and `calls` describes the latest few. `own` has the full name of each state that
    the routine's rules leave from, under its `_key`.
    """

    scope: Scope
    name: str = ""
    calls: tuple[str, ...] = ()
    depth: int = 0
    own: dict[tuple[str, bool], str] = field(default_factory=dict)

    def bound(self, line: Statement, variables: Variables) -> Statement:
        """The line with these values, and a context such as `c = a; in seek(a), called at m.tm:3`."""
        values = ", ".join([f"{name} = {shorten(str(value), 24)}" for name, value in variables.items()])
        earlier = f"and {counted(more, 'call')} more" if (more := self.depth - len(self.calls)) else ""
        context = "; ".join(filter(None, [values, *self.calls, earlier]))
        return replace(line, variables=variables, context=context)


class States:
    """Gives the states in rules their full names, and makes a copy of a routine for each new call.

    `pending` has the copies that have been called but have no rules yet, each with its routine and arguments.
    """

    def __init__(self, machine: Scope) -> None:
        self._machine = machine
        self.pending: deque[tuple[RuleCopy, Definition, Variables]] = deque()
        # `_names` has the name of each copy, by its routine and its arguments. `_taken` has those names.
        self._names: dict[tuple[object, ...], str] = {}
        self._taken: set[str] = set()
        # The rest is for warnings, where states count by their `_base_name`. `_known` has those with rules or
        # a verdict. `_entered` has those that rules lead to, each with its first mention. `_unused` has the
        # file's own routines that have not been called.
        self._known: set[str] = set()
        self._entered: dict[str, tuple[str, Statement, Token, Scope]] = {}
        self._unused = {each for each in machine.own if each.line.tree.data == "routine"}

    def source(self, copy: RuleCopy, line: Statement) -> str:
        """The full name of the state that a rule leaves. In a routine, that becomes one of the copy's own."""
        if "(" in (token := first_token(line.tree)):
            with line.locating(token):
                if (call := _call(copy, token)) and copy.scope.find("routine", call.name):
                    raise TmnnError(f"{quoted(call.name)} is a routine, so no rule can leave it", "rename it")
        name = self.define(line, token)
        if not copy.name:
            return name
        # The first state of a copy is named as the call is, and any other `call.state`.
        return copy.own.setdefault(_key(name), f"{copy.name}.{name}" if copy.own else copy.name)

    def define(self, line: Statement, token: Token) -> str:
        """The name of a state that has a rule, or stands in `accept:` or `reject:`. It is never a call."""
        with line.locating(token):
            name = _plain_name(token, line.variables)
        self._known.add(_base_name(name))
        return name

    def target(self, copy: RuleCopy, line: Statement, token: Token) -> str:
        """The full name of the state that this word leads to. A call leads to its routine's first state."""
        with line.locating(token):
            return self._argument(copy, line, _call(copy, token) or token, token).state

    def _argument(self, copy: RuleCopy, line: Statement, term: Term, word: Token) -> Argument:
        """What a term means in this copy, both as a symbol and as a state.

        The term is a next state, or an argument inside it. `word` is that whole next state, for messages.
        """
        if isinstance(term, RoutineCall) and (routine := copy.scope.find("routine", term.name)):
            _check_call(term, routine, self._machine.language, line, word)
            arguments = [self._argument(copy, line, each, word) for each in term.arguments]
            name = state = self._called(copy, line, term.name, routine, arguments)
        else:
            name = _plain_name(term, line.variables)
            # Note the name for `warn_of_slips`, unless it is quoted, or the caller has passed it in.
            if not isinstance(name, Argument) and (isinstance(term, RoutineCall) or term[0] not in "'\""):
                self._entered.setdefault(_base_name(name), (name, line, word, copy.scope))
            # A state that this copy's rules leave is its own. Otherwise an argument means the caller's state.
            state = copy.own.get(_key(name), name.state if isinstance(name, Argument) else name)
        argument = Argument(name)
        argument.state = state
        return argument

    def _called(
        self, caller: RuleCopy, line: Statement, name: str, routine: Definition, arguments: list[Argument]
    ) -> str:
        """The name of the state that a call leads to, which is the first of a copy of the routine's rules.

        The first call with these arguments adds that copy to `pending`.

        `name` is the routine's name, and `line` is the rule of the `caller` that makes the call.
        """
        self._unused.discard(routine)
        # Two calls share a copy if each argument is the same, both as a symbol and as a state.
        key = routine, *((str(each), each.state) for each in arguments)
        if key not in self._names:
            # The copy is named as the call would be written, with each argument's full name as a state. One
            # of a single character is written as a symbol, in quotes if it needs them.
            spelled = (write_symbol(each) if len(each.state) == 1 else each.state for each in arguments)
            name = f"{name}({','.join(spelled)})"
            limits.CALL_LENGTH.enforce(len(name))
            limits.CALL_DEPTH.enforce(caller.depth + 1)
            # Two files may each have a routine of this name.
            self._names[key] = name = unused_name(name, self._taken)
            self._taken.add(name)
            place = f"in {shorten(name, 60)}, called at {line.path}:{line.number}"
            copy = RuleCopy(routine.scope, name, (place, *caller.calls[: _CALLS_SHOWN - 1]), caller.depth + 1)
            self.pending.append((copy, routine, dict(zip(routine.parameters, arguments, strict=True))))
        return self._names[key]

    def warn_of_slips(self, rules: Iterable[Statement]) -> None:
        """Warn of what expands without an error, but likely not as it was meant.

        A call that misses its routine is a state with no rules, where the machine would stop in silence. A
        variable without its braces is a symbol or a state like any other.

        `rules` has the line of every rule, once for each iteration and each copy.
        """
        for base, (state, line, token, scope) in self._entered.items():
            if base not in self._known and (hint := self._missed_call(state, token, scope)):
                message = f"{quoted(state)} calls no routine and has no rules, so the machine stops there"
                line.warn(token, message, hint)
        # All copies of a line share its tree, and the last that is given is enough.
        for line in {id(line.tree): line for line in rules if line.variables}.values():
            for token, word, is_symbol in _words(line):
                if word in (line.variables or ()) and (is_symbol or word not in self._known):
                    kind, spelling = ("symbol", f"'{word}'") if is_symbol else ("state", f'"{word}"')
                    hint = f"write `{{{word}}}` for the variable, or `{spelling}` for the {kind}"
                    line.warn(token, f"{quoted(word)} is a {kind} here, not the variable", hint)

    def _missed_call(self, state: str, written: Token, scope: Scope) -> str:
        """A hint for a state without rules that looks like a failed call, or "" if it does not look so.

        `written` is the word that led to the state, and `scope` is that of the file in which it stands.
        """
        base, routines = _base_name(state), scope.visible["routine"]
        # One character is never suspect, since it may be a symbol that was passed as an argument.
        if base == state:  # A name without brackets is suspect only if it is a routine's.
            return f"a call has brackets, as in `{base}(…)`" if len(base) > 1 and base in routines else ""
        if base not in routines and base in self._machine.visible["routine"]:
            return "an imported routine can call only what its own file defines or imports"
        # Brackets suggest a call if they hold a comma that was typed, and is not just a variable's value.
        # They also do in a file with routines, unless every routine is called and the name looks like a
        # result, such as `found(x)`.
        has_comma = "," in state and "," in written
        is_call = has_comma or (routines and (self._unused or not _HOLDS_A_RESULT.fullmatch(state)))
        unknown = f"define or import {quoted(base)}, or write the state in double quotes"
        return did_you_mean(base, routines) or (unknown if is_call else "")


def _call(copy: RuleCopy, token: Token) -> RoutineCall | None:
    """The call that a word spells, or None if it is a plain state's name. Without routines, none does."""
    if token.type != "WORD" or "(" not in token or not copy.scope.visible["routine"]:
        return None
    if not (call := call_in(token)) and copy.scope.find("routine", name := token.partition("(")[0]):
        raise TmnnError(f"this call of {quoted(name)} cannot be read", CALL_SHAPE)
    return call


def _check_call(call: RoutineCall, routine: Definition, language: str, line: Statement, word: Token) -> None:
    """Raise unless a machine in this language can call the routine so. `word` is the place of the call."""
    if routine.scope.language != language:
        message = f"the rules of {quoted(call.name)} are those of a .{routine.scope.language} file"
        raise TmnnError(message, "from such a file, only the sets can be used here")
    if len(call.arguments) != len(routine.parameters):
        wanted = f"{counted(len(routine.parameters), 'argument')}, not {len(call.arguments)}"
        raise TmnnError(f"{quoted(call.name)} takes {wanted}", f"it is `{first_token(routine.line.tree)}`")
    if "*" in call.arguments:
        message = "as an argument, `*` is a symbol like any other, not a wildcard"
        line.warn(word, message, "write `'*'` if that is meant")


def _plain_name(term: Term, variables: Variables | None) -> str:
    """A state's name as it is written. Spaces after the commas in its brackets do not count.

    If the name is just a parameter in braces, this is that very `Argument`.
    """
    # Parsing such a word as a call, and joining it again below, drops the spaces and quotes in its brackets.
    if isinstance(term, Token) and term.type == "WORD" and (" " in term or "'" in term):
        term = call_in(term) or term
    if isinstance(term, RoutineCall):
        arguments = ",".join(_plain_name(each, variables) for each in term.arguments)
        return f"{interpolated(term.name, variables)}({arguments})"
    if term.type == "QUOTED":  # Single quotes protect braces too.
        return unquoted(term)
    # `interpolated` computes what stands in braces: `q{n + 1}` is `q3` if n is 2, and `{n}` is the int 2.
    value = interpolated(unquoted(term) if term.type == "STRING" else str(term), variables)
    return value if isinstance(value, str) else str(value)


def _key(name: str) -> tuple[str, bool]:
    """A state's key in `RuleCopy.own`. It keeps a caller's `go`, passed in, apart from the routine's `go`."""
    return str(name), isinstance(name, Argument)


def _base_name(state: str) -> str:
    """What stands before a state's brackets: `add` for `add(0)`."""
    return state.partition("(")[0] or state


def _words(rule: Statement) -> Iterator[tuple[Token, str, bool]]:
    """The words of a rule that might be a variable without its braces, each as (token, word, is a symbol).

    They are its symbols of one character, the arguments in its states' brackets, and a next state without
    brackets. An argument counts as a symbol if it is one character, and otherwise as a state.
    """
    first, last = first_token(rule.tree), last_token(rule.tree)
    # A rule's first token is its state, and its last the next state. Its moves, such as `L`, are skipped.
    parts = (part for part in rule.tree.iter_subtrees() if part.data != "moves")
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
