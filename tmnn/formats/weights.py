"""The weight file: an `.npz` of integer arrays and one JSON string. See docs/weight-file.md."""

import io
import json
import zipfile
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.diagnostics import TmnnError, shorten
from tmnn.formats.files import is_zip
from tmnn.formats.metadata import Meta, read_interface, require_known_format, write_interface
from tmnn.levels.network import Network, Rational, unique_names

Arrays = dict[str, NDArray[Any]]

_NUMBERS = ("w_row", "w_col", "w_num", "w_den", "b_num", "b_den", "x0_num", "x0_den")
_INT64 = range(-(2**63) + 1, 2**63)


def write_net(net: Network) -> bytes:
    """The same network always gives the same bytes."""
    columns = [sorted(row) for row in net.rows]
    arrays: Arrays = {
        "w_row": np.repeat(np.arange(len(columns), dtype="<i8"), list(map(len, columns))),
        "w_col": np.array([column for row in columns for column in row], dtype="<i8"),
    }
    weights = [row[column] for row, ordered in zip(net.rows, columns, strict=True) for column in ordered]
    long: list[dict[str, object]] = []
    for name, values in [("w", weights), ("b", net.biases), ("x0", net.initial)]:
        arrays[f"{name}_num"], arrays[f"{name}_den"] = _split(name, values, long)
    meta = write_interface(net) | ({"long": long} if long else {})
    arrays |= {"names": np.array(net.names, dtype="<U"), "meta": np.array(json.dumps(meta), dtype="<U")}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            packed = io.BytesIO()
            np.save(packed, array, allow_pickle=False)
            entry = zipfile.ZipInfo(f"{name}.npy")  # carries no clock time
            entry.create_system = 3  # as on Unix, wherever it is written
            archive.writestr(entry, packed.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)
    return buffer.getvalue()


def read_net(data: bytes, label: str) -> Network:
    try:
        return _network(_unpack(data))
    except TmnnError as error:
        fault = error.diagnostics[0]
        raise TmnnError(f"{label}: {fault.message}", fault.hint) from None


def _split(name: str, values: Sequence[Rational], long: list[dict[str, object]]) -> tuple[NDArray[Any], ...]:
    numerators, denominators = [value.numerator for value in values], [value.denominator for value in values]
    if values and not all(edge in _INT64 for edge in (min(numerators), max(numerators), max(denominators))):
        for index, value in enumerate(values):
            if value.numerator not in _INT64 or value.denominator not in _INT64:
                numerators[index], denominators[index] = 0, 1
                exact = {"num": hex(value.numerator), "den": hex(value.denominator)}
                long.append({"array": name, "index": index, **exact})
    return np.array(numerators, dtype="<i8"), np.array(denominators, dtype="<i8")


def _unpack(data: bytes) -> Arrays:
    if not is_zip(data):
        raise TmnnError("this is not an .npz file", "`tmnn compile` makes a weight file")
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            limits.UNPACKED_BYTES.enforce(sum(entry.file_size for entry in archive.zip.infolist()))
            return {
                name: np.asarray(archive[name]) for name in (*_NUMBERS, "names", "meta") if name in archive
            }
    except TmnnError:
        raise
    except Exception as error:  # zipfile, zlib and numpy between them raise a dozen kinds
        reason = shorten(str(error) or type(error).__name__, 80)
        raise TmnnError(f"the file is cut short, damaged or not plain arrays ({reason})") from None


def _network(arrays: Arrays) -> Network:
    meta = _meta(arrays)
    require_known_format(meta)
    _check_shapes(arrays)
    try:
        names = unique_names(arrays["names"].tolist())
    except (ValueError, SystemError):  # numpy stores any 32 bits as a character
        raise TmnnError("`names` is not valid text") from None
    values = {name: _rationals(arrays, name, meta) for name in ("w", "b", "x0")}
    rows: list[dict[int, Rational]] = [{} for _ in names]
    for row, column, weight in zip(
        arrays["w_row"].tolist(), arrays["w_col"].tolist(), values["w"], strict=True
    ):
        if column in rows[row]:
            weight += rows[row].pop(column)
        if weight:
            rows[row][column] = weight
    interface = read_interface(meta, names)
    return Network(
        names=names, rows=tuple(rows), biases=tuple(values["b"]), initial=tuple(values["x0"]), **interface
    )


def _meta(arrays: Arrays) -> Meta:
    if "meta" not in arrays:
        raise TmnnError("this is not a tmnn weight file: it has no `meta` array")
    try:
        if arrays["meta"].shape == () and arrays["meta"].dtype.kind == "U":
            return Meta(json.loads(arrays["meta"].item()), "meta")
    except (ValueError, RecursionError, SystemError):
        pass
    raise TmnnError("`meta` is not one string of JSON")


def _check_shapes(arrays: Arrays) -> None:
    for name in ("names", *_NUMBERS):
        if name not in arrays:
            raise TmnnError(f"the array `{name}` is missing")
        kinds, what = ("U", "strings") if name == "names" else ("iu", "integers")
        if arrays[name].ndim != 1 or (arrays[name].size and arrays[name].dtype.kind not in kinds):
            raise TmnnError(f"`{name}` is not a flat array of {what}")
        like = "w_row" if name.startswith("w_") else "names"
        if len(arrays[name]) != len(arrays[like]):
            raise TmnnError(f"`{name}` has {len(arrays[name]):,} entries, but `{like}` {len(arrays[like]):,}")
    neurons = len(arrays["names"])
    limits.NEURONS.enforce(neurons)
    limits.WEIGHTS.enforce(len(arrays["w_row"]))
    for name in ("w_row", "w_col"):
        if arrays[name].size and len(bad := np.flatnonzero((arrays[name] < 0) | (arrays[name] >= neurons))):
            message = f"`{name}[{bad[0]}]` is {arrays[name][bad[0]]}, out of range for {neurons:,} neurons"
            raise TmnnError(message)


def _rationals(arrays: Arrays, name: str, meta: Meta) -> list[Rational]:
    numerators, denominators = arrays[f"{name}_num"].tolist(), arrays[f"{name}_den"].tolist()
    for entry in meta.get("long", []).items():
        if entry["array"].choice("w", "b", "x0") == name:
            index = entry["index"].integer(below=len(numerators))
            numerators[index], denominators[index] = entry["num"].hexadecimal(), entry["den"].hexadecimal()
    if 0 in denominators:
        raise TmnnError(f"`{name}_den[{denominators.index(0)}]` is a zero denominator")
    fraction = cache(Fraction)  # a network has few distinct weights
    return [
        num if den == 1 else fraction(num, den) for num, den in zip(numerators, denominators, strict=True)
    ]
