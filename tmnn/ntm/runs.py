"""A training run holds all that is needed to use its best model, to draw its history, and to go on.

Each task has a recipe: the settings with which it is trained, unless the user says otherwise.
A run is saved as a checkpoint. docs/files.md lists what that holds.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from math import inf, prod
from typing import Literal, NamedTuple

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.model.archives import ModelFile, open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, write_file
from tmnn.model.json_values import Meta
from tmnn.ntm.cell import Config, Parameters, Tensor
from tmnn.ntm.machine_task import Goal, MachineTask
from tmnn.ntm.model import Purpose, TrainedModel, initial_parameters
from tmnn.ntm.tasks import TASKS, Task

_CONFIRMATIONS = 4  # validations in a row


@dataclass(frozen=True)
class Recipe:
    """`sequences`, `interval` (between validations) and `patience` (before a restart) count sequences.

    Validation is at the longest training length, and once that is learned at `stretch` times it. Training
    ends early when the two together keep to at most `tolerance` wrong bits a sequence.
    A patience of 0 is endless. With a `key_width` (see `Config`), each head both writes and reads.
    """

    controller: Literal["feedforward", "lstm"] = "lstm"
    units: int = 100
    heads: int = 1
    rows: int = 128
    width: int = 20
    batch: int = 16
    rate: float = 5e-3
    sequences: int = 200_000
    interval: int = 3_200
    patience: int = 0
    stretch: int = 2
    tolerance: float = 0.0
    key_width: int = 0
    optimiser: Literal["adam", "muon"] = "adam"

    @property
    def kind(self) -> str:
        return "ntm" if self.heads else "lstm"

    def config(self, task: Task) -> Config:
        sizes = self.units, self.heads, self.width
        return Config(*task.channels, self.controller, *sizes, self.key_width > 0, self.key_width)

    def baseline(self) -> "Recipe":
        """A plain LSTM. It learns slowly and steadily, so a restart would only set it back."""
        return replace(self, controller="lstm", units=128, heads=0, patience=0)


_MUON = Recipe(width=12, optimiser="muon")
_SORTER = replace(_MUON, units=32, heads=2, rows=22, stretch=1, key_width=3)
RECIPES = {
    "copy": Recipe("feedforward", interval=6_400, patience=25_600, stretch=6),
    "repeat-copy": replace(_MUON, units=64, rate=1e-2, sequences=128_000, interval=6_400, tolerance=0.05),
    "associative-recall": Recipe(rows=48, sequences=300_000, patience=64_000, tolerance=0.2),
    "ngrams": Recipe(units=48, rows=200, width=12, batch=8, rate=1e-2, sequences=48_000, stretch=1),
    "priority-sort": replace(_SORTER, batch=64, rate=2e-2, sequences=1_536_000, interval=64_000),
    "machine": Recipe(rows=16, sequences=320_000, interval=6_400),
}


class AdamState(NamedTuple):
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
    """`best` has the parameters that validated best. `attempt` counts the restarts, from 1."""

    task: Task
    recipe: Recipe
    seed: int
    best: Parameters
    adam: AdamState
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
        """Whether the last few validations all passed."""
        return sum(map(self.passed, self.history[-_CONFIRMATIONS:])) == _CONFIRMATIONS

    def passed(self, record: Record) -> bool:
        """Whether a validation kept within the recipe's tolerance, on longer sequences too."""
        return record.rank <= (False, self.recipe.tolerance)


def recipe_for(task: Task) -> Recipe:
    """The paper's tasks have their rows tuned. A longer one, or a machine, gets a row for every step."""
    recipe = RECIPES[task.name]
    if task.name in TASKS and task.length <= TASKS[task.name].length:
        return recipe
    return replace(recipe, rows=max(recipe.rows, task.steps(task.largest) + 1))


def new_run(task: Task, recipe: Recipe, seed: int) -> TrainingRun:
    require_feasible(task, recipe)
    adam = new_adam_state(task, recipe, seed, attempt=1)
    return TrainingRun(task, recipe, seed, adam.parameters, adam)


def new_adam_state(task: Task, recipe: Recipe, seed: int, attempt: int) -> AdamState:
    """Fresh random parameters for one attempt, with Adam's moments at zero."""
    parameters = initial_parameters(recipe.config(task), Purpose.INITIAL.generator(seed, attempt))
    zeros = {name: np.zeros_like(values) for name, values in parameters.items()}
    return AdamState(parameters, zeros, zeros, np.int32(0))


