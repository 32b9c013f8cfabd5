"""Random machines behave alike at every level, on both targets and both engines."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, pdas, words
from tmnn.machine.translations import to_pda

STEPS = 25


@pytest.mark.parametrize("target", ["realtime", "classic"])
@pytest.mark.parametrize("sources", [machines(), pdas()], ids=["tm", "pda"])
@settings(max_examples=25)
@given(data=st.data())
def test_every_level_ends_alike(sources, target, data):
    machine = data.draw(sources)
    start = {
        "input": data.draw(words(machine)),
        "head": data.draw(st.integers(0, 3)),
        "tapes": {tape: data.draw(words(machine)) for tape in range(2, machine.tapes + 1)},
        "max_steps": STEPS,
    }
    expected = tmnn.run(machine, **start, direct=True)
    net = tmnn.compile(machine, target=target)
    literal = tmnn.run(net, **start, engine="literal")

    assert tmnn.run(to_pda(machine), **start, direct=True) == expected
    assert replace(literal, ticks=None) == expected
    assert tmnn.run(net, **start, engine="fast") == literal
    if target == "realtime" and expected.verdict != "limit":
        assert literal.ticks == expected.steps + 3


@settings(max_examples=25)
@given(machines() | pdas())
def test_the_pda_reads_back_equal(machine):
    assert tmnn.parse_machine(tmnn.convert(machine, "pda").text) == to_pda(machine)
