"""What both constructions share: a circuit of bits with input lines, and a machine's rules as disjoint cases.

Each neuron's update is a sum in integers, and the neuron is on at the next tick if that is at least 1.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tmnn import limits
from tmnn.levels.automaton import Automaton
from tmnn.levels.cases import Box, pieces_by_rule
from tmnn.levels.interface import Halt
from tmnn.lowering.circuit import Circuit, Linear, total
from tmnn.targets.robust.cells import CELLS, Weights, require_room
from tmnn.targets.robust.layout import BLANK, NO_NEURON, BitLayout, Memory, code_bits


class RulePiece(NamedTuple):
    """In this state and on these symbols, this rule applies. Without a rule, the machine stops."""

    state: str
    reads: Box
    rule: Any


def cases_of(machine: Automaton[Any], columns: int) -> Iterator[RulePiece]:
    alphabet, count = frozenset(machine.alphabet), 0
    for state, rules in machine.rules_by_state.items():
        for rule, pieces in pieces_by_rule(rules, alphabet, columns):
            limits.CASES.enforce(count := count + len(pieces))
            yield from (RulePiece(state, piece, rule) for piece in pieces)


class BitWiring(Circuit):
    """The input lines are declared as the first neurons, so that sums can mention them."""

    def __init__(self, machine: Automaton[Any]) -> None:
        super().__init__()
        self.machine, self.bits = machine, range(code_bits(len(machine.alphabet)))
        self.code = {symbol: BLANK + place for place, symbol in enumerate(machine.alphabet)}
        self.lines = {symbol: Circuit.neuron(self, f"line.{symbol}") for symbol in machine.alphabet}

    def neuron(self, *arguments: Any, **keywords: Any) -> Linear:
        """It refuses a net that is too large as soon as it is, and not once all of it is built."""
        neuron = super().neuron(*arguments, **keywords)
        require_room(CELLS["rnn"], self._number(neuron) + 1)
        return neuron

    def with_bit(self, signals: Mapping[str, Linear], bit: int) -> Linear:
        """The sum of the signals of the symbols whose code has this bit."""
        return total(signal for symbol, signal in signals.items() if self.code[symbol] >> bit & 1)

    def case_name(self, case: RulePiece) -> str:
        reads = ["*" if len(read) == len(self.code) else "|".join(sorted(read)) for read in case.reads]
        return f"{'rule' if case.rule else 'stop'}.{case.state}.{','.join(reads)}"

    def halts(self, stops: Mapping[str, Linear]) -> list[Halt]:
        """A neuron for each of these states, which stays on once the machine has stopped there."""
        halts = []
        for state, stop in stops.items():
            latch = self.neuron(f"halt.{state}")
            self.define(latch, latch + stop)
            halts.append(Halt(self._number(latch), state, self.machine.verdict(state)))
        return halts

    def finished(
        self,
        memory: Memory,
        states: Mapping[str, Linear],
        halts: Sequence[Halt],
        registers: Sequence[Sequence[Sequence[Linear]]],
        **signals: Linear,
    ) -> tuple[Weights, BitLayout]:
        """`registers` has the sum of the slots of each bit of each cell. `signals` go to the layout."""
        lines = len(self.lines)
        names, rows, constants, initial = (each[lines:] for each in self.arrays().values())
        matrix = np.zeros((len(rows), lines + len(rows)), np.float32)
        for neuron, row in enumerate(rows):
            matrix[neuron, list(row)] = list(row.values())
        weights = Weights.of_circuit(
            matrix[:, :lines], matrix[:, lines:], np.array(constants), np.array(initial, bool)
        )
        bits = [bit for register in registers for cell in register for bit in cell]
        holders = np.full((len(bits), max(len(bit.weights) for bit in bits)), NO_NEURON, np.int64)
        for slots, bit in zip(holders, bits, strict=True):
            slots[: len(bit.weights)] = [neuron - lines for neuron in bit.weights]
        return weights, BitLayout(
            memory,
            names,
            self.machine.alphabet,
            states={state: self._number(neuron) for state, neuron in states.items()},
            halts=halts,
            holders=holders.reshape(len(registers), len(registers[0]), len(self.bits), -1),
            **{name: self._number(neuron) for name, neuron in signals.items()},
        )

    def _number(self, neuron: Linear) -> int:
        return neuron.index - len(self.lines)
