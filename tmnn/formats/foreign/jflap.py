"""This module reads JFLAP's `.jff` files. Versions 4 to 7 share one schema, and version 8 has another."""

import re
from collections.abc import Iterator
from string import digits
from xml.etree.ElementTree import Element

from tmnn import limits
from tmnn.diagnostics import Diagnostic, counted, quoted
from tmnn.formats.foreign.jflap_automata import KINDS, AutomatonReader
from tmnn.formats.foreign.jflap_document import BLANK, NODES, JflapReader, field_of, text_of
from tmnn.formats.foreign.jflap_graph import Graph, StoringRule, Vertex, flatten
from tmnn.formats.foreign.jflap_variables import without_variables
from tmnn.formats.foreign.one_way import settled
from tmnn.formats.foreign.reading import finish, not_a_symbol, stop_on_errors
from tmnn.formats.foreign.xml_tree import Document
from tmnn.levels.cases import ANY, Read
from tmnn.levels.machine import Machine, Move, Rule
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import is_symbol, nfc

_MOVES: dict[str, Move] = {"L": "L", "R": "R", "S": "S"}
_STORING = re.compile(r"(?P<symbols>[^,!~}](?:,[^,!~}])*)\}(?P<variable>[^!~}])")
_REGULAR = "a regular expression", "in JFLAP, use Convert > Convert to NFA, and save the automaton"
_OTHER_KINDS = {
    "grammar": (
        "a grammar",
        "in JFLAP, use Convert to make a PDA or a finite automaton of it, and save that",
    ),
    "re": _REGULAR,
    "regex": _REGULAR,
    "lsystem": ("an L-system", "it reads Turing machines, and finite, pushdown, Mealy and Moore automata"),
}


def read_jflap(text: str, path: str, accept_by: str | None = None) -> Machine | Pda:
    """`accept_by` is for a pushdown automaton, whose file does not say how it accepts."""
    opened = JflapReader(document := Document(text, path))
    if accept_by and opened.kind != "pda":
        opened.refuse(
            opened.kind_place, "only a pushdown automaton can accept in two ways", "leave out --accept-by"
        )
    if opened.kind in KINDS:
        return AutomatonReader(document).machine(by_empty_stack=accept_by == "empty-stack")
    reader = _Version8(document) if opened.is_version_8 else _Version7(document)
    graph = reader.graph()
    stop_on_errors(reader.errors)
    flat = without_variables(flatten(graph, nondeterministic=reader.nondeterministic))
    machine = Machine(
        rules=tuple(flat.rules),
        start=flat.start,
        tapes=reader.tapes,
        blank=reader.blank,
        accept=flat.final,
        nondeterministic=flat.nondeterministic,
    )
    machine = settled(machine) if machine.nondeterministic else machine
    return finish(machine, reader.warnings, flat.declared, symbols=_named_symbols(document.root))


def _named_symbols(root: Element) -> Iterator[str]:
    """The symbols of every transition, even one that is hidden by another or lies in a block never run."""
    reads, writes = set(), set()
    for transition in root.iter("transition"):
        for part in transition:
            if (verb := part.tag.rstrip(digits)) == "read":
                reads.add(text_of(part))
            elif verb == "write" and transition.get("block") != "true":
                writes.add(text_of(part))
    named = {read.removeprefix("!") for read in reads - {"~"}}
    for storing in filter(None, map(_STORING.fullmatch, reads)):
        named.update(storing["symbols"][::2])
        writes.discard(storing["variable"])
    return filter(is_symbol, named | (writes - {"~"}))


