"""Deciding many words of one pushdown automaton.

This is the table of `kernel/pushdown.py`, which explains frames, without the paths. Finding the shortest path
is most of that one's work, and a comparison needs only verdicts, for thousands of words.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tmnn.checking.comparing.defaults import own_stacks
from tmnn.machine.automaton import POP, Top
from tmnn.machine.pda import Pda
from tmnn.machine.translations import to_pda
from tmnn.machine.turing import Machine

# This lies under the stack, and is never popped. No real symbol is a line's end.
BOTTOM = "\n"
# This holds all the short words of a comparison, and the prefixes of its long ones.
_PREFIXES_KEPT = 2**15
# Steps that leave no choice are joined, up to this many, since they may run in a circle.
_STEPS_JOINED = 20

# A state, or None once the automaton has accepted; the next symbol of the input, which is the blank at its
# end; and the top symbols of the stack, top first. Either string is empty once it has been used up.
Head = tuple[str | None, str, str]


class _BareFrame:
    """`buried` has the symbols that may lie underneath, each with the frame that they were buried in."""

    def __init__(self) -> None:
        self.buried: set[tuple[str, _BareFrame]] = set()


class Prefix(NamedTuple):
    """The entries that wait for the next symbol, and the `work` so far. If it `has_accepted`, none do."""

    waiting: list[tuple[Head, _BareFrame]]
    has_accepted: bool
    work: int


class PushdownLanguage:
    """The words of an automaton that only pops its input. Those with a common prefix share the work on it."""

    def __init__(self, machine: Machine | Pda) -> None:
        """A finite automaton has no stack of its own, so it is given stack 0, which it never reads."""
        self.pda, self._own = to_pda(machine), min(own_stacks(machine) or [0])
        self.steps = cache(lambda *head: list(self._steps(*head)))
        self._leaps = cache(lambda head: list(self._joined_steps(head, _STEPS_JOINED)))
        self.prefix = lru_cache(_PREFIXES_KEPT)(self._prefix)
        self.accepts = lru_cache(_PREFIXES_KEPT)(self._accepts)

    def position(self, word: str) -> Hashable:
        """What decides how it goes on after this word: the word itself, unless its verdict is settled."""
        prefix = self.prefix(word)
        return word if prefix.waiting else prefix.has_accepted

    def _accepts(self, word: str) -> bool:
        return self._after(self.prefix(word), self.pda.blank).has_accepted

    def _prefix(self, word: str) -> Prefix:
        """The table after this word, made from that of the word without its last symbol, which is cached."""
        if word:
            return self._after(self.prefix(word[:-1]), word[-1])
        return Prefix([((self.pda.start, "", BOTTOM), _BareFrame())], False, 0)

    def _steps(self, state: str, ahead: str, top: str) -> Iterator[Head]:
        """The head after each rule that applies, or the accepting head if it stops here and accepts."""
        pda = self.pda
        # These are the tops that the rules see: that of its own stack, and that of stack 1, the input.
        tops = {self._own: pda.blank if top == BOTTOM else top, 1: ahead}
        rules = [r for r in pda.rules_by_state[state] if all(tops[each] in r.reads[each] for each in tops)]
        if not rules and pda.verdict(state) == "accept":
            yield None, ahead, top
        for rule in rules if pda.nondeterministic else rules[:1]:
            pop, push = rule.effects[self._own]
            pushed = "".join(tops[each.stack] if isinstance(each, Top) else each for each in push[::-1])
            is_read = rule.effects[1] == POP and ahead != pda.blank
            yield rule.next, "" if is_read else ahead, pushed + ("" if pop and top != BOTTOM else top)

    def _joined_steps(self, head: Head, most: int) -> Iterator[Head]:
        """Where each step leads, with up to so many after it that leave no choice, unless those reject.

        A production is pushed a symbol at a time, and most fail at once, so this spares most entries.
        """
        for state, ahead, pushed in self.steps(*head[:2], head[2][0]):
            following = state, ahead, (top := pushed + head[2][1:])
            is_forced = most and all(following) and len(self.steps(state, ahead, top[0])) <= 1
            yield from self._joined_steps(following, most - 1) if is_forced else [following]

    def _after(self, before: Prefix, symbol: str) -> Prefix:
        """Give the waiting entries a symbol, and follow them until they need another.

        An entry is a head, and the frame under its top. `pending` grows while it is gone through.
        """
        if not before.waiting:
            return before
        pending = [((state, symbol, top), frame) for (state, _, top), frame in before.waiting]
        seen, waiting = set(), []
        # The frames that begin here, and for each frame the heads that have popped down to it.
        frames: dict[Head, _BareFrame] = defaultdict(_BareFrame)
        popped: dict[_BareFrame, list[Head]] = defaultdict(list)
        for entry in pending:
            if entry in seen:
                continue
            seen.add(entry)
            (state, ahead, top), frame = head, _ = entry
            if not top:
                # The top was popped, so go on with each thing that may be buried in this frame.
                popped[frame].append(head)
                pending += [((state, ahead, symbols), below) for symbols, below in frame.buried]
            elif not ahead:
                waiting.append(entry)
            else:
                for state, ahead, top in self._leaps(head):
                    if state is None:
                        return Prefix([], True, before.work)
                    following, symbols = (state, ahead, top[:1]), top[1:]
                    above = frames[following] if symbols else frame
                    pending.append((following, above))
                    if symbols:
                        # Heads that have popped down to this frame already go on with the new symbols too.
                        above.buried.add((symbols, frame))
                        pending += [((now, next_up, symbols), frame) for now, next_up, _ in popped[above]]
        return Prefix(waiting, False, before.work + len(pending))
