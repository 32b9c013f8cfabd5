"""A breadth-first search of a stack automaton's configurations, over all its guesses (see `choices`).

Stacks share their lower parts, and equal stacks are one number. A step then takes the same time however deep
they are, and so does the test of whether a configuration has been met before.

Much of a pushdown automaton's work is to match its stack against the input. Such steps have no choice, and
since they only pop they cannot run in a circle. The search *slides* through them without keeping any.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tmnn import limits
from tmnn.kernel.choices import Change, Controls, Fate, View, ViewWidenedError
from tmnn.kernel.transitions import EMPTY
from tmnn.levels.cases import members

# What Python needs to keep each of these, rounded up.
_BYTES_FOR_A_CELL, _BYTES_FOR_AN_ARRIVAL, _BYTES_FOR_A_LEVEL = 220, 400, 300
_LEVELS_BETWEEN_REPORTS, _WIDE_LEVEL = 1_024, 256
# A slide ends at one cell in this many, so that paths which have met soon find that out.
_SLIDE = 61

Contents = tuple[int, ...]
# How the search came to some contents: from which level and contents, and from which controls to which.
# A slide has no change.
Arrival = tuple[int, Contents, Change | None, int, int]


class SearchEnd(NamedTuple):
    """With neither `accepted` nor `exhausted`, a limit was reached: of memory, if the search is `full`.

    A `fault` says why some path could not be followed. It might have accepted, so nothing is rejected then.
    """

    steps: int
    configurations: int
    path: list[int] | None
    accepted: bool = False
    exhausted: bool = False
    full: bool = False
    fault: str | None = None


def search(
    choices: Controls, stacks: Sequence[str], max_steps: int, report: Callable[[int], None]
) -> SearchEnd:
    """Stacks are strings of symbols' numbers, top first, without those of the guesses."""
    while True:
        with suppress(ViewWidenedError):
            return _Search(choices, stacks).run(max_steps, report)


