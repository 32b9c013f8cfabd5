"""The clip net as a `Model`: how it is compiled, saved, run, proved and exported.

Each method only names the module that does the work, and imports it when it is called, since a command should
load no more than it uses.

A *target* is the name of a construction, such as "realtime". A *tick* is one update of all neurons, and a
*step* is one move of the machine. `Model`, in `tmnn.model.model`, says what each method must do.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from tmnn.clip.engines.run import NetRun, Simulator
from tmnn.clip.network import ClipNet
from tmnn.model.files import StrPath
from tmnn.model.model import Model
from tmnn.model.runs import SearchResult
from tmnn.model.tapes import Progress, Stacks

if TYPE_CHECKING:
    import torch

    from tmnn.checking.lockstep import Lockstep
    from tmnn.checking.provable import Deadline, Proof
    from tmnn.clip.exports.exported import Exported
    from tmnn.clip.pytorch.module import TorchNet
    from tmnn.clip.roles import Role
    from tmnn.machine.machine import AnyMachine
    from tmnn.model.archives import ModelFile

# A step costs more the more ticks, neurons or symbols it involves.
_USUAL_TICKS, _USUAL_NEURONS, _USUAL_SYMBOLS = 100, 1_000, 7


# What a `Model` has as attributes, a `ClipNet` works out from its fields.
class Network(ClipNet, Model):  # type: ignore[override]
    """A recurrent net with rational weights, x(t+1) = clip(W x(t) + b, 0, 1). It is immutable."""

    @classmethod
    def of(cls, net: ClipNet) -> Self:
        return cls(**{each.name: getattr(net, each.name) for each in fields(net)})

    @classmethod
    def compile(cls, target: str, machine: "AnyMachine", *, lines: bool = False) -> Self:
        """Turn the machine into a PDA, and build the target's net for that. The default is `realtime`.

        Further neurons are then added if the machine has *advice*, a fixed read-only tape that goes into one
        weight, or if `lines` asks for the input and output to pass a symbol a tick.
        """
        from tmnn.clip.constructions.bounded import to_bounded
        from tmnn.clip.constructions.classic import to_classic
        from tmnn.clip.constructions.input_output import with_advice, with_lines
        from tmnn.clip.constructions.realtime import to_realtime
        from tmnn.clip.constructions.universal import to_universal
        from tmnn.machine.translations import to_pda

        constructions = {"classic": to_classic, "universal": to_universal, "bounded": to_bounded}
        net = constructions.get(target, to_realtime)(to_pda(machine))
        # The net records which states tmnn added within a step, so that it counts steps as the machine does.
        net = replace(net, annotations=machine.lowering.annotations())
        if machine.advice:
            net = with_advice(net, machine.advice)
        return cls.of(with_lines(net) if lines else net)

    @classmethod
    def from_file(cls, file: "ModelFile") -> Self:
        from tmnn.clip.weight_file import read_net

        return cls.of(read_net(file))

    def start(self, stacks: Stacks, progress: Progress | None = None) -> NetRun:
        """A single run. For many, a `Simulator` keeps what the engines learn from one to the next."""
        return Simulator(self).start(stacks, progress)

    def search(self, stacks: Stacks, max_steps: int, progress: Progress | None = None) -> SearchResult:
        return Simulator(self).search(stacks, max_steps, progress)

    def to_bytes(self) -> bytes:
        from tmnn.clip.weight_file import write_net

        return write_net(self)

    def facts(self) -> dict[str, Any]:
        from tmnn.clip.summary import summary

        return summary(self)

    def description(self) -> Iterator[tuple[str, object]]:
        from tmnn.clip.summary import description

        return description(self)

    @property
    def step_cost(self) -> int:
        """The rough cost of a step, as a multiple of a usual net's. Many neurons count for at most 3.

        `tmnn check` tests that much less by default. The ticks of a step are squared, since the long program
        that needs many of them also makes each one slow.
        """
        ticks, symbols = self.pace.per_step // _USUAL_TICKS, len(self.alphabet) // _USUAL_SYMBOLS
        return max(1, ticks**2, symbols, min(len(self.names) // _USUAL_NEURONS, 3))

    @cached_property
    def roles(self) -> "tuple[Role, ...]":
        """What each neuron is for, in the order of `names`."""
        from tmnn.clip.roles import roles_of

        return roles_of(self)

    def lockstep(self, machine: "AnyMachine") -> "Lockstep":
        """A checker that runs this net beside the machine and its PDA, and compares them at every step.

        It is given a way to compile the machine afresh, so that it can name the first neuron that is wrong.
        """
        from tmnn.clip.proof.blame import NetworkLockstep
        from tmnn.machine.translations import to_pda

        recompile = partial(self.compile, self.target, lines=bool(self.lines))
        return NetworkLockstep(machine, self, to_pda(machine), recompile)

    def prove(self, machine: "AnyMachine", deadline: "Deadline") -> "Proof":
        """Try to prove that the net runs this machine.

        *Inner* states are those that tmnn adds to split a written transition into plain rules. The
        `universal` net has no neurons for states, and gives no signal at an inner one. So the proof is then
        told the tick at which the net's program first reaches each state.
        """
        from tmnn.clip.constructions.universal import entry_ticks
        from tmnn.clip.proof.prove import prove_network

        hides_states = machine.lowering.inner and not self.tells_states
        return prove_network(machine, self, deadline, entry_ticks(machine) if hides_states else {})

    def export(self, path: StrPath | None, dtype: str | None, layout: str | None) -> "Exported":
        from tmnn.clip.exports.exported import export_network

        return export_network(self, path, dtype, layout)

    def to_torch(self, dtype: "torch.dtype | None", cell: str | None) -> "TorchNet":
        from tmnn.clip.pytorch.module import TorchNet

        return TorchNet(self, dtype, cell)
