"""A change is a case in which a network does something other than a machine's rules say.

Only what the network can reach is compared. The compiler drops a rule that can never fire, and that is no
change.

A *box* has a set of symbols for each stack, and stands for every combination of top symbols from those sets.
A *piece* is what the network was found to do on one box: its rewrites of the stacks, and what comes next.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tmnn.clip.decompiling.exploring import Fault, Table
from tmnn.clip.decompiling.pieces import Piece, act_alike, on_bits, piece
from tmnn.clip.interface import Halt
from tmnn.kernel.transitions import Place, Rewrite, rewrites_of
from tmnn.machine.cases import Box, earlier_overlaps, pieces_by_rule
from tmnn.machine.pda import Pda, PdaRule


class Change(NamedTuple):
    """In `state`, on the tops in `box`, the network does `found`.

    The machine has rule number `rule`, or stops.
    """

    state: str
    box: Box
    rule: int | None
    found: Piece


def changes(table: Table, source: Pda) -> Iterator[Change]:
    """Each case in which a piece of the table overlaps a case of the source, and does something else."""
    positions = {id(rule): position for position, rule in enumerate(source.rules)}
    for name, (shown, pieces) in table.states.items():
        cases = _cases(source, shown)
        # The source's cases are listed before the pieces, so an index below len(cases) in `others` is a case.
        overlaps = list(earlier_overlaps([*(box for _, box in cases), *map(table.box, pieces)]))
        for found, others in zip(pieces, overlaps[len(cases) :], strict=True):
            # Where the source has no rule it halts, and the network must halt in the same state, with the
            # same verdict.
            stops = isinstance(found.next, Halt) and found.next[1:] == (shown, source.verdict(shown))
            for rule, case in (cases[other] for other in others if other < len(cases)):
                box = tuple(map(frozenset.intersection, case, table.box(found)))
                if not (_follows(found, rule, box, table) if rule else stops):
                    yield Change(name, box, positions[id(rule)] if rule else None, found)


def _cases(source: Pda, state: str) -> list[tuple[PdaRule | None, Box]]:
    """Disjoint boxes that cover all tops, each with the rule that applies, or None where none does."""
    alphabet, rules = frozenset(source.alphabet), source.rules_by_state.get(state, [])
    applying = pieces_by_rule(rules, alphabet, len(source.stacks))
    return [(rule, box) for rule, boxes in applying for box in boxes]


def _follows(found: Piece, rule: PdaRule, box: Box, table: Table) -> bool:
    """Whether a piece does what a rule says, on the tops in the box."""
    if isinstance(found.next, Halt | Fault):
        return False
    number = table.numbering.numbers.__getitem__
    reads = {Place(stack, 0): frozenset(map(number, symbols)) for stack, symbols in enumerate(box)}
    rewrites: Sequence[Rewrite] = rewrites_of(rule.effects, table.numbering)
    # The rule is written as a piece, to be compared with the one found.
    expected = piece(reads, on_bits(reads, rewrites)[1] if table.bits else rewrites, rule.next)
    # A state that was split has a name of its own in the table. The rule knows it by the name that is
    # `shown`.
    following = table.states[str(found.next)].shown if found.next in table.states else found.next
    return act_alike(expected, found._replace(next=following))
