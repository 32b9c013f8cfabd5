"""A model is the NTM's cell with its parameters. It runs over whole sequences, and needs only numpy.

It is scored by its wrong bits and its cross-entropy, at the steps where an answer is due.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tmnn.ntm import cell
from tmnn.ntm.cell import Config, Namespace, NtmState, Parameters, Tensor, softplus
from tmnn.ntm.tasks import UNSCORED, Batch, Ngrams, Size, Task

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

    def logits(self, batch: Batch) -> Tensor:
        """The logits of each step, as (steps, sequences, channels). Only the batch's inputs are looked at."""
        inputs = batch.inputs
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
        # The second quarter of the biases is the forget gate's.
        parameters["controller.bias"][config.units : 2 * config.units] = 1
    # These are views into `heads.bias`, with a row for each head. A row of "shift" is for -1, 0 and +1.
    biases = cell.named_controls(config, parameters["heads.bias"])
    # These are logits. A write head starts out ignoring content, and moving by +1 with a sharp focus.
    biases["gate"][: config.heads] = -3
    biases["shift"][: config.heads, cell.SHIFTS.index(1)] = 2
    biases["sharpness"][: config.heads] = 1
    if config.key_width:
        # The first head steps forward. The others look up by content, stay there, and hardly write at first.
        biases["gate"][:1], biases["shift"][:1] = -5, (0, 0, 4)
        biases["gate"][1:], biases["shift"][1:], biases["sharpness"][1:] = 3, (0, 4, 0), 0
        biases["strength"][:], biases["erase"][:] = 1, -3
        cell.named_controls(config, parameters["heads.weight"])["add"][:, 1:] /= 10
    return {name: values.astype(np.float32) for name, values in parameters.items()}


class Purpose(IntEnum):
    """A generator is seeded with its purpose first, so that no seed makes a test repeat the training data."""

    INITIAL, TRAINING, VALIDATION, TESTING = range(4)

    def generator(self, *seeds: int) -> Generator:
        return np.random.default_rng([self.value, *seeds])


class Score(NamedTuple):
    """`perfect` is the share of sequences with no wrong bit, and the others are means per sequence.

    Where a task scores its end marker apart, `wrong_bits` leaves that out.
    """

    wrong_bits: float
    cost_bits: float
    perfect: float
    wrong_marker_bits: float = 0.0


def cost_bits(xp: Namespace, logits: Tensor, targets: Tensor, scored: Tensor) -> Tensor:
    """Cross-entropy, summed over the channels."""
    costs = (softplus(xp, logits) - logits * targets) * (targets != UNSCORED)
    return costs.sum(axis=-1) * scored / float(np.log(2))


def wrong_bits(batch: Batch, logits: Tensor) -> Tensor:
    """Count the wrong bits, as (sequences, channels)."""
    right = np.where(batch.targets > 0, logits > 0, logits <= 0)  # NaN is never right
    return (~right * (batch.targets != UNSCORED) * batch.scored[..., None]).sum(axis=0)


def score(task: Task, data: Iterable[Batch], model: Callable[[Batch], Tensor]) -> Score:
    """The mean score over these batches, of a model that gives the logits for each."""
    counts, costs = [], []
    for batch in data:
        counts.append(wrong_bits(batch, logits := model(batch)))
        costs.extend(cost_bits(np, logits.astype(float), batch.targets, batch.scored).sum(axis=0).tolist())
    wrong = np.concatenate(counts).astype(float)
    # An end marker is the last channel. If the task has none, `marker` is empty.
    answer, marker = np.split(wrong.mean(axis=0), [wrong.shape[1] - task.has_marker])
    return Score(*map(float, [answer.sum(), np.mean(costs), np.mean(~wrong.any(axis=1)), marker.sum()]))


def enlarged(model: TrainedModel, task: Task, size: Size) -> TrainedModel:
    """Past the training range, give the memory a row for every step, so that no head comes full circle."""
    within = size.length <= task.length and (size.repeats or 0) <= (task.largest.repeats or 0)
    if within or not model.config.heads:
        return model
    return replace(model, rows=max(model.rows, task.steps(size) + 1))


def measure(model: TrainedModel, task: Task, size: Size, count: int, seed: int) -> dict[str, float]:
    """The score on fresh sequences. For n-grams, the optimum's cost too."""

    def data() -> Iterator[Batch]:
        return task.batches(Purpose.TESTING.generator(seed), count, size)

    fields: dict[str, float] = score(task, data(), model.logits)._asdict()
    if not task.has_marker:
        del fields["wrong_marker_bits"]
    if isinstance(task, Ngrams):
        fields["optimal_cost_bits"] = score(task, data(), task.optimal_logits).cost_bits
    return fields
