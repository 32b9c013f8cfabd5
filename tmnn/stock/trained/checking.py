"""What `check` does with a trained net: it compares answers alone, and searches before it tries to prove.

A trained net reads a word and names a *class*: "accept", "reject" or an output. Its *answer* is the number of
that class. `checking/checker.py` drives the check. It tries the words that `Trials`, the user's options, ask
for, and calls `compare`, `suspects` and `prove` here. A word *counts* if it matches `--only`.

If the machine is a finite automaton, the *refuter* (`refuting.py`) searches for a wrong word, and the proof
is an invariant: boxes of hidden states that the net never leaves (`invariant.py`). For any other machine,
short words are *pumped*, which is to make them longer by repeating their parts, and there is no proof.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from random import Random
from typing import Any

from tmnn.checking import explorer
from tmnn.checking.checker import Trials, check_model
from tmnn.checking.comparing.defaults import readings
from tmnn.checking.comparing.proofs import EVERY_WORD, NotFiniteError
from tmnn.checking.lockstep import Agreement, Lockstep
from tmnn.checking.provable import Deadline, Open, Proof, Proved
from tmnn.checking.report import Difference, Report, Snapshot
from tmnn.diagnostics import TmnnError, listed, quoted
from tmnn.machine.machine import AnyMachine
from tmnn.machine.translations import to_guessing
from tmnn.model.model import Model
from tmnn.model.tapes import Configuration
from tmnn.stock.trained.boxes import find_invariant
from tmnn.stock.trained.dfa import VERDICTS, Dfa, class_of, dfa_of, ending_of
from tmnn.stock.trained.invariant import holds
from tmnn.stock.trained.model import TrainedNet
from tmnn.stock.trained.refuting import LONGEST, Reach, is_surely_wrong, refute

# So many short words are tried, and the first few that the machine takes are pumped.
_SHORT_WORDS, _SHORT_LENGTH, _SEEDS, _STEPS_FOR_A_SHORT_WORD = 500, 20, 4, 1_000
# The machine gets every pumped word until it has read so many symbols, and then as much again of those on
# which the net changes its answer. One of its steps counts as a small share of a symbol.
_MOST_SYMBOLS, _STEPS_FOR_A_SYMBOL = 1_000_000, 200


def check_answers(machine: AnyMachine, net: Model, trials: Trials) -> Report:
    """Compare a machine and a trained net on words of the net's own symbols, and report on it.

    If some word could not be settled, as when the machine does not halt, the result is "undecided" and not
    "agreed".
    """
    assert isinstance(net, TrainedNet)
    # `covering` gives the net itself, but raises if the user's word has a symbol that the net cannot read.
    _require_comparable(machine, net.covering(trials.word or ""), trials)
    answers = _AnswerCheck(machine.with_symbols(net.symbols), net, trials)
    report = check_model(answers, net, trials, net.symbols)
    report = replace(report, symbols=net.symbols, searched=answers.searched or None)
    if report.result == "agreed" and report.unfinished:
        return replace(report, result="undecided")
    if not (found := report.counterexample):
        return report
    # A net may never have been trained on the empty word, so a difference there gets a hint.
    return report if found.input else replace(report, hint="to leave out the empty word, add --only '.+'")


class _AnswerCheck(Lockstep):
    """Compares a net's answers with a machine's, searches for words on which they differ, and proves.

    `searched` is the length of the longest word that its own search has tried.
    """

    def __init__(self, machine: AnyMachine, net: TrainedNet, trials: Trials) -> None:
        """Build the machine's `Dfa`, if it has one. `to_guessing` makes the machine deterministic."""
        super().__init__(to_guessing(machine), net)
        self._net, self._trials = net, trials
        # `_work` counts the machine's work, in symbols. `_last_answers` has its latest answer in each series
        # of pumped words (see `_wrong`).
        self._work, self.searched, self._last_answers = 0.0, 0, dict[int | str, int | None]()
        self._expected = cache(self._run_machine)
        self._reach: Reach | None = None
        self._dfa: Dfa | None = None
        # `_dfa` stays None unless the machine, and any pattern of `--only`, are finite automata.
        with suppress(NotFiniteError):
            only = trials.pattern(net.symbols) or EVERY_WORD
            self._dfa = dfa_of(machine, net.symbols, net.classes, only).minimal()

    def takes(self, word: str) -> bool:
        return set(word).issubset(self._net.symbols)

    def compare(self, word: str, max_steps: int) -> Difference | Agreement:
        """Compare the two answers to one word. `max_steps` is not used, as `_run_machine` sets the limit.

        An `Agreement` that ended at the "limit" leaves the word unsettled. That is the result if the machine
        has no answer, or if the net's answer differs but another rounding might change it.
        """
        net, classes, numbers = self._net.recurrent, self._net.classes, self._net.numbers(word)
        (expected, answer), found = self._expected(word), net.answers(net.after(numbers))[0]
        # Both results give a number of steps, and for a trained net that is one for each symbol.
        if answer is None or answer == found or not is_surely_wrong(net, numbers, answer):
            return Agreement(len(word), "halt" if answer == found else "limit")
        return Difference(word, len(word), "net", expected, _snapshot(*ending_of(classes[found])))

    def _run_machine(self, word: str) -> tuple[Snapshot, int | None]:
        """How the machine ends, and the class that this asks of the net, or None if it does not halt.

        The class is a number, and is `len(classes)` if the net has none that fits.
        """
        # By default the head has the time to pass over the word a few times for each symbol.
        max_steps = 100_000 + 4 * len(word) ** 2 if self._trials.max_steps is None else self._trials.max_steps
        result, classes = self._trials.result_of(word, max_steps), self._net.classes
        self._work += len(word) + (result.configurations or 0) + (result.steps or 0) / _STEPS_FOR_A_SYMBOL
        # The output counts only if the word is not rejected, and the net has a class that is no verdict.
        output = result.output if result.verdict != "reject" and not set(classes) <= set(VERDICTS) else None
        answer = class_of(result.verdict, output or "", classes) if result.verdict.is_halt else None
        return _snapshot(result.verdict.value, output or ""), answer

    def suspects(self, seed: int) -> Iterator[str]:
        """Words on which the net may be wrong.

        For a finite automaton that is the word which the beam search finds, if any. For any other machine
        they are made from its own words.
        """
        if self._dfa is None:
            yield from self._own_words(Random(seed))
            return
        self._reach = refute(self._net.recurrent, self._dfa, seed)
        self.searched = self._reach.length
        if self._reach.word is not None:
            yield self._net.spelled(self._reach.word)

    def _own_words(self, random: Random) -> Iterator[str]:
        """Words on which the net seems wrong: short ones, then the machine's own, pumped ever more.

        The seeds are a few words that the machine does not reject. They are made longer by a factor, `times`,
        which grows until the work is spent or the words are too long.
        """
        machine, symbols = self.machine, self._net.symbols
        short = list(islice(explorer.short_words(symbols, _SHORT_LENGTH), _SHORT_WORDS))
        yield from self._wrong({word: word for word in short})
        # `rule_words` finds, for each rule that it can reach, a word that makes the machine use it.
        deep = (word for _, word, _ in explorer.rule_words(machine, symbols))
        known = filter(self._trials.matches, chain(short, (test.input for test in machine.tests), deep))
        # `_expected` gives how the machine ends, and then the class.
        taken = (w for w in known if w and self.takes(w) and self._expected(w)[0].verdict != "reject")
        # A word with all the symbols is more likely to show what the machine counts.
        seeds = sorted(dict.fromkeys(islice(taken, _SHORT_WORDS)), key=lambda word: -len(set(word)))[:_SEEDS]

        def pumped(times: int) -> dict[str, int | str]:
            """The words to try for this factor, each with the number of its series.

            For a factor of 2, the seed `aab` gives `aaabb`, `aaaabb` and `aabaab`. Each word also comes with
            its first or last symbol dropped or doubled, which tests exact counting. A *series* is the words
            that are made in the same way and differ only in `times`.
            """
            words = [symbol * times for symbol in symbols]
            for seed in seeds:
                words += [explorer.stretched(seed, times - 1), "".join(s * times for s in seed), seed * times]
            if self._work < _MOST_SYMBOLS:  # These are random, so one tells nothing of the next.
                # They have the length `times`, and the `()` gives `long_words` no seeds to stretch.
                words += explorer.long_words(machine, symbols, times, (), random)
            near = [[word, word[1:], word[:-1], word[:1] + word, word + word[-1:]] for word in words]
            return {word: series for series, word in enumerate(chain(*near)) if len(word) <= LONGEST}

        before, times = 1, 2
        while self._work < 2 * _MOST_SYMBOLS and (words := pumped(times)):
            if any(self._wrong(words)):
                # The factors that were skipped may hold the length at which it first fails.
                yield from self._wrong(ChainMap(words, *map(pumped, range(before + 1, times))))
            before, times = times, times + max(1, times // 8)

    def _wrong(self, series: Mapping[str, int | str]) -> Iterator[str]:
        """Those of the words that count and on which the two differ, the shortest first.

        `series` maps each word to the key of its series (see `pumped`). The machine may cost far more than
        the net, as an ambiguous grammar does. So after much work, the machine is taken to repeat `last`, its
        answer to an earlier word of the series. It is then run only where the net's answer differs from
        `last`, and by more than float32's rounding could change (`is_surely_wrong`).
        """
        words, net = sorted(filter(self._trials.matches, series), key=len), self._net.recurrent
        # `answers_to` needs the shorter words first. It gives a row for each start state, and there is one.
        found = net.answers_to(list(map(self._net.numbers, words)), net.initial[None])[0]
        for word, answer in zip(words, found, strict=True):
            last = None if self._work < _MOST_SYMBOLS else self._last_answers.get(series[word])
            if last is None or (last != answer and is_surely_wrong(net, self._net.numbers(word), last)):
                self._last_answers[series[word]] = expected = self._expected(word)[1]
                self.searched = max(self.searched, len(word))
                if expected not in (answer, None):
                    yield word

    def prove(self, machine: AnyMachine, deadline: Deadline) -> Proof:
        """Search for an invariant around the hidden states that the refuter met, and have it checked."""
        if (dfa := self._dfa) is None:
            return Open("the proof needs a finite automaton, which reads a word once and then names a class")
        # `reach` has a wrong word if the refuter found one, and samples of the hidden states that it met.
        reach = self._reach or refute(self._net.recurrent, dfa)
        if reach.word is not None:
            # The checker will try this word. The 0 is its number of steps, which `compare` does not use.
            return Open("the net seems wrong on some word", [(self._net.spelled(reach.word), 0)])
        invariant = find_invariant(self._net.recurrent, dfa, reach, deadline)
        if holds(self._net.recurrent, dfa, invariant, deadline):
            return Proved(cases=len(invariant.occupied))
        return Open("the checker refused the boxes, as it does if the logits of the empty word tie")


def _snapshot(verdict: Any, output: str) -> Snapshot:
    """An ending as a report shows it: a verdict, and a tape that holds only the output."""
    return Snapshot(Configuration(None, ("", output)), verdict)


def _require_comparable(machine: AnyMachine, net: TrainedNet, trials: Trials) -> None:
    """Refuse a net that cannot read the machine's inputs, or cannot give its kind of answer."""
    reads, lacking = f"it reads {listed(net.symbols)}", sorted({*machine.input_alphabet} - {*net.symbols})
    if machine.blank in net.symbols:
        raise TmnnError(f"the net reads {quoted(machine.blank)} as a symbol, but that is the machine's blank")
    # If a machine does not declare its input symbols, `input_alphabet` may include marks of its own, which no
    # input holds. The net may then lack some of them, but not all.
    is_declared = machine.input_symbols is not None and trials.only is None
    if lacking and (is_declared or len(lacking) == len(machine.input_alphabet)):
        hint = f"{reads}; to check only words of those, add --only '.*'" if is_declared else reads
        raise TmnnError(f"the net has no input line for the machine's symbol {quoted(lacking[0])}", hint)
    if {*net.classes} <= {*VERDICTS} and (machine.accept is None or _answers_by_output(machine, net, trials)):
        how = "has no accept states" if machine.accept is None else "answers by its output"
        hint = 'give `tmnn.from_torch` the output that each logit stands for, such as classes=["0", "1"]'
        raise TmnnError(f"the net accepts or rejects, but the machine {how}", hint)


def _answers_by_output(machine: AnyMachine, net: TrainedNet, trials: Trials) -> bool:
    """Whether the machine gives its answer as an output, and not as a verdict.

    Its kind or its tests may say so. If not, it does if it writes outputs and rejects no short word.
    """
    # `readings` lists the ways in which two machines may be meant to be compared, here the machine and
    # itself. If it lists only one, that settles it.
    if (meant := readings(machine, machine, machine.tests)) in (["verdict"], ["output"]):
        return meant == ["output"]
    writes = False
    for word in islice(explorer.short_words(net.symbols, _SHORT_LENGTH), _SHORT_WORDS):
        if (result := trials.result_of(word, _STEPS_FOR_A_SHORT_WORD)).verdict == "reject":
            return False
        writes |= result.verdict == "accept" and result.output not in ("", word)
    return writes and all(test.verdict != "reject" for test in machine.tests)
