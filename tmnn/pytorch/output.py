"""What a call of the module gives: tensors to compute a loss from, and the results that they stand for."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from math import ceil, log2
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from tmnn.diagnostics import TmnnError, counted
from tmnn.floats.terms import Array
from tmnn.levels.advice import advice_stack, with_advice_counted
from tmnn.levels.network import Network
from tmnn.levels.tapes import InexactResult, Result, Verdict, tapes_of
from tmnn.pytorch.batch import End, LiveRows
from tmnn.pytorch.codes import Codes
from tmnn.pytorch.layout import Orders
from tmnn.pytorch.reading import Tapes, as_float64, spelled, widened
from tmnn.pytorch.tokens import Inputs, to_tokens

VERDICTS = ("accept", "reject", "halt")
Ending = Verdict | Literal["limit"]


class Output:
    """Each tensor has a row for each input. They are made when first used, since `run` needs none of them.

    `activations`, `verdicts` and `logits` have gradients.
    """

    def __init__(
        self,
        net: Network,
        codes: Sequence[Codes],
        orders: Orders,
        batch: LiveRows,
        weights: Tensor,
        bits: int,
    ) -> None:
        self._net, self._ends, self._doubts = net, batch.ends, batch.doubts
        x, stored = _final_states(batch)
        self.activations = orders.to_rows(x.T)
        self._halted = halted = batch.ends == End.HALT
        self._tapes = Tapes(net, codes, self.activations, stored, ~halted, bits)
        self._doubt(self._tapes.unclear, "the tapes lie between symbols, and were read to the nearest")
        self._endings = self._read_endings()

        # A net that has fallen behind its pace may have stopped marking its steps, so their count is unknown.
        per_step, extra = (float(min(part, 2**62)) for part in net.pace)
        on_time = batch.end_ticks <= batch.delays + extra + batch.steps * per_step
        self._steps = np.where((halted & on_time) | (batch.ends == End.LIMIT), batch.steps, -1)
        self._ticks = np.where(halted, batch.last_ticks, batch.end_ticks) if batch.lines else batch.end_ticks
        self._said = batch.lines.said if batch.lines else None
        self._advice = _advice_in(net, codes, weights, bits) if net.advice else ""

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
        """It is -1 where a result has None."""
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
        counts = torch.arange(cells, device=ids.device) < lengths[:, None]
        return cross_entropy(self._tapes.logits(cells)[counts], ids[counts])

    def results(self) -> list[Result]:
        """What `tmnn.run_each` gives, wherever a row is exact."""
        net, blank, results = self._net, self._net.encoding.blank, []
        each = zip(
            self._ends.tolist(), self._endings, self._steps.tolist(), self._ticks.tolist(), strict=True
        )
        for row, ((end, (verdict, state), steps, ticks), stacks) in enumerate(
            zip(each, self._tapes.stacks(), strict=True)
        ):
            tapes, doubt = tapes_of(stacks, blank), self._doubts.get(row)
            if self._said and end == End.HALT:
                tapes = (self._said[row], *tapes[1:])
            # Between steps the stacks need not be the tapes. Only a row that is in doubt anyway shows them.
            if end == End.LATE and not doubt:
                tapes = ()
            result = Result(verdict, state, steps if steps >= 0 else None, ticks, tapes, blank)
            if net.advice and end != End.LATE:
                result = with_advice_counted(result, stacks, net.advice.tape, self._advice)
            results.append(InexactResult.of(result, doubt) if doubt else result)
        return results

    def _read_endings(self) -> list[tuple[Ending, str | None]]:
        """Each row's verdict and state, from the highest of the neurons that tell them."""
        net, x = self._net, self.activations.detach()
        endings: list[tuple[Ending, str | None]] = [("limit", None)] * len(x)
        if len(rows := np.flatnonzero(self._halted)):
            of_halts = [(halt.verdict, halt.state) for halt in net.halts]
            highest = as_float64(x[:, [halt.neuron for halt in net.halts]]).argmax(1).tolist()
            for row in rows.tolist():
                endings[row] = of_halts[highest[row]]
        if net.readout and len(rows := np.flatnonzero(self._ends == End.LIMIT)):
            states, marks = list(net.readout.states.values()), as_float64(x[:, list(net.readout.states)])
            for row in rows.tolist():
                endings[row] = ("limit", states[marks[row].argmax()])
                if len({states[mark] for mark in np.flatnonzero(marks[row] == 1)}) != 1:
                    self._doubts.setdefault(row, "no one state is active, so the strongest was taken")
        return endings

    def _doubt(self, where: Array, reason: str) -> None:
        for row in np.flatnonzero(where).tolist():
            self._doubts.setdefault(row, reason)

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.activations.device)


def _final_states(batch: LiveRows) -> tuple[Tensor, Tensor | None]:
    """Every row's last snapshot: its units, and its memory."""
    snapshots, x = batch.snapshots, batch.x
    if not snapshots:
        return x.new_zeros(0, len(x)), None
    rows = torch.cat([snapshot.rows for snapshot in snapshots]).numpy(force=True)
    latest = np.zeros(len(batch.ends), np.int64)
    np.maximum.at(latest, rows, np.arange(len(rows)))
    index = torch.from_numpy(latest).to(x.device)
    x = torch.cat([snapshot.x for snapshot in snapshots]).index_select(0, index)
    stored = [snapshot.stored for snapshot in snapshots if snapshot.stored is not None]
    if not stored:
        return x, None
    depth = max(each.shape[-1] for each in stored)
    return x, torch.cat([widened(each, depth) for each in stored]).index_select(0, index)


def _advice_in(net: Network, codes: Sequence[Codes], weights: Tensor, bits: int) -> str:
    """The digits that the advice weight holds now."""
    assert net.advice
    tape, source, target = astuple(net.advice)
    code = codes[advice_stack(tape)]
    value = as_float64(weights[target, source, None]) / float(net.encoding.shrink) ** net.pad
    return spelled(code.nearest(value, ceil(bits / log2(code.radix))).ids, net.alphabet)[0]
