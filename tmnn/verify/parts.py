"""The part of a network that the proof is about, where the whole has lines or advice."""

from dataclasses import replace
from fractions import Fraction
from itertools import islice

from tmnn.engines.run import Run, Simulator
from tmnn.levels.advice import Advice, advice_stack
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network


def behind_the_lines(simulator: Simulator) -> Network:
    """The same weights with idle lines, started as the empty input leaves them when the tapes are loaded."""
    net = simulator.net
    assert net.lines
    *_, (tick, x) = islice(Run(simulator, ("",) * len(net.stacks)).each_tick(0, 0, 0), net.lines.latency + 1)
    initial = tuple(Fraction(x.sum([neuron]), x.denominator) for neuron in range(len(net.names)))
    return replace(net, lines=None, initial=initial, pace=net.pace._replace(extra=net.pace.extra - tick))


def advice_in(net: Network) -> Advice | None:
    """The network's advice, if its weight does just what loading those digits on their tape would do.

    It does if it acts in the first tick alone, and the neuron that loads the tape feeds only its target.
    """
    if not net.advice or not net.readout or net.lines:
        return None
    tape, source, target = net.advice
    loaded = net.stacks[advice_stack(tape)][:1]
    fed = [(neuron, row[first]) for first in loaded for neuron, row in enumerate(net.rows) if first in row]
    signals = {*net.readout.states, *(halt.neuron for halt in net.halts)}
    in_stacks = {neuron for stack in net.stacks for neuron in stack}
    acts_once = net.initial[source] == 1 and not net.rows[source] and net.biases[source] <= 0
    unseen = signals.isdisjoint(in_stacks) and not any(net.initial[neuron] for neuron in signals)
    if fed != [(target, 1)] or not acts_once or source in in_stacks or not unseen:
        return None
    try:
        return Advice(tape, net.read_advice())
    except UndecodableError:
        return None
