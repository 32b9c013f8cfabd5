"""What the guard passes is exact in any order of summation, and the safe depth is near the truth."""

import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines, words
from tmnn.clip.floats import DTYPES
from tmnn.clip.floats.exactness import safe_depth
from tmnn.clip.floats.terms import Terms


def shuffled_tick(w, b, x, chance):
    """Each sum as a random tree of additions in the type itself."""
    after = []
    for products, bias in zip(w * x, b, strict=True):
        terms = [bias, *products[products != 0]]
        while len(terms) > 1:
            terms.append(terms.pop(chance.randrange(len(terms))) + terms.pop(chance.randrange(len(terms))))
        after.append(min(max(terms[0], 0), 1))
    return np.array(after, w.dtype)


def exact_ticks(net, word, dtype, steps, chance):
    """How many ticks, counting tick 0, equal the exact engine's, and whether all do."""
    matrix, neurons, x = Terms(net, dtype).matrix(), len(net.names), None
    w, b = matrix[:, :neurons], matrix[:, neurons]
    for tick, active in tmnn.trace_neurons(net, word, last=steps):
        truth = [active.get(name, 0) for name in net.names]
        x = np.array(list(map(float, truth)), dtype) if x is None else shuffled_tick(w, b, x, chance)
        if list(map(Fraction, x.tolist())) != truth:
            return tick, False
    return tick + 1, True


@settings(max_examples=25)
@given(machines(most_tapes=1), st.sampled_from(DTYPES), st.booleans(), st.integers(0, 99), st.data())
def test_no_order_rounds_before_the_guard_stops(machine, dtype, edit, seed, data):
    net = data.draw(edited(tmnn.compile(machine))) if edit else tmnn.compile(machine)
    word = data.draw(words(machine, 8))
    result = tmnn.run(net, word, max_steps=20, dtype=dtype)
    ticks, all_exact = exact_ticks(net, word, dtype, 20, random.Random(seed))
    assert all_exact or (result.verdict == "precision" and result.ticks <= ticks)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("symbols", ["1", "1|2|3"])
def test_some_order_rounds_within_three_symbols_of_the_safe_depth(target, dtype, symbols):
    net = tmnn.compile(tmnn.parse_machine(f"go {symbols} -> * R go"), target=target)
    depth, chance = safe_depth(net, dtype), random.Random(0)
    assert exact_ticks(net, "1" * depth, dtype, 100, chance)[1] or depth == 0
    assert not all(exact_ticks(net, "1" * (depth + 3), dtype, 100, chance)[1] for _ in range(10))
