"""Checking a network against a machine."""

from tmnn.engines.run import Simulator
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.targets import to_network
from tmnn.lowering.to_pda import to_pda
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.testing import Plan, Report, run_tests


def check(
    machine: Machine | Pda,
    net: Network | None = None,
    *,
    target: str = "realtime",
    max_length: int | None = None,
    random: int = Plan.random,
    seed: int = 0,
    max_steps: int | None = None,
    input: str | None = None,
) -> Report:
    """Run the machine's tests, then machine, PDA and network in lockstep on many inputs, or on `input` alone.

    With no network, the machine is compiled for `target`.
    """
    net = net or to_network(machine, target)
    added = sorted(set(net.encoding.codes).difference(machine.alphabet))
    symbols = [*machine.input_alphabet, *added]
    machine = machine.with_symbols(added)
    lockstep = Lockstep(machine, to_pda(machine), Simulator(net, "literal"))
    plan = Plan(max_length, random, seed, max_steps, only=None if input is None else nfc(input))
    return run_tests(lockstep, plan, symbols)
