"""A nondeterministic machine becomes a deterministic one with a last tape of guesses, step for step.

Each state's cases are cut into regions, in each of which the same rules apply. Where that is one rule, it
leaves the guesses alone. Where it is several, the i-th of them also reads the i-th guess, and moves on.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count, islice
from string import ascii_letters
from typing import Any, TypeVar

from tmnn import limits
from tmnn.levels.automaton import Automaton, unused_name
from tmnn.levels.cases import ANY, ANY_OTHER, Read, box_of, reads_of, regions
from tmnn.levels.guesses import GuessTape
from tmnn.levels.machine import Move, Rule
from tmnn.levels.pda import KEEP, POP, Pda, PdaRule

S = TypeVar("S")

# These come after the digits and the letters. They are printable, and NFC leaves them alone.
_FURTHER_GUESSES = 0x4E00


def to_guessing(machine: S) -> S:
    """Anything but a nondeterministic machine is returned as it is."""
    if not (isinstance(machine, Automaton) and machine.nondeterministic):
        return machine
    choices = [choice for state in machine.states for choice in _choices(machine, state)]
    spellings = chain("123456789", ascii_letters, map(chr, count(_FURTHER_GUESSES)))
    symbols = "".join(islice(filter(machine.blank.__ne__, spellings), max(map(len, choices), default=1)))
    stuck = unused_name("no-guess", {*machine.states, *(machine.accept or ()), *machine.reject})
    rules: list[Rule | PdaRule] = []
    for rivals in choices:
        if len(rivals) == 1:
            rules.append(_extended(rivals[0], ANY, moves_on=False))
            continue
        for rule, guess in zip(rivals, symbols, strict=False):
            rules.append(_extended(rule, Read.of(guess), moves_on=True))
        # With no rule here the machine would stop, and in an accept state that would be an acceptance.
        no_guess = Read(frozenset(symbols[: len(rivals)]), wildcard=True)
        rules.append(_extended(_idle(rivals[0], stuck), no_guess, moves_on=False))
        limits.RULES.enforce(len(rules))
    fields: dict[str, Any] = {}
    if isinstance(machine, Pda):
        fields["stacks"] = (*machine.stacks, None, unused_name("guesses", machine.stacks))
    return replace(
        machine,
        rules=tuple(rules),
        tapes=machine.tapes + 1,
        input_symbols=frozenset(machine.input_alphabet),
        extra_symbols=frozenset([*machine.alphabet, *symbols]),
        nondeterministic=False,
        bits=False,  # The guesses are other symbols.
        guesses=GuessTape(symbols, stuck),
        **fields,
    )


def _choices(machine: Automaton[Any], state: str) -> Iterator[list[Any]]:
    """For each region of a state's cases, the rules that apply, in order and narrowed to it."""
    rules, alphabet = machine.rules_by_state[state], frozenset([*machine.alphabet, ANY_OTHER])
    for box, positions in regions([box_of(rule.reads, alphabet) for rule in rules]):
        yield [replace(rules[position], reads=reads_of(box, alphabet)) for position in positions]


def _extended(rule: Rule | PdaRule, read: Read, *, moves_on: bool) -> Rule | PdaRule:
    if isinstance(rule, PdaRule):
        effects = (*rule.effects, KEEP, POP if moves_on else KEEP)
        return replace(rule, reads=(*rule.reads, ANY, read), effects=effects)
    return replace(
        rule,
        reads=(*rule.reads, read),
        writes=(*rule.writes, None),
        moves=(*rule.moves, "R" if moves_on else "S"),
    )


def _idle(rule: Rule | PdaRule, following: str) -> Rule | PdaRule:
    """A rule for the same cases that only changes the state."""
    if isinstance(rule, PdaRule):
        return replace(rule, effects=(KEEP,) * len(rule.effects), next=following)
    stay: tuple[Move] = ("S",)
    return replace(rule, writes=(None,) * len(rule.writes), moves=stay * len(rule.moves), next=following)
