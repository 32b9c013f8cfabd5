"""A `.safetensors` file holds the plain matrices, or under ReLU the state dict of a `torch.nn.RNN`."""

import json
from typing import Any

import numpy as np
from safetensors.numpy import save

from tmnn.exports.layers import Layer
from tmnn.floats.terms import Array

_LENGTH_BYTES = 8


def write_safetensors(layer: Layer) -> bytes:
    metadata = layer.metadata()
    if layer.relu:
        # A state dict may hold nothing else, so the initial state goes beside it.
        tensors, metadata = _state_dict(layer), metadata | {"h0": json.dumps(layer.x0.tolist())}
    else:
        tensors = {"W": layer.w, "b": layer.b, "x0": layer.x0} | ({"U": layer.u} if layer.net.lines else {})
    return write_tensors(tensors, metadata)


def write_tensors(tensors: dict[str, Array], metadata: dict[str, str]) -> bytes:
    return _with_sorted_header(save(tensors, metadata))


def _state_dict(layer: Layer) -> dict[str, Array]:
    """PyTorch wants at least one input, so a network without lines gets one that it ignores."""
    return {
        "weight_ih_l0": layer.u if layer.net.lines else np.zeros_like(layer.b)[:, None],
        "weight_hh_l0": layer.w,
        "bias_ih_l0": np.zeros_like(layer.b),
        "bias_hh_l0": layer.b,
    }


def header_of(data: bytes) -> Any:
    """The JSON that a sound file starts with. The library gives the metadata of a path only."""
    return json.loads(data[_LENGTH_BYTES : _header_end(data)])


def _header_end(data: bytes) -> int:
    return _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")


def _with_sorted_header(data: bytes) -> bytes:
    """The library orders the metadata's keys anew each time, and one network should give one file."""
    end, header = _header_end(data), json.dumps(header_of(data), sort_keys=True, separators=(",", ":"))
    return b"".join(
        [data[:_LENGTH_BYTES], header.encode().ljust(end - _LENGTH_BYTES), memoryview(data)[end:]]
    )
