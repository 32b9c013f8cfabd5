"""`cycles` claims that a run never halts, so it is set against a simulator that shares no code with tmnn."""

import random
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from benchmarks.machines import random_lines
from tests import strategies


def configurations(line):
    """Each step's state, head and tape, which is one dict that changes. They end at a halt."""
    rows = dict(zip("ABCDEF", line.split("_"), strict=False))
    state, head, tape = "A", 0, {}
    while True:
        yield state, head, tape
        rule = rows.get(state, "")[3 * tape.get(head, 0) :][:3]
        if rule in ("", "---"):
            return
        tape[head], head, state = int(rule[0]), head + (1 if rule[1] == "R" else -1), rule[2]


def history(line, steps):
    return [(state, head, dict(tape)) for state, head, tape in islice(configurations(line), steps)]


def repeats(past, first, longest):
    """Whether the configuration at step `first` comes again, in place or shifted, by Lin's test."""
    state, head, tape = past[first]
    low = high = head
    for later, place, cells in past[first + 1 : first + 1 + longest]:
        low, high, shift = min(low, place), max(high, place), place - head
        seen = range(min([low, *tape, *cells]) - abs(shift), max([high, *tape, *cells]) + abs(shift) + 1)
        matter = (at for at in seen if (at >= low or shift < 0) and (at <= high or shift > 0))
        if later == state and all(tape.get(at, 0) == cells.get(at + shift, 0) for at in matter):
            return True
    return False


@pytest.mark.parametrize("way", [{"direct": True}, {}, {"engine": "literal"}, {"target": "classic"}], ids=str)
def test_cycles_is_true_of_the_random_machines_that_repeat_and_of_no_other(kernel, way):
    options, seen = dict(way), set()
    target = options.pop("target", "realtime")
    for line in random_lines(200 if "direct" in way else 20, states=3, chance=random.Random(1)):
        machine, past = tmnn.parse_machine(line), history(line, 500)
        result = tmnn.run(
            machine if "direct" in way else tmnn.compile(machine, target=target), max_steps=100, **options
        )
        if result.cycles:
            assert result.verdict == "limit"
            assert len(past) == 500, line
            assert any(repeats(past, first, 100) for first in (100, 200, 300, 399)), line
        elif len(past) == 500:
            assert not repeats(past, 50, 50), line
        seen.add((result.verdict, result.cycles))
    assert seen >= {("halt", False), ("limit", True)}


@settings(max_examples=50)
@given(st.data(), strategies.machines() | strategies.pdas(), st.integers(0, 30))
def test_no_machine_that_cycles_halts_later(data, machine, limit):
    word = data.draw(strategies.words(machine, longest=40))
    if tmnn.run(machine, word, max_steps=limit, direct=True).cycles:
        assert tmnn.run(machine, word, max_steps=5_000, direct=True).verdict == "limit"
    if tmnn.run(machine, word, max_steps=limit).cycles:
        assert tmnn.run(machine, word, max_steps=5_000, direct=True).verdict == "limit"


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize(
    ("machine", "word", "cycles"),
    [
        ("a * -> * S a", "", True),
        ("a * -> 1 R a", "", True),
        ("a * -> 1 L a", "111", True),
        ("a 1 -> 1 R a", "1" * 5_000, False),
        ("a *,* -> *,1 S,R a", "", True),
        ("1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA", "", False),
    ],
    ids=["in place", "to the right", "to the left", "along its input", "on a second tape", "a busy beaver"],
)
def test_kinds_of_cycle(kernel, machine, word, cycles, direct):
    result = tmnn.run(tmnn.parse_machine(machine), word, max_steps=200, direct=direct)
    assert (result.verdict, result.steps, result.cycles) == ("limit", 200, cycles)


def test_only_a_run_that_may_yet_halt_is_told_to_raise_its_limit(cli):
    cycling, going = (cli("run", machine, "--max-steps", 50) for machine in ("1RA1RA", "bb5"))
    assert (cycling.code, going.code) == (3, 3)
    assert "never halts" in cycling.err
    assert "--max-steps" not in cycling.err
    assert "raise --max-steps" in going.err
    fields = cli("run", "1RA1RA", "--max-steps", 50, "--json").json
    assert (fields["verdict"], fields["cycles"], fields["score"]) == ("limit", True, 50)
