"""Random machines and PDAs, small enough to run at every level."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

from hypothesis import strategies as st

from tmnn.machine.automaton import KEEP, Effect, Top
from tmnn.machine.cases import ANY, Read, box_of, earlier_overlaps
from tmnn.machine.machine import BIT_EFFECTS, Machine, Pda, PdaRule, Rule
from tmnn.model.tapes import stack_names

STATES = ("p", "q", "r", "done")


def reads(alphabet):
    return st.one_of(st.just(ANY), st.sets(st.sampled_from(alphabet), min_size=1).map(Read.of))


def deterministic(rules, alphabet):
    """The rules, less those that the language would refuse for clashing with an earlier one."""
    kept = []
    for rule in rules:
        rivals = [other for other in kept if other.state == rule.state and not other.has_wildcard]
        boxes = [box_of(each.reads, frozenset(alphabet)) for each in [*rivals, rule]]
        if rule.has_wildcard or not list(earlier_overlaps(boxes))[-1]:
            kept.append(rule)
    return tuple(kept)


@st.composite
def _shared(draw, rule, alphabet, states):
    working = st.sampled_from(states[:-1])
    rules = st.lists(rule(state=working, next=working | st.sampled_from(states)), min_size=4, max_size=12)
    kept = deterministic(draw(rules), alphabet)
    return {
        "rules": kept,
        "start": kept[0].state,
        "blank": alphabet[0],
        "extra_symbols": frozenset(alphabet[1:]),
        "accept": draw(st.sampled_from([None, frozenset(), frozenset(states[-1:])])),
    }


@st.composite
def machines(draw, most_tapes=3, symbols="_01ab", states=STATES):
    alphabet = symbols[: draw(st.integers(2, len(symbols)))]
    tapes = draw(st.integers(1, most_tapes))

    def each_tape(strategy):
        return st.tuples(*[strategy] * tapes)

    def rule(**fields):
        writes, moves = st.sampled_from([None, *alphabet]), st.sampled_from("RLS")
        return st.builds(
            Rule, reads=each_tape(reads(alphabet)), writes=each_tape(writes), moves=each_tape(moves), **fields
        )

    return Machine(tapes=tapes, **draw(_shared(rule, alphabet, states)))


@st.composite
def pdas(draw, most_tapes=2, symbols="_01", states=STATES):
    alphabet = symbols[: draw(st.integers(2, len(symbols)))]
    tapes = draw(st.integers(1, most_tapes))
    item = st.sampled_from([*alphabet, *map(Top, range(2 * tapes))])
    effect = st.booleans().flatmap(
        lambda pop: st.lists(item, max_size=1 + pop).map(lambda push: Effect(pop, tuple(push)))
    )

    def each_stack(strategy):
        return st.tuples(*[strategy] * (2 * tapes))

    def rule(**fields):
        tops = each_stack(st.just(ANY) | reads(alphabet))
        return st.builds(PdaRule, reads=tops, effects=each_stack(effect), **fields)

    return Pda(tapes=tapes, stacks=stack_names(tapes), **draw(_shared(rule, alphabet, states)))


@st.composite
def bit_automata(draw, most_tapes=2, states=STATES):
    tapes = draw(st.integers(1, most_tapes))
    names = [name if at % 2 or draw(st.booleans()) else None for at, name in enumerate(stack_names(tapes))]

    def each_stack(strategy, unnamed):
        return st.tuples(*[strategy if name else st.just(unnamed) for name in names])

    def rule(**fields):
        tops, effects = (
            each_stack(st.just(ANY) | reads("_01"), ANY),
            each_stack(st.sampled_from(BIT_EFFECTS), KEEP),
        )
        return st.builds(PdaRule, reads=tops, effects=effects, **fields)

    return Pda(bits=True, tapes=tapes, stacks=tuple(names), **draw(_shared(rule, "_01", states)))


def all_words(symbols, longest):
    return ["".join(word) for length in range(longest + 1) for word in product(symbols, repeat=length)]


def words(machine, longest=6):
    return st.lists(st.sampled_from("01" if machine.bits else machine.alphabet), max_size=longest).map(
        "".join
    )


@st.composite
def edited(draw, net):
    """The net with a few weights, biases or initial values changed: pruned, leaking or far off."""
    neurons = st.integers(0, len(net.names) - 1)
    changes = st.sampled_from(
        ["1", "-1", "1/2", "-1/8", "1/3", "-2/7", "5", "1/1024", "-1/4096", "1e-30"]
    ).map(Fraction)
    for kind in draw(
        st.lists(st.sampled_from(["weight", "new", "prune", "bias", "x0"]), min_size=1, max_size=3)
    ):
        neuron, change = draw(neurons), draw(changes)
        name = net.names[neuron]
        if kind == "bias":
            net = net.with_bias(name, net.bias(name) + change)
        elif kind == "x0":
            net = replace(net, initial=(*net.initial[:neuron], change, *net.initial[neuron + 1 :]))
        else:
            existing = sorted(net.rows[neuron]) if kind != "new" else []
            ends = {
                "source": net.names[draw(st.sampled_from(existing) if existing else neurons)],
                "target": name,
            }
            net = net.with_weight(**ends, value=0 if kind == "prune" else net.weight(**ends) + change)
    return net
