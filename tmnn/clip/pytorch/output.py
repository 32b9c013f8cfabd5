"""What a call of the module gives: tensors to compute a loss from, and the results that they stand for.

The tapes are read to the nearest symbol. A stack is a row of *numbers*, top first: the head's cell if other
neurons hold it, the sum of the stack's own neurons, and with memory the waiting chunk and then the stored
ones. Each number is read by itself (see `Codes`), and a 0 reads as nothing, so short rows end in zeros.
"""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from math import ceil, log2
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softsign

from tmnn.clip.floats.endings import End
from tmnn.clip.floats.terms import Array
from tmnn.clip.pytorch.batch import TensorBatch, widened
from tmnn.clip.pytorch.inputs import NO_SYMBOL, Inputs, to_tokens
from tmnn.diagnostics import TmnnError, counted
from tmnn.model.advice import advice_stack, with_advice_counted
from tmnn.model.tapes import InexactResult, Result, Stacks, Stop, tapes_of

VERDICTS = ("accept", "reject", "halt")


class Output:
    """Each tensor has a row for each input. They are made when first used, since `run` needs none of them.

    `activations`, `verdicts` and `logits` have gradients.
    """

    def __init__(self, batch: TensorBatch) -> None:
        """Read a finished batch's tapes, verdicts and output lines, and note why any row is not exact.

        A row is `_between_steps` if it ran out of ticks or was given up. Its count of steps is then -1, for
        unknown.
        """
        net, endings = batch.layout.net, batch.endings
        self._net, self._ends, self._doubts = net, endings.reasons, batch.doubts
        self._halted, self._between_steps = self._ends == End.HALT, self._ends >= End.TICK_LIMIT
        self._steps, self._ticks = np.where(self._between_steps, -1, endings.steps()), endings.ticks.copy()
        for row in np.flatnonzero(self._ends == End.GIVEN_UP).tolist():
            self._doubts[row] += f"; it was given up {endings.patience[row]:,} ticks later: raise `patience`"
        self._line_words = {row: self._read_lines(row, heard) for row, heard in batch.heard.items()}
        self.activations = batch.layout.to_rows(batch.last.T)
        self._tapes = _Tapes(batch, self.activations, ~self._halted)
        for row in np.flatnonzero(self._tapes.unclear).tolist():
            self._doubts.setdefault(row, "the tapes lie between symbols, and were read to the nearest")
        self._verdicts_and_states = self._read_verdicts_and_states()
        self._advice = _advice_digits(batch) if net.advice else ""

    def __repr__(self) -> str:
        rows = len(self._ends)
        halted, exact = self._halted.sum(), rows - len(self._doubts)
        return f"<Output of {counted(rows, 'run')}: {halted:,} halted, {exact:,} exact>"

    @cached_property
    def tokens(self) -> Tensor:
        """[rows, cells]: the first tape without the blanks at its ends, as token ids, padded with 0."""
        tape = self._tapes.first
        ids = np.zeros((len(self._ends), tape.places.max(initial=-1) + 1), np.int64)
        ids[tape.rows, tape.places] = tape.ids
        return self._tensor(ids)

    @cached_property
    def lengths(self) -> Tensor:
        return self._tensor(np.bincount(self._tapes.first.rows, minlength=len(self._ends)))

    @cached_property
    def logits(self) -> Tensor:
        """[rows, cells, symbols], whose highest in each cell is that of `tokens`."""
        with torch.enable_grad():
            return self._tapes.logits(self.tokens.shape[1])

    @cached_property
    def verdicts(self) -> Tensor:
        """[rows, 3]: the sums of the halt neurons that accept, that reject, and that only halt."""
        groups = ([halt.neuron for halt in self._net.halts if halt.verdict == each] for each in VERDICTS)
        with torch.enable_grad():
            return torch.stack([self.activations[:, neurons].sum(1) for neurons in groups], dim=1)

    @cached_property
    def halted(self) -> Tensor:
        return self._tensor(self._halted)

    @cached_property
    def exact(self) -> Tensor:
        return self._tensor(~np.isin(np.arange(len(self._ends)), list(self._doubts)))

    @cached_property
    def steps(self) -> Tensor:
        """The machine steps that each run took, or -1 where that is not known."""
        return self._tensor(self._steps)

    @cached_property
    def ticks(self) -> Tensor:
        return self._tensor(self._ticks)

    def loss(self, answers: Inputs) -> Tensor:
        """The mean cross-entropy against these first tapes, over the cells that either of the two has."""
        wanted = to_tokens(answers, self._net.alphabet, where="the answer")
        if len(wanted.ids) != len(self._ends):
            raise TmnnError(f"expected {counted(len(self._ends), 'answer')}, one for each input")
        cells = max(1, self.tokens.shape[1], wanted.ids.shape[1])
        ids = widened(self._tensor(wanted.ids).long(), cells)
        lengths = torch.maximum(self.lengths, self._tensor(wanted.lengths)).clamp(min=1)
        is_scored = torch.arange(cells, device=ids.device) < lengths[:, None]
        return cross_entropy(self._tapes.logits(cells)[is_scored], ids[is_scored])

    def results(self) -> list[Result]:
        """What `tmnn.run_each` gives, wherever a row is exact.

        Each row becomes a `Result`, with the word on any output lines as its first tape. A row that has a
        doubt becomes an `InexactResult`, with that as the reason.
        """
        net, blank, results = self._net, self._net.encoding.blank, []
        columns = self._verdicts_and_states, self._steps.tolist(), self._ticks.tolist(), self._tapes.stacks()
        for row, ((verdict, state), steps, ticks, stacks) in enumerate(zip(*columns, strict=True)):
            tapes, doubt = tapes_of(stacks, blank), self._doubts.get(row)
            if row in self._line_words:
                tapes = (self._line_words[row], *tapes[1:])
            # Between steps the stacks need not be the tapes. Only a row that is in doubt anyway shows them.
            if self._between_steps[row] and not doubt:
                tapes = ()
            known_steps = steps if steps >= 0 else None
            result = Result(verdict, net.lowering.shown(state), known_steps, ticks, tapes, blank)
            if net.advice and not self._between_steps[row]:
                result = with_advice_counted(result, stacks, net.advice.tape, self._advice)
            results.append(InexactResult.of(result, doubt) if doubt else result)
        return results

    def _read_lines(self, row: int, heard: Array) -> str:
        """The word on a row's output lines. The ticks that it took are added to the row's count.

        `heard` is [ticks, lines], with the lines done, valid, and then one for each symbol. A line counts as
        on from a half up. The row is marked as not exact unless the lines are clean 0s and 1s that name one
        symbol at a time.
        """
        assert self._net.lines
        symbols, is_done = list(self._net.lines.data.values()), heard[-1, 0] >= 0.5
        self._ticks[row] += len(heard)
        # The tick at which `done` is on carries no symbol, so it is left out.
        valid, data = heard[: len(heard) - is_done, 1], heard[: len(heard) - is_done, 2:]
        spoken = data[valid >= 0.5]
        are_bits = np.isin([*valid, *spoken.flat], (0, 1)).all()
        if heard[-1, 0] != 1 or not are_bits or (spoken.sum(1) != 1).any():
            self._doubts.setdefault(row, "the output lines carry no clear word")
        return "".join(map(symbols.__getitem__, spoken.argmax(1))) if symbols else ""

    def _read_verdicts_and_states(self) -> list[tuple[Stop, str | None]]:
        """Each row's verdict and state, from its highest halt neuron, or state neuron at the step limit."""
        net, x = self._net, self._tapes.plain
        found: list[tuple[Stop, str | None]] = [(Stop.LIMIT, None)] * len(x)
        halts = x[:, [halt.neuron for halt in net.halts]]
        for row in np.flatnonzero(self._halted).tolist():
            halt = net.halts[halts[row].argmax()]
            found[row] = Stop(halt.verdict), halt.state
        if net.readout:
            states, marks = list(net.readout.states.values()), x[:, list(net.readout.states)]
            for row in np.flatnonzero(self._ends == End.STEP_LIMIT).tolist():
                found[row] = Stop.LIMIT, states[marks[row].argmax()]
                if len({states[mark] for mark in np.flatnonzero(marks[row] == 1)}) != 1:
                    self._doubts.setdefault(row, "no one state is active, so the strongest was taken")
        return found

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.activations.device)


