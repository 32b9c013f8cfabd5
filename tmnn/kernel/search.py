"""A breadth-first search of a stack automaton's configurations, over all its guesses (see `controls`).

Stacks share their lower parts, and equal stacks are one number. A step then takes the same time however deep
they are, and so does the test of whether a configuration has been met before.

Much of a pushdown automaton's work is to match its stack against the input. Such *forced pops* have no
choice and cannot run in a circle, so the search takes many at once and stores only where they end.

A pushdown automaton may have exponentially or endlessly many configurations. So if the search does not end
quickly, it hands such an automaton to `pushdown`, which is slower on easy words but always ends.

A *guess* is a symbol that picks one of the rules that apply, and the last two stacks are the tape of guesses.
A *control* is a state with the guesses that it has seen but not used. Controls are numbered, and a set of
them is the bits of an integer. *Contents* are all the other stacks, and a *view* is the few top symbols of
them that the automaton looks at. A *level* is a depth of the search. The first step only loads the input, as
a net's does, and is not counted in the result.

A `Change` has a triple for each stack that a step alters: the stack, how many symbols it pops, and those that
it then pushes, top last. A `Choice` is one step of a control: the guesses that it is the first to look at,
its change or else a `PathEnd`, and the next control's number.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from math import inf

from tmnn import limits
from tmnn.kernel.controls import Change, Choice, Controls, PathEnd, View, ViewWidenedError
from tmnn.kernel.pushdown import Chart, NotPushdownError
from tmnn.kernel.transitions import BLANK, EMPTY, Numbering
from tmnn.model.runs import SearchResult
from tmnn.model.tapes import Progress, Stacks, Stop

# What Python needs to keep each of these, rounded up.
_BYTES_FOR_A_CELL, _BYTES_FOR_AN_ARRIVAL, _BYTES_FOR_A_LEVEL = 220, 400, 300
_LEVELS_BETWEEN_REPORTS, _WIDE_LEVEL = 1_024, 256
# Forced pops stop at every cell whose number is a multiple of this. Two paths that have merged thus soon stop
# at the same cell, where the second is dropped.
_CELLS_BETWEEN_STOPS = 61
# A quick search stores this many arrivals for each symbol on the stacks, and this many more.
_QUICK_FOR_A_SYMBOL, _QUICK_SPARE = 16, 500

# The top cell of each stack.
Contents = tuple[int, ...]
# How the search came to some contents: the earlier level, the earlier contents, the change made to them, the
# set of controls before it, and the set after it. After forced pops, the change is None.
Arrival = tuple[int, Contents, Change | None, int, int]


class _NotQuickError(Exception):
    """A quick search has stored all that it may."""


def search(
    automaton: Controls,
    numbering: Numbering,
    stacks: Stacks,
    max_steps: int,
    progress: Progress | None = None,
    *,
    only_quick: bool = False,
) -> SearchResult:
    """Search for guesses that lead to acceptance within so many steps. The last two stacks are ignored.

    If some path cannot be followed, it might have accepted. The verdict is then not `reject` but
    `undecodable`, and the error says why. With `only_quick`, a search that is not quick gives `limit`.

    A `SearchResult` is the verdict, the steps, the number of configurations met, and the guesses of a path.
    """
    start = list(map(numbering.encode, stacks[:-2]))

    def report(steps: int) -> None:
        if progress:
            progress(steps, None)

    def attempt() -> SearchResult:
        """Try a quick search, then `pushdown`'s table, and if that does not apply, the whole search."""
        with suppress(_NotQuickError):
            most = _QUICK_SPARE + _QUICK_FOR_A_SYMBOL * sum(map(len, start))
            return _Search(automaton, most).run(start, max_steps, report)
        if only_quick:
            return SearchResult(Stop.LIMIT, None, 0)
        with suppress(NotPushdownError):
            # `Chart` is that table. It raises if the automaton turns out to be no pushdown automaton.
            return Chart(automaton, max_steps).decide(start, report)
        return _Search(automaton, inf).run(start, max_steps, report)

    while True:
        # Views start empty, and grow whenever the automaton looks further. The search then starts again.
        with suppress(ViewWidenedError):
            found = attempt()
            return found._replace(path=found.path and numbering.decode(found.path))


