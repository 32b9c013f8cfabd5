"""Bounded testing: a machine's own `test` lines, then machine against network on many inputs."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any

from tmnn import limits
from tmnn.levels.automaton import Automaton, Example, Execution
from tmnn.levels.tapes import load_stacks
from tmnn.verify.guessing import searched
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.report import Difference, Report, Tested

STEPS_FOR_A_TEST = 1_000_000

# The defaults aim at a second or two. A generated input passes the steps that it does not use to the next.
_DEFAULT_INPUTS = 300
_DEFAULT_RANDOM = 30
_DEFAULT_LONGEST = 12
_STEPS_PER_INPUT = 48
_STEPS_PER_OWN_INPUT = 1_000
_EXTRA_RANDOM_LENGTH = 24
_MOST_SHRINKING_TRIES = 400


@dataclass(frozen=True)
class Trials:
    """Which inputs to run. Where a field is None, it is chosen to keep the check short."""

    max_length: int | None = None
    random: int | None = None
    seed: int = 0
    max_steps: int | None = None
    only: str | None = None


def run_tests(lockstep: Lockstep, trials: Trials, symbols: Sequence[str], step_cost: int = 1) -> Report:
    """The default numbers of inputs and steps are divided by the model's `step_cost`."""
    machine = lockstep.machine
    tests = machine.tests if trials.only is None else ()
    outcomes = [_run_test(machine, test, max(STEPS_FOR_A_TEST, trials.max_steps or 0)) for test in tests]
    unfinished_tests = tuple(outcome for outcome in outcomes if outcome.result.verdict == "limit")
    if failed := tuple(o for o in outcomes if o.result.verdict != "limit" and not _passes(o, machine.blank)):
        return Report("failed", machine.blank, inputs=len(tests), tests=len(tests), failed_tests=failed)

    longest = (
        _default_length(len(symbols), _DEFAULT_INPUTS // step_cost)
        if trials.max_length is None
        else trials.max_length
    )
    trials = replace(trials, random=_DEFAULT_RANDOM // step_cost if trials.random is None else trials.random)
    most = max(1, _STEPS_PER_OWN_INPUT // step_cost)
    own = dict.fromkeys([machine.default_input, *(test.input for test in tests)])
    words = [trials.only] if trials.only is not None else _words(own, symbols, longest, trials)
    inputs = steps = spare = 0
    endings = Counter[str]()
    counterexample = None
    for word in words:
        inputs += 1
        spare += _STEPS_PER_INPUT // step_cost + len(word)
        allowed = most if word in own else min(spare, most)
        if trials.max_steps is not None or trials.only is not None:
            allowed = STEPS_FOR_A_TEST if trials.max_steps is None else trials.max_steps
        outcome = lockstep.compare(word, allowed)
        if isinstance(outcome, Difference):
            counterexample = outcome if trials.only is not None else shrink(lockstep, outcome)
            break
        spare = max(0, spare - outcome.steps)
        steps += outcome.steps
        endings[outcome.ended] += 1
    nothing_fits = not (steps or counterexample or endings["halt"] or endings["limit"])
    room, option = ("context", "--context") if endings["context"] else ("memory", "--cells")
    return Report(
        "differs" if counterexample else "undecided" if unfinished_tests or nothing_fits else "agreed",
        machine.blank,
        inputs=inputs,
        steps=steps,
        unfinished=endings["limit"],
        outgrown=endings["memory"] + endings["context"],
        max_length=longest if trials.only is None else None,
        tests=len(tests),
        unfinished_tests=unfinished_tests,
        counterexample=counterexample,
        compared=lockstep.compared,
        advice=lockstep.advice_note,
        tests_apply=lockstep.tests_apply,
        guessing=bool(machine.guesses),
        reason=f"no step fits the {room}; raise {option}" if nothing_fits else None,
    )


def shrink(lockstep: Lockstep, difference: Difference) -> Difference:
    """Cut stretches out of the input, long ones first, for as long as it still differs."""
    allowed = difference.step + _STEPS_PER_INPUT
    size, tries = len(difference.input), 0
    while size and tries < _MOST_SHRINKING_TRIES:
        word = difference.input
        for start in range(0, len(word), size):
            tries += 1
            outcome = lockstep.compare(word[:start] + word[start + size :], allowed)
            if isinstance(outcome, Difference):
                difference = outcome
                break
            if tries == _MOST_SHRINKING_TRIES:
                break
        else:
            size //= 2
    return difference


def _run_test(machine: Automaton[Any], test: Example, max_steps: int) -> Tested:
    stacks = load_stacks({1: test.input}, 0, machine.tapes, machine.alphabet)
    if machine.guesses:
        return Tested(test, searched(machine, stacks, max_steps))
    return Tested(test, Execution(machine, stacks).finish(max_steps))


def _passes(outcome: Tested, blank: str) -> bool:
    test, result = outcome
    return (
        result.verdict == test.verdict if test.output is None else result.output == test.output.strip(blank)
    )


def _default_length(symbols: int, inputs: int) -> int:
    fitting = (n for n in range(_DEFAULT_LONGEST, 1, -1) if _count_words(symbols, n) <= inputs)
    return next(fitting, 1)


def _count_words(symbols: int, longest: int) -> int:
    if symbols < 2:
        return symbols * longest + 1
    return sum(symbols**length for length in range(min(longest, 64) + 1))


def _words(own: dict[str, None], symbols: Sequence[str], longest: int, trials: Trials) -> Iterator[str]:
    """Short words first, so that the first difference among them is a shortest one."""
    limits.CHECKED_INPUTS.enforce(_count_words(len(symbols), longest) + (trials.random or 0))
    lengths = range(longest + 1 if symbols else 1)
    yield from map("".join, chain.from_iterable(product(symbols, repeat=length) for length in lengths))
    yield from (word for word in own if len(word) > longest or not set(word) <= set(symbols))
    chance = random.Random(trials.seed)
    for _ in range((trials.random or 0) if symbols else 0):
        yield "".join(chance.choices(symbols, k=longest + chance.randint(1, _EXTRA_RANDOM_LENGTH)))
