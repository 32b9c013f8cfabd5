"""The proof for two machines that match step for step, up to the names of their states and symbols.

It looks for pairs of states, and for each tape pairs of symbols, such that this holds at the start and after
every step: the machines are in a pair of states, and each two cells that lie in the same place hold a pair of
symbols. Pairs are added as steps produce them. If none of those lets one machine stop without the other, or
move in another way, then by induction the two stop together.
"""

from collections.abc import Sequence
from itertools import product
from math import prod

from tmnn.comparing.sides import Judge
from tmnn.levels.cases import ANY
from tmnn.levels.pda import Pda, PdaRule, Top

_MOST_CASES = 300_000

Pair = tuple[str, str]


def match_step_for_step(ours: Pda, theirs: Pda, symbols: Sequence[str], judge: Judge) -> bool:
    """False only says that there is no such proof."""
    if ours.tapes != theirs.tapes or ours.nondeterministic or theirs.nondeterministic:
        return False
    states = [(ours.start, theirs.start)]
    cells = [{(ours.blank, theirs.blank)} for _ in range(ours.tapes)]
    cells[0] |= {(symbol, judge.as_theirs(symbol)) for symbol in symbols}
    known, cases, size = set(states), 0, 0
    # A new pair of symbols may turn up in any state, so all are gone through again until there is none.
    while size < (size := sum(map(len, cells))):
        for pair in states:
            watched = sorted(_watched(ours, pair[0]) | _watched(theirs, pair[1]))
            if (cases := cases + prod(len(cells[stack // 2]) for stack in watched)) > _MOST_CASES:
                return False
            for seen in product(*(cells[stack // 2] for stack in watched)):
                tops = dict(zip(watched, seen, strict=True))
                one, other = _rule(ours, pair, tops, 0), _rule(theirs, pair, tops, 1)
                if not (one and other):
                    if (
                        one
                        or other
                        or (judge.by != "output" and ours.verdict(pair[0]) != theirs.verdict(pair[1]))
                    ):
                        return False
                elif not _step_together(one, other, tops, cells):
                    return False
                elif (following := (one.next, other.next)) not in known:
                    known.add(following)
                    states.append(following)
    return judge.by == "verdict" or all(one == judge.as_ours(other) for one, other in cells[0])


def _watched(pda: Pda, state: str) -> set[int]:
    """The stacks whose tops the state reads, or copies to another tape."""
    watched = set()
    for rule in pda.rules_by_state[state]:
        for stack, (read, effect) in enumerate(zip(rule.reads, rule.effects, strict=True)):
            watched.update([stack] * (read != ANY))
            watched.update(i.stack for i in effect.push if isinstance(i, Top) and i.stack // 2 != stack // 2)
    return watched


def _rule(pda: Pda, states: Pair, tops: dict[int, Pair], side: int) -> PdaRule | None:
    symbols = (tops[stack][side] if stack in tops else pda.blank for stack in range(len(pda.stacks)))
    return pda.rule_for(states[side], tuple(symbols))


def _step_together(one: PdaRule, other: PdaRule, tops: dict[int, Pair], cells: list[set[Pair]]) -> bool:
    """Whether the rules leave their cells in the same places. The pairs that they write are added."""
    for stack in range(len(one.effects)):
        ours, theirs = _in_place_of_top(one, stack, tops, 0), _in_place_of_top(other, stack, tops, 1)
        if len(ours) != len(theirs):
            return False
        for our, their in zip(ours, theirs, strict=True):
            if isinstance(our, str) and isinstance(their, str):
                cells[stack // 2].add((our, their))
            elif our != their:
                return False
    return True


def _in_place_of_top(rule: PdaRule, stack: int, tops: dict[int, Pair], side: int) -> list[str | Top]:
    pop, push = rule.effects[stack]
    items = push if pop else (Top(stack), *push)
    return [
        tops[item.stack][side] if isinstance(item, Top) and item.stack in tops else item for item in items
    ]
