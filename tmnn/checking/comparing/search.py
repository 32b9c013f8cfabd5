"""Searching for an input on which two machines differ.

A `Trial` runs inputs on both sides, and `InputSearch` suggests them. It takes many at once, as a pattern
whose cells are sets of symbols: the reference is executed symbolically on the pattern, and the other side on
what each of its paths leaves open. Only inputs on which the paths end differently are then run, or those on
which a path is too long to follow in Python, or a side has no single path.

The patterns are all short inputs, then stretched ones, then random long ones that keep the machines going,
and last the neighbours of each input that fired a new rule.

The two *sides* are the reference, side 0, and the other machine, side 1. In a pair of results, `expected` is
the reference's and `found` the other's. A `Judge` says what counts as a difference (see `judging`). `only` is
the automaton of `--only`, which accepts the inputs that count. A *path* is the part of a pattern that a
machine treats alike (see `explorer`). *Work* is counted in steps, where a clock would give another report
each time.

The sides may spell the blank differently. `judge.as_theirs` respells an input for side 1, and `judge.as_ours`
respells a symbol of side 1 for the reference. A run `has_stopped` if it accepted, rejected or halted.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product, takewhile
from math import inf
from random import Random
from typing import NamedTuple

from tmnn.checking.comparing.defaults import is_transducer
from tmnn.checking.comparing.judging import Disagreement, Judge, has_stopped, is_out_of_room
from tmnn.checking.comparing.proofs import FiniteLanguage
from tmnn.checking.explorer import Explorer, Pattern, SymbolicEnd, edits_of, pattern_of, shrink, stretched
from tmnn.machine.automaton import Example
from tmnn.machine.machine import AnyMachine, Machine
from tmnn.machine.translations import to_pda
from tmnn.model.tapes import Result, Stop

DEFAULT_STEPS = 1_000_000

# Work is counted in steps on unknown cells, and not timed, so that a comparison always gives the same report.
_WORK_FOR_A_PATH, _WORK_FOR_A_RUN, _WORK_FOR_A_TICK = 10, 100, 10
_STEPS_BEFORE_THE_KERNEL, _KERNEL_STEPS_FOR_ONE = 2_000, 100
# Most runs that never stop show their cycle this early, which spares running them to the limit.
_FIRST_STEPS = 200
# A run that reaches the default limit is slow, so the search for a real difference ends after this many.
_MOST_CUT_OFF = 10

_LONGEST, _MOST_STRETCHED = 48, 1_000
# The automaton for the inputs that count is explored like a third side.
_ONLY = 2

# A million is about two seconds. The neighbours run out sooner unless rules keep firing for the first time.
_WORK_ON_ALL, _WORK_ON_NEIGHBOURS, _WORK_ON_STRETCHING, _WORK_AT_RANDOM = 60_000, 3_000_000, 40_000, 40_000
_WORK_ON_SHRINKING = 500_000

# The inputs that a search suggests. It yields None where it has worked without finding one, so that the
# caller can end it once its work is spent.
Words = Iterable[str | None]
# The inputs of a path, and its end, or None if they must be run.
Path = tuple[Pattern, SymbolicEnd | None]
TryWord = Callable[[str], Disagreement | None]


class Side(NamedTuple):
    """One of the two things compared. `machine` is None for what can only be run.

    `runner` takes that machine over a larger alphabet, and whether an output begins at the head. It gives a
    function of an input and a limit on steps.
    """

    machine: AnyMachine | None
    blank: str
    runner: Callable[[AnyMachine | None, bool], Callable[[str, int], Result]]


class Trial:
    """Runs the reference, side 0, and the other machine, side 1, and keeps count of what was compared.

    `cut_off` is the first input whose outcome is unknown because a run reached one of tmnn's own limits.
    `machines` has each side over the input `symbols`, or None if it can only be run. No other inputs are
    compared than the words of `only`.
    """

    def __init__(
        self, sides: Sequence[Side], judge: Judge, symbols: set[str], max_steps: int | None, only: Machine
    ) -> None:
        """Prepare a way to run each side, with `max_steps` as the user's limit, or None for the default."""
        self.judge, self._has_own_limit = judge, max_steps is not None
        self.max_steps = DEFAULT_STEPS if max_steps is None else max_steps
        self.only = FiniteLanguage(only.with_symbols(symbols))
        self.machines = [side.machine and side.machine.with_symbols(symbols) for side in sides]
        # JFLAP takes the output from the head on, and not from the whole tape.
        from_head = judge.by == "jflap-output"
        self._runs = [side.runner(each, from_head) for side, each in zip(sides, self.machines, strict=True)]
        # Each side as a PDA, for the proofs and the explorers. It is None if it has advice or no machine.
        self.rules = [to_pda(each) if each and not each.advice else None for each in self.machines]
        self.cut_off: Disagreement | None = None
        self.work = self._cut_offs = 0
        # These are how many inputs the reference did not stop on, and the length of the longest that it did.
        self.uncompared = self.longest = 0
        # The verdicts that the reference has given so far.
        self.verdicts: set[str] = set()

    def allowance(self, work: float) -> Callable[..., bool]:
        """A test of whether to go on. It fails after so much more work, or once too many runs are cut off."""
        limit = self.work + work
        return lambda *_: self.work <= limit and self._cut_offs < _MOST_CUT_OFF

    def first_within(self, work: float, words: Words, try_word: TryWord | None = None) -> Disagreement | None:
        """The first difference on these words that so much work finds, by default with `difference_on`."""
        tried = (word for word in takewhile(self.allowance(work), words) if word is not None)
        return next(filter(None, map(try_word or self.difference_on, tried)), None)

    def shrunk(self, found: Disagreement, covered: int, try_word: TryWord) -> Disagreement:
        """Take symbols out of `found.input` for as long as `try_word` still finds a difference.

        Words of up to `covered` symbols are known to show none, and are not tried.
        """
        may_go_on = self.allowance(_WORK_ON_SHRINKING)
        return shrink(found.input, found, lambda w: try_word(w) if len(w) > covered else None, may_go_on)

    def allows(self, word: str) -> bool:
        return bool(self.only.accepts(word))

    def difference_on(self, word: str, test: Example | None = None) -> Disagreement | None:
        """Run both sides on one input, if it counts, and give their results if they differ.

        With a `test` for that input, it is also a difference if the other machine fails it. None means that
        no difference is known. A run that reaches one of tmnn's own limits is noted in `cut_off`. If it
        lacked room, such as memory, that ends the search at once.
        """
        if not self.allows(word):
            return None
        runs = Disagreement(word, expected := self.result(0, word), found := self.result(1, word))
        self.count(expected, len(word))
        # A run lacks steps if the default limit ended it while the other side stopped. Where neither stops,
        # there is nothing to compare, and the input is only counted as `uncompared`.
        lacks_steps = not self._has_own_limit and any(
            one.verdict is Stop.LIMIT and not one.cycles and has_stopped(other)
            for one, other in ((expected, found), (found, expected))
        )
        if (lacks_room := is_out_of_room(expected) or is_out_of_room(found)) or lacks_steps:
            self.cut_off = self.cut_off or runs
            self._cut_offs += _MOST_CUT_OFF if lacks_room else 1
            return None
        if test and not self.judge.passes(test, found):
            return runs._replace(test=test)
        return runs if self.judge.differ(expected, found) else None

    def result(self, side: int, word: str) -> Result:
        """Run one side on an input, and add the cost to `work`.

        A short run comes first. Most runs that never stop show their cycle there, which spares running them
        to the full limit.
        """
        word = self.judge.as_theirs(word) if side else word
        for limit in sorted({min(_FIRST_STEPS, self.max_steps), self.max_steps}):
            result = self._runs[side](word, limit)
            # The first steps are taken in Python, and the rest far faster, by the native kernel. A net's
            # ticks and a search's configurations cost more.
            steps, slow_steps = result.steps or 0, (result.ticks or 0) + (result.configurations or 0)
            work_on_steps = min(steps, _STEPS_BEFORE_THE_KERNEL) + steps // _KERNEL_STEPS_FOR_ONE
            self.work += _WORK_FOR_A_RUN + work_on_steps + _WORK_FOR_A_TICK * slow_steps
            if result.verdict is not Stop.LIMIT or result.cycles or result.error:
                break
        # What a Mealy or Moore machine leaves when it gets stuck is partly its input, and no output.
        is_stuck = result.verdict == "reject" and is_transducer(self.machines[side])
        return replace(result, tapes=()) if is_stuck else result

    def count(self, expected: Result | SymbolicEnd, length: int) -> None:
        """Note how the reference ended on an input of this length."""
        if has_stopped(expected):
            self.longest = max(self.longest, length)
            self.verdicts.add(expected.verdict)
        else:
            self.uncompared += 1


