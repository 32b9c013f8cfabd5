"""What a comparison found."""

from dataclasses import dataclass
from typing import Literal

from tmnn.comparing.sides import By, Disagreement


@dataclass(frozen=True)
class Comparison:
    """`equivalent` is proved, as `reason` says. `agreed` only means that a search found no difference.

    That search tried every input of up to `covered` symbols of the `alphabet`, and others of up to `longest`.
    It passed over `uncompared` inputs, on which the reference did not stop. `warnings` are for whoever set
    the comparison up.
    """

    result: Literal["equivalent", "agreed", "differs"]
    by: By
    alphabet: tuple[str, ...]
    counterexample: Disagreement | None = None
    reason: str | None = None
    covered: int | None = None
    longest: int | None = None
    uncompared: int = 0
    warnings: tuple[str, ...] = ()
