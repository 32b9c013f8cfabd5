"""What rounding really does to a run: floats with no guard, beside the exact engine."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.engines.run import NetRun, Simulator
from tmnn.floats.depth import safe_depth
from tmnn.floats.memory import Modules
from tmnn.floats.runs import FloatSimulator
from tmnn.floats.terms import Terms
from tmnn.floats.ticks import Ticker
from tmnn.levels.activations import Activations
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.levels.tapes import Progress, Result, Stacks

_TICKS_AHEAD = 16


class Damage(NamedTuple):
    """The first tick that is not exact, step whose tapes or state are wrong, and step whose state is."""

    inexact_tick: int | None = None
    wrong_step: int | None = None
    wrong_state_step: int | None = None


class Finding(NamedTuple):
    """`guarded` is what `run` gives in this type."""

    dtype: str
    safe_depth: int
    guarded: Result
    damage: Damage


def examine(
    net: Network, stacks: Stacks, dtype: str, max_steps: int, progress: Progress | None = None
) -> Finding:
    floats = FloatSimulator(net, dtype)
    (guarded,) = floats.finish_all([stacks], max_steps, progress)
    if isinstance(guarded, TmnnError):
        raise guarded
    if guarded.verdict != "precision":
        damage = Damage()
    elif floats.terms.in_range:
        exact = Simulator(net).start_whole(stacks, progress)
        damage = _compare(exact, rounded_ticks(net, stacks, floats.terms), max_steps)
    else:
        damage = Damage(0, 0, 0)
    return Finding(dtype, safe_depth(net, dtype), guarded, damage)


def rounded_ticks(net: Network, stacks: Stacks, terms: Terms) -> Iterator[Activations | None]:
    """Each tick from 0, for ever, with sums taken pairwise. None is a state with a NaN."""
    ticker = Ticker(net, terms, pairwise=True)
    state, stored, _ = ticker.state(net.load(stacks))
    modules = Modules(net, [stored]) if net.memory else None
    for now in count(0, _TICKS_AHEAD):
        history = ticker.history(state[:, None], _TICKS_AHEAD, [stacks[1][now : now + _TICKS_AHEAD]], modules)
        *states, state = history[:, :, 0]
        for tick, x in enumerate(states):
            stored = modules.stored(tick, 0) if modules else ()
            yield None if np.isnan(x).any() else ticker.activations(x, stored)
        if modules:
            modules.keep(np.ones(1, bool))


def _compare(run: NetRun, rounded: Iterator[Activations | None], max_steps: int) -> Damage:
    net, inexact, wrong = run.net, None, None
    for (tick, exact), x in zip(run.each_tick(0, max_steps, max_steps), rounded, strict=False):
        if inexact is None:
            if x and net.are_same(x, exact):
                continue
            inexact = tick
        step, shown = run.steps or 0, _control(net, exact)
        if x is None or _control(net, x) != shown:
            return Damage(inexact, step if wrong is None else wrong, step)
        if wrong is None and shown and _tapes(net, x) != _tapes(net, exact):
            wrong = step
    return Damage(inexact, wrong)


def _control(net: Network, x: Activations) -> set[object]:
    """The state, the halt and the output that are showing. Between steps that is nothing."""
    ones = set(filter(x.is_one, x.numerators))
    states = net.readout.states if net.readout else {}
    shown: set[object] = {states[neuron] for neuron in ones if neuron in states}
    output = ones.intersection([*net.lines.data, net.lines.done]) if net.lines else set()
    return shown | output | ({halt} if (halt := net.halt_among(ones)) else set())


def _tapes(net: Network, x: Activations) -> list[str] | None:
    try:
        halted = net.halt_among(filter(x.is_one, x.numerators))
        stacks = net.read_stacks(x) if halted or not net.readout else net.read_step(x).stacks
    except UndecodableError:
        return None
    return [stack.rstrip(net.encoding.blank) for stack in stacks]
