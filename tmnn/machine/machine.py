"""The two kinds of machine, and their rules.

In each step of a Turing machine, every head writes a symbol and then moves. Tape t is stacks 2t and 2t + 1,
tops last: what lies left of the head, and the head's cell with the rest.

A pushdown automaton is a finite control that sees only the tops of its stacks. In one step it may pop each
stack and then push on it, so that no stack grows by more than a symbol. What it pushes is a fixed symbol, or
whatever lay on top of some stack when the step began.

`automaton.py` has what the two share. There an `Effect` is an optional pop and then some pushes, each of a
symbol or of `Top(stack)`, the top of that stack before the step. The input starts on stack 1. In a run, no
stack's list is ever empty: one that runs out is given a blank, so that it always has a top.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.machine.automaton import KEEP, POP, Automaton, BaseRule, Effect, Top
from tmnn.machine.cases import ANY, Read
from tmnn.model.tapes import stack_names

Move = Literal["L", "R", "S"]
MOVES: dict[str, Move] = {"L": "L", "R": "R", "S": "S"}
BIT_EFFECTS = KEEP, POP, Effect(push=("0",)), Effect(push=("1",))
BITS_HINT = "with `bits: yes`, stacks hold 0 and 1, and `_` reads the empty stack"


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

    language = "tm"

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

    language = "pda"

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
        """The stacks that it uses as memory: those whose tops it reads or copies, but for the input, stack 1.

        This is None if a rule pushes on the input, which is then no longer read just once from left to right.
        """
        # Tape 0 is the input's, and stack 1 is its right half.
        if not all(self.only_reads_on(rule, 0) for rule in self.rules):
            return None
        read = {stack for rule in self.rules for stack, each in enumerate(rule.reads) if each != ANY}
        pushed = (item for rule in self.rules for effect in rule.effects for item in effect.push)
        return read.union(item.stack for item in pushed if isinstance(item, Top)) - {1}

    @cached_property
    def cycles_reject(self) -> bool:
        """Whether a run that is shown never to halt has rejected its word.

        That is the textbook's convention for a deterministic pushdown automaton, which may loop without using
        up its input. So this holds if the machine has accept states, makes no guesses, has at most one stack
        besides its input, and has a rule that uses up no input and leads to further rules. A machine that
        pushes on stack 0, the left of its input, writes an output, and counts as a Turing machine.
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
        """Carry out each stack's effect. A pushed item that is not a symbol is a `Top`, as the step began."""
        tops = [stack[-1] for stack in stacks]
        for number, effect in enumerate(rule.effects):
            stack = stacks[number]
            if effect.pop:
                stack.pop()
            for item in effect.push:
                stack.append(item if isinstance(item, str) else tops[item.stack])
            if not stack:
                stack.append(self.blank)


AnyMachine = Machine | Pda
AnyRule = Rule | PdaRule
