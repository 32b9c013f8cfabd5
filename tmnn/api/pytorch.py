"""Taking a net into PyTorch and out of it. PyTorch is imported only when that is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tmnn.api.targets import Build, Subject, require_deterministic
from tmnn.extras import needs_extra
from tmnn.model.model import Model, TorchConvertible

if TYPE_CHECKING:
    import torch


def to_torch(
    subject: Subject,
    *,
    target: str | None = None,
    cells: int | None = None,
    cell: str | None = None,
    soft: bool = False,
    dtype: "torch.dtype | None" = None,
) -> Any:
    """A `torch.nn.Module` whose parameters are the net's weights, in float32 unless `dtype` says otherwise.

    A machine is compiled for `target`, by default `bounded`, and a net keeps its target and its cell.
    `cells`, `cell` and `soft` are refused on a target that has no use for them.
    """
    if target is None and not isinstance(subject, Model):
        target = "bounded"  # It is exact in float32 at any length.
    build = Build(target, ({} if cells is None else {"cells": cells}) | ({"soft": soft} if soft else {}))
    build.require(subject, TorchConvertible, "PyTorch module")
    require_deterministic(subject, "make a PyTorch module of")
    with needs_extra("torch"):
        return build.model_with(subject, TorchConvertible).to_torch(dtype, cell)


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

    `readout` takes the last hidden state. Symbol i of `alphabet` is input line i, or row i of `embedding`.
    `initial` is the hidden state that PyTorch takes for one sequence. `classes` names each logit "accept",
    "reject" or an output. By default one logit accepts above 0, and two are reject and accept.
    """
    with needs_extra("torch"):
        from tmnn.stock.trained.from_torch import copied

    return copied(rnn, readout, alphabet, embedding, initial, classes)
