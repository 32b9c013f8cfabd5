"""Neurons around a compiled net, the *core*, that give it advice, or input and output lines.

Left at zero, a `realtime` or `classic` core stays at zero. So the added neurons can do their own work first,
and then in one tick give the core the activations that loading would have given it.

`with_advice` puts the advice in one weight (Siegelmann and Sontag, 1994).

`with_lines` feeds the input in, and sends the output out, a symbol a tick. The input is added up as it
arrives, each symbol at a finer place than the last, so it needs no reversing. The output must lose the blanks
at both ends of the tape, and a stack shows only its top. So it takes three passes over copies of the stacks:

1. The right stack is moved onto the left one, which then holds the whole tape with its right end on top.
2. That is moved back to the right, and the blanks at the tape's right end are dropped.
3. That is sent out, and the blanks at the tape's left end are dropped.

*Advice* is a read-only tape that is the same for every input. *Loading* writes each stack's value, with
`core.pad` blanks on top, into the first of the neurons `core.stacks[stack]`. Pushing a symbol multiplies a
value by `encoding.shrink`, and adds the symbol's own. The forms are those of `circuit`: `net.neuron(name,
update)` is the update clipped to [0, 1], a tick later, and `gate(v, when=b)` gives v only if the bit b is 1.
`net.define` gives a neuron its update afterwards, so that it can feed itself. A `latch` is 1 for good from
the tick after its trigger is.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tmnn import limits
from tmnn.clip.constructions.circuit import ZERO, Circuit, Linear, gate, total
from tmnn.clip.constructions.registers import one_hot
from tmnn.clip.encoding import Encoding
from tmnn.clip.network import ClipNet
from tmnn.clip.ports import AdviceWeight, Lines
from tmnn.model.advice import Advice, advice_stack

_LEFT, _RIGHT = 0, 1
# The core is loaded this many ticks after the last symbol of the input.
_LATENCY = 3


def with_advice(core: ClipNet, advice: Advice) -> ClipNet:
    """The core with the advice's digits in one weight. It starts a tick later.

    The stacks are loaded into new neurons. In the first tick they pass to the core, and the weight adds the
    advice to its tape's right stack.
    """
    limits.ADVICE_DIGITS.enforce(len(advice.digits))
    net, stack = _at_rest(core), advice_stack(advice.tape)
    weight = core.encoding.value(advice.digits, stack) * core.encoding.shrink**core.pad
    limits.NUMBER_BITS.enforce(weight.denominator.bit_length())

    # Nothing feeds these two, so they are 1 at tick 0 only. The advice is the weight from `source`.
    go = net.neuron("load.0", initial=1)
    source = net.neuron("advice", initial=1)
    # A stack that the machine never uses may have no neurons, and then gets none here.
    names = enumerate(core.stack_names)
    loaded = {number: net.neuron(f"load.{name}") for number, name in names if core.stacks[number]}
    _start_core(net, core, go, loaded | {stack: loaded[stack] + weight * source})

    # A stack is loaded into the first of its neurons, so the new one goes in front.
    stacks = tuple((loaded[number].index, *rest) if rest else () for number, rest in enumerate(core.stacks))
    # The port records where the advice is: its tape, and the source and target neurons of its weight.
    port = AdviceWeight(advice.tape, source.index, core.stacks[stack][0])
    return replace(core, **net.arrays(), stacks=stacks, pace=core.pace.delayed(1), port=port)


class Pulse(NamedTuple):
    """A stack's value, which is zero but for the one tick at which `go` is 1."""

    go: Linear
    value: Linear


class Stream(NamedTuple):
    """A symbol a tick, with no gaps, while `valid` is 1. `end` is 1 at the tick after the last.

    `symbols` has a bit for each symbol, which is 1 when it is that symbol's turn.
    """

    symbols: Mapping[str, Linear]
    valid: Linear
    end: Linear


