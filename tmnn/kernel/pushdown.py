"""Deciding whether a pushdown automaton accepts a word, in cubic time, even if it can push for ever.

This is Earley's method, on an automaton in place of a grammar. What happens while a symbol lies buried on the
stack does not depend on that symbol. So all the paths that bury something at one place in the input, and go
on with the same `Head`, share one `Frame`, which lists what each of them buried. When a path pops down that
far, it goes on once for each entry of the list. A pushing cycle only makes a frame list itself.

The table has a `Column` for each prefix of the input. Each entry keeps the cheapest path to it from the start
of its frame, and entries are taken cheapest first, as in Dijkstra's algorithm. So the accepting path is the
very one that a breadth-first search would find.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from tmnn import limits
from tmnn.kernel.controls import Controls, PathEnd
from tmnn.kernel.transitions import EMPTY
from tmnn.machine.cases import members
from tmnn.model.guesses import SearchResult
from tmnn.model.tapes import Stop

INPUT = 1
_NOTHING = chr(EMPTY)
# What Python needs to keep one path in a frame, apart from its guesses.
_BYTES_FOR_A_PATH = 250

# These two are plain tuples, since named ones take several times as long to make.
# A set of controls, the next symbols of the input, and the top symbols of the stack. The controls differ only
# in guesses that they have seen and not used. A head can take a step once it has a full view of both stacks.
Head = tuple[int, str, str]
# A path's steps and its guesses. The cheaper of two paths is the shorter, or else the first in order.
Path = tuple[int, str]

_NO_STEPS: Path = (0, "")
# The head of a path that has stopped. It goes down through its frames only to add up the whole path.
_STOPPED: Head = (0, "", "")


class NotPushdownError(Exception):
    """The automaton looks at several stacks beside its input, or puts symbols back on that."""


class Frame:
    """`buried[symbols][frame]` is the cheapest path that came here from that frame, burying those symbols."""

    __slots__ = ("buried",)

    def __init__(self) -> None:
        self.buried: dict[str, dict[Frame, Path]] = {}


Entries = dict[Head, dict[Frame, Path]]


class Column(NamedTuple):
    """What is known after a prefix of the input, whatever follows it.

    The `waiting` entries need the next symbol, and the `halted` ones have rejected in this column. `accepted`
    is the cheapest path that has accepted so far. `entries` and `size`, in bytes, are totals for the prefix.
    A column that `is_full` has reached the limit on memory, and is unfinished.
    """

    waiting: Entries
    halted: Entries
    accepted: Path | None = None
    entries: int = 0
    size: int = 0
    is_full: bool = False


class Chart:
    """Makes the columns for one automaton. A column never changes, so words can share those of a prefix.

    Symbols and guesses are given as `Numbering` encodes them. A path of over `max_steps` may be exponentially
    long, so its guesses are not kept. The methods raise `ViewWidenedError` as `Controls` does.
    """

    def __init__(self, automaton: Controls, max_steps: int) -> None:
        self._automaton, self._depth, self._max_steps = automaton, automaton.depth, max_steps
        self._most_bytes = limits.SEARCH_BYTES.most
        # The one stack that it looks at beside its input, or -1 if there is none.
        self._own, *others = [stack for stack in automaton.watched if stack != INPUT] or [-1]
        if others:
            raise NotPushdownError
        self._moves: dict[Head, list[tuple[str, Head | PathEnd, str]]] = {}
        # The bottom of the stack can be popped any number of times.
        self._bottom = Frame()
        self._bottom.buried[_NOTHING] = {self._bottom: _NO_STEPS}

    def decide(self, stacks: Sequence[str], report: Callable[[int], None]) -> SearchResult:
        """The answer for a run from these stacks. A rejection comes with a path that reads furthest."""
        column, halted, furthest = self.first(stacks), {}, 0
        for read, symbol in enumerate([*stacks[INPUT], ""], 1):
            column = self.after(column, symbol) if symbol else self.last(column)
            if column.is_full:
                return SearchResult(Stop.LIMIT, None, column.entries, error=limits.SEARCH_BYTES.message)
            for (_, ahead, _), paths in column.halted.items():
                if (place := read - (not symbol) - len(ahead.rstrip(_NOTHING))) >= furthest:
                    halted, furthest = paths, place
            report(read)
        if not column.accepted:
            path = self._closed(Column({}, {}), {_STOPPED: halted}).accepted
            guesses = path[1] if path and path[0] <= self._max_steps + 1 else None
            return SearchResult(Stop.REJECT, None, column.entries, guesses)
        # Loading counts as a step here, but not in the result.
        if column.accepted[0] > self._max_steps + 1:
            return SearchResult(Stop.LIMIT, self._max_steps, column.entries)
        return SearchResult(Stop.ACCEPT, column.accepted[0] - 1, column.entries, column.accepted[1])

    def first(self, stacks: Sequence[str] = ()) -> Column:
        """The column before any input, for a run that starts with these stacks."""
        frame = self._bottom
        for symbol in reversed(dict(enumerate(stacks)).get(self._own, "")):
            below, frame = frame, Frame()
            frame.buried[symbol] = {below: _NO_STEPS}
        # The set of controls is 1, whose only member is the start.
        return self._closed(Column({}, {}), {(1, "", ""): {frame: _NO_STEPS}})

    def after(self, column: Column, symbol: str) -> Column:
        """The column for one more symbol."""
        waiting = column.waiting.items()
        return self._closed(column, {(now, ahead + symbol, top): each for (now, ahead, top), each in waiting})

    def last(self, column: Column) -> Column:
        """The column for the end of the input, whose `accepted` is the answer."""
        return self._closed(column, column.waiting, at_end=True)

    def _closed(self, before: Column, seeds: Entries, *, at_end: bool = False) -> Column:
        """The column that holds these entries, and all that they lead to without reading on."""
        waiting: Entries = defaultdict(dict)
        halted: Entries = defaultdict(dict)
        agenda, depth, entries = _Agenda(before.size), self._depth, 0
        for head, paths in seeds.items():
            agenda.add(head, paths)
        while agenda.queue:
            path, _, head, frame = heappop(agenda.queue)
            if path is not agenda.best[head][frame]:
                continue
            entries += 1
            if agenda.size + self._automaton.bytes_kept + _BYTES_FOR_A_PATH * entries > self._most_bytes:
                return Column({}, {}, is_full=True)
            controls, ahead, top = head
            steps, guesses = path = path if path[0] <= self._max_steps + 1 else (path[0], "")
            if len(top) < depth:
                agenda.pop_down(head, frame, path)
            elif len(ahead) < depth and at_end:
                agenda.add((controls, ahead.ljust(depth, _NOTHING), top), {frame: path})
            elif len(ahead) < depth:
                waiting[head][frame] = path
            elif len(agenda.best[head]) > 1 and frame is not agenda.frames.get(head):
                # A frame with nothing buried lets the head take its steps once for all the frames that it is
                # met in. That makes an ambiguous grammar several times faster.
                agenda.bury("", head, frame, path)
            else:
                for guess, following, symbols in self._moves.get(head) or self.moves_of(head):
                    if following is PathEnd.ACCEPTED:
                        agenda.add(_STOPPED, {frame: path})
                    elif isinstance(following, PathEnd):
                        halted[head][frame] = path
                    elif symbols:
                        agenda.bury(symbols, following, frame, (steps + 1, guesses + guess))
                    else:
                        agenda.add(following, {frame: path}, 1, guess)
        accepted = min(filter(None, [before.accepted, agenda.best[_STOPPED].get(self._bottom)]), default=None)
        return Column(waiting, halted, accepted, before.entries + entries, agenda.size)

    def moves_of(self, head: Head) -> list[tuple[str, Head | PathEnd, str]]:
        """For each step that a head can take: the guesses that it uses, the next head, and what it buries.

        A change to any stack but the input and the automaton's own is ignored, since nothing looks there.
        """
        automaton, depth, (controls, ahead, top) = self._automaton, self._depth, head
        view = tuple((ahead if stack == INPUT else top)[:depth] for stack in automaton.watched)
        ends: set[PathEnd] = set()
        reached: dict[tuple[str, str, str], int] = defaultdict(int)
        for control in members(controls):
            for guesses, change, following in automaton.options(control, view):
                if isinstance(change, PathEnd):
                    ends.add(change)
                    continue
                stacks = {INPUT: ahead, self._own: top}
                for stack, pops, pushes in change:
                    if stack in stacks:
                        stacks[stack] = "".join(map(chr, reversed(pushes))) + stacks[stack][pops:]
                        if pops > depth or stacks[INPUT][depth:].strip(_NOTHING):
                            raise NotPushdownError
                seen = automaton.controls[control][1] + guesses
                used = "".join(map(chr, seen[: len(seen) - len(automaton.controls[following][1])]))
                reached[used, stacks[INPUT][:depth], stacks[self._own]] |= 1 << following
        if PathEnd.FAULT in ends:
            raise NotPushdownError
        moves = self._moves[head] = [("", end, "") for end in ends]
        for (used, unread, own), after in reached.items():
            moves.append((used, (after, unread, own[:depth]), own[depth:]))
        return moves


class _Agenda:
    """The entries of a column while it is being made. `size` is the bytes that frames have taken so far."""

    def __init__(self, size: int) -> None:
        self.size, self._order = size, count()
        self.best: Entries = defaultdict(dict)
        self.queue: list[tuple[Path, int, Head, Frame]] = []
        # The frames that begin in this column, and for each frame the heads that have popped down to it.
        self.frames: dict[Head, Frame] = {}
        self._popped: dict[Frame, dict[Head, Path]] = defaultdict(dict)

    def add(self, head: Head, paths: Mapping[Frame, Path], steps: int = 0, guesses: str = "") -> None:
        """Offer each of these paths, continued by so many steps and guesses, as a way to the head."""
        known = self.best[head]
        for frame, (earlier_steps, earlier_guesses) in paths.items():
            rival = known.get(frame)
            if rival and rival[0] < earlier_steps + steps:
                continue  # This spares joining the guesses.
            path = earlier_steps + steps, earlier_guesses + guesses
            if not rival or path < rival:
                known[frame] = path
                heappush(self.queue, (path, next(self._order), head, frame))

    def bury(self, symbols: str, head: Head, below: Frame, path: Path) -> None:
        """Go on in the head's own frame, with these symbols and the frame `below` underneath."""
        if not (frame := self.frames.get(head)):
            frame = self.frames[head] = Frame()
            self.add(head, {frame: _NO_STEPS})
        paths = frame.buried.setdefault(symbols, {})
        if below not in paths or path < paths[below]:
            paths[below] = path
            self.size += _BYTES_FOR_A_PATH + len(path[1])
            for popped, rest in self._popped[frame].items():
                self.add(_uncovering(popped, symbols), {below: path}, *rest)

    def pop_down(self, head: Head, frame: Frame, path: Path) -> None:
        """Go on with each thing that is buried under the frame, now or later."""
        self._popped[frame][head] = path
        for symbols, paths in frame.buried.items():
            self.add(_uncovering(head, symbols), paths, *path)


def _uncovering(head: Head, symbols: str) -> Head:
    """The head once it has popped down to these buried symbols."""
    controls, ahead, top = head
    return (controls, ahead, top + symbols) if controls else _STOPPED
