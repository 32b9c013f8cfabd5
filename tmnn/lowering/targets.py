"""The constructions, by name."""

from collections.abc import Callable

from tmnn.diagnostics import TmnnError, quoted
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.lowering.classic import to_classic
from tmnn.lowering.realtime import to_realtime
from tmnn.lowering.to_pda import to_pda

TARGETS: dict[str, Callable[[Pda], Network]] = {"realtime": to_realtime, "classic": to_classic}


def to_network(machine: Machine | Pda, target: str) -> Network:
    if target not in TARGETS:
        raise TmnnError(f"unknown target {quoted(target)}", f"the targets are {', '.join(TARGETS)}")
    return TARGETS[target](to_pda(machine))
