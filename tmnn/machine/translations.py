"""Translations of a machine that keep its author's steps. Every construction starts from these.

`to_pda` holds each tape as two stacks. `to_guessing` makes a nondeterministic machine deterministic, with a
tape that says which rule to take. `disjoint_cases` cuts overlapping rules apart: in a machine the first
rule that matches applies, but neurons fire all at once, so none of them can be first. `with_short_pushes` is
for the readers: it splits a rule that pushes many symbols into rules that a `Pda` allows.

A *case* is one symbol under each head, or on each stack, and a *box* is a set of symbols for each (see
`cases.py`). An `Effect` is an optional pop and then some pushes, each of a symbol or of `Top(stack)`, that
stack's top before the step. One of the *author's steps* may take a chain of rules through added *inner*
states, and a `Lowering` lists those states (see `model/lowering.py`).
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from graphlib import CycleError
from itertools import chain, count, islice, pairwise
from math import prod
from string import ascii_letters
from typing import Any, NamedTuple, TypeVar

from tmnn import limits
from tmnn.machine.automaton import KEEP, POP, A, Automaton, Effect, Top, unused_name
from tmnn.machine.cases import ANY, ANY_OTHER, Box, Read, box_of, first_match_boxes, reads_of, regions
from tmnn.machine.machine import AnyMachine, AnyRule, Move, Pda, PdaRule, Rule
from tmnn.model.lowering import Lowering
from tmnn.model.runs import GuessTape

S = TypeVar("S")

# These come after the digits and the letters. They are printable, and NFC leaves them alone.
_FURTHER_GUESSES = 0x4E00


def to_pda(machine: AnyMachine) -> Pda:
    """The same machine with each tape as two stacks. The head's cell is the top of its tape's right stack."""
    if isinstance(machine, Pda):
        return machine
    shared = {field.name: getattr(machine, field.name) for field in fields(Automaton)}
    shared["rules"] = tuple(
        PdaRule(
            state=rule.state,
            reads=rule.stack_reads,
            effects=rule.stack_effects,
            next=rule.next,
            span=rule.span,
            origins=rule.origins,
        )
        for rule in machine.rules
    )
    return Pda(**shared, stacks=machine.stacks)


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


def counted_as(machine: A, lowering: Lowering) -> A:
    """The machine, adjusted to count steps as a net with this `lowering` does, for comparing the two.

    They differ if only one of the two lists its inner states. A net that was stored without the list counts
    every rule as a step, and has a single accept state where the machine added one for each final state. A
    machine that was converted or decompiled has lost the list, and takes the net's if that fits its rules.
    """
    if machine.lowering and not lowering:
        # The added accept states are merged into the first. A later one's name has a number, so is longer.
        added = sorted(machine.lowering.inner & (machine.accept or set()), key=lambda name: (len(name), name))
        merged = frozenset(added[1:])
        rules = tuple(replace(r, next=added[0]) if r.next in merged else r for r in machine.rules)
        accept = machine.accept and machine.accept - merged
        return replace(machine, rules=rules, accept=accept, lowering=lowering)
    if lowering and not machine.lowering:
        # The list comes from a file, so make sure that no step would be endless.
        loops = [rule for rule in machine.rules if rule.state == rule.next and rule.state in lowering.inner]
        # A loop on an inner state ends if each turn pops a non-blank symbol off the input, stack 1.
        consume = all(r.stack_effects[1] == POP and machine.blank not in r.stack_reads[1] for r in loops)
        # `Lowering.of` finds the most rules that a step takes, and raises if the inner states form a cycle.
        with suppress(CycleError):
            edges = ((rule.state, rule.next) for rule in machine.rules)
            if consume and Lowering.of(edges, lowering.inner, {}).longest <= lowering.longest:
                return replace(machine, lowering=lowering)
    return machine


def to_guessing(machine: S) -> S:
    """A nondeterministic machine, made deterministic by a last tape of guesses. Anything else is unchanged.

    Each state's cases are cut into regions, in each of which the same rules apply. Where that is one rule, it
    leaves the guesses alone. Where it is several, the i-th of them also reads the i-th guess, and moves on.
    """
    if not (isinstance(machine, Automaton) and machine.nondeterministic):
        return machine
    choices = [choice for state in machine.states for choice in _choices(machine, state)]
    # There is a guess symbol for each rule of the largest choice, and none of them is the blank.
    spellings = chain("123456789", ascii_letters, map(chr, count(_FURTHER_GUESSES)))
    symbols = "".join(islice(filter(machine.blank.__ne__, spellings), max(map(len, choices), default=1)))
    stuck = unused_name("no-guess", {*machine.states, *(machine.accept or ()), *machine.reject})
    rules: list[AnyRule] = []
    for rivals in choices:
        if len(rivals) == 1:
            rules.append(_with_guess(rivals[0], ANY, moves_on=False))
            continue
        for rule, guess in zip(rivals, symbols, strict=False):
            rules.append(_with_guess(rule, Read.of(guess), moves_on=True))
        # With no rule here the machine would stop, and in an accept state that would be an acceptance. So any
        # other guess leads to `stuck`, which does not accept. A wildcard reads all but its symbols.
        no_guess = Read(frozenset(symbols[: len(rivals)]), wildcard=True)
        rules.append(_with_guess(_only_changing_state(rivals[0], stuck), no_guess, moves_on=False))
        limits.RULES.enforce(len(rules))
    fields: dict[str, Any] = {}
    if isinstance(machine, Pda):
        # These are the names of the new tape's two stacks. No rule touches the left one, so it has none.
        fields["stacks"] = (*machine.stacks, None, unused_name("guesses", machine.stacks))
    return replace(
        machine,
        rules=tuple(rules),
        tapes=machine.tapes + 1,
        # Both alphabets are stated outright, since they would otherwise be inferred from the new rules.
        input_symbols=frozenset(machine.input_alphabet),
        extra_symbols=frozenset([*machine.alphabet, *symbols]),
        nondeterministic=False,
        bits=False,  # The guesses are other symbols.
        guesses=GuessTape(symbols, stuck),
        **fields,
    )


def _choices(machine: Automaton[Any], state: str) -> Iterator[list[Any]]:
    """For each region of a state's cases, the rules that apply there, in order, cut to that region.

    A region is a box in all of which the same rules apply. `ANY_OTHER` stands for the symbols that no rule
    names, so that a wildcard is still one afterwards.
    """
    rules, alphabet = machine.rules_by_state[state], frozenset([*machine.alphabet, ANY_OTHER])
    for box, positions in regions([box_of(rule.reads, alphabet) for rule in rules]):
        yield [replace(rules[position], reads=reads_of(box, alphabet)) for position in positions]


def _with_guess(rule: AnyRule, read: Read, *, moves_on: bool) -> AnyRule:
    """The rule with one more tape, that of the guesses, where it reads `read` and either moves on or stays.

    For a PDA that tape is two stacks: the left one is unused, and the guesses are popped off the right one.
    """
    if isinstance(rule, PdaRule):
        effects = (*rule.effects, KEEP, POP if moves_on else KEEP)
        return replace(rule, reads=(*rule.reads, ANY, read), effects=effects)
    move: Move = "R" if moves_on else "S"
    return replace(rule, reads=(*rule.reads, read), writes=(*rule.writes, None), moves=(*rule.moves, move))


def _only_changing_state(rule: AnyRule, following: str) -> AnyRule:
    """A rule for the same cases that only changes the state. It stands for no written rule: no `origins`."""
    rule = replace(rule, next=following, origins=())
    if isinstance(rule, PdaRule):
        return replace(rule, effects=(KEEP,) * len(rule.effects))
    stay: tuple[Move] = ("S",)
    return replace(rule, writes=(None,) * len(rule.writes), moves=stay * len(rule.moves))


@dataclass(frozen=True, eq=False)
class RuleCase:
    """A part of a rule: `reads` is a box of the rule's cases that no earlier rule takes.

    `whole` is the box of the entire rule. A construction that makes use of a known symbol looks there, so
    that a rule's parts all act alike. `number` is the rule's place in the machine.
    """

    state: str
    reads: Box
    whole: Box
    effects: tuple[Effect, ...]
    next: str
    number: int


def disjoint_cases(pda: Pda) -> dict[str, list[RuleCase]]:
    """For each state, its rules cut into cases of which no two match the same symbols."""
    alphabet = frozenset(pda.alphabet)
    cases, numbers = {}, pda.rule_numbers
    total = 0
    for state, rules in pda.rules_by_state.items():
        boxes = [box_of(rule.reads, alphabet) for rule in rules]
        cases[state] = [
            RuleCase(state, piece, whole, rule.effects, rule.next, numbers[id(rule)])
            for rule, whole, pieces in zip(rules, boxes, first_match_boxes(boxes), strict=True)
            for piece in pieces
        ]
        limits.CASES.enforce(total := total + len(cases[state]))
    return cases


def can_stop(cases: list[RuleCase], pda: Pda) -> bool:
    """Whether a state with these disjoint cases can stop, since some tops match none of them."""
    readings: int = len(pda.alphabet) ** len(pda.stacks)
    return sum(prod(map(len, case.reads)) for case in cases) < readings


class Action(NamedTuple):
    """What a rule does to one tape or stack: it writes under the head, and then moves.

    A stack's top is under its head. There R drops the top, and L puts `pushed` above it. What is written or
    pushed is a symbol, or the number of the tape or stack whose top is copied.
    """

    move: Move
    written: str | int | None = None
    pushed: str | int | None = None


def action_on(rule: AnyRule, column: int) -> Action:
    """A rule's action on the tape or stack with this number. To keep a symbol, it copies its own top."""
    if isinstance(rule, Rule):
        return Action(rule.moves[column], rule.writes[column] or column)
    pop, push = rule.effects[column]
    # `items` replaces the top: the old top unless it is popped, and then the pushes. No items is a move R,
    # one is a stay, and two are a move L.
    items = [column] * (not pop) + [item.stack if isinstance(item, Top) else item for item in push]
    moves: tuple[Move, ...] = ("R", "S", "L")
    return Action(moves[len(items)], *items)
