"""Expanding a file into plain statements: loops are unrolled, and each call gets its own copy of its routine.

The machine's own rules come first, in order, and then each routine's, as it is called.

Each statement that comes out has the tokens that were written, at their places, with values in place of the
expressions. Its line also says what the variables held, and which calls led there.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import MOST_SHOWN, Diagnostic, TmnnError, quoted
from tmnn.formats.macros.blocks import VERDICT_HEADERS, Passage, read_blocks
from tmnn.formats.macros.expressions import Variables
from tmnn.formats.macros.loops import Budget, Loop
from tmnn.formats.macros.scopes import Importer, Scope, with_place
from tmnn.formats.macros.slips import Slips
from tmnn.formats.macros.states import Instance, RuleCopy, States, computed, context_of
from tmnn.formats.macros.templates import filled
from tmnn.formats.statements import Statement, filled_lines, stop_if_hopeless
from tmnn.formats.words import KnownRead, Line, edge, subtrees, tokens
from tmnn.levels.cases import Read

_HEADER_OR_TEST = re.compile(r'\s*(\w+:|test\s*")', re.IGNORECASE)


class _Draft(NamedTuple):
    """A rule whose states are known. All calls are followed before the rest is filled in, which is slower."""

    copy: RuleCopy
    instance: Instance
    state: Token
    next: Token


def expand(text: str, path: str, language: str, faults: list[Diagnostic]) -> dict[str, list[Statement]]:
    """A file's headers, rules and tests. Faults of single lines add to `faults`, and others raise."""
    lines = filled_lines(text, path, "#", faults)
    limits.RULES.enforce(sum(not _HEADER_OR_TEST.match(line.text) for line in lines), path)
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
    # More would make a file that has no error look like a hopeless one.
    faults += islice(expansion.slips.warnings(), MOST_SHOWN)
    return statements


class _Expander:
    def __init__(self, scope: Scope) -> None:
        self._machine = RuleCopy(scope)
        self._reads: dict[int, KnownRead] = {}
        self._budget = Budget()
        self.slips = Slips(scope)
        self._states = States(self._machine, self.slips)

    def statements(self, blocks: Sequence[Passage]) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = {"header": [], "test": []}
        for block in blocks:
            if block.kind in found and block.tree:
                tree = self._header(block.line, block.tree) if block.kind == "header" else block.tree
                found[block.kind].append(Statement(block.line, tree))
            elif block.kind == "set" and block.tree:
                self._machine.scope.members(self._machine.scope.own["set", tokens(block.tree)[0][:-1]])
        own = self._rules_of(self._machine, [b for b in blocks if b.kind in ("rule", "loop")], None)
        called = list(self._called_rules())
        _refuse_shared_states(own, called)
        return found | {"rule": list(filter(None, map(self._rule, own + called)))}

    def _called_rules(self) -> Iterator[_Draft]:
        while self._states.pending:
            copy, routine, variables = self._states.pending.popleft()
            rules = self._rules_of(copy, routine.block.body, variables)
            if not rules and not routine.block.line.faults:
                message = f"{quoted(copy.name)} has no rules, so it cannot be entered"
                routine.block.line.fault(routine.name, message, "indent them below this line")
            yield from rules

    def _header(self, line: Line, tree: Tree[Token]) -> Tree[Token]:
        key, *values = (token for token in tokens(tree) if token.type != "COMMA")
        if key.casefold() in ("input:", "symbols:"):
            symbols = partial(self._machine.scope.symbols, line, variables=None)
            values = [computed(symbol, value) for value in values for symbol in symbols([value])]
        elif key.casefold() == "start:":
            values = [self._states.next(self._machine, Instance(line, tree, None), value) for value in values]
        elif key.casefold() in VERDICT_HEADERS:
            values = [self._states.last(Instance(line, tree, None), value) for value in values]
        else:
            return tree
        return Tree(tree.data, [key, *values])

    def _rules_of(
        self, copy: RuleCopy, blocks: Sequence[Passage], variables: Variables | None
    ) -> list[_Draft]:
        """All of a routine's own states must be known before any rule can say where it leads."""
        instances = list(self._unrolled(copy, blocks, variables))
        states = [self._states.leaving(copy, instance) for instance in instances]
        return [
            _Draft(copy, instance, state, self._states.next(copy, instance, edge(instance.tree, -1)))
            for instance, state in zip(instances, states, strict=True)
        ]

    def _unrolled(
        self, copy: RuleCopy, blocks: Sequence[Passage], variables: Variables | None
    ) -> Iterator[Instance]:
        context = "" if variables is None else context_of(copy, variables)
        for block in blocks:
            line, tree = block.line.within(context), block.tree
            stop_if_hopeless(line.faults)
            if tree is None:
                continue
            if block.kind == "rule":
                first = edge(tree, 0)
                self._budget.spend(limits.RULES, 1, line, first)
                if variables is not None:
                    width = (edge(tree, -1).end_pos or 0) - (first.start_pos or 0)
                    self._budget.spend(limits.REPEATED_TEXT, width, line, first)
                    self.slips.rule(line, tree, variables)
                yield Instance(line, tree, variables)
            elif block.kind != "loop":
                message = "only rules and loops can stand in a loop or a routine"
                raise with_place(TmnnError(message, "take its indentation away"), line, tree)
            elif not block.body:
                raise with_place(TmnnError("this loop has no rules", "indent them below it"), line, tree)
            else:
                loop = Loop(block.line, tree, copy.scope, self._budget, partial(context_of, copy))
                for inner in loop.turns(variables or {}):
                    yield from self._unrolled(copy, block.body, inner)

    def _rule(self, draft: _Draft) -> Statement | None:
        """A rule's last token is its next state. Any other that is not read is a symbol, move or verb.

        There is no rule if a fault, which is on record, has left it nothing to read.
        """
        line, tree, variables = draft.instance
        last = edge(tree, -1)

        def substituted(part: Token | Tree[Token]) -> Token | Tree[Token]:
            if isinstance(part, Tree):
                if part.data == "read":
                    return self._read(draft.copy, draft.instance, part)
                return Tree(part.data, list(map(substituted, part.children)))
            if part is last:
                return draft.next
            if variables is None or part.type != "WORD" or "{" not in part:
                return part
            try:
                return computed(str(filled(str(part), variables)), part)
            except TmnnError as error:
                raise with_place(error, line, part) from None

        rule = Tree(tree.data, [draft.state, *map(substituted, tree.children[1:])])
        reads = subtrees(subtrees(rule)[0]) if line.faults else []
        if any(isinstance(read, KnownRead) and not read.read.symbols for read in reads):
            return None
        return Statement(line, rule)

    def _read(self, copy: RuleCopy, instance: Instance, read: Tree[Token]) -> Tree[Token]:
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
        self._budget.spend(limits.SYMBOLS_READ, len(symbols), instance.line, read)
        return known


def _refuse_shared_states(own: Sequence[_Draft], called: Sequence[_Draft]) -> None:
    """In quotes, the machine could name a routine's state, and the rules of the two would be mixed."""
    taken = {draft.state for draft in called}
    for _, instance, state, _ in own:
        if state in taken:
            message = f"{quoted(state)} is the name of a routine's state, so no other rule can leave it"
            raise with_place(TmnnError(message, "rename the state"), instance.line, state)
