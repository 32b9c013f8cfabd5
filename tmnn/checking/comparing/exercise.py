"""Comparing machines with a reference, so that no guess decides a result.

One comparison runs the tests, tries the proofs, and then searches. Where the files leave open what must be
the same, or which symbols are marks, there is a comparison for each choice. If their results disagree, the
answer is `undecided`, and names the option that settles it.

A *mark* is a symbol that a machine writes for its own use, and that no input holds. A *reading* is a value of
`--by`, which says what must be the same: the "verdict", the "output" on the first tape, "both", or the
"jflap-output" from the head to the next blank. *Ours* is the reference and *theirs* the other machine, each
as a `Side` that can be run. A `Trial` runs both on an input (see `search`), and `Comparison` explains the
results (see `judging`).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from math import inf
from typing import get_args

from tmnn.checking.comparing import defaults
from tmnn.checking.comparing.judging import By, Comparison, Disagreement, Judge
from tmnn.checking.comparing.proofs import EVERY_WORD, compare_finite, match_step_for_step
from tmnn.checking.comparing.search import InputSearch, Side, Trial
from tmnn.checking.comparing.words import WordSearch
from tmnn.diagnostics import Diagnostic, TmnnError, listed, one_of, quoted
from tmnn.machine.automaton import Example
from tmnn.machine.machine import AnyMachine, Machine, Pda
from tmnn.machine.regex import matches_some, read_regex


@dataclass(frozen=True)
class Exercise:
    """A reference, with the user's options. Those that were not given are None.

    `ours` runs the reference. If that is a Python function, `reference` is only a stand-in with no rules.
    `tests` come on top of the reference's own. Where `max_steps` is not given, a run that outlasts the
    default might still stop, so it is not called a difference.
    """

    reference: AnyMachine
    ours: Side
    by: By | None = None
    alphabet: str | None = None
    tests: Sequence[Example] = ()
    max_length: int | None = None
    max_steps: int | None = None
    only: str | None = None
    kind: str | None = None

    def __post_init__(self) -> None:
        """Refuse options that are not valid or make no sense for this reference, and tests that it fails."""
        reference, by, read = self.reference, self.by, defaults.symbols_read(self.reference)
        if by not in (None, *get_args(By)):
            raise TmnnError(f"cannot compare by {quoted(str(by))}", f"use {one_of(get_args(By))}")
        if by in ("verdict", "both") and not defaults.decides(reference):
            raise TmnnError("the reference neither accepts nor rejects", "name its states with --accept")
        if by == "jflap-output" and defaults.is_transducer(reference):
            raise TmnnError("a Mealy or Moore machine has no head to begin its output", "use --by output")
        if by in ("output", "jflap-output") and defaults.has_only_verdicts(reference):
            raise TmnnError("the reference accepts or rejects, and has no output", "leave out --by")
        if self.kind not in (None, *(kinds := list(defaults.INCLUDED))):
            raise TmnnError(f"{quoted(str(self.kind))} is no kind of machine", f"use {one_of(kinds)}")
        if self.max_length is not None and self.max_length < 0:
            raise TmnnError("the longest input cannot have a negative length")
        # A pattern with a wildcard matches symbols that it does not name, so it is not held to `read`.
        only = () if self._only.has_wildcard else self._only.input_alphabet
        for name, symbols in (("--alphabet", self.alphabet), ("--only", only)):
            if read and symbols and set(read).isdisjoint(symbols):
                raise TmnnError(f"{name} has no symbol that the reference reads", f"it reads {listed(read)}")
        # This trial only runs the tests, which may expect a verdict and an output, hence "both". The
        # reference stands on both its sides, and `result(0, …)` runs the first.
        trial = self._trial(self.ours, by if by == "jflap-output" else "both", ())
        if failed := [t for t in self.tests if not trial.judge.passes(t, trial.result(0, t.input))]:
            hint = "mend the one or the other, or no machine can be right"
            raise TmnnError([Diagnostic("the reference fails this test", test.span, hint) for test in failed])

    @property
    def _all_tests(self) -> list[Example]:
        return [*self.reference.tests, *self.tests]

    @cached_property
    def _only(self) -> Machine:
        """The automaton of the regular expression `only`, which accepts the inputs that count."""
        return EVERY_WORD if self.only is None else read_regex(self.only, "--only")

    def compare(self, theirs: Side) -> Comparison:
        """Compare the other machine with the reference, and give it a score.

        First the symbols are settled: those `sure` to be input, and those that may only be a machine's own
        `marks`. So are the readings, which are the values of `--by` that the exercise may mean. A machine of
        a kind that is not allowed differs at once. Otherwise there is a comparison for each reading, and
        their results are joined.
        """
        reference, only, tests = self.reference, self._only, self._all_tests
        if self.alphabet is None:
            sure, marks = defaults.input_symbols(reference, theirs.machine, tests, only.input_alphabet)
        else:
            sure, marks = set(self.alphabet), set()
        if self.only is not None:
            # What the pattern names is surely input, and what it cannot match does not matter.
            sure |= marks.intersection(only.alphabet)
            marks = marks - sure if only.has_wildcard else set()
        by = "verdict" if self.by == "both" and defaults.has_only_verdicts(reference) else self.by
        first, *others = [by] if by else defaults.readings(reference, theirs.machine, tests)
        # `kind` is such as "dfa", and `why` says why it is no weaker one. A regular expression or a grammar
        # has a kind too, but is no automaton. `INCLUDED` has the kinds that may pass for each kind.
        kind, why, is_automaton = defaults.kind_of(theirs.machine)
        if self.kind and not (is_automaton and kind in defaults.INCLUDED[self.kind]):
            reason = f"it is no {self.kind.upper()}: {why}"
            return Comparison("differs", first, tuple(sorted(sure)), reason=reason, kind=kind, score=0.0)
        report = self._with_and_without_marks(theirs, first, sure, marks)
        # A reference that only decides, or only moves its head, has no use for a machine that fails at that.
        if others and not (report.counterexample and defaults.writes_no_output(reference)):
            report = _common_result(report, self._with_and_without_marks(theirs, others[0], sure, marks))
        if report.passed and self._may_answer_on_another_tape(theirs):
            report = report.undecided("the reference writes only on further tapes: say what counts with --by")
        if report.passed and self._leaves_no_real_input(report):
            report = report.undecided("--only or --alphabet left no input with a symbol of the reference's")
        if report.counterexample:
            trial = self._trial(theirs, report.by, report.alphabet)
            report = WordSearch(trial, report.alphabet, self.max_length).scored(report, tests)
        warnings = (*self._misread_tests(), *report.warnings)
        return replace(report, kind=kind, warnings=warnings, score=1.0 if report.passed else report.score)

    def _leaves_no_real_input(self, report: Comparison) -> bool:
        """Whether `--only` or `--alphabet` ruled out every word with a symbol that the reference reads.

        A pass then means little. Nearly any two machines agree on the other words, such as the empty one,
        which is all that `[^01]*` leaves over 0 and 1.
        """
        read = defaults.symbols_read(self.reference) or report.alphabet
        real = set(report.alphabet).intersection(read) - {self.reference.blank}
        if self.only is None:
            return self.alphabet is not None and not real
        # If only the empty word was compared, the pattern's other words were all too long for the search.
        return report.longest == 0 or not matches_some(self._only, report.alphabet, real)

    def _may_answer_on_another_tape(self, theirs: Side) -> bool:
        """Whether nothing says what the exercise is, and the reference writes only on further tapes.

        Outputs are taken from the first tape, so a pass would then not cover what the reference computes.
        """
        reference = self.reference
        tests_expect_answers = any(test.verdict or test.output is not None for test in self._all_tests)
        # `defaults.written` has the symbols that the reference can write on its first tape.
        if self.by or tests_expect_answers or isinstance(reference, Pda) or defaults.written(reference):
            return False
        # A machine with the very same rules writes the same on every tape, so it is right whichever counts.
        is_copy = theirs.machine and theirs.machine.rules == reference.rules
        # `writes` has a symbol for each tape, or None where the rule keeps what is there.
        return not is_copy and any(any(rule.writes[1:]) for rule in reference.rules)

    def _with_and_without_marks(self, theirs: Side, by: By, sure: set[str], marks: set[str]) -> Comparison:
        """Compare on the symbols that are `sure` to be input, and then also on those that may be `marks`.

        A difference that shows only on an input with a possible mark in it leaves the result undecided.
        """
        narrow = self._compare_once(theirs, by, sure)
        # With no sure symbols, the search had only the empty word, so an undecided result is not final.
        if not marks or narrow.counterexample or (sure and not narrow.passed):
            return narrow
        wide = self._compare_once(theirs, by, sure | marks)
        if (found := wide.counterexample) and (doubtful := sorted(marks.intersection(found.input))):
            reason = f"{listed(doubtful)} may be no input symbol: say what inputs are made of with --alphabet"
            return wide.undecided(reason, found)
        return wide

    def _compare_once(self, theirs: Side, by: By, alphabet: set[str]) -> Comparison:
        """One comparison, with the reading and the alphabet fixed.

        A search that a limit cut short is `undecided`. One in which the reference gave no verdict at all has
        compared nothing, and is an error.
        """
        trial, report = self._trial(theirs, by, alphabet), Comparison("agreed", by, tuple(sorted(alphabet)))
        try:
            report = self._prove_or_search(trial, report)
        except MemoryError:
            return report.undecided("tmnn ran out of memory; try --max-length")
        # "agreed" is a pass without a proof. The trial has noted the first input that a limit `cut_off`, the
        # `verdicts` that the reference gave, and how many inputs it did not stop on (`uncompared`).
        if report.result == "agreed" and trial.cut_off:
            return report.undecided(_remedy(trial.cut_off), trial.cut_off)
        if report.result != "agreed" or trial.verdicts:
            return self._unless_trivial(report, trial.verdicts) if report.passed else report
        if self.only is not None and not trial.uncompared:
            raise TmnnError("no input that was tried matches --only", "check --alphabet, or give --tests")
        raise TmnnError("the reference stopped on none of the inputs", "raise --max-steps, or give --tests")

    def _trial(self, theirs: Side, by: By, alphabet: Iterable[str]) -> Trial:
        """Both sides, ready to be run on words over the alphabet and judged `by` this reading."""
        reference, ours = self.reference, self.ours
        if by in ("output", "jflap-output") and not (reference.accept or reference.nondeterministic):
            # JFLAP's machines reject everything if they have no final state, but their tapes are answers.
            # With `accept` None and not merely empty, a run halts instead of rejecting.
            ours = ours._replace(machine=replace(reference, accept=None))
        inputs = set(alphabet).union(*(test.input for test in self.tests))
        symbols = frozenset([*inputs, *reference.alphabet])
        # A Mealy or Moore machine gets stuck where it has no transition, and then has no output.
        can_get_stuck = defaults.is_transducer(theirs.machine)
        stuck_together = can_get_stuck and defaults.is_transducer(reference)
        judge = Judge(by, reference.blank, theirs.blank, symbols, can_get_stuck, stuck_together)
        return Trial((ours, theirs), judge, inputs, self.max_steps, self._only)

    def _prove_or_search(self, trial: Trial, report: Comparison) -> Comparison:
        """Run the tests, try the proofs, and then search. `report` is what to give if nothing is found.

        The `suspects` are tried first: the reference's examples, and inputs that a failed proof points to.
        Then `WordSearch` goes through words by length, which suits pushdown automata, and `InputSearch`
        follows the machines' rules, which suits the rest.
        """
        alphabet, longest = report.alphabet, self.max_length
        # `inf`, here and below, sets no bound on the work. A trial still stops once many runs are cut off.
        for test in takewhile(trial.allowance(inf), sorted(self.tests, key=lambda test: len(test.input))):
            if found := trial.difference_on(test.input, test):
                return replace(report, result="differs", counterexample=found)
        examples = [self.reference.default_input, *(test.input for test in self.reference.tests)]
        suspects = self._allowed(examples, alphabet)
        # `trial.rules` has each side as a PDA, or None. The proofs need both.
        if len(pdas := list(filter(None, trial.rules))) == 2:
            # `endings` has the verdicts that runs may come to if a proof succeeds, and is otherwise None.
            endings, reason = match_step_for_step(pdas, alphabet, trial.judge), "they match step for step"
            if endings is None:
                endings, finite = compare_finite(pdas, alphabet, trial.judge, trial.only)
                suspects, reason = suspects + finite, "both are finite automata, and end alike"
            if endings is not None:
                trial.verdicts |= endings
                return replace(report, result="equivalent", reason=reason)
        search, words = InputSearch(trial, alphabet, longest), WordSearch(trial, alphabet, longest)
        if found := trial.first_within(inf, suspects):
            found = search.shortened(found)
        # A function has no rules to guide the other search, but is quick to try on every short word.
        elif words.has_pushdown or not self.ours.machine:
            found = words.run()
        # Without `needs_runs`, both sides are automata whose verdicts `words` can tell without running them.
        if not found and (words.needs_runs or not words.has_pushdown):
            seeds = [*examples, *(test.input for test in self.tests), *words.accepted]
            found = search.run(self._allowed(seeds, alphabet))
        if found:
            return replace(report, result="differs", counterexample=found)
        covered = max(search.covered, words.covered)
        return replace(report, covered=covered, longest=trial.longest, uncompared=trial.uncompared)

    def _allowed(self, words: Sequence[str], alphabet: Sequence[str]) -> list[str]:
        """Those of the words that are not empty, and that the options allow."""
        symbols = {*alphabet, self.reference.blank}
        longest = inf if self.max_length is None else self.max_length
        return [word for word in words if 0 < len(word) <= longest and symbols.issuperset(word)]

    def _unless_trivial(self, report: Comparison, verdicts: set[str]) -> Comparison:
        """Turn a pass into `undecided` if the reference gave the same verdict on every input.

        Any machine that always gives that verdict would have passed. `verdicts` are those that the reference
        gave. The pass stands, with a warning, where the user bounded the inputs with `--max-length`, or where
        all were accepted and the user gave `--by`. A proof stands as it is, unless the options rule out words
        that the reference can read.
        """
        lacks_symbols = self.alphabet is not None and set(self.reference.input_alphabet) - set(self.alphabet)
        if not (excludes := self.only is not None or lacks_symbols) and report.result == "equivalent":
            return report
        # If there are two readings, outputs are compared too, and accepting everything does no harm.
        readings = defaults.readings(self.reference, self.reference, self._all_tests)
        if verdicts == {"reject"}:
            is_chosen = self.max_length is not None
            reason = "the reference rejected every input tried; give others with --tests or --alphabet"
        elif verdicts == {"accept"} and report.by == "verdict" and (self.by or len(readings) == 1):
            is_chosen = self.max_length is not None or self.by is not None
            reason = "the reference accepted every input tried; say what must be the same with --by"
        else:
            return report
        reason += ", and see whether --only or --alphabet rules out too much" if excludes else ""
        return replace(report, warnings=(reason,)) if is_chosen else report.undecided(reason)

    def _misread_tests(self) -> Iterator[str]:
        """A warning for the first test that is more likely a comment or a misspelled verdict.

        That is a bare input, which expects neither verdict nor output, with a symbol that the reference
        lacks.
        """
        for test in self.tests:
            unknown = sorted(set(test.input).difference(self.reference.alphabet, self.alphabet or ""))
            if unknown and not test.verdict and test.output is None:
                place, word = f"{test.span.origin}: " if test.span else "", quoted(test.input)
                yield f"{place}{word} is taken as an input, but the reference has no {listed(unknown)}"
                return


def _common_result(first: Comparison, second: Comparison) -> Comparison:
    """The result that holds under both readings, such as to decide a language and to compute a function.

    If both pass, the weaker pass is given. If only one finds a difference, the result is `undecided`.
    Otherwise it is the first that did not pass.
    """
    if first.counterexample and second.counterexample:
        return first
    if first.passed and second.passed:
        weaker = second if first.result == "equivalent" else first
        # The two readings are "verdict" and "output", or else "output" and "jflap-output".
        return replace(weaker, by="both" if first.by == "verdict" else first.by)
    differing, other = (first, second) if first.counterexample else (second, first)
    if not (found := differing.counterexample):
        return second if first.passed else first
    return differing.undecided(f"that counts with --by {differing.by}, but not with --by {other.by}", found)


def _remedy(cut_off: Disagreement) -> str:
    """What to do about a run that one of tmnn's own limits ended."""
    # These are the two sides' results. One that only ran out of steps has no `error`.
    if cut_off.expected.error or cut_off.found.error:
        return "that is a limit of tmnn's, and not a fault: try shorter inputs with --max-length"
    return "it may yet stop: set the limit with --max-steps, or try shorter inputs with --max-length"
