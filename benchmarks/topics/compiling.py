"""`tmnn compile` on random machines over four symbols, from text to weight file, as a whole process."""

import random
from collections.abc import Iterator

from benchmarks.measure import TMNN, best, process, scratch
from benchmarks.table import Row

_SYMBOLS = "_abc"
_SIZES = (1_000, 10_000)


def rows() -> Iterator[Row]:
    with scratch() as folder:
        sources = [folder / f"{rules}.tm" for rules in _SIZES]
        for source, rules in zip(sources, _SIZES, strict=True):
            source.write_text("\n".join(_random_rules(rules // len(_SYMBOLS))))
        for target in ("realtime", "classic"):
            options = "--target", target, "-o", folder / "net.npz"
            small, large = best(
                *(process(*TMNN, "compile", source, *options) for source in sources), rounds=1
            )
            work = f"10,000 rules, `{target}`"
            yield Row(work, "s", large.seconds, small.seconds, "1,000 rules", at_most=15)
            yield Row(work, "s", large.seconds, 5, "the budget", at_most=1)


def _random_rules(states: int) -> Iterator[str]:
    """A blank leads on to the next state, so that every state is reachable."""
    chance = random.Random(0)
    for state in range(states):
        for symbol in _SYMBOLS:
            following = state + 1 if symbol == "_" else chance.randrange(states)
            yield f"q{state} {symbol} -> {chance.choice(_SYMBOLS)} {chance.choice('LR')} q{following}"
