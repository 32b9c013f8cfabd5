"""The classic construction turns a binary automaton into the four layers of Siegelmann and Sontag's paper.

A stack of bits w1 w2 ... is the number Σ (2·wi + 1) / 4^i. One step is a wave that passes through the
layers in four ticks, leaving zeros behind it:

    F4  the state, each stack, and each stack's top bit
    F3  a detector for each state and reading; the stacks and tops, passed on
    F2  the next state; for each stack four candidates (keep, push 0, push 1, pop), all but one gated off
    F1  the state; each stack, as the sum of its candidates

The automaton comes from `to_binary`, and never tells an empty stack from a 0. One that is written in bits
needs no such translation, and goes to `four_layers`.
"""

from tmnn.levels.binary import Branch
from tmnn.levels.encoding import Encoding
from tmnn.levels.interface import Pace
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.lowering.circuit import Circuit, Linear, gate, sums, total
from tmnn.lowering.four_layers import LAYERS, to_four_layers
from tmnn.lowering.to_binary import binary_codes, to_binary


def to_classic(pda: Pda) -> Network:
    if pda.bits:
        return to_four_layers(pda)
    automaton = to_binary(pda)
    net = Circuit()
    names = [pda.stack_name(stack) for stack in range(len(pda.stacks))]

    f1_states = [
        net.neuron(f"F1.state.{state.name}", initial=int(number == automaton.start))
        for number, state in enumerate(automaton.states)
    ]
    f1_stacks = [net.neuron(f"F1.{name}") for name in names]

    # At a halt the wave ends in F4, in neurons that feed themselves.
    halting = total(f1_states[number] for number in automaton.halts.values())
    halts = {state: net.neuron(f"F4.halt.{state}") for state in automaton.halts}
    for name, halt in halts.items():
        net.define(halt, halt + f1_states[automaton.halts[name]])
    finals = [net.neuron(f"F4.{name}.final") for name in names]
    for final, value in zip(finals, f1_stacks, strict=True):
        net.define(final, gate(final + value, when=halting + total(halts.values())))

    f4_states = [
        net.neuron(f"F4.state.{state.name}", f1)
        for state, f1 in zip(automaton.states, f1_states, strict=True)
    ]
    f4_stacks, f4_tops = [], []
    for name, value in zip(names, f1_stacks, strict=True):
        f4_stacks.append(net.neuron(f"F4.{name}", gate(value, when=1 - halting)))
        f4_tops.append(net.neuron(f"F4.{name}.top", gate(4 * value - 2, when=1 - halting, ceiling=2)))

    detectors: list[tuple[Branch, Linear]] = []
    for (name, reads, branches), active in zip(automaton.states, f4_states, strict=True):
        if reads is None:
            detectors += [(branch, net.neuron(f"F3.detect.{name}", active)) for branch in branches]
        else:
            for bit, seen in enumerate([1 - f4_tops[reads], f4_tops[reads]]):
                detector = net.neuron(f"F3.detect.{name}[{names[reads]}={bit}]", gate(seen, when=active))
                detectors.append((branches[bit], detector))

    entering = sums((branch.next, detector) for branch, detector in detectors)
    for number, state in enumerate(automaton.states):
        net.define(f1_states[number], net.neuron(f"F2.state.{state.name}", entering[number]))

    doing = sums((operation, detector) for branch, detector in detectors for operation in branch.operations)
    stacks = []
    for stack, name in enumerate(names):
        value, top = net.neuron(f"F3.{name}", f4_stacks[stack]), net.neuron(f"F3.{name}.top", f4_tops[stack])
        push0, push1, pop = doing[stack, "push0"], doing[stack, "push1"], doing[stack, "pop"]
        kept = net.neuron(f"F2.{name}.keep", gate(value, when=1 - push0 - push1 - pop))
        pushed0 = net.neuron(f"F2.{name}.push0", gate((value + 1) / 4, when=push0))
        pushed1 = net.neuron(f"F2.{name}.push1", gate((value + 3) / 4, when=push1))
        popped = net.neuron(f"F2.{name}.pop", gate(4 * value - (2 * top + 1), when=pop))
        candidates = kept + pushed0 + pushed1 + popped
        net.define(f1_stacks[stack], candidates)
        stacks.append(total([f1_stacks[stack], f4_stacks[stack], value, candidates, finals[stack]]))

    codes = {symbol: tuple(2 * b + 1 for b in bits) for symbol, bits in binary_codes(pda.alphabet).items()}
    per_step = LAYERS * automaton.longest_step
    return net.network(
        pda,
        target="classic",
        encoding=Encoding(4, codes, pda.blank),
        pad=0,
        pace=Pace(per_step, extra=1 + per_step),
        stacks=stacks,
        halts=halts,
        states={state: f4_states[number] for state, number in automaton.entries.items()},
        held={},
    )
