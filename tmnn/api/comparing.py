"""Comparing what two machines do. Either may be a net, whose rules are then read from its weights.

A *subject* is a machine or a net. This file only prepares the two sides for `checking/comparing`, where an
`Exercise` is the reference with the user's options, and its `compare` judges one other `Side`.

A `Side` has three parts: its machine, or None if it can only be run; its blank; and a function like `_runner`
that takes `(machine, from_head)` and gives a function from `(word, max_steps)` to a `Result`.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from tmnn import limits
from tmnn.api.runner import Runner, require_count
from tmnn.api.targets import TRAINED, Subject, require_subject
from tmnn.checking.comparing.exercise import Exercise
from tmnn.checking.comparing.judging import By, Comparison
from tmnn.checking.comparing.proofs import EVERY_WORD
from tmnn.checking.comparing.search import Side
from tmnn.diagnostics import TmnnError, shorten
from tmnn.machine.automaton import Example
from tmnn.machine.cases import ANY, Read
from tmnn.machine.machine import AnyMachine
from tmnn.model.inputs import Input
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stop, nfc, whole

Function = Callable[[str], bool | str]


class _WrongSortError(TypeError):
    """The function that is the reference gave a string where verdicts are compared, or else a bool."""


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

    The reference may be a function from a word over the `alphabet` to a bool, or to an output. `by` says what
    must be the same: "verdict", "output", "both" or "jflap-output". The result is `undecided` where it would
    depend on a guess at `by` or `alphabet`, or on a limit of tmnn's.

    `tests`, which are words or some machine's `tests`, are applied too. Inputs count `only` if they match
    that regular expression. The other machine is said to differ if a run takes over `max_steps`, or if it is
    of a stronger `kind` than the one given, such as an NFA where that is "dfa".
    """
    if isinstance(tests, str):
        raise TypeError("expected several tests, such as a list of words")
    tests = [test if isinstance(test, Example) else Example(nfc(test)) for test in tests]
    inputs: dict[str, Any] = {"alphabet": alphabet, "tests": tests, "only": only, "max_length": max_length}
    exercise = partial(exercise_for, reference, max_steps=max_steps, kind=kind, **inputs)
    try:
        report = exercise(by=by).compare(_side(other))
    except _WrongSortError:
        # A function is first taken to give verdicts. If `by` says so too, or it gives both, this fails again.
        report = exercise(by=by or "output").compare(_side(other))
    return replace(report, warnings=(*reading_warnings(other), *report.warnings))


def exercise_for(reference: "Subject | Function", **options: Any) -> Exercise:
    """The `Exercise` for this reference. It raises if no other machine could be compared with it.

    `options` are the keywords of `compare`, all of them, with None for any that was not given.
    """
    cleaners: dict[str, Any] = {"alphabet": nfc, "only": nfc, "max_steps": require_count}
    cleaners["max_length"] = partial(whole, name="max_length")
    options |= {name: clean(options[name]) for name, clean in cleaners.items() if options[name] is not None}
    if isinstance(reference, Model) or not callable(reference):
        if (machine := _side(reference).machine) is None:
            raise TmnnError("the reference is a net whose machine cannot be proved", "give that machine")
        # A net that is the reference is replaced by its machine, both for its rules and for its runs.
        return Exercise(machine, _side(machine), **options)
    if options["alphabet"] is None:
        raise TmnnError("a function does not say what its inputs are made of", 'give alphabet=, such as "ab"')
    # A function has no blank of its own, so it gets one that is not in its alphabet.
    options["by"], blank = options["by"] or "verdict", "□" if "_" in options["alphabet"] else "_"
    side = Side(None, blank, lambda *_: partial(_call, reference, options["by"] != "verdict", blank))
    # An exercise needs a machine. `EVERY_WORD` has no rules, and only tells it that the reference decides.
    return Exercise(replace(EVERY_WORD, blank=blank), side, **options)


