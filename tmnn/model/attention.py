"""What a model hands over for a plot of its attention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class HeadPattern(NamedTuple):
    """`weights` has a row for each token. What the head gives is used only in the rows that `matter`."""

    title: str
    weights: NDArray[np.float32]
    matter: NDArray[np.bool_]


class Attention(NamedTuple):
    title: str
    notes: Sequence[str]
    tokens: Sequence[str]
    layers: Sequence[Sequence[HeadPattern]]
