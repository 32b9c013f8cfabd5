"""Interval arithmetic on sets of vectors.

A residual stream is a sum: one part for the token, one for the position, one for each token copied from. A
`TableSum` keeps a table of `Boxes` for each part, so that 6,000 cells at 4,000 positions take 10,000 rows and
not 24 million. Such a table is a *choice*, and has a name such as "position": a vector of the set takes one
row from it.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmnn.checking.provable import Deadline
from tmnn.transformer.scores import KeyBlocks

Reals = NDArray[np.float64]
Indices = NDArray[np.intp]

_ROWS_AT_ONCE = 512  # So many stay in the processor's cache.


def parts(rows: int) -> list[slice]:
    """Slices that cut so many rows into batches of `_ROWS_AT_ONCE`."""
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]


class Boxes(NamedTuple):
    """Each row is a box of vectors: those within `radius` of `middle`, in every coordinate."""

    middle: Reals
    radius: Reals

    @classmethod
    def exactly(cls, rows: NDArray[Any]) -> "Boxes":
        """A box of radius 0 around each row. A single vector counts as one row."""
        return cls(np.atleast_2d(rows).astype(np.float64), np.zeros(np.atleast_2d(rows).shape))

    @classmethod
    def between(cls, low: Reals, high: Reals) -> "Boxes":
        return cls(np.atleast_2d((high + low) / 2), np.atleast_2d((high - low) / 2))

    @classmethod
    def stacked(cls, tables: Iterable["Boxes"]) -> "Boxes":
        """One table with the rows of all of these, in order."""
        middles, radii = zip(*tables, strict=True)
        return cls(np.vstack(middles), np.vstack(radii))

    @property
    def low(self) -> Reals:
        return self.middle - self.radius

    @property
    def high(self) -> Reals:
        return self.middle + self.radius

    @property
    def size(self) -> Reals:
        """The greatest absolute value of each coordinate."""
        return np.abs(self.middle) + self.radius

    def hull(self) -> "Boxes":
        """The smallest box that holds all of these, as one row. A long table is taken a part at a time."""
        if len(self.middle) > _ROWS_AT_ONCE:
            return Boxes.stacked(self.rows(part).hull() for part in parts(len(self.middle))).hull()
        return self if len(self.middle) == 1 else Boxes.between(self.low.min(axis=0), self.high.max(axis=0))

    def by_parts(self, change: Callable[["Boxes"], "Boxes"]) -> "Boxes":
        """Change each row, a few at a time, which keeps the arrays on the way small."""
        if len(self.middle) <= _ROWS_AT_ONCE:
            return change(self)
        # This is [middle and radius, rows, width]. Changing one row first tells the new width.
        changed = np.empty((2, len(self.middle), change(self.rows([0])).middle.size))
        for part in parts(len(self.middle)):
            changed[0, part], changed[1, part] = change(self.rows(part))
        return Boxes(*changed)

    def rows(self, chosen: Any) -> "Boxes":
        return Boxes(self.middle[chosen], self.radius[chosen])

    def plus(self, other: "Boxes") -> "Boxes":
        return Boxes(self.middle + other.middle, self.radius + other.radius)

    def rescaled(self, share: Reals) -> "Boxes":
        """Times any factor within `share` of 1. Each end moves by that share of itself, so a 0 stays."""
        low, high = self.low, self.high
        return Boxes.between(low - share * np.abs(low), high + share * np.abs(high))

    def moments(self) -> "Boxes":
        """For each row, bounds on two numbers: a vector's sum, and its sum of squares."""
        if len(self.middle) > _ROWS_AT_ONCE:
            return self.by_parts(Boxes.moments)
        # `least` is each coordinate's least absolute value. `ends` has the terms of the lower bounds, and
        # then those of the upper bounds.
        least = np.maximum(np.abs(self.middle) - self.radius, 0)
        ends = (self.low, least**2), (self.high, self.size**2)
        return Boxes.between(*(np.column_stack([each.sum(axis=1) for each in end]) for end in ends))

    def widened(self, error: Reals | float) -> "Boxes":
        return Boxes(self.middle, self.radius + error)

    def dot(self, other: "Boxes") -> tuple[Reals, Reals]:
        """The least and greatest dot product of each row with its counterpart, or with a table's only row."""
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return reduce(np.minimum, corners).sum(axis=1), reduce(np.maximum, corners).sum(axis=1)

    def best_rivals(self, keys: "Boxes", own: Indices, deadline: Deadline, causal: bool = False) -> Reals:
        """For each row, an upper bound on its dot product with every row of `keys` but one.

        `own[i]` is the key that row i leaves out, or -1 for none. If `causal`, a row meets only the keys up
        to its own number.
        """
        # For boxes m ± r and n ± s, the product is at most m·n + |m|·s + r·(|n| + s), which is the dot
        # product of a row of `left` with one of `right`. Coordinates that are always 0 on one side are left
        # out.
        left = np.hstack([self.middle, np.abs(self.middle), self.radius])
        right = np.hstack([keys.middle, keys.radius, keys.size])
        live = left.any(axis=0) & right.any(axis=0)
        best = np.full(len(left), np.finfo(np.float64).min)
        rivals = KeyBlocks(right[:, live], len(right))  # The second argument is how many keys it can hold.
        # Each item has the scores of some `rows` on a block of keys, which begins at `start`. A block in
        # which a row cannot reach its `best` is skipped. `singly=False` multiplies many rows at once.
        for rows, start, scores in rivals.scores(left[:, live], best, causal, singly=False):
            deadline.enforce()
            # Where a row's own key is in this block, its score is struck out.
            place = own[rows] - start
            owning = (place >= 0) & (place < scores.shape[1])
            scores[owning, place[owning]] = -np.inf
            best[rows] = np.maximum(best[rows], scores.max(axis=1))
        return best


