"""Compiling for the target `robust`: a machine as a circuit of bits with input lines.

Each neuron's update is a sum in integers, and the neuron is on at the next tick if that is at least 1. So for
bits a and b, `a + b - 1` is "a and b", `a + b` is "a or b", and `a - b` is "a and not b". A sum is a `Linear`
(see `clip/constructions/circuit.py`), whose `weights` map neurons to numbers. `total` adds up sums, and
`sums` adds up pairs of a key and a sum into a dict that gives zero for any other key.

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

The word arrives a symbol a tick, on one input *line* for each symbol. A cell holds a binary *code*: 0 if it
is *fresh*, or not in use, 1 for the blank, and so on through the alphabet (see `layout`). The rules of a
state may overlap, so they are first cut into disjoint *cases*. A case reads a `Box`, which is a set of
symbols for each tape or stack, and either one rule applies to all of it or the machine stops there.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tmnn import limits
from tmnn.clip.constructions.circuit import ZERO, Circuit, Linear, sums, total
from tmnn.machine.cases import Box
from tmnn.machine.machine import AnyMachine, Machine, Move, Rule
from tmnn.machine.translations import Action, action_on
from tmnn.model.tapes import Halt, stack_names
from tmnn.stock.cells import CELLS, GAIN, Weights, require_room
from tmnn.stock.robust.layout import BLANK, FRESH, NO_NEURON, BitLayout, Memory, code_bits
from tmnn.stock.robust.margin import analyse, covers_rounding
from tmnn.stock.robust.model import RobustNet

# A sum for each bit of a cell.
Code = list[Linear]
# Each rule's action on one register, with the neuron of that rule. An `Action` has a `move`, what is
# `written` under the head before it, and on a stack what a move L has `pushed`.
Actions = Sequence[tuple[Action, Linear]]
# What each rule writes or pushes: a symbol, or the number of a register whose cell 0 it copies.
Sources = Sequence[tuple[str | int | None, Linear]]
_WAYS: dict[Move, int] = {"L": -1, "R": 1}

DEFAULT_CELLS = 64
_GAIN_STEP = 0.25  # A multiple of this takes few bits, so the weights are still exact in float32.


class RulePiece(NamedTuple):
    """A case: in `state` and on the symbols `reads`, `neuron` comes on. `rule` is None if it stops there."""

    state: str
    reads: Box
    rule: Any
    neuron: Linear


class BitWiring(Circuit):
    """A circuit under construction for one machine.

    `neuron` declares a neuron, perhaps with its update, and returns it as a sum. `define` gives it its update
    later. The input lines are declared as the first neurons, so that sums can mention them.
    """

    def __init__(self, machine: AnyMachine) -> None:
        """Declare a line for each symbol. `code` has each symbol's code, and `bits` numbers a code's bits."""
        super().__init__()
        self.machine, self.bits = machine, range(code_bits(len(machine.alphabet)))
        self.code = {symbol: BLANK + place for place, symbol in enumerate(machine.alphabet)}
        self.lines = {symbol: Circuit.neuron(self, f"line.{symbol}") for symbol in machine.alphabet}

    def neuron(self, *arguments: Any, **keywords: Any) -> Linear:
        """Declare a neuron, and refuse the net as soon as it is too large, before all of it is built."""
        neuron = super().neuron(*arguments, **keywords)
        require_room(CELLS["rnn"], self._number(neuron) + 1)
        return neuron

    def with_bit(self, signals: Mapping[str, Linear], bit: int) -> Linear:
        """One bit of the code of the symbol whose signal is on. `signals` has a sum for each symbol."""
        return total(signal for symbol, signal in signals.items() if self.code[symbol] >> bit & 1)

    def cases(self, update: Callable[[str, Box], Linear] = lambda *_: ZERO) -> list[RulePiece]:
        """Declare a neuron for each disjoint case of each state, named like `rule.STATE.READS` or `stop.…`.

        `update` gives the neuron's update, from the state and the symbols that the case reads. Each neuron
        also records the number of its rule, which goes into recordings of the activations.
        """
        machine, numbers, cases = self.machine, self.machine.rule_numbers, list[RulePiece]()
        for state in machine.states:
            for rule, box in machine.cases_of(state):
                reads = ["*" if len(read) == len(self.code) else "|".join(sorted(read)) for read in box]
                name = f"{'rule' if rule else 'stop'}.{state}.{','.join(reads)}"
                neuron = self.neuron(name, update(state, box), rule=numbers.get(id(rule)))
                cases.append(RulePiece(state, box, rule, neuron))
        return cases

    def halts(self, cases: Iterable[RulePiece]) -> list[Halt]:
        """For each state with a case that stops, a neuron that stays on once the machine stops there."""
        stops = sums((case.state, case.neuron) for case in cases if not case.rule)
        latches = {state: self._number(self.latch(f"halt.{state}", stop)) for state, stop in stops.items()}
        return [Halt(neuron, state, self.machine.verdict(state)) for state, neuron in latches.items()]

    def finished(
        self,
        memory: Memory,
        states: Mapping[str, Linear],
        halts: Sequence[Halt],
        registers: Sequence[Sequence[Sequence[Linear]]],
        **signals: Linear,
    ) -> RobustNet:
        """Turn the finished circuit into a net: an RNN's weights, and the layout by which they are read.

        `states` has each state's neuron, and `registers[register][cell][bit]` is the sum of that bit's slots.
        `signals` are the layout's further neurons: `step`, and `full` or `stayed`. The input lines are no
        neurons of the net, so their rows are dropped, and their columns become the input weights.
        """
        lines = len(self.lines)
        # Each neuron's row maps the neurons in its update to their weights.
        names, rows, constants, initial = (each[lines:] for each in self.arrays().values())
        matrix = np.zeros((len(rows), lines + len(rows)), np.float32)
        for neuron, row in enumerate(rows):
            matrix[neuron, list(row)] = list(row.values())
        feeds, recurrent = matrix[:, :lines], matrix[:, lines:]
        weights = Weights.of_circuit(feeds, recurrent, np.array(constants), np.array(initial, bool))
        # `holders` lists the neurons in each bit's sum, by their numbers in the finished net.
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
        # A write of None keeps the symbol, which is then any of those that the rule reads.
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

    begin, cases = net.neuron("begin", initial=1), net.cases()
    rules: list[tuple[Rule, Linear]] = [(case.rule, case.neuron) for case in cases if case.rule]
    # For each state, `moved` is 1 if the start or a move right has just led to it. `stayed` is 1 if a step
    # that did not move has.
    moved = sums([(machine.start, begin), *((r.next, neuron) for r, neuron in rules if r.moves == ("R",))])
    stayed = sums((rule.next, neuron) for rule, neuron in rules if rule.moves == ("S",))
    for state, (read,), rule, neuron in cases:
        applies = moved[state] + total(shown[symbol] for symbol in sorted(read)) - 1
        # No rule can follow a stay, so then the state's stops come on whatever the line shows.
        net.define(neuron, applies if rule else applies + 2 * stayed[state])

    # The one cell shows what the step wrote: a symbol that the rule names, or, where its write is None, the
    # one that it read and kept.
    writing = sums((symbol, neuron) for rule, neuron in rules for symbol in rule.written())
    keeping = total(neuron for rule, neuron in rules if rule.writes == (None,))
    cell = []
    for bit in net.bits:
        # `seen` is the line's bit a tick later, which is when the rule that read it is on.
        written = net.neuron(f"written.bit{bit}.put", net.with_bit(writing, bit))
        if keeping:
            seen = net.neuron(f"read.bit{bit}", net.with_bit(shown, bit))
            written += net.neuron(f"written.bit{bit}.kept", keeping + seen - 1)
        cell.append(written)

    return net.finished(
        "stream",
        {state: net.neuron(f"state.{state}", moved[state] + stayed[state]) for state in machine.states},
        net.halts(cases),
        [[cell]],
        step=net.neuron("step", begin + total(neuron for _, neuron in rules)),
        stayed=net.neuron("stayed", total(stayed.values())),
    )


class _Register:
    """The neurons of one tape or stack: the slots of its cells, and a signal for each move.

    `step` is the neuron that is on as a step begins. The step's "first tick" is the next one.
    """

    def __init__(self, net: BitWiring, name: str, size: int, moves: set[Move], step: Linear) -> None:
        """Declare the neurons of `size` cells. `wire` gives them their updates later.

        `slots[cell][bit]` maps "held" and each move to a neuron, and `cells[cell][bit]` is the sum of those.
        A stay changes only cell 0, so no other cell has a slot for it.
        """
        self._net, self.name, self._step, self._is_ring = net, name, step, isinstance(net.machine, Machine)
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

    def wire(self, actions: Actions, registers: Sequence["_Register"], loaded: Sequence[Code]) -> Linear:
        """Give the moves and the slots their updates, and return a sum that is 1 if a move finds no room.

        `registers` are all the machine's, since a rule may copy another's cell 0. `loaded` is as for
        `_shift`.

        A move L shifts each cell to the next higher number, and brings `before` to the first two. R shifts
        the other way, and brings `after` to the last. On a ring, L turns the last cell under the head, and
        both leave the written symbol behind. On a stack, L pushes, and R pops, which leaves the bottom cell
        fresh.
        """
        net, moving = self._net, sums((action.move, neuron) for action, neuron in actions)
        for move, signal in self.moves.items():
            net.define(signal, moving[move])
        written = self._value("written", [(action.written, neuron) for action, neuron in actions], registers)
        if self._is_ring:
            left, right = (self._unless_freed(move, written, actions) for move in _WAYS)
            before, after = [self.cells[-1], left], right
        else:
            pushed = self._value("pushed", [(action.pushed, neuron) for action, neuron in actions], registers)
            before, after = [pushed, written], [ZERO] * len(written)
        self._shift({"S": [written], "L": [*before, *self.cells[1:]], "R": [*self.cells[1:], after]}, loaded)
        # Either move can run out of room on a ring, but only a push can on a stack.
        edges = [(move, self._edge(move)) for move in self.moves if move in ("LR" if self._is_ring else "L")]
        return total(net.neuron(f"{self.name}.collides.{way}", edge + moving[way] - 1) for way, edge in edges)

    def _value(self, name: str, sources: Sources, registers: Sequence["_Register"]) -> Code:
        """The code that the applied rule writes or pushes, as sums that hold at a step's third tick.

        `sources` pairs each rule's neuron with a symbol, or with the number of the register whose cell 0 it
        copies. Each bit gets one neuron for all the symbols, and one for each register that is copied.
        """
        net, name, bits = self._net, f"{self.name}.{name}", []
        symbols = sums((source, neuron) for source, neuron in sources if isinstance(source, str))
        copies = sums((registers[source], neuron) for source, neuron in sources if isinstance(source, int))
        for bit in net.bits:
            putting = net.with_bit(symbols, bit)
            value = net.neuron(f"{name}.bit{bit}.put", putting) if putting else ZERO
            for origin, copying in copies.items():
                value += net.neuron(f"{name}.bit{bit}.from.{origin.name}", copying + origin.cells[0][bit] - 1)
            bits.append(value)
        return bits

    def _unless_freed(self, move: Move, written: Code, actions: Actions) -> Code:
        """The code that this move leaves behind the head on a ring: `written`, unless that cell is freed.

        A blank that the head leaves at the end of the tape becomes a fresh cell again, by clearing its bit 0.
        The blank may be one that the rule writes (`wiping`), or one that it finds and keeps (`keeping`).
        """
        net, name = self._net, f"{self.name}.frees.{move}"
        leaving = [(action.written, neuron) for action, neuron in actions if action.move == move]
        wiping = total(neuron for source, neuron in leaving if source == net.machine.blank)
        keeping = total(neuron for source, neuron in leaving if isinstance(source, int))
        if not (wiping or keeping):
            return written
        # The head leaves an end of the tape if the cell on its other side is fresh.
        at_end = net.neuron(f"{self.name}.end.{move}", self.is_fresh(-_WAYS[move]))
        freed = net.neuron(f"{name}.wiped", wiping + at_end - 1) if wiping else ZERO
        if keeping:
            # A kept symbol is a blank if none of its bits above bit 0 is set.
            freed += net.neuron(f"{name}.kept", keeping + at_end - 1 - total(self.cells[0][1:]))
        return [written[0] - freed, *written[1:]]

    def _edge(self, move: Move) -> Linear:
        """A neuron that is on at a step's second tick if this move would need a cell, and none is left."""
        if self._is_ring:
            # The fresh cells lie side by side. So if the cell ahead is fresh and the one beyond is not, it is
            # the spare one that must part the tape's ends.
            no_room = self.is_fresh(_WAYS[move]) - self.is_fresh(2 * _WAYS[move])
        else:
            # A stack has room for a push if its bottom cell is blank or fresh.
            no_room = self._net.neuron(f"{self.name}.asked", self._step) - self.holds("room", -1, BLANK)
        return self._net.neuron(f"{self.name}.edge.{move}", no_room)

    def _shift(self, arriving: Mapping[Move, Sequence[Code]], loaded: Sequence[Code]) -> None:
        """Give the slots their updates. `arriving[move][cell]` is the code that a move brings to a cell.

        `loaded[cell][bit]` is the cell's pointer plus the input symbol's bit, so it is 2 just when the input
        is to set that bit. `loaded` is empty for a register that takes no input.
        """
        for cell, bits in enumerate(self.slots):
            moves = {move: signal for move, signal in self.moves.items() if move in bits[0]}
            for bit, slots in enumerate(bits):
                # A bit is held if it is set and no move changes this cell.
                kept = self.cells[cell][bit] - total(moves.values())
                if cell == bit == 0:
                    # The cell under the head stops being fresh, so that copying it gives a blank.
                    kept += self.is_fresh(0)
                # This is on if `kept` is 1 or `loaded` is 2.
                held = 2 * kept + loaded[cell][bit] - 1 if cell < len(loaded) else kept
                self._net.define(slots["held"], held)
                for move, signal in moves.items():
                    self._net.define(slots[move], arriving[move][cell][bit] + signal - 1)


