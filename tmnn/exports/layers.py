"""A network as the arrays of a recurrent layer, in a type that holds every one of its numbers."""

import json
from typing import NamedTuple

import numpy as np

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, quoted
from tmnn.exports.grids import grid_of, holds_chunks, relu_safe_depth
from tmnn.exports.returning import noise_of
from tmnn.floats.depth import ANY_DEPTH, Crowds, crowds_of, safe_depth
from tmnn.floats.terms import UNHELD, Array, Terms
from tmnn.formats.metadata import write_interface
from tmnn.levels.network import Network

_WAY_OUT = "`tmnn run` is exact with any numbers"
# What fills a module's row of an array, after its newest value. No activation is negative.
NO_VALUE = -1


class Layer(NamedTuple):
    """Each tick is f(w·x + u·lines + b), where f is σ, or with `relu` is ReLU on twice as many units.

    Where the safe depth is 0, `noise` tells of any numbers that no compile gives, which are then the cause.
    """

    net: Network
    dtype: str
    relu: bool
    w: Array
    u: Array
    b: Array
    x0: Array
    grid: Array
    crowds: Crowds | None
    safe_depth: int
    noise: Diagnostic | None

    def metadata(self) -> dict[str, str]:
        return {
            "dtype": self.dtype,
            "safe_depth": "any" if self.safe_depth == ANY_DEPTH else str(self.safe_depth),
            "names": json.dumps(self.net.names),
            "meta": json.dumps(write_interface(self.net)),
        }


def to_layer(net: Network, dtype: str, relu: bool) -> Layer:
    if net.memory and relu:
        message = "this network has memory modules, which a torch.nn.RNN has no place for"
        raise TmnnError(message, "write an .onnx file, or use `tmnn.to_torch`")
    neurons = len(net.names)
    limits.DENSE_NEURONS.enforce(neurons * (1 + relu), "with two units for each neuron" if relu else "")
    terms = Terms(net, dtype)
    _require_held(net, terms)
    _require_plain_modules(net, terms)
    if not terms.in_range:
        raise TmnnError(f"the network has a number too large for {dtype}", "use a wider type")
    # Without modules, a smaller safe depth makes room for a crowded sum.
    crowds = crowds_of(net, terms) if net.memory else None
    grid, constants = np.split(grid_of(terms, relu, crowds), [neurons])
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
    return Layer(net, dtype, relu, w, u, b, x0, grid, crowds, depth, None if depth else noise_of(net))


def _require_held(net: Network, terms: Terms) -> None:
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
            raise _refusal(net, f"the initial value of {quoted(name)} is not between 0 and 1", _WAY_OUT)


def _require_plain_modules(net: Network, terms: Terms) -> None:
    """In an export all the modules act at once, and hold floats."""
    if not (memory := net.memory):
        return
    if len(set(memory.neurons)) < len(memory.neurons):
        raise TmnnError("the memory modules share a neuron, so they cannot all act at once", _WAY_OUT)
    if UNHELD in terms.type.all_nearest(memory.blank_chunk(net, s) for s in range(len(net.stacks)))[1]:
        raise TmnnError(f"{terms.type.name} cannot hold a chunk of blanks exactly", _hint(terms.type.name))


def _refusal(net: Network, message: str, hint: str) -> TmnnError:
    noise = noise_of(net)
    return TmnnError(f"{message}, as {noise.message}", noise.hint) if noise else TmnnError(message, hint)


def _hint(dtype: str) -> str:
    return _WAY_OUT if dtype == "float64" else f"try float64; {_WAY_OUT}"
