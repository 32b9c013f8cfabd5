"""The automaton of Siegelmann and Sontag's paper has stacks of bits, and does one operation on each a step.

Here a state looks at no more than one stack, and an empty stack reads as 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Operation = Literal["push0", "push1", "pop"]


class Branch(NamedTuple):
    """What to do to some stacks, by number, and the state that follows."""

    operations: tuple[tuple[int, Operation], ...]
    next: int


class State(NamedTuple):
    """Takes `branches[top bit of the stack that it reads]`, or its one branch if it reads none.

    A state with no branches halts.
    """

    name: str
    reads: int | None
    branches: tuple[Branch, ...]


@dataclass(frozen=True)
class BinaryAutomaton:
    """`entries` and `halts` give, for states of the PDA, where its step begins and where it has stopped.

    From an entry to the next entry or a halt takes at most `longest_step` steps.
    """

    states: tuple[State, ...]
    start: int
    entries: Mapping[str, int]
    halts: Mapping[str, int]
    longest_step: int

    def step(self, state: int, stacks: list[list[int]]) -> int | None:
        """Change the stacks (tops last) in place. Return the next state, or None at a halt."""
        _, reads, branches = self.states[state]
        if not branches:
            return None
        branch = branches[stacks[reads][-1] if reads is not None and stacks[reads] else 0]
        for stack, operation in branch.operations:
            if operation == "pop":
                del stacks[stack][-1:]
            else:
                stacks[stack].append(int(operation == "push1"))
        return branch.next
