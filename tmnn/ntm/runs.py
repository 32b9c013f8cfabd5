"""A training run holds all that is needed to use its best model, to draw its history, and to go on.

Each task has a recipe: the settings with which it is trained, unless the user says otherwise. Training starts
again from fresh random weights if it stalls, and each such start is an *attempt*. A run is saved as a
checkpoint: a file of arrays, with a JSON object `meta`. docs/files.md lists what that holds.
"""

from dataclasses import Field, asdict, dataclass, field, fields, replace
from math import inf, prod
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from tmnn import limits
from tmnn.diagnostics import TmnnError
from tmnn.model.archives import open_checkpoint, pack_checkpoint
from tmnn.model.files import StrPath, write_file
from tmnn.model.json_values import Meta
from tmnn.ntm.cell import Config, Parameters, Tensor
from tmnn.ntm.machine_task import MachineTask
from tmnn.ntm.model import Purpose, TrainedModel, initial_parameters, score
from tmnn.ntm.tasks import TASKS, Ngrams, Size, Task

_CONFIRMATIONS = 4  # validations in a row


@dataclass(frozen=True)
class Recipe:
    """`sequences`, `interval` (between validations) and `patience` (before a restart) count sequences.

    Validation is at the longest training length, and once that is learned at `stretch` times it. Training
    ends early when the two together keep to at most `tolerance` wrong bits a sequence.
    A patience of 0 is endless. With a `key_width`, addressing by content sees only so many of the memory's
    `width` columns, and each head both writes and reads.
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
    """One validation. `cost_bits` is the cross-entropy of a sequence, on average.

    `stretched_bits` is the wrong bits past the training range, or −1 if not measured.
    """

    sequences: int
    attempt: int
    training_cost: float
    cost_bits: float
    wrong_bits: float
    stretched_bits: float

    @property
    def rank(self) -> tuple[bool, float]:
        """A key for sorting, where lower is better: (whether longer sequences went untried, the error).

        So a model that was good enough to try on longer sequences beats any that was not.
        """
        if self.stretched_bits < 0:
            return True, self.cost_bits
        return False, self.wrong_bits + self.stretched_bits


@dataclass
class TrainingRun:
    """The fields are what a checkpoint's `meta` and `history` hold. `attempt` counts the restarts, from 1.

    A run also has its model's `config`, the optimiser's state `adam`, and `best`, the parameters that
    validated best.
    """

    task: Task
    recipe: Recipe
    seed: int
    attempt: int = 1
    sequences: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    history: list[Record] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Begin with random parameters, unless they or the states of a batch would be over a limit."""
        task, recipe = self.task, self.recipe
        sizes, has_keys = (recipe.units, recipe.heads, recipe.width), recipe.key_width > 0
        # `channels` is the numbers of inputs and outputs. `has_keys` goes in as `shared`: with keys, each
        # head both writes and reads.
        self.config = Config(*task.channels, recipe.controller, *sizes, has_keys, recipe.key_width)
        # This refuses a task whose longest training sequences are too short for it, or over a limit.
        task.require(task.largest)
        limits.MEMORY_ROWS.enforce(recipe.rows)
        limits.PARAMETERS.enforce(sum(map(prod, self.config.shapes.values())))
        # A step keeps these numbers for each sequence: the memory, the weightings and an LSTM's state.
        state = (recipe.width + 2 * recipe.heads) * recipe.rows + 2 * recipe.units
        limits.TRAINING_STATE.enforce(task.steps(task.largest) * recipe.batch * state)
        self.begin_attempt()
        self.best = self.adam.parameters

    def begin_attempt(self) -> None:
        """Draw this attempt's random parameters, and set Adam's moments to zero."""
        parameters = initial_parameters(self.config, Purpose.INITIAL.generator(self.seed, self.attempt))
        zeros = {name: np.zeros_like(values) for name, values in parameters.items()}
        self.adam = AdamState(parameters, zeros, zeros, np.int32(0))

    def model(self, size: Size) -> TrainedModel:
        """The best model, for sequences of this size.

        For sequences longer than in training, its memory gets a row for every time step of the sequence.
        Otherwise a head, whose shifts wrap round, could come back to a row that it has written.
        """
        task, rows = self.task, self.recipe.rows
        # The task's `length` and `repeats` are the greatest in training. Only repeat-copy has repeats.
        if size.length > task.length or (size.repeats or 0) > (task.repeats or 0):
            rows = max(rows, task.steps(size) + 1)
        return TrainedModel(self.config, self.best, rows)

    @property
    def best_record(self) -> Record | None:
        """Of records that rank the same, the latest is the best."""
        return min(reversed(self.history), key=lambda record: record.rank, default=None)

    @property
    def ending(self) -> Literal["solved", "sequences"] | None:
        """Why training is over, if it is: the last few validations all passed, or its sequences are spent."""
        if sum(map(self.passed, self.history[-_CONFIRMATIONS:])) == _CONFIRMATIONS:
            return "solved"
        return "sequences" if self.sequences >= self.recipe.sequences else None

    def passed(self, record: Record) -> bool:
        """Whether a validation kept within the recipe's tolerance, on longer sequences too."""
        return record.rank <= (False, self.recipe.tolerance)


