"""Compiling a machine into a clip net: to a PDA, through one of the constructions, and then any port."""

from typing import TYPE_CHECKING

from tmnn.levels.network import Network

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda


def compile_network(target: str, machine: "Machine | Pda", *, lines: bool = False) -> Network:
    # Running a weight file needs none of these.
    from tmnn.lowering.advice import with_advice
    from tmnn.lowering.bounded import to_bounded
    from tmnn.lowering.classic import to_classic
    from tmnn.lowering.lines import with_lines
    from tmnn.lowering.realtime import to_realtime
    from tmnn.lowering.to_pda import to_pda
    from tmnn.lowering.universal import to_universal

    constructions = {
        "realtime": to_realtime,
        "classic": to_classic,
        "universal": to_universal,
        "bounded": to_bounded,
    }
    net = constructions[target](to_pda(machine))
    if machine.advice:
        return with_advice(net, machine.advice)
    return with_lines(net) if lines else net
