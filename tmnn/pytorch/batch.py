"""A batch runs ahead for a stretch of ticks, which are then examined together.

Asking after every tick whether a run has ended would cost more than a small net's tick, and would keep a GPU
waiting. So a run may go a little past its end. Its ending is then taken from the stretch at the right tick,
and its column is dropped. The rules for ending are those of `engines.run`, except that a neuron which marks
a step or a halt counts as 1 from a half up.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tmnn.engines.endings import most_output_ticks
from tmnn.floats.terms import Array
from tmnn.levels.network import Network
from tmnn.pytorch.layout import NetLayout
from tmnn.pytorch.lines import OutputLines
from tmnn.pytorch.memory import Store, stored_then
from tmnn.pytorch.rounding import RoundingWatch, Watch
from tmnn.pytorch.ticks import MOST_ACTIVATIONS, Stretch

NEVER = 2**61
_FEWEST_TICKS = 8


class End(IntEnum):
    """A run halts, or would take a step too many, or runs out of ticks without doing either."""

    NOT_YET = 0
    HALT = 1
    LIMIT = 2
    LATE = 3


class HaltedRows(NamedTuple):
    """Some rows of the batch where they ended: [rows, units], and their memory as `stored_then` gives it."""

    rows: Tensor
    x: Tensor
    stored: Tensor | None


class Allowance(NamedTuple):
    """A run may take `steps`. Once it is not exact, it has only its row's `patience` in ticks left."""

    steps: int
    patience: Array


