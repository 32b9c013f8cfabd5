"""Deciding whether a pushdown automaton accepts a word, in cubic time, even if it can push for ever.

This is Earley's method, on an automaton in place of a grammar. What happens while a symbol lies buried on the
stack does not depend on that symbol. So all the paths that bury something at one place in the input, and go
on with the same `Head`, share one `StackFrame`, which lists what each of them buried. When a path pops
down that far, it goes on once for each entry of the list. A pushing cycle only makes a frame list itself.

The table has a column for each prefix of the input. Each entry keeps the cheapest path to it from the start
of its frame, and entries are taken cheapest first, as in Dijkstra's algorithm. So the accepting path is the
very one that a breadth-first search would find.

The automaton comes as `Controls` (see `controls`). A *guess* is a symbol that picks one of the rules that
apply, and a *control* is a state with the guesses that it has seen but not used. A set of controls is the
bits of an integer. A step depends only on the *view*: the top `depth` symbols of the input and of the stack.
What is pushed down out of the view is *buried*. A path's first step only loads the input.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from tmnn import limits
from tmnn.kernel.controls import Controls, PathEnd
from tmnn.kernel.transitions import EMPTY
from tmnn.machine.cases import members
from tmnn.model.runs import SearchResult
from tmnn.model.tapes import Stop

INPUT = 1
# What is read after the input's end, and on an empty stack.
NOTHING = chr(EMPTY)
# What Python needs to keep one path in a frame, apart from its guesses.
_BYTES_FOR_A_PATH = 250

# These two are plain tuples, since named ones take several times as long to make.
# A control, the next symbols of the input, and the top symbols of the stack, top first. A head can take a
# step once it has a full view of both. In a `Chart` the control is a set of them, which differ only in
# guesses that they have seen and not used.
Head = tuple[Any, str, str]
# A path's steps and its guesses. The cheaper of two paths is the shorter, or else the first in order.
Path = tuple[int, str]
# For each step that a head can take: the guesses that it uses, the next head or the path's end, and the
# symbols that it buries under that head's top.
Moves = list[tuple[str, Head | PathEnd, str]]

NO_STEPS: Path = (0, "")
# The head of a path that has stopped. It goes down through its frames only to add up the whole path.
STOPPED: Head = (0, "", "")


class NotPushdownError(Exception):
    """The automaton looks at several stacks beside its input, or puts symbols back on that."""


class StackFrame:
    """`buried[symbols][frame]` is the cheapest path that came here from that frame, burying those symbols."""

    __slots__ = ("buried",)

    def __init__(self) -> None:
        self.buried: dict[str, dict[StackFrame, Path]] = {}


# For each head, and each frame that it is met in, the cheapest path to it from the start of that frame.
Entries = dict[Head, dict[StackFrame, Path]]


class Chart:
    """Makes the table for one automaton and one word.

    Symbols and guesses are given as `Numbering` encodes them. A path of over `max_steps` may be exponentially
    long, so its guesses are not kept. If the automaton looks outside its view, `Controls` widens the view and
    raises `ViewWidenedError`, and the caller must start again with a new chart.
    """

    def __init__(self, automaton: Controls, max_steps: int) -> None:
        """Raises `NotPushdownError` if the automaton looks at more than one stack beside its input."""
        self._automaton, self._depth, self._max_steps = automaton, automaton.depth, max_steps
        # The one stack that it looks at beside its input, or -1 if there is none.
        self._work_stack, *others = [stack for stack in automaton.watched if stack != INPUT] or [-1]
        if others:
            raise NotPushdownError

    def decide(self, stacks: Sequence[str], report: Callable[[int], None]) -> SearchResult:
        """Whether some path accepts from these stacks, whose tops come first.

        One column is closed for each symbol of the input, and hands its `waiting` entries to the next.
        `accepted` collects each column's cheapest accepting path. A rejection comes with a path that reads
        furthest before it halts. `report` is told how many columns are done.

        A `SearchResult` takes the verdict, the steps, the count of entries, and the guesses of the path.
        """
        # The bottom of the stack can be popped any number of times.
        frame = bottom = StackFrame()
        bottom.buried[NOTHING] = {bottom: NO_STEPS}
        # Each symbol that the stack starts with is buried in a frame of its own, from the bottom up.
        for symbol in reversed(dict(enumerate(stacks)).get(self._work_stack, "")):
            below, frame = frame, StackFrame()
            frame.buried[symbol] = {below: NO_STEPS}
        # The set of controls is 1, whose only member is the start.
        waiting: Entries = {(1, "", ""): {frame: NO_STEPS}}
        accepted, halted, furthest = list[Path](), dict[StackFrame, Path](), 0
        # Loading counts as a step here, but not in the result. `size` is the bytes that all frames take.
        most, moves_of, entries, size = self._max_steps + 1, cache(self._moves_of), 0, 0
        # There is a column for each symbol of the input, and a last one, with no symbol, for its end.
        for read, symbol in enumerate([*stacks[INPUT], ""], 1):
            room = limits.SEARCH_BYTES.most - self._automaton.bytes_kept - size
            fits = (column := Column(waiting, symbol)).close(moves_of, self._depth, most, room)
            waiting, entries, size = column.waiting, entries + column.entries, size + column.size
            if not fits:
                return SearchResult(Stop.LIMIT, None, entries, error=limits.SEARCH_BYTES.message)
            # An accepting path is whole once it has gone down to the bottom frame.
            accepted += filter(None, [column.best[STOPPED].get(bottom)])
            # Keep the halted paths that have consumed the most input. `read` also counts the symbols in
            # `ahead`, which are only seen, and the last column, which has no symbol.
            for (_, ahead, _), paths in column.halted.items():
                if (place := read - (not symbol) - len(ahead.rstrip(NOTHING))) >= furthest:
                    halted, furthest = paths, place
            report(read)
        if not accepted:
            # Pop the halted paths down to the bottom frame, which adds up their steps and guesses.
            (column := Column({STOPPED: halted}, "")).close(moves_of, self._depth, most)
            steps, guesses = column.best[STOPPED].get(bottom, (most + 1, ""))
            return SearchResult(Stop.REJECT, None, entries, guesses if steps <= most else None)
        steps, guesses = min(accepted)
        if steps > most:
            return SearchResult(Stop.LIMIT, self._max_steps, entries)
        return SearchResult(Stop.ACCEPT, steps - 1, entries, guesses)

    def _moves_of(self, head: Head) -> Moves:
        """The steps that a head with a full view can take, over all its controls.

        A change to any stack but the input and the automaton's own is ignored, since nothing looks there.
        Controls that use the same guesses and leave the same stacks are joined into one next head.
        """
        automaton, depth, (controls, ahead, top) = self._automaton, self._depth, head
        view = tuple((ahead if stack == INPUT else top)[:depth] for stack in automaton.watched)
        ends: set[PathEnd] = set()
        # The keys are the guesses used, the input ahead and the stack's top. The values are sets of next
        # controls.
        reached: dict[tuple[str, str, str], int] = defaultdict(int)
        for control in members(controls):
            # Each option is a step: its `change` to the stacks or else a `PathEnd`, and the next control.
            for guesses, change, following in automaton.options(control, view):
                if isinstance(change, PathEnd):
                    ends.add(change)
                    continue
                stacks = {INPUT: ahead, self._work_stack: top}
                # `pops` is a count, and `pushes` has the numbers of the symbols, with the new top last.
                for stack, pops, pushes in change:
                    if stack in stacks:
                        stacks[stack] = "".join(map(chr, reversed(pushes))) + stacks[stack][pops:]
                        # The table cannot follow a pop below the view, or symbols put back on the input.
                        if pops > depth or stacks[INPUT][depth:].strip(NOTHING):
                            raise NotPushdownError
                # `controls[n]` is (state, unused guesses), and `guesses` are those that this step is the
                # first to see. The step used all of both, but for those that the next control still has.
                seen = automaton.controls[control][1] + guesses
                used = "".join(map(chr, seen[: len(seen) - len(automaton.controls[following][1])]))
                reached[used, stacks[INPUT][:depth], stacks[self._work_stack]] |= 1 << following
        # A FAULT is a step that `Controls` cannot follow, so no table can be made.
        if PathEnd.FAULT in ends:
            raise NotPushdownError
        moves: Moves = [("", end, "") for end in ends]
        for (used, unread, stack_top), after in reached.items():
            moves.append((used, (after, unread, stack_top[:depth]), stack_top[depth:]))
        return moves


class Column:
    """The entries for one prefix of the input. An entry is a head in a frame, with the cheapest path to it.

    The `waiting` entries need the next symbol, and the `halted` ones have rejected. If a path has accepted,
    `best` has the head `STOPPED`. `entries` counts those taken, and `size` is the bytes of the new frames.
    """

    def __init__(self, before: Entries, symbol: str) -> None:
        """Begin with the entries that waited for this symbol. It is empty once the input has ended."""
        self.size, self.entries, self._order, self._is_last = 0, 0, count(), not symbol
        self.best: Entries = defaultdict(dict)
        self.waiting: Entries = defaultdict(dict)
        self.halted: Entries = defaultdict(dict)
        # A heap, cheapest path first. The number from `_order` settles ties, as frames have no order.
        self._queue: list[tuple[Path, int, Head, StackFrame]] = []
        # The frames that begin in this column, and for each frame the heads that have popped down to it.
        self._frames: dict[Head, StackFrame] = {}
        self._popped: dict[StackFrame, dict[Head, Path]] = defaultdict(dict)
        for (controls, ahead, top), paths in before.items():
            self._add((controls, ahead + symbol, top), paths)

    def close(self, moves_of: Callable[[Head], Moves], depth: int, longest: int, room: float = inf) -> bool:
        """Add all that the entries lead to without reading on. False if that takes over `room` bytes.

        A head needs `depth` symbols of the input and of the stack to take a step. The guesses of a path of
        over `longest` are not kept.

        A head that lacks symbols of the stack uncovers what its frame has buried. One that lacks input waits
        for the next column, or after the input's end is filled up with NOTHING. Any other takes its steps.
        `longest` counts steps.
        """
        while self._queue:
            path, _, head, frame = heappop(self._queue)
            # A queued entry is out of date if a cheaper path to it has been found since.
            if path is not self.best[head][frame]:
                continue
            self.entries += 1
            if self.size + _BYTES_FOR_A_PATH * self.entries > room:
                return False
            controls, ahead, top = head
            steps, guesses = path = path if path[0] <= longest else (path[0], "")
            if len(top) < depth:
                # Go on with each thing that is buried under the frame, now or later.
                self._popped[frame][head] = path
                for symbols, paths in frame.buried.items():
                    self._add(_uncovering(head, symbols), paths, *path)
            elif len(ahead) < depth and self._is_last:
                self._add((controls, ahead.ljust(depth, NOTHING), top), {frame: path})
            elif len(ahead) < depth:
                self.waiting[head][frame] = path
            elif len(self.best[head]) > 1 and frame is not self._frames.get(head):
                # A frame with nothing buried lets the head take its steps once for all the frames that it is
                # met in. That makes an ambiguous grammar several times faster.
                self._bury("", head, frame, path)
            else:
                for guess, following, symbols in moves_of(head):
                    if following is PathEnd.ACCEPTED:
                        self._add(STOPPED, {frame: path})
                    elif isinstance(following, PathEnd):
                        self.halted[head][frame] = path
                    elif symbols:
                        self._bury(symbols, following, frame, (steps + 1, guesses + guess))
                    else:
                        self._add(following, {frame: path}, 1, guess)
        return True

    def _add(self, head: Head, paths: Mapping[StackFrame, Path], steps: int = 0, guesses: str = "") -> None:
        """Offer each of these paths, continued by so many steps and guesses, as a way to the head.

        `paths` has a path for each frame. One that beats the best known there is kept, and queued.
        """
        known = self.best[head]
        for frame, (earlier_steps, earlier_guesses) in paths.items():
            # An ambiguous grammar spends most of its time here, so guesses are joined only to settle a tie.
            total, rival = earlier_steps + steps, known.get(frame)
            if not rival or total < rival[0] or (total == rival[0] and earlier_guesses + guesses < rival[1]):
                path = known[frame] = total, earlier_guesses + guesses
                heappush(self._queue, (path, next(self._order), head, frame))

    def _bury(self, symbols: str, head: Head, below: StackFrame, path: Path) -> None:
        """Go on in the head's own frame, noting that `path` came there from `below` and buried the symbols.

        Only the first path to come here makes the frame, and starts the head in it. Later ones share that
        work.
        """
        if not (frame := self._frames.get(head)):
            frame = self._frames[head] = StackFrame()
            self._add(head, {frame: NO_STEPS})
        paths = frame.buried.setdefault(symbols, {})
        if below not in paths or path < paths[below]:
            paths[below] = path
            self.size += _BYTES_FOR_A_PATH + len(path[1])
            # Heads that have already popped down to this frame go on with the new symbols too.
            for popped, rest in self._popped[frame].items():
                self._add(_uncovering(popped, symbols), {below: path}, *rest)


def _uncovering(head: Head, symbols: str) -> Head:
    """The head once it has popped down to these buried symbols."""
    controls, ahead, top = head
    return (controls, ahead, top + symbols) if head != STOPPED else head
