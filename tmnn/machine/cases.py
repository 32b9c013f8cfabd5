"""The rules of one state may overlap, and then the first applies. This module works out where they do.

A *column* is a tape of a Turing machine or a stack of a PDA, and a *case* is one symbol for each column. A
rule reads a set of symbols in each column, so the cases that it matches are the product of those sets, a
*box*. Boxes are compared and cut as sets: nothing here lists the symbols^columns combinations.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from tmnn import limits

Box = tuple[frozenset[str], ...]

# Stands for the symbols that `--symbols` or an input may add, which only wildcards read.
ANY_OTHER = "other"


@dataclass(frozen=True)
class Read:
    """The `symbols` listed or, for a wildcard, every symbol but those."""

    symbols: frozenset[str]
    wildcard: bool = False

    @classmethod
    def of(cls, symbols: Iterable[str]) -> "Read":
        return cls(frozenset(symbols))

    def __contains__(self, symbol: str) -> bool:
        return (symbol in self.symbols) != self.wildcard

    def within(self, alphabet: frozenset[str]) -> frozenset[str]:
        """The symbols that this matches, where a wildcard ranges over the alphabet."""
        if not self.wildcard:
            return self.symbols
        return alphabet - self.symbols if self.symbols else alphabet


ANY = Read(frozenset(), wildcard=True)


def box_of(reads: Iterable[Read], alphabet: frozenset[str]) -> Box:
    return tuple(read.within(alphabet) for read in reads)


def reads_of(box: Box, alphabet: frozenset[str]) -> tuple[Read, ...]:
    """The inverse of `box_of`, for an alphabet that has `ANY_OTHER`."""
    return tuple(Read(alphabet - each, wildcard=True) if ANY_OTHER in each else Read(each) for each in box)


def earlier_overlaps(boxes: Sequence[Box]) -> Iterator[list[int]]:
    """For each box, the positions of the earlier ones that share a case with it."""
    # Bit i of readers[column, symbol] says that box i reads that symbol there.
    readers: dict[tuple[int, str], int] = defaultdict(int)
    overlaps = 0
    for position, box in enumerate(boxes):
        bit = 1 << position
        overlapping = bit - 1  # every earlier box, until a column rules it out
        for column, symbols in enumerate(box):
            overlapping &= reduce(or_, (readers[column, symbol] for symbol in symbols), 0)
            for symbol in symbols:
                readers[column, symbol] |= bit
        limits.OVERLAPS.enforce(overlaps := overlaps + overlapping.bit_count())
        yield list(members(overlapping))


def first_match_boxes(boxes: Sequence[Box]) -> list[list[Box]]:
    """For each box, disjoint pieces that cover just its cases that no earlier box has."""
    result = []
    total = 0
    for box, earlier in zip(boxes, earlier_overlaps(boxes), strict=True):
        pieces = without(box, [boxes[position] for position in earlier])
        total += len(pieces)
        limits.CASES.enforce(total)
        result.append(pieces)
    return result


def regions(boxes: Sequence[Box]) -> list[tuple[Box, list[int]]]:
    """Disjoint pieces that cover the boxes, each with the positions of all those that it lies in."""
    # For each box, `later` has the positions of the later ones that overlap it.
    later: list[list[int]] = [[] for _ in boxes]
    for position, earlier in enumerate(earlier_overlaps(boxes)):
        for other in earlier:
            later[other].append(position)
    found: list[tuple[Box, list[int]]] = []
    for position, pieces in enumerate(first_match_boxes(boxes)):
        # Each piece is cut further, until every later box either covers it or does not meet it.
        pending = [(piece, later[position]) for piece in reversed(pieces)]
        while pending:
            piece, others = pending.pop()
            meeting = [other for other in others if meets(boxes[other], piece)]
            if partial := [boxes[other] for other in meeting if not _covers(boxes[other], piece)]:
                pending += reversed([(part, meeting) for part in _cut(piece, partial)])
            else:
                found.append((piece, [position, *meeting]))
                limits.CASES.enforce(len(found))
    return found


def without(box: Box, others: Collection[Box]) -> list[Box]:
    """The cases of the box that none of the others has, as disjoint boxes.

    The box is cut until each part lies inside one of the others or meets none, and the latter are kept.
    """
    pieces: list[Box] = []
    # Each part is kept with the others that may meet it. A box with an empty column has no cases.
    pending = [(box, list(others))] if all(box) else []
    cuts = 0
    while pending:
        piece, meeting = pending.pop()
        if not meeting:
            pieces.append(piece)
        elif not any(_covers(other, piece) for other in meeting):
            limits.CASES.enforce(cuts := cuts + len(piece))
            for part in _cut(piece, meeting):
                pending.append((part, [other for other in meeting if meets(other, part)]))
    return pieces


def _cut(piece: Box, meeting: Sequence[Box]) -> Iterator[Box]:
    """Split the piece along one column, into parts whose symbols there are read by the same `meeting` boxes.

    The column is the first in which `meeting[0]` does not cover the piece. There must be such a column.
    """
    column = next(c for c in range(len(piece)) if not piece[c] <= meeting[0][c])
    # Symbols are alike if the same boxes read them. `readers` has those boxes' positions for each symbol.
    readers: dict[str, list[int]] = {symbol: [] for symbol in sorted(piece[column])}
    for position, other in enumerate(meeting):
        for symbol in piece[column] & other[column]:
            readers[symbol].append(position)
    alike: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for symbol, positions in readers.items():
        alike[tuple(positions)].append(symbol)
    for symbols in alike.values():
        yield (*piece[:column], frozenset(symbols), *piece[column + 1 :])


def _covers(outer: Box, inner: Box) -> bool:
    return all(map(frozenset.issuperset, outer, inner))


def meets(one: Box, other: Box) -> bool:
    """Whether two boxes share a case, which takes a common symbol in every column."""
    return not any(map(frozenset.isdisjoint, one, other))


def members(bits: int) -> Iterator[int]:
    """The positions of an integer's set bits, lowest first."""
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest
