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

A *case* is a part of a rule that overlaps no other (see `machine.translations`). For each stack, `case.reads`
has the set of tops that it takes, `case.whole` the set that its whole rule takes, and `case.effects` says
whether to pop and what then to push. A pushed item is a symbol, or `Top(s)` for the top of stack s before the
step. A *bit* is a linear form that is 0 or 1, and `gate(v, when=b, ceiling=c)` is v - c·(1 - b). If v is at
most c, which is 1 by default, a neuron with that update is v when b is 1, and otherwise 0.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from tmnn.clip.constructions.circuit import ONE, ZERO, Circuit, Linear, gate, sums, total
from tmnn.clip.encoding import Encoding
from tmnn.clip.network import ClipNet
from tmnn.machine.automaton import Effect, Top
from tmnn.machine.machine import Pda
from tmnn.machine.translations import RuleCase, can_stop, disjoint_cases


def one_hot(at_least: Sequence[Linear]) -> list[Linear]:
    """Turn a thermometer code into a one-hot code: 1 1 0 becomes 0 1 0."""
    return [bit - above for bit, above in pairwise([*at_least, ZERO])]


def all_of(tests: Sequence[Linear], *, when: Linear) -> Linear:
    """1 if `when` and every test are 1. Only `when` can lift it above 0, so engines skip it until then."""
    # `passed` is 1 if every test is, and otherwise at most 0. Its `ceiling` is its bias plus all its positive
    # weights, so the weights alone show that the result is at most 0 while `when` is off.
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
ByState = Mapping[str, Linear]


class Shift(NamedTuple):
    """What one step does to one stack: its body's action, and where its two registers get their symbols.

    `top` is the source of the body's new top, so for a push it is what is pushed. It is None for a pop, which
    uncovers the new top. `cell` is the source of the new cell, or None for a stack that has no cell.
    """

    action: Literal["keep", "pop", "push"]
    top: SymbolSource | None
    cell: SymbolSource | None = None


def _needs_cell(case: RuleCase, stack: int, symbols: int) -> bool:
    """Whether the case tests the stack's top, or replaces it. `symbols` is the size of the alphabet."""
    effect = case.effects[stack]
    return len(case.reads[stack]) < symbols or bool(effect.pop and effect.push)


def _shifts_of(case: RuleCase, held: list[int]) -> tuple[Shift, ...]:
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
            # A stack that is popped and pushed in one step has a cell, so here it is one or the other.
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


