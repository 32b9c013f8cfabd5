"""A table of states as a machine's rules: written as a person would, or compared with those of a source.

Pieces that do the same are joined into one rule, with `*` wherever earlier rules have taken the other cases.

A *piece* is what the network does in one state on some top symbols. Those are a *box*: a set of symbols for
each stack. Stacks 2t and 2t + 1 are tape t to the left of its head, and from its head rightward.

A piece has a *rewrite* for each stack, which pops it and pushes fixed symbols or copies of a `Place` (see
`pieces`). Its `next` is a state's name, a `Halt` or a fault. A PDA rule has an *effect* for each stack
instead: whether it pops, and the symbols or copies of a `Top` that it pushes. The first rule that matches
applies. `table.spells_writes` says that the model tells keeping a symbol from writing the same one again.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from math import prod
from typing import NamedTuple

from tmnn.clip.decompiling.exploring import Table
from tmnn.clip.decompiling.pieces import Piece, act_alike, on_bits, piece
from tmnn.kernel.transitions import BLANK, Place, Rewrite, rewrites_of
from tmnn.machine.automaton import KEEP, Effect, Top
from tmnn.machine.cases import ANY, Box, Read, earlier_overlaps, first_match_boxes
from tmnn.machine.machine import BIT_EFFECTS, AnyMachine, Machine, Move, Pda, PdaRule, Rule
from tmnn.model.model import Model
from tmnn.model.tapes import Halt, halves, is_left, stack_names

# A head's move, by how much its left stack grows.
_MOVES: dict[int, Move] = {-1: "L", 0: "S", 1: "R"}


def to_machine(table: Table, net: Model) -> AnyMachine:
    """A Turing machine if every rule is a write and a move, and otherwise a pushdown automaton."""
    alphabet = frozenset(net.alphabet)
    rules = [rule for name in table.states for rule in _rules(table, name, alphabet)]
    verdicts = {name: each.next.verdict for name, each in table.pieces() if isinstance(each.next, Halt)}
    accept = frozenset(state for state in verdicts if verdicts[state] == "accept")
    reject = frozenset(state for state in verdicts if verdicts[state] == "reject")
    # A machine of `bits` has only 0 and 1 on its stacks, and may only keep a stack, pop it or push one bit.
    bits = net.bits and all(effect in BIT_EFFECTS for rule in rules for effect in rule.effects)
    tape_rules = tuple(filter(None, (on_tapes(rule, table) for rule in rules)))
    # A left stack that no rule touches goes without a name, so the text leaves it out.
    idle = [is_left(at) and all(_ignores(rule, at) for rule in rules) for at in range(2 * net.tapes)]
    stacks = tuple(None if idle[at] else name for at, name in enumerate(stack_names(net.tapes)))
    # It stays a PDA if `table.on_stacks` says that the net's memory is stacks and not tapes. So does a
    # machine with several tapes and no rules, since a `.tm` file tells the number of its tapes only by its
    # rules.
    build: Callable[..., AnyMachine] = partial(Pda, rules=tuple(rules), stacks=stacks, bits=bits)
    if len(tape_rules) == len(rules) and not (bits or table.on_stacks) and (rules or net.tapes == 1):
        build = partial(Machine, rules=tape_rules)
    machine = build(
        start=next(iter(table.states)),
        tapes=net.tapes,
        blank=net.alphabet[0],
        name=net.name,
        # Where some state accepts, any other halt rejects, so the rejecting states need no list.
        accept=accept or None,
        reject=frozenset() if accept else reject,
        default_input=net.default_input,
        default_head=net.default_head,
    )
    return replace(machine.with_symbols(alphabet), advice=table.advice)


def _rules(table: Table, name: str, alphabet: frozenset[str]) -> list[PdaRule]:
    """One state's rules. The narrowest come first, so that a wide one can say `*` for all that they leave."""
    # Pieces that do the same are grouped. One that halts or faults has no next state, and gives no rule.
    # Pieces of different rule neurons stay apart, so that an unedited net gives back its author's rules.
    alike: dict[Hashable, list[Piece]] = defaultdict(list)
    for each in table.states[name].pieces:
        if isinstance(each.next, str):
            alike[each.rewrites, each.next, each.rule_neurons].append(each)
    groups = [(list(map(table.box, pieces)), pieces[0]) for pieces in alike.values()]
    taken: list[Box] = []
    boxes_and_rules = []
    for boxes, example in sorted(groups, key=lambda group: _size(_hull(group[0]))):
        for box in _fewest_boxes(boxes, taken, alphabet):
            taken.append(box)
            reads = tuple(ANY if symbols == alphabet else Read(symbols) for symbols in box)
            effects = effects_of(example, box, table)
            rule = PdaRule(state=name, reads=reads, effects=effects, next=str(example.next))
            boxes_and_rules.append((box, rule))
    # `earlier_overlaps` lists, for each box, the earlier ones that it overlaps. Rules that overlap no earlier
    # one can stand in the order of their symbols, with the blank last.
    blank, overlapping = table.numbering.symbols[BLANK], list(map(bool, earlier_overlaps(taken)))
    disjoint = [pair for pair, overlaps in zip(boxes_and_rules, overlapping, strict=True) if not overlaps]
    disjoint.sort(key=lambda pair: [min((s == blank, s) for s in column) for column in pair[0]])
    return [rule for _, rule in (*disjoint, *compress(boxes_and_rules, overlapping))]


