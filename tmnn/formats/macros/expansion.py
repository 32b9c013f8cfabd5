"""Expanding a file into plain statements: loops are unrolled, and each call gets its own copy of its routine.

The machine's own rules come first, in order, and then each routine's, as it is called. So `seek(_, take)` is
a state like any other, which the routine's first rule leaves from, and entering it costs no step. Any other
state of that copy is named after it, as in `seek(_,take).back`.

Each statement that comes out has the tokens that were written, at their places, with values in place of the
expressions. Its line also says what the variables held, and which calls led there.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted, shorten
from tmnn.formats.macros.blocks import Block, read_blocks
from tmnn.formats.macros.expressions import Variables, expression, is_true
from tmnn.formats.macros.scopes import Definition, Importer, Scope, placed, require_variable, with_place
from tmnn.formats.macros.slips import MissedCalls
from tmnn.formats.macros.templates import Call, call_in, filled, value_of
from tmnn.formats.statements import Statement, filled_lines, stop_if_hopeless
from tmnn.formats.words import KnownRead, Line, edge, subtrees, tokens, write_symbol
from tmnn.levels.cases import Read

_HEADER_OR_TEST = re.compile(r'\s*(\w+:|test\s*")', re.IGNORECASE)
_CALLS_SHOWN = 4


class Argument(str):
    """A routine's argument. As a symbol it is its text, and as a state what that meant to the caller."""

    state: str


@dataclass
class _Copy:
    """The machine's own rules, or a routine's for one list of arguments.

    `own` has the full name of each state that its rules leave from. `calls` are the latest that led here.
    """

    scope: Scope
    name: str = ""
    calls: tuple[str, ...] = ()
    depth: int = 0
    own: dict[tuple[str, bool], str] = field(default_factory=dict)


class _Instance(NamedTuple):
    """A rule's line, with one setting of its variables. Outside any block there are none."""

    line: Line
    tree: Tree[Token]
    variables: Variables | None


def expand(text: str, path: str, language: str, faults: list[Diagnostic]) -> dict[str, list[Statement]]:
    """A file's headers, rules and tests. Faults of single lines add to `faults`, and others raise."""
    lines = filled_lines(text, path, "#", faults)
    limits.RULES.enforce(sum(not _HEADER_OR_TEST.match(line.text) for line in lines), path)
    try:
        blocks = read_blocks(lines, language)
        expansion = _Expansion(Importer(language, faults).scope_of(blocks, path))
        statements = expansion.statements(blocks)
    except TmnnError as error:
        raise TmnnError(list(dict.fromkeys([*faults, *error.diagnostics]))) from None
    faults += expansion.missed_calls.warnings()
    return statements


