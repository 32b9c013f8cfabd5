"""Ports: what feeds a network from outside, or drains it.

A plain network gets its tapes as the first values of its stacks, and nothing after that. `Port` is that plain
case. Lines, advice and memory each change some of its answers, so the code that loads, ticks, reads and
describes a network asks its port, and need not know which one it has. `weight_file.py` has their part of
the file.

A *tick* is one update of all neurons. `Stacks` has a string for each stack, top first, two for each tape:
`stacks[0]` lies left of the first tape's head, and `stacks[1]` starts at the head, so it has the input word.
In the net a stack is one number (see `encoding`), which is the sum of the neurons in `net.stacks[stack]`.
*Loading* writes it to the first of those, with `net.pad` blanks on top, the *padding*. The *engines* compute
ticks exactly. *Advice* is a read-only tape that is the same for every input, whose symbols are called its
digits. A *chunk* is a fixed number of a stack's symbols, encoded as one number.

`Activations` has the neurons that are not 0, as numerators over one denominator. `combine(a, b, d)` makes one
from two mappings by neuron: `a` has ordinary fractions, and `b` has numerators over d. Its `stored` has the
chunks in each memory module, oldest first.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import dropwhile
from typing import NamedTuple, Self

from tmnn.clip.encoding import ZERO_DIGIT, Activations, Rational, combine, numerators
from tmnn.clip.weights import ClipWeights
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.model.advice import advice_stack, with_advice_counted, with_digits
from tmnn.model.tapes import Result, Stacks, UndecodableError

# A number for some of the neurons.
ByNeuron = Mapping[int, Rational]
Rows = Sequence[ByNeuron]
# For each stack, the neuron that holds its top, if any, and with memory modules how many symbols that holds.
Tops = Sequence[tuple[int | None, int]]


class Feed(NamedTuple):
    """A run's input: stacks to load, and then values for the inputs at each of the first ticks.

    In a net with n neurons, input i has the index n + i.
    """

    stacks: Stacks
    inputs: Sequence[Activations] = ()


class FinalState(NamedTuple):
    """Where a run from the `loaded` stacks ended: at its limit of steps, at a halt, or out of ticks.

    `x` has the activations then, and `steps` and `tick` are None if they are not known. `onward` gives the
    activations at the ticks after a halt, for output lines. Only the symbols shown and the number of ticks
    matter, so it may leave out other neurons, and give the ticks at which the lines are off out of order. An
    engine may know a quicker way to `read_stacks` than from `x`. A run that `ran_away` was ended because its
    numbers kept growing.
    """

    x: Activations
    loaded: Stacks
    steps: int | None
    tick: int | None
    at_limit: bool = False
    onward: Callable[[], Iterable[Activations]] | None = None
    read_stacks: Callable[[], Stacks] | None = None
    ran_away: bool = False


@dataclass(frozen=True)
class Port:
    """The plain case: nothing comes in after loading, and the stacks are the result."""

    @property
    def neurons(self) -> Collection[int]:
        """The neurons that the port reads or writes."""
        return ()

    @property
    def input_names(self) -> Sequence[str]:
        """A name for each input that has weights of its own."""
        return ()

    def rows(self, net: ClipWeights) -> Rows:
        """W, with the weights from those inputs beside it."""
        return net.rows

    def engine_rows(self, net: ClipWeights) -> Rows:
        """The matrix that the exact engines tick. It has a further, empty row for each input."""
        return [*self.rows(net), *({} for _ in self.input_names)]

    def feed(self, net: ClipWeights, stacks: Stacks) -> Feed:
        """What a run from these stacks is given: here the stacks alone, and no inputs at any tick."""
        return Feed(stacks)

    def load(self, net: ClipWeights, stacks: Stacks) -> Activations:
        """The activations at tick 0, with the whole of each stack in its first neuron."""
        tops = [(next(iter(neurons), None), 0) for neurons in net.stacks]
        return self.holding(net, net.initially_active, net.padded(stacks), tops)

    def holding(self, net: ClipWeights, others: ByNeuron, stacks: Sequence[str], tops: Tops) -> Activations:
        """The activations in which each stack's value lies in the neuron that `tops` names for it.

        `others` has the values of the remaining neurons. The counts in `tops` matter only with memory
        modules.
        """
        digits = [net.encoding.digits(symbols, stack) for stack, symbols in enumerate(stacks)]
        values, denominator = numerators(digits, net.encoding.base)
        held = {neuron: value for (neuron, _), value in zip(tops, values, strict=True) if neuron is not None}
        return combine(others, held, denominator)

    def whole_stack(self, net: ClipWeights, x: Activations, stack: int, top: str) -> str:
        """A stack's symbols, given those that its own neurons hold."""
        return top

    def concluded(self, net: ClipWeights, result: Result, stacks: Stacks, final: FinalState) -> Result:
        """The result of a run, given the one that its final `stacks` make."""
        return result

    def ablated(self, net: ClipWeights, neurons: Collection[int]) -> Self:
        """The port of a network in which these neurons are held at 0."""
        return self

    def describe(self, net: ClipWeights) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class Lines(Port):
    """Input and output a symbol a tick: x(t+1) = clip(W x(t) + U u(t) + b, 0, 1).

    `weights[neuron][line]` is U. While the input lasts, line 0 is 1, and so is line i + 1 for
    `symbols[i]`. The tapes are loaded `latency` ticks after it ends. After the halt, at each tick at which
    `valid` is 1 one neuron of `data` gives a symbol of the output, until `done` is 1.
    """

    weights: Mapping[int, Mapping[int, Rational]]
    symbols: tuple[str, ...]
    latency: int
    valid: int
    data: Mapping[int, str]
    done: int

    @property
    def neurons(self) -> Collection[int]:
        return (self.valid, self.done, *self.data)

    @property
    def input_names(self) -> Sequence[str]:
        return ["line.valid", *(f"line.data[{symbol}]" for symbol in self.symbols)]

    def with_rows(self, rows: Iterable[Mapping[int, Rational]]) -> Self:
        """The same lines with another U, given as a row for every neuron."""
        return replace(self, weights={neuron: row for neuron, row in enumerate(rows) if row})

    def rows(self, net: ClipWeights) -> Rows:
        """W with U beside it. The columns of the lines are numbered on from those of the neurons."""
        rows = list(net.rows)
        for neuron, weights in self.weights.items():
            rows[neuron] = {**rows[neuron], **{len(rows) + line: weight for line, weight in weights.items()}}
        return rows

    def feed(self, net: ClipWeights, stacks: Stacks) -> Feed:
        """For each symbol of the input word, `stacks[1]`, a tick with line 0 and that symbol's line at 1."""
        line_0 = len(net.names)
        lines = enumerate(self.symbols, line_0 + 1)
        ones = {symbol: Activations({line_0: 1, line: 1}, 1) for line, symbol in lines}
        return Feed(stacks, list(map(ones.__getitem__, stacks[1])))

    def load(self, net: ClipWeights, stacks: Stacks) -> Activations:
        """The initial activations alone, since the word comes later. Only `stacks[1]` may hold symbols."""
        if any([stacks[0], *stacks[2:]]):
            message = "input lines fill only the first tape, from the head on"
            raise TmnnError(message, "leave out --head and --tape")
        return combine(net.initially_active, {}, 1)

    def concluded(self, net: ClipWeights, result: Result, stacks: Stacks, final: FinalState) -> Result:
        """The result with the word on the output lines as its first tape, and the ticks up to `done` added.

        A run that did not halt has sent nothing, so its result is unchanged.
        """
        if final.at_limit or final.onward is None:
            return result
        output: list[str] = []
        for tick, x in enumerate(final.onward(), (result.ticks or 0) + 1):
            if x.is_one(self.done):
                return replace(result, ticks=tick, tapes=("".join(output), *result.tapes[1:]))
            # `x.numerators` is keyed by the neurons that are above 0.
            if self.valid in x.numerators:
                active = [neuron for neuron in x.numerators if neuron in self.data]
                if len(active) != 1 or not all(map(x.is_one, [self.valid, *active])):
                    message = f"the output lines carry no clear symbol after {len(output):,} that they did"
                    raise UndecodableError(message)
                output.append(self.data[active[0]])
        raise UndecodableError("the output lines never signal their end")

    def ablated(self, net: ClipWeights, neurons: Collection[int]) -> Self:
        return replace(self, weights={n: weights for n, weights in self.weights.items() if n not in neurons})

    def describe(self, net: ClipWeights) -> dict[str, str]:
        return {"lines": "validation, and a data line for each symbol, both in and out"}


