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

The forms are those of `circuit`: `net.neuron(name, update)` is σ(update) a tick later, `gate(v, when=b)`
gives v only if the bit b is 1, and `sums` adds up the forms that have the same key, with zero for any other
key. A gate's `ceiling` is a bound on v, if that may exceed 1. `net.network` takes each stack's value, and for
each state the neuron that is 1 when the PDA has stopped there, and the one that is 1 as a step begins there.
A neuron that is declared without an update gets one later from `net.define`. A `latch` stays 1 once it is.
"""

from itertools import product

from tmnn import limits
from tmnn.clip.constructions.circuit import ONE, ZERO, Circuit, Linear, gate, sums, total
from tmnn.clip.encoding import BIT_ENCODING, Encoding
from tmnn.clip.network import ClipNet, Pace
from tmnn.machine.automaton import POP, Effect
from tmnn.machine.binary import binary_codes, to_binary
from tmnn.machine.machine import Pda

_LAYERS = 4
_PUSH_0, _PUSH_1 = Effect(push=("0",)), Effect(push=("1",))


def to_classic(pda: Pda) -> ClipNet:
    """The four-layer network for this PDA. Unless its stacks hold bits, it is first spelled in bits."""
    return _from_stacks_of_bits(pda) if pda.bits else _from_binary_automaton(pda)


def _from_binary_automaton(pda: Pda) -> ClipNet:
    """The four layers for any PDA, by way of an automaton on stacks of bits (see `machine.binary`).

    That takes several steps, each a wave, for one of the PDA. Its states are (name, the stack read or None,
    branches). A state has a branch for each top bit, just one if it reads no stack, and none if it halts. A
    branch has (stack, operation) pairs and a `next` state. `entries` and `halts` map a state of the PDA to
    the automaton's state in which its step begins, and in which it has stopped.
    """
    net, automaton = Circuit(), to_binary(pda)
    # Below, p is a state's number, s is a stack's number, and q is a stack's value.
    states = [state.name for state in automaton.states]
    names = [pda.stack_name(s) for s in range(len(pda.stacks))]

    f1_state = [net.neuron(f"F1.state.{n}", initial=int(p == automaton.start)) for p, n in enumerate(states)]
    f1_stack = [net.neuron(f"F1.{name}") for name in names]

    # At a halt the wave ends in F4, in neurons that feed themselves.
    halting = total(f1_state[p] for p in automaton.halts.values())
    halts = {state: net.latch(f"F4.halt.{state}", f1_state[p]) for state, p in automaton.halts.items()}
    finals = [net.neuron(f"F4.{name}.final") for name in names]
    f4_state = [net.neuron(f"F4.state.{name}", f1_state[p]) for p, name in enumerate(states)]
    f4_stack, f4_top = [], []
    for name, q, final in zip(names, f1_stack, finals, strict=True):
        net.define(final, gate(final + q, when=halting + total(halts.values())))
        f4_stack.append(net.neuron(f"F4.{name}", gate(q, when=1 - halting)))
        f4_top.append(net.neuron(f"F4.{name}.top", gate(4 * q - 2, when=1 - halting, ceiling=2)))

    # F3 has a detector for each branch of a state. A state that reads a stack has one for each top bit.
    detectors = []
    for (name, s, branches), active in zip(automaton.states, f4_state, strict=True):
        for bit, branch in enumerate(branches):
            reading = "" if s is None else f"[{names[s]}={bit}]"
            seen = ONE if s is None else f4_top[s] if bit else 1 - f4_top[s]
            detectors.append((branch, net.neuron(f"F3.detect.{name}{reading}", gate(seen, when=active))))

    entering = sums((branch.next, detector) for branch, detector in detectors)
    for p, name in enumerate(states):
        net.define(f1_state[p], net.neuron(f"F2.state.{name}", entering[p]))

    # `doing` is 1 for a stack and an operation if an active detector's branch has that operation.
    doing = sums((operation, detector) for branch, detector in detectors for operation in branch.operations)
    stacks = []
    for s, name in enumerate(names):
        q, top = net.neuron(f"F3.{name}", f4_stack[s]), net.neuron(f"F3.{name}.top", f4_top[s])
        candidates = _candidates(net, name, q, top, doing[s, "push0"], doing[s, "push1"], doing[s, "pop"])
        net.define(f1_stack[s], candidates)
        # A stack's value is in one layer at a time, so the sum over the layers is always its value.
        stacks.append(total([f1_stack[s], f4_stack[s], q, candidates, finals[s]]))

    # The bits 0 and 1 are the digits 1 and 3.
    codes = {symbol: tuple(2 * b + 1 for b in bits) for symbol, bits in binary_codes(pda.alphabet).items()}
    marks = {state: f4_state[p] for state, p in automaton.entries.items()}
    encoding, pace = Encoding(4, codes, pda.blank), _pace(automaton.longest_step)
    return net.network(pda, stacks, halts, marks, target="classic", encoding=encoding, pace=pace)


def _from_stacks_of_bits(pda: Pda) -> ClipNet:
    """The four layers for a PDA whose stacks hold only bits, with one wave for each of its steps.

    F4 also has each stack's non-empty bit, σ(4q). A detector that no rule answers sets a halt neuron. The
    stacks then go on round the layers, unchanged.
    """
    read = {state: _stacks_read(pda, state) for state in pda.states}
    # A state has a detector for each combination of 0, 1 or empty on the stacks that it reads.
    limits.NEURONS.enforce(sum(3 ** len(stacks) for stacks in read.values()))
    # Even neurons that cannot matter are kept, so that the net is the paper's.
    net = Circuit(prunes=False)
    # No rule touches a left stack that has no name, so it gets no neurons, unless the default input begins on
    # it. Below, p is a state, s is a stack's number, and q is a stack's value.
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

    # There is a detector for each state and each reading. It is the AND of the state and of each top read.
    applying, stopping = [], []
    for p in pda.states:
        for tops in product("_01", repeat=len(read[p])):
            reading = dict(zip(read[p], tops, strict=True))
            shown = ",".join(f"{names[s]}={symbol}" for s, symbol in reading.items())
            seen = total(shows[s][symbol] for s, symbol in reading.items())
            name = f"F3.detect.{p}[{shown}]" if reading else f"F3.detect.{p}"
            detector = net.neuron(name, f4_state[p] + seen - len(reading))
            # Any top will do for a stack that the state does not read, so `_` is given.
            if rule := pda.rule_for(p, tuple(reading.get(s, "_") for s in range(len(pda.stacks)))):
                applying.append((rule, detector))
            else:
                stopping.append((p, detector))
    f3 = {}
    for s, name in names.items():
        f3[s] = net.neuron(f"F3.{name}", f4_stack[s]), net.neuron(f"F3.{name}.top", f4_top[s])

    entering = sums((rule.next, detector) for rule, detector in applying)
    for p in pda.states:
        net.define(f1_state[p], net.neuron(f"F2.state.{p}", entering[p]))
    halts = {p: net.latch(f"F2.halt.{p}", stopped) for p, stopped in sums(stopping).items()}

    doing = sums(((s, rule.effects[s]), detector) for rule, detector in applying for s in names)
    stacks: list[Linear] = [ZERO] * len(pda.stacks)
    for s, (q, top) in f3.items():
        candidates = _candidates(net, names[s], q, top, doing[s, _PUSH_0], doing[s, _PUSH_1], doing[s, POP])
        net.define(f1_stack[s], candidates)
        stacks[s] = total([f1_stack[s], f4_stack[s], q, candidates])

    return net.network(pda, stacks, halts, f4_state, target="classic", encoding=BIT_ENCODING, pace=_pace(1))


def _candidates(
    net: Circuit, name: str, q: Linear, top: Linear, push0: Linear, push1: Linear, pop: Linear
) -> Linear:
    """The sum of F2's four neurons for the stack `q`. The last three arguments are bits that choose one.

    A candidate is at most 1, so taking 1 off it gates it off, unless its bit gives that back. Where the net
    is pruned, a stack that is never popped gets no weights for that.
    """
    # A pop shifts the digits up, and takes off the top one, which is 2·top + 1. `pop - 1` is its gate. A form
    # is false if it is the constant 0, as `pop` is when no rule pops this stack.
    popped = 4 * q - 2 * top - 1 + pop - 1 if pop or not net.prunes else ZERO
    return (
        net.neuron(f"F2.{name}.keep", q - push0 - push1 - pop)
        + net.neuron(f"F2.{name}.push0", (q + 1) / 4 + push0 - 1)
        + net.neuron(f"F2.{name}.push1", (q + 3) / 4 + push1 - 1)
        + net.neuron(f"F2.{name}.pop", popped)
    )


def _pace(waves: int) -> Pace:
    """If no step takes more than so many waves, step n + 1 begins within `extra` + n·`per_step` ticks."""
    return Pace(_LAYERS * waves, extra=1 + _LAYERS * waves)


def _stacks_read(pda: Pda, state: str) -> list[int]:
    """The stacks that this state must read: those on which one of its rules takes only some tops."""
    rules = pda.rules_by_state[state]
    return [s for s in range(len(pda.stacks)) if any(top not in r.reads[s] for r in rules for top in "_01")]
