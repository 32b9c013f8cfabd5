"""Searching for an input on which two machines differ.

A `Trial` tries inputs on both sides. It takes many at once, as a pattern whose cells are sets of symbols: the
reference is executed symbolically on the pattern, and the other side on what each of its paths leaves open.
Where a path is too long to follow in Python, or a side has no single path, each input is run by itself.

`InputSearch` chooses the patterns: all short inputs, then stretched ones, then random long ones that keep the
machines going, and last the neighbours of each input that fired a new rule.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, product, takewhile, zip_longest
from math import inf
from random import Random
from typing import NamedTuple

from tmnn.checking.comparing.defaults import is_transducer
from tmnn.checking.comparing.judging import Disagreement, Judge, has_stopped, is_out_of_room
from tmnn.checking.comparing.proofs import FiniteLanguage
from tmnn.checking.explorer import Explorer, Pattern, SymbolicEnd, edits_of, pattern_of, shrink, stretched
from tmnn.machine.automaton import Example
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine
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


class Side(NamedTuple):
    """One of the two things compared. `machine` is None for what can only be run.

    `runner` takes that machine over a larger alphabet, and whether an output begins at the head. It gives a
    function of an input and a limit on steps.
    """

    machine: Machine | Pda | None
    blank: str
    runner: Callable[[Machine | Pda | None, bool], Callable[[str, int], Result]]


class OutOfWorkError(Exception):
    """The work allowed for one phase of the search has been done."""


class CutOffError(Exception):
    """It is no use to go on, because runs end at tmnn's own limits."""


