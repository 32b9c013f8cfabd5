"""Inputs of a machine with its answers, found so that a rare verdict is as well supplied as a common one.

One random word in a million is a palindrome of 40 letters. But words of a rare verdict tend to be shorter
ones with a few symbols put in, so each length is grown from those before it. The tries that fail are near
misses, which make better counterexamples than random words do.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

from tmnn.api.running import Runner
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda

_TRIES_PER_EXAMPLE = 12
_MOST_INSERTED = 3
_MOST_UNFINISHED = 20  # at one length; each costs the whole allowance of steps


class Example(NamedTuple):
    word: str
    verdict: str
    output: str


ByVerdict = dict[str, list[Example]]


def label(runner: Runner, word: str) -> Example | None:
    """None if the machine does not halt in good time."""
    result = runner.finish(runner.load(word), max_steps=2_000 + 50 * len(word) ** 2)
    halted = result.verdict in ("accept", "reject", "halt")
    return Example(word, result.verdict, result.output or "") if halted else None


def grow(machine: Machine | Pda, chance: Random, quotas: Iterable[int]) -> Iterator[ByVerdict]:
    """For the lengths 1, 2, 3 and on, up to that length's quota of different examples of each verdict."""
    runner, symbols = Runner(machine, direct=True), machine.input_alphabet
    shorter: list[ByVerdict] = []
    for length, quota in enumerate(quotas, 1):
        found: ByVerdict = {}
        parents: dict[str, list[str]] = {}
        for earlier in shorter[-_MOST_INSERTED:]:
            for verdict, examples in earlier.items():
                parents.setdefault(verdict, []).extend(example.word for example in examples)
        words = _candidates(chance, symbols, length, quota, parents, found)
        tried, unfinished = set(), 0
        for word in words:
            if word in tried:
                continue
            tried.add(word)
            if (example := label(runner, word)) is None:
                if (unfinished := unfinished + 1) == _MOST_UNFINISHED:
                    break
            elif len(alike := found.setdefault(example.verdict, [])) < quota:
                alike.append(example)
        shorter.append(found)
        yield found


def balanced(found: ByVerdict, chance: Random, count: int) -> list[Example]:
    """The verdicts in turn, each drawn with replacement."""
    kinds = chance.sample(sorted(found), len(found))
    return [chance.choice(found[kinds[at % len(kinds)]]) for at in range(count)]


def varied(
    examples: Sequence[Example],
    chance: Random,
    symbols: Sequence[str],
    label: Callable[[str], Example | None],
) -> list[Example]:
    """Each gives way to one of the words with a symbol changed, if that has the same verdict.

    The supply is then too large to learn by heart, and rich in the nearest misses.
    """

    def neighbour(example: Example) -> Example:
        word = chance.choice(examples).word
        at = chance.randrange(len(word))
        new = chance.choice([symbol for symbol in symbols if symbol != word[at]] or symbols)
        found = label(word[:at] + new + word[at + 1 :])
        return found if found and found.verdict == example.verdict else example

    return list(map(neighbour, examples))


def _candidates(
    chance: Random,
    symbols: Sequence[str],
    length: int,
    quota: int,
    parents: dict[str, list[str]],
    found: ByVerdict,
) -> Iterator[str]:
    """Words worth trying. The caller fills `found` meanwhile."""
    tries = _TRIES_PER_EXAMPLE * quota
    if len(symbols) ** length <= tries:
        everything = list(map("".join, product(symbols, repeat=length)))
        yield from chance.sample(everything, len(everything))
        return
    for _ in range(tries):
        scarcest = min(parents, key=lambda verdict: len(found.get(verdict, ())), default=None)
        if scarcest is not None and len(found.get(scarcest, ())) == quota:
            return
        if scarcest is None or chance.random() < 0.25:
            yield "".join(chance.choices(symbols, k=length))
        else:
            yield _lengthened(chance, symbols, chance.choice(parents[scarcest]), length)


def _lengthened(chance: Random, symbols: Sequence[str], word: str, length: int) -> str:
    """With new symbols put in at one place or at mirrored places, or with some of its own doubled."""
    missing, at = length - len(word), chance.randint(0, len(word))
    match chance.randrange(3):
        case 0:
            return word[:at] + "".join(chance.choices(symbols, k=missing)) + word[at:]
        case 1 if missing == 2:
            at, new = at // 2, chance.choice(symbols)
            return word[:at] + new + word[at : len(word) - at] + new + word[len(word) - at :]
    for part in reversed(range(missing)):  # one from each part of the word
        at = int((part + chance.random()) * (length - missing) / missing)
        word = word[:at] + word[at] + word[at:]
    return word
