"""The proof that a circuit with registers runs a machine, by induction on the steps.

The claim is that as a step begins, `step` and the state's neuron are on, at most one slot of each bit is on,
the cells hold the tapes, and every other neuron is off. Loading establishes that, for each length of word.
Four ticks keep it, or rightly halt or report a full register, for all states and all contents of the cells at
once. What the machine does is taken from its rules here, with nothing from the construction.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tmnn.diagnostics import counted, quoted
from tmnn.levels.machine import Machine, Move, Rule
from tmnn.levels.pda import Effect, Pda, PdaRule, Top
from tmnn.targets.robust.diagrams import FALSE, TRUE, CircuitTicker, Diagrams
from tmnn.targets.robust.layout import BLANK, NO_NEURON, TICKS_PER_STEP, BitLayout, Indices
from tmnn.targets.robust.margin import BitCircuit
from tmnn.verify.provable import Deadline, UnprovedError

# A function for each bit of a cell's code.
Code = list[int]
Register = list[Code]
Deed = tuple[str | None, Move] | Effect


def _deeds(rule: Rule | PdaRule) -> Sequence[Deed]:
    return list(zip(rule.writes, rule.moves, strict=True)) if isinstance(rule, Rule) else rule.effects


class RegisterProof:
    def __init__(
        self, machine: Machine | Pda, circuit: BitCircuit, layout: BitLayout, deadline: Deadline
    ) -> None:
        self._machine, self._circuit, self._layout = machine, circuit, layout
        self._logic = Diagrams(deadline)
        self._ticker = CircuitTicker(circuit, self._logic, deadline)
        self._registers, self._size, self._bits, _ = layout.holders.shape
        self._signals = [layout.step, *layout.endings]
        self._control = np.setdiff1d(np.arange(len(layout.names)), layout.holders)
        assert layout.full is not None
        self._full = layout.full

    def prove(self) -> int:
        """The number of cases, which are the lengths of a word and the states."""
        self._slots_act_alike()
        return self._each_step() + self._loading()

    def _slots_act_alike(self) -> None:
        """Then only their sum matters, and it is enough to try each bit in its first slot."""
        circuit, uses = self._circuit, defaultdict(list)
        for row, column, value in zip(*(each.tolist() for each in circuit[:3]), strict=True):
            uses[column].append((row, value))
        for first, *others in self._layout.holders.reshape(-1, self._layout.holders.shape[-1]).tolist():
            for other in others:
                if other != NO_NEURON and uses[other] != uses[first]:
                    names = [quoted(self._layout.names[neuron]) for neuron in (first, other)]
                    raise UnprovedError(f"{names[0]} and {names[1]} hold one bit, but act differently")

    def _loading(self) -> int:
        layout, tick = self._layout, self._ticker.tick
        cells, x = layout.cells or 0, self._circuit.initial.astype(np.int64)
        registers = [[self._fixed(0)] * self._size for _ in range(self._registers)]
        expected = np.array(registers)
        first_tape = expected[layout.input_register]
        for length in range(cells + 1):
            when = f"on loading {counted(length, 'symbol')}"
            for quiet in (x, ended := tick(x)):
                self._require_signals(quiet, {}, TRUE, when)
            self._require_step(tick(ended), {self._machine.start: TRUE}, expected, TRUE, when)
            lines = self._logic.one_of(len(layout.alphabet))
            x = tick(x, lines)
            if length < cells:
                first_tape[length] = self._code(lines, first=BLANK)
        self._require_signals(x, {self._full: TRUE}, TRUE, "on loading too long a word")
        return cells + 2

    def _each_step(self) -> int:
        logic, layout = self._logic, self._layout
        states = dict(zip(layout.states, logic.one_of(len(layout.states)), strict=True))
        # A head is on a fresh cell or on a symbol. The other cells may hold any bits at all.
        heads = [logic.one_of(BLANK + len(layout.alphabet)) for _ in range(self._registers)]
        rests = [[[logic.variable() for _ in range(self._bits)] for _ in range(1, self._size)] for _ in heads]
        x = np.zeros(len(layout.names), np.int64)
        x[[layout.step, *layout.states.values()]] = [TRUE, *states.values()]
        x[layout.holders[..., 0]] = [
            [self._code(head, 0), *rest] for head, rest in zip(heads, rests, strict=True)
        ]

        symbols = [[logic.either(fresh, blank), *others] for fresh, blank, *others in heads]
        stops, entered, deeds = self._rules(states, symbols)
        tops = [self._code(each, BLANK) for each in symbols]
        outcomes = [self._after(deeds[k], [tops[k], *rest], tops) for k, rest in enumerate(rests)]
        full = logic.any(overflows for _, overflows in outcomes)
        goes_on = logic.any(entered.values())

        halts = {halt.neuron: stops.pop(halt.state or "", FALSE) for halt in layout.halts}
        if unheard := [state for state, where in stops.items() if where]:
            raise UnprovedError(f"the machine can stop in {quoted(unheard[0])}, which has no halt neuron")
        for tick in range(1, TICKS_PER_STEP):
            x = self._ticker.tick(x)
            self._require_signals(x, halts if tick == TICKS_PER_STEP - 1 else {}, TRUE, "during a step")
        x, fits = self._ticker.tick(x), logic.both(goes_on, logic.no(full))
        self._require_signals(x, {layout.step: fits, self._full: full}, goes_on, "after a step")
        self._require_step(x, entered, np.array([cells for cells, _ in outcomes]), fits, "after a step")
        return len(states)

    def _rules(
        self, states: Mapping[str, int], symbols: Sequence[Sequence[int]]
    ) -> tuple[dict[str, int], dict[str, int], list[dict[Deed, int]]]:
        """Where the machine stops in each state, enters each, and does each thing to a register."""
        logic, alphabet = self._logic, self._layout.alphabet
        stops: dict[str, int] = {}
        entered: dict[str, int] = {}
        deeds: list[dict[Deed, int]] = [{} for _ in symbols]
        for state in self._machine.states:
            unmatched = states[state]
            for rule in self._machine.rules_by_state[state]:
                matches = logic.all(
                    logic.any(where for symbol, where in zip(alphabet, shown, strict=True) if symbol in read)
                    for read, shown in zip(rule.reads, symbols, strict=True)
                )
                applies, unmatched = logic.both(unmatched, matches), logic.choose(matches, FALSE, unmatched)
                entered[rule.next] = logic.either(entered.get(rule.next, FALSE), applies)
                for each, deed in zip(deeds, _deeds(rule), strict=True):
                    each[deed] = logic.either(each.get(deed, FALSE), applies)
            stops[state] = unmatched
        return stops, entered, deeds

    def _after(
        self, deeds: Mapping[Deed, int], cells: Register, tops: Sequence[Code]
    ) -> tuple[Register, int]:
        """A register after the step, and where it has no room for the step."""
        logic, overflows = self._logic, FALSE
        # For each bit and each thing that it may become, where it does.
        options: list[list[dict[int, int]]] = [[{} for _ in cell] for cell in cells]
        for deed, where in deeds.items():
            after, no_room = (
                self._stack(deed, cells, tops) if isinstance(deed, Effect) else self._ring(deed, cells)
            )
            overflows = logic.either(overflows, logic.both(where, no_room))
            for cell, code in zip(options, after, strict=True):
                for option, bit in zip(cell, code, strict=True):
                    option[bit] = logic.either(option.get(bit, FALSE), where)
        return [
            [logic.any(map(logic.both, bit, bit.values())) for bit in cell] for cell in options
        ], overflows

    def _ring(self, deed: tuple[str | None, Move], cells: Register) -> tuple[Register, int]:
        """The used cells are one arc, which only the head can lengthen or shorten, and only at an end."""
        logic, (write, move) = self._logic, deed
        written, way = self._symbol(write) if write else cells[0], "LSR".index(move) - 1
        if not way:
            return [written, *cells[1:]], FALSE
        # A blank, whose code is 1, becomes fresh if the head leaves it with a fresh cell behind.
        stays_used = logic.any([*written[1:], *cells[-way]])
        cells = [[logic.both(written[0], stays_used), *written[1:]], *cells[1:]]
        # A fresh cell with a used one beyond it is the only one left.
        is_last = logic.choose(logic.any(cells[way]), FALSE, logic.any(cells[2 * way]))
        return cells[way:] + cells[:way], is_last

    def _stack(self, effect: Effect, cells: Register, tops: Sequence[Code]) -> tuple[Register, int]:
        """Only a blank may fall off the bottom."""
        pushed = [tops[item.stack] if isinstance(item, Top) else self._symbol(item) for item in effect.push]
        cells = [*reversed(pushed), *cells[effect.pop :], self._fixed(0)]
        return cells[: self._size], self._logic.any(bit for code in cells[self._size :] for bit in code[1:])

    def _fixed(self, code: int) -> Code:
        return [code >> bit & 1 for bit in range(self._bits)]

    def _symbol(self, symbol: str) -> Code:
        return self._fixed(BLANK + self._layout.alphabet.index(symbol))

    def _code(self, cases: Sequence[int], first: int) -> Code:
        """The code that counts up from `first` with the case that is true."""
        numbered = list(enumerate(cases, first))
        return [self._logic.any(f for code, f in numbered if code >> bit & 1) for bit in range(self._bits)]

    def _require_signals(self, x: Indices, on: Mapping[int, int], where: int, when: str) -> None:
        """Of the neurons that a reader watches, just these are on, and just where their functions say."""
        for neuron in self._signals:
            self._require(neuron, int(x[neuron]), on.get(neuron, FALSE), where, when)

    def _require_step(
        self, x: Indices, states: Mapping[str, int], cells: Indices, where: int, when: str
    ) -> None:
        """The claim of the induction."""
        logic, layout = self._logic, self._layout
        wanted = np.zeros_like(x)
        wanted[[layout.step, *(layout.states[state] for state in states)]] = [TRUE, *states.values()]
        for neuron in self._control[x[self._control] != wanted[self._control]].tolist():
            self._require(neuron, int(x[neuron]), int(wanted[neuron]), where, when)
        slots = np.where(layout.holders == NO_NEURON, FALSE, x[layout.holders])
        plainly_right = (slots[..., 0] == cells) & ~slots[..., 1:].any(axis=-1)
        for bit in zip(*np.nonzero(~plainly_right), strict=True):
            is_set = FALSE
            for neuron, slot in zip(layout.holders[bit].tolist(), slots[bit].tolist(), strict=True):
                self._require(neuron, logic.both(is_set, slot), FALSE, where, when)
                is_set = logic.either(is_set, slot)
            self._require(layout.holders[bit][0], is_set, int(cells[bit]), where, when)

    def _require(self, neuron: int, found: int, wanted: int, where: int, when: str) -> None:
        if self._logic.both(where, self._logic.differ(found, wanted)):
            raise UnprovedError(f"{quoted(self._layout.names[neuron])} may be wrong {when}")
