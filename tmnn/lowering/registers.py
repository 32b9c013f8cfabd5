"""A register holds one symbol, a stack's top or its cell (see `shifts`), as a thermometer (see `symbols`).

Its next symbol can come from several origins. Each bit is therefore a sum, with a gated neuron for each
origin, so that choosing among them costs no tick.
"""

from collections.abc import Iterable, Mapping

from tmnn.levels.pda import Pda
from tmnn.lowering.circuit import ZERO, Circuit, Linear, gate, total
from tmnn.lowering.shifts import Register, SymbolSource
from tmnn.lowering.symbols import Digits


class Registers:
    """Registers copy one another, so all are declared before any is filled."""

    def __init__(self, net: Circuit, pda: Pda, digits: Digits) -> None:
        self._net, self._pda, self._digits = net, pda, digits
        self.bits: dict[Register, list[Linear]] = {}
        self._parts: dict[Register, dict[Register | None, list[Linear]]] = {}
        self._memberships: dict[tuple[Register, frozenset[str]], Linear] = {}

    def declare(self, register: Register, sources: Iterable[SymbolSource | None] = ()) -> None:
        """An origin is a source other than a fixed symbol: a register, or None for a pop."""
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
                value = self.bits[origin][place - 1] if origin else uncovered - 2 * place
                ceiling = 1 if origin else base**2
                update = gate(value, when=sources.get(origin, ZERO), ceiling=ceiling)
                self._net.define(
                    neurons[place - 1], update + 2 * ceiling * fixed if position == 0 else update
                )

    def digit(self, register: Register) -> Linear:
        return 1 + 2 * total(self.bits[register])

    def is_among(self, register: Register, symbols: frozenset[str]) -> Linear:
        if (register, symbols) not in self._memberships:
            self._memberships[register, symbols] = self._digits.is_among(self.bits[register], symbols)
        return self._memberships[register, symbols]
