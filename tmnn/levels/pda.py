"""A pushdown automaton is a finite control that sees only the tops of its stacks.

In one step it may pop each stack and then push on it, so that no stack grows by more than a symbol.
What it pushes is a fixed symbol, or whatever lay on top of some stack when the step began.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.levels.automaton import KEEP, POP, Automaton, BaseRule, Effect
from tmnn.levels.cases import Read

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

    def stack_name(self, stack: int) -> str:
        return self.stacks[stack] or f"before-{self.stacks[stack + 1]}"

    def scanned(self, stacks: list[list[str]]) -> list[list[str]]:
        return stacks

    def input_read(self, rule: PdaRule) -> Read:
        return rule.reads[1]

    def only_reads_on(self, rule: PdaRule, tape: int) -> bool:
        return rule.effects[2 * tape + 1] in (KEEP, POP)

    def apply(self, rule: PdaRule, stacks: list[list[str]]) -> None:
        tops = [stack[-1] for stack in stacks]
        for stack, (pop, push) in zip(stacks, rule.effects, strict=True):
            if pop:
                stack.pop()
            for item in push:
                stack.append(item if isinstance(item, str) else tops[item.stack])
            if not stack:
                stack.append(self.blank)


from tmnn.levels.automaton import KEEP as KEEP, POP as POP, Effect as Effect, Top as Top  # noqa  # fmt: skip  # FORWARD
