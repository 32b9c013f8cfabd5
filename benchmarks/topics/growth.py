"""Four times the work, which should take at most four times as long."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import tmnn
from benchmarks.measure import TMNN, best, call, process, scratch
from benchmarks.table import Row


def rows() -> Iterator[Row]:
    with scratch() as folder:
        for work, options in [
            ("`trace`", []),
            ("`trace -o`", ["-o", folder / "t.npz", "--max-steps", 10**6]),
        ]:
            jobs = (
                process(*TMNN, "trace", "increment", "--input", "1" * n, *options) for n in (4_000, 16_000)
            )
            short, long = best(*jobs, rounds=2)
            yield Row(
                f"{work} of `increment`, 16,000 symbols", "s", long.seconds, short.seconds, "4,000", at_most=5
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
