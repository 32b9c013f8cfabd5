"""This module turns JFLAP's variables into states.

The read `a,b}v` matches `a` or `b`, and stores it in `v`. From then on, a write of `v` writes what is stored.
A variable holds one of a few symbols, so a state can remember it: state `q` becomes `q[v=a]` and `q[v=b]`.
A state remembers only the variables that may yet be written, which keeps the copies few and leaves most
states their names.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from tmnn import limits
from tmnn.formats.foreign.jflap_graph import Flat, StoringRule
from tmnn.levels.cases import Read
from tmnn.levels.machine import Rule

_RULES = limits.Limit(
    limits.RULES.most, "rules, once variables are spelled out", "use fewer variables at once"
)


class _Copy(NamedTuple):
    """A state, with the variables that it remembers and their values."""

    state: str
    memory: tuple[tuple[str, str], ...] = ()


def without_variables(flat: Flat) -> Flat:
    """A machine that takes the same steps, with plain rules alone."""
    if not any(isinstance(rule, StoringRule) for rule in flat.rules):
        return flat
    return _Expansion(flat).result()


class _Expansion:
    def __init__(self, flat: Flat) -> None:
        self._flat = flat
        self._needed = _needed_variables(flat.rules)
        self._rules_of: dict[str, list[Rule]] = defaultdict(list)
        for rule in flat.rules:
            self._rules_of[rule.state].append(rule)
        self._names: dict[_Copy, str] = {}
        self._taken = set(flat.declared)
        self._reached: set[str] = set()
        self._pending: deque[_Copy] = deque()

    def result(self) -> Flat:
        rules: list[Rule] = []
        # A state that the start does not lead to is kept, so that it gets its warning.
        for state in [self._flat.start, *self._flat.declared]:
            if state not in self._reached:
                self._name(_Copy(state))
            while self._pending:
                rules += self._rules(self._pending.popleft())
                _RULES.enforce(len(rules))
        final = frozenset(name for copy, name in self._names.items() if copy.state in self._flat.final)
        declared = {name: self._flat.declared[copy.state] for copy, name in self._names.items()}
        return self._flat._replace(rules=rules, final=final, declared=declared)

    def _rules(self, copy: _Copy) -> Iterator[Rule]:
        for rule, read, stored in _cases(self._rules_of[copy.state], self._flat.nondeterministic):
            memory = dict(copy.memory) | stored  # a rule stores before it writes
            kept = sorted(item for item in memory.items() if item[0] in self._needed[rule.next])
            (write,) = rule.writes
            yield Rule(
                state=self._names[copy],
                reads=(read,),
                writes=(write and memory.get(write, write),),
                moves=rule.moves,
                next=self._name(_Copy(rule.next, tuple(kept))),
                span=rule.span,
            )

    def _name(self, copy: _Copy) -> str:
        """The copy's name. A copy that is new also joins those whose rules are still to be made."""
        if copy not in self._names:
            name = copy.state
            if copy.memory:
                name += f"[{','.join(map('='.join, copy.memory))}]"
                while name in self._taken:
                    name += "'"
            self._names[copy] = name
            self._taken.add(name)
            self._reached.add(copy.state)
            self._pending.append(copy)
        return self._names[copy]


def _cases(rules: list[Rule], all_apply: bool) -> Iterator[tuple[Rule, Read, dict[str, str]]]:
    """One state's rules, each with a read and what it stores. A storing rule has a case for each symbol."""
    for position, rule in enumerate(rules):
        if not isinstance(rule, StoringRule):
            yield rule, rule.reads[0], {}
            continue
        for symbol in sorted(rule.reads[0].symbols):
            # The rules inside a block come before the block's own, and may take some of its symbols.
            if all_apply or not any(symbol in earlier.reads[0] for earlier in rules[:position]):
                yield rule, Read.of(symbol), {rule.variable: symbol}


def _needed_variables(rules: list[Rule]) -> dict[str, set[str]]:
    """For each state, the variables that some path from it writes before it stores them anew."""
    arriving: dict[str, list[Rule]] = defaultdict(list)
    for rule in rules:
        arriving[rule.next].append(rule)
    variables = {rule.variable for rule in rules if isinstance(rule, StoringRule)}
    needed: dict[str, set[str]] = defaultdict(set)
    pending = [(rule, write) for rule in rules for write in rule.written() if write in variables]
    while pending:
        rule, variable = pending.pop()
        stores = isinstance(rule, StoringRule) and rule.variable == variable
        if not stores and variable not in needed[rule.state]:
            needed[rule.state].add(variable)
            pending += ((earlier, variable) for earlier in arriving[rule.state])
    return needed
