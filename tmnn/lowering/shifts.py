"""A PDA's step is restated here for a network that must finish it in one tick.

Reading a stack's top takes a tick of its own, so the real-time network looks a symbol ahead. It holds
the top of each stack that rules read in a register, the stack's *cell*, and only the rest, its *body*,
in a number. Whatever can be in a cell after a step is then known before the step: it is a fixed symbol,
a cell, or the top of a body.
"""

from typing import Literal, NamedTuple

from tmnn.levels.pda import Effect, Pda, Top
from tmnn.lowering.circuit import Linear
from tmnn.lowering.disjoint import RuleCase


class Register(NamedTuple):
    stack: int
    kind: Literal["cell", "top"]

    def name(self, pda: Pda) -> str:
        return f"{pda.stack_name(self.stack)}.{self.kind}"


# A symbol is either fixed by the rule, or copied from a register.
SymbolSource = str | Register


class Shift(NamedTuple):
    """What one step does to one stack: its body's action, and what its two registers then hold.

    `top` is None after a pop, which uncovers it. `cell` is None for a stack that has no cell.
    """

    action: Literal["keep", "pop", "push"]
    top: SymbolSource | None
    cell: SymbolSource | None = None


class GatedShifts(NamedTuple):
    """Something that the network can do in a tick, and the bit that says it does."""

    active: Linear
    shifts: tuple[Shift, ...]


def held_stacks(cases: list[RuleCase], symbols: int) -> list[int]:
    """The stacks that need a cell: some case tests their top, or replaces it."""
    held = set()
    for case in cases:
        for stack, (reads, effect) in enumerate(zip(case.reads, case.effects, strict=True)):
            if len(reads) < symbols or (effect.pop and effect.push):
                held.add(stack)
    return sorted(held)


def shifts_of(case: RuleCase, held: list[int]) -> tuple[Shift, ...]:
    def source(item: str | Top) -> SymbolSource:
        if isinstance(item, str):
            return item
        if len(case.whole[item.stack]) == 1:
            return min(case.whole[item.stack])
        return Register(item.stack, "cell" if item.stack in held else "top")

    def shift(stack: int, effect: Effect) -> Shift:
        top, pushed = Register(stack, "top"), list(map(source, effect.push))
        if stack not in held:
            if effect.pop:
                return Shift("pop", None)
            return Shift("push", *pushed) if pushed else Shift("keep", top)
        above_body = pushed if effect.pop else [source(Top(stack)), *pushed]
        if not above_body:
            return Shift("pop", None, cell=top)
        if len(above_body) == 1:
            return Shift("keep", top, cell=above_body[0])
        return Shift("push", above_body[0], cell=above_body[1])

    return tuple(map(shift, range(len(case.effects)), case.effects))
