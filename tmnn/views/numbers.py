"""Exact numbers are written out here, however long they are."""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

_LONGEST_DENOMINATOR = 10**7
_BITS_CONVERTED_AT_ONCE = 2**13
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)
_ROUGH = Context(prec=20, Emax=MAX_EMAX, Emin=MIN_EMIN)


def exact(numerator: int, denominator: int) -> str:
    # `str` refuses an integer of more than 4,300 digits, and `Decimal` does not.
    return f"{_decimal(numerator)}" + ("" if denominator == 1 else f"/{_decimal(denominator)}")


def short(numerator: int, denominator: int) -> str:
    """A fraction if it is brief, or else marked as rounded."""
    if max(abs(numerator), denominator) < _LONGEST_DENOMINATOR:
        return exact(numerator, denominator)
    quotient = _ROUGH.divide(_rounded(numerator), _rounded(denominator))
    return f"≈{Decimal(f'{quotient:.6e}'):g}"  # seven digits, even where the last are zeros


def _decimal(number: int) -> Decimal:
    """Convert the high and the low half apart, since `Decimal(number)` takes quadratic time."""
    if number.bit_length() <= _BITS_CONVERTED_AT_ONCE:
        return Decimal(number)
    half = number.bit_length() // 2
    high, low = number >> half, number & ((1 << half) - 1)
    return _EXACT.fma(_decimal(high), _EXACT.power(2, half), _decimal(low))


def _rounded(number: int) -> Decimal:
    dropped = max(0, number.bit_length() - 64)
    return _ROUGH.multiply(number >> dropped, _ROUGH.power(2, dropped))
