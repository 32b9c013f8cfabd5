"""Running a robust net, and telling from its neurons' bits what the run has done.

A *tick* updates every neuron once, and the word arrives a symbol a tick, on an input *line* for each symbol.
The `layout` (see `layout.py`) says which neurons mark a step, a state and a halt, and which hold the cells. A
*register* is the cells of one stack, or of one tape, which is stored as a *ring* with the head at cell 0. A
cell holds a binary *code*: `FRESH` = 0 if it is not in use, and from `BLANK` = 1 on for the symbols. A bit of
it is set if one of its neurons, its *slots*, is on. A *stream* has no registers, and only shows the symbol
last written.

`stacks` are the tapes as strings, tops first. Stack 2t is what lies left of tape t's head, and 2t + 1 is the
rest, so the input word is stack 1.

Whatever computes the ticks hands them to a `BitReader`: numpy, PyTorch or an ONNX runtime. So all three give
the same results, and the proof has one way of reading to cover.

`RobustRun` computes them in numpy, from a state of zeros, with the word on the input lines. The lines carry
only the first tape from the head on. Anything else that a run starts with, to the left of the head or on
further tapes, is put straight into the cells after the first tick.

If the weights have a margin (see `margin`), then at every tick they are sure to give the bits of the integer
circuit that they round to. So a long run goes on with that circuit, in C. Any other weights are ticked in
floats to the end.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice, repeat

import numpy as np

from tmnn.diagnostics import counted
from tmnn.kernel import kernel_name
from tmnn.model.lowering import Lowering, StepCounter
from tmnn.model.runs import Run, Runnable
from tmnn.model.tapes import Configuration, Progress, Result, Stacks, Stop, UndecodableError, Verdict, halves
from tmnn.stock.cells import Bits, CellState, Reals, Weights
from tmnn.stock.robust.layout import BLANK, FRESH, TICKS_TO_LOAD, BitLayout
from tmnn.stock.robust.margin import analyse

_TICKS_AT_ONCE = 64
# So many ticks cost about as much as finding the circuit. They also mean that the tests of `check` try the
# real weights, and not only the circuit on which its proof rests.
_TICKS_IN_FLOATS = 512


class BitReader:
    """Follows a run from which neurons are on at each tick, and decodes its configurations and its result.

    `ending` is None until the run ends. `stacks` are those that the run started from, and supply a stream's
    unread input.

    One step as the machine's author wrote it may have been *lowered* to a chain of plain rules, through
    *inner* states (see `model/lowering.py`). The neuron `step` comes on for each rule. `_counter` counts both
    `rules` and the author's `steps`, and each count is −1 until the first step begins.
    """

    def __init__(self, layout: BitLayout, lowering: Lowering, stacks: Stacks) -> None:
        self._layout, self._stacks = layout, stacks
        self._endings = np.array(layout.endings, np.int64)
        self.tick, self._counter = 0, StepCounter(lowering, stacks)
        # These are the inner states, each with its neuron.
        self._inner = [(state, neuron) for state, neuron in layout.states.items() if state in lowering.inner]
        # This is the result as the last allowed step began, kept while inner states may still lead to a halt.
        self._at_limit: Result | None = None
        self.ending: Stop | None = None
        # This is the last tick by which the next step must begin, or the run ends as `undecodable`. Step 0
        # waits a tick for each symbol that fits in the cells. A stream has none, and does not wait.
        self._deadline = TICKS_TO_LOAD + min(len(stacks[1]), layout.cells or 0)
        # These are the neurons as the latest step began, at `_step_tick`, and as the run ended.
        self._at_step = self._at_end = np.zeros(len(layout.names), bool)
        self._step_tick = 0
        # For a stream, these are the codes of the symbols that the head has left behind, in order.
        self._written: list[int] = []
        # This gives the code in a stream's one cell, from the bytes of its neurons. Few of those ever occur.
        self._code_in = cache(lambda bits: layout.held(np.frombuffer(bits, bool)).item())

    @property
    def steps(self) -> int:
        return max(self._counter.steps, 0)

    def take(self, ticks: Bits, max_steps: int) -> None:
        """Follow these further ticks, as [ticks, neurons], until the run ends.

        Only the ticks that begin a step or end the run need a look. A run ends at a halt, at a full register,
        at `max_steps`, or when no step begins by the deadline.
        """
        if self.ending:
            return
        first, ends = self.tick + 1, np.asarray(ticks[:, self._endings].any(axis=1))
        for row in np.flatnonzero(ends | ticks[:, self._layout.step]).tolist():
            if first + row > self._deadline:
                break
            bits = ticks[row].copy()
            # This is None in any of the author's own states, and `_counter` takes that as the start of a
            # step.
            inner_state = next((state for state, neuron in self._inner if bits[neuron]), None)
            if self._counter.steps == max_steps and not (ends[row] and self._layout.halts_on(bits)):
                # The steps are used up. But inner states may still lead to a halt without completing another
                # step, so the result is saved, and the run goes on until it is clear that they do not.
                self.tick = self._step_tick
                self._at_limit = self._at_limit or self.result()
                if ends[row] or self._counter.begins_step(inner_state):
                    self.ending = Stop.LIMIT
                    return
            if ends[row]:
                self._at_end, self.tick = bits, first + row
                self.ending = Stop.HALT if self._layout.halts_on(bits) else Stop.MEMORY
                return
            self._counter.arrive(inner_state)
            self._at_step, self._step_tick = bits, first + row
            self._deadline = self._step_tick + self._layout.ticks_per_step
            # A stream's head has left a symbol behind unless the neuron `stayed` says that the last rule did
            # not move. Nothing has been written when step 0 begins.
            if self._layout.memory == "stream" and self._counter.rules and not bits[self._layout.stayed]:
                self._written.append(self._code_in(bits.tobytes()))
        self.tick = min(first - 1 + len(ticks), self._deadline)
        self.ending = Stop.UNDECODABLE if self.tick == self._deadline else None

    def verdict(self) -> Verdict:
        return self._layout.halts_on(self._at_end)[0].verdict

    def configuration(self) -> Configuration:
        """The state and the stacks as the last step began. It raises if the neurons stand for none."""
        layout = self._layout
        if self.ending == Stop.UNDECODABLE:
            raise UndecodableError("the net has neither halted nor begun a step in time")
        states = [state for state, neuron in layout.states.items() if self._at_step[neuron]]
        if len(states) != 1:
            raise UndecodableError(f"{len(states)} state neurons are on")
        if self.ending == Stop.HALT and [halt.state for halt in layout.halts_on(self._at_end)] != states:
            raise UndecodableError("the halt neuron of another state is on")
        registers = layout.held(self._at_step).tolist()
        if layout.memory == "stream":
            stacks = self._of_stream(registers[0])
        elif layout.memory == "rings":
            stacks = [half for ring in registers for half in self._of_ring(ring)]
        else:
            stacks = list(map(self._word, registers))
        return Configuration(states[0], tuple(stacks)).trimmed(layout.alphabet[0])

    def _of_stream(self, last_written: list[int]) -> list[str]:
        """A stream's tape as its left and right stack: what it has written, and what it has not passed.

        `last_written` has the code in its one cell.
        """
        left, unread = self._stacks[0], self._stacks[1][len(self._written) :]
        # The last step did not move, so the head is on the symbol that it wrote.
        if self._counter.rules > 0 and self._at_step[self._layout.stayed]:
            unread = self._word(last_written) + unread[1:]
        return [self._word(reversed(self._written)) + left, unread]

    def _of_ring(self, ring: list[int]) -> list[str]:
        """A ring's tape as its left and right stack.

        `ring` has the code of each cell. The fresh cells, apart from cell 0, must be one stretch, which parts
        the tape's ends. With `.` for a fresh cell, `cd..ab` is the tape `abcd` with the head on `c`, and
        gives the stacks `ba` and `cd`.
        """
        fresh = [cell for cell, code in enumerate(ring) if cell and code == FRESH]
        if not fresh or len(fresh) != fresh[-1] - fresh[0] + 1:
            raise UndecodableError("a ring does not show where its tape ends")
        return [self._word(ring[: fresh[-1] : -1]), self._word(ring[: fresh[0]])]

    def _word(self, codes: Iterable[int]) -> str:
        """The symbols that have these codes. A fresh cell reads as a blank."""
        try:
            return "".join([self._layout.alphabet[max(code, BLANK) - BLANK] for code in codes])
        except IndexError:
            raise UndecodableError("a cell holds the code of no symbol") from None

    def result(self) -> Result:
        """How the run ended. If the ticks ran out first, the verdict is `limit`."""
        blank, has_begun = self._layout.alphabet[0], self._counter.steps >= 0
        if self._at_limit and self.ending == Stop.LIMIT:
            return self._at_limit
        if not (has_begun or self.ending):
            return Result(Stop.LIMIT, None, None, self.tick, (), blank)
        try:
            # With edited weights a ring may only seem to be full, so decoding comes before that verdict.
            reached = self.configuration() if has_begun or self.ending != Stop.MEMORY else None
        except UndecodableError as fault:
            return Result.undecodable(fault.at(self.tick), self.tick, blank)
        if reached is None or self.ending == Stop.MEMORY:
            what, cells = "a stack" if self._layout.memory == "stacks" else "a tape", self._layout.cells or 0
            why = f"after {counted(self.steps, 'step')} {what} needs more than {counted(cells, 'cell')}"
            error = f"{why}; compile with a larger --cells"
            return Result(Stop.MEMORY, None, self.steps, self.tick, (), blank, error)
        verdict = self.verdict() if self.ending == Stop.HALT else Stop.LIMIT
        # `named` replaces a state that lowering added by the name that the user is shown for it.
        return self._counter.lowering.named(Result.reached(verdict, reached, self.steps, self.tick, blank))


class RobustRun(BitReader, Run):
    """A reader that computes its own ticks."""

    tick: int

    def __init__(
        self, model: Runnable, weights: Weights, layout: BitLayout, stacks: Stacks, progress: Progress | None
    ) -> None:
        super().__init__(layout, model.lowering, stacks)
        self._progress, self._bits = progress, _bit_states(weights, layout, stacks)
        # The net itself reports a word that is too long, but not symbols put straight into its cells.
        if layout.cells and any([stacks[0], *stacks[2:]]) and _cells_needed(layout, stacks) > layout.cells:
            self.ending = self.stop = Stop.MEMORY

    def _advance(self, ticks: int, max_steps: int) -> None:
        """Compute so many more ticks, and follow them. `stop` tells callers of a halt or a full register."""
        # Edited weights may overflow. Then nothing decodes, which is reported.
        with np.errstate(all="ignore"):
            bits = b"".join(islice(self._bits, ticks))
        self.take(np.frombuffer(bits, bool).reshape(ticks, -1), max_steps)
        self.stop = self.ending if self.ending in (Stop.HALT, Stop.MEMORY) else None
        if self._progress:
            self._progress(self.steps, self.tick)

    def seek(self, step: int, max_steps: int) -> bool:
        """Tick until this step has begun or the run has ended. False means a halt or a full register."""
        while self._counter.steps < step and not self.ending:
            # At most one step begins in a tick, so this cannot pass the one that is sought.
            self._advance(min(step - self._counter.steps, _TICKS_AT_ONCE), step)
        # This is True of an `undecodable` run too, so that the caller asks for `configuration`, which raises.
        return not self.stop

    def finish(self, max_steps: int) -> Result:
        while not self.ending:
            # `seek` may have gone past `max_steps` already, and `take` stops only at exactly its limit.
            self._advance(_TICKS_AT_ONCE, max(max_steps, self.steps))
        return self.result()


def hidden_states(weights: Weights, layout: BitLayout, stacks: Stacks) -> Iterator[Reals]:
    """The hidden values after each tick of a run, without end.

    The first tick has the start line on. Then the word, which is stack 1, arrives a symbol a tick.
    """
    lines = layout.lines(stacks[1])
    state = weights.tick(weights.zeros(), lines[0])
    if layout.cells:
        _place(state, layout, stacks, weights.cell.level)
    for line in chain(lines[1:], repeat(None)):
        yield state.h
        state = weights.tick(state, line)


def _bit_states(weights: Weights, layout: BitLayout, stacks: Stacks) -> Iterator[bytes]:
    """Which neurons are on after each tick, without end. A neuron takes a byte.

    The first ticks are in floats. If the kernel in C is there and the weights have a margin, the rest are
    ticks of their circuit. Otherwise the floats go on.
    """
    in_floats = ((h > 0).tobytes() for h in hidden_states(weights, layout, stacks))
    for bits in islice(in_floats, _TICKS_IN_FLOATS):
        yield bits
    if kernel_name() == "native" and (analysis := analyse(weights)):
        from tmnn.kernel.native import tick_circuit

        # The edges are a target and a weight each, in the order of their sources, and `starts` has the first
        # of each source. With a margin, a row's weights add up to less than 2²⁴, so the sums fit in 32 bits.
        circuit, order = analysis.circuit, np.argsort(analysis.circuit.columns)
        edges = np.column_stack([circuit.rows, circuit.values])[order].astype(np.int32).tobytes()
        starts = np.searchsorted(circuit.columns[order], range(len(bits) + 1)).astype(np.int32).tobytes()
        fed = [row.tobytes() for row in circuit.fed().clip(-(2**30), 2**30).astype(np.int32)]
        # `fed` has, for each input line, what that line and the biases add to each neuron. Its last row is
        # for no line, as after the word.
        for line in chain(layout.lines(stacks[1])[_TICKS_IN_FLOATS:], repeat(-1)):
            yield (bits := tick_circuit(edges, starts, fed[line], bits))
    yield from in_floats


def _place(state: CellState, layout: BitLayout, stacks: Stacks, level: float) -> None:
    """Switch on, in `state`, the first slots of every symbol that does not arrive on the input lines.

    `level` is the hidden value of a neuron that is on.
    """
    for stack, word in enumerate(stacks):
        # Stack 1 is the word on the input lines.
        if stack == 1 or not word:
            continue
        register, cells = stack, np.arange(len(word))
        if layout.memory == "rings":
            # An odd stack is a tape's right half, from cell 0 on. An even one runs back from cell -1.
            register, cells = stack // 2, cells if stack % 2 else -1 - cells
        # `holders` is [register, cell, bit, slot]. `is_set` has the bits of each symbol's code, lowest first.
        first_slots = layout.holders[register, cells, :, 0]
        is_set = layout.codes(word)[:, None] >> np.arange(first_slots.shape[1]) & 1 == 1
        state.h[first_slots[is_set]] = level


def _cells_needed(layout: BitLayout, stacks: Stacks) -> int:
    """The most cells that any one register needs for these stacks. A tape's head takes one even if blank."""
    if layout.memory == "stacks":
        return max(map(len, stacks))
    return max(len(left) + max(len(right), 1) for left, right in halves(stacks))
