"""This module flattens a JFLAP diagram, whose nodes may be diagrams themselves (building blocks).

Entering a block takes no step: it means entering the block's initial state. Inside, a state's own rules
are tried first, then those of its block, and so on outwards. So each innermost state becomes a state of
the flat machine, and takes all those rules, in that order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import Span, shorten
from tmnn.formats.foreign.jflap_document import Graph
from tmnn.formats.foreign.one_way import Names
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
