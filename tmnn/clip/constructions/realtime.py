"""The real-time construction turns a PDA into a network that takes one tick for each step.

Three ideas make that possible; docs/constructions.md follows them on a small machine.

- A quantity is a sum of gated neurons, of which one is not zero. A stack's body is keep + push + pop.
  Whatever reads it reads the sum, so choosing costs no tick.
- A symbol in a register is a thermometer code (see `registers`), so any test of it is linear.
- A rule's neuron is 1 during the tick in which the rule applies. It is set the tick before, from the
  previous rule and from the registers that this one moves into the cells.

These terms are from `registers`. A stack is `held` if its top symbol, the *cell*, is kept apart from the
rest, its *body*. A *register* holds a cell or the top of a body. A *case* is a part of a rule that overlaps
no other: `case.reads[stack]` is the set of tops that it takes, and `case.whole[stack]` the set that its whole
rule takes. `Shift(action, top, cell)` says what a step does to a body, and the *source* of each register's
next symbol: a fixed symbol (a string), a register, or None for what a pop uncovers. `self.steps` pairs a bit
with the shifts that happen when it is 1. `gate(v, when=b)` makes a neuron v if the bit b is 1, and otherwise
0.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from tmnn.clip.constructions.circuit import Linear, gate, sums, total
from tmnn.clip.constructions.registers import Register, RuleNet, Shift, SymbolSource, all_of
from tmnn.clip.network import ClipNet, Pace
from tmnn.machine.cases import Box
from tmnn.machine.machine import Pda
from tmnn.machine.translations import RuleCase

# Two ticks to load and one to halt.
_PACE = Pace(per_step=1, extra=3)
_REMEDY = "try --target bounded, which is far smaller where many rules can follow each other"

# For each cell, where its next symbol comes from and which symbols that can be.
NextCells = tuple[tuple[SymbolSource, frozenset[str]], ...]
# Which register must be tested for each cell, if any, to know that a case applies next.
Tests = tuple[Register | None, ...]
# The case that applied in the step before, or None for loading.
Previous = RuleCase | None


def to_realtime(pda: Pda) -> ClipNet:
    """The network that runs this PDA at one tick for each step."""
    return _Realtime(pda).network()


class _Realtime(RuleNet):
    def __init__(self, pda: Pda) -> None:
        """Set `loading`, the shifts of the two steps that fill the registers before the machine starts.

        Each stack is loaded with one extra blank on top, so that its top is known without reading it. A held
        stack pops that blank in the first step, and its cell in the second. The others pop it in the second.
        """
        super().__init__(pda, _REMEDY)
        self.alphabet, held, blank = frozenset(pda.alphabet), self.held, pda.blank
        first = [Shift("pop", None, blank) if s in held else Shift("keep", blank) for s in self.stacks]
        second = [Shift("pop", None, Register(s, "top") if s in held else None) for s in self.stacks]
        self.loading = first, second

    def network(self) -> ClipNet:
        """Declare the rules' neurons, build the states and stacks that read them, and then define them."""
        net, pda = self.net, self.pda
        first = net.neuron("load.1", initial=1)
        second = net.neuron("load.2", first)
        predecessors = self._predecessors()
        rules = {case: self._rule_neurons(case, groups) for case, groups in predecessors.items()}
        # A case has a neuron for each group of its predecessors, and it fires if any of them is 1.
        fires = {case: total(rules[case].values()) for case in rules}
        self.steps += [(fires[case], shifts) for case, shifts in self.shifts.items()]
        self.steps += zip((first, second), self.loading, strict=True)
        # The last tick of loading comes before the start state's cases.
        before: dict[Previous, Linear] = dict([*fires.items(), (None, second)])

        entering = sums((pda.start if case is None else case.next, bit) for case, bit in before.items())
        # `states` and `halts` have a bit for each state: 1 during its step, and 1 once it has halted there.
        # `stopping` is 1 in the tick in which no rule applies.
        states, halts, stopping = self.states(entering, fires)
        stacks = self._stacks(stopping, stopped=stopping + total(halts.values()))
        # The cases of one state mostly have the same predecessors.
        any_of = cache(lambda previous: total(map(before.__getitem__, previous)))
        for case, neurons in rules.items():
            for tests, neuron in neurons.items():
                # A rule's neuron becomes 1 if a predecessor fires, and each register passes its test.
                tested = zip(tests, (case.reads[stack] for stack in self.held), strict=True)
                passes = [self.is_among(register, symbols) for register, symbols in tested if register]
                net.define(neuron, all_of(passes, when=any_of(tuple(predecessors[case][tests]))))
        # This finishes the net. `pad` is the extra blank that each stack is loaded with.
        return self.numbered(stacks, halts, states, target="realtime", pace=_PACE, pad=1)

    def _predecessors(self) -> dict[RuleCase, defaultdict[Tests, list[Previous]]]:
        """For each case, the cases that can come just before it, grouped by the registers left to test.

        Each group gets a neuron. A cell needs no test if the case before has settled its symbol.
        """
        # `entering` has the cases that lead to each state, grouped by what they leave in the cells.
        entering: dict[str, dict[NextCells, list[Previous]]] = defaultdict(lambda: defaultdict(list))
        anything = (self.alphabet,) * len(self.pda.stacks)
        entering[self.pda.start][self._cells_after(self.loading[-1], anything)].append(None)
        for case, shifts in self.shifts.items():
            entering[case.next][self._cells_after(shifts, case.whole)].append(case)
        predecessors = {case: defaultdict[Tests, list[Previous]](list) for case in self.shifts}
        # Each predecessor will cost a weight or more, so a net that is too large is refused early.
        weights = 0
        for case in predecessors:
            for cells, previous in entering[case.state].items():
                if (tests := _tests(cells, [case.reads[stack] for stack in self.held])) is not None:
                    predecessors[case][tests] += previous
                    self.net.most_weights.enforce(weights := weights + len(previous))
        return predecessors

    def _cells_after(self, shifts: Sequence[Shift], reads: Box) -> NextCells:
        """For each cell, the source of its symbol after a step with these shifts, and the symbols possible.

        `reads` has, for each stack, the set of tops that it may have had before the step.
        """

        def possible(source: SymbolSource) -> frozenset[str]:
            """A fixed symbol is itself, a cell has what the step read there, and a body's top may be any."""
            if isinstance(source, str):
                return frozenset(source)
            return reads[source.stack] if source.kind == "cell" else self.alphabet

        return tuple((shift.cell, possible(shift.cell)) for shift in shifts if shift.cell is not None)

    def _stacks(self, stopping: Linear, stopped: Linear) -> Sequence[Linear]:
        """Build each stack's body and registers, and give the stacks' values.

        `stopping` is 1 in the tick in which no rule applies, and `stopped` from that tick on.
        """
        registers = [Register(s, "top") for s in self.stacks] + [Register(s, "cell") for s in self.held]
        # `bits_by(field, stack)` maps each value of that field of the stack's `Shift` to the bit that chooses
        # it. Here the field is "top" or "cell", so the values are the sources of a register's next symbol.
        # `declare` makes a register's neurons, which the bodies read, and `fill` gives those their weights.
        sources = {register: self.bits_by(register.kind, register.stack) for register in registers}
        for register in registers:
            self.declare(register, sources[register])
        # `rests` has what a pop would leave of each body, from which a register reads the uncovered symbol.
        stacks, rests = zip(*(self._body(stack, stopping, stopped) for stack in self.stacks), strict=True)
        for register in registers:
            self.fill(register, sources[register], rests[register.stack])
        return stacks

    def _body(self, stack: int, stopping: Linear, stopped: Linear) -> tuple[Linear, Linear]:
        """Build a stack's body. Give the stack's value, and what the body would be after a pop.

        The body is a sum of gated neurons: one for a pop, one for keeping it, one for pushing any fixed
        symbol, and one for each register whose symbol can be pushed. Pushing the digit d gives (body + d) /
        base, and popping it gives base·body - d. `stopping` and `stopped` are as in `_stacks`.
        """
        net, base, name = self.net, self.base, self.pda.stack_name(stack)
        # `when` has the bit for each action, and `pushing` the bit for each source of a pushed symbol.
        when, pushing = self.bits_by("action", stack), self.bits_pushing(stack)
        symbols = {symbol: bit for symbol, bit in pushing.items() if isinstance(symbol, str)}
        copied = [source for source in pushing if isinstance(source, Register)]

        pop, push, keep = (net.neuron(f"{name}.{action}") for action in ("pop", "push", "keep"))
        copies = {source: net.neuron(f"{name}.push.{source.name(self.pda)}") for source in copied}
        body = total([pop, push, keep, *copies.values()])
        rest = base * body - self.digit(Register(stack, "top"))

        # A gate must be told a `ceiling` on its value if that can exceed 1, as `rest` can.
        net.define(pop, gate(rest, when=when["pop"], ceiling=base))
        digit = total(self.digits[symbol] * bit for symbol, bit in symbols.items())
        net.define(push, gate((body + digit) / base, when=total(symbols.values())))
        for source, copy in copies.items():
            net.define(copy, gate((body + self.digit(source)) / base, when=pushing[source]))
        if stack not in self.held:
            net.define(keep, gate(body, when=when["keep"] + stopped))
            return body, rest

        # At the halt the cell goes back on its stack. From then on the body and the cell are zero.
        net.define(keep, gate(body, when=when["keep"]))
        final = net.neuron(f"{name}.final")
        # A register of zeros reads as the blank's digit, 1. So this is the cell's digit while `stopping`, and
        # then 0.
        cell = self.digit(Register(stack, "cell")) - 1 + stopping
        net.define(final, gate(final + (body + cell) / base, when=stopped))
        return body + final, rest

    def _rule_neurons(self, case: RuleCase, groups: Iterable[Tests]) -> dict[Tests, Linear]:
        """Declare a case's neuron for each group of its predecessors, named by the registers to test."""
        name, neurons = self.rule_name(case), {}
        for tests in groups:
            via = ",".join(register.name(self.pda) for register in tests if register)
            neurons[tests] = self.net.neuron(f"{name}.from-{via}" if via else name, rule=case.number)
        return neurons


def _tests(cells: NextCells, reads: list[frozenset[str]]) -> Tests | None:
    """The register to test for each cell, for a case with these reads to apply. None if it never can.

    A cell's entry is None if it needs no test, because every symbol that it can get is one that is wanted.

    `reads` has the symbols that the case wants in each cell.
    """
    tests = []
    for (source, possible), wanted in zip(cells, reads, strict=True):
        if possible.isdisjoint(wanted):
            return None
        tests.append(source if isinstance(source, Register) and not possible <= wanted else None)
    return tuple(tests)
