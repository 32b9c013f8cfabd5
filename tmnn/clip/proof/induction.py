"""The proof is an induction on the machine's steps. docs/checking.md works one case of it through.

Activations are functions of *slots*, which are variables for the unknown contents of the stacks (see
`functions`). A *mask* is such a function that is 0 or 1, and stands for the tapes on which it is 1. A *mark*
is a neuron that is 1 as a step begins, and the *signals* are the marks and the halt neurons. A stack is
*held* if its top symbol, the *cell*, is in neurons of its own. The rest is its *body*. A stack's *items* are
listed top first, and each is a fixed symbol or a placeholder for one from before the step (see `symbolic`).
To *pool* activations is to add up those of neurons with the same outgoing weights, in the one that is their
*leader*. No later tick can tell the difference.

A `Case` is one way for a step to begin: a state, a mask of the tapes on which one rule applies (or none
does), and the activations as functions of those tapes. The hypothesis is this:

    Whenever the machine begins a step, some case has its state, has a mask that is 1 on its tapes,
    and gives the network's activations (pooled) on those tapes.

Loading is the first case, and the base. `_settle` is the inductive step, for one case:

1. It ticks the network until that marks the next step or halts.
2. It compares what the network then shows with what the rule does (`_check_step`, `_check_halt`).
3. It finds cases that cover where the network has arrived, and adds any new ones (`Cases.cover`).

Once every case is settled, the hypothesis and the comparisons hold at every step on every input.

*Memory modules* store a stack outside the net, in *chunks* of a few symbols, and add to the hypothesis how it
lies in them (`memory`). *Lines* carry the input and output a symbol a tick, and add cases before loading and
after the halt (`lines`).

A universal net, which holds the machine as a program, needs nothing more. Its program and the place in it are
constants of a case. It does not name the state, so only the case knows that. Nor does it mark the *inner*
states, which were added to break one of the author's steps into plain rules. There a case ends at a tick that
the caller suggests. Any tick will do, if the stacks are then right and no signal has come.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.proof.cases import Case, Cases, LinesCase, MismatchError, NewSlot
from tmnn.clip.proof.functions import Algebra, Function, UnsettledError
from tmnn.clip.proof.guesses import Guesser, guess_counters
from tmnn.clip.proof.lines import SymbolicLines
from tmnn.clip.proof.memory import Chunks, ModuleUse, Rounding
from tmnn.clip.proof.symbolic import Items, SymbolicMachine, SymbolicNet, Vector, body_slot, cell_slot
from tmnn.diagnostics import quoted
from tmnn.machine.machine import AnyMachine
from tmnn.model.advice import advice_stack
from tmnn.model.tapes import Halt, is_left

MOST_TICKS_IN_A_STEP = 20_000
# A compiled network has fewer cases than neurons. One that counts, or leaks, has no end of them.
_SPARE_CASES = 4_000
# Output lines add fewer than this many for each halt neuron.
_CASES_FOR_AN_OUTPUT = 100

Entries = Mapping[str | None, int]


class Gap(NamedTuple):
    """A case that is not settled: for which contents of the slots, and why."""

    case: Case | LinesCase
    where: Function
    reason: str


class _Arrival(NamedTuple):
    """A tick at which the network marks a step or halts, on the tapes of `now`.

    `signals` has the mask on which each marking or halting neuron is 1. `uses` has what each memory module
    has done since the step began.
    """

    x: Vector
    now: Function
    signals: Vector
    uses: list[ModuleUse]


class Induction:
    """The induction for one machine and one network.

    They must have the same tapes, blank and alphabet, and the network must pass `why_not_covered`. A
    universal net goes round its program once in `pace.per_step` ticks. For such a net, `entries` has the tick
    of that round at which each inner state is said to begin.
    """

    def __init__(
        self, machine: AnyMachine, wiring: Wiring, on_work: Callable[[], None], entries: Entries
    ) -> None:
        """Set up the symbolic net and machine, and the first cases: loading, and those of any input lines.

        `on_work` is called for each tick and each new function, and may raise to end the proof.
        """
        self._machine, self._net, self._on_work = machine, wiring.net, on_work
        net, encoding = wiring.net, wiring.net.encoding
        assert net.readout
        self._readout, self._entries = net.readout, entries
        # A net that does not name its states gives no signal as an inner state of a step begins.
        self._unmarked = frozenset() if net.tells_states else machine.lowering.inner
        self.held = frozenset(net.readout.held)  # the stacks whose top symbol is in a cell
        self._algebra = algebra = Algebra(encoding, on_work)
        self._tapes = tapes = SymbolicMachine(machine, encoding, algebra)
        # A cell's neurons show a symbol as its digit less the blank's. A held symbol's code is one digit.
        offsets = (encoding.codes[s][0] - encoding.codes[encoding.blank][0] for s in machine.alphabet)
        self._offsets = tuple(map(algebra.constant, offsets))
        self._halts = {halt.neuron: halt for halt in reversed(net.halts)}  # of two for one neuron, the first
        self._signals = {*self._halts, *net.readout.states}
        # Only these neurons are compared with the machine, so only they and their sources are computed.
        observed = self._signals.union(*net.stacks, *net.readout.held.values(), net.port.neurons)
        self._network = network = SymbolicNet(wiring, algebra, observed)
        self._cases = cases = Cases(algebra, tapes)
        # Without memory modules there are no chunks.
        stacks = range(len(net.stacks) if net.memory else 0)
        self.chunks = [Chunks(net, stack, cases) for stack in stacks]
        self.rounding = Rounding(net, algebra, network.relevant) if net.memory else None
        self._lines = SymbolicLines(machine, net, network, cases, self._signals) if net.lines else None
        self._guesser = Guesser(net, network.leader, algebra, self.chunks)
        # `_ticks_to_load` grows to include the ticks that the case of loading is found to take.
        self._latency = self._ticks_to_load = net.lines.latency if net.lines else 0
        # Loading has no state and no rule, and its mask is 1 on all tapes.
        self.loading = Case(None, None, algebra.one, self._loaded(wiring.advice))
        self.cases = cases.found
        self.cases += [self.loading, *(self._lines.input_cases if self._lines else ())]

    def gaps(self) -> Iterator[Gap]:
        """Settle each case, those found on the way too. If no gap is yielded, the induction is complete.

        A `Case` is a step of the machine. The others are `LinesCase`s: ticks of reading the input lines, or
        of writing the output lines.
        """
        outputs = len(self._halts) if self._lines else 0
        for number, case in enumerate(self.cases):
            # `self.cases` grows as they are settled, so this bound is what ends a proof that never closes.
            if number > len(self._net.names) + _CASES_FOR_AN_OUTPUT * outputs + _SPARE_CASES:
                yield Gap(case, case.mask, "the cases do not end: some neuron never repeats its values")
                return
            try:
                if isinstance(case, Case):
                    self._settle(case)
                else:
                    assert self._lines
                    self._on_work()
                    self._lines.settle(case, self.loading.x)
            except MismatchError as wrong:
                where, reason = wrong.args
                yield Gap(case, where, reason)
            except UnsettledError:
                yield Gap(case, case.mask, "a neuron's value depends on too many symbols of the tapes")

    def _loaded(self, advice_input: int | None) -> Vector:
        """The activations at tick 0, which are the base case. Each body holds an unknown string.

        As in a run, loading puts `net.pad` blanks on top of each. Advice (a fixed, read-only tape) is not
        loaded with its stack. It enters through a weight, which `Wiring` has made the input `advice_input`.
        """
        net, algebra = self._net, self._algebra
        x = dict(self._lines.initial) if self._lines else self._initial()
        padding = (net.encoding.blank,) * net.pad
        # With no rule and no held stack, `stacks_after` gives each stack as its unknown body.
        for stack, items in enumerate(self._tapes.stacks_after(None, frozenset())):
            if self.chunks:
                # The stack's neuron starts with the top chunk, and the module's pop neuron with the next.
                loaded, x[self.chunks[stack].pop] = self.chunks[stack].top, self.chunks[stack].waiting
            elif net.advice and advice_input is not None and stack == advice_stack(net.advice.tape):
                # The advice comes in as an input, so its stack starts with only the padding. `sum` takes
                # (weight, function) pairs, and this weight shifts the advice below the padding.
                x[advice_input] = algebra.sum(((algebra.shrink**net.pad, algebra.value(body_slot(stack))),))
                loaded = algebra.constant(net.encoding.value("".join(padding), stack))
            else:
                loaded = self._tapes.value_of(padding + items, stack)
            # A stack is the sum of its neurons, if it has any, and loading writes it to the first.
            if net.stacks[stack]:
                x[net.stacks[stack][0]] = loaded
        return {neuron: x[neuron] for neuron in x if neuron in self._network.relevant}

    def _initial(self) -> Vector:
        """The file's initial activations, as constant functions.

        With memory modules, a neuron that counts a chunk's symbols becomes a function of the count instead.
        That guess is used only if it equals the file's value at the count that loading gives.
        """
        x = {neuron: self._algebra.constant(value) for neuron, value in self._net.initially_active.items()}
        for neuron, guess in guess_counters(self._net, self._algebra, self.chunks).items():
            if any(each.when_loaded(guess) is x.get(neuron) for each in self.chunks):
                x[neuron] = guess
        return x

    def _settle(self, case: Case) -> None:
        """Tick until, on all of the case's tapes, the network has marked a step or halted, and check it.

        That may take longer on some tapes than on others. `waiting` is the mask of those on which it has not
        happened yet, and `now` of those on which it happens at this tick.
        """
        algebra, pace = self._algebra, self._net.pace
        loading = case.state is None
        # The net claims to begin step n + 1 within `extra + n * per_step` ticks. A run looks a step ahead of
        # its limit, so `extra` has to cover loading and one step.
        spare = pace.extra - self._ticks_to_load
        allowed = spare if loading else min(pace.per_step, spare)
        stacks = self._tapes.stacks_after(case.rule, frozenset() if loading else self.held)
        x, waiting, uses = case.x, case.mask, [each.unused for each in self.chunks]
        # No signal comes as an unmarked state begins, so `due` is the tick for that: the distance between the
        # two states' `entries`, going round the program, from 1 to a whole round.
        state, due = case.rule.next if case.rule else self._machine.start, None
        if state in self._unmarked and (case.rule or loading):
            due = (self._entries.get(state, 0) - self._entries.get(case.state, 0) - 1) % pace.per_step + 1
        # At tick 0 a step still shows its own mark, so only loading can end there.
        for tick in range(0 if loading else 1, min(allowed, MOST_TICKS_IN_A_STEP) + 1):
            self._on_work()
            if tick:
                x = self._network.tick(sources := self._network.pooled(x), waiting)
                uses = [each.act(x, so_far) for each, so_far in zip(self.chunks, uses, strict=True)]
                if self.rounding:
                    self.rounding.note_sources(sources)
            if self.rounding:
                self.rounding.note_activations(x)
            if self._lines:
                self._lines.require_output_off(x, waiting)
            signals = {neuron: algebra.equals(x[neuron], 1) for neuron in x if neuron in self._signals}
            now = waiting if tick == due else algebra.both(waiting, algebra.either(signals.values()))
            if now is algebra.zero:
                continue
            if loading:
                self._ticks_to_load = self._latency + tick
            # A state with no rule must halt. Loading, and any rule, must lead to the next step.
            if case.state is not None and case.rule is None:
                self._check_halt(case.state, stacks, _Arrival(x, now, signals, uses))
            else:
                self._check_step(state, stacks, _Arrival(x, now, signals, uses))
            if (waiting := algebra.without(waiting, now)) is algebra.zero:
                return
        raise MismatchError(waiting, "the net neither begins a step nor halts within its stated pace")

    def _check_halt(self, state: str, stacks: list[Items], reached: _Arrival) -> None:
        """Check an arrival at which the machine stops in `state`, with these items on its stacks.

        The only signal that may be 1 is a halt neuron of this state and verdict, and the net's stacks must be
        the machine's. With output lines, their first cases are added.
        """
        shown = state if self._net.tells_states else None
        for neuron, on in reached.signals.items():
            right = self._halts.get(neuron) == Halt(neuron, shown, self._machine.verdict(state))
            # A wrong halt, or the mark of a step, must be off on all the tapes that arrive now.
            if not right or neuron in self._readout.states:
                name = quoted(self._net.names[neuron])
                self._cases.require_never(on, reached.now, f"{name} is 1 where the machine stops")
        slots = self._check_stacks(stacks, reached)
        if self._lines:
            self._lines.begin_output(reached.x, reached.now, {n: NewSlot(slots[n].value) for n in slots})

    def _check_step(self, state: str, stacks: list[Items], reached: _Arrival) -> None:
        """Check an arrival at which the machine enters `state` with these stacks, and add the next cases.

        The net's state, cells and bodies must be the machine's. `slots` collects what each slot holds after
        the step, in terms of the slots before it.
        """
        (x, now, signals, _), name_shown = reached, state if self._net.tells_states else None
        # No halt may be on, nor the mark of another state, nor any mark if this state is unmarked.
        for neuron, on in signals.items():
            if neuron in self._halts or self._readout.states[neuron] != name_shown or state in self._unmarked:
                name = quoted(self._net.names[neuron])
                self._cases.require_never(on, now, f"{name} is 1, which does not fit the machine's state")
        slots = {}
        # Each held cell must show the first item of its stack, which then is the cell's new slot.
        for stack, weights in sorted(self._readout.held.items()):
            shown = self._algebra.sum(tuple((weights[n], x[n]) for n in x if n in weights))
            cell = self._tapes.by_symbol(stacks[stack][0], self._offsets)
            self._cases.require_same(shown, cell, now, f"the head's cell on tape {stack // 2 + 1} is wrong")
            # A `NewSlot` is a string's value, or None if unknown, and its top symbol's index in the alphabet.
            slots[cell_slot(stack)] = NewSlot(None, self._tapes.index_of(stacks[stack][0]), may_be_empty=True)
        bodies = [items[1:] if stack in self.held else items for stack, items in enumerate(stacks)]
        slots |= self._check_stacks(bodies, reached)

        def new_case(number: int, mask: Function, x: Vector) -> Case:
            """The case for the state's rule with this number, counting from 1, or for no rule if it is 0."""
            return Case(state, self._machine.rules_by_state[state][number - 1] if number else None, mask, x)

        # `choice` is a function of the new slots that numbers the next rule. `cover` makes a `new_case` for
        # each number that occurs, unless it has one, and tries the guesser's functions for its neurons.
        choice, arrival = self._tapes.choice(state, self.held), (self._network.pooled(x), now, slots)
        self._cases.cover(state, choice, arrival, self._guesser, new_case)

    def _check_stacks(self, stacks: list[Items], reached: _Arrival) -> dict[int, NewSlot]:
        """Require each stack's neurons, with any memory module, to encode that stack's items.

        The result has the new content of each body's slots, in terms of the slots before the step.
        """
        # A `NewSlot` is a string's value, and its top symbol's index in the alphabet, where the blank has 0.
        slots: dict[int, NewSlot] = {}
        for stack, (neurons, items) in enumerate(zip(self._net.stacks, stacks, strict=True)):
            value = self._algebra.sum(tuple((1, reached.x[n]) for n in neurons if n in reached.x))
            # Stacks of `bits` hold only 0 and 1. With no rule, `stacks_after` gives the stacks unchanged.
            absent = self._net.bits and is_left(stack) and not neurons
            if absent and items == self._tapes.stacks_after(None, frozenset())[stack]:
                # A left stack with no neuron cannot be loaded. This step leaves it alone, so it is empty.
                slots[body_slot(stack)] = NewSlot(value, self._algebra.zero, may_be_empty=True)
                continue
            if self.chunks:
                slots |= self.chunks[stack].check(items, value, reached.x, reached.uses[stack], reached.now)
                continue
            wanted = self._tapes.value_of(items, stack)
            if self._net.bits:  # Where a rule has found a stack empty, the ticks have made its value 0.
                value, wanted = (self._algebra.within(each, reached.now) for each in (value, wanted))
            # This is a mask of where the two may differ, other than by blanks at the stack's bottom.
            wrong = self._tapes.mismatch(value, wanted, stack)
            name = self._net.stack_names[stack]
            self._cases.require_never(wrong, reached.now, f"the stack `{name}` is wrong")
            slots[body_slot(stack)] = NewSlot(value, self._tapes.index_of(items[0]), may_be_empty=True)
        return slots