class LiveRows:
    """`x` and `store` have a column for each run that is still going, and `rows` says which those are.

    The other arrays have an entry for every row. `doubts` says why a row is not exact. Of two snapshots of a
    row, the later one counts.
    """

    def __init__(
        self,
        net: Network,
        layout: NetLayout,
        rounding: RoundingWatch,
        watch: Watch | None,
        allowance: Allowance,
        delays: Array,
    ) -> None:
        self._net, self._layout, self._rounding, self._watch = net, layout, rounding, watch
        self._max_steps, self._patience = min(allowance.steps, NEVER), allowance.patience
        self.delays, count = delays, len(delays)
        self._due = delays + min(net.pace.ticks_for(allowance.steps), NEVER)
        self._given_up_at, self._begun = np.full(count, NEVER), np.zeros(count, np.int64)
        self.tick, self.rows = -1, np.arange(count)
        self.ends, self.end_ticks, self.steps = (np.zeros(count, np.int64) for _ in range(3))
        self.doubts: dict[int, str] = {}
        self.snapshots: list[HaltedRows] = []
        self.lines = OutputLines(net.lines, layout, count) if net.lines else None
        self.last_ticks = np.zeros(count, np.int64)
        self.x: Tensor
        self.store: Store | None

    def doubt(self, rows: Array, tick: int, reason: str) -> None:
        """These rows are not exact from this tick on. Only a row's first reason is kept."""
        rows = rows[self._given_up_at[rows] == NEVER]
        self._given_up_at[rows] = tick + self._patience[rows]
        self.doubts.update(dict.fromkeys(rows.tolist(), reason))

    def prepare(self, most_ticks: int) -> int:
        """Make room for the next stretch, and give its length. It is short at first, for short runs' sake."""
        ticks = max(1, min(most_ticks, max(_FEWEST_TICKS, self.tick), MOST_ACTIVATIONS // self.x.numel()))
        if self.store and self._net.memory:
            self.store = self.store.with_room(ticks, self._net.memory.chunk)
        return ticks

    def examine(self, stretch: Stretch) -> None:
        """Take in the states that follow the last one examined, and drop the runs that end among them."""
        states, rows = stretch.states.detach(), self.rows
        marks, halts, stray = self._signals(states)
        begins, halted = marks >= 0.5, halts >= 0.5
        unclear = (marks != begins) | (halts != halted)
        begun_before = self._begun[rows]
        self._begun[rows] = begun = begun_before + begins.sum(0, dtype=np.int16)

        first, self.tick = self.tick + 1, self.tick + len(states)
        given_up_at = self._given_up_at[rows]
        eventful = halted.any(0) | (begun > self._max_steps) | (self.ends[rows] == End.HALT)
        eventful |= np.minimum(self._due[rows], given_up_at) <= self.tick
        eventful |= (unclear | (stray != 0)).any(0) & (given_up_at == NEVER)
        going = np.ones(len(rows), bool)
        if len(columns := np.flatnonzero(eventful)):
            counts = begun_before[columns] + begins[:, columns].cumsum(0)
            events = _Events(
                halt=_first(halted[:, columns], first),
                limit=_first(begins[:, columns] & (counts == self._max_steps + 1), first),
                over=_first(counts > self._max_steps + 1, first),
                rounded=_first(stray[:, columns] != 0, first),
                unclear=_first(unclear[:, columns], first),
            )
            going[columns] = self._settle(stretch, columns, counts, events) == NEVER

        self.x, self.store = stretch.states[-1], stretch.store
        if not going.all():
            kept = self._index(np.flatnonzero(going), states)
            self.rows, self.x = rows[going], self.x.index_select(1, kept)
            self.store = self.store and self.store.keeping(kept)

    def _signals(self, states: Tensor) -> Array:
        """For each tick and run: the highest mark of a step, the highest halt, and any sign of rounding."""
        marks, halts = _highest(states[:, self._layout.marks]), _highest(states[:, self._layout.halts])
        strays = self._watch.strays(states) if self._watch else torch.zeros_like(marks)
        together = torch.stack([marks, halts, strays]).cpu()
        return (together.float() if together.itemsize < 4 else together).numpy()

    def _settle(self, stretch: Stretch, columns: Array, counts: Array, events: "_Events") -> Array:
        """Record what happened to these runs, and give the tick at which each is over, or NEVER."""
        rows, first = self.rows[columns], self.tick + 1 - len(counts)
        doubted = np.minimum(events.rounded, events.unclear)
        given_up_at = np.minimum(self._given_up_at[rows], doubted + self._patience[rows])
        due = np.minimum(self._due[rows], given_up_at)
        stop = np.minimum(np.minimum(events.halt, events.over), np.where(due <= self.tick, due, NEVER))
        # A run whose output lines are speaking has halted already, and no limit on its steps can end it.
        running = self.ends[rows] != End.HALT
        stopped, is_halt = running & (stop < NEVER), stop == events.halt
        is_late = stopped & ~is_halt & (stop != events.over)

        # Only the next step shows whether the limit was reached, so the tapes there are kept till then.
        for end, chosen, ticks in [
            (End.LIMIT, running & (events.limit < stop), events.limit),
            (End.HALT, stopped & is_halt, stop),
            (End.LATE, is_late, stop),
        ]:
            if len(places := np.flatnonzero(chosen)):
                self.ends[rows[places]], self.end_ticks[rows[places]] = end, ticks[places]
                self.steps[rows[places]] = counts[ticks[places] - first, places] - 1
                self._take_snapshot(stretch, ticks[places] - first, columns[places])

        over = self._listen(stretch.states.detach(), columns, stop) if self.lines else stop
        for place in np.flatnonzero((doubted < NEVER) & (doubted <= over)).tolist():
            tick, row = int(doubted[place]), rows[place : place + 1]
            if tick == events.rounded[place]:
                self.doubt(row, tick, f"{self._rounding.type_name} may have rounded from tick {tick:,} on")
            else:
                self.doubt(row, tick, f"at tick {tick:,}, a step or a halt is marked with neither 0 nor 1")
        for row in rows[is_late & (stop == given_up_at)].tolist():
            self.doubts[row] += f"; it was given up {self._patience[row]:,} ticks later: raise `patience`"
        return over

    def _listen(self, states: Tensor, columns: Array, stop: Array) -> Array:
        """A run with lines goes on after its halt, until they are done or overdue."""
        assert self.lines
        over, signals, first = stop.copy(), self.lines.signals(states), self.tick + 1 - len(states)
        for place in np.flatnonzero(self.ends[self.rows[columns]] == End.HALT).tolist():
            row = self.rows[columns[place], None]
            halt = self.end_ticks[row].item()
            start, due = max(halt + 1, first), halt + most_output_ticks(self._rounding.significant_bits)
            end, clear = self.lines.listen(
                row.item(), signals[columns[place], start - first : due + 1 - first]
            )
            over[place] = start + end if end is not None else due if due <= self.tick else NEVER
            self.last_ticks[row] = over[place]
            if not clear or (end is None and due <= self.tick):
                self.doubt(row, start, "the output lines carry no clear word")
        return over

    def _take_snapshot(self, stretch: Stretch, ticks: Array, columns: Array) -> None:
        (states, tops, store), stored = stretch, None
        rows, when, where = (self._index(each, states) for each in (self.rows[columns], ticks, columns))
        if store and tops is not None:
            modules = tops.shape[1]
            stored = stored_then(store, tops, states[:, modules : 2 * modules], when, where)
        self.snapshots.append(HaltedRows(rows, states[when, :, where], stored))

    @staticmethod
    def _index(values: Array, beside: Tensor) -> Tensor:
        return torch.from_numpy(values).to(beside.device)


class _Events(NamedTuple):
    """For some runs, the first tick of a stretch at which each of these happens, or NEVER.

    `limit` is where the step after the last allowed would begin, and `over` where that step is done.
    """

    halt: Array
    limit: Array
    over: Array
    rounded: Array
    unclear: Array


def _first(happens: Array, first_tick: int) -> Array:
    return np.where(happens.any(0), first_tick + happens.argmax(0), NEVER)


def _highest(values: Tensor) -> Tensor:
    """From [ticks, units, runs] to [ticks, runs]. The highest of no units is 0."""
    return values.amax(1) if values.shape[1] else values.sum(1)
