"""From a batch of words to its first activations and memory, as `ClipNet.load` does for one word.

A batch is a list of words, or a matrix of token ids with a row for each. A symbol's id is its place in the
alphabet. The blank comes first, and a tape has endless blanks after its word, so the id 0 is also the
padding that users see. Here a row is padded with NO_SYMBOL, so that it shows its own length. Everything works
on whole arrays, since loading word by word would take longer than a small net's run.

Each tape is two stacks, and a stack is one number whose digits are its symbols, top first (see `encoding`).
It is loaded into the first of the neurons `net.stacks[stack]`. Some nets instead have input *lines*, which
bring the word in a symbol a tick. Others have *memory modules*, which store all but the top of a stack in
*chunks* of a few symbols, and pass the next one up through a *pop neuron* (see `ports`).
"""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from tmnn import limits
from tmnn.clip.encoding import Encoding, whole_number
from tmnn.clip.floats.batch import RunBatch
from tmnn.clip.floats.memory import Store
from tmnn.clip.floats.terms import Array
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError, counted, listed, shorten
from tmnn.model.inputs import Input
from tmnn.model.tapes import nfc, require_alphabet, whole
from tmnn.model.torch_modules import like

Inputs: TypeAlias = Iterable[str] | Tensor | Array
Lengths: TypeAlias = Sequence[int] | Tensor | Array

# In place of a symbol's id, past the end of a stack.
NO_SYMBOL = -1
# No float64 has a bit this far after the point, so deeper symbols do not change a value.
_DEEPEST = 1_075
_LARGEST_RADIX = 2**52


def to_ids(
    inputs: Inputs, alphabet: Sequence[str], lengths: Lengths | None = None, where: str = "the input"
) -> Array:
    """Words or ids as [rows, cells], checked against the alphabet. An error calls them `where`."""
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise TypeError(f"expected a list of words or a tensor of token ids, not {shorten(repr(inputs))}")
    if isinstance(inputs, Tensor) or (isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "UO"):
        return _of_ids(_whole_numbers(inputs, "token ids"), lengths, alphabet)
    if lengths is not None:
        raise TmnnError("words have their own lengths", "give `lengths` only with token ids")
    return _of_words(list(map(nfc, inputs)), alphabet, where)


def to_words(ids: Array, alphabet: Sequence[str]) -> list[str]:
    """A word for each row of ids. NO_SYMBOL is -1, so it picks the empty string that is added last."""
    return list(map("".join, np.array([*alphabet, ""], object)[ids].tolist()))


def lengths_of(ids: Array) -> Array:
    return np.asarray(np.count_nonzero(ids != NO_SYMBOL, axis=1))


def within(lengths: Array, cells: int) -> Array:
    """For each row and each cell, whether the cell comes before the row's length."""
    return np.arange(cells, dtype=np.int32) < lengths.astype(np.int32)[:, None]


def _of_words(words: list[str], alphabet: Sequence[str], where: str) -> Array:
    """The words' ids, as [rows, cells]. They are looked up at once, as one array of code points."""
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
        # This raises the error that names the first unknown symbol.
        row = int((ids < 0).any(1).argmax())
        require_alphabet(words[row], alphabet, f"{where} in row {row}")
    return np.where(within(lengths, longest), ids, NO_SYMBOL)


def _of_ids(ids: Array, lengths: Lengths | None, alphabet: Sequence[str]) -> Array:
    """Ids that a user gave, checked. Without `lengths`, a row ends after its last id other than 0."""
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
    is_symbol = within(counts, cells)
    if (is_unknown := is_symbol & ((ids < 0) | (ids >= len(alphabet)))).any():
        row, cell = np.argwhere(is_unknown)[0]
        hint = f"the ids count from 0 along {listed(alphabet)}; pad with 0, or give `lengths`"
        raise TmnnError(f"no symbol has the id {ids[row, cell]}, which is at [{row}, {cell}]", hint)
    return np.where(is_symbol, ids, NO_SYMBOL)