class Trial:
    """Runs the reference, side 0, and the other machine, side 1, and keeps count of what was compared.

    `promising` collects the inputs that fired a rule for the first time, on either side. `cut_off` is the
    first input whose outcome is unknown because a run reached one of tmnn's own limits. `rules` has each side
    as a PDA, or None if it can only be run. With `only`, no other inputs than its words are compared.
    """

    def __init__(
        self,
        sides: tuple[Side, Side],
        judge: Judge,
        symbols: frozenset[str],
        max_steps: int | None,
        only: FiniteLanguage | None,
    ) -> None:
        """Prepare a runner for each side over the input `symbols`, and an explorer where one is possible."""
        self.judge, self.only, self._has_own_limit = judge, only, max_steps is not None
        self._max_steps = DEFAULT_STEPS if max_steps is None else max_steps
        self._from_head = judge.by == "jflap-output"
        self.machines = [side.machine and side.machine.with_symbols(symbols) for side in sides]
        self._runs = [
            side.runner(each, self._from_head) for side, each in zip(sides, self.machines, strict=True)
        ]
        self.rules = [to_pda(each) if each and not each.advice else None for each in self.machines]
        # These are indexed by side, with the automaton of `only` last. Only a deterministic one is explored.
        self._explorers = [
            Explorer(pda) if pda and not pda.nondeterministic else None
            for pda in [*self.rules, only and only.pda]
        ]
        self.cut_off: Disagreement | None = None
        self._cut_offs = 0
        # `_work` leaves out the explorers' own. `_fired` is how many rules they had fired when last asked.
        self._work, self._work_limit, self._fired = 0, inf, 0
        self.promising: list[str] = []
        # These are how many inputs the reference did not stop on, and the length of the longest that it did.
        self.uncompared = self.longest = 0
        self.verdicts: set[str] = set()

    def allow(self, work: float) -> None:
        """After this much more work, trying a pattern raises `OutOfWorkError`."""
        self._work_limit = self._spent() + work

    def first_within(self, work: float, outcomes: Iterable[Disagreement | None]) -> Disagreement | None:
        """The first difference that so much work finds. The `outcomes` must be worked out lazily."""
        self.allow(work)
        with suppress(OutOfWorkError):
            return next(filter(None, outcomes), None)
        return None

    def has_work_left(self) -> bool:
        return self._spent() <= self._work_limit

    def _spent(self) -> int:
        return self._work + sum(explorer.work for explorer in self._explorers if explorer)

    def spend(self, work: int) -> None:
        """Count this much work, and raise `OutOfWorkError` if the allowance is used up."""
        self._work += work
        if not self.has_work_left():
            raise OutOfWorkError

    def allows(self, word: str) -> bool:
        """Whether the word counts: `only` accepts it, or cannot tell, or was not given."""
        return not self.only or self.only.accepts(word) is not False

    def difference_in(self, pattern: Pattern, random: Random | None = None) -> Disagreement | None:
        """Try every input that fits the pattern or, with `random`, those of one path.

        The pattern is split by the paths of `only`, then of the reference, then of the other side. Where both
        sides' ends are known, only the inputs on which those differ are run. Otherwise all of the path's
        inputs are, or one at random.
        """
        paths = (path for part in self._allowed(pattern, random) for path in self._paths(0, part, random))
        for narrowed, expected in paths:
            # Where the reference has no rules to follow, the other's still lead to telling inputs.
            goes_on = expected or not self._explorers[0]
            for cells, found in self._paths(1, narrowed, random) if goes_on else [(narrowed, None)]:
                self.spend(_WORK_FOR_A_PATH)
                self._note_new_rules(cells)
                if expected and found:
                    self.count(expected.verdict, len(cells))
                    suspects = self._suspects(cells, expected, found)
                elif random:
                    suspects = iter(["".join(random.choice(sorted(cell)) for cell in cells)])
                else:
                    suspects = map("".join, product(*map(sorted, cells)))
                for word in suspects:
                    # Runs add to the work without checking it, so the allowance is checked here.
                    self.spend(0)
                    if difference := self.difference_on(word):
                        return difference
        return None

    def difference_on(self, word: str, test: Example | None = None) -> Disagreement | None:
        """Run both sides on one input. The other must also give what any `test` on that input expects.

        None means that no difference is known. A run that reaches one of tmnn's own limits is noted in
        `cut_off`, and `CutOffError` is raised if it lacked room or if that has happened too often.
        """
        if not self.allows(word):
            return None
        expected = self.result(0, word)
        if has_stopped(expected):
            self.count(expected.verdict, len(word))
        else:
            self.uncompared += 1
        runs = Disagreement(word, expected, found := self.result(1, word))
        # A run lacks steps if the default limit ended it while the other side stopped. Where neither stops,
        # there is nothing to compare, and the input is only counted as `uncompared`.
        lacks_steps = not self._has_own_limit and any(
            one.verdict is Stop.LIMIT and not one.cycles and has_stopped(other)
            for one, other in ((expected, found), (found, expected))
        )
        if (lacks_room := is_out_of_room(expected) or is_out_of_room(found)) or lacks_steps:
            self.cut_off, self._cut_offs = self.cut_off or runs, self._cut_offs + 1
            if lacks_room or self._cut_offs == _MOST_CUT_OFF:
                raise CutOffError
            return None
        if test and not self.judge.passes(test, found):
            return runs._replace(test=test)
        return runs if self.judge.differ(expected, found) else None

    def result(self, side: int, word: str) -> Result:
        """A side's run on an input. A short run comes first, since that mostly shows a cycle already."""
        word = self.judge.as_theirs(word) if side else word
        for limit in sorted({min(_FIRST_STEPS, self._max_steps), self._max_steps}):
            result = self._runs[side](word, limit)
            # The first steps are taken in Python. A net's ticks and a search's configurations cost more.
            steps, slow_steps = result.steps or 0, (result.ticks or 0) + (result.configurations or 0)
            work_on_steps = min(steps, _STEPS_BEFORE_THE_KERNEL) + steps // _KERNEL_STEPS_FOR_ONE
            self._work += _WORK_FOR_A_RUN + work_on_steps + _WORK_FOR_A_TICK * slow_steps
            if result.verdict is not Stop.LIMIT or result.cycles or result.error:
                break
        # What a Mealy or Moore machine leaves when it gets stuck is partly its input, and no output.
        is_stuck = result.verdict == "reject" and is_transducer(self.machines[side])
        return replace(result, tapes=()) if is_stuck else result

    def count(self, verdict: str, length: int) -> None:
        """Note that the reference gave this verdict on an input of this length."""
        self.longest = max(self.longest, length)
        self.verdicts.add(verdict)

    def _allowed(self, pattern: Pattern, random: Random | None) -> Iterator[Pattern]:
        """The parts of a pattern that `only` may accept."""
        for cells, end in self._paths(_ONLY, pattern, random):
            self.spend(_WORK_FOR_A_PATH if self.only else 0)
            if not end or end.verdict == "accept":
                yield cells

    def _paths(
        self, side: int, pattern: Pattern, random: Random | None
    ) -> Iterator[tuple[Pattern, SymbolicEnd | None]]:
        """A side's paths through a pattern: the inputs of each, and its end, or None if they must be run.

        The inputs are always spelled with the reference's blank.
        """
        if not (explorer := self._explorers[side]):
            return iter([(pattern, None)])
        # A path may take a number of steps that is quadratic in the length of the input.
        steps, spell = _FIRST_STEPS + 8 * len(pattern) ** 2, self.judge.as_theirs
        steps = steps if side == _ONLY else min(steps, self._max_steps)
        if side != 1 or not any(self.judge.blank in cell for cell in pattern):
            return explorer.paths(pattern, steps, random)

        # The other side spells the blank its own way, so the pattern is translated, and its paths back.
        def as_ours(cell: frozenset[str], narrowed: frozenset[str]) -> frozenset[str]:
            return frozenset(symbol for symbol in cell if spell(symbol) in narrowed)

        paths = explorer.paths([frozenset(map(spell, cell)) for cell in pattern], steps, random)
        return ((list(map(as_ours, pattern, cells)), ending) for cells, ending in paths)

    def _note_new_rules(self, cells: Pattern) -> None:
        """If a rule has fired for the first time, add an input of this path to the `promising` ones."""
        fired = sum(len(explorer.fired) for explorer in self._explorers if explorer)
        if fired > self._fired:
            self._fired = fired
            self.promising.append("".join(map(min, cells)))

    def _suspects(self, cells: Pattern, expected: SymbolicEnd, found: SymbolicEnd) -> Iterator[str]:
        """Inputs of this path on which the endings differ. There are none only if they never do."""
        if self.judge.verdicts_differ(expected.verdict, found.verdict):
            yield "".join(map(min, cells))
        elif self.judge.wants_output(expected.verdict):
            # If the output begins at the head, what lies before the head is left out.
            ours, theirs = (end.tape[end.head * self._from_head :] for end in (expected, found))
            theirs = [self.judge.as_ours(item) if isinstance(item, str) else item for item in theirs]
            yield from self._unlike_outputs(list(cells), ours, theirs)

    def _unlike_outputs(
        self, cells: list[frozenset[str]], ours: list[str | int], theirs: list[str | int]
    ) -> Iterator[str]:
        """Inputs of a path on which its two final tapes give different outputs.

        A tape may hold cells of the input that are still sets of symbols. Where the tapes first differ, such
        a cell is given each of its symbols in turn, and they are compared again. On the tapes, `ours` and
        `theirs`, a string is a symbol, and an integer is the index of an input's cell in `cells`.
        """
        self.spend(_WORK_FOR_A_PATH)
        outputs = self._output(cells, ours), self._output(cells, theirs)
        if outputs[0] == outputs[1]:
            return
        unequal = [item for pair in zip_longest(*outputs) if pair[0] != pair[1] for item in pair]
        # An unknown cell elsewhere matters only if it may be a blank, which would shift an output.
        shifting = [at for at, cell in enumerate(cells) if len(cell) > 1 and cell & set(self.judge.blanks)]
        unknown = next((item for item in [*unequal[:2], *shifting] if isinstance(item, int)), None)
        if unknown is None:
            yield "".join(map(min, cells))
            return
        for symbol in sorted(cells[unknown]):
            yield from self._unlike_outputs(
                [*cells[:unknown], frozenset(symbol), *cells[unknown + 1 :]], ours, theirs
            )

    def _output(self, cells: Pattern, tape: list[str | int]) -> list[str | int]:
        """The part of a tape that is the output. An input cell with one symbol left becomes that symbol."""
        items = [min(cells[at]) if isinstance(at, int) and len(cells[at]) == 1 else at for at in tape]
        blanks = set(self.judge.blanks)
        if self._from_head:
            return list(takewhile(lambda item: item not in blanks, items))
        filled = [place for place, item in enumerate(items) if item not in blanks]
        return items[filled[0] : filled[-1] + 1] if filled else []


