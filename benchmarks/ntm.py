"""`python -m benchmarks.ntm [CASE ...]` trains NTMs with the default settings, and an LSTM beside each.

It needs the extra `learn`, and takes hours, so `make benchmark` leaves it out. It exits 1 on a missed goal.
Checkpoints stay in --folder, and a second call goes on from them.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

Fields = dict[str, Any]

COUNT = 512
MINUTES = 45
SPEED = 600  # sequences of copy a CPU-second, with compiling and validation counted in


class Trial(NamedTuple):
    """Options for `tmnn ntm eval`, and what the NTM must reach there."""

    options: str
    goal: str = ""


class Case(NamedTuple):
    training: str
    trials: list[Trial]
    seeds: int = 1
    minutes: int = MINUTES


GOALS = {
    "no error": lambda ntm, lstm: ntm["perfect"] == 1,
    "95% perfect": lambda ntm, lstm: ntm["perfect"] >= 0.95,
    "under 0.1 wrong": lambda ntm, lstm: ntm["wrong_bits"] < 0.1,
    "under 1 wrong": lambda ntm, lstm: ntm["wrong_bits"] < 1,
    "within 3 of the optimum": lambda ntm, lstm: ntm["cost_bits"] - ntm["optimal_cost_bits"] <= 3,
    "¾ of the LSTM's cost": lambda ntm, lstm: ntm["cost_bits"] <= 0.75 * lstm["cost_bits"],
}

CASES = {
    "copy": Case(
        "copy", [Trial("--length 20", "no error"), Trial("--length 120", "95% perfect")], seeds=5, minutes=5
    ),
    "repeat-copy": Case(
        "repeat-copy",
        [
            Trial("--length 10 --repeats 10", "under 0.1 wrong"),
            Trial("--length 20 --repeats 10"),
            Trial("--length 10 --repeats 20"),
        ],
    ),
    "associative-recall": Case(
        "associative-recall", [Trial("--length 6", "under 0.1 wrong"), Trial("--length 12", "under 1 wrong")]
    ),
    "ngrams": Case("ngrams", [Trial("--length 200", "within 3 of the optimum")]),
    "priority-sort": Case(
        "priority-sort", [Trial("--length 20", "¾ of the LSTM's cost"), Trial("--length 10", "under 1 wrong")]
    ),
}


def tmnn_ntm(*arguments: object) -> Fields:
    command = [sys.executable, "-m", "tmnn", "ntm", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def train(case: Case, path: Path, *options: object) -> Fields:
    """The time that an earlier call spent counts against the budget."""
    from tmnn.learned.ntm.files import load_run

    spent, resume = (load_run(path).seconds, ["--resume"]) if path.exists() else (0, [])
    minutes = max(case.minutes - spent / 60, 1e-12)
    return tmnn_ntm("train", *case.training.split(), "-o", path, "--minutes", minutes, *options, *resume)


def rows(name: str, seed: int, folder: Path) -> Iterator[list[str]]:
    """The LSTM gets as many sequences as the NTM took."""
    case, paths = CASES[name], [folder / f"{name}-{seed}-{model}.npz" for model in ("ntm", "lstm")]
    ntm = train(case, paths[0], "--seed", seed)
    lstm = train(case, paths[1], "--seed", seed, "--model", "lstm", "--sequences", ntm["sequences"])
    fast = ntm["sequences"] / ntm["cpu_seconds"] >= SPEED
    goal = [f"{SPEED} a CPU-second", _met(fast)] if name == "copy" else ["", ""]
    yield [name, str(seed), "training", _spent(ntm), _spent(lstm), *goal]
    for options, goal in case.trials:
        scores = [tmnn_ntm("eval", path, "--count", COUNT, *options.split()) for path in paths]
        met = _met(GOALS[goal](*scores)) if goal else ""
        yield ["", "", options.replace(" --", ", ").removeprefix("--"), *map(_scored, scores), goal, met]


def _met(met: bool) -> str:
    return "yes" if met else "**no**"


def _spent(run: Fields) -> str:
    restarts = f", restarts: {run['restarts']}" if run["restarts"] else ""
    return f"{run['sequences']:,} in {run['cpu_seconds']:,.0f} s CPU, {run['seconds']:,.0f} s wall{restarts}"


def _scored(score: Fields) -> str:
    optimum = f" (optimum {score['optimal_cost_bits']:.2f})" if "optimal_cost_bits" in score else ""
    return f"{score['wrong_bits']:.3f} / {score['cost_bits']:.2f}{optimum} / {score['perfect']:.1%}"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seed", "seeds", type=int, multiple=True, help="Default: 0, and for copy 0 to 4.")
@click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), default="build/ntm", show_default=True
)
def main(names: tuple[str, ...], seeds: tuple[int, ...], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print(f"A score is wrong bits / cost in bits / perfect, over {COUNT} fresh sequences.\n")
    print("| Case | Seed | Measure | NTM | LSTM | Goal | Met |\n|---|--:|---|---|---|---|---|")
    missed = 0
    for name in names or CASES:
        for seed in seeds or range(CASES[name].seeds):
            for row in rows(name, seed, folder):
                print(f"| {' | '.join(row)} |", flush=True)
                missed += row[-1] == _met(False)
    if missed:
        sys.exit(f"\ngoals missed: {missed}")


if __name__ == "__main__":
    main()
