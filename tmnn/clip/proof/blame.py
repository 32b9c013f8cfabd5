"""A clip net in lockstep. A difference is traced to the first wrong neuron, and to its rule.

*Lockstep* runs the machine and the net side by side, and compares their configurations at every step (see
`checking.lockstep`). The tracing only explains: no result depends on it.

A *mark* is a neuron that is 1 as a step begins, and may name the state. A stack is *held* if its top symbol,
the *cell*, is then in neurons of its own. A net's `readout` lists both. A run's `seek(step, limit)` goes to
where that step begins, under a limit on steps.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tmnn.checking.lockstep import Lockstep
from tmnn.checking.report import Difference, WrongNeuron
from tmnn.clip.encoding import lowest_terms
from tmnn.clip.engines.run import Moment, NetRun, Simulator
from tmnn.clip.network import ClipNet
from tmnn.clip.proof.prove import with_short_advice
from tmnn.clip.proof.search import source_of_step
from tmnn.diagnostics import TmnnError
from tmnn.machine.machine import AnyMachine, Pda
from tmnn.model.tapes import UndecodableError

# This is the value of an inactive neuron, as a numerator and a denominator.
_ZERO = (0, 1)


class NetworkLockstep(Lockstep):
    """The net runs on the literal engine, beside the `pda` that the compiler makes of the machine.

    `recompile` builds a machine as this net says it was built. Both come from the caller, so that checking
    imports no part of the compiler.
    """

    def __init__(
        self, machine: AnyMachine, net: ClipNet, pda: Pda, recompile: Callable[[AnyMachine], ClipNet]
    ) -> None:
        """Give the machine the net's *advice*, the digits of a read-only tape, cut short if they are many.

        `tests_apply` is False if the machine's own digits, for which its tests were written, are others.
        """
        tested, advice, self.advice_note, self.tests_apply = with_short_advice(machine, net)
        self._simulator = Simulator(tested, "literal")
        self._recompile = partial(recompile, replace(machine, advice=advice))
        super().__init__(machine, self._simulator, pda, advice)

    def explained(self, found: Difference) -> Difference:
        """The difference with its first wrong neuron, and the rule that the net was carrying out.

        The machine is compiled afresh, and both nets are run until a neuron differs. Failing that, a neuron
        is named that the wrong configuration was read from.
        """
        # There is nothing to trace if the PDA is at fault, or if `start` returns why the net cannot be run.
        # The base class's `explained` only gives the states the names that their author wrote.
        if found.level != "net" or isinstance(self.start(found.input), str):
            return super().explained(found)
        simulator, stacks, neuron, step = self._simulator, self.input_for(found.input), None, found.step
        # The net may come from a construction that is not ours. Then only a neuron that is read out is named.
        # `right` becomes a simulator of the fresh compile, if there is one. `start_whole` begins a run that
        # computes every neuron, where `start` skips those that the tapes and the state do not depend on.
        right = simulator
        with suppress(TmnnError):
            if (fresh := self._recompile()).encoding == simulator.net.encoding:
                right = Simulator(fresh, "literal")
                neuron = _first_unlike(simulator.start_whole(stacks), right.start_whole(stacks), step)
        neuron = neuron or _wrongly_read(simulator.start_whole(stacks), found)
        # Each call of `source_of_step` takes a step. So `before` is where the rule that led to `step` is
        # written, and `due` is the same for the rule that comes next.
        (machine := self.execution(found.input)).seek(max(step - 1, 0), step)
        before, due = source_of_step(machine) if step else None, source_of_step(machine)
        # A rule's own neuron goes wrong as its step begins. Any other shows what the step before did.
        (run := right.start(stacks)).seek(step, step)
        is_own = neuron and neuron.name.startswith("rule.") and neuron.tick == run.tick
        return super().explained(replace(found, neuron=neuron, rule=(due if is_own else None) or before))


def _first_unlike(run: NetRun, model: NetRun, step: int) -> WrongNeuron | None:
    """The first neuron in which `run` differs from `model`, a freshly compiled net, or None.

    The two are compared tick by tick through `step`, on the neurons whose names they share. A difference is
    forgotten if all of them agree again before that step.
    """
    shared = set(run.net.names) & set(model.net.names)
    first = None
    # The arguments are the first step, the last step, and the limit on steps.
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


def _values(net: ClipNet, moment: Moment) -> dict[str, tuple[int, int]]:
    """Each active neuron's value by name, as a numerator and a denominator."""
    return {net.names[neuron]: ratio for neuron, ratio in moment.activations.ratios().items()}


def _wrongly_read(run: NetRun, difference: Difference) -> WrongNeuron | None:
    """A neuron of the first part of the configuration that is wrong, or None if there is no suspect.

    The suspects are, in order: an active mark of another state, the neurons of a wrong stack, the halt
    neuron, the active neurons of a held cell, and the marks of the expected state.
    """
    net, (state, stacks) = run.net, difference.expected.configuration
    # If the machine halts in this step, the net is run on to where it should have halted.
    run.seek(difference.step + bool(difference.expected.verdict), difference.step)
    # `x.numerators` is keyed by the neurons that are not 0, and `x.sum` adds some up, over `x.denominator`.
    tick, x = run.moment()
    # `states` maps each mark to its state, or to None if it names none. `held` maps a stack to the weights of
    # its cell's neurons. Neither means anything after a halt.
    states, held = net.readout[:2] if net.readout and not run.halt else ({}, {})
    suspects = [neuron for neuron in x.numerators if states.get(neuron) not in (None, state)]
    for stack, neurons in enumerate(net.stacks):
        try:
            symbols = net.encoding.decode(x.sum(neurons), x.denominator, stack).rstrip(net.encoding.blank)
        except UndecodableError:
            symbols = None
        # A held stack's top symbol is not in its value, so it is left out of the comparison.
        if symbols != stacks[stack][stack in held :]:
            suspects += [neuron for neuron in neurons if neuron in x.numerators] or neurons
    suspects += [run.halt.neuron] if run.halt else []
    suspects += [neuron for weights in held.values() for neuron in weights if neuron in x.numerators]
    suspects += [neuron for neuron, name in states.items() if name in (None, state)]
    if not suspects:
        return None
    return WrongNeuron(net.names[suspects[0]], tick, lowest_terms(x.sum(suspects[:1]), x.denominator))
