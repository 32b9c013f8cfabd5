"""A training run is saved as a checkpoint. docs/files.md lists what that holds."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from math import isfinite

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.formats.checkpoints import Checkpoint, open_checkpoint, pack_checkpoint
from tmnn.formats.files import StrPath, write_file
from tmnn.formats.json_values import Meta
from tmnn.learned.ntm.machine_task import Goal, MachineTask
from tmnn.learned.ntm.recipes import Recipe
from tmnn.learned.ntm.runs import Learner, Record, TrainingRun, require_feasible
from tmnn.learned.ntm.tasks import TASKS, Task
from tmnn.targets.ntm.cell import Parameters

_MODEL, _FORMAT = "ntm", 1
_GROUPS = ("best", "latest", "mean", "square")
# The recipe's whole numbers, and those of them that may be 0.
_COUNTS = ("units", "heads", "rows", "width", "batch", "sequences", "interval", "patience", "stretch")
_MAY_BE_ZERO = ("heads", "patience")


def save_run(run: TrainingRun, path: StrPath) -> None:
    """Replaces the file in one step, so that a kill leaves the old checkpoint or the new."""
    meta = {
        "task": {"name": run.task.name, **asdict(run.task)},
        "recipe": asdict(run.recipe),
        "updates": int(run.learner.updates),
        **{name: getattr(run, name) for name in ("seed", "attempt", "sequences", "seconds", "cpu_seconds")},
    }
    parameters, mean, square, _ = run.learner
    groups = zip(_GROUPS, (run.best, parameters, mean, square), strict=True)
    arrays = {f"{group}.{name}": values[name] for group, values in groups for name in sorted(values)}
    history = np.array(run.history, dtype=float).reshape(-1, len(Record._fields))
    write_file(path, pack_checkpoint(_MODEL, _FORMAT, meta, arrays | {"history": history}))


def load_trained(path: StrPath) -> TrainingRun:
    if not (run := load_run(path)).history:
        raise TmnnError(f"{path} holds no trained model yet", "train it further with --resume")
    return run


def load_run(path: StrPath) -> TrainingRun:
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
            Learner(latest, mean, square, np.int32(meta["updates"].integer(below=2**31))),
            meta["attempt"].integer(least=1),
            meta["sequences"].integer(),
            _amount(meta["seconds"]),
            _amount(meta["cpu_seconds"]),
            [Record(int(sequences), int(attempt), *scores) for sequences, attempt, *scores in history],
        )


def _task(meta: Meta) -> Task:
    name, length = meta["name"].choice(*TASKS, MachineTask.name), meta["length"].integer(least=1)
    if name in TASKS:
        return replace(TASKS[name], length=length)
    source = meta["text"].text(), meta["path"].text(), meta["format"].optional_text()
    goal: Goal = meta["goal"].choice("verdict", "output")
    return MachineTask(length, *source, meta["think"].integer(), goal, meta["growth"].integer())


def _recipe(meta: Meta) -> Recipe:
    return Recipe(
        controller=meta["controller"].choice("feedforward", "lstm"),
        rate=_amount(meta["rate"]),
        tolerance=_amount(meta["tolerance"]),
        **{name: meta[name].integer(least=0 if name in _MAY_BE_ZERO else 1) for name in _COUNTS},
    )


def _parameters(file: Checkpoint, group: str, shapes: Mapping[str, tuple[int, ...]]) -> Parameters:
    return {name: file.array(f"{group}.{name}", *shape).astype(np.float32) for name, shape in shapes.items()}


def _amount(meta: Meta) -> float:
    if isinstance(meta.value, float) and isfinite(meta.value) and meta.value >= 0:
        return meta.value
    if isinstance(meta.value, int):
        return meta.integer()
    raise TmnnError(f"`{meta.place}` is not a number from 0 up")
