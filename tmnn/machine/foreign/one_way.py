"""Finite, pushdown, Mealy and Moore automata all read their input once, from left to right.

A reader describes any of them as a `OneWay`, whose transitions carry strings. This module makes plain rules
of that, which see one symbol at a time.

- A finite automaton becomes a Turing machine that only moves right, and accepts at the blank.
- A pushdown automaton becomes a PDA, with its input on one stack and its own stack on another.
- A Mealy or Moore machine is a pushdown automaton that never pops. It pushes its output on the left half of
  the input's tape, so that at the end the tape is the output.

The machine keeps the automaton as its `original`, and each rule the transitions that it stands for. States
that are added here are inner ones (see `model/lowering.py`), so that no run counts or shows them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, zip_longest
from typing import Any, TypeVar

from tmnn import limits
from tmnn.diagnostics import Span, quoted, shorten
from tmnn.machine.automaton import KEEP, Automaton, BaseRule, Effect, Form, Kind, Origin, Original
from tmnn.machine.cases import ANY, ANY_OTHER, Read, box_of, earlier_overlaps
from tmnn.machine.language.lint import reachable
from tmnn.machine.pda import Pda, PdaRule, with_short_pushes
from tmnn.machine.turing import Machine, Move, Rule
from tmnn.model.lowering import Lowering

A = TypeVar("A", bound=Automaton[Any])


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
    blank: str
    bottom: str = ""
    inner: Mapping[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset("".join(transition.read for transition in self.transitions))

    def original(self, form: Form, key: str) -> Original:
        """The automaton as its author drew it, without inner states. `key` says how to read a label."""
        states = {state: state for state in [self.start, *self.states] if state not in self.inner}
        # Transitions with the same source, target and label, such as those of a range, are one arrow.
        written = {origin[:3]: origin for each in self.transitions for origin in self.origins(each)}
        return Original(form, states, tuple(written.values()), self.final, key)

    def origins(self, transition: OneWayTransition, symbol: str = "") -> tuple[Origin, ...]:
        """The author's arrow that a transition stands for, as a tuple of one, or of none."""
        state, label, following = transition.state, transition.label, transition.next
        # What leads to an inner state is a grammar's production, whose author wrote no states.
        text = label if following in self.inner else f"{state} → {following}: {label}"
        origin = Origin(state, self.inner.get(following, following), label, text, transition.span, symbol)
        return (origin,) if label else ()


