from dataclasses import replace

import pytest

import tmnn
from tmnn.checking import explorer
from tmnn.checking.lockstep import Lockstep
from tmnn.clip.engines.run import Simulator
from tmnn.machine.translations import to_pda

SCAN = "p a -> {} R p\np b -> b R p\np _ -> _ S done\n"


def against(text, other, target="realtime", **options):
    net = tmnn.compile(tmnn.parse_machine(other), target=target)
    return tmnn.check(tmnn.parse_machine(text), net, proof=False, **options)


def test_every_short_input_is_run_and_as_many_random_ones_as_asked_for():
    none, few, more = (against(SCAN.format("a"), SCAN.format("a"), max_length=3, random=n) for n in (0, 1, 6))
    assert (none.result, none.inputs, none.unfinished) == ("agreed", 15, 0)
    assert more.inputs == few.inputs + 5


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


def chain(word, last):
    """A machine whose last rule, which writes `last`, fires only on inputs that begin with this word."""
    rules = [f"s{n} {symbol} -> * R s{n + 1}" for n, symbol in enumerate(word)]
    return "\n".join(["input: 0 1", *rules, f"s{len(word)} * -> {last} R end"])


@pytest.mark.parametrize("target", ["realtime", "robust", "transformer", "ntm"])
def test_a_rule_behind_a_long_prefix_is_tested_on_every_target(target):
    word = "10011101001101"
    report = against(chain(word, "0"), chain(word, "1"), target, max_length=1, random=1)
    assert (report.result, report.counterexample.input) == ("differs", word)


def test_the_explorer_gives_each_reachable_rule_a_word_that_fires_it():
    machine = tmnn.parse_machine(chain("0110" * 10, "1") + "\nnowhere 0 -> 1 R end")
    found = {rule.state: (word, step) for rule, word, step in explorer.rule_words(machine, "01")}
    assert found.keys() == {f"s{n}" for n in range(41)}
    for state, (word, step) in found.items():
        assert tmnn.run(machine, word, max_steps=step, direct=True).state == state


def test_a_rule_that_no_input_fires_is_counted():
    text = SCAN.format("a") + "nowhere a -> a R p"
    report = against(text, text, max_length=1)
    assert (report.rules, report.rules_fired) == (4, 3)


def turned_round(machine, number):
    rule = machine.rules[number]
    turned = replace(rule, moves=({"L": "R", "R": "L", "S": "L"}[rule.moves[0]], *rule.moves[1:]))
    return replace(machine, rules=(*machine.rules[:number], turned, *machine.rules[number + 1 :]))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"target": "transformer"}, {"target": "robust", "cells": 16}], ids=str)
def test_no_net_with_a_move_turned_round_passes_even_the_tests(options):
    machine = tmnn.load_machine("reverse")
    for number in range(3, 83, 5):
        net = tmnn.compile(turned_round(machine, number), **options)
        assert tmnn.check(machine, net, proof=False).result == "differs", number


@pytest.mark.parametrize("target", ["realtime", "robust", "transformer"])
def test_a_proof_that_runs_out_of_time_is_undecided(target):
    report = tmnn.check(tmnn.parse_machine("p _ -> a R q"), target=target, timeout=0, max_length=0, random=0)
    assert (report.result, "--no-proof" in report.hint) == ("undecided", True)


def test_a_net_without_a_proof_is_undecided_unless_none_is_asked_for(cli):
    arguments = "check", "bb2", "--target", "ntm", "--max-length", 1, "--random", 0
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out[:9], "--no-proof" in outcome.out) == (3, "undecided", True)
    assert cli(*arguments, "--no-proof").code == 0


def test_test_lines_that_do_not_fit_the_net_are_not_said_to_pass_on_it(cli, tmp_path):
    (tmp_path / "scan.tm").write_text(SCAN.format("a") + 'test "ababab" -> "ababab"\n')
    arguments = "check", tmp_path / "scan.tm", "--target", "transformer", "--context", 16, "--no-proof"
    assert "1 test line passed on the machine, but 1 did not fit the net" in cli(*arguments).out


def test_a_machine_checked_alone_is_told_that_this_is_no_mark(cli):
    assert "not say whether the machine solves its task" in cli("check", "bb2", "--random", 0).err


def test_a_net_whose_steps_are_too_costly_to_test_is_undecided(monkeypatch):
    monkeypatch.setattr(tmnn.Network, "step_cost", 10**6)
    machine = tmnn.load_machine("increment")
    report = tmnn.check(machine, proof=False)
    assert (report.result, report.steps, "--input" in report.reason) == ("undecided", 0, True)
    assert tmnn.check(machine, proof=False, max_steps=2).result == "agreed"
    assert tmnn.check(machine).result == "proved"


def test_tests_that_paused_for_a_proof_go_on_if_it_fails(monkeypatch):
    monkeypatch.setattr("tmnn.checking.checker._WORK_BEFORE_A_PROOF", 4)
    machine, other = (tmnn.parse_machine(chain("0110", last)) for last in "01")
    paused = tmnn.check(machine)
    assert (paused.result, paused.inputs, paused.max_length) == ("proved", 4, 1)
    assert tmnn.check(machine, tmnn.compile(other), timeout=0).counterexample.input == "0110"


@pytest.mark.parametrize(
    ("tests", "options"),
    [("", {"max_length": 4, "random": 0}), ("", {"random": 100}), ('test "0110" -> "01100"', {})],
)
def test_inputs_that_the_user_asked_for_are_run_after_the_budget_is_spent(monkeypatch, tests, options):
    monkeypatch.setattr("tmnn.checking.checker._WORK_ON_A_ROUND", 1)
    text, other = (chain("0110", last) for last in "01")
    assert against(f"{text}\n{tests}", other, **options).result == "differs"


def test_a_proof_for_the_runs_that_fit_does_not_hide_a_test_that_does_not(monkeypatch):
    monkeypatch.setattr("tmnn.checking.checker._WORK_BEFORE_A_PROOF", 4)
    machine = tmnn.parse_machine('p a -> a L q\ntest "aaaaaaaaaa" -> "aaaaaaaaaa"')
    report = tmnn.check(machine, target="robust", cells=6)
    assert (report.result, report.tests_outgrown) == ("proved", 1)
