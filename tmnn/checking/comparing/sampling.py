"""Random words that a pushdown automaton accepts. A language like aⁿbⁿ is too thin to hit by chance.

A word comes from a random walk, which picks the next symbol of the input whenever it has used one up. The
walk takes only moves after which it can still accept within the length that it aims at. To know those, a
table gives the fewest symbols that it takes to pop each top, for each state in which that may end.

Each walk has its own likings for symbols and moves. So some walks nest as deeply as their length allows,
which a walk that tossed a fair coin would never do.

A walk also shows where its word can be *pumped*, as in the pumping lemma. If popping a top reads vwx, and
within that, popping the same top between the same states reads w, then v and x can be repeated together.

The automaton comes as a `PushdownLanguage` (see `pushdown`). Its `steps(state, ahead, top)` gives, for each
rule that applies, the next state or None on accepting, the input symbol if that is still unread, and the
*pile*: the symbols that take the place of the top, top first. BOTTOM lies under the stack, and a walk is done
once it has accepted and popped that too.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations
from math import inf
from random import Random

from tmnn.checking.comparing.pushdown import BOTTOM, PushdownLanguage

# A state, or None once the automaton has accepted, and the next symbol of the input, or the blank at its end.
Control = tuple[str | None, str]
# What a move reads, if anything, where it goes, and what takes the place of the top, top first.
Move = tuple[str, Control, str]
# The parts u, v, w, x and y of a word. The second and the fourth can be repeated.
Pump = tuple[str, str, str, str, str]

# Empty moves may push or circle for ever, so walks are cut off. A table that is cut off gives fewer words.
_DEEPEST, _MOST_MOVES, _MOST_TABLE_WORK = 200, 1_000, 300_000


class Sampler:
    """Makes words of a finite or pushdown automaton."""

    def __init__(self, language: PushdownLanguage, symbols: Sequence[str]) -> None:
        """Set up the caches, and compute the table of shortest pops. Words are made of the `symbols`."""
        self._language, self._ahead = language, [language.pda.blank, *symbols]
        self._moves = cache(lambda control, top: list(self._moves_from(control, top)))
        self._distance = lru_cache(2**16)(self._symbols_needed)
        # A walk begins with one of these moves, which pick the first symbol, or the blank for no word.
        self._starts: list[Move] = [("", (language.pda.start, each), BOTTOM) for each in self._ahead]
        self._pops = self._shortest_pops()
        # A walk depends on its arguments alone, so it is cached for when one machine is compared with many.
        self.word, self.pumps = cache(self._word), cache(lambda *request: list(self._pumps(*request)))
        # For a state, a top, and the state once that top is popped: the start and end of each part of the
        # last word that was read during such a pop.
        self._spans: dict[tuple[str | None, ...], list[tuple[int, int]]] = defaultdict(list)

    def _word(self, seed: int, least: int, most: int) -> str | None:
        """An accepted word no longer than a random length in this range, or None if the walk finds none.

        `below` is the stack under its top, top first. Each round keeps the moves that can still accept in the
        `room` that is left, and picks one by the walk's likings. Each pop is noted in `_spans`, for `_pumps`.
        """
        random = Random(seed)
        longest = random.randint(least, most)
        # The high power spreads the likings, so that one is often many times another. None may be 0.
        liking: dict[object, float] = defaultdict(lambda: 1e-9 + random.random() ** 8)
        # Some walks have likings for symbols only. Where each move leads to a new state, as along a chain, a
        # liking for moves is drawn anew at each, and would not keep to one direction.
        likes_moves = random.random() < 0.7
        word, below, moves = "", "", self._starts
        # The tops that are not popped yet, each with the height below it, its state and its place.
        unpopped: list[tuple[int, str | None, str, int]] = []
        self._spans.clear()
        for _ in range(_MOST_MOVES):
            room = longest - len(word)
            # A move fits if there is room for what it reads and for what must still be read after it.
            needs = [len(read) + self._distance(control, pile + below) for read, control, pile in moves]
            moves = [move for move, need in zip(moves, needs, strict=True) if need <= room]
            if not moves or len(below) > _DEEPEST:
                return None
            weights = [
                liking[ahead] * liking[likes_moves and (state, pile)] for _, (state, ahead), pile in moves
            ]
            ((read, control, pile),) = random.choices(moves, weights) if len(moves) > 1 else moves
            word, stack = word + read, pile + below
            # A top is gone once the stack is back at the height that lay below it.
            while unpopped and unpopped[-1][0] == len(stack):
                _, state, top, start = unpopped.pop()
                self._spans[state, top, control[0]].append((start, len(word)))
            if not stack:
                return word
            moves, below = self._moves(control, stack[0]), stack[1:]
            unpopped.append((len(below), control[0], stack[0], len(word)))
        return None

    def _pumps(self, seed: int, longest: int) -> Iterator[Pump]:
        """The ways to pump a random word of up to so many symbols.

        Two pops of the same kind, one inside the other, give a pump. The inner one reads w, from `start` to
        `end`, and the outer one vwx, from `before` to `after`.
        """
        word = self._word(seed, 1, longest) or ""
        for spans in self._spans.values() if word else ():
            # An inner pop ends first, so it comes first in the list.
            for (start, end), (before, after) in combinations(dict.fromkeys(spans), 2):
                if before <= start:
                    yield word[:before], word[before:start], word[start:end], word[end:after], word[after:]

    def _moves_from(self, control: Control, top: str) -> Iterator[Move]:
        """The automaton's steps. One that reads a symbol is given once for each symbol that may come next.

        Once it has accepted, the moves only use up the input, and then the stack.
        """
        (state, ahead), language = control, self._language
        # After accepting, a move reads a symbol and keeps the top, or at the input's end pops the top.
        using_up = (None, ahead, "") if ahead == language.pda.blank else (None, "", top)
        for following, unread, pile in [using_up] if state is None else language.steps(state, ahead, top):
            yield from (("" if unread else ahead, (following, each), pile) for each in unread or self._ahead)

    def _shortest_pops(self) -> dict[tuple[Control, str], dict[Control, float]]:
        """For a control and a top, the fewest symbols read until that is popped, by the control then.

        The table is a fixed point, found with a work list. A head is a control with a top. Its entry comes
        from popping, in turn, each symbol that one of its moves leaves. `users` has the heads that depend on
        each entry, and they are pending again when it improves. Dictionaries of None are ordered sets.
        """
        pops: dict[tuple[Control, str], dict[Control, float]] = {(m[1], BOTTOM): {} for m in self._starts}
        users: dict[tuple[Control, str], dict[tuple[Control, str], None]] = defaultdict(dict)
        pending, work = dict.fromkeys(pops), 0
        while pending and work < _MOST_TABLE_WORK:
            head, _ = pending.popitem()
            for read, control, pile in self._moves(*head):
                # `ends` has the controls that popping the pile so far can lead to, with the symbols read.
                ends: list[tuple[Control, float]] = [(control, len(read))]
                for top in pile:
                    for each, _length in ends:
                        users[each, top][head] = None
                        if (each, top) not in pops:
                            pops[each, top], pending[each, top] = {}, None
                    ends = [(end, n + more) for each, n in ends for end, more in pops[each, top].items()]
                    work += 1 + len(ends)
                for end, length in ends:
                    if length < pops[head].get(end, inf):
                        pops[head][end] = length
                        pending |= users[head]
        return pops

    def _symbols_needed(self, control: Control, stack: str) -> float:
        """The fewest symbols to read until it has accepted and emptied this stack."""
        if not stack:
            return 0
        ends = self._pops.get((control, stack[0]), {})
        return min([length + self._distance(end, stack[1:]) for end, length in ends.items()], default=inf)
