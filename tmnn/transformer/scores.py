"""Each query's greatest dot products with many keys, without working out all the others.

Attention, the logits and their proof all come down to that. The keys are cut into blocks, and a box around a
block bounds what any of its keys can score. That holds for any numbers. It saves work if nearby keys are
alike, as they are when they hold a position or a cell in binary.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK = 256


class KeyBlocks:
    """It starts with these rows, and has `room` for so many."""

    def __init__(self, rows: Array, room: int) -> None:
        self._rows = np.empty((room, rows.shape[1]), rows.dtype)
        self._boxes = np.empty((2, room // BLOCK + 1, rows.shape[1]), rows.dtype)
        self.put(0, rows)

    def put(self, start: int, rows: Array) -> None:
        """Let these be the last keys, from number `start` on."""
        self._count = start + len(rows)
        self._rows[start : self._count] = rows
        for block in range(start // BLOCK, -(-self._count // BLOCK)):
            self._boxes[:, block] = self._block(block).min(axis=0), self._block(block).max(axis=0)

    def _block(self, block: int) -> Array:
        return self._rows[block * BLOCK : min((block + 1) * BLOCK, self._count)]

    def scores(
        self, queries: Array, floor: Array, causal: bool = False, singly: bool = True
    ) -> Iterator[tuple[Array, int, Array]]:
        """For each block, the queries whose score may reach their `floor` there, its start, and those scores.

        The likeliest blocks come first, and the caller raises `floor` as it goes. Queries that are `causal`
        belong to the last keys, and each scores −∞ on those after its own. A score that is NaN or that
        overflows is never left out. Multiplying `singly` is slower, but then a score's rounding does not
        depend on the other queries.
        """
        low, high = self._boxes[:, : -(-self._count // BLOCK)].swapaxes(1, 2)
        starts, size = np.arange(0, self._count, BLOCK), np.maximum(high, -low)
        # This share of the terms' sizes covers the rounding of both the scores and their bounds.
        rounding = 2 * (len(low) + 2) * np.finfo(low.dtype).eps
        for first in range(0, len(queries), BLOCK):
            part = queries[first : first + BLOCK]
            bounds = np.maximum(part, 0) @ high + np.minimum(part, 0) @ low + abs(part) @ size * rounding
            last = self._count - len(queries) + first + np.arange(len(part))[:, None]
            if causal:
                bounds[last < starts] = -np.inf
            for block in np.argsort((bounds.max(axis=1, keepdims=True) - bounds).min(axis=0)).tolist():
                if (rows := np.flatnonzero(~(bounds[:, block] < floor[first : first + BLOCK]))).size:
                    start, keys = block * BLOCK, self._block(block)
                    scores = (keys @ part[rows, :, None])[..., 0] if singly else part[rows] @ keys.T
                    if causal and last[0] < start + BLOCK:
                        scores[last[rows] < start + np.arange(scores.shape[1])] = -np.inf
                    yield first + rows, start, scores
