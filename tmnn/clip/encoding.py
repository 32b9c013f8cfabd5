"""A stack is one number: the digits d1 d2 ..., top first, have the value d1/base + d2/base² + ...

Digits travel as strings with one character, `chr(digit)`, for each. Values stay pairs of integers:
`Fraction` takes a greatest common divisor at every turn, which is quadratic on a deep stack. For the same
reason, a tick's `Activations` share one denominator, and are put in lowest terms only when they are shown.

Stacks are numbered from 0, two for each tape. The even one is the *left* stack, with the cells left of the
head, and the odd one is the *right* stack, with the head's cell on top. A *tick* is one update of all
neurons. A *memory module* stores the deep part of a stack outside the net, in *chunks* of a few symbols (see
`ports`).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from math import gcd, lcm
from typing import NamedTuple

from tmnn import limits
from tmnn.diagnostics import TmnnError, quoted
from tmnn.model.tapes import UndecodableError, is_left, is_symbol

Rational = int | Fraction

ZERO_DIGIT = chr(0)
_CHUNKS_KEPT = 2**16


@dataclass(frozen=True)
class Encoding:
    """How symbols are written as digits. `codes` has each symbol's digits, from left to right on the tape."""

    base: int
    codes: Mapping[str, tuple[int, ...]]
    blank: str

    def __post_init__(self) -> None:
        """Refuse a base or codes with which a stack's value could not be read back as symbols."""
        limits.BASE.enforce(self.base)
        limits.SYMBOLS.enforce(len(self.codes))
        if self.base < 2:
            raise TmnnError("`base` must be at least 2")
        if self.blank not in self.codes:
            raise TmnnError(f"the blank {quoted(self.blank)} has no code")
        limits.CODE_DIGITS.enforce(self.width)
        for symbol, code in self.codes.items():
            if not is_symbol(symbol):
                raise TmnnError(f"{quoted(symbol)} in `codes` cannot be a symbol")
            if not code or len(code) != self.width or not all(0 <= digit < self.base for digit in code):
                raise TmnnError(f"the code of {quoted(symbol)} is not as long as the others, in this base")
        if len(set(self.codes.values())) < len(self.codes):
            raise TmnnError("two symbols have the same code")

    @property
    def width(self) -> int:
        return len(self.codes[self.blank])

    @cached_property
    def is_bits(self) -> bool:
        """Whether the stacks hold only bits. The blank is then no symbol, but what an empty stack shows."""
        return self == BIT_ENCODING

    @cached_property
    def shows_depth(self) -> bool:
        """Whether a value shows where its stack ends, because nothing on a stack has the digit 0."""
        return self.is_bits or all(map(all, self.codes.values()))

    @cached_property
    def blank_is_zero(self) -> bool:
        """Whether a blank adds nothing to a value. A stack is then endless, with blanks below the rest."""
        return not (self.is_bits or any(self.codes[self.blank]))

    @cached_property
    def ceiling(self) -> int | Fraction:
        """No stack's value is above this. With zeros for blanks, a net relies on the gap up to 1."""
        return Fraction(max(map(max, self.codes.values())), self.base - 1) if self.blank_is_zero else 1

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        return (self.blank, *sorted(set(self.codes) - {self.blank}))

    @property
    def shrink(self) -> Fraction:
        """What pushing a symbol multiplies the rest of a stack by."""
        return Fraction(1, self.base**self.width)

    def value(self, symbols: str, stack: int) -> Fraction:
        """The value of this stack when it holds these symbols, top first."""
        digits = self.digits(symbols, stack)
        return Fraction(whole_number(digits, self.base), self.base ** len(digits))

    def digits(self, symbols: str, stack: int) -> str:
        """The digits of these symbols on this stack. A left stack has each symbol's code reversed."""
        return "".join(map(self._digits[is_left(stack)].__getitem__, symbols))

    def decode(self, numerator: int, denominator: int, stack: int) -> str:
        """The symbols, top first, of the stack whose value is numerator / denominator.

        `stack` is that stack's number, which says whether the codes lie reversed on it.
        """
        digits = expansion(numerator, denominator, self.base)
        if digits is None:
            raise UndecodableError("its value is not a finite string of digits")
        left, width = is_left(stack), self.width
        # A value does not show trailing zeros, so the last code may be short. The end of the blank's code
        # completes it, which is those zeros if `blank_is_zero`.
        if cut := len(digits) % width:
            digits += self._digits[left][self.blank][cut:]
        if self.is_bits and ZERO_DIGIT in digits:
            raise UndecodableError("no bit has the digit 0")
        codes = digits if width == 1 else [digits[at : at + width] for at in range(0, len(digits), width)]
        try:
            return "".join(map(self._symbols[left].__getitem__, codes))
        except KeyError as error:
            raise UndecodableError(f"no symbol has the digits {list(map(ord, error.args[0]))}") from None

    # The chunks of a memory module repeat, so each is worked out only once.
    chunk_value, decode_chunk = lru_cache(_CHUNKS_KEPT)(value), lru_cache(_CHUNKS_KEPT)(decode)

    def __hash__(self) -> int:
        return self.base

    @cached_property
    def _digits(self) -> list[dict[str, str]]:
        """For a right stack, then for a left one, which meets each code from its far end."""
        forward = {symbol: "".join(map(chr, code)) for symbol, code in self.codes.items()}
        return [forward, {symbol: digits[::-1] for symbol, digits in forward.items()}]

    @cached_property
    def _symbols(self) -> list[dict[str, str]]:
        """The inverse of `_digits`: each symbol by its digits, for a right stack and then a left one."""
        return [{digits: symbol for symbol, digits in side.items()} for side in self._digits]