class InputSearch:
    """Suggests the inputs for a trial. Every input of up to `covered` symbols has been tried so far."""

    def __init__(self, trial: Trial, symbols: Sequence[str], max_length: int | None) -> None:
        """Inputs are made of the `symbols`. With a `max_length`, all up to that length are to be tried.

        `covered` is -1 until even the empty input has been tried.
        """
        self._trial, self._any, self._max_length = trial, frozenset(symbols), max_length
        self._longest = (_LONGEST if max_length is None else max_length) if symbols else 0
        # These are indexed by side, with the automaton of `only` last. Only a deterministic one is explored.
        pdas = [*trial.rules, trial.only.pda]
        self._explorers = [Explorer(pda) if pda and not pda.nondeterministic else None for pda in pdas]
        # The inputs that fired a rule for the first time, and how many rules have fired, on either side.
        self._promising, self._fired, self.covered = list[str](), 0, -1

    def run(self, seeds: Iterable[str]) -> Disagreement | None:
        """Search, and shorten what is found. `seeds` are well-formed inputs, such as those of tests."""
        self._promising += seeds
        if found := (
            self._trial.first_within(_WORK_ON_ALL, self._all(self._longest))
            or self._trial.first_within(_WORK_ON_STRETCHING, self._stretched())
            or self._trial.first_within(_WORK_AT_RANDOM, self._long_paths())
            or self._trial.first_within(_WORK_ON_NEIGHBOURS, self._neighbours())
        ):
            return self.shortened(found)
        # With `max_length`, every input up to it must be tried, however much work that takes.
        return None if self._max_length is None else self._trial.first_within(inf, self._all(self._longest))

    def shortened(self, found: Disagreement) -> Disagreement:
        """Take cells out for as long as a difference stays, and then try all shorter inputs."""
        found = self._trial.shrunk(found, self.covered, self._trial.difference_on)
        shorter = self._all(min(len(found.input) - 1, self._longest))
        return self._trial.first_within(_WORK_ON_SHRINKING, shorter) or found

    def _all(self, longest: int) -> Words:
        """The inputs to run, of each length after `covered`. That grows as each length is finished."""
        for length in range(self.covered + 1, longest + 1):
            yield from self._suspects([self._any] * length)
            self.covered = length

    def _stretched(self) -> Words:
        """Inputs to run, made from the promising ones by growing their runs of equal symbols.

        So `abc` gives `aabbcc`, `aaabbbccc` and so on, for the lengths that are still to be tried.
        """
        seeds = list(dict.fromkeys(filter(None, self._promising)))[:_MOST_STRETCHED]
        words = (stretched(seed, more) for seed in seeds for more in range(1, min(self._longest, _LONGEST)))
        fitting = {word: None for word in words if self.covered < len(word) <= self._longest}
        # A word with few different symbols is mostly malformed, so those with the most come first.
        for word in sorted(fitting, key=lambda word: (-len(set(word)), len(word))):
            yield from self._suspects(pattern_of(word))

    def _long_paths(self) -> Words:
        """Inputs to run from endless random paths, of the lengths that are not covered yet.

        The lengths are taken in strides of three, so that long ones come early.
        """
        lengths, random = range(self.covered + 1, self._longest + 1), Random(0)
        for length in cycle([*lengths[::3], *lengths[1::3], *lengths[2::3]]):
            yield from self._suspects([self._any] * length, random)

    def _neighbours(self) -> Words:
        """Inputs to run that are one edit from a promising input, of the lengths that are still to be tried.

        `edits_of` pops its words off `_promising`, so it also gets those that `_note_path` adds meanwhile.
        """
        for pattern in edits_of(self._promising, self._any):
            yield from self._suspects(pattern) if self.covered < len(pattern) <= self._longest else ()

    def _suspects(self, pattern: Pattern, random: Random | None = None) -> Words:
        """Those inputs of a pattern that must be run or, with `random`, those of one path.

        The pattern is split by the paths of `only`, then of the reference, then of the other side. Where both
        sides' ends are known and alike, nothing is left to run. Where they are not known, all of the path's
        inputs are run, or one at random.
        """
        for allowed, end in self._paths(_ONLY, pattern, random):
            yield None
            # An end is None where it is not known. Inputs that `only` is known to refuse are dropped.
            is_excluded = end and end.verdict != "accept"
            for narrowed, expected in [] if is_excluded else self._paths(0, allowed, random):
                # Where the reference has no rules to follow, the other's still lead to telling inputs.
                goes_on = expected or not self._explorers[0]
                for cells, found in self._paths(1, narrowed, random) if goes_on else [(narrowed, None)]:
                    self._note_path(cells)
                    yield None
                    if expected and found:
                        self._trial.count(expected, len(cells))
                        yield from _all_words(cells) if self._may_differ(cells, expected, found) else ()
                    elif random:
                        yield "".join(random.choice(sorted(cell)) for cell in cells)
                    else:
                        yield from _all_words(cells)

    def _paths(self, side: int, pattern: Pattern, random: Random | None) -> Iterator[Path]:
        """A side's paths through a pattern. Their inputs are always spelled with the reference's blank.

        A side with no explorer has a single path: the whole pattern, with an unknown end.
        """
        if not (explorer := self._explorers[side]):
            yield pattern, None
            return
        # A path may take a number of steps that is quadratic in the length of the input.
        trial, steps, spell = self._trial, _FIRST_STEPS + 8 * len(pattern) ** 2, self._trial.judge.as_theirs
        steps = steps if side == _ONLY else min(steps, trial.max_steps)
        # The other side spells the blank its own way, so the pattern is translated, and its paths back.
        respells = side == 1 and any(trial.judge.blank in cell for cell in pattern)
        spelled = [frozenset(map(spell, cell)) for cell in pattern] if respells else pattern
        for cells, end in explorer.paths(spelled, steps, random):
            trial.work, explorer.work = trial.work + explorer.work, 0
            if respells:
                cells = [frozenset(s for s in old if spell(s) in cells[at]) for at, old in enumerate(pattern)]
            yield cells, end

    def _note_path(self, cells: Pattern) -> None:
        """Count a path's work. If it fired a rule for the first time, one of its inputs is promising."""
        self._trial.work += _WORK_FOR_A_PATH
        if (fired := sum(len(explorer.fired) for explorer in self._explorers if explorer)) > self._fired:
            self._fired = fired
            self._promising.append("".join(map(min, cells)))

    def _may_differ(self, cells: Pattern, expected: SymbolicEnd, found: SymbolicEnd) -> bool:
        """Whether the sides may end differently on some input of a path. False is sure, and True is likely.

        The reference's symbols need no translation, so `str` stands in for `as_ours` on its side.
        """
        judge = self._trial.judge
        return judge.verdicts_differ(expected.verdict, found.verdict) or (
            judge.wants_output(expected.verdict)
            and self._output(cells, expected, str) != self._output(cells, found, judge.as_ours)
        )

    def _output(self, cells: Pattern, end: SymbolicEnd, as_ours: Callable[[str], str]) -> list[str | int]:
        """The part of a final tape that is the output, with the reference's blank.

        An integer is the index of an input's cell in `cells`, which may still hold any of several symbols.

        "jflap-output" takes what lies from the head to the next blank. Otherwise the output is the whole
        tape, without the blanks at its ends.
        """
        known = {at: min(cell) for at, cell in enumerate(cells) if len(cell) == 1}
        items = [known.get(item, item) if isinstance(item, int) else as_ours(item) for item in end.tape]
        blanks = set(self._trial.judge.blanks)
        if self._trial.judge.by == "jflap-output":
            return list(takewhile(lambda item: item not in blanks, items[end.head :]))
        filled = [place for place, item in enumerate(items) if item not in blanks]
        return items[filled[0] : filled[-1] + 1] if filled else []


def _all_words(cells: Pattern) -> Iterator[str]:
    """The words of a pattern: the least, those that have another symbol in one cell, and then the rest.

    Where two outputs hold different cells of the input, one of the first few shows it.
    """
    least, choices = "".join(map(min, cells)), list(map(sorted, cells))
    near = [least[:at] + each + least[at + 1 :] for at, cell in enumerate(choices) for each in cell[1:]]
    yield from (first := dict.fromkeys([least, *near]))
    yield from (word for word in map("".join, product(*choices)) if word not in first)