class _Expansion:
    def __init__(self, scope: Scope) -> None:
        self._machine = _Copy(scope)
        self._names: dict[tuple[object, ...], str] = {}
        self._taken: set[str] = set()
        self._pending: deque[tuple[_Copy, Definition, Variables]] = deque()
        self._reads: dict[int, KnownRead] = {}
        self.missed_calls = MissedCalls()
        self._rules = self._combinations = 0

    def statements(self, blocks: Sequence[Block]) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = {"header": [], "test": []}
        for block in blocks:
            if block.kind in found and block.tree:
                tree = self._header(block.line, block.tree) if block.kind == "header" else block.tree
                found[block.kind].append(Statement(block.line, tree))
            elif block.kind == "set" and block.tree:
                self._machine.scope.members(self._machine.scope.own["set", tokens(block.tree)[0][:-1]])
        found["rule"] = self._rules_of(self._machine, [b for b in blocks if b.kind in ("rule", "loop")], None)
        while self._pending:
            copy, routine, variables = self._pending.popleft()
            rules = self._rules_of(copy, routine.block.body, variables)
            if not rules and not routine.block.line.faults:
                message = f"{quoted(copy.name)} has no rules, so it cannot be entered"
                routine.block.line.fault(routine.name, message, "indent them below this line")
            found["rule"] += rules
        return found

    def _header(self, line: Line, tree: Tree[Token]) -> Tree[Token]:
        key, *values = (token for token in tokens(tree) if token.type != "COMMA")
        if key.casefold() in ("input:", "symbols:"):
            symbols = partial(self._machine.scope.symbols, line, variables=None)
            values = [_token(symbol, value) for value in values for symbol in symbols([value])]
        elif key.casefold() == "start:":
            values = [self._next_state(self._machine, _Instance(line, tree, None), value) for value in values]
        else:
            return tree
        return Tree(tree.data, [key, *values])

    def _rules_of(self, copy: _Copy, blocks: Sequence[Block], variables: Variables | None) -> list[Statement]:
        """All of a routine's own states must be known before any rule can say where it leads."""
        instances = list(self._unrolled(copy, blocks, variables))
        states = [self._leaving_state(copy, instance) for instance in instances]
        return [self._rule(copy, instance, state) for instance, state in zip(instances, states, strict=True)]

    def _unrolled(
        self, copy: _Copy, blocks: Sequence[Block], variables: Variables | None
    ) -> Iterator[_Instance]:
        context = "" if variables is None else _context(variables, copy)
        for block in blocks:
            line, tree = block.line.within(context), block.tree
            stop_if_hopeless(line.faults)
            if tree is None:
                continue
            if block.kind == "rule":
                self._rules += 1
                if self._rules > limits.RULES.most:
                    with placed(line, tokens(tree)[0]):
                        limits.RULES.enforce(self._rules)
                yield _Instance(line, tree, variables)
            elif block.kind != "loop":
                message = "only rules and loops can stand in a loop or a routine"
                raise with_place(TmnnError(message, "take its indentation away"), line, tree)
            elif not block.body:
                raise with_place(TmnnError("this loop has no rules", "indent them below it"), line, tree)
            else:
                for inner in self._settings(copy, line, tree, subtrees(tree), variables or {}):
                    yield from self._unrolled(copy, block.body, inner)

    def _settings(
        self,
        copy: _Copy,
        line: Line,
        loop: Tree[Token],
        bindings: Sequence[Tree[Token]],
        variables: Variables,
    ) -> Iterator[Variables]:
        """Each combination of a loop's variables that passes its condition.

        The last variable changes fastest.
        """
        if not bindings:
            for condition in tokens(loop):
                try:
                    if not is_true(expression(condition)(variables)):
                        return
                except TmnnError as error:
                    raise with_place(error, line.within(_context(variables, copy)), condition) from None
            yield variables
            return
        (name,), (choices,) = tokens(bindings[0]), subtrees(bindings[0])
        symbols = copy.scope.symbols(line, tokens(choices), variables)
        with placed(line, name):
            require_variable(name, list(variables))
            limits.NESTING.enforce(len(variables))
            self._combinations += len(symbols)
            limits.COMBINATIONS.enforce(self._combinations)
        for symbol in symbols:
            yield from self._settings(copy, line, loop, bindings[1:], {**variables, str(name): symbol})

    def _leaving_state(self, copy: _Copy, instance: _Instance) -> Token:
        token = tokens(instance.tree)[0]
        try:
            if (call := _call(copy, token)) and copy.scope.find("routine", call.name):
                message = f"{quoted(call.name)} is a routine, so no rule can leave it"
                raise TmnnError(message, "rename the state")
            name = self._plain_name(instance, token)
        except TmnnError as error:
            raise with_place(error, instance.line, token) from None
        self.missed_calls.leave(name)
        if copy.name:
            name = copy.own.setdefault(_key(name), f"{copy.name}.{name}" if copy.own else copy.name)
        return _token(name, token)

    def _rule(self, copy: _Copy, instance: _Instance, state: Token) -> Statement:
        """A rule's last token is its next state. Any other that is not read is a symbol, move or verb."""
        line, tree, variables = instance
        last = edge(tree, -1)

        def substituted(part: Token | Tree[Token]) -> Token | Tree[Token]:
            if isinstance(part, Tree):
                if part.data == "read":
                    return self._read(copy, instance, part)
                return Tree(part.data, list(map(substituted, part.children)))
            if part is last:
                return self._next_state(copy, instance, part)
            if variables is None or part.type != "WORD" or "{" not in part:
                return part
            try:
                return _token(str(filled(str(part), variables)), part)
            except TmnnError as error:
                raise with_place(error, line, part) from None

        return Statement(line, Tree(tree.data, [state, *map(substituted, tree.children[1:])]))

    def _read(self, copy: _Copy, instance: _Instance, read: Tree[Token]) -> Tree[Token]:
        if id(read) in self._reads:
            return self._reads[id(read)]
        parts = tokens(read)
        if not any(part.type == "WORD" and len(part) > 1 for part in parts):
            return read
        wildcard = parts[0].type == "ALL_BUT"
        symbols = copy.scope.symbols(instance.line, parts[wildcard:], instance.variables)
        known = KnownRead(read, Read(frozenset(symbols), wildcard))
        # A large set is often read in every turn of a loop, and those rules can share it.
        if not any("{" in part for part in parts):
            self._reads[id(read)] = known
        return known

    def _next_state(self, copy: _Copy, instance: _Instance, token: Token) -> Token:
        try:
            return _token(self._argument(copy, instance, _call(copy, token) or token).state, token)
        except TmnnError as error:
            raise with_place(error, instance.line, token) from None

    def _plain_name(self, instance: _Instance, term: Call | Token) -> str:
        """A state's name as it is written. Spaces after the commas in its brackets do not count."""
        if isinstance(term, Token) and term.type == "WORD" and (" " in term or "'" in term):
            term = call_in(term) or term
        if isinstance(term, Call):
            arguments = ",".join(self._plain_name(instance, each) for each in term.arguments)
            return f"{filled(term.name, instance.variables)}({arguments})"
        if term.type == "STRING":
            instance.line.word(term)  # This reports any unknown escape.
        value = value_of(term, instance.variables)
        return value if isinstance(value, str) else str(value)

    def _argument(self, copy: _Copy, instance: _Instance, term: Call | Token) -> Argument:
        """What a word means here, both as a symbol and as a state. A call is entered by this."""
        if isinstance(term, Call) and (routine := copy.scope.find("routine", term.name)):
            name = self._called(copy, instance, routine, term)
            state = name
        else:
            name = self._plain_name(instance, term)
            if not isinstance(name, Argument):
                self.missed_calls.enter(name, instance.line, edge(instance.tree, -1), copy.scope)
            state = copy.own.get(_key(name), name.state if isinstance(name, Argument) else name)
        argument = Argument(name)
        argument.state = state
        return argument

    def _called(self, caller: _Copy, instance: _Instance, routine: Definition, call: Call) -> str:
        if len(call.arguments) != len(routine.parameters):
            wanted = counted(len(routine.parameters), "argument")
            raise TmnnError(
                f"{quoted(call.name)} takes {wanted}, not {len(call.arguments)}", f"it is `{routine.name}`"
            )
        arguments = [self._argument(caller, instance, each) for each in call.arguments]
        key = id(routine.block), *((str(each), each.state) for each in arguments)
        if key not in self._names:
            spelled = (write_symbol(each) if len(each.state) == 1 else each.state for each in arguments)
            name = f"{call.name}({','.join(spelled)})"
            limits.CALL_LENGTH.enforce(len(name))
            limits.CALL_DEPTH.enforce(caller.depth + 1)
            # Two files may each have a routine of this name.
            while name in self._taken:
                name += "~"
            self._taken.add(name)
            self._names[key] = name
            place = f"in {shorten(name, 60)}, called at {instance.line.path}:{instance.line.number}"
            copy = _Copy(routine.scope, name, (place, *caller.calls[: _CALLS_SHOWN - 1]), caller.depth + 1)
            self._pending.append((copy, routine, dict(zip(routine.parameters, arguments, strict=True))))
        return self._names[key]


def _call(copy: _Copy, token: Token) -> Call | None:
    return call_in(token) if token.type == "WORD" and copy.scope.has_routines else None


def _key(name: str) -> tuple[str, bool]:
    """A caller's `go`, passed as an argument, is not the routine's own `go`."""
    return str(name), isinstance(name, Argument)


def _token(value: str, written: Token) -> Token:
    return Token.new_borrow_pos("VALUE", str(value), written)


def _context(variables: Variables, copy: _Copy) -> str:
    values = ", ".join([f"{name} = {shorten(str(value), 24)}" for name, value in variables.items()])
    earlier = [f"and {counted(copy.depth - len(copy.calls), 'call')} more"] * (copy.depth > len(copy.calls))
    return "; ".join(filter(None, [values, *copy.calls, *earlier]))
