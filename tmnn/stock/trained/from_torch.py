"""Copying the weights out of *stock* PyTorch modules, which are those of `torch.nn`, unchanged.

Whatever would make a module run differently from what its weights say is refused.
"""

from collections.abc import Iterable, Mapping, Set
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from tmnn.diagnostics import TmnnError, shorten
from tmnn.model.tapes import is_symbol, nfc
from tmnn.model.torch_modules import has_hooks
from tmnn.stock.trained.dfa import VERDICTS
from tmnn.stock.trained.model import TrainedNet
from tmnn.stock.trained.recurrent import CellLayer

_CELLS = {"RNN_TANH": "rnn", "RNN_RELU": "relu", "GRU": "gru", "LSTM": "lstm"}
_METHODS_OF_A_CALL = ("__call__", "_call_impl", "forward", "permute_hidden")


def copied(rnn: Any, readout: Any, alphabet: Any, embedding: Any, initial: Any, classes: Any) -> TrainedNet:
    """A trained net with a copy of these modules' weights. `tmnn.from_torch` passes its arguments here.

    `readout` is the linear layer on `rnn`'s last hidden state. Symbol i of `alphabet` is fed in as row i of
    `embedding`, or one-hot if that is None. `initial` is the first hidden state, or None for zeros. `classes`
    names each logit "accept", "reject" or an output. By default they are reject and accept.
    """
    _require_stock(rnn, "rnn", nn.RNN, nn.GRU, nn.LSTM)
    _require_stock(readout, "readout", nn.Linear)
    if rnn.bidirectional:
        raise TmnnError("a bidirectional net also reads the word backwards, so no one state follows a prefix")
    if rnn.proj_size:
        raise TmnnError("an LSTM with `proj_size` is not one of the stock cells that tmnn can bound")
    if readout.in_features != rnn.hidden_size:
        message = f"`readout` takes {readout.in_features} values, but the last layer has {rnn.hidden_size}"
        raise TmnnError(message, "it must read the last hidden state alone")
    symbols = _names(alphabet, "alphabet")
    if len(set(symbols)) < len(symbols) or not symbols or not all(map(is_symbol, symbols)):
        raise TmnnError("`alphabet` needs a different character for each symbol", 'such as "01" or "ab"')

    tensors = {"embedding": _inputs(embedding, rnn.input_size, len(symbols)), **_initial(rnn, initial)}
    # These are PyTorch's names: `weight_ih_l0`, `weight_hh_l0`, `bias_ih_l0`, `bias_hh_l0`, and so on by
    # layer.
    for name in (f"{kind}_l{index}" for index in range(rnn.num_layers) for kind in CellLayer._fields):
        # A cell that was made with `bias=False` gets biases of 0.
        tensors[name] = getattr(rnn, name, torch.zeros(len(rnn.weight_hh_l0)))
    tensors["readout.weight"] = readout.weight
    tensors["readout.bias"] = torch.zeros(readout.out_features) if readout.bias is None else readout.bias
    if other := next((each.dtype for each in tensors.values() if each.dtype != torch.float32), None):
        raise TmnnError(f"the net is in {other}, but the check is of float32", "convert it with `.float()`")
    names = VERDICTS if classes is None else _names(classes, "classes")
    # `TrainedNet` puts a constant 0 before a single logit, so the verdict that was named must come second.
    if readout.out_features == len(names) == 1 and names[0] in VERDICTS:
        names = sorted(VERDICTS, key=names[0].__eq__)  # The other verdict is for a logit of 0 or less.
    arrays = {name: each.numpy(force=True).copy() for name, each in tensors.items()}
    return TrainedNet.of(_CELLS[rnn.mode], symbols, names, arrays)


def _names(given: Any, argument: str) -> list[str]:
    """The strings in a caller's `argument`, normalised to NFC.

    Their order says which line or logit each one is. A set has none, and a dict may mean another, so both are
    refused.
    """
    is_ordered = isinstance(given, Iterable) and not isinstance(given, Set | Mapping)
    names = list(given) if is_ordered else []
    if not is_ordered or not all(isinstance(name, str) for name in names):
        expected = f'`{argument}` must be a list of strings, in order, such as ["0", "1"]'
        raise TypeError(f"{expected}, not {shorten(repr(given))}")
    return list(map(nfc, names))


def _require_stock(module: Any, name: str, *kinds: type[nn.Module]) -> None:
    """Refuse a module that is of none of these kinds, overrides how it is called, or has hooks."""
    kind = next((kind for kind in kinds if isinstance(module, kind)), None)
    if kind is None:
        expected = " or ".join(f"nn.{kind.__name__}" for kind in kinds)
        raise TmnnError(f"`{name}` must be a stock {expected}, not {type(module).__name__}")
    for method in filter(partial(hasattr, kind), _METHODS_OF_A_CALL):
        if getattr(getattr(module, method), "__func__", None) is not getattr(kind, method):
            raise TmnnError(f"`{name}` has a `{method}` of its own, so its weights do not tell all")
    if has_hooks(module):
        raise TmnnError(f"`{name}` has hooks, so its weights do not tell all")


def _inputs(embedding: Any, width: int, symbols: int) -> Tensor:
    """The cell's input for each symbol, as rows: those of the embedding, or one-hot if it is None.

    Further rows, such as one for padding, are never used.
    """
    if embedding is not None and not isinstance(embedding, Tensor):
        _require_stock(embedding, "embedding", nn.Embedding)
        if embedding.max_norm is not None:
            raise TmnnError("an embedding with `max_norm` changes its own rows as it runs")
        embedding = embedding.weight
    rows: Tensor = torch.eye(width) if embedding is None else embedding
    if rows.shape[1:] != (width,):
        raise TmnnError(f"`embedding` has the shape {tuple(rows.shape)}, but `rnn` takes {width} inputs")
    if len(rows) < symbols:
        kind = "input lines" if embedding is None else "rows of `embedding`"
        raise TmnnError(f"the alphabet has {symbols} symbols, but there are {len(rows)} {kind}")
    return rows[:symbols]


def _initial(rnn: Any, initial: Any) -> dict[str, Tensor]:
    """The initial state as [layers, units], by its names in a file: `h0`, and for an LSTM `c0` too.

    The default is zeros. A caller's tensors may have PyTorch's axis for a batch of one.
    """
    names, shape = ("h0", "c0")[: 1 + (rnn.mode == "LSTM")], (rnn.num_layers, rnn.hidden_size)
    if initial is None:
        return dict.fromkeys(names, torch.zeros(shape))
    parts = list(initial) if isinstance(initial, tuple | list) else [initial]
    shapes = shape, (shape[0], 1, shape[1])
    if len(parts) != len(names) or not all(isinstance(p, Tensor) and p.shape in shapes for p in parts):
        what = "a pair (h, c) of tensors" if len(names) == 2 else "a tensor"
        raise TmnnError(f"`initial` must be {what} of the shape {shapes[0]} or {shapes[1]}")
    return {name: part.reshape(shape) for name, part in zip(names, parts, strict=True)}