@dataclass(frozen=True)
class AdviceWeight(Port):
    """A port whose weight from the neuron `source` to `target` is the advice, encoded as a padded stack.

    `tape` is the advice tape's number, counting from 1. A weight with so many digits would lengthen every
    number in an exact engine. But as compiled it acts in the first tick alone, so the engines take it as an
    input to that tick instead. A run can be given other advice in the same way.
    """

    tape: int
    source: int
    target: int

    @property
    def neurons(self) -> Collection[int]:
        return self.source, self.target

    def digits_in(self, net: ClipWeights) -> str:
        """Decode the advice from the weight, which must be the value of a string without blanks."""
        stack = advice_stack(self.tape)
        # Each blank of the padding only multiplies the advice's value by `shrink`, so dividing undoes it.
        value = net.rows[self.target].get(self.source, 0) / net.encoding.shrink**net.pad
        try:
            digits = net.encoding.decode(value.numerator, value.denominator, stack)
        except UndecodableError as error:
            raise UndecodableError(f"the advice weight does not decode: {error}") from None
        if net.encoding.blank in digits or net.encoding.value(digits, stack) != value:
            raise UndecodableError("the advice weight holds a blank, or ends in the middle of a code")
        return digits

    def acts_once(self, net: ClipWeights) -> bool:
        """Whether the source is 1 at tick 0 and 0 ever after."""
        source = self.source
        fed = net.rows[source] or net.biases[source] > 0 or any(source in stack for stack in net.stacks)
        return net.initial[source] == 1 and not fed

    def engine_rows(self, net: ClipWeights) -> Rows:
        """W, in which an advice weight that acts once is replaced by a weight of 1 from a new input."""
        if not self.acts_once(net):
            return net.rows
        rows, advice_input = [*net.rows, {}], len(net.rows)
        others = {neuron: weight for neuron, weight in rows[self.target].items() if neuron != self.source}
        rows[self.target] = {**others, advice_input: 1}
        return rows

    def feed(self, net: ClipWeights, stacks: Stacks) -> Feed:
        """Give the advice as the first tick's input, if the weight acts only once.

        Its value is the weight itself, unless the advice tape's stack has digits. Those then replace it, and
        are taken off the stack.
        """
        # `entry` is the index of the input that `engine_rows` adds.
        stack, encoding, entry = advice_stack(self.tape), net.encoding, len(net.names)
        if not self.acts_once(net):
            if stacks[stack]:
                why = "this net's advice weight acts after the first tick too"
                raise TmnnError(f"{why}, so no stream can replace it")
            return Feed(stacks)
        if not stacks[stack]:
            return Feed(stacks, [combine({entry: net.rows[self.target].get(self.source, 0)}, {}, 1)])
        # A blank of the padding is `width` zeros. `numerators` reads the digits as a fraction below 1.
        under_padding = ZERO_DIGIT * (net.pad * encoding.width) + encoding.digits(stacks[stack], stack)
        (value,), denominator = numerators([under_padding], encoding.base)
        return Feed(with_digits(stacks, self.tape, ""), [Activations({entry: value}, denominator)])

    def concluded(self, net: ClipWeights, result: Result, stacks: Stacks, final: FinalState) -> Result:
        """The result, with a count of the advice digits read, or with the verdict that they ran out."""
        digits = final.loaded[advice_stack(self.tape)] or self.digits_in(net)
        return with_advice_counted(result, stacks, self.tape, digits)

    def describe(self, net: ClipWeights) -> dict[str, str]:
        return {"advice": f"tape {self.tape}, from the weight of `{net.names[self.source]}`"}


