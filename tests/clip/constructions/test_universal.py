from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, pdas, words


def universal(name):
    return tmnn.compile(tmnn.load_machine(name), target="universal")


def test_every_machine_gets_the_same_23_neurons():
    beaver, sorter = universal("bb4"), universal("sort")
    assert len(beaver.names) == 23
    for field in ("names", "rows", "biases", "stacks", "halts"):
        assert getattr(beaver, field) == getattr(sorter, field)
    differing = [
        name for name, a, b in zip(beaver.names, beaver.initial, sorter.initial, strict=True) if a != b
    ]
    assert differing == ["program.whole"]


@settings(max_examples=25)
@given(machine=machines(most_tapes=1) | pdas(most_tapes=1), data=st.data())
def test_random_machines(machine, data):
    start = {"input": data.draw(words(machine)), "head": data.draw(st.integers(0, 3)), "max_steps": 8}
    expected = replace(tmnn.run(machine, **start, direct=True), state=None)
    net = tmnn.compile(machine, target="universal")
    result = tmnn.run(net, **start)
    assert replace(result, ticks=None) == expected
    assert result.ticks <= (result.steps + 1) * (tmnn.inspect(net)["instructions"] + 1) + 4


def test_the_commands(cli):
    assert cli("compile", "bb4", "--target", "universal", "-o", "net.npz", "--json").json["neurons"] == 23
    result = cli("run", "net.npz", "--json").json
    assert (result["verdict"], result["state"], result["steps"]) == ("halt", None, 107)
    assert result["output"].count("1") == 13
    assert cli("check", "bb4", "net.npz", "--json").json["result"] == "proved"
    assert cli("check", "bb3", "net.npz", "--json").json["result"] == "differs"
    assert cli("run", "palindrome", "--target", "universal", "--input", "ab").code == 1


def test_the_trace_shows_where_the_listing_has_each_state(cli):
    listing = cli("compile", "increment", "--emit", "program").out.splitlines()
    entries = {int(line.split()[0]) + 2: line.split()[-1] for line in listing if "# state " in line}
    on_net = cli("trace", "increment", "--input", "1011", "--target", "universal", "--json").lines
    named = cli("trace", "increment", "--input", "1011", "--json").lines
    assert [entries[line["pc"]] for line in on_net] == [line["state"] for line in named]
    assert cli("trace", "increment", "--target", "universal").out.split()[:4] == [
        "step",
        "tick",
        "pc",
        "tape",
    ]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["palindrome2"], "one tape"), (["increment", "--io", "lines"], "no input and output lines")],
)
def test_refusals(cli, arguments, says):
    outcome = cli("compile", *arguments, "--target", "universal")
    assert outcome.code == 2
    assert says in outcome.err


def test_a_program_past_the_limit_is_refused():
    rules = [f"q{i} {s} -> 1 R q{(i * k + 1) % 900}" for i in range(900) for s, k in [("_", 1), ("1", 37)]]
    with pytest.raises(tmnn.TmnnError, match="250,000 instructions"):
        tmnn.compile(tmnn.parse_machine("\n".join(rules)), target="universal")
