"""Compiling for the target `robust`: a machine as a circuit of bits with input lines.

Each neuron's update is a sum in integers, and the neuron is on at the next tick if that is at least 1.

**A stream.** A machine that never moves left is a finite automaton with output, and needs no cells. It has a
neuron for each case of its rules, which comes on when the last such neuron led to its state and the input
line shows one of its symbols (Omlin and Giles, 1996). A tick later, other neurons show the state reached and
the symbol written. The input cannot wait, so the head may stay in place only for a last step.

**Registers.** In any other machine, a tape is a ring of cells that turns under a fixed head, and a PDA's
stack is a row that shifts. A bit of a cell has a slot for each way in which it can have come there: held from
the last tick, or shifted in from either side. At most one is on, so the bit is their sum. A step takes four
ticks:

1. `read` decodes the symbol in cell 0.
2. The `rule` for that and the state comes on, or else a `stop`.
3. It sets `move`, `written` and `next`.
4. The cells shift, and `state` and `step` come on again.

Before the first step, a `pointer` passes along the cells, and lets one symbol of the input into each.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tmnn import limits
from tmnn.clip.constructions.circuit import ZERO, Circuit, Linear, sums, total
from tmnn.clip.interface import Halt
from tmnn.machine.automaton import Automaton
from tmnn.machine.cases import Box, pieces_by_rule
from tmnn.machine.pda import Pda, PdaRule
from tmnn.machine.translations import Action, action_on
from tmnn.machine.turing import Machine, Move, Rule
from tmnn.model.tapes import stack_names
from tmnn.stock.cells import CELLS, GAIN, Weights, require_room
from tmnn.stock.robust.layout import BLANK, FRESH, NO_NEURON, BitLayout, Memory, code_bits
from tmnn.stock.robust.margin import analyse, covers_rounding
from tmnn.stock.robust.model import RobustNet

# A sum for each bit of a cell.
Code = list[Linear]
_WAYS: dict[Move, int] = {"L": -1, "R": 1}

DEFAULT_CELLS = 64
_GAIN_STEP = 0.25  # A multiple of this takes few bits, so the weights are still exact in float32.


class RulePiece(NamedTuple):
    """In this state and on these symbols, this rule applies. Without a rule, the machine stops."""

    state: str
    reads: Box
    rule: Any


def _cases_of(machine: Automaton[Any], columns: int) -> Iterator[RulePiece]:
    """The disjoint cases of every state. `columns` is the number of symbols that a rule reads."""
    alphabet, count = frozenset(machine.alphabet), 0
    for state, rules in machine.rules_by_state.items():
        for rule, pieces in pieces_by_rule(rules, alphabet, columns):
            limits.CASES.enforce(count := count + len(pieces))
            yield from (RulePiece(state, piece, rule) for piece in pieces)


class BitWiring(Circuit):
    """The input lines are declared as the first neurons, so that sums can mention them."""

    def __init__(self, machine: Automaton[Any]) -> None:
        """Declare a line for each symbol. `code` has each symbol's code, and `bits` numbers a code's bits."""
        super().__init__()
        self.machine, self.bits = machine, range(code_bits(len(machine.alphabet)))
        self._rule_numbers = machine.rule_numbers
        self.code = {symbol: BLANK + place for place, symbol in enumerate(machine.alphabet)}
        self.lines = {symbol: Circuit.neuron(self, f"line.{symbol}") for symbol in machine.alphabet}

    def neuron(self, *arguments: Any, **keywords: Any) -> Linear:
        """Declare a neuron, and refuse the net as soon as it is too large, before all of it is built."""
        neuron = super().neuron(*arguments, **keywords)
        require_room(CELLS["rnn"], self._number(neuron) + 1)
        return neuron

    def with_bit(self, signals: Mapping[str, Linear], bit: int) -> Linear:
        """The sum of the signals of the symbols whose code has this bit."""
        return total(signal for symbol, signal in signals.items() if self.code[symbol] >> bit & 1)

    def case(self, case: RulePiece, update: Linear = ZERO) -> Linear:
        """Declare the neuron of a case, named like `rule.STATE.READS`, or `stop.…` if it has no rule."""
        reads = ["*" if len(read) == len(self.code) else "|".join(sorted(read)) for read in case.reads]
        name = f"{'rule' if case.rule else 'stop'}.{case.state}.{','.join(reads)}"
        return self.neuron(name, update, rule=self._rule_numbers.get(id(case.rule)))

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
    ) -> RobustNet:
        """Turn the finished circuit into a net: an RNN's weights, and the layout by which they are read.

        `registers` has the sum of the slots of each bit of each cell. `signals` go to the layout. The input
        lines are no neurons of the net, so their rows are dropped, and their columns become the input
        weights.
        """
        lines = len(self.lines)
        names, rows, constants, initial = (each[lines:] for each in self.arrays().values())
        matrix = np.zeros((len(rows), lines + len(rows)), np.float32)
        for neuron, row in enumerate(rows):
            matrix[neuron, list(row)] = list(row.values())
        feeds, recurrent = matrix[:, :lines], matrix[:, lines:]
        weights = Weights.of_circuit(feeds, recurrent, np.array(constants), np.array(initial, bool))
        bits = [bit for register in registers for cell in register for bit in cell]
        holders = np.full((len(bits), max(len(bit.weights) for bit in bits)), NO_NEURON, np.int64)
        for slots, bit in zip(holders, bits, strict=True):
            slots[: len(bit.weights)] = [neuron - lines for neuron in bit.weights]
        layout = BitLayout(
            memory,
            names,
            self.machine.alphabet,
            states={state: self._number(neuron) for state, neuron in states.items()},
            halts=halts,
            holders=holders.reshape(len(registers), len(registers[0]), len(self.bits), -1),
            **{name: self._number(neuron) for name, neuron in signals.items()},
        )
        net = RobustNet(weights, layout, self.machine.default_input, self.machine.default_head)
        net.rule_numbers = {names[n]: rule for n, rule in enumerate(self._rules[lines:]) if rule is not None}
        return net

    def _number(self, neuron: Linear) -> int:
        """A neuron's index in the finished net, which does not count the input lines."""
        return neuron.index - len(self.lines)


