"""More work, which should take longer only in proportion."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import tmnn
from benchmarks.machines import word
from benchmarks.measure import TMNN, best, call, process, require_same, scratch
from benchmarks.table import Row


def rows() -> Iterator[Row]:
    increment = tmnn.compile(tmnn.load_machine("increment"))
    numbers = ["1" + word("01", size - 1) for size in (100_000, 1_000_000)]
    short, long = best(*(call(tmnn.run, increment, number, max_steps=2_000_000) for number in numbers))
    require_same("increment", long.answer.output, f"{int(numbers[1], 2) + 1:b}")
    yield Row(
        "`run` of `increment`, a million symbols", "s", long.seconds, short.seconds, "100,000", at_most=13
    )

    with scratch() as folder:
        for work, options in [
            ("`trace`", []),
            ("`trace -o`", ["-o", folder / "t.npz", "--max-steps", 10**6]),
        ]:
            jobs = (
                process(*TMNN, "trace", "increment", "--input", "1" * n, *options) for n in (2_000, 8_000)
            )
            short, long = best(*jobs, rounds=1)
            yield Row(
                f"{work} of `increment`, 8,000 symbols", "s", long.seconds, short.seconds, "2,000", at_most=5
            )

    net = tmnn.compile(tmnn.load_machine("rule30"))
    decaying = {"names": "decaying", "rows": {len(net.names): Fraction(1, 2)}, "biases": 0, "initial": 1}
    net = replace(net, **{field: (*getattr(net, field), value) for field, value in decaying.items()})
    short, long = best(*(call(tmnn.run, net, max_steps=steps) for steps in (50_000_000, 200_000_000)))
    yield Row(
        "`run` with a neuron that decays, 200 million steps",
        "s",
        long.seconds,
        short.seconds,
        "50 million",
        at_most=5,
    )
