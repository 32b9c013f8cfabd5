"""Exact numbers as text, however long they are."""

from decimal import Decimal

_LONGEST_DENOMINATOR = 10**7


def exact(numerator: int, denominator: int) -> str:
    # `str` refuses an integer of more than 4,300 digits, and `Decimal` does not.
    return f"{Decimal(numerator)}" if denominator == 1 else f"{Decimal(numerator)}/{Decimal(denominator)}"


def short(numerator: int, denominator: int) -> str:
    """A fraction if it is brief, or else marked as rounded."""
    if max(abs(numerator), denominator) < _LONGEST_DENOMINATOR:
        return exact(numerator, denominator)
    dropped = max(0, min(numerator.bit_length(), denominator.bit_length()) - 64)
    return f"≈{Decimal(numerator >> dropped) / Decimal(denominator >> dropped):.7g}"
