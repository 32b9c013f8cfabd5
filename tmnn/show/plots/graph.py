"""A machine as its author would draw it: their states, and their transitions as labels on arrows.

Pictures, TikZ, DOT and the web page all take their labels from here. A rule is written as in a textbook:
`0 → 1, R`, with □ for the blank, and `0 → R` if it only moves. Transitions that differ only in what they read
share a label, as in `a–z|_ → R`, and none is ever left out.

A machine is a Turing machine (`Machine`, with `Rule`s) or a PDA. A finite or pushdown automaton, a transducer
or a grammar is *lowered*, that is translated, to plain rules. The machine keeps what the author wrote as its
`original`, with an `Origin` for each transition, and each rule lists the `origins` that it helps to carry
out. A rule has a `Read` for each *column*, which is a tape or a stack. That matches its `symbols`, or if it
is a `wildcard` all but those.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import compress, groupby
from operator import le
from typing import NamedTuple

from tmnn.diagnostics import counted, printable
from tmnn.machine.automaton import Origin
from tmnn.machine.cases import Read
from tmnn.machine.language.pda import write_effect
from tmnn.machine.machine import AnyMachine, AnyRule, Machine, Rule

BLANK = "□"
_SHORTEST_RANGE = 3
# In an automaton's label, this follows what is read.
_AFTER_READ = {"finite": "", "pushdown": ", ", "transducer": " / "}
# A diagram that nobody asked for must come quickly, and be legible in a notebook or on the page.
# These are its most states, arrows and labels.
_SMALL = 40, 100, 500

# What an author wrote: a rule, or whatever some rules were lowered from.
Transition = Origin | AnyRule


class Label(NamedTuple):
    text: str
    transitions: list[Transition]


class Diagram(NamedTuple):
    """`states` maps each state to its text, with the start first. `arrows` has the labels of each (from, to).

    `positions` has the points, x + yi, at which the author drew the states, if any. `notes` is the caption.
    """

    states: Mapping[str, str]
    arrows: Mapping[tuple[str, str], list[Label]]
    accept: frozenset[str]
    reject: frozenset[str]
    positions: Mapping[str, complex]
    notes: list[str]

    @property
    def is_small(self) -> bool:
        sizes = len(self.states), len(self.arrows), sum(map(len, self.arrows.values()))
        return all(map(le, sizes, _SMALL))


def written_as(rule: AnyRule, machine: AnyMachine) -> list[tuple[Transition, str]]:
    """The transitions that a rule carries out, each with the input symbol on which it does, or "" for any."""
    if rule.origins or machine.original:
        # An origin keeps its state, next state, label and text. Its place in the file and its symbol are
        # dropped, so that copies of one are equal.
        return [(Origin(*origin[:4]), origin.symbol) for origin in rule.origins]
    return [(rule, "")]


def transitions_of(machine: AnyMachine) -> list[Transition]:
    """The author's transitions, in their order. As in `written_as`, an origin loses its span and symbol."""
    if machine.original:
        return [Origin(*origin[:4]) for origin in machine.original.transitions]
    return list(dict.fromkeys(each for rule in machine.rules for each, _ in written_as(rule, machine)))


def diagram_of(machine: AnyMachine) -> Diagram:
    """Group the transitions into one arrow for each pair of states, and write the notes for a caption.

    An automaton or a grammar has its `original` states and `key`, which says how to read a label. For any
    other machine, those are worked out from its rules.
    """
    transitions, arrows = transitions_of(machine), defaultdict(list)
    for transition in transitions:
        arrows[transition.state, transition.next].append(transition)
    if original := machine.original:
        states, accept, key, notes = original.states, original.accept, original.key, [*original.notes]
    else:
        named = [machine.start, *(state for pair in arrows for state in pair), *machine.positions]
        states, accept = {state: state for state in named}, machine.accept or frozenset()
        key = f"read → write{';' if machine.tapes > 1 else ','} move"
        key = key if isinstance(machine, Machine) else "tops → effects"
        overlaps = machine.nondeterministic or any(rule.has_wildcard for rule in machine.rules)
        winners = "all of them apply" if machine.nondeterministic else "the first in the file applies"
        notes = [f"Where rules overlap, {winners}."] * overlaps
    rings = ["A double ring accepts."] * bool(accept) + ["A dashed ring rejects."] * bool(machine.reject)
    sizes = f"{counted(len(transitions), 'rule')}, as: {key}"
    if original and original.form == "grammar":  # Its rules loop on one state, which its author never named.
        states = dict.fromkeys(states, "")
    else:
        sizes = f"{counted(len(states), 'state')} and {sizes}"
    labels = {pair: _labels(each, machine) for pair, each in arrows.items()}
    caption = [sizes, " ".join(rings + notes)]
    return Diagram(states, labels, accept, machine.reject, machine.positions, caption)