class Module(NamedTuple):
    """A memory module: a stack of chunks outside the net. `push` and `pop` are the neurons that it serves.

    After each tick, if the push neuron is above 0, the module stores its value and zeroes it. Then, if the
    pop neuron is 0, the module moves its newest value there, or a chunk of blanks if it has none.
    """

    push: int
    pop: int


@dataclass(frozen=True)
class Memory(Port):
    """A port with a memory module for each stack. `chunk` is the number of symbols in a chunk.

    From the top, a stack lies in its own neurons, then in its module's `pop` neuron, and then in the module.
    """

    chunk: int
    modules: tuple[Module, ...]

    @property
    def neurons(self) -> Collection[int]:
        return [neuron for module in self.modules for neuron in module]

    def load(self, net: ClipWeights, stacks: Stacks) -> Activations:
        """The activations at tick 0, with a chunk in each stack's first neuron."""
        tops = [(next(iter(neurons), None), self.chunk) for neurons in net.stacks]
        return self.holding(net, net.initially_active, net.padded(stacks), tops)

    def holding(self, net: ClipWeights, others: ByNeuron, stacks: Sequence[str], tops: Tops) -> Activations:
        """Activations with these stacks, each cut into chunks that are filled up with blanks.

        `tops` says which neuron takes a stack's first symbols, and how many. The next chunk waits in the
        module's pop neuron, and the module stores the rest, deepest first.
        """
        x, stored, size, blank = dict(others), [], self.chunk, net.encoding.blank
        value = net.encoding.chunk_value
        for stack, (symbols, (neuron, in_top)) in enumerate(zip(stacks, tops, strict=True)):
            if neuron is not None:
                x[neuron] = value(symbols[:in_top].ljust(in_top, blank), stack)
            # There is always at least one chunk, if only of blanks, to wait in the pop neuron.
            starts = range(in_top, max(len(symbols), in_top + size), size)
            waiting, *rest = (value(symbols[at : at + size].ljust(size, blank), stack) for at in starts)
            x[self.modules[stack].pop] = waiting
            stored.append(tuple(reversed(rest)))
        return combine(x, {}, 1)._replace(stored=tuple(stored))

    def blank_chunk(self, net: ClipWeights, stack: int) -> Fraction:
        return net.encoding.value(net.encoding.blank * self.chunk, stack)

    def contents(self, net: ClipWeights, x: Activations) -> list[list[Rational]]:
        """What each module stores, without the chunks of blanks at its bottom, which make no difference."""
        return [list(dropwhile(self.blank_chunk(net, s).__eq__, chunks)) for s, chunks in enumerate(x.stored)]

    def whole_stack(self, net: ClipWeights, x: Activations, stack: int, top: str) -> str:
        """All of a stack's symbols, without the blanks at its bottom.

        `top` has those in its own neurons. The pop neuron's chunk follows, then the stored ones, newest
        first.
        """
        waiting = x.sum([self.modules[stack].pop]), x.denominator
        chunks = [waiting, *(chunk.as_integer_ratio() for chunk in reversed(x.stored[stack]))]
        symbols = [net.encoding.decode_chunk(*chunk, stack) for chunk in chunks]
        return (top + "".join(symbols)).rstrip(net.encoding.blank)

    def ablated(self, net: ClipWeights, neurons: Collection[int]) -> Self:
        """The same port. A pop neuron is refused, since its module would fill it whatever its weights."""
        for _, pop in self.modules:
            if pop in neurons:
                message = f"{quoted(net.names[pop])} cannot be held at 0, since a memory module fills it"
                raise TmnnError(message, "ablate the neurons that read it")
        return self

    def describe(self, net: ClipWeights) -> dict[str, str]:
        return {"memory": f"a module for each stack, with {counted(self.chunk, 'symbol')} a chunk"}
