"""What a call of the module gives: tensors to compute a loss from, and the results that they stand for.

The tapes are read to the nearest symbol. A stack is a row of *numbers*, top first: the head's cell if other
neurons hold it, the sum of the stack's own neurons, and with memory the waiting chunk and then the stored
ones. Each number is read by itself (see `Codes`), and a 0 reads as nothing, so short rows end in zeros.

A *row* is one input of the call. Each tape is two stacks, left and right of the head. A *chunk* is a few
symbols as one number, in a net with memory modules. Output *lines* send the first tape out a symbol a tick,
and *advice* is a read-only tape held in one weight (see `ports`). A *doubt* is the reason why a row may not
be exact. A symbol's *id* is its place in the alphabet, and its *code*, `codes.of_id[id]`, is its digits as a
whole number below `codes.radix`. `like(t, a)` is `a` in the device and type of the tensor `t`.
`within(lengths, n)` is a mask of [rows, n] that is true in each row's first `length` places.
"""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from math import ceil, log2

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softsign

from tmnn.clip.floats.endings import End
from tmnn.clip.floats.terms import Array
from tmnn.clip.pytorch.batch import Call, widened
from tmnn.clip.pytorch.inputs import NO_SYMBOL, Codes, Inputs, lengths_of, to_ids, to_words, within
from tmnn.diagnostics import TmnnError, counted
from tmnn.model.advice import advice_stack, with_advice_counted
from tmnn.model.tapes import Result, Stop, tapes_of
from tmnn.model.torch_modules import like

VERDICTS = ("accept", "reject", "halt")


