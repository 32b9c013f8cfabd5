"""What all of JFLAP's `.jff` files share: a type, states with ids, and transitions between them.

Versions 4 to 7 have one schema, and version 8 has another. `JflapFile` reads the states and the ends of the
transitions from either. What a transition says depends on the type, and is left to `jflap.py` (Turing
machines) and `jflap_automata.py` (the others).

In a Turing machine, a state may be a *building block*, which holds a whole graph of states of its own.
"""

import re
from cmath import isfinite
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, counted, quoted
from tmnn.machine.language.words import MOST_ERRORS
from tmnn.machine.machine import Rule
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

BLANK = "□"

# Version 8 may wrap the machine in structures that only describe its editor.
_WRAPPERS = ("editor_panel", "transition_graph")


@dataclass
class XmlNode:
    """A state as it is drawn. In a Turing machine it has `rules`, which name states by their ids, and it may
    be a building block, with a whole `inner` graph.
    """

    name: str
    element: Element
    span: Span
    final: bool = False
    inner: "Graph | None" = None
    rules: list[Rule] = field(default_factory=list)


@dataclass
class Graph:
    """The nodes of a machine or of a building block, by id, and the id of the initial one."""

    nodes: dict[str, XmlNode]
    initial: str

    @cached_property
    def size(self) -> int:
        """How many states it has once its blocks are flattened."""
        return sum(node.inner.size if node.inner else 1 for node in self.nodes.values())

    @cached_property
    def depth(self) -> int:
        """How many levels of blocks it has, itself included."""
        return 1 + max((node.inner.depth for node in self.nodes.values() if node.inner), default=0)

    @property
    def positions(self) -> dict[str, complex]:
        """Where each state is drawn, as x + yi, by name.

        This is empty if the graph has building blocks, or if any coordinate is missing or is not a finite
        number.
        """
        try:
            found = {
                node.name: complex(*(float(field_of(node.element, f".//{axis}")) for axis in "xy"))
                for node in self.nodes.values()
            }
        except ValueError:
            return {}
        return found if self.depth == 1 and isfinite(sum(found.values())) else {}


def field_of(element: Element, path: str) -> str:
    """The text of a child element without the space around it, or "" if there is no such child."""
    return (element.findtext(path) or "").strip()


def text_of(element: Element | None) -> str:
    """The text of a read or a write, in which white space counts."""
    return "" if element is None else nfc(element.text or "")


