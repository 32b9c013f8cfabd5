"""Long runs as whole processes, through the weight file, beside the C loop over the machine itself."""

import csv
import json
import string
from collections.abc import Iterator
from pathlib import Path

import tmnn
from benchmarks import machines
from benchmarks.baselines import c_loop
from benchmarks.long_runs import speed
from benchmarks.measure import TMNN, Cost, Job, best, process, require_same, scratch
from benchmarks.table import Row

_STEPS = 500_000_000
_TARGETS = ("realtime", "classic", "bounded")


def rows() -> Iterator[Row | str]:
    rule30, letters = tmnn.load_machine("rule30"), machines.word(string.ascii_lowercase, 10_000)
    cipher = tmnn.parse_machine(machines.cipher(string.ascii_lowercase, sweeping=True))
    with scratch() as folder:
        if not (billion := c_loop(rule30, 10**9, folder)):
            yield "Skipped: there is no `cc`."
            return
        # The loop has one tape, so two tapes are set against the same work on one.
        for work, machine, alone, word, goal in [
            ("rule 30", rule30, rule30, "", 1),
            ("a 26-letter cipher", cipher, cipher, letters, 0.25),
            ("rule 30 on two tapes", tmnn.parse_machine(machines.mirrored("rule30")), rule30, "", 0.25),
        ]:
            loop, *ours = best(
                c_loop(alone, _STEPS, folder, word), *_runs(machine, word, _STEPS, folder), rounds=2
            )
            require_same(work, loop.answer, *(cost.answer for cost in ours))
            yield Row(work, "M steps/s", speed(ours[0]), speed(loop), "C loop", at_least=goal)
            yield from _beside_realtime(work, ours)

        (direct, loop) = best(
            _run("rule30", "", _STEPS, "--direct"), c_loop(rule30, _STEPS, folder), rounds=2
        )
        require_same("--direct", direct.answer, loop.answer)
        yield Row("rule 30, `--direct`", "M steps/s", speed(direct), speed(loop), "C loop")

        (loop,) = best(billion, rounds=2)
        lines = (Path(__file__).parent.parent / "long_beavers.tsv").read_text().splitlines()
        for published in csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"):
            work = f"a beaver of {int(published['steps']):.1e} steps".replace("e+0", "e").replace("e+", "e")
            ours = best(*_runs(tmnn.load_machine(published["machine"]), "", 10**14, folder), rounds=2)
            found = [(steps, len(output) - output.count("0")) for steps, output in (c.answer for c in ours)]
            require_same(work, (int(published["steps"]), int(published["nonblank"])), *found)
            yield Row(work, "s", ours[0].seconds, loop.seconds, "C loop, 10⁹ steps", at_most=1)
            most = max(cost.megabytes for cost in ours)
            yield Row(f"{work}, peak memory on any target", "MB", most, 500, "the budget", at_most=1)
            yield from _beside_realtime(work, ours)


def _beside_realtime(work: str, costs: list[Cost]) -> Iterator[Row]:
    for target, cost in zip(_TARGETS[1:], costs[1:], strict=True):
        yield Row(f"{work}, `{target}`", "s", cost.seconds, costs[0].seconds, "`realtime`", at_most=10)


def _runs(machine: tmnn.Machine, word: str, max_steps: int, folder: Path) -> Iterator[Job]:
    for target in _TARGETS:
        tmnn.save_net(tmnn.compile(machine, target=target), folder / f"{target}.npz")
        yield _run(folder / f"{target}.npz", word, max_steps)


def _run(subject: object, word: str, max_steps: int, *options: str) -> Job:
    arguments = subject, "--input", word, "--max-steps", max_steps, "--json", *options

    def job() -> Cost:
        cost = process(*TMNN, "run", *arguments, exit_codes=(0, 3))()
        result = json.loads(cost.answer)
        return cost._replace(answer=(result["steps"], result["output"]))

    return job
