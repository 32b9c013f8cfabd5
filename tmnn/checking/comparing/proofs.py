"""Two proofs that machines are equivalent. That is undecidable, so each covers a special case.

`match_step_for_step` is a bisimulation. It looks for pairs of states, and for each tape pairs of symbols,
such that at the start and after every step the machines are in a pair of states, and each two cells that lie
in the same place hold a pair of symbols. Pairs are added as steps produce them. If none of those lets one
machine stop without the other, or move in another way, then by induction the two stop together.

`compare_finite` is the product construction, for machines that never look back at a cell that they have left.
All that such a machine carries from one cell to the next is its state, or if it is nondeterministic a set of
states. Each pair of those that an input leads to is visited, breadth first. If the machines end alike from
each pair, they always do.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from math import prod
from typing import NamedTuple

from tmnn.checking.comparing.judging import Judge
from tmnn.machine.automaton import Top
from tmnn.machine.cases import ANY
from tmnn.machine.pda import Pda, PdaRule

_MOST_CASES, _MOST_VISITS, _MOST_STEPS_ON_A_CELL, _MOST_SUSPECTS = 300_000, 1_000_000, 10_000, 100
# These stand for the rest of the tape on each side of a cell. No real symbol is a line's end.
_BEHIND, _AHEAD = "\r", "\n"
FOR_EVER = "runs for ever"

# A state or a symbol of the reference, and its counterpart in the other machine.
Pair = tuple[str, str]


def match_step_for_step(ours: Pda, theirs: Pda, symbols: Sequence[str], judge: Judge) -> set[str] | None:
    """If a bisimulation proves the machines equivalent, the verdicts that they may come to.

    None does not mean that they differ. `states` has the pairs of states reached, and `cells[t]` the pairs of
    symbols that may lie on tape t, which is stacks 2t and 2t + 1. Each pair of states is tried on every
    choice of pairs for the tops that it watches. In a pair, index 0 is the reference's and 1 the other's.
    """
    if ours.tapes != theirs.tapes or ours.nondeterministic or theirs.nondeterministic:
        return None
    states, endings = [(ours.start, theirs.start)], set[str]()
    cells = [{(ours.blank, theirs.blank)} for _ in range(ours.tapes)]
    cells[0] |= {(symbol, judge.as_theirs(symbol)) for symbol in symbols}
    known, cases, size = set(states), 0, 0
    # A new pair of symbols may turn up in any state, so all are gone through again until there is none.
    while size < (size := sum(map(len, cells))):
        for pair in states:
            watched = sorted(_watched(ours, pair[0]) | _watched(theirs, pair[1]))
            if (cases := cases + prod(len(cells[stack // 2]) for stack in watched)) > _MOST_CASES:
                return None
            for seen in product(*(cells[stack // 2] for stack in watched)):
                tops = dict(zip(watched, seen, strict=True))
                one, other = _rule(ours, pair, tops, 0), _rule(theirs, pair, tops, 1)
                # At least one side has no rule and stops. The other must stop too, with a like verdict.
                if not (one and other):
                    verdicts = ours.verdict(pair[0]), theirs.verdict(pair[1])
                    if one or other or judge.verdicts_differ(*verdicts):
                        return None
                    endings.add(verdicts[0])
                elif not _step_together(one, other, tops, cells):
                    return None
                elif (following := (one.next, other.next)) not in known:
                    known.add(following)
                    states.append(following)
    # If outputs count, each pair of symbols on the first tape must be the same symbol.
    is_proved = judge.by == "verdict" or all(one == judge.as_ours(other) for one, other in cells[0])
    return endings if is_proved else None


def _watched(pda: Pda, state: str) -> set[int]:
    """The stacks whose tops the state reads, or copies to another tape."""
    watched = set()
    for rule in pda.rules_by_state[state]:
        for stack, (read, effect) in enumerate(zip(rule.reads, rule.effects, strict=True)):
            watched.update([stack] * (read != ANY))
            watched.update(i.stack for i in effect.push if isinstance(i, Top) and i.stack // 2 != stack // 2)
    return watched


def _rule(pda: Pda, states: Pair, tops: dict[int, Pair], side: int) -> PdaRule | None:
    """The rule that applies on one side, 0 or 1, given the pairs of symbols on top of the watched stacks."""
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
    """What the rule leaves where the stack's top was. A top that is not watched stays a `Top`."""
    pop, push = rule.effects[stack]
    items = push if pop else (Top(stack), *push)
    return [
        tops[item.stack][side] if isinstance(item, Top) and item.stack in tops else item for item in items
    ]


