"""A `.tm` or `.pda` file as a tree of statements: a `for` or a `routine` owns the lines indented under it.

Indentation means nothing anywhere else, so a plain file may have any. A line that does not parse gets a hint
at what its writer may have meant.

A *macro* is a set, a loop, a routine, a call of one, or an import. A line is *plain* if the language's own
grammar, `tm.lark` or `pda.lark`, reads it without the additions of `macros.lark`. A *block* is a loop or a
routine, and only there do braces hold an expression, as in `{c}`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lark import Lark, Token, Tree, UnexpectedInput

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.machine.bundled import macro_parser, parser
from tmnn.machine.language.words import Line, attempt_each, last_token, not_a_symbol, subtrees, tokens
from tmnn.machine.macros.expressions import CALL_SHAPE, Variables, interpolated

_OPENS_A_BLOCK = re.compile(r"\s*(for\s+\S+\s+in\s|routine\s+[^\s'\"(]+(\(.*\))?\s*:)", re.IGNORECASE)
# For a line that does not parse, its first words say which macro its writer had in mind.
_MACRO_SHAPES = {
    r"for\s+\S+\s+in\s": "a loop is `for c in a..z, d in 0|1 if c != 'q':`, with its rules indented below",
    r"routine\s+\w\w": "a routine is `routine name(parameter, ...):`, with its rules indented below",
    r"set\s+\w\w": "a set is `set name: a..z | _`",
    r"import\s[^-|,]*$": 'an import is `import "file.tm"`',
}
_BRACES_HINT = "braces hold an expression only in the lines that are indented under a `for` or a `routine`"


@dataclass
class Statement(Line):
    """A line, with the `body` that is indented under it if it is a loop or a routine.

    `tree.data` is the grammar's name for it, such as "rule" or "loop", or "" if it does not parse. It
    `is_plain` if it uses no macro. Each iteration of a loop, and each call of a routine, reads a copy of the
    line that has the values of the `variables`. Outside them there are none, and braces are ordinary.
    """

    is_plain: bool = False
    body: list["Statement"] = field(default_factory=list)
    variables: Variables | None = None

    @property
    def key(self) -> str:
        """The name of a header in lower case, without its colon. For any other line it is ""."""
        return tokens(self.tree)[0][:-1].casefold() if self.tree.data in ("name", "header") else ""

    def word(self, token: Token) -> str:
        """The text that a token stands for: without its quotes, or with its expressions computed."""
        if "{" not in token or token.type != "WORD":
            return super().word(token)
        with self.locating(token):
            return str(interpolated(str(token), self.variables))

    def symbol(self, token: Token) -> str:
        """The symbol that a token stands for. Raises if that is not one character."""
        if len(symbol := self.word(token)) == 1:
            return symbol
        hint = "write `a|b` to read either symbol, and `a,b` for two tapes"
        if not symbol:
            hint = "the blank is written `_`, unless `blank:` names another"
        elif token.startswith("{"):
            hint = _BRACES_HINT if self.variables is None else "this must come to a single symbol"
        raise TmnnError([not_a_symbol(symbol, self.span(token), hint)])


def read_blocks(lines: Iterable[Line], language: str, faults: list[Diagnostic]) -> list[Statement]:
    """Parse the lines of a "tm" or "pda" file, and nest them by indentation. Gives the outermost ones."""
    top: list[Statement] = []
    # These are the loops and routines around the present line, innermost last, each after its indentation.
    open_blocks: list[tuple[str, Statement]] = []

    def add(line: Line) -> None:
        """Parse a line, and put it in the innermost block that it is indented under, or else in `top`."""
        statement, indent = Statement(**vars(line)), line.text.removesuffix(line.text.lstrip())
        while open_blocks and not _is_deeper(indent, open_blocks[-1][0], line):
            open_blocks.pop()
        limits.NESTING.enforce(len(open_blocks), f"{line.path}:{line.number}")
        (open_blocks[-1][1].body if open_blocks else top).append(statement)
        try:
            _parse(statement, language, in_block=bool(open_blocks))
        finally:
            # A loop whose own line is wrong still takes its body, which would otherwise be full of errors.
            if statement.tree.data in ("loop", "routine", "") and _OPENS_A_BLOCK.match(line.text):
                open_blocks.append((indent, statement))

    # This calls `add` on each line. An error goes into `faults`, and the next line is still read.
    attempt_each(add, lines, faults)
    if not all(line.is_plain for line in top):
        # In a plain file, `accept: at(0,1)` names the two states `at(0` and `1)`. A file with macros may have
        # a state `at(0,1)`, so there such lines are parsed again, with the macro grammar.
        for line in (line for line in top if line.key in ("accept", "reject")):
            line.tree = _tree(_with_macros(language, line, in_block=False), line, []) or line.tree
    return top


def _is_deeper(indent: str, outer: str, line: Line) -> bool:
    """Whether a line with this indentation lies inside a block whose first line has the `outer` one."""
    if not (indent.startswith(outer) or outer.startswith(indent)):
        message = "tabs and spaces are mixed, so it is unclear whether this line belongs to the block above"
        line.faults.append(Diagnostic(message, line.span_at(0, len(indent)), "indent with one of the two"))
        return True
    return len(indent) > len(outer)


def _parse(line: Statement, language: str, *, in_block: bool) -> None:
    """Give the line its tree. If no grammar takes it, raise an error that guesses what was meant.

    Outside blocks the grammar without macros is tried first, so that they never change what a plain line
    means.
    """
    errors: list[UnexpectedInput] = []
    if not in_block and (plain := _tree(parser(language), line, errors)):
        line.tree = plain
        line.is_plain = not _has_a_call_in_pieces(line)
    if not line.is_plain:
        line.tree = _tree(_with_macros(language, line, in_block=in_block), line, errors) or line.tree
    if line.tree.data:
        return
    # No grammar took the line, so see whether it would parse if its braces held expressions.
    with_braces = _tree(macro_parser(language, braces=True), line, [])
    if with_braces and with_braces.data == "loop":  # A range may use a variable from earlier in its own line.
        line.tree = with_braces
    elif shape := _macro_meant(line.text):  # The macro grammar's error, the last, explains a failed macro.
        raise line.syntax_error(errors[-1], lambda _: shape)
    else:
        # The first error is the plain grammar's, if that was tried. `syntax_error` takes a function that
        # makes a hint from the word at which the parser stopped.
        hint = _BRACES_HINT if with_braces else CALL_SHAPE if _stops_in_a_call(line, errors[-1]) else ""
        raise line.syntax_error(errors[0], lambda word: hint or _hint(line.text, language, word))


def _with_macros(language: str, line: Line, *, in_block: bool) -> Lark:
    """The grammar with macros for this line. Braces hold expressions only if it is in a block.

    Building a grammar takes a while, so a line that has no braces shares the one for blocks.
    """
    return macro_parser(language, braces=in_block or "{" not in line.text)


def _tree(grammar: Lark, line: Line, errors: list[UnexpectedInput]) -> Tree[Token] | None:
    """The line's syntax tree, or None if it does not parse. The parser's error is then added to `errors`."""
    try:
        return subtrees(grammar.parse(line.text))[0]
    except UnexpectedInput as error:
        errors.append(error)
        return None


def _has_a_call_in_pieces(line: Statement) -> bool:
    """Whether the plain grammar has cut a call into several words, so that the line needs the macro grammar.

    The plain grammar takes `start: seek(a, b)` for two states, and a PDA's `pop seek('#')` for an effect
    `pop seek(` `'#'` and a next state `)`.
    """
    if line.key == "start":
        # The first token is the key `start:`, and only one state should follow it.
        return sum(token.type != "COMMA" for token in tokens(line.tree)[1:]) > 1
    effects = (part for part in subtrees(line.tree) if part.data in ("effect", "last_effect_and_state"))
    # The line's last token is the next state, whose name may have brackets even in a plain file.
    words = (word for effect in effects for word in tokens(effect) if word is not last_token(line.tree))
    # A call has a name before its bracket, whereas a lone `(` is a symbol. A word such as `s(1).top` is the
    # top of a stack with a bracket in its name.
    return any(word.type == "WORD" and "(" in word[1:] and not word.endswith(".top") for word in words)


def _macro_meant(text: str) -> str | None:
    """A hint on how to write a loop, routine, set or import, if the line starts like one.

    An arrow makes a line a rule instead, unless it comes after the colon of a loop or a routine.
    """
    head, arrow, _ = text.lstrip().partition("->")
    if arrow and not (_OPENS_A_BLOCK.match(head) and ":" in head):
        return None
    return next((shape for start, shape in _MACRO_SHAPES.items() if re.match(start, head, re.I)), None)


def _stops_in_a_call(line: Line, error: UnexpectedInput) -> bool:
    """Whether the parser seems to have failed inside the brackets of a call such as `seek(a, b)`."""
    at = error.pos_in_stream or 0
    return line.text[at:].startswith((",", "(")) and bool(re.search(r"\w\(|\w \(\S+,", line.text))


def _hint(text: str, language: str, word: str) -> str:
    """A hint for a line on which the parser stopped at this word, or at the end if the word is ""."""
    if not word and re.search(r"(?<!')#(\S|\s+(->|[LRS]\s))", text):  # a comment like the rest of a rule
        return "`#` starts a comment; write `'#'` for the symbol"
    if re.match(r"\s*\w+\s+:", text):
        return "a header's name touches its colon, as in `start:`"
    if text.lstrip().startswith(("//", ";")):
        return "a comment starts with `#`"
    if any(quote in text for quote in "“”‘’") and "->" not in word:
        return "curly quotes do not quote; use straight ones"
    if "->" not in text and (arrow := re.search("→|=>|- >|[–—]>", text)):
        return f"write `->` in place of `{arrow[0]}`"
    if word in ("'", '"'):
        return """this quote is not closed; write '\\'' for the symbol, or "q'" for such a state"""
    # A rule in morphett's format has five fields and no arrow: state, read, write, move and next state.
    if "->" not in text and len(text.split("#")[0].split()) == 5:
        return "`->` goes between the read and the write; for a morphett file, add --format morphett"
    if len(word) == 3 and word[0] == '"':
        return f"a symbol takes single quotes: '{word[1]}'"
    if word in (":", ",", "|"):
        return f"write `'{word}'` for the symbol, or put a state's name in double quotes"
    if re.match(r'\s*test\s*"', text, re.IGNORECASE):
        return 'a test is `test "in" -> "out"`, `test "in" accepts` or `test "in" rejects`'
    return f"a rule is `state {'read -> write move' if language == 'tm' else 'tops -> effects'} next`"
