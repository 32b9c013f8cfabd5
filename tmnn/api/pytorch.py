"""Taking a net into PyTorch, which is imported only when that is asked for."""

from typing import TYPE_CHECKING, Any

from tmnn.api.subjects import Compiled, Subject, build_for, require_deterministic, require_subject, target_of
from tmnn.extras import function, needs_extra
from tmnn.levels.network import Network
from tmnn.targets.table import TARGETS, Feature, require

if TYPE_CHECKING:
    import torch


def to_torch(
    subject: Subject,
    *,
    target: str | None = None,
    cells: int | None = None,
    cell: str | None = None,
    dtype: "torch.dtype | None" = None,
) -> Any:
    """A `torch.nn.Module` whose parameters are the net's weights, in float32 unless `dtype` says otherwise.

    A machine is compiled for `target`, by default `bounded`, and a net keeps its target and its cell.
    `cells` and `cell` are refused on a target that has no use for them.
    """
    require_subject(subject)
    if target is None and not isinstance(subject, Compiled):
        target = "bounded"  # It is exact in float32 at any length.
    build = build_for(subject, target, {} if cells is None else {"cells": cells})
    require(target_of(subject, build), Feature.TORCH)
    require_deterministic(subject, "make a PyTorch module of")
    net = subject if isinstance(subject, Compiled) else build.compile(subject)
    with needs_extra("torch"):
        from tmnn.pytorch.module import to_module

    return (to_module if isinstance(net, Network) else function(TARGETS[net.target].module))(net, dtype, cell)