def _whole_numbers(values: Lengths, what: str) -> Array:
    """The values as an int64 array. Floats and booleans are refused, in an error that calls them `what`."""
    tensor = torch.as_tensor(values if isinstance(values, Tensor) else np.array(values), device="cpu")
    if tensor.numel() and (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool):
        raise TypeError(f"expected whole numbers as {what}, not {tensor.dtype}")
    return tensor.long().numpy()


class Codes:
    """Turns symbols into the value of one stack, and any value back into the nearest symbols.

    Take a symbol's digits together as one whole number, its *code*, below a *radix*. A stack whose top has
    the code c then has the value (c + rest) / radix, where the rest is the value of the stack below it. In
    base 8 with the codes 1, 3 and 5 the rest is at most 5/7, so 8 times a value lies in 1 to 1.71, 3 to 3.71
    or 5 to 5.71, or is 0 for an empty stack. A value that noise has put into a gap is read as the nearer
    side.

    Left and right stacks have codes of their own, since they meet a symbol's digits in opposite orders.
    """

    def __init__(self, encoding: Encoding, stack: int) -> None:
        """Work out `of_id`, the code of each symbol id, and the thresholds by which `nearest` decodes."""
        # Each symbol takes `width` digits in this `base`.
        if encoding.base**encoding.width > _LARGEST_RADIX:
            raise TmnnError("no float can hold even one of this net's symbols", "`tmnn run` is exact")
        self.radix = float(encoding.base**encoding.width)
        digits = (encoding.digits(symbol, stack) for symbol in encoding.alphabet)
        self.of_id = np.array([whole_number(each, encoding.base) for each in digits], np.float64)

        # The choices at each depth, in rising order. The code 0 ends the stack, unless a symbol has it.
        self._ids = np.argsort(self.of_id)
        self._codes = self.of_id[self._ids]
        # `highest` is the most that radix times a value can be with each code on top: the rest is then the
        # largest code, repeated for ever.
        highest = self._codes + self._codes[-1] / (self.radix - 1)
        if self._codes[0]:
            self._ids = np.append(NO_SYMBOL, self._ids)
            self._codes, highest = np.append(0, self._codes), np.append(0, highest)
        # Each border lies in the middle of the gap between one code's range of values and the next's.
        self._borders = (highest[:-1] + self._codes[1:]) / 2

    def values(self, ids: Array) -> Array:
        """The value of the stacks along the last axis, top first. NO_SYMBOL picks a last code of 0."""
        codes = np.append(self.of_id, 0).take(ids[..., :_DEEPEST])
        return np.asarray(codes @ self.radix ** -np.arange(1.0, codes.shape[-1] + 1))

    def nearest(self, values: Array, depth: int) -> tuple[Array, Array]:
        """Decode stack values to their nearest symbols, one level at a time from the top.

        The result is the ids of each value's top `depth` symbols, as [values, depth] with NO_SYMBOL past the
        end of a stack, and how far each value lies above the exact value of those symbols.
        """
        ids = np.full((len(values), depth), NO_SYMBOL, np.int16)
        # `remainder` is each value less the symbols read so far. `has_symbol` is false once its stack has
        # ended.
        remainder, has_symbol = values.copy(), values != 0
        for level in range(depth):
            # Scaling brings this level's code before the point. `_borders` has the thresholds between
            # neighbouring codes, so `choices` indexes the nearest code in `_codes`, and its symbol in `_ids`.
            scale = self.radix ** (level + 1)
            choices = np.searchsorted(self._borders, remainder * scale, side="right")
            has_symbol &= (self._ids[choices] != NO_SYMBOL) & (remainder != 0)
            ids[has_symbol, level] = self._ids[choices[has_symbol]]
            remainder -= has_symbol * self._codes[choices] / scale
        return ids, remainder


