"""Functions of bits as reduced ordered binary decision diagrams (BDDs), and a circuit's tick on those.

A function is a number, and equal functions are the same number. So one tick on functions of all the cells
stands for that tick on every tape at once, and comparing two results is comparing two numbers.

A function also stands for the set of assignments *where* it is true. The circuit is x ← [K·x + L·u + c ≥ 1],
where x has a bit for each neuron, and u one for each input *line*. A *tick* is one such update. `BitCircuit`
(see `margin`) has K's entries as `rows`, `columns` and `values`, L as `feeds`, and c as `constants`.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from tmnn.checking.provable import Deadline, UnprovedError
from tmnn.stock.cells import Indices
from tmnn.stock.robust.margin import BitCircuit

FALSE, TRUE = 0, 1
_MOST_REMEMBERED, _CHECKED_EVERY = 4_000_000, 2**12


class Bdds:
    """A store of BDDs, with the Boolean operations on them. It gives up once the `deadline` has passed.

    Later variables are tested first, so the variables that many functions share should be made first.
    """

    def __init__(self, deadline: Deadline) -> None:
        """Start with only the two constant functions, FALSE and TRUE, which test the variable -1."""
        self.deadline = deadline
        # Each node is its variable, and the functions where that is 1 and where it is 0.
        self._nodes = [(-1, FALSE, FALSE), (-1, TRUE, TRUE)]
        # `_numbers` gives each node's index in `_nodes`, and `_ite_results` is the cache of `if_then_else`.
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._ite_results: dict[tuple[int, int, int], int] = {}

    def variable(self) -> int:
        """A new variable, as the function that is true just where it is 1."""
        # A variable has the number of its own node, which is greater than every earlier variable's.
        return self._node(len(self._nodes), TRUE, FALSE)

    def one_of(self, count: int) -> list[int]:
        """`count` functions of new variables, which together stand for a free choice of one of `count` cases.

        Under any assignment exactly one is true, and each is true under some. For 3 they are a∧b, a∧¬b and
        ¬a. It starts with one case that is always true, and each new variable splits as many cases in two as
        are needed.
        """
        cases = [TRUE]
        while len(cases) < count:
            variable, split = self.variable(), min(len(cases), count - len(cases))
            cases[:split] = [half for case in cases[:split] for half in self.split(case, variable)]
        return cases

    def if_then_else(self, condition: int, then: int, otherwise: int) -> int:
        """The function that is `then` where the condition holds, and `otherwise` elsewhere.

        All other operations follow from this one. It recurses on both values of the latest variable that any
        of the three tests, and remembers its results.
        """
        # FALSE and TRUE are 0 and 1, so the first test is for a constant condition.
        if condition <= TRUE or then == otherwise:
            return then if condition else otherwise
        if (then, otherwise) == (TRUE, FALSE):
            return condition
        key = condition, then, otherwise
        if (known := self._ite_results.get(key)) is None:
            top = max(self._nodes[function][0] for function in key)
            # Each function gives its two branches on the variable `top`, or itself twice if it lacks that.
            sides = [self._nodes[f][1:] if self._nodes[f][0] == top else (f, f) for f in key]
            high, low = (self.if_then_else(*side) for side in zip(*sides, strict=True))
            known = self._ite_results[key] = self._node(top, high, low)
            if len(self._ite_results) % _CHECKED_EVERY == 0:
                self.deadline.enforce()
                if len(self._ite_results) > _MOST_REMEMBERED:
                    raise UnprovedError("it needs too much memory")
        return known

    def negation(self, function: int) -> int:
        return self.if_then_else(function, FALSE, TRUE)

    def both(self, one: int, other: int) -> int:
        return self.if_then_else(one, other, FALSE)

    def either(self, one: int, other: int) -> int:
        return self.if_then_else(one, TRUE, other)

    def split(self, where: int, condition: int) -> tuple[int, int]:
        """The part of `where` in which the condition holds, and the rest of it."""
        return self.both(condition, where), self.if_then_else(condition, FALSE, where)

    def any(self, functions: Iterable[int]) -> int:
        return reduce(self.either, functions, FALSE)

    def all(self, functions: Iterable[int]) -> int:
        return reduce(self.both, functions, TRUE)

    def differ(self, one: int, other: int) -> int:
        """The exclusive or, which is true just where the two functions differ."""
        return FALSE if one == other else self.if_then_else(one, self.negation(other), other)

    def threshold(self, needed: int, terms: Sequence[tuple[int, int]]) -> int:
        """Where the weights of the true terms add up to at least `needed`.

        A term is a weight and a function. The terms are added one at a time, and `least` and `most` bound
        what the remaining ones can still add.
        """
        least, most = sum(min(weight, 0) for weight, _ in terms), sum(max(weight, 0) for weight, _ in terms)
        # This maps each sum that the terms so far can have to the function that is true where they have it.
        partial = {0: TRUE}
        for weight, function in terms:
            least, most = least - min(weight, 0), most - max(weight, 0)
            following: dict[int, int] = {}
            for so_far, where in partial.items():
                for added, part in zip((weight, 0), self.split(where, function), strict=True):
                    # A sum that must fall short, whatever follows, is dropped. All sums that are sure to
                    # reach `needed` share one key.
                    if part and so_far + added + most >= needed:
                        key = min(so_far + added, needed - least)
                        following[key] = self.either(following.get(key, FALSE), part)
            partial = following
        return self.any(where for so_far, where in partial.items() if so_far >= needed)

    def _node(self, variable: int, high: int, low: int) -> int:
        """The function that is `high` where the variable is 1, and else `low`. Equal nodes get one number."""
        if high == low:
            return high
        if (node := (variable, high, low)) not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]


def circuit_tick(circuit: BitCircuit, bdds: Bdds, x: Indices, lines: Sequence[int] = ()) -> Indices:
    """One tick of a circuit in which each neuron is a function, and not a plain bit.

    `x` has the number of each neuron's function, and so has the result. `lines` has a function for each input
    line, of which exactly one is true, or is empty if no line is on. A neuron comes on where its inputs add
    up to `needed`. Those that come out constant or as a plain copy are found in numpy, and only the rest need
    `threshold`.
    """
    bdds.deadline.enforce()
    rows, weights, inputs = circuit.rows, circuit.values, x[circuit.columns]
    # Inputs that are constant go into `needed`, and the next line keeps only those that vary.
    needed = 1 - circuit.constants - np.bincount(rows, weights * (inputs == TRUE), len(x))
    rows, weights, inputs = (each[inputs > TRUE] for each in (rows, weights, inputs))
    # `least` and `most` bound what those can add to each neuron, as the `_fed` pair does for the lines.
    least, most = (np.bincount(rows, side(weights, 0), len(x)) for side in (np.minimum, np.maximum))
    feeds = circuit.feeds if lines else np.zeros((len(x), 1), np.int64)
    least_fed, most_fed = feeds.min(axis=1), feeds.max(axis=1)
    following: Indices = (least + least_fed >= needed).astype(np.int64)
    unsettled = (least + least_fed < needed) & (needed <= most + most_fed)
    # Most neurons are settled by their constant inputs, or copy their only other one whichever line is true.
    copies = (np.bincount(rows, minlength=len(x)) == 1) & (most_fed < needed) & (needed <= most + least_fed)
    following[rows[copies[rows]]] = inputs[copies[rows]]
    for neuron in np.flatnonzero(unsettled & ~copies):
        # `rows` is sorted, so this neuron's incoming edges lie side by side.
        edges = slice(*np.searchsorted(rows, [neuron, neuron + 1]))
        fed = [(weight, line) for weight, line in zip(feeds[neuron].tolist(), lines, strict=False) if weight]
        terms = zip(weights[edges].tolist(), inputs[edges].tolist(), strict=True)
        following[neuron] = bdds.threshold(int(needed[neuron]), [*terms, *fed])
    return following
