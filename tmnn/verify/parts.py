"""The part of a network that the proof is about, where the whole has lines or advice."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, zip_longest
from typing import Any

from tmnn.diagnostics import counted
from tmnn.engines.run import Simulator
from tmnn.levels.advice import Advice
from tmnn.levels.automaton import Automaton
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network
from tmnn.levels.ports import Port

_DIGITS_TESTED = 100


def behind_the_lines(simulator: Simulator) -> Network:
    """The same weights with idle lines, started as the empty input leaves them when the tapes are loaded."""
    net = simulator.net
    assert net.lines
    *_, (tick, x) = islice(
        simulator.start_whole(("",) * len(net.stacks)).each_tick(0, 0, 0), net.lines.latency + 1
    )
    initial = tuple(Fraction(x.sum([neuron]), x.denominator) for neuron in range(len(net.names)))
    return replace(net, port=Port(), initial=initial, pace=net.pace._replace(extra=net.pace.extra - tick))


def for_testing(machine: Automaton[Any], net: Network) -> tuple[Network, Advice | None]:
    """The network to run, and the advice that it holds, for the machine to get too.

    Long advice would slow every step, so the weight is cut. The proof covers it whatever it holds.
    """
    if not (machine.advice and net.advice):
        return net, machine.advice
    try:
        digits = net.read_advice()
    except UndecodableError:
        return net, machine.advice
    if len(digits) > _DIGITS_TESTED and net.advice.acts_once(net):
        net, digits = net.with_advice(digits[:_DIGITS_TESTED]), digits[:_DIGITS_TESTED]
    return net, machine.advice._replace(digits=digits)


def about_advice(machine: Automaton[Any], net: Network) -> str | None:
    """The machine is given the network's advice. Say so, as that may not be its own."""
    if not (machine.advice and net.advice):
        return None
    try:
        digits, own = net.read_advice(), machine.advice.digits
    except UndecodableError as error:
        return error.summary
    said = f"the machine was given the {counted(len(digits), 'digit')} in the net's weight"
    differing = (at for at, (a, b) in enumerate(zip_longest(digits, own), 1) if a != b)
    return said if digits == own else f"{said}, which differ from its own at digit {next(differing):,}"


def has_own_advice(machine: Automaton[Any], net: Network) -> bool:
    if not (machine.advice and net.advice):
        return True
    with suppress(UndecodableError):
        return net.read_advice() == machine.advice.digits
    return False
