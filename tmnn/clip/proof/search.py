"""Where the proof leaves cases open, this looks for inputs that reach them, and describes one for the user.

A *case* is a state and a rule, with the tapes on which that applies. A `Gap` is one that stays open: the
case, a *mask* that is 1 on the tapes in doubt, and a reason (see `induction`). The inputs are only
candidates, each of which is then run for real, so nothing here is trusted.

The machine alone runs on each word, which is cheap. A *visit* is a state with the symbols near the heads. The
first words come from `checking.explorer`, and fire every rule that it can reach. A word that makes a new
visit is then tried with every edit of one cell, and it is a candidate if an open case's rule applies there.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice, product, repeat
from random import Random

from tmnn.checking.explorer import long_words, neighbours, rule_words
from tmnn.checking.provable import OpenCase
from tmnn.clip.proof.cases import Case
from tmnn.clip.proof.functions import Function
from tmnn.clip.proof.induction import Gap, Induction
from tmnn.clip.proof.symbolic import body_slot, cell_slot
from tmnn.diagnostics import Span
from tmnn.machine.automaton import Execution
from tmnn.machine.machine import AnyMachine
from tmnn.model.tapes import Configuration, load_stacks

_MOST_STEPS, _LONG_RUN, _RANDOM_WORDS = 200_000, 100, 40
# How near their tops the stacks must differ for a visit to be new. It is one deeper where a case is open.
_DEPTH_TOLD_APART = 2


def candidates(machine: AnyMachine, gaps: Sequence[Gap], has_port: bool) -> Iterator[tuple[str, int]]:
    """Inputs that may show a gap, each with the steps that it should take.

    `has_port` says that the net has input and output lines, or memory modules outside it for its stacks. A
    fault in those depends less on the rules than on a word's length and its blanks, so random words come
    first.
    """
    # The symbols that a user would type come first, and the blank last, unless the stacks hold bits.
    symbols = [*dict.fromkeys([*machine.input_alphabet, *machine.alphabet[machine.bits :][::-1]])]
    chance = Random(0)
    for number in range(_RANDOM_WORDS if has_port else 0):
        yield "".join(chance.choices(symbols, k=chance.randint(1, number + 1))), _LONG_RUN

    # An open case is known by its state and its rule. The case of loading has neither.
    open_cases = {(case.state, id(case.rule)) for case, _, _ in gaps if isinstance(case, Case)}
    loading_is_open = (None, id(None)) in open_cases
    seen, steps, promising = set[object](), 0, deque[tuple[str, int]]()
    for word, most_rules in _words(machine, symbols, promising):
        # The word goes on tape 1, with the head on cell 0.
        run = Execution(machine, load_stacks({1: word}, 0, machine.tapes, machine.alphabet))
        # `last_met` is the latest step at which this word makes a new visit in an open case.
        known, last_met = len(seen), None
        for rules in range(most_rules):
            meets = (run.state, id(run.next_rule())) in open_cases or (loading_is_open and not rules)
            if (visit := (run.state, run.tops(_DEPTH_TOLD_APART + meets))) not in seen and meets:
                # `run.steps` counts steps as written, each of one or more rules. It is -1 before the first.
                last_met = max(run.steps, 0)
            seen.add(visit)
            if not run.step():
                break
        if last_met is not None:
            yield word, last_met
        if len(seen) > known and len(word) < _LONG_RUN:
            promising.append((word, most_rules))
        if (steps := steps + rules + 1) > _MOST_STEPS:
            break
    # The search does not look deep into a stack. A long run of one symbol takes its value to an extreme.
    yield from ((symbol * _LONG_RUN, _LONG_RUN) for symbol in machine.input_alphabet)


def _words(
    machine: AnyMachine, symbols: Sequence[str], promising: deque[tuple[str, int]]
) -> Iterator[tuple[str, int]]:
    """Words to try, each with the number of rules to run it for.

    They are the shortest words, a word for each reachable rule, a few long ones, and then every word one edit
    away from a `promising` one. The caller adds to `promising` as it goes.
    """
    yield from ((word, _LONG_RUN) for word in ["", *symbols])
    yield from {word: 2 * step + _LONG_RUN for _, word, step in rule_words(machine, symbols)}.items()
    # A neuron that counts or leaks has a case for each step, and goes wrong only late in a run. `long_words`
    # gives a word that keeps the machine going, and then runs of one symbol. It gets no words to stretch: ().
    for length in (_LONG_RUN, 10 * _LONG_RUN):
        yield from zip(islice(long_words(machine, symbols, length, (), Random(0)), 4), repeat(4 * length))
    while promising:
        word, rules = promising.popleft()
        # `neighbours` gives each edit as a set of symbols for each cell. The dict drops words that repeat.
        edits = (product(*map(sorted, pattern)) for pattern in neighbours(word, frozenset(symbols)))
        yield from {"".join(cells): rules for each in edits for cells in each}.items()


def example(machine: AnyMachine, induction: Induction, case: Case, where: Function) -> OpenCase:
    """A configuration on which a gap's mask is 1, with the case's state and rule as their author wrote them.

    The mask `where` is a decision tree, whose branches each take a symbol off a *slot*. A stack has a slot
    for a top symbol that is held apart (its cell) and one for the rest (its body). This follows the first
    child of each branch that can be 1, and collects in `ways` the symbol numbers that this takes off each
    slot. The number after the alphabet's means an empty slot, and is shown as a blank.
    """
    ways: dict[int, list[int]] = defaultdict(list)
    while where.children:
        ways[where.slot].append(way := next(way for way, child in enumerate(where.children) if child.high))
        where = where.children[way]
    # With memory modules each symbol of a body has a slot, listed top first in `chunks.symbols`. One that the
    # mask does not test is shown as symbol 0, the blank.
    for stack, chunks in enumerate(induction.chunks):
        depth = max((depth for depth, pick in enumerate(chunks.symbols, 1) if pick in ways), default=0)
        ways[body_slot(stack)] = [ways.get(pick, [0])[0] for pick in chunks.symbols[:depth]]
    symbols, stacks, is_loading = (*machine.alphabet, machine.blank), [], case.state is None
    for stack in range(2 * machine.tapes):
        cell = (ways[cell_slot(stack)] or [0]) if stack in induction.held and not is_loading else []
        stacks.append("".join(symbols[way] for way in cell + ways[body_slot(stack)]))
    # `place` sets the state and the stacks anew, as an `Execution` begins at the start and loads any advice.
    (run := Execution(machine, tuple(stacks))).place(case.state or machine.start, tuple(stacks))
    # Only an author's states are shown. `stuck` was added for a guess that picks no rule, and
    # `lowering.shown` names a state inside a step by the one in which that step began.
    is_stuck = machine.guesses and case.state == machine.guesses.stuck
    shown = Configuration(None if is_stuck else machine.lowering.shown(case.state), tuple(stacks))
    return OpenCase(shown, source_of_step(run) if case.rule else None, is_loading)


def source_of_step(run: Execution) -> Span | None:
    """Take a step, and give the place in the source of the rule that it used, with its text as written."""
    # If the rules were translated from an `original` automaton, `origins` are its transitions as written.
    rules, origins = run.take_step()
    if origins and origins[0].span:
        return origins[0].span._replace(text="; ".join(origin.text for origin in origins))
    return rules[0].span if rules and not run.automaton.original else None
