"""Parity and Tomita's seven languages, and a plain way to train a net on them."""

import numpy as np
import torch
from torch import nn

import tmnn

# For each state, where 0 and 1 lead; and the states that accept.
LANGUAGES = {
    "parity": ([[0, 1], [1, 0]], [0]),
    "tomita-1": ([[1, 0], [1, 1]], [0]),
    "tomita-2": ([[2, 1], [0, 2], [2, 2]], [0]),
    "tomita-3": ([[0, 1], [2, 0], [3, 4], [2, 1], [4, 4]], [0, 1, 3]),
    "tomita-4": ([[1, 0], [2, 0], [3, 0], [3, 3]], [0, 1, 2]),
    "tomita-5": ([[1, 2], [0, 3], [3, 0], [2, 1]], [0]),
    "tomita-6": ([[1, 2], [2, 0], [0, 1]], [0]),
    "tomita-7": ([[0, 1], [2, 1], [2, 3], [4, 3], [4, 4]], [0, 1, 2, 3]),
}
_STEPS, _BATCH, _LENGTH, _RATE = 600, 64, 20, 0.02


def machine(name: str) -> tmnn.Machine:
    moves, accepting = LANGUAGES[name]
    rules = [f"q{q} {bit} -> {bit} R q{to}" for q, row in enumerate(moves) for bit, to in enumerate(row)]
    rules += [f"q{q} _ -> _ S yes" for q in accepting]
    return tmnn.parse_machine("\n".join(["accept: yes", *rules]), name, format="tm")


def sample(name: str, length: int, count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A column for each word, and for each of its prefixes whether that is in the language.

    Uniform words would nearly all leave Tomita's languages at once, and for good. So each word has its own
    risk of that, and its own share of ones, which gives long runs of one symbol too.
    """
    (moves, accepting), random = map(np.array, LANGUAGES[name]), np.random.default_rng(seed)
    is_dead = (moves == np.arange(len(moves))[:, None]).all(axis=1)
    ones, risk = random.uniform(0.05, 0.95, count), float(length) ** -random.uniform(0, 1, (count, 1))
    states, words = [np.zeros(count, int)], []
    for _ in range(length):
        odds = np.where(is_dead[moves[states[-1]]], risk, 1) * np.column_stack([1 - ones, ones])
        words.append((random.random(count) * odds.sum(axis=1) < odds[:, 1]).astype(int))
        states.append(moves[states[-1], words[-1]])
    return torch.tensor(np.array(words)), torch.tensor(np.isin(states, accepting))


def logits(rnn: nn.RNNBase, readout: nn.Linear, words: torch.Tensor) -> torch.Tensor:
    """After each prefix of each word, from the empty one."""
    hidden = rnn(torch.eye(2)[words])[0]
    return readout(torch.cat([torch.zeros(1, *hidden.shape[1:]), hidden]))[..., 0]


def train(rnn: nn.RNNBase, readout: nn.Linear, name: str, seed: int) -> None:
    parameters = [*rnn.parameters(), *readout.parameters()]
    optimiser = torch.optim.Adam(parameters, _RATE, fused=True)
    batches = (each.split(_BATCH, dim=1) for each in sample(name, _LENGTH, _STEPS * _BATCH, seed))
    for words, labels in zip(*batches, strict=True):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits(rnn, readout, words), labels.float()).backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()
