"""Finite, pushdown, Mealy and Moore automata all read their input once, from left to right.

A *reader*, the parser of a file format, describes any of them as a `OneWay`, whose transitions carry strings.
This module makes plain rules of that, which see one symbol at a time.

- A finite automaton needs no stack, and is left to `finite.py`.
- A pushdown automaton becomes a PDA, with its input on one stack and its own stack on another.
- A Mealy or Moore machine is a pushdown automaton that never pops. It pushes its output on the left half of
  the input's tape, so that at the end the tape is the output.

The machine keeps the automaton as its `original`, and each rule the transitions that it stands for. States
that are added here are inner ones (see `model/lowering.py`), so that no run counts or shows them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, zip_longest
from operator import attrgetter
from typing import Any

from tmnn import limits
from tmnn.diagnostics import Span, quoted, shorten
from tmnn.machine.automaton import KEEP, A, Automaton, BaseRule, Effect, Form, Kind, Origin, Original, grouped
from tmnn.machine.cases import ANY, ANY_OTHER, Read, box_of, earlier_overlaps
from tmnn.machine.foreign.jflap_document import BLANK
from tmnn.machine.language.lint import reachable
from tmnn.machine.machine import Pda, PdaRule
from tmnn.machine.translations import with_short_pushes
from tmnn.model.lowering import Lowering

_NOT_BLANK = Read(frozenset(BLANK), wildcard=True)
# An automaton's empty transitions are followed this many times in all, to see whether they run in a cycle.
_MOST_EMPTY_STEPS = 200_000


@dataclass(frozen=True)
class OneWayTransition:
    """A transition reads, pops and pushes strings, any of which may be empty. The top comes first.

    `label` is how its author wrote it, or empty if the reader added it. `origins` are filled in here.
    """

    state: str
    read: str
    pop: str
    push: str
    next: str
    span: Span | None = field(default=None, compare=False)
    label: str = ""
    origins: tuple[Origin, ...] = field(default=(), compare=False)


Transitions = list[OneWayTransition]


@dataclass(frozen=True)
class OneWay:
    """It accepts if some path ends in a final state with the input used up. The stack starts as `bottom`.

    `inner` has the states that the reader added, each with the author's state in whose step it lies.
    """

    states: Mapping[str, Span]
    start: str
    final: frozenset[str]
    transitions: Sequence[OneWayTransition]
    bottom: str = ""
    inner: Mapping[str, str] = field(default_factory=dict)

    def machine_fields(self, rules: Sequence[BaseRule], names: "Names") -> dict[str, Any]:
        """The constructor arguments that all machines made from a `OneWay` share.

        `names` is the one that named the added states in `rules`, and so knows which of them are inner.
        `reserved` refuses the blank in an input, and `open_alphabet` lets an input hold any other symbol.
        """
        return {
            "rules": tuple(rules),
            "lowering": Lowering.of(((rule.state, rule.next) for rule in rules), names.inner, names.shown),
            "blank": BLANK,
            "reserved": {BLANK: "it marks the end of the input, so the automaton would not read on"},
            "input_symbols": frozenset("".join(transition.read for transition in self.transitions)),
            "open_alphabet": True,
        }

    @property
    def finite_kind(self) -> Kind:
        """The kind "nfa", with a reason, if a transition is empty or a state has a choice, or else "dfa".

        A state has a choice if one of its reads is a prefix of another. In sorted order, a string that begins
        another also begins the one that comes next, so only neighbours are compared.
        """
        moves = sorted({(each.state, each.read, each.next, each.push) for each in self.transitions})
        for (state, read, *_), following in zip_longest(moves, moves[1:]):
            if not read:
                return Kind("nfa", f"the state {quoted(state)} has an empty transition")
            # The next move leaves the same state, and its read begins with this one's.
            if following and following[0] == state and following[1].startswith(read):
                return Kind("nfa", f"the state {quoted(state)} has a choice of transitions")
        return Kind("dfa")

    def original(self, form: Form, key: str) -> Original:
        """The automaton as its author drew it, without inner states. `key` says how to read a label."""
        # An `Original` wants the text to show for each state, here its name, with the start state first.
        states = {state: state for state in [self.start, *self.states] if state not in self.inner}
        # Transitions with the same source, target and label, such as those of a range, are one arrow.
        written = {origin[:3]: origin for each in self.transitions for origin in self.origins(each)}
        return Original(form, states, tuple(written.values()), self.final, key)

    def origins(self, transition: OneWayTransition, symbol: str = "") -> tuple[Origin, ...]:
        """The author's arrow that a transition stands for, as a tuple of one, or () if the reader added it.

        Traces show it. With a `symbol`, they do so only when the input shows that symbol.
        """
        state, label, following = transition.state, transition.label, transition.next
        # What leads to an inner state is a grammar's production, whose author wrote no states.
        text = label if following in self.inner else f"{state} → {following}: {label}"
        origin = Origin(state, self.inner.get(following, following), label, text, transition.span, symbol)
        return (origin,) if label else ()


class Names:
    """Gives out names that no state has yet: `q`, and then `q(2)`, `q(3)` and so on.

    It also notes which of the new states are `inner`, and what is `shown` in their place. For a state that is
    a set of several, `members` has the author's states in it.
    """

    def __init__(self, taken: Iterable[str], longest: int = 80) -> None:
        # `_uses` has each name that is taken, with the last number that was tried after it.
        self._uses, self._longest = dict.fromkeys(taken, 1), longest
        self.inner: set[str] = set()
        self.shown: dict[str, str] = {}
        self.members: dict[str, list[str]] = {}

    def within(self, state: str, wanted: str) -> str:
        """A new inner state, for a step that began in `state` or passed through it."""
        self.inner.add(name := self.new(wanted))
        self.shown[name] = self.shown.get(state, state)
        return name

    def new(self, wanted: str) -> str:
        """An unused name: `wanted`, shortened, with a number added if that is taken."""
        name = wanted = shorten(wanted, self._longest)
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}({self._uses[wanted]})"
        self._uses[name] = 1
        return name


def deterministic_if_possible(machine: A) -> A:
    """The machine as a deterministic one, if its rules overlap in no state that it can reach.

    Where rules overlap in a state that it cannot reach, the later ones are dropped.
    """
    reached, hidden = reachable(machine), set()
    for rule in _overlapping(machine):
        if rule.state in reached:
            return machine
        hidden.add(id(rule))
    rules = tuple(rule for rule in machine.rules if id(rule) not in hidden)
    return replace(machine, rules=rules, nondeterministic=False)


def _overlapping(machine: Automaton[Any]) -> Iterator[Any]:
    """The rules that match some symbols which an earlier rule of the same state matches too."""
    # ANY_OTHER stands for the symbols that an input may add, so that two wildcards always overlap.
    alphabet = frozenset([*machine.alphabet, ANY_OTHER])
    for rules in machine.rules_by_state.values():
        overlaps = earlier_overlaps([box_of(rule.reads, alphabet) for rule in rules])
        yield from (rule for rule, earlier in zip(rules, overlaps, strict=True) if earlier)


def pushdown_machine(automaton: OneWay, *, by_empty_stack: bool = False) -> Pda:
    """A PDA that accepts what the automaton does, by final state or by empty stack."""
    original = automaton.original("pushdown", "read, pop ; push")
    if by_empty_stack:
        original = original._replace(accept=frozenset(), notes=("It accepts by empty stack.",))
    # There are two tapes, whose left halves are unused.
    machine = _Translation(automaton, (None, "input", None, "stack"), by_empty_stack).machine(original)
    reached = reachable(machine)
    if rule := next((rule for rule in _overlapping(machine) if rule.state in reached), None):
        # The message names the author's state, unless there is none, as in a grammar.
        state = quoted(machine.lowering.shown(rule.state) or rule.state)
        return replace(machine, kind=Kind("pda", f"the state {state} has a choice of transitions"))
    machine = replace(machine, kind=Kind("dpda", "it has a stack"))
    # On a cycle of empty transitions, a plain run would never end. So such a machine stays marked as
    # nondeterministic, and is run by a search, which can tell that the cycle leads nowhere.
    return machine if _has_empty_cycle(automaton) else deterministic_if_possible(machine)


def transducer_machine(automaton: OneWay) -> Pda:
    """A PDA that leaves the output of a Mealy or Moore machine on its tape. It accepts in any state."""
    # The output goes on stack 0, the left half of the input's tape.
    reading_all = replace(automaton, final=frozenset(automaton.states))
    translation = _Translation(reading_all, ("output", "input"), by_empty_stack=False)
    machine = translation.machine(automaton.original("transducer", "read / output"))
    return deterministic_if_possible(replace(machine, kind=automaton.finite_kind))


class _Translation:
    """Turns transitions on strings into rules that see one symbol of each stack.

    A transition takes a rule for each symbol of its read or its pop, whichever is longer. Transitions that
    begin alike but exclude one another take their first steps together, so a deterministic automaton stays
    one. `stacks` names the machine's stacks: the input is stack 1, and the automaton pushes on the one that
    is called "stack" or "output".
    """

    def __init__(self, automaton: OneWay, stacks: tuple[str | None, ...], by_empty_stack: bool) -> None:
        self._automaton, self._stacks = automaton, stacks
        self._own_stack = stacks.index("stack" if "stack" in stacks else "output")
        self._by_empty_stack, self._names = by_empty_stack, Names(automaton.states)
        # By empty stack, it can accept in any state that its author wrote.
        self._accepting = automaton.states.keys() - automaton.inner if by_empty_stack else automaton.final
        self._rules: list[PdaRule] = []

    def machine(self, original: Original) -> Pda:
        """The rules that push the bottom, those of each state's transitions, and those that accept."""
        automaton, names, start, accept = self._automaton, self._names, self._automaton.start, []
        names.inner = set(automaton.inner)
        # Only a grammar comes with inner states, and its author named no state at all.
        names.shown = dict.fromkeys(automaton.states if automaton.inner else (), "")
        if automaton.bottom:
            start = names.within(start, "start")
            self._add(OneWayTransition(start, "", "", automaton.bottom, automaton.start))
        leaving = grouped(automaton.transitions, attrgetter("state"))
        for state, span in automaton.states.items():
            # `pending` has groups of transitions still to translate. Those of a group all leave one state.
            pending = [[replace(each, origins=automaton.origins(each)) for each in leaving[state]]]
            while pending:
                pending += self._begin(pending.pop())
            if state in self._accepting:
                accept.append(names.within(state, "accept"))
                # The blank marks the end of the input, and is also the top of an empty stack.
                self._add(OneWayTransition(state, BLANK, BLANK * self._by_empty_stack, "", accept[-1], span))
        # A PDA's rule may grow a stack by only one symbol. `between` has the states that splitting longer
        # pushes adds, each with the state in which its chain begins.
        rules, between = with_short_pushes(self._rules)
        names.inner.update(between)
        names.shown |= {state: names.shown.get(source, source) for state, source in between.items()}
        return Pda(
            **automaton.machine_fields(rules, names),
            start=start,
            stacks=self._stacks,
            tapes=len(self._stacks) // 2,
            accept=frozenset(accept),
            nondeterministic=True,
            original=original,
        )

    def _begin(self, transitions: Transitions) -> Iterator[Transitions]:
        """Add the first step of these transitions, which all leave one state.

        This yields what remains to be translated, in groups that each leave one state.
        """
        # A transition's head is the same transition, cut to the first symbol of its read and its pop.
        heads = [replace(each, read=each.read[:1], pop=each.pop[:1]) for each in transitions]
        # No step is shared if each takes one step, if the heads already exclude one another, or if the
        # automaton has a real choice here.
        if heads == transitions or not _any_compatible(heads) or _any_compatible(transitions):
            for transition, head in zip(transitions, heads, strict=True):
                yield from self._step(head, [transition])
            return
        # No two can both apply, so either all of them read or all of them pop.
        by_input = all(transition.read for transition in transitions)
        alike = grouped(transitions, lambda each: each.read[0] if by_input else each.pop[0])
        shared = replace(heads[0], pop="") if by_input else replace(heads[0], read="")
        # If their first symbols there differ, each group is translated by itself. Otherwise they share a
        # step.
        yield from alike.values() if len(alike) > 1 else self._step(shared, transitions)

    def _step(self, head: OneWayTransition, transitions: Transitions) -> Iterator[Transitions]:
        """Add the step `head`, with which all these transitions begin, and yield the rest of them, if any.

        If `head` is the one whole transition, nothing remains. Otherwise it leads to a new inner state and
        pushes nothing yet, and the transitions go on from there, less what it has read and popped.
        """
        if [head] == transitions:
            self._add(head)
            return
        within = self._names.within(head.state, f"{head.state}~{head.read}{head.pop}")
        self._add(replace(head, push="", next=within, origins=()))
        yield [
            replace(each, state=within, read=each.read[len(head.read) :], pop=each.pop[len(head.pop) :])
            for each in transitions
        ]

    def _add(self, step: OneWayTransition) -> None:
        """Add the rules for a transition that reads and pops one symbol at most.

        An empty transition is kept from firing where the automaton accepts, since a machine accepts only by
        stopping.
        """
        read, top = (Read.of(symbol) if symbol else ANY for symbol in (step.read, step.pop))
        # Each case is a rule's read of the input, and its read of the automaton's stack.
        cases = [(read, top)]
        if step.state in self._accepting and not step.read:
            # It accepts at the end of the input. By empty stack, the stack's top must be the blank too.
            if not self._by_empty_stack:
                cases = [(_NOT_BLANK, top)]
            elif not step.pop:
                cases = [(_NOT_BLANK, top), (Read.of(BLANK), _NOT_BLANK)]
        reads, effects = [ANY] * len(self._stacks), [KEEP] * len(self._stacks)
        # An effect is (whether to pop, what to push). Stack 1 is the input, and a symbol that is read from it
        # is popped, unless it is the blank.
        effects[1] = Effect(step.read not in ("", BLANK))
        # A transition lists its push top first, but an effect pushes in order, so the top comes last.
        effects[self._own_stack] = Effect(step.pop not in ("", BLANK), tuple(reversed(step.push)))
        for read, top in cases:
            reads[1], reads[self._own_stack] = read, top
            rule = PdaRule(state=step.state, reads=tuple(reads), effects=tuple(effects), next=step.next)
            self._rules.append(replace(rule, span=step.span, origins=step.origins))
        limits.RULES.enforce(len(self._rules))


