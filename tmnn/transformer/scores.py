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
    """Keys in blocks of `BLOCK` rows, with the least and greatest value of each coordinate in each block."""

    def __init__(self, rows: Array, room: int) -> None:
        """Start with these rows as the keys, and reserve `room` for so many in all."""
        self._rows = np.empty((room, rows.shape[1]), rows.dtype)
        # The layout is [least and greatest, blocks, coordinates].
        self._boxes = np.empty((2, room // BLOCK + 1, rows.shape[1]), rows.dtype)
        self.put(0, rows)

    def put(self, start: int, rows: Array) -> None:
        """Let these be the last keys, from number `start` on.

        Any keys after them are dropped, and the box of each block that they reach is worked out again.
        """
        self._count = start + len(rows)
        self._rows[start : self._count] = rows
        for block in range(start // BLOCK, -(-self._count // BLOCK)):
            self._boxes[:, block] = self._block(block).min(axis=0), self._block(block).max(axis=0)

    def _block(self, block: int) -> Array:
        """The keys in the block with this number. The last block may have fewer than `BLOCK`."""
        return self._rows[block * BLOCK : min((block + 1) * BLOCK, self._count)]

    def scores(
        self, queries: Array, floor: Array, causal: bool = False, singly: bool = True
    ) -> Iterator[tuple[Array, int, Array]]:
        """Yield the queries' dot products with each block of keys, but for those that cannot matter.

        An item is (the numbers of some queries, the number of the block's first key, their scores as
        [queries, keys]). `floor` has a score for each query, and a query skips a block in which it cannot
        reach that. The likeliest blocks come first, and the caller raises `floor` in place as it goes. A
        score that is NaN or that overflows is never left out.

        If `causal`, the n queries belong to the last n keys, and each scores −∞ on the keys after its own.
        Multiplying `singly`, one query at a time, is slower, but then a score's rounding does not depend on
        the other queries.
        """
        # `low`, `high` and `size`, the greatest absolute value, are each [coordinates, blocks].
        low, high = self._boxes[:, : -(-self._count // BLOCK)].swapaxes(1, 2)
        starts, size = np.arange(0, self._count, BLOCK), np.maximum(high, -low)
        # This share of the terms' sizes covers the rounding of both the scores and their bounds.
        rounding = 2 * (len(low) + 2) * np.finfo(low.dtype).eps
        for first in range(0, len(queries), BLOCK):
            part = queries[first : first + BLOCK]
            # `bounds` is [queries, blocks], and no key of a block can score more.
            bounds = np.maximum(part, 0) @ high + np.minimum(part, 0) @ low + abs(part) @ size * rounding
            # If the queries are causal, this is the number of each one's own key.
            own_key = self._count - len(queries) + first + np.arange(len(part))[:, None]
            if causal:
                bounds[own_key < starts] = -np.inf
            # The blocks go in order of how near they come to some query's greatest bound.
            for block in np.argsort((bounds.max(axis=1, keepdims=True) - bounds).min(axis=0)).tolist():
                if (rows := np.flatnonzero(~(bounds[:, block] < floor[first : first + BLOCK]))).size:
                    start, keys = block * BLOCK, self._block(block)
                    scores = (keys @ part[rows, :, None])[..., 0] if singly else part[rows] @ keys.T
                    if causal and own_key[0] < start + BLOCK:
                        scores[own_key[rows] < start + np.arange(scores.shape[1])] = -np.inf
                    yield first + rows, start, scores
