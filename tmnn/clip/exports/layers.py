"""A network as the arrays of a recurrent layer, in a type that holds every one of its numbers."""

import json
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.clip.exports.importing import noise_of
from tmnn.clip.floats.exactness import (
    ANY_DEPTH,
    WideSums,
    grid_of,
    holds_chunks,
    relu_safe_depth,
    safe_depth,
    wide_sums,
)
from tmnn.clip.floats.memory import attached_neurons
from tmnn.clip.floats.terms import UNHELD, Array, Terms
from tmnn.clip.metadata import write_interface
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import Diagnostic, TmnnError, quoted

_EXACT_RUN_HINT = "`tmnn run` is exact with any numbers"
# What fills a module's row of an array, after its newest value. No activation is negative.
NO_VALUE = -1


class Layer(NamedTuple):
    """Each tick is f(w·x + u·lines + b), where f is σ, or with `relu` is ReLU on twice as many units.

    `grid` and `wide_sums` are the test that a tick is exact (see `floats.exactness`).
    Where the safe depth is 0, `noise` tells of any numbers that no compile gives, which are then the cause.
    """

    net: ClipNet
    terms: Terms
    dtype: str
    relu: bool
    w: Array
    u: Array
    b: Array
    x0: Array
    grid: Array
    wide_sums: WideSums | None
    safe_depth: int
    noise: Diagnostic | None

    def metadata(self) -> dict[str, str]:
        return {
            "dtype": self.dtype,
            "safe_depth": "any" if self.safe_depth == ANY_DEPTH else str(self.safe_depth),
            "names": json.dumps(self.net.names),
            "meta": json.dumps(write_interface(self.net)),
        } | ({"h0": json.dumps(self.x0.tolist())} if self.relu else {})  # A state dict has no tensor for it.

    def tensors(self) -> dict[str, Array]:
        """The plain matrices, or with `relu` the state dict of a `torch.nn.RNN`."""
        if not self.relu:
            return {"W": self.w, "b": self.b, "x0": self.x0} | ({"U": self.u} if self.net.lines else {})
        # PyTorch wants at least one input, so a network without lines gets one that it ignores.
        zeros = np.zeros_like(self.b)
        inputs = self.u if self.net.lines else zeros[:, None]
        return {"weight_ih_l0": inputs, "weight_hh_l0": self.w, "bias_ih_l0": zeros, "bias_hh_l0": self.b}


def to_layer(net: ClipNet, dtype: str, relu: bool) -> Layer:
    """The net's arrays in this type. A net that the type would change, or always round, is refused."""
    if net.memory and relu:
        message = "this network has memory modules, which a torch.nn.RNN has no place for"
        raise TmnnError(message, "write an .onnx file, or use `tmnn.to_torch`")
    neurons = len(net.names)
    limits.DENSE_NEURONS.enforce(neurons * (1 + relu), "with two units for each neuron" if relu else "")
    terms = Terms(net, dtype)
    _require_held(net, terms)
    attached_neurons(net)  # This refuses modules that share a neuron.
    if not terms.holds_blanks:
        raise TmnnError(f"{dtype} cannot hold a chunk of blanks exactly", _hint(dtype))
    if not terms.in_range:
        raise TmnnError(f"the network has a number too large for {dtype}", "use a wider type")
    # Without modules, a smaller safe depth makes room for a wide sum.
    wide = wide_sums(net, terms) if net.memory else None
    grid, constants = np.split(grid_of(terms, relu, wide), [neurons])
    w, b, u = (part.copy() for part in np.hsplit(terms.matrix(), [neurons, neurons + 1]))
    b = b.ravel()
    if (constants < 1).any() or (relu and ((b - 1) + 1 != b).any()):
        raise _refusal(net, f"this network's sums can round in {dtype} on any input", _hint(dtype))
    x0, grid = terms.initial.astype(dtype), grid.astype(dtype)
    if relu:
        w, u, b = np.block([[w, 0 - w], [w, 0 - w]]), np.vstack([u, u]), np.hstack([b, b - 1])
        x0, grid, depth = np.pad(x0, (0, neurons)), np.tile(grid, 2), relu_safe_depth(net, terms)
    elif net.memory:
        depth = ANY_DEPTH if holds_chunks(net, terms, grid) else 0
    else:
        depth = safe_depth(net, dtype)
    return Layer(net, terms, dtype, relu, w, u, b, x0, grid, wide, depth, None if depth else noise_of(net))


def _require_held(net: ClipNet, terms: Terms) -> None:
    """Refuse the first number that the type cannot hold, and an initial value that is no activation."""
    dtype = terms.type.name
    for term in np.flatnonzero(terms.bits == UNHELD):
        source, target = terms.sources[term], quoted(net.names[terms.targets[term]])
        origin = quoted(net.names[source]) if source < terms.neurons else "an input line"
        what = f"the bias of {target}" if source == terms.neurons else f"the weight from {origin} to {target}"
        raise TmnnError(f"{dtype} cannot hold {what} exactly", _hint(dtype))
    for name, value, bits in zip(net.names, net.initial, terms.initial_bits, strict=True):
        if bits == UNHELD:
            is_program = net.readout and net.readout.counter
            hint = "it is a whole program: compile for another target" if is_program else _hint(dtype)
            raise TmnnError(f"{dtype} cannot hold the initial value of {quoted(name)} exactly", hint)
        if not 0 <= value <= 1:
            raise _refusal(
                net, f"the initial value of {quoted(name)} is not between 0 and 1", _EXACT_RUN_HINT
            )


def _refusal(net: ClipNet, message: str, hint: str) -> TmnnError:
    """If the weights are noisy, that is the likely cause, so the error says so."""
    noise = noise_of(net)
    return TmnnError(f"{message}, as {noise.message}", noise.hint) if noise else TmnnError(message, hint)


def _hint(dtype: str) -> str:
    return _EXACT_RUN_HINT if dtype == "float64" else f"try float64; {_EXACT_RUN_HINT}"