class _FirstTape(NamedTuple):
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
    """One stack, for all the rows. `numbers` is [rows, numbers], and `which` indexes their distinct values.

    For each distinct value, `ids` has the nearest symbols and `errors` its distance from their exact value.
    """

    numbers: Tensor
    which: Array
    ids: Array
    errors: Array


class _Tapes:
    """The stacks of a finished batch. `x` is [rows, neurons]. Rows `in_mid_run` hold the head's cell apart.

    `unclear` says for each row whether any number was not exactly the value of the symbols read from it.
    """

    def __init__(self, batch: TensorBatch, x: Tensor, in_mid_run: Array) -> None:
        self._net, self._codes, self._x = (net := batch.layout.net), batch.layout.codes, x
        # The most symbols that one number can hold.
        self._depth = net.memory.chunk if net.memory else _symbols_in_a_float(batch)
        self.plain, self.unclear = _as_float64(x), np.zeros(len(x), bool)
        self._stacks = [self._read(stack, batch.last_stored, in_mid_run) for stack in range(len(net.stacks))]

    def _read(self, stack: int, stored: Tensor, in_mid_run: Array) -> _ReadStack:
        """Gather this stack's numbers for every row, and read each to the nearest symbols."""
        net, x, neurons = self._net, self._x, list(self._net.stacks[stack])
        cell, nearest_cell = self._held_cell(stack, in_mid_run)
        parts = [cell[:, None], x[:, neurons].sum(1, keepdim=True)]
        if net.memory:
            parts += [x[:, net.memory.modules[stack].pop, None], stored[:, stack]]
        numbers = torch.cat(parts, dim=1)
        values = _as_float64(numbers)
        # The sum is taken again, since the module's own type might round it.
        # Column 0 is the head's cell, and column 1 the sum of the stack's neurons.
        values[:, 0], values[:, 1] = nearest_cell, self.plain[:, neurons].sum(1)
        # Chunks repeat, so each distinct one is read once.
        distinct = np.unique(values)
        which = np.searchsorted(distinct, values)
        ids, errors = self._codes[stack].nearest(distinct, self._depth)
        if errors.any():
            self.unclear |= (errors != 0)[which].any(1)
        return _ReadStack(numbers, which, ids, errors)

    def _held_cell(self, stack: int, in_mid_run: Array) -> tuple[Tensor, Array]:
        """For each row, the value of the head's cell as a stack of one symbol, where other neurons hold that
        cell.

        It is given twice: as a tensor with the neurons' gradient, and as the exact value of the nearest
        symbol. Both are 0 if this stack has no such cell. A row whose neurons match no symbol is marked
        `unclear`.
        """
        net, x = self._net, self._x
        weights = net.readout.held.get(stack) if net.readout else None
        if weights is None or not in_mid_run.any():
            return x.new_zeros(len(x)), np.zeros(len(x))
        neurons, factors = list(weights), list(weights.values())
        # The weighted sum of the neurons is the symbol's first digit less the blank's. `distances` is [rows,
        # symbols], and says how far that sum is from each symbol's.
        first_digits = np.array([net.encoding.codes[symbol][0] for symbol in net.alphabet])
        offsets = self.plain[:, neurons] @ factors
        distances = abs(offsets[:, None] - (first_digits - first_digits[0]))
        self.unclear |= in_mid_run & (distances.min(1) != 0)
        cell = (x[:, neurons] * x.new_tensor(factors)).sum(1) / net.encoding.base
        return cell, in_mid_run * self._codes[stack].values(distances.argmin(1)[:, None])

    def stacks(self) -> list[Stacks]:
        """Each row's stacks, without the chunks at their bottom that are blank in every row."""
        each_stack = []
        for stack in self._stacks:
            # Each distinct number is spelled once, and `which` then picks the spellings of each row's
            # numbers.
            spellings = np.array(_spelled(stack.ids, self._net.alphabet), object)
            which = stack.which
            if self._net.memory:
                written = (stack.ids.max(1)[which] > 0).any(0)
                which = which[:, : np.flatnonzero(written).max(initial=0) + 1]
            each_stack.append(list(map("".join, spellings[which].tolist())))
        return list(zip(*each_stack, strict=True))

    @cached_property
    def first(self) -> _FirstTape:
        """Every row's first tape: its left stack reversed, then its right one, without the outer blanks."""
        left, right = (
            stack.ids[stack.which].reshape(len(self._x), stack.which.shape[1] * self._depth)
            for stack in self._stacks[:2]
        )
        ids = np.hstack([left[:, ::-1], right])
        # The blank is 0 and NO_SYMBOL is -1. A cell is kept if it lies from the first written one to the
        # last.
        written = ids > 0
        after_first = np.logical_or.accumulate(written, 1)
        before_last = np.logical_or.accumulate(written[:, ::-1], 1)[:, ::-1]
        rows, at = np.nonzero(after_first & before_last & (ids != NO_SYMBOL))
        # `rows` is sorted, so this numbers the cells of each row from 0.
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        # Side 0 is the left stack and side 1 the right. A cell's distance from the top of its stack is split
        # into the number that holds it and its depth within that number.
        sides = at >= left.shape[1]
        numbers, depths = np.divmod(np.where(sides, at - left.shape[1], left.shape[1] - 1 - at), self._depth)
        kept_ids = ids[rows, at].astype(np.int64)
        return _FirstTape(rows, places, kept_ids, sides.astype(np.int64), numbers, depths)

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

        # Every cell starts with the logits of a blank, and the cells of each stack are then written over
        # them.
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


def _as_float64(tensor: Tensor) -> Array:
    """A copy in numpy. Noise may have made anything of a value, but it is read as one from 0 to 1."""
    return tensor.detach().cpu().double().nan_to_num().clamp(0, 1).numpy()


def _spelled(ids: Array, alphabet: Sequence[str]) -> list[str]:
    """A word for each row of ids. NO_SYMBOL is -1, so it picks the empty string that is added last."""
    symbols = np.array([*alphabet, ""], object)
    return list(map("".join, symbols[ids].tolist()))


def _symbols_in_a_float(batch: TensorBatch) -> int:
    """How many symbols the significant bits of the batch's type reach into, rounded up."""
    return ceil(batch.exactness.significant_bits / log2(batch.layout.codes[0].radix))


def _advice_digits(batch: TensorBatch) -> str:
    """The digits that the advice weight holds now."""
    net = batch.layout.net
    assert net.advice
    tape, source, target = astuple(net.advice)
    value = _as_float64(batch.weights[target, source, None]) / float(net.encoding.shrink) ** net.pad
    ids, _ = batch.layout.codes[advice_stack(tape)].nearest(value, _symbols_in_a_float(batch))
    return _spelled(ids, net.alphabet)[0]
