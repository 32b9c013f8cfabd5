"""Comparing machines with a reference, so that no guess decides a result.

One comparison runs the tests, tries the proofs, and then searches. Where the files leave open what must be
the same, or which symbols are marks, there is a comparison for each choice. If their results disagree, the
answer is `undecided`, and names the option that settles it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import get_args

from tmnn.checking.comparing import defaults
from tmnn.checking.comparing.judging import By, Comparison, Disagreement, Judge
from tmnn.checking.comparing.proofs import FiniteLanguage, compare_finite, match_step_for_step
from tmnn.checking.comparing.search import CutOffError, InputSearch, Side, Trial
from tmnn.checking.comparing.words import WordSearch
from tmnn.diagnostics import Diagnostic, TmnnError, listed, one_of, quoted
from tmnn.machine.automaton import Example
from tmnn.machine.pda import Pda
from tmnn.machine.regex import matches_some, read_regex
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine


@dataclass(frozen=True)
class Exercise:
    """A reference, with the user's options. Those that were not given are None.

    `tests` come on top of the reference's own. Where `max_steps` is not given, a run that outlasts the
    default might still stop, so it is not called a difference.
    """

    reference: Machine | Pda
    by: By | None = None
    alphabet: str | None = None
    tests: Sequence[Example] = ()
    max_length: int | None = None
    max_steps: int | None = None
    only: str | None = None
    kind: str | None = None

    def __post_init__(self) -> None:
        """Refuse options that are not valid, or that make no sense for this reference."""
        if self.by not in (None, *get_args(By)):
            raise TmnnError(f"cannot compare by {quoted(str(self.by))}", f"use {one_of(get_args(By))}")
        if self.by in ("verdict", "both") and not defaults.decides(self.reference):
            raise TmnnError("the reference neither accepts nor rejects", "name its states with --accept")
        if self.by == "jflap-output" and defaults.is_transducer(self.reference):
            raise TmnnError("a Mealy or Moore machine has no head to begin its output", "use --by output")
        if self.by in ("output", "jflap-output") and defaults.has_only_verdicts(self.reference):
            raise TmnnError("the reference accepts or rejects, and has no output", "leave out --by")
        if self.kind not in (None, *defaults.INCLUDED):
            hint = f"use {one_of([*defaults.INCLUDED])}"
            raise TmnnError(f"{quoted(str(self.kind))} is no kind of machine", hint)
        if self.max_length is not None and self.max_length < 0:
            raise TmnnError("the longest input cannot have a negative length")
        named = defaults.symbols_read(self.reference)
        only = self._only.input_alphabet if self._only and not self._only.has_wildcard else ()
        for option, symbols in (("--alphabet", self.alphabet), ("--only", only)):
            if named and symbols and set(named).isdisjoint(symbols):
                hint = f"it reads {listed(named)}"
                raise TmnnError(f"{option} has no symbol that the reference reads", hint)

    @property
    def _all_tests(self) -> list[Example]:
        return [*self.reference.tests, *self.tests]

    @cached_property
    def _only(self) -> Machine | None:
        """The automaton of the regular expression `only`, which accepts the inputs that count."""
        return None if self.only is None else read_regex(self.only, "--only")

    @property
    def _excludes_inputs(self) -> bool:
        """Whether the options rule out words that the reference can read, perhaps all that matter."""
        lacks_symbols = self.alphabet is not None and set(self.reference.input_alphabet) - set(self.alphabet)
        return self.only is not None or bool(lacks_symbols)

    def require_passing(self, reference: Side) -> None:
        """Refuse tests that the reference itself fails."""
        trial = self._trial(reference, reference, self.by if self.by == "jflap-output" else "both", ())
        # Side 0 of the trial is the reference.
        failed = [test for test in self.tests if not trial.judge.passes(test, trial.result(0, test.input))]
        if failed:
            hint = "mend the one or the other, or no machine can be right"
            raise TmnnError([Diagnostic("the reference fails this test", test.span, hint) for test in failed])

    def compare(self, ours: Side, theirs: Side) -> Comparison:
        """Compare the other machine with the reference, and give it a score.

        First the symbols are settled: those `sure` to be input, and those that may only be a machine's own
        `marks`. So are the readings, which are the values of `--by` that the exercise may mean. A machine of
        a kind that is not allowed differs at once. Otherwise there is a comparison for each reading, and
        their results are joined.
        """
        only, tests = self._only, self._all_tests
        if self.alphabet is None:
            offered = only.input_alphabet if only else ()
            sure, marks = defaults.input_symbols(self.reference, theirs.machine, tests, offered)
        else:
            sure, marks = set(self.alphabet), set()
        if only:
            # What the pattern names is surely input, and what it cannot match does not matter.
            sure |= marks.intersection(only.alphabet)
            marks = marks - sure if only.has_wildcard else set()
        by = "verdict" if self.by == "both" and defaults.has_only_verdicts(self.reference) else self.by
        first, *others = [by] if by else defaults.readings(self.reference, theirs.machine, tests)
        kind, why, is_automaton = defaults.kind_of(theirs.machine)
        if self.kind and not (is_automaton and kind in defaults.INCLUDED[self.kind]):
            reason = f"it is no {self.kind.upper()}: {why}"
            return Comparison("differs", first, tuple(sorted(sure)), reason=reason, kind=kind, score=0.0)
        report = self._with_and_without_marks(ours, theirs, first, sure, marks)
        # A reference that only decides, or only moves its head, has no use for a machine that fails at that.
        if others and not (report.counterexample and defaults.writes_no_output(self.reference)):
            second = self._with_and_without_marks(ours, theirs, others[0], sure, marks)
            report = _common_result(report, second)
        if report.passed and self._may_answer_on_another_tape(theirs):
            reason = (
                "the reference writes only on further tapes, which are never compared: say what is with --by"
            )
            report = replace(report, result="undecided", reason=reason)
        if report.passed and self._leaves_no_real_input(report):
            reason = "--only or --alphabet left no input with a symbol that the reference reads"
            report = replace(report, result="undecided", reason=reason)
        if report.counterexample:
            trial = self._trial(ours, theirs, report.by, report.alphabet)
            report = WordSearch(trial, report.alphabet, self.max_length).scored(report, tests)
        warnings = (*self._misread_tests(), *report.warnings)
        return replace(report, kind=kind, warnings=warnings, score=1.0 if report.passed else report.score)

    def _leaves_no_real_input(self, report: Comparison) -> bool:
        """Whether the options kept this pass from resting on any word with a symbol that the reference reads.

        Nearly any two machines agree on the rest, such as the empty word, which `[^01]*` leaves over 0 and 1.
        """
        real = set(report.alphabet).intersection(defaults.symbols_read(self.reference) or report.alphabet)
        real.discard(self.reference.blank)
        if not self._only:
            return self.alphabet is not None and not real
        # The pattern's other words may all be longer than a search goes.
        return report.longest == 0 or not matches_some(self._only, report.alphabet, real)

    def _may_answer_on_another_tape(self, theirs: Side) -> bool:
        """Whether nothing says what the exercise is, and the reference writes only on further tapes."""
        reference = self.reference
        tests_expect_answers = any(test.verdict or test.output is not None for test in self._all_tests)
        if self.by or tests_expect_answers or isinstance(reference, Pda) or defaults.written(reference):
            return False
        # A machine with the very same rules writes the same on every tape, so it is right whichever counts.
        is_copy = theirs.machine and theirs.machine.rules == reference.rules
        return not is_copy and any(any(rule.writes[1:]) for rule in reference.rules)

    def _with_and_without_marks(
        self, ours: Side, theirs: Side, by: By, sure: set[str], marks: set[str]
    ) -> Comparison:
        """Compare on the symbols that are `sure` to be input, and then also on those that may be `marks`.

        A difference that shows only on an input with a possible mark in it leaves the result undecided.
        """
        narrow = self._compare_once(ours, theirs, by, sorted(sure))
        if not marks or narrow.counterexample or (sure and not narrow.passed):
            return narrow
        wide = self._compare_once(ours, theirs, by, sorted(sure | marks))
        if (found := wide.counterexample) and (doubtful := sorted(marks.intersection(found.input))):
            reason = f"{listed(doubtful)} may be no input symbol: say what inputs are made of with --alphabet"
            return replace(wide, result="undecided", counterexample=None, suspect=found, reason=reason)
        return wide

    def _compare_once(self, ours: Side, theirs: Side, by: By, alphabet: Sequence[str]) -> Comparison:
        """One comparison with nothing left open. A search that a limit cut short is no pass."""
        trial, report = self._trial(ours, theirs, by, alphabet), Comparison("agreed", by, tuple(alphabet))
        try:
            with suppress(CutOffError):
                report = self._prove_or_search(trial, report)
        except MemoryError:
            return replace(report, result="undecided", reason="tmnn ran out of memory; try --max-length")
        if report.result == "equivalent" and self._excludes_inputs:
            return self._unless_trivial(report, trial.verdicts)
        if report.result != "agreed":
            return report
        if trial.cut_off:
            return replace(report, result="undecided", suspect=trial.cut_off, reason=_remedy(trial.cut_off))
        if self.only is not None and not (trial.verdicts or trial.uncompared):
            hint = "check it and --alphabet, or give --tests"
            raise TmnnError("no input that was tried matches --only", hint)
        if not trial.verdicts:
            hint = "raise --max-steps, or give --tests"
            raise TmnnError("the reference stopped on none of the inputs tried", hint)
        return self._unless_trivial(report, trial.verdicts)

    def _trial(self, ours: Side, theirs: Side, by: By, alphabet: Sequence[str]) -> Trial:
        """Both sides, ready to be run on words over the alphabet and judged `by` this reading."""
        reference = self.reference
        if by in ("output", "jflap-output") and not (reference.accept or reference.nondeterministic):
            # JFLAP's machines reject everything if they have no final state, but their tapes are answers.
            reference = replace(reference, accept=None)
        inputs = frozenset(alphabet).union(*(test.input for test in self.tests))
        symbols = inputs.union(reference.alphabet)
        can_get_stuck = defaults.is_transducer(theirs.machine)
        stuck_together = can_get_stuck and defaults.is_transducer(reference)
        judge = Judge(by, reference.blank, theirs.blank, symbols, can_get_stuck, stuck_together)
        only = FiniteLanguage(to_pda(self._only.with_symbols(inputs))) if self._only else None
        ours = ours._replace(machine=ours.machine and reference)
        return Trial((ours, theirs), judge, inputs, self.max_steps, only)

    def _prove_or_search(self, trial: Trial, report: Comparison) -> Comparison:
        """Run the tests, try the proofs, and then search. `report` is what to give if nothing is found.

        The `suspects` are tried first: the reference's examples, and inputs that a failed proof points to.
        Then `WordSearch` goes through words by length, which suits pushdown automata, and `InputSearch`
        follows the machines' rules, which suits the rest.
        """
        search = InputSearch(trial, report.alphabet, self.max_length)
        for test in sorted(self.tests, key=lambda test: len(test.input)):
            if found := trial.difference_on(test.input, test):
                return replace(report, result="differs", counterexample=found)
        examples = [self.reference.default_input, *(test.input for test in self.reference.tests)]
        suspects = self._allowed(examples, report.alphabet)
        ours, theirs = trial.rules
        if ours and theirs:
            pair = ours, theirs, report.alphabet, trial.judge
            # `endings` has the verdicts that runs may come to if a proof succeeds, and is otherwise None.
            endings, reason = match_step_for_step(*pair), "they match step for step"
            if endings is None:
                endings, finite = compare_finite(*pair, trial.only)
                suspects, reason = suspects + finite, "both are finite automata, and end alike"
            if endings is not None:
                trial.verdicts |= endings
                return replace(report, result="equivalent", reason=reason)
        if found := next(filter(None, map(trial.difference_on, suspects)), None):
            return replace(report, result="differs", counterexample=search.shortened(found))
        words = WordSearch(trial, report.alphabet, self.max_length)
        # A function has no rules to guide the other search, but is quick to try on every short word.
        if (words.has_pushdown or not trial.machines[0]) and (found := words.run()):
            return replace(report, result="differs", counterexample=words.shortened(found))
        seeds = self._allowed([*examples, *(test.input for test in self.tests)], report.alphabet)
        if (words.needs_runs or not words.has_pushdown) and (found := search.run(seeds)):
            return replace(report, result="differs", counterexample=found)
        covered = max(search.covered, words.covered)
        return replace(report, covered=covered, longest=trial.longest, uncompared=trial.uncompared)

    def _allowed(self, words: Sequence[str], alphabet: Sequence[str]) -> list[str]:
        """Those of the words that are not empty, and that the options allow."""
        symbols = {*alphabet, self.reference.blank}
        longest = inf if self.max_length is None else self.max_length
        return [word for word in words if 0 < len(word) <= longest and symbols.issuperset(word)]

    def _unless_trivial(self, report: Comparison, verdicts: set[str]) -> Comparison:
        """If the reference always gave one verdict, any machine that always gives that would pass.

        That is only a warning where the user chose the inputs, or chose to compare verdicts.
        """
        readings = defaults.readings(self.reference, self.reference, self._all_tests)
        if verdicts == {"reject"}:
            is_chosen = self.max_length is not None
            reason = "the reference rejected every input tried; give others with --tests or --alphabet"
        elif verdicts == {"accept"} and report.by == "verdict" and (self.by or len(readings) == 1):
            is_chosen = self.max_length is not None or self.by is not None
            reason = "the reference accepted every input tried; say what must be the same with --by"
        else:
            return report
        reason += ", and see whether --only or --alphabet rules out too much" * self._excludes_inputs
        if is_chosen:
            return replace(report, warnings=(reason,))
        return replace(report, result="undecided", reason=reason)

    def _misread_tests(self) -> Iterator[str]:
        """A warning for the first bare input that is more likely a comment or a misspelled verdict."""
        for test in self.tests:
            unknown = sorted(set(test.input).difference(self.reference.alphabet, self.alphabet or ""))
            if unknown and not test.verdict and test.output is None:
                place, word = f"{test.span.origin}: " if test.span else "", quoted(test.input)
                yield f"{place}{word} is taken as an input, but the reference has no {listed(unknown)}"
                return


def _common_result(first: Comparison, second: Comparison) -> Comparison:
    """The result that holds under both readings, such as to decide a language and to compute a function."""
    if first.counterexample and second.counterexample:
        return first
    if first.passed and second.passed:
        weaker = second if first.result == "equivalent" else first
        return replace(weaker, by="both" if first.by == "verdict" else first.by)
    differing, other = (first, second) if first.counterexample else (second, first)
    if not (found := differing.counterexample):
        return second if first.passed else first
    reason = f"that counts with --by {differing.by}, but not with --by {other.by}"
    return replace(differing, result="undecided", counterexample=None, suspect=found, reason=reason)


def _remedy(cut_off: Disagreement) -> str:
    """What to do about a run that one of tmnn's own limits ended."""
    if cut_off.expected.error or cut_off.found.error:
        return "that is a limit of tmnn's, and not a fault: try shorter inputs with --max-length"
    return "it may yet stop: set the limit with --max-steps, or try shorter inputs with --max-length"
