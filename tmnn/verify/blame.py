"""A difference is traced to the first wrong neuron, and its rule. This explains; it decides nothing."""

from dataclasses import replace
from typing import Any

from tmnn.diagnostics import Span
from tmnn.engines.run import Moment, NetRun, Simulator
from tmnn.levels.automaton import Execution
from tmnn.levels.encoding import UndecodableError, lowest_terms
from tmnn.levels.network import Network
from tmnn.verify.lockstep import Lockstep
from tmnn.verify.report import Difference, WrongNeuron

_ZERO = (0, 1)


def blame(lockstep: Lockstep, simulator: Simulator, found: Difference, fresh: Network | None) -> Difference:
    """`fresh` is a new compile of the machine. Without it, only neurons that are read out can be named."""
    if found.level != "net" or isinstance(lockstep.start(found.input), str):
        return found
    net, stacks, neuron = simulator.net, lockstep.input_for(found.input), None
    if fresh and fresh.encoding == net.encoding:
        model = Simulator(fresh, "literal").start_whole(stacks)
        neuron = _first_unlike(simulator.start_whole(stacks), model, found.step)
    neuron = neuron or _wrongly_read(simulator.start_whole(stacks), found)
    # A rule's own neuron goes wrong as its step begins. Any other shows what the step before did.
    before, due = _rules_around(lockstep.execution(found.input), found.step)
    own = neuron and neuron.name.startswith("rule.") and neuron.tick == found.step + net.pace.extra - 1
    return replace(found, neuron=neuron, rule=(due if own else None) or before)


def _first_unlike(run: NetRun, model: NetRun, step: int) -> WrongNeuron | None:
    """The first neuron to leave the model's values since they last all agreed, among those of both."""
    shared = set(run.net.names) & set(model.net.names)
    first = None
    ticks = zip(run.each_tick(0, step + 1, step + 1), model.each_tick(0, step + 1, step + 1), strict=False)
    for ours, theirs in ticks:
        found, wanted = _values(run.net, ours), _values(model.net, theirs)
        unlike = [name for name in found | wanted if name in shared and found.get(name) != wanted.get(name)]
        if not unlike and (model.steps or 0) < step:
            first = None
        elif unlike and not first:
            name = unlike[0]
            first = WrongNeuron(name, ours.tick, found.get(name, _ZERO), wanted.get(name, _ZERO))
    return first


def _values(net: Network, moment: Moment) -> dict[str, tuple[int, int]]:
    return {net.names[neuron]: ratio for neuron, ratio in moment.activations.ratios().items()}


def _wrongly_read(run: NetRun, difference: Difference) -> WrongNeuron | None:
    """A neuron of the first part of the configuration that is wrong."""
    net, (state, stacks) = run.net, difference.expected.configuration
    run.seek(difference.step + bool(difference.expected.verdict), difference.step)
    tick, x = run.moment()
    states, held = net.readout[:2] if net.readout and not run.halt else ({}, {})
    suspects = [neuron for neuron in x.numerators if states.get(neuron) not in (None, state)]
    for stack, neurons in enumerate(net.stacks):
        try:
            symbols = net.encoding.decode(x.sum(neurons), x.denominator, stack).rstrip(net.encoding.blank)
        except UndecodableError:
            symbols = None
        if symbols != stacks[stack][stack in held :]:
            suspects += [neuron for neuron in neurons if neuron in x.numerators] or neurons
    suspects += [run.halt.neuron] if run.halt else []
    suspects += [neuron for weights in held.values() for neuron in weights if neuron in x.numerators]
    suspects += [neuron for neuron, name in states.items() if name in (None, state)]
    if not suspects:
        return None
    return WrongNeuron(net.names[suspects[0]], tick, lowest_terms(x.sum(suspects[:1]), x.denominator))


def _rules_around(execution: Execution[Any], step: int) -> tuple[Span | None, Span | None]:
    """Where the rules stand that end at this step, and that begin at it."""
    before = None
    for _ in range(step):
        before = execution.next_rule()
        execution.step()
    due = execution.next_rule()
    return before and before.span, due and due.span
