"""A PDA's rules as cases that do not overlap. Neurons fire all at once, so none can be "first"."""

from dataclasses import dataclass
from math import prod

from tmnn import limits
from tmnn.levels.cases import Box, box_of, first_match_boxes
from tmnn.levels.pda import Effect, Pda


@dataclass(frozen=True, eq=False)
class RuleCase:
    """A piece of a rule. It `reads` some of what the `whole` rule reads and no earlier rule takes.

    A construction that makes use of a known symbol asks `whole`, so that a rule's pieces all act alike.
    """

    state: str
    reads: Box
    whole: Box
    effects: tuple[Effect, ...]
    next: str


def disjoint_cases(pda: Pda) -> dict[str, list[RuleCase]]:
    """The cases of each state."""
    alphabet = frozenset(pda.alphabet)
    cases = {}
    total = 0
    for state, rules in pda.rules_by_state.items():
        boxes = [box_of(rule.reads, alphabet) for rule in rules]
        cases[state] = [
            RuleCase(state, piece, whole, rule.effects, rule.next)
            for rule, whole, pieces in zip(rules, boxes, first_match_boxes(boxes), strict=True)
            for piece in pieces
        ]
        limits.CASES.enforce(total := total + len(cases[state]))
    return cases


def can_stop(cases: list[RuleCase], pda: Pda) -> bool:
    """Whether some reading is covered by none of a state's cases."""
    readings: int = len(pda.alphabet) ** len(pda.stacks)
    return sum(prod(map(len, case.reads)) for case in cases) < readings
