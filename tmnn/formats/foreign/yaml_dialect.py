"""This module bends PyYAML's scanner to the YAML that turingmachine.io takes.

The site's parser, js-yaml 3.6, is more lenient about tabs, `?`, anchors' names and empty items. PyYAML comes
with a parser in Python and, in some builds, one in C, and the two take different files. Only the first is
always there and can be adjusted, so it is the one used.

Its scanner decides by `peek` and takes text by `prefix`. So where `peek` shows it a tab as a space, the tab
separates words as a space does, and is still a tab in the text.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml
from yaml.scanner import ScannerError

_BETWEEN_TOKENS = {"\t": " "}
_IN_PLAIN_TEXT = {"\t": " ", "?": "x"}
_ANCHOR = re.compile(r"[&*]([^\s\0,:\[\]{}]+)")
_Base: Any = yaml.BaseLoader  # the scanner's methods have no types


def parse_events(text: str) -> Iterator[Any]:
    """PyYAML's events for a text whose lines end in `\\n`."""
    return iter(yaml.parse(text, _Lenient))


def _seeing(disguises: Mapping[str, str], method: Callable[..., Any]) -> Callable[..., Any]:
    """The scanner's method, run while `peek` shows these characters as others."""

    def run(scanner: "_Lenient", *arguments: object) -> Any:
        before, scanner.disguises = scanner.disguises, disguises
        result = method(scanner, *arguments)
        scanner.disguises = before
        return result

    return run


class _Lenient(_Base):  # type: ignore[misc]
    disguises: Mapping[str, str] = _BETWEEN_TOKENS
    _item_start = -1  # the number of tokens up to the last `[`, `{` or comma

    scan_plain = _seeing(_IN_PLAIN_TEXT, _Base.scan_plain)
    scan_flow_scalar = _seeing({}, _Base.scan_flow_scalar)
    scan_block_scalar_indicators = _seeing({"\t": " ", "#": " "}, _Base.scan_block_scalar_indicators)
    scan_block_scalar_indentation = _seeing({}, _Base.scan_block_scalar_indentation)
    scan_block_scalar_breaks = _seeing({}, _Base.scan_block_scalar_breaks)

    def peek(self, index: int = 0) -> str:
        character: str = self.buffer[self.pointer + index]
        return self.disguises.get(character, character)

    def scan_to_next_token(self) -> None:
        """A tab may not indent. The site gives it no width, and so may put a rule outside its state."""
        super().scan_to_next_token()
        if not self.flow_level and self.allow_simple_key:
            before = self.buffer[self.pointer - self.column : self.pointer]
            if "\t" in before and before.isspace():
                raise ScannerError(problem="a tab indents this line", problem_mark=self.get_mark())

    def check_key(self) -> bool:
        """Whether a `?` marks a key. Otherwise it is text."""
        return self.peek(1) in "\0 \n" or (self._at_item_start() and self.peek(1) not in ",:]}")

    def check_plain(self) -> bool:
        return self.peek() == "?" or bool(super().check_plain())

    def fetch_flow_collection_start(self, kind: type[yaml.Token]) -> None:
        super().fetch_flow_collection_start(kind)
        self._item_start = self._tokens_so_far()

    def fetch_flow_entry(self) -> None:
        """A comma where an item should start, as in `[,a]`, ends an empty item."""
        if self._at_item_start():
            self.tokens.append(yaml.ScalarToken("", True, self.get_mark(), self.get_mark()))
        super().fetch_flow_entry()
        self._item_start = self._tokens_so_far()

    def _at_item_start(self) -> bool:
        return self._item_start == self._tokens_so_far()

    def _tokens_so_far(self) -> int:
        return int(self.tokens_taken) + len(self.tokens)

    def scan_anchor(self, kind: Callable[..., yaml.Token]) -> Any:
        if not (found := _ANCHOR.match(self.buffer, self.pointer)):
            return super().scan_anchor(kind)
        start = self.get_mark()
        self.forward(len(found[0]))
        return kind(found[1], start, self.get_mark())
