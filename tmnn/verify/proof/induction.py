"""The proof is an induction on the machine's steps. docs/proof.md works one case of it through.

A `Case` is one way for a step to begin: a state, a mask of the tapes on which one rule applies (or none
does), and the activations as functions of those tapes. The hypothesis is this:

    Whenever the machine begins a step, some case has its state, has a mask that is 1 on its tapes,
    and gives the network's activations (pooled, see `symbolic_net`) on those tapes.

Loading is the first case, and the base. `_settle` is the inductive step, for one case:

1. It ticks the network until that marks the next step or halts.
2. It compares what the network then shows with what the rule does (`_check_step`, `_check_halt`).
3. It finds cases that cover where the network has arrived, and adds any new ones (`_cases_covering`).

Once every case is settled, the hypothesis and the comparisons hold at every step on every input.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from tmnn.diagnostics import quoted
from tmnn.levels.advice import advice_stack
from tmnn.levels.automaton import Automaton, BaseRule
from tmnn.levels.interface import Halt
from tmnn.levels.tapes import stack_names
from tmnn.levels.wiring import Wiring
from tmnn.verify.proof.functions import Algebra, Constants, Function, Named, UnsettledError
from tmnn.verify.proof.guesses import Guesser
from tmnn.verify.proof.symbolic_machine import Item, Items, SymbolicMachine, body_slot, cell_slot
from tmnn.verify.proof.symbolic_net import SymbolicNet, Vector

_MOST_TICKS_IN_A_STEP = 20_000
# A compiled network has fewer cases than neurons. One that counts, or leaks, has no end of them.
_SPARE_CASES = 4_000
# The machine's choice of rule is listed beside the neurons under this number, which no neuron has.
_CHOICE = -1


@dataclass(eq=False)
class Case:
    """In `state`, on the tapes where `mask` is 1, `rule` applies and the activations are `x`.

    `state` is None for loading. Otherwise a `rule` of None means that the machine stops.
    """

    state: str | None
    rule: BaseRule | None
    mask: Function
    x: Vector
    successors: list["Case"] = field(default_factory=list)


class Gap(NamedTuple):
    """A case that is not settled: for which contents of the slots, and why."""

    case: Case
    where: Function
    reason: str


class _NewSlots(NamedTuple):
    """The slots after a step, in terms of those before: each one's top symbol, and each body's value."""

    tops: Mapping[int, Item]
    values: Vector


class _WrongError(Exception):
    """Its arguments are a mask and a reason."""


class Induction:
    """The machine and the network must have the same tapes, blank and alphabet, and no digit may be 0."""

    def __init__(self, machine: Automaton[Any], wiring: Wiring, on_work: Callable[[], None]) -> None:
        self._machine, self._net, self._on_work = machine, wiring.net, on_work
        net, encoding = wiring.net, wiring.net.encoding
        assert net.readout
        self._readout = net.readout
        self.held = frozenset(net.readout.held)  # the stacks whose top symbol is in a cell
        slots = range(2 * len(net.stacks))
        heads = [[encoding.value(symbol, slot // 2) for symbol in machine.alphabet] for slot in slots]
        self._algebra = Algebra(heads, encoding.shrink, on_work)
        # A cell's neurons show a symbol as its digit less the blank's.
        offsets = (encoding.codes[s][0] - encoding.codes[encoding.blank][0] for s in machine.alphabet)
        self._offsets = tuple(map(self._algebra.constant, offsets))
        self._halts = {halt.neuron: halt for halt in reversed(net.halts)}  # of two for one neuron, the first
        self._signals = {*self._halts, *net.readout.states}
        observed = self._signals.union(*net.stacks, *net.readout.held.values())
        self._network = SymbolicNet(wiring, self._algebra, observed)
        self._tapes = SymbolicMachine(machine, encoding, self._algebra)
        self._guesser = Guesser(net, self._network.leader, self._algebra)
        self._known: dict[tuple[str, Named], dict[Constants, Case]] = {}
        self._ticks_to_load = 0
        self._composed = cache(self._compose)
        self.cases = [self._loading(wiring.advice)]

    def gaps(self) -> Iterator[Gap]:
        """Settle each case, those found on the way too. If this yields nothing, the theorem holds."""
        for number, case in enumerate(self.cases):
            if number > len(self._net.names) + _SPARE_CASES:
                yield Gap(case, case.mask, "the cases do not end: some neuron never repeats its values")
                return
            try:
                self._settle(case)
            except _WrongError as wrong:
                yield Gap(case, *wrong.args)
            except UnsettledError:
                yield Gap(case, case.mask, "a neuron's value follows from no few symbols of the tapes")

    def _loading(self, advice_input: int | None) -> Case:
        """The base case: each body holds any string, and is loaded under the padding as a run would do it.

        Advice is not loaded with its stack. It enters through a weight, which `Wiring` has made an input.
        """
        net, algebra = self._net, self._algebra
        padding = (net.encoding.blank,) * net.pad
        x = {neuron: algebra.constant(value) for neuron, value in enumerate(net.initial) if value}
        for stack, items in enumerate(self._tapes.stacks_after(None, frozenset())):
            loaded = self._tapes.value_of(padding + items, stack)
            if net.advice and advice_input is not None and stack == advice_stack(net.advice.tape):
                x[advice_input] = algebra.sum(((algebra.shrink**net.pad, algebra.value(body_slot(stack))),))
                loaded = algebra.constant(net.encoding.value("".join(padding), stack))
            if net.stacks[stack]:
                x[net.stacks[stack][0]] = loaded
        return Case(None, None, algebra.one, {n: x[n] for n in x if n in self._network.relevant})

    def _settle(self, case: Case) -> None:
        """Tick until, on all of the case's tapes, the network has marked a step or halted, and check it.

        That may take longer on some tapes than on others. `waiting` is the mask of those on which it has not
        happened yet, and `now` of those on which it happens at this tick.
        """
        algebra, pace = self._algebra, self._net.pace
        loading = case.state is None
        # `extra` has to cover loading and one step, since a run looks a step ahead of its limit.
        allowed = pace.extra if loading else min(pace.per_step, pace.extra - self._ticks_to_load)
        stacks = self._tapes.stacks_after(case.rule, frozenset() if loading else self.held)
        x, waiting = case.x, case.mask
        # At tick 0 a step still shows its own mark, so only loading can end there.
        for tick in range(0 if loading else 1, min(allowed, _MOST_TICKS_IN_A_STEP) + 1):
            self._on_work()
            if tick:
                x = self._network.tick(self._network.pooled(x), waiting)
            signals = {neuron: algebra.equals(x[neuron], 1) for neuron in x if neuron in self._signals}
            now = algebra.both(waiting, algebra.either(signals.values()))
            if now is algebra.zero:
                continue
            if loading:
                self._ticks_to_load = tick
            if case.state is not None and case.rule is None:
                self._check_halt(case.state, stacks, x, signals, now)
            else:
                state = case.rule.next if case.rule else self._machine.start
                case.successors += self._check_step(state, stacks, x, signals, now)
            if (waiting := algebra.without(waiting, now)) is algebra.zero:
                return
        raise _WrongError(waiting, "the net neither begins a step nor halts within its stated pace")

    def _check_halt(self, state: str, stacks: list[Items], x: Vector, signals: Vector, now: Function) -> None:
        """Only a halt neuron of this state and verdict may be 1, and the stacks must be the machine's."""
        for neuron, on in signals.items():
            right = self._halts.get(neuron) == Halt(neuron, state, self._machine.verdict(state))
            if not right or neuron in self._readout.states:
                self._never(on, now, f"{quoted(self._net.names[neuron])} is 1 where the machine stops")
        self._check_stacks(stacks, x, now)

    def _check_step(
        self, state: str, stacks: list[Items], x: Vector, signals: Vector, now: Function
    ) -> list[Case]:
        """The state, the cells and the bodies must be the machine's. Return the cases that can follow."""
        for neuron, on in signals.items():
            if neuron in self._halts or self._readout.states[neuron] != state:
                name = quoted(self._net.names[neuron])
                self._never(on, now, f"{name} is 1 as the machine enters {quoted(state)}")
        for stack, weights in self._readout.held.items():
            shown = self._algebra.sum(tuple((weights[n], x[n]) for n in x if n in weights))
            wrong = self._tapes.mismatch(shown, self._tapes.by_symbol(stacks[stack][0], self._offsets))
            self._never(wrong, now, f"the head's cell on tape {stack // 2 + 1} is wrong")
        bodies = [items[1:] if stack in self.held else items for stack, items in enumerate(stacks)]
        values = self._check_stacks(bodies, x, now)
        tops = {cell_slot(stack): stacks[stack][0] for stack in sorted(self.held)}
        tops |= {body_slot(stack): items[0] for stack, items in enumerate(bodies)}
        return self._cases_covering(state, self._network.pooled(x), now, _NewSlots(tops, values))

    def _check_stacks(self, stacks: list[Items], x: Vector, now: Function) -> Vector:
        """Each stack's neurons must add up to an encoding of these items. Return the sums, by body slot."""
        values = {}
        for stack, (neurons, items) in enumerate(zip(self._net.stacks, stacks, strict=True)):
            value = values[body_slot(stack)] = self._algebra.sum(tuple((1, x[n]) for n in neurons if n in x))
            wrong = self._tapes.mismatch(value, self._tapes.value_of(items, stack), stack)
            self._never(wrong, now, f"the stack `{stack_names(self._net.tapes)[stack]}` is wrong")
        return values

    def _never(self, wrong: Function, now: Function, reason: str) -> None:
        """Every comparison ends here: the case stays open if `wrong` is 1 on any of the tapes of `now`."""
        if (where := self._algebra.both(wrong, now)) is not self._algebra.zero:
            raise _WrongError(where, reason)

    def _cases_covering(self, state: str, x: Vector, now: Function, slots: _NewSlots) -> list[Case]:
        """Cases that restore the hypothesis for the next step, on all the tapes of `now`.

        A neuron is either *described*, by a function of the new slots, or a *flag*, with a few constant
        values. There is a case for each combination of flags and choice of rule that occurs.
        """
        algebra, choice = self._algebra, self._tapes.choice(state, self.held)
        described, flags = self._restate(x, now, slots)
        varying = {**flags, _CHOICE: self._in_old_slots(choice, slots)}
        # If `now` looks only at other slots, it rules out no combination, and leaving it out saves time.
        involved = any(function.slots & now.slots for function in varying.values())
        outcomes = algebra.outcomes(now if involved else algebra.one, tuple(varying.items()))
        known = self._known.setdefault((state, tuple(described.items())), {})
        for outcome in outcomes:
            if outcome not in known:
                settings = {neuron: algebra.constant(value) for neuron, value in outcome if value}
                number = int(settings.pop(_CHOICE, algebra.zero).constant)
                rule = self._machine.rules_by_state[state][number - 1] if number else None
                known[outcome] = Case(state, rule, algebra.equals(choice, number), described | settings)
                self.cases.append(known[outcome])
        return [known[outcome] for outcome in outcomes]

    def _restate(self, x: Vector, now: Function, slots: _NewSlots) -> tuple[Vector, Vector]:
        """Split the neurons into the described and the flags. A guess counts only if it is right on `now`."""
        algebra, described, flags = self._algebra, {}, {}
        for neuron in sorted(x.keys() | self._guesser.usual.keys()):
            actual = algebra.within(x.get(neuron, algebra.zero), now)
            for guess in self._guesser.guesses(neuron, actual, slots.tops):
                wrong = self._tapes.mismatch(self._in_old_slots(guess, slots), actual)
                if not algebra.meet(wrong, now):
                    described[neuron] = guess
                    break
            else:
                flags[neuron] = actual
        self._guesser.usual = self._guesser.usual or described
        return described, flags

    def _in_old_slots(self, function: Function, slots: _NewSlots) -> Function:
        """Rewrite a function of the slots after the step as a function of those before it."""
        if function.slopes:
            terms = ((slope, slots.values[slot]) for slot, slope in function.slopes)
            return self._algebra.sum(((function.constant, self._algebra.one), *terms))
        tops = tuple((slot, top) for slot, top in slots.tops.items() if function.slots >> slot & 1)
        return self._composed(function, tops)

    def _compose(self, function: Function, tops: tuple[tuple[int, Item], ...]) -> Function:
        """Do that for a function that depends on nothing but the new slots' top symbols."""
        if function.slopes or function.children[-1:] != function.children[:1]:
            raise UnsettledError  # it sees more than symbols, or tells a blank from an empty slot
        if not function.children:
            return function
        others = tuple((slot, top) for slot, top in tops if slot != function.slot)
        table = tuple([self._composed(child, others) for child in function.children[:-1]])
        return self._tapes.by_symbol(dict(tops)[function.slot], table)