def with_lines(core: ClipNet) -> ClipNet:
    """The core with a validation line and a data line for each symbol, both in and out."""
    net, encoding = _at_rest(core), core.encoding
    # Until the rows are split below, input line n stands in linear forms as a neuron with the number -1 - n.
    # Line 0 says that there is a symbol, and the others say which.
    valid, *data = (Linear({-1 - line: 1}) for line in range(len(encoding.alphabet) + 1))
    go, word = _read(net, encoding, valid, dict(zip(encoding.alphabet, data, strict=True)))
    # When the word has come in, every stack gets its padding, and the first tape's right one the word below
    # that.
    padding = encoding.blank * core.pad
    stacks = {stack: encoding.value(padding, stack) * go for stack in range(len(core.stacks))}
    stacks[_RIGHT] += encoding.shrink**core.pad * word
    _start_core(net, core, go, stacks)

    output = _write(net, core)
    done = net.latch("out.done", output.end)

    data_neurons = {neuron.index: symbol for symbol, neuron in output.symbols.items()}
    # `Lines` takes the weights from the input lines, which are filled in next, the symbols of those lines,
    # the ticks until the core is loaded, and the three kinds of output neuron.
    lines = Lines({}, encoding.alphabet, _LATENCY, output.valid.index, data_neurons, done.index)
    # Split the rows: a negative source -1 - n is input line n, and the others are neurons.
    arrays = net.arrays()
    lines = lines.with_rows({-1 - j: w for j, w in row.items() if j < 0} for row in arrays["rows"])
    arrays["rows"] = tuple({j: w for j, w in row.items() if j >= 0} for row in arrays["rows"])
    return replace(core, **arrays, pace=core.pace.delayed(_LATENCY), port=lines)


def _read(net: Circuit, encoding: Encoding, valid: Linear, data: Mapping[str, Linear]) -> Pulse:
    """Neurons that add up the word on the input lines, and give it as a stack's value when it ends.

    `place` is the factor for the next symbol. It is 1 at the first tick, and shrinks with each symbol. The
    input has ended at the first tick at which `valid` is 0.
    """
    # `in.started` is 0 at tick 0 and 1 ever after.
    first_tick = 1 - net.neuron("in.started", ZERO + 1)
    was_valid, finer, word = (net.neuron(f"in.{name}") for name in ("valid", "place", "word"))
    reading, place = first_tick + was_valid, first_tick + finer
    net.define(was_valid, gate(reading, when=valid))
    net.define(finer, gate(encoding.shrink * place, when=valid))
    placed = {
        symbol: net.neuron(f"in.data[{symbol}]", gate(place, when=line)) for symbol, line in data.items()
    }
    ended = net.neuron("in.ended", reading - valid)
    # The last symbol's neuron holds its place, so this is what that symbol adds to the word.
    arriving = total(encoding.value(symbol, _RIGHT) * neuron for symbol, neuron in placed.items())
    net.define(word, gate(word + arriving, when=1 - ended))
    return Pulse(net.neuron("in.go", ended), net.neuron("in.tape", gate(word + arriving, when=ended)))


def _write(net: Circuit, core: ClipNet) -> Stream:
    """Neurons that wait for the core to halt, and then send out its first tape in three passes."""
    encoding = core.encoding
    left, right = (Linear(dict.fromkeys(core.stacks[stack], 1)) for stack in (_LEFT, _RIGHT))
    halted = Linear({halt.neuron: 1 for halt in core.halts})
    # `out.halted` is a tick behind, so this is 1 only at the first tick of the halt.
    halting = halted - net.neuron("out.halted", halted)
    tape = Pulse(net.neuron("out.go", halting), net.neuron("out.right", gate(right, when=halting)))
    below = net.neuron("out.left", gate(left, when=tape.go))

    # These are the three passes that the module describes. `below` is the left stack, for the first.
    tape = _push_all(net, "out.1", encoding, _LEFT, _pop_all(net, "out.1", encoding, _RIGHT, tape), below)
    backwards = _trim(net, "out.2", encoding.blank, _pop_all(net, "out.2", encoding, _LEFT, tape))
    tape = _push_all(net, "out.2", encoding, _RIGHT, backwards, ZERO)
    return _trim(net, "out", encoding.blank, _pop_all(net, "out.3", encoding, _RIGHT, tape))


