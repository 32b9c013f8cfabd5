"""The other simulators have no alphabet to keep to: on a symbol that no rule reads, a machine just stops."""

import pytest

import tmnn
from tests.machine.foreign.test_jflap import END, START, block, jff, rule, state
from tests.machine.samples import FLIP, outcome

FOREIGN = sorted(FLIP.keys() - {"tm", "pda"})


@pytest.mark.parametrize("how", [[], ["--direct"], ["--target", "classic"]])
@pytest.mark.parametrize("sample", FOREIGN)
def test_a_machine_stops_at_a_symbol_that_it_does_not_know(cli, sample, how):
    result = cli("run", "-", "--input", "01x0", "--json", *how, stdin=FLIP[sample]).json
    assert (result["verdict"], result["steps"], result["output"]) == ("reject", 2, "10x0")


def test_so_does_a_one_line_machine():
    assert outcome("1RA1RA", "012") == ("halt", "A", 2, "112")


@pytest.mark.parametrize("sample", ["tm", "pda"])
def test_our_own_files_refuse_it_and_say_how_to_allow_it(cli, sample):
    done = cli("run", "-", "--input", "01x0", stdin=FLIP[sample])
    assert done.code == 2
    assert "`x`, at position 3 of the input, is not in the alphabet" in done.err
    assert "--symbols" in done.err


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        (jff(START, END, rule(0, "a", "a", "R", 1), rule(1, "!b", "c", "R", 1)), "□abc"),
        (
            jff(
                state(0, "initial", tag="b"),
                rule(0, "b", "c", "R", 0),
                block("b", START, rule(0, "~", "a", "R", 0)),
            ),
            "□abc",
        ),
        (jff(state(0, "initial final", tag="b"), block("b", START, rule(0, "a", "~", "R", 0))), "□a"),
        ("0 a a r halt\nhalt b c r 0", "_abc"),
        ("0 a b r 0\n0 a * r 0", "_ab"),
        ("0 * a r 0\n* b c r 0", "_abc"),
        ("blank: _\nstart state: q\ntable:\n  q:\n    a: {write: c, R}\n    [a, b]: R", "_abc"),
    ],
    ids=["final state", "hidden", "final block", "halt state", "duplicate", "shadowed", "overridden"],
)
def test_a_rule_that_cannot_fire_still_names_symbols(text, alphabet):
    assert "".join(tmnn.parse_machine(text).alphabet) == alphabet


def test_a_further_tape_may_hold_such_a_symbol_too():
    machine = tmnn.parse_machine("init: q\nq,a,_\nq,a,a,>,>")
    result = tmnn.run(machine, "aa", tapes={2: "_x"})
    assert (result.steps, result.tapes) == (1, ("aa", "ax"))
