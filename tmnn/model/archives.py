"""The envelope of every model's file: plain arrays, and one JSON object, `meta`, that says what they are.

Compiled and trained models are all stored so, as `.npz` archives, and exports and folders come back in the
same shape. Nothing in a file is ever unpickled. A reader asks for what it knows, and whatever it has not
asked for is then named in a warning, since whoever added that may expect it to act.

A *target* is a construction that turns a machine into weights, and a compiled model's `meta` names its own. A
*checkpoint* is the file of a trained NTM or memory network, whose `meta` names a `model` instead.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted, shorten
from tmnn.model.files import StrPath, is_zip, read_file
from tmnn.model.json_values import Meta
from tmnn.model.lowering import LOWERING
from tmnn.model.tapes import CYCLES_REJECT, NO_BLANK, is_symbol

Arrays = dict[str, NDArray[Any]]

# The kind of file that names a `target`. Any other kind is the `model` that a trained one names.
COMPILED = "compiled"
STATE_DICT_HINT = (
    "for a net that you trained, use `tmnn.save_net(tmnn.from_torch(rnn, readout, alphabet), path)`"
)
_TAKEN_BY = {
    COMPILED: "`tmnn run`",
    "ntm": "`tmnn ntm`",
    "memnn": "`tmnn memnn ask`",
    "memnn-facts": "`tmnn memnn lookup`",
}


class ModelFile:
    """A file that is being read. An archive's arrays are unpacked only as they are asked for."""

    def __init__(self, meta: Meta, arrays: Mapping[str, NDArray[Any]]) -> None:
        """`_asked` collects the names of the arrays that are read, so that `warnings` can name the rest."""
        self.meta, self.arrays, self._asked = meta, arrays, {"meta"}

    def require_format(self, newest: int, *features: str) -> None:
        """Refuse a file whose `format` is above `newest`, or that `requires` any feature but these."""
        if (version := self.meta["format"].integer(least=1)) > newest:
            message = f"format {version} is newer than this tmnn reads (format {newest})"
            raise TmnnError(message, "upgrade tmnn")
        for feature in required(self.meta):
            if feature not in features:
                raise TmnnError(f"it requires {quoted(feature)}, which this tmnn lacks", "upgrade tmnn")

    def require_target(self, target: str, newest: int, *features: str) -> None:
        """As `require_format`, for a model whose file lists its own target among the required features.

        A reader that does not know the target thus refuses the file. The keys `target` and `model` of `meta`
        only say what kind of file it is, which the caller knows already.
        """
        # Asking for these keys marks them as read, so that they get no warning.
        self.meta.get("model", None)
        self.meta.get("target", None)
        self.require_format(newest, target, *features)

    def raw(self, name: str) -> NDArray[Any]:
        """An array of any shape and type."""
        if name not in self.arrays:
            raise TmnnError(f"the array `{name}` is missing")
        self._asked.add(name)
        with _unpacking():
            return np.asarray(self.arrays[name])

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """An array of finite numbers in this shape, where None stands for any size."""
        array = self.raw(name)
        fits = (size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        if array.ndim != len(shape) or not all(fits):
            raise TmnnError(f"`{name}` has the shape {array.shape}, not {str(shape).replace('None', 'n')}")
        if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
            raise TmnnError(f"`{name}` holds something other than finite numbers")
        return array

    def warnings(self) -> tuple[Diagnostic, ...]:
        """One for each array and key that has not been asked for. Call it once all is read."""
        extras = [f"the array {quoted(name)}" for name in self.arrays if name not in self._asked]
        # These are the names of keys that any compiled net may have. `Model` reads them later, so they are
        # not unused.
        common = NO_BLANK, LOWERING, CYCLES_REJECT
        keys = [(place, key) for place, key in self.meta.unasked_keys() if key not in common]
        extras += [f"the key {quoted(key)} of `{place}`" for place, key in keys]
        hint = "the net runs, and is checked, as if that were not there"
        messages = [f"tmnn does not use {each}" for each in extras]
        return tuple(Diagnostic(message, hint=hint, severity="warning") for message in messages)


def pack(arrays: Mapping[str, ArrayLike], meta: Mapping[str, object]) -> bytes:
    """An `.npz` archive of the arrays, and of `meta` as JSON. Equal content always gives equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in {**arrays, "meta": np.array(json.dumps(meta), dtype="<U")}.items():
            packed = io.BytesIO()
            np.save(packed, array, allow_pickle=False)
            entry = zipfile.ZipInfo(f"{name}.npy")  # carries no clock time
            entry.create_system = 3  # as on Unix, wherever it is written
            archive.writestr(entry, packed.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)
    return buffer.getvalue()


def pack_checkpoint(
    model: str, version: int, meta: Mapping[str, object], arrays: Mapping[str, ArrayLike]
) -> bytes:
    return pack(arrays, {"model": model, "format": version, **meta})


@contextmanager
def open_archive(
    data: bytes, label: str, kind: str, limit: limits.Limit | None = None
) -> Iterator[ModelFile]:
    """Open the bytes of an archive, whose `kind` must be COMPILED or else the name of a trained model.

    Errors in the block get `label`, the file's name. `limit` replaces the usual bound on the unpacked size,
    which is checked before anything is unpacked.
    """
    what = "weight file" if kind == COMPILED else "checkpoint"
    with blamed_on(label):
        if not is_zip(data):
            raise TmnnError(f"this is not a {what}: it is not an .npz file")
        with _unpacking():
            archive = np.load(io.BytesIO(data), allow_pickle=False)
            (limit or limits.UNPACKED_BYTES).enforce(sum(entry.file_size for entry in archive.zip.infolist()))
            if "meta" not in archive:
                # A state dict has arrays named for weights, and a file from `torch.save` has a `data.pkl`.
                is_weights = any("weight" in name or name.endswith("data.pkl") for name in archive)
                hint = STATE_DICT_HINT if is_weights else ""
                raise TmnnError(f"this is not a tmnn {what}: it has no `meta` array", hint)
            meta = _parsed(np.asarray(archive["meta"]))
        _require_kind(meta, kind)
        yield ModelFile(meta, archive)


@contextmanager
def open_checkpoint(
    path: StrPath, model: str, version: int, limit: limits.Limit | None = None
) -> Iterator[ModelFile]:
    """A trained model of this kind, in a format up to `version`. `limit` replaces the usual sizes."""
    with open_archive(read_file(path, limit), str(path), model, limit) as file:
        file.require_format(version)
        yield file


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    """Errors in the block get the file's name."""
    try:
        yield
    except TmnnError as error:
        fault = error.diagnostics[0]
        raise TmnnError(f"{label}: {fault.message}", fault.hint) from None


def required(meta: Meta) -> list[str]:
    """The features that change how a model is run, so that a reader which lacks one must refuse the file."""
    return [feature.text() for feature in meta.get("requires", []).items()]


def read_alphabet(meta: Meta) -> tuple[str, ...]:
    """The symbols that `meta` lists under `alphabet`, which must be different single characters."""
    alphabet = tuple(symbol.text() for symbol in meta["alphabet"].items())
    limits.SYMBOLS.enforce(len(alphabet))
    if not alphabet or len(set(alphabet)) < len(alphabet) or not all(map(is_symbol, alphabet)):
        raise TmnnError(f"`{meta.place}.alphabet` is not a list of different symbols")
    return alphabet


@contextmanager
def _unpacking() -> Iterator[None]:
    """Report whatever goes wrong in the block as a damaged file."""
    try:
        yield
    except TmnnError:
        raise
    except Exception as error:  # zipfile, zlib and numpy between them raise a dozen kinds
        reason = shorten(str(error) or type(error).__name__, 80)
        raise TmnnError(f"the file is cut short, damaged or not plain arrays ({reason})") from None


def _parsed(meta: NDArray[Any]) -> Meta:
    """The JSON in the array `meta`, which must be a single string."""
    try:
        if meta.shape == () and meta.dtype.kind == "U":
            return Meta(json.loads(meta.item()), "meta")
    except (ValueError, RecursionError, SystemError):  # The last is for 32 bits that are no character.
        pass
    raise TmnnError("`meta` is not one string of JSON")


def _require_kind(meta: Meta, wanted: str) -> None:
    """Refuse a file of another kind than the one wanted, and name the command that takes it.

    A file that names neither a target nor a model passes here, and is left to its reader.
    """
    found = COMPILED if "target" in meta.members() else meta.get("model", wanted).text()
    if found != wanted:
        this, other = (
            "a compiled net" if kind == COMPILED else f"a trained model of {quoted(kind)}"
            for kind in (found, wanted)
        )
        hint = f"{_TAKEN_BY[found]} takes it" if found in _TAKEN_BY else ""
        raise TmnnError(f"this is {this}, not {other}", hint)