class Output:
    """Each tensor has a row for each input. `activations`, `verdicts` and `logits` have gradients.

    Those of the first tape are made when first used, since `run` needs none of them.
    """

    def __init__(self, call: Call, codes: Sequence[Codes]) -> None:
        """Read a finished call's tapes, verdicts and output lines, and note why any row is not exact.

        A row is `_between_steps` if it ran out of ticks, or was given up `patience` ticks after it may first
        have been rounded. Those are the last two values of `End`. Its `steps` are then unknown, which is -1.
        """
        net, endings, ends = call.net, call.endings, call.endings.reasons
        self._net, self._doubts, self._between_steps = net, call.doubts, ends >= End.TICK_LIMIT
        self._steps, self._ticks = np.where(self._between_steps, -1, endings.steps()), endings.ticks.copy()
        for row in np.flatnonzero(ends == End.GIVEN_UP).tolist():
            self._doubts[row] += f"; it was given up {endings.patience[row]:,} ticks later: raise `patience`"
        # `call.last` is each row's last activations, as [rows, neurons]. `call.heard` has, by row, the output
        # lines at each tick after the halt.
        self.activations, plain = call.last, _as_float64(call.last)
        self._line_words = {row: self._read_lines(row, plain[row], each) for row, each in call.heard.items()}
        self._stacks = [_Stack(call, plain, stack, each) for stack, each in enumerate(codes)]
        for row in np.flatnonzero(np.any([stack.is_unclear for stack in self._stacks], 0)).tolist():
            self._doubts.setdefault(row, "the tapes lie between symbols, and were read to the nearest")
        self._verdicts_and_states = self._read_verdicts_and_states(plain, ends)
        self._advice = _advice_digits(call, codes) if net.advice else ""

        is_exact = ~np.isin(np.arange(len(ends)), list(self._doubts))
        self.halted, self.exact = self._tensor(ends == End.HALT), self._tensor(is_exact)
        self.steps, self.ticks = self._tensor(self._steps), self._tensor(self._ticks)
        # `verdicts` is [rows, 3]: the sums of the halt neurons that accept, that reject, and that only halt.
        groups = ([halt.neuron for halt in net.halts if halt.verdict == each] for each in VERDICTS)
        self.verdicts = torch.stack([call.last[:, neurons].sum(1) for neurons in groups], dim=1)

    def __repr__(self) -> str:
        halted, exact = int(self.halted.sum()), int(self.exact.sum())
        return f"<Output of {counted(len(self.halted), 'run')}: {halted:,} halted, {exact:,} exact>"

    @cached_property
    def tokens(self) -> Tensor:
        """[rows, cells]: the first tape without the blanks at its ends, as token ids, padded with 0."""
        ids, is_cell = self._first_tape
        tokens = np.zeros((len(ids), is_cell.sum(1).max(initial=0)), np.int64)
        tokens[within(is_cell.sum(1), tokens.shape[1])] = ids[is_cell]
        return self._tensor(tokens)

    @cached_property
    def lengths(self) -> Tensor:
        return self._tensor(self._first_tape[1].sum(1))

    @cached_property
    def logits(self) -> Tensor:
        """[rows, cells, symbols], whose highest in each cell is that of `tokens`."""
        with torch.enable_grad():
            return self._logits(self.tokens.shape[1])

    def loss(self, answers: Inputs) -> Tensor:
        """The mean cross-entropy against these first tapes, over the cells that either of the two has."""
        wanted = to_ids(answers, self._net.alphabet, where="the answer")
        if len(wanted) != len(self.halted):
            raise TmnnError(f"expected {counted(len(self.halted), 'answer')}, one for each input")
        cells = max(1, self.tokens.shape[1], wanted.shape[1])
        # `wanted` is padded with NO_SYMBOL, which is -1. The clip and `widened` pad with 0, the blank,
        # instead.
        ids = widened(self._tensor(wanted.clip(min=0)).long(), cells)
        lengths = torch.maximum(self.lengths, self._tensor(lengths_of(wanted))).clamp(min=1)
        is_scored = torch.arange(cells, device=ids.device) < lengths[:, None]
        return cross_entropy(self._logits(cells)[is_scored], ids[is_scored])

    def results(self) -> list[Result]:
        """What `tmnn.run_each` gives, wherever a row is exact.

        Each row becomes a `Result`, with the word on any output lines as its first tape. A row that has a
        doubt is marked as inexact, with that as the reason.
        """
        net, blank, results = self._net, self._net.encoding.blank, []
        spelled = zip(*(stack.words() for stack in self._stacks), strict=True)
        columns = self._verdicts_and_states, self._steps.tolist(), self._ticks.tolist(), spelled
        for row, ((verdict, state), steps, ticks, stacks) in enumerate(zip(*columns, strict=True)):
            tapes, doubt = tapes_of(stacks, blank), self._doubts.get(row)
            if row in self._line_words:
                tapes = (self._line_words[row], *tapes[1:])
            # Between steps the stacks need not be the tapes. Only a row that is in doubt anyway shows them.
            if self._between_steps[row] and not doubt:
                tapes = ()
            known_steps = steps if steps >= 0 else None
            # `shown` gives a state that tmnn added the name of the author's state that it belongs to.
            result = Result(verdict, net.lowering.shown(state), known_steps, ticks, tapes, blank)
            if net.advice and not self._between_steps[row]:
                # This adds how many digits of advice were read, or gives the verdict that they ran out.
                result = with_advice_counted(result, stacks, net.advice.tape, self._advice)
            results.append(result.doubted(doubt))
        return results

    def _read_lines(self, row: int, at_halt: Array, heard: Array) -> str:
        """The word on a row's output lines. The ticks that it took are added to the row's count.

        `heard` is [ticks, lines], with the lines done, valid, and then one for each symbol. `at_halt` has the
        row's activations at its halt. A line counts as on from a half up. The row is marked as not exact
        unless the lines are clean 0s and 1s that name one symbol at a time, and `done` comes on only after
        the halt.
        """
        assert self._net.lines
        symbols, is_done = list(self._net.lines.data.values()), heard[-1, 0] >= 0.5
        self._ticks[row] += len(heard)
        # The tick at which `done` is on carries no symbol, so it is left out.
        valid, data = heard[: len(heard) - is_done, 1], heard[: len(heard) - is_done, 2:]
        spoken = data[valid >= 0.5]
        are_bits = np.isin([*valid, *spoken.flat], (0, 1)).all()
        ends_clearly = heard[-1, 0] == 1 and at_halt[self._net.lines.done] != 1
        if not (ends_clearly and are_bits) or (spoken.sum(1) != 1).any():
            self._doubts.setdefault(row, "the output lines carry no clear word")
        return "".join(map(symbols.__getitem__, spoken.argmax(1))) if symbols else ""

    def _read_verdicts_and_states(self, x: Array, ends: Array) -> list[tuple[Stop, str | None]]:
        """Each row's verdict and state, from its last activations in `x` and its `End` in `ends`.

        A row that halted takes both from its highest halt neuron. One at the limit of steps takes the state
        of its highest state neuron. Any other has the verdict LIMIT and no state.
        """
        net = self._net
        found: list[tuple[Stop, str | None]] = [(Stop.LIMIT, None)] * len(x)
        halts = x[:, [halt.neuron for halt in net.halts]]
        for row in np.flatnonzero(ends == End.HALT).tolist():
            halt = net.halts[halts[row].argmax()]
            found[row] = Stop(halt.verdict), halt.state
        if net.readout:
            # `readout.states` maps each neuron that marks the start of a step to the state that it shows.
            states, marks = list(net.readout.states.values()), x[:, list(net.readout.states)]
            for row in np.flatnonzero(ends == End.STEP_LIMIT).tolist():
                found[row] = Stop.LIMIT, states[marks[row].argmax()]
                if len({states[mark] for mark in np.flatnonzero(marks[row] == 1)}) != 1:
                    self._doubts.setdefault(row, "no one state is active, so the strongest was taken")
        return found

    @cached_property
    def _first_tape(self) -> tuple[Array, Array]:
        """The ids of the left stack reversed and then of the right one, as [rows, places], and a mask.

        The mask has the tape's cells: the places with a symbol, from the first that is not blank to the last.
        """
        # Each stack's numbers are looked up as ids, which are laid end to end, top first.
        left, right = (np.concatenate(stack.ids[stack.which.T], axis=1) for stack in self._stacks[:2])
        ids = np.hstack([left[:, ::-1], right])
        # The blank is 0, and NO_SYMBOL is -1.
        after_first = np.logical_or.accumulate(ids > 0, 1)
        before_last = np.logical_or.accumulate(ids[:, ::-1] > 0, 1)[:, ::-1]
        return ids, after_first & before_last & (ids != NO_SYMBOL)

    def _logits(self, cells: int) -> Tensor:
        """The first tape's logits, as [rows, cells, symbols]. Cells past its end get those of a blank."""
        (left, right), is_cell = self._stacks[:2], self._first_tape[1]
        scores = torch.cat([left.logits().flip(1), right.logits()], dim=1)
        # These are the logits of an exact blank, whose id is 0, as `_Stack.logits` would give them.
        blank = like(scores, -((right.codes.of_id - right.codes.of_id[0]) ** 2))
        logits = blank.repeat(len(scores), cells, 1)
        logits[self._tensor(within(is_cell.sum(1), cells))] = scores[self._tensor(is_cell)]
        return logits

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.activations.device)