def _can_stream(machine: Machine) -> bool:
    """Whether the machine has one tape and always moves right, except that a last step may stay."""

    def is_last(rule: Rule) -> bool:
        """Whether no rule can follow this one, on any symbol that it may leave under the head."""
        left_behind = rule.writes[0] or rule.reads[0].within(frozenset(machine.alphabet))
        return not any(machine.rule_for(rule.next, (symbol,)) for symbol in left_behind)

    return machine.tapes == 1 and all(
        rule.moves == ("R",) or (rule.moves == ("S",) and is_last(rule)) for rule in machine.rules
    )


def _to_stream(machine: Machine) -> RobustNet:
    """Compile a machine that `_can_stream`, as the opening of this file describes under "A stream"."""
    net = BitWiring(machine)
    # Past the end of the word no line is on, and that reads as a blank.
    shown = {symbol: line for symbol, line in net.lines.items() if symbol != machine.blank}
    shown[machine.blank] = 1 - total(shown.values())

    begin = net.neuron("begin", initial=1)
    cases = [(case, net.case(case)) for case in _cases_of(machine, 1)]
    rules: list[tuple[Rule, Linear]] = [(case.rule, neuron) for case, neuron in cases if case.rule]
    # For each state, `moved` is 1 if a move right or the start has just led to it, and `stayed` if a stay
    # has.
    moved = sums([(machine.start, begin), *((r.next, neuron) for r, neuron in rules if r.moves == ("R",))])
    stayed = sums((rule.next, neuron) for rule, neuron in rules if rule.moves == ("S",))
    for case, neuron in cases:
        applies = moved[case.state] + total(shown[symbol] for symbol in sorted(case.reads[0])) - 1
        # No rule can follow a stay, so then the state's stops come on whatever the line shows.
        net.define(neuron, applies if case.rule else applies + 2 * stayed[case.state])

    # The one cell shows what the step wrote: a symbol that the rule names, or the one that it read and kept.
    writing = sums((symbol, neuron) for rule, neuron in rules for symbol in rule.written())
    keeping = total(neuron for rule, neuron in rules if rule.writes == (None,))
    cell = []
    for bit in net.bits:
        written = net.neuron(f"written.bit{bit}.put", net.with_bit(writing, bit))
        if keeping:
            seen = net.neuron(f"read.bit{bit}", net.with_bit(shown, bit))
            written += net.neuron(f"written.bit{bit}.kept", keeping + seen - 1)
        cell.append(written)

    return net.finished(
        "stream",
        {state: net.neuron(f"state.{state}", moved[state] + stayed[state]) for state in machine.states},
        net.halts(sums((case.state, neuron) for case, neuron in cases if not case.rule)),
        [[cell]],
        step=net.neuron("step", begin + total(neuron for _, neuron in rules)),
        stayed=net.neuron("stayed", total(stayed.values())),
    )


