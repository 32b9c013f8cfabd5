"""A training run holds all that is needed to use its best model, to draw its history, and to go on."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.learned.ntm.model import TrainedModel, initial_parameters
from tmnn.learned.ntm.recipes import RECIPES, Recipe
from tmnn.learned.ntm.scoring import INITIAL
from tmnn.learned.ntm.tasks import TASKS, Task
from tmnn.targets.ntm.cell import Parameters, Tensor

_CONFIRMATIONS = 4  # validations in a row


class Learner(NamedTuple):
    """The latest parameters, with Adam's moving averages of their gradient and of its square."""

    parameters: Parameters
    mean: Parameters
    square: Parameters
    updates: Tensor


class Record(NamedTuple):
    """One validation. `stretched_bits` is the wrong bits past the training range, or −1 if not measured."""

    sequences: int
    attempt: int
    training_cost: float
    cost_bits: float
    wrong_bits: float
    stretched_bits: float

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. A model that was good enough to try on longer sequences beats any that was not."""
        if self.stretched_bits < 0:
            return True, self.cost_bits
        return False, self.wrong_bits + self.stretched_bits


@dataclass
class TrainingRun:
    task: Task
    recipe: Recipe
    seed: int
    best: Parameters
    learner: Learner
    attempt: int = 1
    sequences: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    history: list[Record] = field(default_factory=list)

    @property
    def model(self) -> TrainedModel:
        return TrainedModel(self.recipe.config(self.task), self.best, self.recipe.rows)

    @property
    def best_record(self) -> Record | None:
        """Of records that rank the same, the latest is the best."""
        return min(reversed(self.history), key=lambda record: record.rank, default=None)

    @property
    def solved(self) -> bool:
        return sum(map(self.passed, self.history[-_CONFIRMATIONS:])) == _CONFIRMATIONS

    def passed(self, record: Record) -> bool:
        return record.rank <= (False, self.recipe.tolerance)


def recipe_for(task: Task) -> Recipe:
    """The paper's tasks have their rows tuned. A longer one, or a machine, gets a row for every step."""
    recipe = RECIPES[task.name]
    if task.name in TASKS and task.length <= TASKS[task.name].length:
        return recipe
    return replace(recipe, rows=max(recipe.rows, task.steps(task.largest) + 1))


def new_run(task: Task, recipe: Recipe, seed: int) -> TrainingRun:
    require_feasible(task, recipe)
    learner = new_learner(task, recipe, seed, attempt=1)
    return TrainingRun(task, recipe, seed, learner.parameters, learner)


def new_learner(task: Task, recipe: Recipe, seed: int, attempt: int) -> Learner:
    parameters = initial_parameters(recipe.config(task), np.random.default_rng([INITIAL, seed, attempt]))
    zeros = {name: np.zeros_like(values) for name, values in parameters.items()}
    return Learner(parameters, zeros, zeros, np.int32(0))


def require_feasible(task: Task, recipe: Recipe) -> None:
    task.require(task.largest)
    limits.MEMORY_ROWS.enforce(recipe.rows)
    limits.PARAMETERS.enforce(sum(map(prod, recipe.config(task).shapes.values())))
    state = (recipe.width + 2 * recipe.heads) * recipe.rows + 2 * recipe.units
    limits.TRAINING_STATE.enforce(task.steps(task.largest) * recipe.batch * state)
