"""Looking for an input on which two machines part.

First come all short inputs, by length, and then long ones that keep the machines going.

Last, the search aims at rules that have not fired. An input that fired a new rule has probably come near
another, so each of its cells in turn is made unknown, is removed, or gets an unknown cell beside it. A fault
behind a chain of 14 letters is thus reached a link at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, groupby
from math import inf
from random import Random

from tmnn.comparing.judging import Disagreement
from tmnn.comparing.trial import CutOffError, OutOfWorkError, Trial
from tmnn.comparing.unknowns import Pattern

LONGEST = 48

# A million is about two seconds. Aiming ends sooner unless rules keep firing for the first time.
_WORK_ON_ALL, _WORK_ON_AIMING, _WORK_ON_STRETCHING, _WORK_AT_RANDOM = 60_000, 3_000_000, 40_000, 40_000
_WORK_ON_SHRINKING = 500_000


class InputSearch:
    """Every input of up to `covered` symbols has been tried. With `max_length`, that goes on so far."""

    def __init__(self, trial: Trial, symbols: Sequence[str], max_length: int | None) -> None:
        self._trial, self._any, self._max_length = trial, frozenset(symbols), max_length
        self._longest = (LONGEST if max_length is None else max_length) if symbols else 0
        self._aimed_from: set[str] = set()
        self.covered = -1

    def run(self, seeds: Iterable[str]) -> Disagreement | None:
        """`seeds` are inputs that are known to be telling."""
        self._trial.novel += seeds
        found = (
            self._within(_WORK_ON_ALL, self._all(self._longest))
            or self._within(_WORK_ON_STRETCHING, self._stretched())
            or self._within(_WORK_AT_RANDOM, self._unknown_words(), Random(0))
            or self._within(_WORK_ON_AIMING, self._aimed())
        )
        if found:
            return self.shortened(found)
        return None if self._max_length is None else self._within(inf, self._all(self._longest))

    def shortened(self, found: Disagreement) -> Disagreement:
        """Take cells out for as long as a difference stays, and then try all shorter inputs."""
        self._trial.allow(_WORK_ON_SHRINKING)
        with suppress(CutOffError):
            while shorter := self._first(map(_known, self._untried(_shortenings(found.input)))):
                found = shorter
            longest = min(len(found.input) - 1, self._longest)
            return self._within(_WORK_ON_SHRINKING, self._all(longest)) or found
        return found

    def _within(
        self, work: float, patterns: Iterable[Pattern], random: Random | None = None
    ) -> Disagreement | None:
        self._trial.allow(work)
        return self._first(patterns, random)

    def _first(self, patterns: Iterable[Pattern], random: Random | None = None) -> Disagreement | None:
        with suppress(OutOfWorkError):
            for pattern in patterns:
                if found := self._trial.difference_in(pattern, random):
                    return found
        return None

    def _untried(self, words: Iterable[str]) -> Iterator[str]:
        return (word for word in words if len(word) > self.covered)

    def _all(self, longest: int) -> Iterator[Pattern]:
        for length in range(self.covered + 1, longest + 1):
            yield [self._any] * length
            self.covered = length

    def _unknown_words(self) -> Iterator[Pattern]:
        """Every third length, so that long ones come early, and then the lengths between."""
        lengths = range(self.covered + 1, self._longest + 1)
        for turn in count() if lengths else ():
            for length in lengths[turn % 3 :: 3]:
                yield [self._any] * length

    def _stretched(self) -> Iterator[Pattern]:
        """Each run of equal symbols grows by as much, so that `abc` gives `aabbcc`, and so on."""
        words = list(dict.fromkeys(filter(None, self._trial.novel)))
        stretched = {
            "".join(symbol * (len(list(run)) + more) for symbol, run in groupby(word)): None
            for word in words[:1_000]
            for more in range(1, min(self._longest, LONGEST))
        }
        fitting = (word for word in self._untried(stretched) if len(word) <= self._longest)
        # The shortest of all runs' inputs are mostly malformed, so those with more symbols come first.
        return map(_known, sorted(fitting, key=lambda word: (-len(set(word)), len(word))))

    def _aimed(self) -> Iterator[Pattern]:
        """The newest input comes first, so that a chain is followed to its end."""
        while self._trial.novel:
            if (word := self._trial.novel.pop()) in self._aimed_from:
                continue
            self._aimed_from.add(word)
            cells, unknown = _known(word), [self._any] if self._any else []
            for at in reversed(range(len(word) + 1)):
                before, after = cells[:at], cells[at:]
                for pattern in (before + unknown + after, before + unknown + after[1:], before + after[1:]):
                    if self.covered < len(pattern) <= self._longest:
                        yield pattern


def _known(word: str) -> list[frozenset[str]]:
    return list(map(frozenset, word))


def _shortenings(word: str) -> Iterator[str]:
    """Each half, a cell less in each run of equal symbols, any one cell less, and any two."""
    if word:
        yield from (word[: len(word) // 2], word[(len(word) + 1) // 2 :])
        yield "".join("".join(run)[1:] for _, run in groupby(word))
    yield from dict.fromkeys(word[:at] + word[at + 1 :] for at in range(len(word)))
    for first in range(len(word)):
        for second in range(first + 1, len(word)):
            yield word[:first] + word[first + 1 : second] + word[second + 1 :]
