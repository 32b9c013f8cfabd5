"""What `--soft` gives to methods that use gradients, and what it costs, against the default weights."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers
from transformer_lens import TransformerBridge

import tmnn
from benchmarks.decoding import FLIPPER, quietly_on_one_thread
from benchmarks.measure import scratch
from benchmarks.table import Row
from tests.stock.robust.test_soft import ZEROS, taught_to_count_zeros
from tests.transformer.test_methods import PATCHES, share_recovered, transcript

_SEEDS = 10


def rows() -> Iterator[Row | str]:
    quietly_on_one_thread()
    with scratch() as folder:
        soft, default = (_transformer(folder / str(each), each) for each in (True, False))
    for (work, unit), measured in soft.items():
        yield Row(f"`transformer`, {work}", unit, measured, default[work, unit], "the default")
    for name in ("chomsky/parity-check", "increment"):
        nets = (tmnn.compile(tmnn.load_machine(name), target="robust", soft=each) for each in (True, False))
        yield Row(
            f"`robust`, the margin of `{name}`", "", *(tmnn.inspect(n)["margin"] for n in nets), "the default"
        )
    for each in (True, False):
        nets, losses = zip(*(taught_to_count_zeros(seed, each) for seed in range(_SEEDS)), strict=True)
        learned = [net for net, loss in zip(nets, losses, strict=True) if loss < 0.01]
        proved = sum(tmnn.check(ZEROS, net, timeout=3).result == "proved" for net in learned)
        yield f"soft={each}: of {_SEEDS} seeds, {len(learned)} count zeros and {proved} provably."


def _transformer(folder: Path, soft: bool) -> dict[tuple[str, str], Any]:
    machine = tmnn.load_machine("increment")
    net = tmnn.compile(machine, target="transformer", soft=soft)
    tmnn.export(net, folder, layout="hf")
    model, tokens = TransformerBridge.boot_transformers(str(folder), device="cpu"), transcript(net, "1011")
    with torch.no_grad():
        stream = torch.nn.functional.normalize(
            model.run_with_cache(tokens)[1]["resid_pre", 1][0].double(), dim=-1
        )
    shares = [share_recovered(model, tokens, *patch, steps=128) for patch in PATCHES]
    decoding = tmnn.check(machine, net, max_length=0, random=0).decoding

    flipper = tmnn.compile(tmnn.parse_machine(FLIPPER), target="transformer", soft=soft)
    tmnn.export(flipper, folder / "flipper", layout="hf")
    half = transformers.GPT2LMHeadModel.from_pretrained(
        folder / "flipper", dtype=torch.float16, attn_implementation="eager"
    )
    tokens = transcript(flipper, "")
    with torch.no_grad():
        logits = half(tokens[:, :-1]).logits[0, 1:]
    is_right = logits.argmax(-1) == tokens[0, 2:]
    return {
        ("the median cosine of two positions", ""): median(
            torch.pdist(stream).square().mul(-0.5).add(1).tolist()
        ),
        ("the share of a patch that integrated gradients miss, at worst", ""): max(
            abs(1 - s) for s in shares
        ),
        ("eager float16, right", "tokens"): 2 + int(is_right.cumprod(0).sum()),
        ("the proof's margin", "logits"): decoding.margin,
        ("parameters", "million"): tmnn.inspect(net)["parameters"] / 1e6,
    }
