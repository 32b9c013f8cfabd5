"""`.tm` and `.pda` files are parsed a line at a time, so that one run can report every bad line."""

import re
from typing import NamedTuple

from lark import Token, Tree, UnexpectedInput, UnexpectedToken

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.formats.files import split_lines
from tmnn.formats.words import Line
from tmnn.levels.tapes import nfc

# A file with this many bad lines is not of this language at all.
_MOST_BAD_LINES = 200

_RULE_SHAPES = {"tm": "state read -> write move next", "pda": "state tops -> effects next"}
_TEST_SHAPES = 'a test is `test "in" -> "out"`, `test "in" accepts` or `test "in" rejects`'


class Statement(NamedTuple):
    line: Line
    tree: Tree[Token]


def filled_lines(
    text: str, path: str, comment: str, faults: list[Diagnostic], limit: limits.Limit = limits.STATEMENTS
) -> list[Line]:
    """The lines that hold more than a comment, in NFC."""
    lines = []
    for number, content in enumerate(split_lines(text), 1):
        if content and not content.isspace() and not content.lstrip().startswith(comment):
            limits.LINE_LENGTH.enforce(len(content), f"{path}:{number}")
            lines.append(Line(path, number, nfc(content), faults))
            limit.enforce(len(lines), path)
    return lines


def stop_if_hopeless(faults: list[Diagnostic]) -> None:
    if len(faults) >= _MOST_BAD_LINES:
        raise TmnnError(faults) from None


def explain(line: Line, error: UnexpectedInput, language: str, meant: str | None) -> Diagnostic:
    """Say what the parser met, and guess from the line what was meant, unless the caller knows."""
    text = line.text
    shape = (
        _TEST_SHAPES
        if re.match(r'\s*test\s*"', text, re.IGNORECASE)
        else f"a rule is `{_RULE_SHAPES[language]}`"
    )
    shape = meant or shape
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = error.token.end_pos or 0
        if re.match(r"\s*#(\S|\s+(->|[LRS]\s))", text[end:]):  # a comment that looks like the rest of a rule
            shape = "`#` starts a comment; write `'#'` for the symbol"
        return Diagnostic("the line ends too early", line.span_at(end, 1), shape)
    start = error.pos_in_stream or 0
    found = re.match(r"""->|"[^"]*"|'[^']*'|[^\s#*,|'":]+|.""", text[start:])
    word = found[0] if found else ""
    hint = meant or _hint(text, word) or shape
    return Diagnostic(f"unexpected {quoted(word)}", line.span_at(start, len(word)), hint)


def _hint(text: str, word: str) -> str:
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
    if "->" not in text and len(text.split("#")[0].split()) == 5:
        return "`->` goes between the read and the write; for a morphett file, add --format morphett"
    if len(word) == 3 and word[0] == '"':
        return f"a symbol takes single quotes: '{word[1]}'"
    if word in (":", ",", "|"):
        return f"write `'{word}'` for the symbol, or put a state's name in double quotes"
    return ""
