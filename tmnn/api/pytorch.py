"""Taking a net into PyTorch, which is imported only when that is asked for."""

from typing import TYPE_CHECKING, Any

from tmnn.api.subjects import Compiled, Subject, build_for, require_deterministic, require_subject, target_of
from tmnn.diagnostics import TmnnError, one_of, quoted
from tmnn.extras import function, needs_extra
from tmnn.targets.table import DEFAULT, TARGETS, Feature, Target, require

if TYPE_CHECKING:
    import torch


class _Unsaid(str):
    """A default, which unlike one that was asked for gives way to that of a compiled net."""


_EXACT_IN_FLOAT32, _PLAIN_CELL = _Unsaid("bounded"), _Unsaid("rnn")


def to_torch(
    subject: Subject,
    *,
    target: str = _EXACT_IN_FLOAT32,
    cells: int | None = None,
    cell: str = _PLAIN_CELL,
    dtype: "torch.dtype | None" = None,
) -> Any:
    """A `torch.nn.Module` whose parameters are the net's weights, in float32 unless `dtype` says otherwise.

    A machine is compiled for `target`, and a net keeps its target and its cell. `cells` and `cell` are
    refused on a target that has no use for them. The module's class depends on the target.
    """
    require_subject(subject)
    keeps_its_own = isinstance(subject, Compiled) and isinstance(target, _Unsaid)
    build = build_for(subject, None if keeps_its_own else target, {} if cells is None else {"cells": cells})
    name = target_of(subject, build)
    require(name, Feature.TORCH)
    require_deterministic(subject, "make a PyTorch module of")
    row = TARGETS.get(name, DEFAULT)
    choices = _cell_choice(row, cell)
    with needs_extra("torch"):
        make_module = function(row.module)
    return make_module(subject if isinstance(subject, Compiled) else build.compile(subject), dtype, **choices)


def _cell_choice(target: Target, cell: str) -> dict[str, str]:
    """The keyword for a target that has a choice of cells. Any other is a plain RNN already."""
    if isinstance(cell, _Unsaid):
        return {}
    if cell in target.stock_cells:
        return {"cell": cell}
    if target.stock_cells:
        raise TmnnError(f"unknown cell {quoted(str(cell))}", f"use {one_of(list(target.stock_cells))}")
    if cell != "rnn":
        others = [each.name for each in TARGETS.values() if each.stock_cells]
        hint = f"it is for {one_of(others)}" if others else "leave out `cell`"
        raise TmnnError(f"the target {quoted(target.name)} has no choice of cell", hint)
    return {}