class InputSearch:
    """Every input of up to `covered` symbols has been tried. With `max_length`, that goes on so far."""

    def __init__(self, trial: Trial, symbols: Sequence[str], max_length: int | None) -> None:
        """Inputs are made of the `symbols`. `covered` is -1 until even the empty one has been tried."""
        self._trial, self._any, self._max_length = trial, frozenset(symbols), max_length
        self._longest = (_LONGEST if max_length is None else max_length) if symbols else 0
        self.covered = -1

    def run(self, seeds: Iterable[str]) -> Disagreement | None:
        """Search, and shorten what is found. `seeds` are well-formed inputs, such as those of tests."""
        self._trial.promising += seeds
        found = (
            self._within(_WORK_ON_ALL, self._all(self._longest))
            or self._within(_WORK_ON_STRETCHING, self._stretched())
            or self._within(_WORK_AT_RANDOM, self._long_patterns(), Random(0))
            or self._within(_WORK_ON_NEIGHBOURS, self._neighbours())
        )
        if found:
            return self.shortened(found)
        # With `max_length`, every input up to it must be tried, however much work that takes.
        return None if self._max_length is None else self._within(inf, self._all(self._longest))

    def shortened(self, found: Disagreement) -> Disagreement:
        """Take cells out for as long as a difference stays, and then try all shorter inputs."""
        trial = self._trial

        def difference_on(word: str) -> Disagreement | None:
            return trial.difference_on(word) if len(word) > self.covered else None

        # A shorter input that reaches one of tmnn's limits takes nothing from the difference already found.
        with suppress(CutOffError):
            trial.allow(_WORK_ON_SHRINKING)
            found = shrink(found.input, found, difference_on, trial.has_work_left)
            longest = min(len(found.input) - 1, self._longest)
            found = self._within(_WORK_ON_SHRINKING, self._all(longest)) or found
        return found

    def _within(
        self, work: float, patterns: Iterable[Pattern], random: Random | None = None
    ) -> Disagreement | None:
        """The first difference in these patterns that so much work finds."""
        return self._trial.first_within(work, (self._trial.difference_in(each, random) for each in patterns))

    def _all(self, longest: int) -> Iterator[Pattern]:
        """A pattern for all inputs of each further length. `covered` grows as each is finished."""
        for length in range(self.covered + 1, longest + 1):
            yield [self._any] * length
            self.covered = length

    def _long_patterns(self) -> Iterator[Pattern]:
        """Endless patterns for random paths: every third length, so long ones come early, then the rest."""
        lengths = range(self.covered + 1, self._longest + 1)
        for turn in count() if lengths else ():
            for length in lengths[turn % 3 :: 3]:
                yield [self._any] * length

    def _stretched(self) -> Iterator[Pattern]:
        """The promising inputs so far, with their runs of equal symbols grown by each amount that fits."""
        seeds = list(dict.fromkeys(filter(None, self._trial.promising)))[:_MOST_STRETCHED]
        words = {
            stretched(seed, more): None for seed in seeds for more in range(1, min(self._longest, _LONGEST))
        }
        fitting = (word for word in words if self.covered < len(word) <= self._longest)
        # A word with few different symbols is mostly malformed, so those with the most come first.
        return map(pattern_of, sorted(fitting, key=lambda word: (-len(set(word)), len(word))))

    def _neighbours(self) -> Iterator[Pattern]:
        """What is one edit from a promising input, where that has a length that is still to be tried."""
        near = edits_of(self._trial.promising, self._any)
        return (pattern for pattern in near if self.covered < len(pattern) <= self._longest)