def _any_compatible(transitions: Sequence[OneWayTransition]) -> bool:
    """Whether two of the transitions could both apply to the same input and stack."""

    def agree(one: str, other: str) -> bool:
        return one.startswith(other) or other.startswith(one)

    limits.OVERLAPS.enforce(len(transitions) * (len(transitions) - 1) // 2)
    return any(agree(a.read, b.read) and agree(a.pop, b.pop) for a, b in combinations(transitions, 2))


def _has_empty_cycle(automaton: OneWay) -> bool:
    """Whether transitions that read nothing can lead from one of them to where it applies again.

    This takes the automaton as deterministic, and follows each chain only for a bounded number of steps.
    """
    empty = [transition for transition in automaton.transitions if not transition.read]
    leaving = grouped(empty, attrgetter("state"))
    for first in empty:
        # `stack` is the part of the stack that is known, top first: at the start, what `first` pops.
        transition, stack = first, first.pop
        for _ in range(_MOST_EMPTY_STEPS // len(empty)):
            stack = transition.push + stack[len(transition.pop) :]
            following = next((each for each in leaving[transition.next] if stack.startswith(each.pop)), None)
            if following is first:
                return True
            if following is None or len(stack) > _MOST_EMPTY_STEPS // 100:
                break
            transition = following
    return False
