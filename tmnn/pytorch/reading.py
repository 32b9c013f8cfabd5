"""The tapes of a finished batch, read to the nearest symbol.

A stack is a row of numbers, top first: the head's cell if other neurons hold it, the sum of the stack's own
neurons, and with memory the waiting chunk and then the stored ones. Each number is read by itself (see
`codes`), and a 0 reads as nothing, so rows of unequal lengths are filled with zeros.
"""

from collections.abc import Sequence
from functools import cached_property
from math import ceil, log2
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, softsign

from tmnn.floats.terms import Array
from tmnn.levels.network import Network
from tmnn.levels.tapes import Stacks
from tmnn.pytorch.codes import NO_SYMBOL, Codes


class FirstTape(NamedTuple):
    """The first tapes without the blanks at their ends, as one list of cells for the whole batch.

    Each cell has a row and a place in it, a symbol's id, and its origin: the side of the head, which number
    of that stack, and how deep in that number.
    """

    rows: Array
    places: Array
    ids: Array
    sides: Array
    numbers: Array
    depths: Array


class _ReadStack(NamedTuple):
    """`ids` and `errors` are for each distinct value. `which` is the value of each of the rows' `numbers`."""

    numbers: Tensor
    which: Array
    ids: Array
    errors: Array


class Tapes:
    """`x` is [rows, neurons] and `stored` is [rows, stacks, depth]. Rows `in_mid_run` have cells held apart.

    `unclear` says for each row whether any number was not exactly the value of the symbols read from it.
    """

    def __init__(
        self,
        net: Network,
        codes: Sequence[Codes],
        x: Tensor,
        stored: Tensor | None,
        in_mid_run: Array,
        bits: int,
    ) -> None:
        self._net, self._codes, self._x = net, codes, x
        self._depth = net.memory.chunk if net.memory else ceil(bits / log2(codes[0].radix))
        self._plain, self.unclear = as_float64(x), np.zeros(len(x), bool)
        self._stacks = [self._read(stack, stored, in_mid_run) for stack in range(len(net.stacks))]

    def _read(self, stack: int, stored: Tensor | None, in_mid_run: Array) -> _ReadStack:
        net, x, neurons = self._net, self._x, list(self._net.stacks[stack])
        cell, nearest_cell = self._held_cell(stack, in_mid_run)
        parts = [cell[:, None], x[:, neurons].sum(1, keepdim=True)]
        if net.memory and stored is not None:
            parts += [x[:, net.memory.modules[stack].pop, None], stored[:, stack]]
        numbers = torch.cat(parts, dim=1)
        values = as_float64(numbers)
        # The sum is taken again, since the module's own type might round it.
        values[:, 0], values[:, 1] = nearest_cell, self._plain[:, neurons].sum(1)
        # Chunks repeat, so each distinct one is read once.
        distinct = np.unique(values)
        which = np.searchsorted(distinct, values)
        ids, errors = self._codes[stack].nearest(distinct, self._depth)
        if errors.any():
            self.unclear |= (errors != 0)[which].any(1)
        return _ReadStack(numbers, which, ids, errors)

    def _held_cell(self, stack: int, in_mid_run: Array) -> tuple[Tensor, Array]:
        """The head's cell as a stack of one symbol, or 0: as the neurons give it, and the nearest that is."""
        net, x = self._net, self._x
        weights = net.readout.held.get(stack) if net.readout else None
        if weights is None or not in_mid_run.any():
            return x.new_zeros(len(x)), np.zeros(len(x))
        neurons, factors = list(weights), list(weights.values())
        first_digits = np.array([net.encoding.codes[symbol][0] for symbol in net.alphabet])
        offsets = self._plain[:, neurons] @ factors
        distances = abs(offsets[:, None] - (first_digits - first_digits[0]))
        self.unclear |= in_mid_run & (distances.min(1) != 0)
        cell = (x[:, neurons] * x.new_tensor(factors)).sum(1) / net.encoding.base
        return cell, in_mid_run * self._codes[stack].values(distances.argmin(1)[:, None])

    def stacks(self) -> list[Stacks]:
        """Each row's stacks, without the chunks at their bottom that are blank in every row."""
        each_stack = []
        for stack in self._stacks:
            pieces = np.array(spelled(stack.ids, self._net.alphabet), object)
            which = stack.which
            if self._net.memory:
                written = (stack.ids.max(1)[which] > 0).any(0)
                which = which[:, : np.flatnonzero(written).max(initial=0) + 1]
            each_stack.append(list(map("".join, pieces[which].tolist())))
        return list(zip(*each_stack, strict=True))

    @cached_property
    def first(self) -> FirstTape:
        left, right = (
            stack.ids[stack.which].reshape(len(self._x), self._cells(stack)) for stack in self._stacks[:2]
        )
        ids = np.hstack([left[:, ::-1], right])
        written = ids > 0
        after_first = np.logical_or.accumulate(written, 1)
        before_last = np.logical_or.accumulate(written[:, ::-1], 1)[:, ::-1]
        rows, at = np.nonzero(after_first & before_last & (ids != NO_SYMBOL))
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sides = at >= left.shape[1]
        numbers, depths = np.divmod(np.where(sides, at - left.shape[1], left.shape[1] - 1 - at), self._depth)
        return FirstTape(
            rows, places, ids[rows, at].astype(np.int64), sides.astype(np.int64), numbers, depths
        )

    def _cells(self, stack: _ReadStack) -> int:
        return int(stack.which.shape[1] * self._depth)

    def logits(self, cells: int) -> Tensor:
        """[rows, cells, symbols]: minus the squared distance from each cell's digit to each symbol's code.

        A cell's digit is its nearest symbol's code, plus the error of the number that holds it, scaled to the
        cell's depth. That shift is squashed to under a half, so the nearest symbol keeps the highest logit.
        """
        tape, x = self.first, self._x
        # Half a float would overflow at the scale of a deep cell.
        dtype = torch.promote_types(x.dtype, torch.float32)

        def tensor(values: Array) -> Tensor:
            made = torch.from_numpy(values)
            return (made.to(dtype) if made.is_floating_point() else made).to(x.device)

        logits = -(tensor(self._codes[1].of_id - self._codes[1].of_id[0]) ** 2).repeat(len(x), cells, 1)
        for side, (stack, codes) in enumerate(zip(self._stacks[:2], self._codes, strict=False)):
            rows, places, ids, _, numbers, depths = (each[tape.sides == side] for each in tape)
            held = stack.numbers[tensor(rows), tensor(numbers)].to(dtype).nan_to_num()
            # The difference is 0, but it has the number's gradient.
            errors = tensor(stack.errors[stack.which[rows, numbers]]) + (held - held.detach())
            shifts = softsign(2 * errors * tensor(codes.radix ** (depths + 1.0))) / 2
            distances = tensor(codes.of_id[ids, None] - codes.of_id) + shifts[:, None]
            logits = logits.index_put((tensor(rows), tensor(places)), -(distances**2))
        return logits


def widened(tensor: Tensor, size: int) -> Tensor:
    """With zeros added along the last axis, up to this size."""
    return pad(tensor, (0, size - tensor.shape[-1]))


def as_float64(tensor: Tensor) -> Array:
    """A copy in numpy. Noise may have made anything of a value, but it is read as one from 0 to 1."""
    return tensor.detach().cpu().double().nan_to_num().clamp(0, 1).numpy()


def spelled(ids: Array, alphabet: Sequence[str]) -> list[str]:
    # NO_SYMBOL picks the last of these.
    symbols = np.array([*alphabet, ""], object)
    return list(map("".join, symbols[ids].tolist()))
