"""This module reads JFLAP's finite, pushdown, Mealy and Moore automata.

Each becomes a `OneWay`, whose transitions read, pop and push strings, and `one_way.py` or `finite.py` turns
that into plain rules. The output of a Mealy or Moore machine counts as a push.

The parsed `JflapFile` collects what is wrong: its `fault` records an error and reads on, and `warn` records a
warning, either at an element or at `kind_place`, where the file names its kind. Its `section` finds a part
that only version 8 has, and is an empty element for earlier versions.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from tmnn import limits
from tmnn.diagnostics import counted, quoted
from tmnn.machine.foreign.finite import finite_machine
from tmnn.machine.foreign.jflap_document import BLANK, JflapFile, text_of
from tmnn.machine.foreign.one_way import Names, OneWay, OneWayTransition, pushdown_machine, transducer_machine
from tmnn.machine.language.lint import in_file_order, stop_on_errors
from tmnn.machine.language.words import not_a_symbol
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.model.tapes import is_symbol

# Version 8 has other names for most of them.
AUTOMATON_KINDS = {
    **{kind: kind for kind in ("fa", "pda", "mealy", "moore")},
    "fsa": "fa",
    "mealy_machine": "mealy",
    "moore_machine": "moore",
}
# JFLAP takes the first and the third character after a `[` for the ends of a range, whatever the second is.
_RANGE = re.compile(r"\[(.).(.)")
_EMPTY_SIGNS = ("λ", "ε", "ϵ")
_BY_EMPTY_STACK = "has no final state, so it accepts by empty stack; --accept-by final-state says otherwise"


class AutomatonReader:
    """Reads a finite, pushdown, Mealy or Moore automaton from a parsed file."""

    def __init__(self, file: JflapFile) -> None:
        """Read the alphabets, the states and the outputs. States that share a name get distinct ones."""
        self._file, self._kind = file, AUTOMATON_KINDS[file.kind]
        # Version 8 lists its alphabets.
        self._declared: set[str] = set()
        for symbol in file.structure.iterfind("structure/symbol"):
            self._declared.add(text_of(symbol))
            if len(text_of(symbol)) > 1:
                file.errors.append(not_a_symbol(text_of(symbol), file.span(symbol)))
        # `graph.nodes` maps a state's id to its node. `Names` starts with none taken, and turns a second `q`
        # into `q(2)`.
        graph = file.graph(file.automaton)
        self._graph, self._nodes, names = graph, graph.nodes, Names(())
        for node in self._nodes.values():
            node.name = names.new(node.name)
        self._outputs = dict(self._listed_outputs())

    def machine(self, accept_by: str | None) -> AnyMachine:
        """The automaton as plain rules.

        `accept_by` is "final-state", "empty-stack" or None, and only a pushdown automaton can have one. With
        None, it accepts by empty stack just if it has no final state.
        """
        file, nodes = self._file, self._nodes.values()
        # The transitions are the keys of a dict, which keeps them in order and without repeats.
        transitions: dict[OneWayTransition, None] = {}
        for element, source, target in file.transitions(file.automaton, self._graph):
            transitions |= dict.fromkeys(self._transitions_of(element, source, target))
            limits.RULES.enforce(len(transitions), str(file.span(element)))
        automaton = OneWay(
            states={node.name: node.span for node in nodes},
            start=self._nodes[self._graph.initial].name,
            final=frozenset(node.name for node in nodes if node.final),
            transitions=list(transitions),
            bottom=self._initial_stack(),
        )
        stop_on_errors(file.errors)
        # By final state, such an automaton would accept nothing, which its author cannot have meant.
        is_inferred = self._kind == "pda" and not (accept_by or automaton.final)
        by_empty_stack = is_inferred or accept_by == "empty-stack"
        machine: AnyMachine
        if self._kind == "fa":
            machine = finite_machine(automaton)
        elif self._kind == "pda":
            machine = pushdown_machine(automaton, by_empty_stack=by_empty_stack)
        elif (machine := self._with_outputs_shown(transducer_machine(automaton))).nondeterministic:
            message = "this machine is nondeterministic, so an input may have several outputs"
            file.warn(file.kind_place, message, "a run gives that of the first path that it finds")
        if self._kind in ("fa", "pda") and not (automaton.final or by_empty_stack):
            hint = "to accept by empty stack, leave out --accept-by" if self._kind == "pda" else ""
            file.warn(file.kind_place, "no state is final, so every input is rejected", hint)
        notes = (f"{file.span(file.automaton).path} {_BY_EMPTY_STACK}",) if is_inferred else ()
        warnings = tuple(in_file_order(file.warnings))
        return replace(machine, positions=self._graph.positions, notes=notes, warnings=warnings)

    def _listed_outputs(self) -> Iterator[tuple[tuple[str, str], str]]:
        """The outputs that the file lists apart from the transitions, as pairs ((state's id, read), output).

        A Moore machine's have the read "". Only version 8 lists a Mealy machine's in this way.
        """
        if self._kind == "moore":
            for id_, node in self._nodes.items():
                yield (id_, ""), self._string(node.element.find("output"))
        for element in self._file.section("output_set").iterfind("output_func"):
            # For an id that no state has, `state_id` records an error and gives None.
            if state := self._file.state_id(self._nodes, element, "state/id"):
                yield (state, self._string(element.find("input"))), self._string(element.find("output"))

    def _initial_stack(self) -> str:
        """A PDA's bottom symbol, or what a Moore machine outputs in its start state, last symbol first."""
        if self._kind == "pda":
            # Only version 8 lets the author choose the bottom symbol. JFLAP's own is Z.
            return self._string(self._file.section("BOS_symbol").find("value")) or "Z"
        return self._outputs.get((self._graph.initial, ""), "")[::-1] if self._kind == "moore" else ""

    def _transitions_of(self, element: Element, source: str, target: str) -> Iterator[OneWayTransition]:
        """A transition for each string that this arrow reads. `source` and `target` are states' ids.

        An output counts as a push. It is reversed, because a push lists its top, the last symbol, first.
        """
        place = element.find("input" if self._file.is_version_8 else "read")
        read, pop, push = self._string(place), "", ""
        label = read or "λ"
        if self._kind == "pda":
            pop, push = self._string(element.find("pop")), self._string(element.find("push"))
            label += f", {pop or 'λ'} ; {push or 'λ'}"
        elif self._kind == "mealy":
            output = self._outputs.get((source, read), self._string(element.find("transout")))
            push, label = output[::-1], f"{label} / {output or 'λ'}"
        elif self._kind == "moore":
            push = self._outputs.get((target, ""), "")[::-1]
        state, following = self._nodes[source].name, self._nodes[target].name
        span = self._file.span(element if place is None else place)
        for each in [read] if place is None else self._strings_matching(place, read):
            yield OneWayTransition(state, each, pop, push, following, span, label)

    def _strings_matching(self, element: Element, read: str) -> list[str]:
        """The strings that a label matches: the label itself, or each character of its range."""
        if self._kind == "fa" and (found := _RANGE.search(read)):
            return self._range(element, read, found[1], found[2])
        if self._kind == "fa" and "[" in read:
            message = f"JFLAP takes `[` for the start of a range, so it cannot run {quoted(read)}"
            self._file.warn(element, message, "tmnn reads the label as it stands; `[[-[]` is `[` in both")
        elif len(read) > 1 and set(read) & set(",| "):
            message = f"{quoted(read)} is read as one string of {counted(len(read), 'symbol')}, as in JFLAP"
            self._file.warn(element, message, "for a choice of symbols, give each a transition of its own")
        return [read]

    def _range(self, element: Element, read: str, first: str, last: str) -> list[str]:
        """The characters from `first` to `last`, with a warning unless the label spells just that range."""
        limits.SYMBOLS.enforce(ord(last) - ord(first), str(self._file.span(element)))
        letters = list(filter(is_symbol, map(chr, range(ord(first), ord(last) + 1))))
        if BLANK in letters:
            self._refuse_blank(element)
        spelled = f"[{first}-{last}]"
        if not letters:
            self._file.warn(element, f"the range {quoted(spelled)} is empty", "put its lower end first")
        elif read != spelled:
            message = f"JFLAP reads {quoted(read)} as the range {quoted(spelled)}, and so does tmnn"
            self._file.warn(element, message, "give each range or string a transition of its own")
        return letters

    def _string(self, element: Element | None) -> str:
        """The symbols that an element holds. In version 8, `λ` is none, unless it is in the alphabet."""
        text, file = text_of(element), self._file
        if element is None or (file.is_version_8 and text in _EMPTY_SIGNS and text not in self._declared):
            return ""
        if BLANK in text:
            self._refuse_blank(element)
        elif not all(map(is_symbol, text)):
            hint = "for the empty string, leave the element empty"
            file.fault(element, "a line end cannot be a symbol", hint)
        elif text in _EMPTY_SIGNS and not file.is_version_8:
            message = f"{quoted(text)} is an ordinary symbol here, as in JFLAP"
            file.warn(element, message, "for the empty string, leave the field empty")
        return text

    def _refuse_blank(self, element: Element) -> None:
        self._file.fault(element, f"{quoted(BLANK)} cannot be a symbol here", "it marks the end of the input")

    def _with_outputs_shown(self, machine: Pda) -> Pda:
        """The machine, with a Moore machine's states labelled `state / output` in its diagram.

        Diagrams are drawn from `machine.original`, whose `key` says how to read an arrow's label. A Mealy
        machine has its outputs on its arrows already.
        """
        if self._kind != "moore" or not (original := machine.original):
            return machine
        shown = {n.name: f"{n.name} / {self._outputs[id_, ''] or 'λ'}" for id_, n in self._nodes.items()}
        states, notes = {**original.states, **shown}, ("A state shows its output.",)
        return replace(machine, original=original._replace(states=states, key="what is read", notes=notes))
