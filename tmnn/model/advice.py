"""Advice is a string of digits that a machine reads once, in order, from a tape of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tmnn.diagnostics import TmnnError, counted, listed, quoted
from tmnn.model.tapes import Result, Stacks, Stop, nfc


class Advice(NamedTuple):
    """A machine's advice tape, counting from 1, and the digits on it unless others are given."""

    tape: int
    digits: str = ""


def advice_stack(tape: int) -> int:
    """The number of the right stack of this tape. Tapes count from 1, and stacks from 0."""
    return 2 * tape - 1


def with_digits(stacks: Stacks, tape: int, digits: str) -> Stacks:
    stack = advice_stack(tape)
    return (*stacks[:stack], digits, *stacks[stack + 1 :])


def digits_in(text: str) -> str:
    """The text in normal form, without its white space."""
    return "".join(nfc(text).split())


def first_stranger(digits: str, alphabet: Sequence[str]) -> int | None:
    """Where the first digit stands that is not a symbol, or is the blank, which would end the advice."""
    return min(map(digits.index, set(digits).difference(alphabet[1:])), default=None)


def require_digits(digits: str, alphabet: Sequence[str]) -> None:
    if (at := first_stranger(digits, alphabet)) is not None:
        message = f"{quoted(digits[at])}, digit {at + 1:,} of the advice, cannot be advice"
        raise TmnnError(message, f"the digits may be {listed(alphabet[1:])}")


def with_advice_counted(result: Result, stacks: Stacks, tape: int, digits: str) -> Result:
    """The result of a run that began with these digits and ended with these stacks.

    The head only moves on, so the digits that mattered are those up to where it stands.
    """
    unread = len(stacks[advice_stack(tape)].rstrip(result.blank))
    # The head has passed the last digit, so the result may depend on digits that were not given.
    if not unread:
        error = f"the advice ran out after {counted(len(digits), 'digit')}"
        return replace(result, verdict=Stop.ADVICE, tapes=(), error=error, advice_digits=len(digits))
    # The digit under the head is among the `unread`, but it may have mattered.
    used = max(0, len(digits) - unread + 1)
    tapes = (*result.tapes[: tape - 1], digits[:used], *result.tapes[tape:])
    return replace(result, tapes=tapes, advice_digits=used)
