"""Each task has a recipe: the settings with which it is trained, unless the user says otherwise."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from tmnn.ntm.cell import Config

if TYPE_CHECKING:  # `tmnn --help` reads this module, and should not wait for numpy
    from tmnn.ntm.tasks import Task


@dataclass(frozen=True)
class Recipe:
    """`sequences`, `interval` (between validations) and `patience` (before a restart) count sequences.

    Validation is at the longest training length, and once that is learned at `stretch` times it. Training
    ends early when the two together keep to at most `tolerance` wrong bits a sequence.
    A patience of 0 is endless.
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

    @property
    def kind(self) -> str:
        return "ntm" if self.heads else "lstm"

    def config(self, task: "Task") -> Config:
        return Config(*task.channels, self.controller, self.units, self.heads, self.width)

    def baseline(self) -> "Recipe":
        """A plain LSTM. It learns slowly and steadily, so a restart would only set it back."""
        return replace(self, controller="lstm", units=128, heads=0, patience=0)


RECIPES = {
    "copy": Recipe("feedforward", interval=6_400, patience=25_600, stretch=6),
    "repeat-copy": Recipe(sequences=160_000, patience=64_000, tolerance=0.5),
    "associative-recall": Recipe(rows=48, sequences=300_000, patience=64_000, tolerance=0.2),
    "ngrams": Recipe(units=48, rows=200, width=12, batch=8, rate=1e-2, sequences=48_000, stretch=1),
    "priority-sort": Recipe(
        heads=2, rows=24, batch=32, rate=2.5e-3, sequences=640_000, interval=25_600, stretch=1
    ),
    "machine": Recipe(rows=16, sequences=320_000, interval=6_400),
}