class NotFiniteError(Exception):
    """A machine looks back, or stays on one cell for too long, so the product construction fails."""


class Position(NamedTuple):
    """The state or states in which the machine arrives at a cell, or else how it has ended."""

    state: str | frozenset[str] | None
    ending: str | None = None


class FiniteLanguage:
    """The words of a machine that never looks back. Where it cannot be followed, `accepts` gives None."""

    def __init__(self, pda: Pda) -> None:
        self.pda, self.cross = pda, cache(partial(_cross, pda))

    def position(self, word: Iterable[str | None]) -> Hashable:
        """What decides how it goes on after this word. A None in the word stands for the input's end.

        That is its `Position`, or the word itself if the machine cannot be followed as a finite automaton.
        """
        position = Position(self.pda.start)
        try:
            for symbol in word:
                position, _ = self.cross(position, symbol)
        except NotFiniteError:
            return tuple(word)
        return position

    def accepts(self, word: str) -> bool | None:
        """Whether it accepts the word, or None if it cannot be followed or runs for ever."""
        end = self.position([*word, None])
        return end.ending == "accept" if isinstance(end, Position) and end.ending != FOR_EVER else None


def compare_finite(
    ours: Pda, theirs: Pda, symbols: Sequence[str], judge: Judge, only: FiniteLanguage | None
) -> tuple[set[str] | None, list[str]]:
    """How runs end if the machines are proved equivalent, or else None, and inputs on which they may differ.

    Where they are finite automata with different verdicts, the last of those is a shortest input to show it.
    The automaton for `only`, the inputs that count, is a third factor of the product.
    """
    # What is written depends on the path, and nothing here keeps track of where the heads stop.
    needs_verdicts = ours.nondeterministic or theirs.nondeterministic or judge.by == "jflap-output"
    if not (ours.tapes == theirs.tapes == 1) or (needs_verdicts and judge.by != "verdict"):
        return None, []
    cross_ours, cross_theirs = cache(partial(_cross, ours)), cache(partial(_cross, theirs))
    pairs = [(Position(ours.start), Position(theirs.start), only and Position(only.pda.start))]
    # For each pair, the index of the pair before it, and the symbol that led from there.
    parents, known, visits = [(0, "")], set(pairs), 0
    # Different writes on one cell need not make different outputs, since one machine may only write later.
    suspects: list[str] = []
    endings: set[str] = set()
    try:
        for index, (one, other, in_only) in enumerate(pairs):
            set_sizes = sum(len(each.state) for each in (one, other) if isinstance(each.state, frozenset))
            if (visits := visits + (1 + set_sizes) * (1 + len(symbols))) > _MOST_VISITS:
                return None, suspects
            # None is the input's end, at which the two endings are compared.
            for symbol in (None, *symbols):
                after = only.cross(in_only, symbol)[0] if only and in_only else None
                if after and after.ending == "reject":
                    continue
                our, written = cross_ours(one, symbol)
                endings |= {our.ending or FOR_EVER} if symbol is None else set()
                their, their_written = cross_theirs(other, symbol and judge.as_theirs(symbol))
                if symbol is None and _endings_differ(our.ending, their.ending, judge):
                    return None, [*suspects, _word(parents, index)]
                writes_alike = written == "".join(map(judge.as_ours, their_written))
                writes_alike &= (our.state is None) == (their.state is None)
                if not writes_alike and judge.by != "verdict" and len(suspects) < _MOST_SUSPECTS:
                    suspects.append(_word(parents, index) + (symbol or ""))
                if symbol is not None and (our, their, after) not in known:
                    known.add((our, their, after))
                    pairs.append((our, their, after))
                    parents.append((index, symbol))
    except NotFiniteError:
        return None, suspects
    # A proof about no input at all would hide a mistake in `only`.
    return endings if endings and not suspects else None, suspects


