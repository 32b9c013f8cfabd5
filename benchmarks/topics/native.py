"""Long runs as whole processes, through the weight file, beside the C loop over the machine itself."""

import csv
import json
import string
from collections.abc import Iterator
from pathlib import Path

import tmnn
from benchmarks import machines
from benchmarks.baselines import c_loop, speed
from benchmarks.measure import TMNN, Cost, Job, best, process, require_same, scratch
from benchmarks.table import Row

_STEPS = 500_000_000


def rows() -> Iterator[Row | str]:
    rule30, letters = tmnn.load_machine("rule30"), machines.word(string.ascii_lowercase, 10_000)
    cipher = tmnn.parse_machine(machines.cipher(string.ascii_lowercase, sweeping=True))
    with scratch() as folder:
        if not (billion := c_loop(rule30, 10**9, folder)):
            yield "Skipped: there is no `cc`."
            return
        # The loop has one tape, so two tapes are set against the same work on one.
        for work, machine, alone, word in [
            ("rule 30", rule30, rule30, ""),
            ("a 26-letter cipher", cipher, cipher, letters),
            ("rule 30 on two tapes", tmnn.parse_machine(machines.mirrored("rule30")), rule30, ""),
        ]:
            loop, ours = best(
                c_loop(alone, _STEPS, folder, word), _run(machine, word, _STEPS, folder), rounds=2
            )
            require_same(work, loop.answer, ours.answer)
            yield Row(work, "M steps/s", speed(ours), speed(loop), "C loop", at_least=1)

        realtime = _run(rule30, "", _STEPS, folder)()
        for target in ("classic", "bounded"):
            cost = _run(rule30, "", _STEPS, folder, target)()
            require_same(target, cost.answer, realtime.answer)
            yield Row(f"rule 30, `{target}`", "s", cost.seconds, realtime.seconds, "`realtime`", at_most=10)

        lines = (Path(__file__).parent.parent / "long_beavers.tsv").read_text().splitlines()
        beavers = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
        published = max(beavers, key=lambda row: int(row["steps"]))
        ours, loop = _run(tmnn.load_machine(published["machine"]), "", 10**14, folder)(), billion()
        steps, output = ours.answer
        work, nonblank = f"a beaver of {steps:.1e} steps", len(output) - output.count("0")
        require_same(work, (int(published["steps"]), int(published["nonblank"])), (steps, nonblank))
        yield Row(work, "s", ours.seconds, loop.seconds, "C loop, 10⁹ steps", at_most=1)
        yield Row(f"{work}, peak memory", "MB", ours.megabytes, 500, "the budget", at_most=1)


def _run(machine: tmnn.Machine, word: str, max_steps: int, folder: Path, target: str = "realtime") -> Job:
    tmnn.save_net(tmnn.compile(machine, target=target), net := folder / "net.npz")
    arguments = net, "--input", word, "--max-steps", max_steps, "--json"

    def job() -> Cost:
        cost = process(*TMNN, "run", *arguments, exit_codes=(0, 3))()
        result = json.loads(cost.answer)
        return cost._replace(answer=(result["steps"], result["output"]))

    return job
