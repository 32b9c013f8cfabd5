"""The proof for two finite automata, which are machines that never look back at a cell that they have left.

All that such a machine carries from one cell to the next is its state. So the pairs of states that inputs
lead to are few, and each is visited, breadth first. If the machines end alike from each, they always do.
A nondeterministic machine carries the set of all the states that it can be in.
"""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from tmnn.comparing.sides import Judge
from tmnn.levels.cases import ANY
from tmnn.levels.pda import Pda, Top

_MOST_VISITS, _MOST_STEPS_ON_A_CELL = 1_000_000, 10_000
# These stand for the rest of the tape on each side. No symbol is a line's end.
_BEHIND, _AHEAD = "\r", "\n"
_FOR_EVER = "runs for ever"


class _LooksBackError(Exception):
    pass


class _Position(NamedTuple):
    """The state or states in which the machine arrives at a cell, or else how it has ended."""

    state: str | frozenset[str] | None
    ending: str | None = None


def compare_finite(ours: Pda, theirs: Pda, symbols: Sequence[str], judge: Judge) -> bool | str:
    """True if they are proved equivalent, a shortest input on which they end unlike, or False for neither."""
    guesses = ours.nondeterministic or theirs.nondeterministic
    if not (ours.tapes == theirs.tapes == 1) or (guesses and judge.by != "verdict"):
        return False
    cross_ours, cross_theirs = cache(partial(_cross, ours)), cache(partial(_cross, theirs))
    pairs = [(_Position(ours.start), _Position(theirs.start))]
    # For each pair, the place of the pair before it, and the symbol that led from there.
    ways, known, writes_alike, visits = [(0, "")], set(pairs), True, 0
    try:
        for place, (one, other) in enumerate(pairs):
            sets = sum(len(each.state) for each in (one, other) if isinstance(each.state, frozenset))
            if (visits := visits + (1 + sets) * (1 + len(symbols))) > _MOST_VISITS:
                return False
            for symbol in (None, *symbols):
                our, written = cross_ours(one, symbol)
                their, their_written = cross_theirs(other, symbol and judge.as_theirs(symbol))
                writes_alike &= written == "".join(map(judge.as_ours, their_written))
                writes_alike &= (our.state is None) == (their.state is None)
                if symbol is None and _ending(our, judge) != _ending(their, judge):
                    return _word(ways, place)
                if symbol is not None and (our, their) not in known:
                    known.add((our, their))
                    pairs.append((our, their))
                    ways.append((place, symbol))
    except _LooksBackError:
        return False
    return judge.by == "verdict" or writes_alike


def _ending(position: _Position, judge: Judge) -> object:
    return position.ending == _FOR_EVER if judge.by == "output" else position.ending


def _word(ways: list[tuple[int, str]], place: int) -> str:
    symbols = []
    while place:
        place, symbol = ways[place]
        symbols.append(symbol)
    return "".join(reversed(symbols))


def _cross(pda: Pda, position: _Position, symbol: str | None) -> tuple[_Position, str]:
    """Run over one cell, or for None over the blanks after the input. Also gives what is left there."""
    if (state := position.state) is None:
        return position, ""
    if pda.nondeterministic or isinstance(state, frozenset):
        return _cross_all(pda, [state] if isinstance(state, str) else state, symbol), ""
    left, right = stacks = [[_BEHIND], [pda.blank] if symbol is None else [_AHEAD, symbol]]
    seen: set[tuple[str, str]] = set()
    while right[-1] != _AHEAD:
        if len(seen) > _MOST_STEPS_ON_A_CELL or any(r.reads[0] != ANY for r in pda.rules_by_state[state]):
            raise _LooksBackError
        if (now := (state, "".join(right).lstrip(pda.blank))) in seen:
            return _Position(None, _FOR_EVER), ""
        seen.add(now)
        if (rule := pda.rule_for(state, (left[-1], right[-1]))) is None:
            return _Position(None, pda.verdict(state)), _written(pda, left, right)
        pop, push = rule.effects[0]
        copies_behind = Top(0) in (*push, *rule.effects[1].push)
        # A last move to the left is common, and harmless, since nothing is read after it.
        if (pop or copies_behind) and pda.rules_by_state[rule.next]:
            raise _LooksBackError
        pda.apply(rule, stacks)
        state = rule.next
        if pop or copies_behind:
            return _Position(None, pda.verdict(state)), _written(pda, left, right)
    return _Position(state), _written(pda, left, right)


def _cross_all(pda: Pda, states: Iterable[str], symbol: str | None) -> _Position:
    """Follow every path over one cell. One that accepts settles the answer, whatever comes after."""
    pending = [(state, pda.blank if symbol is None else _AHEAD + symbol) for state in states]
    seen, arrived = set(pending), set()
    for state, ahead in pending:
        if len(seen) > _MOST_STEPS_ON_A_CELL or any(r.reads[0] != ANY for r in pda.rules_by_state[state]):
            raise _LooksBackError
        rules = [rule for rule in pda.rules_by_state[state] if ahead[-1] in rule.reads[1]]
        if not rules and pda.verdict(state) == "accept":
            return _Position(None, "accept")
        for rule in rules:
            left, right = stacks = [[_BEHIND], list(ahead)]
            pda.apply(rule, stacks)
            if not pda.rules_by_state[rule.next]:
                right[:] = pda.blank  # Nothing more is read, so the path is judged like any that stops.
            elif left[0] != _BEHIND or _BEHIND in left[1:] + right or (left[1:] and right[-1] != _AHEAD):
                raise _LooksBackError
            if right[-1] == _AHEAD:
                arrived.add(rule.next)
            elif (following := (rule.next, "".join(right))) not in seen:
                seen.add(following)
                pending.append(following)
    return _Position(frozenset(arrived)) if arrived else _Position(None, "reject")


def _written(pda: Pda, left: list[str], right: list[str]) -> str:
    return "".join(left + right[::-1]).strip(pda.blank)
