"""Comparing what two machines do. Either may be a net, whose rules are then read from its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import get_args

from tmnn.api.runner import MAX_STEPS, Runner, require_count
from tmnn.api.running import runnable
from tmnn.api.subjects import Compiled, Subject, require_subject
from tmnn.comparing import doubts
from tmnn.comparing.alphabet import input_symbols
from tmnn.comparing.finite import compare_finite
from tmnn.comparing.matching import match_step_for_step
from tmnn.comparing.report import Comparison
from tmnn.comparing.search import InputSearch
from tmnn.comparing.sides import By, Disagreement, Judge, Side
from tmnn.comparing.trial import Trial
from tmnn.diagnostics import Diagnostic, TmnnError, one_of, quoted
from tmnn.levels.automaton import Example
from tmnn.levels.cases import ANY, Read
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import Result, nfc, whole
from tmnn.lowering.to_pda import to_pda
from tmnn.targets.table import Build


def compare(
    reference: Subject,
    other: Subject,
    *,
    by: By | None = None,
    alphabet: str | None = None,
    max_length: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Comparison:
    """Prove that two machines behave alike, or search for an input on which they do not."""
    return Standard.of(reference, by, alphabet, (), max_length, max_steps).compare(other)


@dataclass(frozen=True)
class Standard:
    """A reference with all that says how to compare others with it. `is_guessed` is about the alphabet."""

    reference: Machine | Pda
    by: By
    alphabet: tuple[str, ...]
    tests: tuple[Example, ...]
    max_length: int | None
    max_steps: int
    is_guessed: bool
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls,
        reference: Subject,
        by: By | None,
        alphabet: str | None,
        tests: Sequence[Example],
        max_length: int | None,
        max_steps: int,
    ) -> "Standard":
        require_subject(reference)
        machine = _machine_in(reference)
        if machine is None:
            raise TmnnError(
                "the reference is a net whose machine cannot be proved", "give that machine itself"
            )
        decides = bool(machine.accept is not None or machine.reject)
        if by not in (None, *get_args(By)):
            raise TmnnError(f"cannot compare by {quoted(str(by))}", f"use {one_of(get_args(By))}")
        if by in ("verdict", "both") and not decides:
            raise TmnnError("the reference neither accepts nor rejects", "name its states with --accept")
        if max_length is not None and (max_length := whole(max_length, "max_length")) < 0:
            raise TmnnError("the longest input cannot have a negative length")
        examples = [machine.default_input, *(test.input for test in (*machine.tests, *tests))]
        symbols = input_symbols(to_pda(machine), examples) if alphabet is None else sorted(set(nfc(alphabet)))
        # The input symbols of an automaton from JFLAP are just those on its arrows.
        is_guessed = alphabet is None and (machine.input_symbols is None or machine.diagram is not None)
        warnings = tuple(doubts.about_the_setup(machine, by, symbols if is_guessed else None, tests))
        by, max_steps = by or ("verdict" if decides else "output"), require_count(max_steps)
        if by == "output" and not (machine.accept or machine.nondeterministic):
            # JFLAP's machines reject everything if they have no final state, but their tapes are answers.
            machine = replace(machine, accept=None)
        standard = cls(machine, by, tuple(symbols), tuple(tests), max_length, max_steps, is_guessed, warnings)
        standard._require_own_tests()
        return standard

    def _require_own_tests(self) -> None:
        side, judge = self._side(self.reference), self._judge(self.reference.blank)
        failed = [test for test in self.tests if not judge.passes(test, side.run(test.input, self.max_steps))]
        if failed:
            hint = "mend the one or the other, or no machine can be right"
            raise TmnnError([Diagnostic("the reference fails this test", test.span, hint) for test in failed])

    def compare(self, other: Subject) -> Comparison:
        require_subject(other)
        ours, theirs = self._side(self.reference), self._side(other)
        judge = self._judge(theirs.blank)
        trial = Trial(ours, theirs, judge, self.max_steps)
        report = self._report(ours, theirs, judge, trial)
        warnings = [*self.warnings]
        if not report.counterexample:
            warnings += doubts.about_verdicts(self.by, trial.verdicts)
        if ours.rules and theirs.rules and self.is_guessed:
            warnings += doubts.about_the_alphabet(ours.rules, theirs.rules, report)
        return replace(report, warnings=tuple(warnings))

    def _report(self, ours: Side, theirs: Side, judge: Judge, trial: Trial) -> Comparison:
        search, report = (
            InputSearch(trial, self.alphabet, self.max_length),
            Comparison("agreed", self.by, self.alphabet),
        )
        if failed := self._failed_test(trial, judge):
            return replace(report, result="differs", counterexample=failed)
        own = self._examples(self.reference.default_input, *(test.input for test in self.reference.tests))
        if found := next(filter(None, map(trial.difference_on, own)), None):
            return replace(report, result="differs", counterexample=search.shortened(found))
        if ours.rules and theirs.rules:
            pair = ours.rules, theirs.rules, self.alphabet, judge
            matches = match_step_for_step(*pair)
            if (finite := matches or compare_finite(*pair)) is True:
                search.glance()
                reason = "they match step for step" if matches else "both are finite automata, and end alike"
                return replace(report, result="equivalent", reason=reason)
            if finite is not False and (found := trial.difference_on(finite)):
                return replace(report, result="differs", counterexample=search.shortened(found))
        if found := search.run([*own, *self._examples(*(test.input for test in self.tests))]):
            return replace(report, result="differs", counterexample=found)
        if not trial.compared:
            raise TmnnError(
                "the reference stopped on none of the inputs tried", "raise --max-steps, or give --tests"
            )
        return replace(report, covered=search.covered, longest=trial.longest, uncompared=trial.uncompared)

    def _failed_test(self, trial: Trial, judge: Judge) -> Disagreement | None:
        for test in sorted(self.tests, key=lambda test: len(test.input)):
            if not judge.passes(test, found := trial.result(1, test.input)):
                return Disagreement(test.input, trial.result(0, test.input), found, test)
            if difference := trial.difference_on(test.input):
                return difference
        return None

    def _examples(self, *words: str) -> list[str]:
        """Those of the words that are worth trying, and that the options allow."""
        symbols = {*self.alphabet, self.reference.blank}
        longest = inf if self.max_length is None else self.max_length
        return [word for word in words if 0 < len(word) <= longest and symbols.issuperset(word)]

    @property
    def _symbols(self) -> frozenset[str]:
        return frozenset(self.alphabet).union(*(test.input for test in self.tests))

    def _judge(self, other_blank: str) -> Judge:
        return Judge(self.by, self.reference.blank, other_blank, self._symbols.union(self.reference.alphabet))

    def _side(self, subject: Subject) -> Side:
        """A net's own runs come from its weights, unless it has no code for a symbol of the input."""
        machine, known = _machine_in(subject), frozenset(subject.alphabet)
        direct = machine and Runner(machine.with_symbols(self._symbols), runnable(Build(), direct=True))
        compiled = Runner(subject, runnable(Build())) if isinstance(subject, Compiled) else None

        def run(word: str, max_steps: int) -> Result:
            runner = compiled if compiled and (known.issuperset(word) or not direct) else direct
            assert runner
            return runner.finish(runner.begin(word, 0, None, max_steps), max_steps)

        return Side(run, to_pda(machine) if machine and not machine.advice else None, subject.alphabet[0])


def _machine_in(subject: Subject) -> Machine | Pda | None:
    """A machine itself, or the one that a net is proved to be, with no rule for a symbol that it lacks."""
    if not isinstance(subject, Compiled):
        return subject

    from tmnn.api.decompiling import Decompiler

    try:
        found = Decompiler(subject).decompiled
    except TmnnError:
        return None
    if found.machine is None or found.doubt or subject.advice_tape:
        return None
    known = frozenset(subject.alphabet)
    rules = [
        replace(rule, reads=tuple(read if read == ANY else Read(read.within(known)) for read in rule.reads))
        for rule in found.machine.rules
    ]
    return replace(found.machine, rules=tuple(rules))  # type: ignore[arg-type]