BIT_ENCODING = Encoding(4, {"_": (0,), "0": (1,), "1": (3,)}, "_")


def numerators(stacks: list[str], base: int) -> tuple[list[int], int]:
    """The values of these strings of digits, as numerators over one denominator.

    In base 4, the digits 1 3 and the digit 3 give ([7, 12], 16).
    """
    depth = max(map(len, stacks), default=0)
    padded = [digits.ljust(depth, ZERO_DIGIT) if digits else "" for digits in stacks]
    # The denominator, base to the power of `depth`, is the digit 1 followed by so many zeros.
    return [whole_number(digits, base) for digits in padded], whole_number("\1" + ZERO_DIGIT * depth, base)


def whole_number(digits: str, base: int) -> int:
    """The digits read as an integer, in linear time if the base is a power of two."""
    if base.bit_count() == 1:
        return int(digits.translate(_bits_of_digit(base)) or "0", 2)
    number = 0
    for digit in digits:
        number = number * base + ord(digit)
    return number


def expansion(numerator: int, denominator: int, base: int) -> str | None:
    """The fraction's digits after the point, or None if they never end or it is outside [0, 1)."""
    if not 0 <= numerator < denominator:
        return None
    numerator, denominator = lowest_terms(numerator, denominator)
    if base.bit_count() > 1:
        return _long_division(numerator, denominator, base)
    if denominator.bit_count() > 1:
        return None
    # The base and the denominator are powers of 2, so each digit is `size` of the numerator's `length` bits.
    size, length = base.bit_length() - 1, denominator.bit_length() - 1
    bits = f"{numerator:b}".zfill(length) + "0" * (-length % size)
    digit_of = _digit_of_bits(base)
    return "".join([digit_of[bits[at : at + size]] for at in range(0, length, size)])


def lowest_terms(numerator: int, denominator: int) -> tuple[int, int]:
    """Reduce a fraction, in linear time if the denominator is mostly a power of two."""
    if not numerator:
        return 0, 1
    # The common factors of 2 are shifted out, so only the denominator's odd part needs a `gcd`.
    twos = trailing_zeros(denominator)
    odd = gcd(numerator, denominator >> twos)
    twos = min(twos, trailing_zeros(numerator))
    return (numerator >> twos) // odd, (denominator >> twos) // odd


def trailing_zeros(number: int) -> int:
    """How many times 2 divides a number other than 0. `number & -number` is its lowest set bit."""
    return (number & -number).bit_length() - 1


def _long_division(numerator: int, denominator: int, base: int) -> str | None:
    """The digits of a fraction in any base, or None if they never end."""
    digits: list[str] = []
    while numerator:
        if len(digits) > denominator.bit_length():  # an expansion that ends has done so by now
            return None
        digit, numerator = divmod(numerator * base, denominator)
        digits.append(chr(digit))
    return "".join(digits)


@cache
def _bits_of_digit(base: int) -> list[str]:
    """Each digit written in binary, for a base that is a power of 2."""
    return [f"{digit:b}".zfill(base.bit_length() - 1) for digit in range(base)]


@cache
def _digit_of_bits(base: int) -> dict[str, str]:
    return {bits: chr(digit) for digit, bits in enumerate(_bits_of_digit(base))}


class Activations(NamedTuple):
    """The exact state of a net at one tick. Neuron n has the value `numerators[n] / denominator`.

    Neurons that are 0 are left out. `stored` has the chunks in each memory module, oldest first. If only the
    tops of the stacks were asked for, `omitted` has, for each stack, how many deeper symbols were left out.
    """

    numerators: dict[int, int]
    denominator: int
    stored: tuple[tuple[Rational, ...], ...] = ()
    omitted: tuple[int, ...] = ()

    def sum(self, neurons: Iterable[int]) -> int:
        """The numerator of the sum of these neurons, over `denominator`."""
        return sum([self.numerators.get(neuron, 0) for neuron in neurons])

    def is_one(self, neuron: int) -> bool:
        return self.numerators.get(neuron) == self.denominator

    def beside(self, other: "Activations") -> "Activations":
        """These together with the activations of other neurons."""
        ours = {neuron: value * other.denominator for neuron, value in self.numerators.items()}
        theirs = {neuron: value * self.denominator for neuron, value in other.numerators.items()}
        return Activations(ours | theirs, self.denominator * other.denominator)

    def ratios(self) -> dict[int, tuple[int, int]]:
        """Each value in lowest terms, in the neurons' order."""
        ordered = sorted(self.numerators.items())
        return {neuron: lowest_terms(numerator, self.denominator) for neuron, numerator in ordered}


def combine(small: Mapping[int, Rational], deep: Mapping[int, int], denominator: int) -> Activations:
    """Merge two mappings from neurons to values into one `Activations`.

    `small` has ordinary fractions. `deep` has numerators over `denominator`, which may be huge, as for a deep
    stack. Where both have a neuron, `deep` wins.
    """
    common = lcm(*{value.denominator for value in small.values()})
    values = {n: value.numerator * (common // value.denominator) * denominator for n, value in small.items()}
    values.update({neuron: numerator * common for neuron, numerator in deep.items()})
    return Activations({neuron: value for neuron, value in values.items() if value}, common * denominator)
