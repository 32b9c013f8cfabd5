"""The weight file: an `.npz` of integer arrays and one JSON string. See docs/files.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmnn import limits
from tmnn.clip.interface import Rational
from tmnn.clip.metadata import read_interface, require_known_format, write_interface
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import Lines
from tmnn.diagnostics import TmnnError
from tmnn.model.archives import Arrays, ModelFile, pack
from tmnn.model.json_values import Meta
from tmnn.model.tapes import unique_names

_NUMBERS = ("w_row", "w_col", "w_num", "w_den", "b_num", "b_den", "x0_num", "x0_den")
_INPUT_MATRIX = ("u_row", "u_col", "u_num", "u_den")
_INT64 = range(-(2**63) + 1, 2**63)


def write_net(net: ClipNet) -> bytes:
    """The net as the bytes of a weight file. The same network always gives the same bytes."""
    # `long` gathers the numbers that do not fit an int64, which go into the metadata.
    long: list[dict[str, object]] = []
    arrays = _sparse("w", dict(enumerate(net.rows)), long)
    for name, values in [("b", net.biases), ("x0", net.initial)]:
        arrays[f"{name}_num"], arrays[f"{name}_den"] = _split(name, values, long)
    if net.lines:
        arrays |= _sparse("u", net.lines.weights, long)
    meta = write_interface(net) | ({"long": long} if long else {})
    return pack(arrays | {"names": np.array(net.names, dtype="<U")}, meta)


def read_net(file: ModelFile) -> ClipNet:
    """The net in a weight file: its interface from the metadata, and its numbers from the arrays."""
    require_known_format(meta := file.meta)
    arrays = _flat_arrays(file, ("names", *_NUMBERS))
    try:
        names = unique_names(arrays["names"].tolist())
    except (ValueError, SystemError):  # numpy stores any 32 bits as a character
        raise TmnnError("`names` is not valid text") from None
    interface = read_interface(meta, names)
    if isinstance(lines := interface["port"], Lines):
        feeds = _matrix(_flat_arrays(file, _INPUT_MATRIX), "u", meta, len(names), len(lines.symbols) + 1)
        interface["port"] = replace(lines, weights={neuron: row for neuron, row in enumerate(feeds) if row})
    biases, initial = (tuple(_rationals(arrays, name, meta)) for name in ("b", "x0"))
    rows = tuple(_matrix(arrays, "w", meta, len(names), len(names)))
    interface["warnings"] += file.warnings()
    return ClipNet(names=names, rows=rows, biases=biases, initial=initial, **interface)


def _sparse(name: str, rows: Mapping[int, Mapping[int, Rational]], long: list[dict[str, object]]) -> Arrays:
    """A matrix as four arrays, with an entry for each weight: row, column, numerator and denominator."""
    columns = {row: sorted(rows[row]) for row in sorted(rows)}
    numerators, denominators = _split(
        name, [rows[i][j] for i, ordered in columns.items() for j in ordered], long
    )
    return {
        f"{name}_row": np.repeat(np.array(list(columns), dtype="<i8"), list(map(len, columns.values()))),
        f"{name}_col": np.array([column for ordered in columns.values() for column in ordered], dtype="<i8"),
        f"{name}_num": numerators,
        f"{name}_den": denominators,
    }


def _split(name: str, values: Sequence[Rational], long: list[dict[str, object]]) -> tuple[NDArray[Any], ...]:
    """Numerators and denominators as int64. A value that does not fit is 0 there, and joins `long`."""
    numerators, denominators = [value.numerator for value in values], [value.denominator for value in values]
    if values and not all(edge in _INT64 for edge in (min(numerators), max(numerators), max(denominators))):
        for index, value in enumerate(values):
            if value.numerator not in _INT64 or value.denominator not in _INT64:
                numerators[index], denominators[index] = 0, 1
                exact = {"num": hex(value.numerator), "den": hex(value.denominator)}
                long.append({"array": name, "index": index, **exact})
    return np.array(numerators, dtype="<i8"), np.array(denominators, dtype="<i8")


def _matrix(arrays: Arrays, name: str, meta: Meta, height: int, width: int) -> list[dict[int, Rational]]:
    """The rows of the matrix that `_sparse` wrote. Entries for the same place add up."""
    indices = []
    for part, size in [(f"{name}_row", height), (f"{name}_col", width)]:
        if arrays[part].size and len(bad := np.flatnonzero((arrays[part] < 0) | (arrays[part] >= size))):
            of = "lines" if part == "u_col" else "neurons"
            raise TmnnError(f"`{part}[{bad[0]}]` is {arrays[part][bad[0]]}, out of range for {size:,} {of}")
        indices.append(arrays[part].tolist())
    rows: list[dict[int, Rational]] = [{} for _ in range(height)]
    for row, column, weight in zip(*indices, _rationals(arrays, name, meta), strict=True):
        if column in rows[row]:
            weight += rows[row].pop(column)
        if weight:
            rows[row][column] = weight
    return rows


def _flat_arrays(file: ModelFile, names: Sequence[str]) -> Arrays:
    """These arrays, each as long as its matrix has entries or the net has neurons."""
    arrays = {name: file.raw(name) for name in names}
    for name in names:
        kinds, what = ("U", "strings") if name == "names" else ("iu", "integers")
        if arrays[name].ndim != 1 or (arrays[name].size and arrays[name].dtype.kind not in kinds):
            raise TmnnError(f"`{name}` is not a flat array of {what}")
        # A matrix's arrays must be as long as its array of rows, and the others as long as `names`.
        like = f"{name[0]}_row" if name.startswith(("w_", "u_")) else "names"
        if len(arrays[name]) != len(arrays[like]):
            raise TmnnError(f"`{name}` has {len(arrays[name]):,} entries, but `{like}` {len(arrays[like]):,}")
        (limits.NEURONS if like == "names" else limits.WEIGHTS).enforce(len(arrays[name]))
    return arrays


def _rationals(arrays: Arrays, name: str, meta: Meta) -> list[Rational]:
    """The numbers that `_split` wrote under this name, with those too large for it taken from `long`."""
    numerators, denominators = arrays[f"{name}_num"].tolist(), arrays[f"{name}_den"].tolist()
    for entry in meta.get("long", []).items():
        if entry["array"].choice("w", "b", "x0", "u") == name:
            index = entry["index"].integer(below=len(numerators))
            numerators[index], denominators[index] = entry["num"].hexadecimal(), entry["den"].hexadecimal()
    if 0 in denominators:
        raise TmnnError(f"`{name}_den[{denominators.index(0)}]` is a zero denominator")
    fraction = cache(Fraction)  # a network has few distinct weights
    return [
        num if den == 1 else fraction(num, den) for num, den in zip(numerators, denominators, strict=True)
    ]
