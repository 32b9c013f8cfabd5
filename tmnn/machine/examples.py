"""A file of tests by itself: `test` lines as in a `.tm` file, or a list of inputs as JFLAP loads one."""

import re

from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.machine.automaton import Example
from tmnn.machine.language.headers import example_of
from tmnn.machine.language.words import content_lines
from tmnn.machine.macros.expansion import expand

_TEST_LINE = re.compile(r"""(^|[\r\n])\s*test\s*["'“]""", re.IGNORECASE)
_EMPTY_WORDS = ("λ", "ε", '""')
_VERDICT = re.compile(r"(accept|reject)(s|ed)?", re.IGNORECASE)


def read_tests(text: str, path: str) -> list[Example]:
    """The tests in a file, which has `test` lines or else lists inputs. A mere input expects nothing."""
    tests = _test_lines(text, path) if _TEST_LINE.search(text) else _inputs(text, path)
    if not tests:
        raise TmnnError(f"{path} holds no tests", 'write lines such as `test "ab" accepts`, or just inputs')
    return tests


def _test_lines(text: str, path: str) -> list[Example]:
    """The examples of a file of `test` lines. Its first header or rule, if it has any, is an error."""
    faults: list[Diagnostic] = []
    statements = expand(text, path, "tm", faults)
    tests = list(filter(None, map(example_of, statements["test"])))
    for line, tree in [*statements["header"], *statements["rule"]][:1]:
        line.fault(tree, "a file of tests has only `test` lines", "the machine goes in a file of its own")
    if any(fault.severity == "error" for fault in faults):
        raise TmnnError(faults)
    return tests


def _inputs(text: str, path: str) -> list[Example]:
    """A line is any number of inputs, or `input verdict`, or JFLAP's `input output verdict`."""
    tests = []
    # Such lists have no comments, and `#` is a common symbol in them.
    for line in content_lines(text, path, "\n", []):
        span, words = line.span_at(0, len(line.text)), line.text.split()
        places = [place for place, word in enumerate(words) if _VERDICT.fullmatch(word)]
        if not places:
            tests += [Example(_word(word), span=span) for word in words]
        elif places == [len(words) - 1] and len(words) <= 3:
            # The words before the verdict are the input and the output, and a missing one is None.
            word, output = [*map(_word, words[:-1]), None, None][:2]
            accepts = words[-1].lower().startswith("accept")
            # A run that rejects has no output, so whatever stands in its place is not expected.
            tests.append(
                Example(word or "", output if accepts else None, "accept" if accepts else "reject", span)
            )
        else:
            hint = "give each test a line of its own, as `input accept` or `input output accept`"
            raise TmnnError([Diagnostic("this line has a verdict, but is not one test", span, hint)])
    return tests


def _word(text: str) -> str:
    return "" if text in _EMPTY_WORDS else text
