"""A PDA's rule that pushes many symbols, as several rules that each add at most one to a stack.

A pushed `left.top` means the top as the rule began. So every stack keeps that top until the last of the new
rules, and those before it slide their symbols in underneath: `pop push X push left.top`. They can then all
read what the written rule does, too.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tmnn import limits
from tmnn.diagnostics import Span
from tmnn.levels.automaton import unused_name
from tmnn.levels.pda import KEEP, Effect, PdaRule, Top


def with_short_pushes(rules: Sequence[PdaRule]) -> list[PdaRule]:
    taken = {state for rule in rules for state in (rule.state, rule.next)}
    plain: list[PdaRule] = []
    for number, rule in enumerate(rules, 1):
        # A pile is what takes the place of a top, from the bottom up. One rule can put down two symbols.
        piles = [(*[Top(stack)] * (not pop), *push) for stack, (pop, push) in enumerate(rule.effects)]
        if (parts := max(map(len, piles)) - 1) <= 1:
            plain.append(rule)
            continue
        limits.RULES.enforce(len(plain) + parts, str(rule.span))
        between = [unused_name(f"{rule.state}~{number}.{part}", taken) for part in range(1, parts)]
        for part, (state, following) in enumerate(pairwise([rule.state, *between, rule.next]), 1):
            if part < parts:
                effects = [
                    Effect(True, (pile[part - 1], Top(stack))) if part < len(pile) - 1 else KEEP
                    for stack, pile in enumerate(piles)
                ]
            else:
                pairs = zip(piles, rule.effects, strict=True)
                effects = [Effect(True, pile[-2:]) if len(pile) > 2 else own for pile, own in pairs]
            span = _noting(rule.span, f"part {part} of {parts} of a long push")
            plain.append(replace(rule, state=state, effects=tuple(effects), next=following, span=span))
    return plain


def _noting(span: Span | None, note: str) -> Span | None:
    return span and span._replace(context="; ".join(filter(None, [note, span.context])))