class _Search:
    """A stack is the number of its top cell. Cell 0 is the empty stack, which lies below itself."""

    def __init__(self, choices: Controls, stacks: Sequence[str]) -> None:
        self._choices, self._most_bytes = choices, limits.SEARCH_BYTES.most
        self._tops, self._below = [chr(EMPTY) * choices.depth], [0]
        self._cells: dict[tuple[int, int], int] = {}
        loading = tuple((stack, 0, tuple(map(ord, each[::-1]))) for stack, each in enumerate(stacks))
        fits = _BYTES_FOR_A_CELL * sum(map(len, stacks)) <= self._most_bytes
        self._start = self._changed((0,) * len(stacks), loading) if fits else None
        # For each level, how its contents were reached. Level 0 is before loading, so n + 1 is after n steps.
        self._arrivals: dict[int, dict[Contents, list[Arrival]]] = defaultdict(dict)
        self._seen: dict[Contents, int] = {}
        self._configurations = self._bytes = 0
        # For a control and each top in view in turn: the stacks that a slide pops and its next control.
        self._slides: dict[int, Any] = defaultdict(dict)

    def run(self, max_steps: int, report: Callable[[int], None]) -> SearchEnd:
        if self._start is None:
            return SearchEnd(0, 0, None, full=True)
        entries, level, steps = {self._start: 1}, 0, 0
        last_halt: tuple[int, list[Contents]] | None = None
        fault = None
        while True:
            if (ends := self._expand(level, entries, max_steps + 1)) is None:
                return SearchEnd(steps, self._configurations, None, full=True)
            if Fate.ACCEPTED in ends:
                path = self._path(level, ends[Fate.ACCEPTED], Fate.ACCEPTED)
                return SearchEnd(steps, self._configurations, path, accepted=True)
            if Fate.HALTED in ends:
                last_halt = level, ends[Fate.HALTED]
            if Fate.LOST in ends and not fault:
                fault = self._fault(ends[Fate.LOST][0], entries)
            if fault and (len(self._arrivals) == level or level > max_steps):
                return SearchEnd(steps, self._configurations, None, fault=fault)
            # Each level up to this one has its arrivals, if only none. Any others lie ahead.
            if len(self._arrivals) == level:
                longest = last_halt and self._path(*last_halt, Fate.HALTED)
                return SearchEnd(steps, self._configurations, longest, exhausted=True)
            if level > max_steps:
                return SearchEnd(max_steps, self._configurations, None)
            entries = self._new_at(level := level + 1)
            steps = level - 1 if entries else steps
            if len(entries) > _WIDE_LEVEL or not level % _LEVELS_BETWEEN_REPORTS:
                report(steps)

    def _fault(self, contents: Contents, entries: dict[Contents, int]) -> str:
        view, faults = self._view(contents), self._choices.faults
        return next(faults[each, view] for each in members(entries[contents]) if (each, view) in faults)

    def _new_at(self, level: int) -> dict[Contents, int]:
        """The controls over each contents that no earlier level had."""
        entries, seen = {}, self._seen
        for contents, arrivals in self._arrivals[level].items():
            controls = before = seen.get(contents, 0)
            for arrival in arrivals:
                controls |= arrival[-1]
            if controls != before:
                seen[contents], entries[contents] = controls, controls ^ before
                self._configurations += entries[contents].bit_count()
        self._bytes += _BYTES_FOR_A_LEVEL
        return entries

    def _expand(
        self, level: int, entries: dict[Contents, int], last: int
    ) -> dict[Fate, list[Contents]] | None:
        """Note where each entry leads, and return those that end here, or None if the memory is full."""
        choices, seen = self._choices, self._seen
        ends: dict[Fate, list[Contents]] = defaultdict(list)
        each_arrival = _BYTES_FOR_AN_ARRIVAL + 8 * len(self._start or ()) + len(choices.controls) // 2
        for contents, controls in entries.items():
            onward: list[tuple[int, Contents, Change | None, int]] = []
            if controls.bit_count() == 1:
                length, after, control = self._slide(contents, controls.bit_length() - 1, last - level)
                if length:
                    onward.append((level + length, after, None, 1 << control))
                    self._configurations += length - 1
            if not onward:
                view = self._view(contents)
                for change, reached in choices.steps.get((controls, view)) or choices.step(controls, view):
                    if isinstance(change, Fate):
                        ends[change].append(contents)
                    else:
                        onward.append((level + 1, self._changed(contents, change), change, reached))
            for later, after, how, reached in onward:
                if reached & ~seen.get(after, 0):
                    arrival = level, contents, how, controls, reached
                    self._arrivals[later].setdefault(after, []).append(arrival)
                    self._bytes += each_arrival
            if self._bytes + choices.bytes_kept + _BYTES_FOR_A_CELL * len(self._tops) > self._most_bytes:
                return None
        return ends

    def _slide(self, contents: Contents, control: int, most: int) -> tuple[int, Contents, int]:
        """Take up to so many steps that only pop and have no choice. Give how many, and where they lead."""
        cells, watched, tops, below = list(contents), self._choices.watched, self._tops, self._below
        slides, length = self._slides, 0
        while length < most and watched:
            try:
                slide = slides[control]
                for stack in watched:
                    slide = slide[tops[cells[stack]]]
            except KeyError:
                slide = self._learn_slide(control, self._view(tuple(cells)))
            if not slide:
                break
            popped, control = slide
            for stack in popped:
                cell = cells[stack] = below[cells[stack]]
            length += 1
            if not cell % _SLIDE:
                break
        return length, tuple(cells), control

    def _learn_slide(self, control: int, view: View) -> Any:
        options, slide = self._choices.options(control, view), None
        if len(options) == 1 and not options[0].guesses:
            _, change, following = options[0]
            if not isinstance(change, Fate) and change and not any(pushes for _, _, pushes in change):
                slide = [stack for stack, pops, _ in change for _ in range(pops)], following
        known = self._slides[control]
        for top in view[:-1]:
            known = known.setdefault(top, {})
        return known.setdefault(view[-1], slide)

    def _changed(self, contents: Contents, change: Change) -> Contents:
        after, below, cells = list(contents), self._below, self._cells
        for stack, pops, pushes in change:
            cell = after[stack]
            while pops:
                cell, pops = below[cell], pops - 1
            for symbol in pushes:
                cell = cells.get((cell, symbol)) or self._new_cell(cell, symbol)
            after[stack] = cell
        return tuple(after)

    def _new_cell(self, below: int, symbol: int) -> int:
        cell = self._cells[below, symbol] = len(self._tops)
        self._tops.append(chr(symbol) + self._tops[below][:-1])
        self._below.append(below)
        return cell

    def _view(self, contents: Contents) -> View:
        return tuple([self._tops[contents[stack]] for stack in self._choices.watched])

    def _path(self, last: int, ends: list[Contents], end: Fate) -> list[int]:
        """The first guesses, in order, that come to this end at the last level.

        Going back marks the configurations from which it can be reached in time. Going forward then takes the
        first option that stays among those.
        """
        choices = self._choices
        useful: dict[int, dict[Contents, int]] = defaultdict(dict)
        useful[last] = {each: choices.tables[self._view(each)].forward[end].domain for each in ends}
        slid: dict[tuple[int, Contents], tuple[int, Contents, int]] = {}
        for level in range(last, 0, -1):
            for after, targets in useful[level].items():
                for earlier, contents, change, sources, reached in self._arrivals[level][after]:
                    if not targets & reached:
                        continue
                    if change is None:
                        slid[earlier, contents] = level, after, reached.bit_length() - 1
                    else:
                        sources &= choices.tables[self._view(contents)].backward[change].image(targets)
                    useful[earlier][contents] = useful[earlier].get(contents, 0) | sources
        level, [contents], control = 0, useful[0], 0
        path: list[int] = []
        while level < last:
            if (level, contents) in slid:
                level, contents, control = slid[level, contents]
                continue
            level += 1
            for guesses, step, following in choices.options(control, self._view(contents)):
                if isinstance(step, Fate):
                    continue
                if useful[level].get(after := self._changed(contents, step), 0) >> following & 1:
                    contents, control = after, following
                    path += guesses
                    break
        # The guesses that have only been looked at are no part of the path.
        return path[: len(path) - len(choices.controls[control][1])]
