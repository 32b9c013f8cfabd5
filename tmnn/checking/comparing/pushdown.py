"""Deciding many words of one pushdown automaton.

This is the table of `kernel/pushdown.py`, which explains heads and frames, without the paths. Finding the
shortest path is most of that one's work, and a comparison needs only verdicts, for thousands of words.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tmnn.kernel.controls import PathEnd
from tmnn.kernel.direct import Direct
from tmnn.kernel.pushdown import INPUT, NOTHING, Chart, Head
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_guessing

# This holds all the short words of a comparison, and the prefixes of its long ones.
_PREFIXES_KEPT = 2**15
# Steps that leave no choice are joined, up to this many, since they may run in a circle.
_STEPS_JOINED = 20


class _BareFrame:
    """`buried` has the symbols that may lie underneath, each with the frame that they were buried in."""

    __slots__ = ("buried",)

    def __init__(self) -> None:
        self.buried: set[tuple[str, _BareFrame]] = set()


_Entry = tuple[Head, _BareFrame]


class Prefix(NamedTuple):
    """The entries that wait for the next symbol, and the `work` so far. If it `has_accepted`, none do."""

    waiting: list[_Entry]
    has_accepted: bool
    work: int


class PushdownLanguage:
    """The words of an automaton that only pops its input. Those with a common prefix share the work on it."""

    def __init__(self, pda: Pda) -> None:
        """Set up the automaton's moves, and caches for them, for prefixes and for verdicts."""
        direct = Direct(to_guessing(pda))
        # The rules tell where it will look, so no view has to be widened while words share their prefixes.
        direct.controls.widen([INPUT, *(pda.own_stacks or ())], 1)
        self._steps, self._encode = Chart(direct.controls, max_steps=0).moves_of, direct.numbering.encode
        self._moves = cache(lambda head: list(self._moves_of(head)))
        self.prefix = lru_cache(_PREFIXES_KEPT)(self._prefix)
        self.accepts = lru_cache(_PREFIXES_KEPT)(self._accepts)

    def position(self, word: str) -> Hashable:
        """What decides how it goes on after this word: the word itself, unless its verdict is settled."""
        prefix = self.prefix(word)
        return word if prefix.waiting else prefix.has_accepted

    def _accepts(self, word: str) -> bool:
        """Whether it accepts once the word is followed by `NOTHING`, the end of the input."""
        return self._after(self.prefix(word), NOTHING).has_accepted

    def _prefix(self, word: str) -> Prefix:
        """The table after this word, made from that of the word without its last symbol, which is cached."""
        if word:
            return self._after(self.prefix(word[:-1]), self._encode(word[-1]))
        bottom = _BareFrame()
        bottom.buried.add((NOTHING, bottom))
        # The set of controls is 1, whose only member is the start.
        return self._after(Prefix([((1, "", ""), bottom)], False, 0), "")

    def _moves_of(self, head: Head) -> Iterator[tuple[Head | PathEnd, str]]:
        """Where each step leads that does not reject, with the forced steps after it, and what they bury.

        A production is pushed a symbol at a time, and most fail at once, so this spares most entries.
        """
        for _, following, symbols in self._steps(head):
            for _ in range(_STEPS_JOINED):
                if isinstance(following, PathEnd) or not all(following) or len(self._steps(following)) != 1:
                    break
                ((_, following, above),) = self._steps(following)
                symbols = above + symbols
            if following is PathEnd.ACCEPTED or not isinstance(following, PathEnd):
                yield following, symbols

    def _after(self, before: Prefix, symbol: str) -> Prefix:
        """Give the waiting entries a symbol, and follow them until they need another.

        A head is a set of controls, the input symbol `ahead`, and the `top` of the stack. Either of the last
        two is empty once it has been used up. `pending` is a work list, which grows while it is gone through.
        """
        if not before.waiting:
            return before
        pending = [((controls, symbol, top), frame) for (controls, _, top), frame in before.waiting]
        seen: set[_Entry] = set()
        waiting: list[_Entry] = []
        # The frames that begin here, and for each frame the heads that have popped down to it.
        frames: dict[Head, _BareFrame] = defaultdict(_BareFrame)
        popped: dict[_BareFrame, list[Head]] = defaultdict(list)
        for entry in pending:
            if entry in seen:
                continue
            seen.add(entry)
            head, frame = entry
            controls, ahead, top = head
            if not top:
                # The top was popped, so go on with each thing that may be buried in this frame.
                popped[frame].append(head)
                pending += [((controls, ahead, symbols), below) for symbols, below in frame.buried]
            elif not ahead and symbol == NOTHING:
                # Past the end of the input, every further symbol is `NOTHING` too.
                pending.append(((controls, symbol, top), frame))
            elif not ahead:
                waiting.append(entry)
            else:
                for following, symbols in self._moves(head):
                    if isinstance(following, PathEnd):
                        # The only end that `_moves` gives is acceptance.
                        return Prefix([], True, before.work)
                    above = frames[following] if symbols else frame
                    pending.append((following, above))
                    if symbols:
                        # Heads that have popped down to this frame already go on with the new symbols too.
                        above.buried.add((symbols, frame))
                        pending += [((now, next_up, symbols), frame) for now, next_up, _ in popped[above]]
        return Prefix(waiting, False, before.work + len(pending))