class _Search:
    """One search. A stack is a linked list of cells, and is known by the number of its top one.

    `_below[cell]` is the next cell down, and `_tops[cell]` the symbols that a view shows from that cell.
    Cell 0 is the empty stack, which lies below itself. `_seen` has the controls met over each contents.
    """

    def __init__(self, automaton: Controls, most_arrivals: float) -> None:
        """Begin with the empty stack as the only cell. After `most_arrivals` it raises `_NotQuickError`."""
        self._automaton, self._arrivals_left = automaton, most_arrivals
        self._tops, self._below = [chr(EMPTY) * automaton.depth], [0]
        self._cells: dict[tuple[int, int], int] = {}
        # For each level, how its contents were reached. Level 0 is before loading, so n + 1 is after n steps.
        self._arrivals: dict[int, dict[Contents, list[Arrival]]] = defaultdict(dict)
        self._seen: dict[Contents, int] = {}
        self._configurations = self._bytes = 0
        self._forced_pop = cache(partial(_forced_pop, automaton))

    def run(self, stacks: Sequence[str], max_steps: int, report: Callable[[int], None]) -> SearchResult:
        """Expand level after level, until a path accepts, nothing new is left, or a limit is reached.

        `stacks` are encoded, top first. A path that halts without accepting is kept to show with a rejection.
        A `fault` is the reason why some path could not be followed, and it rules out a rejection.
        """
        full = limits.SEARCH_BYTES.message
        if _BYTES_FOR_A_CELL * sum(map(len, stacks)) > limits.SEARCH_BYTES.most:
            return SearchResult(Stop.LIMIT, 0, 0, error=full)
        # This change pushes the given symbols on empty stacks.
        loading = tuple((stack, 0, tuple(map(ord, each[::-1]))) for stack, each in enumerate(stacks))
        # `entries` has the set of controls over each contents of this level. The set 1 has only the start.
        entries, level, steps = {self._changed((0,) * len(stacks), loading): 1}, 0, 0
        last_halt: tuple[int, list[Contents]] | None = None
        fault = None
        while True:
            if (ends := self._expand(level, entries, max_steps + 1)) is None:
                return SearchResult(Stop.LIMIT, steps, self._configurations, error=full)
            if PathEnd.ACCEPTED in ends:
                path = self._path(level, ends[PathEnd.ACCEPTED], PathEnd.ACCEPTED)
                return SearchResult(Stop.ACCEPT, steps, self._configurations, path)
            if PathEnd.HALTED in ends:
                last_halt = level, ends[PathEnd.HALTED]
            if PathEnd.FAULT in ends and not fault:
                fault = self._automaton.tables[self._view(ends[PathEnd.FAULT][0])].fault
            # `_arrivals` has a key for each level from 1 to this one, so any further key is a later level.
            exhausted = len(self._arrivals) == level
            if fault and (exhausted or level > max_steps):
                return SearchResult(Stop.UNDECODABLE, steps, self._configurations, error=fault)
            if exhausted:
                longest = last_halt and self._path(*last_halt, PathEnd.HALTED)
                return SearchResult(Stop.REJECT, steps, self._configurations, longest)
            if level > max_steps:
                return SearchResult(Stop.LIMIT, max_steps, self._configurations)
            entries = self._new_at(level := level + 1)
            steps = level - 1 if entries else steps
            if len(entries) > _WIDE_LEVEL or not level % _LEVELS_BETWEEN_REPORTS:
                report(steps)

    def _new_at(self, level: int) -> dict[Contents, int]:
        """For each contents reached at this level, the set of controls that are new there.

        Those are marked as seen, so that no later level expands them again.
        """
        entries, seen = {}, self._seen
        for contents, arrivals in self._arrivals[level].items():
            controls = before = seen.get(contents, 0)
            # The last field of an arrival is the set of controls that it reached.
            for arrival in arrivals:
                controls |= arrival[-1]
            if controls != before:
                seen[contents], entries[contents] = controls, controls ^ before
                self._configurations += entries[contents].bit_count()
        self._bytes += _BYTES_FOR_A_LEVEL
        return entries

    def _expand(
        self, level: int, entries: dict[Contents, int], last: int
    ) -> dict[PathEnd, list[Contents]] | None:
        """Take a step from each entry of a level, and store the arrivals at later levels.

        `entries` maps contents to a set of controls. Forced pops skip levels, but not past the `last`. The
        result has, for each way in which a path can end, the contents at which one ends on this level. It is
        None if the search has outgrown its memory.
        """
        automaton, most_bytes = self._automaton, limits.SEARCH_BYTES.most
        ends: dict[PathEnd, list[Contents]] = defaultdict(list)
        for contents, controls in entries.items():
            most = last - level if controls.bit_count() == 1 else 0  # Several controls are a choice already.
            length, after, reached = self._take_forced_pops(contents, controls, most)
            if length:
                self._arrive(level + length, after, (level, contents, None, controls, reached))
                self._configurations += length - 1
            else:
                for change, reached in automaton.step(controls, self._view(contents)):
                    if isinstance(change, PathEnd):
                        ends[change].append(contents)
                    else:
                        arrival = level, contents, change, controls, reached
                        self._arrive(level + 1, self._changed(contents, change), arrival)
            if self._bytes + automaton.bytes_kept + _BYTES_FOR_A_CELL * len(self._tops) > most_bytes:
                return None
        return ends

    def _arrive(self, level: int, contents: Contents, arrival: Arrival) -> None:
        """Store an arrival at this level and contents, if it reaches a control not yet seen there."""
        if arrival[-1] & ~self._seen.get(contents, 0):
            self._arrivals[level].setdefault(contents, []).append(arrival)
            # The estimate grows with the number of stacks, and with the width of the sets of controls.
            self._bytes += _BYTES_FOR_AN_ARRIVAL + 8 * len(contents) + len(self._automaton.controls) // 2
            self._arrivals_left -= 1
            if self._arrivals_left < 0:
                raise _NotQuickError

    def _take_forced_pops(self, contents: Contents, controls: int, most: int) -> tuple[int, Contents, int]:
        """Take up to `most` steps that only pop and have no choice.

        The result is how many there were, and the contents and the set of controls that they lead to.

        Unless `most` is 0, the set `controls` must have a single member.
        """
        cells, tops, length = list(contents), [self._tops[cell] for cell in contents], 0
        while length < most and (forced := self._forced_pop(controls, *tops)):
            popped, controls = forced
            for stack in popped:
                cell = cells[stack] = self._below[cells[stack]]
                tops[stack] = self._tops[cell]
            length += 1
            if not cell % _CELLS_BETWEEN_STOPS:
                break
        return length, tuple(cells), controls

    def _changed(self, contents: Contents, change: Change) -> Contents:
        """The stacks after a change. A push reuses any cell that has the same symbol over the same stack."""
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
        """The cell for a symbol on top of a stack. A blank that is dropped leaves the empty stack empty."""
        # Bottom blanks are dropped so that a head that walks off into the blanks meets the same stacks again.
        if (below, symbol) == (0, BLANK) and self._automaton.drops_blanks:
            return 0
        cell = self._cells[below, symbol] = len(self._tops)
        self._tops.append(chr(symbol) + self._tops[below][:-1])
        self._below.append(below)
        return cell

    def _view(self, contents: Contents) -> View:
        return tuple([self._tops[contents[stack]] for stack in self._automaton.watched])

    def _path(self, last: int, ends: list[Contents], end: PathEnd) -> str:
        """The guesses of a path that comes to this `end` at the level `last`, in one of the contents `ends`.

        Of all such paths, it is the first in the order of the guesses. A backward pass fills
        `useful[level][contents]` with the set of controls from which that end is reached. A forward pass then
        takes, at each step, the first option that stays among those.
        """
        automaton = self._automaton
        useful: dict[int, dict[Contents, int]] = defaultdict(dict)
        # In a view's table, `forward[end].domain` is the set of controls that end so, and
        # `backward[change].image(targets)` is the set of those that the change takes to one of `targets`.
        useful[last] = {each: automaton.tables[self._view(each)].forward[end].domain for each in ends}
        # Where forced pops lead from a level and contents: the level, the contents and the control.
        skips: dict[tuple[int, Contents], tuple[int, Contents, int]] = {}
        for level in range(last, 0, -1):
            for after, targets in useful[level].items():
                for earlier, contents, change, sources, reached in self._arrivals[level][after]:
                    if not targets & reached:
                        continue
                    if change is None:
                        # Forced pops reach a single control, whose number is the position of its bit.
                        skips[earlier, contents] = level, after, reached.bit_length() - 1
                    else:
                        sources &= automaton.tables[self._view(contents)].backward[change].image(targets)
                    useful[earlier][contents] = useful[earlier].get(contents, 0) | sources
        # Go forward from the start, which is the only contents at level 0.
        level, [contents], control = 0, useful[0], 0
        path: list[int] = []
        while level < last:
            if (level, contents) in skips:
                level, contents, control = skips[level, contents]
                continue
            level += 1
            for guesses, step, following in automaton.options(control, self._view(contents)):
                if isinstance(step, PathEnd):
                    continue
                if useful[level].get(after := self._changed(contents, step), 0) >> following & 1:
                    contents, control = after, following
                    path += guesses
                    break
        # A control is (state, guesses seen but not used), and those guesses are no part of the path.
        return "".join(map(chr, path[: len(path) - len(automaton.controls[control][1])]))


def _forced_pop(automaton: Controls, only: int, *tops: str) -> tuple[list[int], int] | None:
    """The step of a control that has no choice, looks at no new guess and only pops, or else None.

    `only` is the set of just that control, and `tops` has what a view would show of each stack. The result is
    the stacks to pop, each listed once for each pop, and the set of the next control.
    """
    match automaton.options(only.bit_length() - 1, tuple([tops[s] for s in automaton.watched])):
        case [Choice((), tuple(change), following)] if change and not any(pushes for *_, pushes in change):
            return [stack for stack, pops, _ in change for _ in range(pops)], 1 << following
    return None
