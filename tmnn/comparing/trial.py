"""Trying a pattern of inputs on both sides.

The reference runs on the pattern's unknown cells, and the other side on what each path leaves unknown.
Where a path is too long to follow in Python, or a side has no single path, each input is run by itself.
"""

from collections.abc import Callable, Iterator
from itertools import product, zip_longest
from math import inf
from random import Random
from typing import NamedTuple

from tmnn.comparing.judging import Disagreement, Judge, has_stopped, is_out_of_room
from tmnn.comparing.unknowns import Explorer, PathEnd, Pattern, Symbols
from tmnn.levels.automaton import Example
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import Result
from tmnn.lowering.translations import to_pda

DEFAULT_STEPS = 1_000_000

# Work is counted in steps on unknown cells, and not timed, so that a comparison always gives the same report.
_WORK_FOR_A_PATH, _WORK_FOR_A_RUN, _WORK_FOR_A_TICK = 10, 100, 10
_STEPS_AT_PYTHONS_PACE, _KERNEL_STEPS_FOR_ONE = 2_000, 100
# Most runs that never stop show their cycle this early, which spares running them to the limit.
_FIRST_STEPS = 200
# A run that reaches the default limit is slow, so the search for a real difference ends after this many.
_MOST_CUT_OFF = 10


class Side(NamedTuple):
    """One of the two things compared. `machine` is None for what can only be run.

    `runner` takes that machine over a larger alphabet, and gives a function of an input and a limit on steps.
    """

    machine: Machine | Pda | None
    blank: str
    runner: Callable[[Machine | Pda | None], Callable[[str, int], Result]]


class OutOfWorkError(Exception):
    pass


class CutOffError(Exception):
    """It is no use to go on, because runs end at tmnn's own limits."""


class Trial:
    """`novel` collects the inputs that fired a rule for the first time, on either side.

    `cut_off` is the first input whose outcome is unknown because a run reached one of tmnn's own limits.
    """

    def __init__(
        self, reference: Side, other: Side, judge: Judge, symbols: frozenset[str], max_steps: int | None
    ) -> None:
        self.judge, self._has_own_limit = judge, max_steps is not None
        self._max_steps = DEFAULT_STEPS if max_steps is None else max_steps
        machines = reference.machine, other.machine
        self._runs = [
            side.runner(side.machine and side.machine.with_symbols(symbols)) for side in (reference, other)
        ]
        self.rules = [to_pda(each) if each and not each.advice else None for each in machines]
        self._explorers = [Explorer(pda) if pda and not pda.nondeterministic else None for pda in self.rules]
        self.cut_off: Disagreement | None = None
        self._cut_offs = 0
        self._work, self._until, self._fired = 0, inf, 0
        self.novel: list[str] = []
        # The paths on which the reference stopped and on which it did not, and the longest of the former.
        self.uncompared = self.longest = 0
        self.verdicts: set[str] = set()

    def allow(self, work: float) -> None:
        """After this much more work, trying anything raises `OutOfWorkError`."""
        self._until = self._spent() + work

    def _spent(self) -> int:
        return self._work + sum(explorer.work for explorer in self._explorers if explorer)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._spent() > self._until:
            raise OutOfWorkError

    def difference_in(self, pattern: Pattern, random: Random | None = None) -> Disagreement | None:
        """Try every input that fits the pattern or, with `random`, those of one path."""
        for narrowed, expected in self._paths(0, pattern, random):
            for cells, found in self._paths(1, narrowed, random) if expected else [(narrowed, None)]:
                self._spend(_WORK_FOR_A_PATH)
                self._note_novelty(cells)
                if expected and found:
                    self._count(expected.verdict, len(cells))
                    suspects = self._suspects(cells, expected, found)
                elif random:
                    suspects = iter(["".join(random.choice(sorted(cell)) for cell in cells)])
                else:
                    suspects = map("".join, product(*map(sorted, cells)))
                if difference := next(filter(None, map(self.difference_on, suspects)), None):
                    return difference
        return None

    def difference_on(self, word: str, test: Example | None = None) -> Disagreement | None:
        """Run both sides on one input. The other must also give what any `test` on that input expects."""
        self._spend(0)
        expected = self.result(0, word)
        if has_stopped(expected):
            self._count(expected.verdict, len(word))
        else:
            self.uncompared += 1
        runs = Disagreement(word, expected, found := self.result(1, word))
        # Where neither side stops within the default, there is nothing to compare, and the note says so.
        lacks_steps = not self._has_own_limit and any(
            one.verdict == "limit" and not one.cycles and has_stopped(other)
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
        word = self.judge.as_theirs(word) if side else word
        for limit in sorted({min(_FIRST_STEPS, self._max_steps), self._max_steps}):
            result = self._runs[side](word, limit)
            steps, slow = result.steps or 0, (result.ticks or 0) + (result.configurations or 0)
            self._work += (
                _WORK_FOR_A_RUN + min(steps, _STEPS_AT_PYTHONS_PACE) + steps // _KERNEL_STEPS_FOR_ONE
            )
            self._work += _WORK_FOR_A_TICK * slow
            if result.verdict != "limit" or result.cycles or result.error:
                break
        return result

    def _count(self, verdict: str, length: int) -> None:
        self.longest = max(self.longest, length)
        self.verdicts.add(verdict)

    def _paths(
        self, side: int, pattern: Pattern, random: Random | None
    ) -> Iterator[tuple[Pattern, PathEnd | None]]:
        if not (explorer := self._explorers[side]):
            return iter([(pattern, None)])
        steps, spell = min(self._max_steps, _FIRST_STEPS + 8 * len(pattern) ** 2), self.judge.as_theirs
        if not side or not any(self.judge.blank in cell for cell in pattern):
            return explorer.paths(pattern, steps, random)

        def as_ours(cell: Symbols, narrowed: Symbols) -> Symbols:
            return frozenset(symbol for symbol in cell if spell(symbol) in narrowed)

        paths = explorer.paths([frozenset(map(spell, cell)) for cell in pattern], steps, random)
        return ((list(map(as_ours, pattern, cells)), ending) for cells, ending in paths)

    def _note_novelty(self, cells: Pattern) -> None:
        fired = sum(len(explorer.fired) for explorer in self._explorers if explorer)
        if fired > self._fired:
            self._fired = fired
            self.novel.append("".join(map(min, cells)))

    def _suspects(self, cells: Pattern, expected: PathEnd, found: PathEnd) -> Iterator[str]:
        """Inputs of this path on which the endings differ. There are none only if they never do."""
        if self.judge.verdicts_differ(expected.verdict, found.verdict):
            yield "".join(map(min, cells))
        elif self.judge.wants_output(expected.verdict):
            theirs = [self.judge.as_ours(item) if isinstance(item, str) else item for item in found.tape]
            yield from self._parting(list(cells), expected.tape, theirs)

    def _parting(
        self, cells: list[frozenset[str]], ours: list[str | int], theirs: list[str | int]
    ) -> Iterator[str]:
        """Where two tapes first differ, give an unknown cell each of its symbols in turn, and look again."""
        self._spend(_WORK_FOR_A_PATH)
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
            yield from self._parting(
                [*cells[:unknown], frozenset(symbol), *cells[unknown + 1 :]], ours, theirs
            )

    def _output(self, cells: Pattern, tape: list[str | int]) -> list[str | int]:
        items = [min(cells[at]) if isinstance(at, int) and len(cells[at]) == 1 else at for at in tape]
        blanks = set(self.judge.blanks)
        filled = [place for place, item in enumerate(items) if item not in blanks]
        return items[filled[0] : filled[-1] + 1] if filled else []
