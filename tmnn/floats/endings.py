"""Reading the result of a floating-point run from its last state."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from tmnn.engines.endings import most_output_ticks, read_result
from tmnn.floats import DTYPES
from tmnn.floats.guard import Guard
from tmnn.floats.memory import Stored
from tmnn.floats.terms import Array, Terms
from tmnn.floats.ticks import Ticker
from tmnn.levels.activations import Activations
from tmnn.levels.network import Network
from tmnn.levels.ports import FinalState
from tmnn.levels.tapes import Result, Stacks

Reason = Literal["halt", "limit", "late", "doubt"]


class Ending(NamedTuple):
    """All that a result depends on. `late` is a run out of ticks; `loaded` has any advice that was loaded."""

    reason: Reason
    state: bytes
    stored: Stored
    tick: int
    steps: int | None
    loaded: Stacks


class PrecisionError(Exception):
    """From here on the type might round."""

    def __init__(self, cause: str, ticks_later: int = 0) -> None:
        self.cause, self.ticks_later = cause, ticks_later


class Reader:
    def __init__(self, net: Network, terms: Terms, ticker: Ticker, guard: Guard) -> None:
        self._net, self._terms, self._ticker, self._guard = net, terms, ticker, guard

    def result(self, ending: Ending) -> Result:
        state = np.frombuffer(ending.state, self._terms.type.dtype)
        x = self._ticker.activations(state, ending.stored)
        at_limit, onward = ending.reason == "limit", partial(self._onward, state)
        final = FinalState(x, ending.loaded, ending.steps, ending.tick, at_limit, onward)
        try:
            if ending.reason == "doubt":
                raise self._blame(state, 1)
            return read_result(self._net, final)
        except PrecisionError as error:
            return out_of_precision(self._net, self._terms.type.name, error, ending.tick, ending.steps)

    def _onward(self, state: Array) -> Iterator[Activations]:
        if self._net.lines and state[self._net.lines.done] == 1:
            return
        ticks = most_output_ticks(self._terms.type.precision)
        states = self._ticker.history(state[:, None], ticks)[:, :, 0]
        for tick, doubt in enumerate(self._guard.doubtful(states[:-1].T).max(0), 1):
            if doubt:
                raise self._blame(states[tick - 1], tick)
            yield self._ticker.activations(states[tick])

    def _blame(self, state: Array, ticks_later: int) -> PrecisionError:
        neuron = self._guard.doubtful(state[:, None]).argmax()
        return PrecisionError(f"may round the neuron {self._net.names[neuron]}", ticks_later)


def out_of_precision(net: Network, dtype: str, error: PrecisionError, tick: int, steps: int | None) -> Result:
    """Its `ticks` is the first that cannot be trusted, and its `steps` are those completed before."""
    tick += error.ticks_later
    if steps is None and net.readout and tick <= net.pace.extra:
        steps = 0  # it was still loading
    place = f"tick {tick:,}" if steps is None else f"step {steps:,} (tick {tick:,})"
    ways = [f"--dtype {wider}" for wider in DTYPES[DTYPES.index(dtype) + 1 :][:1]]
    if net.readout and net.readout.counter:
        ways = []  # no type holds a real program
    ways += [] if net.memory or net.lines or net.advice else ["--target bounded"]
    hint = (f"try {' or '.join(ways)}, or " if ways else "") + "leave out --dtype to run exactly"
    why = f"at {place}, {dtype} {error.cause}; {hint}"
    return Result("precision", None, steps, tick, (), net.encoding.blank, why)