class _Register:
    """The neurons of one tape or stack: the slots of its cells, and a signal for each move."""

    def __init__(self, net: BitWiring, name: str, size: int, moves: set[Move], step: Linear) -> None:
        """Declare the neurons of `size` cells. `shift` gives the slots their updates later.

        `slots[cell][bit]` maps "held" and each move to a neuron, and `cells[cell][bit]` is the sum of those.
        A stay changes only cell 0, so no other cell has a slot for it.
        """
        self._net, self.name, self._step = net, name, step
        self._tests: dict[tuple[int, int], Linear] = {}

        def slots_of(cell: int, bit: int) -> dict[str, Linear]:
            ways = ["held", *sorted(moves if cell == 0 else moves - {"S"})]
            return {way: net.neuron(f"{name}.{cell}.bit{bit}.{way}") for way in ways}

        self.slots = [[slots_of(cell, bit) for bit in net.bits] for cell in range(size)]
        self.cells = [[total(slots.values()) for slots in cell] for cell in self.slots]
        self.moves = {move: net.neuron(f"{name}.move.{move}") for move in sorted(moves)}

    def holds(self, name: str, cell: int, code: int) -> Linear:
        """A neuron that is on at a step's first tick if this cell has this code. It is made only once.

        A fresh cell counts as holding a blank, but not the reverse.
        """
        if (cell, code) not in self._tests:
            # The codes of a blank and of a fresh cell differ only in bit 0, so a test for a blank skips that.
            bits = list(enumerate(self.cells[cell]))[code == BLANK :]
            misses = total(1 - value if code >> bit & 1 else value for bit, value in bits)
            self._tests[cell, code] = self._net.neuron(f"{self.name}.{name}", self._step - misses)
        return self._tests[cell, code]

    def is_fresh(self, cell: int) -> Linear:
        return self.holds(f"fresh.{cell}", cell, FRESH)

    def mismatch(self, symbols: frozenset[str]) -> Linear:
        """At a step's first tick, 0 if cell 0 has one of these symbols and otherwise 1."""
        # Exactly one symbol is read, so it is enough to test the smaller of the set and its complement.
        others = self._net.code.keys() - symbols
        return self._reads(others) if len(others) < len(symbols) else 1 - self._reads(symbols)

    def _reads(self, symbols: Iterable[str]) -> Linear:
        return total(self.holds(f"read.{symbol}", 0, self._net.code[symbol]) for symbol in sorted(symbols))

    def shift(self, arriving: Mapping[Move, Sequence[Code]], loaded: Sequence[Code]) -> None:
        """Give the slots their updates, from what each move brings to each cell.

        `loaded` is 2 for a bit of a cell that the input is to set.
        """
        for cell, bits in enumerate(self.slots):
            moves = {move: signal for move, signal in self.moves.items() if move in bits[0]}
            for bit, slots in enumerate(bits):
                # A bit is held if it is set and no move changes this cell.
                kept = self.cells[cell][bit] - total(moves.values())
                if cell == bit == 0:
                    # The cell under the head stops being fresh, so that copying it gives a blank.
                    kept += self.is_fresh(0)
                held = 2 * kept + loaded[cell][bit] - 1 if cell < len(loaded) else kept
                self._net.define(slots["held"], held)
                for move, signal in moves.items():
                    self._net.define(slots[move], arriving[move][cell][bit] + signal - 1)


