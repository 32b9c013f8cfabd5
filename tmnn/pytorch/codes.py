"""Symbols into a stack's value, and any value back into the nearest symbols, for whole arrays at once.

Take a symbol's digits together as one whole number, its *code*, below a *radix*. A stack whose top has the
code c then has the value (c + rest) / radix, where the rest is the value of the stack below it. In base 8
with the codes 1, 3 and 5 the rest is at most 5/7, so 8 times a value lies in 1 to 1.71, 3 to 3.71 or 5 to
5.71, or is 0 for an empty stack. A value that noise has put into a gap is read as the nearer side.
"""

from typing import NamedTuple

import numpy as np

from tmnn.diagnostics import TmnnError
from tmnn.floats.terms import Array
from tmnn.levels.encoding import Encoding, whole_number

# In place of a symbol's id, past the end of a stack.
NO_SYMBOL = -1
# No float64 has a bit this far after the point, so deeper symbols do not change a value.
_DEEPEST = 1_075
_LARGEST_RADIX = 2**52


class Nearest(NamedTuple):
    """For each value, the ids of its symbols from the top, and how far it lies above their own value."""

    ids: Array
    errors: Array


class Codes:
    """Left and right stacks have codes of their own, since they meet a symbol's digits in opposite orders."""

    def __init__(self, encoding: Encoding, stack: int) -> None:
        if encoding.base**encoding.width > _LARGEST_RADIX:
            raise TmnnError("no float can hold even one of this net's symbols", "`tmnn run` is exact")
        self.radix = float(encoding.base**encoding.width)
        digits = (encoding.digits(symbol, stack) for symbol in encoding.alphabet)
        self.of_id = np.array([whole_number(each, encoding.base) for each in digits], np.float64)

        # The choices at each depth, in rising order. The code 0 ends the stack, unless a symbol has it.
        self._ids = np.argsort(self.of_id)
        self._codes = self.of_id[self._ids]
        highest = self._codes + self._codes[-1] / (self.radix - 1)
        if self._codes[0]:
            self._ids = np.append(NO_SYMBOL, self._ids)
            self._codes, highest = np.append(0, self._codes), np.append(0, highest)
        self._borders = (highest[:-1] + self._codes[1:]) / 2

    def values(self, ids: Array, present: Array | None = None) -> Array:
        """The value of the stacks along the last axis, top first. Only symbols that are `present` count."""
        codes = self.of_id.take(ids[..., :_DEEPEST])
        if present is not None:
            codes *= present[..., :_DEEPEST]
        return np.asarray(codes @ self.radix ** -np.arange(1.0, codes.shape[-1] + 1))

    def nearest(self, values: Array, depth: int) -> Nearest:
        """Read each of a list of values, down to this depth at the most."""
        ids = np.full((len(values), depth), NO_SYMBOL, np.int16)
        rest, going = values.copy(), values != 0
        for place in range(depth):
            scale = self.radix ** (place + 1)
            choices = np.searchsorted(self._borders, rest * scale, side="right")
            going &= (self._ids[choices] != NO_SYMBOL) & (rest != 0)
            ids[going, place] = self._ids[choices[going]]
            rest -= going * self._codes[choices] / scale
        return Nearest(ids, rest)
