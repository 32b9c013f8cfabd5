"""This module parses YAML as turingmachine.io does, and keeps the place of every value.

`yaml.safe_load` cannot take a list as a key, and would turn `no` and `0011` into other things. So the
nodes are built from PyYAML's events, and every scalar stays the text that was written. As in JavaScript,
a key is text too: the list `[0, 1]` is the key `0,1`.

The site's parser, js-yaml 3.6, is more lenient than PyYAML about tabs, `?`, anchors' names and empty items,
so `_LenientLoader` adjusts PyYAML's scanner. PyYAML has a parser in Python and, in some builds, one in C, and
the two take different files. Only the first is always there and can be adjusted, so it is the one used.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

import yaml
from yaml.scanner import ScannerError

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

# From a place in some YAML to the place in the file that holds it.
Locate = Callable[[Span], Span]

_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Entry(NamedTuple):
    key: "YamlNode"
    value: "YamlNode"


class YamlNode(NamedTuple):
    """A scalar, a list or a map. `style` is a scalar's quote or block sign."""

    content: "str | list[YamlNode] | dict[str, Entry]"
    span: Span
    style: str = ""

    @property
    def is_null(self) -> bool:
        return not self.style and self.content in ("", "~", "null", "Null", "NULL")

    def error(self, message: str, hint: str = "") -> TmnnError:
        """An error at this node's place, for the caller to raise."""
        return TmnnError([Diagnostic(message, self.span, hint)])


def parse_yaml(text: str, path: str, locate: Locate | None = None) -> YamlNode:
    """The one document in a file. `locate` is for a text that is only a part of the user's file."""
    lines = split_lines(text)

    def span_at(line: int, column: int, width: int) -> Span:
        line = min(line, len(lines) - 1)
        span = Span(path, line + 1, column + 1, width, lines[line])
        return locate(span) if locate else span

    # Each comma brings a value, so the largest files can be refused before they are parsed.
    limits.NODES.enforce(text.count(","), path)
    for number, line in enumerate(lines):
        if found := _CONTROL.search(line):
            _fail(f"YAML does not allow {quoted(found[0])}", span_at(number, found.start(), 1), "remove it")
    try:
        documents = _TreeBuilder("\n".join(map(_without_idle_tabs, lines)), span_at).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        span = span_at(mark.line, mark.column, 1) if mark else span_at(0, 0, 1)
        _fail(f"this is not valid YAML: {error.problem}", span, _cause(span, lines))
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        _fail("this is not valid YAML", span_at(0, 0, 1), "look for a bad escape, tag or alias")
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here", "keep one machine in a file")
    return documents[0] if documents else YamlNode("", span_at(0, 0, 1))


def parse_embedded(source: YamlNode, text: str) -> YamlNode:
    """Parse the YAML that the scalar `source` holds, with places in `text`, which is the whole file."""
    if source.style != "|":  # Folding and escapes leave no line of the file to point at.
        return parse_yaml(str(source.content), f"{source.span.path} (source code)")
    outer = split_lines(text)

    def in_the_file(span: Span) -> Span:
        """Move a place down by the lines before the block, and right by the block's indentation."""
        number = min(source.span.line + span.line, len(outer))
        indent = max(len(outer[number - 1]) - len(span.text), 0)
        return span._replace(line=number, column=indent + span.column, text=outer[number - 1])

    return parse_yaml(str(source.content), source.span.path, in_the_file)


def _cause(span: Span, lines: list[str]) -> str:
    """A hint at why the YAML does not parse at this place."""
    if span.text.lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    if span.text.lstrip().startswith("```"):
        return "remove the ``` lines around the machine"
    if any("\xa0" in line.partition("#")[0] for line in lines):
        return "the file has no-break spaces (U+00A0), as text copied from a page may; use plain ones"
    return "line up the entries of one level, and quote a symbol such as '#', ':' or '*'"


def _without_idle_tabs(line: str) -> str:
    """The line without tabs that stand alone or before a comment, since the site lets those pass."""
    rest = line.lstrip(" \t")
    if not rest:
        return ""
    return line.replace("\t", " ", len(line) - len(rest)) if rest[0] == "#" else line