class RuleNet:
    """What the `realtime` and `bounded` constructions share: registers, and neurons for each case of a rule.

    `cases` has each state's rules as disjoint cases, and `shifts` what each case does to each stack. The
    `held` stacks are those that need a cell. Registers copy one another, so all are declared before any is
    filled. `bits` has each one's thermometer code, and `_parts` the neurons of each bit, by origin.
    """

    def __init__(self, pda: Pda, remedy: str = "") -> None:
        """Start with no neurons. `remedy` is the hint for a net that is too large."""
        self.pda, self.net, self.cases = pda, Circuit(remedy), disjoint_cases(pda)
        every_case = [case for cases in self.cases.values() for case in cases]
        self.stacks, symbols = range(len(pda.stacks)), len(pda.alphabet)
        self.held = [s for s in self.stacks if any(_needs_cell(case, s, symbols) for case in every_case)]
        self.shifts = {case: _shifts_of(case, self.held) for case in every_case}
        # Symbol number a has the digit 2a + 1. The base is the least power of two, from 4, above every digit.
        self.digits = {symbol: 2 * number + 1 for number, symbol in enumerate(pda.alphabet)}
        self.base: int = max(4, 2 ** (2 * symbols - 1).bit_length())
        # Each thing that the net can do in a tick: the bit that says that it does, and each stack's shift.
        self.steps: list[tuple[Linear, Sequence[Shift]]] = []
        self.bits: dict[Register, list[Linear]] = {}
        self._parts: dict[Register, dict[Register | None, list[Linear]]] = {}
        self.is_among = cache(self._is_among)

    def bits_by(self, part: str, stack: int) -> dict[Any, Linear]:
        """Group the `steps` by one field of this stack's `Shift`, and sum the bits of each group.

        So `bits_by("action", stack)["pop"]` is 1 in just the ticks that pop the stack. A missing key gives
        zero.
        """
        return sums((getattr(shifts[stack], part), active) for active, shifts in self.steps)

    def bits_pushing(self, stack: int) -> dict[Any, Linear]:
        """For each source of a symbol that is pushed on the stack's body, the bit that says that it is."""
        return sums((shifts[stack].top, bit) for bit, shifts in self.steps if shifts[stack].action == "push")

    def declare(self, register: Register, sources: Iterable[SymbolSource | None] = ()) -> None:
        """Make a register's neurons: a set for each origin among the sources of its next symbol.

        An origin is a source other than a fixed symbol: a register, or None for a pop.
        """
        origins = [source for source in sources if not isinstance(source, str)] or [None]
        # The blank is symbol number 0, and every symbol is at least that, so it needs no bit.
        name, symbols = register.name(self.pda), self.pda.alphabet[1:]
        parts = self._parts[register] = {}
        for origin in origins:
            suffix = "" if len(origins) == 1 else f".from-{origin.name(self.pda) if origin else 'pop'}"
            parts[origin] = [self.net.neuron(f"{name}>={symbol}{suffix}") for symbol in symbols]
        self.bits[register] = [total(bit) for bit in zip(*parts.values(), strict=True)]

    def fill(
        self, register: Register, sources: Mapping[SymbolSource | None, Linear], rest: Linear = ZERO
    ) -> None:
        """Define a register's neurons. Each copies its origin's bit, or tests the digit that a pop uncovers.

        `sources` has the bit that chooses each source, and `rest` is what a pop leaves of the stack.
        A fixed symbol needs no neurons of its own. It sets those of the first origin, by a weight that is
        large enough to overcome their gate.
        """
        base, alphabet = self.base, self.pda.alphabet
        uncovered, fixed = base * rest, ZERO
        # The places go downward, so that `fixed` can gather the symbols at or above each.
        for place in range(len(alphabet) - 1, 0, -1):
            fixed += sources.get(alphabet[place], ZERO)  # a symbol at or above this place is written
            for position, (origin, neurons) in enumerate(self._parts[register].items()):
                # The origin None is a pop. `uncovered` is the new top's digit 2a + 1 and a fraction, so
                # taking off 2·place leaves at least 1 if a ≥ place, and otherwise at most 0.
                value = self.bits[origin][place - 1] if origin else uncovered - 2 * place
                # In a tick with no pop, `rest` may be as large as `base`, and the gate must still shut.
                ceiling = 1 if origin else base**2
                update = gate(value, when=sources.get(origin, ZERO), ceiling=ceiling)
                self.net.define(neurons[place - 1], update if position else update + 2 * ceiling * fixed)

    def digit(self, register: Register) -> Linear:
        """The digit 2a + 1 of the register's symbol, whose number is a."""
        return 1 + 2 * total(self.bits[register])

    def _is_among(self, register: Register, symbols: frozenset[str]) -> Linear:
        """1 if the register holds one of the symbols, and otherwise 0."""
        # The symbol is number a exactly if it is at least a, and not at least a + 1.
        at_least = [ONE, *self.bits[register], ZERO]
        places = sorted(self.digits[symbol] // 2 for symbol in symbols)
        return total(at_least[place] - at_least[place + 1] for place in places)

    def rule_name(self, case: RuleCase) -> str:
        """The name of a case's neuron, with the symbols that it reads in each cell: `rule.q[0|1,*]`."""
        reads, alphabet = (case.reads[stack] for stack in self.held), self.pda.alphabet
        shown = ("*" if len(symbols) == len(alphabet) else "|".join(sorted(symbols)) for symbols in reads)
        return f"rule.{case.state}[{','.join(shown)}]"

    def numbered(self, stacks: Sequence[Linear], halts: ByState, states: ByState, **fields: Any) -> ClipNet:
        """Finish the net with `Circuit.network`, adding the encoding and the forms that read each cell."""
        encoding = Encoding(self.base, {symbol: (d,) for symbol, d in self.digits.items()}, self.pda.blank)
        # A cell is read as its symbol's digit less the blank's, which is 1.
        held = {stack: self.digit(Register(stack, "cell")) - 1 for stack in self.held}
        return self.net.network(self.pda, stacks, halts, states, held, encoding=encoding, **fields)

    def states(
        self, entering: ByState, fires: Mapping[RuleCase, Linear], *, halts_late: bool = False
    ) -> tuple[ByState, ByState, Linear]:
        """Build the neurons for states and halts, and give (states, halts, stopping).

        `states` has a bit for each state, which is 1 during its step. `halts` has a neuron for each state
        that can stop, which stays 1 once it has. `stopping` is 1 in the tick in which no rule applies.

        `entering` is 1 a tick before a state's step begins, and `fires` has the bit of each case. A state
        whose cases cover every reading is shown by their sum. Any other needs a neuron of its own, and stops
        if that is 1 while none of its cases fires. With `halts_late`, the halt comes one tick later, which
        leaves `bounded` the time to put its stacks in order.
        """
        net, states, halts, stops = self.net, {}, {}, []
        for state, cases in self.cases.items():
            states[state] = some_rule = total(fires[case] for case in cases)
            if can_stop(cases, self.pda):
                states[state] = net.neuron(f"state.{state}", entering[state])
                stops.append(states[state] - some_rule)
                halts[state] = net.neuron(f"halt.{state}")
                stopped = net.neuron(f"state.{state}.stopped", stops[-1]) if halts_late else stops[-1]
                net.define(halts[state], halts[state] + stopped)
        return states, halts, total(stops)
