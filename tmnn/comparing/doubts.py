"""Signs that a comparison is not the one that was meant, though its result is true of what was compared."""

from collections.abc import Iterator, Sequence
from string import digits

from tmnn.comparing.alphabet import given_symbols, written_symbols
from tmnn.comparing.report import Comparison
from tmnn.comparing.sides import By
from tmnn.diagnostics import listed, quoted
from tmnn.levels.automaton import Example
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda

_NAME_THEM = "say what inputs are made of with --alphabet"


def about_the_setup(
    reference: Machine | Pda, by: By | None, guessed: Sequence[str] | None, tests: Sequence[Example]
) -> Iterator[str]:
    """`by` is None if nobody chose it, and `guessed` is the alphabet if nobody declared it."""
    if by is None and reference.accept and any(test.output is not None for test in reference.tests):
        yield "the reference's tests expect outputs, but only verdicts were compared; try --by output"
    if by is None and reference.accept == frozenset():
        yield "the reference has no accept state, so it rejects everything; try --by output"
    if guessed is not None and len(guessed) < 2 and reference.has_wildcard and not reference.diagram:
        yield f"the reference's `*` rules may read symbols that no input had; {_NAME_THEM}"
    for test in tests:
        if strangers := listed(sorted(set(test.input).difference(reference.alphabet))):
            place = f"{test.span.origin}: " if test.span else ""
            yield f"{place}{quoted(test.input)} is taken as an input, but the reference has no {strangers}"
            break


def about_verdicts(by: By, verdicts: set[str]) -> Iterator[str]:
    """`verdicts` are all that the reference gave."""
    if verdicts == {"accept"} and by == "verdict":
        yield "the reference accepted every input tried, so verdicts say little; try --by output"
    elif verdicts == {"reject"}:
        yield "the reference rejected every input tried"


def about_the_alphabet(ours: Pda, theirs: Pda, report: Comparison) -> Iterator[str]:
    """A guessed alphabet may hold a mark of the reference's, or lack a symbol that it never needs to read."""
    if found := report.counterexample:
        likely = "".join([ours.default_input, *(test.input for test in ours.tests)]) or theirs.alphabet
        if marks := written_symbols(ours).intersection(found.input) - {ours.blank, *digits, *likely}:
            yield f"a counterexample has {listed(sorted(marks))}, which may be only a mark; {_NAME_THEM}"
    elif untried := given_symbols(theirs) - {ours.blank, *report.alphabet}:
        yield f"a machine that passed also reads {listed(sorted(untried))}, which no input had; {_NAME_THEM}"