class _Construction:
    """The circuit of a machine that needs cells."""

    def __init__(self, machine: Machine | Pda, cells: int) -> None:
        """Declare `step`, the states, and a register for each tape or stack, with only the moves it makes."""
        net = self._net = BitWiring(machine)
        self._machine, self._cells, self._rings = machine, cells, isinstance(machine, Machine)
        tapes = [f"tape{number}" for number in range(1, machine.tapes + 1)]
        names = tapes if self._rings else stack_names(machine.tapes)
        # The input goes to the first tape, or to a PDA's first right stack. A ring has one spare cell.
        self._input = 0 if self._rings else 1
        self._step = net.neuron("step")
        self._states = {state: net.neuron(f"state.{state}") for state in machine.states}
        self._registers = [
            _Register(
                net, name, cells + self._rings, {action_on(r, k).move for r in machine.rules}, self._step
            )
            for k, name in enumerate(names)
        ]

    def build(self) -> RobustNet:
        """Give every neuron its update, and return the net.

        A *collision* is a move for which a register has no room. It keeps the next step from beginning, and
        turns on `full` for good, as an input that is too long does too.
        """
        net, machine = self._net, self._machine
        rules, stops = self._choose()
        pointers, symbol_shown, loaded = self._load()
        collisions = ZERO
        for number, register in enumerate(self._registers):
            actions = [(action_on(rule, number), neuron) for rule, neuron in rules]
            moving = sums((action.move, neuron) for action, neuron in actions)
            for move, signal in register.moves.items():
                net.define(signal, moving[move])
            register.shift(self._arriving(register, actions), loaded if number == self._input else [])
            for move, no_room in self._edges(register).items():
                collisions += net.neuron(f"{register.name}.collides.{move}", no_room + moving[move] - 1)

        # `loading` stays on while symbols arrive and fit. `begin` comes on once, when they have ended.
        loading = net.neuron("loading", initial=1)
        net.define(loading, loading + symbol_shown - 1 - pointers[-1])
        begin = net.neuron("begin", loading - symbol_shown)
        entering = sums((rule.next, neuron) for rule, neuron in rules)
        for state, neuron in self._states.items():
            following = net.neuron(f"next.{state}", entering[state]) if state in entering else ZERO
            net.define(neuron, following + begin * (state == machine.start) - collisions)
        net.define(self._step, total(self._registers[0].moves.values()) + begin - collisions)
        full = net.neuron("full")
        net.define(full, 2 * (full + collisions) + pointers[-1] + symbol_shown - 1)
        return net.finished(
            "rings" if self._rings else "stacks",
            self._states,
            net.halts(stops),
            [register.cells for register in self._registers],
            step=self._step,
            full=full,
        )

    def _choose(self) -> tuple[list[tuple[Rule | PdaRule, Linear]], dict[str, Linear]]:
        """The neurons of a step's second tick: those of the rules, and for each state those that stop."""
        net, rules, stops = self._net, [], []
        ready = {state: net.neuron(f"ready.{state}", neuron) for state, neuron in self._states.items()}
        for case in _cases_of(self._machine, len(self._registers)):
            misses = total(map(_Register.mismatch, self._registers, case.reads))
            neuron = net.case(case, ready[case.state] - misses)
            if case.rule:
                rules.append((case.rule, neuron))
            else:
                stops.append((case.state, neuron))
        return rules, sums(stops)

    def _load(self) -> tuple[list[Linear], Linear, list[Code]]:
        """The neurons that load the input. It gives three things.

        The first is a pointer for each cell and one past the end, of which the next comes on with each
        symbol. The second is a sum that is 1 while a line shows a symbol. The third is `loaded`, for
        `_Register.shift`.
        """
        net = self._net
        symbol_shown = total(net.lines.values())
        pointers = [net.neuron("pointer.0", initial=1)]
        for cell in range(1, self._cells + 1):
            pointers.append(net.neuron(f"pointer.{cell}", pointers[-1] + symbol_shown - 1))
        bits_shown = [net.with_bit(net.lines, bit) for bit in net.bits]
        loaded = [[pointer + shown for shown in bits_shown] for pointer in pointers[:-1]]
        return pointers, symbol_shown, loaded

    def _arriving(
        self, register: _Register, actions: Sequence[tuple[Action, Linear]]
    ) -> dict[Move, list[Code]]:
        """For each move, the bits that it brings to each cell, as a list that begins with cell 0.

        On a ring, L brings the last cell under the head and puts the written symbol in cell 1, and R puts it
        in the last cell. On a stack, L pushes, and R pops, which leaves the bottom cell fresh.
        """
        written = self._value(f"{register.name}.written", [(a.written, neuron) for a, neuron in actions])
        rest = register.cells[1:]
        if self._rings:
            left_behind = {move: self._unless_freed(register, move, written, actions) for move in _WAYS}
            return {"S": [written], "L": [rest[-1], left_behind["L"], *rest], "R": [*rest, left_behind["R"]]}
        pushed = self._value(f"{register.name}.pushed", [(a.pushed, neuron) for a, neuron in actions])
        return {"S": [written], "L": [pushed, written, *rest], "R": [*rest, [ZERO] * len(written)]}

    def _unless_freed(
        self, register: _Register, move: Move, written: Code, actions: Sequence[tuple[Action, Linear]]
    ) -> Code:
        """The code that this move leaves behind the head on a ring: `written`, unless that cell is freed.

        A blank that the head leaves at the end of the tape becomes a fresh cell again, by clearing its bit 0.
        The blank may be one that the rule writes (`wiping`), or one that it finds and keeps (`keeping`).
        """
        net, name = self._net, f"{register.name}.frees.{move}"
        leaving = [(action.written, neuron) for action, neuron in actions if action.move == move]
        wiping = total(neuron for source, neuron in leaving if source == self._machine.blank)
        keeping = total(neuron for source, neuron in leaving if isinstance(source, int))
        if not (wiping or keeping):
            return written
        at_end = net.neuron(f"{register.name}.end.{move}", register.is_fresh(-_WAYS[move]))
        freed = net.neuron(f"{name}.wiped", wiping + at_end - 1) if wiping else ZERO
        if keeping:
            freed += net.neuron(f"{name}.kept", keeping + at_end - 1 - total(register.cells[0][1:]))
        return [written[0] - freed, *written[1:]]

    def _value(self, name: str, sources: Sequence[tuple[str | int | None, Linear]]) -> Code:
        """The bits, at a step's third tick, of what the rule that came on takes from its source.

        A source is a symbol, or the number of a register whose cell 0 is copied. Each comes with its rule's
        neuron.
        """
        net = self._net
        symbols = sums((source, neuron) for source, neuron in sources if isinstance(source, str))
        copies = sums((source, neuron) for source, neuron in sources if isinstance(source, int))
        bits = []
        for bit in net.bits:
            putting = net.with_bit(symbols, bit)
            value = net.neuron(f"{name}.bit{bit}.put", putting) if putting else ZERO
            for number, copying in copies.items():
                origin = self._registers[number]
                value += net.neuron(f"{name}.bit{bit}.from.{origin.name}", copying + origin.cells[0][bit] - 1)
            bits.append(value)
        return bits

    def _edges(self, register: _Register) -> dict[Move, Linear]:
        """For each move that may need a new cell, a neuron of the second tick that says none is left."""
        net, edges = self._net, {}
        for move, way in _WAYS.items():
            if move not in register.moves:
                continue
            if self._rings:
                # The fresh cells lie side by side, so one with a used cell behind it is the last.
                near, far = register.is_fresh(way), register.is_fresh(2 * way)
                edges[move] = net.neuron(f"{register.name}.edge.{move}", near - far)
            elif move == "L":
                # A stack has room for a push if its bottom cell is blank or fresh.
                asked = net.neuron(f"{register.name}.asked", self._step)
                has_room = register.holds("room", -1, BLANK)
                edges[move] = net.neuron(f"{register.name}.edge.{move}", asked - has_room)
        return edges


