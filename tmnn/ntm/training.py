"""Training goes in rounds of updates, each followed by validation. After a stall or a NaN it starts afresh.

Each fresh start from random weights is an *attempt*. The run's `recipe` has the settings (see `runs`), and
its *budget* is the number of sequences to train on. A model that has learned the training lengths is also
validated on longer, *stretched* sequences.

Each batch is seeded by its position, and the rate depends only on what is saved, so a run that is resumed
after Ctrl-C or a kill reaches the same weights as one that was never stopped.

This is the only module that needs JAX.
Backpropagation through time is spelled out, for two reasons. The loops can then stop at the batch's own
length, so that one compiled program serves every length. And the forward pass keeps only the states, with
each step worked out again on the way back, which on a CPU is quicker than storing every intermediate value.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf, isfinite
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-untyped]

from tmnn.ntm import cell
from tmnn.ntm.cell import Config, NtmState, Parameters, Tensor
from tmnn.ntm.model import Purpose, cost_bits, empty_state, score
from tmnn.ntm.runs import AdamState, Record, TrainingRun
from tmnn.ntm.tasks import Minibatch, Size

# A round's validation takes one sequence for so many of its training, and at least so many.
_TRAINED_FOR_A_VALIDATION, _QUICK_SEQUENCES = 32, 128
_CONFIRMING_SEQUENCES = 1024  # a model that passes may still fail on, say, one first vector in 256
_LEARNED = 0.99  # the share of perfect sequences above which longer ones are tried
_LEAST_GAIN = 0.9  # A score counts as progress if it is at most this share of the best so far.
# The rate's factor once the task is learned: at the full rate it is often forgotten again.
_LEARNED_RATE = 0.25
# The last share of the budget, over which the rate falls to zero, and the power by which it falls. Muon's
# steps are all of one size, so only a long time at a low rate makes its weights precise.
_DECAYS = {"adam": (0.4, 1), "muon": (0.8, 3)}
_LARGEST_NORM = 10.0  # of a gradient


def train(run: TrainingRun, seconds: float, progress: Callable[[], None]) -> Iterator[str]:
    """Advance the run until it is solved or a budget is spent. `progress` is called after every batch.

    After each round the run is fit to be saved, and this yields why it was restarted, or "".
    """
    deadline = time.monotonic() + seconds
    # `run.ending` is None until the last few validations have all passed, or the budget is spent.
    while not run.ending and time.monotonic() < deadline:
        began, began_cpu = time.monotonic(), time.process_time()
        cost = _round(run, deadline, progress)
        if not _validate(run, cost):
            restart_reason = "the cost is not a number"
        else:
            restart_reason = "stalled" if _stalled(run) else ""
        if restart_reason:
            run.attempt += 1
            run.begin_attempt()
        run.seconds += time.monotonic() - began
        run.cpu_seconds += time.process_time() - began_cpu
        yield restart_reason


def _round(run: TrainingRun, deadline: float, progress: Callable[[], None]) -> float:
    """Train up to the next validation, and return the mean cost.

    The rate is lower once this attempt has learned the task, which a measured `stretched_bits` shows. It
    falls to zero over the last `share` of the budget. A NaN or the deadline ends the round early.
    """
    task, recipe, costs = run.task, run.recipe, []
    end = min(recipe.sequences, (run.sequences // recipe.interval + 1) * recipe.interval)
    learned = any(record.attempt == run.attempt and record.stretched_bits >= 0 for record in run.history)
    peak, (share, power) = recipe.rate * (_LEARNED_RATE if learned else 1), _DECAYS[recipe.optimiser]
    while run.sequences < end:
        batch = task.training_batch(Purpose.TRAINING.generator(run.seed, run.sequences), recipe.batch)
        rate = peak * min(1, (1 - run.sequences / recipe.sequences) / share) ** power
        run.adam, cost = update(run, batch, rate)
        run.sequences += recipe.batch
        costs.append(cost)
        progress()
        if not isfinite(cost) or time.monotonic() >= deadline:
            break
    return sum(costs) / len(costs)


def _validate(run: TrainingRun, training_cost: float) -> bool:
    """Record how the latest parameters do, and keep them if they are the best. False if they are broken."""
    latest = {name: np.asarray(values) for name, values in run.adam.parameters.items()}
    if not (isfinite(training_cost) and all(np.isfinite(values).all() for values in latest.values())):
        return False
    # Every round is scored on the same sequences, so that a worse model cannot replace a better by luck.
    count = max(_QUICK_SEQUENCES, run.recipe.interval // _TRAINED_FOR_A_VALIDATION)
    # `within` is the score in the training range. `stretched` is the wrong bits past it, or -1 if untried.
    within, stretched = _score(run, latest, run.task.largest, 0, count), -1.0
    if not isfinite(within["cost_bits"]):
        return False
    if within["perfect"] > _LEARNED:
        stretched = _score(run, latest, _longer(run), 0, _QUICK_SEQUENCES)["wrong_bits"]
        if within["wrong_bits"] + stretched <= run.recipe.tolerance:
            # A pass is confirmed on fresh sequences, for which `run.sequences` is the seed.
            within = _score(run, latest, run.task.largest, run.sequences, _CONFIRMING_SEQUENCES)
            stretched = _score(run, latest, _longer(run), run.sequences, _QUICK_SEQUENCES)["wrong_bits"]
    scores = training_cost, within["cost_bits"], within["wrong_bits"], stretched
    run.history.append(record := Record(run.sequences, run.attempt, *scores))
    if run.best_record is record:
        run.best = latest
    return True


def _longer(run: TrainingRun) -> Size:
    """The stretched size, or if that is over a limit, the largest size trained on.

    `repeats` is the number of copies that the task of repeat copy asks for, and is None for other tasks.
    """
    task, stretch = run.task, run.recipe.stretch
    longer = Size(task.length * stretch, task.repeats and task.repeats * stretch)
    return longer if task.fits(longer) else task.largest


def _score(run: TrainingRun, parameters: Parameters, size: Size, draw: int, count: int) -> dict[str, float]:
    """Score these parameters on so many sequences. The same `draw` gives the same sequences.

    `wrong_bits` and `cost_bits` are means per sequence, and `perfect` is the share with no wrong bit.
    `run.model(size)` has enough rows of memory for that size, but the best parameters, which are replaced.
    """
    data = run.task.validation_batches(Purpose.VALIDATION.generator(run.seed, draw), count, size)
    return score(run.task, data, replace(run.model(size), parameters=parameters).logits)


def _stalled(run: TrainingRun) -> bool:
    """Whether this attempt has made no progress for `patience` sequences, and as many are left to spend."""
    # A rank is whether longer sequences went untried, and then an error. Lower is better, so any record beats
    # this first one. An attempt whose last record has `passed`, within the tolerance, is never stalled.
    rank_to_beat, last_progress = (True, inf), 0
    for record in run.history:
        if record.attempt == run.attempt and record.rank < rank_to_beat:
            rank_to_beat, last_progress = (record.rank[0], _LEAST_GAIN * record.rank[1]), record.sequences
    waited, left = run.sequences - last_progress, run.recipe.sequences - run.sequences
    return not run.passed(run.history[-1]) and 0 < run.recipe.patience <= min(waited, left)


def update(run: TrainingRun, batch: Minibatch, rate: float) -> tuple[AdamState, float]:
    """The optimiser's state after a step on this batch, and the cost per sequence before it."""
    recipe, steps, longest = run.recipe, len(batch.inputs), run.task.steps(run.task.largest)
    # Every batch is padded to the longest length, so that JAX compiles the step only once. Each of its arrays
    # has time as its first axis. A machine's output is rarely longer still, and such a batch is left as it
    # is.
    padding = (np.zeros((max(0, longest - steps), *part.shape[1:]), part.dtype) for part in batch)
    padded = Minibatch(*map(np.concatenate, zip(batch, padding, strict=True)))
    adam, cost = _update(run.config, recipe.rows, recipe.optimiser, run.adam, padded, steps, rate)
    return adam, float(cost)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _update(
    config: Config, rows: int, optimiser: str, adam: AdamState, batch: Minibatch, steps: Tensor, rate: Tensor
) -> tuple[AdamState, Tensor]:
    """The compiled step. The batch is padded, and `steps` is its true length.

    It clips the gradient and takes a step of Adam. With the optimiser "muon", each matrix instead moves along
    its orthogonalised momentum, and only the biases follow Adam.
    """
    cost, gradient = cost_and_gradient(config, rows, adam.parameters, batch, steps)
    gradient, _ = optax.clip_by_global_norm(_LARGEST_NORM).update(gradient, optax.EmptyState())
    moments = optax.ScaleByAdamState(adam.updates, adam.mean, adam.square)
    direction, moments = optax.scale_by_adam().update(gradient, moments)
    if optimiser == "muon":
        direction |= {name: _orthogonal(mean) for name, mean in moments.mu.items() if mean.ndim == 2}
    parameters = jax.tree.map(lambda value, change: value - rate * change, adam.parameters, direction)
    return AdamState(parameters, moments.mu, moments.nu, moments.count), cost


