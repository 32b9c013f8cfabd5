"""A machine is read back out of a network, and then proved to be the right one.

The reading is not trusted, so it is the proof that decides what is said of the machine.

The reading gives a `Table` of what the net does in each state, as *pieces*. A piece is part of a rule: the
symbols that it reads, how it rewrites the stacks, and what is `next`. That is a state, a halt, or a `Fault`,
which says how the net stops being a machine there. `table.states` maps a unique name to a state, and its
`shown` is what the net itself calls it. `clip/decompiling/exploring.py` has the whole story.

A *clip net* (`Network`) is read by *lifting*, which is symbolic execution of its weights. A net that computes
in floats (`Dissectable`) is *probed*: it is tried in each state on all that its heads can read. A *trained*
net was never compiled, so a finite automaton is learned from its answers instead.
"""

from dataclasses import replace

from tmnn.api.checking import check
from tmnn.api.converting import convert
from tmnn.api.importing import Snap, imported, noise_in
from tmnn.api.targets import TRAINED, Build, require_deterministic, require_model
from tmnn.checking.report import Report
from tmnn.clip.decompiling.exploring import Exploration, Fault, StateTable, StepStart, Table
from tmnn.clip.decompiling.probing import probed
from tmnn.clip.decompiling.rules import changes, to_machine
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.lifting.lifter import Lifter
from tmnn.clip.model import Network
from tmnn.diagnostics import Diagnostic, TmnnError, counted, quoted
from tmnn.machine.machine import AnyMachine, Machine
from tmnn.machine.sources import parse_machine
from tmnn.machine.translations import to_pda
from tmnn.model.dissection import Dissectable
from tmnn.model.model import Model, NetModule
from tmnn.model.tapes import UndecodableError
from tmnn.show.changes import RuleChange, place_of, rule_changes
from tmnn.show.report import headline

_NO_MACHINE = "the net is no machine that tmnn can find: "
_NOT_PROVED = "this machine is not proved equal to the net: "


class NoMachineError(TmnnError):
    """The net could be read, but its weights are not those of any machine."""

    # For a trained net, the best automaton that was found.
    machine: AnyMachine | None = None


def decompile(net: Model | NetModule, *, snap: Snap = None) -> AnyMachine:
    """The machine that a network computes, read from its weights and proved equal to it.

    If the proof does not go through, the machine's `warnings` say why. Raises if the network is no machine.
    `snap` rounds the weights first. A trained net gives the minimal automaton of its answers only if that is
    proved, and otherwise the error has it as `machine`.
    """
    require_model(model := imported(net, snap))
    if model.target == TRAINED.name:
        return _automaton_of(model)
    network = _readable(model)
    try:
        table, found = _states_and_rules(network)
        machine = _read_back(found)
        # Testing adds nothing to a proof that holds. Where it fails, testing finds an input that shows why.
        if check(machine, network, max_length=0, random=0).result == "proved":
            return machine
        doubt = _why_not_proved(table, machine, check(machine, network))
    except NoMachineError as error:
        # The hint now says whether the weights were imported with noise, which is a likely cause.
        raise NoMachineError(error.diagnostics[0].message, noise_in(network)) from None
    return replace(machine, warnings=(Diagnostic(_NOT_PROVED + doubt, severity="warning"),))


def _automaton_of(net: Model) -> AnyMachine:
    """The automaton that is learned from a trained net, if the check proves it. Otherwise this raises.

    As for any net, what is checked is the machine as it is read back from its text.
    """
    from tmnn.stock.trained.dfa import machine_of
    from tmnn.stock.trained.extraction import extract
    from tmnn.stock.trained.model import TrainedNet

    assert isinstance(net, TrainedNet)
    # `extract` gives a DFA and how far it holds. `machine_of` writes the DFA as a Turing machine, given the
    # net's input symbols, the names of its answers and its blank.
    machine = _read_back(machine_of(extract(net.recurrent)[0], net.symbols, net.classes, net.alphabet[0]))
    # A report is true only if the check passed.
    if report := check(machine, net):
        return machine
    doubt = f"no difference was found up to length {report.searched or 0:,}, but {report.reason}"
    if found := report.counterexample:
        doubt = f'the automaton stops holding at length {len(found.input):,}, on "{found.input}"'
    error = NoMachineError(doubt, "the error's `machine` is the best automaton that was found")
    error.machine = replace(machine, warnings=(Diagnostic(_NOT_PROVED + doubt, severity="warning"),))
    raise error


def _read_back(machine: AnyMachine) -> AnyMachine:
    """The machine as anybody else would read it from its text. That is what the proof is about."""
    return replace(parse_machine(text_of(machine), "<decompiled>", format=machine.language), warnings=())


def doubt_about(machine: AnyMachine) -> str | None:
    """Why a machine that `decompile` gave is not proved equal to its net, or None if it is."""
    return machine.warnings[0].message.removeprefix(_NOT_PROVED) if machine.warnings else None


def text_of(machine: AnyMachine) -> str:
    """The file of a machine that `decompile` gave."""
    text = convert(machine, machine.language).text
    return f"# Not proved equal to its net.\n{text}" if machine.warnings else text


