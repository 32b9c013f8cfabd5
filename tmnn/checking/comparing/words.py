"""Going through all words by length, which is how pushdown automata are compared, and any machine is scored.

A finite or pushdown automaton reads a word from left to right, and comes to some *position*. Words that bring
both sides to the same positions end alike whatever follows, so one of them stands for all. That makes the
counts for finite automata exact at little cost, and prunes the prefixes that neither side can go on with.

The two *sides* are the reference, side 0, and the other machine, side 1. A `Trial` (see `search`) runs them,
and counts *work*, in steps, where a clock would give another report each time. Its `judge` compares `by`
verdicts, outputs or both, and its `only` is the automaton of `--only`, which accepts the words that are
*allowed*. Its `allowance(work)` is a function that stays true until so much more work is done. Its `count`
notes how a run of the reference ended, and collects the `verdicts` of those that stopped. In a pair of
results, `expected` is the reference's and `found` the other's. A side's *language* is an object that decides
its words without runs: for a pushdown automaton, by a table as in Earley's method.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import compress, cycle, takewhile
from math import floor, inf
from random import Random
from statistics import mean

from tmnn.checking.comparing.defaults import own_stacks
from tmnn.checking.comparing.judging import Comparison, Disagreement, has_stopped, is_out_of_room
from tmnn.checking.comparing.proofs import FiniteLanguage
from tmnn.checking.comparing.pushdown import PushdownLanguage
from tmnn.checking.comparing.sampling import Pump, Sampler
from tmnn.checking.comparing.search import Trial, Words
from tmnn.machine.automaton import Example
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.model.tapes import Result, Stop

# Long words show a count to 20 or so. A score keeps to short ones, on which a slip does not spoil most.
_LONGEST, _LONGEST_SCORED, _MISTAKES_OF_A_SORT = 60, 12, 4
# How many words are looked at. The second is all up to length 12 over two symbols, the third 6 over three.
_WORDS_IF_FINITE, _WORDS_IF_PUSHDOWN, _WORDS_IF_RUN = 300_000, 2**13, 1_100
# Work is counted as in `Trial`. An entry of a table counts as a step.
_WORK_ON_ALL, _WORK_ON_PUMPING, _WORK_ON_LONG = 2_000_000, 40_000, 300_000
_WORK_ON_A_SCORE, _WORK_FOR_A_SAMPLE = 1_000_000, 400
# So many words of each side's, of up to so many symbols, are searched for parts that can be repeated.
_WORDS_PUMPED, _LONGEST_PUMPED = 100, 16
_WORDS_KEPT = 8


# The reference's tables serve every submission, as does the sampler for `--only`.
_pushdown_language, _sampler = lru_cache(3)(PushdownLanguage), lru_cache(3)(Sampler)


def _language(machine: AnyMachine | None, symbols: Sequence[str]) -> FiniteLanguage | PushdownLanguage | None:
    """What decides the machine's words without a run of each, if it is a finite or pushdown automaton.

    Such a machine reads its input once, from left to right, and has at most one stack beside it. A machine
    that only halts (`accept` is None), or whose stacks hold only `bits`, is left to plain runs. So is any
    whose input `symbols` include the blank, which a language takes for the end of the word.
    """
    if machine is None or machine.accept is None or machine.advice or machine.blank in symbols:
        return None
    # `stacks` are those used beside the input. It is None unless the machine only reads its input, once.
    if (stacks := own_stacks(machine)) is None or len(stacks) > 1:
        return None
    if isinstance(machine, Pda) and (stacks or machine.tapes > 1):
        return None if machine.bits else _pushdown_language(machine)
    return FiniteLanguage(machine)


class WordSearch:
    """Looks for a word on which the two sides differ, among those of up to `max_length` symbols if given.

    At any time, every word of up to `covered` symbols has been tried.
    """

    def __init__(self, trial: Trial, symbols: Sequence[str], max_length: int | None) -> None:
        """Find out which sides are finite or pushdown automata, whose words can be decided without runs.

        `_languages` has an entry for each side, which is None if that must be run. `covered` is -1 until the
        empty word has been tried. `accepted` collects the first few words that both sides accept.
        """
        self._trial, self._symbols, self._max_length, self.covered = trial, symbols, max_length, -1
        by_verdict = trial.judge.wants_verdict and trial.judge.blank not in symbols
        languages = [_language(each, symbols) if by_verdict else None for each in trial.machines]
        self._automata = [machine for machine in compress(trial.machines, languages) if machine]
        self.has_pushdown = any(isinstance(each, PushdownLanguage) for each in languages)
        # Where outputs count too, the automata still suggest words, but only a run gives an output.
        self._languages = languages if trial.judge.by == "verdict" else [None, None]
        self._pushdowns = [each for each in self._languages if isinstance(each, PushdownLanguage)]
        self.needs_runs, self.accepted = not all(self._languages), list[str]()

    def run(self) -> Disagreement | None:
        """The first difference that is found, or None.

        All short words come first. Unless `max_length` bounds the search, there follow pumped words, and
        random long ones that a side accepts, with their neighbours. A difference on one of those is shrunk.
        """
        trial, is_bounded = self._trial, self._max_length is not None
        work = _WORK_ON_ALL if self.needs_runs and not is_bounded else inf
        # `first_within` tries the words in turn, until one shows a difference or so much work is spent.
        found = trial.first_within(work, self._short_words(), self._difference_on)
        if found or is_bounded or self.covered == _LONGEST:
            return found
        found = self._pumped() or trial.first_within(_WORK_ON_LONG, self._long_words(), self._difference_on)
        return found and trial.shrunk(found, self.covered, self._difference_on)

    def scored(self, report: Comparison, tests: Sequence[Example]) -> Comparison:
        """The report of a difference, with its score and a few more mistakes.

        For each length, take the words that either side accepts, and the share of them on which the other
        machine is right. Average that over the lengths, and do the same for rejecting. The score is the lower
        of the two, so neither accepting nor rejecting everything earns much.
        """
        assert report.counterexample
        judge, first = self._trial.judge, report.counterexample
        mistakes = {first.input: first}
        # These count words by whether a side rejects them, and by length.
        tried, right = Counter[tuple[bool, int]](), Counter[tuple[bool, int]]()
        for word, count in self._scored_words([test.input for test in tests], first.input):
            expected, found = self._results(word)
            is_wrong = word == first.input or judge.differ(expected, found)
            # A word says nothing if the other ran out of room, or the reference did not stop and no fault
            # shows.
            if is_out_of_room(found) or not (is_wrong or has_stopped(expected)):
                continue
            self._trial.count(expected, len(word))
            for rejects in {expected.verdict == "reject", found.verdict == "reject"}:
                tried[rejects, len(word)] += count
                right[rejects, len(word)] += count * (not is_wrong)
            # Only a few mistakes are kept for each verdict that the other machine gave.
            alike = sum(each.found.verdict == found.verdict for each in mistakes.values())
            if is_wrong and alike < _MISTAKES_OF_A_SORT:
                mistakes.setdefault(word, Disagreement(word, expected, found))
        # There is a share for each length, first among the accepted words and then among the rejected.
        sorts = [False, True] if judge.wants_verdict else [False]
        shares = ([Fraction(right[key], tried[key]) for key in tried if key[0] == sort] for sort in sorts)
        score = min(map(mean, filter(None, shares)), default=0)
        # It is rounded down to three places, and stays below 1, since there is a difference.
        return replace(report, score=min(floor(1000 * score), 999) / 1000, mistakes=tuple(mistakes.values()))

    def _scored_words(self, tests: Sequence[str], counterexample: str) -> Iterator[tuple[str, int]]:
        """The words that a score rests on, each with the number of words that it stands for.

        The short words go up to `_LONGEST_SCORED`, and further until the reference has a verdict other than
        `reject`, as far as the work allows. Then come the tests that are longer. A longer counterexample is
        added only if the reference has rejected everything. It would be the only word of its length, and so
        weigh as much as all of a shorter length: a late fault would cost more than an early one.
        """
        is_finite = all(isinstance(each, FiniteLanguage) for each in self._languages)
        trial = self._trial
        # A side is slow if it is a machine with no language. One that is a Python function has None for its
        # machine, and is as quick as a table.
        is_slow = any(each and not known for each, known in zip(trial.machines, self._languages, strict=True))
        most = _WORDS_IF_FINITE if is_finite else _WORDS_IF_RUN if is_slow else _WORDS_IF_PUSHDOWN
        may_go_on = trial.allowance(_WORK_ON_A_SCORE)
        for length, layer in enumerate(self._layers(most)):
            yield from takewhile(may_go_on, layer.items())
            if not may_go_on() or (length >= _LONGEST_SCORED and trial.verdicts - {"reject"}):
                break
        yield from ((word, 1) for word in dict.fromkeys(tests) if len(word) > length and trial.allows(word))
        if len(counterexample) > length and not trial.verdicts - {"reject"}:
            yield counterexample, 1

    def _layers(self, most: float) -> Iterator[dict[str, int]]:
        """For each length, words that are allowed, each with the number of those that it stands for.

        This ends before the length at which it would have looked at more than `most` words.
        """
        layer = {"": 1}
        for _ in range(_LONGEST + 1 if self._max_length is None else self._max_length + 1):
            yield {word: count for word, count in layer.items() if self._trial.allows(word)}
            if (most := most - len(layer) * len(self._symbols)) < 0:
                return
            # The first word to reach a position represents it, and takes the counts of all that do.
            earlier, layer, representatives = layer, Counter[str](), dict[Hashable, str]()
            for word, count in earlier.items():
                for symbol in self._symbols:
                    layer[representatives.setdefault(self._position(word + symbol), word + symbol)] += count

    def _position(self, word: str) -> Hashable:
        """A key that is equal for words after which both sides, and `only`, go on alike.

        A side with no language gives the word itself, so that no words are merged. The key is None for all
        the words of which `only` allows no continuation.
        """
        # A `position` is the verdict itself once no further symbol can change that.
        if (in_only := self._trial.only.position(word)) == "reject":
            return None
        return in_only, *(each.position(word) if each else word for each in self._languages)

    def _results(self, word: str) -> Iterator[Result]:
        """The reference's result on a word, and then the other's.

        A side's language is asked first, and gives only a verdict. The side is run if it has no language, or
        the word is too long, or the language cannot tell.
        """
        for side, language in enumerate(self._languages):
            accepts = language.accepts(word) if language and len(word) <= _LONGEST else None
            if accepts is None:
                yield self._trial.result(side, word)
            else:
                # With no run there is no state, no count of steps or ticks, and no tape.
                yield Result(Stop.ACCEPT if accepts else Stop.REJECT, None, None, None, (), "")

    def _difference_on(self, word: str) -> Disagreement | None:
        """The difference on a word, if it is allowed and has one. A plain run of each side confirms it."""
        if not (trial := self._trial).allows(word):
            return None
        expected, found = self._results(word)
        # Only long words are charged for their tables. The short ones are bounded in number, and share most
        # of theirs.
        if len(word) > self.covered + 1:
            trial.work += sum(each.prefix(word).work for each in self._pushdowns)
        # `trial.difference_on` runs both sides, and also deals with a run that ended at a limit.
        if not has_stopped(expected) or trial.judge.differ(expected, found):
            return trial.difference_on(word)
        trial.count(expected, len(word))
        if expected.verdict == "accept" and len(self.accepted) < _WORDS_KEPT:
            self.accepted.append(word)
        return None

    def _short_words(self) -> Iterator[str]:
        """Words that stand for all of each length in turn. `covered` grows as each length is finished."""
        for layer in self._layers(_WORDS_IF_PUSHDOWN if self._max_length is None else inf):
            yield from layer
            self.covered += 1

    @cached_property
    def _samplers(self) -> list[Sampler]:
        """A sampler of accepted words for each side that is an automaton, and one for `only`."""
        # Without `--only`, `only` is a machine with no rules that accepts at once, and gets no sampler.
        machines = [each for each in (*self._automata, self._trial.only.pda) if each.rules]
        return [_sampler(_pushdown_language(each), tuple(self._symbols)) for each in machines]

    def _pumped(self) -> Disagreement | None:
        """Try accepted words of either side, with two parts repeated together, as in the pumping lemma.

        A word uvwxy gives uvⁿwxⁿy, with n as large as fits in `_LONGEST`. Short parts v and x nest deepest,
        so they come first.
        """
        # Each sampler is asked `_WORDS_PUMPED` times, each time with another seed.
        walks = enumerate(self._samplers * _WORDS_PUMPED)
        pumps = (pump for seed, sampler in walks for pump in sampler.pumps(seed, _LONGEST_PUMPED))
        # A pump is the parts u, v, w, x and y. The shortest is kept for each pair of repeated parts, v and x.
        shortest: dict[tuple[str, str], Pump] = {}
        for pump in sorted(pumps, key=lambda pump: (max(len(pump[1]), len(pump[3])), len("".join(pump)))):
            shortest.setdefault((pump[1], pump[3]), pump)
        for u, v, w, x, y in takewhile(self._trial.allowance(_WORK_ON_PUMPING), shortest.values()):
            words = [u + v * n + w + x * n + y for n in range(1 + (_LONGEST - len(u + w + y)) // len(v + x))]
            # If the longest shows a difference, the first that does is the one to report.
            if found := self._difference_on(words[-1]):
                return self._trial.first_within(inf, words, self._difference_on) or found
        return None

    def _long_words(self) -> Words:
        """Endless random words that either side accepts, or that `--only` allows, each with a neighbour.

        The neighbour has one symbol inserted, removed or replaced. None stands for a word that is too short,
        too long or not new, so that the caller can still stop once its work is spent.
        """
        random, seen = Random(0), set[str]()
        for seed, sampler in enumerate(cycle(self._samplers)):
            self._trial.work += _WORK_FOR_A_SAMPLE
            word = sampler.word(seed, self.covered + 1, _LONGEST) or ""
            at = random.randint(0, len(word))
            near = word[:at] + random.choice(["", *self._symbols]) + word[at + random.randint(0, 1) :]
            for each in (word, near):
                yield each if self.covered < len(each) <= _LONGEST and each not in seen else None
                seen.add(each)
