"""Expanding a file into plain statements: loops are unrolled, and each call gets its own copy of its routine.

The machine's own rules come first, in order, and then each routine's, as it is called.

Each statement that comes out has the tokens that were written, at their places, with values in place of the
expressions. Its line also says what the variables held, and which calls led there.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, product, takewhile
from math import prod
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import MOST_SHOWN, Diagnostic, TmnnError, quoted
from tmnn.machine.cases import Read
from tmnn.machine.language import words
from tmnn.machine.language.words import KnownRead, Line, Statement, first_token, last_token, subtrees, tokens
from tmnn.machine.macros.blocks import VERDICT_HEADERS, Block, read_blocks
from tmnn.machine.macros.expressions import Variables, expression, interpolated, is_true
from tmnn.machine.macros.scopes import Importer, Scope, require_variable
from tmnn.machine.macros.states import RuleCopy, RuleInstance, States, context_of, value_token

HEADER_OR_TEST = re.compile(r'\s*(\w+:|test\s*")', re.IGNORECASE)
Sieve = Callable[[list[Line]], list[Line]]


class _Pending(NamedTuple):
    """A rule whose states are known. All calls are followed before the rest is filled in, which is slower."""

    instance: RuleInstance
    state: Token
    next: Token


def expand(
    text: str, path: str, language: str, faults: list[Diagnostic], sieve: Sieve = list
) -> dict[str, list[Statement]]:
    """A file's headers, rules and tests. Faults of single lines add to `faults`, and others raise.

    The `sieve` may take out lines that the caller reads by itself.
    """
    lines = words.content_lines(text, path, "#", faults)
    limits.RULES.enforce(sum(not HEADER_OR_TEST.match(line.text) for line in lines), path)
    lines = sieve(lines)
    try:
        blocks = read_blocks(lines, language)
        scope = Importer(faults).scope_of(blocks, path, language)
        expansion = _Expander(scope)
        statements = expansion.statements(blocks)
    except TmnnError as error:
        raise TmnnError(list(dict.fromkeys([*faults, *error.diagnostics]))) from None
    if not (faults or statements["rule"] or statements["header"]) and scope.own:
        hint = "`import` it from a machine, or enter a routine with `start:`"
        raise TmnnError(f"{path} holds sets or routines, but no rules of its own", hint)
    # With more warnings than this, `stop_if_too_many` could refuse a file that has no error.
    faults += islice(expansion.states.lint.warnings(), MOST_SHOWN)
    return statements


class _Expander:
    """Expands one file. `_reads` keeps the worked-out reads that are the same in every iteration."""

    def __init__(self, scope: Scope) -> None:
        # `_machine` is the file's own rules, as opposed to a routine's. `_reads` is keyed by the `id` of a
        # read's syntax tree. `_spent` has the work that has been counted so far against each limit.
        self._machine = RuleCopy(scope)
        self._reads: dict[int, KnownRead] = {}
        self._spent: Counter[limits.Limit] = Counter()
        self.states = States(scope)

    def statements(self, blocks: Sequence[Block]) -> dict[str, list[Statement]]:
        """The plain statements of a file, by kind: "header", "rule" and "test"."""
        found: dict[str, list[Statement]] = {"header": [], "test": []}
        for block in blocks:
            if block.kind in found and block.tree:
                tree = self._header(block.line, block.tree) if block.kind == "header" else block.tree
                found[block.kind].append(Statement(block.line, tree))
            elif block.kind == "set" and block.tree:
                # Each set is worked out here only to report its errors, even if no rule uses it.
                self._machine.scope.members(self._machine.scope.own["set", tokens(block.tree)[0][:-1]])
        own = self._rules_of(self._machine, [b for b in blocks if b.kind in ("rule", "loop")], None)
        called = list(self._called_rules())
        _refuse_shared_states(own, called)
        return found | {"rule": list(filter(None, map(self._rule, own + called)))}

    def _called_rules(self) -> Iterator[_Pending]:
        """The rules of each routine that has been called, and of those that these call in turn."""
        while self.states.pending:
            copy, routine, variables = self.states.pending.popleft()
            rules = self._rules_of(copy, routine.block.body, variables)
            if not rules and not routine.block.line.faults:
                message = f"{quoted(copy.name)} has no rules, so it cannot be entered"
                routine.block.line.fault(routine.name, message, "indent them below this line")
            yield from rules

    def _header(self, line: Line, tree: Tree[Token]) -> Tree[Token]:
        """The header, with its ranges and sets spelled out as symbols, and its calls as states."""
        key, *values = (token for token in tokens(tree) if token.type != "COMMA")
        header = RuleInstance(self._machine, line, tree, None)
        if key.casefold() in ("input:", "symbols:"):
            symbols = partial(self._machine.scope.symbols, line, variables=None)
            values = [value_token(symbol, value) for value in values for symbol in symbols([value])]
        elif key.casefold() == "start:":
            values = [self.states.target(header, value) for value in values]
        elif key.casefold() in VERDICT_HEADERS:
            values = [value_token(self.states.define(header, value), value) for value in values]
        else:
            return tree
        return Tree(tree.data, [key, *values])

    def _rules_of(self, copy: RuleCopy, blocks: list[Block], variables: Variables | None) -> list[_Pending]:
        """The rules in these blocks, with loops unrolled and with the states that each leaves and enters.

        All the states that they leave are named first. A target is a state of this copy if it is one of
        those, and otherwise the caller's.
        """
        instances = list(self._unrolled(copy, blocks, variables))
        states = [self.states.source(instance) for instance in instances]
        targets = [self.states.target(instance, last_token(instance.tree)) for instance in instances]
        return list(map(_Pending, instances, states, targets))

    def _unrolled(
        self, copy: RuleCopy, blocks: Sequence[Block], variables: Variables | None
    ) -> Iterator[RuleInstance]:
        """Each rule in these blocks, once for each iteration of the loops around it."""
        context = "" if variables is None else context_of(copy, variables)
        for block in blocks:
            line, tree = block.line.within(context), block.tree
            words.stop_if_too_many(line.faults)
            if tree is None:
                continue
            if block.kind == "rule":
                first = first_token(tree)
                self._spend(limits.RULES, 1, line, first)
                if variables is not None:
                    width = (last_token(tree).end_pos or 0) - (first.start_pos or 0)
                    self._spend(limits.REPEATED_TEXT, width, line, first)
                    self.states.lint.saw_rule(line, tree, variables)
                yield RuleInstance(copy, line, tree, variables)
            elif block.kind != "loop":
                message = "only rules and loops can stand in a loop or a routine"
                raise line.error(tree, message, "take its indentation away")
            elif not block.body:
                raise line.error(tree, "this loop has no rules", "indent them below it")
            else:
                for inner in self._iterations(copy, block.line, tree, subtrees(tree), variables or {}):
                    yield from self._unrolled(copy, block.body, inner)

    def _iterations(
        self, copy: RuleCopy, line: Line, loop: Tree[Token], bindings: Sequence[Tree[Token]], outer: Variables
    ) -> Iterator[Variables]:
        """The values of the variables in each iteration of a `for` line. The last changes fastest.

        `bindings` are the `c in a..z` that have no value in `outer` yet. Those whose ranges are known now are
        taken together, so that too many combinations are refused before any of them is made.
        """
        place = line.within(context_of(copy, outer))
        together = [bindings[0], *takewhile(_is_constant, bindings[1:])]
        names, ranges = list(outer), []
        for binding in together:
            (name,), (choices,) = tokens(binding), subtrees(binding)
            with place.locating(name):
                require_variable(name, names)
                limits.NESTING.enforce(len(names))
            names.append(str(name))
            ranges.append(copy.scope.symbols(place, tokens(choices), outer))
        count, rest = prod(map(len, ranges)), bindings[len(together) :]
        self._spend(limits.COMBINATIONS, count, place, name)
        # The loop's only token of its own is its `if`, which is tested once every variable has a value.
        if (condition := next(iter(tokens(loop)), None)) and not rest:
            self._spend(limits.REPEATED_TEXT, count * len(condition), place, condition)
        for values in product(*ranges):
            variables = dict(zip(names, (*outer.values(), *values), strict=True))
            if rest:
                yield from self._iterations(copy, line, loop, rest, variables)
            elif not condition or _meets_condition(copy, line, condition, variables):
                yield variables

    def _spend(self, limit: limits.Limit, amount: int, line: Line, part: Token | Tree[Token]) -> None:
        """Count work against a limit for the whole file, and raise at this part of the line if it is past."""
        self._spent[limit] += amount
        if self._spent[limit] > limit.most:
            with line.locating(part):
                limit.enforce(self._spent[limit])

    def _rule(self, pending: _Pending) -> Statement | None:
        """The plain statement of a rule, with values in place of its expressions, ranges and sets.

        It is None if an error, which has been recorded, has left one of its reads with no symbols.
        """
        _, line, tree, variables = pending.instance
        last = last_token(tree)

        def substituted(part: Token | Tree[Token]) -> Token | Tree[Token]:
            """A part of the rule's tree, with its reads, its expressions and the next state filled in."""
            if isinstance(part, Tree):
                if part.data == "read":
                    return self._read(pending.instance, part)
                return Tree(part.data, list(map(substituted, part.children)))
            if part is last:
                return pending.next
            if variables is None or part.type != "WORD" or "{" not in part:
                return part
            with line.locating(part):
                return value_token(str(interpolated(str(part), variables)), part)

        rule = Tree(tree.data, [pending.state, *map(substituted, tree.children[1:])])
        # The rule's first subtree holds its reads. None of them can be empty unless there was a fault.
        reads = subtrees(subtrees(rule)[0]) if line.faults else []
        if any(isinstance(read, KnownRead) and not read.read.symbols for read in reads):
            return None
        return Statement(line, rule)

    def _read(self, instance: RuleInstance, read: Tree[Token]) -> Tree[Token]:
        """A read with its ranges, sets and expressions worked out. One that has none is returned as it is."""
        if id(read) in self._reads:
            return self._reads[id(read)]
        parts = tokens(read)
        if not any(part.type == "WORD" and len(part) > 1 for part in parts):
            return read
        # In `*!a|b`, the first token is the `*!`, and the symbols follow it.
        wildcard = parts[0].type == "ALL_BUT"
        symbols = instance.copy.scope.symbols(instance.line, parts[wildcard:], instance.variables)
        known = KnownRead(read, Read(frozenset(symbols), wildcard))
        # A large set is often read in every iteration of a loop, and those rules can share it.
        if not any("{" in part for part in parts):
            self._reads[id(read)] = known
        self._spend(limits.SYMBOLS_READ, len(symbols), instance.line, read)
        return known


def _refuse_shared_states(own: Sequence[_Pending], called: Sequence[_Pending]) -> None:
    """Raise if a rule of the machine leaves a routine's state, which it could name in quotes."""
    taken = {pending.state for pending in called}
    for instance, state, _ in own:
        if state in taken:
            message = f"{quoted(state)} is the name of a routine's state, so no other rule can leave it"
            raise instance.line.error(state, message, "rename the state")


def _is_constant(binding: Tree[Token]) -> bool:
    """Whether the range of a loop's variable has no expression in it, and so depends on no other variable."""
    return not any("{" in choice for choice in tokens(subtrees(binding)[0]))


def _meets_condition(copy: RuleCopy, line: Line, condition: Token, variables: Variables) -> bool:
    """Whether the `if` of a loop holds. The variables' values are spelled out only if that is an error."""
    try:
        return is_true(expression(str(condition))(variables))
    except TmnnError:
        with line.within(context_of(copy, variables)).locating(condition):
            raise
