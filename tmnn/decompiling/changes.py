"""Where a network does something other than a machine's rules say.

Only what the network can reach is compared. The compiler drops a rule that can never fire, and that is no
change.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tmnn.decompiling.exploring import Fault
from tmnn.decompiling.pieces import Piece, act_alike, piece
from tmnn.decompiling.states import StateTable
from tmnn.kernel.transitions import BLANK, Numbering, Place, rewrites_of
from tmnn.levels.cases import Box, box_of, earlier_overlaps, first_match_boxes
from tmnn.levels.interface import Halt
from tmnn.levels.pda import Pda, PdaRule


class Change(NamedTuple):
    """In `state`, on the tops in `box`, the network does `found`.

    The machine has rule number `rule`, or stops.
    """

    state: str
    box: Box
    rule: int | None
    found: Piece


def changes(table: StateTable, source: Pda) -> Iterator[Change]:
    alphabet = frozenset(source.alphabet)
    numbering = Numbering(table.symbols[BLANK:])
    positions = {id(rule): position for position, rule in enumerate(source.rules)}
    for name, (shown, pieces) in table.states.items():
        rules: list[PdaRule | None] = [*source.rules_by_state.get(shown, []), None]
        written = [
            box_of(rule.reads, alphabet) if rule else (alphabet,) * len(source.stacks) for rule in rules
        ]
        cases = [
            (r, box) for r, boxes in zip(rules, first_match_boxes(written), strict=True) for box in boxes
        ]
        overlaps = list(earlier_overlaps([*(box for _, box in cases), *map(table.box, pieces)]))
        for found, others in zip(pieces, overlaps[len(cases) :], strict=True):
            for rule, case in (cases[other] for other in others if other < len(cases)):
                box = tuple(map(frozenset.intersection, case, table.box(found)))
                if not _follows(found, rule, box, shown, table, source, numbering):
                    yield Change(name, box, positions[id(rule)] if rule else None, found)


def _follows(
    found: Piece,
    rule: PdaRule | None,
    box: Box,
    state: str,
    table: StateTable,
    source: Pda,
    numbering: Numbering,
) -> bool:
    if rule is None or isinstance(found.next, Halt | Fault):
        return not rule and isinstance(found.next, Halt) and found.next[1:] == (state, source.verdict(state))
    reads = {
        Place(stack, 0): frozenset(map(numbering.numbers.__getitem__, symbols))
        for stack, symbols in enumerate(box)
    }
    rewrites = rewrites_of(rule.effects, numbering)
    following = table.states[str(found.next)].shown if found.next in table.states else found.next
    return act_alike(piece(reads, rewrites, rule.next), found._replace(next=following))
