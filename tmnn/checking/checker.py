"""The one way from a machine and a net to a result, for every kind of net.

1. The machine runs its own `test` lines.
2. Machine and net run in lockstep on the explorer's inputs. The defaults aim at a second or two, so a net
   whose steps are costly gets fewer inputs and fewer steps.
3. The net's prover runs.
4. If that leaves something open, the inputs that it suggests are run, and then ever longer ones.

Only a finished proof gives `proved`, only a real run gives `differs`, and `agreed` means that no proof was
asked for.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import Protocol, runtime_checkable

from tmnn import limits
from tmnn.checking import explorer
from tmnn.checking.lockstep import Lockstep
from tmnn.checking.provable import Deadline, Open, OutOfTimeError, Provable, Proved, UnprovedError
from tmnn.checking.report import Difference, Report, Tested
from tmnn.diagnostics import TmnnError, quoted
from tmnn.kernel.direct import Direct
from tmnn.machine.pda import Pda
from tmnn.machine.regex import matcher, read_regex
from tmnn.machine.translations import counted_as
from tmnn.machine.turing import Machine
from tmnn.model.model import Model
from tmnn.model.tapes import Result, Stop, load_stacks

STEPS_FOR_A_TEST = 1_000_000

_DEFAULT_INPUTS, _DEFAULT_RANDOM, _DEFAULT_LONGEST, _EXTRA_RANDOM_LENGTH = 300, 30, 12, 24
_STEPS_PER_INPUT, _STEPS_PER_OWN_INPUT = 48, 1_000
# A fault may take a while to show in a configuration.
_STEPS_PAST_A_RULE, _STEPS_PAST_A_CANDIDATE = 4, 40
_STEPS_CONFIRMING, _STEPS_SHRINKING = 15_000, 15_000
# Every net gets words of the first length. A net without a proof gets them doubled up to its room, or up to
# the second length if it takes any.
_LONG, _LONGEST_WITHOUT_ROOM = 64, 128
_WORDS_OF_A_LENGTH, _PASSES_OVER_A_WORD = 4, 4


@runtime_checkable
class HasOwnLockstep(Protocol):
    """A model that is tested in a way of its own, such as to name the neuron that is wrong."""

    def lockstep(self, machine: Machine | Pda) -> Lockstep: ...


@dataclass(frozen=True)
class Trials:
    """Which inputs to run. Where a field is None, it is chosen to keep the check short.

    If `random` is 0, the explorer's words are left out too. With a `word`, that alone is run. A word counts
    `only` if it matches that regular expression. The proof may take so many `seconds`, or is skipped.
    """

    max_length: int | None
    random: int | None
    seed: int
    max_steps: int | None
    word: str | None
    only: str | None
    seconds: float | None

    @cached_property
    def matches(self) -> Callable[[str], bool]:
        return (lambda word: True) if self.only is None else matcher(self.only)

    def pattern(self, symbols: Iterable[str]) -> Machine | None:
        """The machine that accepts the words of these symbols that match."""
        return None if self.only is None else read_regex(self.only, "--only").with_symbols(symbols)


def lockstep_for(machine: Machine | Pda, model: Model) -> Lockstep:
    """The machine is made to count its steps as the model does."""
    is_counted_alike, machine = machine.lowering == model.lowering, counted_as(machine, model.lowering)
    lockstep = model.lockstep(machine) if isinstance(model, HasOwnLockstep) else Lockstep(machine, model)
    lockstep.counts_alike = is_counted_alike
    return lockstep


def check_model(lockstep: Lockstep, model: Model, trials: Trials, symbols: Sequence[str]) -> Report:
    """Test the model on words of these symbols, and then prove it. A `Provable` lockstep does the proving.

    If the proof stays `Open`, the inputs that it suggests are run, and then long words. Unless one of those
    shows a difference, the result is `undecided`.
    """
    if trials.word is not None and not trials.matches(trials.word):
        raise TmnnError(f"the input {quoted(trials.word)} does not match --only")
    tester = _Tester(lockstep, trials, symbols, model)
    tester.run_usual_tests()
    tested = tester.report()
    if tested.result in ("failed", "differs") or tested.reason or trials.word is not None:
        return tested
    if trials.seconds is None:
        if trials.random != 0:
            tester.run_long_words()
        return tester.report()

    prover = lockstep if isinstance(lockstep, Provable) else model
    proof: Proved | Open = Open(model.unproved)
    hint = "add --no-proof to settle for the tests"
    try:
        if model.cycles_reject and not lockstep.machine.cycles_reject:
            raise UnprovedError("the net's `cycles_reject` makes it reject where the machine never halts")
        if isinstance(prover, Provable):
            proof = prover.prove(lockstep.machine, Deadline(trials.seconds))
    except (UnprovedError, OutOfTimeError) as error:
        proof, hint = Open(str(error)), "raise --timeout, or " * isinstance(error, OutOfTimeError) + hint
    if isinstance(proof, Proved):
        return replace(tested, result="undecided" if tested.unfinished_tests else "proved", **vars(proof))
    # A prover's search for candidates goes on under its own limits.
    with suppress(OutOfTimeError, UnprovedError):
        tester.confirm(proof.candidates)
    tester.run_long_words()
    if tester.difference:
        return tester.report()
    return replace(tester.report(), result="undecided", reason=proof.reason, open_case=proof.case, hint=hint)


class _Tester:
    """Runs inputs in lockstep, and keeps count. After the first `difference` it runs no more."""

    def __init__(self, lockstep: Lockstep, trials: Trials, symbols: Sequence[str], model: Model) -> None:
        self._lockstep, self._trials, self._symbols = lockstep, trials, symbols
        self._machine, self._random = lockstep.machine, Random(trials.seed)
        self._step_cost, self._room = model.step_cost, model.room
        tests = self._machine.tests if trials.word is None else ()
        self._tests = [test for test in tests if self._counts(test.input)]
        self._own_words = dict.fromkeys([self._machine.default_input, *(test.input for test in self._tests)])
        self._longest = trials.max_length
        self._tested: list[Tested] = []
        self._steps = 0
        # How each input that was run ended, and how often each ending came.
        self._ending_of: dict[str, str] = {}
        self._endings = Counter[str]()
        self._rule_words: list[str] = []
        self.difference: Difference | None = None

    def _counts(self, word: str) -> bool:
        return self._lockstep.takes(word) and self._trials.matches(word)

    def run_usual_tests(self) -> None:
        """All that comes before a proof."""
        direct, max_steps = Direct(self._machine), max(STEPS_FOR_A_TEST, self._trials.max_steps or 0)
        self._tested = [Tested(test, result_of(direct, test.input, max_steps)) for test in self._tests]
        if any(_fails(each, self._machine.blank) for each in self._tested):
            return
        if self._trials.word is not None:
            self._run([(self._trials.word, STEPS_FOR_A_TEST)])
            return
        self._run(self._short_inputs())
        if self._trials.random != 0:
            self._run(self._pattern_inputs())
            self._run(self._rule_inputs())
            count = max(1, _WORDS_OF_A_LENGTH // self._step_cost)
            self._run(self._long_inputs(min(_LONG, self._room or _LONG), count, passes=1))

    def run_long_words(self) -> None:
        """Words of doubling length, which a finished proof makes needless. The longest fill the net."""
        room = self._room or _LONGEST_WITHOUT_ROOM
        doubling = [2**power for power in range(5, room.bit_length())]
        # Two cells less than the room leave the head space to turn round at both ends.
        almost_full = max(room - 2, 1)
        for length in sorted({*doubling, almost_full, room}):
            if length <= _LONG:
                count = max(2, _WORDS_OF_A_LENGTH // self._step_cost)
                self._run(self._long_inputs(length, count, _PASSES_OVER_A_WORD))
            else:
                # A step costs more the longer the tape is. So the head passes over only one such word, which
                # takes it to every cell, and the others are compared as they are loaded.
                self._run(self._long_inputs(length, 1, passes=int(length == almost_full)))

    def confirm(self, candidates: Iterable[tuple[str, int]]) -> None:
        """Run the inputs that a prover suggests, each for at least its number of steps."""
        steps_tried: dict[str, int] = {}
        give_up_at = self._spent() + _STEPS_CONFIRMING
        for word, steps in candidates:
            if steps_tried.get(word, -1) <= steps:
                steps_tried[word] = steps + _STEPS_PAST_A_CANDIDATE
                self._compare(word, steps_tried[word])
            if self.difference or self._spent() > give_up_at:
                return

    def _short_inputs(self) -> Iterator[tuple[str, int]]:
        """All short words, the model's suspects, the machine's own words, and random ones, with their steps.

        The short words come first, so that a difference among them is a shortest one. The defaults are
        divided by the cost of one of the model's steps.
        """
        symbols, own, cost = self._symbols, self._own_words, self._step_cost
        if self._longest is None:
            self._longest = _default_length(len(symbols), _DEFAULT_INPUTS // cost)
        longest = self._longest
        count = _DEFAULT_RANDOM // cost if self._trials.random is None else self._trials.random
        limits.CHECKED_INPUTS.enforce(_count_words(len(symbols), longest) + count)

        def words() -> Iterator[str]:
            yield from explorer.short_words(symbols, longest)
            yield from self._lockstep.suspects(self._trials.seed) if self._trials.random != 0 else ()
            yield from (word for word in own if len(word) > longest or not set(word) <= set(symbols))
            for _ in range(count if symbols else 0):
                length = longest + self._random.randint(1, _EXTRA_RANDOM_LENGTH)
                yield "".join(self._random.choices(symbols, k=length))

        # An input passes the steps that it does not use on to the next.
        spare, most = 0, max(1, _STEPS_PER_OWN_INPUT // cost)
        for word in words():
            spare, before = spare + _STEPS_PER_INPUT // cost + len(word), self._steps
            yield word, most if word in own else min(spare, most)
            spare = max(0, spare - (self._steps - before))

    def _pattern_inputs(self) -> Iterator[tuple[str, int]]:
        """Words that follow the pattern, since few of the others may match it."""
        pattern = self._trials.pattern(self._symbols)
        if pattern and self._symbols and not pattern.nondeterministic:
            words = [word for _, word, _ in explorer.rule_words(pattern, self._symbols)]
            for length in range(1, _LONG):
                words += islice(explorer.long_words(pattern, self._symbols, length, (), self._random), 1)
            yield from ((word, _STEPS_PER_INPUT + len(word)) for word in dict.fromkeys(words))

    def _rule_inputs(self) -> Iterator[tuple[str, int]]:
        """A word for each rule that no input has fired yet."""
        fired = self._lockstep.fired
        if len(fired) == len(self._machine.rules):
            return
        for rule, word, step in explorer.rule_words(self._machine, self._symbols, self._own_words):
            self._rule_words.append(word)
            would_repeat = self._trials.max_steps is not None and word in self._ending_of
            if id(rule) not in fired and not would_repeat:
                # Running on to twice the step fires the next rules of a long run too, in the same pass.
                yield word, 2 * step + _STEPS_PAST_A_RULE

    def _long_inputs(self, length: int, count: int, passes: int) -> Iterator[tuple[str, int]]:
        """So many words of this length, each with the steps for a head to pass over it so many times."""
        if self._symbols:
            seeds = [*self._own_words, *self._rule_words]
            words = explorer.long_words(self._machine, self._symbols, length, seeds, self._random)
            steps = passes * length + _STEPS_PAST_A_RULE
            yield from ((word, steps) for word in dict.fromkeys(islice(words, count)))

    def _run(self, inputs: Iterable[tuple[str, int]]) -> None:
        """Compare on each word for its number of steps, unless the user has chosen another."""
        for word, steps in () if self.difference else inputs:
            self._compare(word, steps if self._trials.max_steps is None else self._trials.max_steps)
            if self.difference:
                return

    def _compare(self, word: str, max_steps: int) -> None:
        """Run one word if it counts, and note how it ended."""
        if not self._counts(word):
            return
        outcome = self._lockstep.compare(word, max_steps)
        if isinstance(outcome, Difference):
            self._endings["difference"] += 1
            self.difference = outcome if self._trials.word is not None else self._shrunk(outcome)
            return
        self._steps += outcome.steps
        self._endings[outcome.ended] += 1
        if self._ending_of.get(word, "limit") == "limit":
            self._ending_of[word] = outcome.ended

    def _spent(self) -> int:
        """Loading an input counts as a step."""
        return self._steps + self._endings.total()

    def _shrunk(self, found: Difference) -> Difference:
        """The difference on as short a word as can be found within a budget of steps."""
        steps_left = _STEPS_SHRINKING // self._step_cost

        def difference_on(word: str) -> Difference | None:
            nonlocal steps_left
            if not self._counts(word):
                steps_left -= len(word)
                return None
            outcome = self._lockstep.compare(word, found.step + _STEPS_PER_INPUT)
            steps_left -= len(word) + (outcome.step if isinstance(outcome, Difference) else outcome.steps)
            return outcome if isinstance(outcome, Difference) else None

        return explorer.shrink(found.input, found, difference_on, lambda: steps_left > 0)

    def report(self) -> Report:
        """What the tests have found so far. Its result is `agreed` at best."""
        machine, lockstep, endings, tests = self._machine, self._lockstep, self._endings, len(self._tests)
        if failed := tuple(each for each in self._tested if _fails(each, machine.blank)):
            return Report("failed", machine.blank, inputs=tests, tests=tests, failed_tests=failed)
        unfinished_tests = tuple(each for each in self._tested if each.result.verdict is Stop.LIMIT)
        outgrown = endings["memory"] + endings["context"]
        nothing_fits = not self._steps and outgrown == endings.total()
        # Nearly any net is right on the empty word, which is all that `[^01]*` leaves over 0 and 1.
        if self._trials.only is not None and self._trials.word is None and not self.difference:
            nothing_fits |= not any(self._ending_of)
        room, option = ("context", "--context") if endings["context"] else ("memory", "--cells")
        why = f"no step fits the {room}; raise {option}" if outgrown else "--only allowed no real input"
        test_endings = Counter(self._ending_of.get(test.input) for test in self._tests)
        return Report(
            "differs" if self.difference else "undecided" if unfinished_tests or nothing_fits else "agreed",
            machine.blank,
            inputs=endings.total(),
            steps=self._steps,
            unfinished=endings["limit"],
            outgrown=outgrown,
            max_length=self._longest if self._trials.word is None else None,
            rules=len(machine.rules),
            rules_fired=len(lockstep.fired),
            tests=tests,
            tests_cut_short=test_endings["limit"],
            tests_outgrown=test_endings["memory"] + test_endings["context"],
            unfinished_tests=unfinished_tests,
            counterexample=self.difference and lockstep.explained(self.difference),
            compared=lockstep.compared,
            advice=lockstep.advice_note,
            tests_apply=lockstep.tests_apply,
            counts_alike=lockstep.counts_alike,
            guessing=bool(machine.guesses),
            only=self._trials.only,
            reason=why if nothing_fits else None,
        )


def result_of(direct: Direct, word: str, max_steps: int) -> Result:
    """What a machine itself makes of a word. With guesses, that takes a search."""
    machine = direct.machine
    stacks = load_stacks({1: word}, 0, machine.tapes, machine.alphabet)
    if not machine.guesses:
        return direct.start(stacks).conclude(max_steps).decided(machine.cycles_reject)
    finding = direct.search(stacks, max_steps)
    if finding.verdict != "accept" or finding.path is None:
        return finding.result(machine.blank)
    result = direct.start(machine.guesses.loaded(stacks, finding.path)).finish(max_steps)
    return finding.result(machine.blank, machine.guesses.concluded(result, finding.path))


def _fails(tested: Tested, blank: str) -> bool:
    """A test that ran out of steps neither passes nor fails."""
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
