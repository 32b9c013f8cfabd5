"""Converting between the symbols on a stack and the value of its neuron, when both are partly unknown.

A stack's *content* is a list of items, top first. An item is a fixed symbol, or a `Place` (a stack and a
depth), which stands for whatever symbol lay there when the transition began. EMPTY is what a place below the
bottom of a stack holds.

The *value* is a `Form`: a constant, plus a table over the symbols of each place, plus a multiple of the
*tail*, which is the value of the deeper rest of the stack. A push multiplies a value by `shrink`, so an item
at position i adds shrinkⁱ times its symbol's value. So the scale of a table tells at which position its place
now lies, and the digits of the constant are the fixed symbols. Values are integers, in which `unit` stands
for 1.

A table (`Lookup`) is indexed by symbol number: EMPTY is 0, BLANK is 1, and the others follow. `SplitError`
asks the caller for a case split on the symbol at a place (see `forms`). Stacks of *bits* hold no blanks. With
*memory modules*, a stack is stored in *chunks* of a few symbols (see `clip.ports`).
"""

from collections.abc import Mapping
from functools import cache
from threading import local

from tmnn.clip.encoding import Encoding
from tmnn.clip.lifting.forms import Domain, Form, Forms, LiftingError, Lookup, SplitError
from tmnn.clip.network import ClipNet
from tmnn.kernel.transitions import BLANK, EMPTY, Numbering, Place, SymbolOrPlace
from tmnn.model.tapes import UndecodableError, stack_names

# For each place that a transition has read, the symbols that it may hold. Any other place may hold anything.
Reads = Mapping[Place, Domain]

# Up to these sizes, which come to some megabytes, a codec is kept for the next net.
_MOST_NEURONS_SHARING, _MOST_NUMBERS_KEPT = 200, 500_000
_latest = local()


# An item of a content, and whether it is `copied`. A place can be there as a copy, which is a blank if it was
# EMPTY, or as it was, which then adds nothing to the value. It is None where that makes no difference.
Item = tuple[SymbolOrPlace, bool | None]


