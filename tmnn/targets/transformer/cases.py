"""From a machine's rules to a table of disjoint cases, each with the word that the model is to write."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tmnn import limits
from tmnn.levels.cases import Box, pieces_by_rule
from tmnn.levels.machine import Machine, Rule
from tmnn.levels.pda import Pda, PdaRule, Top
from tmnn.levels.tapes import partner
from tmnn.targets.transformer.chores import chore, opening, verdict_word
from tmnn.targets.transformer.words import FRESH, Control, Notation, Word


class WordCase(NamedTuple):
    """In this state, if each column holds one of its `reads`, this word comes next."""

    state: Control
    reads: Box
    word: Word


def cases_of(machine: Machine | Pda, notation: Notation) -> list[WordCase]:
    """The cases of every state that the rules or the chores lead to."""
    states, cases = [opening(machine)], list[WordCase]()
    seen = set(states)
    for state in states:
        for case in (_steps if state.task == "machine" else _chores)(machine, notation, state):
            cases.append(case)
            limits.TRANSFORMER_CASES.enforce(len(cases))
            if case.word.next and case.word.next not in seen:
                seen.add(case.word.next)
                states.append(case.word.next)
    return cases


def _chores(machine: Machine | Pda, notation: Notation, state: Control) -> Iterator[WordCase]:
    column, table = chore(notation, machine, state)
    symbols_of = defaultdict(set)
    for symbol, word in table.items():
        symbols_of[word].add(symbol)
    for word, symbols in symbols_of.items():
        reads = [symbols if each == column else notation.readable for each in range(notation.columns)]
        yield WordCase(state, tuple(map(frozenset, reads)), word)


def _steps(machine: Machine | Pda, notation: Notation, state: Control) -> Iterator[WordCase]:
    alphabet, blank = frozenset(notation.alphabet), notation.alphabet[0]
    rules: Sequence[Rule | PdaRule] = machine.rules_by_state[state.name]
    for rule, pieces in pieces_by_rule(rules, alphabet, notation.columns):
        for box in (each for piece in pieces for each in _spelled_out(piece, _copied(rule))):
            if isinstance(rule, PdaRule):
                word = _pda_word(rule, box)
            elif rule:
                word = _tape_word(rule, box)
            else:
                word = verdict_word(notation, machine.verdict(state.name))
            reads = (read | {FRESH} if blank in read else read for read in _by_column(box, notation))
            yield WordCase(state, tuple(reads), word)


def _copied(rule: Rule | PdaRule | None) -> set[int]:
    """Which of its reads a rule's word repeats. It needs a word for each symbol there."""
    if isinstance(rule, PdaRule):
        pushed = (item for stack in range(len(rule.effects)) for item in _changes(rule, stack))
        return {item.stack for item in pushed if isinstance(item, Top)}
    return {0} if rule and rule.writes[0] is None else set()


def _spelled_out(box: Box, columns: set[int]) -> Iterator[Box]:
    singly = [[frozenset(symbol) for symbol in sorted(read)] for read in box]
    return product(*(singly[at] if at in columns else [read] for at, read in enumerate(box)))


def _by_column(box: Box, notation: Notation) -> Box:
    return tuple(box[notation.column_of(stack)] for stack in range(len(box))) if notation.stacks else box


def _tape_word(rule: Rule, box: Box) -> Word:
    writes = (rule.writes[0] or min(box[0]), *rule.writes[1:])
    return Word("step", writes, "".join(rule.moves), Control("machine", rule.next))


def _changes(rule: PdaRule, stack: int) -> tuple[str | Top | None, str | Top | None]:
    """What replaces a stack's top, and what goes above that."""
    pop, push = rule.effects[stack]
    items: list[str | Top | None] = [*push] if pop else [None, *push]
    top, above = [*items, None, None][:2]
    return None if top == Top(stack) else top, above


def _pda_word(rule: PdaRule, box: Box) -> Word:
    stacks = list(map(partner, range(len(box))))
    writes, pushes = (
        tuple(min(box[item.stack]) if isinstance(item, Top) else item for item in items)
        for items in zip(*(_changes(rule, stack) for stack in stacks), strict=True)
    )
    moves = "".join({-1: "R", 0: "S", 1: "L"}[rule.effects[stack].growth] for stack in stacks)
    following = Control("push", rule.next, pushes) if "L" in moves else Control("machine", rule.next)
    return Word("step", writes, moves, following)
