"""Nets of 16 units, trained on parity and Tomita's languages: `check`, beside sampling at length 500."""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

import torch
from torch import nn

import tmnn
from benchmarks import languages
from benchmarks.measure import TMNN, call, process, require_same, scratch
from benchmarks.table import Row

_CELLS, _SEEDS, _SAMPLES, _SAMPLED_LENGTH = ("RNN", "GRU", "LSTM"), (0, 1), 200, 500
# Training takes minutes, so its results are kept. Delete this folder to train again.
_CACHE = Path(gettempdir()) / "tmnn-trained-nets"


class Outcome(NamedTuple):
    """`caught` is whether the net is wrong on any prefix of the sampled words."""

    cell: str
    caught: bool
    result: str
    seconds: float


def _trained(cell: str, units: int, layers: int, name: str, seed: int) -> nn.ModuleList:
    torch.manual_seed(seed)
    modules = nn.ModuleList([getattr(nn, cell)(2, units, layers), nn.Linear(units, 1)])
    if (path := _CACHE / f"{cell}-{units}-{name}-{seed}.pt").exists():
        modules.load_state_dict(torch.load(path))
    else:
        languages.train(*modules, name, seed)
        _CACHE.mkdir(exist_ok=True)
        torch.save(modules.state_dict(), path)
    return modules.requires_grad_(False)


def _outcome(cell: str, name: str, seed: int) -> Outcome:
    modules, machine = _trained(cell, 16, 1, name, seed), languages.machine(name)
    words, labels = languages.sample(name, _SAMPLED_LENGTH, _SAMPLES, seed=2)
    caught = bool(((languages.logits(*modules, words) > 0) != labels).any())
    seconds, report, _ = call(tmnn.check, machine, tmnn.from_torch(*modules, "01"))()
    if found := report.counterexample:
        accepts = languages.logits(*modules, torch.tensor([[int(bit)] for bit in found.input]))[-1] > 0
        require_same("a counterexample in PyTorch", bool(accepts), found.expected.verdict != "accept")
    size = f"length {len(found.input)}" if found else f"{report.cases} boxes" if report else report.reason
    print(f"{cell} {name} {seed}: caught {caught}, {report.result}, {size}, {seconds:.1f} s", file=sys.stderr)
    return Outcome(cell, caught, report.result, seconds)


def rows() -> Iterator[Row | str]:
    torch.set_num_threads(1)
    outcomes = [
        _outcome(cell, name, seed) for seed, name, cell in product(_SEEDS, languages.LANGUAGES, _CELLS)
    ]
    refuted, proved = (
        [each for each in outcomes if each.result == result] for result in ("differs", "proved")
    )
    caught, both = (sum(each.caught for each in group) for group in (outcomes, refuted))
    yield Row("Refuted, of those that sampling catches", "nets", both, caught, "sampling", at_least=1)
    yield Row("Refuted in all", "nets", len(refuted), caught, "sampling")
    for label, cells, share in [("tanh RNNs", _CELLS[:1], 3 / 4), ("GRUs and LSTMs", _CELLS[1:], 1 / 3)]:
        left = [each.result for each in outcomes if each.cell in cells and each.result != "differs"]
        yield Row(f"{label} proved", "nets", left.count("proved"), len(left), "not refuted", at_least=share)
    for label, group, goal in [("refutation", refuted, 5), ("proof", proved, 60)]:
        yield Row(
            f"The slowest {label}", "s", max(each.seconds for each in group), goal, "the goal", at_most=1
        )

    with scratch() as folder:
        tmnn.save_net(tmnn.from_torch(*_trained("LSTM", 50, 2, "tomita-2", 0), "01"), folder / "net.npz")
        cost = process(*TMNN, "check", "regex:(10)*", folder / "net.npz", "--no-proof")()
    yield Row("Searching an LSTM of 2 layers and 50 units", "s", cost.seconds, 30, "the goal", at_most=1)
    yield Row("Its memory", "MB", cost.megabytes or 0, 1000, "the goal", at_most=1)
    for cell in _CELLS:
        results = [each.result for each in outcomes if each.cell == cell]
        counts = ", ".join(f"{results.count(each)} {each}" for each in ("proved", "differs", "undecided"))
        caught = sum(each.caught for each in outcomes if each.cell == cell)
        yield f"{cell}: {counts}. Sampling catches {caught}."
