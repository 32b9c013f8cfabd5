"""Training goes in rounds of updates, each followed by validation. After a stall or a NaN it starts afresh.

Each batch is seeded by its position, and the rate depends only on what is saved, so a run that is resumed
after Ctrl-C or a kill reaches the same weights as one that was never stopped.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, isfinite

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.learned.ntm.gradients import update
from tmnn.learned.ntm.model import TrainedModel
from tmnn.learned.ntm.runs import Record, TrainingRun, new_learner
from tmnn.learned.ntm.scoring import TRAINING, VALIDATION, Score, enlarged, evaluate
from tmnn.learned.ntm.tasks import Size

_QUICK_SEQUENCES = 128  # for each round's validation
_CONFIRMING_SEQUENCES = 1024  # a model that passes may still fail on, say, one first vector in 256
_LEARNED = 0.99  # the share of perfect sequences above which longer ones are tried
_PROGRESS = 0.9  # what a new best must be of the last, to count against a stall
_CALM = 0.25  # the rate's factor once the task is learned: at the full rate it is often forgotten again
_COOLING = 0.4  # the last part of the budget, over which the rate falls to zero


def train(
    run: TrainingRun, seconds: float = inf, progress: Callable[[], None] = lambda: None
) -> Iterator[str]:
    """Advance the run until it is solved or a budget is spent. `progress` is called after every batch.

    After each round the run is fit to be saved, and this yields why it was restarted, or "".
    """
    deadline = time.monotonic() + seconds
    while not run.solved and run.sequences < run.recipe.sequences and time.monotonic() < deadline:
        began, began_cpu = time.monotonic(), time.process_time()
        cost = _round(run, deadline, progress)
        trouble = "the cost is not a number"
        if _validate(run, cost):
            trouble = "stalled" if _stalled(run) else ""
        if trouble:
            run.attempt += 1
            run.learner = new_learner(run.task, run.recipe, run.seed, run.attempt)
        run.seconds += time.monotonic() - began
        run.cpu_seconds += time.process_time() - began_cpu
        yield trouble


def _round(run: TrainingRun, deadline: float, progress: Callable[[], None]) -> float:
    """Train up to the next validation, and return the mean cost."""
    task, recipe, costs = run.task, run.recipe, []
    config, longest = recipe.config(task), task.steps(task.largest)
    end = min(recipe.sequences, (run.sequences // recipe.interval + 1) * recipe.interval)
    learned = any(record.attempt == run.attempt and record.stretched_bits >= 0 for record in run.history)
    peak = recipe.rate * (_CALM if learned else 1)
    while run.sequences < end:
        batch = task.training_batch(np.random.default_rng([TRAINING, run.seed, run.sequences]), recipe.batch)
        rate = peak * min(1, (1 - run.sequences / recipe.sequences) / _COOLING)
        run.learner, cost = update(config, recipe.rows, longest, run.learner, batch, rate)
        run.sequences += recipe.batch
        costs.append(cost)
        progress()
        if not isfinite(cost) or time.monotonic() >= deadline:
            break
    return sum(costs) / len(costs)


def _validate(run: TrainingRun, training_cost: float) -> bool:
    """Record how the latest parameters do, and keep them if they are the best. False if they are broken."""
    latest = {name: np.asarray(values) for name, values in run.learner.parameters.items()}
    if not (isfinite(training_cost) and all(np.isfinite(values).all() for values in latest.values())):
        return False
    model, largest = replace(run.model, parameters=latest), run.task.largest
    within, stretched = _score(run, model, largest, draw=0), -1.0
    if not isfinite(within.cost_bits):
        return False
    if within.perfect > _LEARNED:
        stretched = _score(run, model, _longer(run), draw=run.sequences).wrong_bits
        if within.wrong_bits + stretched <= run.recipe.tolerance:
            within = _score(run, model, largest, run.sequences, _CONFIRMING_SEQUENCES)
    record = Record(run.sequences, run.attempt, training_cost, within.cost_bits, within.wrong_bits, stretched)
    run.history.append(record)
    if run.best_record is record:
        run.best = latest
    return True


def _longer(run: TrainingRun) -> Size:
    """The stretched size, or the largest trained on if that is over a limit."""
    longer = run.task.largest._replace(length=run.task.length * run.recipe.stretch)
    try:
        run.task.require(longer)
    except TmnnError:
        return run.task.largest
    return longer


def _score(
    run: TrainingRun, model: TrainedModel, size: Size, draw: int, count: int = _QUICK_SEQUENCES
) -> Score:
    """`draw` seeds the data. A fixed one keeps rounds comparable, and a new one finds rare failures."""
    data = run.task.validation_batches(np.random.default_rng([VALIDATION, run.seed, draw]), count, size)
    return evaluate(enlarged(model, run.task, size), data)


def _stalled(run: TrainingRun) -> bool:
    """Whether this attempt has long made no progress, and there is time for another."""
    bar, since = (True, inf), 0
    for record in run.history:
        if record.attempt == run.attempt and record.rank < bar:
            bar, since = (record.rank[0], _PROGRESS * record.rank[1]), record.sequences
    waited, left = run.sequences - since, run.recipe.sequences - run.sequences
    return not run.passed(run.history[-1]) and 0 < run.recipe.patience <= min(waited, left)
