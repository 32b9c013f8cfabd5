"""Weights come back from a file or from a PyTorch module, and may be snapped on the way."""

import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias, TypeVar, cast

from tmnn.api.subjects import Compiled, NetModule, as_network, is_module
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted, shorten
from tmnn.extras import needs_extra
from tmnn.formats.files import holds_tensors
from tmnn.levels.network import Network
from tmnn.levels.tapes import Result
from tmnn.targets.table import Build, read_compiled

T = TypeVar("T")
Snap: TypeAlias = Fraction | float | str | None

# `Fraction` would work out any power of ten that it is given.
_LONG_EXPONENT = re.compile(r"[eE][-+]?[\d_]{4}")
_FINEST_STEP, _COARSEST_STEP = Fraction(1, 2**64), 1


class Noise(Diagnostic):
    """The warning of a network that came back with numbers that no compile gives."""


def step_of(snap: Snap) -> Fraction | None:
    if snap is None:
        return None
    if isinstance(snap, bool) or not isinstance(snap, Fraction | int | float | str):
        raise TypeError(f"expected a number, or a string such as '1/64', not {shorten(repr(snap))}")
    with suppress(ValueError, ArithmeticError):
        too_long = isinstance(snap, str) and _LONG_EXPONENT.search(snap)
        if not too_long and _FINEST_STEP <= (step := Fraction(snap)) <= _COARSEST_STEP:
            return step
    raise TmnnError(f"cannot snap to {quoted(str(snap))}", "give a fraction from 2^-64 to 1, such as 1/64")


def read_weights(data: bytes, label: str, snap: Snap) -> Compiled:
    """Any file of weights, as it stands. `snap` is what the caller will pass to `returned`."""
    if not holds_tensors(data, label):
        return read_compiled(data, label)
    with needs_extra("export"):
        from tmnn.exports.tensor_reading import as_checkpoint, read_safetensors
    if checkpoint := as_checkpoint(data, label):
        return read_compiled(checkpoint, label)
    return _noting_noise(read_safetensors(data, label, step_of(snap)))


def returned(subject: T | NetModule, snap: Snap) -> T | Network:
    """A module's network, or any other subject as it is. With `snap`, the network is rounded."""
    step, net = step_of(snap), subject.to_net() if is_module(subject) else cast(T, subject)
    if is_module(subject) and isinstance(net, Network):
        net = _noting_noise(net)
    if step is None:
        return net
    if not isinstance(net, Compiled):
        raise TmnnError("only a net has weights to snap", "give a net or a module, or leave out `snap`")

    from tmnn.exports.returning import snapped

    return _noting_noise(snapped(as_network(net, Build()), step))


def noise_in(subject: object) -> str:
    """A sentence on the noise that a network came back with, or nothing."""
    noted = [each for each in getattr(subject, "warnings", ()) if isinstance(each, Noise)]
    return "".join(f"{noise.message}; {noise.hint}" for noise in noted)


def explained(result: Result, subject: object) -> Result:
    """A run that went wrong on noisy weights says that they are noisy."""
    noise = result.error and noise_in(subject)
    return replace(result, error=f"{result.error}; {noise}") if noise else result


def what_snapping_does(net: Network, step: Fraction) -> str:
    from tmnn.exports.returning import strays

    count, furthest = strays(net, step)
    moved = f"moved {counted(count, 'number')}, by at most {furthest:.2g}" if count else "changed nothing"
    return f"snapping to multiples of {step} {moved}"


def _noting_noise(net: Network) -> Network:
    """With a warning of the noise that it has now, in place of any from before."""
    from tmnn.exports.returning import noise_of

    warnings = [warning for warning in net.warnings if not isinstance(warning, Noise)]
    if noise := noise_of(net):
        warnings.append(Noise(noise.message, hint=noise.hint, severity="warning"))
    return replace(net, warnings=tuple(warnings))
