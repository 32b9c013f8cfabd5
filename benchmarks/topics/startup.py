"""A short run as a whole process. Reading a weight file needs numpy, so importing it is the floor."""

import sys
from collections.abc import Iterator

import tmnn
from benchmarks.measure import TMNN, best, process, require_same, scratch
from benchmarks.table import Row


def rows() -> Iterator[Row]:
    with scratch() as folder:
        tmnn.save_net(tmnn.compile(tmnn.load_machine("increment")), net := folder / "net.npz")
        floor = process(sys.executable, "-c", "import numpy")
        run, numpy = best(process(*TMNN, "run", net, "--input", "1011"), floor, rounds=15)
    require_same("increment", run.answer, "1100\n")
    yield Row(
        "`tmnn run net.npz --input 1011`", "s", run.seconds, numpy.seconds, "`import numpy`", at_most=2.5
    )
