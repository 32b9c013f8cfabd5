"""A cipher over 256 symbols, as whole processes. Its net has 1,000 neurons and 363,000 weights."""

from collections.abc import Iterator

import tmnn
from benchmarks import machines
from benchmarks.measure import TMNN, best, process, require_same, scratch
from benchmarks.table import Row


def rows() -> Iterator[Row]:
    with scratch() as folder:
        (source := folder / "cipher.tm").write_text(machines.cipher(machines.IDEOGRAPHS), encoding="utf-8")
        tmnn.save_net(tmnn.compile(tmnn.load_machine(source)), net := folder / "cipher.npz")
        run = *TMNN, "run", net, "--input", machines.word(machines.IDEOGRAPHS, 1_000)
        jobs = process(*run), process(*run, "--engine", "literal"), process(*TMNN, "check", source)
        auto, literal, check = best(*jobs, rounds=2)
    require_same("the cipher", auto.answer, literal.answer)
    require_same("its proof", check.answer.split(":")[0], "proved")
    yield Row("1,000 steps", "s", auto.seconds, literal.seconds, "`literal`", at_most=1)
    yield Row("1,000 steps", "s", auto.seconds, 2.2, "the budget", at_most=1)
    yield Row("`tmnn check`", "s", check.seconds, 9.8, "the budget", at_most=1)
    yield Row("`tmnn check`, peak memory", "MB", check.megabytes, 500, "the budget", at_most=1)
