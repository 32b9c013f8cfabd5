"""A trained model's file: an `.npz` of numeric arrays and one JSON string, `meta`. It holds no pickle.

`meta.model` says which kind of model it is, and `meta.format` which version of that kind's layout.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn.diagnostics import TmnnError
from tmnn.formats.archives import blamed_on, pack, unpack
from tmnn.formats.files import StrPath, read_file
from tmnn.formats.json_values import Meta
from tmnn.formats.kinds import require_kind


class Checkpoint(NamedTuple):
    meta: Meta
    arrays: Mapping[str, NDArray[Any]]

    def up_to(self, version: int) -> "Checkpoint":
        if (written := self.meta["format"].integer(least=1)) > version:
            message = f"this checkpoint has format {written}; this tmnn reads up to {version}"
            raise TmnnError(message, "upgrade tmnn")
        return self

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """An array of finite numbers in this shape, where None stands for any size."""
        if name not in self.arrays:
            raise TmnnError(f"the array `{name}` is missing")
        array = self.arrays[name]
        fits = (size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        if array.ndim != len(shape) or not all(fits):
            raise TmnnError(f"`{name}` has the shape {array.shape}, not {str(shape).replace('None', 'n')}")
        if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
            raise TmnnError(f"`{name}` holds something other than finite numbers")
        return array


def pack_checkpoint(
    model: str, version: int, meta: Mapping[str, object], arrays: Mapping[str, ArrayLike]
) -> bytes:
    return pack(arrays, {"model": model, "format": version, **meta})


@contextmanager
def open_checkpoint(path: StrPath, model: str, version: int) -> Iterator[Checkpoint]:
    """A trained model of this kind, in a format up to `version`. Errors in the block get the file's name."""
    data = read_file(path)
    with blamed_on(str(path)):
        arrays, meta = unpack(data, "checkpoint")
        require_kind(meta, model)
        yield Checkpoint(meta, arrays).up_to(version)