class _TreeBuilder:
    """Puts the parser's events together into nodes. `span_at` takes a line, a column and a width, from 0."""

    def __init__(self, text: str, span_at: Callable[[int, int, int], Span]) -> None:
        self._loader, self._span_at = _LenientLoader(text), span_at
        # Sizes count the values as if every alias were written out. Each anchor has its node and its size.
        self._size = 0
        self._anchors: dict[str, tuple[YamlNode, int]] = {}

    def documents(self) -> list[YamlNode]:
        """The root node of each document in the text that is not empty."""
        nodes = []
        while self._loader.check_event():
            if isinstance(self._loader.get_event(), yaml.DocumentStartEvent):
                nodes.append(self._node(depth=1))
        return [node for node in nodes if not node.is_null]

    def _node(self, depth: int) -> YamlNode:
        """The node that begins with the next event."""
        event, size_before = self._loader.get_event(), self._size
        span = self._span(event, event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                hint = "write '*' in quotes for the symbol; an anchor cannot be used inside itself"
                _fail(f"there is no anchor {quoted(str(event.anchor))}", span, hint)
            node, size = self._anchors[event.anchor]
            node = node._replace(span=span)
        elif isinstance(event, yaml.ScalarEvent):
            event.value.encode()  # This raises on the escape of a surrogate, which is not a character.
            # A long scalar counts as one more value for every 16 characters.
            node, size = YamlNode(nfc(event.value), span, event.style or ""), 1 + len(event.value) // 16
        else:
            node, size = self._collection(event, depth), 1
        self._size += size
        limits.NODES.enforce(self._size, span.path)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - size_before
        return node

    def _collection(self, start: Any, depth: int) -> YamlNode:
        """The list or the map that the event `start` has opened."""
        limits.NESTING.enforce(depth, str(self._span(start, start)))
        # An earlier anchor of this name is forgotten, so that an alias to it in here is an error.
        self._anchors.pop(start.anchor, None)
        children = []
        while not self._loader.check_event(yaml.CollectionEndEvent):
            children.append(self._node(depth + 1))
        span = self._span(start, self._loader.get_event())
        return YamlNode(_entries(children) if isinstance(start, yaml.MappingStartEvent) else children, span)

    def _span(self, first: Any, last: Any) -> Span:
        """The place from one event to another. If they are on different lines, it is the first character."""
        start, end = first.start_mark, last.end_mark
        width = end.column - start.column if end.line == start.line else 1
        return self._span_at(start.line, start.column, width)


def _entries(children: list[YamlNode]) -> dict[str, Entry]:
    """A map from its alternating keys and values. `<<` merges other maps in, but the map's own keys win."""
    entries: dict[str, Entry] = {}
    written: dict[str, YamlNode] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        text = _key(key)
        if text == "<<" and not key.style:
            for merged in value.content if isinstance(value.content, list) else [value]:
                if not isinstance(merged.content, dict):
                    _fail("`<<` merges only maps", merged.span)
                for name, entry in merged.content.items():
                    entries.setdefault(name, entry)
        elif (first := written.setdefault(text, key)) is not key:
            hint = f"it is first given on line {first.span.line}; keep one, or check the indentation"
            raise key.error(f"the key {quoted(text)} is given twice", hint)
        else:
            entries[text] = Entry(key, value)
    return entries


def _key(node: YamlNode) -> str:
    """A key as JavaScript spells it, which joins a list's items with commas."""
    if isinstance(node.content, dict):
        _fail("a key cannot be a map", node.span, "write '{' in quotes for the symbol")
    return node.content if isinstance(node.content, str) else ",".join(map(_key, node.content))


def _fail(message: str, span: Span, hint: str = "") -> NoReturn:
    raise TmnnError([Diagnostic(message, span, hint)]) from None


_BETWEEN_TOKENS = {"\t": " "}
_IN_PLAIN_TEXT = {"\t": " ", "?": "x"}
_AFTER_A_BAR = {"\t": " ", "#": " "}
_ANCHOR = re.compile(r"[&*]([^\s\0,:\[\]{}]+)")
_Base: Any = yaml.BaseLoader  # the scanner's methods have no types


def _with_substitutions(substitutions: Mapping[str, str], method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a method of the scanner, so that while it runs `peek` shows these characters as others."""

    def run(scanner: "_LenientLoader", *arguments: object) -> Any:
        before, scanner.substitutions = scanner.substitutions, substitutions
        result = method(scanner, *arguments)
        scanner.substitutions = before
        return result

    return run


class _LenientLoader(_Base):  # type: ignore[misc]
    """PyYAML's loader, adjusted to take what the site does.

    The scanner decides by `peek` and takes text by `prefix`. So where `peek` shows it a tab as a space, the
    tab separates words as a space does, and is still a tab in the text.
    """

    substitutions: Mapping[str, str] = _BETWEEN_TOKENS
    _at_item_start = False

    scan_plain = _with_substitutions(_IN_PLAIN_TEXT, _Base.scan_plain)
    scan_flow_scalar = _with_substitutions({}, _Base.scan_flow_scalar)
    scan_block_scalar_indicators = _with_substitutions(_AFTER_A_BAR, _Base.scan_block_scalar_indicators)
    scan_block_scalar_indentation = _with_substitutions({}, _Base.scan_block_scalar_indentation)
    scan_block_scalar_breaks = _with_substitutions({}, _Base.scan_block_scalar_breaks)

    def peek(self, index: int = 0) -> str:
        character: str = self.buffer[self.pointer + index]
        return self.substitutions.get(character, character)

    def scan_to_next_token(self) -> None:
        """Also refuse a tab that indents. The site gives it no width, so the rule would leave its state."""
        super().scan_to_next_token()
        if not self.flow_level and self.allow_simple_key:
            before = self.buffer[self.pointer - self.column : self.pointer]
            if "\t" in before and before.isspace():
                raise ScannerError(problem="a tab indents this line", problem_mark=self.get_mark())

    def check_key(self) -> bool:
        """Whether a `?` marks a key. Otherwise it is text."""
        return self.peek(1) in "\0 \n" or (self._at_item_start and self.peek(1) not in ",:]}")

    def check_plain(self) -> bool:
        """Whether an unquoted text starts here. On the site, one may start with `?`."""
        return self.peek() == "?" or bool(super().check_plain())

    def fetch_more_tokens(self) -> None:
        """Also remember whether an item of a `[list]` or a `{map}` may start after this token."""
        super().fetch_more_tokens()
        self._at_item_start = self.tokens[-1].id in ("[", "{", ",")

    def fetch_flow_entry(self) -> None:
        """A comma where an item should start, as in `[,a]`, ends an empty item."""
        if self._at_item_start:
            self.tokens.append(yaml.ScalarToken("", True, self.get_mark(), self.get_mark()))
        super().fetch_flow_entry()

    def scan_anchor(self, kind: Callable[..., yaml.Token]) -> Any:
        """Read `&name` or `*name`, where the site allows more characters in a name than PyYAML does."""
        if not (found := _ANCHOR.match(self.buffer, self.pointer)):
            return super().scan_anchor(kind)
        start = self.get_mark()
        self.forward(len(found[0]))
        return kind(found[1], start, self.get_mark())
