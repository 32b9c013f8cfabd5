"""Running a machine on many inputs at once.

An input's cell may be a set of symbols. The machine moves such a cell about without knowing more, until it is
in a state whose rules tell its members apart. The run then forks, with a smaller set on each path. So a path
stands for all the inputs that the machine treats alike.

A stack holds indices into one list of sets. The input's cells come first in it, and the machine's own symbols
are counted from its end.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from tmnn.levels.cases import ANY
from tmnn.levels.pda import KEEP, Pda, PdaRule, Top
from tmnn.levels.tapes import Verdict

Symbols = frozenset[str]
Pattern = Sequence[Symbols]
# A state, and the sets on top of the stacks that it reads.
_Situation = tuple[str, tuple[Symbols, ...]]

_BLANK = -1
# Copying a path costs about as much as this many steps.
_STEPS_FOR_A_FORK = 4


class PathEnd(NamedTuple):
    """`tape` is the first tape. It has a symbol, or the number of an input's cell, in each place."""

    verdict: Verdict
    tape: list[str | int]


class _Move(NamedTuple):
    """For each stack that changes, whether it is popped, and then what is pushed: an index, or a top."""

    effects: list[tuple[int, bool, list[int | Top]]]
    next: str


class _Fork(NamedTuple):
    """The parts of the set on top of a stack. In the `lively` ones the machine does not stop at once."""

    stack: int
    parts: list[Symbols]
    lively: list[Symbols]


class Explorer:
    """`work` counts steps, and `fired` has each rule that was used, and with None each state that stopped."""

    def __init__(self, pda: Pda) -> None:
        self._pda, self.work = pda, 0
        self.fired: set[tuple[str, int | None]] = set()
        self._own = [frozenset(symbol) for symbol in reversed(pda.alphabet)]
        self._indices = {symbol: _BLANK - place for place, symbol in enumerate(pda.alphabet)}
        self._watched = {
            state: [stack for stack in range(len(pda.stacks)) if any(r.reads[stack] != ANY for r in rules)]
            for state, rules in pda.rules_by_state.items()
        }
        self._actions: dict[_Situation, _Move | _Fork | None] = {}

    def paths(
        self, pattern: Pattern, most_steps: int, random: Random | None = None
    ) -> Iterator[tuple[Pattern, PathEnd | None]]:
        """Each path's inputs and its ending, which is None if it takes too long. With `random`, only one."""
        size, actions, watched = len(pattern), self._actions, self._watched
        stacks = [[_BLANK] for _ in self._pda.stacks]
        stacks[1] += reversed(range(size))
        pending = [(self._pda.start, stacks, [*pattern, *self._own], 0)]
        while pending:
            state, stacks, cells, steps = pending.pop()
            self.work += _STEPS_FOR_A_FORK - steps
            while True:
                tops = [stack[-1] for stack in stacks]
                situation = state, tuple([cells[tops[stack]] for stack in watched[state]])
                try:
                    action = actions[situation]
                except KeyError:
                    action = actions[situation] = self._action(*situation)
                if not isinstance(action, _Move) or steps == most_steps:
                    break
                for number, pops, pushes in action.effects:
                    stack = stacks[number]
                    if pops:
                        stack.pop()
                    for item in pushes:
                        stack.append(item if isinstance(item, int) else tops[item.stack])
                    if not stack:
                        stack.append(_BLANK)
                state, steps = action.next, steps + 1
            self.work += steps
            if not isinstance(action, _Fork):
                yield cells[:size], None if action else self._ending(state, stacks)
                continue
            for part in reversed(action.parts) if random is None else [_pick(action, size, random)]:
                narrowed = cells.copy()
                narrowed[tops[action.stack]] = part
                pending.append((state, list(map(list.copy, stacks)), narrowed, steps))

    def _ending(self, state: str, stacks: list[list[int]]) -> PathEnd:
        alphabet, indices = self._pda.alphabet, stacks[0] + stacks[1][::-1]
        return PathEnd(self._pda.verdict(state), [at if at >= 0 else alphabet[_BLANK - at] for at in indices])

    def _action(self, state: str, seen: tuple[Symbols, ...]) -> _Move | _Fork | None:
        tops = dict(zip(self._watched[state], seen, strict=True))
        meeting = {
            number: rule
            for number, rule in enumerate(self._pda.rules_by_state[state])
            if all(any(map(rule.reads[stack].__contains__, symbols)) for stack, symbols in tops.items())
        }
        self.work += len(self._pda.rules_by_state[state])
        number, first = next(iter(meeting.items()), (None, None))
        for stack, symbols in tops.items():
            if first and not all(map(first.reads[stack].__contains__, symbols)):
                return self._fork(stack, symbols, list(meeting.values()))
        self.fired.add((state, number))
        return self._move(first) if first else None

    def _move(self, rule: PdaRule) -> _Move:
        effects = [
            (
                stack,
                effect.pop,
                [self._indices[item] if isinstance(item, str) else item for item in effect.push],
            )
            for stack, effect in enumerate(rule.effects)
            if effect != KEEP
        ]
        return _Move(effects, rule.next)

    def _fork(self, stack: int, symbols: Symbols, rules: list[PdaRule]) -> _Fork:
        alike: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for symbol in sorted(symbols):
            alike[tuple(at for at, rule in enumerate(rules) if symbol in rule.reads[stack])].append(symbol)
        parts = {readers: frozenset(part) for readers, part in alike.items()}
        goes_on = [bool(self._pda.rules_by_state[rule.next]) for rule in rules]
        lively = [part for readers, part in parts.items() if any(goes_on[at] for at in readers)]
        return _Fork(stack, list(parts.values()), lively)


def _pick(fork: _Fork, size: int, random: Random) -> Symbols:
    """Most inputs make a machine stop early, and show little. So a path goes astray only about once."""
    return random.choice(fork.lively if fork.lively and random.random() * size > 1 else fork.parts)
