"""The literal engine: every tick in full, on integers over one denominator.

It runs any rational weights. A tick takes time in proportion to the length of the numbers, and so to
the depth of the stacks. `Wiring` has a plan for each tick, which leaves only a few neurons to add up.

A *memory module* stores the deep part of a stack outside the net, as *chunks*: numbers that encode a few
symbols each. It takes them from its `push` neuron, and gives them back to its `pop` neuron.
"""

from fractions import Fraction
from math import gcd

from tmnn.clip.encoding import Activations, Rational, combine
from tmnn.clip.engines.wiring import Plan, Wiring
from tmnn.clip.ports import Memory
from tmnn.model.tapes import Stacks

# Each tick multiplies the denominator by the weights' own. It is reduced once it has grown by about this.
_SPARE_BITS = 48


class Literal:
    """An engine that computes every tick. It stops at a halt, unless it is to go `through_halt`.

    The plan says which neurons are 1 (`ones`) and which lie `between` 0 and 1. `_values` has the latter's
    numerators, over `_denominator`. At the next tick the plan's `rising` neurons are sure to be 1, its `open`
    ones depend on `_values`, and the rest are 0. A net with output lines writes its tape after the halt,
    which is what `through_halt` is for.

    `halt` is the halt whose neuron is 1 at the present tick, if any, and `begins_step` says whether a step
    is marked there. `Fast` has the same public members, and gives the same activations at every tick.
    """

    # An engine is stuck if another has to take the next tick. This one never is.
    stuck = False

    def __init__(self, wiring: Wiring, x: Activations, *, through_halt: bool = False) -> None:
        """Start from the activations `x`."""
        self._wiring, self._through_halt = wiring, through_halt
        # The fractions are reduced once in `_period` ticks, by a common factor that divides `_likely_factor`.
        self._period = max(1, _SPARE_BITS // wiring.scale.bit_length())
        self._likely_factor = wiring.scale ** (2 * self._period)
        self._load(x)

    def _load(self, x: Activations) -> None:
        """Take `x` as the present activations: sort its neurons into ones and others, and find their plan."""
        self._denominator = one = x.denominator
        ones = frozenset(neuron for neuron, value in x.numerators.items() if value == one)
        between = tuple(sorted(x.numerators.keys() - ones))
        self._values = [x.numerators[neuron] for neuron in between]
        # An edited initial state may lie outside [0, 1], and then the plan can settle nothing in advance.
        bounded = all(0 < value < one for value in self._values)
        self._plan = plan = self._wiring.plan(ones, between, bounded=bounded)
        self.halt, self.begins_step, self._until_reduction = plan.halt, plan.begins_step, self._period

    def activations(self, depth: int | None = None) -> Activations:
        """The exact activations. The numbers are at hand already, so `depth` (see `Fast`) is not used."""
        numerators = dict.fromkeys(self._plan.ones, self._denominator)
        numerators.update(zip(self._plan.between, self._values, strict=True))
        return Activations(numerators, self._denominator)

    def read_stacks(self) -> Stacks:
        return self._wiring.net.read_stacks(self.activations())

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        """Run until it halts, or `ticks` have passed, or `steps` have begun. Return what is left of both.

        A tick adds up and clips only the inputs that the plan leaves open. Whether each came out as 0, 1 or
        between selects the next plan. The state is in local variables, for speed.
        """
        plan, values, denominator = self._plan, self._values, self._denominator
        scale, until_reduction = self._wiring.scale, self._until_reduction
        while ticks and steps and (not plan.halt or self._through_halt):
            # The plan's weights are integers, multiplied by `scale`, so this is the new denominator.
            one = denominator * scale
            fractions = []
            outcome = 0  # a ternary digit for each open neuron: 0, 1, or 2 for between
            # An input is a constant, plus a weight for some of the `values`, each named by its index.
            for total, terms in plan.inputs:
                total *= denominator
                for slot, weight in terms:
                    total += weight * values[slot]
                if total <= 0:
                    outcome *= 3
                elif total >= one:
                    outcome = outcome * 3 + 1
                else:
                    outcome = outcome * 3 + 2
                    fractions.append(total)
            plan = plan.successors.get(outcome) or self._successor(plan, outcome)
            values, denominator = fractions, one
            ticks -= 1
            steps -= plan.begins_step
            until_reduction -= 1
            if not until_reduction:
                # With a small first argument, the gcd takes linear time in the long numbers, not quadratic.
                common = gcd(self._likely_factor, denominator, *values)
                values, denominator = [value // common for value in values], denominator // common
                until_reduction = self._period
        self._plan, self._values, self._denominator = plan, values, denominator
        self.halt, self.begins_step, self._until_reduction = plan.halt, plan.begins_step, until_reduction
        return ticks, steps

    def _successor(self, plan: Plan, outcome: int) -> Plan:
        """The plan for the next tick, given what became of the open neurons in this one."""
        # `by_digit` has the neurons that became 0, those that became 1, and those that lie between.
        by_digit: list[list[int]] = [[], list(plan.rising), []]
        # The lowest ternary digit belongs to the last open neuron.
        digits = outcome
        for neuron in reversed(plan.open):
            digits, digit = divmod(digits, 3)
            by_digit[digit].append(neuron)
        plan.successors[outcome] = self._wiring.plan(frozenset(by_digit[1]), tuple(reversed(by_digit[2])))
        return plan.successors[outcome]


class WithMemory(Literal):
    """The literal engine with memory modules, which act after each tick."""

    def __init__(self, wiring: Wiring, memory: Memory, x: Activations) -> None:
        """`_stored` has a list of chunks for each module, with the newest last."""
        super().__init__(wiring, x)
        self._memory, self._stored = memory, [list(chunks) for chunks in x.stored]

    def activations(self, depth: int | None = None) -> Activations:
        return super().activations()._replace(stored=tuple(map(tuple, self._stored)))

    def advance(self, ticks: int, steps: int) -> tuple[int, int]:
        """As `Literal.advance`, but a tick at a time, as a module may have to store or refill after each."""
        while ticks and steps and not self.halt:
            super().advance(1, 1)  # one tick, as the limits are (ticks, steps)
            active = self._plan.ones.union(self._plan.between)
            if any(push in active or pop not in active for push, pop in self._memory.modules):
                self._exchange()
            ticks -= 1
            steps -= self.begins_step
        return ticks, steps

    def _exchange(self) -> None:
        """Store each `push` neuron that is active, and refill each `pop` neuron that is not.

        A stored neuron becomes 0. An empty module refills with a chunk of blanks. The activations are then
        reduced to lowest terms and loaded again.
        """
        numerators, denominator, *_ = super().activations()
        refills: dict[int, Rational] = {}
        for stack, ((push, pop), stored) in enumerate(zip(self._memory.modules, self._stored, strict=True)):
            if push in numerators:
                stored.append(Fraction(numerators.pop(push), denominator))
            if pop not in numerators:
                refills[pop] = stored.pop() if stored else self._memory.blank_chunk(self._wiring.net, stack)
        # `combine` puts the refills, which are fractions, over one denominator with the other neurons.
        numerators, denominator, *_ = combine(refills, numerators, denominator)
        common = gcd(denominator, *numerators.values())
        reduced = {neuron: value // common for neuron, value in numerators.items()}
        self._load(Activations(reduced, denominator // common))


def literal_engine(wiring: Wiring, x: Activations) -> Literal:
    """A literal engine that starts from `x`, with memory modules if the net has them."""
    return WithMemory(wiring, wiring.net.memory, x) if wiring.net.memory else Literal(wiring, x)
