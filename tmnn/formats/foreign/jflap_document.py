"""What all of JFLAP's machines share: a type, states with ids, and transitions between them."""

from typing import NoReturn
from xml.etree.ElementTree import Element

from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.formats.foreign.jflap_graph import Vertex
from tmnn.formats.foreign.xml_tree import Document
from tmnn.formats.statements import stop_if_hopeless
from tmnn.levels.tapes import nfc

BLANK = "□"
NODES = ("state", "block")

_WRAPPERS = ("editor_panel", "transition_graph")


def field_of(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def text_of(element: Element | None) -> str:
    """A read or a write, in which white space counts."""
    return "" if element is None else nfc(element.text or "")


class JflapReader:
    """`structure` is the element that holds the machine. Its `kind` is stated at `kind_place`."""

    def __init__(self, document: Document) -> None:
        self.document, root = document, document.root
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.is_version_8 = "type" in root.attrib
        if self.is_version_8:
            inside = (one for one in root.iter("structure") if one.get("type") not in _WRAPPERS)
            self.structure = self.kind_place = next(inside, root)
            self.kind = self.structure.get("type", "")
        elif root.tag == "structure" and (kind := root.find("type")) is not None:
            self.structure, self.kind_place, self.kind = root, kind, field_of(kind, ".")
        else:
            self.refuse(root, "this XML is not a JFLAP file", "one starts with `<structure>` and `<type>`")

    def fault(self, element: Element, message: str, hint: str = "") -> None:
        self.errors.append(Diagnostic(message, self.document.span(element), hint))
        stop_if_hopeless(self.errors)

    def refuse(self, element: Element, message: str, hint: str = "") -> NoReturn:
        self.fault(element, message, hint)
        raise TmnnError(self.errors)

    def warn(self, element: Element, message: str, hint: str) -> None:
        self.warnings.append(Diagnostic(message, self.document.span(element), hint, "warning"))

    def add_node(self, nodes: dict[str, Vertex], element: Element, id_: str, name: str) -> Vertex:
        if id_ in nodes or not id_:
            self.fault(element, f"two states have the id {quoted(id_)}" if id_ else "this state has no id")
        nodes[id_] = Vertex(" ".join(nfc(name).split()) or f"q{id_}", self.document.span(element))
        return nodes[id_]

    def is_state(self, nodes: dict[str, Vertex], element: Element, path: str) -> bool:
        if not (known := (id_ := field_of(element, path)) in nodes):
            place = element.find(path)
            message = f"there is no state with the id {quoted(id_)}" if id_ else f"`<{path}>` is missing"
            self.fault(element if place is None else place, message)
        return known

    def section(self, name: str) -> Element:
        """A part of a machine in version 8, which is empty if the file lacks it."""
        named = (one for one in reversed(self.structure.findall("structure")) if one.get("type") == name)
        return next(named, Element("structure"))

    def nodes_of_version_8(self) -> dict[str, Vertex]:
        nodes: dict[str, Vertex] = {}
        for element in self.section("state_set").iterfind("state"):
            self.add_node(nodes, element, field_of(element, "id"), field_of(element, "name"))
        for element in self.section("final_states").iterfind("state"):
            if self.is_state(nodes, element, "id"):
                nodes[field_of(element, "id")].final = True
        return nodes

    def initial_of_version_8(self, nodes: dict[str, Vertex]) -> str:
        if (initial := field_of(self.section("start_state"), "state/id")) not in nodes:
            self.refuse(self.structure, "the machine has no initial state", "it needs just one")
        return initial
