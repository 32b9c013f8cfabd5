"""Bounded testing: a machine's own `test` lines, then machine against network on many inputs."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any, Protocol

from tmnn import limits
from tmnn.levels.automaton import Automaton, Example, Execution
from tmnn.levels.tapes import load_stacks
from tmnn.verify.lockstep import Agreement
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
class Plan:
    """Which inputs to run. Where a field is None, it is chosen to keep the check short."""

    max_length: int | None = None
    random: int | None = None
    seed: int = 0
    max_steps: int | None = None
    only: str | None = None


class Comparison(Protocol):
    """A machine beside something that should run it.

    One whose steps are costly gets only a `thrift`th of the default inputs and steps. `compared` names what
    is compared at each step, and is None if only the ends are.
    """

    @property
    def machine(self) -> Automaton[Any]: ...
    @property
    def thrift(self) -> int: ...
    @property
    def compared(self) -> str | None: ...
    def compare(self, word: str, max_steps: int) -> Difference | Agreement: ...


def run_tests(lockstep: Comparison, plan: Plan, symbols: Sequence[str]) -> Report:
    machine = lockstep.machine
    tests = machine.tests if plan.only is None else ()
    outcomes = [_run_test(machine, test, max(STEPS_FOR_A_TEST, plan.max_steps or 0)) for test in tests]
    unfinished_tests = tuple(outcome for outcome in outcomes if outcome.result.verdict == "limit")
    if failed := tuple(o for o in outcomes if o.result.verdict != "limit" and not _passes(o, machine.blank)):
        return Report("failed", machine.blank, inputs=len(tests), tests=len(tests), failed_tests=failed)

    thrift = lockstep.thrift
    longest = (
        _default_length(len(symbols), _DEFAULT_INPUTS // thrift)
        if plan.max_length is None
        else plan.max_length
    )
    plan = replace(plan, random=_DEFAULT_RANDOM // thrift if plan.random is None else plan.random)
    most = max(1, _STEPS_PER_OWN_INPUT // thrift)
    own = dict.fromkeys([machine.default_input, *(test.input for test in tests)])
    words = [plan.only] if plan.only is not None else _words(own, symbols, longest, plan)
    inputs = steps = unfinished = spare = 0
    counterexample = None
    for word in words:
        inputs += 1
        spare += _STEPS_PER_INPUT // thrift + len(word)
        allowed = most if word in own else min(spare, most)
        if plan.max_steps is not None or plan.only is not None:
            allowed = STEPS_FOR_A_TEST if plan.max_steps is None else plan.max_steps
        outcome = lockstep.compare(word, allowed)
        if isinstance(outcome, Difference):
            counterexample = outcome if plan.only is not None else shrink(lockstep, outcome)
            break
        spare = max(0, spare - outcome.steps)
        steps += outcome.steps
        unfinished += not outcome.finished
    return Report(
        "differs" if counterexample else "undecided" if unfinished_tests else "agreed",
        machine.blank,
        inputs=inputs,
        steps=steps,
        unfinished=unfinished,
        max_length=longest if plan.only is None else None,
        tests=len(tests),
        unfinished_tests=unfinished_tests,
        counterexample=counterexample,
        compared=lockstep.compared,
    )


def shrink(lockstep: Comparison, difference: Difference) -> Difference:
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
    advice = {machine.advice.tape: machine.advice.digits} if machine.advice else {}
    stacks = load_stacks({1: test.input, **advice}, 0, machine.tapes, machine.alphabet)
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


def _words(own: dict[str, None], symbols: Sequence[str], longest: int, plan: Plan) -> Iterator[str]:
    """Short words first, so that the first difference among them is a shortest one."""
    limits.CHECKED_INPUTS.enforce(_count_words(len(symbols), longest) + (plan.random or 0))
    lengths = range(longest + 1 if symbols else 1)
    yield from map("".join, chain.from_iterable(product(symbols, repeat=length) for length in lengths))
    yield from (word for word in own if len(word) > longest or not set(word) <= set(symbols))
    chance = random.Random(plan.seed)
    for _ in range((plan.random or 0) if symbols else 0):
        yield "".join(chance.choices(symbols, k=longest + chance.randint(1, _EXTRA_RANDOM_LENGTH)))
