"""What rounding really does to a run: it is run in floats, tick by tick beside the exact engine.

Usually a *guard* stops a run in floats at the first tick that might round. Here the run goes on past that.

A *tick* is one update of all neurons, and a *step* is one move of the machine. The *safe depth* is how many
symbols a stack may hold while floats are certain to be exact. `Terms` is the net's numbers in one type.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tmnn.clip.encoding import Activations
from tmnn.clip.engines.run import NetRun, Simulator
from tmnn.clip.floats.exactness import safe_depth
from tmnn.clip.floats.runs import FloatSimulator, Start, batch_of, pairwise_product
from tmnn.clip.floats.terms import Terms, to_activations
from tmnn.clip.network import ClipNet
from tmnn.diagnostics import TmnnError
from tmnn.model.tapes import Progress, Stacks, Stop, UndecodableError

_TICKS_AHEAD = 16


class Finding(NamedTuple):
    """How far one type carries a run. `verdict` and `steps` are those of `run --dtype`.

    The last three say where a run without the guard first differs from the exact one: in any neuron, in the
    tapes or the state, and in the state. Each is None if that does not happen.
    """

    dtype: str
    safe_depth: int
    verdict: Stop
    steps: int | None
    first_inexact_tick: int | None = None
    first_wrong_step: int | None = None
    first_wrong_state_step: int | None = None


def examine(
    net: ClipNet, stacks: Stacks, dtype: str, max_steps: int, progress: Progress | None = None
) -> Finding:
    """Find how far this type carries the run: with the guard, and if that stops the run, again without it."""
    floats = FloatSimulator(net, dtype)
    (guarded,) = floats.finish_all([stacks], max_steps, progress)
    if isinstance(guarded, TmnnError):
        raise guarded
    with_guard = dtype, safe_depth(net, dtype), guarded.verdict, guarded.steps
    if guarded.verdict is not Stop.PRECISION:
        return Finding(*with_guard)
    # If a weight is too large for the type, nothing can be run, and all is wrong from the start.
    if not floats.terms.in_range:
        return Finding(*with_guard, 0, 0, 0)
    # `start_whole` starts an exact run that computes every neuron, since all of them are compared.
    exact, rounded = Simulator(net).start_whole(stacks, progress), rounded_ticks(net, stacks, floats.terms)
    return Finding(*with_guard, *_first_differences(exact, rounded, max_steps))


def rounded_ticks(net: ClipNet, stacks: Stacks, terms: Terms) -> Iterator[Activations | None]:
    """The activations of an unguarded run in floats at each tick from 0, or None where one is NaN."""
    state, stored, _ = terms.to_floats(net.load(stacks))  # the neurons' values, and the memory modules'
    # This is a batch of one run. `product` multiplies by W, adding in the same order on any computer.
    batch, product = batch_of(net, terms, [Start(stacks, state, stored)]), pairwise_product(terms)
    while True:
        batch.advance(_TICKS_AHEAD, product)
        # `at(ticks, runs)` reads each of those ticks of run 0. `x` has the neurons and then any inputs.
        # `held` has each memory module's values newest first, and `to_activations` wants them newest last.
        for x, held in zip(*batch.at(np.arange(_TICKS_AHEAD), np.zeros(_TICKS_AHEAD, int)), strict=True):
            yield None if np.isnan(x).any() else to_activations(x[: terms.neurons], held[:, ::-1].tolist())


def _first_differences(
    run: NetRun, rounded: Iterator[Activations | None], max_steps: int
) -> tuple[int | None, int | None, int | None]:
    """Where the rounded run first departs from the exact one, with None for what never happens.

    The result is the first tick with any difference, the first step with wrong tapes or a wrong state, and
    the first step with a wrong state.
    """
    net, inexact_tick, wrong_step = run.net, None, None
    # `each_tick` takes the first step, the last step, and the run's limit on steps.
    for (tick, exact), x in zip(run.each_tick(0, max_steps, max_steps), rounded, strict=False):
        if inexact_tick is None:
            if x and net.are_same(x, exact):
                continue
            inexact_tick = tick
        # The tapes can be compared only where the exact run shows something: at a step, a halt or an output.
        step, shown = run.steps or 0, _control(net, exact)
        if x is None or _control(net, x) != shown:
            return inexact_tick, step if wrong_step is None else wrong_step, step
        if wrong_step is None and shown and _tapes(net, x) != _tapes(net, exact):
            wrong_step = step
    return inexact_tick, wrong_step, None


def _control(net: ClipNet, x: Activations) -> set[object]:
    """The set of machine states, halts and output lines whose neurons are 1. It is empty between steps."""
    # `x.numerators` is a dict by neuron, so this is the set of the neurons that are 1.
    ones = set(filter(x.is_one, x.numerators))
    states = net.readout.states if net.readout else {}
    shown: set[object] = {states[neuron] for neuron in ones if neuron in states}
    output = ones.intersection([*net.lines.data, net.lines.done]) if net.lines else set()
    return shown | output | ({halt} if (halt := net.halt_among(ones)) else set())


def _tapes(net: ClipNet, x: Activations) -> list[str] | None:
    """The stacks at a step or a halt, without their last blanks, or None if they do not decode."""
    try:
        halted = net.halt_among(filter(x.is_one, x.numerators))
        # At a step, the head's cell may lie in neurons outside its stack. `read_step` puts it back, by the
        # net's `readout`, and `read_stacks` reads the stacks alone.
        stacks = net.read_stacks(x) if halted or not net.readout else net.read_step(x).stacks
    except UndecodableError:
        return None
    return [stack.rstrip(net.encoding.blank) for stack in stacks]
