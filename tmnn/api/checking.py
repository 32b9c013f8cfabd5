"""Checking a network against a machine."""

from tmnn.api.subjects import Compiled, as_model, build_for, require_compiled, require_machine
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.verify.report import Report
from tmnn.verify.testing import Trials

TIMEOUT = 600.0


def check(
    machine: Machine | Pda,
    net: Compiled | None = None,
    *,
    target: str | None = None,
    proof: bool = True,
    timeout: float = TIMEOUT,
    max_length: int | None = None,
    random: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    input: str | None = None,
    **options: int,
) -> Report:
    """Test a network against a machine, then prove that they agree on every input, within `timeout` seconds.

    With no network, the machine is compiled for `target` with its `options`. With `input`, that word is
    run and nothing else.
    """
    require_machine(machine)
    if net is not None:
        require_compiled(net)
    elif input is not None:
        machine = machine.covering(nfc(input))
    model = as_model(net or machine, build_for(net or machine, target, options))
    added = sorted(set(model.alphabet).difference(machine.alphabet))
    symbols = list(dict.fromkeys([*machine.input_alphabet, *added]))
    trials = Trials(max_length, random, seed, max_steps, only=None if input is None else nfc(input))
    return model.check(
        machine.with_symbols(added), trials, symbols, timeout if proof and input is None else None
    )
