"""A machine as a graph of states with rules on its edges, and that graph as DOT. It needs no matplotlib.

An edge's label is a rule as the machine's file has it, or as a textbook does: `0 → 1, R`, with □ for the
blank, and `0 → R` if the rule only moves.
"""

from dataclasses import replace
from typing import Any

from tmnn.diagnostics import printable
from tmnn.machine.automaton import Diagram, Effect
from tmnn.machine.cases import Read
from tmnn.machine.pda import Pda, PdaRule
from tmnn.machine.turing import Machine, Rule
from tmnn.show.rules import rule_sides

_MOST_UNMERGED = 4

BLANK = "□"


def diagram_of(machine: Machine | Pda, *, textbook: bool = False) -> Diagram:
    """The states and the labelled arrows. An automaton read from JFLAP keeps the diagram in its file."""
    if machine.diagram:
        return machine.diagram
    key = "read → write move" if isinstance(machine, Machine) else "tops → effects"
    if textbook:
        key = key.replace("write move", "write; move" if machine.tapes > 1 else "write, move")
    notes = []
    if machine.nondeterministic:
        notes.append("Where rules overlap, all of them apply.")
    elif any(rule.has_wildcard for rule in machine.rules):
        notes.append("Where rules overlap, the first in the file applies.")
    states, accept = {state: state for state in machine.states}, machine.accept or frozenset()
    edges = edges_of(machine, textbook=textbook)
    return Diagram(states, edges, len(machine.rules), accept, machine.reject, key, tuple(notes))


def edges_of(machine: Machine | Pda, *, textbook: bool = False) -> dict[tuple[str, str], list[str]]:
    """For each pair of states, the rules from one to the other, as a textbook or the language has them."""
    edges: dict[tuple[str, str], list[Any]] = {}
    for rule in machine.rules:
        edges.setdefault((rule.state, rule.next), []).append(rule)
    if isinstance(machine, Machine):
        edges = {pair: _merged(rules) for pair, rules in edges.items()}
    sides = textbook_sides if textbook else rule_sides
    return {pair: [" → ".join(sides(rule, machine)) for rule in rules] for pair, rules in edges.items()}


def _merged(rules: list[Rule]) -> list[Rule]:
    """Many rules that differ only in the symbol read, as in a sweep over a tape, become one."""
    if len(rules) <= _MOST_UNMERGED or any(len(rule.reads) > 1 or rule.has_wildcard for rule in rules):
        return rules
    reads: dict[Rule, set[str]] = {}
    for rule in rules:
        symbols = rule.reads[0].symbols
        action = replace(rule, reads=(), writes=(None,) if symbols == {*rule.writes} else rule.writes)
        reads.setdefault(action, set()).update(symbols)
    return [replace(action, reads=(Read.of(symbols),)) for action, symbols in reads.items()]


def write_dot(machine: Machine | Pda) -> str:
    """Nodes are numbered, so that a state's name is only ever a label."""
    diagram = diagram_of(machine)
    numbers = {state: number for number, state in enumerate(diagram.states)}
    lines = ["rankdir=LR", "node [shape=ellipse]", "start [shape=point]", "start -> 0"]
    for state, number in numbers.items():
        look = ", peripheries=2" * (state in diagram.accept) + ", style=dashed" * (state in diagram.reject)
        lines.append(f"{number} [label={_label([diagram.states[state]])}{look}]")
    for (state, following), rules in diagram.arrows.items():
        lines.append(f"{numbers[state]} -> {numbers[following]} [label={_label(rules)}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(lines: list[str]) -> str:
    """The lines as one quoted string of DOT."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # Graphviz reads entities in any label
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'


def textbook_symbol(symbol: str, alphabet: tuple[str, ...]) -> str:
    """□ for the blank, which is the alphabet's first symbol, unless the alphabet has a □ of its own."""
    return BLANK if symbol == alphabet[0] and BLANK not in alphabet else symbol.replace(" ", "␣")


def textbook_sides(rule: Rule | PdaRule, machine: Machine | Pda) -> tuple[str, str]:
    """What the rule reads, and what it does, in a textbook's notation."""

    def symbol(text: str) -> str:
        shown = textbook_symbol(text, machine.alphabet)
        return f"'{shown}'" if shown in ",;|*" else shown

    def read(each: Read) -> str:
        listed = "|".join(map(symbol, sorted(each.symbols, key=lambda text: (text == machine.blank, text))))
        return ("*!" if listed else "*") * each.wildcard + listed

    if isinstance(rule, Rule):
        writes = ",".join("*" if write is None else symbol(write) for write in rule.writes)
        before_moves = "" if set(rule.writes) == {None} else writes + ("; " if machine.tapes > 1 else ", ")
        return ",".join(map(read, rule.reads)), before_moves + ",".join(rule.moves)

    assert isinstance(machine, Pda)
    names = machine.stacks

    def effect(each: Effect) -> str:
        items = (symbol(item) if isinstance(item, str) else f"{names[item.stack]}.top" for item in each.push)
        return " ".join(["pop"] * each.pop + [f"push {item}" for item in items]) or "keep"

    named = [stack for stack, name in enumerate(names) if name]
    return ",".join(read(rule.reads[s]) for s in named), ", ".join(effect(rule.effects[s]) for s in named)
