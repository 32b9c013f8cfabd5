"""A clip net: its weights, and an interface that says how to read a run from the activations.

The interface takes no part in a tick, except that its port may give inputs or act as memory. `ClipNet` is all
that the engines, the proof and the exports see. `Network`, in `model.py`, adds the methods that call them.

Terms used here:

A *tick* is one update of all neurons, and a *step* is one transition as the machine's author wrote it. A
transition may be split into several plain *rules*, which pass through *inner* states that begin no step. The
net's `lowering` lists those states (see `model.lowering`).

Tape t, counting from 0, is the stacks 2t, left of the head, and 2t + 1, from the head rightward. `Stacks` has
a string for each, top first. In the net a stack is one number (see `encoding`).

A *port* is what feeds the net from outside (see `ports`). It may be *lines*, which carry input and output a
symbol a tick; *advice*, a read-only tape held in one weight; or *memory modules*, which store the deep part
of each stack.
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
    """Where the `universal` net keeps its program, as a number with a digit in `base` for each instruction.

    The neuron `whole` has all of it, and the sum of the neurons `rest` has the part that is still to scan.
    """

    whole: int
    rest: tuple[int, ...]
    base: int


class Readout(NamedTuple):
    """How to read the machine's state and tapes in the middle of a run.

    `states` maps a neuron to the state that the machine is in when that neuron is 1, or to None if it shows
    only that a step begins. `held` has the stacks whose top symbol, the *cell*, then lies outside the stack's
    value. It maps each to weights by neuron: their weighted sum is the symbol's digit less the blank's.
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
    """The weights together with their interface.

    From `ClipWeights` come `rows[i][j]`, the weight from neuron j to i; `stacks[s]`, the neurons whose sum is
    stack s; `pad`, how many blanks loading puts on top of each; and `bits`, true if stacks hold only 0 and 1.

    `target` names the construction that made the net. `halts` lists the neurons that end a run, each with its
    state and verdict. `guesses` describes the last tape of a nondeterministic machine, whose symbols choose
    among its rules. `annotations` are the keys of a weight file's metadata that are no part of the net, kept
    for saving, and `warnings` are what the file's reader noticed. `rule_numbers` maps the name of each neuron
    that stands for a rule to that rule's place in the machine. Only a fresh compile knows it.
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
        """Check the limits, and that the stacks, memory modules and halts fit the net's neurons.

        The messages name the weight file's keys, where `tapes` lists the neurons of the stacks.
        """
        limits.TAPES.enforce(self.tapes)
        limits.CODE_DIGITS.enforce(self.pad)  # The limit on a code's digits is also that on padding.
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
        """Why the stacks' values cannot be treated as strings of symbols, or None if they can.

        The proof needs that, and so does the lifter, which finds from the weights which automaton a net is.
        """
        # A value does not show trailing zeros. They are allowed only if the blank is all zeros, so that the
        # stack is endless anyway, and the net has no lines, advice or memory.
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
        """The pace of the author's steps, whereas `pace` is that of rules. The input may add `delay`."""
        # `rules_for(steps, input symbols)` bounds the rules taken, so for (0, 0) it gives those that come
        # before the first step and after the last. A step has at most `longest` rules.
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
        """Decode each stack from the sum of its neurons, followed by whatever a memory module stores of it.

        A cell that is held apart is not included. After a halt none is, so these are then the whole tapes.
        """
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
        # The keys of `x.numerators` are the neurons that are not 0.
        states = {named[neuron] for neuron in x.numerators if neuron in named and x.is_one(neuron)}
        if len(states) != 1:
            raise UndecodableError(f"the state no longer decodes: {len(states)} states are active")
        # A stack's body is all of it but a cell that is held apart.
        bodies = enumerate(read_stacks() if read_stacks else self.read_stacks(x))
        return Configuration(states.pop(), tuple([self.read_cell(x, stack) + body for stack, body in bodies]))

    def read_cell(self, x: Activations, stack: int) -> str:
        """The top symbol of a stack in `readout.held`, as a step begins. For any other stack it is ""."""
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
        # `expansion` gives the digits of a fraction, or None if they never end.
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
        # The weight is the value of the tape's right stack. Each of the `pad` blanks above it shrinks that.
        value = self.encoding.value(digits, advice_stack(tape)) * self.encoding.shrink**self.pad
        return self.with_weight(source=self.names[source], target=self.names[target], value=value)

    def without_advice(self) -> Self:
        """With 0 for any advice weight. A run can then be given advice as the content of its tape."""
        return self.with_advice("") if self.advice else self

    def ablated(self, held: Collection[int]) -> Self:
        """A copy in which the neurons `held` are 0 from tick 0 on.

        Their incoming weights, biases and initial values are zeroed, so no engine needs to know of ablation.
        """
        if not held:
            return self
        rows, biases, initial = list(self.rows), list(self.biases), list(self.initial)
        for neuron in held:
            rows[neuron], biases[neuron], initial[neuron] = {}, 0, 0
        stacks = list(self.stacks)
        for stack, neurons in enumerate(self.stacks):
            # Loading writes the input to a stack's first neuron. If that must stay 0, a new neuron that feeds
            # nothing is put in front of it to take the input.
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
        """A copy that holds at 0 every neuron which the interface neither names nor depends on.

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
    """These neurons, and every neuron that they depend on. `rows[n]` has n's incoming weights by source."""
    pending = list(found := set(neurons))
    while pending and len(found) < len(rows):
        pending += (new := rows[pending.pop()].keys() - found)
        found |= new
    return found
