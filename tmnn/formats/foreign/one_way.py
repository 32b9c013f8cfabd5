"""Finite, pushdown, Mealy and Moore automata all read their input once, from left to right.

A reader describes any of them as a `OneWay`. `finite.py` and `pushdown.py` turn that into plain rules.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tmnn.diagnostics import Span, shorten
from tmnn.formats.lint import reachable
from tmnn.levels.automaton import Automaton
from tmnn.levels.cases import ANY_OTHER, box_of, earlier_overlaps

A = TypeVar("A", bound=Automaton[Any])


@dataclass(frozen=True)
class Move:
    """A transition reads, pops and pushes strings, any of which may be empty. The top comes first."""

    state: str
    read: str
    pop: str
    push: str
    next: str
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True)
class OneWay:
    """It accepts if some path ends in a final state with the input used up. The stack starts as `bottom`."""

    states: Mapping[str, Span]
    start: str
    final: frozenset[str]
    moves: Sequence[Move]
    blank: str
    bottom: str = ""

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset("".join(move.read for move in self.moves))


class Names:
    """Gives out names that no state has yet: `q`, and then `q(2)`, `q(3)` and so on."""

    def __init__(self, taken: Iterable[str], longest: int = 80) -> None:
        self._uses, self._longest = dict.fromkeys(taken, 1), longest

    def new(self, wanted: str) -> str:
        name = wanted = shorten(wanted, self._longest)
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}({self._uses[wanted]})"
        self._uses[name] = 1
        return name


def settled(machine: A) -> A:
    """A nondeterministic machine is not so after all, if its rules overlap in no state that it reaches."""
    reached, hidden = reachable(machine), set()
    for rule in _overlapping(machine):
        if rule.state in reached:
            return machine
        hidden.add(id(rule))
    rules = tuple(rule for rule in machine.rules if id(rule) not in hidden)
    return replace(machine, rules=rules, nondeterministic=False)


def _overlapping(machine: Automaton[Any]) -> Iterator[Any]:
    """The rules that share a case with an earlier one."""
    alphabet = frozenset([*machine.alphabet, ANY_OTHER])
    for rules in machine.rules_by_state.values():
        overlaps = earlier_overlaps([box_of(rule.reads, alphabet) for rule in rules])
        yield from (rule for rule, earlier in zip(rules, overlaps, strict=True) if earlier)
