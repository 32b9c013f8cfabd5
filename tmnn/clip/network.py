"""A clip net: its weights, and an interface that says how to read a run from the activations.

The interface takes no part in a tick, except that its port may give inputs or act as memory. `ClipNet` is all
that the engines, the proof and the exports see. `Network`, in `model.py`, adds the methods that call them.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from tmnn import limits
from tmnn.clip.encoding import Activations, Rational, expansion
from tmnn.clip.ports import AdviceWeight, Lines, Memory, Port
from tmnn.clip.weights import ClipWeights
from tmnn.diagnostics import Diagnostic, TmnnError
from tmnn.model.advice import advice_stack
from tmnn.model.lowering import Lowering
from tmnn.model.runs import GuessTape
from tmnn.model.tapes import Configuration, Halt, Stacks, UndecodableError, require_bits, unique_names


class ProgramCounter(NamedTuple):
    """One neuron holds a `whole` program, a digit an instruction, and others the `rest` still to scan."""

    whole: int
    rest: tuple[int, ...]
    base: int


class Readout(NamedTuple):
    """How to read a configuration mid-run.

    A step begins at each tick at which a neuron of `states` is 1; its state is None if it does not tell
    which. A stack in `held` then has its top symbol outside its value: that symbol's digit is the
    blank's, plus the weighted sum given.
    """

    states: Mapping[int, str | None]
    held: Mapping[int, Mapping[int, int]]
    counter: ProgramCounter | None = None


class Pace(NamedTuple):
    """Within `extra + n * per_step` ticks the network has halted, or begun step n + 1."""

    per_step: int
    extra: int

    def ticks_for(self, steps: int) -> int:
        return self.extra + steps * self.per_step

    def delayed(self, ticks: int) -> "Pace":
        return Pace(self.per_step, self.extra + ticks)


@dataclass(frozen=True, kw_only=True)
class ClipNet(ClipWeights):
    """`annotations` are the keys of a weight file's metadata that are no part of the net, kept for saving.

    `warnings` are what its reader noticed. `rule_numbers` has, under the name of each neuron that stands for
    a rule, that rule's place in the machine. Only a fresh compile knows it.
    """

    target: str
    halts: tuple[Halt, ...] = field(repr=False)
    pace: Pace
    readout: Readout | None = field(default=None, repr=False)
    port: Port = field(default_factory=Port, repr=False)
    guesses: GuessTape | None = field(default=None, repr=False)
    name: str | None = None
    default_input: str = ""
    default_head: int = 0
    annotations: dict[str, Any] = field(default_factory=dict, repr=False)
    warnings: tuple[Diagnostic, ...] = field(default=(), compare=False, repr=False)
    rule_numbers: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        """Check the limits, and that the stacks, memory modules and halts fit the net's neurons."""
        limits.TAPES.enforce(self.tapes)
        limits.CODE_DIGITS.enforce(self.pad)
        if not self.stacks:
            raise TmnnError("the network has no tape")
        if self.memory and len(self.memory.modules) != len(self.stacks):
            raise TmnnError("`memory` needs a module for each stack")
        in_stacks = [neuron for stack in self.stacks for neuron in stack]
        if len(set(in_stacks)) < len(in_stacks):
            raise TmnnError("`tapes` lists a neuron twice")
        for neuron in [*in_stacks, *(halt.neuron for halt in self.halts)]:
            if not 0 <= neuron < len(self.names):
                raise TmnnError(f"neuron {neuron} is out of range: there are {len(self.names):,}")

    @property
    def lines(self) -> Lines | None:
        return self.port if isinstance(self.port, Lines) else None

    @property
    def advice(self) -> AdviceWeight | None:
        return self.port if isinstance(self.port, AdviceWeight) else None

    @property
    def memory(self) -> Memory | None:
        return self.port if isinstance(self.port, Memory) else None

    @cached_property
    def advice_tape(self) -> int | None:
        return self.advice.tape if self.advice else None

    @cached_property
    def marks_steps(self) -> bool:
        return self.readout is not None

    @cached_property
    def tells_states(self) -> bool:
        return self.readout is None or None not in self.readout.states.values()

    @cached_property
    def has_endless_stacks(self) -> bool:
        """Whether blanks at the bottom of a stack leave no trace in the activations."""
        return bool(self.memory) or self.encoding.blank_is_zero

    @cached_property
    def why_not_stacks(self) -> str | None:
        """What keeps the lifter and the proof from taking the stacks' values as strings, if anything."""
        if not (self.encoding.shows_depth or (self.encoding.blank_is_zero and self.port == Port())):
            return "a symbol's code has the digit 0, so a stack's value does not show where it ends"
        if self.bits and (self.pad or self.memory or self.held):
            return "the stacks hold bits, yet the net has padding, memory modules or a top held apart"
        return None

    @cached_property
    def held(self) -> frozenset[int]:
        """The stacks whose top symbol lies in neurons of its own as a step begins."""
        return frozenset(self.readout.held if self.readout else ())

    @cached_property
    def lowering(self) -> Lowering:
        return Lowering.read(self.annotations)

    @cached_property
    def step_marks(self) -> dict[int, str | None]:
        """The neurons that mark a step, which are those of the readout's states that are not inner."""
        states = self.readout.states if self.readout else {}
        return {neuron: state for neuron, state in states.items() if state not in self.lowering.inner}

    @cached_property
    def step_pace(self) -> Pace:
        """The pace of the author's steps, where `pace` is that of rules. The input may add its `delay`."""
        extra = self.pace.ticks_for(self.lowering.rules_for(0, 0))
        return Pace(self.pace.per_step * self.lowering.longest, extra)

    @property
    def delay(self) -> int:
        """The ticks that each symbol of the input may add: on its line, and in a loop on an inner state."""
        return bool(self.lines) + self.pace.per_step * bool(self.lowering.inner)

    def load(self, stacks: Stacks) -> Activations:
        """The activations at tick 0. With lines, the input comes later."""
        if self.bits:
            require_bits(stacks)
        return self.port.load(self, stacks)

    def are_same(self, x: Activations, y: Activations) -> bool:
        """Whether the neurons have equal values, and any memory modules equal contents."""
        stored = [self.memory and self.memory.contents(self, z) for z in (x, y)]
        return x.ratios() == y.ratios() and stored[0] == stored[1]

    def halt_among(self, ones: Iterable[int]) -> Halt | None:
        """The first entry of `halts` whose neuron is among these."""
        ranks = [self._halt_ranks[neuron] for neuron in ones if neuron in self._halt_ranks]
        return self.halts[min(ranks)] if ranks else None

    def begins_step(self, ones: Iterable[int]) -> bool:
        """Whether one of these neurons, which are those at 1, marks a step."""
        return not self.step_marks.keys().isdisjoint(ones)

    def shows_state(self, ones: Iterable[int]) -> bool:
        """Whether a configuration can be read. That is so as a step begins, and in each inner state."""
        return self.readout is not None and not self.readout.states.keys().isdisjoint(ones)

    def read_stacks(self, x: Activations) -> Stacks:
        """What the stacks' neurons hold. After a halt, that is the whole of the tapes."""
        stacks = []
        for stack, neurons in enumerate(self.stacks):
            try:
                top = self.encoding.decode(x.sum(neurons), x.denominator, stack)
                stacks.append(self.port.whole_stack(self, x, stack, top))
            except UndecodableError as error:
                name = self.stack_names[stack]
                raise UndecodableError(f"the stack `{name}` no longer decodes: {error}") from None
        return tuple(stacks)

    def read_step(self, x: Activations, read_stacks: Callable[[], Stacks] | None = None) -> Configuration:
        """The configuration, at a tick at which a step begins. An engine may have a quicker `read_stacks`."""
        assert self.readout
        named = self.readout.states
        states = {named[neuron] for neuron in x.numerators if neuron in named and x.is_one(neuron)}
        if len(states) != 1:
            raise UndecodableError(f"the state no longer decodes: {len(states)} states are active")
        bodies = enumerate(read_stacks() if read_stacks else self.read_stacks(x))
        return Configuration(states.pop(), tuple([self.read_cell(x, stack) + body for stack, body in bodies]))

    def read_cell(self, x: Activations, stack: int) -> str:
        """The top symbol of a stack that holds it apart as a step begins, and nothing for any other stack."""
        if not self.readout or (weights := self.readout.held.get(stack)) is None:
            return ""
        total = sum([weights[n] * x.numerators[n] for n in weights.keys() & x.numerators.keys()])
        # The weighted sum must be whole: it is the symbol's first digit less the blank's.
        offset, fraction = divmod(total, x.denominator)
        if fraction or offset not in self._symbol_at_offset:
            raise UndecodableError(f"the head's cell on tape {stack // 2 + 1} no longer decodes")
        return self._symbol_at_offset[offset]

    def read_counter(self, x: Activations) -> int | None:
        """The address of the instruction being scanned, if the network holds a program."""
        if not (counter := self.readout and self.readout.counter):
            return None
        # A program has a digit an instruction, so the address is its length less that of the rest to scan.
        whole = expansion(x.sum([counter.whole]), x.denominator, counter.base)
        rest = expansion(x.sum(counter.rest), x.denominator, counter.base)
        return None if whole is None or rest is None else len(whole) - len(rest)

    def read_advice(self) -> str:
        assert self.advice
        return self.advice.digits_in(self)

    def with_advice(self, digits: str) -> Self:
        """A copy whose advice weight holds these digits."""
        assert self.advice
        tape, source, target = astuple(self.advice)
        value = self.encoding.value(digits, advice_stack(tape)) * self.encoding.shrink**self.pad
        return self.with_weight(source=self.names[source], target=self.names[target], value=value)

    def without_advice(self) -> Self:
        """With 0 for any advice weight. A run can then be given advice as the content of its tape."""
        return self.with_advice("") if self.advice else self

    def ablated(self, held: Collection[int]) -> Self:
        """The net with these neurons at 0 from tick 0 on. It is an edit, so every engine sees the same."""
        if not held:
            return self
        rows, biases, initial = list(self.rows), list(self.biases), list(self.initial)
        for neuron in held:
            rows[neuron], biases[neuron], initial[neuron] = {}, 0, 0
        stacks = list(self.stacks)
        for stack, neurons in enumerate(self.stacks):
            # Loading writes to a stack's first neuron. If that is held, a new, unread one takes its place.
            if neurons and neurons[0] in held:
                stacks[stack] = (len(rows), *neurons)
                rows, biases, initial = [*rows, {}], [*biases, 0], [*initial, 0]
        return replace(
            self,
            names=unique_names([*self.names, *["discarded"] * (len(rows) - len(self.rows))]),
            rows=tuple(rows),
            biases=tuple(biases),
            initial=tuple(initial),
            stacks=tuple(stacks),
            port=self.port.ablated(self, held),
        )

    def observed_part(self) -> Self:
        """The net with only the neurons that its interface names, and those that feed them.

        A run's result cannot depend on the others, such as probes. One that decays would gain bits at every
        tick, and make every tick slower than the last.
        """
        found = {halt.neuron for halt in self.halts}.union(*self.stacks, self.port.neurons)
        if readout := self.readout:
            found.update(readout.states, *readout.held.values())
            found.update([readout.counter.whole, *readout.counter.rest] if readout.counter else ())
        return self.ablated(set(range(len(self.names))) - feeding(self.rows, found))

    @cached_property
    def _halt_ranks(self) -> dict[int, int]:
        """For each halt neuron, the position of its first entry in `halts`."""
        return {halt.neuron: rank for rank, halt in reversed(list(enumerate(self.halts)))}

    @cached_property
    def _symbol_at_offset(self) -> dict[int, str]:
        """Each symbol by how far its first digit lies above the blank's."""
        codes = self.encoding.codes
        return {code[0] - codes[self.encoding.blank][0]: symbol for symbol, code in codes.items()}


def feeding(rows: Sequence[Mapping[int, Rational]], neurons: Iterable[int]) -> set[int]:
    """These neurons, and every neuron that they depend on."""
    pending = list(found := set(neurons))
    while pending and len(found) < len(rows):
        pending += (new := rows[pending.pop()].keys() - found)
        found |= new
    return found