def _hull(boxes: Sequence[Box]) -> Box:
    """The smallest box that contains all of these."""
    return tuple(frozenset().union(*column) for column in zip(*boxes, strict=True))


def _size(box: Box) -> int:
    return prod(map(len, box))


def _fewest_boxes(boxes: Sequence[Box], taken: Sequence[Box], alphabet: frozenset[str]) -> list[Box]:
    """The reads of rules that match just these boxes, given that earlier rules have `taken` theirs.

    That is one rule with a `*` if it matches nothing more. Otherwise the boxes are cut apart, since only a
    rule with a `*` may overlap another.
    """

    def is_exact(box: Box) -> bool:
        """Whether this box matches nothing beyond `boxes` and what earlier rules have taken."""
        # `first_match_boxes` gives, for each box, the parts of it that no earlier one covers.
        return not first_match_boxes([*taken, *boxes, box])[-1]

    hull = _hull(boxes)
    # Widen a set to `*` if it has most of the alphabet, and earlier rules take all that this adds.
    for column, symbols in enumerate(hull):
        wider = (*hull[:column], alphabet, *hull[column + 1 :])
        if max(2, len(alphabet) // 2) < len(symbols) < len(alphabet) and is_exact(wider):
            hull = wider
    # A tape machine reads nothing on its left stacks, so there a `*` does not count.
    if alphabet in hull[1::2] and is_exact(hull):
        return [hull]
    largest_first = sorted(boxes, key=_size, reverse=True)
    return [part for parts in first_match_boxes([*taken, *largest_first])[len(taken) :] for part in parts]


def effects_of(each: Piece, box: Box, table: Table) -> tuple[Effect, ...]:
    """A piece's rewrites as a PDA's effects. Where a top is popped and pushed back, it is kept instead."""
    # Each rewrite must pop just the top. Its fixed symbols are numbers, which index `symbols`.
    effects, symbols = [], table.numbering.symbols
    for stack, (_, pushes) in enumerate(each.rewrites):
        # A rewrite lists its pushes from the top, and an effect from the bottom up.
        push = tuple(Top(item.stack) if isinstance(item, Place) else symbols[item] for item in pushes[::-1])
        # The top is kept if the lowest push is a copy of it, or is the only symbol that it can be.
        kept = push[:1] == (Top(stack),) or (box[stack] == set(push[:1]) and not table.spells_writes)
        effects.append(Effect(not kept, push[kept:]))
    return tuple(effects)


def _ignores(rule: PdaRule, stack: int) -> bool:
    """Whether the rule neither reads, changes nor copies from this stack."""
    copies = any(Top(stack) in effect.push for effect in rule.effects)
    return rule.reads[stack] == ANY and rule.effects[stack] == KEEP and not copies


def on_tapes(rule: PdaRule, table: Table) -> Rule | None:
    """The stack rule as a Turing machine's rule, or None unless it is one write and one move on each tape."""
    # The only candidate writes the first fixed symbol that is pushed, and moves as the left stack grows.
    # `halves` pairs the effects on each tape's left and right stack.
    effects = list(halves(rule.effects))
    writes = [next((i for i in a.push + b.push if isinstance(i, str)), None) for a, b in effects]
    moves = tuple(_MOVES[left.growth] for left, _ in effects)
    found = Rule(state=rule.state, reads=rule.reads[1::2], writes=tuple(writes), moves=moves, next=rule.next)
    # The candidate is right only if translating it back to stacks gives the same rule.
    if (found.stack_reads, found.stack_effects) != (rule.reads, rule.effects):
        return None
    # A write of None keeps the symbol. Where only one symbol can be read, it is written back by name instead,
    # except on the advice tape, which is read-only.
    for tape, read in enumerate(found.reads):
        only = min(read.symbols) if len(read.symbols) == 1 and not table.spells_writes else None
        if writes[tape] in (None, only):
            writes[tape] = None if table.advice and tape + 1 == table.advice.tape else only
    return replace(found, writes=tuple(writes))


class Change(NamedTuple):
    """In `state`, on the tops in `box`, the network does `found`.

    The machine has rule number `rule`, or stops.
    """

    state: str
    box: Box
    rule: int | None
    found: Piece


def changes(table: Table, source: Pda) -> Iterator[Change]:
    """Each case in which a piece of the table overlaps a case of the source, and does something else.

    Only what the network can reach is compared, so it is no change that the compiler drops a dead rule.
    """
    # This has each rule's index in the source, under the rule's `id`.
    positions = source.rule_numbers
    for name, (shown, pieces) in table.states.items():
        # `shown` is the net's name for the state. A case is a rule, or None for a halt, with a box on which
        # it is the first to match.
        cases = source.cases_of(shown)
        # For each box, this has the indices of the earlier boxes that it overlaps. The source's cases are
        # listed before the pieces, so an index below len(cases) in `others` is a case.
        overlaps = list(earlier_overlaps([*(box for _, box in cases), *map(table.box, pieces)]))
        for found, others in zip(pieces, overlaps[len(cases) :], strict=True):
            # Where the source has no rule it halts, and the network must halt in the same state, with the
            # same verdict. A `Halt` is (neuron, state, verdict).
            stops = isinstance(found.next, Halt) and found.next[1:] == (shown, source.verdict(shown))
            for rule, case in (cases[other] for other in others if other < len(cases)):
                box = tuple(map(frozenset.intersection, case, table.box(found)))
                if not (_follows(found, rule, box, table) if rule else stops):
                    yield Change(name, box, positions[id(rule)] if rule else None, found)


def _follows(found: Piece, rule: PdaRule, box: Box, table: Table) -> bool:
    """Whether a piece does what a rule says, on the tops in the box."""
    number = table.numbering.numbers.__getitem__
    reads = {Place(stack, 0): frozenset(map(number, symbols)) for stack, symbols in enumerate(box)}
    rewrites: Sequence[Rewrite] = rewrites_of(rule.effects, table.numbering)
    # The rule is written as a piece, to be compared with the one found. On stacks of bits, popping an empty
    # stack changes nothing, and `on_bits(…)[1]` is the rewrites without such pops.
    expected = piece(reads, on_bits(reads, rewrites)[1] if table.bits else rewrites, rule.next)
    # A state that was split has a name of its own in the table. The rule knows it by its `shown` name.
    following = table.states[str(found.next)].shown if found.next in table.states else found.next
    return act_alike(expected, found._replace(next=following))
