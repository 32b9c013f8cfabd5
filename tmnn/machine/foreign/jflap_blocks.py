"""JFLAP's building blocks and variables, turned into plain states that take the same steps.

A block is a node that holds a whole graph. Entering it takes no step: it means entering the block's initial
state. Inside, a state's own rules are tried first, then those of its block, and so on outwards. So each
innermost state becomes a state of the flat machine, and takes all those rules, the outer ones narrowed.

The read `a,b}v` matches `a` or `b`, and stores it in `v`. From then on, a write of `v` writes what is stored.
A variable holds one of a few symbols, so a state can remember it: state `q` becomes `q[v=a]` and `q[v=b]`.
A state remembers only the variables that may yet be written, which keeps the copies few and leaves most
states their names. Each copy is shown as the state that was drawn, and its rules as the transitions.

A *case* is one symbol for each tape, and a *box* is a set of symbols for each (see `cases.py`). To *narrow* a
rule is to take out of it the cases that other rules match.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from tmnn import limits
from tmnn.diagnostics import Span, shorten
from tmnn.machine.automaton import Origin, breadth_first, grouped, unused_name
from tmnn.machine.cases import ANY_OTHER, Read, box_of, earlier_overlaps, reads_of, without
from tmnn.machine.foreign.jflap_document import Graph
from tmnn.machine.foreign.one_way import Names
from tmnn.machine.language.words import write_reads, write_writes
from tmnn.machine.machine import Machine, Rule
from tmnn.model.lowering import Lowering

# The ids of the blocks that lead to a node, and then its own.
BlockPath = tuple[str, ...]
# Where the file declares each state.
Places = dict[str, Span]

_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class StoringRule(Rule):
    """A rule on a single tape that stores the symbol it reads in a variable."""

    variable: str


def narrowed(rules: Sequence[Rule], yields_to: Callable[[int, int], bool]) -> Iterator[list[Rule]]:
    """For each rule, copies of it that match just the cases which the earlier rules leave.

    `yields_to(later, earlier)` is asked about the positions of two rules that overlap. If not, both apply.
    """
    # `ANY_OTHER` stands for the symbols that no rule names, so that a wildcard is still one afterwards.
    alphabet = frozenset([ANY_OTHER]).union(*(read.symbols for rule in rules for read in rule.reads))
    limits.SYMBOLS.enforce(len(alphabet) - 1)
    boxes = [box_of(rule.reads, alphabet) for rule in rules]
    # `overlapping` has the positions of the earlier rules that share a case with this one. `without` cuts
    # their cases out of its box, which leaves disjoint boxes.
    for later, overlapping in enumerate(earlier_overlaps(boxes)):
        pieces = without(boxes[later], [boxes[each] for each in overlapping if yields_to(later, each)])
        yield [replace(rules[later], reads=reads_of(piece, alphabet)) for piece in pieces]


def _with_outer(own: list[Rule], outer: list[Rule]) -> list[Rule]:
    """A state's own rules, and those of the blocks around it for the cases that its own leave."""
    return list(chain(*narrowed(own + outer, lambda later, earlier: earlier < len(own) <= later)))


def flattened(whole: Graph, tapes: int, blank: str) -> tuple[Machine, Places]:
    """The machine with a state for each innermost node, and the place where the file declares each state.

    The machine is marked as nondeterministic, since any rules that still overlap are a choice.
    """
    names: dict[BlockPath, str] = {}
    # `new_names` makes each name unique, with none taken so far. `considered` counts rules, for the limit.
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
            # As they were parsed, a node's rules have as `next` the id of a node in the same graph.
            rules = _with_outer([replace(rule, next=names[*path, rule.next]) for rule in node.rules], outer)
            if node.inner:
                yield from rules_of(node.inner, (*path, id_), rules)
            else:
                limits.RULES.enforce(considered := considered + len(node.rules) + len(outer))
                yield from (replace(rule, state=names[*path, id_]) for rule in rules)

    name_states(whole, (), "")
    # As in JFLAP, the final states inside a block do not count.
    final = frozenset(names[id_,] for id_, node in whole.nodes.items() if node.final)
    rules, start = tuple(rules_of(whole, (), [])), names[whole.initial,]
    flat = Machine(rules=rules, start=start, tapes=tapes, blank=blank, accept=final, nondeterministic=True)
    return flat, declared


_RULES = limits.RULES._replace(what="rules, once variables are spelled out", hint="use fewer at once")


