"""A finite automaton becomes a Turing machine that only moves right, and accepts at the blank.

A state of the machine is the set of states that the automaton could be in, so it needs no guesses. Those sets
can be exponentially many. If they prove to be, the machine is left nondeterministic instead.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from tmnn import limits
from tmnn.diagnostics import Span
from tmnn.formats.foreign.one_way import Move, Names, OneWay
from tmnn.levels.cases import Read
from tmnn.levels.machine import Machine, Rule
from tmnn.levels.machine import Move as Direction

# There may be this many sets for each state of the automaton, and this many more.
_SETS_FOR_A_STATE, _SPARE_SETS = 4, 256
# Following this many transitions takes a few seconds.
_MOST_WORK = 10_000_000

States = frozenset[str]


def finite_machine(automaton: OneWay) -> Machine:
    names = Names(automaton.states)
    accept, moves = names.new("accept"), _letter_by_letter(automaton.moves, names)
    subsets = _Subsets(automaton, moves, names)
    if is_small := subsets.explore():
        start, moves, final = subsets.start, subsets.moves, subsets.final
    else:
        start, final = automaton.start, [state for state in automaton.states if state in automaton.final]
    rules = _rules(moves)
    rules += [_rule(state, Read.of(automaton.blank), accept, automaton.states.get(state)) for state in final]
    return Machine(
        rules=tuple(rules),
        start=start,
        blank=automaton.blank,
        accept=frozenset([accept]),
        input_symbols=automaton.inputs,
        nondeterministic=not is_small,
    )


def _letter_by_letter(moves: Iterable[Move], names: Names) -> list[Move]:
    """Strings that begin alike share the states within them, so that they do not make a choice."""
    within: dict[tuple[str, str], str] = {}
    letters = []
    for move in moves:
        state = move.state
        for length, letter in enumerate(move.read[:-1], 1):
            if (state, letter) not in within:
                within[state, letter] = names.new(f"{move.state}~{move.read[: min(length, 20)]}")
                letters.append(replace(move, state=state, read=letter, next=within[state, letter]))
                limits.RULES.enforce(len(within), str(move.span))
            state = within[state, letter]
        letters.append(replace(move, state=state, read=move.read[-1:]))
    return letters


def _rules(moves: Iterable[Move]) -> list[Rule]:
    """The letters between two states make one rule."""
    alike: dict[tuple[str, str, bool], list[Move]] = defaultdict(list)
    for move in moves:
        alike[move.state, move.next, bool(move.read)].append(move)
    rules = []
    for (state, following, reads), group in alike.items():
        read = Read(frozenset(move.read for move in group if reads), wildcard=not reads)
        rules.append(_rule(state, read, following, group[0].span, moves_on=reads))
    return rules


def _rule(state: str, read: Read, following: str, span: Span | None, *, moves_on: bool = False) -> Rule:
    moves: tuple[Direction] = ("R",) if moves_on else ("S",)
    return Rule(state=state, reads=(read,), writes=(None,), moves=moves, next=following, span=span)


class _Subsets:
    """The subset construction. A set of one state keeps that state's name."""

    def __init__(self, automaton: OneWay, moves: list[Move], names: Names) -> None:
        self._automaton, self._names = automaton, names
        self._reading: dict[str, list[Move]] = defaultdict(list)
        self._empty: dict[str, list[str]] = defaultdict(list)
        for move in moves:
            if move.read:
                self._reading[move.state].append(move)
            else:
                self._empty[move.state].append(move.next)
        states = dict.fromkeys([*automaton.states, *(move.next for move in moves)])
        self._places = {state: place for place, state in enumerate(states)}
        self._named: dict[States, str] = {}
        self._sets: list[list[str]] = []
        self._work = 0
        self.moves: list[Move] = []
        self.final: list[str] = []
        self.start = self._name([automaton.start])

    def explore(self) -> bool:
        """Make every set that an input leads to, or return False because they are too many."""
        most = _SETS_FOR_A_STATE * len(self._places) + _SPARE_SETS
        for states in self._sets:
            by_letter: dict[str, list[Move]] = defaultdict(list)
            for state in states:
                for move in self._reading[state]:
                    by_letter[move.read].append(move)
            name = self._named[frozenset(states)]
            for letter, moves in by_letter.items():
                following = self._name([move.next for move in moves])
                self.moves.append(Move(name, letter, "", "", following, moves[0].span))
                if len(self._sets) > most or len(self.moves) > limits.RULES.most or self._work > _MOST_WORK:
                    return False
        return True

    def _name(self, arrivals: list[str]) -> str:
        """The name of the set of these states and all that empty moves lead to."""
        reached, pending = set(), list(arrivals)
        while pending:
            self._work += 1
            if (state := pending.pop()) not in reached:
                reached.add(state)
                pending += self._empty[state]
        if (states := frozenset(reached)) not in self._named:
            ordered = sorted(states, key=self._places.__getitem__)
            name = ordered[0] if len(ordered) == 1 else self._names.new(f"{{{','.join(ordered)}}}")
            self._named[states] = name
            self._sets.append(ordered)
            self.final += [name] * (not states.isdisjoint(self._automaton.final))
        return self._named[states]
