"""The classic construction: the four layers of Siegelmann and Sontag's paper.

A stack of bits w1 w2 ... is the number q = Σ (2·wi + 1) / 4^i, and the empty stack is 0. One step is a wave
that passes through the layers in four ticks, leaving zeros behind it:

    F4  the state; each stack, with its top σ(4q − 2)
    F3  a detector for each state and each reading of the stacks that it reads; the stacks and tops, passed on
    F2  the next state; for each stack four candidates (keep, push 0, push 1, pop), all but one gated off
    F1  the state; each stack, as the sum of its candidates

A PDA that is written with stacks of bits is compiled one to one, exactly as in the paper. Any other machine
is first spelled in bits by `to_binary`, which gives a smaller net, since the result reads one stack at a time
and never tells an empty stack from a 0.
"""

from collections.abc import Iterator
from itertools import product

from tmnn import limits
from tmnn.clip.constructions.circuit import ZERO, Circuit, Linear, gate, sums, total
from tmnn.clip.encoding import BIT_ENCODING, Encoding
from tmnn.clip.interface import Pace
from tmnn.clip.network import ClipNet
from tmnn.machine.automaton import POP, Effect
from tmnn.machine.binary import Branch, binary_codes, to_binary
from tmnn.machine.pda import Pda

_LAYERS = 4
_PUSH_0, _PUSH_1 = Effect(push=("0",)), Effect(push=("1",))


def to_classic(pda: Pda) -> ClipNet:
    """The four-layer network for this PDA. Unless its stacks hold bits, it is first spelled in bits."""
    return _from_stacks_of_bits(pda) if pda.bits else _from_binary_automaton(pda)


def _from_binary_automaton(pda: Pda) -> ClipNet:
    """The four layers of the binary automaton that simulates any PDA, in several of its steps for each."""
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
    halts = {state: net.latch(f"F4.halt.{state}", f1_states[n]) for state, n in automaton.halts.items()}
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

    # F3 has a detector for each branch of a state. A state that reads a stack has one for each top bit.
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

    # `doing` is 1 for a stack and an operation if an active detector's branch has that operation.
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
        # A stack's value is in one layer at a time, so the sum over the layers is always its value.
        stacks.append(total([f1_stacks[stack], f4_stacks[stack], value, candidates, finals[stack]]))

    # The bits 0 and 1 are the digits 1 and 3.
    codes = {symbol: tuple(2 * b + 1 for b in bits) for symbol, bits in binary_codes(pda.alphabet).items()}
    per_step = _LAYERS * automaton.longest_step
    return net.network(
        pda,
        target="classic",
        encoding=Encoding(4, codes, pda.blank),
        pace=Pace(per_step, extra=1 + per_step),
        stacks=stacks,
        halts=halts,
        states={state: f4_states[number] for state, number in automaton.entries.items()},
        held={},
    )


def _from_stacks_of_bits(pda: Pda) -> ClipNet:
    """The four layers of a PDA with `bits`, a wave for each step.

    F4 also has each stack's non-empty bit, σ(4q). A detector that no rule answers sets a halt neuron. The
    stacks then go on round the layers, unchanged.
    """
    limits.NEURONS.enforce(sum(3 ** len(_stacks_read(pda, state)) for state in pda.states))
    net = Circuit()
    # A left stack that has no name gets no neurons, unless the default input begins on it.
    # Below, p is a state and q is a stack's value. s is a stack's number.
    names = {s: pda.stack_name(s) for s, name in enumerate(pda.stacks) if name or (s == 0 < pda.default_head)}

    f1_state = {p: net.neuron(f"F1.state.{p}", initial=int(p == pda.start)) for p in pda.states}
    f1_stack = {s: net.neuron(f"F1.{name}") for s, name in names.items()}

    f4_state = {p: net.neuron(f"F4.state.{p}", f1_state[p]) for p in pda.states}
    f4_stack, f4_top, shows = {}, {}, {}
    for s, q in f1_stack.items():
        f4_stack[s] = net.neuron(f"F4.{names[s]}", q)
        f4_top[s] = top = net.neuron(f"F4.{names[s]}.top", 4 * q - 2)
        nonempty = net.neuron(f"F4.{names[s]}.nonempty", 4 * q)
        # For each possible top, with `_` for the empty stack, this is 1 if the stack has it.
        shows[s] = {"_": 1 - nonempty, "0": nonempty - top, "1": top}

    # A detector is the AND of its state and of what each stack must show.
    applying, stopping = [], []
    for p in pda.states:
        for reading in _readings(pda, p):
            tops = ",".join(f"{names[s]}={symbol}" for s, symbol in reading.items())
            seen = total(shows[s][symbol] for s, symbol in reading.items())
            name = f"F3.detect.{p}[{tops}]" if reading else f"F3.detect.{p}"
            detector = net.neuron(name, f4_state[p] + seen - len(reading))
            if rule := pda.rule_for(p, tuple(reading.get(s, "_") for s in range(len(pda.stacks)))):
                applying.append((rule, detector))
            else:
                stopping.append((p, detector))
    f3_stack, f3_top = {}, {}
    for s, name in names.items():
        f3_stack[s] = net.neuron(f"F3.{name}", f4_stack[s])
        f3_top[s] = net.neuron(f"F3.{name}.top", f4_top[s])

    entering = sums((rule.next, detector) for rule, detector in applying)
    for p in pda.states:
        net.define(f1_state[p], net.neuron(f"F2.state.{p}", entering[p]))
    halts = {p: net.latch(f"F2.halt.{p}", stopped) for p, stopped in sums(stopping).items()}

    # A candidate is at most 1, so taking 1 off it gates it off, unless one of its detectors gives that back.
    doing = sums(((s, rule.effects[s]), detector) for rule, detector in applying for s in names)
    stacks: list[Linear] = [ZERO] * len(pda.stacks)
    for s, q in f3_stack.items():
        push0, push1, pop = doing[s, _PUSH_0], doing[s, _PUSH_1], doing[s, POP]
        candidates = (
            net.neuron(f"F2.{names[s]}.keep", q - push0 - push1 - pop)
            + net.neuron(f"F2.{names[s]}.push0", (q + 1) / 4 + push0 - 1)
            + net.neuron(f"F2.{names[s]}.push1", (q + 3) / 4 + push1 - 1)
            + net.neuron(f"F2.{names[s]}.pop", 4 * q - 2 * f3_top[s] - 1 + pop - 1)
        )
        net.define(f1_stack[s], candidates)
        stacks[s] = total([f1_stack[s], f4_stack[s], q, candidates])

    return net.network(
        pda,
        target="classic",
        encoding=BIT_ENCODING,
        pace=Pace(_LAYERS, extra=1 + _LAYERS),
        stacks=stacks,
        halts=halts,
        states=f4_state,
        held={},
        prune=False,
    )


def _stacks_read(pda: Pda, state: str) -> list[int]:
    """A stack is read if one of the state's rules applies to only some of its tops."""
    rules = pda.rules_by_state[state]
    return [s for s in range(len(pda.stacks)) if any(top not in r.reads[s] for r in rules for top in "_01")]


def _readings(pda: Pda, state: str) -> Iterator[dict[int, str]]:
    """Every combination of tops of the stacks that the state reads, where `_` is the empty stack."""
    stacks = _stacks_read(pda, state)
    return (dict(zip(stacks, tops, strict=True)) for tops in product("_01", repeat=len(stacks)))
