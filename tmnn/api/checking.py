"""Checking a network against a machine."""

from contextlib import suppress
from dataclasses import replace

from tmnn.api.subjects import require_machine, require_net, target_for
from tmnn.diagnostics import TmnnError
from tmnn.engines.run import Simulator
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.targets import to_network
from tmnn.lowering.to_pda import to_pda
from tmnn.verify.blame import blame
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.parts import about_advice, for_testing
from tmnn.verify.proof.prove import prove
from tmnn.verify.report import Report
from tmnn.verify.testing import Plan, run_tests

TIMEOUT = 600.0


def check(
    machine: Machine | Pda,
    net: Network | None = None,
    *,
    target: str | None = None,
    proof: bool = True,
    timeout: float = TIMEOUT,
    max_length: int | None = None,
    random: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    input: str | None = None,
) -> Report:
    """Test a network against a machine, then prove that they agree on every input, within `timeout` seconds.

    With no network, the machine is compiled for `target`, by default `realtime`. With `input`, that word
    is run and nothing else.
    """
    require_machine(machine)
    if net is not None:
        require_net(net)
    elif input is not None:
        machine = machine.covering(nfc(input))
    target = target_for(net or machine, target)
    net = net or to_network(machine, target)
    added = sorted(set(net.encoding.codes).difference(machine.alphabet))
    symbols = list(dict.fromkeys([*machine.input_alphabet, *added]))
    machine = machine.with_symbols(added)
    tested_net, advice = for_testing(machine, net)
    lockstep = Lockstep(machine, to_pda(machine), Simulator(tested_net, "literal"), advice)
    plan = Plan(max_length, random, seed, max_steps, only=None if input is None else nfc(input))
    report = replace(run_tests(lockstep, plan, symbols), advice=about_advice(machine, net))
    if proof and input is None and report.result in ("agreed", "undecided"):
        report = prove(lockstep, report, timeout)
    if not report.counterexample:
        return report
    fresh = None
    with suppress(TmnnError):  # the file may come from a construction that is not ours
        fresh = to_network(replace(machine, advice=advice), net.target, "lines" if net.lines else "stacks")
    return replace(report, counterexample=blame(lockstep, report.counterexample, fresh))
