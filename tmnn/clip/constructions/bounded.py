"""PDA to a network of fixed precision, with growing memory modules (after Chung and Siegelmann, 2021).

A stack's neurons hold only its top few symbols, and a guard neuron counts them. The next whole chunk waits
in another neuron, and the rest lie in a module. The module only stores what appears in its push neuron,
and refills the waiting neuron when that is zero: when to do either is decided here.

A step takes two ticks. In the first a rule changes the stacks and cells (see `registers`). In the second,
chunks change hands, and the next rule is chosen.

A *chunk* is a fixed number of symbols, encoded as one number. A push on a full chunk *spills* it, and a pop
of the last symbol *refills* the neurons from the waiting chunk. The rest is from `registers` and `circuit`:

A stack is `held` if its top symbol, the *cell*, is kept apart from its value. A *register* holds one symbol,
a cell or the top digit of a value, as a thermometer code. A *case* is a part of a rule that overlaps no
other. `Shift(action, top, cell)` says what a step does to a stack's value, and where its registers get their
next symbols. `self.steps` pairs a bit with the shifts that happen when it is 1, and `bits_by` sums those bits
by one field of the shift. `gate(v, when=b)` makes a neuron v if the bit b is 1, and otherwise 0, provided
that v is at most its `ceiling`, by default 1.

A `Linear` is a weighted sum of neurons. `net.neuron(name, u)` makes a neuron that is u, clipped to [0, 1], a
tick later, and `net.define` can supply u afterwards. `sums` adds up (key, `Linear`) pairs into a dict by key.
"""

from dataclasses import replace
from fractions import Fraction

from tmnn.clip.constructions.circuit import Linear, gate, sums, total
from tmnn.clip.constructions.registers import Register, RuleNet, Shift, all_of
from tmnn.clip.network import ClipNet, Pace
from tmnn.clip.ports import Memory, Module
from tmnn.machine.machine import Pda

# Of float32's 24 bits, a chunk leaves room for one more symbol and for the sums that gate it.
_CHUNK_BITS, _CHUNK_AND_SYMBOL_BITS = 18, 22
# A guard neuron holds its count divided by this, so that it stays below 1.
_GUARD_UNITS = 16
_PACE = Pace(per_step=2, extra=5)


def to_bounded(pda: Pda) -> ClipNet:
    """The network of fixed precision, with a memory module for each stack, that runs this PDA."""
    return _Bounded(pda).network()


