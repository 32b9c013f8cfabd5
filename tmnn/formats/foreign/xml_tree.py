"""This module parses XML into elements that know their place in the file.

No DTD is read, so no entity can be declared.
"""

import re
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError
from tmnn.formats.files import split_lines


class Document:
    def __init__(self, text: str, path: str) -> None:
        self._path, self._lines = path, split_lines(text)
        self._places: dict[Element, tuple[int, int]] = {}
        self._builder, self._depth = TreeBuilder(), 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._builder.data
        self._parser.StartDoctypeDeclHandler = self._doctype
        limits.NODES.enforce(text.count("<") - text.count("</"), path)
        try:
            self._parser.Parse(_without_declaration(text), True)
        except expat.ExpatError as error:
            message = f"this is not valid XML: {expat.ErrorString(error.code)}"
            hint = "the file may be cut short; `<` and `&` are written `&lt;` and `&amp;`"
            raise TmnnError([Diagnostic(message, self._span(error.lineno, error.offset, 1), hint)]) from None
        self.root = self._builder.close()

    def span(self, element: Element) -> Span:
        return self._span(*self._places[element], len(element.tag) + 1)

    def _span(self, line: int, column: int, width: int) -> Span:
        return Span(self._path, line, column + 1, width, self._lines[min(line, len(self._lines)) - 1])

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        line, column = self._parser.CurrentLineNumber, self._parser.CurrentColumnNumber
        self._places[self._builder.start(tag, attributes)] = line, column
        self._depth += 1
        if self._depth > limits.NESTING.most:
            limits.NESTING.enforce(self._depth, f"{self._path}:{line}")

    def _end(self, tag: str) -> None:
        self._builder.end(tag)
        self._depth -= 1

    def _doctype(self, *_: object) -> NoReturn:
        span = self._span(self._parser.CurrentLineNumber, 0, len("<!DOCTYPE"))
        message = "a DOCTYPE, and the entities that it declares, are not read"
        raise TmnnError([Diagnostic(message, span, "JFLAP writes none: remove it")])


def _without_declaration(text: str) -> str:
    """The text is decoded already, and a pasted file may have empty lines before its declaration."""
    return re.sub(r"\A\s*<\?xml\s[^>]*>", lambda found: re.sub(r"\S", " ", found[0]), text)
