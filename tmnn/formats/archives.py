"""An `.npz` of plain arrays with one JSON string, `meta`. Nothing in it is ever unpickled."""

import io
import json
import zipfile
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted, shorten
from tmnn.formats.files import is_zip
from tmnn.formats.json_values import Meta

Arrays = dict[str, NDArray[Any]]


def pack(arrays: Mapping[str, ArrayLike], meta: Mapping[str, object]) -> bytes:
    """The same content always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in {**arrays, "meta": np.array(json.dumps(meta), dtype="<U")}.items():
            packed = io.BytesIO()
            np.save(packed, array, allow_pickle=False)
            entry = zipfile.ZipInfo(f"{name}.npy")  # carries no clock time
            entry.create_system = 3  # as on Unix, wherever it is written
            archive.writestr(entry, packed.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)
    return buffer.getvalue()


def unpack(data: bytes, what: str, wanted: Container[str] | None = None) -> tuple[Arrays, Meta]:
    """The arrays, or those of them that are `wanted`, and the metadata. Messages call the file `what`."""
    if not is_zip(data):
        raise TmnnError(f"this is not a {what}: it is not an .npz file")
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            limits.UNPACKED_BYTES.enforce(sum(entry.file_size for entry in archive.zip.infolist()))
            names = (name for name in archive if wanted is None or name in wanted or name == "meta")
            arrays = {name: np.asarray(archive[name]) for name in names}
    except TmnnError:
        raise
    except Exception as error:  # zipfile, zlib and numpy between them raise a dozen kinds
        reason = shorten(str(error) or type(error).__name__, 80)
        raise TmnnError(f"the file is cut short, damaged or not plain arrays ({reason})") from None
    if "meta" not in arrays:
        raise TmnnError(f"this is not a tmnn {what}: it has no `meta` array")
    meta = arrays.pop("meta")
    try:
        if meta.shape == () and meta.dtype.kind == "U":
            return arrays, Meta(json.loads(meta.item()), "meta")
    except (ValueError, RecursionError, SystemError):
        pass
    raise TmnnError("`meta` is not one string of JSON")


def ignored(data: bytes, meta: Meta, arrays: Container[str], keys: Container[str]) -> tuple[Diagnostic, ...]:
    """A warning for what a file holds beyond these arrays and keys. Whoever added it may expect it to act."""
    members = (name.removesuffix(".npy") for name in zipfile.ZipFile(io.BytesIO(data)).namelist())
    extras = [f"the array {quoted(name)}" for name in members if name not in arrays and name != "meta"]
    unused = meta.unasked | {meta.place: [key for key in meta.members() if key not in keys]}
    extras += [f"the key {quoted(key)} of `{place}`" for place in unused for key in unused[place]]
    hint = "the net runs, and is checked, as if that were not there"
    return tuple(Diagnostic(f"tmnn does not use {extra}", hint=hint, severity="warning") for extra in extras)


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    """Errors in the block get the file's name."""
    try:
        yield
    except TmnnError as error:
        fault = error.diagnostics[0]
        raise TmnnError(f"{label}: {fault.message}", fault.hint) from None