class _Stack:
    """One stack at the end of a call, for all the rows.

    `_numbers` is [rows, numbers], and `which` indexes their distinct values. For each of those, `ids` has the
    nearest symbols, and `_errors` its distance from their exact value. A row `is_unclear` if it has an error.
    """

    def __init__(self, call: Call, plain: Array, stack: int, codes: Codes) -> None:
        """Gather the numbers, and read each to the nearest symbols. `plain` is `call.last` in float64."""
        net, x, neurons = call.net, call.last, list(call.net.stacks[stack])
        self._net, self.codes = net, codes
        # Until a run halts, other neurons may hold the head's cell. Their weighted sum is then the first
        # digit of its symbol less the blank's. `distances` says how far that is from each symbol's, by row.
        held = net.readout.held.get(stack, {}) if net.readout else {}
        is_held = (call.endings.reasons != End.HALT) & (stack in net.held)
        holders, factors = list(held), np.array(list(held.values()), float)
        digits = np.array([net.encoding.codes[symbol][0] for symbol in net.alphabet])
        distances = abs((plain[:, holders] @ factors)[:, None] - (digits - digits[0]))

        parts = [x[:, holders] @ like(x, factors / net.encoding.base), x[:, neurons].sum(1)]
        if net.memory:
            parts += [x[:, net.memory.modules[stack].pop], call.last_stored[:, stack]]
        self._numbers = torch.column_stack(parts)
        # The first two columns need only their gradients. The cell's value is that of its nearest symbol, and
        # the sum is taken again, since the module's own type might round it.
        values = _as_float64(self._numbers)
        values[:, 0] = is_held * codes.values(distances.argmin(1)[:, None])
        values[:, 1] = plain[:, neurons].sum(1)
        # Chunks repeat, so each distinct one is read once.
        self.which = np.searchsorted(distinct := np.unique(values), values)
        self.ids, self._errors = codes.nearest(distinct, _depth(call, codes))
        self.is_unclear = (self._errors != 0)[self.which].any(1) | (is_held & (distances.min(1) != 0))

    def words(self) -> list[str]:
        """This stack's symbols in each row, top first, without bottom chunks that are blank in every row."""
        which = self.which
        if self._net.memory:
            is_written = (self.ids.max(1)[which] > 0).any(0)
            which = which[:, : np.flatnonzero(is_written).max(initial=0) + 1]
        # `to_words(indices, texts)` joins the texts that each row indexes. So each distinct number is spelled
        # once, and those spellings then spell each row.
        return to_words(which, to_words(self.ids, self._net.alphabet))

    def logits(self) -> Tensor:
        """[rows, places, symbols]: minus the squared distance from each place's digit to each symbol's code.

        Its digit is its nearest symbol's code, plus the error of the number that holds it, scaled to its
        depth there. That shift is squashed to under a half, so the nearest symbol keeps the highest logit.
        """
        # Half a float would overflow at the scale of a deep cell.
        numbers = self._numbers.to(torch.promote_types(self._numbers.dtype, torch.float32)).nan_to_num()
        # The difference is 0, but it has the numbers' gradient.
        errors = like(numbers, self._errors[self.which]) + (numbers - numbers.detach())
        scales = like(numbers, self.codes.radix ** np.arange(1.0, self.ids.shape[1] + 1))
        shifts, of_id = softsign(2 * errors[..., None] * scales) / 2, self.codes.of_id
        distances = like(numbers, of_id[self.ids[self.which], None] - of_id) + shifts[..., None]
        return -(distances.flatten(1, 2) ** 2)


def _as_float64(tensor: Tensor) -> Array:
    """A copy in numpy. Noise may have made anything of a value, but it is read as one from 0 to 1."""
    return tensor.detach().cpu().double().nan_to_num().clamp(0, 1).numpy()


def _depth(call: Call, codes: Codes) -> int:
    """The most symbols in one number: a chunk, or as many as the bits of the call's type reach into."""
    memory = call.net.memory
    return memory.chunk if memory else ceil(call.exactness.significant_bits / log2(codes.radix))


def _advice_digits(call: Call, codes: Sequence[Codes]) -> str:
    """The advice as a string, read to the nearest symbols from the present value of its weight."""
    net = call.net
    assert net.advice
    tape, source, target = astuple(net.advice)
    # The weight from the neuron `source` to `target` is the advice's value under `net.pad` blanks, each of
    # which multiplies it by `shrink`.
    value = _as_float64(call.matrix[target, source, None]) / float(net.encoding.shrink) ** net.pad
    ids, _ = codes[advice_stack(tape)].nearest(value, _depth(call, codes[0]))
    return to_words(ids, net.alphabet)[0]
