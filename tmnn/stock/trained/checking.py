"""What `check` does with a trained net: it compares answers alone, and searches before it tries to prove."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from random import Random

import numpy as np

from tmnn.checking import explorer
from tmnn.checking.checker import Trials
from tmnn.checking.comparing.proofs import NotFiniteError
from tmnn.checking.lockstep import Agreement, Lockstep
from tmnn.checking.provable import Deadline, Open, Proof, Proved
from tmnn.checking.report import Difference, Report, Snapshot
from tmnn.diagnostics import TmnnError, listed, quoted
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_guessing
from tmnn.machine.turing import Machine
from tmnn.model.tapes import Configuration, Result
from tmnn.stock.trained.boxes import BoxSearch
from tmnn.stock.trained.dfa import VERDICTS, Dfa, class_of, dfa_of
from tmnn.stock.trained.invariant import holds
from tmnn.stock.trained.model import TrainedNet, ending_of
from tmnn.stock.trained.recurrent import Recurrent
from tmnn.stock.trained.refuting import LONGEST, Finding, is_surely_wrong, refute

_STEPS_FOR_A_WORD = 20_000_000
# So many short words are tried, and the first few that the machine takes are pumped.
_SHORT_WORDS, _SHORT_LENGTH, _SEEDS = 500, 20, 4
# Pumping ends after so many symbols in all, of which a step of the machine counts as a small share.
_MOST_SYMBOLS, _STEPS_FOR_A_SYMBOL = 1_000_000, 200


class AnswerCheck(Lockstep):
    """One check of a net against a machine, which `run` runs on a word for at most so many steps."""

    def __init__(
        self, machine: Machine | Pda, net: TrainedNet, run: Callable[[str, int], Result], trials: Trials
    ) -> None:
        super().__init__(to_guessing(machine), net)
        self._net, self._run, self._counts, pattern = net, run, trials.counts, trials.pattern
        self._max_steps = _STEPS_FOR_A_WORD if trials.max_steps is None else trials.max_steps
        self._work, self._searched = 0.0, 0
        self._finding: Finding | None = None
        self._dfa: Dfa | None = None
        with suppress(NotFiniteError):
            dfa = dfa_of(machine, net.symbols, net.classes)
            self._dfa = (dfa.only(dfa_of(pattern, net.symbols, VERDICTS)) if pattern else dfa).minimal()

    def compare(self, word: str, max_steps: int) -> Difference | Agreement:
        """Both run to the end. It ends at the `limit` if the machine has no answer, or rounding decides."""
        net, numbers, (result, answer) = self._net.recurrent, self._net.numbers(word), self._expected(word)
        if answer == (found := net.answers(net.after(numbers))[0]):
            return Agreement(len(word), "halt")
        if answer is None or not is_surely_wrong(net, numbers, answer):
            return Agreement(len(word), "limit")
        verdict, output = ending_of(self._net.classes[found])
        has_output = result.verdict != "reject" and not set(self._net.classes) <= set(VERDICTS)
        written = Configuration(None, ("", (result.output or "") * has_output))
        expected = Snapshot(written, result.verdict.value)  # type: ignore[arg-type]
        return Difference(
            word, len(word), "net", expected, Snapshot(Configuration(None, ("", output)), verdict)
        )

    def _expected(self, word: str) -> tuple[Result, int | None]:
        """The machine's result, and the class that it asks of the net if it halts."""
        result = self._run(word, self._max_steps)
        self._work += len(word) + (result.configurations or 0) + (result.steps or 0) / _STEPS_FOR_A_SYMBOL
        is_halt = result.verdict.is_halt
        return result, class_of(result.verdict, result.output or "", self._net.classes) if is_halt else None

    def suspects(self, seed: int) -> Iterator[str]:
        """The beam's word for a finite automaton, and for any other machine its own words."""
        if self._dfa is None:
            yield from self._own_words(Random(seed))
            return
        self._finding = refute(self._net.recurrent, self._dfa, seed)
        self._searched = self._finding.length
        if self._finding.word is not None:
            yield self._net.spelled(self._finding.word)

    def _own_words(self, random: Random) -> Iterator[str]:
        """Words on which the net seems wrong: short ones, then the machine's own, pumped ever more."""
        machine, symbols = self.machine, self._net.symbols
        short = list(islice(explorer.short_words(symbols, _SHORT_LENGTH), _SHORT_WORDS))
        yield from self._wrong(short)
        deep = (word for _, word, _ in explorer.rule_words(machine, symbols))
        known = filter(self._counts, chain(short[1:], (test.input for test in machine.tests), deep))
        taken = (word for word in known if word and self._expected(word)[0].verdict != "reject")
        # A word with all the symbols is more likely to show what the machine counts.
        seeds = sorted(dict.fromkeys(islice(taken, _SHORT_WORDS)), key=lambda word: -len(set(word)))[:_SEEDS]

        def pumped(times: int) -> list[str]:
            """Each seed made so many times longer in three ways, with the words that just miss those."""
            words = list(explorer.long_words(machine, symbols, times, (), random))
            for seed in seeds:
                words += [explorer.stretched(seed, times - 1), "".join(s * times for s in seed), seed * times]
            near = [[word, word[1:], word[:-1], word[:1] + word, word + word[-1:]] for word in words]
            return [word for word in chain(*near) if len(word) <= LONGEST]

        before, times = 1, 2
        while self._work < _MOST_SYMBOLS and (words := pumped(times)):
            if wrong := self._wrong(words):
                # The factors that were skipped may hold the length at which it first fails.
                yield from self._wrong([*wrong, *chain(*map(pumped, range(before + 1, times)))])
            self._searched = max(self._searched, *map(len, words))
            before, times = times, times + max(1, times // 8)

    def _wrong(self, words: Iterable[str]) -> list[str]:
        """Those that count and on which the two differ, the shortest first."""
        words = sorted(filter(self._counts, dict.fromkeys(words)), key=len)
        net = self._net.recurrent
        found = net.answers_to(list(map(self._net.numbers, words)), net.initial[None])[0]
        return [
            word
            for word, each in zip(words, found, strict=True)
            if self._expected(word)[1] not in (each, None)
        ]

    def prove(self, machine: Machine | Pda, deadline: Deadline) -> Proof:
        if self._dfa is None:
            return Open(
                "the proof needs a finite automaton, which reads a word once and has one class as its answer"
            )
        return prove(
            self._net.recurrent, self._dfa, self._finding or refute(self._net.recurrent, self._dfa), deadline
        )

    def described(self, report: Report) -> Report:
        """The report with what is particular to a trained net. A word without an answer is no agreement."""
        report = replace(report, symbols=self._net.symbols, searched=self._searched or None)
        if found := report.counterexample:
            has_outputs = any(test.output is not None for test in self.machine.tests)
            if has_outputs and set(self._net.classes) <= set(VERDICTS):
                return replace(
                    report, hint="to compare outputs, give `tmnn.from_torch` their names as `classes`"
                )
            return replace(
                report, hint=None if found.input else "to leave out the empty word, add --only '.+'"
            )
        if report.result == "agreed" and report.unfinished:
            return replace(report, result="undecided")
        return report


def prove(net: Recurrent, dfa: Dfa, finding: Finding, deadline: Deadline) -> Proof:
    """Search for an invariant around the hidden states that the refuter met, and have it checked."""
    if finding.word is not None:
        return Open(
            f"the net seems wrong on a word of {finding.length:,} symbols; check again without --random 0"
        )
    boxes = BoxSearch(net, dfa, finding.samples, finding.states, deadline).run()
    with np.errstate(all="ignore"):
        is_invariant = holds(net, dfa, boxes, deadline)
    return (
        Proved(cases=len(boxes.states))
        if is_invariant
        else Open("the checker refused the boxes, as it does if the logits of the empty word tie")
    )


def require_comparable(machine: Machine | Pda, net: TrainedNet, *, is_restricted: bool) -> None:
    """Refuse a pair whose words or answers are of different kinds."""
    reads, lacking = f"it reads {listed(net.symbols)}", sorted({*machine.input_alphabet} - {*net.symbols})
    if machine.blank in net.symbols:
        raise TmnnError(f"the net reads {quoted(machine.blank)} as a symbol, but that is the machine's blank")
    # A machine that declares no input may read marks of its own, which no input holds.
    is_declared = machine.input_symbols is not None and not is_restricted
    if lacking and (is_declared or len(lacking) == len(machine.input_alphabet)):
        hint = f"{reads}; to check only words of those, add --only '.*'" if is_declared else reads
        raise TmnnError(f"the net has no input line for the machine's symbol {quoted(lacking[0])}", hint)
    if machine.accept is None and set(net.classes) <= set(VERDICTS):
        hint = "give `tmnn.from_torch` the machine's outputs as `classes`"
        raise TmnnError("the net accepts or rejects, but the machine has no accept states", hint)