class Loader:
    """Makes the state at tick 0 of one net. `codes` has those of each stack."""

    def __init__(self, net: ClipNet) -> None:
        self._net, self.codes = net, [Codes(net.encoding, stack) for stack in range(len(net.stacks))]

    def stacks(self, inputs: Array, tapes: Mapping[int, Inputs]) -> list[Array]:
        """The ids on each stack, top first, beginning with the `net.pad` blanks that the net expects.

        Tape n is the stacks 2n - 2 and 2n - 1, left and right of the head. Its word goes on the right one.

        `inputs` has the first tape's ids, and `tapes` maps the number of a further tape, from 2, to its
        words.
        """
        net, rows = self._net, len(inputs)
        # `whole` refuses a key that is no integer, and calls it "tapes" in the error.
        further = {whole(n, "tapes"): to_ids(tapes[n], net.alphabet, where=f"tape {n}") for n in tapes}
        # This trial load, of a single symbol on each tape with the head at 0, is only for its errors. It
        # refuses a tape that the net lacks, or that the caller may not fill.
        symbol = net.alphabet[-1]
        net.load(Input.of(symbol * bool(inputs.size), 0, dict.fromkeys(further, symbol)).stacks_for(net))
        stacks = [inputs[:, :0]] * len(net.stacks)
        for number, ids in {1: inputs, **further}.items():
            if len(ids) != rows:
                raise TmnnError(f"expected {counted(rows, 'word')} for tape {number}, one for each input")
            # The blank has the id 0, so this looks for a blank that is followed by another symbol.
            if net.bits and ((ids[:, :-1] == 0) & (ids[:, 1:] > 0)).any():
                raise TmnnError("these stacks hold bits, so a blank cannot lie on one", "pad only at the end")
            stacks[2 * number - 1] = ids
        return [np.pad(ids, [(0, 0), (net.pad, 0)]) for ids in stacks]

    def batch(self, stacks: Sequence[Array], x0: Tensor) -> RunBatch:
        """A batch at tick 0: the initial activations `x0` for each row, with the `stacks` loaded.

        Each stack is ids as [rows, cells]. Any memory is in numpy. `like(x, …)` makes a tensor of the type
        and device of `x`. A `RunBatch` takes the activations, the modules' `Store` if any, and the words to
        feed in later if there are input lines. With input lines no stack is loaded.
        """
        net, x = self._net, x0[:, None].repeat(1, rows := len(stacks[0]))
        if net.lines:
            return RunBatch(net, x, None, to_words(stacks[1][:, net.pad :], net.alphabet))
        if not net.memory:
            for neurons, codes, ids in zip(net.stacks, self.codes, stacks, strict=True):
                # A stack may have no neurons at all, and the slice is then empty.
                x[list(neurons[:1])] = like(x, codes.values(ids))
            return RunBatch(net, x, None, ())
        # Each stack is cut into as many chunks as the longest has, but at least two, and then one more of
        # blanks. Blanks at the bottom of a stack make no difference. `chunks` has their values, top first.
        size, modules = net.memory.chunk, net.memory.modules
        counts = [ceil(ids.shape[1] / size) for ids in stacks]
        chunks = np.empty((max(2, *counts) + 1, len(stacks), rows))
        for stack, (codes, ids, count) in enumerate(zip(self.codes, stacks, counts, strict=True)):
            # Clipping turns NO_SYMBOL into the blank, and more blanks fill up the last chunk.
            cut = np.pad(ids.clip(min=0), [(0, 0), (0, -ids.shape[1] % size)]).reshape(rows * count, size)
            chunks[:count, stack] = codes.values(cut).reshape(rows, count).T
            chunks[count:, stack] = codes.values(np.zeros(size, int))
            # The top chunk goes into the stack's neuron, and the second into its module's pop neuron.
            x[list(net.stacks[stack][:1])], x[modules[stack].pop] = like(x, chunks[:2, stack])
        # The modules store the other chunks, bottom first. The lowest is the blanks that an empty module
        # gives, and `Store.of` is told how many lie above that.
        return RunBatch(net, x, Store.of(net, chunks[:1:-1].copy(), len(chunks) - 3), ())
