"""When each run of a batch in floats has ended, and why. numpy, PyTorch and the exports all ask here.

Asking after every tick would cost more than a small net's tick, and would keep a GPU waiting. So a batch runs
ahead for a *stretch* of ticks, which are then examined together. A run may therefore go a little past its
end, and its last state is picked from the stretch at the right tick. The rules are those of the exact engines
in `engines.run`, and one more: a run that may have been rounded is given up some ticks later.

A *tick* is one update of all neurons, and a *step* is one move of the machine. A net *marks* the start of a
step by a 1 in a neuron of `net.step_marks`. A run is *in doubt* from the first tick that may be rounded.
"""

from enum import IntEnum

import numpy as np

from tmnn.clip.floats.terms import Array
from tmnn.clip.network import ClipNet

# A tick that no run reaches. The sum of two or three of them still fits an int64.
NEVER = 2**61


class End(IntEnum):
    """Why a run ended. TICK_LIMIT stops an edited net that neither halts nor marks its next step in time."""

    RUNNING = 0
    HALT = 1
    STEP_LIMIT = 2
    TICK_LIMIT = 3
    GIVEN_UP = 4


class Endings:
    """Follows a batch. `running` lists the runs that still have a column; other arrays cover all the runs.

    `lengths` are those of the inputs. `patience` is how many ticks a run may go on once it might have been
    rounded. `now` is the last tick that has been examined.
    """

    def __init__(self, net: ClipNet, lengths: Array, max_steps: int, patience: Array | int = 0) -> None:
        """Begin before tick 0, with every run still running and none in doubt."""
        # Each symbol of the input may add `net.delay` ticks to what the net's pace (see `steps`) allows.
        count, input_ticks = len(lengths), lengths * net.delay
        self._pace, self._input_ticks, self._max_steps = net.step_pace, input_ticks, min(max_steps, NEVER)
        self._tick_limits = input_ticks + min(net.step_pace.ticks_for(max_steps), NEVER)
        self.patience = np.broadcast_to(patience, count)
        self.now, self.running, self.doubted_at = -1, np.arange(count), np.full(count, NEVER)
        # `reasons` has each run's `End`. `ticks` and `_steps` have the tick of its saved state, and the steps
        # completed by then.
        self.reasons, self.ticks, self.steps_begun, self._steps = np.zeros((4, count), np.int64)

    def doubt(self, runs: Array, tick: Array | int) -> None:
        """Note that these runs may not be exact after this tick."""
        self.doubted_at[runs] = np.minimum(self.doubted_at[runs], tick)

    def update(self, begins: Array, halted: Array, doubtful: Array) -> tuple[Array, Array, Array]:
        """Examine the next stretch of ticks, and record when and why each run that ends in it does so.

        Each mask is [ticks, columns], with a column for each of the `running` runs. They say where a machine
        step begins, where a halt neuron is on, and where the next tick may be rounded.

        The result is `stops`, with the tick at which each column's run is over or else NEVER, and then
        `offsets` (ticks into the stretch) and `columns`. The caller must save the state at each pair of those
        as that run's last, in place of any that it saved before.
        """
        runs, first = self.running, self.now + 1
        self.now += len(begins)

        def first_tick(mask: Array) -> Array:
            """For each column, the first tick at which the mask is true, or NEVER."""
            return np.where(mask.any(0), first + mask.argmax(0), NEVER)

        if doubtful.any():
            self.doubt(runs, first_tick(doubtful))
        begun_before = self.steps_begun[runs]
        self.steps_begun[runs] += begins.sum(0, dtype=np.int32)
        # A run's deadline is its limit of ticks, or the tick at which its patience ends if that is earlier.
        deadlines = np.minimum(self._tick_limits[runs], self.doubted_at[runs] + self.patience[runs])
        # Nothing happens to most runs in most stretches, so only the others are looked at tick by tick.
        eventful = halted.any(0) | (self.steps_begun[runs] > self._max_steps) | (deadlines <= self.now)
        # A run that has halted keeps its column while the caller reads its output, and must not end again.
        columns = np.flatnonzero(eventful & (self.reasons[runs] != End.HALT))
        stops = np.full(len(runs), NEVER)
        if not len(columns):
            return stops, columns, columns

        runs, deadline = runs[columns], np.where(deadlines <= self.now, deadlines, NEVER)[columns]
        # The steps completed at each tick are one fewer than those begun.
        steps = begun_before[columns] + begins[:, columns].cumsum(0) - 1
        halt, overstep = first_tick(halted[:, columns]), first_tick(steps > self._max_steps)
        stops[columns] = stop = np.minimum.reduce([halt, overstep, deadline])
        # A machine that has taken `max_steps` may still halt without another step. So the state there is
        # saved at once, but the run goes on until it halts or completes a step too many.
        at_limit = first_tick(begins[:, columns] & (steps == self._max_steps))
        is_limit = (stop == NEVER) | ((stop == overstep) & (stop != halt))
        ticks = np.where(is_limit, at_limit, stop)
        reasons = np.select(
            [is_limit, stop == halt, stop == self._tick_limits[runs]],
            [End.STEP_LIMIT, End.HALT, End.TICK_LIMIT],
            End.GIVEN_UP,
        )
        # These runs have a state to save in this stretch.
        saved = np.flatnonzero(ticks < NEVER)
        self.reasons[runs[saved]], self.ticks[runs[saved]] = reasons[saved], ticks[saved]
        self._steps[runs[saved]] = steps[ticks[saved] - first, saved]
        return stops, ticks[saved] - first, columns[saved]

    def drop(self, stops: Array) -> Array:
        """Forget the runs that are over, and give the columns of the others, for the caller to keep."""
        columns = np.flatnonzero(stops == NEVER)
        self.running = self.running[columns]
        return columns

    def steps(self) -> Array:
        """The steps that each run had completed at its end, or -1 where that is not known.

        A net states its *pace*: a run takes at most `per_step` ticks for each step, and `extra` more. A net
        that is slower than that may have stopped marking its steps, so their count cannot be trusted.
        """
        # A weight file may state a pace of any size, which is capped here so that a float can hold it.
        per_step, extra = (float(min(part, NEVER)) for part in self._pace)
        on_time = self.ticks <= self._input_ticks + extra + self._steps * per_step
        return np.where(on_time | (self.reasons == End.STEP_LIMIT), self._steps, -1)


def begins_and_halts(net: ClipNet, states: Array) -> tuple[Array, Array]:
    """Where a step begins and where a halt neuron is on, each as a mask of [ticks, columns].

    `states` is [ticks, neurons, columns].
    """
    marks, halts = list(net.step_marks), [halt.neuron for halt in net.halts]
    return (states.take(marks, 1) == 1).any(1), (states.take(halts, 1) == 1).any(1)
