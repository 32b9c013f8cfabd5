"""Testing a compiled NTM against a machine, configuration by configuration."""

from dataclasses import replace
from typing import Any

from tmnn.diagnostics import counted, quoted
from tmnn.learned.compiled.layout import CompiledNtm
from tmnn.learned.compiled.running import NtmRun, OffMemoryError
from tmnn.levels.automaton import Execution
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.machine import Machine
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import load_stacks
from tmnn.verify.lockstep import Agreement, snapshot_of
from tmnn.verify.report import Difference, Report, Snapshot
from tmnn.verify.testing import Plan, run_tests

_NO_PROOF = "an NTM is exact only because floats saturate, which the proof does not cover"
_USUAL_NUMBERS = 10_000


def check_ntm(machine: Machine | Pda, ntm: CompiledNtm, plan: Plan, *, proof: bool) -> Report:
    added = sorted(set(ntm.alphabet).difference(machine.alphabet))
    lockstep = _NtmLockstep(machine.with_symbols(added), ntm)
    report = run_tests(lockstep, plan, [*machine.input_alphabet, *added])
    if report.result == "agreed" and lockstep.outgrown:
        report = replace(report, unfinished=report.unfinished - lockstep.outgrown, outgrown=lockstep.outgrown)
        if not report.steps:
            return replace(report, result="undecided", reason="no step fits the memory; raise --cells")
    return replace(report, reason=_NO_PROOF if proof and plan.only is None else None)


class _NtmLockstep:
    """A run that outgrows the memory is compared as far as it went."""

    compared = "machine and NTM"

    def __init__(self, machine: Machine | Pda, ntm: CompiledNtm) -> None:
        self.machine, self._ntm, self.outgrown = machine, ntm, 0
        self.thrift = 3 + ntm.config.width * (ntm.cells + ntm.config.units) // _USUAL_NUMBERS

    def compare(self, word: str, max_steps: int) -> Difference | Agreement:
        stacks = load_stacks({1: word}, 0, self.machine.tapes, self.machine.alphabet)
        machine = Execution[Any](self.machine, stacks)
        if unlike := self._unlike(word):
            return Difference(word, 0, "net", snapshot_of(machine), unlike)
        try:
            run = NtmRun(self._ntm, stacks)
            while True:
                expected, found = snapshot_of(machine, machine.next_rule() is None), self._observe(run)
                if found != expected:
                    return Difference(word, machine.steps, "net", expected, found)
                if run.stopped or machine.steps == max_steps:
                    return Agreement(machine.steps, finished=run.stopped)
                run.step()
                machine.step()
        except OffMemoryError:
            # Each step adds at most one cell.
            if max(len(word), 1) + machine.steps < self._ntm.cells:
                return Difference(
                    word, machine.steps, "net", snapshot_of(machine), "runs off a memory that has room"
                )
            self.outgrown += 1
            return Agreement(machine.steps, finished=False)
        except UndecodableError as error:
            return Difference(word, machine.steps, "net", snapshot_of(machine), error.summary)

    def _unlike(self, word: str) -> str | None:
        alphabet = self._ntm.alphabet
        if self.machine.tapes > 1:
            return f"has 1 tape, not {counted(self.machine.tapes, 'tape')}"
        if alphabet[0] != self.machine.blank:
            return f"has the blank {quoted(alphabet[0])}, not {quoted(self.machine.blank)}"
        unknown = sorted(set(word).difference(alphabet))
        return f"has no code for the symbol {quoted(unknown[0])}" if unknown else None

    def _observe(self, run: NtmRun) -> Snapshot | str:
        try:
            configuration = run.configuration().trimmed(self.machine.blank)
        except UndecodableError as error:
            return error.summary
        return Snapshot(configuration, self._ntm.verdicts[configuration.state or ""] if run.stopped else None)
