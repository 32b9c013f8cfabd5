"""Comparing what two machines do. Either may be a net, whose rules are then read from its weights."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from tmnn import limits
from tmnn.api.runner import Runner, require_count
from tmnn.api.targets import TRAINED, Subject, require_subject
from tmnn.checking.comparing.exercise import Exercise
from tmnn.checking.comparing.judging import By, Comparison
from tmnn.checking.comparing.search import Side
from tmnn.diagnostics import TmnnError, shorten
from tmnn.machine.automaton import Example
from tmnn.machine.cases import ANY, Read
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stop, nfc, whole

Function = Callable[[str], bool | str]


class _GivesOutputError(Exception):
    """The function that is the reference has returned a string, so outputs are what must be compared."""


def compare(
    reference: "Subject | Function",
    other: Subject,
    *,
    by: By | None = None,
    alphabet: str | None = None,
    tests: Iterable[Example | str] = (),
    max_length: int | None = None,
    max_steps: int | None = None,
    only: str | None = None,
    kind: str | None = None,
) -> Comparison:
    """Prove that two machines behave alike, or search for an input on which they do not.

    The reference may be a function from a word over the `alphabet` to a bool, or to an output.
    The result is `undecided` where it would depend on a guess at `by` or `alphabet`, or on a limit of tmnn's.
    `tests`, which are words or some machine's `tests`, are applied too. A run of over `max_steps` differs.
    Inputs count `only` if they match that regular expression, and a machine of a stronger `kind` differs.
    """
    if isinstance(tests, str):
        raise TypeError("expected several tests, such as a list of words")
    tests = [test if isinstance(test, Example) else Example(nfc(test)) for test in tests]
    inputs: dict[str, Any] = {"alphabet": alphabet, "tests": tests, "only": only, "max_length": max_length}
    exercise: Callable[..., Exercise] = partial(exercise_for, max_steps=max_steps, kind=kind, **inputs)
    if isinstance(reference, Model) or not callable(reference):
        ready = exercise(reference, by=by)
        report = ready.compare(_side(ready.reference), _side(other))
    elif alphabet is None:
        raise TmnnError("a function does not say what its inputs are made of", 'give alphabet=, such as "ab"')
    else:
        report = _compare_with_function(reference, other, by, "□" if "_" in alphabet else "_", exercise)
    return replace(report, warnings=(*reading_warnings(other), *report.warnings))


def exercise_for(reference: Subject, side: Side | None = None, **options: Any) -> Exercise:
    """The reference as a machine, with its options. Raises if no other machine could be compared with it.

    The reference must pass the tests. It is run for that as `side`, if one is given.
    """
    if (machine := (own := _side(reference)).machine) is None:
        raise TmnnError("the reference is a net whose machine cannot be proved", "give that machine itself")
    cleaners: dict[str, Callable[[Any], object]] = {
        "alphabet": nfc,
        "only": nfc,
        "max_steps": require_count,
        "max_length": partial(whole, name="max_length"),
    }
    options |= {name: clean(options[name]) for name, clean in cleaners.items() if options[name] is not None}
    exercise = Exercise(machine, **options)
    exercise.require_passing(side or own)
    return exercise


def _compare_with_function(
    function: Function, other: Subject, by: By | None, blank: str, exercise: Callable[..., Exercise]
) -> Comparison:
    """Unless `by` is given, verdicts are compared until the function returns a string, and then outputs.

    That starts the comparison again, so a function that gives both sorts of answer is refused.
    """

    def run(word: str, max_steps: int) -> Result:
        is_output = isinstance(answer := function(word), str)
        if not is_output and answer not in (True, False):
            raise TypeError(f"expected a bool or a string for {word!r}, not {shorten(repr(answer))}")
        if is_output and by is None:
            raise _GivesOutputError
        if is_output != (by not in (None, "verdict")):
            rule = "a function must give only bools, to compare verdicts, or only strings, to compare outputs"
            raise TypeError(f"{rule}, but for {word!r} it gave {shorten(repr(answer))}")
        if isinstance(answer, str):
            return Result(Stop.ACCEPT, None, None, None, (answer,), blank)
        return Result(Stop.ACCEPT if answer else Stop.REJECT, None, None, None, (), blank)

    # This machine has no rules, and only tells the exercise that the reference can accept and reject.
    stand_in = Machine(rules=(), start="", blank=blank, accept=frozenset([""]))
    side = Side(None, blank, lambda *_: run)
    try:
        return exercise(stand_in, side, by=by or "verdict").compare(side, _side(other))
    except _GivesOutputError:
        return _compare_with_function(function, other, "output", blank, exercise)


def reading_warnings(subject: Subject) -> list[str]:
    """The warnings and notes of its file's reader, each in one line."""
    lines = [TmnnError([replace(warning, severity="error")]).summary for warning in subject.warnings]
    return lines if isinstance(subject, Model) else [*lines, *subject.notes]


def _side(subject: Subject) -> Side:
    """A machine or a net as one side of a comparison. A trained net is refused."""
    require_subject(subject)
    if isinstance(subject, Model) and subject.target == TRAINED.name:
        hint = "use `tmnn check MACHINE NET`, or compare the automaton from `tmnn decompile NET`"
        raise TmnnError("a trained net may fail only on long words, which `compare` does not look for", hint)
    return Side(_machine_in(subject), subject.alphabet[0], partial(_runner, subject))


def _runner(subject: Subject, machine: Machine | Pda | None, from_head: bool) -> Callable[[str, int], Result]:
    """A function that runs the subject on a word, with a limit on steps.

    A net's runs come from its weights, unless it has no code for a symbol of the input: then `machine` is
    run directly. With `from_head`, the output is the first tape from the head up to the next blank.
    """
    direct = machine and Runner(machine, direct=True)
    compiled = Runner(subject) if isinstance(subject, Model) else None
    known = frozenset(subject.alphabet)

    def run(word: str, max_steps: int) -> Result:
        runner = compiled if compiled and (known.issuperset(word) or not direct) else direct
        assert runner
        try:
            job = runner.load(Input.of(word), max_steps)
            result = job.finish(max_steps)
            if not (from_head and result.verdict.is_halt and result.tapes):
                return result
            # A result does not say where the head is, so the run is made again.
            (again := job.start()).finish(max_steps)
            return replace(result, tapes=(again.configuration().stacks[1].partition(result.blank)[0],))
        except TmnnError as error:
            # A tape that outgrows its limit ends the run as too many steps would. Other errors are real.
            if error.diagnostics[0].message != limits.TAPE_CELLS.message:
                raise
            return Result(Stop.LIMIT, None, None, None, (), subject.alphabet[0], limits.TAPE_CELLS.message)

    return run


def _machine_in(subject: Subject) -> Machine | Pda | None:
    """A machine itself, or the one that a net is proved to be, with no rule for a symbol that it lacks."""
    if not isinstance(subject, Model):
        return subject
    if subject.room is not None:  # It is its machine only on the runs that fit.
        return None

    # Most comparisons have no net, and need not wait for the proof to be imported.
    from tmnn.api.decompiling import decompile

    try:
        found = decompile(subject)
    except TmnnError:
        return None
    # A decompiled machine has warnings only if it is not proved.
    if found.warnings or subject.advice_tape:
        return None
    known = frozenset(subject.alphabet)
    rules = [
        replace(rule, reads=tuple(read if read == ANY else Read(read.within(known)) for read in rule.reads))
        for rule in found.rules
    ]
    return replace(found, rules=tuple(rules))  # type: ignore[arg-type]