def _softest(weights: Weights) -> Weights:
    """The same circuit at the least gain that leaves each kind of cell a margin for float32's rounding.

    The gains are tried from 1 upwards. If none below the usual one will do, the weights stay as they are.
    """
    most_blocks = limits.ROBUST_NUMBERS.most // weights.neurons**2
    cells = [cell for cell in CELLS.values() if len(cell.blocks) <= most_blocks]
    for gain in np.arange(1, GAIN, _GAIN_STEP).tolist():
        softer = Weights(weights.cell, *(array * (gain / GAIN) for array in weights.state_dict.values()))
        analyses = ((each, analyse(each)) for each in map(softer.as_cell, cells))
        if all(found and covers_rounding(each, found.margin, 2.0**-23) for each, found in analyses):
            return softer
    return weights


def compile_robust(machine: Machine | Pda, cells: int = DEFAULT_CELLS, soft: bool = False) -> RobustNet:
    """Compile a machine as a tanh RNN: a stream if it can be one, and else with registers of `cells` cells.

    A `soft` net has the least gain that keeps a margin.
    """
    if isinstance(machine, Machine) and _can_stream(machine):
        net = _to_stream(machine)
    else:
        net = _Construction(machine, cells).build()
    return net.with_weights(_softest(net.weights)) if soft else net
