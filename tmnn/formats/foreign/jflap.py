"""This module reads JFLAP's `.jff` files. Versions 4 to 7 share one schema, and version 8 has another."""

import re
from collections.abc import Iterator
from string import digits
from typing import NoReturn
from xml.etree.ElementTree import Element

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.formats.foreign.jflap_graph import Graph, StoringRule, Vertex, flatten
from tmnn.formats.foreign.jflap_variables import without_variables
from tmnn.formats.foreign.reading import finish, not_a_symbol, stop_on_errors
from tmnn.formats.foreign.xml_tree import Document
from tmnn.formats.statements import stop_if_hopeless
from tmnn.levels.cases import ANY, Read
from tmnn.levels.machine import Machine, Move, Rule
from tmnn.levels.tapes import is_symbol, nfc

BLANK = "□"

_MOVES: dict[str, Move] = {"L": "L", "R": "R", "S": "S"}
_STORING = re.compile(r"(?P<symbols>[^,!~}](?:,[^,!~}])*)\}(?P<variable>[^!~}])")
_NODES = ("state", "block")
_OTHER_KINDS = {
    "fa": "a finite automaton",
    "fsa": "a finite automaton",
    "pda": "a pushdown automaton",
    "mealy": "a Mealy machine",
    "moore": "a Moore machine",
    "grammar": "a grammar",
    "re": "a regular expression",
    "lsystem": "an L-system",
}


def read_jflap(text: str, path: str) -> Machine:
    document = Document(text, path)
    reader = _Version8(document) if "type" in document.root.attrib else _Version7(document)
    graph = reader.graph()
    stop_on_errors(reader.errors)
    flat = without_variables(flatten(graph))
    machine = Machine(
        rules=tuple(flat.rules), start=flat.start, tapes=reader.tapes, blank=reader.blank, accept=flat.final
    )
    return finish(machine, reader.warnings, flat.declared, symbols=_named_symbols(document.root))


def _named_symbols(root: Element) -> Iterator[str]:
    """The symbols of every transition, even one that is hidden by another or lies in a block never run."""
    reads, writes = set(), set()
    for transition in root.iter("transition"):
        for part in transition:
            if (verb := part.tag.rstrip(digits)) == "read":
                reads.add(_text(part))
            elif verb == "write" and transition.get("block") != "true":
                writes.add(_text(part))
    named = {read.removeprefix("!") for read in reads - {"~"}}
    for storing in filter(None, map(_STORING.fullmatch, reads)):
        named.update(storing["symbols"][::2])
        writes.discard(storing["variable"])
    return filter(is_symbol, named | (writes - {"~"}))


