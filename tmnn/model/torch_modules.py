"""What the modules of every family share: their arguments, and the ways in which PyTorch can change a run.

A *family* is a kind of net, such as the transformer, and each has its own `torch.nn.Module`. A *doubt* is a
sentence that says why a result may differ from what exact arithmetic gives.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules import module as every_module

from tmnn.diagnostics import TmnnError, quoted
from tmnn.model.tapes import Result, whole

MAX_STEPS = 1_000_000
DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def checked_dtype(dtype: torch.dtype | None) -> torch.dtype:
    """The type that was asked for, or float32."""
    if dtype and dtype not in DTYPES:
        raise TmnnError(f"cannot compute in {quoted(repr(dtype))}", f"use {', '.join(map(str, DTYPES))}")
    return dtype or torch.float32


def checked_count(value: int, name: str) -> int:
    if (count := whole(value, name)) < 0:
        raise TmnnError(f"`{name}` cannot be negative")
    return count


def like(model: Tensor, values: np.ndarray | Tensor) -> Tensor:
    """The values on the device of `model`, and in its type unless they are int64. Memory may be shared."""
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    # The type changes first, as some devices lack float64.
    return (tensor if tensor.dtype == torch.long else tensor.to(model.dtype)).to(model.device)


def has_hooks(module: nn.Module, *, backward: bool = False) -> bool:
    """Whether a call of the module runs a hook, its own or a global one. PyTorch has no public way to ask."""
    kinds = ["forward_hooks", "forward_pre_hooks"] + ["backward_hooks", "backward_pre_hooks"] * backward
    return any(getattr(module, f"_{kind}") or getattr(every_module, f"_global_{kind}") for kind in kinds)


def narrower_product(weights: Tensor, *, in_a_cell: bool = False) -> str | None:
    """The narrower type, such as tf32, in which PyTorch is set to multiply these weights, if there is one.

    `set_float32_matmul_precision` can choose one for all products. PyTorch's own recurrent cells, such as
    `nn.RNN`, have a further setting, which on cuDNN is tf32 by default. `in_a_cell` takes that into account.
    """
    backends = torch.backends
    products, cells = (backends.cuda, backends.cudnn) if weights.is_cuda else (backends.mkldnn,) * 2
    settings = {products.matmul.fp32_precision, cells.rnn.fp32_precision if in_a_cell else "none"}
    # "none" and "ieee" both mean full precision. The settings apply only to float32.
    return min(settings - {"none", "ieee"}, default=None) if weights.dtype == torch.float32 else None


def doubted(results: list[Result], doubt: str | None) -> list[Result]:
    """The results, marked as not exact if there is a doubt. One that has a doubt already keeps its own."""
    return [each.doubted(doubt) if each.exact else each for each in results]
