"""Compiling."""

from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import nfc
from tmnn.lowering.targets import to_network
from tmnn.lowering.to_pda import to_pda


def compile(machine: Machine | Pda, *, target: str = "realtime", symbols: str = "") -> Network:
    """The network that runs a machine. `symbols` are added to the alphabet, for `*` to match."""
    return to_network(machine.with_symbols(nfc(symbols)), target)


def emit_pda(machine: Machine | Pda, *, symbols: str = "") -> str:
    """The machine's pushdown automaton, as the text of a `.pda` file."""
    from tmnn.formats.pda import write_pda

    return write_pda(to_pda(machine.with_symbols(nfc(symbols))))
