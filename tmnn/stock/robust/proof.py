"""Proving a robust net equal to a machine, from its weights and its layout alone.

Each neuron is a bit, and a *tick* updates them all. The word arrives a symbol a tick, on an input *line* for
each symbol. A *register* is the cells of one stack, or of one tape, which is stored as a *ring* that turns
under the head at cell 0. A cell holds a binary *code*: 0 if it is *fresh*, or not in use, and from `BLANK` =
1 on for the symbols. A bit of a code is the sum of a few neurons, its *slots*, which `layout.holders` lists
as [register, cell, bit, slot]. A *stream* is a net without registers. The *signals* are the neurons that a
run watches: `step`, the halts, and `full`, which says that a register has no room. `layout.py` has the
details.

`margin` shows that the weights compute a certain circuit of bits at every tick. One of two proofs then shows
that this circuit runs the machine. A net may be right and still fail either part.

**With registers**, the proof is an induction on the steps. The claim is that as a step begins, `step` and the
state's neuron are on, at most one slot of each bit is on, the cells hold the tapes, and every other neuron is
off. Loading establishes that, for each length of word. Four ticks keep it, or rightly halt or report a full
register, for all states and all contents of the cells at once. What the machine does is taken from its rules
here, with nothing from the construction.

**For a stream**, it visits all that the circuit and the machine can do together. The neurons at one tick have
taken in a symbol, and those of the next show what the machine does with it. So a *case* is the neurons that
affect later ones, the machine's state, and that symbol. From each case the circuit ticks once for every input
line, and once for none.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from tmnn.checking.provable import Deadline, Proved, UnprovedError
from tmnn.diagnostics import counted, quoted
from tmnn.machine.automaton import Effect, Top
from tmnn.machine.machine import AnyMachine, AnyRule, Machine, Move, Pda, Rule
from tmnn.stock.cells import Bits, Indices
from tmnn.stock.robust.bdds import FALSE, TRUE, Bdds, circuit_tick
from tmnn.stock.robust.layout import BLANK, NO_NEURON, TICKS_PER_STEP, BitLayout
from tmnn.stock.robust.margin import Analysis, BitCircuit

_TICKS_TO_COME_TO_REST = 8

# A function for each bit of a cell's code.
Code = list[int]
Register = list[Code]
# What a rule does to one register. On a tape it is a write, where None keeps the symbol, and a move. On a
# stack it is an `Effect`, which may `pop` and then pushes the items of `push` in order.
Operation = tuple[str | None, Move] | Effect
# For each state or operation, the set of configurations to which it applies.
ByState = dict[str, int]
Operations = dict[Operation, int]

_MOST_CASES = 200_000


def prove(machine: AnyMachine, analysis: Analysis | None, layout: BitLayout, deadline: Deadline) -> Proved:
    """Prove that the circuit which the weights compute runs this machine, or raise `UnprovedError`.

    `analysis` has that circuit and its *margin*, the noise that the net can take and still compute it. It is
    None if the weights have no margin.
    """
    if analysis is None:
        raise UnprovedError("the weights have no margin: they are too far from any circuit of bits")
    _require_same_interface(machine, layout)
    if isinstance(machine, Machine) and layout.memory == "stream":
        return Proved(cases=prove_stream(machine, analysis.circuit, layout, deadline), margin=analysis.margin)
    registers = RegisterProof(machine, analysis.circuit, layout, deadline)
    registers.require_slots_alike()
    try:
        cases = registers.each_step() + registers.loading()
    except RecursionError:
        raise UnprovedError("a neuron depends on too many cells") from None
    return Proved(cases=cases, cells=layout.cells, margin=analysis.margin)


def _require_same_interface(machine: AnyMachine, layout: BitLayout) -> None:
    """Require that machine and net have the same tapes, symbols and states, and mean the same by a halt."""
    if isinstance(machine, Pda) != (layout.memory == "stacks"):
        raise UnprovedError("one of the machine and the net has tapes, and the other stacks")
    if machine.advice:
        raise UnprovedError("the machine has advice, and the net has not")
    same_symbols = set(machine.alphabet) == set(layout.alphabet) and machine.blank == layout.alphabet[0]
    if machine.tapes != layout.tapes or not same_symbols:
        raise UnprovedError("the machine and the net differ in their tapes or their symbols")
    # The net may have further states. The induction shows that it never enters them.
    if lacking := set(machine.states).difference(layout.states):
        raise UnprovedError(f"the net lacks the machine's state {quoted(min(lacking))}")
    # A halt is (neuron, state, verdict). One that names no state cannot be matched with the machine's.
    for _, state, verdict in layout.halts:
        if state is None or (state in machine.states and verdict != machine.verdict(state)):
            name = quoted(str(state))
            raise UnprovedError(f"the machine and the net differ in what it means to stop in {name}")


def _operations(rule: AnyRule) -> Sequence[Operation]:
    return list(zip(rule.writes, rule.moves, strict=True)) if isinstance(rule, Rule) else rule.effects


class RegisterProof:
    """The induction for a net with registers.

    A set of configurations is a Boolean function of BDD variables. `bdds` gives each function a number, with
    FALSE = 0 and TRUE = 1. `x` has such a number for each neuron: the set in which that neuron is on. An
    argument `where` is the set on which a claim must hold, and `when` names the moment for an error message.

    `logic.one_of(n)` gives n functions of new variables, of which exactly one is true: a free choice among n.
    `_tick(x, lines)` takes such a choice of the input line that is on. Without `lines`, none is on.
    """

    def __init__(
        self, machine: AnyMachine, circuit: BitCircuit, layout: BitLayout, deadline: Deadline
    ) -> None:
        self._machine, self._circuit, self._layout = machine, circuit, layout
        self._logic = Bdds(deadline)
        self._tick = partial(circuit_tick, circuit, self._logic)
        self._registers, self._size, self._bits, _ = layout.holders.shape
        # `_signals` are the neurons that a run watches, and `_control` all that hold no bit of a cell.
        self._signals = np.array([layout.step, *layout.endings])
        self._control = np.setdiff1d(np.arange(len(layout.names)), layout.holders)
        assert layout.full is not None
        self._full = layout.full

    def require_slots_alike(self) -> None:
        """Require that all slots of a bit have the same weights into other neurons.

        Then only their sum matters, and it is enough to try each bit in its first slot.
        """
        # For each neuron, `uses` lists its targets and weights. A circuit's first three fields are its edges.
        circuit, uses = self._circuit, defaultdict(list)
        for row, column, value in zip(*(each.tolist() for each in circuit[:3]), strict=True):
            uses[column].append((row, value))
        for first, *others in self._layout.holders.reshape(-1, self._layout.holders.shape[-1]).tolist():
            for other in others:
                if other != NO_NEURON and uses[other] != uses[first]:
                    names = [quoted(self._layout.names[neuron]) for neuron in (first, other)]
                    raise UnprovedError(f"{names[0]} and {names[1]} hold one bit, but act differently")

    def loading(self) -> int:
        """Prove the base of the induction, for each length of word that fits, and for one that does not.

        After the first tick a run may place symbols in any cell, left of the head or on further tapes. So
        each bit starts as a variable, which loading must keep, and the word's bits are added to those.
        `expected` has what the cells must hold, as [register, cell, bit]. It returns the number of lengths.
        """
        layout, tick = self._layout, self._tick
        cells, x = layout.cells or 0, self._circuit.initial.astype(np.int64)
        first_slots = layout.holders[..., 0]
        expected = np.array([self._logic.variable() for _ in first_slots.flat]).reshape(first_slots.shape)
        # A run only adds to the initial bits, so one that starts on stays on, and the proof then fails.
        x[first_slots] = np.where(x[first_slots] == TRUE, TRUE, expected)
        first_tape = expected[layout.input_register]
        for length in range(cells + 1):
            when = f"on loading {counted(length, 'symbol')}"
            # If the word ends here, two ticks show no signal, and the third begins step 0.
            for quiet in (x, ended := tick(x)):
                self._require_only(quiet, self._signals, {}, TRUE, when)
            self._require_step(tick(ended), {self._machine.start: TRUE}, expected, TRUE, when)
            # If it goes on, any one symbol arrives next.
            lines = self._logic.one_of(len(layout.alphabet))
            x = tick(x, lines)
            # `first_tape` is a view, so this puts the symbol into `expected`.
            if length < cells:
                placed, arriving = first_tape[length].tolist(), self._code(lines, first=BLANK)
                first_tape[length] = list(map(self._logic.either, placed, arriving))
        self._require_only(x, self._signals, {self._full: TRUE}, TRUE, "on loading too long a word")
        return cells + 2

    def each_step(self) -> int:
        """Prove the inductive step, on variables for the state and for every cell.

        It works out from the rules what the machine does, ticks the circuit through one step, and compares
        the two. It gives the number of states.
        """
        logic, layout = self._logic, self._layout
        states = dict(zip(self._machine.states, logic.one_of(len(self._machine.states)), strict=True))
        # A head is on a fresh cell or on a symbol, so `heads[register][code]` is where cell 0 has that code.
        # The other cells, `rests`, may hold any bits at all.
        heads = [logic.one_of(BLANK + len(layout.alphabet)) for _ in range(self._registers)]
        rests = [[[logic.variable() for _ in range(self._bits)] for _ in range(1, self._size)] for _ in heads]
        x = np.zeros(len(layout.names), np.int64)
        x[[layout.step, *map(layout.states.__getitem__, states)]] = [TRUE, *states.values()]
        # Each bit goes in its first slot, which `require_slots_alike` has shown to stand for any.
        x[layout.holders[:, 0, :, 0]] = [self._code(head, 0) for head in heads]
        x[layout.holders[:, 1:, :, 0]] = rests

        # `symbols[register][i]` is where the head reads symbol i. A fresh cell reads as a blank.
        symbols = [[logic.either(fresh, blank), *others] for fresh, blank, *others in heads]
        stops, entered, operations = self._rules(states, symbols)
        tops = [self._code(each, BLANK) for each in symbols]
        before = [[top, *rest] for top, rest in zip(tops, rests, strict=True)]
        after, overflows = zip(*map(self._after, operations, before, repeat(tops)), strict=True)
        full, goes_on = logic.any(overflows), logic.any(entered.values())

        # `halts` has where each halt neuron must come on. What is left in `stops` has no neuron.
        halts = {halt.neuron: stops.pop(halt.state or "", FALSE) for halt in layout.halts}
        if unmarked := [state for state, where in stops.items() if where]:
            raise UnprovedError(f"the machine can stop in {quoted(unmarked[0])}, which has no halt neuron")
        for tick in range(1, TICKS_PER_STEP):
            # A halt shows at the step's last tick but one, and no other signal shows until the last.
            x, shown = self._tick(x), halts if tick == TICKS_PER_STEP - 1 else {}
            self._require_only(x, self._signals, shown, TRUE, "during a step")
        self._stays_halted(x, halts, np.array(before))
        x, fits = self._tick(x), logic.both(goes_on, logic.negation(full))
        self._require_only(x, self._signals, {layout.step: fits, self._full: full}, goes_on, "after a step")
        self._require_step(x, entered, np.array(after), fits, "after a step")
        return len(states)

    def _stays_halted(self, x: Indices, halts: Mapping[int, int], cells: Indices) -> None:
        """Require that, from the halt on, the halt neuron stays on and the cells keep the tapes.

        This matters because whoever runs the net for a fixed number of ticks reads the answer from the last
        of them. It is checked tick by tick, until a tick changes nothing. `halts` has where each halt neuron
        must be on, and `cells` what the registers must hold, as [register, cell, bit].
        """
        logic, when = self._logic, "after the halt"
        stopped = logic.any(halts.values())
        for _ in range(_TICKS_TO_COME_TO_REST):
            # Leaving out the contents on which the machine goes on keeps the diagrams small.
            x = np.array([logic.both(stopped, function) for function in x.tolist()])
            self._require_only(x, self._signals, halts, stopped, when)
            self._require_cells(x, cells, stopped, when)
            before, x = x, self._tick(x)
            if [logic.both(stopped, function) for function in x.tolist()] == before.tolist():
                return
        raise UnprovedError("the neurons do not come to rest after the halt")

    def _rules(self, states: ByState, symbols: list[list[int]]) -> tuple[ByState, ByState, list[Operations]]:
        """Work out what the machine's rules do. Where several match, the first applies.

        `states[state]` is where the machine is in that state, and `symbols[register][i]` is where that
        register's head reads symbol i. It gives three things: for each state, where the machine stops in it;
        for each state, where a rule enters it; and for each register, where each operation is applied to it.
        """
        logic, alphabet = self._logic, self._layout.alphabet
        stops, entered, operations = ByState(), ByState(), [Operations() for _ in symbols]
        for state in self._machine.states:
            unmatched = states[state]
            for rule in self._machine.rules_by_state[state]:
                matches = logic.all(
                    logic.any(where for symbol, where in zip(alphabet, shown, strict=True) if symbol in read)
                    for read, shown in zip(rule.reads, symbols, strict=True)
                )
                # `split` parts its first set into where the second holds, and where it does not.
                applies, unmatched = logic.split(unmatched, matches)
                entered[rule.next] = logic.either(entered.get(rule.next, FALSE), applies)
                for each, operation in zip(operations, _operations(rule), strict=True):
                    each[operation] = logic.either(each.get(operation, FALSE), applies)
            stops[state] = unmatched
        return stops, entered, operations

    def _after(self, operations: Operations, cells: Register, tops: Sequence[Code]) -> tuple[Register, int]:
        """A register after the step, and where it has no room for the step.

        `operations` says where each one applies. Each is worked out alone, and then every bit becomes the
        union of its outcomes, each restricted to where its operation applies. `tops` has the code in each
        register's cell 0.
        """
        logic, overflows = self._logic, FALSE
        # `options[cell][bit]` maps each function that the bit may become to where it becomes that.
        options: list[list[dict[int, int]]] = [[{} for _ in cell] for cell in cells]
        for operation, where in operations.items():
            if isinstance(operation, Effect):
                after, no_room = self._stack(operation, cells, tops)
            else:
                after, no_room = self._ring(operation, cells)
            overflows = logic.either(overflows, logic.both(where, no_room))
            for cell, code in zip(options, after, strict=True):
                for option, bit in zip(cell, code, strict=True):
                    option[bit] = logic.either(option.get(bit, FALSE), where)
        merged = [[logic.any(map(logic.both, bit, bit.values())) for bit in cell] for cell in options]
        return merged, overflows

    def _ring(self, operation: tuple[str | None, Move], cells: Register) -> tuple[Register, int]:
        """A ring after a write and a move, and where it has no fresh cell to spare for that move.

        The used cells are one arc, which only the head can lengthen or shorten, and only at an end.
        `cells[1]` is right of the head and `cells[-1]` left of it, so a move rotates the list.
        """
        logic, (write, move) = self._logic, operation
        # `way` is -1 for a move left, 0 for a stay, and 1 for a move right.
        written, way = self._symbol(write) if write else cells[0], "LSR".index(move) - 1
        if not way:
            return [written, *cells[1:]], FALSE
        # A blank, whose code is 1, becomes fresh if the head leaves it with a fresh cell behind.
        stays_used = logic.any([*written[1:], *cells[-way]])
        cells = [[logic.both(written[0], stays_used), *written[1:]], *cells[1:]]
        # There is no room if the cell ahead is fresh and the one beyond is not. It is then the last fresh
        # cell, which must stay so to part the tape's ends.
        is_last = logic.if_then_else(logic.any(cells[way]), FALSE, logic.any(cells[2 * way]))
        return cells[way:] + cells[:way], is_last

    def _stack(self, effect: Effect, cells: Register, tops: Sequence[Code]) -> tuple[Register, int]:
        """A stack after a pop and pushes, and where it overflows. Only a blank may fall off the bottom.

        An item that is pushed is a symbol, or a `Top`, which copies what `tops` has for that stack. Cell 0 is
        the top, so the last push comes first. The fresh cell at the end fills the gap that a pop leaves.
        """
        pushed = [tops[item.stack] if isinstance(item, Top) else self._symbol(item) for item in effect.push]
        cells = [*reversed(pushed), *cells[effect.pop :], self._fixed(0)]
        # A code is a blank's or a fresh cell's just if no bit above bit 0 is set.
        return cells[: self._size], self._logic.any(bit for code in cells[self._size :] for bit in code[1:])

    def _fixed(self, code: int) -> Code:
        """The bits of this code as constant functions, since FALSE is 0 and TRUE is 1."""
        return [code >> bit & 1 for bit in range(self._bits)]

    def _symbol(self, symbol: str) -> Code:
        return self._fixed(BLANK + self._layout.alphabet.index(symbol))

    def _code(self, cases: Sequence[int], first: int) -> Code:
        """The bits of the code that is `first + i` where `cases[i]` is true. The cases exclude each other."""
        numbered = list(enumerate(cases, first))
        return [self._logic.any(f for code, f in numbered if code >> bit & 1) for bit in range(self._bits)]

    def _require_only(self, x: Indices, among: Indices, on: Mapping[int, int], where: int, when: str) -> None:
        """Require that each neuron in `among` is the function that `on` has for it, or off if it has none."""
        wanted = np.zeros_like(x)
        wanted[list(on)] = list(on.values())
        for neuron in among[x[among] != wanted[among]].tolist():
            self._require(neuron, int(x[neuron]), int(wanted[neuron]), where, when)

    def _require_step(self, x: Indices, states: ByState, cells: Indices, where: int, when: str) -> None:
        """Require the claim of the induction: `step` and the `states` are on, and the cells hold `cells`.

        `states` says where each state's neuron must be on. Every other neuron outside the cells must be off.
        """
        on = {self._layout.step: TRUE} | {self._layout.states[state]: states[state] for state in states}
        self._require_only(x, self._control, on, where, when)
        self._require_cells(x, cells, where, when)

    def _require_cells(self, x: Indices, cells: Indices, where: int, when: str) -> None:
        """Require that at most one slot of each bit is on, and that the slots together hold `cells`.

        `cells` has the wanted function of each bit, as [register, cell, bit].
        """
        logic, layout = self._logic, self._layout
        slots = np.where(layout.holders == NO_NEURON, FALSE, x[layout.holders])
        # A bit whose first slot is just the wanted function, and whose others are FALSE, needs no more work.
        plainly_right = (slots[..., 0] == cells) & ~slots[..., 1:].any(axis=-1)
        for bit in zip(*np.nonzero(~plainly_right), strict=True):
            is_set = FALSE
            for neuron, slot in zip(layout.holders[bit].tolist(), slots[bit].tolist(), strict=True):
                self._require(neuron, logic.both(is_set, slot), FALSE, where, when)
                is_set = logic.either(is_set, slot)
            self._require(layout.holders[bit][0], is_set, int(cells[bit]), where, when)

    def _require(self, neuron: int, found: int, wanted: int, where: int, when: str) -> None:
        """Fail, naming the neuron, if the functions `found` and `wanted` differ anywhere in `where`."""
        if self._logic.both(where, self._logic.differ(found, wanted)):
            raise UnprovedError(f"{quoted(self._layout.names[neuron])} may be wrong {when}")


def prove_stream(machine: Machine, circuit: BitCircuit, layout: BitLayout, deadline: Deadline) -> int:
    """Prove that a circuit without cells runs the machine, or raise `UnprovedError`.

    It searches all the cases that can be reached, and gives the number of those before the halt. A case in
    `pending` is the neurons that are on and feed others, the machine's state, and the symbol under its head.
    """
    # `fed` is [lines + 1, neurons]: each neuron's bias plus its input from that line. `symbols` has what each
    # row shows. The last row is for no line, which reads as a blank.
    symbols, fed = [*layout.alphabet, machine.blank], circuit.fed()
    # A neuron matters to later ticks only if it is the source of some weight.
    matters = np.isin(np.arange(len(layout.names)), circuit.columns)
    signals = [layout.step, *layout.endings]
    halts = {halt.state: halt.neuron for halt in layout.halts}
    # After the halt, the symbol under the head is None.
    seen: set[tuple[bytes, str, str | None]] = set()
    pending: list[tuple[Bits, str, str | None]] = []

    def tick(x: Bits) -> Bits:
        """The next neurons for each line, as [lines, neurons]."""
        return np.asarray(fed + np.bincount(circuit.rows, circuit.values * x[circuit.columns], len(x)) >= 1)

    def require(ticked: Bits, neurons: list[int], on: set[int | None], when: str) -> None:
        """Of these `neurons`, just those in `on` must be on, in every row of `ticked`."""
        wrong = np.atleast_2d(ticked)[:, neurons] != [neuron in on for neuron in neurons]
        if wrong.any():
            name = layout.names[neurons[wrong.any(axis=0).argmax()]]
            raise UnprovedError(f"{quoted(name)} may be wrong {when}")

    def begin_step(ticked: Bits, state: str, under_head: list[str], when: str) -> None:
        """Require that every row of `ticked` begins a step in this state, and queue their cases."""
        require(ticked, [*signals, *layout.states.values()], {layout.step, layout.states[state]}, when)
        add_cases(ticked, state, under_head)

    def add_cases(ticked: Bits, state: str, under_head: Sequence[str | None]) -> None:
        """Queue the case of each row of `ticked`, with its symbol, unless it has been seen."""
        for x, symbol in zip(ticked & matters, under_head, strict=True):
            if (case := (np.flatnonzero(x).tobytes(), state, symbol)) not in seen:
                seen.add(case)
                pending.append((x.copy(), state, symbol))

    require(circuit.initial, signals, set(), "at the first tick")
    begin_step(tick(circuit.initial), machine.start, symbols, "at the first step")
    while pending:
        deadline.enforce()
        if len(seen) > _MOST_CASES:
            raise UnprovedError("it needs too much memory")
        x, state, symbol = pending.pop()
        ticked = tick(x)
        when = "after the halt" if symbol is None else f"after reading {quoted(symbol)} in {quoted(state)}"
        if symbol is None or not (rule := machine.rule_for(state, (symbol,))):
            if state not in halts:
                raise UnprovedError(f"the machine can stop in {quoted(state)}, which has no halt neuron")
            require(ticked, signals, {halts[state]}, when)
            add_cases(ticked, state, [None] * len(symbols))
            continue
        # A write of None keeps the symbol.
        written, stays = rule.writes[0] or symbol, rule.moves == ("S",)
        # After a stay the lines are a symbol ahead of the head, so the machine must read no more.
        if rule.moves == ("L",) or (stays and machine.rule_for(rule.next, (written,))):
            raise UnprovedError("the machine reads a cell twice, and the net has no cells")
        # A stream reports each step: the neuron `stayed` is on if the head did not move, and `held` decodes
        # the neurons that show the symbol written.
        assert layout.stayed is not None
        require(ticked, [layout.stayed], {layout.stayed} if stays else set(), when)
        if (layout.held(ticked) != layout.codes(written)).any():
            raise UnprovedError(f"the symbol written may be wrong {when}")
        begin_step(ticked, rule.next, [written] * len(symbols) if stays else symbols, when)
    return sum(symbol is not None for _, _, symbol in seen)
