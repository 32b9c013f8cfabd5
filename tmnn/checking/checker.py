"""The one way from a machine and a net to a result, for every kind of net.

1. The machine runs its own `test` lines.
2. Machine and net run in lockstep on the explorer's inputs. The defaults aim at a second or two, so a net
   whose steps are costly gets fewer inputs and fewer steps.
3. The net's prover runs.
4. If that leaves something open, the rest of those inputs are run, then any that the prover suggests, and
   then ever longer ones.

Only a finished proof gives `proved`, only a real run gives `differs`, and `agreed` means that no proof was
asked for.

A `test` line is an input in the machine's file, with the output or the verdict that it expects. Those inputs
and the default one are the machine's *own words*. To run in *lockstep* is to compare the whole configurations
at every step (see `lockstep`), and a comparison of 0 steps still checks how the word was loaded. The
*explorer* finds inputs from the machine's rules (see `explorer`). A model's *room* is the length of the
longest input worth trying, if it has one. Its `step_cost` says how many times dearer its steps are than a
small net's.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, repeat
from math import inf
from random import Random
from typing import Protocol, runtime_checkable

from tmnn import limits
from tmnn.checking import explorer
from tmnn.checking.lockstep import Lockstep
from tmnn.checking.provable import Deadline, Open, OutOfTimeError, Proof, Provable, Proved, UnprovedError
from tmnn.checking.report import Difference, Report, Tested
from tmnn.diagnostics import TmnnError, quoted
from tmnn.machine.machine import AnyMachine, Machine
from tmnn.machine.regex import matcher, read_regex
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stop

STEPS_FOR_A_TEST = 1_000_000

_DEFAULT_INPUTS, _DEFAULT_RANDOM, _DEFAULT_LONGEST, _EXTRA_RANDOM_LENGTH = 300, 30, 12, 24
_STEPS_PER_INPUT, _STEPS_PER_OWN_INPUT = 48, 1_000
# A fault may take a while to show in a configuration.
_STEPS_PAST_A_RULE, _STEPS_PAST_A_CANDIDATE = 4, 40
_STEPS_CONFIRMING = 15_000
# Work is steps times the model's `step_cost`. Each round of tests may take the first amount, which is some
# seconds. Those before a proof pause sooner, since the proof would make the rest needless.
_WORK_ON_A_ROUND, _WORK_BEFORE_A_PROOF, _WORK_SHRINKING = 100_000, 10_000, 15_000
# Every net gets words of the first length. A net without a proof gets them doubled up to its room, or up to
# the second length if it takes any.
_LONG, _LONGEST_WITHOUT_ROOM = 64, 128
_WORDS_OF_A_LENGTH, _PASSES_OVER_A_WORD = 4, 4

_TOO_COSTLY = "a step of this net takes too long to be tested by default; try one word with --input"

# Words, each with the steps to compare it for.
Inputs = Iterable[tuple[str, int]]


@runtime_checkable
class HasOwnLockstep(Protocol):
    """A model that is tested in a way of its own, such as to name the neuron that is wrong."""

    def lockstep(self, machine: AnyMachine) -> Lockstep: ...


@dataclass(frozen=True)
class Trials:
    """Which inputs to run. Where a field is None, it is chosen to keep the check short.

    If `random` is 0, the explorer's words are left out too. With a `word`, that alone is run. A word counts
    `only` if it matches that regular expression. The proof may take so many `seconds`, or is skipped.

    All words of up to `max_length` symbols are run, and `random` longer ones, each for up to `max_steps`.
    """

    max_length: int | None
    random: int | None
    seed: int
    max_steps: int | None
    word: str | None
    only: str | None
    seconds: float | None
    # What the machine itself makes of a word, within so many steps.
    result_of: Callable[[str, int], Result]

    @property
    def are_default(self) -> bool:
        return {self.max_length, self.random, self.max_steps, self.only} == {None}

    @cached_property
    def matches(self) -> Callable[[str], bool]:
        return (lambda word: True) if self.only is None else matcher(self.only)

    def pattern(self, symbols: Iterable[str]) -> Machine | None:
        """The machine that accepts the words of these symbols that match."""
        return None if self.only is None else read_regex(self.only, "--only").with_symbols(symbols)


def check_model(lockstep: Lockstep, model: Model, trials: Trials, symbols: Sequence[str]) -> Report:
    """Test the model on words of these symbols, and then prove it. A `Provable` lockstep does the proving.

    If the proof stays `Open`, testing goes on. Unless that shows a difference, the result is `undecided`.
    """
    if trials.word is not None and not trials.matches(trials.word):
        raise TmnnError(f"the input {quoted(trials.word)} does not match --only")
    tester, machine = _Tester(lockstep, trials, symbols, model), lockstep.machine
    if failed := tuple(each for each in tester.tested if _fails(each, machine.blank)):
        tests = len(tester.tested)
        return Report("failed", machine.blank, inputs=tests, tests=tests, failed_tests=failed)
    if trials.word is not None:
        tester.compare(trials.word, STEPS_FOR_A_TEST if trials.max_steps is None else trials.max_steps)
        return tester.report()

    # This is a generator, so a later round goes on where an earlier one paused.
    usual = tester.usual_inputs()
    if trials.seconds is None:
        tester.run(usual)
        tester.run(tester.room_filling_inputs() if trials.random != 0 else ())
        is_untested = model.step_cost > _WORK_ON_A_ROUND and trials.max_steps is None
        return tester.report(_TOO_COSTLY if is_untested else None)
    # The tests pause early, since a proof makes the rest needless. But the proof of a model with limited room
    # is only about the runs that fit, and only the tests can show that a `test` line does not.
    tester.run(usual, pause_at=_WORK_BEFORE_A_PROOF if trials.are_default and not model.room else inf)
    if (tested := tester.report()).counterexample or tested.reason:
        return tested

    # `model.unproved` is the reason to give if there is no prover.
    prover = lockstep if isinstance(lockstep, Provable) else model
    proof: Proof = Open(model.unproved)
    hint = "add --no-proof to settle for the tests"
    try:
        # With `cycles_reject`, a run that is shown never to halt is reported as a rejection.
        if model.cycles_reject and not machine.cycles_reject:
            raise UnprovedError("the net's `cycles_reject` makes it reject where the machine never halts")
        if isinstance(prover, Provable):
            proof = prover.prove(machine, Deadline(trials.seconds))
    except (UnprovedError, OutOfTimeError) as error:
        proof, hint = Open(str(error)), "raise --timeout, or " * isinstance(error, OutOfTimeError) + hint
    # What the proof claims goes into the report, which has the same fields.
    if isinstance(proof, Proved):
        return replace(tested, result="undecided" if tested.unfinished_tests else "proved", **vars(proof))
    tester.run(usual)
    # A prover's search for candidates goes on under its own limits.
    with suppress(OutOfTimeError, UnprovedError):
        tester.confirm(proof.candidates)
    tester.run(tester.room_filling_inputs())
    tested = tester.report(proof.reason)
    return tested if tested.counterexample else replace(tested, open_case=proof.case, hint=hint)


class _Tester:
    """Chooses inputs, runs them in lockstep, and keeps count. After the first difference it runs no more."""

    def __init__(self, lockstep: Lockstep, trials: Trials, symbols: Sequence[str], model: Model) -> None:
        """Run the machine's `test` lines on the machine itself, which gives `tested`."""
        self._lockstep, self._trials, self._symbols = lockstep, trials, symbols
        self._machine, self._random = lockstep.machine, Random(trials.seed)
        self._step_cost, self._room = model.step_cost, model.room or _LONGEST_WITHOUT_ROOM
        tests = [test for test in self._machine.tests if trials.word is None and self._counts(test.input)]
        max_steps = max(STEPS_FOR_A_TEST, trials.max_steps or 0)
        self.tested = [Tested(test, trials.result_of(test.input, max_steps)) for test in tests]
        self._own_words = dict.fromkeys([self._machine.default_input, *(test.input for test in tests)])
        # Each of those gets so many steps, and at least one unless that alone would spend a round's work.
        self._own_steps = _STEPS_PER_OWN_INPUT // self._step_cost or int(self._step_cost <= _WORK_ON_A_ROUND)
        # Words that take the machine far, from which long ones are made.
        self._seeds = list(self._own_words)
        # All words of up to `_due` symbols are to be run, and `_covered` is how far that has come. These are
        # only first values: `_plain_words` sets both as it goes.
        self._due = self._covered = trials.max_length if trials.word is None else None
        # The steps that were compared, and how each word's comparison ended: "halt", "difference", "limit"
        # for want of steps, or "memory" or "context" for want of room.
        self._steps, self._ending_of = 0, dict[str, str]()
        self._difference: Difference | None = None

    def _counts(self, word: str) -> bool:
        """Whether the model is meant for this word, and `--only` allows it."""
        return self._lockstep.takes(word) and self._trials.matches(word)

    def usual_inputs(self) -> Inputs:
        """Short words and then the explorer's, each with the steps to compare it for.

        They are made lazily, since the steps that are spare and the rules not yet fired depend on the runs
        before.
        """
        # An input passes the steps that it does not use on to the next.
        spare = 0
        for word in self._plain_words():
            spare, before = spare + _STEPS_PER_INPUT // self._step_cost + len(word), self._steps
            yield word, self._own_steps if word in self._own_words else min(spare, self._own_steps)
            spare = max(0, spare - (self._steps - before))
        if self._trials.random != 0:
            yield from self._pattern_inputs()
            yield from self._rule_inputs()
            yield from self._long_inputs(min(_LONG, self._room), passes=1)

    def room_filling_inputs(self) -> Inputs:
        """Words of doubling length up to the model's room, for a net that has no finished proof."""
        doubling = [2**power for power in range(5, self._room.bit_length())]
        # Two cells less than the room leave the head space to turn round at both ends.
        almost_full = max(self._room - 2, 1)
        for length in sorted({*doubling, almost_full, self._room}):
            # A step costs more the longer the tape is. So of the words over `_LONG`, the head passes over
            # only one, which takes it to every cell. The others are compared as they are loaded.
            passes = _PASSES_OVER_A_WORD if length <= _LONG else int(length == almost_full)
            yield from self._long_inputs(length, passes)

    def _plain_words(self) -> Iterator[str]:
        """All short words, the model's suspects, the machine's own words, and random ones.

        The short words come first, so that a difference among them is a shortest one. The defaults are
        divided by the cost of one of the model's steps.

        The *suspects* are words that a search of the net itself points to. Most kinds of net have none.
        """
        symbols, trials, longest = self._symbols, self._trials, self._trials.max_length
        if longest is None:
            longest = _default_length(len(symbols), _DEFAULT_INPUTS // self._step_cost)
        count = _DEFAULT_RANDOM // self._step_cost if trials.random is None else trials.random
        limits.CHECKED_INPUTS.enforce(_count_words(len(symbols), longest) + count)
        for word in explorer.short_words(symbols, longest):
            # The words come by length, so all that are shorter than this one have been run.
            self._due, self._covered = longest, max(len(word) - 1, 0)
            yield word
        self._covered = longest
        yield from self._lockstep.suspects(trials.seed) if trials.random != 0 else ()
        yield from (word for word in self._own_words if word not in self._ending_of)
        for _ in range(count if symbols else 0):
            length = longest + self._random.randint(1, _EXTRA_RANDOM_LENGTH)
            yield "".join(self._random.choices(symbols, k=length))

    def _pattern_inputs(self) -> Inputs:
        """Words made from the automaton of `--only`, since few of the other words may match it.

        There is one for each of its rules that can be reached, and a random one of each length below `_LONG`.
        """
        pattern = self._trials.pattern(self._symbols)
        if pattern and self._symbols and not pattern.nondeterministic:
            # `rule_words` gives (rule, a word that fires it, step). With no seeds, `()`, the first of the
            # `long_words` follows a random path through the automaton, if one is found.
            words = [word for _, word, _ in explorer.rule_words(pattern, self._symbols)]
            for length in range(1, _LONG):
                words += islice(explorer.long_words(pattern, self._symbols, length, (), self._random), 1)
            yield from ((word, _STEPS_PER_INPUT + len(word)) for word in dict.fromkeys(words))

    def _rule_inputs(self) -> Inputs:
        """A word for each rule that no input has fired yet, with enough steps to get past that rule.

        `fired` has the `id` of each rule that has been compared, and grows as these words are run.
        """
        fired = self._lockstep.fired
        if len(fired) == len(self._machine.rules):
            return
        # The search uses the own words as seeds, and gives the `step` at which each word fires its rule.
        for rule, word, step in explorer.rule_words(self._machine, self._symbols, self._own_words):
            self._seeds.append(word)
            # With the user's own limit on steps, a second run of a word would go no further than the first.
            would_repeat = self._trials.max_steps is not None and word in self._ending_of
            if id(rule) not in fired and not would_repeat:
                # Running on to twice the step fires the next rules of a long run too, in the same pass.
                yield word, 2 * step + _STEPS_PAST_A_RULE

    def _long_inputs(self, length: int, passes: int) -> Inputs:
        """A few words of this length, each with the steps for a head to pass over it so many times."""
        count = max(2, _WORDS_OF_A_LENGTH // self._step_cost) if length <= _LONG else 1
        words = explorer.long_words(self._machine, self._symbols, length, self._seeds, self._random)
        return zip(islice(words, count if self._symbols else 0), repeat(passes * length + _STEPS_PAST_A_RULE))

    def run(self, inputs: Inputs, pause_at: float = inf) -> None:
        """One round: compare on each word for its number of steps, unless the user has chosen another.

        Once the round's work is spent, words are compared only as they are loaded, unless the user asked for
        them. When the tests have taken the work `pause_at`, the rest of the inputs wait for a later round.

        The user has asked for the machine's own words, and for all words if any option chose the inputs or
        the steps.
        """
        last_step, chosen = self._steps + _WORK_ON_A_ROUND // self._step_cost, self._trials.max_steps
        for word, steps in () if self._difference else inputs:
            is_asked_for = word in self._own_words or not self._trials.are_default
            allowed = max(last_step - self._steps, self._own_steps if is_asked_for else 0)
            self.compare(word, min(steps, allowed) if chosen is None else chosen)
            if self._difference or self._spent() * self._step_cost > pause_at:
                return

    def confirm(self, candidates: Inputs) -> None:
        """Run the inputs that a prover suggests, each for a little more than its number of steps.

        This ends at the first difference, or once a budget of steps for all of them is spent.
        """
        give_up_at = self._spent() + min(_STEPS_CONFIRMING, _WORK_ON_A_ROUND // self._step_cost)
        for word, steps in () if self._difference else candidates:
            self.compare(word, min(steps + _STEPS_PAST_A_CANDIDATE, give_up_at - self._spent()))
            if self._difference or self._spent() >= give_up_at:
                return

    def compare(self, word: str, max_steps: int) -> None:
        """Run one word in lockstep if it counts, and note how it ended.

        A difference is shrunk to a shorter word, unless the user asked for just this one.
        """
        if not self._counts(word):
            return
        outcome = self._lockstep.compare(word, max_steps)
        if isinstance(outcome, Difference):
            self._ending_of[word] = "difference"
            self._difference = outcome if self._trials.word is not None else self._shrunk(outcome)
            return
        self._steps += outcome.steps
        # A word may be run again, and only an earlier run that lacked steps is overruled.
        if self._ending_of.get(word, "limit") == "limit":
            self._ending_of[word] = outcome.ended

    def _spent(self) -> int:
        """The steps so far. Loading an input counts as one."""
        return self._steps + len(self._ending_of)

    def _shrunk(self, found: Difference) -> Difference:
        """The difference on as short a word as can be found within a budget of steps."""
        steps_left = _WORK_SHRINKING // self._step_cost

        def difference_on(word: str) -> Difference | None:
            """Any difference on a shorter word, by a little past the step at which the first one showed."""
            nonlocal steps_left
            steps_left -= len(word)
            if not self._counts(word):
                return None
            outcome = self._lockstep.compare(word, found.step + _STEPS_PER_INPUT)
            steps_left -= outcome.step if isinstance(outcome, Difference) else outcome.steps
            return outcome if isinstance(outcome, Difference) else None

        return explorer.shrink(found.input, found, difference_on, lambda: steps_left > 0)

    def report(self, doubt: str | None = None) -> Report:
        """What the tests have found so far. That is `agreed` at best, and not if there is a `doubt`.

        A `doubt` is a reason why the result must be `undecided`. The tests add their own if no step fitted
        the model's room, or no real input was run.
        """
        machine, lockstep, found = self._machine, self._lockstep, self._difference
        endings = Counter(self._ending_of.values())
        unfinished_tests = tuple(each for each in self.tested if each.result.verdict is Stop.LIMIT)
        outgrown = endings["memory"] + endings["context"]
        is_filtered = self._trials.only is not None and self._trials.word is None
        if outgrown == endings.total() > 0 and not self._steps:
            room, option = ("context", "--context") if endings["context"] else ("memory", "--cells")
            doubt = f"no step fits the {room}; raise {option}"
        # Nearly any net is right on the empty word, which is all that `[^01]*` leaves over 0 and 1.
        elif not endings or (is_filtered and not any(self._ending_of)):
            doubt = "--only allowed no real input"
        # A `test` line that was never run in lockstep is counted under None.
        test_endings = Counter(self._ending_of.get(test.input) for test, _ in self.tested)
        return Report(
            "differs" if found else "undecided" if unfinished_tests or doubt else "agreed",
            machine.blank,
            inputs=endings.total(),
            steps=self._steps,
            unfinished=endings["limit"],
            outgrown=outgrown,
            # After a difference, the report gives the length that was aimed at, and not the one reached.
            max_length=self._due if found else self._covered,
            rules=len(machine.rules),
            rules_fired=len(lockstep.fired),
            tests=len(self.tested),
            tests_cut_short=test_endings["limit"] + test_endings[None],
            tests_outgrown=test_endings["memory"] + test_endings["context"],
            unfinished_tests=unfinished_tests,
            # `explained` adds any known cause. `compared` names what ran in lockstep. The next two say which
            # advice (fixed digits on an extra tape) was used, and whether the `test` lines are meant for it.
            counterexample=found and lockstep.explained(found),
            compared=lockstep.compared,
            advice=lockstep.advice_note,
            tests_apply=lockstep.tests_apply,
            guessing=bool(machine.guesses),
            only=self._trials.only,
            reason=None if found else doubt,
        )


def _fails(tested: Tested, blank: str) -> bool:
    """Whether the machine's result is not the output, or else the verdict, that a `test` line expects.

    A test that ran out of steps neither passes nor fails.
    """
    test, result = tested
    if test.output is None:
        return result.verdict not in (test.verdict, Stop.LIMIT)
    return result.verdict is not Stop.LIMIT and result.output != test.output.strip(blank)


def _default_length(symbols: int, inputs: int) -> int:
    """The greatest length up to which there are at most so many words, and at least 1."""
    fitting = (n for n in range(_DEFAULT_LONGEST, 1, -1) if _count_words(symbols, n) <= inputs)
    return next(fitting, 1)


def _count_words(symbols: int, longest: int) -> int:
    """How many words there are up to a length. Past 64 symbols the count is beyond every limit anyway."""
    if symbols < 2:
        return symbols * longest + 1
    return sum(symbols**length for length in range(min(longest, 64) + 1))
