"""This module parses YAML as turingmachine.io does, and keeps the place of every value.

`yaml.safe_load` cannot take a list as a key, and would turn `no` and `0011` into other things. So the
nodes are taken from `yaml.compose_all`, and every scalar stays the text that was written. As in JavaScript,
a key is text too: the list `[0, 1]` is the key `0,1`.

The site's parser, js-yaml 3.6, is more lenient than PyYAML about tabs, `?`, anchors' names and empty items,
so `_LenientLoader` adjusts PyYAML's scanner. PyYAML has a parser in Python and, in some builds, one in C, and
the two take different files. Only the first is always there and can be adjusted, so it is the one used.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import yaml
from yaml.scanner import ScannerError

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.model.files import split_lines
from tmnn.model.tapes import nfc

_IDLE = re.compile(r"^[ \t]+(#|$)", re.MULTILINE)
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Entry(NamedTuple):
    key: "YamlNode"
    value: "YamlNode"


class YamlNode(NamedTuple):
    """A scalar, a list or a map. `style` is a scalar's quote or block sign.

    `size` counts the values in it as if every alias were written out, and `depth` its levels of nesting.
    """

    content: "str | list[YamlNode] | dict[str, Entry]"
    span: Span
    style: str = ""
    size: int = 1
    depth: int = 0

    @property
    def is_null(self) -> bool:
        return not self.style and self.content in ("", "~", "null", "Null", "NULL")

    def error(self, message: str, hint: str = "") -> TmnnError:
        """An error at this node's place, for the caller to raise."""
        return TmnnError([Diagnostic(message, self.span, hint)])


def parse_yaml(text: str, path: str, whole_file: str = "", lines_before: int = 0) -> YamlNode:
    """The one YAML document in a text. An empty text gives an empty scalar.

    The text may be an indented block that was cut out of `whole_file`, below its first `lines_before` lines.
    The places of nodes and errors then refer to that file.
    """
    lines, shown = split_lines(text), split_lines(whole_file or text)

    def span_at(line: int, column: int, width: int = 1) -> Span:
        """The place in the file of a line and a column of the text, which count from 0."""
        line = min(line, len(lines) - 1, len(shown) - lines_before - 1)
        indent = max(len(shown[lines_before + line]) - len(lines[line]), 0)
        return Span(path, lines_before + line + 1, indent + column + 1, width, shown[lines_before + line])

    @cache  # An alias is the very node of its anchor, which is converted only once.
    def converted(node: Any) -> YamlNode:
        """PyYAML's node as a `YamlNode`. Raises if it is too large or deep, with aliases written out."""
        start, end = node.start_mark, node.end_mark
        span = span_at(start.line, start.column, end.column - start.column if end.line == start.line else 1)
        if isinstance(node, yaml.ScalarNode):
            node.value.encode()  # This raises on the escape of a surrogate, which is not a character.
            # A long scalar counts as one more value for every 16 characters.
            return YamlNode(nfc(node.value), span, node.style or "", size=1 + len(node.value) // 16)
        is_map = isinstance(node, yaml.MappingNode)
        children = list(map(converted, chain(*node.value) if is_map else node.value))
        limits.NODES.enforce(size := 1 + sum(child.size for child in children), path)
        limits.NESTING.enforce(depth := 1 + max((child.depth for child in children), default=0), str(span))
        return YamlNode(_entries(children) if is_map else children, span, size=size, depth=depth)

    # Each comma brings a value, so the largest files can be refused before they are parsed.
    limits.NODES.enforce(text.count(","), path)
    for number, line in enumerate(lines):
        if found := _CONTROL.search(line):
            span = span_at(number, found.start())
            raise TmnnError([Diagnostic(f"YAML does not allow {quoted(found[0])}", span, "remove it")])
    try:
        # The site lets tabs pass on a line that is empty, or has only a comment. So such a line is emptied,
        # or, if `found[1]` is a `#`, the tabs before that become spaces.
        text = _IDLE.sub(lambda found: found[1] and found[0].replace("\t", " "), "\n".join(lines))
        nodes = yaml.compose_all(text, _LenientLoader)
        documents = [node for node in map(converted, nodes) if not node.is_null]
    except yaml.MarkedYAMLError as error:
        span = span_at(mark.line, mark.column) if (mark := error.problem_mark) else span_at(0, 0)
        message = f"this is not valid YAML: {error.problem}"
        raise TmnnError([Diagnostic(message, span, _cause(span, lines))]) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise TmnnError(f"{path} is not valid YAML", "look for a bad escape or tag") from None
    except RecursionError:
        hint = "an anchor cannot be used inside itself"
        raise TmnnError(f"{path}: {limits.NESTING.message}", hint) from None
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here", "keep one machine in a file")
    return documents[0] if documents else YamlNode("", span_at(0, 0))


def _cause(span: Span, lines: list[str]) -> str:
    """A hint at why the YAML does not parse at this place."""
    if span.text.lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    if span.text.lstrip().startswith("```"):
        return "remove the ``` lines around the machine"
    if any("\xa0" in line.partition("#")[0] for line in lines):
        return "the file has no-break spaces (U+00A0), as text copied from a page may; use plain ones"
    return "line up the entries of one level, and quote a symbol such as '#', ':' or '*'"


def _entries(children: list[YamlNode]) -> dict[str, Entry]:
    """A map from its alternating keys and values. `<<` merges other maps in, but the map's own keys win."""
    entries: dict[str, Entry] = {}
    written: dict[str, YamlNode] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        text = _key(key)
        if text == "<<" and not key.style:
            for merged in value.content if isinstance(value.content, list) else [value]:
                if not isinstance(merged.content, dict):
                    raise merged.error("`<<` merges only maps")
                entries |= {name: entry for name, entry in merged.content.items() if name not in entries}
        elif text in written:
            hint = f"it is first given on line {written[text].span.line}; keep one, or check the indentation"
            raise key.error(f"the key {quoted(text)} is given twice", hint)
        else:
            written[text], entries[text] = key, Entry(key, value)
    return entries


def _key(node: YamlNode) -> str:
    """A key as JavaScript spells it, which joins a list's items with commas."""
    if isinstance(node.content, dict):
        raise node.error("a key cannot be a map", "write '{' in quotes for the symbol")
    return node.content if isinstance(node.content, str) else ",".join(map(_key, node.content))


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

    def compose_node(self, parent: yaml.Node | None, index: object) -> Any:
        """Let a later anchor take the name of an earlier one."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)

    def peek(self, index: int = 0) -> str:
        character: str = self.buffer[self.pointer + index]
        return self.substitutions.get(character, character)

    def scan_to_next_token(self) -> None:
        """Also refuse a tab that indents. The site gives it no width, so the rule would leave its state."""
        super().scan_to_next_token()
        # Indentation counts only outside all brackets, and where a key may start.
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
