"""JFLAP's building blocks and variables, turned into plain states that take the same steps.

A block is a node that holds a whole graph. Entering it takes no step: it means entering the block's initial
state. Inside, a state's own rules are tried first, then those of its block, and so on outwards. So each
innermost state becomes a state of the flat machine, and takes all those rules, in that order.

The read `a,b}v` matches `a` or `b`, and stores it in `v`. From then on, a write of `v` writes what is stored.
A variable holds one of a few symbols, so a state can remember it: state `q` becomes `q[v=a]` and `q[v=b]`.
A state remembers only the variables that may yet be written, which keeps the copies few and leaves most
states their names. Each copy is shown as the state that was drawn, and its rules as the transitions.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import Span, shorten
from tmnn.machine.automaton import Origin, unused_name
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
from tmnn.machine.language.words import write_reads, write_writes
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
    """A machine without blocks. `declared` has the place of each state, and `shown` what a copy is of."""

    rules: list[Rule]
    start: str
    final: frozenset[str]
    declared: dict[str, Span]
    nondeterministic: bool  # whether all the rules that match apply, and not just the first
    shown: Mapping[str, str] = {}


def flattened(whole: Graph, *, nondeterministic: bool) -> Flat:
    """A state for each innermost node of a graph, with its own rules and those of its blocks."""
    names: dict[BlockPath, str] = {}
    declared, new_names, considered = {}, Names((), _LONGEST_NAME), 0

    def name_states(graph: Graph, path: BlockPath, prefix: str) -> None:
        """Give each node a unique name, as in `copy/q0`. A block takes that of its initial state."""
        for id_, node in graph.nodes.items():
            if node.inner:
                name_states(node.inner, (*path, id_), shorten(prefix + node.name, _LONGEST_NAME) + "/")
                names[*path, id_] = names[*path, id_, node.inner.initial]
            else:
                names[*path, id_] = name = new_names.new(prefix + node.name)
                declared[name] = node.span

    def rules_of(graph: Graph, path: BlockPath, outer: list[Rule]) -> Iterator[Rule]:
        """The rules of the graph at this path. `outer` are those of the blocks around it, innermost first."""
        nonlocal considered
        for id_, node in graph.nodes.items():
            rules = [replace(rule, next=names[*path, rule.next]) for rule in node.rules]
            # Where all matching rules apply, their order can no longer put the inner ones first.
            rules += _where_none_applies(outer, rules) if nondeterministic else outer
            if node.inner:
                yield from rules_of(node.inner, (*path, id_), rules)
                continue
            limits.RULES.enforce(considered := considered + len(rules))
            if outer and not nondeterministic:
                rules = list(compress(rules, first_match_boxes(_boxes(rules)[0])))
            yield from (replace(rule, state=names[*path, id_]) for rule in rules)

    name_states(whole, (), "")
    final = frozenset(names[id_,] for id_, node in whole.nodes.items() if node.final)
    return Flat(list(rules_of(whole, (), [])), names[whole.initial,], final, declared, nondeterministic)


_RULES = limits.Limit(
    limits.RULES.most, "rules, once variables are spelled out", "use fewer variables at once"
)


def without_variables(flat: Flat) -> Flat:
    """A machine that takes the same steps, with a copy of each state for every setting that can reach it.

    A setting gives variables their symbols. A rule that stores leads to the copy that remembers the symbol,
    and a copy writes what it remembers in place of the variable.
    """
    if not any(isinstance(rule, StoringRule) for rule in flat.rules):
        return flat
    needed, rules_of = _needed_variables(flat.rules), defaultdict(list)
    for rule in flat.rules:
        rules_of[rule.state].append(rule)
    # `names` has the name of each copy, by its state and its values, as in ("q", "v=a"). `pending` has the
    # copies that await their rules, each with the symbol that it remembers for each variable.
    names: dict[tuple[str, str], str] = {}
    pending: list[tuple[str, dict[str, str]]] = []
    rules, declared, shown, reached = [], dict(flat.declared), {}, set()

    def copy_of(state: str, memory: dict[str, str]) -> str:
        """The name of the state that remembers what it needs of these values. A new one awaits its rules."""
        kept = {variable: memory[variable] for variable in sorted(memory.keys() & needed[state])}
        values = ",".join(map("=".join, kept.items()))
        if (state, values) not in names:
            names[state, values] = name = unused_name(f"{state}[{values}]", declared) if kept else state
            declared[name], shown[name] = declared[state], state
            reached.add(state)
            pending.append((name, kept))
        return names[state, values]

    # A state that the start does not lead to is kept, so that it gets its warning.
    for root in [flat.start, *flat.declared]:
        if root not in reached:
            copy_of(root, {})
        for name, remembered in pending:
            for rule, read, stored in _cases(rules_of[shown[name]], flat.nondeterministic):
                memory = remembered | stored  # a rule stores before it writes
                following = copy_of(rule.next, memory)
                writes = tuple(write and memory.get(write, write) for write in rule.writes)
                plain = Rule(state=name, reads=(read,), writes=writes, moves=rule.moves, next=following)
                rules.append(replace(plain, span=rule.span, origins=(_as_drawn(rule),)))
            _RULES.enforce(len(rules))
        pending.clear()
    copies = {name: state for name, state in shown.items() if name != state}
    declared = {name: declared[name] for name in shown}
    final = frozenset(name for name, state in shown.items() if state in flat.final)
    return flat._replace(rules=rules, final=final | flat.final, declared=declared, shown=copies)


def _as_drawn(rule: Rule) -> Origin:
    """The transition that a rule on one tape stands for, labelled as in `a,b}v → x, R`."""
    reads = write_reads(rule.reads)
    if isinstance(rule, StoringRule):
        reads = f"{','.join(sorted(rule.reads[0].symbols))}}}{rule.variable}"
    label = f"{reads} → {write_writes(rule.writes)}, {rule.moves[0]}"
    return Origin(rule.state, rule.next, label, f"{rule.state} → {rule.next}: {label}", rule.span)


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
    """For each state, the variables that some path from it writes before it stores them anew.

    This is liveness analysis: each write is followed backwards along the rules, up to those that store it.
    """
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
