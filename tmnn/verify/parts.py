"""Where a network has advice, the machine is given the same, and the tests take only a part of it."""

from contextlib import suppress
from itertools import zip_longest
from typing import Any

from tmnn.diagnostics import counted
from tmnn.levels.advice import Advice
from tmnn.levels.automaton import Automaton
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.network import Network

_DIGITS_TESTED = 100


def for_testing(machine: Automaton[Any], net: Network) -> tuple[Network, Advice | None, str | None]:
    """The network to run, the advice that it holds, and a note that the machine gets that and not its own.

    Long advice would slow every step, so the weight is cut. The proof covers it whatever it holds.
    """
    if not (machine.advice and net.advice):
        return net, machine.advice, None
    try:
        digits = net.read_advice()
    except UndecodableError as error:
        return net, machine.advice, error.summary
    note = f"the machine was given the {counted(len(digits), 'digit')} in the net's weight"
    if digits != machine.advice.digits:
        differing = (at for at, (a, b) in enumerate(zip_longest(digits, machine.advice.digits), 1) if a != b)
        note += f", which differ from its own at digit {next(differing):,}"
    if len(digits) > _DIGITS_TESTED and net.advice.acts_once(net):
        net, digits = net.with_advice(digits[:_DIGITS_TESTED]), digits[:_DIGITS_TESTED]
    return net, machine.advice._replace(digits=digits), note


def has_own_advice(machine: Automaton[Any], net: Network) -> bool:
    if not (machine.advice and net.advice):
        return True
    with suppress(UndecodableError):
        return net.read_advice() == machine.advice.digits
    return False
