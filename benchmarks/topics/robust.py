"""What share of inputs a `robust` net on 64 cells still gets right after each harm, in each stock cell."""

from collections.abc import Iterator

import torch

import tmnn
from benchmarks import noise
from benchmarks.table import Row

_WORDS, _LONGEST, _NOISE, _DRAWS, _ADAM_STEPS = 40, 62, 0.01, 3, 100
_LONG_WORDS, _LONG = 8, 10_000
# With its usual eps of 1e-8, Adam hardly moves a parameter whose gradient is below that, as most here are.
# Any smaller than this, and a gradient whose square is 0 in float32 would take a step of any length.
_TINY_EPS = 1e-16


def rows() -> Iterator[Row | str]:
    torch.set_num_threads(1)
    for name in noise.MACHINES:
        machine = tmnn.load_machine(name)
        net = tmnn.compile(machine, target="robust", cells=64)
        modules = [tmnn.to_torch(net, cell=cell) for cell in noise.CELLS]
        words, lengths = noise.words(_WORDS, _LONGEST), f"lengths 1 to {_LONGEST}"
        if tmnn.inspect(net)["cells"] is None:
            words += [noise.words(2, _LONG, seed)[1] for seed in range(_LONG_WORDS)]
            lengths += f" and {_LONG:,}"

        trained = [noise.trained(module, machine, _ADAM_STEPS, _TINY_EPS) for module in modules]
        harms = {
            "bfloat16": map(noise.in_bfloat16, modules),
            "int8": map(noise.in_int8, modules),
            f"noise of {_NOISE}": [
                noise.with_noise(m, _NOISE, seed) for m in modules for seed in range(_DRAWS)
            ],
            f"{_ADAM_STEPS} Adam steps": trained,
            f"{_ADAM_STEPS} Adam steps, then noise, int8 and bfloat16": [
                noise.in_bfloat16(noise.in_int8(noise.with_noise(module, _NOISE))) for module in trained
            ],
        }
        for harm, harmed in harms.items():
            worst = min(noise.accuracy(module, machine, words) for module in harmed)
            yield Row(f"`{name}`, {harm}, the worst cell", "%", 100 * worst, 100, "the machine", at_least=1)

        margins = ", ".join(f"{margin} as `{cell}`" for cell, margin in tmnn.inspect(net)["margins"].items())
        moved = f"Adam moved a parameter by up to {max(map(noise.furthest_move, modules, trained)):.2g}"
        yield f"`{name}`: {lengths}. The margin is {margins}. {moved}."
