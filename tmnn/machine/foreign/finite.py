"""A finite automaton as a Turing machine that only moves right, and accepts at the blank.

The machine's states are sets of the automaton's, so that it needs no guesses. That is the subset
construction. The sets can be exponentially many, and if they prove to be, the machine is left
nondeterministic. For an automaton that nobody drew, `minimal` first merges the sets that accept alike.

The automaton comes as a `OneWay` (see `one_way.py`), whose transitions read strings; "" makes an empty
transition. A state that is added here is *inner*: passing through it is no step of the author's. `Names`
gives out unused names, and records which states are inner and what traces show in their place. A rule's
`origins` are the author's transitions that it stands for.

`automaton.states` maps each state to its `Span`, its place in the file. `names.within(state, wanted)` makes
an inner state, named like `wanted`, that traces show as `state`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress, count
from operator import attrgetter, itemgetter

from tmnn import limits
from tmnn.machine.automaton import breadth_first, grouped
from tmnn.machine.cases import Read
from tmnn.machine.foreign.jflap_document import BLANK
from tmnn.machine.foreign.one_way import Names, OneWay, OneWayTransition, Transitions
from tmnn.machine.machine import Machine, Rule

# There may be this many sets for each state of the automaton, and this many more. `minimal` allows more,
# since it may merge most of them.
_SETS_FOR_A_STATE, _SPARE_SETS, _SPARE_SETS_BEFORE_MERGING = 4, 256, 4_096
# Following this many transitions takes a few seconds.
_MOST_WORK = 10_000_000

# A set of the automaton's states, in the order in which its author listed them.
States = tuple[str, ...]
# A transition of a deterministic automaton whose states are numbers: from, what is read, and to.
Arrow = tuple[int, Hashable, int]


def finite_machine(automaton: OneWay) -> Machine:
    """A Turing machine that accepts the words of a finite automaton."""
    names = Names(automaton.states)
    transitions = _letter_by_letter(automaton, names)
    # `states` maps each state of the machine to the automaton's states in it. A move is a triple: a state,
    # the transitions that it takes on one letter or on none, and the state to which they lead.
    if subsets := _subsets(automaton, transitions, _SPARE_SETS):
        sets, arrows = subsets
        states = {_name(members, names): members for members in sets}
        numbered = list(states)
        moves = [(numbered[source], taken, numbered[target]) for (source, _, target), taken in arrows.items()]
    else:
        states = {state: (state,) for state in [automaton.start, *automaton.states]}
        moves = [(each.state, [each], each.next) for each in transitions]
    # On the blank after the input, a final state goes to an inner accept state. Each has one of its own, so
    # that the state in which a compiled net halts tells which final state it was.
    accept = {name: names.within(name, "accept") for name in states if automaton.final & {*states[name]}}
    for state, following in accept.items():
        # The two empty strings are what it pops and pushes, which only a pushdown automaton does.
        at_the_end = OneWayTransition(state, BLANK, "", "", following, automaton.states.get(state))
        moves.append((state, [at_the_end], following))
    # One rule takes all the letters that lead from one state to another. An empty transition has its own.
    alike: dict[tuple[str, str, bool], Transitions] = defaultdict(list)
    for state, taken, following in moves:
        alike[state, following, not taken[0].read] += taken
    rules = [_rule(state, taken, following) for (state, following, _), taken in alike.items()]
    # `machine_fields` gives the rules, the blank, the input symbols and which states are inner.
    return Machine(
        **automaton.machine_fields(rules, names),
        start=next(iter(states)),
        accept=frozenset(accept.values()),
        nondeterministic=not subsets,
        # This is the automaton as its author drew it. The second string explains its arrows' labels.
        original=automaton.original("finite", "what is read")._replace(sets=names.members),
        kind=automaton.finite_kind,
    )


def _rule(state: str, transitions: Transitions, following: str) -> Rule:
    """One rule for these transitions, which all lead from `state` to `following`.

    If they read letters, it moves right. If they are empty, it matches any symbol and stays. It also stays on
    the blank that ends the input.
    """
    first, letters = transitions[0], {each.read for each in transitions if each.read}
    return Rule(
        state=state,
        reads=(Read(frozenset(letters), wildcard=not letters),),
        writes=(None,),
        moves=("S" if first.read in ("", BLANK) else "R",),
        next=following,
        span=first.span,
        origins=tuple(origin for each in transitions for origin in each.origins),
    )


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
        # Only the last link stands for the author's transition, since the earlier ones may be shared. The
        # origin has that link's letter, since a rule may take several letters and a trace shows only the one
        # read.
        origins = automaton.origins(transition, last := transition.read[-1:])
        letters.append(replace(transition, state=state, read=last, origins=origins))
    return letters


def _subsets(
    automaton: OneWay, transitions: Sequence[OneWayTransition], spare_sets: int
) -> tuple[list[States], dict[Arrow, Transitions]] | None:
    """The subset construction: the sets of states that words lead to, the start's first, and the arrows.

    An arrow is (source, letter, target), where a set is known by its place in the list, and it maps to the
    transitions that it stands for. No transition may read more than one letter.

    Gives None if the work is too much, or the sets exceed `_SETS_FOR_A_STATE` for each state plus
    `spare_sets`.
    """
    reading = grouped((each for each in transitions if each.read), attrgetter("state"))
    empty = grouped((each for each in transitions if not each.read), attrgetter("state"))
    states = dict.fromkeys([*automaton.states, *(each.next for each in transitions)])
    places = {state: place for place, state in enumerate(states)}
    after_empty = {state: [each.next for each in empty[state]] for state in states}.__getitem__

    def closure(arrivals: Iterable[str]) -> States:
        """These states, and all that empty transitions lead to from them."""
        return tuple(sorted(breadth_first(arrivals, after_empty), key=places.__getitem__))

    sets, most_sets = [closure([automaton.start])], _SETS_FOR_A_STATE * len(states) + spare_sets
    numbers, arrows, work = {sets[0]: 0}, dict[Arrow, Transitions](), 0
    # The loop also visits the sets that it appends.
    for source, members in enumerate(sets):
        leaving = (each for state in members for each in reading[state])
        for letter, taken in grouped(leaving, attrgetter("read")).items():
            if numbers.setdefault(following := closure(each.next for each in taken), len(sets)) == len(sets):
                sets.append(following)
            arrows[source, letter, numbers[following]] = taken
            work += len(taken) + sum(map(len, map(after_empty, following)))
            if len(sets) > most_sets or len(arrows) > limits.RULES.most or work > _MOST_WORK:
                return None
    return sets, arrows


def _name(states: States, names: Names) -> str:
    """The name of a set, such as `{q0,q1}`. A set of one state keeps that state's name.

    This also records in `names` what traces show for the set: the author's states in it. If it has none,
    every path is in the middle of a string, so the set is an inner state, and shows the states in which those
    strings began.
    """
    if len(states) == 1:
        return states[0]
    name, own = names.new(_in_braces(states)), [state for state in states if state not in names.inner]
    if not own:
        names.inner.add(name)
    names.members[name] = own or [*dict.fromkeys(map(names.shown.__getitem__, states))]
    if name != (shown := _in_braces(names.members[name])):
        names.shown[name] = shown
    return name


def _in_braces(states: Sequence[str]) -> str:
    return states[0] if len(states) == 1 else f"{{{','.join(states)}}}"


def minimal(automaton: OneWay) -> OneWay | None:
    """The minimal deterministic automaton, without a trap state, or None if the subsets are too many.

    Its states are q0, q1 and so on, breadth first. No transition may read more than one letter.
    """
    if not (subsets := _subsets(automaton, automaton.transitions, _SPARE_SETS_BEFORE_MERGING)):
        return None
    sets, arrows = subsets
    is_final, entering = [bool(automaton.final & {*each}) for each in sets], grouped(arrows, itemgetter(2))
    # Searching backwards finds the sets that can lead to acceptance. Arrows to the others are dropped.
    live = breadth_first(compress(count(), is_final), lambda state: map(itemgetter(0), entering[state]))
    # Sorting by letter makes the numbering of the states independent of the order of the transitions.
    kept = sorted((arrow for state in live for arrow in entering[state]), key=itemgetter(1))
    leader, leaving = leaders(kept, is_final), grouped(kept, itemgetter(0))
    # Each set is merged into its `leader`, the first that accepts the same words. Set 0 is the start.
    reached = breadth_first([0], lambda state: (leader[target] for _, _, target in leaving[state]))
    names = {state: f"q{number}" for number, state in enumerate(reached)}
    transitions = [
        # The first transition that an arrow stands for supplies the letter, and its place in the file.
        replace(arrows[arrow][0], state=name, next=names[leader[arrow[2]]])
        for state, name in names.items()
        for arrow in leaving[state]
    ]
    final = frozenset(name for state, name in names.items() if is_final[state])
    # The new states have no place in the file, so each gets the `Span` of the old start. "q0" is the new
    # start.
    return OneWay(dict.fromkeys(names.values(), automaton.states[automaton.start]), "q0", final, transitions)


def leaders(arrows: Iterable[Arrow], answers: Sequence[Hashable]) -> dict[int, int]:
    """For each state of a deterministic automaton, the first one that gives the same answer after every word.

    States are numbers. `answers[state]` is what a state says, such as whether it accepts, and an arrow is
    (source, letter, target).

    This is Hopcroft's algorithm. The states begin in a block for each answer. A block is split wherever some
    letter leads only a part of it into another block, the splitter.
    """
    entering = grouped(arrows, itemgetter(2))
    blocks = list(map(set, grouped(range(len(answers)), answers.__getitem__).values()))
    block_of = {state: number for number, block in enumerate(blocks) for state in block}
    # A block that is split keeps its larger part. The smaller is appended, and so gets a turn of its own.
    for splitter in blocks:
        # `alike` has the arrows into the splitter on one letter, and `part` their sources in one block.
        for alike in grouped(chain(*map(entering.__getitem__, splitter)), itemgetter(1)).values():
            for number, part in grouped((source for source, _, _ in alike), block_of.__getitem__).items():
                block = blocks[number]
                if smaller := set(part) if 2 * len(part) <= len(block) else block.difference(part):
                    block -= smaller
                    block_of |= dict.fromkeys(smaller, len(blocks))
                    blocks.append(smaller)
    first = list(map(min, blocks))
    return {state: first[number] for state, number in block_of.items()}
