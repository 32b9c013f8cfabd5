"""A trained model's file: an `.npz` of numeric arrays and one JSON string, `meta`. It holds no pickle.

`meta.model` says which kind of model it is, and `meta.format` which version of that kind's layout.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn.diagnostics import TmnnError, quoted
from tmnn.formats.archives import blamed_on, pack, unpack
from tmnn.formats.files import StrPath, is_zip, read_file, write_file
from tmnn.formats.json_values import Meta

_TAKEN_BY = {"ntm": "`tmnn ntm`", "memnn": "`tmnn memnn ask`", "memnn-facts": "`tmnn memnn lookup`"}


class Checkpoint(NamedTuple):
    meta: Meta
    arrays: Mapping[str, NDArray[Any]]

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


def save_checkpoint(
    path: StrPath, model: str, version: int, meta: Mapping[str, object], arrays: Mapping[str, ArrayLike]
) -> None:
    """Replaces the file in one step, so that a kill leaves the old checkpoint or the new."""
    write_file(path, pack_checkpoint(model, version, meta, arrays))


def pack_checkpoint(
    model: str, version: int, meta: Mapping[str, object], arrays: Mapping[str, ArrayLike]
) -> bytes:
    return pack(arrays, {"model": model, "format": version, **meta})


def open_checkpoint(path: StrPath, model: str, version: int) -> AbstractContextManager[Checkpoint]:
    return unpack_checkpoint(read_file(path), str(path), model, version)


@contextmanager
def unpack_checkpoint(data: bytes, label: str, model: str, version: int) -> Iterator[Checkpoint]:
    """A checkpoint of this model, in a format up to `version`. Errors in the block get the file's name."""
    with blamed_on(label):
        if not is_zip(data):
            raise TmnnError("this is not a checkpoint: it is not an .npz file")
        arrays, meta = unpack(data, "checkpoint")
        _require_model(meta, model, version)
        yield Checkpoint(meta, arrays)


def _require_model(meta: Meta, model: str, version: int) -> None:
    if "target" in meta.members() and meta.get("model", "").value != model:
        raise TmnnError("this is a compiled net, not a trained model", "`tmnn run` takes it")
    if (found := meta["model"].text()) != model:
        message = f"this is a checkpoint of {quoted(found)}, not of {quoted(model)}"
        raise TmnnError(message, f"{_TAKEN_BY[found]} takes it" if found in _TAKEN_BY else "")
    if (written := meta["format"].integer(least=1)) > version:
        raise TmnnError(
            f"this checkpoint has format {written}; this tmnn reads up to {version}", "upgrade tmnn"
        )
