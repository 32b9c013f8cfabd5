"""Loading a random binary number, running `increment` over all of it, and decoding the result."""

import random
from collections.abc import Iterator

import tmnn
from benchmarks.measure import best, call, require_same
from benchmarks.table import Row


def rows() -> Iterator[Row]:
    words = ["1" + "".join(random.Random(0).choices("01", k=size - 1)) for size in (100_000, 1_000_000)]
    for target in ("realtime", "classic"):
        net = tmnn.compile(tmnn.load_machine("increment"), target=target)
        short, long = costs = best(*(call(tmnn.run, net, word, max_steps=2_000_000) for word in words))
        for word, cost in zip(words, costs, strict=True):
            require_same("increment", cost.answer.output, f"{int(word, 2) + 1:b}")
        yield Row(f"a million symbols, `{target}`", "s", long.seconds, short.seconds, "100,000", at_most=13)
