"""A choice y in a context x scores relu(UΦ(x))·UΦ(y), where Φ lists features and the matrix U is learned.

U is kept transposed, with a row for each feature. Few features are not 0, so only their rows are read, and
only those have a gradient. Stories and large memories differ only in their features.
"""

from collections.abc import Callable, Iterable
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tmnn.memnn.text import Array

# Each block has three arrays that broadcast: whose features these are, their rows of U, and their values.
Features = list[tuple[Array, Array | int, Array | int]]

_DECAY = 0.2


class ChoiceBatch(NamedTuple):
    """Questions and their choices. `x` numbers the questions, and `y` the cells of `allowed`, row by row."""

    x: Features
    y: Features
    allowed: Array  # question, choice


class Scores:
    """The scores of a batch's choices, in `table`, with what their gradient needs."""

    def __init__(self, u: Array, batch: ChoiceBatch) -> None:
        """Score every choice, reading only the `rows` of U that the batch's features use.

        Choices are numbered across the whole batch, row by row. `_phi` is Φ(x) as (questions, used rows), and
        `embedded` is relu(UΦ(x)) for each question. For each feature of a choice, `_cells` has its flat index
        in an array of the shape of `_phi`. `table` is (questions, choices), with -inf where a choice is not
        allowed.
        """
        asker, x_rows, x_values = _joined(batch.x)
        self._choice, y_rows, self._values = _joined(batch.y)
        used = np.zeros(len(u), bool)
        used[x_rows] = used[y_rows] = True
        # `column` maps a row of U to its position among the used rows.
        self.rows, column = np.flatnonzero(used), used.cumsum() - 1
        self._u, (questions, choices) = u[self.rows], batch.allowed.shape
        self._shape = questions, len(self.rows)
        self._phi = _added(asker * len(self.rows) + column[x_rows], x_values, self._shape).astype(u.dtype)
        self.embedded = np.maximum(self._phi @ self._u, 0)
        # A score is a sum over the features of y, so each feature is scored once for each question.
        self._cells = self._choice // choices * len(self.rows) + column[y_rows]
        terms = (self.embedded @ self._u.T).take(self._cells) * self._values
        self.table = np.where(batch.allowed, _added(self._choice, terms, batch.allowed.shape), -np.inf)

    def gradient(self, right: Array) -> Array:
        """The gradient of the loss with respect to the `rows` of U. `right` has each question's right choice.

        The loss is the cross-entropy of the softmax of the scores. `error` is its gradient in the scores.
        """
        error = np.exp(self.table - self.table.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(right)), right] -= 1
        # `by_y` is the sum of Φ(y) over each question's choices, weighted by their errors.
        by_y = _added(self._cells, error.take(self._choice) * self._values, self._shape).astype(self._u.dtype)
        # U is in a score twice: the first term is for UΦ(y), and the second for relu(UΦ(x)).
        return np.asarray(by_y.T @ self.embedded + self._phi.T @ (by_y @ self._u * (self.embedded > 0)))


def _joined(features: Features) -> Iterable[Array]:
    """All the blocks as three flat arrays (whose, rows of U, values), without the features that are 0."""
    whose, rows, values = map(np.concatenate, zip(*starmap(np.broadcast_arrays, features), strict=True))
    (present,) = values.nonzero()
    return whose[present], rows[present], values[present]


def _added(cells: Array, values: Array, shape: tuple[int, ...]) -> Array:
    """An array of this shape, with each value added into the cell that has its flat index."""
    return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)


def fit(
    u: Array,
    examples: Iterable[tuple[ChoiceBatch, Array]],
    updates: int,
    rate: float,
    progress: Callable[[str], None] = lambda _: None,
) -> Array:
    """Change U in place to rank the right choices first, by Adam with weight decay, and return it.

    Each of the `examples` is a batch, with the number of each question's right choice, and makes one update.
    Only the rows that it uses change. The rate falls in a straight line from `rate` to 0.
    """
    mean, square = np.zeros_like(u), np.zeros_like(u)
    for step, (batch, right) in zip(range(updates), examples, strict=False):
        progress(f"training: {step:,} of {updates:,} updates")
        scores = Scores(u, batch)
        rows = scores.rows
        gradient = scores.gradient(right) + _DECAY * u[rows]
        # 0.9 and 0.999 are Adam's usual decays, for the gradient's mean and its square's.
        mean[rows] = 0.9 * mean[rows] + 0.1 * gradient
        square[rows] = 0.999 * square[rows] + 0.001 * gradient**2
        # Only the square is corrected for starting at 0. The 1e-3 is Adam's epsilon.
        scale = np.sqrt(square[rows] / (1 - 0.999 ** (step + 1))) + 1e-3
        u[rows] -= rate * (1 - step / updates) * mean[rows] / scale
    return u


def from_linear(u: Array, rows: int) -> Array:
    """Convert a U from a checkpoint of format 1, which scored without a relu, so that it scores the same.

    As h = relu(h) − relu(−h), putting −u beside u undoes the relu. Features that format 1 lacked get zeros,
    up to `rows` rows.
    """
    return np.pad(np.hstack([u, -u]).astype(np.float32), ((0, rows - len(u)), (0, 0)))