class TableSum(NamedTuple):
    """The vectors that are `fixed`, which has one row, plus any one row of each table of `choices`."""

    fixed: Boxes
    choices: Mapping[str, Boxes]

    @classmethod
    def of(cls, table: Boxes, choice: str = "") -> "TableSum":
        """Any row of a table. Which one is remembered only if the choice has a name."""
        if not choice:
            return cls(table.hull(), {})
        return cls(Boxes.exactly(np.zeros(table.middle.shape[1])), {choice: table})

    def plus(self, other: "TableSum") -> "TableSum":
        """The set of sums of a vector from each set. Choices of the same name are the same choice."""
        choices = dict(self.choices)
        for name, table in other.choices.items():
            choices[name] = choices[name].plus(table) if name in choices else table
        return TableSum(self.fixed.plus(other.fixed), choices)

    def each(self, change: Callable[[Boxes], Boxes]) -> "TableSum":
        """Apply a linear map, or a widening, to every table."""
        choices = {name: table.by_parts(change) for name, table in self.choices.items()}
        return TableSum(change(self.fixed), choices)

    def widened(self, error: Reals | float) -> "TableSum":
        return TableSum(self.fixed.widened(error), self.choices)

    def hull(self, but: str = "") -> Boxes:
        """One box that holds the whole set, leaving out the table that `but` names."""
        others = (table.hull() for name, table in self.choices.items() if name != but)
        return reduce(Boxes.plus, others, self.fixed)

    def by(self, choice: str) -> Boxes:
        """A row for each value of one choice, whatever the others are. If it has no such choice, one row."""
        rest = self.hull(but=choice)
        return self.choices[choice].plus(rest) if choice in self.choices else rest


class Residuals(NamedTuple):
    """A set of residual streams, with a box around them, and their `Boxes.moments` under the same choices.

    LayerNorm depends on those two sums. They may be all but constant while every coordinate varies, which the
    box around the vectors cannot show.
    """

    vectors: TableSum
    hull: Boxes
    moments: TableSum

    @classmethod
    def of(cls, vectors: TableSum, moments: TableSum | None = None) -> "Residuals":
        """The streams in this set. Without `moments`, those are worked out from the rows of each table."""
        if moments:
            return cls(vectors, vectors.hull(), moments)
        # Each table becomes a set of streams by itself, and `plus` adds those up with their cross terms.
        tables = [("", vectors.fixed), *vectors.choices.items()]
        terms = (cls.of(TableSum.of(each, name), TableSum.of(each.moments(), name)) for name, each in tables)
        return reduce(cls.plus, terms)

    def plus(self, other: "Residuals") -> "Residuals":
        """The set of sums of a stream from each set.

        The moments add, but the square of a sum also has twice the dot product. That is 0 for parts that do
        not overlap.
        """
        # The two entries correct the two moments: the sum needs nothing, and the sum of squares that product.
        low, high = (np.array([0, 2 * end[0]]) for end in self.hull.dot(other.hull))
        moments = self.moments.plus(other.moments).plus(TableSum.of(Boxes.between(low, high)))
        return Residuals(self.vectors.plus(other.vectors), self.hull.plus(other.hull), moments)
