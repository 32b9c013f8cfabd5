"""This module checks a machine as a whole, whatever file it came from, for conflicts and likely mistakes.

A *fault* is an error or a warning, with its place in the file. A *case* is one symbol for each column, that
is, each tape or stack that rules read. A *box* is a set of symbols for each column, and so holds the cases
that a rule matches (see `cases.py`). `ANY_OTHER` stands for the symbols that only a wildcard reads.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from tmnn.diagnostics import Diagnostic, Span, TmnnError, did_you_mean, once_each, quoted
from tmnn.machine.automaton import A, Automaton, BaseRule, breadth_first
from tmnn.machine.cases import ANY_OTHER, Box, box_of, earlier_overlaps, first_match_boxes
from tmnn.machine.machine import Rule

# Each search for a similar name looks at every state, in time that is quadratic in a name's length.
_MOST_SUGGESTIONS = 25
_MOST_COMPARISONS = 50_000
_LONGEST_COMPARED = 80

Check = Callable[[Automaton[Any]], Iterator[Diagnostic]]


def finish_reading(
    automaton: A, faults: Sequence[Diagnostic], named_states: Mapping[str, Span], *checks: Check
) -> A:
    """The machine with its warnings. Raises with every fault if any is an error.

    `faults` are the reader's own, and `named_states` says where the file declares states. `checks` are those
    that suit its format.
    """
    found = [*dict.fromkeys(faults), *(fault for check in checks for fault in check(automaton))]
    found += _misspelled_targets(automaton, named_states)
    stop_on_errors(found)  # A rule that was dropped for an error would make states look unreachable.
    found += _unreachable(automaton, named_states)
    return replace(automaton, warnings=once_each(in_file_order(found))) if found else automaton


def stop_on_errors(faults: Sequence[Diagnostic]) -> None:
    """Raise with all the faults, warnings included, if any of them is an error."""
    if any(fault.severity == "error" for fault in faults):
        raise TmnnError(in_file_order(faults))


def in_file_order(faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    return sorted(faults, key=lambda fault: (fault.span.line, fault.span.column) if fault.span else (0, 0))


def overlaps(automaton: Automaton[Any]) -> Iterator[Diagnostic]:
    """An error for two rules without wildcards that match the same case, and a warning for a hidden rule.

    An overlap with a wildcard is allowed, and the earlier rule wins. A rule is hidden if earlier ones take
    all its cases.
    """
    if automaton.nondeterministic:
        return
    alphabet = frozenset([*automaton.alphabet, ANY_OTHER])
    for rules in automaton.rules_by_state.values():
        # Rules that read different symbols in their first column, as most do, cannot overlap.
        first_reads = [rule.reads[0].within(alphabet) for rule in rules]
        if sum(map(len, first_reads)) == len(frozenset().union(*first_reads)):
            continue
        boxes = [box_of(rule.reads, alphabet) for rule in rules]
        if not any(met := list(earlier_overlaps(boxes))):
            continue
        # `earlier` has the positions of the earlier rules that overlap this one, and `pieces` the cases that
        # they leave to it.
        for rule, box, earlier, pieces in zip(rules, boxes, met, first_match_boxes(boxes), strict=True):
            rivals = [position for position in earlier if not rules[position].has_wildcard]
            if rivals and not rule.has_wildcard:
                yield _conflict(rule, box, rules[rivals[0]], boxes[rivals[0]])
            elif earlier and not pieces:
                hint = "where `*` makes rules overlap, the earlier one wins: move this one up, or remove it"
                fault = Diagnostic("this rule can never fire", rule.span, hint, "warning")
                yield replace(fault, other=rules[earlier[0]].span, other_label="this one comes first")


def _conflict(rule: BaseRule, box: Box, rival: BaseRule, rival_box: Box) -> Diagnostic:
    """The error for two rules that both match, with an example of the symbols on which they do."""
    case = ",".join(min(ours & theirs) for ours, theirs in zip(box, rival_box, strict=True))
    message = f"two rules for state {quoted(rule.state)} reading {quoted(case)}"
    hint = "remove one, or change what it reads; if both are to apply, add the header `nondeterministic: yes`"
    return Diagnostic(message, rule.span, hint, other=rival.span, other_label="the other rule is here")


def leaving_accept(automaton: Automaton[Any]) -> Iterator[Diagnostic]:
    """A warning for each rule that leaves an accept state, if its author seems to expect a halt there.

    A machine accepts only where it stops. One that works like a finite automaton passes through its accept
    states on purpose, and gets no warning. Such a machine stops in an accept state at the blank after its
    input, and leaves an accept state only for a state that may yet accept, or that plainly rejects.
    """
    accept = automaton.accept or frozenset()
    if not (leaving := [rule for rule in automaton.rules if rule.state in accept]):
        return
    # A trap's rules all lead back to it. A finite automaton has one for the words that it rejects.
    rules_of = automaton.rules_by_state
    traps = {state for state, rules in rules_of.items() if {rule.next for rule in rules} == {state}}
    intended = _leading_to(accept, automaton) | automaton.reject | traps
    for rule in leaving:
        # At a blank, only a rule that leads to another accept state may still be meant to accept.
        target, reads_blank = quoted(rule.next), all(automaton.blank in read for read in rule.reads)
        if rule.next not in intended:
            reason = f"goes on to {target}, from which it can never accept"
        elif _repeats_in_place(rule):
            reason = "repeats this rule for ever"
        elif reads_blank and rule.next not in accept - {rule.state}:
            reason = "goes on even at a blank"
        else:
            continue
        hint = f"the machine accepts only where it stops, and here it {reason}"
        message = f"this rule leaves the accept state {quoted(rule.state)}"
        yield Diagnostic(message, rule.span, hint, "warning")


def _leading_to(states: frozenset[str], automaton: Automaton[Any]) -> set[str]:
    """These states, and those from which a chain of rules leads to one of them."""
    sources = defaultdict(set)
    for rule in automaton.rules:
        sources[rule.next].add(rule.state)
    return set(breadth_first(states, sources.__getitem__))


def _repeats_in_place(rule: BaseRule) -> bool:
    """Whether a Turing machine's rule keeps its state, moves no head, and writes only what it matches."""
    if not isinstance(rule, Rule) or rule.next != rule.state or set(rule.moves) != {"S"}:
        return False
    return all(write is None or write in read for read, write in zip(rule.reads, rule.writes, strict=True))


