"""One step of a Neural Turing Machine, written once for `xp`, which is numpy or jax.numpy.

The controller sees the input and the last reads. It steers the heads, which find their weightings in the
memory as it stands, then write, then read. The output is a linear function of controller and fresh reads.

Every array may have batch axes in front. A memory is stored as (width, rows), so that the long axis is the
contiguous one; weightings are (heads, rows). No parameter depends on the number of rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

Tensor: TypeAlias = Any  # an array of numpy's or of JAX's
Namespace: TypeAlias = Any
Parameters: TypeAlias = Mapping[str, Tensor]

SHIFTS = (-1, 0, 1)
_LOG_EPSILON = 1e-12  # keeps the logarithm of zero differentiable
_MOST_LOG_STRENGTH = 12  # past this, float32's rounding of a cosine would decide
_NORM_EPSILON = 1e-4  # under a norm's root, so that a row that is all but empty resembles no key


@dataclass(frozen=True)
class Config:
    """There are `heads` read heads and as many write heads. With none, this is the controller alone.

    If `shared`, each read head has the weighting of its write head. With a `key_width`, the memory is one of
    keys and values: addressing by content sees only so many columns, so that what a row stores beside them
    does not change its cosine. The strength is then an exponential, which can reach the thousands that it
    takes to tell close keys apart.
    """

    inputs: int
    outputs: int
    controller: Literal["feedforward", "lstm"] = "feedforward"
    units: int = 100
    heads: int = 1
    width: int = 20
    shared: bool = False
    key_width: int = 0

    @property
    def weightings(self) -> int:
        """How many weightings there are. The write heads' come first, and the read heads' last."""
        return self.heads if self.shared else 2 * self.heads

    @property
    def controls(self) -> dict[str, tuple[int, int]]:
        """What the controller tells the heads, in the order of the columns of `heads.weight`.

        Each has a shape: the number of heads that it is for, and its size for one of them.
        """
        key = min(self.key_width or self.width, self.width)
        addressing = {"key": key, "strength": 1, "gate": 1, "shift": len(SHIFTS), "sharpness": 1}
        writing = dict.fromkeys(["erase", "add"], (self.heads, self.width))
        return {name: (self.weightings, size) for name, size in addressing.items()} | writing

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The parameters. A layer is `concatenate(sources) @ weight + bias`.

        The controller's sources are the input, the reads and, for an LSTM, its own last output. An LSTM has
        four columns for each unit: three gates and a candidate.
        """
        reads, lstm = self.heads * self.width, self.controller == "lstm"
        layers = {
            "controller": (self.inputs + reads + lstm * self.units, (4 if lstm else 1) * self.units),
            "heads": (self.units, sum(count * size for count, size in self.controls.values())),
            "output": (self.units + reads, self.outputs),
        }
        weights: dict[str, tuple[int, ...]] = {f"{name}.weight": shape for name, shape in layers.items()}
        return weights | {f"{name}.bias": shape[1:] for name, shape in layers.items()}


class NtmState(NamedTuple):
    memory: Tensor  # (width, rows)
    weightings: Tensor  # (weightings, rows)
    reads: Tensor  # (heads, width)
    recurrent: tuple[Tensor, ...] = ()  # an LSTM's output and cell


def start(xp: Namespace, config: Config, memory: Tensor, reads: Tensor) -> NtmState:
    """The state with this memory and these reads, and every head on row 0."""
    *batch, _, rows = memory.shape
    weightings = xp.broadcast_to(xp.eye(1, rows, dtype=memory.dtype), (*batch, config.weightings, rows))
    rest = xp.zeros((*batch, config.units), dtype=memory.dtype)
    return NtmState(memory, weightings, reads, (rest, rest) if config.controller == "lstm" else ())