def _to_registers(machine: AnyMachine, cells: int) -> RobustNet:
    """Compile a machine that needs cells, as the opening of this file describes under "Registers".

    A *collision* is a move for which a register has no room. It keeps the next step from beginning, and turns
    on `full` for good, as an input that is too long does too.
    """
    net, rings = BitWiring(machine), isinstance(machine, Machine)
    step, states = net.neuron("step"), {state: net.neuron(f"state.{state}") for state in machine.states}
    names = [f"tape{tape + 1}" for tape in range(machine.tapes)] if rings else stack_names(machine.tapes)
    # A register has neurons only for the moves that it makes. A ring has one spare cell.
    moves = [{action_on(rule, number).move for rule in machine.rules} for number in range(len(names))]
    registers = [_Register(net, name, cells + rings, moves[at], step) for at, name in enumerate(names)]
    # `ready` is the state a tick later, when the symbols have been decoded. A case comes on if its state is
    # ready and no register's symbol is a mismatch.
    ready = {state: net.neuron(f"ready.{state}", neuron) for state, neuron in states.items()}
    cases = net.cases(lambda state, reads: ready[state] - total(map(_Register.mismatch, registers, reads)))
    rules = [(case.rule, case.neuron) for case in cases if case.rule]

    # There is a pointer for each cell and one past the end. With each symbol of the input, the next comes on.
    symbol_shown, pointers = total(net.lines.values()), [net.neuron("pointer.0", initial=1)]
    for cell in range(1, cells + 1):
        pointers.append(net.neuron(f"pointer.{cell}", pointers[-1] + symbol_shown - 1))
    bits_shown = [net.with_bit(net.lines, bit) for bit in net.bits]
    loaded = [[pointer + shown for shown in bits_shown] for pointer in pointers[:-1]]

    collisions = ZERO
    for number, register in enumerate(registers):
        actions = [(action_on(rule, number), neuron) for rule, neuron in rules]
        # The input goes to the first tape, or to a PDA's first right stack.
        collisions += register.wire(actions, registers, loaded if number == (0 if rings else 1) else [])

    # `loading` stays on while symbols arrive and fit. `begin` comes on once, when they have ended.
    loading = net.neuron("loading", initial=1)
    net.define(loading, loading + symbol_shown - 1 - pointers[-1])
    begin = net.neuron("begin", loading - symbol_shown)
    entering = sums((rule.next, neuron) for rule, neuron in rules)
    for state, neuron in states.items():
        following = net.neuron(f"next.{state}", entering[state]) if state in entering else ZERO
        net.define(neuron, following + begin * (state == machine.start) - collisions)
    # Every rule turns on one of the first register's moves, so their sum says that a rule has applied.
    net.define(step, total(registers[0].moves.values()) + begin - collisions)
    full = net.neuron("full")
    # `full` comes on at a collision, or at a symbol when the pointer is past the last cell.
    net.define(full, 2 * (full + collisions) + pointers[-1] + symbol_shown - 1)
    held = [register.cells for register in registers]
    return net.finished("rings" if rings else "stacks", states, net.halts(cases), held, step=step, full=full)


