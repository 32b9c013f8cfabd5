"""A stack's content gives its value, and the value gives back the content, even if both are partly unknown.

The content is a list of items, each a fixed symbol or a place of the stacks as they were. Its value is a
form. An item at position i adds shrinkⁱ times its symbol's value, so the size of a table tells where its
place has gone, and the constant spells the fixed symbols.
"""

from collections.abc import Mapping
from functools import cache
from threading import local
from typing import NamedTuple

from tmnn.clip.encoding import Encoding
from tmnn.clip.lifting.forms import Domain, Form, Forms, LiftingError, Lookup, SplitError
from tmnn.clip.network import ClipNet
from tmnn.kernel.transitions import BLANK, EMPTY, Numbering, Place, SymbolOrPlace
from tmnn.model.tapes import UndecodableError, stack_names

# What a transition has found out about the places so far. Any other place may hold anything.
Reads = Mapping[Place, Domain]

# Up to these sizes, which come to some megabytes, a codec is kept for the next net.
_MOST_NEURONS_SHARING, _MOST_NUMBERS_KEPT = 200, 500_000
_latest = local()


class Content(NamedTuple):
    """A stack's content, top first. `has_tail` says that the stack's old tail lies below the items.

    A place can be there as a copy, which is a blank if it was EMPTY, or as it was, which then adds nothing to
    the value. The positions in `copied` are surely of the first kind, and those in `kept` of the second.
    """

    items: list[SymbolOrPlace]
    has_tail: bool
    copied: set[int]
    kept: set[int]


class StackCodec:
    """Turns contents into values and back. No stack's value has more than `deepest` items.

    `chunked` says that there are memory modules. Nothing here depends on a net's weights.
    """

    def __init__(self, encoding: Encoding, tapes: int, chunked: bool, unit: int, deepest: int) -> None:
        self._encoding, self._tapes, self._chunked, self._deepest = encoding, tapes, chunked, deepest
        self.forms = forms = Forms(unit, bits=encoding.is_bits)
        self.numbering = Numbering(encoding.alphabet)
        self._shrink = encoding.shrink.denominator
        self._tail_factors = [forms.unit // self._shrink**items for items in range(deepest + 1)]
        self._table = cache(self._tabulate)
        self._position = cache(self._find_position)
        self._symbols = cache(self._decode)
        self.value = cache(self._value)

    def _tabulate(self, stack: int, position: int, *, copied: bool) -> list[int]:
        """What each symbol adds to the stack's value at this position."""
        scale = self.forms.unit // self._shrink ** (position + 1)
        codes = (self._encoding.value(symbol, stack) for symbol in self.numbering.symbols)
        values = [code.numerator * (self._shrink // code.denominator) * scale for code in codes]
        if self._encoding.is_bits:
            # No stack holds a blank. Its entry copies that of a real symbol, so that it plays no part.
            values[BLANK] = values[BLANK + 1]
        return values if copied else [0, *values[BLANK:]]

    def _value(self, stack: int, depths: range) -> Form:
        """The value of a stack from one place down, or with memory modules a chunk filled with blanks."""
        tables = {
            Place(stack, depth): self._table(stack, position, copied=self._chunked)
            for position, depth in enumerate(depths)
        }
        tail = 0 if self._chunked else self.forms.unit // self._shrink ** len(depths)
        return self.forms.make(0, tables, [(stack, tail)])

    def content(self, form: Form, stack: int, reads: Reads) -> Content:
        """The content that has this value on this stack."""
        self.forms.require_closed(form)
        sample, variation = form
        if any(owner != stack or factor not in self._tail_factors for owner, factor in variation.tails):
            raise self.not_a_stack(stack)
        placed = []
        for lookup in variation.lookups:
            domain = reads.get(lookup.place)
            if (found := self._position(lookup, stack, domain)) is None:
                raise SplitError(lookup.place, lookup.values)
            symbol = max(domain) if domain else len(lookup.values) - 1
            sample += lookup.values[symbol]
            placed.append((lookup, symbol, *found))

        # With some real symbol at each place, the value must spell a string with it in the right position.
        symbols = self._symbols(sample, stack)
        content = Content(list(symbols or ()), bool(variation.tails), set(), set())
        for lookup, symbol, position, kinds in placed:
            if content.items[position : position + 1] != [symbol]:
                raise SplitError(lookup.place, lookup.values)
            content.items[position] = lookup.place
            if len(kinds) == 1:
                (content.copied if True in kinds else content.kept).add(position)
        if symbols is None or variation.tails not in ((), ((stack, self._tail_factors[len(symbols)]),)):
            raise self.not_a_stack(stack)
        return content

    def not_a_stack(self, stack: int) -> LiftingError:
        """What to raise when a stack's value stands for no content."""
        return LiftingError(f"the stack `{stack_names(self._tapes)[stack]}` holds no string of symbols")

    def _find_position(
        self, lookup: Lookup, stack: int, domain: Domain | None
    ) -> tuple[int, set[bool]] | None:
        """Where on the stack this table would put its place, and whether as a copy, as it was, or either."""
        for position in range(self._deepest):
            kinds = set()
            # A copy of EMPTY would be a blank, which cannot lie on a stack of bits.
            may_be_copy = not self._encoding.is_bits or (domain is not None and EMPTY not in domain)
            for copied in (True, False) if may_be_copy else (False,):
                form = self.forms.make(0, {lookup.place: self._table(stack, position, copied=copied)})
                form = self.forms.narrowed(form, lookup.place, domain) if domain else form
                if form[1].lookups == (lookup,):
                    kinds.add(copied)
            if kinds:
                return position, kinds
        return None

    def _decode(self, value: int, stack: int) -> tuple[int, ...] | None:
        """The numbers of the symbols that have exactly this value on this stack, if any do."""
        encoding, unit = self._encoding, self.forms.unit
        try:
            symbols = encoding.decode(value, unit, stack)
        except UndecodableError:
            return None
        # Decoding completes a last code that is cut short, which would change the value.
        if len(symbols) > self._deepest or encoding.value(symbols, stack) * unit != value:
            return None
        return tuple(map(self.numbering.numbers.__getitem__, symbols))

    def split_on_empty(self, place: Place) -> SplitError:
        """What to raise to learn only whether a place is EMPTY."""
        return SplitError(place, [symbol == EMPTY for symbol in range(len(self.numbering.symbols))])


def codec_for(net: ClipNet, unit: int, deepest: int) -> StackCodec:
    """A codec for this net. Small nets of one shape need much the same forms, so they share the latest one.

    Each thread has its own, since two of them could otherwise make two objects of one table.
    """
    shape = net.encoding, net.tapes, net.memory is not None, unit, deepest
    if len(net.names) > _MOST_NEURONS_SHARING:
        return StackCodec(*shape)
    if getattr(_latest, "shape", None) != shape or _latest.codec.forms.numbers > _MOST_NUMBERS_KEPT:
        _latest.shape, _latest.codec = shape, StackCodec(*shape)
    codec: StackCodec = _latest.codec
    return codec
