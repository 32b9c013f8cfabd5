from dataclasses import replace

import pytest

import tmnn
from tmnn.engines.run import Simulator
from tmnn.lowering.to_pda import to_pda
from tmnn.verify.lockstep import Lockstep

SCAN = "p a -> {} R p\np b -> b R p\np _ -> _ S done\n"


def against(text, other, target="realtime", **options):
    net = tmnn.compile(tmnn.parse_machine(other), target=target)
    return tmnn.check(tmnn.parse_machine(text), net, proof=False, **options)


def test_every_short_input_and_the_random_ones_are_run():
    report = against(SCAN.format("a"), SCAN.format("a"), max_length=3, random=5)
    assert (report.result, report.inputs, report.unfinished) == ("agreed", 15 + 5, 0)


@pytest.mark.parametrize("target", ["realtime", "classic"])
def test_a_difference_has_the_shortest_input_and_the_first_step(target):
    found = against(SCAN.format("a"), SCAN.format("b"), target).counterexample
    assert (found.input, found.step, found.rule.line) == ("a", 1, 1)
    assert found.expected.configuration == ("p", ("a", ""))
    assert found.found.configuration == ("p", ("b", ""))


def test_a_difference_that_is_undone_later_still_counts():
    text = "p _ -> {} R q\nq _ -> _ L r\nr * -> _ S done\nsymbols: a b"
    assert against(text.format("a"), text.format("b")).counterexample.step == 1


def test_a_random_input_that_differs_is_shrunk():
    count = "".join(f"n{i} a -> a R n{i + 1}\nn{i} b -> b R n{i}\n" for i in range(6))
    report = against(count + "n6 * -> a R z", count + "n6 * -> b R z", max_length=2)
    assert report.counterexample.input == "aaaaaa"


@pytest.mark.parametrize(
    ("other", "step", "found"),
    [
        ("p _,_ -> a,a R,R q", 0, "has 2 tapes, not 1"),
        ("blank: 0\np 0 -> a R q", 0, "has the blank `0`, not `_`"),
        ("p _ -> a R q\nq _ -> a R r", 1, "takes another step"),
    ],
)
def test_a_net_of_another_machine(other, step, found):
    difference = against("p _ -> a R q", other).counterexample
    assert (difference.step, difference.found) == (step, found)


def test_another_verdict_differs():
    difference = against("accept: q\np _ -> a R q", "p _ -> a R q").counterexample
    assert (difference.expected.verdict, difference.found.verdict) == ("accept", "halt")


def test_a_net_without_a_readout_is_compared_at_its_halt():
    net = replace(tmnn.compile(tmnn.parse_machine(SCAN.format("b"))), readout=None)
    found = tmnn.check(tmnn.parse_machine(SCAN.format("a")), net).counterexample
    assert (found.input, found.step) == ("a", 2)


def test_a_wrong_pda_is_named():
    machine, other = (tmnn.parse_machine(SCAN.format(symbol)) for symbol in "ab")
    lockstep = Lockstep(machine, Simulator(tmnn.compile(machine)), pda=to_pda(other))
    assert lockstep.compare("ba", 10).level == "pda"


def test_an_input_that_runs_out_of_steps_is_compared_that_far():
    text = "p _ -> a R q\nq _ -> a R r\nr _ -> {} R r\nsymbols: b"
    report = against(text.format("a"), text.format("b"), max_steps=2)
    assert (report.result, report.unfinished) == ("agreed", 1)
    assert against(text.format("a"), text.format("b"), max_steps=3).counterexample.step == 3
