"""Importing weights: arrays of floats, from an exported file or a PyTorch module, become a network again.

A float is a fraction, so the network gets exactly the numbers that the arrays hold, noise included. Rounding
them back to simple fractions, which is called *snapping*, is a separate choice. Which neurons hold the tapes
and give the verdict comes from the file's metadata, or from the net that the module was made from.

The numbers are the weights W, the biases b, the initial activations x0, and the weights U from any *input
lines*, which feed the net a symbol a tick. A *step* here is the fraction whose multiples snapping rounds to.
*Noise* is any departure from the multiples of `finest_step`.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from math import lcm

import numpy as np
from numpy.typing import ArrayLike

from tmnn import limits
from tmnn.clip.encoding import Rational
from tmnn.clip.floats.terms import Array
from tmnn.clip.network import ClipNet
from tmnn.clip.weight_file import read_interface, require_known_format
from tmnn.diagnostics import Diagnostic, TmnnError, counted
from tmnn.model.archives import ModelFile
from tmnn.model.json_values import Meta
from tmnn.model.tapes import unique_names
from tmnn.model.tensor_files import TensorFile

# A network with memory modules counts the symbols in its neurons in sixteenths.
_COUNTER_UNITS = 16
_STATE_DICT = ("weight_hh_l0", "weight_ih_l0", "bias_hh_l0", "bias_ih_l0")


class Noise(Diagnostic):
    """The warning of a network that was imported with numbers that no compile gives."""


def read_network(tensors: TensorFile, file: ModelFile, step: Fraction | None) -> ClipNet:
    """The network in an exported `.safetensors` file, not yet snapped.

    `tensors` is the file, and `file` its arrays with the metadata parsed. It has plain matrices, or the state
    dict of a `torch.nn.RNN`. `step` matters only for the latter: see `_from_state_dict`.
    """
    if not {"W", "weight_hh_l0"}.intersection(file.arrays):
        raise TmnnError("this is no net of clip neurons: it has neither `W` nor `weight_hh_l0`")
    require_known_format(file)
    listed = tensors.json("names").items()
    limits.DENSE_NEURONS.enforce(len(listed))
    names, zeros = unique_names(name.text() for name in listed), (0,) * len(listed)
    # The net is first made with its interface and zeros for all numbers, which the arrays then replace.
    interface = read_interface(file.meta, names)
    net = ClipNet(names=names, rows=({},) * len(names), biases=zeros, initial=zeros, **interface)
    if "W" in file.arrays:
        net = with_arrays(net, *map(file.raw, ["W", "b", "x0", "U"] if net.lines else ["W", "b", "x0"]))
    else:
        net = _from_state_dict(net, file, tensors.json("h0"), step)
    # A tail of zeros suggests a half-copied file, unless it is a tensor that every compile leaves at 0: `x0`
    # if the input comes on lines, and otherwise the input weights.
    warnings = *file.warnings(), *tensors.warnings(compiled_as_zeros=["x0" if net.lines else "weight_ih_l0"])
    return with_noise_noted(replace(net, warnings=(*net.warnings, *warnings)))


def _from_state_dict(net: ClipNet, file: ModelFile, start: Meta, step: Fraction | None) -> ClipNet:
    """`net` with its numbers taken from the state dict of a ReLU `torch.nn.RNN`, and its initial state.

    There a neuron is relu(z) - relu(z - 1), the difference of two units. So the hidden matrix is [[W, -W],
    [W, -W]], and the biases are b and b - 1. All four copies of W must agree, after snapping to `step` if one
    is given. `start` is the JSON list of the units' initial values.
    """
    size = len(net.names)
    # Each tensor of `_STATE_DICT` has 2 * size rows, and then these further axes. An RNN must have an input,
    # so a net without input lines gets one that is unused.
    columns = [(2 * size,), (len(net.port.input_names) or 1,), (), ()]
    w, u, b, other_b = (
        _finite_array(name, file.raw(name), 2 * size, *rest).astype(np.float64)
        for name, rest in zip(_STATE_DICT, columns, strict=True)
    )
    listed = [each.value for each in start.items()]
    if not all(isinstance(value, int | float) and 0 <= value <= 1 for value in listed):
        raise TmnnError("`h0` is not a list of numbers from 0 to 1")
    h0 = _finite_array("h0", np.array(listed, np.float64), 2 * size)
    first, second = slice(size), slice(size, None)
    # Each quarter of the hidden matrix gives a net, once its sign and the shift of its bias are undone.
    copies = [
        with_arrays(net, sign * w[to, of], (b + other_b)[to] + shift, h0[first] - h0[second], u[to])
        for to, shift in [(first, 0), (second, 1)]
        for of, sign in [(first, 1), (second, -1)]
    ]
    one, *others = (snapped(copy, step) if step else copy for copy in copies)
    if any(other != one for other in others):
        message = "the RNN's units no longer pair up, as relu(z) and relu(z - 1), so it is no clip net"
        hint = f"if that is noise, `--snap {finest_step(net)}` rounds it away"
        raise TmnnError(message, f"they differ even at multiples of {step}" if step else hint)
    return copies[0]


def with_arrays(
    net: ClipNet, w: ArrayLike, b: ArrayLike, x0: ArrayLike, u: ArrayLike | None = None
) -> ClipNet:
    """The network with these as W [target, source], b, x0, and if it has input lines U [neuron, line]."""
    size, port = len(net.names), net.port
    rows = _rows(_finite_array("W", w, size, size))
    biases = tuple(map(_exact, _finite_array("b", b, size).tolist()))
    initial = tuple(map(_exact, _finite_array("x0", x0, size).tolist()))
    if u is not None and net.lines:
        port = net.lines.with_rows(_rows(_finite_array("U", u, size, len(port.input_names))))
    return replace(net, rows=rows, biases=biases, initial=initial, port=port)


def _finite_array(name: str, values: ArrayLike, *shape: int) -> Array:
    """The values as an array, which must have this shape and hold only numbers."""
    array = np.asarray(values)
    if array.shape != shape:
        message = f"`{name}` has the shape {list(array.shape)}, but this net needs {list(shape)}"
        raise TmnnError(message, "training may change a net's numbers, but not its neurons")
    if not (is_finite := np.isfinite(array)).all():
        place = np.unravel_index(is_finite.argmin(), shape)
        message = f"`{name}[{', '.join(map(str, place))}]` is {array[place]}, which is no weight"
        raise TmnnError(message, "training diverged, or the type is too narrow for the number")
    return array


def snapped(net: ClipNet, step: Fraction) -> ClipNet:
    """The network with each weight, bias and initial value at the nearest multiple of the step.

    An advice weight, and the initial value that is a universal net's program (`counter.whole`), encode
    strings of any length. Rounding would destroy them, so they stay as they are.
    """
    if (finest_step(net) / step).denominator != 1:
        message = f"a step of {step} would break this net, whose weights go down to {finest_step(net)}"
        raise TmnnError(message, f"snap to {finest_step(net)}")

    @lru_cache(2**12)
    def multiple(times: int) -> Rational:
        """`times` steps, as an int if that is whole."""
        return int(times * step) if (times * step).denominator == 1 else times * step

    def snap(value: Rational) -> Rational:
        return multiple(_in_steps(value, step)[0])

    def snap_row(row: Mapping[int, Rational]) -> dict[int, Rational]:
        return {source: near for source, weight in row.items() if (near := snap(weight))}

    rows, initial, port = list(map(snap_row, net.rows)), list(map(snap, net.initial)), net.port
    # The advice is the one weight from the neuron `source` to `target`. A row leaves out a weight of 0.
    if (advice := net.advice) and advice.source in net.rows[advice.target]:
        rows[advice.target][advice.source] = net.rows[advice.target][advice.source]
    if counter := net.readout and net.readout.counter:
        initial[counter.whole] = net.initial[counter.whole]
    if lines := net.lines:
        port = lines.with_rows(snap_row(lines.weights.get(neuron, {})) for neuron in range(len(rows)))
    biases = tuple(map(snap, net.biases))
    return replace(net, rows=tuple(rows), biases=biases, initial=tuple(initial), port=port)


def snapping_moves(net: ClipNet, step: Fraction) -> tuple[int, float]:
    """How many numbers snapping would move, and how far the furthest of them.

    The advice weight and a universal net's program are left out, since `snapped` leaves them alone.
    """
    net, counter = net.without_advice(), net.readout and net.readout.counter
    initial = [value for neuron, value in enumerate(net.initial) if not counter or neuron != counter.whole]
    # The port's `rows` are those of W, with the weights of U added.
    weights = (weight for row in net.port.rows(net) for weight in row.values())
    misses = [miss for value in chain(weights, net.biases, initial) if (miss := _in_steps(value, step)[1])]
    return len(misses), max(misses, default=0) * float(step)


def with_noise_noted(net: ClipNet) -> ClipNet:
    """The network with a warning of the noise that it has now, in place of any from before."""
    others = tuple(warning for warning in net.warnings if not isinstance(warning, Noise))
    return replace(net, warnings=(*others, noise) if (noise := noise_of(net)) else others)


def noise_of(net: ClipNet) -> Noise | None:
    """The warning for a network whose numbers are not all multiples of its finest step."""
    count, furthest = snapping_moves(net, step := finest_step(net))
    if not count:
        return None
    message = f"the weights look noisy, with {counted(count, 'number')} off the multiples of {step}"
    hint = f"`--snap {step}` rounds them for run, check or decompile, as `snap=` does in Python"
    return Noise(f"{message} by up to {furthest:.2g}", hint=hint, severity="warning")


def finest_step(net: ClipNet) -> Fraction:
    """What every number of such a network is a multiple of, as compiled.

    It follows from the interface, since noise hides it in the weights. A push divides a stack by the base,
    and lines push all of a symbol's digits at once.
    """
    push = net.encoding.base ** (net.encoding.width if net.lines else 1)
    return Fraction(1, lcm(push, _COUNTER_UNITS if net.memory else 1))


def _in_steps(value: Rational, step: Fraction) -> tuple[int, float]:
    """The nearest whole number of steps, the even one in a tie, and how far off that is, in steps.

    It works in integers, since noise fills the whole matrix, and `Fraction` would take ten times as long.
    """
    unit = value.denominator * step.numerator
    times, rest = divmod(value.numerator * step.denominator, unit)
    # An odd `times` adds 1, which tips only an exact tie upward.
    rounds_up = 2 * rest + times % 2 > unit
    return times + rounds_up, min(rest, unit - rest) / unit


def _rows(matrix: Array) -> tuple[dict[int, Rational], ...]:
    """For each row, its entries other than 0 by column, as exact fractions."""
    limits.WEIGHTS.enforce(int(np.count_nonzero(matrix)))
    return tuple(
        dict(zip(np.flatnonzero(row).tolist(), map(_exact, row[row != 0].tolist()), strict=True))
        for row in matrix
    )


@lru_cache(2**12)
def _exact(value: float) -> Rational:
    return int(value) if value == int(value) else Fraction(value)
