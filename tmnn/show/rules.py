"""A rule as a label in a picture or a page."""

from tmnn.diagnostics import shorten
from tmnn.machine.language.pda import write_sides
from tmnn.machine.language.words import write_reads, write_state, write_writes
from tmnn.machine.pda import Pda, PdaRule
from tmnn.machine.turing import Machine, Rule

_LONGEST_PART = 200


def rule_text(rule: Rule | PdaRule, machine: Machine | Pda) -> str:
    """The rule as a line of the machine's language, with any very long part cut short."""
    reads, action = rule_sides(rule, machine)
    parts = write_state(rule.state), reads, "->", action, write_state(rule.next)
    return " ".join(shorten(part, _LONGEST_PART) for part in parts)


def rule_sides(rule: Rule | PdaRule, machine: Machine | Pda) -> tuple[str, str]:
    """What it reads and what it does, as the machine's language spells them."""
    if isinstance(rule, Rule):
        return write_reads(rule.reads), f"{write_writes(rule.writes)} {','.join(rule.moves)}"
    return write_sides(rule, machine.stacks)
