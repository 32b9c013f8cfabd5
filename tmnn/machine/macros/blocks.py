"""A file as a tree of statements. The lines that are indented under a `for` or a `routine` are its body.

Indentation means nothing anywhere else, so a plain file may have any.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lark import Lark, Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic
from tmnn.machine.bundled import macro_parser, parser
from tmnn.machine.language.words import Line, explain, last_token, stop_if_too_many, subtrees, tokens
from tmnn.machine.macros.expressions import CALL_SHAPE

VERDICT_HEADERS = ("accept:", "reject:")
_OPENS_A_BLOCK = re.compile(r"\s*(for\s+\S+\s+in\s|routine\s+[^\s'\"(]+(\(.*\))?\s*:)", re.IGNORECASE)
# For a line that neither grammar reads, these say which of the two its writer had in mind.
_SHAPES = {
    r"for\s+\S+\s+in\s": "a loop is `for c in a..z, d in 0|1 if c != 'q':`, with its rules indented below",
    r"routine\s+\w\w": "a routine is `routine name(parameter, ...):`, with its rules indented below",
    r"set\s+\w\w": "a set is `set name: a..z | _`",
    r"import\s[^-|,]*$": 'an import is `import "file.tm"`',
}
_BRACES_HINT = "braces hold an expression only in the lines that are indented under a `for` or a `routine`"


@dataclass
class Block:
    """A statement, with the `body` that is indented under it if it is a loop or a routine.

    Its `tree` is None if the line does not parse. It `is_plain` if it uses no macro.
    """

    line: Line
    tree: Tree[Token] | None
    is_plain: bool = False
    body: list["Block"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """The grammar's name for this line, such as "rule" or "loop", or "" if it does not parse."""
        return "" if self.tree is None else "header" if self.tree.data == "name" else str(self.tree.data)


def read_blocks(lines: Iterable[Line], language: str) -> list[Block]:
    """Parse the lines of a "tm" or "pda" file, and nest them by indentation. Gives the outermost ones."""
    top: list[Block] = []
    # These are the loops and routines around the present line, innermost last, each after its indentation.
    open_blocks: list[tuple[str, Block]] = []
    for line in lines:
        indent = line.text[: len(line.text) - len(line.text.lstrip())]
        while open_blocks and not _is_deeper(indent, open_blocks[-1][0], line):
            open_blocks.pop()
        block = _parsed(line, language, in_block=bool(open_blocks))
        (open_blocks[-1][1].body if open_blocks else top).append(block)
        # A loop whose own line is wrong still takes its body, which would otherwise be full of errors too.
        if block.kind in ("loop", "routine") or (block.tree is None and _OPENS_A_BLOCK.match(line.text)):
            open_blocks.append((indent, block))
            limits.NESTING.enforce(len(open_blocks), f"{line.path}:{line.number}")
    if not all(block.is_plain for block in top):
        # In a plain file `accept: at(0,1)` names two states, but any other may have a state `at(0,1)`.
        for block in top:
            if block.kind == "header" and block.tree and tokens(block.tree)[0].casefold() in VERDICT_HEADERS:
                block.tree = _tree(macro_parser(language, braces=False), block.line) or block.tree
    return top


def _is_deeper(indent: str, outer: str, line: Line) -> bool:
    """Whether a line with this indentation lies inside a block whose first line has the `outer` one."""
    if not (indent.startswith(outer) or outer.startswith(indent)):
        message = "tabs and spaces are mixed, so it is unclear whether this line belongs to the block above"
        line.faults.append(Diagnostic(message, line.span_at(0, len(indent)), "indent with one of the two"))
        return True
    return len(indent) > len(outer)


def _parsed(line: Line, language: str, *, in_block: bool) -> Block:
    """Parse one line. If no grammar takes it, record an error that guesses what was meant.

    Outside blocks the grammar without macros is tried first, so that they never change what a plain line
    means.
    """
    errors: list[UnexpectedInput] = []
    plain = None if in_block else _tree(parser(language), line, errors)
    if plain and not _has_a_call_in_pieces(plain):
        return Block(line, plain, is_plain=True)
    if tree := _tree(macro_parser(language, braces=in_block), line, errors) or plain:
        return Block(line, tree)
    has_plain_braces = not in_block and "{" in line.text
    with_braces = _tree(macro_parser(language, braces=True), line) if has_plain_braces else None
    # A range may use a variable from earlier in its own line.
    if with_braces and with_braces.data == "loop":
        return Block(line, with_braces)
    # The macro grammar's error, the last, explains a failed macro. The first error explains any other line.
    if shape := _shape_meant(line.text):
        line.faults.append(explain(line, errors[-1], language, shape))
    else:
        hint = _BRACES_HINT if with_braces else CALL_SHAPE if _stops_in_a_call(line, errors[-1]) else None
        line.faults.append(explain(line, errors[0], language, hint))
    stop_if_too_many(line.faults)
    return Block(line, None)


def _tree(grammar: Lark, line: Line, errors: list[UnexpectedInput] | None = None) -> Tree[Token] | None:
    """The line's syntax tree, or None if it does not parse. The parser's error is then added to `errors`."""
    try:
        (tree,) = subtrees(grammar.parse(line.text))
    except UnexpectedInput as error:
        if errors is not None:
            errors.append(error)
        return None
    return tree


def _shape_meant(text: str) -> str | None:
    """A hint on how to write a loop, routine, set or import, if the line starts like one.

    An arrow makes a line a rule instead, unless it comes after the colon of a loop or a routine.
    """
    head, arrow, _ = text.lstrip().partition("->")
    if arrow and not (_OPENS_A_BLOCK.match(head) and ":" in head):
        return None
    return next((shape for start, shape in _SHAPES.items() if re.match(start, head, re.IGNORECASE)), None)


def _stops_in_a_call(line: Line, error: UnexpectedInput) -> bool:
    """Whether the parser seems to have failed inside the brackets of a call such as `seek(a, b)`."""
    at = error.pos_in_stream or 0
    return line.text[at:].startswith((",", "(")) and bool(re.search(r"\w\(|\w \(\S+,", line.text))


def _has_a_call_in_pieces(tree: Tree[Token]) -> bool:
    """Whether the plain grammar has cut a call up, which gives a line that could only be refused later.

    It takes `start: seek(a, b)` for two states, and a PDA's `pop seek('#')` for an effect of three words.
    """
    if tree.data == "header":
        key, *values = (token for token in tokens(tree) if token.type != "COMMA")
        return key.casefold() == "start:" and len(values) > 1
    effects = (part for part in subtrees(tree) if part.data in ("effect", "last_effect_and_state"))
    words = (word for effect in effects for word in tokens(effect) if word is not last_token(tree))
    return any(word.type == "WORD" and "(" in word[1:] and not word.endswith(".top") for word in words)
