"""Reading the result of a floating-point run from its last state."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from tmnn.engines.lines import listen, most_output_ticks
from tmnn.floats import DTYPES
from tmnn.floats.guard import Guard
from tmnn.floats.memory import Stored
from tmnn.floats.terms import Array, Terms
from tmnn.floats.ticks import Ticker
from tmnn.levels.advice import with_advice_counted
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Activations, Network
from tmnn.levels.tapes import Result, tapes_of

Reason = Literal["halt", "limit", "late", "doubt"]


class Ending(NamedTuple):
    """All that a result depends on. `late` is a run out of ticks; `advice` is what was loaded of it."""

    reason: Reason
    state: bytes
    stored: Stored
    tick: int
    steps: int | None
    advice: str


class PrecisionError(Exception):
    """From here on the type might round."""

    def __init__(self, cause: str, ticks_later: int = 0) -> None:
        self.cause, self.ticks_later = cause, ticks_later


class Reader:
    def __init__(self, net: Network, terms: Terms, ticker: Ticker, guard: Guard) -> None:
        self._net, self._terms, self._ticker, self._guard = net, terms, ticker, guard

    def result(self, ending: Ending) -> Result:
        try:
            return self._read(ending, np.frombuffer(ending.state, self._terms.type.dtype))
        except PrecisionError as error:
            return out_of_precision(self._net, self._terms.type.name, error, ending.tick, ending.steps)
        except UndecodableError as error:
            blank, why = self._net.encoding.blank, f"at tick {ending.tick:,}, {error}"
            return Result("undecodable", None, None, ending.tick, (), blank, why)

    def _read(self, ending: Ending, state: Array) -> Result:
        net, blank, x = self._net, self._net.encoding.blank, self._ticker.activations(state, ending.stored)
        if ending.reason == "doubt":
            raise self._blame(state, 1)
        if ending.reason == "limit":
            name, stacks = net.read_step(x)
            result = Result("limit", name, ending.steps, ending.tick, tapes_of(stacks, blank), blank)
        elif halt := net.halt_among(filter(x.is_one, x.numerators)):
            stacks = net.read_stacks(x)
            result = Result(
                halt.verdict, halt.state, ending.steps, ending.tick, tapes_of(stacks, blank), blank
            )
            if net.lines:
                output, ticks = listen(net.lines, () if x.is_one(net.lines.done) else self._onward(state))
                result = replace(result, ticks=ending.tick + ticks, tapes=(output, *result.tapes[1:]))
        else:
            if net.readout:
                net.read_stacks(x)  # they should decode, though between steps they are not the tapes
            return Result("limit", None, None, ending.tick, (), blank)
        if net.advice:
            return with_advice_counted(result, stacks, net.advice.tape, net.read_advice() + ending.advice)
        return result

    def _onward(self, state: Array) -> Iterator[Activations]:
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
