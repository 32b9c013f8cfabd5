"""The names of states, and the copies of routines that they call for.

`seek(_, take)` is a state like any other, which the routine's first rule leaves from, so entering it costs no
step. Any other state of that copy is named after it, as in `seek(_,take).back`.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, quoted, shorten
from tmnn.formats.macros.expressions import Variables
from tmnn.formats.macros.scopes import Definition, Scope, placed, with_place
from tmnn.formats.macros.slips import Slips
from tmnn.formats.macros.templates import CALL_SHAPE, RoutineCall, call_in, filled, value_of
from tmnn.formats.words import Line, tokens, write_symbol
from tmnn.levels.automaton import unused_name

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


class Instance(NamedTuple):
    """A rule's line, with one setting of its variables. Outside any block there are none."""

    line: Line
    tree: Tree[Token]
    variables: Variables | None


class States:
    """`pending` has the copies that have been called, but whose rules have not been made yet."""

    def __init__(self, machine: RuleCopy, slips: Slips) -> None:
        self._machine, self._slips = machine, slips
        self._names: dict[tuple[object, ...], str] = {}
        self._taken: set[str] = set()
        self.pending: deque[tuple[RuleCopy, Definition, Variables]] = deque()

    def leaving(self, copy: RuleCopy, instance: Instance) -> Token:
        token = tokens(instance.tree)[0]
        try:
            if (call := _call(copy, token)) and copy.scope.find("routine", call.name):
                message = f"{quoted(call.name)} is a routine, so no rule can leave it"
                raise TmnnError(message, "rename the state")
            name = self._plain_name(instance, token)
        except TmnnError as error:
            raise with_place(error, instance.line, token) from None
        self._slips.know(name)
        if copy.name:
            name = copy.own.setdefault(_key(name), f"{copy.name}.{name}" if copy.own else copy.name)
        return computed(name, token)

    def last(self, instance: Instance, token: Token) -> Token:
        with placed(instance.line, token):
            name = self._plain_name(instance, token)
        self._slips.know(name)
        return computed(name, token)

    def next(self, copy: RuleCopy, instance: Instance, token: Token) -> Token:
        try:
            return computed(self._argument(copy, instance, _call(copy, token) or token, token).state, token)
        except TmnnError as error:
            raise with_place(error, instance.line, token) from None

    def _plain_name(self, instance: Instance, term: RoutineCall | Token) -> str:
        """A state's name as it is written. Spaces after the commas in its brackets do not count."""
        if isinstance(term, Token) and term.type == "WORD" and (" " in term or "'" in term):
            term = call_in(term) or term
        if isinstance(term, RoutineCall):
            arguments = ",".join(self._plain_name(instance, each) for each in term.arguments)
            return f"{filled(term.name, instance.variables)}({arguments})"
        if term.type == "STRING":
            instance.line.word(term)  # This reports any unknown escape.
        value = value_of(term, instance.variables)
        return value if isinstance(value, str) else str(value)

    def _argument(
        self, copy: RuleCopy, instance: Instance, term: RoutineCall | Token, word: Token
    ) -> Argument:
        """What a part of a word means here, both as a symbol and as a state. A call is entered by this."""
        if isinstance(term, RoutineCall) and (routine := copy.scope.find("routine", term.name)):
            name = self._called(copy, instance, routine, term, word)
            state = name
        else:
            name = self._plain_name(instance, term)
            is_quoted = isinstance(term, Token) and term.type in ("STRING", "QUOTED")
            if not is_quoted and not isinstance(name, Argument):
                self._slips.enter(name, instance.line, word, copy.scope)
            state = copy.own.get(_key(name), name.state if isinstance(name, Argument) else name)
        argument = Argument(name)
        argument.state = state
        return argument

    def _called(
        self, caller: RuleCopy, instance: Instance, routine: Definition, call: RoutineCall, word: Token
    ) -> str:
        if (language := routine.scope.language) != self._machine.scope.language:
            message = f"the rules of {quoted(call.name)} are those of a .{language} file"
            raise TmnnError(message, "from such a file, only the sets can be used here")
        self._slips.call(call, instance.line, word)
        if len(call.arguments) != len(routine.parameters):
            wanted = counted(len(routine.parameters), "argument")
            raise TmnnError(
                f"{quoted(call.name)} takes {wanted}, not {len(call.arguments)}", f"it is `{routine.name}`"
            )
        arguments = [self._argument(caller, instance, each, word) for each in call.arguments]
        key = id(routine.block), *((str(each), each.state) for each in arguments)
        if key not in self._names:
            spelled = (write_symbol(each) if len(each.state) == 1 else each.state for each in arguments)
            name = f"{call.name}({','.join(spelled)})"
            limits.CALL_LENGTH.enforce(len(name))
            limits.CALL_DEPTH.enforce(caller.depth + 1)
            # Two files may each have a routine of this name.
            name = unused_name(name, self._taken)
            self._taken.add(name)
            self._names[key] = name
            place = f"in {shorten(name, 60)}, called at {instance.line.path}:{instance.line.number}"
            copy = RuleCopy(routine.scope, name, (place, *caller.calls[: _CALLS_SHOWN - 1]), caller.depth + 1)
            self.pending.append((copy, routine, dict(zip(routine.parameters, arguments, strict=True))))
        return self._names[key]


def _call(copy: RuleCopy, token: Token) -> RoutineCall | None:
    if token.type != "WORD" or not copy.scope.has_routines or "(" not in token:
        return None
    if not (call := call_in(token)) and copy.scope.find("routine", name := token.partition("(")[0]):
        raise TmnnError(f"this call of {quoted(name)} cannot be read", CALL_SHAPE)
    return call


def _key(name: str) -> tuple[str, bool]:
    """A caller's `go`, passed as an argument, is not the routine's own `go`."""
    return str(name), isinstance(name, Argument)


def computed(value: str, written: Token) -> Token:
    return Token.new_borrow_pos("VALUE", str(value), written)


def context_of(copy: RuleCopy, variables: Variables) -> str:
    values = ", ".join([f"{name} = {shorten(str(value), 24)}" for name, value in variables.items()])
    earlier = [f"and {counted(copy.depth - len(copy.calls), 'call')} more"] * (copy.depth > len(copy.calls))
    return "; ".join(filter(None, [values, *copy.calls, *earlier]))