def _most_suggestions(automaton: Automaton[Any]) -> int:
    """For how many states to look for a similar name. Each search looks at all the states."""
    return min(_MOST_SUGGESTIONS, 1 + _MOST_COMPARISONS // len(automaton.states))


def suggest_state(state: str, choices: Collection[str]) -> str:
    """A hint that names the choice spelled most like this state, or "" if none is near."""
    return did_you_mean(state, choices) if len(state) <= _LONGEST_COMPARED else ""


def _misspelled_targets(automaton: Automaton[Any], named_states: Collection[str]) -> Iterator[Diagnostic]:
    """A warning for each next state that has no rules, and is spelled nearly like one that has."""
    defined = {rule.state for rule in automaton.rules}.union(named_states)
    # Each next state that is not defined is kept with the first rule that leads to it.
    dead_ends = {rule.next: rule for rule in reversed(automaton.rules) if rule.next not in defined}
    for state, rule in islice(dead_ends.items(), _most_suggestions(automaton)):
        # q7 beside q1 to q6 is a state to halt in, not a typo.
        unnumbered = re.sub(r"\d+", "", state)
        candidates = sorted(other for other in defined if re.sub(r"\d+", "", other) != unnumbered)
        # Nor is `done` a typo for the call `rewind(done)`.
        candidates = [other for other in candidates if state not in other.partition("(")[2]]
        if hint := suggest_state(state, candidates):
            message = f"state {quoted(state)} has no rules, so the machine stops there"
            yield Diagnostic(message, rule.next_span or rule.span, hint, "warning")


def reachable(automaton: Automaton[Any]) -> set[str]:
    """The states to which some chain of rules leads from the start."""
    rules = automaton.rules_by_state
    return set(breadth_first([automaton.start], lambda state: (rule.next for rule in rules[state])))


def _unreachable(automaton: Automaton[Any], named_states: Mapping[str, Span]) -> Iterator[Diagnostic]:
    """A warning for each state that cannot be reached, or just one if the start state has no rules."""
    rules_of, start = automaton.rules_by_state, automaton.start
    if automaton.rules and not rules_of[start]:
        # The start is always the first of the `states`, and is not suggested for itself.
        hint = suggest_state(start, automaton.states[1:]) or "the machine stops before its first step"
        message = f"the start state {quoted(start)} has no rules"
        yield Diagnostic(message, named_states.get(start), hint, "warning")
        return
    reached = reachable(automaton)
    places = {**named_states, **{state: rules[0].span for state, rules in rules_of.items() if rules}}
    for count, state in enumerate(state for state in places if state not in reached):
        # A state that is declared, but that no rule names, may be a typo for one that a rule does name.
        unknown = state not in rules_of and count < _most_suggestions(automaton)
        hint = suggest_state(state, automaton.states) if unknown else ""
        hint = hint or f"no chain of rules leads here from {quoted(start)}"
        yield Diagnostic(f"state {quoted(state)} is unreachable", places[state], hint, "warning")