class Names:
    """Gives out names that no state has yet: `q`, and then `q(2)`, `q(3)` and so on.

    It also notes which of the new states are `inner`, and what is `shown` in their place.
    """

    def __init__(self, taken: Iterable[str], longest: int = 80) -> None:
        # `_uses` has each name that is taken, with the last number that was tried after it.
        self._uses, self._longest = dict.fromkeys(taken, 1), longest
        self.inner: set[str] = set()
        self.shown: dict[str, str] = {}

    def within(self, state: str, wanted: str) -> str:
        """A new inner state, for a step that began in `state` or passed through it."""
        self.inner.add(name := self.new(wanted))
        self.shown[name] = self.shown.get(state, state)
        return name

    def lowering(self, rules: Iterable[BaseRule]) -> Lowering:
        """How the steps of these rules, some of which lead to inner states, map to the author's steps."""
        return Lowering.of(((rule.state, rule.next) for rule in rules), self.inner, self.shown)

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

    The later of two overlapping rules is then dropped.
    """
    reached, hidden = reachable(machine), set()
    for rule in _overlapping(machine):
        if rule.state in reached:
            return machine
        hidden.add(id(rule))
    rules = tuple(rule for rule in machine.rules if id(rule) not in hidden)
    return replace(machine, rules=rules, nondeterministic=False)


def _overlapping(machine: Automaton[Any]) -> Iterator[Any]:
    """The rules that share a case with an earlier one."""
    alphabet = frozenset([*machine.alphabet, ANY_OTHER])
    for rules in machine.rules_by_state.values():
        overlaps = earlier_overlaps([box_of(rule.reads, alphabet) for rule in rules])
        yield from (rule for rule, earlier in zip(rules, overlaps, strict=True) if earlier)


# There may be this many sets for each state of the automaton, and this many more.
_SETS_FOR_A_STATE, _SPARE_SETS = 4, 256
# Following this many transitions takes a few seconds.
_MOST_WORK = 10_000_000

States = frozenset[str]


def finite_machine(automaton: OneWay, spare_sets: int = _SPARE_SETS) -> Machine:
    """A Turing machine that accepts the words of a finite automaton.

    Its states are sets of the automaton's, so that it needs no guesses. Those sets can be exponentially many.
    If they prove to be, the machine is left nondeterministic instead.
    """
    names = Names(automaton.states)
    transitions = _letter_by_letter(automaton, names)
    subsets = _Subsets(automaton, transitions, names)
    if is_small := subsets.explore(spare_sets):
        start, transitions, final = subsets.start, subsets.transitions, subsets.final
    else:
        start, final = automaton.start, [state for state in automaton.states if state in automaton.final]
    rules = _rules(transitions)
    # Each final state has an accept state of its own, so that a net's halt tells which one it was.
    accept = {state: names.within(state, "accept") for state in final}
    rules += [_rule(s, Read.of(automaton.blank), accept[s], automaton.states.get(s)) for s in final]
    return Machine(
        rules=tuple(rules),
        start=start,
        blank=automaton.blank,
        accept=frozenset(accept.values()),
        input_symbols=automaton.inputs,
        nondeterministic=not is_small,
        lowering=names.lowering(rules),
        original=automaton.original("finite", "what is read")._replace(sets=subsets.members),
        kind=_finite_kind(automaton),
    )


def _finite_kind(automaton: OneWay) -> Kind:
    """ "nfa" with its reason if a transition is empty or a state has a choice, and otherwise "dfa".

    A state has a choice if one of its reads is a prefix of another. In sorted order, a string that begins
    another also begins the one that comes next, so only neighbours are compared.
    """
    moves = sorted({(each.state, each.read, each.next, each.push) for each in automaton.transitions})
    for (state, read, *_), following in zip_longest(moves, moves[1:]):
        if not read:
            return Kind("nfa", f"the state {quoted(state)} has an empty transition")
        # The next move leaves the same state, and its read begins with this one's.
        if following and following[0] == state and following[1].startswith(read):
            return Kind("nfa", f"the state {quoted(state)} has a choice of transitions")
    return Kind("dfa")


def _letter_by_letter(automaton: OneWay, names: Names) -> Transitions:
    """Split each transition that reads a string into a chain that reads one letter at a time.

    Strings that begin alike share the first states of their chains, so that no choice arises.
    """
    # For a state and a letter, this has the inner state that comes next in the chain.
    within: dict[tuple[str, str], str] = {}
    letters = []
    for transition in automaton.transitions:
        state = transition.state
        for length, letter in enumerate(transition.read[:-1], 1):
            if (state, letter) not in within:
                so_far = transition.read[: min(length, 20)]  # A name shows only the start of a long string.
                within[state, letter] = names.within(state, f"{transition.state}~{so_far}")
                letters.append(replace(transition, state=state, read=letter, next=within[state, letter]))
                limits.RULES.enforce(len(within), str(transition.span))
            state = within[state, letter]
        last = transition.read[-1:]
        origins = automaton.origins(transition, last)
        letters.append(replace(transition, state=state, read=last, origins=origins))
    return letters


def _rules(transitions: Iterable[OneWayTransition]) -> list[Rule]:
    """One rule for all the letters that lead from one state to another, and one for an empty transition."""
    alike: dict[tuple[str, str, bool], Transitions] = defaultdict(list)
    for transition in transitions:
        alike[transition.state, transition.next, bool(transition.read)].append(transition)
    rules = []
    for (state, following, reads), group in alike.items():
        read = Read(frozenset(transition.read for transition in group if reads), wildcard=not reads)
        rule = _rule(state, read, following, group[0].span, moves_on=reads)
        rules.append(replace(rule, origins=tuple(origin for each in group for origin in each.origins)))
    return rules


def _rule(state: str, read: Read, following: str, span: Span | None, *, moves_on: bool = False) -> Rule:
    """A rule that writes nothing, and moves right or stays."""
    moves: tuple[Move] = ("R",) if moves_on else ("S",)
    return Rule(state=state, reads=(read,), writes=(None,), moves=moves, next=following, span=span)


class _Subsets:
    """The subset construction. A set of one state keeps that state's name."""

    def __init__(self, automaton: OneWay, transitions: Transitions, names: Names) -> None:
        """Index the transitions, each of which reads one letter at most, and make the start set."""
        self._automaton, self._names = automaton, names
        # For each state: the transitions from it that read a letter, and the targets of those that do not.
        self._letter_moves: dict[str, Transitions] = defaultdict(list)
        self._epsilon_moves: dict[str, list[str]] = defaultdict(list)
        for transition in transitions:
            if transition.read:
                self._letter_moves[transition.state].append(transition)
            else:
                self._epsilon_moves[transition.state].append(transition.next)
        states = dict.fromkeys([*automaton.states, *(transition.next for transition in transitions)])
        # Each state has a number, by which the members of a set are sorted.
        self._state_order = {state: place for place, state in enumerate(states)}
        # These hold the sets found so far: the name of each, and its sorted members in order of discovery.
        self._set_names: dict[States, str] = {}
        self._sets: list[list[str]] = []
        # This counts the states visited while following empty transitions, so that `explore` can give up.
        self._closure_steps = 0
        # These are the result: the deterministic automaton's transitions, its final states, and the author's
        # states that each set of several stands for.
        self.transitions: Transitions = []
        self.final: list[str] = []
        self.members: dict[str, list[str]] = {}
        self.start = self._name([automaton.start])

    def explore(self, spare_sets: int) -> bool:
        """Make every set that an input leads to, or return False because they are too many."""
        most_sets = _SETS_FOR_A_STATE * len(self._state_order) + spare_sets
        # `_name` appends each new set to `_sets`, so this loop is a breadth-first search.
        for states in self._sets:
            by_letter: dict[str, Transitions] = defaultdict(list)
            for state in states:
                for transition in self._letter_moves[state]:
                    by_letter[transition.read].append(transition)
            name = self._set_names[frozenset(states)]
            for transitions in by_letter.values():
                following = self._name([transition.next for transition in transitions])
                origins = tuple(origin for each in transitions for origin in each.origins)
                self.transitions.append(replace(transitions[0], state=name, next=following, origins=origins))
                is_too_large = len(self._sets) > most_sets or len(self.transitions) > limits.RULES.most
                if is_too_large or self._closure_steps > _MOST_WORK:
                    return False
        return True

    def _name(self, arrivals: list[str]) -> str:
        """The name of the set of these states and all that empty transitions lead to.

        A set that is new is also added to `_sets`, for `explore` to visit.
        """
        reached, pending = set(), list(arrivals)
        while pending:
            self._closure_steps += 1
            if (state := pending.pop()) not in reached:
                reached.add(state)
                pending += self._epsilon_moves[state]
        if (states := frozenset(reached)) not in self._set_names:
            ordered = sorted(states, key=self._state_order.__getitem__)
            name = ordered[0] if len(ordered) == 1 else self._new_set(ordered)
            self._set_names[states] = name
            self._sets.append(ordered)
            self.final += [] if states.isdisjoint(self._automaton.final) else [name]
        return self._set_names[states]

    def _new_set(self, states: list[str]) -> str:
        """Name a set of several states, record its `members`, and give the name.

        A set shows the author's states in it. If it has none, every path is in the middle of a string, so the
        set is an inner state, and shows the states in which those strings began.
        """
        names = self._names
        name, own = names.new(_set_name(states)), [state for state in states if state not in names.inner]
        if not own:
            names.inner.add(name)
        self.members[name] = own or [*dict.fromkeys(map(names.shown.__getitem__, states))]
        if name != (shown := _set_name(self.members[name])):
            names.shown[name] = shown
        return name


