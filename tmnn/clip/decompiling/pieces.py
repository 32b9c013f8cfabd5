"""A *piece* is a part of a rule: on certain symbols, the net rewrites the stacks and changes state.

A `Place` is a stack and a depth. A `Rewrite` pops some symbols and pushes *items*, top first, each a fixed
symbol or a copy of what a place held. Stacks 2t and 2t + 1 are the two halves of tape t. With `bits` the
stacks hold only 0 and 1, and may be empty.

Lifting finds out more than a rule says. The `classic` construction moves a symbol between stacks bit by bit,
so it has a transition for each symbol, which pushes that very symbol. `merged` sees that these are all one
piece, which copies it.

*Lifting* finds the net's transitions by symbolic execution of its weights (see `lifting`). Symbols are
numbers, with EMPTY (below the bottom of a stack) as 0 and BLANK as 1. A *domain* is a set of them, and
`reads` maps a place to the domain that it must hold.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from tmnn.clip.lifting.contents import Reads
from tmnn.clip.lifting.forms import Domain
from tmnn.kernel.transitions import BLANK, Place, Rewrite, SymbolOrPlace

# The places at which only some symbols will do, with those symbols.
Conditions = frozenset[tuple[Place, Domain]]
# Whether a rule can push a copy of this place on this stack, as the lowest item that it pushes or above that.
MayCopy = Callable[[Place, int, bool], bool]


class Piece(NamedTuple):
    """On these `conditions`, the net applies a rewrite to each stack and goes to `next`.

    Each rewrite pops at least once, so that keeping a symbol and writing it again look the same.

    `rule_neurons` is a key for the neurons that fire for this piece. Pieces with different keys were
    different rules to the compiler, and are never merged: the proof goes rule by rule, and needs each rule's
    neurons to fire on all that the rule reads.
    """

    conditions: Conditions
    rewrites: tuple[Rewrite, ...]
    next: Hashable
    rule_neurons: Hashable = None

    @property
    def reads(self) -> dict[Place, Domain]:
        return dict(self.conditions)


def piece(reads: Reads, rewrites: Iterable[Rewrite], next: Hashable, rule_neurons: Hashable = None) -> Piece:
    """A piece in normal form, so that pieces that do the same compare equal.

    A copy of a known symbol is written as that symbol. Each stack is popped at least once, but no deeper than
    it changes.
    """

    def known(item: SymbolOrPlace) -> SymbolOrPlace:
        return min(reads[item]) if isinstance(item, Place) and len(reads.get(item, ())) == 1 else item

    normalised = []
    for stack, (pops, pushes) in enumerate(rewrites):
        # A stack that is not popped has its top popped and pushed back.
        if not pops:
            pops, pushes = 1, (*pushes, Place(stack, 0))
        pushes = tuple(map(known, pushes))
        # The deepest pop is undone while the lowest push only puts the same symbol back.
        while pops > 1 and pushes[-1:] == (known(Place(stack, pops - 1)),):
            pops, pushes = pops - 1, pushes[:-1]
        normalised.append(Rewrite(pops, pushes))
    return Piece(frozenset(reads.items()), tuple(normalised), next, rule_neurons)


def followed_by(first: Piece, second: Piece) -> Piece | None:
    """The piece that does `first` and then `second`, or None if `second` can never apply after `first`."""

    def before(item: SymbolOrPlace) -> SymbolOrPlace:
        """An item of the second piece, in terms of the stacks as they were before the first."""
        return first.rewrites[item.stack].item_at(item) if isinstance(item, Place) else item

    reads = first.reads
    # A condition of `second` narrows a place that `first` copied or left, or tests a symbol that it pushed.
    for place, domain in second.conditions:
        if isinstance(item := before(place), Place):
            domain = reads[item] = domain & reads.get(item, domain)
        if not domain or (isinstance(item, int) and item not in domain):
            return None
    pairs = zip(first.rewrites, second.rewrites, strict=True)
    # `then` composes two rewrites of one stack. The second's pushes are first restated over the old stacks.
    rewrites = [one.then(two.pops, map(before, two.pushes)) for one, two in pairs]
    return piece(reads, rewrites, second.next, first.rule_neurons)


def on_bits(reads: Reads, rewrites: Iterable[Rewrite]) -> tuple[Reads, list[Rewrite]]:
    """Reads and rewrites as a rule for stacks of bits has them.

    Such a rule reads the empty stack as the blank. Popping an empty stack changes nothing, so that pop is
    left out.
    """
    # EMPTY is numbered just below BLANK, so `max` turns it into that.
    named = {place: frozenset(max(symbol, BLANK) for symbol in domain) for place, domain in reads.items()}
    empty = {place.stack for place, domain in named.items() if not place.depth and domain == {BLANK}}
    return named, [Rewrite(0 if s in empty else pops, pushes) for s, (pops, pushes) in enumerate(rewrites)]


def merged(pieces: Iterable[Piece], anything: Domain, may_copy: MayCopy) -> list[Piece]:
    """The same behaviour in fewer pieces. `anything` is the set of all symbols.

    For example, "read a, push a" and "read b, push b" become "read a or b, push a copy of it".
    """
    # Pieces can merge only if they have the same next state, rule neurons, and numbers of pops and pushes.
    # Under that key, each group is a pair: for each push, the items that explain it in all of the group's
    # pieces, and those pieces. A piece joins the first group with which it shares an item for every push.
    groups: dict[Hashable, list[tuple[list[set[SymbolOrPlace]], list[Piece]]]] = defaultdict(list)
    for each in dict.fromkeys(pieces):
        options = _explanations(each, may_copy)
        shape = tuple([(pops, len(pushes)) for pops, pushes in each.rewrites])
        alike = groups[each.next, each.rule_neurons, shape]
        for shared, members in alike:
            if not any(map(set.isdisjoint, shared, options)):
                shared[:] = map(set.intersection, shared, options)
                members.append(each)
                break
        else:
            alike.append((options, [each]))

    # Each group is one piece for each region that it covers. A fixed symbol is preferred to a copy.
    result = []
    for shared, members in (group for alike in groups.values() for group in alike):
        chosen = (min(options, key=lambda item: (isinstance(item, Place), item)) for options in shared)
        rewrites = tuple(
            Rewrite(pops, tuple([next(chosen) for _ in pushes])) for pops, pushes in members[0].rewrites
        )
        regions = joined([member.reads for member in members], anything)
        result += [members[0]._replace(conditions=frozenset(r.items()), rewrites=rewrites) for r in regions]
    return result


def _explanations(each: Piece, may_copy: MayCopy) -> list[set[SymbolOrPlace]]:
    """For each item that the piece pushes, the set of items that would push the same symbol.

    That is the item itself, and each place known to hold that very symbol, if a rule may copy it there.
    """
    known = [(place, min(domain)) for place, domain in each.conditions if len(domain) == 1]
    return [
        {item}.union(p for p, symbol in known if symbol == item and may_copy(p, stack, at == len(pushes)))
        for stack, (_, pushes) in enumerate(each.rewrites)
        for at, item in enumerate(pushes, 1)
    ]


def joined(regions: Sequence[dict[Place, Domain]], anything: Domain) -> list[dict[Place, Domain]]:
    """Join the regions whose symbols differ at just one place, for as long as there are any.

    A region gives the symbols allowed at each place, and allows `anything` at a place that it leaves out.
    """
    places = sorted({place for region in regions for place in region}, reverse=True)
    boxes = [tuple([region.get(place, anything) for place in places]) for region in regions]
    # For each place, boxes that are equal at all the others are united. This repeats until their number
    # stays.
    count = None
    while count != (count := len(boxes)):
        for at in range(len(places)):
            unions: dict[tuple[Domain, ...], set[int]] = defaultdict(set)
            for box in boxes:
                unions[(*box[:at], *box[at + 1 :])] |= box[at]
            boxes = [(*rest[:at], frozenset(union), *rest[at:]) for rest, union in unions.items()]
    regions = [dict(zip(places, box, strict=True)) for box in dict.fromkeys(boxes)]
    return [{place: domain for place, domain in region.items() if domain != anything} for region in regions]


def act_alike(one: Piece, other: Piece) -> bool:
    """Whether two pieces do the same where both apply.

    Both are put in normal form under the intersection of their conditions, and then compared.
    """
    reads = one.reads
    for place, domain in other.conditions:
        reads[place] = domain & reads.get(place, domain)
    return piece(reads, one.rewrites, one.next) == piece(reads, other.rewrites, other.next)
