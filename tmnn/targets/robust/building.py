"""Compiling for the target `robust`: choose between a stream and registers."""

from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.targets.robust.model import RobustNet
from tmnn.targets.robust.registers import to_registers
from tmnn.targets.robust.stream import can_stream, to_stream

CELLS = 64


def compile_robust(machine: Machine | Pda, cells: int = CELLS) -> RobustNet:
    if isinstance(machine, Machine) and can_stream(machine):
        weights, layout = to_stream(machine)
    else:
        weights, layout = to_registers(machine, cells)
    return RobustNet(weights, layout, machine.default_input, machine.default_head)