class _TuringReader(JflapReader):
    """What the two schemas share for a Turing machine."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.tapes, self.blank, self.nondeterministic = 1, BLANK, False
        if self.kind not in ("turing", "turingbb"):
            found, hint = _OTHER_KINDS.get(self.kind, (f"a structure of type {quoted(self.kind)}", ""))
            hint = "building blocks are read from JFLAP 7 and earlier" if "block" in self.kind else hint
            self.refuse(
                self.kind_place, f"this JFLAP file holds {found}, not a machine that tmnn reads", hint
            )
        if (tapes := self.structure.find("tapes")) is not None:
            self.tapes = self.number(tapes, tapes.text or "", limits.TAPES.most, "number of tapes")

    def number(self, element: Element, text: str, most: int, what: str) -> int:
        if text.strip() not in map(str, range(1, most + 1)):
            self.refuse(element, f"{quoted(text.strip())} is not a {what} here", f"it runs from 1 to {most}")
        return int(text)

    def add_rule(
        self, nodes: dict[str, Vertex], element: Element, ends: tuple[str, str], parts: dict[str, Element]
    ) -> None:
        """`ends` are the paths to the two ids. `parts` holds `read0`, `write0`, `move0` and so on."""
        if not all([self.is_state(nodes, element, end) for end in ends]):  # noqa: C419 (report both)
            return
        tapes, passive = range(self.tapes), element.get("block") == "true"
        rule = Rule(
            state=field_of(element, ends[0]),
            reads=tuple(self.read(parts.get(f"read{tape}")) for tape in tapes),
            writes=tuple(None if passive else self.write(parts.get(f"write{tape}")) for tape in tapes),
            moves=tuple("S" if passive else self.move(parts.get(f"move{tape}")) for tape in tapes),
            next=field_of(element, ends[1]),
            span=self.document.span(parts.get("read0", element)),
        )
        if self.tapes == 1 and (storing := _STORING.fullmatch(text_of(parts.get("read0")))):
            rule = StoringRule(**vars(rule), variable=storing["variable"])
        nodes[rule.state].rules.append(rule)

    def close(self, graph: Graph) -> Graph:
        for node in graph.nodes.values():
            node.rules = list(dict.fromkeys(node.rules))
        if not self.errors:
            self.nondeterministic |= graph.is_nondeterministic
        return graph

    def read(self, element: Element | None) -> Read:
        text = text_of(element)
        if text == "~":
            return ANY
        if self.tapes == 1 and element is not None and (storing := _STORING.fullmatch(text)):
            return Read.of(self.symbol(element, symbol) for symbol in storing["symbols"][::2])
        negated = text.startswith("!")
        return Read(frozenset([self.symbol(element, text[negated:])]), negated)

    def write(self, element: Element | None) -> str | None:
        text = text_of(element)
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
        if (spelling := field_of(element, ".")).upper() not in _MOVES:
            self.fault(element, f"{quoted(spelling)} is not a move", "the moves are L, R and S (stay)")
        return _MOVES.get(spelling.upper(), "S")


class _Version7(_TuringReader):
    def read(self, element: Element | None) -> Read:
        """On several tapes, JFLAP compares the cell with a read's first character and ignores the rest."""
        text = text_of(element)
        if self.tapes == 1 or element is None or not (text.startswith("!") or _STORING.fullmatch(text)):
            return super().read(element)
        message = f"on several tapes, JFLAP reads {quoted(text)} as the symbol `{text[0]}`, and so does tmnn"
        hint = "`!` and variables work only on a single tape: write a transition for each symbol"
        self.warn(element, message, hint)
        return Read.of(self.symbol(element, text[0]))

    def graph(self) -> Graph:
        root = self.document.root
        self._by_tag = {element.tag: element for element in reversed(list(root.iter()))}
        self._filled = {one for one in root.iter() if any(child.tag in NODES for child in one)}
        self._graphs: dict[Element, Graph | None] = {}
        top = root.find("automaton")
        return self._diagram(root if top is None else top, 1)

    def _diagram(self, parent: Element, level: int) -> Graph:
        limits.NESTING.enforce(level, str(self.document.span(parent)))
        nodes: dict[str, Vertex] = {}
        initials = []
        siblings = {child.tag: child for child in reversed(parent)}
        for element in (child for child in parent if child.tag in NODES):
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
        tag = field_of(element, "tag")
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


class _Version8(_TuringReader):
    def graph(self) -> Graph:
        blank = self.section("blank_symbol")
        self.blank = self.symbol(blank.find("value"), blank.findtext("value") or "")
        nodes = self.nodes_of_version_8()
        for element in self.section("transition_set").iterfind("transition"):
            if (extra := element.find(f"read{self.tapes}")) is not None:
                self.fault(extra, f"the machine has only {counted(self.tapes, 'tape')}")
            self.add_rule(nodes, element, ("from/id", "to/id"), {part.tag: part for part in element})
        return self.close(Graph(nodes, self.initial_of_version_8(nodes)))
