"""The rules that an edit of a network has changed are shown as a diff, in its machine's own language.

`clip/decompiling` reads the net's behaviour back from its weights, into a `Table` of states. The *source* is
the machine that the net is compared with. A `Change` says that in some state, on the symbols in some box, the
net does something else than the source. A *box* has a set of top symbols for each stack. Tape t is stack 2t,
left of the head, and stack 2t + 1, whose top is the head's cell.

An edit can split one state into several. Each has its own key in `table.states`, and its `shown` is the name
that the net gives it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from tmnn.clip.decompiling.exploring import Fault, Table
from tmnn.clip.decompiling.rules import Change, effects_of, on_tapes
from tmnn.diagnostics import Span, quoted, shorten
from tmnn.machine.cases import ANY, Box, Read
from tmnn.machine.language.words import write_reads, write_state
from tmnn.machine.machine import AnyMachine, Pda, PdaRule
from tmnn.model.tapes import Halt, is_left
from tmnn.show.rules import rule_text


class RuleChange(NamedTuple):
    """One entry of the diff: the source's line that `was`, and the lines that the net does `now` instead.

    `span` is the line's place in the source file, or None if it is not a rule there.
    """

    span: Span | None
    was: str
    now: list[str]


def rule_changes(changes: Iterable[Change], table: Table, source: AnyMachine) -> list[RuleChange]:
    """The changes grouped by the source's rule, in its order, and written in its language."""
    # Each line of the source, as its span and its text, is mapped to the lines that replace it. The inner
    # dictionaries are sets that keep their order.
    found: dict[tuple[Span | None, str], dict[str, None]] = defaultdict(dict)
    # The table's first state is the one in which the net starts.
    if (start := next(iter(table.states.values())).shown) != source.start:
        found[None, f"start: {write_state(source.start)}"][f"start: {write_state(start)}"] = None
    # `change.rule` is an index into the source's rules, or None where no rule applied. Those come last.
    for change in sorted(changes, key=lambda each: len(source.rules) if each.rule is None else each.rule):
        shown = table.states[change.state].shown
        rule = None if change.rule is None else source.rules[change.rule]
        stops = f"stops: {source.verdict(shown)}"
        was = rule_text(rule, source, whole=True) if rule else _no_rule_line(shown, change.box, source, stops)
        found[rule.span if rule else None, was][_found_line(change, table, source)] = None
    return [RuleChange(span, was, list(now)) for (span, was), now in found.items()]


def change_lines(changes: Iterable[RuleChange]) -> Iterator[str]:
    for span, was, now in changes:
        yield f"- {was}" + (f"    # {span.origin}" if span else "")
        yield from (f"+ {line}" for line in now)


def change_json(change: RuleChange) -> dict[str, object]:
    return {"line": change.span and change.span.line, "was": change.was, "now": change.now}


def place_of(state: str, box: Box, machine: AnyMachine) -> str:
    return f"in state {quoted(state)}, reading `{shorten(_reads(box, machine), 80)}`"


def _found_line(change: Change, table: Table, source: AnyMachine) -> str:
    """What the net does in one change, as a line of the diff.

    The line is a Turing machine's rule if the source is one and the effects on the stacks amount to a write
    and a move on each tape. Otherwise it is a rule on stacks. It names states by their keys, not by `shown`,
    so that the parts of a split state can be told apart.
    """
    # `found` is what the net does there: it rewrites each stack, and goes to `found.next`. That is a state's
    # key, or a `Halt` if the net stops, or a `Fault` if no machine could do what the net does.
    state, box, _, found = change
    if isinstance(found.next, Halt):
        # The state that the net reports at its halt is mentioned only if it is not the one that it was in.
        named = "" if found.next.state == table.states[state].shown else f", as state {found.next.state}"
        return _no_rule_line(state, box, source, f"stops: {found.next.verdict}{named}")
    if isinstance(found.next, Fault):
        return _no_rule_line(state, box, source, f"no rule: {found.next.reason}")
    reads = _as_reads(box, source)
    rule = PdaRule(state=state, reads=reads, effects=effects_of(found, box, table), next=str(found.next))
    if isinstance(source, Pda):
        return rule_text(rule, source, whole=True)
    # A tape's rule cannot read to the left, so that is taken out here, and put back into the text below.
    cells_only = tuple(ANY if is_left(stack) else read for stack, read in enumerate(reads))
    if not (on_tape := on_tapes(replace(rule, reads=cells_only), table)):
        return f"{rule_text(rule, source, whole=True)}    (on the stacks, left and right)"
    text = rule_text(on_tape, source, whole=True)
    return text.replace(write_reads(on_tape.reads) + " ->", _reads(box, source) + " ->", 1)


def _no_rule_line(state: str, box: Box, machine: AnyMachine, what: str) -> str:
    """A line of the diff for a case in which no rule applies. `what` says what happens instead."""
    return f"{write_state(state)} {_reads(box, machine)}    ({what})"


def _as_reads(box: Box, machine: AnyMachine) -> tuple[Read, ...]:
    """A box as the reads of a rule. A set that holds the whole alphabet becomes the wildcard `ANY`."""
    return tuple(ANY if len(symbols) == len(machine.alphabet) else Read(symbols) for symbols in box)


def _reads(box: Box, machine: AnyMachine) -> str:
    """A box as the machine's own rules would write it.

    After an edit, the net of a Turing machine may also read the cell left of a head, which no rule can.
    """
    reads = _as_reads(box, machine)
    # `own` has a name for each stack that a rule can read. A tape's left stack has none.
    own = machine.stacks if isinstance(machine, Pda) else [None, "cell"] * machine.tapes
    others = [read for read, name in zip(reads, own, strict=True) if not name and read != ANY]
    return write_reads(compress(reads, own)) + (f" with {write_reads(others)} to its left" if others else "")
