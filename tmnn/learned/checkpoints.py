"""A trained model's file: an `.npz` of numeric arrays and one JSON string, `meta`. It holds no pickle.

`meta.model` says which kind of model it is, and `meta.format` which version of that kind's layout.
"""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted, shorten
from tmnn.formats.files import StrPath, is_zip, read_file, write_file
from tmnn.formats.json_values import Meta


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
    text = json.dumps({"model": model, "format": version, **meta}, allow_nan=False)
    entries: dict[str, Any] = {name: np.asarray(array) for name, array in arrays.items()}
    buffer = io.BytesIO()
    np.savez(buffer, meta=np.array(text), **entries)
    write_file(path, buffer.getvalue())


@contextmanager
def open_checkpoint(path: StrPath, model: str, version: int) -> Iterator[Checkpoint]:
    """A checkpoint of this model, in a format up to `version`. Errors in the block get the file's name."""
    data = read_file(path)
    try:
        arrays = _unpack(data)
        meta = _meta(arrays)
        _require_model(meta, model, version)
        yield Checkpoint(meta, arrays)
    except TmnnError as error:
        fault = error.diagnostics[0]
        raise TmnnError(f"{path}: {fault.message}", fault.hint) from None


def _unpack(data: bytes) -> dict[str, NDArray[Any]]:
    if not is_zip(data):
        raise TmnnError("this is not a checkpoint: it is not an .npz file")
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            limits.UNPACKED_BYTES.enforce(sum(entry.file_size for entry in archive.zip.infolist()))
            return {name: np.asarray(archive[name]) for name in archive}
    except TmnnError:
        raise
    except Exception as error:  # zipfile, zlib and numpy between them raise a dozen kinds
        reason = shorten(str(error) or type(error).__name__, 80)
        raise TmnnError(f"the file is cut short, damaged or not plain arrays ({reason})") from None


def _meta(arrays: dict[str, NDArray[Any]]) -> Meta:
    if "meta" not in arrays:
        raise TmnnError("this is not a tmnn checkpoint: it has no `meta` array")
    try:
        return Meta(json.loads(arrays.pop("meta").item()), "meta")
    except (ValueError, TypeError, RecursionError, SystemError):
        raise TmnnError("`meta` is not one string of JSON") from None


def _require_model(meta: Meta, model: str, version: int) -> None:
    if "model" not in meta.members() and "target" in meta.members():
        raise TmnnError("this is a compiled net, not a trained model", "`tmnn run` takes it")
    if (found := meta["model"].text()) != model:
        raise TmnnError(f"this is a checkpoint of {quoted(found)}, not of {quoted(model)}")
    if (written := meta["format"].integer(least=1)) > version:
        raise TmnnError(
            f"this checkpoint has format {written}; this tmnn reads up to {version}", "upgrade tmnn"
        )
