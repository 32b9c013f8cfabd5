"""Two proofs that machines are equivalent. That is undecidable, so each covers a special case.

`match_step_for_step` is a bisimulation. It looks for pairs of states, and for each tape pairs of symbols,
such that at the start and after every step the machines are in a pair of states, and each two cells that lie
in the same place hold a pair of symbols. Pairs are added as steps produce them. If none of those lets one
machine stop without the other, or move in another way, then by induction the two stop together.

`compare_finite` is the product construction, for machines that never look back at a cell that they have left.
All that such a machine carries from one cell to the next is its state, or if it is nondeterministic a set of
states. Each pair of those that an input leads to is visited, breadth first. If the machines end alike from
each pair, they always do.

Both work on the machines as PDAs, the reference first. Tape t is stacks 2t and 2t + 1, with the head's cell
on top of the second. A rule has a read for each stack, which is ANY if it does not look there, and an effect:
whether it pops, and what it pushes. It pushes symbols, or a `Top`, which copies the top of some stack. The
`Judge` translates the blank between the two machines, and its `by` says what must be the same: the "verdict",
the "output" on the first tape, "both", or "jflap-output", which runs from the head to the next blank.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import product, zip_longest
from math import prod

from tmnn.checking.comparing.judging import Judge
from tmnn.machine.automaton import Top
from tmnn.machine.cases import ANY
from tmnn.machine.machine import AnyMachine, Machine, Pda
from tmnn.machine.translations import to_pda

_MOST_CASES, _MOST_VISITS, _STEPS_ON_A_CELL, _MOST_SUSPECTS = 300_000, 3_000_000, 10_000, 100
# These stand for the rest of the tape on each side of a cell. No real symbol is a line's end.
BEHIND, AHEAD = "\r", "\n"
FOR_EVER = "runs for ever"
# This stands in for `--only` where that is not given. It accepts at once.
EVERY_WORD = Machine(rules=(), start="", accept=frozenset([""]))

# A state or a symbol of the reference, and its counterpart in the other machine.
Pair = tuple[str, str]
# The states in which a machine arrives at a cell, or else how it has ended: with a verdict, or `FOR_EVER`.
Position = frozenset[str] | str
# The positions of the reference, of the other machine, and of the automaton for the inputs that count.
Triple = tuple[Position, Position, Position]


def match_step_for_step(pdas: Sequence[Pda], symbols: Sequence[str], judge: Judge) -> set[str] | None:
    """If a bisimulation proves the machines equivalent, the verdicts that they may come to.

    None does not mean that they differ. `states` has the pairs of states reached, and `cells[t]` the pairs of
    symbols that may lie on tape t, which is stacks 2t and 2t + 1. Each pair of states is tried on every
    choice of pairs for the tops that it watches. In a pair, index 0 is the reference's and 1 the other's.
    """
    ours, theirs = pdas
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
                # A top that neither side watches is known only by a name, which is longer than any symbol.
                named = dict(zip(watched, seen, strict=True))
                tops = [named.get(stack, (f"top {stack}",) * 2) for stack in range(len(ours.stacks))]
                # Each is that machine's (next state, stacks), or None if it stops.
                one, other = map(_step, pdas, pair, zip(*tops, strict=True))
                # At least one side has no rule and stops. The other must stop too, with a like verdict.
                if not (one and other):
                    verdicts = ours.verdict(pair[0]), theirs.verdict(pair[1])
                    if one or other or judge.verdicts_differ(*verdicts):
                        return None
                    endings.add(verdicts[0])
                elif not _line_up(one[1], other[1], cells):
                    return None
                elif (following := (one[0], other[0])) not in known:
                    known.add(following)
                    states.append(following)
    # If outputs count, each pair of symbols on the first tape must be the same symbol.
    is_proved = judge.by == "verdict" or all(one == judge.as_ours(other) for one, other in cells[0])
    return endings if is_proved else None


def _watched(pda: Pda, state: str) -> set[int]:
    """The stacks whose tops the state reads, or copies to another tape.

    A top that only moves within its own tape makes no new pair there, so its symbol need not be known.
    """
    watched = set()
    for rule in pda.rules_by_state[state]:
        for stack, (read, effect) in enumerate(zip(rule.reads, rule.effects, strict=True)):
            watched.update([stack] * (read != ANY))
            watched.update(i.stack for i in effect.push if isinstance(i, Top) and i.stack // 2 != stack // 2)
    return watched


def _step(pda: Pda, state: str, tops: tuple[str, ...]) -> tuple[str, list[list[str]]] | None:
    """Apply the rule for these tops, or give None if the machine stops.

    The result is the next state, and each stack afterwards, top last. The name "the rest" stands for all that
    lay below the top, so a stack that is only popped becomes `["the rest"]`.
    """
    if rule := pda.rule_for(state, tops):
        pda.apply(rule, stacks := [["the rest", top] for top in tops])
        return rule.next, stacks
    return None


def _line_up(ours: list[list[str]], theirs: list[list[str]], cells: list[set[Pair]]) -> bool:
    """Whether two machines' stacks, as `_step` gives them, have the same shape.

    An item of one character is a symbol, and two symbols in the same place are added to their tape's pairs in
    `cells`. A longer item names an unknown part of the stack, and must be the same on both sides.
    """
    for stack, (our_items, their_items) in enumerate(zip(ours, theirs, strict=True)):
        for our, their in zip_longest(our_items, their_items, fillvalue="nothing"):
            if len(our) == len(their) == 1:
                cells[stack // 2].add((our, their))
            elif our != their:
                return False
    return True


class NotFiniteError(Exception):
    """A machine looks back, or stays on one cell for too long, so it is no finite automaton."""


class FiniteLanguage:
    """The words of a machine that never looks back, followed one cell of the input at a time."""

    def __init__(self, machine: AnyMachine) -> None:
        """`cross` and `_steps` are `_cross` and `_steps_from` with caches."""
        self.pda, self.cross, self._steps = to_pda(machine), cache(self._cross), cache(self._steps_from)
        self.start: Position = frozenset([machine.start])

    def position(self, word: Iterable[str | None]) -> Hashable:
        """Where the machine stands after this word, so that words with equal results go on alike.

        That is its `Position`, or the word itself, as a tuple, if the machine turns out to be no finite
        automaton. A None in the word stands for the input's end.
        """
        position = self.start
        with suppress(NotFiniteError):
            for symbol in word:
                if isinstance(position := self.cross(position, symbol)[0], str):
                    break
            return position
        return tuple(word)

    def accepts(self, word: str) -> bool | None:
        """Whether it accepts the word, or None if it cannot be followed or runs for ever."""
        end = self.position([*word, None])
        return end == "accept" if end in ("accept", "reject") else None

    def _cross(self, position: Position, symbol: str | None) -> tuple[Position, str]:
        """Follow every path over one cell, or for None over the blanks after the input.

        This also gives what a deterministic machine leaves there. A path is a state and two small stacks,
        tops last, in which `BEHIND` and `AHEAD` stand for the rest of the tape. It has crossed the cell once
        `AHEAD` is on top, and is dropped if it comes round in a circle. One path that accepts settles the
        answer, whatever comes after. `NotFiniteError` is raised if a path looks back, or stays too long.
        """
        if isinstance(position, str):
            return position, ""
        pda, arrived, seen = self.pda, set(), set()
        # This is how it ends if no path arrives at the next cell, or stops.
        ending, tape = "reject" if pda.nondeterministic else FOR_EVER, ""
        paths = [(state, BEHIND, AHEAD + symbol if symbol else pda.blank) for state in sorted(position)]
        # The list grows as it is gone through, and serves as the queue.
        for state, left, right in paths:
            # A path that has crossed the cell leaves as its `tape` its two stacks, joined left to right.
            if right[-1] == AHEAD:
                arrived.add(state)
                tape = left + right[::-1]
            elif pda.nondeterministic and left != BEHIND and pda.rules_by_state[state]:
                raise NotFiniteError  # It may write for ever, and then no search ends in a rejection.
            # Blanks at the bottom are left out, so that a walk on over the final blanks counts as a circle.
            elif (now := (state, right.lstrip(pda.blank))) not in seen:
                seen.add(now)
                if len(seen) > len(pda.states) + _STEPS_ON_A_CELL:
                    raise NotFiniteError
                paths += (following := self._steps(state, left, right))
                if not following:
                    ending, tape = pda.verdict(state), left + right[::-1]
                if ending == "accept":
                    return ending, tape.strip(pda.blank)
        return frozenset(arrived) or ending, tape.strip(pda.blank)

    def _steps_from(self, state: str, left: str, right: str) -> list[tuple[str, str, str]]:
        """The state and the left and right stacks, tops last, after each rule that applies.

        `NotFiniteError` is raised if a rule looks back: if it reads, pops or copies the left stack, stack 0.
        """
        pda, following = self.pda, []
        if any(rule.reads[0] != ANY for rule in pda.rules_by_state[state]):
            raise NotFiniteError
        rules = [rule for rule in pda.rules_by_state[state] if right[-1] in rule.reads[1]]
        # In a deterministic machine, the first rule that matches wins.
        for rule in rules if pda.nondeterministic else rules[:1]:
            (pop, push), (_, pushed_ahead) = rule.effects
            # A last move to the left is common, and harmless, since nothing is read after it.
            if (pop or Top(0) in (*push, *pushed_ahead)) and pda.rules_by_state[rule.next]:
                raise NotFiniteError
            pda.apply(rule, stacks := [list(left), list(right)])
            following.append((rule.next, "".join(stacks[0]), "".join(stacks[1])))
        return following


def compare_finite(
    pdas: Sequence[Pda], symbols: Sequence[str], judge: Judge, only: FiniteLanguage
) -> tuple[set[str] | None, list[str]]:
    """Try to prove two finite automata equivalent, by going through their product.

    The result is a pair. The first part has the ways in which runs end if the proof succeeds, and is
    otherwise None. The second has inputs on which the machines may differ. If their verdicts do differ, the
    last of those is a shortest input to show it. The automaton for `only`, the inputs that count, is a third
    factor of the product.
    """
    # What is written depends on the path, and nothing here keeps track of where the heads stop.
    needs_verdicts = any(pda.nondeterministic for pda in pdas) or judge.by == "jflap-output"
    if any(pda.tapes > 1 for pda in pdas) or (needs_verdicts and judge.by != "verdict"):
        return None, []
    ours, theirs = map(FiniteLanguage, pdas)
    # Each triple of positions has the triple before it, and the symbol that led from there.
    parents: dict[Triple, tuple[Triple, str] | None] = {(ours.start, theirs.start, only.start): None}
    # Different writes on one cell need not make different outputs, since one machine may only write later.
    triples, suspects, endings, visits = list(parents), list[str](), set[str](), 0
    with suppress(NotFiniteError):
        for triple in triples:
            one, other, in_only = triple
            states = sum(len(each) for each in (one, other) if isinstance(each, frozenset))
            if (visits := visits + (1 + states) * (1 + len(symbols))) > _MOST_VISITS:
                return None, suspects
            # None is the input's end, at which the two endings are compared.
            for symbol in (None, *symbols):
                if (after := only.cross(in_only, symbol)[0]) == "reject":
                    continue
                our, written = ours.cross(one, symbol)
                their, their_written = theirs.cross(other, symbol and judge.as_theirs(symbol))
                if symbol is None:
                    endings.add(our := str(our))
                    if (our == FOR_EVER) != (their == FOR_EVER) or judge.verdicts_differ(our, str(their)):
                        return None, [*suspects, _word(parents, triple)]
                elif (our, their, after) not in parents:
                    parents[our, their, after] = triple, symbol
                    triples.append((our, their, after))
                # If outputs count, both must leave the same on the cell, and end there together or not at
                # all.
                writes_alike = written == "".join(map(judge.as_ours, their_written))
                writes_alike &= isinstance(our, str) == isinstance(their, str)
                if not writes_alike and judge.by != "verdict" and len(suspects) < _MOST_SUSPECTS:
                    suspects.append(_word(parents, triple) + (symbol or ""))
        # A proof about no input at all would hide a mistake in `only`.
        return endings if endings and not suspects else None, suspects
    return None, suspects


def _word(parents: dict[Triple, tuple[Triple, str] | None], triple: Triple) -> str:
    """The input that leads to this triple of positions."""
    symbols = []
    while parent := parents[triple]:
        triple, symbol = parent
        symbols.append(symbol)
    return "".join(reversed(symbols))
