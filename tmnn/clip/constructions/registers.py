"""How the `realtime` and `bounded` nets hold symbols, so that a rule can be chosen and applied in one tick.

On a stack each symbol is one digit: symbol number a is 2a + 1, in a base that is a power of two. Reading a
stack's top takes a tick of its own, so the net looks a symbol ahead. For each stack that rules read, it holds
the top symbol apart, as the stack's *cell*, and only the rest, its *body*, in a number. Whatever can be in a
cell after a step is then known before the step: it is a fixed symbol, a cell, or the top of a body. A `Shift`
restates a rule's effect on one stack in those terms.

A cell, and the top of a body, each lie in a *register*. That is a thermometer code, whose bit j says that the
symbol's number is at least j, so the symbol's digit and any test of it are linear in the bits. A register's
next symbol can come from several origins. Each bit is therefore a sum, with a gated neuron for each origin,
and choosing among them costs no tick.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from tmnn.clip.constructions.circuit import ONE, ZERO, Circuit, Linear, gate, total
from tmnn.clip.encoding import Encoding
from tmnn.machine.automaton import Effect, Top
from tmnn.machine.pda import Pda
from tmnn.machine.translations import RuleCase


class Digits:
    """The digit of each symbol on a stack, and the tests of a thermometer code that holds one."""

    def __init__(self, alphabet: Sequence[str]) -> None:
        """Number the symbols in order. The base is the least power of two, from 4, above every digit."""
        self.place = {symbol: place for place, symbol in enumerate(alphabet)}
        self.base: int = max(4, 2 ** (2 * len(alphabet) - 1).bit_length())
        self.encoding = Encoding(self.base, {symbol: (self.of(symbol),) for symbol in alphabet}, alphabet[0])

    def of(self, symbol: str) -> int:
        return 2 * self.place[symbol] + 1

    def is_among(self, bits: Sequence[Linear], symbols: frozenset[str]) -> Linear:
        """1 if the thermometer code in `bits` is that of one of the symbols, and otherwise 0."""
        # The symbol is number a exactly if it is at least a, and not at least a + 1.
        at_least, places = [ONE, *bits, ZERO], sorted(self.place[symbol] for symbol in symbols)
        return total(at_least[place] - at_least[place + 1] for place in places)

    def describe(self, reads: Sequence[frozenset[str]]) -> str:
        """Sets of symbols as a neuron's name shows them, such as `0|1,*`."""
        shown = ("*" if len(symbols) == len(self.place) else "|".join(sorted(symbols)) for symbols in reads)
        return ",".join(shown)


def one_hot(at_least: Sequence[Linear]) -> list[Linear]:
    """For each bit of a thermometer, whether it is the last that is 1."""
    return [bit - above for bit, above in pairwise([*at_least, ZERO])]


def all_of(tests: Sequence[Linear], *, when: Linear) -> Linear:
    """1 if `when` and every test are 1. Only `when` can lift it above 0, so engines skip it until then."""
    # `passed` is 1 if every test is, and otherwise at most 0.
    passed = total(tests) - (len(tests) - 1)
    return gate(passed, when=when, ceiling=passed.ceiling)


class Register(NamedTuple):
    """Names a register: the cell of a stack, or the top of its body."""

    stack: int
    kind: Literal["cell", "top"]

    def name(self, pda: Pda) -> str:
        return f"{pda.stack_name(self.stack)}.{self.kind}"


# A symbol is either fixed by the rule, or copied from a register.
SymbolSource = str | Register


class Shift(NamedTuple):
    """What one step does to one stack: its body's action, and what its two registers then hold.

    `top` is None after a pop, which uncovers it. `cell` is None for a stack that has no cell.
    """

    action: Literal["keep", "pop", "push"]
    top: SymbolSource | None
    cell: SymbolSource | None = None


class GatedShifts(NamedTuple):
    """Something that the network can do in a tick, and the bit that says it does."""

    active: Linear
    shifts: tuple[Shift, ...]


def held_stacks(cases: list[RuleCase], symbols: int) -> list[int]:
    """The stacks that need a cell: some case tests their top, or replaces it."""
    held = set()
    for case in cases:
        for stack, (reads, effect) in enumerate(zip(case.reads, case.effects, strict=True)):
            if len(reads) < symbols or (effect.pop and effect.push):
                held.add(stack)
    return sorted(held)