def _labels(transitions: list[Transition], machine: AnyMachine) -> list[Label]:
    """One arrow's labels. Column by column, transitions that are alike in all else join their symbols.

    So `a → R` and `b → R` become `a|b → R`.
    """
    # A row is a label in the making: its reads, the text after them, and the transitions that it stands for.
    rows = [(*_reads_and_rest(each, machine), [each]) for each in transitions]
    for column in range(max(len(reads) for reads, _, _ in rows)):
        alike = defaultdict(list)
        for number, row in enumerate(rows):
            reads, rest, _ = row
            can_join = column < len(reads) and not reads[column].wildcard
            # A row that cannot join others is keyed by its number, and so stays in a group of its own.
            alike[(reads[:column], reads[column + 1 :], rest) if can_join else number].append(row)
        rows = []
        for group in alike.values():
            reads, rest, _ = group[0]
            if len(group) > 1:
                joined = Read.of(symbol for row in group for symbol in row[0][column].symbols)
                reads = (*reads[:column], joined, *reads[column + 1 :])
            rows.append((reads, rest, [each for row in group for each in row[2]]))
    # A bar separates symbols wherever a comma already separates the parts of a label.
    return [
        Label(",".join(_read_text(read, "|" if rest else ", ", machine) for read in reads) + rest, members)
        for reads, rest, members in rows
    ]


def _reads_and_rest(transition: Transition, machine: AnyMachine) -> tuple[tuple[Read, ...], str]:
    """A transition's label in two parts: its reads, which may be joined with others, and the text after."""
    if isinstance(transition, Origin):
        # An automaton's label is text already. If it reads one symbol, that is split off, so it can be
        # joined.
        label, after = transition.label, _AFTER_READ.get(machine.original.form if machine.original else "")
        if after is not None and (label[1:].startswith(after) if after else len(label) == 1):
            return (Read.of(label[0]),), label[1:]
        # A finite automaton's string `a, b` must not look like a choice of two symbols. `[` begins a range.
        is_like_a_list = after == "" and "," in label and "[" not in label
        return (), f"'{label}'" if is_like_a_list else label.replace(" -> ", " → ")
    symbol = partial(_symbol_text, machine=machine)
    if isinstance(transition, Rule):
        # In a Turing machine's rule, `*` is a cell left as it was. If all are, only the moves are shown.
        pairs = zip(transition.reads, transition.writes, strict=True)
        writes = [symbol(new) if new and old != Read.of(new) else "*" for old, new in pairs]
        written = "" if set(writes) == {"*"} else ",".join(writes) + ("; " if machine.tapes > 1 else ", ")
        return transition.reads, f" → {written}{','.join(transition.moves)}"
    # This is a PDA's rule. Only the stacks that have names are shown.
    names = machine.stacks
    effects = ", ".join(write_effect(each, names, symbol) for each in compress(transition.effects, names))
    return tuple(compress(transition.reads, names)), f" → {effects}"


def _read_text(read: Read, separator: str, machine: AnyMachine) -> str:
    """A read as text, such as `a–z|□`. A wildcard is `*`, or `*!a` for all but `a`.

    Letters or digits that follow one another make a range. The blank comes last.
    """
    symbols, parts = sorted(read.symbols, key=lambda symbol: (symbol == machine.blank, symbol)), []
    # Consecutive characters have the same difference between their code and their index in the list.
    for _, run in groupby(enumerate(symbols), lambda pair: (ord(pair[1]) - pair[0], pair[1].isalnum())):
        texts = [_symbol_text(symbol, machine) for _, symbol in run]
        is_range = len(texts) >= _SHORTEST_RANGE and "".join(texts).isalnum()
        parts += [f"{texts[0]}–{texts[-1]}"] if is_range else texts
    return ("*!" if parts else "*") * read.wildcard + separator.join(parts)


def _symbol_text(symbol: str, machine: AnyMachine) -> str:
    """A symbol as a label shows it, in quotes if it is also part of the labels' punctuation."""
    shown = textbook_symbol(symbol, machine.alphabet)
    return f"'{shown}'" if shown in ",;|*–" else shown


def textbook_symbol(symbol: str, alphabet: tuple[str, ...]) -> str:
    """□ for the blank, which is the alphabet's first symbol, unless the alphabet has a □ of its own."""
    return BLANK if symbol == alphabet[0] and BLANK not in alphabet else symbol.replace(" ", "␣")


def write_dot(machine: AnyMachine) -> str:
    """The diagram in Graphviz's DOT. Nodes are numbered, so that a state's name is only ever a label."""
    diagram = diagram_of(machine)
    numbers = {state: number for number, state in enumerate(diagram.states)}
    lines = ["rankdir=LR", "node [shape=ellipse]", "start [shape=point]", "start -> 0"]
    for state, number in numbers.items():
        look = ", peripheries=2" * (state in diagram.accept) + ", style=dashed" * (state in diagram.reject)
        lines.append(f"{number} [label={_quoted([diagram.states[state]])}{look}]")
    for (state, following), labels in diagram.arrows.items():
        lines.append(f"{numbers[state]} -> {numbers[following]} [label={_quoted(x.text for x in labels)}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(lines: Iterable[str]) -> str:
    """The lines as one quoted string of DOT."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # Graphviz reads entities in any label
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
