"""A pushdown automaton is a finite control that sees only the tops of its stacks.

In one step it may pop each stack and then push on it, so that no stack grows by more than a symbol.
What it pushes is a fixed symbol, or whatever lay on top of some stack when the step began.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.machine.automaton import KEEP, POP, Automaton, BaseRule, Effect, Top, unused_name
from tmnn.machine.cases import ANY, Read

BIT_EFFECTS = KEEP, POP, Effect(push=("0",)), Effect(push=("1",))
BITS_HINT = "with `bits: yes`, stacks hold 0 and 1, and `_` reads the empty stack"


@dataclass(frozen=True, kw_only=True)
class PdaRule(BaseRule):
    """One entry for each stack in `reads` and `effects`."""

    effects: tuple[Effect, ...]

    @property
    def stack_reads(self) -> tuple[Read, ...]:
        return self.reads

    @property
    def stack_effects(self) -> tuple[Effect, ...]:
        return self.effects

    def written(self) -> Iterable[str]:
        return (item for effect in self.effects for item in effect.push if isinstance(item, str))


@dataclass(frozen=True, kw_only=True)
class Pda(Automaton[PdaRule]):
    """An automaton with two stacks for each tape.

    A left stack may be unnamed (None). Its text form then leaves it out, and no rule touches it.

    With `bits` it is the automaton of Siegelmann and Sontag's paper. Its stacks hold only 0 and 1, and it has
    only the `BIT_EFFECTS`. None of those pushes the blank, so to read one is to find the stack empty.
    """

    stacks: tuple[str | None, ...]

    def __post_init__(self) -> None:
        """Raise unless every rule fits the stacks, and, with `bits`, uses only bits and their effects."""
        super().__post_init__()
        for rule in self.rules:
            if not len(rule.reads) == len(rule.effects) == len(self.stacks) == 2 * self.tapes:
                raise TmnnError(f"a rule of {quoted(rule.state)} is not for {counted(self.tapes, 'tape')}")
            if any(effect.growth > 1 for effect in rule.effects):
                raise TmnnError(f"a rule of {quoted(rule.state)} grows a stack by more than one symbol")
            if self.bits and not set(rule.effects).issubset(BIT_EFFECTS):
                raise TmnnError(f"a rule of {quoted(rule.state)} does more than keep, pop or push a bit")
        if self.bits and self.blank != "_":
            raise TmnnError(f"{quoted(self.blank)} cannot be the blank here", BITS_HINT)
        if self.bits and (strangers := set(self.alphabet).difference("_01")):
            raise TmnnError(f"{quoted(min(strangers))} is not a bit", BITS_HINT)

    @cached_property
    def own_stacks(self) -> set[int] | None:
        """The stacks whose tops it reads or copies, but for stack 1, the input. None if it pushes on that."""
        if not all(self.only_reads_on(rule, 0) for rule in self.rules):
            return None
        read = {stack for rule in self.rules for stack, each in enumerate(rule.reads) if each != ANY}
        pushed = (item for rule in self.rules for effect in rule.effects for item in effect.push)
        return read.union(item.stack for item in pushed if isinstance(item, Top)) - {1}

    @cached_property
    def cycles_reject(self) -> bool:
        """Whether a run that is shown never to halt has rejected its word.

        This holds of a deterministic pushdown automaton that can go on without using up its input, which is
        stack 1. One that pushes on stack 0, the left of its input, writes an output, as a Turing machine
        does.
        """
        rules, own = self.rules, self.own_stacks
        if not self.accept or self.guesses or self.nondeterministic or own is None or len(own) > 1:
            return False
        # These rules may use up no input: they do not pop it, or they pop the blank at its end.
        idle = (rule for rule in rules if not rule.effects[1].pop or self.blank in rule.reads[1])
        writes = any(rule.effects[0].push for rule in rules)
        return not writes and any(self.rules_by_state[rule.next] for rule in idle)

    def stack_name(self, stack: int) -> str:
        """The stack's own name, or for an unnamed left stack one made from its right stack's."""
        return self.stacks[stack] or f"before-{self.stacks[stack + 1]}"

    def scanned(self, stacks: list[list[str]]) -> list[list[str]]:
        return stacks

    def only_reads_on(self, rule: PdaRule, tape: int) -> bool:
        """Whether the rule only keeps or pops the tape's right stack, which is number `2 * tape + 1`."""
        return rule.effects[2 * tape + 1] in (KEEP, POP)

    def apply(self, rule: PdaRule, stacks: list[list[str]]) -> None:
        tops = [stack[-1] for stack in stacks]
        for number, effect in enumerate(rule.effects):
            stack = stacks[number]
            if effect.pop:
                stack.pop()
            for item in effect.push:
                stack.append(item if isinstance(item, str) else tops[item.stack])
            if not stack:
                stack.append(self.blank)


def with_short_pushes(rules: Sequence[PdaRule]) -> tuple[list[PdaRule], dict[str, str]]:
    """Split each rule that pushes many symbols into a chain of rules that add at most one to a stack.

    A pushed `left.top` means the top as the written rule began. So every stack keeps that top until the last
    rule of the chain, and those before it slide their symbols in underneath: `pop push X push left.top`. They
    can then all read what the written rule does, too.

    This also gives the states that it adds, each with the state from which its chain leads.
    """
    taken = {state for rule in rules for state in (rule.state, rule.next)}
    plain: list[PdaRule] = []
    inner: dict[str, str] = {}
    for number, rule in enumerate(rules, 1):
        # A pile is what takes the place of a top, from the bottom up. One rule can put down two symbols.
        piles = [(*[Top(stack)] * (not pop), *push) for stack, (pop, push) in enumerate(rule.effects)]
        if (parts := max(map(len, piles)) - 1) <= 1:
            plain.append(rule)
            continue
        limits.RULES.enforce(len(plain) + parts, str(rule.span))
        between = [unused_name(f"{rule.state}~{number}.{part}", taken) for part in range(1, parts)]
        inner |= dict.fromkeys(between, rule.state)
        for part, (state, following) in enumerate(pairwise([rule.state, *between, rule.next]), 1):
            # Each rule but the last slides one more symbol of each long pile under its stack's top. The last
            # puts down the final two, or has the written effect where the pile is short.
            if part < parts:
                effects = [
                    Effect(True, (pile[part - 1], Top(stack))) if part < len(pile) - 1 else KEEP
                    for stack, pile in enumerate(piles)
                ]
            else:
                pairs = zip(piles, rule.effects, strict=True)
                effects = [Effect(True, pile[-2:]) if len(pile) > 2 else own for pile, own in pairs]
            plain.append(replace(rule, state=state, effects=tuple(effects), next=following))
    return plain, inner
