"""A machine with guesses is checked like any other, once each input has been given some."""

import random
from typing import Any

from tmnn.levels.automaton import Automaton, Execution
from tmnn.levels.paths import search, successors
from tmnn.levels.tapes import Result, Stacks

# A search for a tested input gives up after about a thousand configurations.
_MOST_STEPS, _MOST_BYTES = 200, 500_000
_RANDOM_STEPS = 100


def searched(machine: Automaton[Any], stacks: Stacks, max_steps: int) -> Result:
    """What the machine itself makes of an input, as a `test` line asks."""
    assert machine.guesses
    finding = search(machine, stacks, max_steps)
    if finding.verdict != "accept" or finding.path is None:
        return finding.result(machine.blank)
    result = Execution(machine, machine.guesses.loaded(stacks, finding.path)).finish(max_steps)
    return finding.result(machine.blank, machine.guesses.concluded(result, finding.path))


def guesses_to_test(machine: Automaton[Any], stacks: Stacks) -> str:
    """An accepting path if one is near, and otherwise a random one. The same input always gets the same."""
    finding = search(machine, stacks, _MOST_STEPS, most_bytes=_MOST_BYTES)
    if finding.verdict == "accept":
        return finding.path or ""
    chance, execution = random.Random(stacks[1]), Execution(machine, stacks)
    path, reached = "", execution.configuration()
    for _ in range(_RANDOM_STEPS):
        if not (onward := list(successors(execution, reached))):
            break
        guess, reached = chance.choice(onward)
        path += guess
    return path