def _orthogonal(matrix: Tensor) -> Tensor:
    """Muon's step (Jordan and others, 2024): the matrix with its singular values brought near 1.

    Rare directions of the gradient then count as much as common ones. The result is scaled like Adam's.
    """
    x = matrix / (jnp.linalg.norm(matrix) + 1e-9)
    for _ in range(5):  # Newton and Schulz's iteration, with the published coefficients
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    # This gives the entries a root mean square of about 0.2, as is usual for Adam's steps.
    return 0.2 * max(x.shape) ** 0.5 * x


def cost_and_gradient(
    config: Config, rows: int, parameters: Parameters, batch: Minibatch, steps: Tensor
) -> tuple[Tensor, Parameters]:
    """The mean cost per sequence over the first `steps` steps, and its gradient.

    The forward loop stores the state before each step in `history`. The backward loop runs each step again
    from that state, and carries `by_state`, the gradient of the later steps' cost with respect to the
    state.
    """
    # `scored` is (steps, sequences), with 1 where the target counts. `rows` is the size of the NTM's memory.
    longest, count = batch.scored.shape

    def step(at: Tensor, parameters: Parameters, state: NtmState) -> tuple[NtmState, Tensor]:
        state, logits = cell.step(jnp, config, parameters, state, batch.inputs[at])
        return state, cost_bits(jnp, logits, batch.targets[at], batch.scored[at]).mean()

    def forward(at: Tensor, carried: Any) -> Any:
        state, history, total = carried
        history = jax.tree.map(lambda past, now: past.at[at].set(now), history, state)
        state, cost = step(at, parameters, state)
        return state, history, total + cost

    def backward(done: Tensor, carried: Any) -> Any:
        at, (by_state, total) = steps - 1 - done, carried
        _, pull_back = jax.vjp(partial(step, at), parameters, jax.tree.map(lambda past: past[at], history))
        # The step gives a state and a cost. The total cost's gradient with respect to that cost is 1.
        by_parameters, by_state = pull_back((by_state, 1.0))
        return by_state, jax.tree.map(jnp.add, total, by_parameters)

    first = empty_state(jnp, config, rows, count)
    history = jax.tree.map(lambda now: jnp.zeros((longest, *now.shape), now.dtype), first)
    _, history, cost = jax.lax.fori_loop(0, steps, forward, (first, history, 0.0))
    _, gradient = jax.lax.fori_loop(0, steps, backward, jax.tree.map(jnp.zeros_like, (first, parameters)))
    return cost, gradient
