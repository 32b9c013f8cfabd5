"""Compiling."""

from dataclasses import replace

from tmnn.api.subjects import require_machine
from tmnn.diagnostics import TmnnError
from tmnn.levels.advice import digits_in
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.assembler import assemble, listing
from tmnn.lowering.targets import to_network
from tmnn.lowering.to_pda import to_pda


def compile(
    machine: Machine | Pda,
    *,
    target: str = "realtime",
    symbols: str = "",
    io: str = "stacks",
    advice: str | None = None,
) -> Network:
    """The network that runs a machine. `symbols` are added to the alphabet, for `*` to match.

    With `io="lines"` it takes its input and gives its output a symbol a tick. `advice` is the digits for
    the machine's advice tape, which go into one weight.
    """
    return to_network(prepared(machine, symbols, advice), target, io)


def emitted(machine: Machine | Pda, level: str) -> str:
    """The text of the machine's `pda`, or of its `program` for the universal network."""
    from tmnn.formats.pda import write_pda

    pda = to_pda(machine)
    return write_pda(pda) if level == "pda" else listing(assemble(pda))


def prepared(machine: Machine | Pda, symbols: str, advice: str | None = None) -> Machine | Pda:
    require_machine(machine)
    machine = machine.with_symbols(nfc(symbols))
    if advice is None:
        return machine
    if not machine.advice:
        raise TmnnError("this machine has no advice tape", "declare one with a header such as `advice: 2`")
    return replace(machine, advice=machine.advice._replace(digits=digits_in(advice)))
