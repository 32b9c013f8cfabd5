"""This module parses YAML as turingmachine.io does, and keeps the place of every value.

`yaml.safe_load` cannot take a list as a key, and would turn `no` and `0011` into other things. So the
nodes are built from PyYAML's events, and every scalar stays the text that was written. As in JavaScript,
a key is text too: the list `[0, 1]` is the key `0,1`.

The site's parser, js-yaml 3.6, is more lenient than PyYAML about tabs, `?`, anchors' names and empty items,
so `_LenientLoader` adjusts PyYAML's scanner. PyYAML has a parser in Python and, in some builds, one in C, and
the two take different files. Only the first is always there and can be adjusted, so it is the one used.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import yaml
from yaml.scanner import ScannerError

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

# From a line and a column of the YAML, both from 0, and a width, to the place in the user's file.
Locate = Callable[[int, int, int], Span]

_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Entry(NamedTuple):
    key: "YamlNode"
    value: "YamlNode"


@dataclass(slots=True)
class YamlNode:
    """A scalar, a list or a map. `style` is a scalar's quote or block sign.

    `size` counts the nodes in it and `depth` their levels, both as if every alias were written out.
    """

    content: "str | list[YamlNode] | dict[str, Entry]"
    span: Span
    style: str = ""
    size: int = 1
    depth: int = 0

    @property
    def is_null(self) -> bool:
        return not self.style and self.content in ("", "~", "null", "Null", "NULL")


def parse_yaml(text: str, path: str) -> YamlNode:
    """The one document in a file."""
    lines = split_lines(text)

    def locate(line: int, column: int, width: int) -> Span:
        line = min(line, len(lines) - 1)
        return Span(path, line + 1, column + 1, width, lines[line])

    return _parse(lines, locate)


def parse_embedded(source: YamlNode, text: str) -> YamlNode:
    """Parse the YAML that the scalar `source` holds, with places in `text`, which is the whole file."""
    outer, inner = split_lines(text), split_lines(str(source.content))

    def locate(line: int, column: int, width: int) -> Span:
        line = min(line, len(inner) - 1)
        if source.style != "|":  # folding and escapes leave no line of the file to point at
            return Span(f"{source.span.path} (source code)", line + 1, column + 1, width, inner[line])
        number = min(source.span.line + 1 + line, len(outer))
        indent = max(_indent(outer[number - 1]) - _indent(inner[line]), 0)
        return Span(source.span.path, number, indent + column + 1, width, outer[number - 1])

    return _parse(inner, locate)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _parse(lines: list[str], locate: Locate) -> YamlNode:
    # Each comma brings a value, so the largest files can be refused before they are parsed.
    _within(limits.NODES, sum(line.count(",") for line in lines), locate(0, 0, 1))
    for number, line in enumerate(lines):
        if found := _CONTROL.search(line):
            _fail(f"YAML does not allow {quoted(found[0])}", locate(number, found.start(), 1), "remove it")
    try:
        return _build(yaml.parse("\n".join(map(_without_idle_tabs, lines)), _LenientLoader), locate)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        span = locate(mark.line, mark.column, 1) if mark else locate(0, 0, 1)
        _fail(f"this is not valid YAML: {error.problem}", span, _cause(span, lines))
    except (yaml.YAMLError, ValueError, OverflowError):
        _fail("this is not valid YAML", locate(0, 0, 1), "look for a bad escape or tag")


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


def _build(events: Iterator[Any], locate: Locate) -> YamlNode:
    """Put the parser's events together into the tree of the one document that is not empty."""
    document: list[YamlNode] = []
    unclosed: list[tuple[Any, list[YamlNode]]] = []
    anchors: dict[str, YamlNode | None] = {}
    size = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event, []))
            _within(limits.NESTING, len(unclosed), _span(event, event, locate))
            anchors[event.anchor or ""] = None
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            start, children = unclosed.pop()
            node = _collection(
                children, isinstance(start, yaml.MappingStartEvent), _span(start, event, locate)
            )
            anchors[start.anchor or ""] = node
            size += 1
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor or ""] = node = _scalar(event, _span(event, event, locate))
            size += node.size
        elif isinstance(event, yaml.AliasEvent):
            node = _alias(event.anchor or "", anchors, _span(event, event, locate))
            size += node.size
        else:
            continue
        _within(limits.NODES, size, node.span)
        (unclosed[-1][1] if unclosed else document).append(node)
    first, *others = [node for node in document if not node.is_null] or [YamlNode("", locate(0, 0, 1))]
    if others:
        _fail("a second YAML document starts here", others[0].span, "keep one machine in a file")
    return first


