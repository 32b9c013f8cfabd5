"""On a stack each symbol is one digit: symbol number a is 2a + 1, in a base that is a power of two.

Outside a stack a symbol is a thermometer, whose bit j says that its number is at least j. Its digit, and
any test of it, are then linear in the bits.
"""

from collections.abc import Sequence
from itertools import pairwise

from tmnn.levels.encoding import Encoding
from tmnn.lowering.circuit import ONE, ZERO, Linear, gate, total


class Digits:
    def __init__(self, alphabet: Sequence[str]) -> None:
        self.place = {symbol: place for place, symbol in enumerate(alphabet)}
        self.base: int = max(4, 2 ** (2 * len(alphabet) - 1).bit_length())
        self.encoding = Encoding(self.base, {symbol: (self.of(symbol),) for symbol in alphabet}, alphabet[0])

    def of(self, symbol: str) -> int:
        return 2 * self.place[symbol] + 1

    def is_among(self, bits: Sequence[Linear], symbols: frozenset[str]) -> Linear:
        at_least, places = [ONE, *bits, ZERO], sorted(self.place[symbol] for symbol in symbols)
        return total(at_least[place] - at_least[place + 1] for place in places)

    def describe(self, reads: Sequence[frozenset[str]]) -> str:
        shown = ("*" if len(symbols) == len(self.place) else "|".join(sorted(symbols)) for symbols in reads)
        return ",".join(shown)


def one_hot(at_least: Sequence[Linear]) -> list[Linear]:
    """For each bit of a thermometer, whether it is the last that is 1."""
    return [bit - above for bit, above in pairwise([*at_least, ZERO])]


def all_of(tests: Sequence[Linear], *, when: Linear) -> Linear:
    """1 if `when` and every test are 1. Only `when` can lift it above 0, so engines skip it until then."""
    passed = total(tests) - (len(tests) - 1)
    return gate(passed, when=when, ceiling=passed.ceiling)
