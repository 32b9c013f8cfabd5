"""Running a batch of inputs in a floating-point type, each for as long as it is certainly exact.

The net runs ahead for some ticks, and these are then examined together: a call of numpy's costs more than a
small net's tick.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.floats.endings import Ending, PrecisionError, Reader, Reason, out_of_precision
from tmnn.floats.guard import Guard
from tmnn.floats.memory import Modules, Stored
from tmnn.floats.terms import Array, Terms
from tmnn.floats.ticks import Ticker
from tmnn.levels.network import Network
from tmnn.levels.runs import Outcome
from tmnn.levels.tapes import Progress, Result, Stacks

# The most states, and terms of their sums, that are examined together.
_STATES, _TERMS = 2**13, 2**22
_FEWEST_TICKS_AHEAD = 4
_ENDLESS = 2**62


class Start(NamedTuple):
    state: bytes
    stored: Stored
    on_lines: str
    loaded: Stacks


class FloatSimulator:
    """Stacks that fit a float are short, so they repeat: loading and reading are remembered, ticks never."""

    def __init__(self, net: Network, dtype: str) -> None:
        self.net, self.terms = net, Terms(net, dtype)
        self.capacity = max(1, min(_STATES, _TERMS // max(1, len(self.terms.weights))))
        self.halts = [halt.neuron for halt in net.halts]
        self.marks = list(net.readout.states) if net.readout else []
        self._in_range = self.terms.in_range
        if self._in_range:
            self.ticker, self.guard = Ticker(net, self.terms), Guard(net, self.terms)
            self.read = lru_cache(self.capacity)(Reader(net, self.terms, self.ticker, self.guard).result)
        self._start = lru_cache(self.capacity)(self._load)

    def _start_or_end(self, stacks: Stacks) -> Start | Outcome:
        """Where a run starts, or how it ends if the type cannot hold even that."""
        try:
            return self._start(stacks)
        except PrecisionError as error:
            return out_of_precision(self.net, self.terms.type.name, error, 0, 0)
        except TmnnError as error:
            return error

    def finish_all(
        self, inputs: Sequence[Stacks], max_steps: int, progress: Progress | None, /
    ) -> list[Outcome]:
        starts = list(map(self._start_or_end, inputs))
        going = [start for start in starts if isinstance(start, Start)]
        width = max(1, self.capacity // _FEWEST_TICKS_AHEAD)
        batches = (_Batch(self, going[at : at + width], max_steps) for at in range(0, len(going), width))
        results = (result for batch in batches for result in batch.finish(progress))
        return [next(results) if isinstance(start, Start) else start for start in starts]

    def _load(self, stacks: Stacks) -> Start:
        net, x = self.net, self.net.load(stacks)
        if not self._in_range:
            raise PrecisionError("cannot hold the net's largest number")
        state, stored, exact = self.ticker.state(x)
        if not exact:
            raise PrecisionError(f"cannot hold {_loaded(net)}")
        # Only advice needs the stacks again. Leaving the others out lets runs that end alike be read once.
        loaded = ("", "", *stacks[2:]) if net.advice else ()
        return Start(state.tobytes(), stored, stacks[1] if net.lines else "", loaded)


def _loaded(net: Network) -> str:
    if net.memory:
        return "a chunk of the tape"
    return "the program or the input" if net.readout and net.readout.counter else "the input"


class _Batch:
    """Each array has a column for each run that has not ended, and `_runs` says which."""

    def __init__(self, simulator: FloatSimulator, starts: Sequence[Start], max_steps: int) -> None:
        self._simulator, self._starts, self._pace = simulator, starts, simulator.net.pace
        self._max_steps = min(max_steps, _ENDLESS)
        self._max_ticks = min(self._pace.ticks_for(max_steps), _ENDLESS)
        states = np.frombuffer(b"".join([start.state for start in starts]), simulator.terms.type.dtype)
        self._x = states.reshape(len(starts), -1).T
        self._runs = np.arange(len(starts))
        self._driven = np.array([len(start.on_lines) for start in starts])
        self._begun, self._past_bound = np.zeros(len(starts), np.int64), np.zeros(len(starts), bool)
        net = simulator.net
        self._modules = Modules(net, [start.stored for start in starts]) if net.memory else None
        self._tick = 0
        self._at_limit: dict[int, Ending] = {}
        self._endings: dict[int, Ending] = {}

    def finish(self, progress: Progress | None) -> list[Result]:
        while len(self._runs):
            self._advance(max(1, min(self._tick + 8, self._simulator.capacity // len(self._runs))))
            if progress and len(self._runs):
                progress(int(self._begun[0]) - 1 if self._begun[0] else None, self._tick)
        return [self._simulator.read(self._endings[run]) for run in range(len(self._starts))]

    def _advance(self, ticks: int) -> None:
        """The masks are [tick, column]."""
        simulator, now = self._simulator, self._tick
        driven = self._runs.tolist() if simulator.net.lines else []
        words = [self._starts[run].on_lines[now:] for run in driven]
        ahead = simulator.ticker.history(self._x, ticks, words, self._modules)
        history = ahead[:-1]
        halted, begins = ((history.take(bits, 1) == 1).any(1) for bits in (simulator.halts, simulator.marks))
        begun = self._begun + begins.cumsum(0)
        over = begun > self._max_steps + 1
        late = np.arange(now, now + ticks)[:, None] >= self._driven + self._max_ticks
        answered = halted | over | late
        stops = answered | self._doubts(history, answered)

        at_limit = np.nonzero(begins & (begun == self._max_steps + 1))
        self._at_limit.update(self._describe("limit", history, begun, *at_limit))
        going = ~stops.any(0)
        columns = np.flatnonzero(~going)
        last = stops[:, columns].argmax(0)
        reasons: dict[Reason, Array] = {"doubt": ~answered, "late": late, "halt": halted}  # the later wins
        for reason, mask in reasons.items():
            chosen = mask[last, columns]
            self._endings.update(self._describe(reason, history, begun, last[chosen], columns[chosen]))
        for run in self._runs[columns[(over & ~halted)[last, columns]]].tolist():
            self._endings[run] = self._at_limit[run]

        self._x, self._begun, self._tick = ahead[-1].compress(going, 1), begun[-1, going], now + ticks
        self._runs, self._driven = self._runs[going], self._driven[going]
        self._past_bound = self._past_bound[going]
        if self._modules:
            self._modules.keep(going)

    def _doubts(self, history: Array, answered: Array) -> Array:
        guard = self._simulator.guard
        doubts = guard.past_bound(history) | self._past_bound
        if doubts.any():
            doubts = np.logical_or.accumulate(doubts)
            self._past_bound = doubts[-1].copy()
            ticks, columns = np.nonzero(doubts & ~np.logical_or.accumulate(answered))
            doubts[ticks, columns] = guard.doubtful(history[ticks, :, columns].T).any(0)
        return np.asarray(doubts)

    def _describe(
        self, reason: Reason, history: Array, begun: Array, ticks: Array, columns: Array
    ) -> Iterator[tuple[int, Ending]]:
        states = np.ascontiguousarray(history[ticks, :, columns])
        packed = states.view(f"V{states.itemsize * states.shape[1]}").ravel()
        runs, now, steps = self._runs[columns].tolist(), self._tick + ticks, begun[ticks, columns] - 1
        per_step, extra = (float(min(part, _ENDLESS)) for part in self._pace)
        on_time = now <= self._driven[columns] + extra + steps * per_step
        marked = (steps >= 0) & (on_time | (reason == "limit"))
        stored = map(self._modules.stored, ticks.tolist(), columns.tolist()) if self._modules else repeat(())
        loaded = [self._starts[run].loaded for run in runs]
        known = np.where(marked, steps, np.array(None)).tolist()
        endings = zip(repeat(reason), packed.tolist(), stored, now.tolist(), known, loaded)
        return zip(runs, map(Ending._make, endings), strict=True)
