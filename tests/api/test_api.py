from fractions import Fraction
from itertools import count, islice

import pytest

import tmnn


@pytest.fixture(scope="module")
def machine():
    return tmnn.load_machine("increment")


def test_every_public_name_is_there():
    assert {"compile", "run", "check"} <= set(dir(tmnn))
    assert all(callable(getattr(tmnn, name)) for name in dir(tmnn))
    assert not hasattr(tmnn, "Runner")


def test_it_does_what_the_commands_do(cli, machine, target, tmp_path):
    net = tmnn.compile(machine, target=target)
    tmnn.save_net(net, tmp_path / "api.npz")
    cli("compile", "increment", "--target", target)
    result, fields = (
        tmnn.run(tmnn.load_net("api.npz"), "1011"),
        cli("run", "api.npz", "--input", 1011, "--json").json,
    )

    assert (tmp_path / "api.npz").read_bytes() == (tmp_path / "increment.npz").read_bytes()
    assert (result.output, result.steps, result.ticks) == ("1100", 8, fields["ticks"])
    assert tmnn.inspect(net) == cli("inspect", "api.npz", "--json").json
    assert tmnn.inspect(machine) == cli("inspect", "increment", "--json").json
    assert tmnn.convert(machine, "pda").text == cli("compile", "increment", "--emit", "pda").out


def test_an_edited_weight_is_saved_and_changes_the_answer(cli, machine):
    net = tmnn.compile(machine)
    ends = {
        "source": next(name for name in net.names if name.startswith("rule.carry[1]")),
        "target": "right.push",
    }
    before = net.weight(**ends)
    tmnn.save_net(net.with_weight(**ends, value=before + Fraction(1, 4)), "edited.npz")

    assert tmnn.load_net("edited.npz").weight(**ends) == before + Fraction(1, 4)
    assert cli("run", "edited.npz", "--input", "1011").out not in ("1100\n", "")
    assert (net.weight(**ends), tmnn.run(net, "1011").output) == (before, "1100")
    assert net.with_weight(**ends, value=0).weight_count == net.weight_count - 1


def test_runs_and_traces_are_lazy(machine):
    results = tmnn.run_each(machine, map("{:b}".format, count()))
    assert [result.output for result in islice(results, 3)] == ["1", "10", "11"]
    endless = tmnn.load_machine("0RB---_0LA---")
    assert [step.step for step in islice(tmnn.trace(endless, first=2_000_000), 2)] == [2_000_000, 2_000_001]
    assert next(tmnn.trace_neurons(endless, first=2_000_000))[0] == 2_000_002


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda machine: tmnn.run(machine, "2"), "not in the alphabet"),
        (lambda machine: tmnn.trace(machine, "2"), "not in the alphabet"),
        (lambda machine: tmnn.run(machine, head=-1), "cells count from 0"),
        (lambda machine: tmnn.run(machine, max_steps=-1), "cannot be negative"),
        (lambda machine: tmnn.run(machine, engine="quick"), "unknown engine"),
        (lambda machine: tmnn.compile(machine, target="paper"), "unknown target"),
        (lambda machine: tmnn.compile(machine).bias("halt.don"), "did you mean `halt.done`"),
        (lambda machine: tmnn.compile(machine).with_bias("load.1", "1/0"), "not a rational number"),
        (lambda machine: tmnn.compile(machine).with_bias("load.1", float("inf")), "not a rational number"),
        (lambda machine: tmnn.check(machine, tmnn.compile(machine), target="classic"), "already compiled"),
        (lambda machine: tmnn.view(tmnn.compile(machine), "x.html", target="classic"), "already compiled"),
        (lambda machine: tmnn.view(tmnn.compile(machine, target="ntm"), "x.html"), "has no page"),
        (lambda machine: tmnn.export(tmnn.compile(machine, target="ntm")), "has no export"),
        (lambda machine: tmnn.view(machine, "1011"), "end its name in .html"),
        (lambda machine: tmnn.load_net("nowhere.npz"), "cannot read nowhere.npz"),
        (lambda machine: tmnn.parse_machine("p a -> b X q", "mine.tm"), "mine.tm:1:10"),
    ],
)
def test_bad_input_raises_one_kind_of_error_and_prints_nothing(machine, capsys, call, reason):
    with pytest.raises(tmnn.TmnnError, match=reason):
        call(machine)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "call",
    [
        lambda machine: tmnn.run("increment"),
        lambda machine: tmnn.inspect("net.npz"),
        lambda machine: tmnn.convert("increment", "tm"),
        lambda machine: tmnn.compile(tmnn.compile(machine)),
        lambda machine: tmnn.check(tmnn.compile(machine)),
        lambda machine: tmnn.check(machine, machine),
        lambda machine: tmnn.save_net("net.npz", tmnn.compile(machine)),
        lambda machine: tmnn.run_each(machine, "101"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(machine, call):
    with pytest.raises(TypeError, match="expected "):
        call(machine)


def test_a_misspelt_keyword_is_not_taken_for_a_target_s_option(machine):
    with pytest.raises(TypeError, match="max_step"):
        tmnn.run(machine, max_step=3)


def test_a_machine_is_compiled_for_the_target_that_a_function_is_given(machine):
    assert tmnn.run(machine, "1111", target="ntm", cells=4).verdict == "memory"
    assert [result.ticks for result in tmnn.run_each(machine, ["1"], target="bounded")] != [
        result.ticks for result in tmnn.run_each(machine, ["1"])
    ]
    assert tmnn.inspect(machine, target="robust", cells=8)["cells"] == 8
