"""An update moves the parameters against the gradient of the cost. This is the only module that needs JAX.

Backpropagation through time is spelled out, for two reasons. The loops can then stop at the batch's own
length, so that one compiled program serves every length. And the forward pass keeps only the states, with
each step worked out again on the way back, which on a CPU is quicker than storing every intermediate value.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-untyped]

from tmnn.learned.ntm.model import empty_state
from tmnn.learned.ntm.runs import Learner
from tmnn.learned.ntm.scoring import cost_bits
from tmnn.learned.ntm.tasks import Batch
from tmnn.targets.ntm import cell
from tmnn.targets.ntm.cell import Config, NtmState, Parameters, Tensor

_LARGEST_NORM = 10.0


def update(
    config: Config, rows: int, longest: int, learner: Learner, batch: Batch, rate: float
) -> tuple[Learner, float]:
    """A step of Adam on a batch of up to `longest` steps, and the cost per sequence before it."""
    steps = len(batch.inputs)
    silence = (np.zeros((longest - steps, *part.shape[1:]), part.dtype) for part in batch)
    padded = Batch(*map(np.concatenate, zip(batch, silence, strict=True)))
    learner, cost = _update(config, rows, learner, padded, steps, rate)
    return learner, float(cost)


@partial(jax.jit, static_argnums=(0, 1))
def _update(
    config: Config, rows: int, learner: Learner, batch: Batch, steps: Tensor, rate: Tensor
) -> tuple[Learner, Tensor]:
    cost, gradient = cost_and_gradient(config, rows, learner.parameters, batch, steps)
    gradient, _ = optax.clip_by_global_norm(_LARGEST_NORM).update(gradient, optax.EmptyState())
    moments = optax.ScaleByAdamState(learner.updates, learner.mean, learner.square)
    direction, moments = optax.scale_by_adam().update(gradient, moments)
    parameters = jax.tree.map(lambda value, change: value - rate * change, learner.parameters, direction)
    return Learner(parameters, moments.mu, moments.nu, moments.count), cost


def cost_and_gradient(
    config: Config, rows: int, parameters: Parameters, batch: Batch, steps: Tensor
) -> tuple[Tensor, Parameters]:
    """The mean cost per sequence over the first `steps` steps, and its gradient."""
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
        by_parameters, by_state = pull_back((by_state, 1.0))
        return by_state, jax.tree.map(jnp.add, total, by_parameters)

    first = empty_state(jnp, config, rows, count)
    history = jax.tree.map(lambda now: jnp.zeros((longest, *now.shape), now.dtype), first)
    _, history, cost = jax.lax.fori_loop(0, steps, forward, (first, history, 0.0))
    _, gradient = jax.lax.fori_loop(0, steps, backward, jax.tree.map(jnp.zeros_like, (first, parameters)))
    return cost, gradient
