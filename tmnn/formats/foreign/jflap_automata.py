"""This module reads JFLAP's finite, pushdown, Mealy and Moore automata."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from tmnn import limits
from tmnn.diagnostics import Diagnostic, counted, quoted
from tmnn.formats.foreign.finite import finite_machine
from tmnn.formats.foreign.jflap_document import BLANK, NODES, JflapReader, field_of, text_of
from tmnn.formats.foreign.jflap_graph import Vertex
from tmnn.formats.foreign.one_way import Move, Names, OneWay
from tmnn.formats.foreign.pushdown import pushdown_machine, transducer_machine
from tmnn.formats.foreign.reading import not_a_symbol, stop_on_errors
from tmnn.formats.foreign.xml_tree import Document
from tmnn.levels.diagram import Diagram
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import is_symbol

# Version 8 has other names for most of them.
KINDS = {
    **{kind: kind for kind in ("fa", "pda", "mealy", "moore")},
    "fsa": "fa",
    "mealy_machine": "mealy",
    "moore_machine": "moore",
}
_KEYS = {"fa": "what is read", "pda": "read, pop → push", "mealy": "read / output", "moore": "what is read"}
_RANGE = re.compile(r"\[(.)-(.)\]")
_EMPTY_SIGNS = ("λ", "ε", "ϵ")
_RESERVED = {BLANK: "it marks the end of the input, so the automaton would not read on"}


class AutomatonReader(JflapReader):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._kind = KINDS[self.kind]
        self._read_tag = "input" if self.is_version_8 else "read"
        # The output of each state, or in version 8 of each state and read.
        self._outputs: dict[tuple[str, str], str] = {}
        self._arrows: dict[tuple[str, str], dict[str, None]] = {}
        self._declared = {text_of(symbol) for symbol in self.structure.iterfind("structure/symbol")}

    def machine(self, *, by_empty_stack: bool) -> Machine | Pda:
        nodes, initial, transitions = self._version_8() if self.is_version_8 else self._version_7()
        names = Names({})
        for node in nodes.values():
            node.name = names.new(node.name)
        moves: dict[Move, None] = {}
        for element in transitions:
            moves |= dict.fromkeys(self._moves(nodes, element))
            limits.RULES.enforce(len(moves), str(self.document.span(element)))
        has_output = self._kind in ("mealy", "moore")
        automaton = OneWay(
            states={node.name: node.span for node in nodes.values()},
            start=nodes[initial].name,
            final=frozenset(node.name for node in nodes.values() if node.final or has_output),
            moves=list(moves),
            blank=BLANK,
            bottom=self._bottom(initial),
        )
        stop_on_errors(self.errors)
        machine: Machine | Pda
        if has_output:
            machine = transducer_machine(automaton)
        elif self._kind == "fa":
            machine = finite_machine(automaton)
        else:
            machine = pushdown_machine(automaton, by_empty_stack=by_empty_stack)
        if has_output and machine.nondeterministic:
            message = "this machine is nondeterministic, so an input may have several outputs"
            self.warn(self.kind_place, message, "a run gives that of the first path that it finds")
        if not (automaton.final or by_empty_stack):
            hint = "to accept by empty stack, add --accept-by empty-stack" * (self._kind == "pda")
            self.warn(self.kind_place, "no state is final, so every input is rejected", hint)
        diagram = self._diagram(nodes, initial, by_empty_stack)
        return replace(
            machine, diagram=diagram, open_alphabet=True, reserved=_RESERVED, warnings=self._sorted_warnings()
        )

    def _sorted_warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(self.warnings, key=lambda each: each.span[1:3] if each.span else (0, 0)))

    def _version_7(self) -> tuple[dict[str, Vertex], str, list[Element]]:
        parent = next(self.structure.iterfind("automaton"), self.structure)
        nodes: dict[str, Vertex] = {}
        initials = []
        for element in (child for child in parent if child.tag in NODES):
            id_ = element.get("id", "").strip()
            node = self.add_node(nodes, element, id_, element.findtext("name") or element.get("name", ""))
            node.final = element.find("final") is not None
            initials += [id_] * (element.find("initial") is not None)
            if self._kind == "moore":
                self._outputs[id_, ""] = self._string(element.find("output"))
        if len(initials) != 1:
            self.refuse(
                parent, f"the machine has {counted(len(initials), 'initial state')}", "it needs just one"
            )
        return nodes, initials[0], parent.findall("transition")

    def _version_8(self) -> tuple[dict[str, Vertex], str, list[Element]]:
        for symbol in self.structure.iterfind("structure/symbol"):
            if len(text_of(symbol)) > 1:
                self.errors.append(not_a_symbol(text_of(symbol), self.document.span(symbol)))
        nodes = self.nodes_of_version_8()
        for element in self.section("output_set").iterfind("output_func"):
            if self.is_state(nodes, element, "state/id"):
                key = field_of(element, "state/id"), self._string(element.find("input"))
                self._outputs[key] = self._string(element.find("output"))
        transitions = [
            one for one in self.section("transition_set") if one.tag in ("transition", "fsa_trans")
        ]
        return nodes, self.initial_of_version_8(nodes), transitions

    def _bottom(self, initial: str) -> str:
        if self._kind == "moore":
            return self._outputs.get((initial, ""), "")[::-1]
        return (self._string(self.section("BOS_symbol").find("value")) or "Z") if self._kind == "pda" else ""

    def _moves(self, nodes: dict[str, Vertex], element: Element) -> Iterator[Move]:
        ends = ("from/id", "to/id") if self.is_version_8 else ("from", "to")
        if not all([self.is_state(nodes, element, end) for end in ends]):  # noqa: C419 (report both)
            return
        source, target = (field_of(element, end) for end in ends)
        read, pop, push = self._string(place := element.find(self._read_tag)), "", ""
        label = read or "λ"
        if self._kind == "pda":
            pop, push = self._string(element.find("pop")), self._string(element.find("push"))
            label += f", {pop or 'λ'} → {push or 'λ'}"
        elif self._kind == "mealy":
            own = self._string(element.find("transout"))
            push = self._outputs.get((source, read), own)[::-1]
            label += f" / {push[::-1] or 'λ'}"
        elif self._kind == "moore":
            push = self._outputs.get((target, ""), "")[::-1]
        state, following = nodes[source].name, nodes[target].name
        self._arrows.setdefault((state, following), {})[label] = None
        span = self.document.span(element if place is None else place)
        for each in [read] if place is None else self._reads(place, read):
            yield Move(state, each, pop, push, following, span)

    def _reads(self, element: Element, read: str) -> list[str]:
        """The strings that a label matches. Only a range has several."""
        if self._kind == "fa" and (found := _RANGE.search(read)):
            first, last = map(ord, found.groups())
            limits.SYMBOLS.enforce(last - first, str(self.document.span(element)))
            letters = [letter for letter in map(chr, range(first, last + 1)) if is_symbol(letter)]
            if BLANK in letters:
                self._refuse_blank(element)
            if not letters:
                self.warn(element, f"the range {quoted(found[0])} is empty", "put its lower end first")
            elif found[0] != read:
                message = (
                    f"of {quoted(read)}, JFLAP reads only the range {quoted(found[0])}, and so does tmnn"
                )
                self.warn(element, message, "give each range or string a transition of its own")
            return letters
        if len(read) > 1 and (set(read) & set(",| ") or (self._kind == "fa" and "[" in read)):
            message = f"{quoted(read)} is read as one string of {counted(len(read), 'symbol')}, as in JFLAP"
            self.warn(element, message, "for a choice of symbols, give each a transition of its own")
        return [read]

    def _string(self, element: Element | None) -> str:
        text = text_of(element)
        if element is None or (self.is_version_8 and text in _EMPTY_SIGNS and text not in self._declared):
            return ""
        if BLANK in text:
            self._refuse_blank(element)
        elif not all(map(is_symbol, text)):
            self.fault(
                element, "a line end cannot be a symbol", "for the empty string, leave the element empty"
            )
        elif text in _EMPTY_SIGNS and not self.is_version_8:
            message = f"{quoted(text)} is an ordinary symbol here, as in JFLAP"
            self.warn(element, message, "for the empty string, leave the field empty")
        return text

    def _refuse_blank(self, element: Element) -> None:
        self.fault(element, f"{quoted(BLANK)} cannot be a symbol here", "it marks the end of the input")

    def _diagram(self, nodes: dict[str, Vertex], initial: str, by_empty_stack: bool) -> Diagram:
        labels = {}
        for id_ in dict.fromkeys([initial, *nodes]):
            name, output = nodes[id_].name, self._outputs.get((id_, "")) or "λ"
            labels[name] = f"{name} / {output}" if self._kind == "moore" else name
        final = frozenset(node.name for node in nodes.values() if node.final and not by_empty_stack)
        notes = ["It accepts by empty stack."] * by_empty_stack
        notes += ["A state shows its output."] * (self._kind == "moore")
        arrows = {pair: list(each) for pair, each in self._arrows.items()}
        rules = sum(map(len, arrows.values()))
        return Diagram(labels, arrows, rules, final, frozenset(), _KEYS[self._kind], tuple(notes))