class JflapFile:
    """A parsed file, with the `errors` and `warnings` that have been found in it so far.

    `structure` is the element that describes the machine, and `automaton` the one that holds its states.
    `span` gives the place of an element's opening tag.
    `kind` is its type, such as "turing" or "fa", which the element `kind_place` states.
    """

    def __init__(self, text: str, path: str) -> None:
        """Parse the XML, and find the version, the type and the machine. Raises if it is not JFLAP's."""
        root, places = _parse_xml(text, path)
        self.span = places.__getitem__
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        # Version 8 gives the type as an attribute, and the others as a child element `<type>`.
        self.is_version_8 = "type" in root.attrib
        if self.is_version_8:
            inside = (one for one in root.iter("structure") if one.get("type") not in _WRAPPERS)
            self.structure = self.kind_place = next(inside, root)
            self.kind = self.structure.get("type", "")
        elif root.tag == "structure" and (kind := root.find("type")) is not None:
            self.structure, self.kind_place, self.kind = root, kind, field_of(kind, ".")
        else:
            self.refuse(root, "this XML is not a JFLAP file", "one starts with `<structure>` and `<type>`")
        self.automaton = next(self.structure.iterfind("automaton"), self.structure)

    def fault(self, element: Element, message: str, hint: str = "") -> None:
        """Record an error at this element, and read on."""
        self.errors.append(Diagnostic(message, self.span(element), hint))
        if len(self.errors) >= MOST_ERRORS:
            raise TmnnError(self.errors)

    def refuse(self, element: Element, message: str, hint: str = "") -> NoReturn:
        """Raise an error at this element, together with those found before."""
        self.fault(element, message, hint)
        raise TmnnError(self.errors)

    def warn(self, element: Element, message: str, hint: str) -> None:
        self.warnings.append(Diagnostic(message, self.span(element), hint, "warning"))

    def section(self, name: str) -> Element:
        """A part of a machine in version 8, such as its "state_set". It is empty if the file lacks it."""
        named = (one for one in reversed(self.structure.findall("structure")) if one.get("type") == name)
        return next(named, Element("structure"))

    def graph(self, parent: Element) -> Graph:
        """The states of the machine, or of the building block whose element is `parent`."""
        nodes: dict[str, XmlNode] = {}
        for element in self.section("state_set") if self.is_version_8 else parent:
            if element.tag in ("state", "block"):
                self._add_node(nodes, element)
        # Version 8 lists the initial and final states apart. The others mark them in their own elements.
        for element in self.section("final_states").iterfind("state"):
            if id_ := self.state_id(nodes, element, "id"):
                nodes[id_].final = True
        start = field_of(self.section("start_state"), "state/id") or None
        initials = [id_ for id_ in nodes if id_ == start or nodes[id_].element.find("initial") is not None]
        if len(initials) != 1:
            whose = "the machine" if parent is self.automaton else f"the block {quoted(parent.tag)}"
            self.refuse(parent, f"{whose} has {counted(len(initials), 'initial state')}", "it needs just one")
        return Graph(nodes, initials[0])

    def transitions(self, parent: Element, graph: Graph) -> Iterator[tuple[Element, str, str]]:
        """Each transition between two states of the graph, with the ids of its source and its target."""
        ends = ("from/id", "to/id") if self.is_version_8 else ("from", "to")
        for element in self.section("transition_set") if self.is_version_8 else parent:
            if element.tag in ("transition", "fsa_trans"):
                source, target = (self.state_id(graph.nodes, element, end) for end in ends)
                if source and target:
                    yield element, source, target

    def state_id(self, nodes: dict[str, XmlNode], element: Element, path: str) -> str | None:
        """The id at this path under the element. If no state has it, that is an error, and gives None."""
        if (id_ := field_of(element, path)) in nodes:
            return id_
        message = f"there is no state with the id {quoted(id_)}" if id_ else f"`<{path}>` is missing"
        self.fault(next(element.iterfind(path), element), message)
        return None

    def _add_node(self, nodes: dict[str, XmlNode], element: Element) -> None:
        """Add the state of this element to `nodes`. One without a name is called `q` and its id."""
        id_ = field_of(element, "id") if self.is_version_8 else element.get("id", "").strip()
        if id_ in nodes or not id_:
            self.fault(element, f"two states have the id {quoted(id_)}" if id_ else "this state has no id")
        name = " ".join(nfc(element.findtext("name") or element.get("name", "")).split()) or f"q{id_}"
        nodes[id_] = XmlNode(name, element, self.span(element), final=element.find("final") is not None)


def _parse_xml(text: str, path: str) -> tuple[Element, dict[Element, Span]]:
    """The root element, and the place of each element's opening tag, which ElementTree's own parser forgets.

    A DTD is refused, so no entity can be declared.
    """
    lines, places, builder, parser = split_lines(text), {}, TreeBuilder(), expat.ParserCreate()
    open_tags: list[str] = []

    def here(width: int) -> Span:
        """The place that the parser has come to."""
        line = parser.CurrentLineNumber
        # A `Span` is a file, a line and a column counted from 1, a width, and the text of that line.
        return Span(path, line, parser.CurrentColumnNumber + 1, width, lines[min(line, len(lines)) - 1])

    def start(tag: str, attributes: dict[str, str]) -> None:
        places[builder.start(tag, attributes)] = here(len(tag) + 1)
        open_tags.append(tag)
        limits.NESTING.enforce(len(open_tags), f"{path}:{parser.CurrentLineNumber}")

    def refuse_doctype(*_: object) -> NoReturn:
        message = "a DOCTYPE, and the entities that it declares, are not read"
        raise TmnnError([Diagnostic(message, here(1), "JFLAP writes none: remove it")])

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: builder.end(open_tags.pop())
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    # This counts the opening tags, so that a file with too many elements is refused before it is parsed.
    limits.NODES.enforce(text.count("<") - text.count("</"), path)
    try:
        # The declaration is blanked out: the text is decoded already, and may have empty lines before it.
        parser.Parse(re.sub(r"\A\s*<\?xml\s[^>]*>", lambda found: re.sub(r"\S", " ", found[0]), text), True)
    except expat.ExpatError as error:
        message = f"this is not valid XML: {expat.ErrorString(error.code)}"
        hint = "the file may be cut short; `<` and `&` are written `&lt;` and `&amp;`"
        raise TmnnError([Diagnostic(message, here(1), hint)]) from None
    return builder.close(), places
