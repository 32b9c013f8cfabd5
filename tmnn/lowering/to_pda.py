"""A Turing machine becomes a PDA, step for step. The head's cell is the top of its tape's right stack."""

from dataclasses import fields

from tmnn.levels.automaton import Automaton
from tmnn.levels.cases import ANY
from tmnn.levels.machine import Machine, Move, Rule
from tmnn.levels.pda import KEEP, POP, Effect, Pda, PdaRule, Top
from tmnn.levels.tapes import stack_names


def to_pda(machine: Machine | Pda) -> Pda:
    if isinstance(machine, Pda):
        return machine
    shared = {field.name: getattr(machine, field.name) for field in fields(Automaton)}
    shared["rules"] = tuple(map(_rule, machine.rules))
    return Pda(**shared, stacks=stack_names(machine.tapes))


def _rule(rule: Rule) -> PdaRule:
    actions = enumerate(zip(rule.writes, rule.moves, strict=True))
    return PdaRule(
        state=rule.state,
        reads=tuple(read for cell in rule.reads for read in (ANY, cell)),
        effects=tuple(effect for tape, (write, move) in actions for effect in _effects(tape, write, move)),
        next=rule.next,
        span=rule.span,
    )


def _effects(tape: int, write: str | None, move: Move) -> tuple[Effect, Effect]:
    """What happens to the tape's left stack, and to its right one."""
    left_top, right_top = Top(2 * tape), Top(2 * tape + 1)
    if move == "R":
        return Effect(push=(write or right_top,)), POP
    if move == "L":
        return POP, (Effect(pop=True, push=(write, left_top)) if write else Effect(push=(left_top,)))
    return KEEP, (Effect(pop=True, push=(write,)) if write else KEEP)
