"""A file as a tree of statements. The lines that are indented under a `for` or a `routine` are its body.

Indentation means nothing anywhere else, so a plain file may have any.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lark import Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic
from tmnn.formats.bundled import macro_parser, parser
from tmnn.formats.statements import explain, stop_if_hopeless
from tmnn.formats.words import Line, subtrees, tokens

_OPENS_A_BLOCK = re.compile(r"\s*(for\s+\S+\s+in\s|routine\s+[^\s'\"(]+(\(.*\))?\s*:)", re.IGNORECASE)
# For a line that neither grammar reads, these say which of the two its writer had in mind.
_SHAPES = {
    r"for\s+\S+\s+in\s": "a loop is `for c in a..z, d in 0|1 if c != 'q':`, with its rules indented below",
    r"routine\s+\w\w": "a routine is `routine name(parameter, ...):`, with its rules indented below",
    r"set\s+\w\w": "a set is `set name: a..z | _`",
    r"import\s+[^-|,]*$": 'an import is `import "file.tm"`',
}


@dataclass
class Block:
    """A statement. Its `tree` is None if the line does not parse."""

    line: Line
    tree: Tree[Token] | None
    body: list["Block"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "" if self.tree is None else "header" if self.tree.data == "name" else str(self.tree.data)


def read_blocks(lines: Iterable[Line], language: str) -> list[Block]:
    top: list[Block] = []
    open_blocks: list[tuple[str, Block]] = []
    for line in lines:
        indent = line.text[: len(line.text) - len(line.text.lstrip())]
        while open_blocks and not _is_deeper(indent, open_blocks[-1][0], line):
            open_blocks.pop()
        block = Block(line, _parsed(line, language, in_block=bool(open_blocks)))
        (open_blocks[-1][1].body if open_blocks else top).append(block)
        # A loop whose own line is wrong still takes its body, which would otherwise be full of errors too.
        if block.kind in ("loop", "routine") or (block.tree is None and _OPENS_A_BLOCK.match(line.text)):
            open_blocks.append((indent, block))
            limits.NESTING.enforce(len(open_blocks), f"{line.path}:{line.number}")
    return top


def _is_deeper(indent: str, outer: str, line: Line) -> bool:
    if not (indent.startswith(outer) or outer.startswith(indent)):
        message = "tabs and spaces are mixed, so it is unclear whether this line belongs to the block above"
        line.faults.append(Diagnostic(message, line.span_at(0, len(indent)), "indent with one of the two"))
        return True
    return len(indent) > len(outer)


def _parsed(line: Line, language: str, *, in_block: bool) -> Tree[Token] | None:
    """The plain grammar has the first word outside blocks, so a plain line means what it would anywhere."""
    errors, plain = [], None
    for is_plain in (False,) if in_block else (True, False):
        try:
            grammar = parser(language) if is_plain else macro_parser(language, braces=in_block)
            (tree,) = subtrees(grammar.parse(line.text))
        except UnexpectedInput as error:
            errors.append(error)
            continue
        if not (is_plain and _has_several_starts(tree)):
            return tree
        plain = tree
    if plain:
        return plain
    meant = (shape for start, shape in _SHAPES.items() if re.match(start, line.text.lstrip(), re.IGNORECASE))
    shape = None if "->" in line.text else next(meant, None)
    line.faults.append(explain(line, errors[-1] if shape else errors[0], language, shape))
    stop_if_hopeless(line.faults)
    return None


def _has_several_starts(tree: Tree[Token]) -> bool:
    """To the plain grammar, `start: seek(a, b)` names two states, which is one too many."""
    return tree.data == "header" and tokens(tree)[0].casefold() == "start:" and len(tree.children) > 2
