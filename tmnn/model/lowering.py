"""Which of a machine's states are its author's.

A transition that reads or pushes a string is *lowered* to a chain of plain rules, through *inner* states that
nobody wrote. A run passes through those, but only a state that is not inner begins a step. So whatever knows
the state can count the author's steps, and a weight file needs to hold no more than the list below.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from typing import Self

from tmnn.model.json_values import Meta
from tmnn.model.tapes import Result, Stacks

# The key of a model's metadata. A model without it counts each of its rules as a step.
LOWERING = "lowering"
_LONGEST_CHAIN = 1_000_001


@dataclass(frozen=True)
class Lowering:
    """`names` has what to show in place of a state. For an inner one, that is where its step began.
    A grammar's states have the name "", and show as None.

    A step takes at most `longest` rules, apart from loops on an inner state, which must each consume input.
    """

    inner: frozenset[str] = frozenset()
    names: Mapping[str, str] = field(default_factory=dict)
    longest: int = 1

    @classmethod
    def of(cls, edges: Iterable[tuple[str, str]], inner: Iterable[str], names: Mapping[str, str]) -> Self:
        """The lowering of a machine whose rules lead along these edges, each from a state to the next.

        `longest` is found by a longest path through the inner states, in topological order. A rule that loops
        on one state is left out. A step has one rule more than it has inner states, so each count starts at
        2.
        """
        predecessors: dict[str, set[str]] = {state: set() for state in inner}
        for state, following in edges:
            if state != following and state in predecessors and following in predecessors:
                predecessors[following].add(state)
        rules: dict[str, int] = {}  # that a step has taken, at most, when it has left each inner state
        for state in TopologicalSorter(predecessors).static_order():
            rules[state] = 1 + max(map(rules.__getitem__, predecessors[state]), default=1)
        return cls(frozenset(predecessors), names, max(rules.values(), default=1))

    @classmethod
    def read(cls, annotations: Mapping[str, object]) -> Self:
        """The lowering that the method `annotations` put in this metadata, or an empty one if it has none.

        `Meta` wraps JSON, and its `text`, `items`, `members` and `integer(least, most)` refuse a wrong value.
        """
        meta = Meta(dict(annotations), "meta").get(LOWERING, {})
        return cls(
            frozenset(map(Meta.text, meta.get("inner", []).items())),
            {state: name.text() for state, name in meta.get("names", {}).members().items()},
            meta.get("longest", 1).integer(1, _LONGEST_CHAIN),
        )

    def annotations(self) -> dict[str, object]:
        written = {"inner": sorted(self.inner), "names": dict(self.names), "longest": self.longest}
        return {LOWERING: written} if self else {}

    def __bool__(self) -> bool:
        return bool(self.inner or self.names)

    def shown(self, state: str | None) -> str | None:
        """The name to show for a state, or None if it has none."""
        return state if state is None else self.names.get(state, state) or None

    def named(self, result: Result) -> Result:
        return replace(result, state=self.shown(result.state)) if result.state in self.names else result

    def rules_for(self, steps: int, symbols: int) -> int:
        """The most rules that so many steps can take, on an input of so many symbols.

        Two steps are added, for rules that are in no step: a PDA may begin in an inner state, to push its
        bottom symbol, and end in one, to accept. Each symbol adds a rule, since a loop on an inner state
        consumes input.
        """
        return (steps + 2) * self.longest + symbols if self.inner else steps


class StepCounter:
    """Counts the steps of a model that tells its state after each rule. Both counts start at −1."""

    def __init__(self, lowering: Lowering, stacks: Stacks) -> None:
        """The first `arrive` is at the start state, and is no rule. `stacks[1]` holds the input."""
        self.lowering, self._symbols = lowering, len(stacks[1])
        self.rules = self.steps = -1

    def arrive(self, state: str | None) -> None:
        """Count a rule that led to this state, and a step if the state begins one."""
        self.steps += self.begins_step(state)
        self.rules += 1

    def begins_step(self, state: str | None) -> bool:
        """Whether arriving in this state counts as the start of a step, as it does unless the state is inner.

        An edited model may never leave its inner states. So once it has taken more rules than its steps can
        need, an inner state counts too, and a limit on steps still ends the run.
        """
        lowering = self.lowering
        return state not in lowering.inner or self.rules > lowering.rules_for(self.steps, self._symbols)