def _field(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _text(element: Element | None) -> str:
    """A read or a write, in which white space counts."""
    return "" if element is None else nfc(element.text or "")


class _JflapReader:
    """What the two schemas share: states with ids, and transitions between them."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.tapes, self.blank = 1, BLANK

    def fault(self, element: Element, message: str, hint: str = "") -> None:
        self.errors.append(Diagnostic(message, self.document.span(element), hint))
        stop_if_hopeless(self.errors)

    def refuse(self, element: Element, message: str, hint: str = "") -> NoReturn:
        self.fault(element, message, hint)
        raise TmnnError(self.errors)

    def open(self, structure: Element, kind: str, place: Element) -> None:
        if kind not in ("turing", "turingbb"):
            found = _OTHER_KINDS.get(kind, f"a structure of type {quoted(kind)}")
            hint = "building blocks are read from JFLAP 7 and earlier" if "block" in kind else ""
            self.refuse(place, f"this JFLAP file holds {found}, not a plain Turing machine", hint)
        if (tapes := structure.find("tapes")) is not None:
            self.tapes = self.number(tapes, tapes.text or "", limits.TAPES.most, "number of tapes")

    def number(self, element: Element, text: str, most: int, what: str) -> int:
        if text.strip() not in map(str, range(1, most + 1)):
            self.refuse(element, f"{quoted(text.strip())} is not a {what} here", f"it runs from 1 to {most}")
        return int(text)

    def add_node(self, nodes: dict[str, Vertex], element: Element, id_: str, name: str) -> Vertex:
        if id_ in nodes or not id_:
            self.fault(element, f"two states have the id {quoted(id_)}" if id_ else "this state has no id")
        nodes[id_] = Vertex(" ".join(nfc(name).split()) or f"q{id_}", self.document.span(element))
        return nodes[id_]

    def is_state(self, nodes: dict[str, Vertex], element: Element, path: str) -> bool:
        if not (known := (id_ := _field(element, path)) in nodes):
            place = element.find(path)
            message = f"there is no state with the id {quoted(id_)}" if id_ else f"`<{path}>` is missing"
            self.fault(element if place is None else place, message)
        return known

    def add_rule(
        self, nodes: dict[str, Vertex], element: Element, ends: tuple[str, str], parts: dict[str, Element]
    ) -> None:
        """`ends` are the paths to the two ids. `parts` holds `read0`, `write0`, `move0` and so on."""
        if not all([self.is_state(nodes, element, end) for end in ends]):  # noqa: C419 (report both)
            return
        tapes, passive = range(self.tapes), element.get("block") == "true"
        rule = Rule(
            state=_field(element, ends[0]),
            reads=tuple(self.read(parts.get(f"read{tape}")) for tape in tapes),
            writes=tuple(None if passive else self.write(parts.get(f"write{tape}")) for tape in tapes),
            moves=tuple("S" if passive else self.move(parts.get(f"move{tape}")) for tape in tapes),
            next=_field(element, ends[1]),
            span=self.document.span(parts.get("read0", element)),
        )
        if self.tapes == 1 and (storing := _STORING.fullmatch(_text(parts.get("read0")))):
            rule = StoringRule(**vars(rule), variable=storing["variable"])
        nodes[rule.state].rules.append(rule)

    def close(self, graph: Graph) -> Graph:
        for node in graph.nodes.values():
            node.rules = list(dict.fromkeys(node.rules))
        if not self.errors:
            self.errors += graph.nondeterminism()
        return graph

    def read(self, element: Element | None) -> Read:
        text = _text(element)
        if text == "~":
            return ANY
        if self.tapes == 1 and element is not None and (storing := _STORING.fullmatch(text)):
            return Read.of(self.symbol(element, symbol) for symbol in storing["symbols"][::2])
        negated = text.startswith("!")
        return Read(frozenset([self.symbol(element, text[negated:])]), negated)

    def write(self, element: Element | None) -> str | None:
        text = _text(element)
        return None if text == "~" else self.symbol(element, text)

    def symbol(self, element: Element | None, text: str) -> str:
        if element is None or not text:
            return self.blank
        symbol = nfc(text)
        if len(symbol) > 1 and "}" in symbol:
            hint = "on a single tape, a read such as `a,b}v` does; it cannot hold `~` or `!`"
            self.fault(element, f"{quoted(symbol)} cannot set a variable", hint)
        elif len(symbol) > 1:
            self.errors.append(not_a_symbol(symbol, self.document.span(element), "a space is a symbol too"))
        elif symbol in "\r\n":
            self.fault(element, "a line end cannot be a symbol", "for the blank, leave the element empty")
        return symbol

    def move(self, element: Element | None) -> Move:
        if element is None:
            return "R"
        if (spelling := _field(element, ".")).upper() not in _MOVES:
            self.fault(element, f"{quoted(spelling)} is not a move", "the moves are L, R and S (stay)")
        return _MOVES.get(spelling.upper(), "S")


class _Version7(_JflapReader):
    def read(self, element: Element | None) -> Read:
        """On several tapes, JFLAP compares the cell with a read's first character and ignores the rest."""
        text = _text(element)
        if self.tapes == 1 or element is None or not (text.startswith("!") or _STORING.fullmatch(text)):
            return super().read(element)
        message = f"on several tapes, JFLAP reads {quoted(text)} as the symbol `{text[0]}`, and so does tmnn"
        hint = "`!` and variables work only on a single tape: write a transition for each symbol"
        self.warnings.append(Diagnostic(message, self.document.span(element), hint, "warning"))
        return Read.of(self.symbol(element, text[0]))

    def graph(self) -> Graph:
        root = self.document.root
        if root.tag != "structure" or (kind := root.find("type")) is None:
            self.refuse(root, "this XML is not a JFLAP file", "one starts with `<structure>` and `<type>`")
        self.open(root, _field(kind, "."), kind)
        self._by_tag = {element.tag: element for element in reversed(list(root.iter()))}
        self._filled = {one for one in root.iter() if any(child.tag in _NODES for child in one)}
        self._graphs: dict[Element, Graph | None] = {}
        top = root.find("automaton")
        return self._diagram(root if top is None else top, 1)

    def _diagram(self, parent: Element, level: int) -> Graph:
        limits.NESTING.enforce(level, str(self.document.span(parent)))
        nodes: dict[str, Vertex] = {}
        initials = []
        siblings = {child.tag: child for child in reversed(parent)}
        for element in (child for child in parent if child.tag in _NODES):
            id_ = element.get("id", "").strip()
            node = self.add_node(nodes, element, id_, element.findtext("name") or element.get("name", ""))
            # A block's own final states are ignored, and a final block accepts before it runs.
            node.final = level == 1 and element.find("final") is not None
            node.inner = None if node.final else self._block(element, siblings, level)
            initials += [id_] * (element.find("initial") is not None)
        if len(initials) != 1:
            whose = "the machine" if level == 1 else f"the block {quoted(parent.tag)}"
            self.refuse(parent, f"{whose} has {counted(len(initials), 'initial state')}", "it needs just one")
        for element in parent.iterfind("transition"):
            self.add_rule(nodes, element, ("from", "to"), self._parts(element))
        for node in nodes.values():
            if node.final and node.rules:
                hint = f"JFLAP stops on entering the final state {quoted(node.name)}"
                self.warnings.append(
                    Diagnostic("this rule can never fire", node.rules[0].span, hint, "warning")
                )
                node.rules = []
        graph = Graph(nodes, initials[0])
        limits.BLOCK_STATES.enforce(graph.size, str(self.document.span(parent)))
        limits.NESTING.enforce(graph.depth, str(self.document.span(parent)))
        return self.close(graph)

    def _block(self, element: Element, siblings: dict[str, Element], level: int) -> Graph | None:
        """The diagram inside a node. Version 7.0 gives every plain state an empty one."""
        tag = _field(element, "tag")
        inside = siblings.get(tag, self._by_tag.get(tag))
        if inside is None or inside not in self._filled:
            return None
        if inside not in self._graphs:
            self._graphs[inside] = None
            self._graphs[inside] = self._diagram(inside, level + 1)
        if self._graphs[inside] is None:
            self.refuse(element, f"the block {quoted(tag)} contains itself")
        return self._graphs[inside]

    def _parts(self, transition: Element) -> dict[str, Element]:
        return {
            f"{part.tag}{self.number(part, part.get('tape') or '1', self.tapes, 'tape') - 1}": part
            for part in transition
            if part.tag in ("read", "write", "move")
        }


class _Version8(_JflapReader):
    def graph(self) -> Graph:
        root, wrappers = self.document.root, ("editor_panel", "transition_graph")
        machine = next((one for one in root.iter("structure") if one.get("type") not in wrappers), root)
        self.open(machine, machine.get("type", ""), machine)
        sections = {section.get("type"): section for section in machine.iterfind("structure")}
        states, transitions, finals, start, blank = (
            sections.get(name, Element("structure"))
            for name in ("state_set", "transition_set", "final_states", "start_state", "blank_symbol")
        )
        self.blank = self.symbol(blank.find("value"), blank.findtext("value") or "")
        nodes: dict[str, Vertex] = {}
        for element in states.iterfind("state"):
            self.add_node(nodes, element, _field(element, "id"), _field(element, "name"))
        for element in finals.iterfind("state"):
            if self.is_state(nodes, element, "id"):
                nodes[_field(element, "id")].final = True
        for element in transitions.iterfind("transition"):
            if (extra := element.find(f"read{self.tapes}")) is not None:
                self.fault(extra, f"the machine has only {counted(self.tapes, 'tape')}")
            self.add_rule(nodes, element, ("from/id", "to/id"), {part.tag: part for part in element})
        if (initial := _field(start, "state/id")) not in nodes:
            self.refuse(machine, "the machine has no initial state", "it needs just one")
        return self.close(Graph(nodes, initial))
