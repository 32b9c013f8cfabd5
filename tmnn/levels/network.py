"""The recurrent network: x(t+1) = clip(W x(t) + b, 0, 1), with exact rational weights.

Beside W and b it has an interface, which says how to put tapes into the activations and how to read
them out. The interface takes no part in a tick, except that its port may give inputs or act as
memory.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tmnn import limits
from tmnn.diagnostics import Diagnostic, TmnnError, did_you_mean, quoted, shorten
from tmnn.levels.activations import Activations
from tmnn.levels.advice import advice_stack
from tmnn.levels.encoding import Encoding, UndecodableError, expansion
from tmnn.levels.guesses import GuessTape
from tmnn.levels.interface import Halt, Pace, Rational, Readout
from tmnn.levels.ports import AdviceWeight, Lines, Memory, Port
from tmnn.levels.tapes import Configuration, Stacks, require_bits, stack_names
from tmnn.targets.model import Model

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from tmnn.engines.run import NetRun
    from tmnn.formats.archives import ModelFile
    from tmnn.formats.files import StrPath
    from tmnn.levels.guesses import SearchResult
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda
    from tmnn.levels.roles import Role
    from tmnn.levels.tapes import Progress
    from tmnn.verify.lockstep import Lockstep
    from tmnn.verify.provable import Deadline, Proof

T = TypeVar("T")

# A step costs more the more ticks, neurons or symbols it involves.
_USUAL_TICKS, _USUAL_NEURONS, _USUAL_SYMBOLS = 100, 1_000, 7


@dataclass(frozen=True, kw_only=True)
class Network(Model):
    """`rows[i][j]` is the weight from neuron j to neuron i. A stack's value is the sum of its neurons.

    `annotations` are the keys of a weight file's metadata that tmnn does not use, kept for saving, and
    `warnings` are what its reader noticed.
    """

    names: tuple[str, ...] = field(repr=False)
    rows: tuple[Mapping[int, Rational], ...] = field(repr=False)
    biases: tuple[Rational, ...] = field(repr=False)
    initial: tuple[Rational, ...] = field(repr=False)
    target: str
    encoding: Encoding
    stacks: tuple[tuple[int, ...], ...] = field(repr=False)
    pad: int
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

    def __post_init__(self) -> None:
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

    @cached_property
    def tapes(self) -> int:
        return len(self.stacks) // 2

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        return self.encoding.alphabet

    @cached_property
    def bits(self) -> bool:
        return self.encoding.is_bits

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

    def start(self, stacks: Stacks, progress: "Progress | None" = None) -> "NetRun":
        from tmnn.engines.run import Simulator

        return Simulator(self).start(stacks, progress)

    def search(self, stacks: Stacks, max_steps: int, progress: "Progress | None" = None) -> "SearchResult":
        from tmnn.engines.run import Simulator

        return Simulator(self).search(stacks, max_steps, progress)

    @classmethod
    def from_file(cls, file: "ModelFile") -> "Network":
        from tmnn.formats.weights import read_net

        return read_net(file)

    def to_bytes(self) -> bytes:
        from tmnn.formats.weights import write_net

        return write_net(self)

    def facts(self) -> dict[str, Any]:
        from tmnn.views.summary import summary

        return summary(self)

    def description(self) -> Iterator[tuple[str, object]]:
        from tmnn.views.summary import description

        return description(self)

    def export(self, path: "StrPath | None", dtype: str | None, layout: str | None) -> Any:
        from tmnn.exports.exported import export_network

        return export_network(self, path, dtype, layout)

    def to_torch(self, dtype: Any, cell: str | None) -> Any:
        from tmnn.pytorch.module import to_module

        return to_module(self, dtype, cell)

    def lockstep(self, machine: "Machine | Pda") -> "Lockstep":
        from tmnn.lowering.to_pda import to_pda
        from tmnn.targets.table import Build
        from tmnn.verify.blame import NetworkLockstep

        io = "lines" if self.lines else "stacks"
        return NetworkLockstep(
            machine, self, to_pda(machine), lambda each: Build(self.target).compile(each, io)
        )

    def prove(self, machine: "Machine | Pda", deadline: "Deadline") -> "Proof":
        from tmnn.verify.proof.prove import prove_network

        return prove_network(machine, self, deadline)

    @property
    def step_cost(self) -> int:
        ticks, symbols = self.pace.per_step // _USUAL_TICKS, len(self.alphabet) // _USUAL_SYMBOLS
        return max(1, ticks, symbols, min(len(self.names) // _USUAL_NEURONS, 3))

    @cached_property
    def marks_steps(self) -> bool:
        return self.readout is not None

    @cached_property
    def tells_states(self) -> bool:
        return self.readout is None or self.readout.tells_states

    @cached_property
    def held(self) -> frozenset[int]:
        return frozenset(self.readout.held if self.readout else ())

    @property
    def weight_count(self) -> int:
        return sum(map(len, self.rows))

    def index(self, neuron: str) -> int:
        if neuron not in self._indices:
            raise TmnnError(
                f"no neuron is named {quoted(neuron)}",
                did_you_mean(neuron, self.names) or "`tmnn inspect --equations` lists them",
            )
        return self._indices[neuron]

    def weight(self, *, source: str, target: str) -> Fraction:
        return Fraction(self.rows[self.index(target)].get(self.index(source), 0))

    def bias(self, neuron: str) -> Fraction:
        return Fraction(self.biases[self.index(neuron)])

    def dense(self, dtype: "DTypeLike" = "float64") -> "tuple[NDArray[Any], NDArray[Any]]":
        """W[target, source] and b. A number that the type would round is refused; `object` holds any."""
        from tmnn.levels.dense import dense_arrays

        return dense_arrays(self, dtype)

    @cached_property
    def roles(self) -> "tuple[Role, ...]":
        """What each neuron is for, in the order of `names`."""
        from tmnn.levels.roles import roles_of

        return roles_of(self)

    def with_weight(self, *, source: str, target: str, value: Rational | float | str) -> Self:
        """A copy with one weight changed. The value is anything that `Fraction` takes, such as "1/3"."""
        row = {**self.rows[self.index(target)], self.index(source): _exact(value)}
        row = {column: weight for column, weight in row.items() if weight}
        return replace(self, rows=_with(self.rows, self.index(target), row))

    def with_bias(self, neuron: str, value: Rational | float | str) -> Self:
        return replace(self, biases=_with(self.biases, self.index(neuron), _exact(value)))

    def tick(self, x: Sequence[Rational]) -> list[Rational]:
        """One update, as the definition has it. The engines compute the same, much faster."""
        return [
            min(max(bias + sum(weight * x[column] for column, weight in row.items()), 0), 1)
            for row, bias in zip(self.rows, self.biases, strict=True)
        ]

    def load(self, stacks: Stacks) -> Activations:
        """The activations at tick 0. With lines, the input comes later."""
        if self.bits:
            require_bits(stacks)
        return self.port.load(self, stacks)

    def padded(self, stacks: Stacks) -> list[str]:
        """The stacks as loading puts them in."""
        for neurons, symbols, name in zip(self.stacks, stacks, stack_names(self.tapes), strict=True):
            if symbols and not neurons:
                raise TmnnError(f"the network has no neuron for the stack `{name}`, so it must start empty")
        return [self.encoding.blank * self.pad + symbols for symbols in stacks]

    def are_same(self, x: Activations, y: Activations) -> bool:
        stored = [self.memory and self.memory.contents(self, z) for z in (x, y)]
        return x.ratios() == y.ratios() and stored[0] == stored[1]

    def halt_among(self, ones: Iterable[int]) -> Halt | None:
        """The first entry of `halts` whose neuron is among these."""
        ranks = [self._halt_ranks[neuron] for neuron in ones if neuron in self._halt_ranks]
        return self.halts[min(ranks)] if ranks else None

    def begins_step(self, ones: Iterable[int]) -> bool:
        return self.readout is not None and not self.readout.states.keys().isdisjoint(ones)

    def read_stacks(self, x: Activations) -> Stacks:
        """What the stacks' neurons hold. After a halt, that is the whole of the tapes."""
        stacks = []
        for stack, neurons in enumerate(self.stacks):
            try:
                top = self.encoding.decode(x.sum(neurons), x.denominator, stack)
                stacks.append(self.port.whole_stack(self, x, stack, top))
            except UndecodableError as error:
                name = stack_names(self.tapes)[stack]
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
        offset, fraction = divmod(total, x.denominator)
        if fraction or offset not in self._symbol_at_offset:
            raise UndecodableError(f"the head's cell on tape {stack // 2 + 1} no longer decodes")
        return self._symbol_at_offset[offset]

    def read_counter(self, x: Activations) -> int | None:
        """The address of the instruction being scanned, if the network holds a program."""
        if not (counter := self.readout and self.readout.counter):
            return None
        whole, rest = (
            expansion(x.sum(part), x.denominator, counter.base) for part in ([counter.whole], counter.rest)
        )
        return None if whole is None or rest is None else len(whole) - len(rest)

    def read_advice(self) -> str:
        """The digits in the advice weight."""
        assert self.advice
        tape, source, target = astuple(self.advice)
        value = self.rows[target].get(source, 0) / self.encoding.shrink**self.pad
        try:
            digits = self.encoding.decode(value.numerator, value.denominator, advice_stack(tape))
        except UndecodableError as error:
            raise UndecodableError(f"the advice weight does not decode: {error}") from None
        if self.encoding.blank in digits or self.encoding.value(digits, advice_stack(tape)) != value:
            raise UndecodableError("the advice weight holds a blank, or ends in the middle of a code")
        return digits

    def with_advice(self, digits: str) -> Self:
        """A copy whose advice weight holds these digits."""
        assert self.advice
        tape, source, target = astuple(self.advice)
        value = self.encoding.value(digits, advice_stack(tape)) * self.encoding.shrink**self.pad
        return self.with_weight(source=self.names[source], target=self.names[target], value=value)

    def without_advice(self) -> Self:
        """With 0 for any advice weight. A run can then be given advice as the content of its tape."""
        return self.with_advice("") if self.advice else self

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def initially_active(self) -> dict[int, Rational]:
        return {neuron: value for neuron, value in enumerate(self.initial) if value}

    @cached_property
    def _halt_ranks(self) -> dict[int, int]:
        return {halt.neuron: rank for rank, halt in reversed(list(enumerate(self.halts)))}

    @cached_property
    def _symbol_at_offset(self) -> dict[int, str]:
        codes = self.encoding.codes
        return {code[0] - codes[self.encoding.blank][0]: symbol for symbol, code in codes.items()}


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names in order, with `~2`, `~3` ... added to repeats."""
    names = list(names)
    taken, repeats = set(names), dict[str, int]()
    for position, name in enumerate(names):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}~{repeats[name]}"
            taken.add(names[position])
        else:
            repeats[name] = 1
    return tuple(names)


def _exact(value: Rational | float | str) -> Fraction:
    # A scalar of numpy's or PyTorch's would bring its fixed size into the arithmetic, so take its plain
    # value.
    try:
        return Fraction(getattr(value, "item", lambda: value)())
    except TypeError:
        raise TypeError(f"expected a number, or a string such as '3/4', not {shorten(repr(value))}") from None
    except (ValueError, ArithmeticError):
        raise TmnnError(f"{quoted(str(value))} is not a rational number", "write it like 3/4") from None


def _with(items: tuple[T, ...], position: int, item: T) -> tuple[T, ...]:
    return (*items[:position], item, *items[position + 1 :])
