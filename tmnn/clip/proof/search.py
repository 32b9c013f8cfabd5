"""Where the proof leaves a case open, this looks for inputs that reach it.

They are only candidates, each of which is then run for real, so nothing here is trusted.

The machine alone runs on each word, which is cheap, and the cases' successors tell which of them the net may
be in. The first words are the explorer's, which fire every rule that it can reach. A word that comes to a
case with new symbols around the heads is then tried with every edit of one cell.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product, repeat
from random import Random
from typing import Any

from tmnn.checking.explorer import long_words, neighbours, rule_words
from tmnn.checking.provable import OpenCase
from tmnn.clip.proof.cases import Case
from tmnn.clip.proof.functions import Function
from tmnn.clip.proof.induction import Gap, Induction
from tmnn.clip.proof.symbolic import body_slot, cell_slot
from tmnn.machine.automaton import Automaton, Execution
from tmnn.model.tapes import Configuration, load_stacks

_MOST_STEPS = 200_000
_LONG_RUN, _RANDOM_WORDS = 100, 40
# How near their tops the stacks must differ for a visit to be new, which is one deeper in a gap, and how deep
# a gap's mask may look into them.
_DEPTH_TOLD_APART, _DEPTH_SEEN = 2, 20


def candidates(
    machine: Automaton[Any], induction: Induction, gaps: Sequence[Gap]
) -> Iterator[tuple[str, int]]:
    """Inputs that may show a gap, each with the steps that it should take.

    First come random words, if the net has lines or modules. Then the machine runs on each word of `_words`,
    and a word is given when it meets a gap's mask in a way not seen before. Last come long runs of one
    symbol.
    """
    # The symbols that a user would type come first, and the blank last, unless the stacks hold bits.
    symbols = [*dict.fromkeys([*machine.input_alphabet, *machine.alphabet[machine.bits :][::-1]])]
    # A fault of the lines or the modules depends less on the rules than on a word's length and its blanks.
    chance = Random(0)
    for number in range(_RANDOM_WORDS if induction.has_port else 0):
        yield "".join(chance.choices(symbols, k=chance.randint(1, number + 1))), _LONG_RUN

    # `seen` has each visit so far: a case, whether the tapes met its gap, and the tops of the stacks.
    masks, seen, tried, steps = {gap.case: gap.where for gap in gaps}, set[object](), set[str](), 0
    promising = deque[tuple[str, int]]()
    for word, most_steps in _words(machine, symbols, promising):
        known = len(seen)  # A word that adds to what is seen is worth editing.
        for case, run in () if word in tried else _visits(machine, induction, word, most_steps):
            meets = case in masks and _may_meet(masks[case], _slots(induction, case, run), machine.alphabet)
            if (visit := (case, meets, run.tops(_DEPTH_TOLD_APART + meets))) not in seen and meets:
                yield word, max(run.steps, 0)
            seen.add(visit)
            steps += 1
        tried.add(word)
        # The word is queued for editing only if it led to a new visit, and is short.
        promising += [(word, most_steps)] * (len(seen) > known and len(word) < _LONG_RUN)
        if (steps := steps + 1) > _MOST_STEPS:
            break
    # The search does not look deep into a stack. A long run of one symbol takes its value to an extreme.
    yield from ((symbol * _LONG_RUN, _LONG_RUN) for symbol in machine.input_alphabet)


def _words(
    machine: Automaton[Any], symbols: Sequence[str], promising: deque[tuple[str, int]]
) -> Iterator[tuple[str, int]]:
    """Words to try, each with the rules to run it for. The caller adds to `promising` as it goes."""
    yield from ((word, _LONG_RUN) for word in ["", *symbols])
    yield from ((word, 2 * step + _LONG_RUN) for _, word, step in rule_words(machine, symbols))
    # A neuron that counts or leaks has a case for each step, and goes wrong only late in a run.
    for length in (_LONG_RUN, 10 * _LONG_RUN):
        yield from zip(islice(long_words(machine, symbols, length, (), Random(0)), 4), repeat(4 * length))
    while promising:
        word, steps = promising.popleft()
        for pattern in neighbours(word, frozenset(symbols)):
            yield from (("".join(cells), steps) for cells in product(*map(sorted, pattern)))


def _visits(
    machine: Automaton[Any], induction: Induction, word: str, most_steps: int
) -> Iterator[tuple[Case, Execution[Any]]]:
    """Each case that the net may be in on this word, with the machine's run as it stands then."""
    run = Execution(machine, load_stacks({1: word}, 0, machine.tapes, machine.alphabet))
    cases = [induction.loading]
    yield cases[0], run
    for _ in range(most_steps):
        rule = run.next_rule()
        # Go on to the successors in which this rule applies. The dict drops repeats and keeps the order.
        cases = [*{each: None for case in cases for each in case.successors if each.rule is rule}]
        yield from zip(cases, repeat(run))
        if not (cases and run.step()):
            return


def _slots(induction: Induction, case: Case, run: Execution[Any]) -> dict[int, str]:
    """The tops of the machine's stacks by slot. Only loading finds a held stack's cell still in its body."""
    slots = {}
    for stack, symbols in enumerate(run.tops(_DEPTH_SEEN)):
        # `cut` counts as 1 if the top symbol is in the cell, and as 0 if all are in the body.
        cut = stack in induction.held and case.state is not None
        slots[cell_slot(stack)], slots[body_slot(stack)] = symbols[:cut], symbols[cut:]
    return slots


def _may_meet(where: Function, slots: Mapping[int, str], alphabet: Sequence[str]) -> bool:
    """Whether the mask `where` may be 1 on these contents of the slots.

    It follows the mask's branches, taking a symbol off a slot at each. At a leaf, or at a slot that memory
    modules add, of which nothing is known, the answer is whether the mask can be 1 at all.
    """
    if where.slot not in slots:
        return bool(where.high)
    way = alphabet.index(slots[where.slot][:1] or alphabet[0])
    # A blank on the tape may be an empty stack in the net, whose way comes after the symbols'.
    children = [where.children[way]] if way else where.children[:: len(alphabet)]
    return any(_may_meet(child, {**slots, where.slot: slots[where.slot][1:]}, alphabet) for child in children)


def example(machine: Automaton[Any], induction: Induction, case: Case, where: Function) -> OpenCase:
    """A configuration on which a gap's mask is 1, with the case's rule, to show to the user.

    It follows the first child of each branch that can be 1, and collects in `ways` the symbol numbers that
    this takes off each slot. The number after the alphabet's means an empty slot, and is shown as a blank.
    """
    ways: dict[int, list[int]] = defaultdict(list)
    while where.children:
        ways[where.slot].append(way := next(way for way, child in enumerate(where.children) if child.high))
        where = where.children[way]
    # With memory modules a body is a row of picks. One that the mask does not test is shown as a blank.
    for stack, chunks in enumerate(induction.chunks):
        depth = max((depth for depth, pick in enumerate(chunks.symbols, 1) if pick in ways), default=0)
        ways[body_slot(stack)] = [ways.get(pick, [0])[0] for pick in chunks.symbols[:depth]]
    symbols, stacks = (*machine.alphabet, machine.blank), []
    for stack in range(2 * machine.tapes):
        cell = (ways[cell_slot(stack)] or [0]) if stack in induction.held and case.state is not None else []
        stacks.append("".join(symbols[way] for way in cell + ways[body_slot(stack)]))
    return OpenCase(Configuration(case.state, tuple(stacks)), case.rule.span if case.rule else None)
