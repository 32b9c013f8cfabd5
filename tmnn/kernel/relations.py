"""A relation between small numbers, which takes a whole set of them at once. A set is an integer's bits."""

from collections import defaultdict
from typing import Any

from tmnn.levels.cases import members

# From this many members on, numpy's fixed cost is repaid.
_LARGE_SET = 24


class Relation:
    """`domain` is the set of the numbers that lead somewhere."""

    def __init__(self) -> None:
        self.domain = self._size = 0
        self._rows: dict[int, list[int]] = defaultdict(list)
        self._pairs: Any = None

    def add(self, source: int, target: int) -> None:
        self._rows[source].append(target)
        self.domain |= 1 << source
        self._size, self._pairs = max(self._size, source + 1, target + 1), None

    def image(self, sources: int) -> int:
        sources &= self.domain
        if sources.bit_count() >= _LARGE_SET:
            return self._image_of_many(sources)
        image = 0
        for source in members(sources):
            for target in self._rows[source]:
                image |= 1 << target
        return image

    def _image_of_many(self, sources: int) -> int:
        import numpy as np

        if self._pairs is None:
            self._pairs = np.array([(a, b) for a, row in self._rows.items() for b in row]).T.copy()
        packed = np.frombuffer(sources.to_bytes(self._size // 8 + 1, "little"), np.uint8)
        is_source, is_target = np.unpackbits(packed, bitorder="little").view(bool), np.zeros(self._size, bool)
        is_target[self._pairs[1].compress(is_source.take(self._pairs[0]))] = True
        return int.from_bytes(np.packbits(is_target, bitorder="little").tobytes(), "little")
