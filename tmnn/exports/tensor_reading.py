"""A `.safetensors` file is read back as a network, whether tmnn wrote it or another program saved it again.

The numbers come from the tensors. Which neurons hold the tapes and give the verdict comes from the metadata.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from safetensors import SafetensorError, deserialize

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted, shorten
from tmnn.exports.returning import finest_step, finite, snapped, with_arrays
from tmnn.exports.tensor_files import header_of
from tmnn.floats.terms import Array
from tmnn.formats.archives import blamed_on, pack
from tmnn.formats.json_values import Meta
from tmnn.formats.metadata import read_interface, require_known_format
from tmnn.levels.network import Network, unique_names

_PLAIN = ("W", "b", "x0")
_STATE_DICT = ("weight_hh_l0", "weight_ih_l0", "bias_hh_l0", "bias_ih_l0")
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}

Tensors = Mapping[str, Mapping[str, Any]]


def read_safetensors(data: bytes, label: str, step: Fraction | None) -> Network:
    """The network, not yet snapped. The `step` is for a state dict, which may be no network until it is."""
    with blamed_on(label):
        tensors = _tensors(data)
        if tensors.keys().isdisjoint(_PLAIN + _STATE_DICT):
            raise TmnnError("this is no net of clip neurons: it has neither `W` nor `weight_hh_l0`")
        metadata = header_of(data).get("__metadata__") or {}
        empty = _without_numbers(metadata)
        if tensors.keys().isdisjoint(_PLAIN):
            net, used = _from_state_dict(empty, tensors, metadata, step), list(_STATE_DICT)
        else:
            used = [*_PLAIN, *["U"] * bool(empty.lines)]
            net = with_arrays(empty, **{name.lower(): _array(tensors, name) for name in used})
    hint = "the net runs, and is checked, as if that were not there"
    unused = (f"tmnn does not use the tensor {quoted(name)}" for name in sorted(tensors.keys() - used))
    return replace(
        net, warnings=(*net.warnings, *(Diagnostic(m, hint=hint, severity="warning") for m in unused))
    )


def as_checkpoint(data: bytes, label: str) -> bytes | None:
    """The export of a model that is no clip net has the arrays and the `meta` of its own file, given here."""
    with blamed_on(label):
        tensors, metadata = _tensors(data), header_of(data).get("__metadata__") or {}
        meta = _json(metadata, "meta").value if "meta" in metadata else None
        if not isinstance(meta, dict) or "model" not in meta:
            return None
        return pack({name: _array(tensors, name) for name in tensors}, meta)


def read_arrays(data: bytes, label: str) -> dict[str, Array]:
    """Every tensor, whatever it is for. bfloat16 comes as float32."""
    with blamed_on(label):
        tensors = _tensors(data)
        return {name: _array(tensors, name) for name in tensors}


def _tensors(data: bytes) -> Tensors:
    try:
        return dict(deserialize(data))  # type: ignore[no-untyped-call]
    except SafetensorError as error:
        reason = shorten(str(error), 80)
        raise TmnnError(f"the file is cut short, damaged or not safetensors ({reason})") from None


def _without_numbers(metadata: Mapping[str, str]) -> Network:
    meta, listed = _json(metadata, "meta"), _json(metadata, "names").items()
    require_known_format(meta)
    limits.DENSE_NEURONS.enforce(len(listed))
    names = unique_names(name.text() for name in listed)
    zeros = (0,) * len(names)
    return Network(
        names=names, rows=({},) * len(names), biases=zeros, initial=zeros, **read_interface(meta, names)
    )


def _json(metadata: Mapping[str, str], key: str) -> Meta:
    if key not in metadata:
        hint = (
            'keep the export\'s metadata: save_file(tensors, path, safe_open(export, "np").metadata()); '
            "or save a module with tmnn.save_net(module.to_net(), path)"
        )
        raise TmnnError(f"the metadata has no `{key}`, so tmnn cannot tell what the neurons are for", hint)
    try:
        return Meta(json.loads(metadata[key]), key)
    except (ValueError, RecursionError):
        raise TmnnError(f"`{key}` in the metadata is not JSON") from None


def _array(tensors: Tensors, name: str) -> Array:
    if name not in tensors:
        raise TmnnError(f"the tensor `{name}` is missing")
    if (kind := tensors[name]["dtype"]) not in _TYPES:
        raise TmnnError(f"`{name}` has the type {kind}", f"save it as one of {', '.join(_TYPES)}")
    array = np.frombuffer(tensors[name]["data"], _TYPES[kind]).reshape(tensors[name]["shape"])
    # numpy has no bfloat16, which is the upper half of a float32.
    return (array.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else array


def _from_state_dict(
    net: Network, tensors: Tensors, metadata: Mapping[str, str], step: Fraction | None
) -> Network:
    """A neuron is the difference of two units, so each weight stands four times. All four must agree."""
    size = len(net.names)
    columns = [(2 * size,), (len(net.port.input_names) or 1,), (), ()]
    w, u, b, other_b = (
        finite(name, _array(tensors, name), 2 * size, *rest).astype(np.float64)
        for name, rest in zip(_STATE_DICT, columns, strict=True)
    )
    h0 = _initial_units(_json(metadata, "h0"), 2 * size)
    first, second = slice(size), slice(size, None)
    copies = [
        with_arrays(net, sign * w[to, of], (b + other_b)[to] + shift, u[to], h0[first] - h0[second])
        for to, shift in [(first, 0), (second, 1)]
        for of, sign in [(first, 1), (second, -1)]
    ]
    one, *others = (snapped(copy, step) if step else copy for copy in copies)
    if any(other != one for other in others):
        message = "the RNN's units no longer pair up, as relu(z) and relu(z - 1), so it is no clip net"
        hint = f"if that is noise, `--snap {finest_step(net)}` rounds it away"
        raise TmnnError(message, f"they differ even at multiples of {step}" if step else hint)
    return copies[0]


def _initial_units(h0: Meta, units: int) -> Array:
    values = [each.value for each in h0.items()]
    if not all(isinstance(value, int | float) and 0 <= value <= 1 for value in values):
        raise TmnnError("`h0` is not a list of numbers from 0 to 1")
    return finite("h0", np.array(values, np.float64), units)
