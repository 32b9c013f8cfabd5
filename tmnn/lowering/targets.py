"""The constructions, by name, and what can be put around them."""

from collections.abc import Callable

from tmnn.diagnostics import TmnnError, quoted
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.lowering.advice import with_advice
from tmnn.lowering.bounded import to_bounded
from tmnn.lowering.classic import to_classic
from tmnn.lowering.lines import with_lines
from tmnn.lowering.realtime import to_realtime
from tmnn.lowering.to_pda import to_pda
from tmnn.lowering.universal import to_universal

TARGETS: dict[str, Callable[[Pda], Network]] = {
    "realtime": to_realtime,
    "classic": to_classic,
    "universal": to_universal,
    "bounded": to_bounded,
}
# These stay at zero until they are started, and hold still after their halt.
_WRAPPABLE = ("realtime", "classic")


def to_network(machine: Machine | Pda, target: str, io: str = "stacks") -> Network:
    if target == "ntm":
        raise TmnnError("the target `ntm` gives no Network", "use `tmnn compile`, on the command line")
    if target not in TARGETS:
        raise TmnnError(f"unknown target {quoted(target)}", f"the targets are {', '.join(TARGETS)}")
    if io not in ("stacks", "lines"):
        raise TmnnError(f"unknown kind of input and output {quoted(io)}", "use stacks or lines")
    if io == "lines" and machine.advice:
        raise TmnnError("a machine with advice cannot have lines", "leave out --io")
    core = TARGETS[target](to_pda(machine))
    if target not in _WRAPPABLE and (io == "lines" or machine.advice):
        raise TmnnError(f"the target {quoted(target)} has no lines and no advice", "use realtime or classic")
    if machine.advice:
        return with_advice(core, machine.advice)
    return with_lines(core) if io == "lines" else core
