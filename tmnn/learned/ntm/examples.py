"""To learn a machine, a model needs as many examples of a rare verdict as of a common one.

One random word in a million is a palindrome of 40 letters. But words of a rare verdict tend to be shorter
ones with a few symbols put in, so each length is grown from those before it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

from tmnn.api.runner import Runner
from tmnn.levels.inputs import Input

_TRIES_PER_EXAMPLE = 12
_MOST_INSERTED = 3
_NEAR_MISSES, _TRIES_PER_NEAR_MISS = 0.8, 4
_MOST_UNFINISHED = 20  # at one length; each costs the whole allowance of steps


class LabelledWord(NamedTuple):
    word: str
    verdict: str
    output: str


ByVerdict = dict[str, list[LabelledWord]]
Labeller = Callable[[str], LabelledWord | None]


def label(runner: Runner, word: str) -> LabelledWord | None:
    """None if the machine does not halt in good time."""
    max_steps = 2_000 + 50 * len(word) ** 2
    result = runner.run(Input(word), max_steps)
    halted = result.verdict in ("accept", "reject", "halt")
    return LabelledWord(word, result.verdict, result.output or "") if halted else None


def grow(
    label: Labeller, symbols: Sequence[str], chance: Random, quotas: Iterable[int]
) -> Iterator[ByVerdict]:
    """For the lengths 1, 2, 3 and on, up to that length's quota of different examples of each verdict."""
    shorter: list[ByVerdict] = []
    for length, quota in enumerate(quotas, 1):
        found: ByVerdict = {}
        parents: ByVerdict = {}
        for earlier in shorter[-_MOST_INSERTED:]:
            for verdict, examples in earlier.items():
                parents.setdefault(verdict, []).extend(examples)
        tried, unfinished = set(), 0
        for word in _candidates(chance, symbols, length, quota, parents, found):
            if word in tried:
                continue
            tried.add(word)
            if (example := label(word)) is None:
                if (unfinished := unfinished + 1) == _MOST_UNFINISHED:
                    break
            elif len(alike := found.setdefault(example.verdict, [])) < quota:
                alike.append(example)
        shorter.append(found)
        yield found


def balanced(found: ByVerdict, chance: Random, count: int) -> list[LabelledWord]:
    """The verdicts in turn, each drawn with replacement."""
    kinds = chance.sample(sorted(found), len(found))
    return [chance.choice(found[kinds[at % len(kinds)]]) for at in range(count)]


def with_near_misses(
    examples: Sequence[LabelledWord], chance: Random, symbols: Sequence[str], label: Labeller
) -> list[LabelledWord]:
    """Try to replace most examples by a word of the same verdict that is one edit from a word of another.

    Otherwise a rule of thumb would do, such as a+b+c+ for aⁿbⁿcⁿ, and the words could be learned by heart.
    """
    verdicts = {example.verdict for example in examples}
    rivals = {v: [e.word for e in examples if e.verdict != v or len(verdicts) == 1] for v in verdicts}

    def near_miss(example: LabelledWord) -> LabelledWord:
        edit = chance.choice(_EDITS)
        for _ in range(_TRIES_PER_NEAR_MISS):
            found = label(edit(chance, symbols, chance.choice(rivals[example.verdict])))
            if found and found.verdict == example.verdict:
                return found
        return example

    return [near_miss(example) if chance.random() < _NEAR_MISSES else example for example in examples]


def _changed(chance: Random, symbols: Sequence[str], word: str) -> str:
    at = chance.randrange(len(word))
    return word[:at] + chance.choice([s for s in symbols if s != word[at]] or symbols) + word[at + 1 :]


def _moved(chance: Random, symbols: Sequence[str], word: str) -> str:
    """Move one symbol, which keeps the count of each."""
    at, to = chance.randrange(len(word)), chance.randrange(len(word))
    rest = word[:at] + word[at + 1 :]
    return rest[:to] + word[at] + rest[to:]


def _traded(chance: Random, symbols: Sequence[str], word: str) -> str:
    """Double one symbol and drop one, which tends to keep the order of the symbols."""
    doubled, dropped = chance.randrange(len(word)), chance.randrange(len(word) + 1)
    longer = word[: doubled + 1] + word[doubled:]
    return longer[:dropped] + longer[dropped + 1 :]


_EDITS = (_changed, _moved, _traded, _traded)


def _candidates(
    chance: Random, symbols: Sequence[str], length: int, quota: int, parents: ByVerdict, found: ByVerdict
) -> Iterator[str]:
    """Words worth trying. The caller fills `found` meanwhile."""
    # A shorter word with its last symbol repeated is likely to halt, so it goes before `grow` can give up.
    for examples in parents.values():
        word = examples[-1].word
        yield word.ljust(length, word[-1])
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
            yield _lengthened(chance, symbols, chance.choice(parents[scarcest]).word, length)


def _lengthened(chance: Random, symbols: Sequence[str], word: str, length: int) -> str:
    """Put in new symbols, at one place or at mirrored places, or else double some of the word's own."""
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
