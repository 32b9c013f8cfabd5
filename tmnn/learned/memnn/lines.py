"""A text file is read a line at a time, so that one bad line does not hide the others."""

from collections.abc import Callable

from tmnn import limits
from tmnn.diagnostics import MOST_SHOWN, Diagnostic, Span, TmnnError
from tmnn.formats.files import split_lines
from tmnn.learned.memnn.words import Words, words_of


def read_lines(text: str, path: str, read: Callable[[str], None]) -> None:
    """Pass each line that is not blank to `read`, and report what it raises with the line's number."""
    faults = []
    for number, line in enumerate(split_lines(text), 1):
        try:
            if line.strip():
                read(line.strip())
        except TmnnError as error:
            (fault,) = error.diagnostics
            faults.append(Diagnostic(fault.message, Span(path, number, 1, len(line), line), fault.hint))
            if len(faults) == MOST_SHOWN:
                break
    if faults:
        raise TmnnError(faults)


def sentence(text: str, what: str) -> Words:
    words = words_of(text)
    if not words:
        raise TmnnError(f"the {what} has no words")
    limits.SENTENCE_WORDS.enforce(len(words))
    return words
