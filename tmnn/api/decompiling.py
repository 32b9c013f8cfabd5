"""A machine is read back out of a network, and then proved to be the right one.

The reading is not trusted, so it is the proof that decides what is said of the machine.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from tmnn.api.checking import check
from tmnn.api.returning import Snap, noise_in, returned
from tmnn.api.subjects import Compiled, NetModule, require_compiled, require_deterministic
from tmnn.decompiling.changes import changes
from tmnn.decompiling.exploring import Arrival, Exploration, Fault
from tmnn.decompiling.rules import to_machine
from tmnn.decompiling.states import StateTable
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.formats.pda import write_pda
from tmnn.formats.sources import parse_machine
from tmnn.formats.tm import write_tm
from tmnn.levels.ablation import observed_part
from tmnn.levels.encoding import UndecodableError
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.wiring import Wiring
from tmnn.lifting.lifter import Lifter
from tmnn.lowering.to_pda import to_pda
from tmnn.targets.table import Feature, require
from tmnn.verify.report import Report
from tmnn.views.changes import RuleChange, place_of, rule_changes
from tmnn.views.report import headline

_NO_MACHINE = "the net is no machine that tmnn can find: "


@dataclass(frozen=True)
class Decompiled:
    """`doubt` is None if the machine is proved equal to the network, and otherwise says why it is not.

    Where the network is no machine at all, there is no `machine` and no `text`.
    """

    machine: Machine | Pda | None
    text: str | None
    doubt: str | None


class Decompiler:
    def __init__(self, net: Compiled) -> None:
        require_compiled(net)
        require(net.target, Feature.RULES)
        require_deterministic(
            net, "decompile", "`tmnn check MACHINE NET` says whether it runs a given machine"
        )
        assert isinstance(net, Network)
        self._net = net

    @cached_property
    def _found(self) -> tuple[StateTable, Machine | Pda] | str:
        """The network's states and their rules, or why it has none."""
        net = self._net
        if net.readout is None:
            return "the weight file does not say where steps begin (it has no `readout`)"
        if not net.readout.tells_states:
            return "the net does not show a machine's state"
        lifter = Lifter(Wiring(observed_part(net)))
        # A Turing machine is preferred. Only a PDA can copy a symbol from one tape to another.
        for across_tapes in (False, True):
            exploration = Exploration(lifter, across_tapes=across_tapes)
            for each in exploration.loading:
                if not isinstance(each.next, Arrival):
                    what = each.next.reason if isinstance(each.next, Fault) else "the net halts"
                    return f"{_NO_MACHINE}on the way to the first step, {what}"
            table = StateTable(exploration)
            try:
                if isinstance(machine := to_machine(table, net), Machine):
                    break
            except UndecodableError as error:
                return f"{_NO_MACHINE}{error}"
        return table, machine

    @cached_property
    def decompiled(self) -> Decompiled:
        if isinstance(self._found, str):
            return Decompiled(None, None, self._found)
        table, found = self._found
        text = write_tm(found) if isinstance(found, Machine) else write_pda(found)
        # The proof is about the text, as anybody else would read it.
        machine = parse_machine(text, "<decompiled>", format="tm" if isinstance(found, Machine) else "pda")
        machine, report = replace(machine, warnings=()), check(machine, self._net)
        if report.result == "proved":
            return Decompiled(machine, text, None)
        if fault := _first_fault(table, machine, report):
            return Decompiled(None, None, _NO_MACHINE + fault)
        if split := [(name, state.shown) for name, state in table.states.items() if name != state.shown]:
            doubt = (
                f"what the net does in its state {quoted(split[0][1])} depends on how it got there, so the "
                f"machine has {quoted(split[0][0])} too; the proof needs both to have the same states"
            )
        elif difference := report.counterexample:
            what = difference.found if isinstance(difference.found, str) else "it departs from its own rules"
            return Decompiled(None, None, f"{_NO_MACHINE}{what}{_on_input(report)}")
        elif report.result == "agreed":
            doubt = f"net and machine agreed on {counted(report.inputs, 'input')}, but {report.reason}"
        else:
            doubt = headline(report)
        return Decompiled(machine, f"# Not proved equal to its net.\n{text}", doubt)

    def changes(self, source: Machine | Pda) -> list[RuleChange] | None:
        """Where the network departs from this machine's rules. None if not even its first step is known."""
        encoding, hint = self._net.encoding, "give the machine that it came from"
        if (source.tapes, source.blank) != (self._net.tapes, encoding.blank):
            ours = f"{counted(self._net.tapes, 'tape')} and the blank {quoted(encoding.blank)}"
            theirs = f"{counted(source.tapes, 'tape')} and the blank {quoted(source.blank)}"
            raise TmnnError(f"the net has {ours}, but the machine {theirs}", hint)
        if lacking := sorted(set(source.alphabet).difference(encoding.codes)):
            raise TmnnError(f"the net has no code for the symbol {quoted(lacking[0])}", hint)
        if isinstance(self._found, str):
            return None
        table, source = self._found[0], source.with_symbols(encoding.codes)
        found = list(changes(table, to_pda(source)))
        if self.decompiled.doubt is None:
            # Lifting can give up where the proof does not. Such a fault is then no change.
            found = [change for change in found if not isinstance(change.found.next, Fault)]
        return rule_changes(found, table, source)


def _first_fault(table: StateTable, machine: Machine | Pda, report: Report) -> str | None:
    """The machine lacks the rules that are faults, so not every run that differs from it shows one.

    One does if the net stops making sense, or if the machine stops in the state of a fault.
    """
    pieces = [(state.shown, each) for state in table.states.values() for each in state.pieces]
    faults = [(shown, each, each.next.reason) for shown, each in pieces if isinstance(each.next, Fault)]
    found, shown_by_run = report.counterexample, []
    if found and found.expected.verdict:
        shown_by_run = [fault for fault in faults if fault[0] == found.expected.configuration.state]
    elif found and isinstance(found.found, str):
        shown_by_run = faults
    for shown, each, reason in shown_by_run or faults:
        run = _on_input(report) if shown_by_run else ""
        return f"{place_of(shown, table.box(each), machine)}, {reason}{run}"
    return None


def _on_input(report: Report) -> str:
    if not (found := report.counterexample):
        return ""
    word = f"the input {quoted(found.input)}" if found.input else "the empty input"
    return f"; a run shows it on {word}, at step {found.step:,}"


def decompile(net: Network | NetModule, *, snap: Snap = None) -> Machine | Pda:
    """The machine that a network computes, read from its weights and proved equal to it.

    If the proof does not go through, the machine's `warnings` say why. Raises if the network is no machine.
    `snap` rounds the weights first.
    """
    found = Decompiler(net := returned(net, snap)).decompiled
    if found.machine is None:
        raise TmnnError(found.doubt or "", noise_in(net))
    if found.doubt is None:
        return found.machine
    warning = Diagnostic(f"this machine is not proved equal to the net: {found.doubt}", severity="warning")
    return replace(found.machine, warnings=(warning,))
