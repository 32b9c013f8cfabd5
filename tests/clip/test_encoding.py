from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tmnn.clip.encoding import Encoding, lowest_terms, numerators
from tmnn.model.tapes import UndecodableError


@given(st.sampled_from([4, 5, 8, 10, 64]), st.text("_ab", max_size=12), st.sampled_from([0, 1]))
def test_a_stack_is_its_digits_after_the_point(base, symbols, stack):
    encoding = Encoding(base, {"_": (1, 1), "a": (1, 3), "b": (3, 2)}, "_")
    order = 1 if stack else -1  # a left stack meets each code from its far end
    digits = [digit for symbol in symbols for digit in encoding.codes[symbol][::order]]
    (value,), denominator = numerators([encoding.digits(symbols, stack)], base)

    assert Fraction(value, denominator) == sum(Fraction(d, base**i) for i, d in enumerate(digits, 1))
    assert encoding.decode(value, denominator, stack) == symbols


@pytest.mark.parametrize("base", [4, 10])
@pytest.mark.parametrize("value", ["1/3", "1", "3/2", "-1/4", "1/2", "1/64"])
def test_a_value_that_is_no_stack_is_refused(base, value):
    with pytest.raises(UndecodableError):
        Encoding(base, {"_": (1,), "1": (3,)}, "_").decode(*Fraction(value).as_integer_ratio(), 1)


@given(st.integers(), st.integers(min_value=1), st.integers(0, 80))
def test_lowest_terms(numerator, denominator, twos):
    denominator <<= twos
    assert lowest_terms(numerator, denominator) == Fraction(numerator, denominator).as_integer_ratio()
