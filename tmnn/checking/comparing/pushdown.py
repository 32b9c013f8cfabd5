"""Deciding many words of one pushdown automaton, by Earley's method.

A *head* is a state, the next symbol of the input, and the top of the stack. The symbol is "" once it has been
read, the top is "" once it has been popped, and the state is None once the automaton has accepted. What a
step pushes under the new top is *buried*, and does not matter until that top is popped. So all the paths that
go on with the same head at the same place in the input share one *frame*, which lists what each buried. An
*entry* is a head in a frame, and a *column* has the entries for one prefix of the word.

This is the table of `kernel/pushdown.py` without the paths. Keeping the cheapest path to each entry would
make grading much slower.

A column depends only on a prefix of the word, so the thousands of words of a comparison share most of theirs.
Only verdicts are wanted, so the steps come straight from the rules.
"""

import gc
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tmnn.checking.comparing.defaults import own_stacks
from tmnn.kernel.pushdown import Head
from tmnn.machine.automaton import POP, Top
from tmnn.machine.machine import AnyMachine
from tmnn.machine.translations import to_pda

# This lies under the stack, and is never popped. No real symbol is a line's end.
BOTTOM = "\n"
# This holds all the short words of a comparison, and the prefixes of its long ones.
_PREFIXES_KEPT = 2**15
# Steps that leave no choice are joined, up to this many, since they may run in a circle.
_STEPS_JOINED = 20


class _Frame:
    """`buried` has the symbols that may lie underneath, each with the frame that they were buried in."""

    def __init__(self) -> None:
        self.buried: set[tuple[str, _Frame]] = set()


class Prefix(NamedTuple):
    """The entries that wait for the next symbol: none after accepting. `work` counts all entries so far."""

    waiting: list[tuple[Head, _Frame]]
    has_accepted: bool
    work: int


class PushdownLanguage:
    """The words of an automaton that only pops its input. Those with a common prefix share the work on it."""

    def __init__(self, machine: AnyMachine) -> None:
        """Set up the caches. `_own` is the number of the automaton's one stack beside its input.

        A finite automaton has no such stack, so it is given stack 0, which it never reads.
        """
        self.pda, self._own = to_pda(machine), min(own_stacks(machine) or [0])
        self.steps = cache(lambda *head: list(self._steps(*head)))
        self._moves = cache(self._moves_of)
        self.prefix = lru_cache(_PREFIXES_KEPT)(self._prefix)
        self.accepts = lru_cache(_PREFIXES_KEPT)(self._accepts)

    def position(self, word: str) -> Hashable:
        """A key shared only by prefixes that have the same future: the verdict if settled, else the word."""
        prefix = self.prefix(word)
        return word if prefix.waiting else prefix.has_accepted

    def _accepts(self, word: str) -> bool:
        return self._after(self.prefix(word), self.pda.blank).has_accepted

    def _prefix(self, word: str) -> Prefix:
        """The table after this word, made from that of the word without its last symbol, which is cached."""
        # Frames refer to each other in cycles, and the command line seldom runs the garbage collector. So
        # once this table has grown large, those of earlier automata are freed.
        if self.prefix.cache_info().misses == _PREFIXES_KEPT // 16:
            gc.collect()
        if word:
            return self._after(self.prefix(word[:-1]), word[-1])
        return Prefix([((self.pda.start, "", BOTTOM), _Frame())], False, 0)

    def _steps(self, state: str, ahead: str, top: str) -> Iterator[Head]:
        """The head after each rule that applies. Its state is None if the automaton stops here and accepts.

        `ahead` is the next symbol of the input, which is the blank at its end, and is empty once it is read.
        The head's last part is what takes the place of the stack's `top`.
        """
        pda = self.pda
        # These are the tops that the rules see: that of its own stack, and that of stack 1, the input.
        tops = {self._own: pda.blank if top == BOTTOM else top, 1: ahead}
        rules = [r for r in pda.rules_by_state[state] if all(tops[each] in r.reads[each] for each in tops)]
        if not rules and pda.verdict(state) == "accept":
            yield None, ahead, top
        for rule in rules if pda.nondeterministic else rules[:1]:
            # An effect is whether to pop, and what to push, from the bottom up. A `Top` there is a copy of
            # that stack's top. Neither BOTTOM nor the blank at the input's end is ever used up.
            pop, push = rule.effects[self._own]
            pushed = "".join(tops[each.stack] if isinstance(each, Top) else each for each in push[::-1])
            is_read = rule.effects[1] == POP and ahead != pda.blank
            yield rule.next, "" if is_read else ahead, pushed + ("" if pop and top != BOTTOM else top)

    def _joined_steps(self, head: Head, most: int) -> Iterator[Head]:
        """The heads that each step leads to, after up to `most` further steps that leave no choice.

        A path that rejects during those gives no head. A grammar's production is pushed a symbol at a time,
        and most fail at once, so this spares most entries. The top of a head here may be several symbols, top
        first.
        """
        for state, ahead, pushed in self.steps(*head[:2], head[2][0]):
            following = state, ahead, (top := pushed + head[2][1:])
            # `all` fails if the path has accepted, needs the next symbol, or has popped its last known top.
            is_forced = most and all(following) and len(self.steps(state, ahead, top[0])) <= 1
            yield from self._joined_steps(following, most - 1) if is_forced else [following]

    def _moves_of(self, head: Head) -> list[tuple[Head, str]]:
        """The joined steps, each as a head that keeps its top symbol, and the symbols that it buries."""
        # A pop brings back all the symbols that one step buried, so a head may have several. All but the top
        # are buried again before any step, or a loop that pushes more than it pops would make endless heads.
        heads = [head] if len(head[2]) > 1 else self._joined_steps(head, _STEPS_JOINED)
        return [((state, ahead, top[:1]), top[1:]) for state, ahead, top in heads]

    def _after(self, before: Prefix, symbol: str) -> Prefix:
        """The next column: give the waiting entries a symbol, and follow them until they need another.

        `pending` grows as it is gone through. The blank as `symbol` stands for the input's end.
        """
        if not before.waiting:
            return before
        pending = [((state, symbol, top), frame) for (state, _, top), frame in before.waiting]
        seen, waiting = set(), []
        # The frames that begin in this column, and for each frame the heads that have popped down to it.
        frames, popped = defaultdict[Head, _Frame](_Frame), defaultdict[_Frame, list[Head]](list)
        for entry in pending:
            if entry in seen:
                continue
            seen.add(entry)
            (state, ahead, top), frame = entry
            if state is None:
                return Prefix([], True, before.work + len(seen))
            if not top:
                # The top was popped, so go on with each thing that may be buried under this frame.
                popped[frame].append(entry[0])
                pending += [((state, ahead, symbols), below) for symbols, below in frame.buried]
            elif not ahead:
                waiting.append(entry)
            else:
                for following, symbols in self._moves(entry[0]):
                    pending.append((following, above := frames[following] if symbols else frame))
                    if symbols:
                        # Heads that have already popped down to that frame go on with the new symbols too.
                        above.buried.add((symbols, frame))
                        pending += [((now, unread, symbols), frame) for now, unread, _ in popped[above]]
        return Prefix(waiting, False, before.work + len(seen))
