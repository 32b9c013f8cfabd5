"""What a machine with guesses means: a plain breadth-first search of its own configurations.

This serves `test` lines and direct runs. A network is searched by `clip/engines/searching.py`, which shares
no code with it.
"""

from collections.abc import Iterator
from typing import Any

from tmnn import limits
from tmnn.machine.automaton import Automaton, Execution
from tmnn.model.guesses import SearchResult
from tmnn.model.tapes import Configuration, Progress, Stacks, Stop

# What Python needs to keep a configuration, and each of its stacks apart from the symbols.
_BYTES_FOR_A_CONFIGURATION, _BYTES_FOR_A_STACK = 300, 80

# Each configuration met, with the one before it and the guess between them.
Parents = dict[Configuration, tuple[Configuration, str] | None]


def successors(execution: Execution[Any], before: Configuration) -> Iterator[tuple[str, Configuration]]:
    """Each guess that picks a rule here, and where that leads. The guess is "" if only one rule applies."""
    guesses = execution.automaton.guesses
    assert guesses
    assert before.state is not None
    for guess in ("", *guesses.symbols):
        execution.place(before.state, (*before.stacks[:-1], guess))
        if not execution.step():
            return
        state, stacks = execution.configuration()
        if state != guesses.stuck:
            yield guess, Configuration(state, (*stacks[:-2], "", ""))
            if not guess:
                return


def search(
    machine: Automaton[Any],
    stacks: Stacks,
    max_steps: int,
    progress: Progress | None = None,
    most_bytes: int | None = None,
) -> SearchResult:
    """Search level by level for a path that accepts. `most_bytes` replaces the usual limit on memory."""
    execution = Execution(machine, stacks)
    level = [execution.configuration()]
    parents: Parents = {level[0]: None}
    steps = kept = 0
    last_halt = None
    while True:
        following, halts = [], []
        for before in level:
            onward = list(successors(execution, before))
            if not onward and machine.verdict(before.state or "") == "accept":
                return SearchResult(Stop.ACCEPT, steps, len(parents), _path(parents, before))
            halts += [before] * (not onward)
            for guess, after in onward:
                if after not in parents:
                    parents[after] = before, guess
                    following.append(after)
                    kept += _BYTES_FOR_A_CONFIGURATION + _size(after.stacks)
            if kept > (most_bytes or limits.SEARCH_BYTES.most):
                return SearchResult(Stop.LIMIT, steps, len(parents), error=limits.SEARCH_BYTES.message)
        last_halt = halts[0] if halts else last_halt
        if not following:
            return SearchResult(Stop.REJECT, steps, len(parents), last_halt and _path(parents, last_halt))
        if steps == max_steps:
            return SearchResult(Stop.LIMIT, steps, len(parents) - len(following))
        level, steps = following, steps + 1
        if progress:
            progress(steps, None)


def _size(stacks: Stacks) -> int:
    """About how many bytes Python needs to keep these stacks."""
    return sum(_BYTES_FOR_A_STACK + len(stack) * (1 if stack.isascii() else 4) for stack in stacks if stack)


def _path(parents: Parents, end: Configuration) -> str:
    """The guesses that lead from the start to this configuration."""
    guesses = []
    while link := parents[end]:
        end = link[0]
        guesses.append(link[1])
    return "".join(reversed(guesses))