class _Bounded(RuleNet):
    @property
    def chunk(self) -> int:
        """How many symbols make a chunk. The base is a power of two, so each takes a whole number of bits."""
        bits = self.base.bit_length() - 1
        return max(1, min(_CHUNK_BITS, _CHUNK_AND_SYMBOL_BITS - bits) // bits)

    def network(self) -> ClipNet:
        """Declare the rules' neurons, build the states and stacks that read them, and then define them."""
        net, pda, stacks = self.net, self.pda, self.stacks
        # This is a pulse: `load.1` is 1 only at tick 0, so `loading` is 1 only at tick 1.
        loading = net.neuron("load.2", net.neuron("load.1", initial=1))
        # `self.shifts` maps each case to its `Shift` for every stack, and `self.cases` each state to its
        # cases.
        rules = {case: net.neuron(self.rule_name(case), rule=case.number) for case in self.shifts}
        # A state is entered by loading or by a rule. A tick later `choosing` is 1, and picks its rule.
        entering = sums([(pda.start, loading), *((case.next, rule) for case, rule in rules.items())])
        choosing = {state: net.neuron(f"state.{state}.next", entering[state]) for state in self.cases}
        # `states` and `halts` have a bit for each state, and `stopping` is 1 in the tick when no rule fires.
        # The halt comes a tick late, once the cells are pushed back and any chunks have changed hands.
        states, halts, stopping = self.states(choosing, rules, halts_late=True)

        # Loading pops each cell off its stack, and stopping pushes it back.
        keep = [Shift("keep", None)] * len(stacks)
        load = [Shift("pop", None, Register(s, "top")) if s in self.held else keep[s] for s in stacks]
        stop = [Shift("push", Register(s, "cell"), pda.blank) if s in self.held else keep[s] for s in stacks]
        self.steps += [(rule, self.shifts[case]) for case, rule in rules.items()]
        self.steps += [(loading, load), (stopping, stop)]

        self._registers()
        values, modules = zip(*map(self._stack, stacks), strict=True)
        # A case fires if its state is choosing, and every cell holds a symbol that the case reads.
        for case, rule in rules.items():
            tests = [self.is_among(Register(s, "cell"), case.reads[s]) for s in self.held]
            net.define(rule, all_of(tests, when=choosing[case.state]))

        # `self.numbered` finishes the net. It prunes unused neurons, but not the `attached` ones of the
        # modules, and renumbers the rest as `net.numbers` says.
        attached = [neuron for module in modules for neuron in module]
        network = self.numbered(values, halts, states, attached=attached, target="bounded", pace=_PACE)
        numbered = (Module(net.numbers[push.index], net.numbers[pop.index]) for push, pop in modules)
        return replace(network, port=Memory(self.chunk, tuple(numbered)))

    def _registers(self) -> None:
        """Build the cells, which keep their symbols between steps. `_stack` defines the tops.

        `declare` makes a register's neurons, and `fill` defines them. One cell may copy another, so all are
        declared first. `sources[cell]` maps each source of the cell's next symbol to the bit that chooses it.
        """
        for stack in self.stacks:
            self.declare(Register(stack, "top"))
        idle = 1 - total(active for active, _ in self.steps)
        # A cell takes its symbol from the active step's source, or from itself while no step is active.
        cells = (Register(stack, "cell") for stack in self.held)
        sources = {cell: sums([(cell, idle), *self.bits_by("cell", cell.stack).items()]) for cell in cells}
        for cell in sources:
            self.declare(cell, sources[cell])
        for cell in sources:
            self.fill(cell, sources[cell])

    def _stack(self, stack: int) -> tuple[Linear, tuple[Linear, Linear]]:
        """Build one stack. Give the value of its top symbols, and its module's push and pop neurons.

        The value is a sum of gated neurons, one for each thing that can have happened to the stack.
        """
        net, base, name = self.net, self.base, self.pda.stack_name(stack)
        when = self.bits_by("action", stack)
        pushing, popping = when["push"], when["pop"]
        full, last = self._guard(name, pushing, popping)
        # Each is 1 if both of its bits are: a push on a full chunk, and a pop of the last symbol.
        spilling, refilling = pushing + full - 1, popping + last - 1

        keep, pop, waiting, shifted = (net.neuron(f"{name}.{n}") for n in ("keep", "pop", "waiting", "shift"))
        refill = net.neuron(f"{name}.refill", gate(waiting, when=refilling))
        value = total([keep, pop, shifted, refill, *self._pushed_digits(stack)])
        top = Register(stack, "top")
        # The top register is a thermometer code of the value's first digit, which for symbol number a is 2a +
        # 1. So base·value - 2·place is at least 1 if a ≥ place, and otherwise at most 0.
        for place, bit in enumerate(self.bits[top], 1):
            net.define(bit, base * value - 2 * place)
        net.define(keep, gate(value, when=1 - pushing - popping))
        # A pop shifts the value up by one place and takes off the top digit.
        net.define(pop, gate(base * value - self.digit(top), when=popping, ceiling=base))
        # A push moves the old symbols one place down, unless they fill a chunk and are spilled.
        net.define(shifted, gate(value / base, when=pushing - full))

        # A full chunk takes the waiting one's place, which goes to the module.
        spill = net.neuron(f"{name}.spill", gate(value, when=spilling))
        evicted = net.neuron(f"{name}.evict", gate(waiting, when=spilling))
        net.define(waiting, waiting - refill - evicted + spill)
        return value, (net.neuron(f"{name}.store", evicted), waiting)

    def _pushed_digits(self, stack: int) -> list[Linear]:
        """Neurons whose sum is what a push adds to the stack's value: the new digit divided by the base.

        `written` maps each thing that is pushed, a symbol or a `Register` to copy, to the bit that says so.
        One neuron serves all the symbols, and each register has a neuron of its own.
        """
        net, base, name, written = self.net, self.base, self.pda.stack_name(stack), self.bits_pushing(stack)
        fixed = (self.digits[symbol] * bit for symbol, bit in written.items() if isinstance(symbol, str))
        neurons = [net.neuron(f"{name}.push", total(fixed) / base)]
        for source, bit in written.items():
            if isinstance(source, Register):
                copied = gate(self.digit(source) / base, when=bit)
                neurons.append(net.neuron(f"{name}.push.{source.name(self.pda)}", copied))
        return neurons

    def _guard(self, name: str, pushing: Linear, popping: Linear) -> tuple[Linear, Linear]:
        """Build the counter of the symbols in a stack's neurons, and give two bits, `full` and `last`.

        They say that the neurons hold a whole chunk, and that they hold just one symbol.

        The count follows each push and pop. A tick after a spill it drops by a chunk, and after a refill it
        rises by a chunk.
        """
        net = self.net
        # A stack is always loaded with a whole chunk in its neurons, filled up with blanks if need be.
        guard = net.neuron(f"{name}.guard", initial=Fraction(self.chunk, _GUARD_UNITS))
        full, last = net.neuron(f"{name}.guard.full"), net.neuron(f"{name}.guard.last")
        spilled = net.neuron(f"{name}.guard.spilled", pushing + full - 1)
        refilled = net.neuron(f"{name}.guard.refilled", popping + last - 1)
        count = _GUARD_UNITS * guard + self.chunk * (refilled - spilled)
        net.define(guard, (count + pushing - popping) / _GUARD_UNITS)
        net.define(full, count - (self.chunk - 1))
        net.define(last, 2 - count)
        return full, last