def shifts_of(case: RuleCase, held: list[int]) -> tuple[Shift, ...]:
    """A case's effect on each stack, as a shift. The `held` stacks are those that have a cell."""

    def source(item: str | Top) -> SymbolSource:
        """Where a pushed item comes from. A top that can be only one symbol in this case counts as fixed."""
        if isinstance(item, str):
            return item
        if len(case.whole[item.stack]) == 1:
            return min(case.whole[item.stack])
        return Register(item.stack, "cell" if item.stack in held else "top")

    def shift(stack: int, effect: Effect) -> Shift:
        """The effect on one stack. If it has a cell, the new top goes there, and the body takes the rest."""
        top, pushed = Register(stack, "top"), list(map(source, effect.push))
        if stack not in held:
            if effect.pop:
                return Shift("pop", None)
            return Shift("push", *pushed) if pushed else Shift("keep", top)
        # These symbols lie above the old body after the step, lowest first. With none, the body is popped to
        # refill the cell.
        above_body = pushed if effect.pop else [source(Top(stack)), *pushed]
        if not above_body:
            return Shift("pop", None, cell=top)
        if len(above_body) == 1:
            return Shift("keep", top, cell=above_body[0])
        return Shift("push", above_body[0], cell=above_body[1])

    return tuple(map(shift, range(len(case.effects)), case.effects))


class Registers:
    """Registers copy one another, so all are declared before any is filled."""

    def __init__(self, net: Circuit, pda: Pda, digits: Digits) -> None:
        """`bits` has each register's thermometer code, and `_parts` the neurons of each bit, by origin."""
        self._net, self._pda, self._digits = net, pda, digits
        self.bits: dict[Register, list[Linear]] = {}
        self._parts: dict[Register, dict[Register | None, list[Linear]]] = {}
        self._memberships: dict[tuple[Register, frozenset[str]], Linear] = {}

    def declare(self, register: Register, sources: Iterable[SymbolSource | None] = ()) -> None:
        """Make a register's neurons: a set for each origin among the sources of its next symbol.

        An origin is a source other than a fixed symbol: a register, or None for a pop.
        """
        origins = [source for source in sources if not isinstance(source, str)] or [None]
        name, symbols = register.name(self._pda), self._pda.alphabet[1:]
        parts = self._parts[register] = {}
        for origin in origins:
            suffix = "" if len(origins) == 1 else f".from-{origin.name(self._pda) if origin else 'pop'}"
            parts[origin] = [self._net.neuron(f"{name}>={symbol}{suffix}") for symbol in symbols]
        self.bits[register] = [total(bit) for bit in zip(*parts.values(), strict=True)]

    def fill(
        self, register: Register, sources: Mapping[SymbolSource | None, Linear], rest: Linear = ZERO
    ) -> None:
        """Define a register's neurons. Each copies its origin's bit, or tests the digit that a pop uncovers.

        `sources` has the bit that chooses each source, and `rest` is what a pop leaves of the stack.
        A fixed symbol needs no neurons of its own. It sets those of the first origin, by a weight that is
        large enough to overcome their gate.
        """
        base, alphabet = self._digits.base, self._pda.alphabet
        uncovered, fixed = base * rest, ZERO
        for place in range(len(alphabet) - 1, 0, -1):
            fixed += sources.get(alphabet[place], ZERO)  # a symbol at or above this place is written
            for position, (origin, neurons) in enumerate(self._parts[register].items()):
                # The origin None is a pop. Its bit tests the first digit of what the pop leaves.
                value = self.bits[origin][place - 1] if origin else uncovered - 2 * place
                ceiling = 1 if origin else base**2
                update = gate(value, when=sources.get(origin, ZERO), ceiling=ceiling)
                self._net.define(
                    neurons[place - 1], update + 2 * ceiling * fixed if position == 0 else update
                )

    def digit(self, register: Register) -> Linear:
        """The digit 2a + 1 of the register's symbol, whose number is a."""
        return 1 + 2 * total(self.bits[register])

    def is_among(self, register: Register, symbols: frozenset[str]) -> Linear:
        """1 if the register holds one of the symbols, and otherwise 0."""
        if (register, symbols) not in self._memberships:
            self._memberships[register, symbols] = self._digits.is_among(self.bits[register], symbols)
        return self._memberships[register, symbols]
