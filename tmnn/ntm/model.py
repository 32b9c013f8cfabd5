"""A model is the NTM's cell with its parameters. It runs over whole sequences, and needs only numpy.

It is scored by its wrong bits and its cross-entropy, at the steps where an answer is due.

A `Minibatch` has `inputs` and `targets`, as (steps, sequences, channels), and `scored`, as
(steps, sequences), which is 1 where an answer is due. A target is 0 or 1, or `UNSCORED` where either
will do.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator

from tmnn.ntm import cell
from tmnn.ntm.cell import Config, Namespace, NtmState, Parameters, Tensor, softplus
from tmnn.ntm.tasks import UNSCORED, Minibatch, RepeatCopy, Task

_INITIAL_MEMORY = 1e-6  # a constant memory trains best (Collier and Beel, arXiv:1807.08518)


@dataclass(frozen=True)
class TrainedModel:
    config: Config
    parameters: Parameters
    rows: int

    def unroll(self, inputs: Tensor) -> Iterator[tuple[NtmState, Tensor]]:
        """Yield the state and the logits after each step. `inputs` is (steps, sequences, channels)."""
        state = empty_state(np, self.config, self.rows, inputs.shape[1])
        for x in inputs:
            state, logits = cell.step(np, self.config, self.parameters, state, x)
            yield state, logits

    def logits(self, batch: Minibatch) -> Tensor:
        """The logits of each step, as (steps, sequences, channels). Only the batch's inputs are looked at."""
        together = max(1, 2**17 // (self.rows * self.config.width))  # so that the memories stay in the cache
        parts = np.split(batch.inputs, range(together, batch.inputs.shape[1], together), axis=1)
        return np.concatenate([[logits for _, logits in self.unroll(part)] for part in parts], axis=1)


def empty_state(xp: Namespace, config: Config, rows: int, count: int) -> NtmState:
    """The state in which each of `count` sequences starts: every head is on row 0, and has read zeros."""
    # The memory has `rows` rows of `width` numbers. With no heads it is never used, so one row will do.
    memory = xp.full((count, config.width, rows if config.heads else 1), _INITIAL_MEMORY, dtype="float32")
    return cell.start(xp, config, memory, xp.zeros((count, config.heads, config.width), dtype="float32"))


def initial_parameters(config: Config, rng: Generator) -> Parameters:
    """Random weights. The biases make write heads tend to step forward, and an LSTM to remember.

    With a `key_width`, addressing by content sees only the first columns of a row. Training then also sets
    `shared`, so that each head both writes and reads, and the heads start out with different jobs.
    """
    # A weight is (inputs, outputs), so its deviation is 1/√inputs. The `heads` layer controls the heads.
    parameters = {
        name: rng.normal(0, shape[0] ** -0.5, shape) if name.endswith("weight") else np.zeros(shape)
        for name, shape in config.shapes.items()
    }
    parameters["heads.weight"] /= 2
    if config.controller == "lstm":
        # The second quarter of the biases is the forget gate's.
        parameters["controller.bias"][config.units : 2 * config.units] = 1
    # These are views into `heads.bias`, with a row for each head, the `config.heads` write heads first. A
    # high "gate" addresses by content, and a row of "shift" is for -1, 0 and +1.
    biases = cell.named_controls(config, parameters["heads.bias"])
    # These are logits. A write head starts out ignoring content, and moving by +1 with a sharp focus.
    biases["gate"][: config.heads] = -3
    biases["shift"][: config.heads, cell.SHIFTS.index(1)] = 2
    biases["sharpness"][: config.heads] = 1
    if config.key_width:
        # The first head steps forward. The others look up by content, stay there, and hardly write at first.
        biases["gate"][:1], biases["shift"][:1] = -5, (0, 0, 4)
        biases["gate"][1:], biases["shift"][1:], biases["sharpness"][1:] = 3, (0, 4, 0), 0
        # The strength says how sharply content is matched. A logit of -3 makes every head erase little.
        biases["strength"][:], biases["erase"][:] = 1, -3
        # These weights are (units, heads, width). They give what each head adds to the memory.
        cell.named_controls(config, parameters["heads.weight"])["add"][:, 1:] /= 10
    return {name: values.astype(np.float32) for name, values in parameters.items()}


class Purpose(IntEnum):
    """A generator is seeded with its purpose first, so that no seed makes a test repeat the training data."""

    INITIAL, TRAINING, VALIDATION, TESTING = range(4)

    def generator(self, *seeds: int) -> Generator:
        return np.random.default_rng([self.value, *seeds])


def cost_bits(xp: Namespace, logits: Tensor, targets: Tensor, scored: Tensor) -> Tensor:
    """The cross-entropy in bits, summed over the channels, as (steps, sequences). `xp` is numpy or JAX's."""
    costs = (softplus(xp, logits) - logits * targets) * (targets != UNSCORED)
    return costs.sum(axis=-1) * scored / float(np.log(2))


def wrong_bits(batch: Minibatch, logits: Tensor) -> Tensor:
    """Count the wrong bits, as (sequences, channels)."""
    right = np.where(batch.targets > 0, logits > 0, logits <= 0)  # NaN is never right
    return (~right * (batch.targets != UNSCORED) * batch.scored[..., None]).sum(axis=0)


def score(task: Task, data: Iterable[Minibatch], model: Callable[[Minibatch], Tensor]) -> dict[str, float]:
    """Score a model that gives the logits for each of these batches.

    `wrong_bits` and `cost_bits` are means per sequence, and `perfect` is the share of sequences with no wrong
    bit at all. Repeat copy's end marker, which is its last channel, counts apart as `wrong_marker_bits`.
    """
    counts, costs = [], []
    for batch in data:
        counts.append(wrong_bits(batch, logits := model(batch)))
        costs.extend(cost_bits(np, logits.astype(float), batch.targets, batch.scored).sum(axis=0))
    wrong = np.concatenate(counts).astype(float)
    by_channel, is_perfect = wrong.mean(axis=0), ~wrong.any(axis=1)
    scores = {"wrong_bits": by_channel.sum(), "cost_bits": np.mean(costs), "perfect": is_perfect.mean()}
    if isinstance(task, RepeatCopy):
        scores |= {"wrong_bits": by_channel[:-1].sum(), "wrong_marker_bits": by_channel[-1]}
    return {name: float(value) for name, value in scores.items()}
