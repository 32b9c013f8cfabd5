"""The clip net as a `Model`: how it is compiled, saved, run, proved and exported.

Each method only names the module that does the work, and imports it when it is called, since a command should
load no more than it uses.
"""

from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from tmnn.engines.run import NetRun, Simulator
from tmnn.formats.files import StrPath
from tmnn.levels.guesses import SearchResult
from tmnn.levels.network import ClipNet
from tmnn.levels.tapes import Progress, Stacks
from tmnn.targets.model import Model

if TYPE_CHECKING:
    import torch

    from tmnn.exports.exported import Exported
    from tmnn.formats.archives import ModelFile
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.levels.roles import Role
    from tmnn.pytorch.module import TorchNet
    from tmnn.verify.lockstep import Lockstep
    from tmnn.verify.provable import Deadline, Proof

# A step costs more the more ticks, neurons or symbols it involves.
_USUAL_TICKS, _USUAL_NEURONS, _USUAL_SYMBOLS = 100, 1_000, 7


class Network(ClipNet, Model):
    """A recurrent net with rational weights, x(t+1) = clip(W x(t) + b, 0, 1). It is immutable."""

    @classmethod
    def of(cls, net: ClipNet) -> Self:
        return cls(**{each.name: getattr(net, each.name) for each in fields(net)})

    @classmethod
    def compile(cls, target: str, machine: "Machine | Pda", *, lines: bool = False) -> Self:
        """The whole pipeline: to a PDA, through the target's construction, and then any lines or advice."""
        from tmnn.lowering.bounded import to_bounded
        from tmnn.lowering.classic import to_classic
        from tmnn.lowering.input_output import with_advice, with_lines
        from tmnn.lowering.realtime import to_realtime
        from tmnn.lowering.translations import to_pda
        from tmnn.lowering.universal import to_universal

        constructions = {"classic": to_classic, "universal": to_universal, "bounded": to_bounded}
        net = constructions.get(target, to_realtime)(to_pda(machine))
        if machine.advice:
            net = with_advice(net, machine.advice)
        return cls.of(with_lines(net) if lines else net)

    @classmethod
    def from_file(cls, file: "ModelFile") -> Self:
        from tmnn.formats.weights import read_net

        return cls.of(read_net(file))

    def start(self, stacks: Stacks, progress: Progress | None = None) -> NetRun:
        """A single run. For many, a `Simulator` keeps what the engines learn from one to the next."""
        return Simulator(self).start(stacks, progress)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        return Simulator(self).search(stacks, max_steps, progress)

    def to_bytes(self) -> bytes:
        from tmnn.formats.weights import write_net

        return write_net(self)

    def facts(self) -> dict[str, Any]:
        from tmnn.views.summary import summary

        return summary(self)

    def description(self) -> Iterator[tuple[str, object]]:
        from tmnn.views.summary import description

        return description(self)

    @property
    def step_cost(self) -> int:
        ticks, symbols = self.pace.per_step // _USUAL_TICKS, len(self.alphabet) // _USUAL_SYMBOLS
        return max(1, ticks, symbols, min(len(self.names) // _USUAL_NEURONS, 3))

    @cached_property
    def roles(self) -> "tuple[Role, ...]":
        """What each neuron is for, in the order of `names`."""
        from tmnn.levels.roles import roles_of

        return roles_of(self)

    def lockstep(self, machine: "Machine | Pda") -> "Lockstep":
        """Its own lockstep also runs the PDA, and names the first wrong neuron by a fresh compile."""
        from tmnn.lowering.translations import to_pda
        from tmnn.verify.blame import NetworkLockstep

        return NetworkLockstep(
            machine,
            self,
            to_pda(machine),
            lambda each: self.compile(self.target, each, lines=bool(self.lines)),
        )

    def prove(self, machine: "Machine | Pda", deadline: "Deadline") -> "Proof":
        from tmnn.verify.proof.prove import prove_network

        return prove_network(machine, self, deadline)

    def export(self, path: StrPath | None, dtype: str | None, layout: str | None) -> "Exported":
        from tmnn.exports.exported import export_network

        return export_network(self, path, dtype, layout)

    def to_torch(self, dtype: "torch.dtype | None", cell: str | None) -> "TorchNet":
        from tmnn.pytorch.module import to_module

        return to_module(self, dtype, cell)