def _softest(weights: Weights) -> Weights:
    """The same circuit at the least gain at which float32's rounding is still sure to do no harm.

    The gain is the factor by which the circuit's integers are scaled before the tanh. The weights' margin,
    which is the noise that they survive (see `margin`), must cover the rounding as an RNN, a GRU and an LSTM,
    or as those of them that the size limit allows. The gains are tried from 1 upwards. If none below `GAIN`
    will do, the weights stay as they are.
    """
    # A cell has a square block of weights for its candidate and for each gate. 2^-23, below, is the epsilon
    # of float32.
    most_blocks = limits.ROBUST_NUMBERS.most // weights.neurons**2
    cells = [cell for cell in CELLS.values() if len(cell.blocks) <= most_blocks]
    for gain in np.arange(1, GAIN, _GAIN_STEP).tolist():
        softer = Weights(weights.cell, *(array * (gain / GAIN) for array in weights.state_dict.values()))
        analyses = ((each, analyse(each)) for each in map(softer.as_cell, cells))
        if all(found and covers_rounding(each, found.margin, 2.0**-23) for each, found in analyses):
            return softer
    return weights


def compile_robust(machine: AnyMachine, cells: int = DEFAULT_CELLS, soft: bool = False) -> RobustNet:
    """Compile a machine as a tanh RNN: a stream if it can be one, and else with registers of `cells` cells.

    A `soft` net has its weights scaled down as far as is safe (see `_softest`), so its tanh saturates less.
    """
    if isinstance(machine, Machine) and _can_stream(machine):
        net = _to_stream(machine)
    else:
        net = _to_registers(machine, cells)
    return net.with_weights(_softest(net.weights)) if soft else net