def _endings_differ(ours: str | None, theirs: str | None, judge: Judge) -> bool:
    """Whether just one side runs for ever, or else their verdicts differ. An ending is either of those."""
    return (ours == FOR_EVER) != (theirs == FOR_EVER) or judge.verdicts_differ(ours, theirs)


def _word(parents: list[tuple[int, str]], index: int) -> str:
    """The input that leads to the pair at this index."""
    symbols = []
    while index:
        index, symbol = parents[index]
        symbols.append(symbol)
    return "".join(reversed(symbols))


def _cross(pda: Pda, position: Position, symbol: str | None) -> tuple[Position, str]:
    """Run over one cell, or for None over the blanks after the input. Also gives what is left there.

    The machine runs on two small stacks, tops last, in which `_BEHIND` and `_AHEAD` stand for the rest of the
    tape. It has crossed the cell once `_AHEAD` is on top. A configuration that repeats means that it runs for
    ever. `NotFiniteError` is raised if it looks at a cell to the left, or stays too long.
    """
    if (state := position.state) is None:
        return position, ""
    if pda.nondeterministic or isinstance(state, frozenset):
        return _cross_all(pda, [state] if isinstance(state, str) else state, symbol), ""
    left, right = stacks = [[_BEHIND], [pda.blank] if symbol is None else [_AHEAD, symbol]]
    seen: set[tuple[str, str]] = set()
    while right[-1] != _AHEAD:
        if len(seen) > _MOST_STEPS_ON_A_CELL or any(r.reads[0] != ANY for r in pda.rules_by_state[state]):
            raise NotFiniteError
        if (now := (state, "".join(right).lstrip(pda.blank))) in seen:
            return Position(None, FOR_EVER), ""
        seen.add(now)
        if (rule := pda.rule_for(state, (left[-1], right[-1]))) is None:
            return Position(None, pda.verdict(state)), _written(pda, left, right)
        pop, push = rule.effects[0]
        copies_behind = Top(0) in (*push, *rule.effects[1].push)
        # A last move to the left is common, and harmless, since nothing is read after it.
        if (pop or copies_behind) and pda.rules_by_state[rule.next]:
            raise NotFiniteError
        pda.apply(rule, stacks)
        state = rule.next
        if pop or copies_behind:
            return Position(None, pda.verdict(state)), _written(pda, left, right)
    return Position(state), _written(pda, left, right)


def _cross_all(pda: Pda, states: Iterable[str], symbol: str | None) -> Position:
    """Follow every path over one cell. One that accepts settles the answer, whatever comes after.

    This is a step of the subset construction. `pending` has each state with its right stack, top last, and
    `arrived` the states that reach the next cell. `NotFiniteError` is raised if a path looks back.
    """
    pending = [(state, pda.blank if symbol is None else _AHEAD + symbol) for state in states]
    seen, arrived = set(pending), set()
    for state, ahead in pending:
        if len(seen) > _MOST_STEPS_ON_A_CELL or any(r.reads[0] != ANY for r in pda.rules_by_state[state]):
            raise NotFiniteError
        rules = [rule for rule in pda.rules_by_state[state] if ahead[-1] in rule.reads[1]]
        if not rules and pda.verdict(state) == "accept":
            return Position(None, "accept")
        for rule in rules:
            left, right = stacks = [[_BEHIND], list(ahead)]
            pda.apply(rule, stacks)
            if not pda.rules_by_state[rule.next]:
                right[:] = pda.blank  # Nothing more is read, so the path is judged like any that stops.
            # The rule has popped or copied what lies behind, or pushed to the left without leaving the cell.
            elif left[0] != _BEHIND or _BEHIND in left[1:] + right or (left[1:] and right[-1] != _AHEAD):
                raise NotFiniteError
            if right[-1] == _AHEAD:
                arrived.add(rule.next)
            elif (following := (rule.next, "".join(right))) not in seen:
                seen.add(following)
                pending.append(following)
    return Position(frozenset(arrived)) if arrived else Position(None, "reject")


def _written(pda: Pda, left: list[str], right: list[str]) -> str:
    """The symbols on the two stacks in the order of the tape, without blanks at the ends."""
    return "".join(left + right[::-1]).strip(pda.blank)