def _set_name(states: list[str]) -> str:
    return states[0] if len(states) == 1 else f"{{{','.join(states)}}}"


# An automaton's empty transitions are followed this many times in all, to see whether they run in a cycle.
_MOST_EMPTY_STEPS = 200_000


def pushdown_machine(automaton: OneWay, *, by_empty_stack: bool = False) -> Pda:
    """A PDA that accepts what the automaton does, by final state or by empty stack."""
    # There are two tapes, whose left halves are unused.
    machine = _Translation(automaton, (None, "input", None, "stack"), by_empty_stack).machine()
    original = automaton.original("pushdown", "read, pop ; push")
    if by_empty_stack:
        original = original._replace(accept=frozenset(), notes=("It accepts by empty stack.",))
    machine, reached = replace(machine, original=original), reachable(machine)
    if rule := next((rule for rule in _overlapping(machine) if rule.state in reached), None):
        state = quoted(machine.lowering.shown(rule.state) or rule.state)
        return replace(machine, kind=Kind("pda", f"the state {state} has a choice of transitions"))
    machine = replace(machine, kind=Kind("dpda", "it has a stack"))
    # Only a search can tell that a cycle leads nowhere.
    return machine if _has_empty_cycle(automaton) else deterministic_if_possible(machine)


def transducer_machine(automaton: OneWay) -> Pda:
    """A PDA that leaves the output of a Mealy or Moore machine on its tape."""
    # The output goes on stack 0, the left half of the input's tape.
    machine = _Translation(automaton, ("output", "input"), by_empty_stack=False).machine()
    original = automaton.original("transducer", "read / output")
    return deterministic_if_possible(replace(machine, original=original, kind=_finite_kind(automaton)))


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
        self._rules: list[PdaRule] = []

    def machine(self) -> Pda:
        """The rules that push the bottom, those of each state's transitions, and those that accept."""
        automaton, names, accept = self._automaton, self._names, []
        names.inner = set(automaton.inner)
        # Only a grammar comes with inner states, and its author named no state at all.
        names.shown = dict.fromkeys(automaton.states if automaton.inner else (), "")
        start = automaton.start
        if automaton.bottom:
            start = names.within(start, "start")
            self._add(OneWayTransition(start, "", "", automaton.bottom, automaton.start))
        leaving: dict[str, Transitions] = defaultdict(list)
        for transition in automaton.transitions:
            leaving[transition.state].append(replace(transition, origins=automaton.origins(transition)))
        for state, span in automaton.states.items():
            pending = [leaving[state]]
            while pending:
                pending += self._begin(pending.pop())
            if self._may_accept(state):
                accept.append(names.within(state, "accept"))
                # The blank marks the end of the input, and is also the top of an empty stack.
                bottom = automaton.blank if self._by_empty_stack else ""
                self._add(OneWayTransition(state, automaton.blank, bottom, "", accept[-1], span))
        rules, between = with_short_pushes(self._rules)
        names.inner.update(between)
        names.shown |= {state: names.shown.get(source, source) for state, source in between.items()}
        return Pda(
            rules=tuple(rules),
            lowering=names.lowering(rules),
            start=start,
            stacks=self._stacks,
            tapes=len(self._stacks) // 2,
            blank=automaton.blank,
            accept=frozenset(accept),
            input_symbols=automaton.inputs,
            nondeterministic=True,
        )

    def _may_accept(self, state: str) -> bool:
        """Whether the automaton can accept in this state. By empty stack, it can in any of its own."""
        return state not in self._names.inner if self._by_empty_stack else state in self._automaton.final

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
        alike: dict[str, Transitions] = defaultdict(list)
        for transition in transitions:
            alike[transition.read[0] if by_input else transition.pop[0]].append(transition)
        if len(alike) > 1:
            yield from alike.values()
        else:
            read, pop = (heads[0].read, "") if by_input else ("", heads[0].pop)
            yield from self._step(replace(heads[0], read=read, pop=pop), transitions)

    def _step(self, head: OneWayTransition, transitions: Transitions) -> Iterator[Transitions]:
        """Add the step `head`, with which all these transitions begin, and yield the rest of them, if any."""
        if [head] == transitions:
            self._add(head)
            return
        within = self._names.within(head.state, f"{head.state}~{head.read}{head.pop}")
        self._add(replace(head, push="", next=within, origins=()))
        yield [
            replace(each, state=within, read=each.read[len(head.read) :], pop=each.pop[len(head.pop) :])
            for each in transitions
        ]

    def _add(self, transition: OneWayTransition) -> None:
        """Add the rules for a transition that reads and pops one symbol at most.

        An empty transition is kept from firing where the automaton accepts, since a machine accepts only by
        stopping.
        """
        blank = self._automaton.blank
        read, top = (Read.of(symbol) if symbol else ANY for symbol in (transition.read, transition.pop))
        # Each case is a rule's read of the input, and its read of the automaton's stack.
        cases, not_blank = [(read, top)], Read(frozenset(blank), wildcard=True)
        if self._may_accept(transition.state) and not transition.read:
            # It accepts at the end of the input. By empty stack, the stack's top must be the blank too.
            if not self._by_empty_stack:
                cases = [(not_blank, top)]
            elif not transition.pop:
                cases = [(not_blank, top), (Read.of(blank), not_blank)]
        effects = [KEEP] * len(self._stacks)
        # Stack 1 is the input. A symbol that is read is popped, unless it is the blank.
        effects[1] = Effect(transition.read not in ("", blank))
        effects[self._own_stack] = Effect(transition.pop not in ("", blank), tuple(reversed(transition.push)))
        for read, top in cases:
            reads = tuple({1: read, self._own_stack: top}.get(stack, ANY) for stack in range(len(effects)))
            rule = PdaRule(
                state=transition.state,
                reads=reads,
                effects=tuple(effects),
                next=transition.next,
                span=transition.span,
                origins=transition.origins,
            )
            self._rules.append(rule)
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
    epsilon_moves: dict[str, Transitions] = defaultdict(list)
    for transition in automaton.transitions:
        if not transition.read:
            epsilon_moves[transition.state].append(transition)
    starts = [transition for transitions in epsilon_moves.values() for transition in transitions]
    for first in starts:
        # `stack` is the part of the stack that is known, top first: at the start, what `first` pops.
        transition, stack = first, first.pop
        for _ in range(_MOST_EMPTY_STEPS // len(starts)):
            stack = transition.push + stack[len(transition.pop) :]
            leaving = epsilon_moves.get(transition.next, ())
            following = next((each for each in leaving if stack.startswith(each.pop)), None)
            if following is first:
                return True
            if following is None or len(stack) > _MOST_EMPTY_STEPS // 100:
                break
            transition = following
    return False