def _span(first: Any, last: Any, locate: Locate) -> Span:
    """The place from one event to another. If they are on different lines, it is the first character."""
    start, end = first.start_mark, last.end_mark
    return locate(start.line, start.column, end.column - start.column if end.line == start.line else 1)


def _scalar(event: yaml.ScalarEvent, span: Span) -> YamlNode:
    if _SURROGATE.search(event.value):
        _fail("this escape is not a character", span)
    return YamlNode(nfc(event.value), span, event.style or "", 1 + len(event.value) // 16)


def _alias(name: str, anchors: dict[str, YamlNode | None], span: Span) -> YamlNode:
    """The node that `*name` stands for. An anchor is None while its own content is still being read."""
    if name not in anchors:
        _fail(f"there is no anchor {quoted(name)}", span, "write '*' in quotes for the symbol")
    if (node := anchors[name]) is None:
        _fail(f"the anchor {quoted(name)} contains itself", span)
    return YamlNode(node.content, span, node.style, node.size, node.depth)


def _collection(children: list[YamlNode], is_map: bool, span: Span) -> YamlNode:
    """A list, or a map whose keys and values alternate in `children`."""
    depth = 1 + max((child.depth for child in children), default=0)
    _within(limits.NESTING, depth, span)
    size = 1 + sum(child.size for child in children)
    return YamlNode(_entries(children) if is_map else children, span, "", size, depth)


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
            message, hint = f"the key {quoted(text)} is given twice", "keep one, or check the indentation"
            raise TmnnError(
                [Diagnostic(message, key.span, hint, "error", first.span, "it is first given here")]
            )
        else:
            entries[text] = Entry(key, value)
    return entries


def _key(node: YamlNode) -> str:
    """A key as JavaScript spells it, which joins a list's items with commas."""
    if isinstance(node.content, dict):
        _fail("a key cannot be a map", node.span, "write '{' in quotes for the symbol")
    return node.content if isinstance(node.content, str) else ",".join(map(_key, node.content))


def _within(limit: limits.Limit, count: int, span: Span) -> None:
    """Enforce a limit at this place. The place is formatted only if the limit is passed, which saves time."""
    if count > limit.most:
        limit.enforce(count, str(span))


def _fail(message: str, span: Span, hint: str = "") -> NoReturn:
    raise TmnnError([Diagnostic(message, span, hint)]) from None


_BETWEEN_TOKENS = {"\t": " "}
_IN_PLAIN_TEXT = {"\t": " ", "?": "x"}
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
    _item_start = -1  # the number of tokens up to the last `[`, `{` or comma

    scan_plain = _with_substitutions(_IN_PLAIN_TEXT, _Base.scan_plain)
    scan_flow_scalar = _with_substitutions({}, _Base.scan_flow_scalar)
    scan_block_scalar_indicators = _with_substitutions(
        {"\t": " ", "#": " "}, _Base.scan_block_scalar_indicators
    )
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
        return self.peek(1) in "\0 \n" or (self._at_item_start() and self.peek(1) not in ",:]}")

    def check_plain(self) -> bool:
        """Whether an unquoted text starts here. On the site, one may start with `?`."""
        return self.peek() == "?" or bool(super().check_plain())

    def fetch_flow_collection_start(self, kind: type[yaml.Token]) -> None:
        """Also remember that an item may start after this `[` or `{`."""
        super().fetch_flow_collection_start(kind)
        self._item_start = self._tokens_so_far()

    def fetch_flow_entry(self) -> None:
        """A comma where an item should start, as in `[,a]`, ends an empty item."""
        if self._at_item_start():
            self.tokens.append(yaml.ScalarToken("", True, self.get_mark(), self.get_mark()))
        super().fetch_flow_entry()
        self._item_start = self._tokens_so_far()

    def _at_item_start(self) -> bool:
        """Whether the last token was a `[`, a `{` or a comma."""
        return self._item_start == self._tokens_so_far()

    def _tokens_so_far(self) -> int:
        return int(self.tokens_taken) + len(self.tokens)

    def scan_anchor(self, kind: Callable[..., yaml.Token]) -> Any:
        """Read `&name` or `*name`, where the site allows more characters in a name than PyYAML does."""
        if not (found := _ANCHOR.match(self.buffer, self.pointer)):
            return super().scan_anchor(kind)
        start = self.get_mark()
        self.forward(len(found[0]))
        return kind(found[1], start, self.get_mark())