def recipe_for(task: Task) -> Recipe:
    """The task's recipe, with enough rows of memory.

    The recipes' rows are tuned for the paper's tasks at their usual lengths. A longer task, or a machine,
    gets a row for every step.
    """
    recipe = RECIPES[task.name]
    if task.name in TASKS and task.length <= TASKS[task.name].length:
        return recipe
    return replace(recipe, rows=max(recipe.rows, task.steps(task.largest) + 1))


def evaluate(run: TrainingRun, size: Size, count: int, seed: int, rows: int | None) -> dict[str, Any]:
    """Score the best model on fresh sequences, with so many `rows` of memory if they are given.

    The result also says what was scored. For n-grams it has the cost of the optimum on the same sequences.
    """
    task, model = run.task, run.model(size)
    model = replace(model, rows=rows or model.rows)
    limits.MEMORY_ROWS.enforce(rows or 0)
    scores = score(task, task.batches(Purpose.TESTING.generator(seed), count, size), model.logits)
    if isinstance(task, Ngrams):
        same = task.batches(Purpose.TESTING.generator(seed), count, size)
        scores["optimal_cost_bits"] = score(task, same, task.optimal_logits)["cost_bits"]
    subject = {"task": task.name, "model": run.recipe.kind, "rows": model.rows if run.recipe.heads else None}
    return subject | size._asdict() | {"count": count} | scores


_MODEL, _FORMAT = "ntm", 2
# Each parameter is stored four times: as the best, as the latest, and with Adam's two moments.
_GROUPS = ("best", "latest", "mean", "square")
# The whole numbers of a task, a recipe and a run that may not be 0.
_POSITIVE = ("length", "units", "rows", "width", "batch", "interval", "stretch", "attempt")
_ABSENT_IN_FORMAT_1 = ("key_width", "optimiser")


def save_run(run: TrainingRun, path: StrPath) -> None:
    """Write the run's checkpoint in one step, so that a kill leaves the old checkpoint or the new."""
    meta = asdict(run)
    meta["task"]["name"], meta["updates"] = run.task.name, int(run.adam.updates)
    groups = zip(_GROUPS, (run.best, run.adam.parameters, run.adam.mean, run.adam.square), strict=True)
    arrays = {f"{group}.{name}": values[name] for group, values in groups for name in sorted(values)}
    arrays["history"] = np.array(meta.pop("history"), dtype=float).reshape(-1, len(Record._fields))
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays))


def load_trained(path: StrPath) -> TrainingRun:
    if not (run := load_run(path)).history:
        raise TmnnError(f"{path} holds no trained model yet", "train it further with --resume")
    return run


def load_run(path: StrPath) -> TrainingRun:
    """Read what `save_run` wrote, even if no model has been validated yet."""
    with open_checkpoint(path, _MODEL, _FORMAT) as file:
        meta, records = file.meta, file.array("history", None, len(Record._fields)).tolist()
        history = [Record(int(sequences), int(attempt), *scores) for sequences, attempt, *scores in records]
        name = meta["task"]["name"].choice(*TASKS, MachineTask.name)
        task = _read(type(TASKS[name]) if name in TASKS else MachineTask, meta["task"])
        recipe = _read(Recipe, meta["recipe"])
        # Constructing a run draws random parameters, which the stored ones replace below.
        run: TrainingRun = _read(TrainingRun, meta, task=task, recipe=recipe, history=history)
        shapes = run.config.shapes
        run.best, latest, mean, square = (
            {name: file.array(f"{group}.{name}", *shapes[name]).astype(np.float32) for name in shapes}
            for group in _GROUPS
        )
        run.adam = AdamState(latest, mean, square, np.int32(meta["updates"].integer(below=2**31)))
        return run


def _read(kind: type, meta: Meta, **known: object) -> Any:
    """A dataclass of this kind. The fields that are not `known` already are members of this JSON object."""
    return kind(**known, **{each.name: _value(each, meta) for each in fields(kind) if each.name not in known})


def _value(wanted: Field[Any], parent: Meta) -> object:
    """Read one field of a dataclass from the JSON object `parent`, and refuse a value of another type.

    No number may be negative. A field that is no number or string is a `Literal`, and must be one of its
    options.
    """
    name = wanted.name
    meta = parent.get(name, wanted.default) if name in _ABSENT_IN_FORMAT_1 else parent[name]
    if wanted.type is int:
        return meta.integer(least=1 if name in _POSITIVE else 0)
    if wanted.type is float:
        if not (isinstance(meta.value, int | float) and 0 <= meta.value < inf):
            raise TmnnError(f"`{meta.place}` is not a number from 0 up")
        # JSON may give a whole number here, and `integer` refuses one that is too large.
        return meta.value if isinstance(meta.value, float) else meta.integer()
    if wanted.type == str | None:
        return meta.optional_text()
    return meta.text() if wanted.type is str else meta.choice(*get_args(wanted.type))
