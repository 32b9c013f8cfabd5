"""A clip net is a model: a `Network`, with the engines that run it, its weight file, and its proof."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tmnn.diagnostics import TmnnError
from tmnn.engines.run import Simulator
from tmnn.levels.network import Network
from tmnn.targets.model import Model
from tmnn.targets.table import Build

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.verify.report import Report
    from tmnn.verify.testing import Trials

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

    def check(
        self, machine: "Machine | Pda", trials: "Trials", symbols: Sequence[str], seconds: float | None
    ) -> "Report":
        from tmnn.lowering.to_pda import to_pda
        from tmnn.verify.blame import blame
        from tmnn.verify.lockstep import Lockstep
        from tmnn.verify.parts import for_testing, has_own_advice
        from tmnn.verify.proof.prove import prove
        from tmnn.verify.testing import run_tests

        net, advice, about_advice = for_testing(machine, self.net)
        simulator = Simulator(net, "literal")
        lockstep = Lockstep(machine, simulator, to_pda(machine), advice)
        report = run_tests(lockstep, trials, symbols, self.step_cost)
        report = replace(report, advice=about_advice, tests_apply=has_own_advice(machine, self.net))
        if seconds is not None and report.result in ("agreed", "undecided"):
            report = prove(lockstep, simulator, report, seconds)
        if not report.counterexample:
            return report
        fresh, io = None, "lines" if net.lines else "stacks"
        # A fresh compile shows which neuron is wrong. The file may come from a construction that is not ours.
        with suppress(TmnnError):
            compiled = Build(net.target).compile(replace(machine, advice=advice), io)
            fresh = compiled if isinstance(compiled, Network) else None
        return replace(report, counterexample=blame(lockstep, simulator, report.counterexample, fresh))
