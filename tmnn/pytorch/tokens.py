"""A batch of inputs is a list of words, or a matrix of token ids with a row for each.

A symbol's id is its place in the alphabet. The blank comes first, and a tape has endless blanks after its
word, so the id 0 is also the padding.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, listed, shorten
from tmnn.floats.terms import Array
from tmnn.levels.tapes import nfc, require_alphabet

Inputs: TypeAlias = Iterable[str] | Tensor | Array
Lengths: TypeAlias = Sequence[int] | Tensor | Array


class Tokens(NamedTuple):
    """`ids` is [rows, cells], and is 0 from each row's length on."""

    ids: Array
    lengths: Array


def to_tokens(
    inputs: Inputs, alphabet: Sequence[str], lengths: Lengths | None = None, where: str = "the input"
) -> Tokens:
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise TypeError(f"expected a list of words or a tensor of token ids, not {shorten(repr(inputs))}")
    if isinstance(inputs, Tensor) or (isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "UO"):
        return _of_ids(_whole_numbers(inputs, "token ids"), lengths, alphabet)
    if lengths is not None:
        raise TmnnError("words have their own lengths", "give `lengths` only with token ids")
    return _of_words(list(map(nfc, inputs)), alphabet, where)


def to_words(tokens: Tokens, alphabet: Sequence[str]) -> list[str]:
    rows = zip(tokens.ids.tolist(), tokens.lengths.tolist(), strict=True)
    return ["".join(map(alphabet.__getitem__, ids[:length])) for ids, length in rows]


def within(lengths: Array, cells: int) -> Array:
    """For each row and each cell, whether the cell comes before the row's length."""
    return np.arange(cells, dtype=np.int32) < lengths.astype(np.int32)[:, None]


def _of_words(words: list[str], alphabet: Sequence[str], where: str) -> Tokens:
    lengths = np.array(list(map(len, words)), np.int64)
    longest = int(lengths.max(initial=0))
    limits.INPUT_SYMBOLS.enforce(longest)
    limits.TAPE_CELLS.enforce(longest * len(words))
    padded = "".join([word.ljust(longest, alphabet[0]) for word in words])
    points = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), "<u4")
    # The table's last entry stands for all the code points beyond it.
    id_of_point = np.full(ord(max(alphabet)) + 2, -1, np.int16)
    id_of_point[list(map(ord, alphabet))] = range(len(alphabet))
    ids = id_of_point.take(points, mode="clip").reshape(len(words), longest)
    if ids.min(initial=0) < 0:
        row = int((ids < 0).any(1).argmax())
        require_alphabet(words[row], alphabet, f"{where} in row {row}")
    return Tokens(ids, lengths)


def _of_ids(ids: Array, lengths: Lengths | None, alphabet: Sequence[str]) -> Tokens:
    if ids.ndim != 2:
        hint = "for a single input, add an axis in front"
        raise TmnnError(f"expected token ids of the shape [rows, cells], not {list(ids.shape)}", hint)
    rows, cells = ids.shape
    limits.INPUT_SYMBOLS.enforce(cells)
    if lengths is None:
        counts = ((ids != 0) * np.arange(1, cells + 1)).max(1, initial=0)
    else:
        counts = _whole_numbers(lengths, "lengths")
        if counts.shape != (rows,) or ((counts < 0) | (counts > cells)).any():
            raise TmnnError(f"expected {counted(rows, 'length')}, from 0 to {cells:,}")
        ids = ids * within(counts, cells)
    if (strangers := (ids < 0) | (ids >= len(alphabet))).any():
        row, cell = np.argwhere(strangers)[0]
        hint = f"the ids count from 0 along {listed(alphabet)}; pad with 0, or give `lengths`"
        raise TmnnError(f"no symbol has the id {ids[row, cell]}, which is at [{row}, {cell}]", hint)
    return Tokens(ids, counts)


def _whole_numbers(values: Lengths, what: str) -> Array:
    tensor = torch.as_tensor(values if isinstance(values, Tensor) else np.array(values), device="cpu")
    if tensor.numel() and (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool):
        raise TypeError(f"expected whole numbers as {what}, not {tensor.dtype}")
    return tensor.long().numpy()