def _pop_all(net: Circuit, name: str, encoding: Encoding, stack: int, pulse: Pulse) -> Stream:
    """Neurons that take a stack's value, and pop a symbol from it each tick until it is empty.

    The top symbol is a thermometer code, `at_least`, whose bit for a symbol is 1 if the top's number is at
    least that symbol's. It is computed in the same tick as the stack. `stack` says which side this is, since
    a left stack has each code reversed.
    """
    scale = encoding.shrink.denominator
    # A symbol's number is its code as an integer. A pop multiplies by `scale` and takes that off.
    numbers = {symbol: int(scale * encoding.value(symbol, stack)) for symbol in encoding.alphabet}
    # A machine with stacks of bits never pushes a blank. The blank's number is then 0, and it is left out.
    ordered = sorted(filter(numbers.__getitem__, numbers), key=numbers.__getitem__)
    value = net.neuron(f"{name}.stack")
    at_least = [net.neuron(f"{name}.top>={symbol}") for symbol in ordered]
    tops = dict(zip(ordered, one_hot(at_least), strict=True))
    tops.setdefault(encoding.blank, ZERO)
    # The next value is the stack as it arrives in the pulse, or else the present one popped.
    following = pulse.value + scale * value - total(numbers[symbol] * top for symbol, top in tops.items())
    net.define(value, following)
    for symbol, bit in zip(ordered, at_least, strict=True):
        net.define(bit, scale * following - (numbers[symbol] - 1))
    # The lowest bit is 1 while the stack has any symbol. The stream ends a tick after it last is.
    busy = at_least[0]
    return Stream(tops, busy, net.neuron(f"{name}.running", pulse.go + busy) - busy)


def _trim(net: Circuit, name: str, blank: str, stream: Stream) -> Stream:
    """The same stream a tick later, without its leading blanks.

    `begun` latches at the first symbol that is not a blank, and from then on blanks pass too.
    """
    written = stream.valid - stream.symbols[blank]
    begun = net.latch(f"{name}.begun", written)
    inner_blank = gate(stream.symbols[blank], when=begun)
    symbols = {
        symbol: net.neuron(f"{name}.data[{symbol}]", inner_blank if symbol == blank else top)
        for symbol, top in stream.symbols.items()
    }
    valid = net.neuron(f"{name}.valid", gate(begun + written, when=stream.valid))
    return Stream(symbols, valid, net.neuron(f"{name}.end", stream.end))


def _push_all(
    net: Circuit, name: str, encoding: Encoding, stack: int, stream: Stream, below: Linear
) -> Pulse:
    """Neurons that push each symbol of a stream, and give the stack's value when the stream ends.

    `below` is the stack to push on. It must be zero except at the stream's first tick.
    """
    pushed = net.neuron(f"{name}.pushed")
    top = total(encoding.value(symbol, stack) * bit for symbol, bit in stream.symbols.items())
    net.define(pushed, gate(top + encoding.shrink * (pushed + below), when=stream.valid))
    go = net.neuron(f"{name}.go", stream.end)
    return Pulse(go, net.neuron(f"{name}.tape", gate(pushed + below, when=stream.end)))


def _at_rest(core: ClipNet) -> Circuit:
    """A circuit of the core's neurons, with the same numbers, but with all initial values zero."""
    circuit = Circuit()
    for name, row, bias in zip(core.names, core.rows, core.biases, strict=True):
        circuit.neuron(name, Linear(row, bias))
    return circuit


def _start_core(circuit: Circuit, core: ClipNet, go: Linear, stacks: Mapping[int, Linear]) -> None:
    """Change the core's updates so that it is loaded in the one tick at which `go` is 1.

    `stacks` has the value to load for each stack's number, padding included, and must be zero at every other
    tick. A neuron's bias is cancelled in that tick, so that it gets exactly its initial value or its stack's.
    """
    values = {neuron: value * go for neuron, value in enumerate(core.initial) if value}
    values |= {neurons[0]: stacks.get(stack, ZERO) for stack, neurons in enumerate(core.stacks) if neurons}
    for neuron, value in values.items():
        bias = core.biases[neuron]
        circuit.define(Linear({neuron: 1}), Linear(core.rows[neuron], bias) + value - bias * go)
