"""Harming a net in PyTorch, and scoring what is left, for the topic `robust`, its picture and its tests."""

import copy
import random
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.functional import cross_entropy

import tmnn

MACHINES = ("increment", "chomsky/parity-check", "chomsky/reverse-string")
CELLS = ("rnn", "gru", "lstm")


def words(count: int, longest: int, seed: int = 0) -> list[str]:
    """Words of bits, whose lengths are spread evenly from 1 to the longest."""
    chance = random.Random(seed)
    lengths = (1 + (longest - 1) * number // max(count - 1, 1) for number in range(count))
    return ["".join(chance.choices("01", k=length)) for length in lengths]


def accuracy(module: nn.Module, machine: tmnn.Machine, inputs: Sequence[str]) -> float:
    """The share of the inputs on which the module gives the machine's verdict and its whole output."""
    expected = [tmnn.run(machine, word, direct=True) for word in inputs]
    found = module.run(inputs, max_steps=2 * max(result.steps for result in expected))
    pairs = zip(expected, found, strict=True)
    return sum((one.verdict, one.output) == (other.verdict, other.output) for one, other in pairs) / len(
        inputs
    )


def in_bfloat16(module: nn.Module) -> nn.Module:
    """Its parameters, its activations and its arithmetic."""
    return copy.deepcopy(module).to(torch.bfloat16)


@torch.no_grad()
def in_int8(module: nn.Module) -> nn.Module:
    """Each parameter, the biases too, rounded to 255 levels with one scale for the whole tensor."""
    module = copy.deepcopy(module)
    for parameter in module.parameters():
        if scale := parameter.abs().max() / 127:
            parameter.copy_((parameter / scale).round() * scale)
    return module


@torch.no_grad()
def with_noise(module: nn.Module, deviation: float, seed: int = 0) -> nn.Module:
    """Gaussian noise on every parameter, the zeros too."""
    module, generator = copy.deepcopy(module), torch.Generator().manual_seed(seed)
    for parameter in module.parameters():
        parameter += deviation * torch.randn(parameter.shape, generator=generator)
    return module


def trained(
    module: nn.Module, machine: tmnn.Machine, steps: int, eps: float = 1e-8, batch: int = 4, longest: int = 6
) -> nn.Module:
    """After so many steps of Adam at 1e-4, on new words at each, and back through all of their ticks."""
    module = copy.deepcopy(module)
    optimiser = torch.optim.Adam(module.parameters(), lr=1e-4, eps=eps)
    # The gradients fade within a few ticks, and denormal numbers would take most of the time.
    torch.set_flush_denormal(True)
    try:
        for step in range(steps):
            optimiser.zero_grad()
            _loss(module, machine, words(batch, longest, seed=1 + step)).backward()
            optimiser.step()
    finally:
        torch.set_flush_denormal(False)
    return module


def _loss(module: nn.Module, machine: tmnn.Machine, inputs: Sequence[str]) -> torch.Tensor:
    """The cross-entropy of the machine's last first tape: in a ring's cells, or as a stream writes it."""
    ends = [list(tmnn.trace(machine, word))[-1] for word in inputs]
    longest = max(len(word) + 4 * end.step for word, end in zip(inputs, ends, strict=True))
    logits = module.logits(module(module.encode(inputs, ticks=longest + 3)))
    scores, wanted = [], ""
    for row, end in enumerate(ends):
        left, right = (stack.rstrip(machine.blank) for stack in end.stacks[:2])
        if logits.shape[2] == 1:
            scores.append(logits[end.step + 1, row])
            wanted += right
        else:
            scores.append(logits[-1, row, range(-len(left), len(right))])
            wanted += left[::-1] + right
    return cross_entropy(torch.cat(scores), torch.tensor(list(map(module.alphabet.index, wanted))))


def furthest_move(before: nn.Module, after: nn.Module) -> float:
    pairs = zip(before.parameters(), after.parameters(), strict=True)
    return max((old - new).abs().max().item() for old, new in pairs)
