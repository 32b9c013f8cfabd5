"""An automaton with stacks of bits becomes the four layers of Siegelmann and Sontag's paper, one to one.

A stack of bits w1 w2 ... is the number q = Σ (2·wi + 1) / 4^i, and the empty stack is 0. One step is a wave
that passes through the layers in four ticks, leaving zeros behind it:

    F4  the state; each stack, with its top σ(4q − 2) and its non-empty bit σ(4q)
    F3  a detector for each state and each reading of the stacks that it reads; the stacks and tops, passed on
    F2  the next state; for each stack four candidates (keep, push 0, push 1, pop), all but one gated off
    F1  the state; each stack, as the sum of its candidates

A detector that no rule answers sets a halt neuron. The stacks then go on round the layers, unchanged.

`classic` has the same layers for any other machine, whose symbols it must first spell in bits.
"""

from collections.abc import Iterator
from itertools import product

from tmnn import limits
from tmnn.levels.encoding import BIT_ENCODING
from tmnn.levels.interface import Pace
from tmnn.levels.network import Network
from tmnn.levels.pda import POP, Effect, Pda
from tmnn.lowering.circuit import ZERO, Circuit, Linear, sums, total

LAYERS = 4
_PUSH_0, _PUSH_1 = Effect(push=("0",)), Effect(push=("1",))


def to_four_layers(pda: Pda) -> Network:
    limits.NEURONS.enforce(sum(3 ** len(_stacks_read(pda, state)) for state in pda.states))
    net = Circuit()
    # A left stack that has no name gets no neurons, unless the default input begins on it.
    names = {s: pda.stack_name(s) for s, name in enumerate(pda.stacks) if name or (s == 0 < pda.default_head)}

    f1_state = {p: net.neuron(f"F1.state.{p}", initial=int(p == pda.start)) for p in pda.states}
    f1_stack = {s: net.neuron(f"F1.{name}") for s, name in names.items()}

    f4_state = {p: net.neuron(f"F4.state.{p}", f1_state[p]) for p in pda.states}
    f4_stack, f4_top, shows = {}, {}, {}
    for s, q in f1_stack.items():
        f4_stack[s] = net.neuron(f"F4.{names[s]}", q)
        f4_top[s] = top = net.neuron(f"F4.{names[s]}.top", 4 * q - 2)
        nonempty = net.neuron(f"F4.{names[s]}.nonempty", 4 * q)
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
    halts = {}
    for p, stopped in sums(stopping).items():
        halts[p] = net.neuron(f"F2.halt.{p}")
        net.define(halts[p], halts[p] + stopped)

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
        pad=0,
        pace=Pace(LAYERS, extra=1 + LAYERS),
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
    stacks = _stacks_read(pda, state)
    return (dict(zip(stacks, tops, strict=True)) for tops in product("_01", repeat=len(stacks)))
