"""What the two constructions promise."""

from itertools import pairwise, product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, pdas, words
from tmnn import limits
from tmnn.machine.automaton import Execution
from tmnn.machine.binary import binary_codes, to_binary
from tmnn.machine.translations import to_pda
from tmnn.model.tapes import is_left, load_stacks


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=12)
@given(machines(most_tapes=2) | pdas(), st.data())
def test_a_halted_net_holds_still(target, machine, data):
    net, word = tmnn.compile(machine, target=target), data.draw(words(machine))
    assume(tmnn.run(net, word, max_steps=8).verdict != "limit")
    *_, (_, active) = tmnn.trace_neurons(net, word)
    x = [active.get(name, 0) for name in net.names]
    assert [x[halt.neuron] for halt in net.halts if x[halt.neuron]] == [1]
    assert net.tick(x) == x


def binary_step(automaton, state, stacks):
    """Change the stacks of bits, tops last, in place. Gives the next state, or None at a halt."""
    _, reads, branches = automaton.states[state]
    if not branches:
        return None
    branch = branches[stacks[reads][-1] if reads is not None and stacks[reads] else 0]
    for stack, operation in branch.operations:
        if operation == "pop":
            del stacks[stack][-1:]
        else:
            stacks[stack].append(int(operation == "push1"))
    return branch.next


@settings(max_examples=30)
@given(machines() | pdas(), st.data())
def test_the_binary_automaton_follows_the_pda(machine, data):
    pda = to_pda(machine)
    automaton, codes = to_binary(pda), binary_codes(pda.alphabet)

    def as_bits(stacks):
        sides = [-1 if is_left(number) else 1 for number in range(len(stacks))]
        return [
            [b for s in stack for b in codes[s][::side]][::-1]
            for stack, side in zip(stacks, sides, strict=True)
        ]

    def trimmed(stacks):
        return ["".join(map(str, bits)).lstrip("0") for bits in stacks]

    start = load_stacks({1: data.draw(words(pda))}, data.draw(st.integers(0, 2)), pda.tapes, pda.alphabet)
    execution, state, bits = Execution(pda, start), automaton.start, as_bits(start)
    for _ in range(12):
        moved = execution.step()
        goal = (automaton.entries if moved else automaton.halts)[execution.state]
        for _ in range(automaton.longest_step):
            if (state := binary_step(automaton, state, bits)) in automaton.entries.values() or state == goal:
                break
        assert state == goal
        assert trimmed(bits) == trimmed(as_bits(execution.configuration().stacks))
        if not moved:
            assert binary_step(automaton, state, bits) is None
            break


def test_the_five_state_busy_beaver_takes_at_most_30_neurons():
    assert len(tmnn.compile(tmnn.load_machine("1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA")).names) <= 30


def test_realtime_size_follows_the_rules_and_not_the_combinations_of_symbols():
    def neurons(tapes):
        def each(text):
            return ",".join([text] * tapes)

        rules = (
            f"p {each('a|b|c|d')} -> {each('*')} {each('R')} p\np {each('*')} -> {each('e')} {each('L')} q"
        )
        return len(tmnn.compile(tmnn.parse_machine(rules)).names)

    assert neurons(12) <= 5 * neurons(3)  # four times the text, and 6^9 times the combinations


def test_classic_is_a_wave_through_four_layers_on_binary_stacks():
    net = tmnn.compile(tmnn.load_machine("increment"), target="classic")
    layers = [{name[:2] for name in active} for _, active in tmnn.trace_neurons(net, "1011")]

    assert net.encoding.base == 4
    assert {digit for code in net.encoding.codes.values() for digit in code} == {1, 3}
    assert layers == [{("F1", "F4", "F3", "F2")[tick % 4]} for tick in range(len(layers))]
    assert {(b.tick - a.tick) % 4 for a, b in pairwise(tmnn.trace(net, "1011"))} == {0}


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=12)
@given(machines() | pdas(), st.data())
def test_every_step_decodes_to_the_machine_s_configuration(target, machine, data):
    word = data.draw(words(machine))
    execution = Execution(machine, load_stacks({1: word}, 0, machine.tapes, machine.alphabet))
    expected = [execution.configuration()]
    while execution.steps < 10 and execution.step():
        expected.append(execution.configuration())
    steps = tmnn.trace(tmnn.compile(machine, target=target), word, last=10)
    assert [(step.state, tuple(s.rstrip(machine.blank) for s in step.stacks)) for step in steps] == expected


def test_a_machine_too_large_for_realtime_is_sent_to_bounded(monkeypatch):
    monkeypatch.setattr(limits, "WEIGHTS", limits.WEIGHTS._replace(most=25_000))
    # Each of these 144 rules can follow any other.
    rules = (f"a {x},{y} -> {y},{x} R,R a" for x, y in product("_abcdefghijk", repeat=2))
    machine = tmnn.parse_machine("\n".join(rules))
    with pytest.raises(tmnn.TmnnError, match="25,000 weights; try --target bounded"):
        tmnn.compile(machine)
    assert tmnn.run(tmnn.compile(machine, target="bounded"), "a", max_steps=1).tapes == ("", "a")
