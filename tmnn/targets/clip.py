"""A clip net is a model: a `Network`, with the engines that run it, its weight file, and its proof."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tmnn.engines.run import Simulator
from tmnn.levels.network import Network
from tmnn.targets.model import Model
from tmnn.targets.table import Build

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.verify.lockstep import Lockstep
    from tmnn.verify.provable import Deadline, Proof

# A step costs more the more ticks, neurons or symbols it involves.
_USUAL_TICKS, _USUAL_NEURONS, _USUAL_SYMBOLS = 100, 1_000, 7


class ClipModel(Simulator, Model):
    def __init__(self, net: Network, engine: str = "auto") -> None:
        super().__init__(net, engine)
        self.target, self.default_input, self.default_head = net.target, net.default_input, net.default_head

    def to_bytes(self) -> bytes:
        from tmnn.formats.weights import write_net

        return write_net(self.net)

    def facts(self) -> dict[str, Any]:
        from tmnn.views.summary import summary

        return summary(self.net)

    def description(self) -> Iterator[tuple[str, object]]:
        from tmnn.views.summary import description

        return description(self.net)

    @property
    def step_cost(self) -> int:
        ticks, symbols = self.net.pace.per_step // _USUAL_TICKS, len(self.alphabet) // _USUAL_SYMBOLS
        return max(1, ticks, symbols, min(len(self.net.names) // _USUAL_NEURONS, 3))

    def lockstep(self, machine: "Machine | Pda") -> "Lockstep":
        from tmnn.lowering.to_pda import to_pda
        from tmnn.verify.blame import NetworkLockstep

        net, io = self.net, "lines" if self.net.lines else "stacks"
        return NetworkLockstep(
            machine, net, to_pda(machine), lambda each: Build(net.target).compile(each, io)
        )

    def prove(self, machine: "Machine | Pda", deadline: "Deadline") -> "Proof":
        from tmnn.verify.proof.prove import prove_network

        return prove_network(machine, self.net, deadline)