class StackCodec:
    """Turns contents into values and back. No stack's value has more than `deepest` items.

    `chunked` says that there are memory modules. Nothing here depends on a net's weights.
    """

    def __init__(self, encoding: Encoding, tapes: int, chunked: bool, unit: int, deepest: int) -> None:
        """`unit` is the integer that stands for 1. The methods that are called most are cached here."""
        self._encoding, self._tapes, self._deepest = encoding, tapes, deepest
        self.forms = Forms(unit, encoding.ceiling, bits=encoding.is_bits, chunked=chunked)
        self.numbering = Numbering(encoding.alphabet)
        # `_shrink` is the whole number by which a push divides a stack's value.
        self._shrink = encoding.shrink.denominator
        # Entry n is the factor of a tail that lies below n items.
        self._tail_factors = [unit // self._shrink**items for items in range(deepest + 1)]
        self._table = cache(self._tabulate)
        self._position = cache(self._locate)
        self._symbols = cache(self._decode)
        self.value = cache(self._value)

    def _tabulate(self, stack: int, position: int, *, copied: bool) -> list[int]:
        """A table, by symbol number, of what each symbol adds to the stack's value at this position.

        EMPTY adds as much as a blank if the place was `copied`, and otherwise nothing.
        """
        scale = self.forms.unit // self._shrink ** (position + 1)
        # `numbering.symbols` has the blank in the place of EMPTY, so the table starts out as that for a copy.
        codes = (self._encoding.value(symbol, stack) for symbol in self.numbering.symbols)
        values = [code.numerator * (self._shrink // code.denominator) * scale for code in codes]
        if self._encoding.is_bits:
            # No stack holds a blank. Its entry copies that of a real symbol, so that it plays no part.
            values[BLANK] = values[BLANK + 1]
        # EMPTY is the first entry of a table, and BLANK the second.
        return values if copied else [0, *values[BLANK:]]

    def _value(self, stack: int, depths: range) -> Form:
        """The form for the value of the stack's symbols at these depths, and of the tail below them.

        With memory modules a neuron holds one chunk of fixed size. It then has no tail, and EMPTY counts as a
        blank.
        """
        chunked = self.forms.chunked
        tables = {Place(stack, d): self._table(stack, d - depths.start, copied=chunked) for d in depths}
        return self.forms.make(0, tables, [] if chunked else [(stack, self._tail_factors[len(depths)])])

    def content(self, form: Form, stack: int, reads: Reads) -> list[Item]:
        """The items that have this value on this stack, above any tail: the inverse of `value`.

        It raises `SplitError` if the answer depends on which symbol some place holds, and `LiftingError` if
        the value is that of no stack.
        """
        # This asks for a case split if the form may leave [0, 1], as it would then still have to be clipped.
        self.forms.require_closed(form)
        # The `variation` has the form's tables as `lookups`, and its `tails` as pairs (stack, factor).
        sample, variation = form
        if any(owner != stack or factor not in self._tail_factors for owner, factor in variation.tails):
            raise self.not_a_stack(stack)
        # Find the position of each table's place. `sample` starts as the form's constant, and becomes its
        # value with one example symbol at each place. A split puts symbols with equal entries in one case.
        placed = []
        for lookup in variation.lookups:
            domain = reads.get(lookup.place)
            if (found := self._position(lookup, stack, domain)) is None:
                raise SplitError(lookup.place, lookup.values)
            # The example is the last symbol that the place may hold, so it is EMPTY or BLANK only if it must
            # be.
            symbol = max(domain) if domain else len(lookup.values) - 1
            sample += lookup.values[symbol]
            placed.append((lookup, symbol, *found))

        # Decode the sample. Each example symbol must turn up at its position, where its place then replaces
        # it.
        symbols = self._symbols(sample, stack)
        if symbols is not None and variation.tails and self._encoding.blank_is_zero:
            # The blanks just above the tail show only in how deep that lies.
            symbols += (BLANK,) * (self._tail_factors.index(variation.tails[0][1]) - len(symbols))
        items: list[Item] = [(symbol, None) for symbol in symbols or ()]
        for lookup, symbol, position, copied in placed:
            if items[position : position + 1] != [(symbol, None)]:
                raise SplitError(lookup.place, lookup.values)
            items[position] = lookup.place, copied
        # A tail, if there is one, must lie directly below the last symbol.
        if symbols is None or variation.tails not in ((), ((stack, self._tail_factors[len(symbols)]),)):
            raise self.not_a_stack(stack)
        return items

    def not_a_stack(self, stack: int) -> LiftingError:
        """What to raise when a stack's value stands for no content."""
        return LiftingError(f"the stack `{stack_names(self._tapes)[stack]}` holds no string of symbols")

    def _locate(self, lookup: Lookup, stack: int, domain: Domain | None) -> tuple[int, bool | None] | None:
        """The position on the stack at which a place contributes exactly this table, or None.

        It comes with the value of `copied` that gives the table, as in an `Item`. Only the symbols in
        `domain` are compared, so both values may do. Each position is tried in turn.
        """

        def gives_it(position: int, *, copied: bool) -> bool:
            # This is the form with the constant 0 and that one table, `narrowed` to the symbols in `domain`.
            # `lookup` was normalised in the same way, so equal tables are one object.
            form = self.forms.make(0, {lookup.place: self._table(stack, position, copied=copied)})
            _, variation = self.forms.narrowed(form, lookup.place, domain) if domain else form
            return variation.lookups == (lookup,)

        # A copy of EMPTY would be a blank, which cannot lie on a stack of bits.
        may_be_copy = not self._encoding.is_bits or (domain is not None and EMPTY not in domain)
        for position in range(self._deepest):
            copied, kept = may_be_copy and gives_it(position, copied=True), gives_it(position, copied=False)
            if copied or kept:
                return position, None if copied and kept else copied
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
    """A codec for this net. Small nets with the same encoding and sizes share the latest one and its caches.

    Each thread has its own. Tables are compared by identity, and two threads that shared a cache could make
    two objects for one table.
    """
    shape = net.encoding, net.tapes, net.memory is not None, unit, deepest
    if len(net.names) > _MOST_NEURONS_SHARING:
        return StackCodec(*shape)
    # `forms.numbers` counts the integers that the codec has cached.
    if getattr(_latest, "shape", None) != shape or _latest.codec.forms.numbers > _MOST_NUMBERS_KEPT:
        _latest.shape, _latest.codec = shape, StackCodec(*shape)
    codec: StackCodec = _latest.codec
    return codec
