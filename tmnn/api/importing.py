"""Importing weights from a file or from a PyTorch module, and snapping them on the way if that is asked for.

To *snap* is to round each weight to a multiple of a *step*, such as 1/64, which can undo the *noise* that
training or storage added: numbers that no compile gives. Only a *clip net* (`Network`), whose weights are
exact fractions, can be snapped. A *module* is what `tmnn.to_torch` gives, and its `to_net` leads back.

`clip.exports.importing` needs numpy, so it is imported only once there are floats to convert.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from tmnn.api.targets import Build, read_compiled, target_named
from tmnn.clip.model import Network
from tmnn.diagnostics import TmnnError, counted, needs_extra, quoted, shorten
from tmnn.model.files import holds_tensors
from tmnn.model.model import Model, NetModule, is_module
from tmnn.model.tapes import Result

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
Snap: TypeAlias = Fraction | float | str | None

# `Fraction` would work out any power of ten that it is given.
_LONG_EXPONENT = re.compile(r"[eE][-+]?[\d_]{4}")
_FINEST_STEP, _COARSEST_STEP = Fraction(1, 2**64), 1


def step_of(snap: Snap) -> Fraction | None:
    """The fraction that a `snap` argument stands for."""
    if snap is None:
        return None
    if isinstance(snap, bool) or not isinstance(snap, Fraction | int | float | str):
        raise TypeError(f"expected a number, or a string such as '1/64', not {shorten(repr(snap))}")
    with suppress(ValueError, ArithmeticError):
        too_long = isinstance(snap, str) and _LONG_EXPONENT.search(snap)
        if not too_long and _FINEST_STEP <= (step := Fraction(snap)) <= _COARSEST_STEP:
            return step
    raise TmnnError(f"cannot snap to {quoted(str(snap))}", "give a fraction from 2^-64 to 1, such as 1/64")


def read_weights(data: bytes, label: str, snap: Snap) -> Model:
    """The model in a weight file or in a `.safetensors` export, not yet snapped. Messages call it `label`.

    `snap` is what the caller will pass to `imported`. It is needed already for a clip net that was exported
    as a stock RNN, since two units then stand for each neuron, and must agree at that step.
    """
    if not holds_tensors(data, label):
        return read_compiled(data, label)

    from tmnn.clip.exports.importing import read_network
    from tmnn.model.archives import ModelFile, blamed_on
    from tmnn.model.tensor_files import read_tensors

    tensors = read_tensors(data, label)
    # An error in here is reported as a fault of this file.
    with blamed_on(label):
        file = ModelFile(tensors.json("meta"), tensors.arrays)
        # The *target* is the construction that made the weights, and its `model` is the class of its nets.
        if (family := target_named(file.meta.get("target", "").value).model) is Network:
            return Network.of(read_network(tensors, file, step_of(snap)))
        # The export of any other model is a state dict, with the same arrays and `meta` as its weight file.
        model = family.from_file(file)
    # `cell_warnings` tells of a file that ends in zeros, as one that was only half copied does.
    model.warnings = (*model.warnings, *tensors.cell_warnings())
    return model


def imported(subject: T | NetModule, snap: Snap) -> T | Model:
    """A module's network, or any other subject as it is. With `snap`, the network is rounded."""
    # Only some modules have this method. It says why the module does not act as its weights do, if so.
    if reason := getattr(subject, "unlike_its_net", lambda: None)():
        message = f"this module {reason}, so its weights alone do not say what it does"
        hint = "`module.run` runs it as it is; for the weights alone, pass `module.to_net()`"
        raise TmnnError(message, hint)
    step, net = step_of(snap), subject.to_net() if is_module(subject) else cast(T, subject)
    # Even with no snapping, a clip net from a module goes on, to have any noise in its weights noted.
    if step is None and not (is_module(subject) and isinstance(net, Network)):
        return net
    if not isinstance(net, Model):
        raise TmnnError("only a net has weights to snap", "give a net or a module, or leave out `snap`")

    from tmnn.clip.exports.importing import snapped, with_noise_noted

    # `model_with` compiles nothing here. It refuses any model that is not a clip net.
    network = Build().model_with(net, Network)
    return Network.of(with_noise_noted(snapped(network, step) if step else network))


def noise_in(subject: object) -> str:
    """A sentence on the noise that a network was imported with, or nothing."""
    if not (warnings := getattr(subject, "warnings", ())):
        return ""

    from tmnn.clip.exports.importing import Noise

    return "".join(f"{each.message}; {each.hint}" for each in warnings if isinstance(each, Noise))


def explained(result: Result, subject: object) -> Result:
    """A run that went wrong on noisy weights says that they are noisy."""
    noise = result.error and noise_in(subject)
    return replace(result, error=f"{result.error}; {noise}") if noise else result


def what_snapping_does(net: Network, step: Fraction) -> str:
    """A sentence on how many of the net's numbers this step would move, and how far."""
    from tmnn.clip.exports.importing import snapping_moves

    count, furthest = snapping_moves(net, step)
    moved = f"moved {counted(count, 'number')}, by at most {furthest:.2g}" if count else "changed nothing"
    return f"snapping to multiples of {step} {moved}"


def from_torch(
    rnn: "torch.nn.RNNBase",
    readout: "torch.nn.Linear",
    alphabet: Sequence[str],
    *,
    embedding: "torch.nn.Embedding | torch.Tensor | None" = None,
    initial: Any = None,
    classes: Sequence[str] | None = None,
) -> Model:
    """A copy of a trained `nn.RNN`, `nn.GRU` or `nn.LSTM`, as it runs after `eval()`, that needs only numpy.

    `readout` takes the last hidden state. Symbol i of `alphabet` goes in as the i-th one-hot vector, or as
    row i of `embedding`. `initial` is the hidden state that PyTorch takes for one sequence. `classes` names
    each logit "accept", "reject" or an output. By default one logit accepts above 0, and two are reject and
    accept.
    """
    with needs_extra("torch"):
        from tmnn.stock.trained.from_torch import copied

    return copied(rnn, readout, alphabet, embedding, initial, classes)
