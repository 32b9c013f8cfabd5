"""A rule as a label in a picture or a page."""

from tmnn.formats.pda import write_sides
from tmnn.formats.words import write_reads, write_writes
from tmnn.levels.machine import Machine, Rule
from tmnn.levels.pda import Pda, PdaRule


def rule_sides(rule: Rule | PdaRule, machine: Machine | Pda) -> tuple[str, str]:
    """What it reads and what it does, as the machine's language spells them."""
    if isinstance(rule, Rule):
        return write_reads(rule.reads), f"{write_writes(rule.writes)} {','.join(rule.moves)}"
    assert isinstance(machine, Pda)
    return write_sides(rule, machine.stacks)