def require_feasible(task: Task, recipe: Recipe) -> None:
    """Refuse a task and recipe whose parameters or training state would be over a limit."""
    task.require(task.largest)
    limits.MEMORY_ROWS.enforce(recipe.rows)
    limits.PARAMETERS.enforce(sum(map(prod, recipe.config(task).shapes.values())))
    # These are the numbers that a step keeps for one sequence: the memory, the weightings and an LSTM's
    # state.
    state = (recipe.width + 2 * recipe.heads) * recipe.rows + 2 * recipe.units
    limits.TRAINING_STATE.enforce(task.steps(task.largest) * recipe.batch * state)


_MODEL, _FORMAT = "ntm", 2
_GROUPS = ("best", "latest", "mean", "square")
# The recipe's whole numbers, and those of them that may be 0.
_COUNTS = ("units", "heads", "rows", "width", "batch", "sequences", "interval", "patience", "stretch")
_MAY_BE_ZERO = ("heads", "patience")


def save_run(run: TrainingRun, path: StrPath) -> None:
    """Replaces the file in one step, so that a kill leaves the old checkpoint or the new."""
    meta = {
        "task": {"name": run.task.name, **asdict(run.task)},
        "recipe": asdict(run.recipe),
        "updates": int(run.adam.updates),
        **{name: getattr(run, name) for name in ("seed", "attempt", "sequences", "seconds", "cpu_seconds")},
    }
    parameters, mean, square, _ = run.adam
    groups = zip(_GROUPS, (run.best, parameters, mean, square), strict=True)
    arrays = {f"{group}.{name}": values[name] for group, values in groups for name in sorted(values)}
    history = np.array(run.history, dtype=float).reshape(-1, len(Record._fields))
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays | {"history": history}))


def load_trained(path: StrPath) -> TrainingRun:
    if not (run := load_run(path)).history:
        raise TmnnError(f"{path} holds no trained model yet", "train it further with --resume")
    return run


def load_run(path: StrPath) -> TrainingRun:
    """Read what `save_run` wrote, even if no model has been validated yet."""
    with open_checkpoint(path, _MODEL, _FORMAT) as checkpoint:
        meta = checkpoint.meta
        task, recipe = _task(meta["task"]), _recipe(meta["recipe"])
        require_feasible(task, recipe)
        shapes = recipe.config(task).shapes
        best, latest, mean, square = (_parameters(checkpoint, group, shapes) for group in _GROUPS)
        history = checkpoint.array("history", None, len(Record._fields)).tolist()
        return TrainingRun(
            task,
            recipe,
            meta["seed"].integer(),
            best,
            AdamState(latest, mean, square, np.int32(meta["updates"].integer(below=2**31))),
            meta["attempt"].integer(least=1),
            meta["sequences"].integer(),
            _amount(meta["seconds"]),
            _amount(meta["cpu_seconds"]),
            [Record(int(sequences), int(attempt), *scores) for sequences, attempt, *scores in history],
        )


def _task(meta: Meta) -> Task:
    """The task that a checkpoint names. For a machine, the checkpoint holds the whole text."""
    name, length = meta["name"].choice(*TASKS, MachineTask.name), meta["length"].integer(least=1)
    if name in TASKS:
        return replace(TASKS[name], length=length)
    source = meta["text"].text(), meta["path"].text(), meta["format"].optional_text()
    goal: Goal = meta["goal"].choice("verdict", "output")
    return MachineTask(length, *source, meta["think"].integer(), goal, meta["growth"].integer())


def _recipe(meta: Meta) -> Recipe:
    """The settings that a checkpoint was trained with."""
    return Recipe(
        controller=meta["controller"].choice("feedforward", "lstm"),
        rate=_amount(meta["rate"]),
        tolerance=_amount(meta["tolerance"]),
        key_width=meta.get("key_width", 0).integer(),  # Format 1 has neither of these two.
        optimiser=meta.get("optimiser", "adam").choice("adam", "muon"),
        **{name: meta[name].integer(least=0 if name in _MAY_BE_ZERO else 1) for name in _COUNTS},
    )


def _parameters(file: ModelFile, group: str, shapes: Mapping[str, tuple[int, ...]]) -> Parameters:
    return {name: file.array(f"{group}.{name}", *shape).astype(np.float32) for name, shape in shapes.items()}


def _amount(meta: Meta) -> float:
    """A finite number from 0 up, whole or not."""
    if not (isinstance(meta.value, int | float) and 0 <= meta.value < inf):
        raise TmnnError(f"`{meta.place}` is not a number from 0 up")
    return meta.value if isinstance(meta.value, float) else meta.integer()
