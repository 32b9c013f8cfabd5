"""`python -m benchmarks.ntm [CASE ...]` trains NTMs with the default settings, and an LSTM beside each.

It needs the extras `learn` and `plot`, and takes two hours, so `make benchmark` leaves it out. It exits 1
on a missed goal. Models and pictures stay in --folder, and a second call goes on from them.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from tmnn.diagnostics import percent

Fields = dict[str, Any]

COUNT = 512
SPEED = 600  # sequences of copy a CPU-second, with compiling and validation counted in
MISSED = " **missed**"
SCORES = {
    "wrong_bits": "wrong bits",
    "wrong_marker_bits": "in the marker",
    "cost_bits": "cost",
    "perfect": "perfect",
}


class Trial(NamedTuple):
    """Options for `tmnn ntm eval`, the score to show, and the goal: a test of the NTM's and the LSTM's."""

    options: str
    score: str = "wrong_bits"
    met: Callable[[Fields, Fields], bool] = lambda ntm, lstm: True


class Case(NamedTuple):
    """With no trials it is a machine, and goes through `tmnn ntm compare`."""

    seeds: int
    trials: tuple[Trial, ...] = ()
    minutes: int = 45


def under(bits: float, options: str) -> Trial:
    return Trial(options, met=lambda ntm, lstm: ntm["wrong_bits"] < bits)


CASES = {
    "copy": Case(
        10,
        (
            Trial("--length 20", met=lambda ntm, lstm: ntm["perfect"] == 1),
            Trial("--length 120", "perfect", lambda ntm, lstm: ntm["perfect"] >= 0.95),
        ),
        minutes=5,
    ),
    "repeat-copy": Case(
        3,
        (
            under(0.1, "--length 10 --repeats 10"),
            Trial("--length 20 --repeats 10"),
            under(0.5, "--length 10 --repeats 20"),
            Trial("--length 10 --repeats 20", "wrong_marker_bits"),
        ),
    ),
    "associative-recall": Case(3, (under(0.1, "--length 6"), under(1, "--length 12"))),
    "ngrams": Case(
        1,
        (
            Trial(
                "--length 200",
                "cost_bits",
                lambda ntm, lstm: ntm["cost_bits"] <= ntm["optimal_cost_bits"] + 3,
            ),
        ),
    ),
    "priority-sort": Case(
        3,
        (
            Trial("--length 20", "cost_bits", lambda ntm, lstm: ntm["cost_bits"] <= 0.5 * lstm["cost_bits"]),
            under(0.5, "--length 20"),
        ),
        minutes=30,
    ),
    "palindrome": Case(2),
    "anbncn": Case(2),
    "increment": Case(2),
}


def tmnn_ntm(*arguments: object) -> list[Fields]:
    command = [sys.executable, "-m", "tmnn", "ntm", *map(str, arguments), "--json"]
    return list(
        map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    )


def train(name: str, path: Path, *options: object) -> Fields:
    """The time that an earlier call spent counts against the budget."""
    from tmnn.ntm.runs import load_run

    spent, resume = (load_run(path).seconds, ["--resume"]) if path.exists() else (0, [])
    task = [name] if CASES[name].trials else ["--machine", name]
    minutes = max(CASES[name].minutes - spent / 60, 0)
    return tmnn_ntm("train", *task, "-o", path, "--minutes", minutes, *options, *resume)[0]


def cells(name: str, seed: int, folder: Path) -> Iterator[tuple[str, str]]:
    """A row, as headings and values. The LSTM gets as many sequences as the NTM took."""
    paths = [folder / f"{name}-{seed}-{model}.npz" for model in ("ntm", "lstm")]
    ntm = train(name, paths[0], "--seed", seed)
    lstm = train(name, paths[1], "--seed", seed, "--model", "lstm", "--sequences", ntm["sequences"])
    yield from [
        ("Seed", str(seed)),
        ("Sequences", f"{ntm['sequences']:,}"),
        ("Restarts", str(ntm["restarts"])),
    ]
    yield "CPU-seconds", f"{ntm['cpu_seconds']:,.0f} ({lstm['cpu_seconds']:,.0f})"
    if name == "copy":
        speed = ntm["sequences"] / ntm["cpu_seconds"]
        yield "Sequences a CPU-second", f"{speed:,.0f}" + MISSED * (speed < SPEED)
    for options, score, met in CASES[name].trials:
        ours, theirs = (tmnn_ntm("eval", path, "--count", COUNT, *options.split())[0] for path in paths)
        show = percent if score == "perfect" else "{:.2f}".format
        size = options.replace(" --", ", ").removeprefix("--").capitalize()
        yield (
            f"{size}: {SCORES[score]}",
            f"{show(ours[score])} ({show(theirs[score])})" + MISSED * (not met(ours, theirs)),
        )
        if "optimal_cost_bits" in ours:
            yield "The optimum", show(ours["optimal_cost_bits"])
    if not CASES[name].trials:
        lines = tmnn_ntm("compare", *paths, "--count", COUNT, "-o", folder / f"{name}-{seed}.png")
        for line in lines:
            if line["length"] in (12, 24, 48):
                shares = {model: percent(share) for model, share in line["accuracy"].items()}
                yield f"Length {line['length']}", "{ntm} ({lstm})".format_map(shares)
        worst = min(line["accuracy"]["compiled"] for line in lines)
        yield "Compiled", percent(worst) + MISSED * (worst < 1)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seed", "seeds", type=int, multiple=True, help="Default: the first few, from 0.")
@click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), default="build/ntm", show_default=True
)
def main(names: tuple[str, ...], seeds: tuple[int, ...], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Scores are over {COUNT} fresh sequences. The LSTM's figure is in brackets.")
    missed = 0
    for name in names or CASES:
        for number, seed in enumerate(seeds or range(CASES[name].seeds)):
            row = dict(cells(name, seed, folder))
            if not number:
                print(f"\n{name}\n\n| {' | '.join(row)} |\n{'|--:' * len(row)}|")
            print(f"| {' | '.join(row.values())} |", flush=True)
            missed += sum(MISSED in value for value in row.values())
    if missed:
        sys.exit(f"\ngoals missed: {missed}")


if __name__ == "__main__":
    main()