def changed_rules(net: Model, source: AnyMachine, *, is_proved: bool) -> list[RuleChange] | None:
    """The rules of `source` that the network departs from, or None if not even its first step can be read.

    `is_proved` says whether `decompile` proved the network to be some machine.
    """
    net = _readable(net)
    blank, hint = net.alphabet[0], "give the machine that it came from"
    if (source.tapes, source.blank) != (net.tapes, blank):
        ours = f"{counted(net.tapes, 'tape')} and the blank {quoted(blank)}"
        theirs = f"{counted(source.tapes, 'tape')} and the blank {quoted(source.blank)}"
        raise TmnnError(f"the net has {ours}, but the machine {theirs}", hint)
    if lacking := sorted(set(source.alphabet).difference(net.alphabet)):
        raise TmnnError(f"the net has no code for the symbol {quoted(lacking[0])}", hint)
    try:
        table, _ = _states_and_rules(net)
    except NoMachineError:
        return None
    source = source.with_symbols(net.alphabet)
    # `changes` gives each case in which a piece (`found`) departs from `source`, and `rule_changes` groups
    # them by rule. Lifting can give up where the proof does not, so in a proved net a fault is no change.
    found = [c for c in changes(table, to_pda(source)) if not (is_proved and isinstance(c.found.next, Fault))]
    return rule_changes(found, table, source)


def _readable(net: Model) -> Network | Dissectable:
    """The net, if it is of a kind that can be decompiled."""
    require_model(net)
    if net.target == TRAINED.name:
        hint = "`tmnn check MACHINE NET` compares its answers"
        raise TmnnError("a trained net has no rules to compare", hint)
    # This refuses a net whose target (the construction that built it) has no rules to decompile.
    Build().require_trait(net, "rules")
    require_deterministic(net, "decompile", "`tmnn check MACHINE NET` says whether it runs a given machine")
    assert isinstance(net, Network | Dissectable)
    return net


def _states_and_rules(net: Network | Dissectable) -> tuple[Table, AnyMachine]:
    """What the network does in each of its states, and that as a machine. Neither is proved yet."""
    try:
        return _lifted(net) if isinstance(net, Network) else (table := probed(net), to_machine(table, net))
    except UndecodableError as error:
        raise NoMachineError(f"{_NO_MACHINE}{error}") from None


def _lifted(net: Network) -> tuple[Table, AnyMachine]:
    """A clip net's table of states and its machine, found by exploring its steps symbolically."""
    if net.readout is None:
        raise NoMachineError("the weight file does not say where steps begin (it has no `readout`)")
    if not net.tells_states:
        raise NoMachineError("the net does not show a machine's state")
    # The annotations say which states lie inside one step of the machine's author. Without them every state
    # begins a step, so each step is one rule. `observed_part` drops neurons that no result depends on.
    lifter = Lifter(Wiring(replace(net, annotations={}).observed_part()))
    # A Turing machine is preferred. Only a PDA can copy a symbol from one tape to another.
    for across_tapes in (False, True):
        exploration = Exploration(lifter, across_tapes=across_tapes)
        # `loading` has the pieces that come before the first step, and each must lead to it.
        for each in exploration.loading:
            if not isinstance(each.next, StepStart):
                what = each.next.reason if isinstance(each.next, Fault) else "the net halts"
                raise NoMachineError(f"{_NO_MACHINE}on the way to the first step, {what}")
        if isinstance(machine := to_machine(table := StateTable(exploration, lifter), net), Machine):
            break
    return table, machine


def _why_not_proved(table: Table, machine: AnyMachine, report: Report) -> str:
    """Why the check of the decompiled machine against its net failed, given the check's report.

    If the failure shows that the net is no machine at all, this raises instead.
    """
    if fault := _first_fault(table, machine, report):
        raise NoMachineError(_NO_MACHINE + fault)
    # A state whose name differs from the one that the net shows is a second copy of that state.
    for name, state in table.states.items():
        if name != state.shown:
            return (
                f"what the net does in its state {quoted(state.shown)} depends on how it got there, so the "
                f"machine has {quoted(name)} too; the proof needs both to have the same states"
            )
    if difference := report.counterexample:
        # `found` is the net's configuration, or a sentence if its neurons decode to none.
        what = difference.found if isinstance(difference.found, str) else "it departs from its own rules"
        raise NoMachineError(f"{_NO_MACHINE}{what}{_on_input(report)}")
    return headline(report)


def _first_fault(table: Table, machine: AnyMachine, report: Report) -> str | None:
    """Where and how the net first stops being a machine, or None if no piece of the table is a fault.

    A fault that the check's counterexample shows is preferred. The machine has no rule for a fault, so a run
    shows one if the machine stops in that fault's state, or if the net's neurons cannot be decoded.
    """
    # A fault is listed as the name of its state, its piece of the table, and the reason.
    pieces = [(table.states[name].shown, piece) for name, piece in table.pieces()]
    faults = [(name, piece, piece.next.reason) for name, piece in pieces if isinstance(piece.next, Fault)]
    found, shown_by_run = report.counterexample, []
    # `expected` is the machine's side of the counterexample, and has a verdict only if the machine stopped.
    # `found` is the net's side, and is a string if it cannot be decoded.
    if found and found.expected.verdict:
        shown_by_run = [fault for fault in faults if fault[0] == found.expected.configuration.state]
    elif found and isinstance(found.found, str):
        shown_by_run = faults
    # Only the first is reported. `table.box` gives the symbols that the piece reads.
    for name, piece, reason in shown_by_run or faults:
        run = _on_input(report) if shown_by_run else ""
        return f"{place_of(name, table.box(piece), machine)}, {reason}{run}"
    return None


def _on_input(report: Report) -> str:
    """The end of a message, which names the check's counterexample if it has one."""
    if not (found := report.counterexample):
        return ""
    word = f"the input {quoted(found.input)}" if found.input else "the empty input"
    return f"; a run shows it on {word}, at step {found.step:,}"
