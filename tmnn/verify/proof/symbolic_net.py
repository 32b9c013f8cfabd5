"""The network ticks on activations that are functions of the stacks: x becomes σ(W x + b), as always.

Two simplifications are read off W, and neither changes what an observed neuron does. Neurons on which no
observed neuron depends are left out. Neurons with the same outgoing weights matter only by their sum, so
they are *pooled* into the first of them, their *leader*.
"""

from collections import defaultdict
from fractions import Fraction
from functools import cache

from tmnn.levels.interface import Rational
from tmnn.levels.wiring import Wiring
from tmnn.verify.proof.functions import Algebra, Function, Named

# Each neuron's activation. A neuron that is missing is zero.
Vector = dict[int, Function]


class SymbolicNet:
    def __init__(self, wiring: Wiring, algebra: Algebra, observed: set[int]) -> None:
        self._wiring, self._algebra = wiring, algebra
        self.relevant = set(observed)
        pending = list(observed)
        while pending:
            new = wiring.rows[pending.pop()].keys() - self.relevant
            self.relevant |= new
            pending += new
        columns: dict[int, list[tuple[int, int]]] = {neuron: [] for neuron in sorted(self.relevant)}
        for neuron in columns:
            for source, weight in wiring.rows[neuron].items():
                columns[source].append((neuron, weight))
        self._columns = columns
        leaders: dict[tuple[tuple[int, int], ...], int] = {}
        self.leader = {
            neuron: leaders.setdefault(tuple(column), neuron) for neuron, column in columns.items()
        }
        self._shares: dict[Named, dict[int, Function]] = {}
        self._activation = cache(self._activate)

    def pooled(self, x: Vector) -> Vector:
        """Move each activation to its neuron's leader. Every later tick stays the same."""
        terms = defaultdict(list)
        for neuron, function in x.items():
            terms[self.leader[neuron]].append((1, function))
        return {
            leader: self._algebra.sum(tuple(parts)) if len(parts) > 1 else parts[0][1]
            for leader, parts in terms.items()
        }

    def tick(self, x: Vector, mask: Function) -> Vector:
        """The next activations. They are right on the mask, and may be anything elsewhere."""
        algebra, wiring = self._algebra, self._wiring
        simplified = ((neuron, algebra.within(function, mask)) for neuron, function in x.items())
        x = {neuron: function for neuron, function in simplified if function is not algebra.zero}
        # Only the awake neurons can be above 0 next. `Wiring.awake` assumes activations in [0, 1]. A pooled
        # one may lie outside, and then everything that it feeds counts as awake.
        outside = (neuron for neuron, function in x.items() if function.low < 0 or function.high > 1)
        awake = wiring.awake(x).union(fed for neuron in outside for fed, _ in self._columns[neuron])
        awake &= self.relevant
        # Each input is a constant, from the bias and the constant neurons, plus a share from those that vary.
        # The ones that vary are mostly the same from one case to the next, so their share is remembered.
        steady = {neuron: function.constant for neuron, function in x.items() if not function.slots}
        constants = wiring.inputs(steady, awake)
        varying = {neuron: function for neuron, function in x.items() if function.slots}
        shares = self._shares.setdefault(tuple(varying.items()), {})
        following = {}
        for neuron in sorted(awake):
            if neuron not in shares:
                row = wiring.rows[neuron]
                sources = sorted(row.keys() & varying.keys())
                shares[neuron] = algebra.sum(tuple([(row[source], x[source]) for source in sources]))
            if (function := self._activation(shares[neuron], constants[neuron])) is not algebra.zero:
                following[neuron] = function
        return following

    def _activate(self, varying: Function, constant: Rational) -> Function:
        """σ of an input. `Wiring` has multiplied the weights by `scale` to make them whole numbers."""
        algebra, scale = self._algebra, self._wiring.scale
        if varying.high + constant <= 0:
            return algebra.zero
        scaled = ((Fraction(1, scale), varying), (Fraction(constant, scale), algebra.one))
        return algebra.clip(algebra.sum(scaled))
