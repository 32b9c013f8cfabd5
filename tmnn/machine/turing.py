"""In each step of a Turing machine, every head writes a symbol and then moves.

Tape t is stacks 2t and 2t + 1, tops last: what lies left of the head, and the head's cell with the rest.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.machine.automaton import KEEP, POP, Automaton, BaseRule, Effect, Top
from tmnn.machine.cases import ANY, Read
from tmnn.model.tapes import stack_names

Move = Literal["L", "R", "S"]
MOVES: dict[str, Move] = {"L": "L", "R": "R", "S": "S"}


@dataclass(frozen=True, kw_only=True)
class Rule(BaseRule):
    """One entry for each tape in `reads`, `writes` and `moves`. A write of None keeps the symbol."""

    writes: tuple[str | None, ...]
    moves: tuple[Move, ...]

    @property
    def stack_reads(self) -> tuple[Read, ...]:
        """Two reads for each tape: anything on its left stack, and the rule's read on its right one."""
        return tuple(read for cell in self.reads for read in (ANY, cell))

    @property
    def stack_effects(self) -> tuple[Effect, ...]:
        actions = enumerate(zip(self.writes, self.moves, strict=True))
        return tuple(effect for tape, (write, move) in actions for effect in _effects(tape, write, move))

    def written(self) -> Iterable[str]:
        return (symbol for symbol in self.writes if symbol is not None)


def _effects(tape: int, write: str | None, move: Move) -> tuple[Effect, Effect]:
    """What a write and a move do to the tape's left stack, and to its right one."""
    left_top, right_top = Top(2 * tape), Top(2 * tape + 1)
    if move == "R":
        return Effect(push=(write or right_top,)), POP
    if move == "L":
        return POP, (Effect(pop=True, push=(write, left_top)) if write else Effect(push=(left_top,)))
    return KEEP, (Effect(pop=True, push=(write,)) if write else KEEP)


@dataclass(frozen=True, kw_only=True)
class Machine(Automaton[Rule]):
    """A Turing machine whose tapes are endless both ways."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits:
            raise TmnnError("only a pushdown automaton can have stacks of bits")
        for rule in self.rules:
            if not len(rule.reads) == len(rule.writes) == len(rule.moves) == self.tapes:
                raise TmnnError(f"a rule of {quoted(rule.state)} is not for {counted(self.tapes, 'tape')}")

    @property
    def stacks(self) -> tuple[str | None, ...]:
        """The names of the tapes' halves, as a PDA has names for its stacks."""
        return stack_names(self.tapes)

    def scanned(self, stacks: list[list[str]]) -> list[list[str]]:
        """The right stack of each tape, whose top is the head's cell."""
        return stacks[1::2]

    def only_reads_on(self, rule: Rule, tape: int) -> bool:
        return rule.writes[tape] is None and rule.moves[tape] != "L"

    def apply(self, rule: Rule, stacks: list[list[str]]) -> None:
        """Write in each head's cell, and move the head by carrying a symbol to the tape's other stack."""
        for tape, move in enumerate(rule.moves):
            left, right = stacks[2 * tape], stacks[2 * tape + 1]
            if (symbol := rule.writes[tape]) is not None:
                right[-1] = symbol
            if move != "S":
                source, target = (right, left) if move == "R" else (left, right)
                target.append(source.pop())
                if not source:
                    source.append(self.blank)