def without_variables(flat: Machine, places: Places) -> tuple[Machine, Places]:
    """A machine that takes the same steps, with a copy of each state for every setting that can reach it.

    A setting gives variables their symbols. A rule that stores leads to the copy that remembers the symbol,
    and a copy writes what it remembers in place of the variable. `places` says where the file declares each
    state, and the same is returned for the copies.
    """
    if not (variables := {rule.variable for rule in flat.rules if isinstance(rule, StoringRule)}):
        return flat, places
    needed = _needed_variables(flat.rules, variables)
    # `names` has the name of each copy, by its state and its values, as in ("q", "v=a"). `pending` has the
    # copies that await their rules, each with the symbol that it remembers for each variable.
    names: dict[tuple[str, str], str] = {}
    pending: list[tuple[str, dict[str, str]]] = []
    # `shown` maps each copy to the state that was drawn, and `reached` has the states that have a copy.
    rules, declared, shown, reached = [], dict(places), {}, set()

    def copy_of(state: str, memory: dict[str, str]) -> str:
        """The name of the state that remembers what it needs of these values. A new one awaits its rules."""
        kept = {variable: memory[variable] for variable in sorted(memory) if (state, variable) in needed}
        values = ",".join(map("=".join, kept.items()))
        if (state, values) not in names:
            names[state, values] = name = unused_name(f"{state}[{values}]", declared) if kept else state
            declared[name], shown[name] = declared[state], state
            reached.add(state)
            pending.append((name, kept))
        return names[state, values]

    # A state that the start does not lead to is kept, so that it gets its warning.
    for root in [flat.start, *places]:
        if root not in reached:
            copy_of(root, {})
        # `copy_of` appends to `pending` during this loop, which so reaches every copy.
        for name, remembered in pending:
            for rule, read, stored in _cases(flat.rules_by_state.get(shown[name], [])):
                memory = remembered | stored  # a rule stores before it writes
                following = copy_of(rule.next, memory)
                # A write of None keeps the symbol, and one that names no stored variable is a plain symbol.
                writes = tuple(write and memory.get(write, write) for write in rule.writes)
                plain = Rule(state=name, reads=(read,), writes=writes, moves=rule.moves, next=following)
                rules.append(replace(plain, span=rule.span, origins=(_as_drawn(rule),)))
            _RULES.enforce(len(rules))
        pending.clear()
    # This makes traces and results show the drawn state in place of its copy.
    copies = Lowering(names={name: state for name, state in shown.items() if name != state})
    final = frozenset(name for name, state in shown.items() if flat.verdict(state) == "accept")
    machine = replace(flat, rules=tuple(rules), accept=final, lowering=copies)
    return machine, {name: declared[name] for name in shown}


def _as_drawn(rule: Rule) -> Origin:
    """The transition that a rule on one tape stands for, labelled as in `a,b}v → x, R`."""
    reads = write_reads(rule.reads)
    if isinstance(rule, StoringRule):
        reads = f"{','.join(sorted(rule.reads[0].symbols))}}}{rule.variable}"
    label = f"{reads} → {write_writes(rule.writes)}, {rule.moves[0]}"
    # An `Origin` has the two states, the label, the label together with the states, and the file's place.
    return Origin(rule.state, rule.next, label, f"{rule.state} → {rule.next}: {label}", rule.span)


def _cases(rules: list[Rule]) -> Iterator[tuple[Rule, Read, dict[str, str]]]:
    """One state's rules as triples (rule, read, stored), where `stored` is `{variable: symbol}` or `{}`.

    A storing rule comes once for each symbol that it reads, since each leads to a different setting.
    """
    for rule in rules:
        if isinstance(rule, StoringRule):
            for symbol in sorted(rule.reads[0].symbols):
                yield rule, Read.of(symbol), {rule.variable: symbol}
        else:
            yield rule, rule.reads[0], {}


def _needed_variables(rules: Sequence[Rule], variables: set[str]) -> set[tuple[str, str]]:
    """Each state and variable such that some path from the state writes the variable before storing it anew.

    This is liveness analysis: each write is followed backwards along the rules, up to those that store it.
    """
    arriving = grouped(rules, lambda rule: rule.next)

    def passing_on(variable: str, some: Sequence[Rule]) -> list[tuple[str, str]]:
        """For rules that need the variable, the pair (state, variable) of each that does not store it."""
        return [(rule.state, variable) for rule in some if getattr(rule, "variable", None) != variable]

    writing = (passing_on(write, [rule]) for rule in rules for write in rule.written() if write in variables)
    return set(breadth_first(chain(*writing), lambda need: passing_on(need[1], arriving[need[0]])))
