"""This module flattens a JFLAP diagram, whose nodes may be diagrams themselves (building blocks).

Entering a block takes no step: it means entering the block's initial state. Inside, a state's own rules
are tried first, then those of its block, and so on outwards. So each innermost state becomes a state of
the flat machine, and takes all those rules, in that order.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import Span, shorten
from tmnn.levels.cases import (
    ANY_OTHER,
    Box,
    box_of,
    earlier_overlaps,
    first_match_boxes,
    meets,
    reads_of,
    without,
)
from tmnn.levels.machine import Rule

# The ids of the blocks that lead to a node, and then its own.
BlockPath = tuple[str, ...]

_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class StoringRule(Rule):
    """A rule on a single tape that stores the symbol it reads in a variable."""

    variable: str


@dataclass
class Vertex:
    """Its rules name states by their ids in the diagram."""

    name: str
    span: Span
    final: bool = False
    inner: "Graph | None" = None
    rules: list[Rule] = field(default_factory=list)


@dataclass
class Graph:
    nodes: dict[str, Vertex]
    initial: str

    @cached_property
    def size(self) -> int:
        """How many states it has once flattened."""
        return sum(node.inner.size if node.inner else 1 for node in self.nodes.values())

    @cached_property
    def depth(self) -> int:
        return 1 + max((node.inner.depth for node in self.nodes.values() if node.inner), default=0)

    @property
    def is_nondeterministic(self) -> bool:
        """Whether two rules of a node share a case. In JFLAP, no rule beats `~` or `!`."""
        return any(any(earlier_overlaps(_boxes(node.rules)[0])) for node in self.nodes.values())


def _boxes(rules: Sequence[Rule]) -> tuple[list[Box], frozenset[str]]:
    """The rules' boxes, and the alphabet that those are over."""
    named = (read.symbols for rule in rules for read in rule.reads)
    alphabet = frozenset([ANY_OTHER]).union(*named)
    limits.SYMBOLS.enforce(len(alphabet) - 1)
    return [box_of(rule.reads, alphabet) for rule in rules], alphabet


def _where_none_applies(outer: list[Rule], own: list[Rule]) -> list[Rule]:
    """A block's rules, narrowed to the cases that those of a state inside it leave."""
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


def flatten(graph: Graph, *, nondeterministic: bool) -> Flat:
    done = _Flattening(graph, nondeterministic)
    return Flat(done.rules, done.start, done.final, done.declared, nondeterministic)


class _Flattening:
    def __init__(self, graph: Graph, nondeterministic: bool) -> None:
        self._nondeterministic = nondeterministic
        self.rules: list[Rule] = []
        self.declared: dict[str, Span] = {}
        self._names: dict[BlockPath, str] = {}
        self._repeats: Counter[str] = Counter()
        self._considered = 0
        self._name(graph, (), "")
        self._add_rules(graph, (), [])
        self.start = self._names[graph.initial,]
        self.final = frozenset(self._names[id_,] for id_, node in graph.nodes.items() if node.final)

    def _name(self, graph: Graph, path: BlockPath, prefix: str) -> None:
        """JFLAP lets states share a name. A block goes by the name of the state that enters it."""
        for id_, node in graph.nodes.items():
            name = wanted = shorten(prefix + node.name, _LONGEST_NAME)
            if node.inner:
                self._name(node.inner, (*path, id_), f"{name}/")
                name = self._names[*path, id_, node.inner.initial]
            else:
                while name in self.declared:
                    self._repeats[wanted] += 1
                    name = f"{wanted}({self._repeats[wanted] + 1})"
                self.declared[name] = node.span
            self._names[*path, id_] = name

    def _add_rules(self, graph: Graph, path: BlockPath, outer: list[Rule]) -> None:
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
            self.rules += (replace(rule, state=self._names[*path, id_]) for rule in rules)
