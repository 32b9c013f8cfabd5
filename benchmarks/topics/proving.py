"""`tmnn check` as a whole process: compiling, the default tests, and the proof."""

import json
import random
from collections.abc import Iterator

from benchmarks.measure import TMNN, Cost, process, require_same, scratch
from benchmarks.table import Row
from tmnn.machine.bundled import bundled_machines

_SYMBOLS = "_abcdefghijklmno"


def rows() -> Iterator[Row]:
    seconds, name = max((_check(name).seconds, name) for name in bundled_machines())
    yield Row(f"the slowest bundled machine, `{name}`", "s", seconds, 2, "the budget", at_most=1)
    machines = {
        "1,500 rules, 5 symbols": _one_tape(states=300, symbols=5),
        "4 tapes, 8 symbols, 200 overlapping rules": _four_tapes(states=20, rules=10),
    }
    with scratch() as folder:
        for work, rules in machines.items():
            (folder / "machine.tm").write_text("\n".join(rules))
            cost = _check(folder / "machine.tm")
            yield Row(work, "s", cost.seconds, 5, "the budget", at_most=1)
            yield Row(f"{work}, peak memory", "MB", cost.megabytes, 1000, "the budget", at_most=1)


def _check(machine: object) -> Cost:
    cost = process(*TMNN, "check", machine, "--json")()
    require_same(str(machine), json.loads(cost.answer)["result"], "proved")
    return cost


def _one_tape(states: int, symbols: int) -> Iterator[str]:
    """A blank leads on to the next state, so that every state is reachable."""
    chance, alphabet = random.Random(0), _SYMBOLS[:symbols]
    for state in range(states):
        for symbol in alphabet:
            following = state + 1 if symbol == "_" else chance.randrange(states)
            yield f"q{state} {symbol} -> {chance.choice(alphabet)} {chance.choice('LRS')} q{following}"


def _four_tapes(states: int, rules: int) -> Iterator[str]:
    """Each rule reads a symbol on two tapes, and anything on the others."""
    chance, alphabet = random.Random(0), _SYMBOLS[:8]
    for state in range(states):
        for number in range(rules):
            reads = ",".join(chance.sample([*chance.choices(alphabet, k=2), "*", "*"], k=4))
            writes = ",".join(chance.choices(alphabet + "****", k=4))
            following = chance.randrange(states) if number else state + 1
            yield f"q{state} {reads} -> {writes} {','.join(chance.choices('LRS', k=4))} q{following}"
