"""A model is scored by its wrong bits and its cross-entropy, at the steps where an answer is due."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tmnn.learned.ntm.model import TrainedModel
from tmnn.learned.ntm.tasks import Batch, Ngrams, Size, Task
from tmnn.targets.ntm.cell import Namespace, Tensor, softplus

# A generator is seeded with its purpose first, so that no seed makes a test repeat the training data.
INITIAL, TRAINING, VALIDATION, TESTING = range(4)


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
    """Each answer is a batch, with the logits that a model gave for it."""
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
        return task.batches(np.random.default_rng([TESTING, seed]), count, size)

    fields: dict[str, float] = evaluate(model, data())._asdict()
    if isinstance(task, Ngrams):
        fields["optimal_cost_bits"] = score((batch, task.optimal_logits(batch)) for batch in data()).cost_bits
    return fields
