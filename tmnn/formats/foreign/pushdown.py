"""An automaton with strings on its transitions becomes a PDA, whose rules see one symbol of each stack.

A transition takes a step for each symbol of its read or its pop, whichever is longer. Transitions that begin
alike but exclude one another take their first steps together, so a deterministic automaton stays one.

A Mealy or Moore machine is such an automaton that never pops. It pushes its output on the left half of the
input's tape, so that at the end the tape is the output.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from tmnn import limits
from tmnn.formats.foreign.one_way import Move, Names, OneWay, settled
from tmnn.formats.macros.pushes import with_short_pushes
from tmnn.levels.cases import ANY, Read
from tmnn.levels.pda import KEEP, Effect, Pda, PdaRule

# An automaton's empty moves are followed this many times in all, to see whether they run in a circle.
_MOST_EMPTY_MOVES = 200_000


def pushdown_machine(automaton: OneWay, *, by_empty_stack: bool = False) -> Pda:
    machine = _Translation(automaton, (None, "input", None, "stack"), 3, by_empty_stack).machine()
    # Only a search can tell that a circle leads nowhere.
    return machine if _has_empty_circle(automaton) else settled(machine)


def transducer_machine(automaton: OneWay) -> Pda:
    machine = _Translation(automaton, ("output", "input"), 0, by_empty_stack=False).machine()
    return settled(machine)


class _Translation:
    """The input is stack 1, and the automaton's own is `own`."""

    def __init__(
        self, automaton: OneWay, stacks: tuple[str | None, ...], own: int, by_empty_stack: bool
    ) -> None:
        self._automaton, self._stacks, self._own = automaton, stacks, own
        self._by_empty_stack, self._names = by_empty_stack, Names(automaton.states)
        self._rules: list[PdaRule] = []

    def machine(self) -> Pda:
        automaton, accept = self._automaton, self._names.new("accept")
        start = automaton.start
        if automaton.bottom:
            start = self._names.new("start")
            self._add(Move(start, "", "", automaton.bottom, automaton.start))
        leaving: dict[str, list[Move]] = defaultdict(list)
        for move in automaton.moves:
            leaving[move.state].append(move)
        for state, span in automaton.states.items():
            pending = [leaving[state]]
            while pending:
                pending += self._begin(pending.pop())
            if self._may_accept(state):
                self._add(
                    Move(state, automaton.blank, automaton.blank * self._by_empty_stack, "", accept, span)
                )
        return Pda(
            rules=tuple(with_short_pushes(self._rules)),
            start=start,
            stacks=self._stacks,
            tapes=len(self._stacks) // 2,
            blank=automaton.blank,
            accept=frozenset([accept]),
            input_symbols=automaton.inputs,
            nondeterministic=True,
        )

    def _may_accept(self, state: str) -> bool:
        return state in (self._automaton.states if self._by_empty_stack else self._automaton.final)

    def _begin(self, moves: Sequence[Move]) -> Iterator[list[Move]]:
        """Add the first step of these moves, which leave one state. Give what is left of them, by state."""
        heads = [replace(move, read=move.read[:1], pop=move.pop[:1]) for move in moves]
        if heads == moves or not _any_compatible(heads) or _any_compatible(moves):
            for move, head in zip(moves, heads, strict=True):
                yield from self._step(head, [move])
            return
        # No two can both apply, so either all of them read or all of them pop.
        by_input = all(move.read for move in moves)
        alike: dict[str, list[Move]] = defaultdict(list)
        for move in moves:
            alike[move.read[0] if by_input else move.pop[0]].append(move)
        if len(alike) > 1:
            yield from alike.values()
        else:
            read, pop = (heads[0].read, "") if by_input else ("", heads[0].pop)
            yield from self._step(replace(heads[0], read=read, pop=pop), moves)

    def _step(self, head: Move, moves: Sequence[Move]) -> Iterator[list[Move]]:
        if [head] == moves:
            self._add(head)
            return
        within = self._names.new(f"{head.state}~{head.read}{head.pop}")
        self._add(replace(head, push="", next=within))
        yield [
            replace(m, state=within, read=m.read[len(head.read) :], pop=m.pop[len(head.pop) :]) for m in moves
        ]

    def _add(self, move: Move) -> None:
        """Add a move of one symbol at most. Where the automaton accepts, no other rule applies."""
        blank = self._automaton.blank
        read, top = (Read.of(symbol) if symbol else ANY for symbol in (move.read, move.pop))
        cases, not_blank = [(read, top)], Read(frozenset(blank), wildcard=True)
        if self._may_accept(move.state) and not move.read:
            if not self._by_empty_stack:
                cases = [(not_blank, top)]
            elif not move.pop:
                cases = [(not_blank, top), (Read.of(blank), not_blank)]
        effects = [KEEP] * len(self._stacks)
        effects[1] = Effect(move.read not in ("", blank))
        effects[self._own] = Effect(move.pop not in ("", blank), tuple(reversed(move.push)))
        for read, top in cases:
            reads = tuple({1: read, self._own: top}.get(stack, ANY) for stack in range(len(effects)))
            rule = PdaRule(
                state=move.state, reads=reads, effects=tuple(effects), next=move.next, span=move.span
            )
            self._rules.append(rule)
        limits.RULES.enforce(len(self._rules))


def _any_compatible(moves: Sequence[Move]) -> bool:
    """Whether some configuration allows two of the moves."""

    def agree(one: str, other: str) -> bool:
        return one.startswith(other) or other.startswith(one)

    limits.OVERLAPS.enforce(len(moves) * (len(moves) - 1) // 2)
    return any(agree(a.read, b.read) and agree(a.pop, b.pop) for a, b in combinations(moves, 2))


def _has_empty_circle(automaton: OneWay) -> bool:
    """Whether, taken as deterministic, empty moves lead from one of them to where it applies again."""
    empty: dict[str, list[Move]] = defaultdict(list)
    for move in automaton.moves:
        if not move.read:
            empty[move.state].append(move)
    firsts = [move for moves in empty.values() for move in moves]
    for first in firsts:
        move, stack = first, first.pop
        for _ in range(_MOST_EMPTY_MOVES // len(firsts)):
            stack = move.push + stack[len(move.pop) :]
            following = next((each for each in empty.get(move.next, ()) if stack.startswith(each.pop)), None)
            if following is first:
                return True
            if following is None or len(stack) > _MOST_EMPTY_MOVES // 100:
                break
            move = following
    return False
