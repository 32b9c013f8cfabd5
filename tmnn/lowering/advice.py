"""A network with its advice in one weight (Siegelmann and Sontag, 1994)."""

from dataclasses import replace

from tmnn import limits
from tmnn.levels.advice import Advice, advice_stack
from tmnn.levels.network import Network
from tmnn.levels.ports import AdviceWeight
from tmnn.levels.tapes import stack_names
from tmnn.lowering.handover import hand_over, waiting


def with_advice(core: Network, advice: Advice) -> Network:
    """The tapes wait for a tick in neurons of their own, and on the way in the advice is added to one."""
    limits.ADVICE_DIGITS.enforce(len(advice.digits))
    net, stack = waiting(core), advice_stack(advice.tape)
    weight = core.encoding.value(advice.digits, stack) * core.encoding.shrink**core.pad
    limits.NUMBER_BITS.enforce(weight.denominator.bit_length())

    go = net.neuron("load.0", initial=1)
    source = net.neuron("advice", initial=1)
    names = enumerate(stack_names(core.tapes))
    loaded = {number: net.neuron(f"load.{name}") for number, name in names if core.stacks[number]}
    values = dict(loaded)
    if weight:
        values[stack] += weight * source
    hand_over(net, core, go, values)

    return replace(
        core,
        **net.arrays(),
        stacks=tuple(
            (loaded[number].index, *rest) if rest else () for number, rest in enumerate(core.stacks)
        ),
        pace=core.pace._replace(extra=core.pace.extra + 1),
        port=AdviceWeight(advice.tape, source.index, core.stacks[stack][0]),
    )
