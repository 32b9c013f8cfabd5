"""A batch's tapes go into its first activations, and into its memory, as `Network.load` puts them."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from tmnn.diagnostics import TmnnError, counted
from tmnn.floats.terms import Array
from tmnn.levels.network import Network
from tmnn.levels.tapes import whole
from tmnn.pytorch.codes import Codes
from tmnn.pytorch.memory import Store
from tmnn.pytorch.tokens import Inputs, Tokens, to_tokens, within


def starting_stacks(net: Network, inputs: Tokens, tapes: Mapping[int, Inputs]) -> list[Tokens]:
    """Each stack's symbols under its padding. With lines the input comes later, so all are empty."""
    rows = len(inputs.ids)
    stacks = [Tokens(np.zeros((rows, 0), np.int16), np.zeros(rows, np.int64))] * len(net.stacks)
    for number, words in tapes.items():
        number = whole(number, "tapes")
        _require_free(net, number)
        stacks[2 * number - 1] = tokens = to_tokens(words, net.alphabet, where=f"tape {number}")
        if len(tokens.ids) != rows:
            raise TmnnError(f"expected {counted(rows, 'word')} for tape {number}, one for each input")
    if net.bits and any(((ids[:, :-1] == 0) & (ids[:, 1:] != 0)).any() for ids, _ in [inputs, *stacks]):
        raise TmnnError("these stacks hold bits, so a blank cannot lie on one", "pad only at the end")
    if net.lines:
        return stacks
    stacks[1] = inputs
    # This refuses symbols for a stack that has no neuron.
    net.padded(tuple(net.encoding.blank * bool(stack.lengths.any()) for stack in stacks))
    return [Tokens(_widened(ids, net.pad, 0), lengths + net.pad) for ids, lengths in stacks]


def load(
    net: Network, codes: Sequence[Codes], stacks: Sequence[Tokens], x0: Tensor
) -> tuple[Tensor, Store | None]:
    """The activations at tick 0, as [rows, neurons], and the memory."""
    x = x0.expand(len(stacks[0].ids), -1)
    if net.lines:
        return x, None
    loaded: dict[int, Array] = {}
    store = None
    if net.memory:
        chunks = _chunks(codes, stacks, net.memory.chunk)
        tops = list(chunks[0])
        loaded |= {module.pop: waiting for module, waiting in zip(net.memory.modules, chunks[1], strict=True)}
        store = Store.of(_like(x0, chunks[:1:-1]))
    else:
        present = [within(lengths, ids.shape[1]) for ids, lengths in stacks]
        tops = [code.values(stack.ids, at) for code, stack, at in zip(codes, stacks, present, strict=True)]
    loaded = {neurons[0]: top for neurons, top in zip(net.stacks, tops, strict=True) if neurons} | loaded
    neurons = torch.tensor(list(loaded), dtype=torch.long, device=x0.device)
    values = np.reshape(list(loaded.values()), (len(loaded), len(x)))
    return x.index_copy(1, neurons, _like(x0, values).T), store


def _chunks(codes: Sequence[Codes], stacks: Sequence[Tokens], size: int) -> Array:
    """[chunks, stacks, rows], from the top down. There are at least three, and the last is all blanks.

    Blanks at the bottom of a stack make no difference, so short stacks are filled up to the longest.
    """
    counts = [-(-stack.ids.shape[1] // size) for stack in stacks]
    rows = len(stacks[0].ids)
    chunks = np.empty((max(2, *counts) + 1, len(stacks), rows))
    for stack, (code, (ids, _), count) in enumerate(zip(codes, stacks, counts, strict=True)):
        cut = _widened(ids, 0, count * size - ids.shape[1]).reshape(rows * count, size)
        chunks[:count, stack] = code.values(cut).reshape(rows, count).T
        chunks[count:, stack] = code.values(np.zeros(size, np.int16))
    return chunks


def _widened(ids: Array, before: int, after: int) -> Array:
    wider = np.zeros((len(ids), before + ids.shape[1] + after), ids.dtype)
    wider[:, before : before + ids.shape[1]] = ids
    return wider


def _like(model: Tensor, values: Array) -> Tensor:
    # The type changes first, since not every device has float64.
    return torch.from_numpy(values.copy()).to(model.dtype).to(model.device)


def _require_free(net: Network, tape: int) -> None:
    if tape == 1:
        raise TmnnError("the first tape is given twice", "the input is what lies on tape 1")
    if not 1 <= tape <= net.tapes:
        raise TmnnError(f"there is no tape {tape}", f"this machine has {counted(net.tapes, 'tape')}")
    if tape == net.advice_tape:
        raise TmnnError(f"tape {tape} holds the advice", "compile the machine with other advice")
    if net.lines:
        raise TmnnError("input lines fill only the first tape", "leave out `tapes`")