def _call(function: Function, gives_outputs: bool, blank: str, word: str, max_steps: int) -> Result:
    """Call a reference that is a function, and give its answer as the result of a run.

    A bool accepts or rejects, and a string accepts with that output. `gives_outputs` says which sort is
    expected. `max_steps` is there only because every side is run with one.
    """
    if not isinstance(answer := function(word), str) and answer not in (True, False):
        raise TypeError(f"expected a bool or a string for {word!r}, not {shorten(repr(answer))}")
    outputs = (answer,) if isinstance(answer, str) else ()
    if bool(outputs) != gives_outputs:
        rule = "a function must give only bools, to compare verdicts, or only strings, to compare outputs"
        raise _WrongSortError(f"{rule}, but for {word!r} it gave {shorten(repr(answer))}")
    # The three Nones are the state, the steps and the ticks, which a function does not have.
    return Result(Stop.ACCEPT if outputs or answer else Stop.REJECT, None, None, None, outputs, blank)


def reading_warnings(subject: Subject) -> list[str]:
    """The warnings and notes of its file's reader, each in one line."""
    # Only an error has a one-line `summary`, so each warning poses as one.
    lines = [TmnnError([replace(warning, severity="error")]).summary for warning in subject.warnings]
    return lines if isinstance(subject, Model) else [*lines, *subject.notes]


def _side(subject: Subject) -> Side:
    """A machine or a net as one side. An alphabet starts with its blank. A trained net is refused."""
    require_subject(subject)
    if isinstance(subject, Model) and subject.target == TRAINED.name:
        hint = "use `tmnn check MACHINE NET`, or compare the automaton from `tmnn decompile NET`"
        raise TmnnError("a trained net may fail only on long words, which `compare` does not look for", hint)
    return Side(_machine_in(subject), subject.alphabet[0], partial(_runner, subject))


def _runner(subject: Subject, machine: AnyMachine | None, from_head: bool) -> Callable[[str, int], Result]:
    """A function that runs the subject on a word, with a limit on steps.

    `machine` is the subject's machine over the alphabet of the whole comparison, if it has one. A net's runs
    come from its weights, unless it has no code for a symbol of the input: then the rules of `machine` are
    interpreted, which is what `direct` means.
    With `from_head`, the output is the first tape from the head up to the next blank, as JFLAP defines it.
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
            # A result does not say where the head is, so the run is made again. Stack 1 is the first tape
            # from the head on. `job.finish` gives only a result, whereas `job.start` gives a run to inspect.
            (again := job.start()).finish(max_steps)
            return replace(result, tapes=(again.configuration().stacks[1].partition(result.blank)[0],))
        except TmnnError as error:
            # A tape that outgrows its limit ends the run as too many steps would. Other errors are real.
            if error.diagnostics[0].message != limits.TAPE_CELLS.message:
                raise
            return Result(Stop.LIMIT, None, None, None, (), subject.alphabet[0], limits.TAPE_CELLS.message)

    return run


def _machine_in(subject: Subject) -> AnyMachine | None:
    """The subject if it is a machine, or else the machine that the net is proved to be, or else None."""
    if not isinstance(subject, Model):
        return subject
    if subject.room is not None:  # A net of fixed capacity is its machine only on the runs that fit.
        return None

    # Most comparisons have no net, and need not wait for the proof to be imported.
    from tmnn.api.decompiling import decompile

    try:
        found = decompile(subject)
    except TmnnError:
        return None
    # A decompiled machine has warnings only if it is not proved. A net with a tape of advice is only run.
    if found.warnings or subject.advice_tape:
        return None
    known = frozenset(subject.alphabet)
    # The comparison may widen the alphabet. A read such as "all but a" is therefore spelled out over the
    # net's own symbols, so that it does not come to match new ones. ANY, which matches everything, stays.
    rules = [
        replace(rule, reads=tuple(read if read == ANY else Read(read.within(known)) for read in rule.reads))
        for rule in found.rules
    ]
    return replace(found, rules=tuple(rules))  # type: ignore[arg-type]
