"""Expanding a file into plain rules: loops are unrolled, and each call gets its own copy of its routine.

The machine's own rules come first, in order, and then each routine's, as it is called. `.tm` and `.pda`
differ only in what stands between a rule's arrow and its next state, and that part is left to their readers.

A *routine* is a block of rules with parameters, and a *call* is a next state such as `seek(a, done)`. A
`RuleCopy` (see `states.py`) stands for a routine with one list of arguments, or for the machine's own rules.
Its `bound` gives a line together with the values of the variables, and its `scope` has the sets and routines
that it can name. `States` gives states their full names, and queues in `pending` each copy that is called.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product, repeat, takewhile
from math import prod
from typing import Any, NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.machine.cases import Read
from tmnn.machine.language import words
from tmnn.machine.language.words import Line, Part, first_token, last_token, subtrees, tokens
from tmnn.machine.macros.blocks import Statement, read_blocks
from tmnn.machine.macros.expressions import Variables, expression, is_true
from tmnn.machine.macros.scopes import require_variable, scope_of
from tmnn.machine.macros.states import RuleCopy, States

HEADER_OR_TEST = re.compile(r'\s*(\w+:|test\s*")', re.IGNORECASE)
# A rule's line in one copy and one iteration, with the states that it leaves and enters.
_Instance = tuple[RuleCopy, Statement, str, str]


class PlainRule(NamedTuple):
    """A rule's line with its variables' values, its reads, and the other `fields` of a `BaseRule`."""

    line: Statement
    reads: tuple[Read, ...]
    fields: dict[str, Any]


class Expansion:
    """A "tm" or "pda" file, parsed. `faults` has the errors of single lines, and any other error is raised.

    `machine` stands for the file's own rules and headers, as opposed to a routine's.
    """

    def __init__(
        self, text: str, path: str, language: str, sieve: Callable[[list[Line]], list[Line]] = list
    ) -> None:
        """Read the file and its imports. The `sieve` may take out lines that the caller reads by itself."""
        self.path, self.faults = path, list[Diagnostic]()
        lines = words.content_lines(text, path, "#", self.faults)
        limits.RULES.enforce(sum(not HEADER_OR_TEST.match(line.text) for line in lines), path)
        self._statements = read_blocks(sieve(lines), language, self.faults)
        scope = scope_of(self._statements, path, language)
        self.machine, self.states = RuleCopy(scope), States(scope)
        # `_reads` has the reads that are the same in every iteration, by the `id` of their syntax trees.
        # `_spent` has the work that has been counted so far against each limit.
        self._reads: dict[int, Read] = {}
        self._spent: Counter[limits.Limit] = Counter()
        # `scope.own` has the sets and routines that this file defines, without those that it imports.
        for definition in scope.own:
            if definition.line.tree.data == "set":
                definition.members()  # This reports its errors, even if no rule uses it.
        # The grammar has the header `name:` as a kind of its own.
        if scope.own and not (self.faults or self.of_kind("rule", "loop", "header", "name")):
            hint = "`import` it from a machine, or enter a routine with `start:`"
            raise TmnnError(f"{path} holds sets or routines, but no rules of its own", hint)

    def of_kind(self, *kinds: str) -> list[Statement]:
        """The outermost statements that have these names in the grammar."""
        return [line for line in self._statements if line.tree.data in kinds]

    def rules(self) -> list[PlainRule]:
        """The rules that the file comes to, but for those with an error in a read.

        Read the headers first, since `start:` may call a routine. All calls are followed before any rule is
        made, which is slower, so that a file with too many rules is soon refused.
        """
        own, called = self._instances(self.machine, self.of_kind("rule", "loop"), None), []
        while self.states.pending:
            copy, routine, arguments = self.states.pending.popleft()
            called += (rules := self._instances(copy, routine.line.body, arguments))
            # A line that did not parse has no `tree.data`. It may be a rule, and has its error already.
            if not rules and all(line.tree.data for line in routine.line.body):
                message = f"{quoted(copy.name)} has no rules, so it cannot be entered"
                raise routine.line.error(routine.line.tree, message, "indent them below this line")
        taken = {state for _, _, state, _ in called}
        for _, line, state, _ in own:
            if state in taken:  # The rule can only have named it in quotes.
                message = f"{quoted(state)} is the name of a routine's state, so no other rule can leave it"
                raise line.error(first_token(line.tree), message, "rename the state")
        # A slip is a likely mistake, such as a variable without its braces. The last copy of a line gets the
        # warning, so reversing makes that the first iteration or call.
        self.states.warn_of_slips(line for _, line, _, _ in reversed(own + called))
        return words.attempt_each(self._plain, own + called, self.faults)

    def _instances(
        self, copy: RuleCopy, body: list[Statement], variables: Variables | None
    ) -> list[_Instance]:
        """The rules among these statements, with loops unrolled, each as (copy, line, state, next state).

        `variables` has a routine's arguments, or is None for the machine's own rules. All the states that the
        rules leave are named first. A next state belongs to this copy if it is one of those, and otherwise to
        the caller.
        """
        lines = list(self._unrolled(copy, body, variables))
        sources = [self.states.source(copy, line) for line in lines]
        targets = [self.states.target(copy, line, last_token(line.tree)) for line in lines]
        return list(zip(repeat(copy), lines, sources, targets))

    def _unrolled(
        self, copy: RuleCopy, body: list[Statement], variables: Variables | None
    ) -> Iterator[Statement]:
        """Each rule among these statements, once for each iteration of the loops around it."""
        for written in body:
            line, tree = written if variables is None else copy.bound(written, variables), written.tree
            if tree.data == "rule":
                first = first_token(tree)
                self._spend(limits.RULES, 1, line, first)
                width = (last_token(tree).end_pos or 0) - (first.start_pos or 0)
                self._spend(limits.REPEATED_TEXT, width, line, first)
                yield line
            elif tree.data == "loop" and line.body:
                for inner in self._iterations(copy, line, subtrees(tree), variables or {}):
                    yield from self._unrolled(copy, line.body, inner)
            elif tree.data == "loop":
                raise line.error(tree, "this loop has no rules", "indent them below it")
            elif tree.data:  # A line that did not parse has its error already.
                message = "only rules and loops can stand in a loop or a routine"
                raise line.error(tree, message, "take its indentation away")

    def _iterations(
        self, copy: RuleCopy, loop: Statement, bindings: Sequence[Tree[Token]], outer: Variables
    ) -> Iterator[Variables]:
        """The values of the variables in each iteration of a `for` line. The last variable changes fastest.

        `outer` has the variables that have values already, and `bindings` are the line's remaining parts such
        as `c in a..z`. The first of those is taken together with the next ones whose ranges use no variable,
        so that too many combinations are refused before any is made. The rest are left to a recursive call.
        """
        line, together = copy.bound(loop, outer), [bindings[0], *takewhile(_is_constant, bindings[1:])]
        names, ranges = list(outer), []
        for binding in together:
            # `tokens` and `subtrees` are a tree's direct children of each kind: here `c`, and `a..z`.
            (name,), (choices,) = tokens(binding), subtrees(binding)
            with line.locating(name):
                require_variable(name, names)
                limits.NESTING.enforce(len(names))
            names.append(str(name))
            ranges.append(copy.scope.symbols(line, tokens(choices)))
        count, rest = prod(map(len, ranges)), bindings[len(together) :]
        self._spend(limits.COMBINATIONS, count, line, name)
        # The loop's only token of its own is its `if`, which is tested once every variable has a value.
        if (condition := next(iter(tokens(loop.tree)), None)) and not rest:
            self._spend(limits.REPEATED_TEXT, count * len(condition), line, condition)
        for values in product(*ranges):
            variables = dict(zip(names, (*outer.values(), *values), strict=True))
            if rest:
                yield from self._iterations(copy, loop, rest, variables)
            elif not condition or _holds(condition, copy, loop, variables):
                yield variables

    def _spend(self, limit: limits.Limit, amount: int, line: Line, part: Part) -> None:
        """Count work against a limit for the whole file, and raise at this part of the line if it is past."""
        self._spent[limit] += amount
        if self._spent[limit] > limit.most:
            raise line.error(part, limit.message, limit.hint)

    def _plain(self, instance: _Instance) -> PlainRule:
        """The rule with its reads worked out. They are the first subtree of its line."""
        copy, line, state, target = instance
        written = subtrees(line.tree)[0]
        reads = [self._reads.get(id(read)) or self._read(copy, line, read) for read in subtrees(written)]
        places = {"span": line.span(line.tree, written), "next_span": line.span(last_token(line.tree))}
        return PlainRule(line, tuple(reads), {"state": state, "next": target, **places})

    def _read(self, copy: RuleCopy, line: Statement, tree: Tree[Token]) -> Read:
        """One read: `a|b` lists symbols, ranges and sets, `*` is any symbol, and `*!a|b` any but those."""
        wildcard = first_token(tree).type in ("STAR", "ALL_BUT")
        # This skips a leading `*` or `*!`.
        choices = tokens(tree)[wildcard:]
        read = Read(frozenset(copy.scope.symbols(line, choices)), wildcard)
        if _is_constant(tree):  # A large set is often read in every iteration, and those rules can share it.
            self._reads[id(tree)] = read
        # A range or a set can make a short line costly, so its symbols count against a limit.
        if len(read.symbols) > len(choices):
            self._spend(limits.SYMBOLS_READ, len(read.symbols), line, tree)
        return read


def _is_constant(part: Part) -> bool:
    """Whether this part of a line has no expression in it, and so depends on no variable."""
    return "{" not in part if isinstance(part, Token) else all(map(_is_constant, part.children))


def _holds(condition: Token, copy: RuleCopy, loop: Statement, variables: Variables) -> bool:
    """Whether the `if` of a loop holds for these variables.

    An error in it is placed at the condition, with the variables' values. Those are put into words only then,
    since that would be slow in every iteration.
    """
    try:
        return is_true(expression(str(condition))(variables))
    except TmnnError:
        with copy.bound(loop, variables).locating(condition):
            raise
