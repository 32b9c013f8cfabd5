"""Comparing what two machines do. Either may be a net, whose rules are then read from its weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tmnn import limits
from tmnn.api.runner import Runner, require_count
from tmnn.api.targets import Subject, require_subject
from tmnn.checking.comparing.exercise import Exercise
from tmnn.checking.comparing.judging import By, Comparison
from tmnn.checking.comparing.search import Side
from tmnn.diagnostics import TmnnError
from tmnn.machine.automaton import Example
from tmnn.machine.cases import ANY, Read
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stop, nfc, whole


def compare(
    reference: Subject,
    other: Subject,
    *,
    by: By | None = None,
    alphabet: str | None = None,
    tests: Sequence[Example] = (),
    max_length: int | None = None,
    max_steps: int | None = None,
) -> Comparison:
    """Prove that two machines behave alike, or search for an input on which they do not.

    The result is `undecided` where it would depend on a guess at `by` or `alphabet`, or on a limit of tmnn's.
    `tests`, such as some machine's `tests`, are applied too. A run of more than `max_steps` is a difference.
    """
    exercise = exercise_for(reference, by, alphabet, tests, max_length, max_steps)
    report = exercise.compare(_side(exercise.reference), _side(other))
    return replace(report, warnings=(*reading_warnings(other), *report.warnings))


def exercise_for(
    reference: Subject,
    by: By | None,
    alphabet: str | None,
    tests: Sequence[Example],
    max_length: int | None,
    max_steps: int | None,
) -> Exercise:
    """The reference as a machine, with its options. Raises if no other machine could be compared with it."""
    if (side := _side(reference)).machine is None:
        raise TmnnError("the reference is a net whose machine cannot be proved", "give that machine itself")
    max_length = None if max_length is None else whole(max_length, "max_length")
    max_steps = None if max_steps is None else require_count(max_steps)
    exercise = Exercise(side.machine, by, alphabet and nfc(alphabet), tests, max_length, max_steps)
    exercise.require_passing(side)
    return exercise


def reading_warnings(subject: Subject) -> list[str]:
    """The warnings and notes of its file's reader, each in one line."""
    lines = [TmnnError([replace(warning, severity="error")]).summary for warning in subject.warnings]
    return lines if isinstance(subject, Model) else [*lines, *subject.notes]


def _side(subject: Subject) -> Side:
    require_subject(subject)
    return Side(_machine_in(subject), subject.alphabet[0], partial(_runner, subject))


def _runner(subject: Subject, machine: Machine | Pda | None) -> Callable[[str, int], Result]:
    """A net's runs come from its weights, unless it has no code for a symbol of the input."""
    direct = machine and Runner(machine, direct=True)
    compiled = Runner(subject) if isinstance(subject, Model) else None
    known = frozenset(subject.alphabet)

    def run(word: str, max_steps: int) -> Result:
        runner = compiled if compiled and (known.issuperset(word) or not direct) else direct
        assert runner
        try:
            return runner.run(Input.of(word), max_steps)
        except TmnnError as error:
            if error.diagnostics[0].message != limits.TAPE_CELLS.message:
                raise
            return Result(Stop.LIMIT, None, None, None, (), subject.alphabet[0], limits.TAPE_CELLS.message)

    return run


def _machine_in(subject: Subject) -> Machine | Pda | None:
    """A machine itself, or the one that a net is proved to be, with no rule for a symbol that it lacks."""
    if not isinstance(subject, Model):
        return subject

    # Most comparisons have no net, and need not wait for the proof to be imported.
    from tmnn.api.decompiling import decompile

    try:
        found = decompile(subject)
    except TmnnError:
        return None
    if found.warnings or subject.advice_tape:
        return None
    known = frozenset(subject.alphabet)
    rules = [
        replace(rule, reads=tuple(read if read == ANY else Read(read.within(known)) for read in rule.reads))
        for rule in found.rules
    ]
    return replace(found, rules=tuple(rules))  # type: ignore[arg-type]
