"""Input and output lines, around a network of either construction.

The input is added up as it arrives, each symbol at a finer place than the last, so it needs no turning round.
The output takes three passes over copies of the first tape's stacks: right onto left, all of that back
without the blanks that then come first, and out without those that come first now.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tmnn.levels.encoding import Encoding
from tmnn.levels.network import Network
from tmnn.levels.ports import Lines
from tmnn.lowering.circuit import ZERO, Circuit, Linear, gate, total
from tmnn.lowering.handover import hand_over, waiting
from tmnn.lowering.symbols import one_hot

_LEFT, _RIGHT = 0, 1
_LATENCY = 3


class Parcel(NamedTuple):
    """A stack's value, which is zero but for the one tick at which `go` is 1."""

    go: Linear
    value: Linear


class Stream(NamedTuple):
    """A symbol a tick, with no gaps, while `valid` is 1. `end` is 1 at the tick after the last."""

    symbols: Mapping[str, Linear]
    valid: Linear
    end: Linear


def with_lines(core: Network) -> Network:
    net, encoding = waiting(core), core.encoding
    # Lines stand in linear forms under negative numbers, until U is split from W.
    valid, *data = (Linear({-1 - line: 1}) for line in range(len(encoding.alphabet) + 1))
    go, word = _read(net, encoding, valid, dict(zip(encoding.alphabet, data, strict=True)))
    padding = encoding.blank * core.pad
    stacks = {stack: encoding.value(padding, stack) * go for stack in range(len(core.stacks))}
    stacks[_RIGHT] += encoding.shrink**core.pad * word
    hand_over(net, core, go, stacks)

    output = _write(net, core)
    done = net.neuron("out.done")
    net.define(done, done + output.end)

    arrays = net.arrays()
    rows = arrays.pop("rows")
    from_lines = [{-1 - j: w for j, w in row.items() if j < 0} for row in rows]
    feeds = {neuron: row for neuron, row in enumerate(from_lines) if row}
    data_neurons = {neuron.index: symbol for symbol, neuron in output.symbols.items()}
    return replace(
        core,
        **arrays,
        rows=tuple({j: w for j, w in row.items() if j >= 0} for row in rows),
        pace=core.pace._replace(extra=core.pace.extra + _LATENCY),
        port=Lines(feeds, encoding.alphabet, _LATENCY, output.valid.index, data_neurons, done.index),
    )


def _read(net: Circuit, encoding: Encoding, valid: Linear, data: Mapping[str, Linear]) -> Parcel:
    first_tick = 1 - net.neuron("in.started", ZERO + 1)
    was_valid, finer, word = (net.neuron(f"in.{name}") for name in ("valid", "place", "word"))
    reading, place = first_tick + was_valid, first_tick + finer
    net.define(was_valid, gate(reading, when=valid))
    net.define(finer, gate(encoding.shrink * place, when=valid))
    placed = {
        symbol: net.neuron(f"in.data[{symbol}]", gate(place, when=line)) for symbol, line in data.items()
    }
    ended = net.neuron("in.ended", reading - valid)
    arriving = total(encoding.value(symbol, _RIGHT) * neuron for symbol, neuron in placed.items())
    net.define(word, gate(word + arriving, when=1 - ended))
    return Parcel(net.neuron("in.go", ended), net.neuron("in.tape", gate(word + arriving, when=ended)))


def _write(net: Circuit, core: Network) -> Stream:
    encoding = core.encoding
    left, right = (Linear(dict.fromkeys(core.stacks[stack], 1)) for stack in (_LEFT, _RIGHT))
    halted = Linear({halt.neuron: 1 for halt in core.halts})
    halting = halted - net.neuron("out.halted", halted)
    tape = Parcel(net.neuron("out.go", halting), net.neuron("out.right", gate(right, when=halting)))
    below = net.neuron("out.left", gate(left, when=tape.go))

    tape = _push_all(net, "out.1", encoding, _LEFT, _pop_all(net, "out.1", encoding, _RIGHT, tape), below)
    backwards = _trim(net, "out.2", encoding.blank, _pop_all(net, "out.2", encoding, _LEFT, tape))
    tape = _push_all(net, "out.2", encoding, _RIGHT, backwards, ZERO)
    return _trim(net, "out", encoding.blank, _pop_all(net, "out.3", encoding, _RIGHT, tape))


def _pop_all(net: Circuit, name: str, encoding: Encoding, stack: int, parcel: Parcel) -> Stream:
    """The top is a thermometer over the symbols' values, computed together with the stack."""
    scale = encoding.shrink.denominator
    numbers = {symbol: int(scale * encoding.value(symbol, stack)) for symbol in encoding.alphabet}
    # Where stacks hold bits, the blank has the number 0, and is never on top of one.
    ordered = sorted(filter(numbers.__getitem__, numbers), key=numbers.__getitem__)
    value = net.neuron(f"{name}.stack")
    at_least = [net.neuron(f"{name}.top>={symbol}") for symbol in ordered]
    tops = dict(zip(ordered, one_hot(at_least), strict=True))
    tops.setdefault(encoding.blank, ZERO)
    following = parcel.value + scale * value - total(numbers[symbol] * top for symbol, top in tops.items())
    net.define(value, following)
    for symbol, bit in zip(ordered, at_least, strict=True):
        net.define(bit, scale * following - (numbers[symbol] - 1))
    busy = at_least[0]
    return Stream(tops, busy, net.neuron(f"{name}.running", parcel.go + busy) - busy)


def _trim(net: Circuit, name: str, blank: str, stream: Stream) -> Stream:
    """The same stream a tick later, without its leading blanks."""
    written = stream.valid - stream.symbols[blank]
    begun = net.neuron(f"{name}.begun")
    net.define(begun, begun + written)
    inner_blank = gate(stream.symbols[blank], when=begun)
    symbols = {
        symbol: net.neuron(f"{name}.data[{symbol}]", inner_blank if symbol == blank else top)
        for symbol, top in stream.symbols.items()
    }
    valid = net.neuron(f"{name}.valid", gate(begun + written, when=stream.valid))
    return Stream(symbols, valid, net.neuron(f"{name}.end", stream.end))


def _push_all(
    net: Circuit, name: str, encoding: Encoding, stack: int, stream: Stream, below: Linear
) -> Parcel:
    """`below` is the stack to push on. It must be there at the stream's first tick alone."""
    pushed = net.neuron(f"{name}.pushed")
    top = total(encoding.value(symbol, stack) * bit for symbol, bit in stream.symbols.items())
    net.define(pushed, gate(top + encoding.shrink * (pushed + below), when=stream.valid))
    go = net.neuron(f"{name}.go", stream.end)
    return Parcel(go, net.neuron(f"{name}.tape", gate(pushed + below, when=stream.end)))
