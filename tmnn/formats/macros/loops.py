"""The turns of a `for` loop, and the count of work that keeps an expansion from going on for minutes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product, takewhile
from math import prod
from typing import NamedTuple

from lark import Token, Tree

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.formats.macros.expressions import Variables, expression, is_true
from tmnn.formats.macros.scopes import Scope, placed, require_variable, with_place
from tmnn.formats.words import Line, subtrees, tokens


class Budget:
    """How much of each limit one expansion has used."""

    def __init__(self) -> None:
        self._spent: dict[limits.Limit, int] = {}

    def spend(self, limit: limits.Limit, amount: int, line: Line, part: Token | Tree[Token]) -> None:
        self._spent[limit] = spent = self._spent.get(limit, 0) + amount
        if spent > limit.most:
            with placed(line, part):
                limit.enforce(spent)


class Loop(NamedTuple):
    """A `for` line. `context` says what a message should tell of some values of its variables."""

    line: Line
    tree: Tree[Token]
    scope: Scope
    budget: Budget
    context: Callable[[Variables], str]

    def turns(self, outer: Variables) -> Iterator[Variables]:
        """Each combination that passes the condition. The last variable changes fastest."""
        combinations = self._combinations(subtrees(self.tree), outer)
        return filter(self._passes, combinations) if tokens(self.tree) else combinations

    def _combinations(self, bindings: Sequence[Tree[Token]], outer: Variables) -> Iterator[Variables]:
        """Ranges that do not depend on each other are counted before their first turn."""
        line = self.line.within(self.context(outer))
        together = [bindings[0], *takewhile(_is_fixed, bindings[1:])]
        names, ranges = list(outer), []
        for binding in together:
            (name,), (choices,) = tokens(binding), subtrees(binding)
            with placed(line, name):
                require_variable(name, names)
                limits.NESTING.enforce(len(names))
            names.append(str(name))
            ranges.append(self.scope.symbols(line, tokens(choices), outer))
        count = prod(map(len, ranges))
        self.budget.spend(limits.COMBINATIONS, count, line, name)
        if not (rest := bindings[len(together) :]):
            for condition in tokens(self.tree):
                self.budget.spend(limits.REPEATED_TEXT, count * len(condition), line, condition)
        for values in product(*ranges):
            variables = dict(zip(names, (*outer.values(), *values), strict=True))
            yield from self._combinations(rest, variables) if rest else [variables]

    def _passes(self, variables: Variables) -> bool:
        condition = self.tree.children[-1]
        try:
            return is_true(expression(str(condition))(variables))
        except TmnnError as error:
            raise with_place(error, self.line.within(self.context(variables)), condition) from None


def _is_fixed(binding: Tree[Token]) -> bool:
    return not any("{" in choice for choice in tokens(subtrees(binding)[0]))