def step(
    xp: Namespace, config: Config, parameters: Parameters, state: NtmState, x: Tensor
) -> tuple[NtmState, Tensor]:
    """Take one step on the input `x`, and give the next state and the output's logits."""

    def layer(name: str, *sources: Tensor) -> Tensor:
        return xp.concatenate(sources, axis=-1) @ parameters[f"{name}.weight"] + parameters[f"{name}.bias"]

    memory, weightings, reads, recurrent = state
    # `flat` is the shape of all the heads' reads side by side. `recurrent` is an LSTM's output and cell,
    # and is empty for a feed-forward controller.
    flat = (*x.shape[:-1], config.heads * config.width)
    preactivation = layer("controller", x, reads.reshape(flat), *recurrent[:1])
    recurrent = lstm(xp, preactivation, recurrent[1]) if recurrent else ()
    hidden = recurrent[0] if recurrent else xp.tanh(preactivation)
    if config.heads:
        # Addressing has the paper's four stages: content, interpolation, shift and sharpening.
        controls = named_controls(config, layer("heads", hidden))
        keys, raw = xp.tanh(controls["key"]), controls["strength"]
        strengths = xp.exp(xp.minimum(raw, _MOST_LOG_STRENGTH)) if config.key_width else softplus(xp, raw)
        weightings = by_content(xp, memory[..., : keys.shape[-1], :], keys, strengths)
        weightings = interpolate(weightings, state.weightings, sigmoid(xp, controls["gate"]))
        weightings = shift(xp, weightings, softmax(xp, controls["shift"]))
        weightings = sharpen(xp, weightings, 1 + softplus(xp, controls["sharpness"]))
        writing, reading = weightings[..., : config.heads, :], weightings[..., -config.heads :, :]
        memory = write(memory, writing, sigmoid(xp, controls["erase"]), xp.tanh(controls["add"]))
        reads = read(memory, reading)
    return NtmState(memory, weightings, reads, recurrent), layer("output", hidden, reads.reshape(flat))


def by_content(xp: Namespace, memory: Tensor, keys: Tensor, strengths: Tensor) -> Tensor:
    """w(i) = softmax(β · cosine(k, M(i)))"""
    key_norms = xp.sqrt((keys * keys).sum(axis=-1, keepdims=True) + _NORM_EPSILON)
    row_norms = xp.sqrt((memory * memory).sum(axis=-2, keepdims=True) + _NORM_EPSILON)
    return softmax(xp, (strengths / key_norms * keys) @ memory / row_norms)


def interpolate(found: Tensor, last: Tensor, gates: Tensor) -> Tensor:
    """w(i) = g · found(i) + (1 − g) · last(i)"""
    return gates * found + (1 - gates) * last


def shift(xp: Namespace, weightings: Tensor, shifts: Tensor) -> Tensor:
    """w(i) = Σ s(j) · w(i − j), around the memory"""
    return sum(shifts[..., at, None] * xp.roll(weightings, by, axis=-1) for at, by in enumerate(SHIFTS))


def sharpen(xp: Namespace, weightings: Tensor, sharpness: Tensor) -> Tensor:
    """w(i) = w(i)^γ / Σ w(j)^γ, by way of logarithms, as the powers of a flat weighting all underflow"""
    return softmax(xp, sharpness * xp.log(weightings + _LOG_EPSILON))


def write(memory: Tensor, weightings: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """M(i) = M(i) · Π (1 − w(i) · e) + Σ w(i) · a: all heads erase before any adds"""
    heads = range(weightings.shape[-2])
    for head in heads:
        memory = memory * (1 - erase[..., head, :, None] * weightings[..., head, None, :])
    for head in heads:
        memory = memory + add[..., head, :, None] * weightings[..., head, None, :]
    return memory


def read(memory: Tensor, weightings: Tensor) -> Tensor:
    """r = Σ w(i) · M(i)"""
    return weightings @ memory.swapaxes(-1, -2)


def lstm(xp: Namespace, preactivation: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The output and the cell, from the input gate, forget gate, output gate and candidate, side by side."""
    input_gate, forget_gate, output_gate, candidate = xp.split(preactivation, 4, axis=-1)
    cell = sigmoid(xp, forget_gate) * cell + sigmoid(xp, input_gate) * xp.tanh(candidate)
    return sigmoid(xp, output_gate) * xp.tanh(cell), cell


def sigmoid(xp: Namespace, x: Tensor) -> Tensor:
    """By way of tanh, which never overflows, and saturates at exactly 0 and 1."""
    return (1 + xp.tanh(x / 2)) / 2


def softplus(xp: Namespace, x: Tensor) -> Tensor:
    return xp.logaddexp(x, 0)


def softmax(xp: Namespace, x: Tensor) -> Tensor:
    powers = xp.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def named_controls(config: Config, columns: Tensor) -> dict[str, Tensor]:
    """Cut the last axis of the `heads` layer's output, weight or bias into named parts, with a row a head.

    In numpy the parts are views, so writing to one writes to `columns`.
    """
    controls, at = {}, 0
    for name, (count, size) in config.controls.items():
        controls[name] = columns[..., at : at + count * size].reshape(*columns.shape[:-1], count, size)
        at += count * size
    return controls
