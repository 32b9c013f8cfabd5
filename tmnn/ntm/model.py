"""A model is the NTM's cell with its parameters. It runs over whole sequences, and needs only numpy.

It is scored by its wrong bits and its cross-entropy, at the steps where an answer is due.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn.ntm import cell
from tmnn.ntm.cell import Config, Namespace, NtmState, Parameters, Tensor, softplus
from tmnn.ntm.tasks import Batch, Ngrams, Size, Task

_INITIAL_MEMORY = 1e-6  # a constant memory trains best (Collier and Beel, arXiv:1807.08518)


@dataclass(frozen=True)
class TrainedModel:
    config: Config
    parameters: Parameters
    rows: int

    def unroll(self, inputs: Tensor) -> Iterator[tuple[NtmState, Tensor]]:
        """The state and the logits after each step."""
        state = empty_state(np, self.config, self.rows, inputs.shape[1])
        for x in inputs:
            state, logits = cell.step(np, self.config, self.parameters, state, x)
            yield state, logits

    def logits(self, inputs: Tensor) -> Tensor:
        """The logits of each step, for inputs of the shape (steps, sequences, channels)."""
        together = max(1, 2**17 // (self.rows * self.config.width))  # so that the memories stay in the cache
        parts = (inputs[:, at : at + together] for at in range(0, inputs.shape[1], together))
        return np.concatenate([[logits for _, logits in self.unroll(part)] for part in parts], axis=1)


def empty_state(xp: Namespace, config: Config, rows: int, count: int) -> NtmState:
    """The state in which each of `count` sequences starts."""
    memory = xp.full((count, config.width, rows if config.heads else 1), _INITIAL_MEMORY, dtype="float32")
    return cell.start(xp, config, memory, xp.zeros((count, config.heads, config.width), dtype="float32"))


def initial_parameters(config: Config, rng: Generator) -> Parameters:
    """Random weights. The biases make write heads tend to step forward, and an LSTM to remember."""
    parameters = {
        name: rng.normal(0, shape[0] ** -0.5, shape) if name.endswith("weight") else np.zeros(shape)
        for name, shape in config.shapes.items()
    }
    parameters["heads.weight"] /= 2
    if config.controller == "lstm":
        parameters["controller.bias"][config.units : 2 * config.units] = 1
    biases = {name: np.zeros(shape) for name, shape in config.controls.items()}
    # These are logits. A write head starts out ignoring content, and moving by +1 with a sharp focus.
    biases["gate"][: config.heads] = -3
    biases["shift"][: config.heads, cell.SHIFTS.index(1)] = 2
    biases["sharpness"][: config.heads] = 1
    parameters["heads.bias"] = np.concatenate([bias.ravel() for bias in biases.values()])
    return {name: values.astype(np.float32) for name, values in parameters.items()}


class Purpose(IntEnum):
    """A generator is seeded with its purpose first, so that no seed makes a test repeat the training data."""

    INITIAL, TRAINING, VALIDATION, TESTING = range(4)

    def generator(self, *seeds: int) -> Generator:
        return np.random.default_rng([self.value, *seeds])


class Score(NamedTuple):
    """The first two are means per sequence. `perfect` is the share of sequences with no wrong bit."""

    wrong_bits: float
    cost_bits: float
    perfect: float


def cost_bits(xp: Namespace, logits: Tensor, targets: Tensor, scored: Tensor) -> Tensor:
    """Cross-entropy, summed over the channels."""
    return (softplus(xp, logits) - logits * targets).sum(axis=-1) * scored / float(np.log(2))


def wrong_bits(batch: Batch, logits: Tensor) -> Tensor:
    """Count the wrong bits of each sequence."""
    right = np.where(batch.targets > 0, logits > 0, logits <= 0)  # NaN is never right
    return (~right * batch.scored[..., None]).sum(axis=(0, 2))


def score(answers: Iterable[tuple[Batch, Tensor]]) -> Score:
    """The mean score over these batches, each paired with the logits that a model gave for it."""
    wrong, costs = [], []
    for batch, logits in answers:
        wrong.extend(wrong_bits(batch, logits).tolist())
        costs.extend(cost_bits(np, logits.astype(float), batch.targets, batch.scored).sum(axis=0).tolist())
    return Score(float(np.mean(wrong)), float(np.mean(costs)), wrong.count(0) / len(wrong))


def enlarged(model: TrainedModel, task: Task, size: Size) -> TrainedModel:
    """Past the training range, give the memory a row for every step, so that no head comes full circle."""
    within = size.length <= task.length and (size.repeats or 0) <= (task.largest.repeats or 0)
    if within or not model.config.heads:
        return model
    return replace(model, rows=max(model.rows, task.steps(size) + 1))


def evaluate(model: TrainedModel, data: Iterable[Batch]) -> Score:
    return score((batch, model.logits(batch.inputs)) for batch in data)


def measure(model: TrainedModel, task: Task, size: Size, count: int, seed: int) -> dict[str, float]:
    """The score on fresh sequences. For n-grams, the optimum's cost too."""

    def data() -> Iterator[Batch]:
        return task.batches(Purpose.TESTING.generator(seed), count, size)

    fields: dict[str, float] = evaluate(model, data())._asdict()
    if isinstance(task, Ngrams):
        fields["optimal_cost_bits"] = score((batch, task.optimal_logits(batch)) for batch in data()).cost_bits
    return fields
