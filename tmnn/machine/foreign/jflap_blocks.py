"""JFLAP's building blocks and variables, turned into plain states that take the same steps.

A block is a node that holds a whole graph. Entering it takes no step: it means entering the block's initial
state. Inside, a state's own rules are tried first, then those of its block, and so on outwards. So each
innermost state becomes a state of the flat machine, and takes all those rules, in that order.

The read `a,b}v` matches `a` or `b`, and stores it in `v`. From then on, a write of `v` writes what is stored.
A variable holds one of a few symbols, so a state can remember it: state `q` becomes `q[v=a]` and `q[v=b]`.
A state remembers only the variables that may yet be written, which keeps the copies few and leaves most
states their names.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import Span, shorten
from tmnn.machine.cases import (
    ANY_OTHER,
    Box,
    Read,
    box_of,
    earlier_overlaps,
    first_match_boxes,
    meets,
    reads_of,
    without,
)
from tmnn.machine.foreign.jflap_document import Graph
from tmnn.machine.foreign.one_way import Names
from tmnn.machine.turing import Rule

# The ids of the blocks that lead to a node, and then its own.
BlockPath = tuple[str, ...]

_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class StoringRule(Rule):
    """A rule on a single tape that stores the symbol it reads in a variable."""

    variable: str


def have_overlaps(rules: Sequence[Rule]) -> bool:
    """Whether two of these rules match the same symbols."""
    return any(earlier_overlaps(_boxes(rules)[0]))


def narrowed_to_first_match(rules: Sequence[Rule]) -> Iterator[list[Rule]]:
    """For each rule, copies of it that match just the cases which the earlier rules leave.

    Two rules that name exactly the same symbols are a choice that the author drew, so both stay whole.
    """
    boxes, alphabet = _boxes(rules)
    for rule, box, earlier in zip(rules, boxes, earlier_overlaps(boxes), strict=True):
        taken = [boxes[position] for position in earlier if rule.has_wildcard or boxes[position] != box]
        yield [replace(rule, reads=reads_of(piece, alphabet)) for piece in without(box, taken)]


def _boxes(rules: Sequence[Rule]) -> tuple[list[Box], frozenset[str]]:
    """For each rule the sets of symbols that it reads, and the alphabet of all that the rules name."""
    named = (read.symbols for rule in rules for read in rule.reads)
    alphabet = frozenset([ANY_OTHER]).union(*named)
    limits.SYMBOLS.enforce(len(alphabet) - 1)
    return [box_of(rule.reads, alphabet) for rule in rules], alphabet


def _where_none_applies(outer: list[Rule], own: list[Rule]) -> list[Rule]:
    """A block's rules, narrowed to the cases in which no rule of a state inside it matches."""
    boxes, alphabet = _boxes([*outer, *own])
    taken = boxes[len(outer) :]
    return [
        replace(rule, reads=reads_of(piece, alphabet))
        for rule, box in zip(outer, boxes, strict=False)
        for piece in without(box, [other for other in taken if meets(box, other)])
    ]


class Flat(NamedTuple):
    """A machine without blocks. `declared` has the place of each of its states."""

    rules: list[Rule]
    start: str
    final: frozenset[str]
    declared: dict[str, Span]
    nondeterministic: bool


class Flattening:
    """Makes a state of each innermost node of a graph, with its own rules and those of its blocks."""

    def __init__(self, graph: Graph, *, nondeterministic: bool) -> None:
        self._graph, self._nondeterministic = graph, nondeterministic
        self._rules: list[Rule] = []
        self._declared: dict[str, Span] = {}
        self._names: dict[BlockPath, str] = {}
        self._new_names = Names((), _LONGEST_NAME)
        self._considered = 0

    def result(self) -> Flat:
        graph = self._graph
        self._name_states(graph, (), "")
        self._add_rules(graph, (), [])
        final = frozenset(self._names[id_,] for id_, node in graph.nodes.items() if node.final)
        return Flat(self._rules, self._names[graph.initial,], final, self._declared, self._nondeterministic)

    def _name_states(self, graph: Graph, path: BlockPath, prefix: str) -> None:
        """Give each node a unique name, as in `copy/q0`. A block takes that of its initial state."""
        for id_, node in graph.nodes.items():
            if node.inner:
                self._name_states(node.inner, (*path, id_), shorten(prefix + node.name, _LONGEST_NAME) + "/")
                name = self._names[*path, id_, node.inner.initial]
            else:
                name = self._new_names.new(prefix + node.name)
                self._declared[name] = node.span
            self._names[*path, id_] = name

    def _add_rules(self, graph: Graph, path: BlockPath, outer: list[Rule]) -> None:
        """Add the rules of the graph at this path. `outer` are those of the blocks around it, innermost
        first.
        """
        for id_, node in graph.nodes.items():
            rules = [replace(rule, next=self._names[*path, rule.next]) for rule in node.rules]
            # Where all matching rules apply, their order can no longer put the inner ones first.
            rules += _where_none_applies(outer, rules) if self._nondeterministic else outer
            if node.inner:
                self._add_rules(node.inner, (*path, id_), rules)
                continue
            self._considered += len(rules)
            limits.RULES.enforce(self._considered)
            if outer and not self._nondeterministic:
                pieces = first_match_boxes(_boxes(rules)[0])
                rules = [rule for rule, fires in zip(rules, pieces, strict=True) if fires]
            self._rules += (replace(rule, state=self._names[*path, id_]) for rule in rules)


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
    """Makes a copy of each state for every setting of the variables with which it can be reached."""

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
        """The plain rules of one copy of a state. They lead to copies that remember what was stored."""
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
